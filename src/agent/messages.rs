//! What a client sends the agent, and what it gets back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::log::Made;
use crate::{
    changes::Preview,
    config::ApprovalPolicy,
    error::ChangeMade,
    llm::{Call, Usage},
};

/// Ask the agent, or decide on the calls that it is waiting to make. With `Accept: text/event-stream` the turn is streamed.
#[derive(Default, Deserialize, JsonSchema)]
pub struct ChatRequest {
    /// Needed unless `approve` is given.
    #[schemars(length(max = 100_000))]
    pub message: Option<String>,
    /// Continues this conversation.
    pub conversation_id: Option<String>,
    /// Allows or declines the calls that a paused turn is waiting for.
    pub approve: Option<bool>,
    /// The approval that is meant, so that a repeated request cannot approve a later one.
    pub approval_id: Option<String>,
    /// Lets destructive calls run without a pause.
    #[serde(default)]
    pub allow_destructive: bool,
    /// Offers only the tools that read.
    #[serde(default)]
    pub read_only: bool,
    /// Lets the turn go on after the client hangs up. `POST /conversations/{conversation_id}/stop` then stops it.
    #[serde(default)]
    pub keep_running: bool,
    #[serde(flatten)]
    pub terms: Terms,
    /// The name of the routine that asks, if nobody is watching.
    #[serde(skip)]
    pub routine: Option<String>,
}

/// What holds for a whole turn, past its pauses.
#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Terms {
    /// Which writes wait for approval. Default: what the conversation last named, else `chat.approval`.
    pub approval: Option<ApprovalPolicy>,
    /// Offers only the tools with these names.
    pub tools: Option<Vec<String>>,
    /// A JSON Schema that the reply's `output` will satisfy.
    pub output_schema: Option<Map<String, Value>>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Outcome {
    /// Markdown.
    pub answer: String,
    /// The pages that were read in this conversation and that the answer uses.
    pub citations: Vec<Citation>,
    /// True whenever there is no citation.
    pub inferred: bool,
    /// `end_turn` or `approval_required`; a cap (`max_steps`, `max_turn_tokens`, `timeout`, `max_tokens`);
    /// `invalid_output`; `cancelled`; or the provider's own reason.
    pub stop_reason: String,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Reply {
    #[serde(flatten)]
    pub outcome: Outcome,
    /// With `output_schema`, a value that satisfies it. Present when `stop_reason` is `end_turn`.
    pub output: Option<Value>,
    #[serde(flatten)]
    pub account: Account,
    /// The tool calls of this request.
    pub steps: Vec<ToolStep>,
    pub conversation_id: String,
    pub usage: Usage,
    pub approval: Option<Approval>,
    /// Why the answer may not be sound.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// What a turn did and drew on, told by us and not by the model.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct Account {
    /// Each write of the turn, those before a pause too.
    pub changes: Vec<ChangeMade>,
    /// What the conversation's reads have shown, latest first.
    pub sources: Vec<Source>,
    /// How many older sources are not listed.
    pub more_sources: Option<usize>,
    /// What the model wrote before its tool calls.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SourceKind {
    Page,
    Comment,
    Attachment,
    Event,
    Task,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Source {
    pub kind: SourceKind,
    /// As its own tools take it: a number for a task, and text for the others.
    pub id: Value,
    pub title: String,
    pub url: String,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    /// Markdown.
    pub text: String,
    /// The id of the step that follows it.
    pub before: String,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, JsonSchema)]
pub struct ToolStep {
    pub id: String,
    pub tool: String,
    pub arguments: Map<String, Value>,
    pub error: Option<String>,
    /// Set beside `error` for a write that has begun and has no result, so far or for good.
    pub unfinished: Option<bool>,
    /// What `undo` takes to reverse it.
    pub change_id: Option<i64>,
    /// Those of the tasks, the event, the page or the comment that it created.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<Value>,
}

impl ToolStep {
    pub(super) fn of(call: &Call, error: Option<String>) -> Self {
        let arguments = call.parsed().unwrap_or_default();
        Self {
            id: call.id.clone(),
            tool: call.name.clone(),
            arguments,
            error,
            unfinished: None,
            change_id: None,
            ids: vec![],
        }
    }

    pub(super) fn having_made(self, made: &Made) -> Self {
        Self { change_id: made.changes.last().map(|change| change.change_id), ids: made.ids.clone(), ..self }
    }
}

/// The writes of a step that are still to run, where one of them needs approval. None runs before the decision.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: String,
    pub calls: Vec<Proposal>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    pub id: String,
    pub tool: String,
    pub arguments: Map<String, Value>,
    /// Why it needs approval, in sentences. Absent where it only waits for another call of its step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reasons: Vec<String>,
    /// What it would act on, looked up by us and not said by the model.
    pub target: Option<String>,
    /// What it would change, as things stand before any call of the step.
    pub preview: Option<Preview>,
    /// A hash of that change. The call runs only if it would still make the same one.
    pub fingerprint: Option<String>,
}

/// What happens during a turn.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Event {
    Text { text: String },
    ToolCall(ToolStep),
    ToolResult(ToolStep),
    Approval(Approval),
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Citation {
    pub title: String,
    pub url: String,
    pub page_id: String,
}
