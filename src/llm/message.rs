//! What goes to a model and what comes back, in a form that suits every provider.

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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

impl Call {
    pub fn parsed(&self) -> Result<Map<String, Value>> {
        let text = Some(self.arguments.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
        serde_json::from_str(text).map_err(|cause| {
            Kind::Invalid.error(format!("the arguments are not a JSON object ({cause}); call the tool again"))
        })
    }
}

pub enum Message<'a> {
    User(&'a str),
    Assistant(&'a [Block]),
    Result { id: &'a str, content: &'a str, is_error: bool },
}

pub struct ToolSpec<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub schema: &'a Map<String, Value>,
}

pub struct Prompt<'a> {
    /// The part that never changes, which providers can cache, and the part that changes daily.
    pub system: [&'a str; 2],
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
}
