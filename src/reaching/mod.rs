//! The work by which Almanac speaks without being asked: what the jobs for reminders, routines, channels and webhooks do.

pub mod alarms;
mod briefing;
pub mod mentions;
pub mod routines;
pub mod sending;
pub mod webhooks;

use std::time::Duration;

pub use briefing::Briefer;

use crate::{
    error::{Error, Kind, Result},
    inbox::{self, Matter, NewItem},
    jobs::{Job, LASTING_FAILURES, Next},
    services::Services,
};

/// What becomes of a job that has sent all there is. News makes it due again, but only while it has no failures, so one
/// that has just recovered looks once more.
fn until_there_is_news(job: &Job) -> Next {
    Next::After(if job.failures > 0 { Duration::ZERO } else { Duration::from_secs(86_400) })
}

/// Deals with a message that `receiver` did not take, and tells `owner` once that has lasted. It gives the error back,
/// so that the message is tried again, unless that one message is turned down and would keep back all the others.
async fn after_a_failure(
    services: &Services,
    job: &Job,
    owner: &str,
    cause: String,
    receiver: &str,
    error: Error,
) -> Result<()> {
    if job.failures + 1 < LASTING_FAILURES {
        return Err(error);
    }
    let is_given_up = error.kind == Kind::Invalid;
    let fate = if is_given_up { "; those that it turns down are given up" } else { "" };
    let matter = Matter::problem(format!("Messages do not reach {receiver}: {error}{fate}"), "inbox/settings");
    inbox::post_alone(&services.db, vec![NewItem::new(owner, matter).because(cause)]).await?;
    if !is_given_up {
        return Err(error);
    }
    tracing::warn!(subject = job.subject, %error, "a message was turned down, and is given up");
    Ok(())
}
