//! The audit log: who changed what, when and through which surface, with the states that undo needs.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::{
    db::{Db, Tx, sql},
    error::{Kind, Result},
    time::now_millis,
};

/// Who is making one call.
pub struct Actor {
    pub name: String,
    pub surface: &'static str,
    pub tool: String,
    /// The change that this call reverses.
    undoing: Option<i64>,
    recorded: AtomicBool,
}

impl Actor {
    pub fn new(name: &str, surface: &'static str, tool: &str) -> Self {
        Self { name: name.to_owned(), surface, tool: tool.to_owned(), undoing: None, recorded: AtomicBool::new(false) }
    }

    /// The same actor, whose next record marks `change` as undone. That record stands for this call.
    pub fn undoing(&self, change: i64) -> Self {
        self.recorded.store(true, Ordering::Relaxed);
        Self { undoing: Some(change), ..Self::new(&self.name, self.surface, &self.tool) }
    }

    pub fn has_recorded(&self) -> bool {
        self.recorded.load(Ordering::Relaxed)
    }

    /// Logs a change in the transaction that makes it, and gives its id.
    pub async fn record(&self, tx: &mut Tx, summary: &str, states: Option<States>) -> Result<i64> {
        let id = tx.next_id("changes").await?;
        let summary =
            &self.undoing.map_or_else(|| summary.to_owned(), |undone| format!("{summary}, undoing change {undone}"));
        let (target, before, after) =
            states.map_or((None, None, None), |states| (Some(states.target), states.before, states.after));
        sql("INSERT INTO changes (id, made_at, actor, surface, tool, summary, target, state_before, state_after)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)")
        .bind_all([id, now_millis()])
        .bind_all([&self.name, self.surface, &self.tool, summary])
        .bind_all([&target, &before, &after])
        .run(&mut *tx)
        .await?;
        if let Some(undone) = self.undoing {
            sql("UPDATE changes SET undone_by = $1 WHERE id = $2").bind_all([id, undone]).run(tx).await?;
        }
        self.recorded.store(true, Ordering::Relaxed);
        Ok(id)
    }

    /// Logs a change that was made outside our database.
    pub async fn record_alone(&self, db: &Db, summary: &str, states: Option<States>) -> Result<i64> {
        let mut tx = db.write("changes").await?;
        let id = self.record(&mut tx, summary, states).await?;
        tx.commit().await?;
        Ok(id)
    }
}

/// One thing before and after a change. `None` means that it did not exist.
#[derive(sqlx::FromRow)]
pub struct States {
    /// `task:ID` or `page:ID`.
    pub target: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(sqlx::FromRow)]
pub struct Change {
    pub id: i64,
    pub made_at: i64,
    pub actor: String,
    pub surface: String,
    pub tool: String,
    pub summary: String,
    pub target: Option<String>,
    pub undone_by: Option<i64>,
}

const SELECT: &str = "SELECT id, made_at, actor, surface, tool, summary, target, undone_by FROM changes WHERE 1 = 1";

/// Newest first, from below the id `before`.
pub async fn list(db: &Db, before: Option<i64>, limit: usize) -> Result<Vec<Change>> {
    sql(SELECT).push_some("AND id < $?", before).push("ORDER BY id DESC LIMIT $?", limit).all(db).await
}

/// Change `id`, or else the last one by `actor` that still stands, with its states.
pub async fn to_undo(db: &Db, id: Option<i64>, actor: &str) -> Result<(Change, States)> {
    let query = match id {
        Some(id) => sql(SELECT).push("AND id = $?", id),
        None => sql(SELECT).push(
            "AND actor = $? AND target IS NOT NULL AND undone_by IS NULL AND tool <> 'undo' ORDER BY id DESC LIMIT 1",
            actor,
        ),
    };
    let change: Change = query.optional(db).await?.ok_or_else(|| {
        let what = id.map_or_else(|| "you have no change to undo".to_owned(), |id| format!("there is no change {id}"));
        Kind::NotFound.error(format!("`change_id`: {what}; `list_changes` shows those that are kept"))
    })?;
    if let Some(by) = change.undone_by {
        return Err(Kind::Conflict.error(format!("change {} was undone already, by change {by}", change.id)));
    }
    let states =
        "SELECT target, state_before AS before, state_after AS after FROM changes WHERE id = $1 AND target IS NOT NULL";
    let states = sql(states).bind(change.id).optional(db).await?;
    let states = states.ok_or_else(|| {
        Kind::Conflict.error(format!("change {} ({}) is not of a kind that can be undone", change.id, change.tool))
    })?;
    Ok((change, states))
}

/// Corrects the record of a change that was logged before it was made, once its outcome is known.
pub async fn settle(db: &Db, id: i64, after: &str) -> Result<()> {
    sql("UPDATE changes SET state_after = $1 WHERE id = $2").bind(after).bind(id).run(db).await.map(drop)
}

/// Takes back the record of a change that turned out not to happen.
pub async fn retract(db: &Db, id: i64) -> Result<()> {
    let mut tx = db.write("changes").await?;
    sql("UPDATE changes SET undone_by = NULL WHERE undone_by = $1").bind(id).run(&mut tx).await?;
    sql("DELETE FROM changes WHERE id = $1").bind(id).run(&mut tx).await?;
    tx.commit().await
}

pub async fn forget_before(db: &Db, millis: i64) -> Result<()> {
    sql("DELETE FROM changes WHERE made_at < $1").bind(millis).run(db).await.map(drop)
}
