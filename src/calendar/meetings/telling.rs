//! What a pass puts into inboxes: invitations, answers, and changes of time or place. A new title or new notes tell nobody,
//! and nor does anything about dates that are past.

use std::collections::HashSet;

use jiff::tz::TimeZone;

use super::{
    guest::{Guest, TAKEN_OVER},
    meeting::Meeting,
    passing::Pass,
};
use crate::{
    calendar::CalendarView,
    error::Result,
    ical::{Answer, Answers, Occurrence, Series, write::Object},
    inbox::{self, Gist, Matter, NewItem, Turn},
    people, time,
};

/// One date of a meeting that has not ended.
pub struct Date {
    pub gist: Gist,
    pub place: Option<String>,
    /// Whether its reader has yet to answer, both to it and to its series.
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

/// Only the start of a long series is sampled, so two versions are compared up to where both are surely whole.
fn cut_to_one_horizon<'a>(had: &mut Vec<Occurrence<'a>>, has: &mut Vec<Occurrence<'a>>) {
    let far = |dates: &[Occurrence<'_>]| dates.get(Series::SAMPLED * 9 / 10).map_or(i64::MAX, |it| it.span.start);
    let horizon = far(had).min(far(has));
    for dates in [had, has] {
        dates.retain(|date| date.span.start < horizon);
    }
}

/// Those of `ours` that `theirs` lacks.
fn lacking<'a>(ours: &[Occurrence<'a>], theirs: &[Occurrence<'_>]) -> Vec<Occurrence<'a>> {
    let known: HashSet<(i64, i64)> = theirs.iter().map(|it| (it.span.start, it.span.end)).collect();
    ours.iter().filter(|it| !known.contains(&(it.span.start, it.span.end))).copied().collect()
}

/// How a meeting that goes on has changed, with the first date that it bears on. `new_rule` is in words.
fn turn_between<'a>(
    had: &[Occurrence<'a>],
    has: &[Occurrence<'a>],
    new_rule: Option<String>,
) -> Option<(Turn, Occurrence<'a>)> {
    let (lost, gained) = (lacking(had, has), lacking(has, had));
    let is_after_all =
        |date: &Occurrence<'_>, all: &[Occurrence<'_>]| all.iter().all(|it| it.span.start < date.span.start);
    Some(match (&lost[..], &gained[..], new_rule) {
        ([], [], _) => {
            let is_elsewhere = |(old, new): &(&Occurrence<'_>, &Occurrence<'_>)| place(old) != place(new);
            let (_, new) = had.iter().zip(has).find(is_elsewhere)?;
            (Turn::NewPlace(place(new)?), *new)
        }
        ([first, _, ..], [], _) if is_after_all(first, has) => (Turn::Ended, *first),
        ([], [first, rest @ ..], _) if is_after_all(first, had) => (Turn::DatesAdded { more: rest.len() }, *first),
        ([old], [new], _) => (Turn::OneMoved { from: old.span }, *new),
        // The horizon may lie between a date and the one that it has become.
        ([_, ..], [first, rest @ ..], _) if lost.len().abs_diff(gained.len()) <= 1 => {
            (Turn::Moved { more: rest.len() }, *first)
        }
        (.., Some(rule)) if lost.len() + gained.len() > 1 && !has.is_empty() => (Turn::NewRule(rule), has[0]),
        ([first, rest @ ..], [], _) => (Turn::DatesCancelled { more: rest.len() }, *first),
        ([], [first, rest @ ..], _) => (Turn::DatesAdded { more: rest.len() }, *first),
        (_, [first, rest @ ..], _) => (Turn::Moved { more: rest.len() }, *first),
    })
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
        let [mut had, mut has] = copies.map(|copy| coming(copy, zone));
        let [old_rule, rule] = copies.map(|copy| copy?.rule_in_words(zone));
        cut_to_one_horizon(&mut had, &mut has);
        let staying: HashSet<i64> = self.was.edition.iter().flat_map(|it| &it.staying).copied().collect();
        had.retain(|date| !staying.contains(&date.span.start));
        if copies[0].is_none() || is_later_part && had.is_empty() {
            let invitation = Matter::Invitation { by: edit.by, meeting, gist: gist(uid, has.first()?), rule };
            return Some(NewItem::new(&people::caller_name(email), invitation));
        }
        let more = had.len().saturating_sub(1);
        let (turn, date) = match copies[1] {
            None if self.object.is_none() => (Turn::Cancelled { more }, *had.first()?),
            None => (Turn::TakenOff { more }, *had.first()?),
            Some(_) => turn_between(&had, &has, rule.filter(|rule| Some(rule) != old_rule.as_ref()))?,
        };
        let is_the_first_part = (edit.is_divided || self.other_part.is_some()) && !is_later_part;
        let turn = match turn {
            // The dates that one part of a divided series loses go on in the other, which tells of any change to them.
            Turn::DatesCancelled { .. } | Turn::Ended | Turn::Cancelled { .. } if is_the_first_part => return None,
            // An undo has joined the parts again.
            Turn::DatesAdded { more } if is_the_first_part => Turn::PutBack { more },
            turn => turn,
        };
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
        let answers = guest.as_ref().map(|guest| &guest.standing.answers);
        let date = |occurrence: &Occurrence<'_>| Date {
            gist: gist(&meeting.uid, occurrence),
            place: place(occurrence),
            is_unanswered: answers.is_some_and(|it| [it.usual(), it.of(occurrence.key)] == [Answer::NeedsAction; 2]),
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
