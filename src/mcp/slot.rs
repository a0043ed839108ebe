//! Carries a tool's result around rmcp, which takes results only as a JSON tree.
//!
//! Building, walking and freeing that tree was most of a call's cost. So rmcp writes the reply with no content,
//! and the result's text is put into that reply afterwards.

use std::sync::{Arc, OnceLock};

use rmcp::model::CallToolResult;

use crate::{
    error::{Error, Result},
    registry::Output,
};

/// Inside a JSON string its quotes would be escaped, so a request's id cannot be mistaken for it.
const NO_CONTENT: &[u8] = br#""content":[]"#;

/// One request's place for a result.
#[derive(Clone, Default)]
pub struct Slot(Arc<OnceLock<Output>>);

impl Slot {
    /// Keeps `output`, and gives what rmcp should write in its place.
    pub(super) fn hold(&self, output: Output) -> CallToolResult {
        self.0.get_or_init(|| output);
        CallToolResult::success(vec![])
    }

    pub fn is_filled(&self) -> bool {
        self.0.get().is_some()
    }

    /// rmcp's `reply` with the result in it, as text and as structured content.
    pub fn complete(&self, reply: &[u8]) -> Result<Vec<u8>> {
        let Some((output, at)) = self.0.get().zip(memchr::memmem::find(reply, NO_CONTENT)) else {
            return Err(Error::internal("an MCP reply has no place for its result"));
        };
        let mut whole = Vec::with_capacity(reply.len() + output.get().len() * 5 / 2);
        whole.extend_from_slice(&reply[..at]);
        whole.extend_from_slice(br#""content":[{"type":"text","text":"#);
        serde_json::to_writer(&mut whole, output.get())?;
        for part in [br#"}],"structuredContent":"#, output.get().as_bytes(), &reply[at + NO_CONTENT.len()..]] {
            whole.extend_from_slice(part);
        }
        Ok(whole)
    }
}
