//! One call of the model, and its reply as the log keeps it.

use serde_json::value::RawValue;

use super::Turn;
use crate::{
    agent::{log::LogEntry, messages::Event},
    error::Result,
    llm::{self, Block, Prompt, ToolSpec},
    text,
};

impl Turn {
    pub(super) fn offers(&self, tool: &str) -> bool {
        self.request.terms.tools.as_ref().is_none_or(|names| names.iter().any(|name| name == tool))
    }

    pub(super) async fn describe_tools(&self) -> Result<Option<Box<RawValue>>> {
        let allowed = self.agent.registry.offered(&self.caller).await;
        let specs: Vec<ToolSpec<'_>> = allowed
            .iter()
            .filter(|tool| self.offers(&tool.name))
            .map(|tool| ToolSpec { name: &tool.name, description: &tool.description, schema: &tool.input })
            .collect();
        self.agent.model()?.describe_tools(&specs)
    }

    /// Its text goes into `text`, and to the listener once it is safe to show.
    pub(super) async fn ask(
        &self,
        tools: Option<&RawValue>,
        text: &mut String,
        mut follows_text: bool,
    ) -> Result<llm::Reply> {
        let messages = self.log.messages(&self.agent.registry);
        let max_tokens = self.services().config.chat.max_reply_tokens;
        let prompt = Prompt { system: &self.agent.instructions, tools, messages, max_tokens };
        let rules = self.events.as_ref().map(|_| self.rules());
        let mut filter = rules.as_ref().map(|rules| rules.filter());
        let mut show = |shown: Option<String>| {
            if let Some(shown) = shown.filter(|shown| !shown.is_empty()) {
                let gap = if std::mem::take(&mut follows_text) { "\n\n" } else { "" };
                self.emit(Event::Text { text: format!("{gap}{shown}") });
            }
        };
        let mut on_text = |piece: &str| {
            text.push_str(piece);
            show(filter.as_mut().map(|filter| filter.push(piece)));
        };
        let reply = self.agent.model()?.complete(&prompt, &mut on_text).await?;
        show(filter.map(|filter| filter.finish()));
        Ok(reply)
    }

    /// Logs a reply. Gives why it ended, and the id of its first call if it has any.
    pub(super) fn take(&mut self, mut reply: llm::Reply) -> (String, Option<String>) {
        for ((kind, total), (_, count)) in self.usage.parts().into_iter().zip(reply.usage.parts()) {
            *total = total.saturating_add(*count);
            self.agent.registry.services.metrics.model_tokens(kind, *count);
        }
        self.warnings = reply.warning.take().map_or(std::mem::take(&mut self.warnings), |warning| vec![warning]);
        // A reply that was cut short may end in half a call, or in thinking without its signature.
        if !matches!(reply.stop.as_str(), "tool_use" | "end_turn" | "stop_sequence" | "pause_turn") {
            let is_half_made = |block: &Block| match block {
                Block::Call(_) => true,
                Block::Opaque(block) => block.get("type").is_some(),
                Block::Text(_) | Block::Bound(_) => false,
            };
            reply.blocks.retain(|block| !is_half_made(block));
        }
        let mut ids: Vec<String> = vec![];
        for block in &mut reply.blocks {
            let Block::Call(call) = block else { continue };
            // Local servers leave ids out or use them again, and providers refuse a history with such ids or names.
            let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
            if call.id.is_empty()
                || !call.id.chars().all(is_plain)
                || ids.contains(&call.id)
                || self.log.has_call(&call.id)
            {
                call.id = format!("call_{}", uuid::Uuid::new_v4().simple());
            }
            call.name = text::non_empty(&call.name.replace(|c| !is_plain(c), "_"))
                .map_or_else(|| "unnamed".to_owned(), |name| name.chars().take(64).collect());
            ids.push(call.id.clone());
        }
        self.log.entries.push(LogEntry::Assistant(reply.blocks));
        (reply.stop, ids.into_iter().next())
    }
}
