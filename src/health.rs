//! Tries the outside parts for real. `almanac doctor` and the status route show the results.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    agent::Agent,
    error::{Kind, Result},
    net,
    people::{Person, Viewer},
    services::Services,
    time,
};

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Ok,
    /// Not set up, which is no fault.
    Off,
    Failed,
}

#[derive(Serialize, JsonSchema)]
pub struct Check {
    pub name: String,
    pub state: Verdict,
    /// What was found, or what to do.
    pub detail: String,
}

impl Check {
    pub fn of(name: &str, result: Result<String>) -> Self {
        let state = if result.is_ok() { Verdict::Ok } else { Verdict::Failed };
        Self { name: name.to_owned(), state, detail: result.unwrap_or_else(|error| error.message) }
    }

    pub fn off(name: &str, advice: impl ToString) -> Self {
        Self { name: name.to_owned(), state: Verdict::Off, detail: advice.to_string() }
    }
}

async fn timed(name: &str, check: impl Future<Output = Result<String>>) -> Check {
    Check::of(
        name,
        tokio::time::timeout(Duration::from_secs(10), check)
            .await
            .unwrap_or_else(|_| Err(Kind::Upstream.error(net::TIMED_OUT))),
    )
}

/// Whether people's stored secrets can be opened.
pub async fn people(services: &Services) -> Check {
    let check = async {
        let directory = services.directory().await?;
        let is_locked = |person: &&Arc<Person>| services.wikis.as_ref().is_some_and(|wikis| wikis.is_locked(person));
        let sessions = directory.all().iter().filter(is_locked).count();
        let (calendars, key) = (services.calendars.count_locked().await?, services.vault.source());
        if sessions + calendars > 0 {
            return Err(Kind::Unavailable.error(format!(
                "{sessions} DocMost sessions and {calendars} calendar addresses do not open, as {key} is missing \
                 or holds another key; put their key back, or have their people sign in and add them again. Nothing else is lost"
            )));
        }
        let is_unshared = services.db.has_replicas() && services.config.secret_key.is_none();
        let advice =
            if is_unshared { "; set `secret_key` to its text, so that every replica has the same" } else { "" };
        Ok(format!("{} in all; their secrets are sealed with {key}{advice}", directory.all().len()))
    };
    match services.people.has_seen_any() {
        true => Check::of("people", check.await),
        false => Check::off("people", "none yet; `almanac people add EMAIL` adds one"),
    }
}

pub async fn wiki(services: &Services, viewer: &Viewer) -> Check {
    let wiki = match services.wiki(viewer) {
        Ok(wiki) => wiki,
        Err(advice) => return Check::off("docmost", advice),
    };
    let check = async {
        let mut found = format!("signed in to {} as {}", wiki.client.public_url(), wiki.client.account().await?.email);
        let is_service = viewer.person.is_none();
        if is_service && services.config.docmost.default_space_id.is_some() {
            found += &format!("; default space {}", wiki.space(None).await?.slug);
        }
        match wiki.indexed_at().await? {
            Some(at) => found += &format!("; search index from {}", time::recorded(at, &viewer.zone)),
            None if services.config.docmost.index => found += "; the search index is not built yet",
            None => {}
        }
        if let Some(native) = services.wikis()?.native.as_ref().filter(|_| is_service) {
            found += &native
                .check()
                .await
                .map_or_else(|problem| format!("; {problem}"), |count| format!("; {count} native MCP tools"));
        }
        Ok(found)
    };
    timed("docmost", check).await
}

pub async fn meaning(services: &Services, viewer: &Viewer) -> Check {
    match services.wikis.as_ref().and_then(|wikis| wikis.meaning()) {
        Some(meaning) => Check::of("meaning", meaning.report(viewer.person.is_none()).await),
        None if services.config.search.meaning == crate::config::Meaning::Off => {
            Check::off("meaning", crate::meaning::HOW_TO_TURN_ON)
        }
        None => Check::off("meaning", "search by meaning needs a wiki, and `docmost.index`"),
    }
}

pub async fn model(agent: &Agent) -> Check {
    match agent.model() {
        Ok(model) => {
            let check = async {
                let advice = model.check(agent.settings()).await?.map(|advice| format!("; {advice}"));
                Ok(format!("the provider answers; chat uses {}{}", model.name, advice.unwrap_or_default()))
            };
            timed("model", check).await
        }
        Err(advice) => Check::off("model", advice),
    }
}
