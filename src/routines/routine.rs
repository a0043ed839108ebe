//! One routine, and when it is next due.
//!
//! It stores a time of day and the last day that it has served, and no instant. So it follows its owner's zone, and runs
//! once on a day on which the clocks skip or repeat its time.

use jiff::{
    civil::{Date, Time},
    tz::TimeZone,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    changes::Side,
    error::{Error, Result},
    text,
    time::{self, When, repeat::Cadence},
};

const USUAL_BRIEFING: (&str, &str) = ("weekdays", "08:00");

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RoutineKind {
    Briefing,
    Prompt,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Running,
    Done,
    /// It paused for approval.
    Paused,
    Skipped,
    Failed,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    /// In seconds.
    pub at: i64,
    pub outcome: Outcome,
    /// Why it was skipped, or failed.
    pub detail: Option<String>,
    pub conversation_id: Option<String>,
}

impl Run {
    pub fn now(outcome: Outcome, detail: Option<String>) -> Self {
        Self { at: time::now_seconds(), outcome, detail, conversation_id: None }
    }
}

/// Changes to make. `None` leaves a field as it is.
#[derive(Default)]
pub struct Edit {
    pub kind: Option<RoutineKind>,
    pub repeat: Option<String>,
    pub at: Option<String>,
    pub prompt: Option<String>,
    pub may_write: Option<bool>,
    pub paused: Option<bool>,
}

/// The JSON in `routines.body`. New fields need a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Routine {
    pub name: String,
    /// The caller who last set it, and as whom it runs.
    pub maker: String,
    /// A briefing has none.
    pub prompt: Option<String>,
    pub may_write: bool,
    /// As the user wrote it.
    pub repeat: String,
    pub cadence: Cadence,
    pub at: Time,
    /// Why it does not run, while it does not.
    pub pause: Option<String>,
    /// The second at which its schedule began. No earlier turn is owed.
    since: i64,
    /// The day of the last turn that has been run or skipped.
    pub served: Option<Date>,
    pub last_run: Option<Run>,
    /// How many runs in a row have failed.
    pub failures: u32,
}

impl Routine {
    /// What `edit` makes of the routine that has this name, if there is one.
    pub fn edited(earlier: Option<&Self>, name: &str, maker: &str, edit: Edit, zone: &TimeZone) -> Result<Self> {
        let prompt = Self::prompt_after(earlier, &edit)?;
        let usual = |field: &str, value: &'static str| match prompt {
            None => Ok(value),
            Some(_) => {
                Err(Error::field(field, "a new prompt needs both `repeat` and `at`, such as `fridays` and `16:00`"))
            }
        };
        let at = match (&edit.at, earlier) {
            (Some(text), _) => time::clock_time("at", text)?,
            (None, Some(earlier)) => earlier.at,
            (None, None) => time::clock_time("at", usual("at", USUAL_BRIEFING.1)?)?,
        };
        let repeat = match (&edit.repeat, earlier) {
            (Some(text), _) => text.trim(),
            (None, Some(earlier)) => &earlier.repeat,
            (None, None) => usual("repeat", USUAL_BRIEFING.0)?,
        };
        let cadence = match earlier.filter(|earlier| earlier.repeat == repeat) {
            Some(earlier) => earlier.cadence.clone(),
            None => {
                Cadence::start(repeat, time::now(zone).date(), "routine").map_err(|it| Error::field("repeat", it))?
            }
        };
        let pause = match edit.paused {
            Some(is_paused) => is_paused.then(|| "you paused it".to_owned()),
            None => earlier.and_then(|earlier| earlier.pause.clone()),
        };
        // A new schedule, or the end of a pause, owes nothing for the time before it.
        let going_on = earlier.filter(|it| it.at == at && it.cadence == cadence && it.pause.is_none());
        Ok(Self {
            name: earlier.map_or(name, |earlier| &earlier.name).to_owned(),
            maker: maker.to_owned(),
            may_write: prompt.is_some() && edit.may_write.or(earlier.map(|earlier| earlier.may_write)) == Some(true),
            prompt,
            repeat: repeat.to_owned(),
            cadence,
            at,
            pause,
            since: going_on.map_or_else(time::now_seconds, |earlier| earlier.since),
            served: going_on.and_then(|earlier| earlier.served),
            last_run: earlier.and_then(|earlier| earlier.last_run.clone()),
            failures: going_on.map_or(0, |earlier| earlier.failures),
        })
    }

    fn prompt_after(earlier: Option<&Self>, edit: &Edit) -> Result<Option<String>> {
        let blank = || Error::field("prompt", "say what the routine is to do");
        let given = edit.prompt.as_deref().map(|prompt| text::non_empty(prompt).ok_or_else(blank)).transpose()?;
        let prompt = match edit.kind {
            Some(RoutineKind::Briefing) if given.is_some() => {
                return Err(Error::field("prompt", "a briefing has none; leave it out, or use the kind `prompt`"));
            }
            Some(RoutineKind::Briefing) => None,
            _ => given.or_else(|| earlier?.prompt.clone()),
        };
        match prompt {
            None if edit.kind == Some(RoutineKind::Prompt) => Err(blank()),
            None if edit.may_write == Some(true) => Err(Error::field("may_write", "a briefing only reads")),
            prompt => Ok(prompt),
        }
    }

    pub fn kind(&self) -> RoutineKind {
        if self.prompt.is_some() { RoutineKind::Prompt } else { RoutineKind::Briefing }
    }

    pub fn time_of_day(&self) -> String {
        self.at.strftime(if self.at.second() == 0 { "%H:%M" } else { "%H:%M:%S" }).to_string()
    }

    /// The turns that it still owes, each as its day and its instant.
    pub fn turns(&self, zone: &TimeZone) -> impl Iterator<Item = (Date, i64)> {
        let eve = When::At(self.since).day(zone).yesterday().unwrap_or_default();
        let done = self.served.map_or(eve, |served| served.max(eve));
        let first = if done < self.cadence.first { Some(self.cadence.first) } else { self.cadence.day_after(done) };
        let days = std::iter::successors(first.filter(|_| self.pause.is_none()), |day| self.cadence.day_after(*day));
        days.map(|day| (day, time::instant(day.to_datetime(self.at), zone))).filter(|(_, at)| *at > self.since)
    }

    /// As a preview shows it.
    pub fn fields(&self) -> Side {
        let yes_or_no = |holds: bool| if holds { "yes" } else { "no" };
        let mut side = Side::default();
        side.add_field("repeat", &self.cadence.in_words());
        side.add_field("at", &self.time_of_day());
        side.add_field("paused", yes_or_no(self.pause.is_some()));
        if let Some(prompt) = &self.prompt {
            side.add_field("may_write", yes_or_no(self.may_write));
            side.add_field("prompt", prompt);
        }
        side
    }
}
