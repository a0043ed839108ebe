//! Tries the outside parts for real. `almanac doctor` and the status route show the results.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    agent::Agent,
    error::{Kind, Result},
    jobs::{Job, JobKind, LASTING_FAILURES},
    net,
    people::{self, Person, Viewer},
    services::Services,
    time, upkeep, wiki,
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

/// The late and failing jobs that `viewer` may know of: a person's own, or for a service, all.
pub async fn troubled_jobs(services: &Services, viewer: &Viewer) -> Result<Vec<Job>> {
    let (mut jobs, is_known) =
        (services.jobs.troubled().await?, upkeep::known_to(services, upkeep::Role::Daemon).await?);
    // Rows can be left from other settings.
    jobs.retain(is_known);
    // A channel that fails says so to its owner, and is nothing that the operator could put right.
    jobs.retain(|job| job.kind != JobKind::Channel || job.failures == 0);
    jobs.retain(|job| viewer.email().is_none_or(|email| people::email_of(&job.party.owner) == Some(email)));
    Ok(jobs)
}

/// `None` while no job is late or failing.
pub async fn jobs(services: &Services, viewer: &Viewer) -> Option<Check> {
    const MOST_NAMED: usize = 5;
    let jobs = match troubled_jobs(services, viewer).await {
        Ok(jobs) => jobs,
        Err(error) => return Some(Check::of("jobs", Err(error))),
    };
    let (failing, late): (Vec<&Job>, Vec<&Job>) = jobs.iter().partition(|job| job.failures > 0);
    let mut lines = vec![];
    for job in failing.iter().take(MOST_NAMED) {
        let name = format!("{} {}", <&str>::from(job.kind), job.subject);
        let is_anothers = people::email_of(&job.party.owner).is_some_and(|email| Some(email) != viewer.email());
        let cause = job.error.as_deref().filter(|_| !is_anothers).unwrap_or("it is a person's own");
        lines.push(format!("`{}` is failing ({cause}), after try {}", name.trim(), job.failures));
    }
    if failing.len() > MOST_NAMED {
        lines.push(format!("{} more are failing", failing.len() - MOST_NAMED));
    }
    if let Some(first) = late.first() {
        let since = time::recorded(first.due_at, &viewer.zone);
        lines.push(format!(
            "{} late, the first since {since}, as when a server hangs or no daemon is running",
            late.len()
        ));
    }
    let state = if failing.iter().any(|job| job.failures >= LASTING_FAILURES) { Verdict::Failed } else { Verdict::Ok };
    (!lines.is_empty()).then(|| Check { name: "jobs".to_owned(), state, detail: lines.join("; ") })
}

pub async fn mail(services: &Services) -> Check {
    let Some(mailer) = &services.calendars.mailer else { return Check::off("mail", crate::mail::NOT_CONFIGURED) };
    let advice = match services.config.server.public_url {
        Some(_) => "",
        None => "; set `server.public_url`, or the links in it will not open on other machines",
    };
    timed("mail", async { Ok(mailer.check().await? + advice) }).await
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
        if !services.config.is_demo() {
            found += &match wiki.client.check_live().await {
                Ok(()) => "; edits go to the live document".to_owned(),
                Err(cause) => format!("; {cause}, so {}. A proxy must let WebSockets through at /collab", wiki::RISK),
            };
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
