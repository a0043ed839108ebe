//! Runs a model's tool calls, or holds them for approval.

use futures_util::future::join_all;
use serde_json::json;

use super::Turn;
use crate::{
    agent::{Approval, Event, Proposal, Step, log::Entry},
    changes,
    error::{Kind, Result},
    llm::Call,
    registry::{Effect, Output},
};

const LONGEST_RESULT: usize = 60_000;

impl Turn {
    /// Runs the open calls in order: reads side by side, writes alone. Stops at the first that needs approval.
    pub(super) async fn run_calls(&mut self, approved: &[String]) -> Result<Option<Approval>> {
        let agent = self.agent.clone();
        let mut calls: Vec<(Call, Effect)> = vec![];
        for (call, _) in self.log.unanswered() {
            // A call that cannot run needs no approval: it goes the way of reads, and gets its error.
            let tool = agent.registry.find(&self.caller, &call.name).await.ok();
            let valid = tool.filter(|tool| call.parsed().is_ok_and(|arguments| tool.prepare(arguments.into()).is_ok()));
            calls.push((call, valid.map_or(Effect::Read, |tool| tool.effect)));
        }
        let allow_all = self.request.allow_destructive;
        let must_ask = |(call, effect): &&(Call, Effect)| {
            *effect == Effect::Destructive && !allow_all && !approved.contains(&call.id)
        };
        let pause_at = calls.iter().position(|call| must_ask(&call)).unwrap_or(calls.len());
        for group in calls[..pause_at].chunk_by(|a, b| a.1 == Effect::Read && b.1 == Effect::Read) {
            if self.unless_stopped(async {}).await.is_err() {
                return Ok(None);
            }
            let is_write = group[0].1 != Effect::Read;
            if is_write {
                self.log.entries.push(Entry::Started(group[0].0.id.clone()));
                self.save().await?;
            }
            let all = join_all(group.iter().map(|(call, _)| async {
                self.emit(Event::ToolCall(step(call, None)));
                agent.registry.call(&self.caller, &call.name, call.parsed()?.into()).await
            }));
            let results = if is_write { all.await } else { self.unless_stopped(all).await.unwrap_or_default() };
            group.iter().zip(results).for_each(|((call, _), result)| self.record(call, result));
            if is_write {
                self.save().await?;
            }
        }
        let proposals = join_all(calls.iter().filter(must_ask).map(|(call, _)| self.propose(call))).await;
        Ok((!proposals.is_empty()).then(|| Approval { id: uuid::Uuid::new_v4().to_string(), calls: proposals }))
    }

    async fn propose(&self, call: &Call) -> Proposal {
        let arguments = call.parsed().unwrap_or_default();
        let title = async |tool: &str, key: &str| {
            let found = self
                .agent
                .registry
                .call_for_tree(&self.caller, tool, json!({ key: arguments.get(key)? }))
                .await
                .ok()?;
            found["title"].as_str().map(str::to_owned)
        };
        let target = match call.name.as_str() {
            "undo" => {
                let id = arguments.get("change_id").and_then(|id| id.as_i64().or_else(|| id.as_str()?.parse().ok()));
                changes::to_undo(&self.services().db, id, &self.caller.name)
                    .await
                    .ok()
                    .map(|(change, _)| change.summary)
            }
            name if name.ends_with("_task") => title("get_task", "id").await,
            _ => title("docmost_get_page", "page_id").await,
        };
        Proposal { id: call.id.clone(), tool: call.name.clone(), arguments, target }
    }

    pub(super) fn record(&mut self, call: &Call, result: Result<Output>) {
        let too_long = || {
            Kind::TooLarge.error("the call worked, but its result is too long to show; ask for less, with `limit`, `section` or a shorter window")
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
