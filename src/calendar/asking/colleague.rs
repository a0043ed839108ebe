//! A colleague's events: in full those that the viewer may see, and of the others only that the time is taken.

use std::{collections::HashMap, sync::Arc};

use super::{
    diary::Diary,
    listing::{Listing, Question, read_page},
    participant::Participant,
    reader::Reader,
};
use crate::{
    calendar::{CalendarView, Feed, Placed},
    error::Result,
    ical::{Details, Occurrence, Warnings},
    people::Person,
    time::Window,
};

/// What the viewer may see of a colleague's events.
pub struct Veil {
    /// The names of the colleague's calendars that are open to the viewer.
    open: Vec<String>,
    /// The viewer's own calendars and the team's, which have the meetings that the two share.
    own: Vec<Arc<Feed>>,
    own_diary: Option<Diary>,
}

impl Veil {
    /// `events` are those in `window`.
    pub(super) async fn cover(&self, reader: &mut Reader, events: Vec<Placed>, window: &Window) -> Result<Vec<Placed>> {
        let theirs = std::mem::replace(&mut reader.diary, self.own_diary.clone());
        let (known, _) = reader.occurrences(window, &self.own, None, &mut Warnings::default()).await?;
        reader.diary = theirs;
        let known: HashMap<(&str, i64, i64), &Placed> =
            known.iter().map(|event| ((event.uid.as_str(), event.start, event.end), event)).collect();

        let cover = |event: Placed| {
            if self.open.contains(&event.feed) {
                return Some(event);
            }
            let Placed { busy, away, .. } = event;
            // The texts come from the viewer's copy, since the colleague's may have notes of their own.
            if let Some(shared) = known.get(&(event.uid.as_str(), event.start, event.end)) {
                return Some(Placed { busy, away, response: event.response, ..(*shared).clone() });
            }
            let details = Details { title: if away { "Away" } else { "Busy" }.to_owned(), away, ..Details::default() };
            let taken = Occurrence { key: event.span.start, span: event.span, details: &details };
            event.blocks_time().then(|| Placed::new(&taken, "", "", &window.zone))
        };
        let mut covered: Vec<Placed> = events.into_iter().filter_map(cover).collect();
        Placed::sort(&mut covered);
        Ok(covered)
    }
}

impl CalendarView {
    /// One page of the events that take a colleague's time, or their totals.
    pub async fn list_of(&self, person: &Arc<Person>, question: Question) -> Result<Listing> {
        let window = question.window.clone();
        let mut colleague = Participant::colleague(person, &*self.store.roster().await?);
        let open = colleague.feeds.iter().filter(|feed| feed.is_open_to(&self.viewer));
        let is_own = |feed: &&Arc<Feed>| feed.settings.owner.is_none() || feed.is_owned_by(self.owner());
        let veil = Veil {
            open: open.map(|feed| feed.name().to_owned()).collect(),
            own: self.feeds.iter().filter(is_own).cloned().collect(),
            own_diary: self.diary(),
        };
        let reader = self.reader(&colleague.feeds).await?;
        let read = async move |mut reader: Reader| {
            reader.diary.clone_from(&colleague.diary);
            let page = read_page(&mut reader, &question, &colleague.feeds, Some(&veil)).await?;
            // The page's own warnings name events and calendars.
            let email = colleague.label().to_owned();
            let mut warnings = Vec::from_iter(
                page.warnings.first().map(|_| format!("some events of {email} repeat too often to be listed in full")),
            );
            match colleague.lack(&reader.states) {
                Some(lack) => warnings.push(format!("{email} {lack}, so they may be busier than this shows")),
                None if colleague.mark_unknown(&window, &reader.states).is_empty() => {}
                None => warnings
                    .push(format!("some events of {email} are not known, so they may be busier than this shows")),
            }
            Ok(Listing { warnings, ..page })
        };
        reader.on_snapshot(read).await
    }
}
