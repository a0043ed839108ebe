//! Tasks from the to-dos of an iCalendar file.

use jiff::tz::TimeZone;

use super::draft::{Draft, Drafts};
use crate::{
    ical::{self, Todo},
    tasks::{Priority, Status},
    text::quote,
};

/// RFC 5545 has 1 to 4 for high, 5 for medium, 6 to 9 for low, and 0 for none.
fn priority(number: u8) -> Option<Priority> {
    match number {
        0 => None,
        1 => Some(Priority::Urgent),
        2..=4 => Some(Priority::High),
        5 => Some(Priority::Medium),
        _ => Some(Priority::Low),
    }
}

fn status(todo: &Todo) -> Status {
    match todo.status.as_deref() {
        Some("COMPLETED") => Status::Done,
        Some("CANCELLED" | "CANCELED") => Status::Cancelled,
        Some("IN-PROCESS") => Status::InProgress,
        None if todo.completed_at.is_some() => Status::Done,
        _ => Status::Todo,
    }
}

/// Our own export has a task's id, and the millisecond at which it was made, in its uid.
fn origin(uid: &str) -> Option<(i64, i64)> {
    let (id, created_at) = uid.strip_prefix("task-")?.strip_suffix("@almanac")?.split_once('-')?;
    Some((id.parse().ok()?, created_at.parse::<i64>().ok()? / 1000))
}

pub fn read(text: &str, zone: &TimeZone) -> Result<Drafts, String> {
    let todos = ical::read_todos(text, zone)?;
    if todos.is_empty() {
        return Err("the calendar has no to-dos (VTODO); events are read as a calendar feed".to_owned());
    }
    let (mut drafts, mut parents, mut instances) = (Drafts::new("vtodo", "line"), vec![], vec![]);
    let mut ending = vec![];
    for mut todo in todos {
        let title = todo.title.clone().unwrap_or_default();
        if todo.is_an_instance {
            instances.push((todo.line, quote(&title)));
            continue;
        }
        // A habit has no end.
        let ends = |rule: &mut String| ["COUNT=", "UNTIL="].iter().any(|part| rule.to_uppercase().contains(part));
        if let Some(rule) = todo.rule.take_if(ends) {
            let notes = todo.description.take().into_iter().chain([format!("Repeats: {rule}")]);
            todo.description = Some(Vec::from_iter(notes).join("\n\n"));
            ending.push((todo.line, quote(&title)));
        }
        drafts.problems.extend(todo.problems.iter().map(|problem| (todo.line, problem.clone())));
        parents.push(todo.parent_uid.clone());
        drafts.tasks.push(Draft {
            place: todo.line,
            origin: todo.uid.as_deref().and_then(origin),
            status: status(&todo),
            priority: priority(todo.priority),
            private: todo.is_private.then_some(true),
            title,
            uid: todo.uid,
            description: todo.description,
            due: todo.due,
            repeat: todo.rule,
            remind_at: todo.alarm_at,
            area: todo.category,
            created_at: todo.created_at,
            completed_at: todo.completed_at,
            ..Draft::default()
        });
    }
    drafts.find_parents(parents);
    drafts.warn("changes to single dates of a repeating to-do are left out", instances);
    drafts.warn("to-dos whose rule ends do not repeat here, and have it in their description", ending);
    Ok(drafts)
}
