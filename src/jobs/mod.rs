//! Work that is done later. A job is a row, so it outlives its process, and any replica can take it.
//!
//! This module knows when a job runs. What it does is the business of a [`Work`].

mod runner;
mod shares;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicBool, Ordering};

pub use runner::{Next, Work};
pub use shares::{EVERYBODY, MAIL, OPERATOR, Party, Pool, Shares};
use tokio::sync::Notify;

use crate::{
    db::{Db, On, Query, sql},
    error::Result,
    time::now_millis,
};

/// A job that has been due for this long is late.
const LATE_MILLIS: i64 = 5 * 60_000;

/// Fewer failures in a row are what any network gives.
pub const LASTING_FAILURES: i64 = 3;

/// Their names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::EnumString, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum JobKind {
    /// Fetches the feed whose id is its subject.
    Refresh,
    /// Learns the outcome of the change whose id is its subject.
    Settle,
    /// Brings the wiki index up to date, for the account that its subject names.
    Index,
    /// Embeds the indexed pages that have no vectors yet.
    Embed,
    /// Ends the access of members whom DocMost has deactivated.
    Members,
    /// Removes what is past its time.
    Tidy,
    /// Brings the guests of the meeting whose id is its subject up to date.
    Meeting,
    /// Mails what the guest whose id is its subject has not been told yet.
    Mail,
    /// Reminds somebody of the task whose id is its subject.
    Reminder,
    /// Reminds the caller who is its subject of their meetings.
    Alarms,
    /// These two run the routine whose id is their subject.
    Briefing,
    Routine,
    /// Sends what is new in an inbox over the channel whose id is its subject.
    Channel,
    /// Sends the news to the webhook in the settings that its subject names.
    Webhook,
    /// Reads people's notifications in DocMost.
    Mentions,
    /// Keeps tasks in step with their checkboxes on the page whose id is its subject.
    Checkboxes,
}

impl TryFrom<String> for JobKind {
    type Error = strum::ParseError;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        name.parse()
    }
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Job {
    #[sqlx(try_from = "String")]
    pub kind: JobKind,
    pub subject: String,
    #[sqlx(flatten)]
    pub party: Party,
    pub due_at: i64,
    ends_at: Option<i64>,
    round: i64,
    /// How many runs in a row have failed, and why the last did.
    pub failures: i64,
    pub error: Option<String>,
}

impl Job {
    pub fn new(kind: JobKind, subject: impl ToString, party: Party, due_at: i64) -> Self {
        Self { kind, subject: subject.to_string(), party, due_at, ends_at: None, round: 0, failures: 0, error: None }
    }

    /// It is dropped when it would be put off beyond `millis`.
    pub fn ending_at(self, millis: i64) -> Self {
        Self { ends_at: Some(millis), ..self }
    }

    /// Stores it, in place of any job of its kind and subject. If that one is running, this one runs after it.
    pub async fn queue(&self, on: impl Into<On<'_>>) -> Result<()> {
        self.queuing().run(on).await.map(drop)
    }

    /// The statement that does so.
    pub fn queuing(&self) -> Query {
        let queue = "INSERT INTO jobs (kind, subject, owner, host, due_at, ends_at) VALUES ($1, $2, $3, $4, $5, $6)
                     ON CONFLICT (kind, subject) DO UPDATE SET owner = $3, host = $4, due_at = $5, ends_at = $6,
                     round = jobs.round + 1, failures = 0, error = NULL";
        let texts = [self.kind.into(), self.subject.as_str(), &self.party.owner, &self.party.host];
        sql(queue).bind_all(texts).bind(self.due_at).bind(self.ends_at)
    }

    /// The subject of a job that is about something with an id.
    pub fn id(&self) -> i64 {
        self.subject.parse().unwrap_or_default()
    }

    pub fn is_late(&self) -> bool {
        self.due_at < now_millis() - LATE_MILLIS
    }

    fn pool(&self) -> Pool {
        match self.kind {
            JobKind::Reminder | JobKind::Alarms => Pool::Reminders,
            JobKind::Briefing => Pool::Briefings,
            JobKind::Routine => Pool::Prompts,
            JobKind::Channel | JobKind::Webhook if self.failures > 0 => Pool::Retries,
            JobKind::Channel | JobKind::Webhook => Pool::Messages,
            _ => Pool::Upkeep,
        }
    }

    /// `statement`, for this job's row, unless that has been queued anew.
    fn own_row(&self, statement: &str) -> Query {
        let query = sql(format!("{statement} WHERE kind = $1 AND subject = $2 AND round = $3"));
        query.bind_all([self.kind.into(), self.subject.as_str()]).bind(self.round)
    }
}

pub async fn cancel(on: impl Into<On<'_>>, kind: JobKind, subject: impl ToString) -> Result<()> {
    let cancel = sql("DELETE FROM jobs WHERE kind = $1 AND subject = $2");
    cancel.bind(<&str>::from(kind)).bind(subject.to_string()).run(on).await.map(drop)
}

pub async fn make_due(on: impl Into<On<'_>>, kind: JobKind, subject: impl ToString) -> Result<()> {
    let hasten = sql("UPDATE jobs SET due_at = $3, round = round + 1 WHERE kind = $1 AND subject = $2");
    hasten.bind(<&str>::from(kind)).bind(subject.to_string()).bind(now_millis()).run(on).await.map(drop)
}

/// Makes an owner's jobs of one kind due now, for when there is new work or a cause of failure has been put right.
pub async fn hasten(on: impl Into<On<'_>>, kind: JobKind, owner: &str) -> Result<()> {
    let hasten = sql("UPDATE jobs SET due_at = $3, failures = 0, round = round + 1 WHERE kind = $1 AND owner = $2");
    hasten.bind_all([kind.into(), owner]).bind(now_millis()).run(on).await.map(drop)
}

/// Has the jobs of one kind, an owner's or all, look for new work now. One that is failing keeps its wait, and one that
/// is overdue its time.
pub async fn nudge(on: impl Into<On<'_>>, kind: JobKind, owner: Option<&str>) -> Result<()> {
    let nudge = "UPDATE jobs SET due_at = CASE WHEN due_at < $2 THEN due_at ELSE $2 END, round = round + 1
                 WHERE kind = $1 AND failures = 0";
    let nudge = sql(nudge).bind(<&str>::from(kind)).bind(now_millis());
    nudge.push_some("AND owner = $?", owner).run(on).await.map(drop)
}

/// One process's side of the jobs.
pub struct Jobs {
    db: Db,
    pub shares: Shares,
    wake: Notify,
    has_stopped: AtomicBool,
}

impl Jobs {
    pub fn new(db: Db) -> Self {
        Self { db, shares: Shares::default(), wake: Notify::new(), has_stopped: AtomicBool::new(false) }
    }

    /// Has the runner look for work now. It would find it within a second anyway.
    pub fn wake(&self) {
        self.wake.notify_one();
    }

    /// Whether this process had a runner, and has it no more.
    pub fn has_stopped(&self) -> bool {
        self.has_stopped.load(Ordering::Relaxed)
    }

    /// The jobs that are late or failing, longest overdue first.
    pub async fn troubled(&self) -> Result<Vec<Job>> {
        let select = "SELECT * FROM jobs WHERE failures > 0 UNION SELECT * FROM jobs WHERE due_at < $1 ORDER BY due_at";
        sql(select).bind(now_millis() - LATE_MILLIS).all(&self.db).await
    }
}
