//! One caller's inbox. Each item is checked against their rights and against the facts whenever it is read or sent.

use std::{collections::HashMap, time::Duration};

use futures_util::future::OptionFuture;

use super::{
    Views,
    wording::{self, Entry, Words},
};
use crate::{
    calendar::MeetingDate,
    delivery::Section,
    error::{Kind, Result},
    inbox::{self, Gist, Item, ItemKind, Matter, Read, Turn, links},
    text, time,
    wiki::Glance,
};

/// The most items that one call looks through for those that its caller may see.
const MOST_SCANNED: usize = 500;

const MOST_WAITING: usize = 50;

/// A page of items ends once their texts have this many bytes.
const MOST_TEXT_BYTES: usize = 20_000;

const WIKI_PATIENCE: Duration = Duration::from_secs(3);

pub struct Inbox<'a> {
    views: &'a Views,
    /// What DocMost has said of each page during this call.
    pages: HashMap<String, Option<Glance>>,
}

/// An item in words.
pub struct Shown {
    pub entry: Entry,
    pub sections: Vec<Section>,
    /// False once it has been dealt with or overtaken. It then counts as read, and is not sent.
    pub is_current: bool,
}

#[derive(Default)]
pub struct InboxListing {
    pub items: Vec<Shown>,
    /// The id to go on below.
    pub next: Option<i64>,
    pub warnings: Vec<String>,
}

/// Whether a change to a meeting still holds, now that it has these `dates`.
fn still_holds(turn: &Turn, gist: &Gist, dates: &[MeetingDate]) -> bool {
    let date = dates.iter().find(|date| date.gist.span == gist.span);
    match turn {
        Turn::Moved { .. }
        | Turn::OneMoved { .. }
        | Turn::DatesAdded { .. }
        | Turn::PutBack { .. }
        | Turn::NewRule(_) => date.is_some(),
        Turn::NewPlace(place) => date.is_some_and(|date| date.place.as_ref() == Some(place)),
        Turn::DatesCancelled { .. } | Turn::Ended => date.is_none(),
        Turn::Cancelled { .. } | Turn::TakenOff { .. } => dates.is_empty(),
    }
}

impl<'a> Inbox<'a> {
    pub(super) fn new(views: &'a Views) -> Self {
        Self { views, pages: HashMap::new() }
    }

    /// Newest first, from below the id `before`.
    pub async fn list(&mut self, only_unread: bool, before: Option<i64>, limit: usize) -> Result<InboxListing> {
        self.list_some(|_| true, only_unread, before, limit).await
    }

    /// The unread items that ask something of the caller, or that tell of a change to their plans.
    pub async fn waiting(&mut self) -> Result<InboxListing> {
        let asks_something = |kind| !matches!(kind, ItemKind::Routine | ItemKind::Reminder | ItemKind::Answer);
        self.list_some(asks_something, true, None, MOST_WAITING).await
    }

    async fn list_some(
        &mut self,
        is_wanted: impl Fn(ItemKind) -> bool,
        only_unread: bool,
        before: Option<i64>,
        limit: usize,
    ) -> Result<InboxListing> {
        let mut items =
            inbox::list(&self.views.services.db, self.views.recipient(), only_unread, before, MOST_SCANNED).await?;
        let mut listing = InboxListing { next: items.get(MOST_SCANNED - 1).map(|last| last.id), ..Default::default() };
        items.retain(|item| item.matter.as_ref().is_some_and(|matter| is_wanted(matter.kind())));
        let mut text_bytes = 0;
        for item in items {
            let is_of_the_wiki = matches!(item.matter, Some(Matter::Wiki { .. }));
            if is_of_the_wiki && !listing.warnings.is_empty() {
                continue;
            }
            let shown = match self.show(&item, item.made_at / 1000).await {
                Err(error) if is_of_the_wiki => {
                    listing.warnings.push(format!("mentions and comments are left out: {error}"));
                    None
                }
                shown => shown?,
            };
            let Some(shown) = shown.filter(|shown| !only_unread || !shown.entry.read) else { continue };
            if listing.items.len() == limit || text_bytes > MOST_TEXT_BYTES {
                listing.next = Some(item.id + 1);
                break;
            }
            text_bytes += shown.entry.text.as_ref().map_or(0, String::len);
            listing.items.push(shown);
        }
        Ok(listing)
    }

    pub async fn get(&mut self, id: i64) -> Result<Shown> {
        let next = inbox::next(&self.views.services.db, self.views.recipient(), id.saturating_sub(1)).await?;
        let shown = match next.filter(|item| item.id == id) {
            Some(item) => self.show(&item, item.made_at / 1000).await?,
            None => None,
        };
        shown.ok_or_else(|| Kind::NotFound.error(format!("`id`: your inbox has no item {id}")))
    }

    pub async fn mark_read(&self, ids: Option<Vec<i64>>) -> Result<u64> {
        inbox::mark_read(&self.views.services.db, self.views.recipient(), ids).await
    }

    /// `None` if the caller may not see it now. A reminder says that it is late if it is so at the second `told_at`.
    pub async fn show(&mut self, item: &Item, told_at: i64) -> Result<Option<Shown>> {
        let Some(matter) = item.matter.as_ref().filter(|matter| self.is_turned_on(matter)) else { return Ok(None) };
        let Some((words, is_current)) = self.put_into_words(matter, told_at).await? else { return Ok(None) };
        let text = match matter {
            Matter::RoutineResult { answer, .. } => Some(answer.clone()),
            _ => text::non_empty(&Section::plain(&words.sections)),
        };
        let entry = Entry {
            id: item.id,
            kind: matter.kind(),
            at: time::recorded(item.made_at, &self.views.zone),
            summary: words.summary,
            text,
            url: words.url,
            read: item.is_read || !is_current,
            about: words.about,
        };
        Ok(Some(Shown { entry, sections: words.sections, is_current }))
    }

    /// An item shows nothing that a tool which is turned off would.
    fn is_turned_on(&self, matter: &Matter) -> bool {
        match (matter, matter.kind()) {
            (Matter::Assigned { .. } | Matter::TaskComment { .. } | Matter::TaskReminder { .. }, _) => {
                self.views.may_show("list_tasks")
            }
            (Matter::Wiki { .. }, _) => self.views.may_show("docmost_get_page"),
            (_, ItemKind::Invitation | ItemKind::Answer | ItemKind::MeetingChanged | ItemKind::Reminder) => {
                self.views.may_show("list_events")
            }
            _ => true,
        }
    }

    /// Gives whether it is current too.
    async fn put_into_words(&mut self, matter: &Matter, told_at: i64) -> Result<Option<(Words, bool)>> {
        let views = self.views;
        let (site, people) = (views.public_url(), views.directory().await?);
        let writer = wording::Writer { site: &site, zone: &views.zone, people: &people };
        Ok(match matter {
            Matter::Invitation { by, meeting, gist, rule } => {
                let dates = views.calendar.dates_of(*meeting).await?;
                let open = dates.iter().find(|date| date.is_unanswered);
                let gist = open.or(dates.first()).map_or(gist, |date| &date.gist);
                Some((writer.invitation(by, gist, dates.len().saturating_sub(1), rule.as_deref()), open.is_some()))
            }
            Matter::Answer { by, gist, key, answer } => {
                let is_current = views.calendar.answer_of(by, &gist.uid, *key).await? == Some(*answer);
                Some((writer.answer(by, gist, *answer, key.is_some()), is_current))
            }
            Matter::MeetingChanged { by, meeting, gist, turn } => {
                let is_current = still_holds(turn, gist, &views.calendar.dates_of(*meeting).await?);
                Some((writer.meeting_changed(by, gist, turn), is_current))
            }
            Matter::Assigned { by, tasks } => {
                let (to_do, others): (Vec<_>, Vec<_>) =
                    views.tasks.to_do(tasks.clone()).await?.into_iter().partition(|(_, is_to_do)| *is_to_do);
                let is_current = !to_do.is_empty();
                let tasks: Vec<_> = if is_current { to_do } else { others }.into_iter().map(|(task, _)| task).collect();
                (!tasks.is_empty()).then(|| (writer.assigned(by, &tasks), is_current))
            }
            Matter::TaskComment { task, at, is_mention } => {
                let found = views.tasks.comment(*task, *at).await?;
                found.map(|(task, by, text)| (writer.task_comment(&task, &by, &text, *is_mention), true))
            }
            Matter::TaskReminder { task, at } => {
                let found = views.tasks.reminding(*task, *at).await?;
                found
                    .map(|(task, is_current)| (writer.task_reminder(&task).late(*at, told_at, &views.zone), is_current))
            }
            Matter::MeetingReminder { gist, at } => {
                let event = views.calendar.still_on(gist).await?;
                let call = OptionFuture::from(event.as_ref().map(|event| views.calendar.meeting_url_of(event))).await;
                let words = writer.meeting_reminder(gist, event.as_ref(), call.flatten());
                Some((words.late(*at, told_at, &views.zone), event.is_some()))
            }
            Matter::Wiki { author, page_id, is_comment, is_mention } => {
                let page = self.glance(page_id).await?;
                page.map(|page| (wording::wiki(author, page_id, page, *is_comment, *is_mention), true))
            }
            Matter::Briefing { title, sections, at } => {
                let is_todays = time::When::At(*at).day(&views.zone) == time::now(&views.zone).date();
                Some((Words::new(title.clone(), links::view(&site, "agenda/day")).with(sections.clone()), is_todays))
            }
            Matter::RoutineResult { name, answer, changes, conversation_id, .. } => {
                Some((writer.routine_result(name, answer, changes, conversation_id), true))
            }
            Matter::Approval { routine, calls, conversation_id } => {
                Some((writer.approval(routine.as_deref(), calls, conversation_id), true))
            }
            Matter::Problem { summary, place } => {
                Some((Words::new(text::printable_line(summary), links::view(&site, place)), true))
            }
        })
    }

    /// Whether the caller may still see all of it. While DocMost cannot say, they may not.
    pub async fn may_still_see(&mut self, read: &Read) -> Result<bool> {
        for page in &read.pages {
            if !matches!(self.glance(page).await, Ok(Some(_))) {
                return Ok(false);
            }
        }
        Ok(self.views.tasks.to_do(read.tasks.clone()).await?.len() == read.tasks.len())
    }

    /// Without a wiki account, the caller sees no page.
    async fn glance(&mut self, page_id: &str) -> Result<Option<Glance>> {
        if let Some(known) = self.pages.get(page_id) {
            return Ok(known.clone());
        }
        let Ok(wiki) = self.views.wiki() else { return Ok(None) };
        let asked = tokio::time::timeout(WIKI_PATIENCE, wiki.glance(page_id)).await;
        let glance = asked.map_err(|_| Kind::Upstream.error("DocMost did not answer in time"))??;
        self.pages.insert(page_id.to_owned(), glance.clone());
        Ok(glance)
    }
}
