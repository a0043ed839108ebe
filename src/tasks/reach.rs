//! Who could read what a write puts in a task, and whose task it changes.

use std::collections::BTreeSet;

use super::{Edit, Status, TaskRequest, task::Record};
use crate::{
    changes::Readers,
    people::{self, Viewer},
    text::quote,
};

impl TaskRequest {
    /// Whether it holds anything but choices from a short list, such as a status. Even a date can stand for a number.
    pub(super) fn carries_words(&self) -> bool {
        match self {
            Self::Create(_) | Self::Import { .. } => true,
            Self::Update(_, Edit { title, description, due, remind_at, area, repeat, event, page_id, comment, .. }) => {
                [title, description, due, remind_at, area, repeat, page_id].into_iter().any(Option::is_some)
                    || event.is_some()
                    || comment.is_some()
            }
            Self::Delete(_) | Self::Revert(_) | Self::Follow { .. } => false,
        }
    }
}

impl Record {
    pub(super) fn readers(&self) -> Readers {
        self.audience().map_or(Readers::Everyone, |all| Readers::People(all.into_iter().map(str::to_owned).collect()))
    }

    /// Says who could see it as `later`, and cannot now.
    pub(super) fn widening(&self, later: &Self) -> Option<String> {
        let (now, title) = (self.audience()?, quote(&self.title));
        let newcomer = match later.audience() {
            Some(emails) => emails.into_iter().find(|email| !now.contains(email))?,
            None => "everyone",
        };
        Some(format!("It lets {newcomer} see the private task {title}."))
    }

    /// Says whose work the viewer would overwrite by making it `later`, or by deleting it. `changed` names the fields.
    ///
    /// Its creator and its assignee share a task. Either moves it along without asking, but does not rewrite it, cancel
    /// it, hide it or give it to another.
    pub(super) fn trespass(&self, later: Option<&Self>, changed: &[&str], viewer: &Viewer) -> Option<String> {
        // All services count as one, and have no email.
        let parties: BTreeSet<Option<&str>> =
            [self.creator_email()].into_iter().chain(self.assignee.as_deref().map(Some)).collect();
        let other = parties.iter().rfind(|party| **party != viewer.email())?;
        let is_for_anybody = self.assignee.is_none() && self.creator_email().is_none();
        let overwrites = |field: &&str| match *field {
            "comment" => false,
            "title" | "private" => true,
            "description" => self.description.is_some(),
            "status" if later.is_some_and(|later| later.status == Status::Cancelled) => true,
            "assignee" => self.assignee.is_some(),
            _ => !parties.contains(&viewer.email()) && !is_for_anybody,
        };
        let whose = other.or(self.created_by.as_deref().map(people::shown_name)).unwrap_or("a service");
        let tie = if self.assignee.as_deref() == Some(whose) { "is assigned to" } else { "was made by" };
        (later.is_none() || changed.iter().any(overwrites))
            .then(|| format!("The task {} {tie} {whose}.", quote(&self.title)))
    }
}
