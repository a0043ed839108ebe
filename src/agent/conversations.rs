//! Stored conversations as their owner sees them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    log::{self, Log, LogEntry},
    messages::{Account, Approval, Citation, ToolStep},
    reading::Sources,
    setup::Agent,
};
use crate::{
    access::Scope,
    db::Lease,
    error::{Error, Kind, Result},
    registry::{Caller, Registry},
    time,
};

#[derive(Default, Deserialize, JsonSchema)]
pub struct Paging {
    /// How many of the newest. Default: 50 conversations, or all of one's messages.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
    /// The `next_cursor` of the page before, which leads to older ones.
    cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Conversations {
    conversations: Vec<Summary>,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    conversation_id: String,
    title: String,
    updated_at: String,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Transcript {
    conversation_id: String,
    messages: Vec<Said>,
    /// What it is waiting for.
    approval: Option<Approval>,
    /// True while a turn is under way.
    running: Option<bool>,
    next_cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
struct Said {
    /// `user` or `assistant`.
    role: &'static str,
    text: String,
    citations: Option<Vec<Citation>>,
    inferred: Option<bool>,
    stop_reason: Option<String>,
    #[serde(flatten)]
    account: Option<Account>,
    /// The tool calls of its turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    steps: Vec<ToolStep>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    approvals: Vec<Asked>,
    /// Why the turn ended without an answer.
    error: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct Asked {
    #[serde(flatten)]
    approval: Approval,
    /// Absent while it waits.
    approved: Option<bool>,
}

impl Account {
    /// `turn` starts with its question. `sources` has those of the turns before, and gains this one's.
    pub(super) fn of(turn: &[LogEntry], sources: &mut Sources<'_>) -> Self {
        let mut account = Self::default();
        for entry in turn {
            sources.add(entry);
            match entry {
                LogEntry::Result { made, .. } => account.changes.extend_from_slice(&made.changes),
                LogEntry::Remarked(remark) => account.remarks.push(remark.clone()),
                // A turn that is stopped has its last words for an answer.
                LogEntry::Answered(told) => drop(account.remarks.pop_if(|last| told.answer.starts_with(&last.text))),
                _ => {}
            }
        }
        (account.sources, account.more_sources) = sources.listed();
        account
    }
}

/// Each turn as two messages: the question, and all that came of it.
fn messages(entries: Vec<LogEntry>, is_running: bool, registry: &Registry) -> Vec<Said> {
    let mut sources = Sources::new(registry);
    let turns = entries.chunk_by(|_, next| !matches!(next, LogEntry::User { .. }));
    let mut accounts = turns.map(|turn| Account::of(turn, &mut sources)).collect::<Vec<_>>().into_iter();
    let (mut all, mut calls) = (Vec::<Said>::new(), vec![]);
    for entry in entries {
        if let LogEntry::User { text, .. } = entry {
            all.push(Said { role: "user", text, ..Said::default() });
            all.push(Said { role: "assistant", account: accounts.next(), ..Said::default() });
            continue;
        }
        let Some(reply) = all.last_mut() else { continue };
        let step = |id: &str, error: Option<String>| {
            log::calls_in(&calls).find(|call| call.id == id).map(|call| ToolStep::of(call, error))
        };
        match entry {
            LogEntry::Started(id) => {
                let begun = step(&id, Some("it began, and may have taken effect".to_owned()));
                reply.steps.extend(begun.map(|step| ToolStep { unfinished: Some(true), ..step }));
            }
            LogEntry::Result { id, content, is_error, made, .. } => {
                reply.steps.retain(|begun| begun.id != id);
                reply.steps.extend(step(&id, is_error.then_some(content)).map(|step| step.having_made(&made)));
            }
            LogEntry::Assistant(blocks) => calls = blocks,
            LogEntry::Paused(approval) => {
                reply.approvals.push(Asked { approval, approved: None });
                reply.stop_reason = Some("approval_required".to_owned());
            }
            LogEntry::Decided(approved) => {
                reply.approvals.iter_mut().last().into_iter().for_each(|asked| asked.approved = Some(approved));
                // After a decline by a new message, the pause is how the turn ended.
                reply.stop_reason.take_if(|_| approved);
            }
            LogEntry::Failed(error) => (reply.error, reply.stop_reason) = (Some(error), None),
            LogEntry::Answered(told) => {
                (reply.text, reply.stop_reason) = (told.answer, Some(told.stop_reason));
                (reply.citations, reply.inferred) = (Some(told.citations), Some(told.inferred));
            }
            LogEntry::User { .. }
            | LogEntry::Today(_)
            | LogEntry::Note(_)
            | LogEntry::Cut(_)
            | LogEntry::Remarked(_) => {}
        }
    }
    let ended = all.len() - usize::from(is_running && !all.is_empty());
    for reply in all[..ended].iter_mut().filter(|said| said.role == "assistant" && said.stop_reason.is_none()) {
        reply.error.get_or_insert_with(|| "the turn was interrupted".to_owned());
    }
    all
}

impl Agent {
    pub async fn conversations(&self, caller: &Caller, paging: Paging) -> Result<Conversations> {
        let (services, limit) = (&self.registry.services, paging.limit.unwrap_or(50));
        let after = paging
            .cursor
            .as_deref()
            .map(|cursor| {
                cursor.split_once('.').and_then(|(at, id)| Some((at.parse().ok()?, id))).ok_or_else(Error::cursor)
            })
            .transpose()?;
        let found = log::list(&services.db, &caller.name, after, limit + 1).await?;
        let next_cursor =
            found.get(limit).and(found.get(limit - 1)).map(|last| format!("{}.{}", last.updated_at, last.id));
        let zone = self.registry.views(caller).await?.zone;
        let show = |row: log::Summary| Summary {
            conversation_id: row.id,
            title: row.title,
            updated_at: time::recorded(row.updated_at, &zone),
        };
        Ok(Conversations { conversations: found.into_iter().take(limit).map(show).collect(), next_cursor })
    }

    pub async fn transcript(&self, caller: &Caller, id: &str, paging: Paging) -> Result<Transcript> {
        let db = &self.registry.services.db;
        // Asked first, so that a turn which ends in between is not taken for an interrupted one.
        let was_running = Lease::is_held(db, &log::lease_name(&caller.name, id)).await?;
        let log = Log::load(db, &caller.name, id).await?;
        let approval = log.awaited().cloned();
        let is_running = was_running
            && !matches!(log.entries.last(), Some(LogEntry::Answered(_) | LogEntry::Failed(_) | LogEntry::Paused(_)));
        let mut messages = messages(log.entries, is_running, &self.registry);
        if let Some(cursor) = paging.cursor {
            messages.truncate(cursor.parse().map_err(|_| Error::cursor())?);
        }
        let from = paging.limit.map_or(0, |limit| messages.len().saturating_sub(limit));
        Ok(Transcript {
            conversation_id: log.id,
            messages: messages.split_off(from),
            approval,
            running: is_running.then_some(true),
            next_cursor: (from > 0).then(|| from.to_string()),
        })
    }

    /// Gives the conversation as it was.
    pub async fn forget(&self, caller: &Caller, id: &str) -> Result<Transcript> {
        let transcript = self.transcript(caller, id, Paging::default()).await?;
        // A service's conversations are its token's own. A person's are not.
        if caller.scope == Scope::Read && caller.is_person() {
            return Err(Kind::Forbidden.error("this deletes a conversation of yours, and this token is read-only"));
        }
        log::delete(&self.registry.services.db, &caller.name, id).await.map(|()| transcript)
    }
}
