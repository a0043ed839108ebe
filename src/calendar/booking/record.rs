//! One change to a calendar, as the change log keeps it. Its JSON is a stored format, so new fields need a default.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    calendar::{Feed, meetings::Invitation},
    changes::{Inverse, NewChange, Side, TargetKind},
    db::Query,
    error::{Error, Result},
    ical::write::{self, Setting, invitations},
    sources::writable::Object,
};

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// In the order in which they are sent. The first is the event that the caller is shown.
    pub steps: Vec<ObjectWrite>,
    /// The instant from which the change bears on the event, and that occurrence's start before the change.
    pub from: i64,
    pub was_from: i64,
    /// The key of that occurrence, which tells it from another that starts then.
    #[serde(default)]
    pub key: Option<i64>,
    /// Whether it bears on that one occurrence alone.
    pub is_one_occurrence: bool,
    /// Whether it takes the occurrence at `from` away.
    pub removes: bool,
    pub warnings: Vec<String>,
}

/// A record that has not been sent, with the words for it.
pub struct Draft {
    pub record: Record,
    /// As an order, and in the past tense.
    pub verb: [&'static str; 2],
    /// What follows the verb in a summary.
    pub subject: String,
    pub title: String,
    /// Arguments that fix what the call left to the moment at which it runs.
    pub pinned: Map<String, Value>,
}

pub fn new_uid() -> String {
    uuid::Uuid::new_v4().to_string()
}

/// What happens to one object. `None` means that it does not exist.
#[derive(Clone, Serialize, Deserialize)]
pub struct ObjectWrite {
    pub name: String,
    /// The ETag of `before`.
    pub etag: Option<String>,
    pub before: Option<String>,
    /// As it was sent, and once it has arrived, as the server keeps it.
    pub after: Option<String>,
    /// Another write of ours was taken under the same ETag, so this one never was, whatever the object now looks like.
    #[serde(default)]
    pub is_forestalled: bool,
    /// It was sent again while an earlier request for it could still arrive.
    #[serde(default)]
    pub was_sent_twice: bool,
    /// Set where the object is a meeting, or becomes one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invitation: Option<Invitation>,
}

/// What an object's present state says of a step.
#[derive(PartialEq)]
pub enum Sign {
    NotYet,
    Done,
    /// Somebody else has written, before us or after.
    Different,
}

impl ObjectWrite {
    pub fn new(name: String, stored: Option<Object>, after: Option<String>) -> Self {
        let (etag, before) = stored.map(|object| (object.etag, object.body)).unzip();
        Self { name, etag, before, after, is_forestalled: false, was_sent_twice: false, invitation: None }
    }

    /// Whether `current` is what this step left, apart from stamps and layout.
    pub fn left(&self, current: Option<&Object>) -> bool {
        match (&self.after, current) {
            (Some(after), Some(current)) => write::says_the_same(after, &current.body),
            (after, current) => after.is_none() && current.is_none(),
        }
    }

    pub fn sign(&self, current: Option<&Object>) -> Sign {
        // Nobody else picks the name of a new object, so if it is there, we made it.
        let is_made = self.before.is_none() && current.is_some();
        if self.is_forestalled {
            Sign::Different
        } else if current.map(|object| &object.etag) == self.etag.as_ref() {
            Sign::NotYet
        } else if is_made || self.left(current) {
            Sign::Done
        } else {
            Sign::Different
        }
    }

    /// Whether this step took effect before somebody else made `current` of it. It is one of two, so it moves the end
    /// of a series, and it did if the series now ends nearer to its new end than to its old one.
    pub fn shows_through(&self, current: Option<&Object>, feed: &Feed) -> bool {
        const MOST_FOLLOWED: usize = 20_000;
        let Some(current) = current.filter(|_| !self.is_forestalled) else { return false };
        let setting = Setting { feed_zone: feed.settings.timezone.clone(), ..Setting::nobodys() };
        let last_start = |body: Option<&str>| {
            let object = write::Object::open(body?, &setting).ok()??;
            object.first_occurrences(MOST_FOLLOWED).last().map(|last| last.key)
        };
        match [self.before.as_deref(), self.after.as_deref(), Some(&current.body)].map(last_start) {
            [Some(before), Some(after), Some(now)] => now.abs_diff(after) < now.abs_diff(before),
            _ => false,
        }
    }

    /// The step that takes this one back, from the state `current`.
    pub fn reversed(&self, current: Option<Object>, feed: &Feed) -> Self {
        let now = current.as_ref().map(|object| object.body.as_str());
        let sender = self.is_mailed(feed).then(|| feed.owner_addresses());
        let restored = self.before.as_deref().map(|before| write::restore(before, now, sender.as_deref()));
        Self::new(self.name.clone(), current, restored)
    }

    pub fn is_mailed(&self, feed: &Feed) -> bool {
        feed.sends_mail() && !self.recipients(feed).is_empty() && self.is_news(&feed.owner_addresses())
    }

    /// Whether others have anything to learn from it.
    pub fn is_news(&self, owner: &[String]) -> bool {
        match (&self.before, &self.after) {
            (Some(before), Some(after)) => invitations::is_news(before, after, owner),
            (before, after) => before != after,
        }
    }

    pub fn recipients(&self, feed: &Feed) -> BTreeSet<String> {
        let owner = feed.owner_addresses();
        self.before.iter().chain(&self.after).flat_map(|body| invitations::recipients(body, &owner)).collect()
    }
}

impl Record {
    /// How the log has it.
    pub fn entry(&self, summary: String, feed: &Feed) -> Result<NewChange> {
        let setting = Setting { feed_zone: feed.settings.timezone.clone(), ..Setting::nobodys() };
        let series = |body: Option<&String>| Some(write::Object::open(body?, &setting).ok()??.series);
        // The last step is to the event that the caller named. A series that is divided has its new part before it.
        let named = self.steps.last();
        let before = series(named.and_then(|step| step.before.as_ref()));
        let after = series(named.and_then(|step| step.after.as_ref()));
        let fields = before.as_ref().zip(after.as_ref()).map(|(before, after)| after.fields_changed_since(before));
        let entry = NewChange::undoable(summary, TargetKind::Event.with_key(feed.id), self)?;
        Ok(entry.of_event(after.or(before).map(|series| series.uid)).changing(fields.unwrap_or_default()))
    }

    /// Its events before and after, for a diff.
    pub fn sides(&self) -> [Side; 2] {
        let [mut before, mut after] = <[Side; 2]>::default();
        for step in &self.steps {
            step.before.iter().for_each(|body| write::add_for_diff(&mut before, body));
            step.after.iter().for_each(|body| write::add_for_diff(&mut after, body));
        }
        [before, after]
    }

    pub fn invitations(&self) -> impl Iterator<Item = &Invitation> {
        self.steps.iter().filter_map(|step| step.invitation.as_ref())
    }

    /// What is stored here when it has taken effect.
    pub fn consequences(&self) -> Result<Vec<Query>> {
        let (mut statements, is_divided) = (vec![], self.steps.len() > 1);
        for invitation in self.invitations() {
            statements.extend(invitation.statements()?);
            statements.push(invitation.noting_its_editor(is_divided)?);
        }
        Ok(statements)
    }

    /// Everybody whom the change concerns, other than the calendar's owner.
    pub fn recipients(&self, feed: &Feed) -> BTreeSet<String> {
        self.steps.iter().filter(|step| step.before != step.after).flat_map(|step| step.recipients(feed)).collect()
    }
}

impl Inverse for Record {
    fn from_states(_: &str, _: Option<&str>, _: Option<&str>) -> Result<Self> {
        Err(Error::internal("a change to an event has no record"))
    }
}
