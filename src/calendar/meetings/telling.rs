//! What a pass puts into inboxes: invitations, answers, and changes of time or place. A new title or new notes tell nobody,
//! and nor does anything about dates that are past.

use std::collections::HashSet;

use jiff::tz::TimeZone;

use super::{guest::Guest, meeting::Meeting, passing::Pass};
use crate::{
    calendar::CalendarView,
    error::Result,
    ical::{Answer, Answers, Occurrence, Series, write::Object},
    inbox::{self, Gist, Matter, NewItem, Turn},
    people, time,
};

/// The version that guests have in the later part of a divided series, until its first pass.
const TAKEN_OVER: Option<i64> = Some(0);

/// One date of a meeting that has not ended.
pub struct Date {
    pub gist: Gist,
    pub place: Option<String>,
    /// Whether its reader has yet to answer.
    pub is_unanswered: bool,
}

fn coming<'a>(object: Option<&'a Object>, zone: &TimeZone) -> Vec<Occurrence<'a>> {
    let mut sample = object.map(|object| object.series.sample()).unwrap_or_default();
    sample.retain(|occurrence| occurrence.span.place(zone).1 > time::now_seconds());
    sample
}

fn gist(uid: &str, occurrence: &Occurrence<'_>) -> Gist {
    Gist { uid: uid.to_owned(), title: occurrence.details.title.clone(), span: occurrence.span }
}

fn place(occurrence: &Occurrence<'_>) -> Option<String> {
    occurrence.details.location.clone().or_else(|| occurrence.details.meeting_url.clone())
}

/// Those of `ours` that `theirs` lacks. Only the start of a long series is sampled, so nothing is said of dates beyond.
fn lacking<'a, 'b>(ours: &'a [Occurrence<'b>], theirs: &[Occurrence<'_>]) -> Vec<&'a Occurrence<'b>> {
    const SURELY_WHOLE: usize = Series::SAMPLED - 10;
    let known: HashSet<(i64, i64)> = theirs.iter().map(|it| (it.span.start, it.span.end)).collect();
    let horizon = theirs.get(SURELY_WHOLE).map_or(i64::MAX, |far| far.span.start);
    ours.iter().filter(|it| it.span.start < horizon && !known.contains(&(it.span.start, it.span.end))).collect()
}

/// How a meeting that goes on has changed, with the first date that it bears on.
fn turn_between<'a>(had: &[Occurrence<'a>], has: &[Occurrence<'a>]) -> Option<(Turn, Occurrence<'a>)> {
    match (&lacking(had, has)[..], &lacking(has, had)[..]) {
        ([], []) => {
            let is_elsewhere = |(old, new): &(&Occurrence<'_>, &Occurrence<'_>)| place(old) != place(new);
            let (_, new) = had.iter().zip(has).find(is_elsewhere)?;
            Some((Turn::NewPlace(place(new)?), *new))
        }
        ([first, rest @ ..], []) => Some((Turn::DatesCancelled { more: rest.len() }, **first)),
        ([], [first, rest @ ..]) => Some((Turn::DatesAdded { more: rest.len() }, **first)),
        (_, [first, rest @ ..]) => Some((Turn::Moved { more: rest.len() }, **first)),
    }
}

impl Pass {
    /// `guests` has each guest before and after.
    pub(super) fn items<'a>(&self, guests: impl Iterator<Item = (&'a Guest, &'a Guest)>) -> Result<Vec<NewItem>> {
        let (editor, organizer) = (self.was.last_edit().by, self.is.organizer());
        let (mut items, mut is_organizer_a_guest) = (vec![], false);
        for (was, is) in guests {
            is_organizer_a_guest |= is.email == organizer;
            items.extend(self.answer(was, is));
            let is_later_part = was.standing.version == TAKEN_OVER;
            // Somebody who was invited before they joined has not had it in Almanac.
            let had_it = was.is_on_the_list() && was.is_colleague || is_later_part;
            let is_news = was.standing.version != is.standing.version || !had_it && is.is_on_the_list();
            if is.is_colleague && is.email != editor && is_news {
                let earlier = self.earlier.as_ref().filter(|_| had_it);
                let (had, has) =
                    (self.was.copy_for(earlier, &is.email)?, self.is.copy_for(self.object.as_ref(), &is.email)?);
                items.extend(self.change(&is.email, [had.as_ref(), has.as_ref()], is_later_part));
            }
        }
        if !is_organizer_a_guest && organizer != editor && self.earlier.is_some() {
            items.extend(self.change(organizer, [self.earlier.as_ref(), self.object.as_ref()], false));
        }
        Ok(items)
    }

    /// `copies` is what the person with this email had, and has now.
    fn change(&self, email: &str, copies: [Option<&Object>; 2], is_later_part: bool) -> Option<NewItem> {
        let (edit, meeting, uid) = (self.was.last_edit(), self.is.id, &self.is.uid);
        let zone = &self.people.get(email)?.zone;
        let [had, has] = copies.map(|copy| coming(copy, zone));
        let (turn, date) = match copies {
            [None, _] => {
                let invitation = Matter::Invitation { by: edit.by, meeting, gist: gist(uid, has.first()?) };
                return Some(NewItem::new(&people::caller_name(email), invitation));
            }
            [_, None] if self.object.is_none() => (Turn::Cancelled, *had.first()?),
            // They keep the earlier part, whose dates the later part has inherited.
            [_, None] if is_later_part => (Turn::TakenOff, *coming(self.object.as_ref(), zone).first()?),
            [_, None] => (Turn::TakenOff, *had.first()?),
            _ if is_later_part => {
                let kept = had.iter().position(|old| has.first().is_some_and(|first| first.span == old.span));
                turn_between(&had[kept.unwrap_or(0)..], &has)?
            }
            _ => turn_between(&had, &has)?,
        };
        // The dates that one part of a divided series loses go on in the other, which tells of any change to them.
        let is_divided = edit.is_divided || self.other_part.is_some();
        if is_divided && !is_later_part && matches!(turn, Turn::DatesCancelled { .. } | Turn::Cancelled) {
            return None;
        }
        let matter = Matter::MeetingChanged { by: edit.by, meeting, gist: gist(uid, &date), turn };
        Some(NewItem::new(&people::caller_name(email), matter))
    }

    /// For the organizer.
    fn answer(&self, was: &Guest, is: &Guest) -> Option<NewItem> {
        let organizer = self.is.organizer();
        if !was.is_on_the_list() || !is.is_on_the_list() || is.email == organizer {
            return None;
        }
        let (key, answer) = is.standing.answers.given_since(&was.standing.answers)?;
        let dates = coming(self.object.as_ref(), &self.people.usual_zone);
        let date = dates.iter().find(|date| key.is_none_or(|key| date.key == key))?;
        let recipient = if organizer.is_empty() { inbox::SERVICES.to_owned() } else { people::caller_name(organizer) };
        Some(NewItem::new(
            &recipient,
            Matter::Answer { by: is.email.clone(), gist: gist(&self.is.uid, date), key, answer },
        ))
    }
}

impl CalendarView {
    /// The coming dates of a meeting, as the viewer has it now. There are none if it is cancelled, or they are not in it.
    pub async fn dates_of(&self, meeting: i64) -> Result<Vec<Date>> {
        let db = &self.store.db;
        let Some(meeting) = Meeting::get(db, meeting).await? else { return Ok(vec![]) };
        let guest = Guest::get(db, Guest::id_of(self.owner(), &meeting.uid)).await?;
        let guest = guest.filter(|guest| guest.meeting == meeting.id && guest.is_on_the_list());
        let object = match meeting.open()? {
            whole if meeting.organizer() == self.owner() => whole,
            whole if guest.is_some() => meeting.copy_for(whole.as_ref(), self.owner())?,
            _ => None,
        };
        let date = |occurrence: &Occurrence<'_>| Date {
            gist: gist(&meeting.uid, occurrence),
            place: place(occurrence),
            is_unanswered: guest
                .as_ref()
                .is_some_and(|it| it.standing.answers.of(occurrence.key) == Answer::NeedsAction),
        };
        Ok(coming(object.as_ref(), &self.viewer.zone).iter().map(date).collect())
    }

    /// Whether the viewer has answered the meeting with this uid, which may be off by now.
    pub async fn has_answered(&self, uid: &str) -> Result<bool> {
        let guest = Guest::get(&self.store.db, Guest::id_of(self.owner(), uid)).await?;
        Ok(guest.is_some_and(|guest| guest.standing.answers != Answers::default()))
    }

    /// What a guest of the viewer's meeting has answered, to one occurrence or to all. `None` once it is off for them.
    pub async fn answer_of(&self, email: &str, uid: &str, key: Option<i64>) -> Result<Option<Answer>> {
        let guest = Guest::get(&self.store.db, Guest::id_of(email, uid)).await?.filter(Guest::is_on_the_list);
        let answers = guest.map(|guest| guest.standing.answers);
        Ok(answers.map(|answers| key.map_or(answers.usual(), |key| answers.of(key))))
    }
}
