//! One person, and the viewer that every read is bound to.

use std::sync::Arc;

use jiff::{civil::Date, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_width::UnicodeWidthChar;

use crate::{
    error::{Error, Result},
    text,
    time::{self, Hours, Stretch, When, Window},
};

/// Starts a person's name as a caller. No token's name has a colon, so no service can pass for them.
const CALLER_PREFIX: &str = "person:";

const MOST_AWAY_WORDS: usize = 20;
const LONGEST_AWAY_WORD: usize = 40;

/// The name under which a person's changes and conversations are stored.
pub fn caller_name(email: &str) -> String {
    format!("{CALLER_PREFIX}{email}")
}

/// The email in a caller's name, unless the caller is a service.
pub fn email_of(caller_name: &str) -> Option<&str> {
    caller_name.strip_prefix(CALLER_PREFIX)
}

/// A caller's name as results show it: a person's email, or a token's name.
pub fn shown_name(caller_name: &str) -> &str {
    email_of(caller_name).unwrap_or(caller_name)
}

/// Before which of their meetings somebody is reminded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MeetingReminders {
    #[default]
    Off,
    Alarms,
    All,
}

fn usual_reminder_minutes() -> u16 {
    10
}

/// The JSON in `people.profile`. New fields need a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub name: String,
    /// `None` follows the server's.
    pub timezone: Option<String>,
    pub hours: Hours,
    /// Whether an event goes to a team's calendar only when they say so. Those who were added before this rule keep
    /// the default that they know.
    #[serde(default)]
    pub books_privately: bool,
    /// Whether they have no calendar elsewhere, so that an empty one here means that they are free.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub built_in_only: bool,
    /// An all-day event of theirs with one of these in its title is an absence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub away_words: Vec<String>,
    #[serde(default)]
    pub meeting_reminders: MeetingReminders,
    /// How long before a meeting that has no alarm of its own.
    #[serde(default = "usual_reminder_minutes")]
    pub reminder_minutes: u16,
}

impl Profile {
    pub fn new(email: &str) -> Self {
        Self {
            name: email.to_owned(),
            timezone: None,
            hours: Hours::default(),
            books_privately: true,
            built_in_only: false,
            away_words: vec![],
            meeting_reminders: MeetingReminders::Off,
            reminder_minutes: usual_reminder_minutes(),
        }
    }

    /// Whether `title` has one of their words for an absence, and not just as a part of another word.
    pub fn says_away(&self, title: &str) -> bool {
        let title = text::fold(title);
        // Chinese and Japanese put no spaces between words.
        let joins = |neighbour: Option<char>| neighbour.is_some_and(|c| text::is_word_part(c) && c.width() != Some(2));
        self.away_words.iter().map(|word| text::fold(word)).any(|word| {
            let is_whole =
                |at: usize| !joins(title[..at].chars().last()) && !joins(title[at + word.len()..].chars().next());
            title.match_indices(&word).any(|(at, _)| is_whole(at))
        })
    }
}

/// Changes to a profile. What is left out stays.
#[derive(Default)]
pub struct ProfileEdit {
    pub name: Option<String>,
    pub timezone: Option<String>,
    pub work_start: Option<String>,
    pub work_end: Option<String>,
    pub work_days: Vec<String>,
    pub built_in_only: Option<bool>,
    pub away_words: Option<Vec<String>>,
    pub meeting_reminders: Option<MeetingReminders>,
    pub reminder_minutes: Option<u16>,
}

impl ProfileEdit {
    pub fn apply(&self, mut profile: Profile) -> Result<Profile> {
        if let Some(name) = &self.name {
            let name = text::non_empty(&text::printable_line(name)).filter(|name| name.chars().count() <= 100);
            profile.name = name.ok_or_else(|| Error::field("name", "give from 1 to 100 characters"))?;
        }
        if let Some(name) = &self.timezone {
            let zone = time::zone(name).map_err(|problem| Error::field("timezone", problem))?;
            profile.timezone = Some(time::zone_name(&zone).to_owned());
        }
        profile.hours = profile.hours.with(self.work_start.as_deref(), self.work_end.as_deref(), &self.work_days)?;
        profile.built_in_only = self.built_in_only.unwrap_or(profile.built_in_only);
        // Whoever says how long before a meeting wants to be reminded of it.
        let implied = self.reminder_minutes.map(|_| MeetingReminders::All);
        profile.meeting_reminders = self.meeting_reminders.or(implied).unwrap_or(profile.meeting_reminders);
        profile.reminder_minutes = self.reminder_minutes.unwrap_or(profile.reminder_minutes);
        if let Some(words) = &self.away_words {
            profile.away_words = words.iter().filter_map(|word| text::non_empty(&text::printable_line(word))).collect();
            if words.len() > MOST_AWAY_WORDS
                || profile.away_words.iter().any(|word| word.chars().count() > LONGEST_AWAY_WORD)
            {
                let problem = format!("give up to {MOST_AWAY_WORDS}, of up to {LONGEST_AWAY_WORD} characters each");
                return Err(Error::field("away_words", problem));
            }
        }
        Ok(profile)
    }
}

#[derive(Debug)]
pub struct Person {
    pub email: String,
    pub profile: Profile,
    pub zone: TimeZone,
    /// Their DocMost user's id and sealed session.
    pub wiki_account: Option<(String, String)>,
}

impl Person {
    /// Their shift on a day, or all of it if they have none. Somebody who is out for less than this is not away that day.
    pub fn working_time(&self, day: Date) -> Stretch {
        let day = Window::days(When::Day(day), 1, &self.zone);
        self.profile.hours.shifts(&day).first().copied().unwrap_or((day.from, day.to))
    }
}

/// Who is looking: a person, or a service.
#[derive(Clone)]
pub struct Viewer {
    pub person: Option<Arc<Person>>,
    pub zone: TimeZone,
}

impl Viewer {
    pub fn service(zone: &TimeZone) -> Self {
        Self { person: None, zone: zone.clone() }
    }

    pub fn of(person: &Arc<Person>) -> Self {
        Self { zone: person.zone.clone(), person: Some(person.clone()) }
    }

    pub fn email(&self) -> Option<&str> {
        self.person.as_ref().map(|person| person.email.as_str())
    }

    /// Tells a model who is asking. A name is its owner's own text, so it stands in quotes.
    pub fn introduction(&self) -> String {
        let who = match &self.person {
            Some(person) => format!("The user is {:?}, {}.", person.profile.name, person.email),
            None => "The user is not known by name, so `me` means nobody.".to_owned(),
        };
        format!("{who} The user's time zone is {}.", time::zone_name(&self.zone))
    }

    pub fn hours(&self) -> Hours {
        self.person.as_ref().map(|person| person.profile.hours.clone()).unwrap_or_default()
    }
}
