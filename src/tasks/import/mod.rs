//! Moving in: tasks from a spreadsheet, Todoist, a calendar's to-dos, or our own export. It is all rows or none.

mod columns;
mod dates;
mod draft;
mod own;
mod sheet;
mod table;
mod todoist;
mod vtodo;

use std::{collections::HashMap, sync::Arc, time::Duration};

pub use dates::DateOrder;
use draft::{Drafts, Importer};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Priority, Status, TaskRequest, Tasks,
    task::{Record, Stored},
};
use crate::{
    changes::Actor,
    db::Lease,
    error::{Error, Kind, Result},
    people::Directory,
    text,
};

pub const MOST_TASKS: usize = 20_000;

/// A report shows this many tasks.
const MOST_SHOWN: usize = 100;

/// How long an import waits for another.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Options {
    pub preview: bool,
    pub date_order: Option<DateOrder>,
    /// Each as `Heading=field`.
    pub columns: Vec<String>,
    /// Of times that name none.
    pub zone: TimeZone,
}

/// A task that is ready to be stored.
pub struct Imported {
    pub(super) record: Record,
    /// Its parent's place among the tasks that are stored with it.
    pub(super) parent: Option<usize>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Report {
    summary: String,
    /// `csv`, `todoist`, `vtodo` or `json`.
    format: &'static str,
    /// How the columns were understood.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    columns: Vec<columns::Column>,
    /// How many tasks are new, and how many are here already.
    added: usize,
    skipped: usize,
    /// The first hundred new ones.
    tasks: Vec<Row>,
    /// Only in a preview: all that would keep the file from being imported.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<String>,
    /// What `undo` takes to reverse all of it.
    change_id: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Row {
    id: Option<i64>,
    title: String,
    status: Status,
    priority: Priority,
    due: Option<String>,
    when: Option<String>,
    repeat: Option<String>,
    area: Option<String>,
    assignee: Option<String>,
    description: Option<String>,
    subtask: Option<bool>,
    private: Option<bool>,
}

impl Row {
    fn of(Imported { record, parent }: &Imported, zone: &TimeZone) -> Self {
        Self {
            id: None,
            title: record.title.clone(),
            status: record.status,
            priority: record.priority,
            due: record.due.map(|due| due.value(zone)),
            when: record.due.map(|due| due.label(zone)),
            repeat: record.habit.as_ref().map(|habit| habit.in_words()),
            area: record.area.clone(),
            assignee: record.assignee.clone(),
            description: record.description.as_deref().map(|description| text::clip(description, 120)),
            subtask: (parent.is_some() || record.parent_id.is_some()).then_some(true),
            private: record.private.then_some(true),
        }
    }
}

/// The error for a file that has these problems.
pub fn refusal(problems: &[String]) -> Error {
    let count = text::count(problems.len(), "problem");
    Kind::Invalid.error(format!("nothing was imported, as the file has {count}:\n{}", problems.join("\n")))
}

fn read(bytes: &[u8], options: &Options) -> Result<Drafts> {
    let unreadable = |problem: &str| Kind::Invalid.error(format!("nothing was imported: {problem}"));
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if bytes.starts_with(b"PK\x03\x04") {
        return Err(unreadable("this is a workbook or a ZIP file; save the sheet as CSV, or unpack it"));
    }
    if is_malformed || text.contains('\0') {
        return Err(unreadable("the file is not text in UTF-8; save it as UTF-8, in a spreadsheet as \"CSV UTF-8\""));
    }
    let start = text.trim_start();
    let drafts = if start.is_empty() {
        Err("the file is empty".to_owned())
    } else if start.get(..6).is_some_and(|word| word.eq_ignore_ascii_case("BEGIN:")) {
        vtodo::read(start, &options.zone)
    } else if own::is_json(start) {
        own::read(start, &options.zone)
    } else {
        table::read(&text, options)
    };
    let drafts = drafts.map_err(|problem| unreadable(&problem))?;
    if drafts.tasks.len() > MOST_TASKS {
        let count = drafts.tasks.len();
        return Err(
            Kind::TooLarge.error(format!("the file has {count} tasks, and an import takes {MOST_TASKS}; split it"))
        );
    }
    Ok(drafts)
}

/// A task of a file that is here already: its id, and that of its parent.
type Known = (i64, Option<i64>);

impl Tasks {
    pub async fn import(
        &self,
        actor: &Actor,
        people: Arc<Directory>,
        file: Vec<u8>,
        options: Options,
    ) -> Result<Report> {
        actor.needs_no_entry();
        let (is_preview, zone) = (options.preview, options.zone.clone());
        let importer = Importer { name: actor.name.clone(), viewer: self.viewer.clone(), zone: zone.clone(), people };
        let prepare = move || read(&file, &options).map(|mut drafts| (importer.build(&mut drafts), drafts));
        let (built, drafts) = tokio::task::spawn_blocking(prepare).await??;
        if !drafts.problems.is_empty() && !is_preview {
            return Err(refusal(&drafts.problems_in_order()));
        }
        // Two runs of one file at the same moment must not both find that its tasks are new.
        let lease = Lease::take(&self.db, "task-import", PATIENCE).await?;
        let lease = lease.ok_or_else(|| Kind::Conflict.error("another import is running; try again"))?;
        let report = self.add_new(actor, drafts, built, is_preview, &zone).await;
        lease.release().await;
        report
    }

    /// `built` has the task of each of `drafts`, unless that has a problem.
    async fn add_new(
        &self,
        actor: &Actor,
        drafts: Drafts,
        built: Vec<Option<Record>>,
        is_preview: bool,
        zone: &TimeZone,
    ) -> Result<Report> {
        let known = self.known(&drafts, &built).await?;
        let new: Vec<(usize, Record)> = built
            .into_iter()
            .enumerate()
            .filter_map(|(at, task)| Some((at, task.filter(|_| known[at].is_none())?)))
            .collect();
        let places: HashMap<usize, usize> = new.iter().enumerate().map(|(place, (at, _))| (*at, place)).collect();
        let mut tasks = vec![];
        for (at, mut record) in new {
            let parent = drafts.tasks[at].parent;
            record.parent_id = parent.and_then(|parent| known[parent]).map(|(id, its_parent)| its_parent.unwrap_or(id));
            tasks.push(Imported { record, parent: parent.and_then(|parent| places.get(&parent).copied()) });
        }
        let (added, skipped) = (tasks.len(), known.iter().flatten().count());
        let mut rows: Vec<Row> = tasks.iter().take(MOST_SHOWN).map(|task| Row::of(task, zone)).collect();
        let mut change_id = None;
        if !is_preview && added > 0 {
            let stored =
                self.write(actor, tasks.into_iter().map(|task| TaskRequest::Import(Box::new(task))).collect()).await?;
            for (row, task) in rows.iter_mut().zip(stored) {
                (row.id, change_id) = (Some(task.id), task.change_id);
            }
        }
        let problems = drafts.problems_in_order();
        let mut summary = match (is_preview, problems.len()) {
            (false, _) => format!("Imported {}", text::count(added, "task")),
            (true, 0) => format!("This would import {}", text::count(added, "task")),
            (true, count) => format!("This cannot be imported, as it has {}", text::count(count, "problem")),
        };
        summary
            .extend((skipped > 0).then(|| {
                format!("; {skipped} of the file's {} here already", if skipped == 1 { "is" } else { "are" })
            }));
        let Drafts { format, columns, warnings, .. } = drafts;
        Ok(Report { summary, format, columns, added, skipped, tasks: rows, problems, change_id, warnings })
    }

    /// For each task of a file, the one that the viewer has of it: from an earlier import, or the very one that was exported.
    async fn known(&self, drafts: &Drafts, built: &[Option<Record>]) -> Result<Vec<Option<Known>>> {
        let keys: Vec<i64> = built.iter().filter_map(|task| task.as_ref()?.import_key).collect();
        let select = self.visible("SELECT import_key, id, parent_id FROM tasks WHERE import_key IS NOT NULL");
        let rows: Vec<(i64, i64, Option<i64>)> = select.push("AND import_key = ANY($?)", keys).all(&self.db).await?;
        let imported: HashMap<i64, Known> = rows.into_iter().map(|(key, id, parent)| (key, (id, parent))).collect();

        let ids = drafts.tasks.iter().filter_map(|draft| Some(draft.origin?.0)).collect();
        let mut exported: HashMap<(i64, i64), Known> = HashMap::new();
        for stored in self.select_some(ids).all::<Stored>(&self.db).await? {
            let record = stored.record()?;
            exported.insert((stored.id, record.created_at / 1000), (stored.id, record.parent_id));
        }
        let find = |(draft, task): (&draft::Draft, &Option<Record>)| {
            let as_exported = draft.origin.and_then(|origin| exported.get(&origin));
            as_exported.or_else(|| imported.get(&task.as_ref()?.import_key?)).copied()
        };
        Ok(drafts.tasks.iter().zip(built).map(find).collect())
    }
}
