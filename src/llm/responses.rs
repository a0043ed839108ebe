//! OpenAI's Responses API. Nothing is stored there: each request has the whole conversation, with its reasoning encrypted.

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Map, Value, json, value::RawValue};

use super::{
    Block, Body, Call, Decoder, Message, Prompt, Provider, Reply, ToolSpec, Usage,
    message::binding,
    openai::{Endpoint, marked},
};

pub struct Responses(pub Endpoint);

impl Provider for Responses {
    fn request(&self, client: &Client, method: Method, path: &str) -> RequestBuilder {
        self.0.request(client, method, path)
    }

    fn tools(&self, tools: &[ToolSpec<'_>]) -> serde_json::Result<Box<RawValue>> {
        // A strict tool is the default, and would have the model fill in every optional argument.
        let describe = |ToolSpec { name, description, schema }: &ToolSpec<'_>| json!({ "type": "function", "name": name, "description": description, "parameters": schema, "strict": false });
        serde_json::value::to_raw_value(&tools.iter().map(describe).collect::<Vec<_>>())
    }

    fn body(&self, model: &str, prompt: &Prompt<'_>, with_thinking: bool) -> Body {
        let source = format!("responses {}", self.0.binding(model));
        let mut input = vec![];
        for message in &prompt.messages {
            match message {
                Message::User(text) => input.push(json!({ "type": "message", "role": "user", "content": text })),
                Message::Result { id, content, is_error } => {
                    let output = marked(content, *is_error);
                    input.push(json!({ "type": "function_call_output", "call_id": id, "output": output }));
                }
                Message::Assistant(blocks) => {
                    input.extend(items(blocks, with_thinking && binding(blocks) == Some(&source)));
                }
            }
        }
        let mut fields = json!({
            "model": model,
            "instructions": prompt.system,
            "max_output_tokens": prompt.max_tokens,
            "stream": true,
            "store": false,
            "include": with_thinking.then_some(["reasoning.encrypted_content"]),
        });
        fields["input"] = input.into();
        Body { path: "responses", fields, binding: source }
    }

    fn model_list(&self) -> &'static str {
        "models"
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::new(Stream::default())
    }
}

/// A reply as items of the next request. Its items' ids are left out, since they name things that were not stored.
fn items(blocks: &[Block], with_own_fields: bool) -> Vec<Value> {
    let (mut items, mut phase) = (vec![], None);
    for block in blocks {
        match block {
            Block::Opaque(item) if with_own_fields && item["type"] == "reasoning" => items.push(item.clone()),
            Block::Opaque(item) if with_own_fields => phase = item.get("phase"),
            Block::Text(text) if !text.trim().is_empty() => {
                let content = json!([{ "type": "output_text", "text": text }]);
                let mut message = json!({ "type": "message", "role": "assistant", "content": content });
                if let Some(phase) = phase.take() {
                    message["phase"] = phase.clone();
                }
                items.push(message);
            }
            Block::Call(call) => {
                let arguments = Value::Object(call.parsed().unwrap_or_default()).to_string();
                items.push(
                    json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments }),
                );
            }
            Block::Text(_) | Block::Opaque(_) | Block::Bound(_) => {}
        }
    }
    // The API refuses reasoning that nothing came of.
    while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
    items
}

#[derive(Default)]
struct Stream {
    blocks: Vec<Block>,
    /// That of the message which is being written.
    text: String,
    has_spoken: bool,
    has_refused: bool,
    stop: Option<String>,
    usage: Usage,
}

impl Stream {
    fn finish_item(&mut self, item: &Value) {
        let field = |name: &str| item[name].as_str().unwrap_or_default().to_owned();
        match item["type"].as_str() {
            Some("function_call") => {
                let (id, name, arguments) = (field("call_id"), field("name"), field("arguments"));
                self.blocks.push(Block::Call(Call { id, name, arguments, extra: Map::new() }));
            }
            Some("message") => {
                // It tells a remark before a call from the final answer, and newer models want it back.
                let phase = item["phase"].as_str().map(|phase| json!({ "type": "message", "phase": phase }));
                self.blocks.extend(phase.map(Block::Opaque));
                self.blocks.push(Block::Text(std::mem::take(&mut self.text)));
            }
            Some("reasoning") if !field("encrypted_content").is_empty() => {
                let (summary, encrypted) = (&item["summary"], &item["encrypted_content"]);
                let reasoning = json!({ "type": "reasoning", "summary": summary, "encrypted_content": encrypted });
                self.blocks.push(Block::Opaque(reasoning));
            }
            _ => {}
        }
    }

    fn end(&mut self, response: &Value) {
        let count = |path: &str| response["usage"].pointer(path).and_then(Value::as_u64).unwrap_or(0);
        let cached = count("/input_tokens_details/cached_tokens");
        self.usage = Usage {
            input_tokens: count("/input_tokens").saturating_sub(cached),
            output_tokens: count("/output_tokens"),
            cache_read_tokens: cached,
            cache_write_tokens: 0,
        };
        let stop = match response["incomplete_details"]["reason"].as_str() {
            Some("max_output_tokens") => "max_tokens",
            Some("content_filter") => "refusal",
            Some(other) => other,
            None if response["status"] == "incomplete" => "incomplete",
            None if self.has_refused => "refusal",
            None if self.blocks.iter().any(|block| matches!(block, Block::Call(_))) => "tool_use",
            None => "end_turn",
        };
        self.stop = Some(stop.to_owned());
    }
}

impl Decoder for Stream {
    fn event(&mut self, event: &Value) -> Option<String> {
        match event["type"].as_str()? {
            kind @ ("response.output_text.delta" | "response.refusal.delta") => {
                let piece = event["delta"].as_str()?;
                let gap = if self.has_spoken && self.text.is_empty() { "\n\n" } else { "" };
                self.has_refused |= kind == "response.refusal.delta";
                self.has_spoken |= !piece.is_empty();
                self.text.push_str(piece);
                return Some(format!("{gap}{piece}"));
            }
            "response.output_item.done" => self.finish_item(&event["item"]),
            "response.completed" | "response.incomplete" => self.end(&event["response"]),
            _ => {}
        }
        None
    }

    fn finish(&mut self) -> Option<Reply> {
        let Self { mut blocks, text, stop, usage, .. } = std::mem::take(self);
        blocks.extend((!text.is_empty()).then_some(Block::Text(text)));
        Some(Reply { blocks, stop: stop?, usage, warning: None })
    }
}
