//! A call's result, as the model gets it and the log keeps it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::Turn;
use crate::{
    agent::{
        log::{LogEntry, Made},
        messages::{Event, ToolStep},
        reading,
        window::BYTES_PER_TOKEN,
    },
    changes::{self, Receipts, Status},
    error::{ChangeMade, Kind, Result},
    llm::Call,
    registry::{Output, Tool, Trait, take_image},
    text,
    wiki::PART_BYTES,
};

const LONGEST_RESULT: usize = 60_000;

/// How many parts of a long page come at once, after the first.
const MOST_PARTS: usize = 3;

/// Takes out what a result says twice. Other surfaces keep those fields, since programs may read them.
fn drop_repeats(value: &mut Value) {
    let is_passage_too =
        |snippet: &Value| value["passages"][0]["text"].as_str().is_some_and(|it| *snippet == text::one_line(it));
    let (repeats_passage, start) = (value.get("snippet").is_some_and(is_passage_too), value["start"].clone());
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_repeats),
        Value::Object(fields) => {
            fields.retain(|name, field| match (name.as_str(), field) {
                ("snippet" | "section", _) => !repeats_passage,
                ("next_occurrences", Value::Array(occurrences)) => {
                    occurrences.retain(|occurrence| occurrence["start"] != start);
                    !occurrences.is_empty()
                }
                _ => true,
            });
            fields.values_mut().for_each(drop_repeats);
        }
        _ => {}
    }
}

pub(super) fn for_the_model(output: &Output) -> Result<String> {
    let mut json = output.get().to_owned();
    if json.contains("\"snippet\":") || json.contains("\"next_occurrences\":") {
        let mut result: Value = serde_json::from_str(&json)?;
        drop_repeats(&mut result);
        json = result.to_string();
    }
    if json.len() > LONGEST_RESULT {
        return Err(Kind::TooLarge.error(
            "the call worked, but its result is too long to show; ask for less, with `limit`, `section` or a shorter \
             window",
        ));
    }
    Ok(json)
}

impl Turn {
    pub(super) async fn read_one(&self, tool: Arc<Tool>, arguments: Map<String, Value>) -> Result<String> {
        let output = self.agent.registry.run(&self.caller, tool.clone(), arguments.clone().into()).await?;
        if tool.has(Trait::GivesImage) && take_image(&output)?.0.is_some() {
            return Err(Kind::Invalid.error("this is an image, which chat cannot look at; give the page's link"));
        }
        let json = for_the_model(&output)?;
        if tool.has(Trait::ReadsPage) && arguments.contains_key("cursor") {
            return self.read_on(tool, arguments, serde_json::from_str(&json)?).await;
        }
        Ok(json)
    }

    /// A model that asks for a page's second part mostly wants the rest too, and each step sends all before it again.
    async fn read_on(&self, tool: Arc<Tool>, mut arguments: Map<String, Value>, mut page: Value) -> Result<String> {
        let room = self.services().config.chat.context_tokens.saturating_mul(BYTES_PER_TOKEN) / 4;
        for _ in 1..MOST_PARTS.min(room / PART_BYTES) {
            let Some(cursor) = page.get("next_cursor") else { break };
            arguments.insert("cursor".to_owned(), cursor.clone());
            // The cursor stays in the result, so the model meets any fault itself when it goes on.
            let Ok(next) = self.agent.registry.run(&self.caller, tool.clone(), arguments.clone().into()).await else {
                break;
            };
            let mut next: Value = serde_json::from_str(next.get())?;
            next["content"] = [&page, &next].map(|part| part["content"].as_str().unwrap_or_default()).concat().into();
            page = next;
        }
        Ok(page.to_string())
    }

    /// What a write came to. One that failed may have logged a change all the same.
    pub(super) async fn made(&self, tool: &Tool, result: &Result<Output>, receipts: &Receipts) -> Made {
        let result: Value = result.as_ref().ok().and_then(|it| serde_json::from_str(it.get()).ok()).unwrap_or_default();
        let mut ids = receipts.ids();
        // A call that finds an earlier attempt of its own logs nothing.
        ids.extend(result["change_id"].as_i64().filter(|id| tool.route.is_some() && !ids.contains(id)));
        let mut made =
            Made { changes: vec![], ids: if tool.has(Trait::Creates) { reading::ids_made(&result) } else { vec![] } };
        for change_id in ids {
            let (summary, in_doubt) = match changes::get(&self.services().db, change_id).await {
                // The id of a change that was rolled back goes to the next one.
                Ok(change) if change.status == Status::Failed || change.actor != self.caller.name => continue,
                Ok(change) => (change.summary, change.status != Status::Applied),
                Err(error) if error.kind == Kind::NotFound => continue,
                Err(_) => ("Made a change that cannot be looked up just now".to_owned(), true),
            };
            made.changes.push(ChangeMade { change_id, summary, in_doubt });
        }
        made
    }

    pub(super) fn record(&mut self, call: &Call, result: Result<String>, made: Made) {
        let done = ToolStep::of(call, result.as_ref().err().map(ToString::to_string)).having_made(&made);
        let (is_error, content) = (result.is_err(), result.unwrap_or_else(|error| error.message));
        let (id, tool) = (call.id.clone(), call.name.clone());
        self.log.entries.push(LogEntry::Result { id, tool, content, is_error, made });
        self.emit(Event::ToolResult(done.clone()));
        self.steps.push(done);
    }

    /// For a call that is not run.
    pub(super) fn refuse(&mut self, call: &Call, why: impl Into<String>) {
        self.record(call, Err(Kind::Forbidden.error(why)), Made::default());
    }
}
