//! The change log: who changed what and when, whether it took effect, and how to take it back.
//!
//! A change to our own database is logged in its transaction. A change to another system goes through [`Lock`].

mod actor;
mod listing;
mod outcome;
mod preview;
mod reach;
mod remote;
mod rows;
mod target;

use std::time::Duration;

pub use actor::{Actor, NewChange, Receipts};
pub use listing::Filter;
pub use outcome::{look_again_soon, mark_told};
pub use preview::{Conflict, Obstacle, Preview};
pub use reach::{PagePart, Reach, Readers};
pub use remote::{Finding, Lock, Look, Remote, settle};
pub use rows::{Row, Side, rows};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
pub use target::{Target, TargetKind};

use crate::{
    db::{Db, Query, sql},
    error::{Error, Kind, Result},
    time::{DAY, now_millis},
};

/// How long the same call counts as a retry of one whose caller never learnt the outcome.
pub const RETRY_MILLIS: i64 = 3_600_000;

/// The `tool` of a change that a task or a checkbox makes by following the other. Nobody asked for it by itself, so it is
/// never what `undo` means when that names no change.
pub const FOLLOWING: &str = "checkbox";

/// How soon after it is sent a change is looked for, should its maker not have settled it, and for how long.
pub const FIRST_LOOK: Duration = Duration::from_secs(10);
const LAST_LOOK_MILLIS: i64 = 30 * DAY * 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema, strum::IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Pending,
    Applied,
    Failed,
    Unknown,
}

impl TryFrom<String> for Status {
    type Error = strum::ParseError;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

/// How to take a change back. Each domain has its own, and its JSON is a stored format.
pub trait Inverse: Serialize + DeserializeOwned {
    /// From a row that holds the thing `key` whole, before and after. `None` means that it did not exist.
    fn from_states(key: &str, before: Option<&str>, after: Option<&str>) -> Result<Self>;
}

#[derive(sqlx::FromRow)]
pub struct Change {
    pub id: i64,
    pub made_at: i64,
    pub actor: String,
    pub surface: String,
    pub tool: String,
    pub summary: String,
    /// Such as `task:7`. Only a change that has one can be undone.
    target: Option<String>,
    #[sqlx(try_from = "String")]
    pub status: Status,
    pub undone_by: Option<i64>,
    undoes: Option<i64>,
    untold: Option<String>,
    audience: Option<String>,
    has_inverse: i64,
    /// A [`Circle`], as it is stored.
    made_in: Option<String>,
    /// Of the event that it changed. Entries of earlier releases have neither this nor `fields`.
    pub uid: Option<String>,
    fields: Option<String>,
}

/// Who may see a change to a page, among those who can open the page.
pub enum Circle<'a> {
    /// It was logged before spaces were.
    Anybody,
    /// Its space is not known, or its page is restricted.
    Author,
    /// The members of the space with this id.
    Space(&'a str),
}

/// SQL for [`Change::is_open`]. Its first condition is that of an index.
pub const IS_OPEN: &str = "status IN ('pending', 'unknown') AND inverse IS NOT NULL";

impl Change {
    /// The kind of thing that it changed, unless it is only a note.
    pub fn kind(&self) -> Option<TargetKind> {
        self.target.as_deref()?.split_once(':')?.0.parse().ok()
    }

    pub fn target(&self) -> Option<Target> {
        self.kind().map(|kind| kind.with_key(self.key()))
    }

    pub fn circle(&self) -> Circle<'_> {
        match self.made_in.as_deref() {
            None => Circle::Anybody,
            Some(space_id) if !space_id.is_empty() => Circle::Space(space_id),
            Some(_) => Circle::Author,
        }
    }

    /// The key of the thing that it changed. A note has an empty one.
    pub fn key(&self) -> &str {
        self.target.as_deref().and_then(|target| target.split_once(':')).map_or("", |(_, key)| key)
    }

    /// Of a change to tasks.
    pub fn task_ids(&self) -> Vec<i64> {
        let ends = self.key().split_once('-').and_then(|(first, last)| first.parse().ok().zip(last.parse().ok()));
        match ends {
            Some((first, last)) => (first..=last).collect(),
            None => self.key().split(',').filter_map(|id| id.parse().ok()).collect(),
        }
    }

    /// The names of the fields that it changed.
    pub fn fields(&self) -> Vec<String> {
        self.fields.iter().flat_map(|names| names.split(',')).filter_map(crate::text::non_empty).collect()
    }

    /// Whether the log itself lets the person with this email, or a service, see it. Its target may still forbid that.
    pub fn is_open_to(&self, email: Option<&str>) -> Result<bool> {
        let Some(audience) = &self.audience else { return Ok(true) };
        Ok(serde_json::from_str::<Vec<String>>(audience)?.iter().any(|allowed| Some(allowed.as_str()) == email))
    }

    /// Whether its outcome is not known, and may yet be learnt.
    pub fn is_open(&self) -> bool {
        matches!(self.status, Status::Pending | Status::Unknown) && self.has_inverse == 1
    }

    /// Whether it is open, and its writer has stopped waiting for it.
    pub fn is_in_doubt(&self) -> bool {
        self.status == Status::Unknown && self.is_open()
    }

    pub fn age(&self) -> Duration {
        Duration::from_millis((now_millis() - self.made_at).max(0).unsigned_abs())
    }

    /// Why it cannot be undone, if it cannot.
    pub fn check_undoable(&self) -> Result<()> {
        let reason = match (self.status, self.undone_by) {
            (_, Some(by)) => format!("was undone already, by change {by}"),
            _ if self.target.is_none() => format!("({}) is not of a kind that can be undone", self.tool),
            (Status::Applied, None) => return Ok(()),
            (Status::Failed, None) => "did not take effect, so nothing was undone".to_owned(),
            (Status::Pending | Status::Unknown, None) => {
                "may or may not have happened, so nothing was undone; read its target, or see `list_changes`".to_owned()
            }
        };
        Err(Kind::Conflict.error(format!("change {} {reason}", self.id)))
    }

    pub async fn inverse<I: Inverse>(&self, db: &Db) -> Result<I> {
        type Row = (Option<String>, Option<String>, Option<String>);
        let select = sql("SELECT inverse, state_before, state_after FROM changes WHERE id = $1").bind(self.id);
        match select.optional::<Row>(db).await? {
            Some((Some(inverse), ..)) => Ok(serde_json::from_str(&inverse)?),
            Some((None, before, after)) if before.is_some() || after.is_some() => {
                I::from_states(self.key(), before.as_deref(), after.as_deref())
            }
            _ => Err(unknown(self.id)),
        }
    }
}

fn select() -> Query {
    sql("SELECT id, made_at, actor, surface, tool, summary, target, status, undone_by, undoes, untold, audience, made_in,
                uid, fields, CAST(CASE WHEN inverse IS NULL THEN 0 ELSE 1 END AS BIGINT) AS has_inverse
         FROM changes WHERE 1 = 1")
}

pub fn unknown(id: i64) -> Error {
    Kind::NotFound.error(format!("`change_id`: there is no change {id}; `list_changes` shows those that are kept"))
}

pub async fn get(db: &Db, id: i64) -> Result<Change> {
    select().push("AND id = $?", id).optional(db).await?.ok_or_else(|| unknown(id))
}

pub async fn latest(db: &Db, target: &Target) -> Result<Option<Change>> {
    select().push("AND target = $? ORDER BY id DESC LIMIT 1", target.to_string()).optional(db).await
}

/// The changes whose outcome is open, oldest first: those to `target`, or all.
pub async fn unsettled(db: &Db, target: Option<&Target>) -> Result<Vec<Change>> {
    select_unsettled(target).all(db).await
}

fn select_unsettled(target: Option<&Target>) -> Query {
    let open = select().push_some("AND target = $?", target.map(Target::to_string));
    open.then(&format!("AND {IS_OPEN} ORDER BY id LIMIT 1000"))
}

fn asked_for_by(actor: &Actor) -> Query {
    select().push("AND actor = $? AND target IS NOT NULL", &actor.name).push("AND tool <> $?", FOLLOWING)
}

/// What `undo` means when it names no change: the actor's last one that still stands.
///
/// But if the actor's very last call ended in doubt, that call is meant, whatever became of it. Going further back
/// would make a retry take back something else.
pub async fn last_of(db: &Db, actor: &Actor) -> Result<Change> {
    let own = || asked_for_by(actor);
    let doubted = own().then("AND (status = 'applied' OR untold IS NOT NULL) ORDER BY id DESC LIMIT 1");
    if let Some(change) = doubted.optional::<Change>(db).await?.filter(|change| change.untold.is_some()) {
        return match change.undoes {
            Some(undone) => get(db, undone).await,
            None => Ok(change),
        };
    }
    // With other changes since, a retry of an undo cannot be told from a new one.
    let unfinished = own().then("AND untold IS NOT NULL AND undoes IS NOT NULL").then(
        "AND NOT EXISTS (SELECT 1 FROM changes AS retry
                         WHERE retry.undoes = changes.undoes AND retry.status = 'applied' AND retry.untold IS NULL)",
    );
    let unfinished = unfinished.push("AND made_at > $? LIMIT 1", now_millis() - RETRY_MILLIS);
    if let Some(undone) = unfinished.optional::<Change>(db).await?.and_then(|undo| undo.undoes) {
        let problem = format!("your undo of change {undone} got no answer, so name the change that you mean");
        return Err(Error::field("change_id", problem));
    }
    last_standing(db, actor, None).await?.ok_or_else(|| {
        Kind::NotFound.error("`change_id`: you have no change to undo; `list_changes` shows those that are kept")
    })
}

/// The actor's last change that has not been undone, from below the id `before`.
pub async fn last_standing(db: &Db, actor: &Actor, before: Option<i64>) -> Result<Option<Change>> {
    let own = asked_for_by(actor).push_some("AND id < $?", before);
    let standing = "AND undone_by IS NULL AND tool <> 'undo' AND (status = 'applied' OR inverse IS NOT NULL)";
    own.then(standing).then("ORDER BY id DESC LIMIT 1").optional(db).await
}

/// An attempt at this very call whose caller was left in doubt: one that took effect, or else the last that may have.
pub async fn earlier_attempt(db: &Db, actor: &Actor) -> Result<Option<Change>> {
    select_earlier_attempt(actor).optional(db).await
}

fn select_earlier_attempt(actor: &Actor) -> Query {
    let same_call = select().push("AND actor = $?", &actor.name).push("AND untold = $?", &actor.request);
    let recent = "AND status <> 'failed' AND made_at > $? ORDER BY status = 'applied' DESC, id DESC LIMIT 1";
    same_call.push(recent, now_millis() - RETRY_MILLIS)
}

/// Whether a later change to the same target has taken effect.
pub async fn is_superseded(db: &Db, change: &Change) -> Result<bool> {
    let later = select().push("AND target = $?", &change.target).push("AND id > $?", change.id);
    Ok(later.then("AND status = 'applied' LIMIT 1").optional::<Change>(db).await?.is_some())
}

/// Opens change `id` to the members of the space in which it was made.
pub async fn note_place(db: &Db, id: i64, space_id: &str) -> Result<()> {
    sql("UPDATE changes SET made_in = $2 WHERE id = $1").bind(id).bind(space_id).run(db).await.map(drop)
}

pub async fn forget_before(db: &Db, millis: i64) -> Result<()> {
    sql("DELETE FROM changes WHERE made_at < $1").bind(millis).run(db).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn what_every_write_asks_does_not_walk_the_log() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open_file(&folder.path().join("a.db")).await.unwrap();
        for (query, index) in [
            (select_unsettled(Some(&TargetKind::Event.with_key(1))), "changes_unsettled_by_target"),
            (select_earlier_attempt(&Actor::new("owner", "rest", "create_event")), "changes_untold"),
        ] {
            let plan = query.plan(&db).await;
            assert!(plan.contains(index), "{plan}");
        }
    }
}
