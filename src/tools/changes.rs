//! Tools for the audit log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    changes,
    error::{Error, Result},
    registry::Context,
    tasks::Task,
    time,
    wiki::Saved,
};

/// List who changed what, when and through which surface, newest first.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// Default 20.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Changes {
    changes: Vec<Change>,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Change {
    change_id: i64,
    at: String,
    /// The token's name, or `owner`.
    actor: String,
    surface: String,
    tool: String,
    summary: String,
    undoable: bool,
    undone_by: Option<i64>,
}

pub async fn list(cx: Context, args: List) -> Result<Changes> {
    let before = args.cursor.map(|cursor| cursor.parse().map_err(|_| Error::cursor())).transpose()?;
    let limit = args.limit.unwrap_or(20);
    let found = changes::list(&cx.db, before, limit + 1).await?;
    let next_cursor = found.get(limit).map(|next| (next.id + 1).to_string());
    let show = |change: changes::Change| Change {
        change_id: change.id,
        at: time::recorded(change.made_at, &cx.zone),
        undoable: change.target.is_some() && change.undone_by.is_none(),
        actor: change.actor,
        surface: change.surface,
        tool: change.tool,
        summary: change.summary,
        undone_by: change.undone_by,
    };
    Ok(Changes { changes: found.into_iter().take(limit).map(show).collect(), next_cursor })
}

/// Reverse a change to a task or a wiki page. Refuses where that would erase a later change.
#[derive(Deserialize, JsonSchema)]
pub struct Undo {
    /// From a write's result or `list_changes`. Default: your own last change.
    change_id: Option<i64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Undone {
    /// The change that was reversed, and what it had done.
    undone: i64,
    summary: String,
    /// As it is now, or as it was if undoing removed it.
    task: Option<Task>,
    page: Option<Saved>,
}

pub async fn undo(cx: Context, args: Undo) -> Result<Undone> {
    let (change, states) = changes::to_undo(&cx.db, args.change_id, &cx.actor.name).await?;
    let actor = cx.actor.undoing(change.id);
    let mut undone = Undone { undone: change.id, summary: change.summary, task: None, page: None };
    match states.target.split_once(':') {
        Some(("task", id)) => {
            undone.task = Some(cx.tasks.revert(&actor, id.parse().map_err(Error::internal)?, &states).await?)
        }
        Some(("page", id)) => undone.page = Some(cx.wiki()?.revert(&actor, id, &states).await?),
        _ => return Err(Error::internal("a change has an unknown target")),
    }
    Ok(undone)
}
