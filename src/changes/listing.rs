//! Which entries of the log are wanted, and in which order.

use super::{Change, TargetKind, select};
use crate::{
    db::{Db, like},
    error::Result,
};

#[derive(Default)]
pub struct Filter {
    /// Only those above this id, and then oldest first.
    pub after: Option<i64>,
    /// In milliseconds.
    pub since: Option<i64>,
    /// A caller's name.
    pub actor: Option<String>,
    /// A kind of thing, or one thing by the id that its own tools take.
    pub target: Option<(TargetKind, Option<String>)>,
}

impl Filter {
    /// Whether an entry that [`Self::list`] gave is wanted. SQL cannot tell which tasks an import made.
    pub fn takes(&self, change: &Change) -> bool {
        match &self.target {
            Some((TargetKind::Task, Some(id))) => id.parse().is_ok_and(|id| change.task_ids().contains(&id)),
            _ => true,
        }
    }

    /// The next `limit` entries beyond the id `last`.
    pub async fn list(&self, db: &Db, last: Option<i64>, limit: usize) -> Result<Vec<Change>> {
        let mut query =
            select().push_some("AND made_at >= $?", self.since).push_some("AND actor = $?", self.actor.as_ref());
        query = match &self.target {
            Some((TargetKind::Event, Some(uid))) => query.push("AND uid = $?", uid),
            Some((TargetKind::Task, Some(id))) => query.push(
                "AND target LIKE 'task:%'
                 AND (',' || substr(target, 6) || ',' LIKE $? ESCAPE '!' OR target LIKE '%-%')",
                like(&format!(",{id},")),
            ),
            Some((kind, Some(id))) => query.push("AND target = $?", kind.with_key(id).to_string()),
            Some((kind, None)) => query.push("AND target LIKE $?", format!("{kind}:%")),
            None => query,
        };
        query = match self.after {
            Some(after) => query.push("AND id > $? ORDER BY id", last.unwrap_or(after).max(after)),
            None => query.push_some("AND id < $?", last).then("ORDER BY id DESC"),
        };
        query.push("LIMIT $?", limit).all(db).await
    }
}
