//! A `[[webhooks]]` entry: a script's address, and what it wants to hear of.

use data_encoding::BASE64;
use serde::Deserialize;
use url::Url;

use super::{Secret, values};
use crate::{
    error::{Error, Result},
    text,
};

const THINGS: [&str; 4] = ["task", "event", "calendar", "page"];
const VERBS: [&str; 4] = ["created", "updated", "deleted", "*"];

/// Standard Webhooks asks for 24 bytes or more. Some tools make only this many.
const SHORTEST_KEY: usize = 16;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Webhook {
    pub url: Secret,
    pub secret: Secret,
    /// Such as `task.created` or `task.*`. None means all.
    #[serde(deserialize_with = "values::list")]
    events: Vec<String>,
}

impl Secret {
    /// The bytes of a secret in the form of Standard Webhooks.
    pub fn signing_key(&self) -> Option<Vec<u8>> {
        BASE64.decode(self.expose().trim().trim_start_matches("whsec_").as_bytes()).ok()
    }
}

impl Webhook {
    /// Stands for it in the database and the log, since its address may be a secret.
    pub fn name(&self) -> String {
        text::digest(self.url.expose())[..12].to_owned()
    }

    pub fn address(&self) -> Result<Url> {
        let url = Url::parse(self.url.expose()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.ok_or_else(|| Error::field("webhooks", "each needs a `url` that starts with https:// or http://"))
    }

    pub fn wants(&self, event: &str) -> bool {
        let fits = |wanted: &String| wanted.strip_suffix('*').map_or(wanted == event, |start| event.starts_with(start));
        self.events.is_empty() || self.events.iter().any(fits)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.address()?;
        if self.secret.signing_key().is_none_or(|key| key.len() < SHORTEST_KEY) {
            let problem = "each needs a `secret`: `whsec_` and then the output of `openssl rand -base64 32`";
            return Err(Error::field("webhooks", problem));
        }
        let known: Vec<String> = THINGS.iter().flat_map(|thing| VERBS.map(|verb| format!("{thing}.{verb}"))).collect();
        let Some(unknown) = self.events.iter().find(|event| *event != "*" && !known.contains(event)) else {
            return Ok(());
        };
        let hint = text::suggest(unknown, known.iter().map(String::as_str));
        Err(Error::field("webhooks", format!("there is no event {}; {hint}", text::quote(unknown))))
    }
}
