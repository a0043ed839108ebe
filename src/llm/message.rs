//! What goes to a model and what comes back, in a form that suits every provider.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};

use crate::error::{Kind, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Text(String),
    Call(Call),
    /// Thinking, or a kind that we do not know. It goes back to its provider untouched.
    Opaque(Value),
    /// A hash of what the provider's own fields in this reply are valid for. They go back only while it still holds.
    Bound(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
    /// The provider's own fields, such as Gemini's signature.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
}

impl Call {
    pub fn parsed(&self) -> Result<Map<String, Value>> {
        let text = Some(self.arguments.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
        serde_json::from_str(text).map_err(|cause| {
            Kind::Invalid.error(format!("the arguments are not a JSON object ({cause}); call the tool again"))
        })
    }
}

/// What a reply's own fields are bound to. Replies that were stored without it give `None`.
pub fn binding(blocks: &[Block]) -> Option<&str> {
    blocks.iter().find_map(|block| if let Block::Bound(hash) = block { Some(hash.as_str()) } else { None })
}

pub enum Message<'a> {
    User(Cow<'a, str>),
    Assistant(&'a [Block]),
    Result { id: &'a str, content: Cow<'a, str>, is_error: bool },
}

pub struct ToolSpec<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub schema: &'a Map<String, Value>,
}

pub struct Prompt<'a> {
    /// The same on every day, since providers cache it and bind a model's thinking to it.
    pub system: &'a str,
    /// From [`super::Model::describe_tools`].
    pub tools: Option<&'a RawValue>,
    pub messages: Vec<Message<'a>>,
    pub max_tokens: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
pub struct Usage {
    /// Not counting those read from or written to the cache.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

impl Usage {
    pub fn parts(&mut self) -> [(&'static str, &mut u64); 4] {
        [
            ("input", &mut self.input_tokens),
            ("output", &mut self.output_tokens),
            ("cache_read", &mut self.cache_read_tokens),
            ("cache_write", &mut self.cache_write_tokens),
        ]
    }
}

#[derive(Debug, Default)]
pub struct Reply {
    pub blocks: Vec<Block>,
    /// Anthropic's name for why it ended, such as `end_turn` or `tool_use`. New ones may come.
    pub stop: String,
    pub usage: Usage,
    /// Why the reply may not be sound.
    pub warning: Option<String>,
}
