//! Tasks from Almanac's own JSON, as `export-tasks` writes it.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::Deserialize;
use serde_json::Value;

use super::draft::{Draft, DraftComment, Drafts};
use crate::{
    tasks::{Priority, Status},
    time::When,
};

#[derive(Deserialize)]
struct Exported {
    id: Option<i64>,
    title: String,
    description: Option<String>,
    status: Option<Status>,
    priority: Option<Priority>,
    due: Option<String>,
    remind_at: Option<Timestamp>,
    area: Option<String>,
    repeat: Option<String>,
    streak: Option<u32>,
    log: Option<Vec<Date>>,
    event_uid: Option<String>,
    event_title: Option<String>,
    page_id: Option<String>,
    todo_id: Option<String>,
    parent_id: Option<i64>,
    assignee: Option<String>,
    created_by: Option<String>,
    private: Option<bool>,
    created_at: Option<Timestamp>,
    completed_at: Option<Timestamp>,
    comments: Option<Vec<ExportedComment>>,
}

#[derive(Deserialize)]
struct ExportedComment {
    author: Option<String>,
    at: Option<Timestamp>,
    text: String,
}

/// A spreadsheet's title row may begin with a bracket too.
pub fn is_json(text: &str) -> bool {
    text.starts_with('{') || text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']))
}

impl Exported {
    fn draft(self, place: usize, due: Option<When>) -> Draft {
        let seconds = |time: Option<Timestamp>| time.map(Timestamp::as_second);
        let comment = |it: ExportedComment| DraftComment { author: it.author, at: seconds(it.at), text: it.text };
        Draft {
            place,
            due,
            uid: self.id.map(|id| id.to_string()),
            origin: self.id.zip(seconds(self.created_at)),
            title: self.title,
            description: self.description,
            status: self.status.unwrap_or_default(),
            priority: self.priority,
            repeat: self.repeat,
            remind_at: seconds(self.remind_at),
            area: self.area,
            assignee: self.assignee,
            private: self.private,
            comments: self.comments.into_iter().flatten().map(comment).collect(),
            created_by: self.created_by,
            created_at: seconds(self.created_at),
            completed_at: seconds(self.completed_at),
            page_id: self.page_id,
            event: self.event_uid.map(|uid| (uid, self.event_title.unwrap_or_default())),
            log: self.log.unwrap_or_default(),
            streak: self.streak.unwrap_or_default(),
            ..Draft::default()
        }
    }
}

pub fn read(text: &str, zone: &TimeZone) -> Result<Drafts, String> {
    let mut file: Value = serde_json::from_str(text).map_err(|cause| format!("the file is not valid JSON: {cause}"))?;
    let Value::Array(items) = file.get_mut("tasks").map(Value::take).unwrap_or(file) else {
        return Err("the JSON has no list of `tasks`, as `almanac export-tasks` writes it".to_owned());
    };
    let (mut drafts, mut parents, mut linked) = (Drafts::new("json", "task"), vec![], vec![]);
    for (item, place) in items.into_iter().zip(1..) {
        let task = serde_json::from_value::<Exported>(item).map(Some).map_err(|cause| cause.to_string());
        let Some(task) = drafts.checked(place, task) else { continue };
        let due = task.due.as_deref().map(|due| When::parse_nearest("due", due, zone)).transpose();
        let due = drafts.checked(place, due.map_err(|error| error.message));
        parents.push(task.parent_id.map(|id| id.to_string()));
        linked.extend(task.todo_id.clone().map(|todo_id| (place, todo_id)));
        drafts.tasks.push(task.draft(place, due));
    }
    drafts.find_parents(parents);
    // An id alone could be any server's.
    drafts.tasks.iter_mut().for_each(|draft| draft.uid = None);
    drafts.warn("links to checkboxes are not imported", linked);
    Ok(drafts)
}
