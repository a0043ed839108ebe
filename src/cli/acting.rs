//! Whom a command acts as.

use clap::Args;

use super::note;
use crate::{
    access::Scope,
    error::{Error, Result},
    people,
    registry::Caller,
    services::Services,
};

#[derive(Args)]
pub struct Acting {
    /// Act as this person, with their calendars, tasks and wiki account [default: act as a service]
    #[arg(id = "acting as", long = "person", value_name = "EMAIL")]
    pub person: Option<String>,
}

impl Acting {
    /// Whoever can run a command holds the database, so they need no credential of the person's.
    pub async fn caller(&self, services: &Services, surface: &'static str) -> Result<Caller> {
        let Some(given) = &self.person else { return Ok(Caller::owner(surface)) };
        let email = people::email("--person", given)?;
        if services.directory().await?.get(&email).is_none() {
            let problem = format!("there is no person {email}; `almanac people list` shows them");
            return Err(Error::field("--person", problem));
        }
        Ok(Caller::new(people::caller_name(&email), surface, Scope::Write))
    }

    /// Somebody who forgot the flag would otherwise wonder where their own things are.
    pub async fn mention_service(&self, services: &Services) -> Result<()> {
        if self.person.is_none() && !services.directory().await?.all().is_empty() {
            note("note: acting as a service, which sees nobody's private things; --person EMAIL acts as somebody");
        }
        Ok(())
    }
}
