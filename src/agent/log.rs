//! A conversation: a log that is only added to, and its storage.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    messages::{Approval, Outcome, Proposal, Remark, Terms},
    window::Cut,
};
use crate::{
    access::Scope,
    config::Interval,
    db::{Db, Lease, Tx, insert_rows, sql},
    error::{ChangeMade, Error, Kind, Result},
    inbox::{self, Matter, NewItem},
    llm::{Block, Call},
    news::{self, News, Thing, Verb},
    people,
    registry::Caller,
    text,
    time::now_millis,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogEntry {
    User {
        text: String,
        read_only: bool,
        /// Who asks, and when. That stands here, since the system prompt must not change.
        today: Option<String>,
        #[serde(default)]
        terms: Terms,
    },
    /// The same, for a turn that goes on later than it was asked.
    Today(String),
    /// Something that we tell the model, and the user did not.
    Note(String),
    /// From here on, the model is shown only this much.
    Cut(Cut),
    Assistant(Vec<Block>),
    /// What the user was shown of the words before a step's calls.
    Remarked(Remark),
    /// Stored before a write runs. If no result follows, the write is never run again.
    Started(String),
    Result {
        id: String,
        tool: String,
        content: String,
        is_error: bool,
        #[serde(default, skip_serializing_if = "Made::is_nothing")]
        made: Made,
    },
    Paused(Approval),
    /// Whether the user approved the last pause.
    Decided(bool),
    /// Why the turn ended without an answer.
    Failed(String),
    /// What the user was told, after its citations were checked.
    Answered(Outcome),
}

/// What a write came to, as the change log has it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Made {
    pub changes: Vec<ChangeMade>,
    /// Of the things that it created.
    pub ids: Vec<Value>,
}

impl Made {
    fn is_nothing(&self) -> bool {
        self.changes.is_empty() && self.ids.is_empty()
    }
}

/// A call with its result.
pub struct Exchange<'a> {
    /// The result's place in the log.
    pub at: usize,
    pub call: &'a Call,
    pub content: &'a str,
    pub is_error: bool,
}

pub fn exchanges(entries: &[LogEntry]) -> Vec<Exchange<'_>> {
    let (mut calls, mut all) = (HashMap::new(), vec![]);
    for (at, entry) in entries.iter().enumerate() {
        match entry {
            LogEntry::Assistant(blocks) => calls.extend(calls_in(blocks).map(|call| (&call.id, call))),
            LogEntry::Result { id, content, is_error, .. } => {
                all.extend(calls.get(id).map(|call| Exchange { at, call, content, is_error: *is_error }));
            }
            _ => {}
        }
    }
    all
}

pub fn calls_in(blocks: &[Block]) -> impl Iterator<Item = &Call> {
    blocks.iter().filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
}

pub struct Log {
    pub id: String,
    owner: String,
    pub entries: Vec<LogEntry>,
    saved: usize,
    /// The name of the routine whose turn is under way.
    pub routine: Option<String>,
}

#[derive(sqlx::FromRow)]
pub struct Summary {
    pub id: String,
    pub title: String,
    pub updated_at: i64,
}

fn unknown(id: &str) -> Error {
    Kind::NotFound
        .error(format!("`conversation_id`: you have no conversation {}; leave it out to start one", text::quote(id)))
}

/// Newest first, from before `after` in that order.
pub async fn list(db: &Db, owner: &str, after: Option<(i64, &str)>, limit: usize) -> Result<Vec<Summary>> {
    let query = sql("SELECT id, title, updated_at FROM conversations WHERE owner = $1").bind(owner);
    let query =
        after.into_iter().fold(query, |query, (at, id)| query.push("AND (updated_at, id) < ($?,", at).push("$?)", id));
    query.push("ORDER BY updated_at DESC, id DESC LIMIT $?", limit).all(db).await
}

pub async fn delete(db: &Db, owner: &str, id: &str) -> Result<()> {
    let mut tx = db.write(id).await?;
    if sql("DELETE FROM conversations WHERE id = $1 AND owner = $2").bind_all([id, owner]).run(&mut tx).await? == 0 {
        return Err(unknown(id));
    }
    publish(&mut tx, Verb::Deleted, owner, id).await?;
    inbox::withdraw(&mut tx, &approval_in(id)).await?;
    tx.commit().await
}

/// The cause of the item which says that a conversation waits.
fn approval_in(id: &str) -> String {
    format!("approval {id}")
}

pub async fn publish(tx: &mut Tx, verb: Verb, owner: &str, id: &str) -> Result<()> {
    news::publish(tx, vec![News::new(Thing::Conversation, verb, id).of([owner])]).await
}

/// Removes the conversations whose last turn is older than `keep`.
pub async fn expire(db: &Db, keep: Interval) -> Result<()> {
    let (mut tx, oldest) = (db.write("conversations").await?, now_millis() - keep.millis());
    let delete = sql("DELETE FROM conversations WHERE updated_at < $1 RETURNING id").bind(oldest);
    for (id,) in delete.all::<(String,)>(&mut tx).await? {
        inbox::withdraw(&mut tx, &approval_in(&id)).await?;
    }
    tx.commit().await
}

/// A turn holds this lease while it runs.
pub fn lease_name(owner: &str, id: &str) -> String {
    format!("chat:{owner}:{id}")
}

impl Log {
    pub fn new(owner: &str) -> Self {
        Self { id: uuid::Uuid::new_v4().to_string(), owner: owner.to_owned(), entries: vec![], saved: 0, routine: None }
    }

    /// Another's conversation is reported exactly as one that does not exist.
    pub async fn load(db: &Db, owner: &str, id: &str) -> Result<Self> {
        let select = "SELECT body FROM messages JOIN conversations ON id = conversation
                      WHERE id = $1 AND owner = $2 ORDER BY position";
        let rows = sql(select).bind_all([id, owner]).all::<(String,)>(db).await?;
        let entries: Vec<LogEntry> = rows.iter().map(|(body,)| serde_json::from_str(body)).collect::<Result<_, _>>()?;
        if entries.is_empty() {
            return Err(unknown(id));
        }
        Ok(Self { id: id.to_owned(), owner: owner.to_owned(), saved: entries.len(), entries, routine: None })
    }

    /// Stores the entries that are not stored yet.
    pub async fn save(&mut self, db: &Db, lease: &Lease) -> Result<()> {
        if let Some(tx) = self.write_unsaved(db).await? {
            lease.commit(tx).await?;
            self.saved = self.entries.len();
        }
        Ok(())
    }

    /// The same at the end of a turn.
    pub async fn save_and_release(&self, db: &Db, lease: Lease) -> Result<()> {
        match self.write_unsaved(db).await? {
            Some(tx) => lease.commit_and_release(tx).await?,
            None => lease.release().await,
        }
        Ok(())
    }

    /// Gives the transaction to commit, unless all is stored.
    async fn write_unsaved(&self, db: &Db) -> Result<Option<Tx>> {
        let row = |(position, entry): (usize, &LogEntry)| {
            Ok(vec![(&self.id).into(), position.into(), serde_json::to_string(entry)?.into()])
        };
        let rows: Vec<_> = self.entries.iter().enumerate().skip(self.saved).map(row).collect::<Result<_>>()?;
        let touch = match self.entries.first() {
            _ if rows.is_empty() => return Ok(None),
            Some(LogEntry::User { text, .. }) if self.saved == 0 => {
                sql("INSERT INTO conversations (id, updated_at, owner, title) VALUES ($1, $2, $3, $4)")
                    .bind(&self.id)
                    .bind(now_millis())
                    .bind_all([&self.owner, &text::clip(&text::one_line(text), 80)])
            }
            _ => sql("UPDATE conversations SET updated_at = $2 WHERE id = $1").bind(&self.id).bind(now_millis()),
        };
        let mut tx = db.write(&self.id).await?;
        if touch.run(&mut tx).await? == 0 {
            return Err(unknown(&self.id));
        }
        insert_rows(&mut tx, "messages (conversation, position, body)", rows).await?;
        publish(&mut tx, if self.saved == 0 { Verb::Created } else { Verb::Updated }, &self.owner, &self.id).await?;
        self.update_inbox(&mut tx).await?;
        Ok(Some(tx))
    }

    /// An approval is in its owner's inbox for as long as it waits. A script hears of its own in the reply.
    async fn update_inbox(&self, tx: &mut Tx) -> Result<()> {
        if self.entries[self.saved..].iter().any(|entry| matches!(entry, LogEntry::Decided(_))) {
            inbox::withdraw(tx, &approval_in(&self.id)).await?;
        }
        let is_told = self.routine.is_some() || people::email_of(&self.owner).is_some();
        let Some(approval) = self.awaited().filter(|_| is_told) else { return Ok(()) };
        let summary = |call: &Proposal| call.preview.as_ref().map_or(&call.tool, |preview| &preview.summary).clone();
        let calls = approval.calls.iter().map(summary).collect();
        let matter = Matter::Approval { routine: self.routine.clone(), calls, conversation_id: self.id.clone() };
        inbox::post(tx, vec![NewItem::new(&self.owner, matter).because(approval_in(&self.id))]).await
    }

    /// The model's last calls that have no result, each with whether it was started.
    pub fn unanswered(&self) -> Vec<(Call, bool)> {
        let Some((at, LogEntry::Assistant(blocks))) =
            self.entries.iter().enumerate().rfind(|(_, entry)| matches!(entry, LogEntry::Assistant(_)))
        else {
            return vec![];
        };
        let since = &self.entries[at..];
        let open = calls_in(blocks)
            .filter(|call| !since.iter().any(|entry| matches!(entry, LogEntry::Result { id, .. } if *id == call.id)));
        open.map(|call| {
            (call.clone(), since.iter().any(|entry| matches!(entry, LogEntry::Started(id) if *id == call.id)))
        })
        .collect()
    }

    /// The approval that the conversation waits for.
    pub fn awaited(&self) -> Option<&Approval> {
        if let LogEntry::Paused(approval) = self.entries.last()? { Some(approval) } else { None }
    }

    /// What the model was last told of who asks, and when.
    pub fn today(&self) -> Option<&str> {
        self.entries.iter().rev().find_map(|entry| match entry {
            LogEntry::User { today, .. } => today.as_deref(),
            LogEntry::Today(today) => Some(today),
            _ => None,
        })
    }

    /// The place of the last question.
    pub fn turn_start(&self) -> usize {
        self.entries.iter().rposition(|entry| matches!(entry, LogEntry::User { .. })).unwrap_or(0)
    }

    /// Those of the last turn.
    pub fn terms(&self) -> Terms {
        match self.entries.get(self.turn_start()) {
            Some(LogEntry::User { terms, .. }) => terms.clone(),
            _ => Terms::default(),
        }
    }

    /// All that the model had seen when it made its last calls.
    pub fn before_last_step(&self) -> &[LogEntry] {
        &self.entries[..self.entries.iter().rposition(|entry| matches!(entry, LogEntry::Assistant(_))).unwrap_or(0)]
    }

    pub fn is_read_only(&self) -> bool {
        matches!(
            self.entries.iter().rfind(|entry| matches!(entry, LogEntry::User { .. })),
            Some(LogEntry::User { read_only: true, .. })
        )
    }

    /// All of a person's credentials share their conversations. One that only reads may go on with a conversation, or
    /// stop it, only if that could never write: it must not decide an approval, or put words before one.
    pub fn check_open_to(&self, caller: &Caller) -> Result<()> {
        let could_write = self.entries.iter().any(|entry| matches!(entry, LogEntry::User { read_only: false, .. }));
        if caller.scope == Scope::Read && (self.awaited().is_some() || caller.is_person() && could_write) {
            let problem = "this token is read-only, and that conversation can write; leave it out to start another";
            return Err(Kind::Forbidden.error(format!("`conversation_id`: {problem}")));
        }
        Ok(())
    }

    pub fn has_call(&self, id: &str) -> bool {
        self.entries.iter().any(|entry| matches!(entry, LogEntry::Result { id: known, .. } if known == id))
    }
}
