//! Page versions that the model left out, or that its own edits have outdated.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::{
    agent::log::{Log, exchanges},
    docmost::page_key,
    registry::{Output, Registry, Trait},
    wiki::{partial_version, whole_version},
};

/// Whether an update erases what its `content` leaves out.
pub fn overwrites(arguments: &Map<String, Value>) -> bool {
    arguments.get("mode").is_some_and(|mode| mode == "replace") && !arguments.contains_key("find")
}

/// The version of the conversation's last read of the page. Models forget to pass it, and a replace without it erases
/// what they did not see.
pub fn last_read(registry: &Registry, log: &Log, arguments: &Map<String, Value>) -> Option<String> {
    let key = page_key(arguments.get("page_id")?.as_str()?);
    let is_section = arguments.contains_key("section");
    // One section after another needs no new read.
    let counts = |tool: &str| {
        registry.declares(tool, Trait::ReadsPage) || is_section && registry.declares(tool, Trait::EditsPage)
    };
    let mut reads = exchanges(&log.entries).into_iter().rev().filter(|read| counts(&read.call.name));
    let (page, is_out_of_view) = reads.find_map(|read| {
        let page: Value = serde_json::from_str(read.content).ok()?;
        let is_it = page["page_id"] == key || page["url"].as_str().map(page_key) == Some(key);
        is_it.then(|| {
            (page, registry.declares(&read.call.name, Trait::ReadsPage) && log.cut().shortens(read.at, read.content))
        })
    })?;
    let version = page["version"].as_str()?;
    // A model that no longer sees the page would write it from memory.
    if is_out_of_view {
        return Some(partial_version(version));
    }
    Some(if is_section { whole_version(version) } else { version }.to_owned())
}

/// What each version became through the edits of one step. Those were all written from the same read, so the first
/// must not make the second a conflict.
#[derive(Default)]
pub struct Successors(HashMap<String, String>);

impl Successors {
    pub fn note(&mut self, arguments: &Map<String, Value>, result: &Output) {
        let saved: Value = serde_json::from_str(result.get()).unwrap_or_default();
        if let (Some(Value::String(old)), Some(new)) = (arguments.get("version"), saved["version"].as_str()) {
            self.0.insert(whole_version(old).to_owned(), new.to_owned());
        }
    }

    /// The arguments with the newest version, unless they replace the whole page and so would erase those edits.
    pub fn apply(&self, arguments: &Map<String, Value>) -> Map<String, Value> {
        let mut arguments = arguments.clone();
        let is_partial = !overwrites(&arguments) || arguments.contains_key("section");
        if let Some(Value::String(version)) = arguments.get_mut("version").filter(|_| is_partial)
            && let Some(newest) = self.0.get(whole_version(version))
        {
            newest.clone_into(version);
        }
        arguments
    }
}
