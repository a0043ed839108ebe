//! What a conversation has read, worked out from its results: the things that they show, and where each came from.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Map, Value};

use super::{
    log::{Exchange, LogEntry, exchanges},
    messages::{Source, SourceKind},
};
use crate::{
    inbox::links,
    registry::{Effect, PREVIEW, Registry, Trait},
    views::Origin,
};

/// The tools whose results say where each thing in them came from. Any other's count as the caller's alone.
#[rustfmt::skip]
const TRACED: [&str; 36] = [
    "list_events", "get_todays_schedule", "get_event_by_uid", "search_events", "find_free_time", "list_feeds",
    "refresh_feeds", "create_event", "update_event", "delete_event", "resolve_time", "get_briefing",
    "create_task", "create_tasks", "list_tasks", "get_task", "update_task", "update_tasks", "delete_task", "list_areas",
    "list_habits", "list_people", "update_me",
    "docmost_search", "docmost_get_page", "docmost_list_spaces", "docmost_list_pages", "docmost_create_page",
    "docmost_update_page", "docmost_delete_page", "docmost_move_page", "docmost_list_changes", "docmost_list_comments",
    "docmost_add_comment", "docmost_get_attachment", "docmost_list_todos",
];

const MOST_SOURCES: usize = 100;

const OWN_EVENT: Origin = Origin::Own("about an event that may be private");

const OWN_BOX: Origin = Origin::Own("about a checkbox that may be private");

/// An object in a result, known by its fields.
enum Thing<'a> {
    Task,
    Event { uid: &'a str, feed: &'a str },
    Comment(&'a str),
    Attachment(&'a str),
    Page(&'a str),
    Other,
}

impl<'a> Thing<'a> {
    fn of(object: &'a Value) -> Self {
        let text = |field: &str| object[field].as_str();
        if object["id"].is_number() && text("status").is_some() {
            return Self::Task;
        }
        if let (Some(uid), Some(feed)) = (text("uid"), text("feed")) {
            return Self::Event { uid, feed };
        }
        let comment = || text("comment_id").map(Self::Comment);
        let attachment = || text("attachment_id").map(Self::Attachment);
        comment().or_else(attachment).or_else(|| text("page_id").map(Self::Page)).unwrap_or(Self::Other)
    }
}

/// Each object in `value`, with the nearest page that it lies in.
fn objects<'a>(value: &'a Value, page: &'a Value, found: &mut Vec<(&'a Value, &'a Value)>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| objects(item, page, found)),
        Value::Object(fields) => {
            found.push((value, page));
            let page = if matches!(Thing::of(value), Thing::Page(_)) { value } else { page };
            fields.values().for_each(|field| objects(field, page, found));
        }
        _ => {}
    }
}

fn objects_in(result: &Value) -> Vec<(&Value, &Value)> {
    let mut found = vec![];
    objects(result, &Value::Null, &mut found);
    found
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The ids of what a call that creates things has made.
pub fn ids_made(result: &Value) -> Vec<Value> {
    let made = result["tasks"].as_array().map_or_else(|| vec![result], |tasks| tasks.iter().collect());
    let id = |object: &Value| match Thing::of(object) {
        Thing::Task => Some(object["id"].clone()),
        Thing::Event { uid: id, .. } | Thing::Comment(id) | Thing::Attachment(id) | Thing::Page(id) => Some(id.into()),
        Thing::Other => None,
    };
    made.into_iter().filter_map(id).collect()
}

/// Follows a conversation's results, to learn where all that they showed came from.
#[derive(Default)]
struct Tracer {
    origins: BTreeSet<Origin>,
    /// The uids of the events whose calendars are among `origins`.
    events: HashSet<String>,
}

impl Tracer {
    /// An error or a preview can quote whatever the call named.
    fn add_named(&mut self, arguments: &Map<String, Value>, is_preview: bool) {
        for (name, value) in arguments {
            let text = value.as_str().unwrap_or_default();
            let origin = match name.as_str() {
                "page_id" | "parent_page_id" if !text.is_empty() => Origin::PageIfAny(text.to_owned()),
                "uid" | "event_uid" if is_preview || !self.events.contains(text) => OWN_EVENT,
                "todo_id" => OWN_BOX,
                "tasks"
                    if value.as_array().is_some_and(|tasks| tasks.iter().any(|task| task["todo_id"].is_string())) =>
                {
                    OWN_BOX
                }
                "attachment_id" => Origin::Own("about a file that may be private"),
                "id" | "ids" if is_preview => Origin::Own("about a task that may be private"),
                _ => continue,
            };
            self.origins.insert(origin);
        }
    }

    /// The task or the event that a call `has_made` holds only what the model had already.
    fn add_shown(&mut self, result: &Value, has_made: bool) {
        let (mut origins, mut remarks) = (vec![], vec![]);
        for (object, _) in objects_in(result) {
            match Thing::of(object) {
                // A task that is made from a checkbox shows the box's text, or is one that was there before.
                Thing::Task | Thing::Event { .. } if has_made && object["todo_id"].is_null() => {}
                Thing::Task if object["private"] == true => {
                    let emails = ["created_by", "assignee"].into_iter().filter_map(|field| object[field].as_str());
                    origins.push(Origin::PrivateTask(emails.map(str::to_owned).collect()));
                }
                Thing::Task => origins.push(Origin::Team),
                Thing::Event { uid, feed } => {
                    self.events.insert(uid.to_owned());
                    origins.push(Origin::Calendar(feed.to_owned()));
                }
                Thing::Other if object["private"] == true => origins.push(Origin::Own("the area of a private task")),
                Thing::Comment(_) | Thing::Attachment(_) | Thing::Page(_) | Thing::Other => {
                    let page_id = object["page_id"].as_str().map(str::to_owned);
                    origins.extend(page_id.clone().map(Origin::Page));
                    // The page may have moved by the time of a write. Of a space by itself, the name does not count.
                    let shows_text = object["content"].is_string() || object["description"].is_string();
                    let space_id = object["space_id"].as_str().filter(|_| shows_text);
                    origins.extend(space_id.map(|id| Origin::Space { id: id.to_owned(), page_id }));
                }
            }
            remarks.extend(texts(&object["warnings"]));
            let is_a_feed = object["writable"].is_boolean();
            remarks.extend(object["name"].as_str().filter(|_| is_a_feed));
        }
        // Totals give the titles of events, and the calendars that all of them are in.
        let calendars = result["totals"]["by_calendar"].as_array().into_iter().flatten();
        origins.extend(calendars.filter_map(|total| Some(Origin::Calendar(total["feed"].as_str()?.to_owned()))));
        // A clash gives the titles of events, and not their calendars.
        let mut clashing = result["clashes"].as_array().into_iter().flatten().flat_map(|clash| texts(&clash["uids"]));
        if clashing.any(|uid| !self.events.contains(uid) && result["uid"] != uid) {
            origins.push(OWN_EVENT);
        }
        if origins.is_empty() && !has_made {
            origins.push(Origin::Team);
        }
        self.origins.extend(origins.into_iter().chain(remarks.into_iter().map(|it| Origin::Remark(it.to_owned()))));
    }
}

/// Where everything came from that the model saw in `entries`. With `has_mounted_tools`, some of our names may be theirs.
pub fn origins(entries: &[LogEntry], registry: &Registry, has_mounted_tools: bool) -> BTreeSet<Origin> {
    let mut tracer = Tracer::default();
    for Exchange { call, content, is_error, .. } in exchanges(entries) {
        let tool = call.name.as_str();
        let is_ours = registry.catalog().iter().any(|known| known.name == tool);
        let result: Value = serde_json::from_str(content).unwrap_or_default();
        if !is_ours && !has_mounted_tools && is_error {
            continue;
        }
        if !TRACED.contains(&tool) || has_mounted_tools && registry.declares(tool, Trait::YieldsName) {
            tracer.origins.insert(Origin::Own(match tool {
                "list_inbox" => "your inbox",
                "list_routines" | "set_routine" => "your routines",
                _ if is_ours => "the change log",
                _ => "from DocMost's own tools",
            }));
        } else if is_error || result.get(PREVIEW).is_some() {
            tracer.add_named(&call.parsed().unwrap_or_default(), !is_error);
            tracer.origins.insert(Origin::Remark(content.to_owned()));
        } else {
            tracer.add_shown(&result, registry.declares(tool, Trait::Creates));
        }
    }
    tracer.origins
}

/// The things that reads have shown, each once.
pub struct Sources<'a> {
    registry: &'a Registry,
    /// Those of the latest result come first.
    all: Vec<Source>,
}

impl<'a> Sources<'a> {
    pub fn new(registry: &'a Registry) -> Self {
        Self { registry, all: vec![] }
    }

    pub fn add(&mut self, entry: &LogEntry) {
        let LogEntry::Result { tool, content, is_error: false, .. } = entry else { return };
        if !self.registry.catalog().iter().any(|known| known.name == *tool && known.effect == Effect::Read) {
            return;
        }
        let (result, site) = (serde_json::from_str(content).unwrap_or_default(), self.registry.services.public_url());
        let newest = objects_in(&result).into_iter().filter_map(|(object, page)| source(object, page, &site));
        let mut seen = HashSet::new();
        self.all.splice(..0, newest);
        self.all.retain(|source| seen.insert((source.kind, source.id.clone())));
    }

    /// The latest, and how many more there are.
    pub fn listed(&self) -> (Vec<Source>, Option<usize>) {
        let more = self.all.len().checked_sub(MOST_SOURCES).filter(|more| *more > 0);
        (self.all.iter().take(MOST_SOURCES).cloned().collect(), more)
    }
}

/// `page` is the one that `object` lies in, and `site` the address of Almanac's own page.
fn source(object: &Value, page: &Value, site: &str) -> Option<Source> {
    let text = |field: &str| object[field].as_str().map(str::to_owned);
    let url_or_its_pages = || text("url").or_else(|| Some(page["url"].as_str()?.to_owned()));
    let (kind, id, title, url) = match Thing::of(object) {
        Thing::Task => (SourceKind::Task, object["id"].clone(), text("title")?, links::task(site, &object["id"])),
        Thing::Event { uid, feed } => {
            let start = text("occurrence_id").or_else(|| text("start"))?;
            (SourceKind::Event, uid.into(), text("title")?, links::event(site, uid, Some(feed), &start))
        }
        Thing::Comment(id) => {
            let by = text("author").map(|author| format!(" by {author}")).unwrap_or_default();
            (SourceKind::Comment, id.into(), format!("Comment{by} on {}", page["title"].as_str()?), url_or_its_pages()?)
        }
        // A page's list of files has only their names.
        Thing::Attachment(id) if text("content").or_else(|| text("text")).is_some() => {
            (SourceKind::Attachment, id.into(), text("name")?, url_or_its_pages()?)
        }
        Thing::Page(id) => (SourceKind::Page, id.into(), text("title")?, text("url")?),
        Thing::Attachment(_) | Thing::Other => return None,
    };
    Some(Source { kind, id, title, url })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_the_callers_alone_is_not_traced() {
        let mut names: Vec<&str> = crate::tools::CATALOG.iter().map(|tool| tool.name.as_str()).collect();
        names.retain(|name| !super::TRACED.contains(name));
        assert_eq!(names, ["list_changes", "undo", "list_inbox", "list_routines", "set_routine"]);
    }
}
