//! Passes a meeting on: makes every guest's copy anew, and stores them all in one transaction.
//!
//! It works from what is stored and not from what has happened, so it is safe to run at any time, and any number of times.

use std::{sync::Arc, time::Duration};

use super::{guest::Guest, invitation::Invitation, meeting::Meeting, twins};
use crate::{
    calendar::{
        CalendarStore, Feed,
        feeds::{INVITATIONS_LEASE, Roster},
        storing::{self, Staged},
    },
    changes::{Actor, NewChange},
    db::{Lease, Topic, Tx, sql},
    error::{Kind, Result},
    ical::{Answer, Answers, NewTimes, write::Object},
    inbox::{self, NewItem},
    jobs::{EVERYBODY, Job, JobKind, MAIL, Party},
    news::{self, News, Thing, Verb},
    people::{self, Directory},
    sources::writable::{self, Changes},
    text,
    time::now_millis,
};

const PATIENCE: Duration = Duration::from_secs(30);

/// Whoever queues a meeting's job passes it on too, so the job is only for when they die first.
const JOB_DELAY_MILLIS: i64 = 3000;

pub fn job(meeting: i64) -> Job {
    Job::new(JobKind::Meeting, meeting, Party::new(EVERYBODY, None), now_millis() + JOB_DELAY_MILLIS)
}

/// A guest's new answers.
pub struct Reply<'a> {
    pub guest: i64,
    /// The times of the copy that they were looking at.
    pub times: i64,
    pub answers: Answers,
    pub logged: Option<(&'a Actor, NewChange)>,
}

/// A meeting as it was last passed on and as it is now, with who there is.
pub(super) struct Pass {
    pub was: Meeting,
    pub is: Meeting,
    pub earlier: Option<Object>,
    pub object: Option<Object>,
    /// To the part that the organizer's own app has just cut off.
    pub other_part: Option<Invitation>,
    roster: Arc<Roster>,
    pub people: Arc<Directory>,
}

/// What changes for one guest.
struct Update {
    was: Guest,
    is: Guest,
    /// Their calendar of invitations, if they have one, and what changes in it.
    calendar: Option<(Arc<Feed>, Option<Staged>)>,
}

impl Pass {
    fn is_scheduled(&self) -> bool {
        self.is.edition.as_ref().or(self.was.edition.as_ref()).is_some_and(|edition| edition.is_scheduled)
    }

    /// Asks the guest again where the organizer has changed a time, and takes over answers that her calendar has got.
    fn follow_organizer(&self, guest: &mut Guest, copy: Option<&Object>) -> Result<()> {
        let (email, was_on_the_list) = (&guest.email, guest.is_on_the_list());
        let standing = &mut guest.standing;
        let Some((object, copy)) = self.object.as_ref().zip(copy) else { return Ok(()) };
        let stated = Answers::stated_in(&object.series, email);
        if was_on_the_list && self.was.edition == self.is.edition {
            return Ok(());
        }
        let had = self.was.copy_for(self.earlier.as_ref().filter(|_| was_on_the_list), email)?;
        let Some((earlier, had)) = self.earlier.as_ref().zip(had) else {
            let is_own_meeting = email == self.is.organizer() && stated == Answers::default();
            standing.answers = if is_own_meeting { Answers::all(Answer::Accepted) } else { stated };
            return Ok(());
        };

        let mut seen = Answers::stated_in(&earlier.series, email);
        if email == self.is.organizer() || had.times() == copy.times() {
            standing.answers.adopt(&seen, &stated);
            return Ok(());
        }
        let new_times = copy.series.new_times_since(&had.series);
        standing.answers.ask_again(&new_times);
        standing.seen_in_own.ask_again(&new_times);
        // A server that schedules voids old answers itself, so one that stands there now is to the new time.
        if self.is_scheduled() {
            seen.ask_again(&new_times);
        }
        if self.is_scheduled() || matches!(new_times, NewTimes::Of(_)) {
            standing.answers.adopt_given(&seen, &stated);
        }
        Ok(())
    }
}

impl CalendarStore {
    pub async fn pass_on(&self, meeting: i64) -> Result<()> {
        self.pass_on_with(meeting, None).await.map(drop)
    }

    /// One that fails is left to its job.
    pub(in crate::calendar) async fn pass_on_all(&self, meetings: &[i64]) -> bool {
        let mut has_worked = true;
        for meeting in meetings {
            if let Err(error) = self.pass_on(*meeting).await {
                tracing::warn!(%error, meeting, "a meeting was not passed on; its job tries again");
                has_worked = false;
            }
        }
        has_worked
    }

    /// Passes on the meetings whose organizer or guest has joined or left since.
    pub async fn follow_people(&self) -> Result<()> {
        let outdated = "
            SELECT id FROM meetings JOIN people ON email = CASE WHEN host = '' THEN organizer ELSE host END
            WHERE (has_lost_organizer = 1) = (removed_at IS NULL)
            UNION SELECT meeting FROM guests JOIN people USING (email) WHERE (is_colleague = 1) <> (removed_at IS NULL)";
        for (id,) in sql(outdated).all::<(i64,)>(&self.db).await? {
            self.pass_on(id).await?;
        }
        Ok(())
    }

    /// Gives the id under which `reply` was logged.
    pub(in crate::calendar) async fn pass_on_with(&self, id: i64, reply: Option<Reply<'_>>) -> Result<Option<i64>> {
        // The lease is not fair, so this process's callers queue before it.
        let _turn = self.passing.lock().await;
        let lease = Lease::take(&self.db, INVITATIONS_LEASE, PATIENCE).await?;
        let lease = lease.ok_or_else(|| Kind::Unavailable.error("invitations are busy; try again in a moment"))?;
        let passed = Box::pin(self.pass_on_under(&lease, id, reply)).await;
        lease.release().await;
        self.jobs.wake();
        passed
    }

    async fn pass_on_under(&self, lease: &Lease, id: i64, reply: Option<Reply<'_>>) -> Result<Option<i64>> {
        let Some(was) = Meeting::get(&self.db, id).await? else { return Ok(None) };
        let (roster, people, mut is) = (self.roster().await?, self.people.directory().await?, was.clone());
        self.read_source(&mut is, &roster, &people).await?;
        let mut pass = Pass { earlier: was.open()?, object: is.open()?, other_part: None, was, is, roster, people };
        pass.other_part = self.divided_off(&pass).await?;

        let mut updates = vec![];
        for guest in Guest::all_of(&self.db, id).await? {
            let own_reply = reply.as_ref().filter(|reply| reply.guest == guest.id);
            if reply.is_none() || own_reply.is_some() || pass.was != pass.is {
                updates.push(self.plan_for(&pass, lease, guest, own_reply).await?);
            }
        }
        let items = pass.items(updates.iter().map(|update| (&update.was, &update.is)))?;
        updates.retain(|update| update.was != update.is || matches!(update.calendar, Some((_, Some(_)))));
        let logged = reply.and_then(|reply| reply.logged);
        if updates.is_empty() && pass.was == pass.is && logged.is_none() && !pass.was.has_an_untold_edit() {
            return Ok(None);
        }
        let change_id = self.store_pass(&pass, lease, updates, items, logged).await?;
        if let Some(Invitation { meeting, .. }) = pass.other_part
            && let Err(error) = Box::pin(self.pass_on_under(lease, meeting, None)).await
        {
            tracing::warn!(%error, meeting, "a part of a series was not passed on; its job tries again");
        }
        Ok(change_id)
    }

    async fn divided_off(&self, pass: &Pass) -> Result<Option<Invitation>> {
        let mut feeds = pass.roster.of(&pass.is.host).iter().chain(&pass.roster.configured);
        let feed = feeds.find(|feed| feed.id == pass.is.feed && !feed.is_kept_here());
        match (feed, &pass.earlier, &pass.object) {
            (Some(feed), Some(earlier), Some(kept)) if pass.was.edition != pass.is.edition => {
                self.other_part(feed, &pass.was, earlier, kept).await
            }
            _ => Ok(None),
        }
    }

    async fn plan_for(&self, pass: &Pass, lease: &Lease, was: Guest, reply: Option<&Reply<'_>>) -> Result<Update> {
        let mut guest = was.clone();
        let copy = pass.is.copy_for(pass.object.as_ref(), &guest.email)?;
        pass.follow_organizer(&mut guest, copy.as_ref())?;
        guest.standing.version = copy.as_ref().map(Object::version);
        guest.is_colleague = pass.people.get(&guest.email).is_some();

        let twin = self.twin_of(&guest, &pass.is, &pass.roster).await?;
        if let Some(((_, series), copy)) = twin.as_ref().zip(copy.as_ref()) {
            twins::adopt_answers(&mut guest, series, copy, pass.object.as_ref());
        }
        if let Some(reply) = reply {
            if copy.as_ref().map(Object::times) != Some(reply.times) {
                return Err(Kind::Conflict.error("the meeting has just been moved or cancelled; look at it again"));
            }
            (guest.standing.answers, guest.standing.answered_at) = (reply.answers.clone(), now_millis());
        }
        twins::note_holder(&mut guest, &pass.is, twin.as_ref(), copy.as_ref(), &pass.roster);

        if guest.standing.version != was.standing.version {
            let has_had_mail = guest.post.sent.is_some() || guest.post.in_doubt.is_some();
            let is_mailed = self.mails(&guest.email, pass.is.organizer(), &pass.roster, &pass.people);
            let is_due = is_mailed && copy.is_some() && !pass.is_scheduled()
                || has_had_mail && pass.people.former(&guest.email).is_none();
            guest.standing.mail_due_since = is_due.then(now_millis);
        }
        let mut calendar = None;
        if guest.is_colleague {
            let feed = self.invitations_of(&guest.email, &pass.roster);
            let staged = self.stage_copy(&feed, lease, &guest, copy).await?;
            calendar = Some((feed, staged));
        }
        Ok(Update { was, is: guest, calendar })
    }

    /// `None` if the calendar has the copy already.
    async fn stage_copy(
        &self,
        feed: &Arc<Feed>,
        lease: &Lease,
        guest: &Guest,
        copy: Option<Object>,
    ) -> Result<Option<Staged>> {
        let name = Guest::object_name(guest.id);
        let body = copy.map(|copy| copy.with_answers(&[(&guest.email, &guest.standing.answers)])).transpose()?;
        if self.object_named(feed, &name).await?.map(|object| object.body) == body {
            return Ok(None);
        }
        let mut changes = Changes::default();
        match body {
            Some(body) => changes.changed.push(writable::Object { name, etag: text::digest(&body), body }),
            None => changes.removed.push(name),
        }
        self.stage(feed, lease, self.plan_objects(feed, changes).await?).await.map(Some)
    }

    /// Rows are locked in the order in which every other write to a calendar locks them.
    async fn store_pass(
        &self,
        pass: &Pass,
        lease: &Lease,
        mut updates: Vec<Update>,
        items: Vec<NewItem>,
        logged: Option<(&Actor, NewChange)>,
    ) -> Result<Option<i64>> {
        let mut tx = self.db.write("meetings").await?;
        storing::mark_revised(&mut tx, pass.is.feed).await?;
        let (mut news, mut has_new_calendars) = (vec![], false);
        for Update { is: guest, calendar, .. } in &mut updates {
            let Some((feed, staged)) = calendar else { continue };
            has_new_calendars |= open_calendar(&mut tx, feed, guest).await?;
            if let Some(staged) = staged.take() {
                news.extend(staged.apply(&mut tx).await?);
            }
        }
        pass.is.store(&mut tx).await?;
        for statement in pass.other_part.as_ref().map_or(Ok(vec![]), Invitation::statements)? {
            statement.run(&mut tx).await?;
        }
        for Update { was, is, .. } in &updates {
            is.store(&mut tx).await?;
            if is.standing.mail_due_since.is_some() && is.standing.version != was.standing.version {
                Job::new(JobKind::Mail, is.id, Party::new(MAIL, None), now_millis()).queue(&mut tx).await?;
            }
            let is_back_on_the_list = is.is_on_the_list() && !was.is_on_the_list() && pass.was.edition.is_some();
            if is_back_on_the_list || was.is_colleague && !is.is_colleague {
                sql("DELETE FROM invitation_links WHERE guest = $1").bind(is.id).run(&mut tx).await?;
            }
        }
        if updates.iter().any(|update| update.was.standing.answers != update.is.standing.answers) {
            let organizer = text::non_empty(pass.is.organizer()).map(|email| people::caller_name(&email));
            let answered = News::new(Thing::Event, Verb::Updated, &pass.is.uid).within(pass.is.feed).of(organizer);
            news.push(answered.changing(["attendees"]));
        }
        let change_id = match logged {
            Some((actor, entry)) => Some(actor.record(&mut tx, entry.with_news(news)).await?),
            None => news::publish(&mut tx, news).await.map(|()| None)?,
        };
        inbox::post(&mut tx, items).await?;
        if has_new_calendars {
            tx.touch(Topic::Access).await?;
        }
        tx.touch(Topic::Feeds).await?;
        lease.commit(tx).await.map(|()| change_id)
    }
}

/// Readies a guest's calendar of invitations for a change, and gives whether it is new.
async fn open_calendar(tx: &mut Tx, feed: &Feed, guest: &Guest) -> Result<bool> {
    storing::mark_fresh(tx, feed).await?;
    storing::mark_revised(tx, feed.id).await?;
    if guest.held_in.is_some() {
        sql("UPDATE feeds SET has_twins = 1 WHERE id = $1").bind(feed.id).run(&mut *tx).await?;
    }
    let list = sql("INSERT INTO invitation_calendars (owner) VALUES ($1) ON CONFLICT DO NOTHING");
    Ok(list.bind(&guest.email).run(tx).await? > 0)
}
