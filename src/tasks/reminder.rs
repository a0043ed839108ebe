//! A task's reminder: when it is, how it moves with a habit, and the job that tells of it.

use jiff::{
    civil::{DateTime, Time, time as clock},
    tz::TimeZone,
};
use serde::{Deserialize, Serialize};

use super::{
    Status, by_id,
    lead::{Lead, put_off_to},
    task::{Record, Stored},
};
use crate::{
    db::{Db, Tx},
    error::{Error, Result},
    inbox::{self, Matter, NewItem},
    jobs::{self, Job, JobKind, Next, Party},
    people,
    time::{self, Origin, Phrase, Shape, When},
};

/// For a reminder that names only a day.
const USUAL_TIME: Time = clock(9, 0, 0, 0);

/// A time this little in the past is taken for "now", which takes a moment to get here.
const SLACK_SECONDS: i64 = 60;

/// Its JSON is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Reminder {
    pub at: i64,
    /// The same by the clock of whoever set it. A habit's later turns go by this, so that an hour that is skipped once, or
    /// a reminder that is put off once, does not shift them.
    wall: DateTime,
    zone: Option<String>,
}

impl Reminder {
    fn new(at: i64, zone: &TimeZone) -> Self {
        Self { at, wall: zone.to_datetime(time::timestamp(at)), zone: zone.iana_name().map(str::to_owned) }
    }

    /// The reminder that lies as far from the due time `new` as this one does from `old`.
    fn following(&self, old: When, new: When, usual_zone: &TimeZone) -> Self {
        let zone = time::zone_argument(self.zone.as_deref(), usual_zone).unwrap_or(usual_zone.clone());
        let wall_of = |due: When| match (old, new, due) {
            (When::At(_), When::At(_), When::At(at)) => time::wall_seconds(zone.to_datetime(time::timestamp(at))),
            _ => time::wall_seconds(due.day(&zone).into()),
        };
        let wall = time::wall(time::wall_seconds(self.wall) + wall_of(new) - wall_of(old));
        if wall == self.wall { self.clone() } else { Self { at: time::instant(wall, &zone), wall, ..self.clone() } }
    }
}

impl Record {
    /// When the words `text` mean. A time alone keeps the day of the reminder, or else of the task.
    fn read_reminder(&self, text: &str, zone: &TimeZone) -> Result<When> {
        let (phrase, now) = (Phrase { field: "remind_at", text, zone }, time::now_seconds());
        if let Some(lead) = Lead::read(text) {
            let due = self.due.ok_or_else(|| Error::field("remind_at", "the task has no `due` to count from"))?;
            return lead.before(due, phrase);
        }
        let old = self.reminder.as_ref().map(|reminder| When::At(reminder.at));
        if phrase.shape() != Shape::Clock {
            return phrase.read_as_due(old.filter(|old| old.start(zone) > now));
        }
        let today = time::now(zone).date();
        let kept_day = [old, self.due].into_iter().flatten().map(|when| when.day(zone)).find(|day| *day >= today);
        let on = |day| phrase.read(Origin::At(When::Day(day)));
        let first = on(kept_day.unwrap_or(today))?;
        let is_free = self.habit.is_none() && self.due.is_none_or(|due| due.day(zone) != today);
        if is_free && first.start(zone) < now - SLACK_SECONDS {
            on(today.tomorrow().unwrap_or(today))
        } else {
            Ok(first)
        }
    }

    /// Reads the argument `remind_at`, and gives a warning if the result may not be what was meant.
    pub(super) fn set_reminder(&mut self, text: &str, zone: &TimeZone) -> Result<Option<String>> {
        let put_off = put_off_to(text);
        let (when, now) = (self.read_reminder(put_off.unwrap_or(text), zone)?, time::now_seconds());
        let at = match when {
            When::Day(day) => time::instant(day.to_datetime(USUAL_TIME), zone),
            When::At(at) => at,
        };
        // A habit has further turns to remind of.
        if at < now - SLACK_SECONDS && self.habit.is_none() {
            return Err(Error::field(
                "remind_at",
                format!("{} has passed; give a later time", When::At(at).label(zone)),
            ));
        }
        if let Some(usual) = self.reminder.as_mut().filter(|_| self.habit.is_some() && put_off.is_some()) {
            usual.at = at;
            return Ok(None);
        }
        self.reminder = Some(Reminder::new(at, zone));
        let is_before_it = |due: &When| match due {
            When::Day(day) => *day < When::At(at).day(zone),
            When::At(due) => *due < at,
        };
        let missed = self.due.filter(is_before_it).filter(|due| self.habit.is_some() || due.start(zone) > now);
        Ok(missed.map(|due| {
            format!("its reminder, {}, comes after it is due, {}", When::At(at).label(zone), due.label(zone))
        }))
    }

    /// Moves a habit's reminder as its due time has moved from `old`.
    pub(super) fn move_reminder(&mut self, old: Option<When>, zone: &TimeZone) {
        if let (Some(reminder), Some(_), Some(old), Some(new)) = (&mut self.reminder, &self.habit, old, self.due) {
            *reminder = reminder.following(old, new, zone);
        }
    }

    /// The instants at which it reminds, in order. A habit that is not done goes on reminding at each turn.
    pub(super) fn reminders(&self, zone: &TimeZone) -> impl Iterator<Item = i64> {
        let reminder = self.reminder.as_ref().filter(|_| Status::OPEN.contains(&self.status));
        let turn_after = move |due: &When| {
            let habit = self.habit.as_ref()?;
            let clock = habit.clock(zone);
            habit.next_turn(self.due?, due.day(&clock), &clock)
        };
        let later_turns = std::iter::successors(reminder.and(self.due), turn_after).skip(1);
        let later = later_turns.filter_map(move |turn| Some(reminder?.following(self.due?, turn, zone).at));
        let first = reminder.map(|reminder| reminder.at);
        first.into_iter().chain(later.filter(move |at| Some(*at) > first))
    }

    /// The latest of them up to the second `until`. A habit's next reminder takes the place of the one before.
    pub(super) fn last_reminder(&self, until: i64, zone: &TimeZone) -> Option<i64> {
        self.reminders(zone).take_while(|at| *at <= until).last()
    }

    /// The caller who is reminded.
    pub(super) fn holder(&self) -> String {
        let creator = || self.created_by.clone().unwrap_or_default();
        self.assignee.as_deref().map_or_else(creator, people::caller_name)
    }
}

/// Gives the task's job the time of its next reminder. One that is unchanged keeps its job, which may be overdue.
pub(super) async fn reschedule(tx: &mut Tx, id: i64, states: [Option<&Record>; 2], zone: &TimeZone) -> Result<()> {
    let first_two =
        |record: Option<&Record>| Vec::from_iter(record.into_iter().flat_map(|it| it.reminders(zone).take(2)));
    if first_two(states[0]) == first_two(states[1]) {
        return Ok(());
    }
    let earliest = time::now_seconds() - SLACK_SECONDS;
    match states[1].and_then(|record| Some((record, record.reminders(zone).find(|at| *at >= earliest)?))) {
        Some((record, at)) => {
            Job::new(JobKind::Reminder, id, Party::new(&record.holder(), None), at * 1000).queue(tx).await
        }
        None => jobs::cancel(tx, JobKind::Reminder, id).await,
    }
}

/// The work of a task's job. Of the reminders that a habit has missed, only the last is given.
pub async fn remind(db: &Db, id: i64, zone: &TimeZone) -> Result<Next> {
    let mut tx = db.write("tasks").await?;
    let Some(stored) = by_id(id).optional::<Stored>(&mut tx).await? else { return Ok(Next::Done) };
    let (record, now) = (stored.record()?, time::now_seconds());
    if let Some(at) = record.last_reminder(now, zone) {
        let item = NewItem::new(&record.holder(), Matter::TaskReminder { task: id, at });
        inbox::post(&mut tx, vec![item.because(format!("task {id} at {at}"))]).await?;
    }
    tx.commit().await?;
    Ok(record.reminders(zone).find(|at| *at > now).map_or(Next::Done, Next::At))
}
