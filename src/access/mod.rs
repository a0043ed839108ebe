//! Credentials: named tokens, and the grants by which people let a browser or an OAuth client act as them.

pub mod clients;
mod connections;
pub mod documents;
mod grants;
pub mod subscriptions;
pub mod tokens;

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

pub use connections::Connection;
pub use grants::Consent;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    db::{Cached, Db, Topic},
    error::Result,
    people, text,
    time::now_millis,
};

/// The name under which the `token` setting, the command line and an open loopback server act.
pub const OWNER: &str = "owner";

/// How long an open server trusts that no token or person exists. Making the first one waits this out, so the door is
/// shut when it returns.
pub const DOOR_DELAY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Read,
    Write,
}

impl Scope {
    pub fn named(name: &str) -> Self {
        if name == "write" { Self::Write } else { Self::Read }
    }
}

/// Starts the secret of every pass of a grant.
const ISSUED_PREFIX: &str = "almp_";

/// Whether `secret` looks like one of a grant's, which are too long to guess.
pub fn is_issued_shape(secret: &str) -> bool {
    secret.strip_prefix(ISSUED_PREFIX).is_some_and(|random| random.len() == 64)
}

/// Whom a secret stands for.
#[derive(Clone)]
pub struct Holder {
    pub caller_name: String,
    pub scope: Scope,
    /// For an OAuth token, the address that it was issued for.
    pub resource: Option<String>,
    /// The hash of a named token, or the id of an OAuth client's grant. A browser is its person, and has none.
    pub credential: Option<String>,
    expires_at: i64,
}

/// How a secret came.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Carrier {
    Bearer,
    Cookie,
}

pub struct Credentials {
    db: Db,
    /// By hash, the secrets that have worked since anything was last revoked.
    known: Cached<Mutex<HashMap<(Carrier, String), Holder>>>,
}

impl Credentials {
    pub fn new(db: Db) -> Self {
        Self { db, known: Cached::new(Topic::Access) }
    }

    /// A revocation holds at once in every process.
    pub async fn holder(&self, carrier: Carrier, secret: &str) -> Result<Option<Holder>> {
        let cache = self.known.get(&self.db, |_| async { Ok(Mutex::default()) }).await?;
        let known = || cache.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (carrier, text::digest(secret));
        let cached = known().get(&key).cloned();
        let holder = match cached {
            Some(holder) => Some(holder),
            None => {
                let found = Box::pin(self.look_up(carrier, secret, &key.1)).await?;
                known().retain(|_, holder| holder.expires_at > now_millis());
                known().extend(found.clone().map(|holder| (key, holder)));
                found
            }
        };
        Ok(holder.filter(|holder| holder.expires_at > now_millis()))
    }

    async fn look_up(&self, carrier: Carrier, secret: &str, hash: &str) -> Result<Option<Holder>> {
        if carrier == Carrier::Cookie || !secret.starts_with(tokens::PREFIX) {
            return self.granted(carrier, hash).await;
        }
        Ok(tokens::find(&self.db, hash).await?.map(|token| Holder {
            scope: token.scope(),
            caller_name: token.person.as_deref().map_or(token.name, people::caller_name),
            resource: None,
            credential: Some(hash.to_owned()),
            expires_at: i64::MAX,
        }))
    }
}
