//! The jobs that wait for news. They are made due in the transaction that publishes it, so none of them has to poll.

use std::collections::HashSet;

use super::{News, Thing, Verb};
use crate::{
    db::Tx,
    error::Result,
    jobs::{self, JobKind},
};

/// The kinds of job that follow it, for those whose thing it is.
fn followers_of(news: &News) -> &'static [JobKind] {
    match news.thing {
        Thing::Inbox if news.verb == Verb::Created => &[JobKind::Channel],
        Thing::Event | Thing::Calendar => &[JobKind::Alarms],
        // These go by their person's clock.
        Thing::Profile => &[JobKind::Alarms, JobKind::Briefing, JobKind::Routine, JobKind::Channel],
        _ => &[],
    }
}

/// The counter of the news is locked by now, so on PostgreSQL no two transactions wait for each other's rows here.
pub(super) async fn nudge(tx: &mut Tx, news: &[News]) -> Result<()> {
    let mut followers: HashSet<(JobKind, Option<&str>)> = HashSet::new();
    for item in news {
        for kind in followers_of(item) {
            followers.extend(item.whose.iter().map(|owner| (*kind, Some(owner.as_str()))));
            followers.extend(item.whose.is_empty().then_some((*kind, None)));
        }
        if matches!(item.thing, Thing::Task | Thing::Event | Thing::Calendar | Thing::Page) {
            followers.insert((JobKind::Webhook, None));
        }
    }
    for (kind, owner) in followers {
        jobs::nudge(&mut *tx, kind, owner).await?;
    }
    Ok(())
}
