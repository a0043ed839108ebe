//! Writing to the change log, on behalf of one call.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use url::Url;

use super::{FIRST_LOOK, Inverse, LAST_LOOK_MILLIS, Status, Target, outcome::mark_undone};
use crate::{
    db::{Db, Lease, Tx, sql},
    error::Result,
    jobs::{Job, JobKind, Party},
    news::{self, News, Thing, Verb},
    time::now_millis,
};

/// A change, as its domain describes it.
pub struct NewChange {
    summary: String,
    target: Option<String>,
    inverse: Option<String>,
    audience: Option<String>,
    made_in: Option<String>,
    uid: Option<String>,
    fields: Vec<String>,
    news: Vec<News>,
}

impl NewChange {
    /// One that cannot be undone.
    pub fn note(summary: String) -> Self {
        Self {
            summary,
            target: None,
            inverse: None,
            audience: None,
            made_in: None,
            uid: None,
            fields: vec![],
            news: vec![],
        }
    }

    pub fn undoable(summary: String, target: Target, inverse: &impl Inverse) -> Result<Self> {
        Ok(Self {
            target: Some(target.to_string()),
            inverse: Some(serde_json::to_string(inverse)?),
            ..Self::note(summary)
        })
    }

    /// What is published with it, for a change that is made in the transaction that logs it.
    pub fn with_news(self, news: Vec<News>) -> Self {
        Self { news, ..self }
    }

    /// The names of the fields that it changes, as results have them.
    pub fn changing(self, fields: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { fields: fields.into_iter().map(|name| name.to_string()).collect(), ..self }
    }

    /// Its target is only the event's calendar.
    pub fn of_event(self, uid: Option<String>) -> Self {
        Self { uid, ..self }
    }

    /// Keeps it from all but its author, until [`super::note_place`] says where it was made.
    pub fn in_no_known_place(self) -> Self {
        Self { made_in: Some(String::new()), ..self }
    }

    /// Keeps it from all but the people with these emails. `None` leaves that to its target.
    pub fn only_for(self, emails: Option<Vec<String>>) -> Result<Self> {
        Ok(Self { audience: emails.map(|emails| serde_json::to_string(&emails)).transpose()?, ..self })
    }
}

/// The ids of the changes that a call has logged, whatever it then answers.
#[derive(Clone, Debug, Default)]
pub struct Receipts(Arc<Mutex<Vec<i64>>>);

impl Receipts {
    fn add(&self, id: i64) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(id);
    }

    pub fn ids(&self) -> Vec<i64> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Who is making one call.
pub struct Actor {
    pub name: String,
    pub surface: &'static str,
    pub tool: String,
    /// The same for a call and for its retry.
    pub(super) request: String,
    /// The change that this call reverses.
    undoing: Option<i64>,
    recorded: AtomicBool,
    receipts: Option<Receipts>,
}

impl Actor {
    pub fn new(name: &str, surface: &'static str, tool: &str) -> Self {
        Self {
            name: name.to_owned(),
            surface,
            tool: tool.to_owned(),
            request: String::new(),
            undoing: None,
            recorded: AtomicBool::new(false),
            receipts: None,
        }
    }

    /// `request` is a hash of the tool and its arguments.
    pub fn asking(self, request: String) -> Self {
        Self { request, ..self }
    }

    pub fn handing_out(self, receipts: Option<Receipts>) -> Self {
        Self { receipts, ..self }
    }

    /// The same actor, whose next entry marks `change` as undone once it is applied. That entry stands for this call.
    pub fn undoing(&self, change: i64) -> Self {
        Self { undoing: Some(change), ..self.asking_instead(format!("undo {change}")) }
    }

    /// The same actor, for a call that its arguments alone do not tell from others. Its entry stands for this call.
    pub fn asking_instead(&self, request: String) -> Self {
        self.needs_no_entry();
        Self::new(&self.name, self.surface, &self.tool).asking(request).handing_out(self.receipts.clone())
    }

    /// The change that this call reverses.
    pub fn undone(&self) -> Option<i64> {
        self.undoing
    }

    /// Says that the call changed nothing, or that the log has it already.
    pub fn needs_no_entry(&self) {
        self.recorded.store(true, Ordering::Relaxed);
    }

    pub fn has_recorded(&self) -> bool {
        self.recorded.load(Ordering::Relaxed)
    }

    /// Logs a change in the transaction that makes it, and gives its id.
    pub async fn record(&self, tx: &mut Tx, entry: NewChange) -> Result<i64> {
        let id = self.insert(tx, entry, Status::Applied).await?;
        if self.undoing.is_some() {
            mark_undone(tx, id).await?;
        }
        Ok(id)
    }

    /// Logs something that has been done and cannot be undone.
    pub async fn note(&self, db: &Db, summary: String) -> Result<()> {
        let mut tx = db.write("changes").await?;
        self.record(&mut tx, NewChange::note(summary)).await?;
        tx.commit().await
    }

    /// Logs a change that is about to be sent to `server`, with the job that will learn its outcome if the caller
    /// cannot. `lease` is the one on its target.
    pub(super) async fn announce(&self, db: &Db, lease: &Lease, entry: NewChange, server: Option<&Url>) -> Result<i64> {
        let mut tx = db.write("changes").await?;
        let id = self.insert(&mut tx, entry, Status::Pending).await?;
        let (now, party) = (now_millis(), Party::new(&self.name, server));
        let job = Job::new(JobKind::Settle, id, party, now + FIRST_LOOK.as_millis() as i64);
        job.ending_at(now + LAST_LOOK_MILLIS).queue(&mut tx).await?;
        lease.commit(tx).await?;
        Ok(id)
    }

    async fn insert(&self, tx: &mut Tx, entry: NewChange, status: Status) -> Result<i64> {
        let id = tx.next_id("changes").await?;
        let summary = match self.undoing {
            Some(undone) => format!("{}, undoing change {undone}", entry.summary),
            None => entry.summary,
        };
        let untold = (status == Status::Pending).then(|| self.request.clone());
        sql("INSERT INTO changes (id, made_at, actor, surface, tool, summary, status, target, inverse, untold,
                                  audience, made_in, uid, fields, undoes)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)")
        .bind_all([id, now_millis()])
        .bind_all([&self.name, self.surface, &self.tool, &summary, status.into()])
        .bind_all([&entry.target, &entry.inverse, &untold, &entry.audience, &entry.made_in, &entry.uid])
        .bind(entry.fields.join(","))
        .bind(self.undoing)
        .run(&mut *tx)
        .await?;
        let logged = News::new(Thing::Change, Verb::Created, id).of([&self.name]);
        news::publish(tx, entry.news.into_iter().chain([logged]).map(|news| news.caused_by(id)).collect()).await?;
        self.needs_no_entry();
        self.receipts.iter().for_each(|receipts| receipts.add(id));
        Ok(id)
    }
}
