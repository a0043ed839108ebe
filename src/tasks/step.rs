//! What a write does to one task, and how previews, the log and the news tell of that.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::{Status, inverse::ShownFields, task::Record};
use crate::{
    error::Result,
    news::{News, Thing, Verb},
    people::{self, Viewer},
    text::{self, quote},
};

/// The fields that people set, as previews and the log name them.
const SHOWN: [&str; 16] = [
    "title",
    "status",
    "priority",
    "due",
    "remind_at",
    "repeat",
    "last_done",
    "area",
    "assignee",
    "private",
    "event_uid",
    "page_id",
    "todo_id",
    "parent_id",
    "description",
    "comment",
];

/// How much of a field's text the log keeps for its diff.
const SHOWN_CHARS: usize = 2000;

/// One task before and after. A new one has no id until it is stored.
#[derive(Default)]
pub(super) struct TaskChange {
    pub id: Option<i64>,
    pub before: Option<Record>,
    pub after: Option<Record>,
    pub warnings: Vec<String>,
    /// If it adds a comment, the emails of those whom that mentions.
    pub mentions: Option<Vec<String>>,
}

/// Two long texts without most of their common beginning, so that clipping them does not hide how they differ.
fn from_first_difference(texts: [String; 2]) -> [String; 2] {
    const CONTEXT_CHARS: usize = 200;
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(ours, theirs)| ours == theirs).count();
    if common < SHOWN_CHARS / 2 {
        return texts;
    }
    texts.map(|text| format!("…{}", text.chars().skip(common - CONTEXT_CHARS).collect::<String>()))
}

impl TaskChange {
    /// The task as it will be, or as it was if it goes.
    pub fn record(&self) -> Record {
        self.after.as_ref().or(self.before.as_ref()).cloned().unwrap_or_default()
    }

    /// Each of [`SHOWN`] as text, before and after.
    pub fn fields(&self, zone: &TimeZone) -> Result<Vec<(&'static str, [String; 2])>> {
        let show = |record: &Option<Record>| serde_json::to_value(record.clone().map(|it| it.show(0, zone, true)));
        let mut tasks = [show(&self.before)?, show(&self.after)?];
        // Of the comments, only those that come or go are shown.
        let comments = [&self.before, &self.after].map(|record| record.as_ref().map_or(&[][..], |it| &it.comments));
        for (task, own) in tasks.iter_mut().zip(comments).filter(|(task, _)| task.is_object()) {
            let differing = &own[comments[0].len().min(comments[1].len())..];
            task["comment"] = Vec::from_iter(differing.iter().map(|remark| remark.text.as_str())).join("\n").into();
        }
        let as_text = |value: &Value| match value {
            Value::Bool(true) => "yes".to_owned(),
            Value::Number(number) => number.to_string(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let values = |name| tasks.each_ref().map(|task| as_text(&task[name]));
        Ok(SHOWN.into_iter().map(|name| (name, values(name))).collect())
    }

    /// It is news to its creator, and to its assignees before and after.
    pub fn news(&self, id: i64, zone: &TimeZone) -> Result<News> {
        let mut whose = BTreeSet::new();
        for record in self.before.iter().chain(&self.after) {
            whose.extend(record.created_by.clone());
            whose.extend(record.assignee.as_deref().map(people::caller_name));
        }
        let verb = Verb::between(self.before.as_ref(), self.after.as_ref());
        let news = News::new(Thing::Task, verb, id).of(whose).changing(self.changed_names(zone)?);
        Ok(News { is_private: self.record().audience().is_some(), ..news })
    }

    /// The email of the person to whom it gives an open task.
    pub fn new_assignee(&self) -> Option<&String> {
        let assignee = self.after.as_ref().filter(|after| Status::OPEN.contains(&after.status))?.assignee.as_ref()?;
        let had_it = self.before.as_ref().is_some_and(|before| before.assignee.as_ref() == Some(assignee));
        (!had_it).then_some(assignee)
    }

    fn changed_names(&self, zone: &TimeZone) -> Result<Vec<&'static str>> {
        let changed = self.fields(zone)?.into_iter().filter(|(_, [before, after])| before != after);
        Ok(changed.map(|(name, _)| name).collect())
    }

    pub fn cautions(&self, viewer: &Viewer) -> Result<Vec<String>> {
        let Some(before) = &self.before else { return Ok(vec![]) };
        let widening = self.after.as_ref().and_then(|after| before.widening(after));
        let trespass = before.trespass(self.after.as_ref(), &self.changed_names(&viewer.zone)?, viewer);
        Ok(widening.into_iter().chain(trespass).collect())
    }

    /// The title and the fields that differ, before and after.
    pub fn changed_fields(&self, zone: &TimeZone) -> Result<[ShownFields; 2]> {
        let mut sides = [vec![], vec![]];
        for (name, values) in self.fields(zone)? {
            if name != "title" && values[0] == values[1] {
                continue;
            }
            let values = from_first_difference(values);
            for (fields, value) in sides.iter_mut().zip(values).filter(|(_, value)| !value.is_empty()) {
                fields.push((name.to_owned(), text::clip(&value, SHOWN_CHARS)));
            }
        }
        Ok(sides)
    }

    /// The title by which people know the task until this change is made.
    pub fn known_title(&self) -> String {
        self.before.as_ref().map_or_else(|| self.record().title, |record| record.title.clone())
    }

    /// For a preview.
    pub fn as_proposed(&self, zone: &TimeZone) -> Result<String> {
        self.describe(["Create", "Complete", "Update", "Delete"], &self.known_title(), zone)
    }

    /// For the log, such as `Updated task 7, "Pay": priority "low" became "high"`.
    pub fn as_made(&self, zone: &TimeZone) -> Result<String> {
        self.describe(["Created", "Completed", "Updated", "Deleted"], &self.record().title, zone)
    }

    fn describe(&self, verbs: [&str; 4], title: &str, zone: &TimeZone) -> Result<String> {
        let [create, complete, update, delete] = verbs;
        let verb = match (&self.before, &self.after) {
            (None, _) => create,
            (Some(before), Some(after)) if after.is_completed_since(before) => complete,
            (Some(_), Some(_)) => update,
            (Some(_), None) => delete,
        };
        let id = self.id.map(|id| format!(" {id},")).unwrap_or_default();
        let mut summary = format!("{verb} task{id} {}", quote(title));
        if verb == update {
            let changed = |(name, [before, after]): (&str, [String; 2])| {
                Some(format!("{name} {}", text::diff::brief(&before, &after)?))
            };
            let changes: Vec<String> = self.fields(zone)?.into_iter().filter_map(changed).collect();
            summary.extend((!changes.is_empty()).then(|| format!(": {}", changes.join("; "))));
        }
        Ok(summary)
    }
}
