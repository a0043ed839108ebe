//! Tools for the audit log.

use futures_util::future::OptionFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    calendar::{Booked, EventRequest},
    changes::{self, Actor, Filter, Preview, Status, TargetKind},
    error::{Error, Kind, Result},
    people::{self, ProfileRequest},
    registry::Context,
    tasks::Task,
    text, time,
    wiki::{self, Saved},
};

/// An import has more tasks than a result should hold.
const MOST_TASKS: usize = 100;

/// List who changed what and when, newest first, and whether it took effect.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// A change id: list the later ones, oldest first.
    after: Option<i64>,
    since: Option<String>,
    actor: Option<String>,
    /// `task`, `event` or `page`, or one, as `task:7`.
    target: Option<String>,
    /// Default 20.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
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
    target: Option<Target>,
    /// The names of the fields that an update changed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fields: Vec<String>,
    /// `unknown` until the other system shows what became of it.
    status: Status,
    undoable: bool,
    undone_by: Option<i64>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Target {
    /// `task`, `event`, `page` or `profile`.
    kind: String,
    /// As its own tools take it: a number for a task, and text for the others.
    id: Option<Value>,
    /// All the tasks of a batch, or the first hundred of an import. `id` is the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ids: Vec<i64>,
}

impl Target {
    fn of(change: &changes::Change) -> Option<Self> {
        let (kind, key) = (change.kind()?, change.key());
        let mut ids: Vec<i64> = vec![];
        let id = match kind {
            TargetKind::Task => {
                ids = change.task_ids();
                ids.truncate(MOST_TASKS);
                ids.first().copied().map(Value::from)
            }
            TargetKind::Event => change.uid.clone().map(Value::from),
            TargetKind::Page if wiki::is_unborn(key) => None,
            TargetKind::Page | TargetKind::Profile => Some(key.into()),
        };
        Some(Self { kind: kind.to_string(), id, ids: if ids.len() > 1 { ids } else { vec![] } })
    }
}

async fn target(cx: &Context, text: &str) -> Result<(TargetKind, Option<String>)> {
    let (kind, id) = text.split_once(':').map_or((text, None), |(kind, id)| (kind, text::non_empty(id)));
    let problem = |_| Error::field("target", "give `task`, `event`, `page` or `profile`, or one of them, as `task:7`");
    match (kind.trim().to_lowercase().parse().map_err(problem)?, id) {
        // The log knows a page by its id alone.
        (TargetKind::Page, Some(reference)) if uuid::Uuid::try_parse(&reference).is_err() => {
            Ok((TargetKind::Page, Some(cx.wiki()?.standing(&reference).await?.page_id)))
        }
        target => Ok(target),
    }
}

/// A token is known by its exact name, and a person as everywhere else.
async fn actor(cx: &Context, name: &str) -> Result<String> {
    if cx.history().knows_service(name).await? {
        return Ok(name.to_owned());
    }
    if name.trim().eq_ignore_ascii_case("me") {
        return Ok(cx.actor.name.clone());
    }
    Ok(people::caller_name(&cx.directory().await?.named_or_former("actor", name, &cx.viewer)?.email))
}

pub async fn list(cx: Context, args: List) -> Result<Changes> {
    let last = args.cursor.map(|cursor| cursor.parse().map_err(|_| Error::cursor())).transpose()?;
    let since = args.since.map(|text| super::past("since", &text, &cx)).transpose()?;
    let filter = Filter {
        after: args.after,
        since: since.map(|when| when.start(&cx.zone) * 1000),
        actor: OptionFuture::from(args.actor.as_deref().map(|name| actor(&cx, name))).await.transpose()?,
        target: OptionFuture::from(args.target.as_deref().map(|text| target(&cx, text))).await.transpose()?,
    };
    let listing = cx.history().list(&filter, last, args.limit.unwrap_or(20)).await?;
    let show = |change: changes::Change| Change {
        target: Target::of(&change),
        fields: change.fields(),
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
    let mut undone = undone?;
    undone.warnings.extend(warning);
    Ok(undone)
}

async fn revert(cx: &Context, actor: &Actor, change: &changes::Change) -> Result<Undone> {
    let (mut tasks, mut page, mut event, mut person) = (vec![], None, None, None);
    match change.kind() {
        Some(TargetKind::Event) => {
            event = Some(cx.calendar.book(actor, &EventRequest::Undo(change), &cx.zone, &cx.site()).await?);
        }
        Some(TargetKind::Task) => {
            tasks = cx.tasks.write(actor, cx.tasks.reversal(change).await?).await?;
            cx.checkboxes().follow_tasks(&mut tasks).await;
        }
        Some(TargetKind::Page) => {
            page = Some(cx.checkboxes().follow_page(cx.wiki()?.revert(actor, change).await?).await)
        }
        Some(TargetKind::Profile) => {
            person = Some(super::Person::new(&cx.change_me(actor, &ProfileRequest::Undo(change)).await?.0, true));
        }
        None => return Err(cannot_undo(change)),
    }
    tasks.reverse();
    let cut = (tasks.len() > MOST_TASKS).then(|| format!("it undid {} tasks, and shows {MOST_TASKS}", tasks.len()));
    tasks.truncate(MOST_TASKS);
    let task = if tasks.len() == 1 { tasks.pop() } else { None };
    Ok(Undone {
        undone: change.id,
        summary: change.summary.clone(),
        task,
        tasks,
        page,
        event,
        person,
        warnings: Vec::from_iter(cut),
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
