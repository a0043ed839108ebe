//! Creating, changing and deleting events.
//!
//! A request is drafted against the stored object, as a record of each object's text before and after. That one record
//! is what a preview shows, what is sent, what the change log keeps, and what an undo reverses.

mod answering;
mod choose;
mod deliver;
mod draft;
mod guests;
mod reach;
mod record;
mod result;
mod timing;
mod told;
mod update;
mod visit;
mod words;

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use deliver::Server;
use futures_util::future::join_all;
use jiff::tz::TimeZone;
use record::Record;
pub use result::Booked;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{CalendarView, Feed, meetings::Invitation};
use crate::{
    changes::{self, Actor, Change, Lock, Preview, Side, TargetKind},
    error::{Error, Kind, Result},
    ical::write::Fields,
};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    This,
    Following,
    All,
}

/// Which event is meant, and how much of it.
pub struct Occasion {
    pub uid: String,
    pub feed: Option<String>,
    pub occurrence: Option<String>,
    pub scope: Option<Scope>,
}

/// What an event is to become. Its times are as the caller wrote them, because an end may count from the stored start.
#[derive(Default)]
pub struct Wishes {
    pub fields: Fields,
    pub start: Option<String>,
    pub end: Option<String>,
    pub last_day: Option<String>,
    pub minutes: Option<i64>,
    pub all_day: Option<bool>,
    /// Whether the caller named the zone of these times. A series then repeats by its clock.
    pub is_zone_stated: bool,
    /// `Some(None)` ends the repeats.
    pub repeat: Option<Option<String>>,
}

impl Wishes {
    /// Whether it changes anything but the caller's answer.
    fn changes_content(&self) -> bool {
        let has_times = self.start.is_some() || self.end.is_some() || self.last_day.is_some() || self.minutes.is_some();
        has_times || self.all_day.is_some() || self.repeat.is_some() || self.fields.changes_content()
    }
}

pub enum EventRequest<'a> {
    Create { feed: Option<String>, wishes: Wishes },
    Update(Occasion, Wishes),
    Delete(Occasion),
    Undo(&'a Change),
}

impl EventRequest<'_> {
    fn wishes(&self) -> Option<&Wishes> {
        match self {
            Self::Create { wishes, .. } | Self::Update(_, wishes) => Some(wishes),
            Self::Delete(_) | Self::Undo(_) => None,
        }
    }
}

impl CalendarView {
    /// The feed that a change was made to, if the viewer can read it.
    fn feed_of(&self, change: &Change) -> Option<Arc<Feed>> {
        let id: i64 = change.key().parse().ok().filter(|_| change.kind() == Some(TargetKind::Event))?;
        self.feeds.iter().find(|feed| feed.id == id).cloned()
    }

    pub fn may_see(&self, change: &Change) -> bool {
        self.feed_of(change).is_some()
    }

    /// The events of a change, before and after it.
    pub async fn sides_of(&self, change: &Change) -> Result<[Side; 2]> {
        Ok(change.inverse::<Record>(&self.store.db).await?.sides())
    }

    async fn feed_for(&self, request: &EventRequest<'_>) -> Result<Arc<Feed>> {
        if let EventRequest::Update(occasion, wishes) = request
            && let Some(invitations) = self.feed_to_answer_in(occasion, wishes).await?
        {
            return Ok(invitations);
        }
        match request {
            EventRequest::Create { feed: None, .. } => self.default_feed().await,
            EventRequest::Create { feed: Some(name), .. } => self.check_writable(self.named("feed", name)?),
            EventRequest::Update(occasion, _) | EventRequest::Delete(occasion) => {
                self.feed_to_edit(&occasion.uid, occasion.feed.as_deref()).await
            }
            EventRequest::Undo(change) => {
                let gone = || Kind::Conflict.error(format!("the calendar of change {} is no longer here", change.id));
                let feed = self.feed_of(change).ok_or_else(gone)?;
                if feed.is_invitations() { Ok(feed) } else { self.check_writable(feed) }
            }
        }
    }

    /// What `request` would do. Its times are read in `zone`.
    pub async fn preview(&self, request: &EventRequest<'_>, zone: &TimeZone) -> Result<Preview> {
        let feed = self.feed_for(request).await?;
        let draft = self.draft(&feed, request, zone).await?;
        let record = &draft.record;
        let audience = self.audience(&feed, record, zone).await?;
        self.check_outside_limit(&audience.outside, false).await?;

        let mut preview =
            Preview::new(format!("{} {}{}", draft.verb[0], draft.subject, audience.in_words()), Some(&draft.title));
        preview.warnings.clone_from(&record.warnings);
        preview.sends_mail = audience.gets_mail();
        preview.conflicts = self.conflicts_made(&feed, record, zone).await?;
        preview.reach = self.reach(&feed, request, record).await?;
        preview.pinned = draft.pinned;
        Ok(preview.comparing(&record.sides()))
    }

    /// Carries `request` out. `site` is Almanac's own address, for the link to an event's file.
    pub async fn book(&self, actor: &Actor, request: &EventRequest<'_>, zone: &TimeZone, site: &str) -> Result<Booked> {
        // The event of an earlier attempt may be gone, so that attempt says which calendar is meant.
        let earlier = changes::earlier_attempt(&self.store.db, actor).await?;
        let earlier = earlier.filter(|change| change.undone_by.is_none());
        let feed = match earlier.as_ref().and_then(|change| self.feed_of(change)) {
            Some(feed) => self.check_writable(feed)?,
            None => self.feed_for(request).await?,
        };
        let lock = self.store.lock_for_writing(&feed).await.map_err(|error| naming_feed(error, &feed))?;
        let written = self.write(actor, &feed, &lock, earlier.map(|change| change.id), request, zone).await;
        lock.release().await;
        let (change_id, mut record) = written.map_err(|error| naming_feed(error, &feed))?;
        // The write has happened, so from here on a fault is only a warning.
        let meetings = self.meetings_in(&feed, &record, zone).await;
        if meetings.is_err() || !self.store.pass_on_all(&meetings.unwrap_or_default()).await {
            record.warnings.push("its guests do not have this change yet; Almanac keeps trying".to_owned());
        }
        if feed.sends_mail() {
            self.refresh_colleagues(record.recipients(&feed)).await;
        }
        let renewed = self.renewed().await;
        renewed.as_ref().unwrap_or(self).booked(&feed, record, change_id, zone, site).await
    }

    /// The ids of the meetings that a write bears on: as the organizer's, or as a guest's to their own copy.
    async fn meetings_in(&self, feed: &Feed, record: &Record, zone: &TimeZone) -> Result<Vec<i64>> {
        let mut meetings: Vec<i64> = record.invitations().map(|invitation| invitation.meeting).collect();
        let setting = self.setting(feed, zone);
        for step in record.steps.iter().filter(|step| step.invitation.is_none() && !feed.is_kept_here()) {
            if let Some(object) = guests::open(&step.after, &setting).or_else(|| guests::open(&step.before, &setting)) {
                meetings.extend(self.as_guest(&object.series.uid).await?.map(|guest| guest.meeting));
            }
        }
        Ok(meetings)
    }

    /// Gives the id of the change, unless nothing had to change, and its record.
    async fn write(
        &self,
        actor: &Actor,
        feed: &Arc<Feed>,
        lock: &Lock,
        earlier: Option<i64>,
        request: &EventRequest<'_>,
        zone: &TimeZone,
    ) -> Result<(Option<i64>, Record)> {
        let server = Server { store: &self.store, feed };
        if let Some(mut made) = lock.finish_earlier_attempt(&server, actor, earlier).await? {
            made.record.warnings.push("the same call got no answer earlier; it has now taken effect, once".to_owned());
            if let Some(step) = made.record.steps.first()
                && !step.left(self.store.object_named(feed, &step.name).await?.as_ref())
            {
                let warning = "this is the event as it was written, and it has changed since; see `get_event_by_uid`";
                made.record.warnings.push(warning.to_owned());
            }
            return Ok((Some(made.id), made.record));
        }
        if let EventRequest::Undo(change) = request {
            // It may have been undone while we waited for the lock.
            changes::get(&self.store.db, change.id).await?.check_undoable()?;
        }
        let draft = self.draft(feed, request, zone).await?;
        let mut record = draft.record;
        self.check_outside_limit(&self.audience(feed, &record, zone).await?.outside, true).await?;
        let summary = format!("{} {}", draft.verb[1], draft.subject);
        if record.steps.iter().all(|step| step.before == step.after) {
            if record.invitations().any(Invitation::has_new_guests) {
                self.store.invite_those_listed(actor, lock, summary, &record).await?;
            } else {
                actor.needs_no_entry();
                record.warnings.push("the event is as you asked already, so nothing was written".to_owned());
            }
            return Ok((None, record));
        }
        if feed.is_invitations() {
            return Ok((self.store_answer(actor, feed, summary, &record).await?, record));
        }
        let (id, record) = self.store.deliver(actor, feed, lock, summary, record).await?;
        Ok((Some(id), record))
    }

    /// The server may have put the change into these people's calendars, and the next search for free time must see it.
    /// A refresh that fails shows in its feed's state, and a slow one goes on behind the answer.
    async fn refresh_colleagues(&self, emails: BTreeSet<String>) {
        const PATIENCE: Duration = Duration::from_secs(3);
        let store = self.store.clone();
        let refresh = tokio::spawn(async move {
            let Ok(roster) = store.roster().await else { return };
            let mut feeds: Vec<Arc<Feed>> = emails.iter().flat_map(|email| roster.owned_by(email)).collect();
            feeds.retain(|feed| feed.sends_mail());
            join_all(feeds.iter().map(|feed| store.refresh_now(feed))).await;
        });
        let _ = tokio::time::timeout(PATIENCE, refresh).await;
    }
}

/// A server's fault says only what went wrong, such as "cannot connect". Its caller also needs to know whose server that
/// is, and what became of the write. An error that leaves the outcome open says so itself.
fn naming_feed(error: Error, feed: &Feed) -> Error {
    let message = match error.kind {
        Kind::Upstream if error.may_have_happened => format!("feed {:?}: {error}", feed.name()),
        Kind::Upstream => format!("feed {:?} did not take the change: {error}", feed.name()),
        _ => return error,
    };
    Error { message, ..error }
}
