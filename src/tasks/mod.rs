//! Tasks and habits: the one thing that Almanac itself stores for its users.

mod blocks;
mod comments;
mod export;
mod family;
mod habit;
pub mod import;
mod inverse;
mod lead;
mod link;
mod plan;
mod reach;
mod reminder;
mod step;
mod task;
mod write;

use std::collections::HashSet;

pub use comments::NewComment;
pub use export::{Export, Format};
use jiff::tz::TimeZone;
pub use lead::{UNTIL, put_off_to};
pub use link::{Link, Linked, linked_to};
pub use plan::TaskRequest;
pub use reminder::remind;
use schemars::JsonSchema;
use serde::Serialize;
pub use task::{Edit, Field, NewLink, Priority, Status, Task};
use task::{Record, Stored};

use crate::{
    changes::{self, Change, TargetKind},
    db::{Db, Query, TextIndex, insert_rows, like, sql},
    error::{Error, Kind, Result},
    people::{self, Viewer},
    text,
    time::{self, When},
};

/// Only an import changes more tasks at once, and the log does not show those one by one.
const MOST_IN_A_BATCH: usize = 100;

/// The tasks that one caller may see: all but other people's private ones.
#[derive(Clone)]
pub struct Tasks {
    db: Db,
    viewer: Viewer,
    /// The server's zone, by which all tasks are put in one order.
    home_zone: TimeZone,
}

#[derive(Clone, Default)]
pub enum Whose {
    #[default]
    Anybody,
    /// An email.
    Assignee(String),
    Unassigned,
    /// The unassigned ones that are among the own tasks of the person with this email.
    UnassignedFor(String),
    /// The viewer's: assigned to them, or to nobody and not made by another person. For a service, all.
    Own,
}

#[derive(Default)]
pub struct Filter {
    /// Any of these, or any at all when empty.
    pub statuses: Vec<Status>,
    pub priority: Option<Priority>,
    pub area: Option<String>,
    /// Due before this instant, where dates are read in this zone.
    pub due_before: Option<(i64, TimeZone)>,
    /// Linked to any of these events, or to any or none when empty.
    pub event_uids: Vec<String>,
    pub undated_only: bool,
    pub query: Option<String>,
    pub habits_only: bool,
    pub whose: Whose,
    /// An email.
    pub creator: Option<String>,
    /// A page's id and its slug id, either of which a task may have stored.
    pub page_keys: Option<[String; 2]>,
    pub parent_id: Option<i64>,
    /// Both in seconds.
    pub completed_after: Option<i64>,
    pub updated_after: Option<i64>,
}

pub struct Listing {
    pub tasks: Vec<Task>,
    pub next_cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Area {
    name: String,
    open: i64,
    total: i64,
    /// Set where all its tasks are private.
    private: Option<bool>,
}

/// Fills the columns that rows from an earlier release lack. It changes no task.
pub async fn upgrade(db: &Db, zone: &TimeZone) -> Result<()> {
    let outdated = || sql("SELECT id, sort_key, body FROM tasks WHERE layout < $1 LIMIT 500").bind(Record::LAYOUT);
    while outdated().optional::<Stored>(db).await?.is_some() {
        let mut tx = db.write("tasks").await?;
        for stored in outdated().all::<Stored>(&mut tx).await? {
            sql("DELETE FROM tasks WHERE id = $1").bind(stored.id).run(&mut tx).await?;
            let record = stored.record()?;
            insert_rows(&mut tx, Record::TABLE, vec![record.row(stored.id, record.updated_at, zone)?]).await?;
        }
        tx.commit().await?;
    }
    Ok(())
}

impl Tasks {
    pub fn new(db: Db, viewer: Viewer, home_zone: TimeZone) -> Self {
        Self { db, viewer, home_zone }
    }

    /// `select`, which ends in a condition on `tasks`, narrowed to those that the viewer may see.
    fn visible(&self, select: &'static str) -> Query {
        sql(select).push("AND (is_private = 0 OR creator = $? OR assignee = $?)", self.viewer.email())
    }

    /// `query`, which ends in a condition on `tasks`, narrowed to some people's.
    fn only(&self, query: Query, whose: &Whose) -> Query {
        match (whose, self.viewer.email()) {
            (Whose::Assignee(email), _) => query.push("AND assignee = $?", email),
            (Whose::Unassigned, _) => query.push("AND COALESCE(assignee, '') = $?", ""),
            (Whose::UnassignedFor(email), _) => {
                query.push("AND assignee IS NULL AND COALESCE(creator, $?) = $?", email)
            }
            (Whose::Own, Some(email)) => query.push("AND COALESCE(assignee, creator, '') IN ($?, '')", email),
            (Whose::Own | Whose::Anybody, _) => query,
        }
    }

    /// The ids of the open tasks that would be nobody's without the viewer: those that all see, and the private ones.
    pub async fn left_behind(&self) -> Result<(Vec<i64>, Vec<i64>)> {
        let select = sql("SELECT id, is_private FROM tasks WHERE status IN ('todo', 'in_progress')");
        let rows: Vec<(i64, i64)> =
            select.push("AND COALESCE(assignee, creator) = $? ORDER BY id", self.viewer.email()).all(&self.db).await?;
        let ids = |private: i64| rows.iter().filter(|row| row.1 == private).map(|row| row.0).collect();
        Ok((ids(0), ids(1)))
    }

    pub async fn get(&self, id: i64) -> Result<Task> {
        let select = self.visible("SELECT id, sort_key, body FROM tasks WHERE 1 = 1").push("AND id = $?", id);
        let stored: Stored = select.optional(&self.db).await?.ok_or_else(|| unknown(id))?;
        Ok(stored.record()?.show(id, &self.viewer.zone, true))
    }

    /// Those of these tasks that the viewer may see, in the order of lists.
    fn select_some(&self, ids: Vec<i64>) -> Query {
        let select = self.visible("SELECT id, sort_key, body FROM tasks WHERE 1 = 1");
        select.push("AND id = ANY($?) ORDER BY +sort_key, id", ids)
    }

    async fn records(&self, ids: Vec<i64>) -> Result<Vec<(i64, Record)>> {
        let rows: Vec<Stored> = self.select_some(ids).all(&self.db).await?;
        rows.iter().map(|stored| Ok((stored.id, stored.record()?))).collect()
    }

    /// Those of these tasks that the viewer may see, each with whether it is open and theirs to do.
    pub async fn to_do(&self, ids: Vec<i64>) -> Result<Vec<(Task, bool)>> {
        let show = |(id, record): (i64, Record)| {
            let is_to_do = Status::OPEN.contains(&record.status) && self.is_held(&record);
            (record.show(id, &self.viewer.zone, false), is_to_do)
        };
        Ok(self.records(ids).await?.into_iter().map(show).collect())
    }

    /// The task if the viewer may see it, with whether it still has a reminder for them `at` that second.
    pub async fn reminding(&self, id: i64, at: i64) -> Result<Option<(Task, bool)>> {
        let Some((_, record)) = self.records(vec![id]).await?.pop() else { return Ok(None) };
        let latest = record.last_reminder(at.max(time::now_seconds()), &self.home_zone);
        let holds = latest == Some(at) && self.is_held(&record);
        Ok(Some((record.show(id, &self.viewer.zone, false), holds)))
    }

    fn is_held(&self, record: &Record) -> bool {
        people::email_of(&record.holder()) == self.viewer.email()
    }

    /// Whether the viewer may see a change to tasks: one that was open to them, to tasks that still are.
    pub async fn may_see(&self, change: &Change) -> Result<bool> {
        if !change.is_open_to(self.viewer.email())? {
            return Ok(false);
        }
        let ids = change.task_ids();
        let private =
            sql("SELECT id, sort_key, body FROM tasks WHERE is_private = 1 AND id = ANY($1)").bind(ids.clone());
        for stored in private.all::<Stored>(&self.db).await? {
            if !stored.record()?.is_open_to(&self.viewer) {
                return Ok(false);
            }
        }
        // For a task that is gone, the last change says whose it was.
        let present = sql("SELECT id FROM tasks WHERE id = ANY($1)").bind(ids.clone());
        let present: HashSet<(i64,)> = present.all(&self.db).await?.into_iter().collect();
        for id in ids.into_iter().filter(|id| !present.contains(&(*id,))).take(MOST_IN_A_BATCH) {
            let last = changes::latest(&self.db, &TargetKind::Task.with_key(id)).await?;
            if !last.map_or(Ok(true), |last| last.is_open_to(self.viewer.email()))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Open tasks first, soonest due first. `full` adds descriptions and logs.
    pub async fn list(&self, filter: &Filter, limit: usize, cursor: Option<&str>, full: bool) -> Result<Listing> {
        let mut query = self
            .visible("SELECT id, sort_key, body FROM tasks WHERE 1 = 1")
            .push_some("AND completed_at >= $?", filter.completed_after.map(|seconds| seconds * 1000))
            .push_some("AND written_at >= $?", filter.updated_after.map(|seconds| seconds * 1000))
            .push_some("AND parent_id = $?", filter.parent_id)
            .push_some("AND priority = $?", filter.priority.map(<&str>::from))
            .push_some("AND area = $?", filter.area.as_deref().map(|area| text::fold(area.trim())))
            .push_some("AND is_habit = $?", filter.habits_only.then_some(true));
        query = self.only(query.push_some("AND creator = $?", filter.creator.as_ref()), &filter.whose);
        if let Some((first, others)) = filter.event_uids.split_first() {
            query = query.push("AND event_uid IN ($?", first);
            query = others.iter().fold(query, |query, uid| query.push(", $?", uid)).then(")");
        }
        if filter.undated_only {
            query = query.then("AND due_at IS NULL AND due_day IS NULL");
        }
        if let Some([id, slug_id]) = &filter.page_keys {
            query = query.push("AND page_key IN ($?,", id).push("$?)", slug_id);
        }
        for status in
            Status::ALL.into_iter().filter(|status| !filter.statuses.is_empty() && !filter.statuses.contains(status))
        {
            query = query.push("AND status <> $?", <&str>::from(status));
        }
        let folded = text::fold(filter.query.as_deref().unwrap_or_default());
        let words: Vec<&str> = folded.split_whitespace().take(20).collect();
        // Where many tasks have the words, going through them in order soon fills the page.
        let likely = TextIndex::TASKS.candidates((&self.db).into(), &words, 1000).await?;
        query = query.push_some("AND id = ANY($?)", likely);
        for word in words {
            query = query.push("AND search_text LIKE $? ESCAPE '!'", like(word));
        }
        if let Some((before, zone)) = &filter.due_before {
            let wall = time::wall_seconds(zone.to_datetime(time::timestamp(*before)));
            query = query.push("AND (due_at < $?", *before).push("OR due_day < $?)", wall);
        }
        if let Some(cursor) = cursor {
            let read = cursor.split_once('.').and_then(|(key, id)| key.parse::<i64>().ok().zip(id.parse::<i64>().ok()));
            let (key, id) = read.ok_or_else(Error::cursor)?;
            query = query.push("AND (sort_key, id) > ($?,", key).push("$?)", id);
        }
        let mut rows: Vec<Stored> = query.push("ORDER BY sort_key, id LIMIT $?", limit + 1).all(&self.db).await?;
        let has_more = rows.len() > limit;
        rows.truncate(limit);
        let zone = filter.due_before.as_ref().map_or(&self.viewer.zone, |(_, zone)| zone);
        Ok(Listing {
            next_cursor: rows.last().filter(|_| has_more).map(|last| format!("{}.{}", last.sort_key, last.id)),
            tasks: rows.iter().map(|stored| Ok(stored.record()?.show(stored.id, zone, full))).collect::<Result<_>>()?,
        })
    }

    /// The viewer's own open tasks due on `day`, those due before it, and whether either list was cut.
    pub async fn due(&self, day: jiff::civil::Date, zone: &TimeZone) -> Result<(Vec<Task>, Vec<Task>, bool)> {
        const MOST: usize = 50;
        let window = time::Window::days(When::Day(day), 1, zone);
        let filter = Filter {
            statuses: Status::OPEN.to_vec(),
            due_before: Some((window.to, zone.clone())),
            whose: Whose::Own,
            ..Filter::default()
        };
        let open = self.list(&filter, 100 * MOST, None, false).await?.tasks;
        let (mut due, mut overdue): (Vec<Task>, Vec<Task>) =
            open.into_iter().partition(|task| task.due_when.is_some_and(|due| due.day(zone) == day));
        let is_cut = due.len().max(overdue.len()) > MOST;
        due.truncate(MOST);
        overdue.truncate(MOST);
        Ok((due, overdue, is_cut))
    }

    /// Areas differ only by more than case and accents. Each is named as its first task spells it.
    pub async fn areas(&self) -> Result<Vec<Area>> {
        let counts = "SELECT tasks.body, counts.open, counts.total, counts.shared FROM tasks JOIN (
                          SELECT MIN(id) AS first, COUNT(*) AS total, COUNT(CASE WHEN is_private = 0 THEN 1 END) AS shared,
                                 COUNT(CASE WHEN status IN ('todo', 'in_progress') THEN 1 END) AS open
                          FROM tasks WHERE area IS NOT NULL";
        let counts =
            self.visible(counts).then("GROUP BY area) AS counts ON tasks.id = counts.first ORDER BY tasks.area");
        let area = |(body, open, total, shared): (String, i64, i64, i64)| {
            let name = serde_json::from_str::<Record>(&body)?.area.unwrap_or_default();
            Ok(Area { name, open, total, private: (shared == 0).then_some(true) })
        };
        counts.all(&self.db).await?.into_iter().map(area).collect()
    }
}

/// Whoever may see it.
fn by_id(id: i64) -> Query {
    sql("SELECT id, sort_key, body FROM tasks WHERE id = $1").bind(id)
}

fn unknown(id: i64) -> Error {
    Kind::NotFound.error(format!("`id`: there is no task {id}; take an id from `list_tasks`"))
}
