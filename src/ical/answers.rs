//! One guest's answers to a meeting, which stand until the time that they were given for changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Budget, Details, Occurrence, Series, Span};
use crate::{
    config::Limits,
    text,
    time::{self, DAY, Window},
};

/// For how many dates answers are kept when a series gains others. Each becomes an exception in the guest's copy.
const MOST_KEPT: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Answer {
    #[default]
    NeedsAction,
    Accepted,
    Tentative,
    Declined,
    Delegated,
}

impl Answer {
    /// That of the attendee with this lower-case address.
    pub fn stated_in(details: &Details, email: &str) -> Self {
        details.response_of(&[email.to_owned()]).and_then(|answer| answer.parse().ok()).unwrap_or_default()
    }

    /// As results give it, such as `needs-action`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Its JSON is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answers {
    usual: Answer,
    /// Those that differ from it, by the key of their occurrence.
    own: BTreeMap<i64, Answer>,
}

/// Which occurrences of a meeting have a time that an earlier version did not give them.
pub enum NewTimes {
    /// The series itself has moved or has gained dates, and only these occurrences are as they were.
    AllBut(BTreeSet<i64>),
    Of(BTreeSet<i64>),
}

impl Answers {
    pub fn all(usual: Answer) -> Self {
        Self { usual, own: BTreeMap::new() }
    }

    /// What `series` says of the attendee with this lower-case address.
    pub fn stated_in(series: &Series, email: &str) -> Self {
        let usual = series.master.as_ref().map(|master| Answer::stated_in(&master.details, email));
        let mut answers = Self::all(usual.unwrap_or_default());
        for instance in series.overrides.iter().filter(|instance| !instance.cancelled) {
            answers.set(instance.key, Answer::stated_in(&instance.details, email));
        }
        answers
    }

    /// The answer to the series.
    pub fn usual(&self) -> Answer {
        self.usual
    }

    pub fn of(&self, key: i64) -> Answer {
        self.own.get(&key).copied().unwrap_or(self.usual)
    }

    /// The keys of the occurrences that have an answer of their own.
    pub fn own_keys(&self) -> impl Iterator<Item = i64> {
        self.own.keys().copied()
    }

    pub fn set(&mut self, key: i64, answer: Answer) {
        if answer == self.usual {
            self.own.remove(&key);
        } else {
            self.own.insert(key, answer);
        }
    }

    /// An answer that `earlier` did not have, with the key of its occurrence unless it is to all.
    pub fn given_since(&self, earlier: &Self) -> Option<(Option<i64>, Answer)> {
        let to_one = self.own_keys().chain(earlier.own_keys()).map(|key| (Some(key), self.of(key), earlier.of(key)));
        let mut all = [(None, self.usual, earlier.usual)].into_iter().chain(to_one);
        all.find(|(_, now, before)| now != before && *now != Answer::NeedsAction).map(|(key, now, _)| (key, now))
    }

    pub fn ask_again(&mut self, times: &NewTimes) {
        match times {
            NewTimes::AllBut(keys) => {
                let earlier = std::mem::take(self);
                keys.iter().for_each(|key| self.set(*key, earlier.of(*key)));
            }
            NewTimes::Of(keys) => keys.iter().for_each(|key| self.set(*key, Answer::NeedsAction)),
        }
    }

    /// Takes over whatever another calendar has changed: it said `before`, and says `now`.
    pub fn adopt(&mut self, before: &Self, now: &Self) {
        if before.usual != now.usual {
            return self.clone_from(now);
        }
        for key in before.own_keys().chain(now.own_keys()).filter(|key| before.of(*key) != now.of(*key)) {
            self.set(key, now.of(key));
        }
    }

    /// The same, but for answers that the other calendar has only voided. Servers void those to a whole series when its
    /// rule changes, even for the dates that stay.
    pub fn adopt_given(&mut self, before: &Self, now: &Self) {
        if before.usual != now.usual && now.usual != Answer::NeedsAction {
            return self.clone_from(now);
        }
        for key in before.own_keys().chain(now.own_keys()).filter(|key| before.of(*key) != now.of(*key)) {
            if now.of(key) != Answer::NeedsAction {
                self.set(key, now.of(key));
            }
        }
    }
}

impl Series {
    /// How many occurrences stand for a series when two versions of it are compared.
    pub const SAMPLED: usize = 1000;

    /// Its coming occurrences, or if it has none, its first.
    pub fn sample(&self) -> Vec<Occurrence<'_>> {
        let always = Window::all_time(&TimeZone::UTC);
        let first_in = |window: &Window| {
            let mut budget = Budget::new(&Limits::default());
            budget.per_series = Self::SAMPLED;
            self.expand(window, &mut budget).0
        };
        let coming = first_in(&Window { from: time::now_millis() / 1000 - DAY, ..always.clone() });
        if coming.is_empty() { first_in(&always) } else { coming }
    }

    /// A number that differs once its rules, or the dates that it adds or leaves out, do.
    pub fn pattern(&self) -> i64 {
        text::fingerprint(format!("{:?}", self.repeats()))
    }

    /// Whether the occurrence `key` has been changed or left out by itself.
    fn is_an_exception(&self, key: i64) -> bool {
        self.is_overridden(key) || self.repeating().is_some_and(|(master, repeats)| repeats.excludes(master, key))
    }

    pub fn new_times_since(&self, earlier: &Self) -> NewTimes {
        let sample = self.sample();
        let (Some(first), Some(last)) = (sample.first(), sample.last()) else {
            return NewTimes::AllBut(BTreeSet::new());
        };
        let window = Window { from: first.span.start - DAY, to: last.span.start + DAY, zone: TimeZone::UTC };
        let (known, _) = earlier.expand(&window, &mut Budget::new(&Limits::default()));
        let known: HashMap<i64, Span> = known.iter().map(|occurrence| (occurrence.key, occurrence.span)).collect();

        let (mut kept, mut new) = (BTreeSet::new(), BTreeSet::new());
        for Occurrence { key, span, .. } in &sample {
            if known.get(key) == Some(span) { &mut kept } else { &mut new }.insert(*key);
        }
        if new.iter().all(|key| self.is_overridden(*key) || earlier.is_an_exception(*key)) {
            return NewTimes::Of(new);
        }
        NewTimes::AllBut(if kept.len() <= MOST_KEPT { kept } else { BTreeSet::new() })
    }
}
