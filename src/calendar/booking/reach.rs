//! Who could read what a write puts in an event, and whose event it changes.

use std::collections::BTreeSet;

use super::{EventRequest, record::Record, words::listed};
use crate::{
    calendar::{CalendarView, Feed},
    changes::{Reach, Readers},
    error::Result,
    ical::write::invitations,
    text::quote,
};

impl CalendarView {
    pub(super) async fn reach(&self, feed: &Feed, request: &EventRequest<'_>, record: &Record) -> Result<Reach> {
        let is_an_answer = request.wishes().is_some_and(|wishes| !wishes.changes_content());
        if is_an_answer {
            return Ok(Reach::wordless());
        }
        // An address counts whether or not anything can reach it now, since a server or a later write may.
        let (owner, people) = (feed.owner_addresses(), self.store.people.directory().await?);
        let (mut guests, mut earlier_guests) = (BTreeSet::new(), BTreeSet::new());
        for step in &record.steps {
            guests.extend(step.after.iter().flat_map(|body| invitations::recipients(body, &owner)));
            earlier_guests.extend(step.before.iter().flat_map(|body| invitations::recipients(body, &owner)));
        }

        let mut cautions = vec![];
        let outside: BTreeSet<String> = guests.iter().filter(|email| people.get(email).is_none()).cloned().collect();
        if !outside.is_empty() {
            cautions.push(format!("It can reach {}, outside the team.", listed(&outside)));
        }
        if record.steps.iter().any(|step| step.before.is_some()) {
            let newcomers = &(&guests - &earlier_guests) - &outside;
            if !newcomers.is_empty() {
                cautions.push(format!("It lets {} see this event.", listed(&newcomers)));
            }
            if feed.settings.owner.as_ref().map_or(feed.is_shared(), |_| !feed.is_owned_by(self.owner())) {
                cautions.push(format!("The calendar {} is not yours alone.", quote(feed.name())));
            }
        }

        guests.extend(feed.settings.owner.as_ref().map(|owner| owner.to_lowercase()));
        let reach = match request {
            EventRequest::Delete(_) => Reach::wordless(),
            _ if feed.is_shared() => Reach::to("this event", Readers::Everyone),
            _ => Reach::to("this event", Readers::People(guests)),
        };
        Ok(reach.with_cautions(cautions))
    }
}
