//! Stored conversations as their owner sees them.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Agent, Approval, Citation,
    log::{self, Entry, Log},
};
use crate::{
    error::{Error, Result},
    registry::Caller,
    time,
};

const PAGE: usize = 50;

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

#[derive(Serialize, JsonSchema)]
pub struct Transcript {
    conversation_id: String,
    messages: Vec<Said>,
    /// What it is waiting for.
    approval: Option<Approval>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Said {
    /// `user` or `assistant`.
    role: &'static str,
    text: String,
    citations: Option<Vec<Citation>>,
    inferred: Option<bool>,
}

impl Agent {
    pub async fn conversations(&self, caller: &Caller, cursor: Option<&str>) -> Result<Conversations> {
        let services = &self.registry.services;
        let after = cursor
            .map(|cursor| {
                cursor.split_once('.').and_then(|(at, id)| Some((at.parse().ok()?, id))).ok_or_else(Error::cursor)
            })
            .transpose()?;
        let found = log::list(&services.db, &caller.name, after, PAGE + 1).await?;
        let next_cursor =
            found.get(PAGE).and(found.get(PAGE - 1)).map(|last| format!("{}.{}", last.updated_at, last.id));
        let show = |row: log::Summary| Summary {
            conversation_id: row.id,
            title: row.title,
            updated_at: time::recorded(row.updated_at, &services.zone),
        };
        Ok(Conversations { conversations: found.into_iter().take(PAGE).map(show).collect(), next_cursor })
    }

    pub async fn transcript(&self, caller: &Caller, id: &str) -> Result<Transcript> {
        let log = Log::load(&self.registry.services.db, &caller.name, id).await?;
        let approval = log.awaited().cloned();
        let said = |entry| match entry {
            Entry::User { text, .. } => Some(Said { role: "user", text, ..Said::default() }),
            Entry::Answered(told) => Some(Said {
                role: "assistant",
                text: told.answer,
                citations: Some(told.citations),
                inferred: Some(told.inferred),
            }),
            _ => None,
        };
        Ok(Transcript {
            conversation_id: log.id,
            messages: log.entries.into_iter().filter_map(said).collect(),
            approval,
        })
    }

    /// Gives the conversation as it was.
    pub async fn forget(&self, caller: &Caller, id: &str) -> Result<Transcript> {
        let transcript = self.transcript(caller, id).await?;
        log::delete(&self.registry.services.db, &caller.name, id).await.map(|()| transcript)
    }
}
