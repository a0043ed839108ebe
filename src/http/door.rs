//! Who can reach the server at all: whether it is open on loopback, the `token` setting, and who is locked out.

use std::{
    collections::HashMap,
    fmt::{self, Display},
    net::SocketAddr,
    sync::{Mutex, PoisonError},
    time::Instant,
};

use subtle::ConstantTimeEq;

use crate::{
    access::{self, tokens},
    config::Config,
    error::{Error, Result},
    services::Services,
    text,
};

pub struct Door {
    /// The hash of the `token` setting, so that comparing takes the same time for any length.
    owner_token: Option<String>,
    /// Until when no named token and no person is known to exist. `None` once a credential is needed for good.
    open_until: Mutex<Option<Instant>>,
    /// Addresses that sent too many wrong tokens.
    pub locked_out: Mutex<HashMap<String, (Instant, Error)>>,
}

fn faces_a_network(config: &Config) -> bool {
    !config.server.listen.ip().to_canonical().is_loopback()
        || config.server.public_url.is_some()
        || !config.server.allowed_hosts.is_empty()
}

async fn has_credentials(services: &Services) -> Result<bool> {
    // The demo's people are samples, who have no way to sign in.
    let has_people = !services.config.is_demo() && services.people.any_added().await?;
    Ok(has_people || tokens::any_made(&services.db).await?)
}

/// Who can reach the server.
pub struct Exposure {
    listen: SocketAddr,
    pub needs_a_credential: bool,
}

impl Display for Exposure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.needs_a_credential {
            true => write!(out, "{}, with a token required, or a sign-in", self.listen),
            false => write!(out, "{}, open to programs on this machine only", self.listen),
        }
    }
}

/// It fails for a server that must not start.
pub async fn exposure(services: &Services) -> Result<Exposure> {
    let config = &services.config;
    let (listen, is_exposed) = (config.server.listen, faces_a_network(config));
    let takes_members = config.people.docmost_sign_in && services.wikis.is_some();
    let needs_a_credential = config.token.is_some() || has_credentials(services).await? || is_exposed && takes_members;
    if is_exposed && !needs_a_credential {
        return Err(Error::field(
            "token",
            "a server that listens beyond loopback, or has a `public_url`, needs one; set ALMANAC_TOKEN, or run \
             `almanac token create NAME` or `almanac people add EMAIL`",
        ));
    }
    Ok(Exposure { listen, needs_a_credential })
}

impl Door {
    pub fn new(config: &Config) -> Self {
        let may_be_open = config.token.is_none() && !faces_a_network(config);
        Self {
            owner_token: config.token.as_ref().map(|token| text::digest(token.expose())),
            open_until: Mutex::new(may_be_open.then(Instant::now)),
            locked_out: Mutex::default(),
        }
    }

    /// Ends open access at once, when this process has let the first person in.
    pub fn shut(&self) {
        *self.open_until.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub async fn is_open(&self, services: &Services) -> Result<bool> {
        let open_until = || self.open_until.lock().unwrap_or_else(PoisonError::into_inner);
        let (asked, known) = (Instant::now(), *open_until());
        if known.is_none_or(|until| asked < until) {
            return Ok(known.is_some());
        }
        let is_open = !has_credentials(services).await?;
        let mut until = open_until();
        *until = until.filter(|_| is_open).map(|_| asked + access::DOOR_DELAY);
        Ok(is_open)
    }

    pub fn is_owner_token(&self, token: &str) -> bool {
        let known = self.owner_token.as_ref();
        known.is_some_and(|known| known.as_bytes().ct_eq(text::digest(token).as_bytes()).into())
    }
}
