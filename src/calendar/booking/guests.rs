//! Whom a write invites, and who is to hear of it in which way.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;

use super::{
    EventRequest,
    record::{ObjectWrite, Record},
    words::listed,
};
use crate::{
    calendar::{
        CalendarView, Feed,
        meetings::{Guest, Invitation, Meeting},
    },
    error::Result,
    ical::write::{Object, Setting, invitations},
};

/// Those whom a write concerns, before it is made. Somebody may hear of it both in Almanac and by mail.
#[derive(Default)]
pub struct Audience {
    in_almanac: BTreeSet<String>,
    by_mail: BTreeSet<String>,
    by_server: BTreeSet<String>,
    unreached: BTreeSet<String>,
    /// The addresses outside the team that are mailed something other than a cancellation.
    pub outside: Vec<String>,
}

impl Audience {
    pub fn gets_mail(&self) -> bool {
        !self.by_mail.is_empty() || !self.by_server.is_empty()
    }

    /// What follows a preview's summary.
    pub fn in_words(&self) -> String {
        let clauses = [
            ("it shows in Almanac for", &self.in_almanac),
            ("Almanac mails", &self.by_mail),
            ("its server may write to", &self.by_server),
            ("nothing reaches", &self.unreached),
        ];
        let said = clauses.into_iter().filter(|(_, who)| !who.is_empty());
        said.map(|(words, who)| format!("; {words} {}", listed(who))).collect()
    }
}

pub fn open(body: &Option<String>, setting: &Setting) -> Option<Object> {
    Object::open(body.as_ref()?, setting).ok().flatten()
}

fn emails_in(object: Option<&Object>) -> BTreeSet<String> {
    object.into_iter().flat_map(|object| object.series.details()).flat_map(|details| details.emails()).collect()
}

impl ObjectWrite {
    /// Those who have anything to learn from it, other than the calendar's owner.
    pub fn concerned(&self, setting: &Setting) -> BTreeSet<String> {
        let mut owner = setting.owner.clone();
        if self.invitation.is_some() {
            // In a team's calendar anybody may write for the organizer.
            let object = open(&self.after, setting).or_else(|| open(&self.before, setting));
            let details = object.iter().flat_map(|object| object.series.details());
            owner.extend(details.filter_map(|it| Some(it.organizer.as_ref()?.email.as_ref()?.to_lowercase())));
        }
        let invites = self.invitation.as_ref().is_some_and(|invitation| invitation.has_new_guests());
        let bodies = self.before.iter().chain(&self.after).filter(|_| invites || self.is_news(&owner));
        bodies.flat_map(|body| invitations::recipients(body, &owner)).filter(|email| !owner.contains(email)).collect()
    }
}

impl CalendarView {
    /// Gives each step that bears on a meeting its invitation.
    pub(super) async fn name_guests(
        &self,
        feed: &Feed,
        record: &mut Record,
        request: &EventRequest<'_>,
        zone: &TimeZone,
    ) -> Result<()> {
        let (db, setting) = (&self.store.db, self.setting(feed, zone));
        let named = request.wishes().and_then(|wishes| wishes.fields.attendees.as_ref());
        // The later part of a divided series is the first step, and needs the guests of the second.
        let mut divided: Option<(Meeting, Vec<Guest>, Option<Object>)> = None;
        for (place, step) in record.steps.iter_mut().enumerate().rev().filter(|_| feed.can_host_meetings()) {
            let (before, after) = (open(&step.before, &setting), open(&step.after, &setting));
            let Some(object) = after.as_ref().or(before.as_ref()) else { continue };
            let listed = emails_in(after.as_ref());
            if listed.is_empty() && emails_in(before.as_ref()).is_empty() {
                continue;
            }
            let is_new = step.before.is_none() && !matches!(request, EventRequest::Undo(_));
            let mut invitation = Invitation::new(feed, &object.series.uid, self.owner(), is_new || feed.is_built_in());
            let known = Guest::all_of(db, invitation.meeting).await?;
            if let Some((series, guests, kept)) = divided.take().filter(|_| is_new) {
                invitation.take_over(series, guests, kept.as_ref());
            }
            let is_meeting = !known.is_empty() || invitation.has_new_guests();

            let mut names: BTreeSet<String> =
                named.filter(|_| place == 0).into_iter().flatten().map(|it| it.email.clone()).collect();
            // Nobody gets into a built-in calendar but by being named, though that may have been before an upgrade.
            if feed.is_built_in() && step.is_news(&setting.owner) {
                names.clone_from(&listed);
            }
            names.retain(|email| !feed.owner_addresses().contains(email));
            // A team's calendar blocks nobody's time, so there the organizer needs an invitation too.
            if feed.settings.owner.is_none() && !names.is_empty() {
                names.extend(self.viewer.email().map(str::to_owned));
            }
            names.retain(|email| listed.contains(email) && known.iter().all(|guest| guest.email != *email));
            if is_meeting || !object.is_anothers_meeting() {
                names.iter().for_each(|email| invitation.name(email));
            }
            divided = Meeting::get(db, invitation.meeting).await?.map(|series| (series, known, after));
            step.invitation = (is_meeting || invitation.has_new_guests()).then_some(invitation);
        }
        Ok(())
    }

    pub(super) async fn audience(&self, feed: &Feed, record: &Record, zone: &TimeZone) -> Result<Audience> {
        let (store, setting, mut audience) = (&self.store, self.setting(feed, zone), Audience::default());
        let (roster, people) = (store.roster().await?, store.people.directory().await?);
        for step in &record.steps {
            let concerned = step.concerned(&setting);
            if concerned.is_empty() {
                continue;
            }
            let known = match &step.invitation {
                Some(invitation) => Guest::all_of(&store.db, invitation.meeting).await?,
                None => vec![],
            };
            let after = open(&step.after, &setting);
            let is_answer = self.answers_an_invitation(feed, after.as_ref()).await?;
            let staying = emails_in(after.as_ref());
            for email in concerned {
                let is_newly_named = step.invitation.as_ref().is_some_and(|invitation| invitation.names(&email));
                let guest = known.iter().find(|guest| guest.email == email);
                let is_guest = is_newly_named || guest.is_some();
                let is_colleague = people.get(&email).is_some();
                let is_in_almanac = is_answer || is_guest && is_colleague;
                let is_mailed = is_guest && !feed.sends_mail() && store.mails(&email, self.owner(), &roster, &people)
                    || guest.is_some_and(|guest| guest.post.sent.is_some());
                if is_mailed && !is_colleague && staying.contains(&email) {
                    audience.outside.push(email.clone());
                }
                let is_unreached = !is_in_almanac && !is_mailed && !feed.sends_mail();
                audience.in_almanac.extend(is_in_almanac.then(|| email.clone()));
                audience.by_mail.extend(is_mailed.then(|| email.clone()));
                audience.by_server.extend(feed.sends_mail().then(|| email.clone()));
                audience.unreached.extend(is_unreached.then_some(email));
            }
        }
        Ok(audience)
    }

    /// Whether `object` is the viewer's copy of a meeting that they were invited to through Almanac.
    pub(super) async fn answers_an_invitation(&self, feed: &Feed, object: Option<&Object>) -> Result<bool> {
        let Some(object) = object.filter(|_| feed.settings.owner.is_some()) else { return Ok(false) };
        let guest = self.as_guest(&object.series.uid).await?;
        Ok(guest.is_some_and(|guest| feed.is_invitations() || guest.held_in == Some(feed.id)))
    }
}
