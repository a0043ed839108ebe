//! All tasks as JSON, and the open ones as an ICS feed. Both are written a piece at a time.

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Priority, Status, Task, Tasks, Whose, task::Stored};
use crate::{
    error::Result,
    ical::write::{escape, fold},
    time::{self, When},
};

const TASKS_IN_A_PIECE: usize = 100;

/// What [`Format::Json`] writes.
#[derive(Serialize, JsonSchema)]
pub struct Export {
    tasks: Vec<Task>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    /// Calendar apps ignore to-dos in a subscription, so here the tasks with a due time or a reminder are events.
    Events,
    Todos,
}

impl Format {
    pub fn ics(as_todos: bool) -> Self {
        if as_todos { Self::Todos } else { Self::Events }
    }

    /// What comes before the tasks, between two of them, and after them.
    fn frame(self) -> [&'static str; 3] {
        const HEAD: &str =
            "BEGIN:VCALENDAR\r\nVERSION:2.0\r\nPRODID:-//Almanac//Tasks//EN\r\nX-WR-CALNAME:Almanac tasks\r\n";
        match self {
            Self::Json => [r#"{"tasks":["#, ",", "]}"],
            Self::Events | Self::Todos => [HEAD, "", "END:VCALENDAR\r\n"],
        }
    }

    /// `None` for a task that the format leaves out.
    fn write(self, task: &Task) -> Result<Option<String>> {
        if self == Self::Json {
            return Ok(Some(serde_json::to_string(task)?));
        }
        let has_a_time = task.due_when.is_some() || task.reminds_at.is_some();
        let is_listed = Status::OPEN.contains(&task.status) && (self == Self::Todos || has_a_time);
        Ok(is_listed.then(|| component(task, self == Self::Todos).iter().map(|line| fold(line)).collect()))
    }
}

impl Tasks {
    /// The ids are read first, so that a task which is edited meanwhile is still written once, and a slow client holds
    /// no connection to the database.
    pub async fn export(&self, format: Format, whose: &Whose) -> Result<impl Stream<Item = Result<String>> + use<>> {
        let ids = self.visible("SELECT string_agg(CAST(id AS TEXT), ' ' ORDER BY sort_key, id) FROM tasks WHERE 1 = 1");
        let ids = self.only(ids, whose);
        let (ids,): (Option<String>,) = self.db.read_at_length(async move |mut tx| ids.one(&mut tx).await).await?;
        let ids: Vec<i64> = ids.iter().flat_map(|ids| ids.split(' ')).filter_map(|id| id.parse().ok()).collect();
        let pieces: Vec<Vec<i64>> = ids.chunks(TASKS_IN_A_PIECE).map(<[i64]>::to_vec).collect();

        let (tasks, [head, between, tail]) = (self.clone(), format.frame());
        let mut is_first = true;
        let join = move |texts: Vec<String>| {
            let lead = if is_first || texts.is_empty() { "" } else { between };
            is_first &= texts.is_empty();
            lead.to_owned() + &texts.join(between)
        };
        let middle = stream::iter(pieces).then(move |ids| tasks.clone().piece(ids, format)).map_ok(join);
        let [head, tail] = [head, tail].map(|text| stream::iter([Ok(text.to_owned())]));
        Ok(head.chain(middle).chain(tail))
    }

    async fn piece(self, ids: Vec<i64>, format: Format) -> Result<Vec<String>> {
        let db = self.db.clone();
        let write = async move |mut tx| {
            let rows: Vec<Stored> = self.select_some(ids).all(&mut tx).await?;
            let mut texts = vec![];
            for stored in rows {
                texts.extend(format.write(&stored.record()?.show(stored.id, &self.viewer.zone, true))?);
            }
            Ok(texts)
        };
        db.read_at_length(write).await
    }
}

fn component(task: &Task, as_todo: bool) -> Vec<String> {
    let utc = |seconds: i64| time::timestamp(seconds).strftime("%Y%m%dT%H%M%SZ").to_string();
    let (kind, due) = if as_todo { ("VTODO", "DUE") } else { ("VEVENT", "DTSTART") };
    let priority = match task.priority {
        Priority::Urgent => 1,
        Priority::High => 3,
        Priority::Medium => 5,
        Priority::Low => 9,
    };
    let (created, updated) = task.stamps;
    let lines = [
        Some(format!("BEGIN:{kind}")),
        Some(format!("UID:task-{}-{created}@almanac", task.id)),
        Some(format!("DTSTAMP:{}", utc(updated / 1000))),
        Some(format!("SUMMARY:{}", escape(&task.title))),
        task.description.as_ref().map(|description| format!("DESCRIPTION:{}", escape(description))),
        task.area.as_ref().map(|area| format!("CATEGORIES:{}", escape(area))),
        task.due_when.or(task.reminds_at.filter(|_| !as_todo).map(When::At)).map(|when| match when {
            When::Day(day) => format!("{due};VALUE=DATE:{}", day.strftime("%Y%m%d")),
            When::At(seconds) => format!("{due}:{}", utc(seconds)),
        }),
        Some(format!("PRIORITY:{priority}")),
        (!as_todo).then(|| "TRANSP:TRANSPARENT".to_owned()),
    ];
    let alarm = task.reminds_at.map(|at| {
        let (text, trigger) = (escape(&task.title), format!("TRIGGER;VALUE=DATE-TIME:{}", utc(at)));
        ["BEGIN:VALARM", "ACTION:DISPLAY", &format!("DESCRIPTION:{text}"), &trigger, "END:VALARM"].map(str::to_owned)
    });
    lines.into_iter().flatten().chain(alarm.into_iter().flatten()).chain([format!("END:{kind}")]).collect()
}
