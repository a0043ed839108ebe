//! Runs a model's tool calls, or holds them for approval.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::{Map, Value};

use super::Turn;
use crate::{
    agent::{Approval, Event, Proposal, Step, log::Entry},
    error::{Kind, Result},
    llm::Call,
    registry::{Effect, Output, Tool},
};

const LONGEST_RESULT: usize = 60_000;

/// A call with its tool and checked arguments, or with why it cannot run.
struct Checked {
    call: Call,
    ready: Result<(Arc<Tool>, Map<String, Value>)>,
    must_ask: bool,
}

impl Checked {
    /// A call that cannot run goes the way of reads, and gets its error.
    fn is_write(&self) -> bool {
        self.ready.as_ref().is_ok_and(|(tool, _)| tool.effect != Effect::Read)
    }
}

impl Turn {
    /// Runs the open calls in order: reads side by side, writes alone. Stops at the first that needs approval.
    pub(super) async fn run_calls(&mut self, approved: &[Proposal]) -> Result<Option<Approval>> {
        let calls = join_all(self.log.unanswered().into_iter().map(|(call, _)| self.check(call, approved))).await;
        let pause_at = calls.iter().position(|checked| checked.must_ask).unwrap_or(calls.len());
        for group in calls[..pause_at].chunk_by(|a, b| !a.is_write() && !b.is_write()) {
            if self.unless_stopped(async {}).await.is_err() {
                return Ok(None);
            }
            self.run_group(group).await?;
        }
        let waiting = calls.iter().filter(|checked| checked.must_ask);
        let proposals = waiting.filter_map(|checked| Some(self.propose(&checked.call, checked.ready.clone().ok()?.1)));
        let calls = join_all(proposals).await;
        Ok((!calls.is_empty()).then(|| Approval { id: uuid::Uuid::new_v4().to_string(), calls }))
    }

    async fn check(&self, mut call: Call, approved: &[Proposal]) -> Checked {
        let approval = approved.iter().find(|proposal| proposal.id == call.id);
        if let Some(proposal) = approval {
            call.arguments = Value::from(proposal.arguments.clone()).to_string();
        }
        let tool = self.agent.registry.find(&self.caller, &call.name).await;
        let ready = tool.and_then(|tool| {
            let arguments = serde_json::from_value(tool.prepare(call.parsed()?.into())?)?;
            Ok((tool, arguments))
        });
        let is_destructive = ready.as_ref().is_ok_and(|(tool, _)| tool.effect == Effect::Destructive);
        Checked { call, ready, must_ask: is_destructive && approval.is_none() && !self.request.allow_destructive }
    }

    /// Some reads, or one write.
    async fn run_group(&mut self, group: &[Checked]) -> Result<()> {
        let is_write = group[0].is_write();
        if is_write {
            self.log.entries.push(Entry::Started(group[0].call.id.clone()));
            self.save().await?;
        }
        let all = join_all(group.iter().map(|Checked { call, ready, .. }| async {
            self.emit(Event::ToolCall(step(call, None)));
            let (tool, arguments) = ready.clone()?;
            self.agent.registry.run(&self.caller, tool, arguments.into()).await
        }));
        let results = if is_write { all.await } else { self.unless_stopped(all).await.unwrap_or_default() };
        for (checked, result) in group.iter().zip(results) {
            self.record(&checked.call, result);
        }
        if is_write { self.save().await } else { Ok(()) }
    }

    pub(super) fn record(&mut self, call: &Call, result: Result<Output>) {
        let too_long = || {
            Kind::TooLarge.error(
                "the call worked, but its result is too long to show; ask for less, with `limit`, `section` or a \
                 shorter window",
            )
        };
        let result = result.and_then(|value| {
            Some(value.get().to_owned()).filter(|json| json.len() <= LONGEST_RESULT).ok_or_else(too_long)
        });
        let done = step(call, result.as_ref().err().map(ToString::to_string));
        let (is_error, content) = (result.is_err(), result.unwrap_or_else(|error| error.message));
        self.log.entries.push(Entry::Result { id: call.id.clone(), tool: call.name.clone(), content, is_error });
        self.emit(Event::ToolResult(done.clone()));
        self.steps.push(done);
    }
}

fn step(call: &Call, error: Option<String>) -> Step {
    Step { id: call.id.clone(), tool: call.name.clone(), arguments: call.parsed().unwrap_or_default(), error }
}
