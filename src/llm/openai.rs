//! OpenAI's chat completions, which llama.cpp, Ollama and vLLM speak too.

use reqwest::{Client, Method, RequestBuilder};
use schemars::transform::{RecursiveTransform, Transform};
use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::{Block, Body, Call, Decoder, Message, Prompt, Provider, Reply, ToolSpec, Usage, message::binding};
use crate::{config::Secret, text};

const OPENAI: &str = "https://api.openai.com/v1";

/// A server with one of OpenAI's APIs.
pub struct Endpoint {
    root: String,
    key: Option<Secret>,
}

impl Endpoint {
    pub fn new(base_url: Option<String>, key: Option<Secret>) -> Self {
        let base = base_url.unwrap_or_else(|| OPENAI.to_owned());
        let has_path = base.matches('/').count() > 2;
        Self { root: if has_path { base } else { format!("{base}/v1") }, key }
    }

    pub fn request(&self, client: &Client, method: Method, path: &str) -> RequestBuilder {
        self.key.iter().fold(client.request(method, format!("{}/{path}", self.root)), |request, key| {
            request.bearer_auth(key.expose())
        })
    }

    /// What a reply's own fields are bound to. Those of one provider or model are an error to the next.
    pub fn binding(&self, model: &str) -> String {
        text::digest(format!("{} {model}", self.root))[..32].to_owned()
    }
}

pub struct OpenAi(pub Endpoint);

impl Provider for OpenAi {
    fn request(&self, client: &Client, method: Method, path: &str) -> RequestBuilder {
        self.0.request(client, method, path)
    }

    fn tools(&self, tools: &[ToolSpec<'_>]) -> serde_json::Result<Box<RawValue>> {
        #[derive(Serialize)]
        #[serde(tag = "type", content = "function", rename_all = "lowercase")]
        enum Tool<'a> {
            Function { name: &'a str, description: &'a str, parameters: Value },
        }
        let tools: Vec<Tool<'_>> = tools
            .iter()
            .map(|tool| Tool::Function {
                name: tool.name,
                description: tool.description,
                parameters: without_lengths(tool.schema),
            })
            .collect();
        serde_json::value::to_raw_value(&tools)
    }

    fn body(&self, model: &str, prompt: &Prompt<'_>, _: bool) -> Body {
        let source = self.0.binding(model);
        let mut messages = vec![json!({ "role": "system", "content": prompt.system })];
        for message in &prompt.messages {
            match (message, messages.last_mut().filter(|last| last["role"] == "user").map(|last| &mut last["content"]))
            {
                // Many chat templates refuse two user messages in a row.
                (Message::User(text), Some(Value::String(before))) => before.extend(["\n\n", text.as_ref()]),
                (Message::User(text), _) => messages.push(json!({ "role": "user", "content": text })),
                (Message::Result { id, content, is_error }, _) => {
                    messages.push(json!({ "role": "tool", "tool_call_id": id, "content": marked(content, *is_error) }));
                }
                (Message::Assistant(blocks), _) => {
                    messages.extend(assistant(blocks, binding(blocks).is_none_or(|bound| bound == source)));
                }
            }
        }
        let mut body = json!({ "model": model, "stream": true, "stream_options": { "include_usage": true } });
        // OpenAI's reasoning models refuse the older name, and not every other server knows the newer one.
        body[if self.0.root == OPENAI { "max_completion_tokens" } else { "max_tokens" }] = prompt.max_tokens.into();
        body["messages"] = messages.into();
        Body { path: "chat/completions", fields: body, binding: source }
    }

    fn model_list(&self) -> &'static str {
        "models"
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Stream::default())
    }
}

/// llama.cpp turns the schemas into one grammar, and gives up on all of it at a `maxLength` of thousands. The registry
/// checks lengths in any case.
fn without_lengths(schema: &Map<String, Value>) -> Value {
    let mut schema = schemars::Schema::from(schema.clone());
    RecursiveTransform(|part: &mut schemars::Schema| drop(part.remove("maxLength"))).transform(&mut schema);
    schema.into()
}

/// These APIs have no field that says that a tool failed.
pub fn marked(result: &str, is_error: bool) -> String {
    format!("{}{result}", if is_error { "Error: " } else { "" })
}

fn assistant(blocks: &[Block], with_own_fields: bool) -> Option<Value> {
    let mut message = json!({ "role": "assistant" });
    let mut text = String::new();
    let mut calls = vec![];
    for block in blocks {
        match block {
            Block::Text(piece) => text.push_str(piece),
            Block::Call(call) => {
                let arguments = Value::Object(call.parsed().unwrap_or_default()).to_string();
                let function = json!({ "name": call.name, "arguments": arguments });
                let mut written = json!({ "id": call.id, "type": "function", "function": function });
                for (name, value) in call.extra.iter().filter(|_| with_own_fields) {
                    written[name] = value.clone();
                }
                calls.push(written);
            }
            // A block with a type is one of Anthropic's.
            Block::Opaque(Value::Object(fields)) if with_own_fields && !fields.contains_key("type") => {
                for (name, value) in fields {
                    message[name] = value.clone();
                }
            }
            Block::Opaque(_) | Block::Bound(_) => {}
        }
    }
    let has_calls = !calls.is_empty();
    message["content"] = text::non_empty(&text).into();
    if has_calls {
        message["tool_calls"] = calls.into();
    }
    (has_calls || !text.trim().is_empty()).then_some(message)
}

/// The fields of a streamed message or call that we read ourselves, or that only describe the stream.
const NOT_SENT_BACK: [&str; 13] = [
    "role",
    "content",
    "refusal",
    "tool_calls",
    "function_call",
    "annotations",
    "audio",
    "channel",
    "token_id",
    "index",
    "id",
    "type",
    "function",
];

/// Adds the provider's own fields in `piece` to those so far. Text and lists come in parts, and the rest whole.
fn gather(own: &mut Map<String, Value>, piece: &Value) {
    let is_own = |(name, value): &(&String, &Value)| !NOT_SENT_BACK.contains(&name.as_str()) && !value.is_null();
    for (name, value) in piece.as_object().into_iter().flatten().filter(is_own) {
        match (own.get_mut(name), value) {
            (Some(Value::String(text)), Value::String(more)) if name.starts_with("reasoning") || text != more => {
                text.push_str(more);
            }
            (Some(Value::Array(items)), Value::Array(more)) => items.extend(more.iter().cloned()),
            (Some(Value::Object(fields)), Value::Object(more)) => fields.extend(more.clone()),
            _ => drop(own.insert(name.clone(), value.clone())),
        }
    }
}

#[derive(Default)]
struct Stream {
    text: String,
    own_fields: Map<String, Value>,
    calls: Vec<(Option<u64>, Call)>,
    stop: Option<String>,
    usage: Usage,
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value) -> Option<String> {
        if event == "[DONE]" {
            self.stop.get_or_insert_with(|| "end_turn".to_owned());
        }
        if let Some(prompt) = event["usage"]["prompt_tokens"].as_u64() {
            let cached = event["usage"]["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0);
            let output_tokens = event["usage"]["completion_tokens"].as_u64().unwrap_or(0);
            self.usage = Usage {
                input_tokens: prompt.saturating_sub(cached),
                output_tokens,
                cache_read_tokens: cached,
                cache_write_tokens: 0,
            };
        }
        let (choice, delta) = (&event["choices"][0], &event["choices"][0]["delta"]);
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            let names = [
                ("stop", "end_turn"),
                ("length", "max_tokens"),
                ("tool_calls", "tool_use"),
                ("content_filter", "refusal"),
            ];
            self.stop = Some(
                names.into_iter().find(|(theirs, _)| *theirs == reason).map_or(reason, |(_, ours)| ours).to_owned(),
            );
        }
        gather(&mut self.own_fields, delta);
        for piece in delta["tool_calls"].as_array().into_iter().flatten() {
            let (index, id) = (piece["index"].as_u64(), piece["id"].as_str().unwrap_or_default());
            let name = piece["function"]["name"].as_str().filter(|name| !name.is_empty());
            // Some servers number every call 0. Then an id tells them apart, or a name after whole arguments.
            let is_over =
                |call: &Call| id.is_empty() && name.is_some() && !call.arguments.is_empty() && call.parsed().is_ok();
            let known = self.calls.iter().rposition(|(at, call)| *at == index && (id.is_empty() || call.id == id));
            let known = known.filter(|at| !is_over(&self.calls[*at].1));
            let at = known.unwrap_or_else(|| {
                self.calls.push((index, Call { id: id.to_owned(), ..Call::default() }));
                self.calls.len() - 1
            });
            let call = &mut self.calls[at].1;
            gather(&mut call.extra, piece);
            if let Some(name) = name {
                call.name = name.to_owned();
            }
            match &piece["function"]["arguments"] {
                Value::String(text) => call.arguments.push_str(text),
                whole @ Value::Object(_) => call.arguments = whole.to_string(),
                _ => {}
            }
        }
        let text = delta["content"].as_str().or(delta["refusal"].as_str())?;
        self.text.push_str(text);
        Some(text.to_owned())
    }

    fn finish(&mut self) -> Option<Reply> {
        let Self { text, own_fields, calls, stop, usage } = std::mem::take(self);
        let thought = (!own_fields.is_empty()).then(|| Block::Opaque(own_fields.into()));
        let blocks = thought
            .into_iter()
            .chain([Block::Text(text)])
            .chain(calls.into_iter().map(|(_, call)| Block::Call(call)))
            .collect();
        Some(Reply { blocks, stop: stop?, usage, warning: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_without_ids_or_a_finish_reason_is_read() {
        let mut stream = Stream::default();
        for (name, arguments) in [("one", "{\"a\":"), ("one", "1}"), ("two", "{}")] {
            let call = json!({ "index": 0, "function": { "name": name, "arguments": arguments } });
            stream.event(&json!({ "choices": [{ "delta": { "tool_calls": [call] } }] }));
        }
        stream.event(&json!("[DONE]"));
        let sent = assistant(&stream.finish().unwrap().blocks, true).unwrap();
        let calls = Vec::from_iter(sent["tool_calls"].as_array().unwrap().iter().map(|call| call["function"].clone()));
        assert_eq!(
            calls,
            [json!({ "name": "one", "arguments": "{\"a\":1}" }), json!({ "name": "two", "arguments": "{}" })]
        );
    }
}
