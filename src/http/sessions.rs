//! The sessions of the older HTTP+SSE transport.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::sync::mpsc;

use crate::{
    access::OWNER,
    error::{Kind, Result},
    registry::Caller,
};

const MOST_IN_ALL: usize = 1024;
const MOST_FOR_A_PERSON: usize = 32;

/// A whole team may share one named token.
const MOST_FOR_A_TOKEN: usize = 256;

/// The open `/sse` streams, each with who opened it. They live in this process, as their connections do.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, (Caller, Input)>>);

type Input = mpsc::Sender<Option<Vec<u8>>>;

impl Sessions {
    fn all(&self) -> MutexGuard<'_, HashMap<String, (Caller, Input)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the new session's id. Only the operator's own token may take every place.
    pub fn open(&self, caller: &Caller, input: Input) -> Result<String> {
        let share = match caller.name.as_str() {
            OWNER => MOST_IN_ALL,
            _ if caller.is_person() => MOST_FOR_A_PERSON,
            _ => MOST_FOR_A_TOKEN,
        };
        let mut all = self.all();
        if all.len() >= MOST_IN_ALL {
            return Err(Kind::RateLimited.error(format!("{MOST_IN_ALL} /sse streams are open already; use /mcp")));
        }
        if all.values().filter(|(owner, _)| owner.name == caller.name).count() >= share {
            return Err(Kind::RateLimited.error(format!("you have {share} /sse streams open; close one, or use /mcp")));
        }
        let id = uuid::Uuid::new_v4().simple().to_string();
        all.insert(id.clone(), (caller.clone(), input));
        Ok(id)
    }

    /// The way into a session that `caller` opened.
    pub fn input(&self, caller: &Caller, id: &str) -> Option<Input> {
        let all = self.all();
        let (owner, input) = all.get(id)?;
        (owner.name == caller.name && owner.scope == caller.scope).then(|| input.clone())
    }

    pub fn close(&self, id: &str) {
        self.all().remove(id);
    }
}
