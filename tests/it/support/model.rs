//! Scripted stand-ins for each provider. They refuse what the real services refuse.

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    body::Body,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use super::Home;

pub const KEY: &str = "sk-test-0123456789abcdef";

#[derive(Clone, Copy, PartialEq)]
pub enum Provider {
    Anthropic,
    Openai,
    Responses,
}

/// Whose rules the OpenAI-style stand-in adds to those of the protocol.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Vendor {
    #[default]
    Plain,
    Gpt,
    Gemini,
    DeepSeek,
    Vllm,
    Ollama,
}

#[derive(Clone)]
pub enum Say {
    Text(String),
    /// Each tool with its arguments as written, after some thinking.
    Calls(Vec<(&'static str, String)>),
    /// The same after some words.
    Explained(String, Vec<(&'static str, String)>),
    /// Whatever this makes of each request, until it gives a text.
    Thinking(Arc<dyn Fn(&Value) -> Say + Send + Sync>),
    /// The same reply, but ended by the token limit.
    Truncated(Box<Say>),
    /// The first half of the reply's events, and then the end of the body.
    Cut(Box<Say>),
    /// The first half, and then nothing for ever.
    Stalled(Box<Say>),
    ErrorInStream,
    Status(u16, &'static str),
}

pub fn text(text: &str) -> Say {
    Say::Text(text.to_owned())
}

pub fn call(tool: &'static str, arguments: Value) -> Say {
    Say::Calls(vec![(tool, arguments.to_string())])
}

/// What the tools have answered in a request to Anthropic's API, oldest first. An error is a string.
pub fn results(request: &Value) -> Vec<Value> {
    let blocks =
        request["messages"].as_array().unwrap().iter().flat_map(|message| message["content"].as_array().unwrap());
    let texts = blocks.filter(|block| block["type"] == "tool_result").map(|block| block["content"].as_str().unwrap());
    texts.map(|text| serde_json::from_str(text).unwrap_or_else(|_| text.into())).collect()
}

#[derive(Clone)]
pub struct Model {
    pub provider: Provider,
    vendor: Vendor,
    pub url: String,
    script: Arc<Mutex<VecDeque<Say>>>,
    requests: Arc<Mutex<Vec<Value>>>,
    pub refusals: Arc<Mutex<Vec<&'static str>>>,
}

impl Model {
    pub async fn start(provider: Provider) -> Self {
        Self::start_as(provider, Vendor::Plain).await
    }

    pub async fn start_as(provider: Provider, vendor: Vendor) -> Self {
        let model = Self {
            provider,
            vendor,
            url: String::new(),
            script: Arc::default(),
            requests: Arc::default(),
            refusals: Arc::default(),
        };
        let own = model.clone();
        let path = match provider {
            Provider::Anthropic => "/v1/messages",
            Provider::Openai => "/v1/chat/completions",
            Provider::Responses => "/v1/responses",
        };
        let routes = Router::new()
            .route(path, post(async move |headers: HeaderMap, Json(body): Json<Value>| own.answer(&headers, body)));
        let listed = match (provider, vendor) {
            (Provider::Anthropic, _) => json!({ "id": "claude-sonnet-5-6" }),
            (_, Vendor::Gemini) => json!({ "id": "models/m" }),
            (_, Vendor::Vllm) => json!({ "id": "m", "max_model_len": 8192 }),
            (_, Vendor::Ollama) => json!({ "id": "m:latest", "owned_by": "library" }),
            _ => json!({ "id": "m" }),
        };
        let routes = routes.route("/v1/models", get(async move || Json(json!({ "data": [listed] }))));
        Self { url: super::serve(routes).await, ..model }
    }

    pub fn configure(&self, home: Home) -> Home {
        match self.provider {
            Provider::Anthropic => home.with("ANTHROPIC_BASE_URL", &self.url).with("ANTHROPIC_API_KEY", KEY),
            other => home
                .with("ALMANAC_LLM__PROVIDER", if other == Provider::Openai { "openai" } else { "openai-responses" })
                .with("ALMANAC_LLM__BASE_URL", &self.url)
                .with("ALMANAC_LLM__MODEL", "m")
                .with("ALMANAC_LLM__API_KEY", KEY),
        }
    }

    pub fn will(&self, script: impl IntoIterator<Item = Say>) {
        *self.script.lock().unwrap() = script.into_iter().collect();
    }

    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    pub fn last(&self) -> Value {
        self.requests().pop().unwrap()
    }

    fn next(&self, request: &Value) -> Option<Say> {
        let mut script = self.script.lock().unwrap();
        let Some(Say::Thinking(think)) = script.front() else { return script.pop_front() };
        let say = think(request);
        if matches!(say, Say::Text(_)) {
            script.pop_front();
        }
        Some(say)
    }

    fn answer(&self, headers: &HeaderMap, body: Value) -> Response {
        let refuse = |status, message: &str| {
            let error = json!({ "error": { "type": "error", "message": message } });
            (
                StatusCode::from_u16(status).unwrap(),
                Json(if self.vendor == Vendor::Gemini { json!([error]) } else { error }),
            )
        };
        let key = headers
            .get("x-api-key")
            .filter(|_| headers.contains_key("anthropic-version"))
            .or(headers.get("authorization"));
        if !key.is_some_and(|key| key.to_str().unwrap().ends_with(KEY)) {
            return refuse(401, &format!("bad key {key:?}")).into_response();
        }
        if let Err(fault) = match self.provider {
            Provider::Anthropic => check_anthropic(&body),
            Provider::Openai => check_openai(&body).and(check_vendor(self.vendor, &body)),
            Provider::Responses => super::responses::check(&body),
        } {
            self.refusals.lock().unwrap().push(fault);
            return refuse(400, fault).into_response();
        }
        let signature = body["messages"].as_array().map(|all| signature(&body, all.len())).unwrap_or_default();
        let next = self.next(&body);
        self.requests.lock().unwrap().push(body);
        let (mut events, hangs) = match next {
            None => return refuse(400, "the script has ended").into_response(),
            Some(Say::Status(status, wait)) => {
                return ([("retry-after", wait)], refuse(status, &format!("refused {KEY}"))).into_response();
            }
            Some(say) => (self.events(&say, &signature, false), matches!(say, Say::Stalled(_))),
        };
        let line = |event: Value| match (event["type"].as_str(), event.as_str()) {
            (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
            (_, done) => format!("data: {}\n\n", done.map_or(event.to_string(), str::to_owned)),
        };
        // Chunks that end inside lines and inside characters.
        let bytes: Vec<u8> = events.drain(..).flat_map(|event| line(event).into_bytes()).collect();
        let chunks =
            stream::iter(bytes.chunks(37).map(|chunk| Ok::<_, Infallible>(chunk.to_vec())).collect::<Vec<_>>());
        (
            [("content-type", "text/event-stream")],
            Body::from_stream(chunks.chain(stream::pending().take(usize::from(hangs)))),
        )
            .into_response()
    }

    fn events(&self, say: &Say, signature: &str, is_truncated: bool) -> Vec<Value> {
        let (text, calls) = match say {
            Say::Text(text) => (text.as_str(), &[][..]),
            Say::Calls(calls) => ("", calls.as_slice()),
            Say::Explained(text, calls) => (text.as_str(), calls.as_slice()),
            Say::Truncated(say) => return self.events(say, signature, true),
            Say::Cut(say) | Say::Stalled(say) => {
                let all = self.events(say, signature, false);
                return all[..all.len() / 2].to_vec();
            }
            _ if self.provider == Provider::Responses => return super::responses::failure(),
            _ => {
                return vec![
                    json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } }),
                ];
            }
        };
        let pieces = |text: &str| text.chars().collect::<Vec<_>>().chunks(5).map(String::from_iter).collect::<Vec<_>>();
        let stop = usize::from(!calls.is_empty()).max(2 * usize::from(is_truncated));
        if self.provider == Provider::Responses {
            return super::responses::events(&pieces(text), calls, is_truncated);
        }
        if self.provider == Provider::Openai {
            let delta = |delta: Value| json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] });
            let mut events: Vec<Value> =
                pieces(text).into_iter().map(|piece| delta(json!({ "content": piece }))).collect();
            if self.vendor == Vendor::DeepSeek {
                // Before a call it may think nothing at all, and still wants that back.
                let thought = if calls.is_empty() { pieces(THOUGHT) } else { vec![String::new()] };
                events.splice(..0, thought.into_iter().map(|piece| delta(json!({ "reasoning_content": piece }))));
            }
            for (index, (name, arguments)) in calls.iter().enumerate() {
                // The same ids in every reply, as some local servers give.
                events.push(delta(json!({ "tool_calls": [{ "index": index, "id": format!("call_{index}"), "function": { "name": name } }] })));
                if self.vendor == Vendor::Gemini && index == 0 {
                    events.last_mut().unwrap()["choices"][0]["delta"]["tool_calls"][0]["extra_content"] =
                        gemini_signature();
                }
                events.extend(pieces(arguments).into_iter().map(|piece| {
                    delta(json!({ "tool_calls": [{ "index": index, "function": { "arguments": piece } }] }))
                }));
            }
            events.push(
                json!({ "choices": [{ "delta": {}, "finish_reason": (["stop", "tool_calls", "length"][stop]) }] }),
            );
            events.extend([
                json!({ "choices": [], "usage": { "prompt_tokens": if self.vendor == Vendor::Ollama { 4096 } else { 100 }, "completion_tokens": 10 } }),
                "[DONE]".into(),
            ]);
            return events;
        }
        let deltas = |kind: &str, field: &str, text: &str| {
            Vec::from_iter(pieces(text).into_iter().map(|piece| json!({ "type": kind, field: piece })))
        };
        let thinking = [
            deltas("thinking_delta", "thinking", THOUGHT),
            vec![json!({ "type": "signature_delta", "signature": signature })],
        ]
        .concat();
        let mut blocks =
            Vec::from_iter((!calls.is_empty()).then(|| (json!({ "type": "thinking", "thinking": "" }), thinking)));
        blocks.push((json!({ "type": "text", "text": "" }), deltas("text_delta", "text", text)));
        for (name, arguments) in calls {
            let start = json!({ "type": "tool_use", "id": format!("toolu_{}", uuid::Uuid::new_v4().simple()), "name": name, "input": {} });
            blocks.push((start, deltas("input_json_delta", "partial_json", arguments)));
        }
        let mut events = vec![
            json!({ "type": "message_start", "message": { "usage": { "input_tokens": 100, "output_tokens": 1 } } }),
            json!({ "type": "ping" }),
        ];
        for (index, (start, deltas)) in blocks.into_iter().enumerate() {
            events.push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
            events.extend(
                deltas
                    .into_iter()
                    .map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
            );
            events.push(json!({ "type": "content_block_stop", "index": index }));
        }
        events.push(json!({ "type": "message_delta", "delta": { "stop_reason": (["end_turn", "tool_use", "max_tokens"][stop]) }, "usage": { "output_tokens": 10 } }));
        events.push(json!({ "type": "message_stop" }));
        events
    }
}

const THOUGHT: &str = "Let me look.";

/// Claude signs its thinking together with the system prompt, the tools and the messages before it.
fn signature(body: &Value, messages: usize) -> String {
    use std::hash::{DefaultHasher, Hash, Hasher};
    let mut hasher = DefaultHasher::new();
    json!([body["system"], body["tools"], body["messages"].as_array().unwrap()[..messages]])
        .to_string()
        .hash(&mut hasher);
    hasher.finish().to_string()
}

fn gemini_signature() -> Value {
    json!({ "google": { "thought_signature": "c2ln" } })
}

fn check_vendor(vendor: Vendor, body: &Value) -> Result<(), &'static str> {
    let mut replies = body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "assistant");
    match vendor {
        Vendor::Gpt => require(
            body["tools"].is_null() || body["reasoning_effort"] == "none",
            "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. To use function \
             tools, use /v1/responses or set reasoning_effort to 'none'.",
        ),
        Vendor::Gemini => require(
            replies
                .filter_map(|reply| reply["tool_calls"].get(0))
                .all(|call| call["extra_content"] == gemini_signature()),
            "Function call is missing a thought_signature in functionCall parts.",
        ),
        Vendor::DeepSeek => require(
            replies.all(|reply| reply["reasoning_content"] == if reply["tool_calls"].is_null() { THOUGHT } else { "" }),
            "The reasoning_content in the thinking mode must be passed back to the API.",
        ),
        Vendor::Vllm => require(
            body["max_tokens"].as_u64().unwrap() < 4096,
            "'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context length is 8192 tokens",
        ),
        Vendor::Plain | Vendor::Ollama => require(
            replies
                .all(|reply| reply["reasoning_content"].is_null() && reply["tool_calls"][0]["extra_content"].is_null()),
            "a message has a field that is unknown here",
        ),
    }
}

pub(super) fn require(holds: bool, fault: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(fault) }
}

fn check_anthropic(body: &Value) -> Result<(), &'static str> {
    require(
        body["max_tokens"].is_u64() && body.get("temperature").is_none(),
        "max_tokens is required, and temperature is unknown",
    )?;
    let (messages, mut open, mut seen) = (body["messages"].as_array().unwrap(), vec![], vec![]);
    require(
        messages[0]["role"] == "user" && messages[messages.len() - 1]["role"] == "user",
        "the first and last messages must be the user's",
    )?;
    for (position, message) in messages.iter().enumerate() {
        let blocks = message["content"].as_array().unwrap();
        require(!blocks.is_empty(), "a message is empty")?;
        let results: Vec<&Value> = blocks.iter().map_while(|block| block.get("tool_use_id")).collect();
        require(
            results.len() == open.len() && open.drain(..).all(|id| results.contains(&id)),
            "each tool_use needs its tool_result, first in the next message",
        )?;
        for block in &blocks[results.len()..] {
            match block["type"].as_str().unwrap() {
                "text" => require(!block["text"].as_str().unwrap().trim().is_empty(), "a text block is empty")?,
                "thinking" => require(
                    *block
                        == json!({ "type": "thinking", "thinking": THOUGHT, "signature": signature(body, position) }),
                    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
                )?,
                "tool_use" => {
                    require(
                        block["input"].is_object() && !seen.contains(&&block["id"]),
                        "a tool_use needs an object and its own id",
                    )?;
                    open.push(&block["id"]);
                    seen.push(&block["id"]);
                }
                _ => return Err("a stray block"),
            }
        }
    }
    Ok(())
}

fn check_openai(body: &Value) -> Result<(), &'static str> {
    require(
        !body["tools"].to_string().contains("maxLength"),
        "llama.cpp cannot make a grammar of a long text's limit",
    )?;
    let (mut open, mut previous): (Vec<&Value>, _) = (vec![], &Value::Null);
    for message in body["messages"].as_array().unwrap() {
        if message["role"] == "tool" {
            open.remove(
                open.iter().position(|id| **id == message["tool_call_id"]).ok_or("a tool message answers no call")?,
            );
        } else {
            require(
                open.is_empty() && message["role"] != *previous,
                "a call is unanswered, or roles do not alternate",
            )?;
            let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
            require(
                message["content"].as_str().is_some_and(|text| !text.is_empty()) || !calls.is_empty(),
                "a message is empty",
            )?;
            require(
                calls
                    .iter()
                    .all(|call| serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap()).is_ok()),
                "arguments are not JSON",
            )?;
            open.extend(calls.iter().map(|call| &call["id"]));
        }
        previous = &message["role"];
    }
    require(open.is_empty(), "a call is unanswered")
}
