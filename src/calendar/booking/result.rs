//! What a caller is told of a write: the event, its clashes, and who has heard of it.

use std::sync::Arc;

use jiff::tz::TimeZone;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::{guests::open, record::Record};
use crate::{
    calendar::{CalendarView, Clash, Feed, FullEvent, Naming, Placed, Which, asking::clashes_of},
    changes::Conflict,
    error::Result,
    ical::{Occurrence, write::Object},
    time::{self, DAY, Window},
};

/// How far ahead a series is checked for clashes.
const CLASH_DAYS: i64 = 90;

/// The most occurrences that are checked, which an hourly series stays under.
const MOST_CHECKED: usize = 2500;

const INVITATION_STANDS: &str = "this changed only your copy, and the meeting still shows for you as its organizer has it; \
                                 to stay away, answer it with `response`";

const ESCAPED_IN_A_LINK: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Booked {
    /// As it is now, or as it was if it has been removed.
    #[serde(flatten)]
    pub event: FullEvent,
    /// What was removed: `occurrence`, `following`, or the whole `event`.
    removed: Option<&'static str>,
    /// With your other busy events. A series is checked for 90 days.
    clashes: Option<Vec<Clash>>,
    /// The colleagues whom its time does not suit.
    conflicts: Option<Vec<Conflict>>,
    /// Where others attend: whether all of them were reached.
    invited: Option<bool>,
    /// The same in words.
    invitations: Option<String>,
    /// The event as a file, for those who were not reached.
    ics_url: Option<String>,
    change_id: Option<i64>,
}

/// The occurrences that a write bears on, as far ahead as they are checked.
fn checked<'a>(object: &'a Object, record: &Record, zone: &TimeZone) -> Vec<Occurrence<'a>> {
    let onward = Window { from: record.from, to: time::LATEST, zone: zone.clone() };
    let start = |occurrence: &Occurrence<'_>| occurrence.span.place(zone).0;
    let mut occurrences = object.occurrences(&onward, MOST_CHECKED);
    occurrences.retain(|occurrence| !record.is_one_occurrence || start(occurrence) == record.from);
    let limit = occurrences.first().map_or(0, start).max(record.from) + CLASH_DAYS * DAY;
    occurrences.retain(|occurrence| start(occurrence) < limit);
    occurrences
}

impl CalendarView {
    /// The write has happened, so a fault in looking at what came of it is only a warning.
    pub(super) async fn booked(
        &self,
        feed: &Arc<Feed>,
        record: Record,
        change_id: Option<i64>,
        zone: &TimeZone,
        site: &str,
    ) -> Result<Booked> {
        let setting = self.setting(feed, zone);
        let open = |body: &Option<String>| open(body, &setting);
        let step = record.steps.first();
        let object = step.and_then(|step| open(&step.after).filter(|_| !record.removes).or_else(|| open(&step.before)));
        let show = |which: Which| self.show(feed, &object.as_ref()?.series, which, zone);
        let named = record.key.and_then(|key| show(Which::Named(Naming::Key(key))));
        let event = named.or_else(|| show(Which::Nearest(record.from)));
        let Some((object, mut event)) = object.zip(event) else {
            let problem = "the change was made, but the event now has no occurrence to show; `undo` takes it back";
            return Err(crate::error::Kind::Conflict.error(problem).unsure());
        };
        event.warnings.extend_from_slice(&record.warnings);

        let is_gone = step.is_some_and(|step| step.after.is_none());
        let removed = match record.removes {
            false => None,
            true if is_gone => Some("event"),
            true if record.is_one_occurrence => Some("occurrence"),
            true => Some("following"),
        };
        let (mut clashes, mut conflicts) = (None, None);
        if removed.is_none() {
            match self.clashes_made(feed, &object, &record, zone, &mut event.warnings).await {
                Ok(found) => clashes = Some(found),
                Err(error) => event.warnings.push(format!("clashes were not checked: {error}")),
            }
            match self.conflicts_made(feed, &record, zone).await {
                Ok(found) => conflicts = found,
                Err(error) => event.warnings.push(format!("the guests' calendars were not checked: {error}")),
            }
        }
        let mut booked =
            Booked { event, removed, clashes, conflicts, invited: None, invitations: None, ics_url: None, change_id };
        if let Err(error) = self.add_who_was_told(&mut booked, feed, &record, zone, site).await {
            booked.event.warnings.push(format!("it is not known who was reached: {error}"));
        }
        Ok(booked)
    }

    async fn add_who_was_told(
        &self,
        booked: &mut Booked,
        feed: &Feed,
        record: &Record,
        zone: &TimeZone,
        site: &str,
    ) -> Result<()> {
        self.wait_for_mail(record).await?;
        self.add_guests(&mut booked.event, feed).await?;
        let uid = booked.event.event.uid.clone();
        if let Some(guest) = self.as_guest(&uid).await?.filter(|guest| guest.is_on_the_list()) {
            let is_own_copy = feed.is_owned_by(&guest.email) && !feed.is_invitations();
            let shows = guest.held_in == Some(feed.id) && !guest.is_behind;
            booked.event.warnings.extend((is_own_copy && !shows).then(|| INVITATION_STANDS.to_owned()));
        }

        let Some(told) = self.who_was_told(feed, record, &self.setting(feed, zone), site).await? else { return Ok(()) };
        booked.ics_url = told.links.first().map(|links| links.ics_url.clone());
        if told.needs_a_file && booked.ics_url.is_none() && booked.removed != Some("event") {
            let [uid, name] = [&uid, feed.name()].map(|part| utf8_percent_encode(part, ESCAPED_IN_A_LINK));
            booked.ics_url = Some(format!("{site}/api/v1/events/{uid}/event.ics?feed={name}"));
        }
        for links in told.links {
            if let Some(attendee) = booked.event.attendees.iter_mut().find(|it| it.person.has_address(&links.email)) {
                (attendee.answer_url, attendee.ics_url) = (Some(links.answer_url), Some(links.ics_url));
            }
        }
        (booked.invited, booked.invitations) = (Some(told.is_everybody), Some(told.words));
        Ok(())
    }

    /// `None` where the write leaves no meeting with others that is the viewer's to time.
    pub(super) async fn conflicts_made(
        &self,
        feed: &Feed,
        record: &Record,
        zone: &TimeZone,
    ) -> Result<Option<Vec<Conflict>>> {
        let setting = self.setting(feed, zone);
        let objects: Vec<Object> = record.steps.iter().filter_map(|step| open(&step.after, &setting)).collect();
        let is_a_guests_copy = |object: &&Object| feed.settings.owner.is_some() && object.is_anothers_meeting();
        let is_timed_here = !record.removes && !feed.is_invitations();
        let Some(object) = objects.first().filter(|object| is_timed_here && !is_a_guests_copy(object)) else {
            return Ok(None);
        };
        let uids = objects.iter().map(|object| object.series.uid.clone()).collect();
        self.conflicts(&checked(object, record, zone), uids).await
    }

    async fn clashes_made(
        &self,
        feed: &Arc<Feed>,
        object: &Object,
        record: &Record,
        zone: &TimeZone,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Clash>> {
        let place = |occurrence| Placed::new(occurrence, feed.name(), &object.series.uid, zone);
        let occurrences = checked(object, record, zone);
        let own: Vec<Placed> = occurrences.iter().map(place).collect();
        let Some(from) = own.first().map(|first| first.start) else { return Ok(vec![]) };
        let limit = from.max(record.from) + CLASH_DAYS * DAY;
        let to = own.iter().map(|event| event.end).max().unwrap_or(from).min(limit);
        let window = Window { from, to: to.max(from + 1), zone: zone.clone() };

        let (others, caveats) = self.all_in(&window).await?;
        let (clashes, cap) = clashes_of(&own, &others, &window);
        warnings.extend(caveats.into_iter().chain(cap));
        Ok(clashes)
    }
}
