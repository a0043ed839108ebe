//! Runs a model's tool calls, or holds them for approval.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Map, Value};

use super::{
    Turn,
    caution::Exposure,
    results::for_the_model,
    versions::{self, Successors},
};
use crate::{
    agent::{
        log::{LogEntry, Made},
        messages::{Approval, Event, Proposal, ToolStep},
    },
    changes::Receipts,
    error::{Kind, Result},
    llm::Call,
    registry::{Effect, Tool, Trait},
};

const MOST_CALLS: usize = 32;

/// A call with its tool and checked arguments, or with why it cannot run.
pub(super) struct Checked {
    pub call: Call,
    pub ready: Result<(Arc<Tool>, Map<String, Value>)>,
}

impl Checked {
    /// A preview is a read. So is a call that cannot run, which only gets its error.
    pub fn is_write(&self) -> bool {
        self.ready.as_ref().is_ok_and(|(tool, arguments)| tool.effect != Effect::Read && !tool.only_previews(arguments))
    }
}

impl Turn {
    /// Runs the open calls of a step in order: reads side by side, writes alone.
    /// If the step needs approval, only the reads before its first write run, and all its writes are proposed.
    pub(super) async fn run_calls(&mut self, approved: &[Proposal]) -> Result<Option<Approval>> {
        for (call, _) in self.log.unanswered().into_iter().skip(MOST_CALLS) {
            self.refuse(&call, format!("this call was not run: a step takes at most {MOST_CALLS}; make it again"));
        }
        let mut calls = join_all(self.log.unanswered().into_iter().map(|(call, _)| self.check(call, approved))).await;
        let mut rest = calls.split_off(calls.iter().position(Checked::is_write).unwrap_or(calls.len()));
        self.read(&calls).await;
        if self.unless_stopped(async {}).await.is_err() {
            return Ok(None);
        }
        let is_approved = |checked: &Checked| approved.iter().any(|proposal| proposal.id == checked.call.id);
        let mut exposure = self.exposure(&rest).await?;
        let must_ask = match approved {
            [] => self.needs_approval(&rest, &mut exposure).await,
            _ if !rest.iter().filter(|checked| checked.is_write()).all(is_approved) => true,
            _ => {
                self.hold_to_what_was_shown(&mut rest, approved).await;
                self.has_new_reasons(&rest, approved, &mut exposure).await
            }
        };
        if must_ask && let Some(approval) = self.pause(&mut rest, &mut exposure, !approved.is_empty()).await {
            return Ok(Some(approval));
        }
        self.run_in_order(rest, exposure.filter(|_| approved.is_empty()), !approved.is_empty()).await
    }

    /// `None` if the call that needed approval has turned out to be impossible, unless the step `must_wait` anyway.
    async fn pause(&self, calls: &mut [Checked], exposure: &mut Option<Exposure>, must_wait: bool) -> Option<Approval> {
        let calls = self.propose(calls, exposure).await;
        let waits = calls.iter().any(|proposal| must_wait || !proposal.reasons.is_empty());
        waits.then(|| Approval { id: uuid::Uuid::new_v4().to_string(), calls })
    }

    async fn run_in_order(
        &mut self,
        mut calls: Vec<Checked>,
        mut exposure: Option<Exposure>,
        is_approved: bool,
    ) -> Result<Option<Approval>> {
        let (mut successors, mut has_failed, mut has_written) = (Successors::default(), false, false);
        while !calls.is_empty() && self.unless_stopped(async {}).await.is_ok() {
            // Two writes can do together what neither would alone, such as hide a task, fill it and show it again.
            if has_written
                && exposure.is_some()
                && self.needs_approval(&calls[..1], &mut exposure).await
                && let Some(approval) = self.pause(&mut calls, &mut exposure, false).await
            {
                return Ok(Some(approval));
            }
            let reads = calls.iter().take_while(|checked| !checked.is_write()).count();
            let group: Vec<Checked> = calls.drain(..reads.max(1)).collect();
            match &group[0] {
                _ if reads > 0 => self.read(&group).await,
                // What was approved was the whole step, so its rest does not go on without a part.
                write if has_failed && is_approved => {
                    self.refuse(&write.call, "this call was not run, because an earlier write of its step failed");
                }
                write => {
                    has_failed |= !self.write(write, &mut successors).await?;
                    has_written = true;
                }
            }
        }
        Ok(None)
    }

    async fn check(&self, mut call: Call, approved: &[Proposal]) -> Checked {
        if let Some(proposal) = approved.iter().find(|proposal| proposal.id == call.id) {
            call.arguments = Value::from(proposal.arguments.clone()).to_string();
        }
        let tool = match self.offers(&call.name) {
            true => self.agent.registry.find(&self.caller, &call.name).await,
            false => Err(Kind::Forbidden.error(format!("`{}` is not among the tools of this turn", call.name))),
        };
        let ready = tool.and_then(|tool| {
            let mut arguments = serde_json::from_value(tool.prepare(call.parsed()?.into())?)?;
            if tool.has(Trait::EditsPage)
                && versions::overwrites(&arguments)
                && !arguments.contains_key("version")
                && let Some(version) = versions::last_read(&self.agent.registry, &self.log, &arguments)
            {
                arguments.insert("version".to_owned(), version.into());
            }
            Ok((tool, arguments))
        });
        Checked { call, ready }
    }

    async fn read(&mut self, group: &[Checked]) {
        let all = join_all(group.iter().map(|Checked { call, ready }| async {
            self.emit(Event::ToolCall(ToolStep::of(call, None)));
            let (tool, arguments) = ready.clone()?;
            self.read_one(tool, arguments).await
        }));
        for (checked, result) in group.iter().zip(self.unless_stopped(all).await.unwrap_or_default()) {
            self.record(&checked.call, result, Made::default());
        }
    }

    /// It is stored as started first, and then runs to its end. Gives whether it worked.
    async fn write(&mut self, Checked { call, ready }: &Checked, successors: &mut Successors) -> Result<bool> {
        let (tool, arguments) = ready.clone()?;
        self.log.entries.push(LogEntry::Started(call.id.clone()));
        self.save().await?;
        self.emit(Event::ToolCall(ToolStep::of(call, None)));
        let receipts = Receipts::default();
        let caller = self.caller.collecting(&receipts);
        let result = self.agent.registry.run(&caller, tool.clone(), successors.apply(&arguments).into()).await;
        if let Some(saved) = result.as_ref().ok().filter(|_| tool.has(Trait::EditsPage)) {
            successors.note(&arguments, saved);
        }
        let (has_worked, made) = (result.is_ok(), self.made(&tool, &result, &receipts).await);
        self.record(call, result.and_then(|output| for_the_model(&output)), made);
        self.save().await.map(|()| has_worked)
    }
}
