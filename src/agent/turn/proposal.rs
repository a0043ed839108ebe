//! What a destructive call would do, as it is put to the user.
//!
//! The decision may come days later. So whatever the call leaves to the moment that it runs is fixed here, and an
//! approved call runs with these arguments.

use serde_json::{Map, Value, json};

use super::Turn;
use crate::{agent::Proposal, changes, llm::Call, wiki};

impl Turn {
    /// `arguments` are the call's, as its tool would get them.
    pub(super) async fn propose(&self, call: &Call, mut arguments: Map<String, Value>) -> Proposal {
        let target = match call.name.as_str() {
            "undo" => self.change_to_undo(&mut arguments).await,
            "delete_task" => self.look_up("get_task", "id", &arguments).await.map(|(title, _)| title),
            "docmost_update_page" => self.page_to_update(&mut arguments).await,
            _ => self.look_up("docmost_get_page", "page_id", &arguments).await.map(|(title, _)| title),
        };
        Proposal { id: call.id.clone(), tool: call.name.clone(), arguments, target }
    }

    async fn change_to_undo(&self, arguments: &mut Map<String, Value>) -> Option<String> {
        let id = arguments.get("change_id").and_then(Value::as_i64);
        let (change, _) = changes::to_undo(&self.services().db, id, &self.caller.name).await.ok()?;
        arguments.insert("change_id".to_owned(), change.id.into());
        Some(change.summary)
    }

    async fn page_to_update(&self, arguments: &mut Map<String, Value>) -> Option<String> {
        let (title, page) = self.look_up("docmost_get_page", "page_id", arguments).await?;
        // A replace must not erase what others write while it waits.
        if arguments.get("mode").is_some_and(|mode| mode == "replace") && !arguments.contains_key("find") {
            arguments.entry("version").or_insert(wiki::whole_version(page["version"].as_str()?).into());
        }
        Some(title)
    }

    /// The title of what the argument `key` names, and all that `tool` says of it.
    async fn look_up(&self, tool: &str, key: &str, arguments: &Map<String, Value>) -> Option<(String, Value)> {
        let question = json!({ key: arguments.get(key)? });
        let found = self.agent.registry.call_for_tree(&self.caller, tool, question).await.ok()?;
        Some((found["title"].as_str()?.to_owned(), found))
    }
}
