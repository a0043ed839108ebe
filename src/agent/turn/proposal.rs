//! What a destructive call would do, as it is put to the user.
//!
//! The decision may come days later. So whatever the call leaves to the moment that it runs is fixed here, and an
//! approved call runs with these arguments.

use serde_json::{Map, Value, json};

use super::{Turn, versions};
use crate::{
    agent::Proposal,
    changes,
    error::{Kind, Result},
    llm::Call,
    wiki,
};

impl Turn {
    /// `arguments` are the call's, as its tool would get them. A target that does not exist is an error, since its id
    /// could come to name something that the user was never shown.
    pub(super) async fn propose(&self, call: &Call, mut arguments: Map<String, Value>) -> Result<Proposal> {
        let is_ours = self.agent.registry.catalog().iter().any(|tool| tool.name == call.name);
        let target = match self.target(&call.name, &mut arguments).await {
            Err(error) if is_ours && error.kind == Kind::NotFound => return Err(error),
            target => target.ok(),
        };
        Ok(Proposal { id: call.id.clone(), tool: call.name.clone(), arguments, target })
    }

    async fn target(&self, tool: &str, arguments: &mut Map<String, Value>) -> Result<String> {
        if tool == "undo" {
            let id = arguments.get("change_id").and_then(Value::as_i64);
            let (change, _) = changes::to_undo(&self.services().db, id, &self.caller.name).await?;
            arguments.insert("change_id".to_owned(), change.id.into());
            return Ok(change.summary);
        }
        let (reader, key) = if tool == "delete_task" { ("get_task", "id") } else { ("docmost_get_page", "page_id") };
        let found = self.agent.registry.call_for_tree(&self.caller, reader, json!({ key: arguments.get(key) })).await?;
        // Even a replace of a page that the model never read must not erase what others write while it waits.
        if let Some(version) = found["version"].as_str()
            && tool == versions::UPDATE
            && versions::overwrites(arguments)
        {
            arguments.entry("version").or_insert(wiki::whole_version(version).into());
        }
        Ok(found["title"].as_str().unwrap_or_default().to_owned())
    }
}
