//! Tools for what comes to a person: their inbox and their routines.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    changes::Preview,
    error::{Error, Result},
    registry::Context,
    routines::{self, Edit, Outcome, Request, RoutineKind},
    time::{self, When},
    views::Entry,
};

/// List your inbox, newest first: invitations, assignments, mentions, reminders and routines' results.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Only what still waits on you.
    unread: Option<bool>,
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Items {
    items: Vec<Entry>,
    next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub async fn list(cx: Context, args: List) -> Result<Items> {
    let before = args.cursor.map(|cursor| cursor.parse().map_err(|_| Error::cursor())).transpose()?;
    let listing = cx.inbox().list(args.unread == Some(true), before, args.limit.unwrap_or(30)).await?;
    Ok(Items {
        items: listing.items.into_iter().map(|shown| shown.entry).collect(),
        next_cursor: listing.next.map(|id| id.to_string()),
        warnings: listing.warnings,
    })
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Routine {
    name: String,
    kind: RoutineKind,
    repeat: String,
    /// How `repeat` was understood, in plain words.
    repeat_means: String,
    /// A time of day, in your zone.
    at: String,
    prompt: Option<String>,
    may_write: Option<bool>,
    paused: Option<bool>,
    paused_because: Option<String>,
    next_run: Option<String>,
    /// `next_run` for people, with the weekday.
    when: Option<String>,
    last_run: Option<String>,
    /// Of the last run. `paused` means that it asked for approval.
    outcome: Option<Outcome>,
    /// Why it was skipped, or failed.
    detail: Option<String>,
    /// The conversation of the last run, which can be continued.
    conversation_id: Option<String>,
    removed: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Routine {
    pub fn new(routine: routines::Routine, zone: &TimeZone) -> Self {
        let (next, last) = (routine.turns(zone).next().map(|(_, at)| When::At(at)), routine.last_run.clone());
        Self {
            kind: routine.kind(),
            repeat_means: routine.cadence.in_words(),
            at: routine.time_of_day(),
            may_write: routine.may_write.then_some(true),
            paused: routine.pause.is_some().then_some(true),
            next_run: next.map(|next| next.value(zone)),
            when: next.map(|next| next.label(zone)),
            last_run: last.as_ref().map(|run| time::rfc3339(run.at, zone)),
            outcome: last.as_ref().map(|run| run.outcome),
            detail: last.as_ref().and_then(|run| run.detail.clone()),
            conversation_id: last.and_then(|run| run.conversation_id),
            name: routine.name,
            repeat: routine.repeat,
            prompt: routine.prompt,
            paused_because: routine.pause,
            removed: None,
            warnings: vec![],
        }
    }
}

/// List your routines, with their next and last runs.
#[derive(Deserialize, JsonSchema)]
pub struct ListRoutines {}

#[derive(Serialize, JsonSchema)]
pub struct Routines {
    routines: Vec<Routine>,
}

pub async fn routines(cx: Context, _: ListRoutines) -> Result<Routines> {
    let all = cx.routines().list().await?;
    Ok(Routines { routines: all.into_iter().map(|routine| Routine::new(routine, &cx.zone)).collect() })
}

/// Create or change a routine, whose result goes to your inbox: the day's briefing, or a prompt run as you.
#[derive(Deserialize, JsonSchema)]
pub struct SetRoutine {
    name: String,
    kind: Option<RoutineKind>,
    /// As for a habit.
    repeat: Option<String>,
    /// A time of day.
    at: Option<String>,
    #[schemars(length(max = 4000))]
    prompt: Option<String>,
    /// Default: it only reads.
    may_write: Option<bool>,
    paused: Option<bool>,
    remove: Option<bool>,
}

impl From<SetRoutine> for Request {
    fn from(SetRoutine { name, kind, repeat, at, prompt, may_write, paused, remove }: SetRoutine) -> Self {
        Self { name, edit: (remove != Some(true)).then_some(Edit { kind, repeat, at, prompt, may_write, paused }) }
    }
}

pub async fn set_routine(cx: Context, args: SetRoutine) -> Result<Routine> {
    let is_removed = args.remove == Some(true);
    let (routine, warnings) = cx.routines().set(&cx.actor, cx.credential.as_deref(), args.into()).await?;
    let shown = Routine { warnings, ..Routine::new(routine, &cx.zone) };
    Ok(if is_removed { Routine { removed: Some(true), next_run: None, when: None, ..shown } } else { shown })
}

pub async fn preview_routine(cx: Context, args: SetRoutine) -> Result<Preview> {
    cx.routines().preview(&cx.actor, args.into()).await
}
