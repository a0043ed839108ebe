//! The occurrences in a window, a page at a time.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, PoisonError},
};

use serde_json::value::{RawValue, to_raw_value};

use super::{
    colleague::Veil,
    reader::Reader,
    totals::{self, Totals},
};
use crate::{
    calendar::{CalendarView, Event, Placed, feeds::Feed},
    error::{Error, Result},
    ical::Warnings,
    time::{DAY, Window},
};

const CACHED_PAGES: usize = 16;

pub struct Listing {
    /// A list of [`Event`], already written. A kept page is so one block of memory, which any thread frees cheaply.
    pub events: Arc<RawValue>,
    pub next_cursor: Option<String>,
    pub warnings: Vec<String>,
    /// In place of the events, where they were asked for.
    pub totals: Option<Totals>,
}

/// Which page is wanted.
#[derive(Clone, PartialEq)]
pub struct Question {
    pub(super) window: Window,
    limit: usize,
    /// The start of the last event given, and how many with that start were given.
    after: Option<(i64, usize)>,
    wants_totals: bool,
}

impl Question {
    pub fn new(window: &Window, limit: usize, cursor: Option<&str>) -> Result<Self> {
        let read =
            |cursor: &str| cursor.split_once('.').and_then(|(start, seen)| start.parse().ok().zip(seen.parse().ok()));
        let after = cursor.map(|cursor| read(cursor).ok_or_else(Error::cursor)).transpose()?;
        Ok(Self { window: window.clone(), limit, after, wants_totals: false })
    }

    pub fn for_totals(window: &Window) -> Self {
        Self { window: window.clone(), limit: totals::MOST_EVENTS, after: None, wants_totals: true }
    }
}

#[derive(PartialEq)]
struct Key {
    question: Question,
    /// Of the feeds that were read, so a page is found only by a caller who may read them all.
    revisions: Vec<(i64, i64)>,
    /// The same for invitations that stand in for some of their events.
    stand_ins: Vec<(i64, i64)>,
    /// The reader's email and their words for an absence, if they have any.
    away_words: Option<(String, Vec<String>)>,
}

impl Key {
    fn new(question: Question, reader: &Reader, feeds: &[Arc<Feed>]) -> Self {
        let (states, diary) = (&reader.states, reader.diary.as_ref());
        let stand_ins = diary.and_then(|diary| diary.invitations_with_twins(states)).cloned();
        let person = diary.map(|diary| &diary.person).filter(|person| !person.profile.away_words.is_empty());
        Self {
            question,
            revisions: states.revisions(feeds),
            stand_ins: states.revisions(stand_ins.as_slice()),
            away_words: person.map(|person| (person.email.clone(), person.profile.away_words.clone())),
        }
    }
}

/// Recent pages. The key holds its feeds' revisions as read for this query, so a hit is never out of date.
#[derive(Default)]
pub struct Cache(Mutex<VecDeque<(Key, Arc<Listing>)>>);

impl Cache {
    fn pages(&self) -> std::sync::MutexGuard<'_, VecDeque<(Key, Arc<Listing>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CalendarView {
    /// One page of events or their totals, from the named feeds or the viewer's own.
    pub async fn list(&self, question: Question, names: &[String]) -> Result<Listing> {
        let feeds = self.select_own("feed", names)?;
        let mut reader = self.reader(&feeds).await?;
        if question.wants_totals {
            let warnings = self.warnings(&feeds, &reader.states);
            let add_up = async move |mut reader: Reader| read_page(&mut reader, &question, &feeds, None).await;
            let page = Box::pin(reader.on_snapshot(add_up)).await?;
            return Ok(Listing { warnings: [warnings, page.warnings].concat(), ..page });
        }
        let mut states = reader.states.clone();
        let mut key = Key::new(question, &reader, &feeds);
        let known = self.store.listings.pages().iter().find(|(known, _)| *known == key).map(|(_, page)| page.clone());
        let page = match known {
            Some(page) => page,
            None => {
                let mut page = Box::pin(read_page(&mut reader, &key.question, &feeds, None)).await?;
                if reader.is_overtaken {
                    let (question, same_feeds) = (key.question.clone(), feeds.clone());
                    let again = async move |mut reader: Reader| {
                        let page = read_page(&mut reader, &question, &same_feeds, None).await?;
                        Ok((page, Key::new(question, &reader, &same_feeds), reader.states))
                    };
                    (page, key, states) = reader.on_snapshot(again).await?;
                }
                let (page, mut pages) = (Arc::new(page), self.store.listings.pages());
                pages.truncate(CACHED_PAGES - 1);
                pages.push_front((key, page.clone()));
                page
            }
        };
        let mut warnings = self.warnings(&feeds, &states);
        warnings.extend_from_slice(&page.warnings);
        Ok(Listing { events: page.events.clone(), next_cursor: page.next_cursor.clone(), warnings, totals: None })
    }
}

/// Reads the window in growing slices until the page is full, so a long window costs no more than a short one.
pub(super) async fn read_page(
    reader: &mut Reader,
    question: &Question,
    feeds: &[Arc<Feed>],
    veil: Option<&Veil>,
) -> Result<Listing> {
    let Question { window, limit, after, wants_totals } = question;
    let (resume, seen) = after.unwrap_or((i64::MIN, 0));
    let needed = seen.saturating_add(limit + 1);
    let (mut found, mut warnings) = (Vec::<Placed>::new(), Warnings::default());
    let (mut from, mut earliest, mut length) = (window.from.max(resume), resume, 8 * DAY);
    while from < window.to && found.len() < needed {
        let slice = Window { from, to: window.to.min(from.saturating_add(length)), zone: window.zone.clone() };
        let (mut all, read_to) = reader.occurrences(&slice, feeds, Some(needed), &mut warnings).await?;
        if let Some(veil) = veil {
            all = veil.cover(reader, all, &Window { to: read_to, ..slice }).await?;
        }
        found.extend(all.into_iter().filter(|event| event.start >= earliest));
        (from, earliest, length) = (read_to, read_to, length.saturating_mul(2));
    }
    if *wants_totals {
        let totals = totals::add_up(&found, window)?;
        let (events, totals) = (RawValue::NULL.to_owned().into(), Some(totals));
        return Ok(Listing { events, next_cursor: None, warnings: warnings.into_lines(), totals });
    }
    let skipped = found.iter().take(seen).take_while(|event| event.start == resume).count();
    let has_more = found.len() > skipped + limit;
    found.truncate(skipped + limit);
    let last = found.last().filter(|_| has_more).map(|event| event.start);
    let next_cursor =
        last.map(|start| format!("{start}.{}", found.iter().filter(|event| event.start == start).count()));
    let events: Vec<Event> = found.into_iter().skip(skipped).map(|event| event.show(&window.zone)).collect();
    Ok(Listing { events: to_raw_value(&events)?.into(), next_cursor, warnings: warnings.into_lines(), totals: None })
}
