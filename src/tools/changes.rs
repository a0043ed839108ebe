//! Tools for the audit log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    calendar::{Booked, EventRequest},
    changes::{self, Actor, Preview, Status, TargetKind},
    error::{Error, Kind, Result},
    people::{self, ProfileRequest},
    registry::Context,
    tasks::Task,
    time,
    wiki::Saved,
};

/// List who changed what and when, newest first, and whether it took effect.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Default 20.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Changes {
    changes: Vec<Change>,
    next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Change {
    change_id: i64,
    at: String,
    /// A person's email, a token's name, or `owner`.
    actor: String,
    surface: String,
    tool: String,
    summary: String,
    /// `unknown` until the other system shows what became of it.
    status: Status,
    undoable: bool,
    undone_by: Option<i64>,
}

pub async fn list(cx: Context, args: List) -> Result<Changes> {
    let before = args.cursor.map(|cursor| cursor.parse().map_err(|_| Error::cursor())).transpose()?;
    let listing = cx.history().list(before, args.limit.unwrap_or(20)).await?;
    let show = |change: changes::Change| Change {
        change_id: change.id,
        at: time::recorded(change.made_at, &cx.zone),
        undoable: change.check_undoable().is_ok(),
        status: change.status,
        actor: people::shown_name(&change.actor).to_owned(),
        surface: change.surface,
        tool: change.tool,
        summary: change.summary,
        undone_by: change.undone_by,
    };
    let next_cursor = listing.next.map(|id| id.to_string());
    Ok(Changes { changes: listing.changes.into_iter().map(show).collect(), next_cursor, warnings: listing.warnings })
}

/// Reverse a change to a task, an event, a wiki page or your profile. Refuses where that would erase a later change.
#[derive(Deserialize, JsonSchema)]
pub struct Undo {
    /// From a write's result or `list_changes`. Default: your own last change.
    change_id: Option<i64>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Undone {
    /// The change that was reversed, and what it had done.
    undone: i64,
    summary: String,
    /// As it is now, or as it was if undoing removed it.
    task: Option<Task>,
    /// The same, where the change was to several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tasks: Vec<Task>,
    page: Option<Saved>,
    event: Option<Booked>,
    person: Option<super::Person>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

fn cannot_undo(change: &changes::Change) -> Error {
    change.check_undoable().err().unwrap_or_else(|| Error::internal("a change has an unknown target"))
}

pub async fn undo(cx: Context, args: Undo) -> Result<Undone> {
    let (change, warning) = cx.history().to_undo(args.change_id, &cx.actor).await?;
    let actor = cx.actor.undoing(change.id);
    let undone = revert(&cx, &actor, &change).await;
    // A refusal tells the caller how the change stands, so that the next `undo` may go further back.
    if undone.as_ref().is_err_and(|error| error.kind == Kind::Conflict) {
        cx.history().mark_told(&actor, &change).await?;
    }
    Ok(Undone { warnings: Vec::from_iter(warning), ..undone? })
}

async fn revert(cx: &Context, actor: &Actor, change: &changes::Change) -> Result<Undone> {
    let (mut tasks, mut page, mut event, mut person) = (vec![], None, None, None);
    match change.kind() {
        Some(TargetKind::Event) => {
            event = Some(cx.calendar.book(actor, &EventRequest::Undo(change), &cx.zone, &cx.public_url()).await?);
        }
        Some(TargetKind::Task) => tasks = cx.tasks.write(actor, cx.tasks.reversal(change).await?).await?,
        Some(TargetKind::Page) => page = Some(cx.wiki()?.revert(actor, change).await?),
        Some(TargetKind::Profile) => {
            person = Some(super::Person::new(&cx.change_me(actor, &ProfileRequest::Undo(change)).await?.0, true));
        }
        None => return Err(cannot_undo(change)),
    }
    tasks.reverse();
    let task = if tasks.len() == 1 { tasks.pop() } else { None };
    Ok(Undone {
        undone: change.id,
        summary: change.summary.clone(),
        task,
        tasks,
        page,
        event,
        person,
        warnings: vec![],
    })
}

pub async fn preview_undo(cx: Context, args: Undo) -> Result<Preview> {
    let (change, warning) = cx.history().to_undo(args.change_id, &cx.actor).await?;
    let mut preview = match change.kind() {
        Some(TargetKind::Event) => cx.calendar.preview(&EventRequest::Undo(&change), &cx.zone).await?,
        Some(TargetKind::Task) => cx.tasks.preview(&cx.actor, cx.tasks.reversal(&change).await?).await?.0,
        Some(TargetKind::Page) => cx.wiki()?.preview_revert(&change).await?,
        Some(TargetKind::Profile) => cx.preview_me(&ProfileRequest::Undo(&change)).await?,
        None => return Err(cannot_undo(&change)),
    };
    preview.warnings.extend(warning);
    preview.summary = format!("{}, undoing change {}", preview.summary, change.id);
    // It writes back what was there, and no words of its caller's.
    preview.reach.readers.clear();
    if change.actor != cx.actor.name {
        preview.reach.cautions.push(format!("It takes back a change by {}.", people::shown_name(&change.actor)));
    }
    preview.target = Some(change.summary);
    Ok(preview.pin("change_id", change.id))
}
