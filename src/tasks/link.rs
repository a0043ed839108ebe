//! A task's side of its link to a checkbox in the wiki.
//!
//! A link remembers the state that the two last had in common. Whichever differs from that has been changed, so neither
//! is ever changed back by the other.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Status, Tasks, by_id,
    task::{Record, Stored},
    write::replace_row,
};
use crate::{
    db::{Db, On, Tx, sql},
    error::Result,
    jobs::{Job, JobKind, Party},
    people,
    time::now_millis,
};

/// The call that changes a task follows the link itself. Its job begins after this, in case that call could not.
const HEAD_START_MILLIS: i64 = 2000;

/// The owner of those jobs. A wiki that hangs so holds up no other work.
const CHECKBOXES: &str = "checkboxes:";

/// Its JSON is stored. Keeping it up to date is no change to the task, and has no entry in the log.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pub todo_id: String,
    pub page_id: String,
    /// What the wiki knows the box again by.
    pub bearings: Value,
    /// The box, when the two were last compared.
    pub is_ticked: bool,
    /// A change of the task that the box has not followed yet.
    pub wish: Option<Wish>,
    /// Why the two may differ.
    pub note: Option<String>,
    /// What the task was before it was finished, which an unticked box gives it back.
    pub earlier_status: Status,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Wish {
    /// `None` for a task that was cancelled. Its box stays as it is, and an earlier tick no longer counts.
    pub is_ticked: Option<bool>,
    /// The caller with whose rights the box is to be ticked.
    pub by: String,
    pub at: i64,
}

/// A task with a checkbox, as the work that keeps the two in step needs it.
pub struct Linked {
    pub id: i64,
    pub link: Link,
    pub status: Status,
    pub updated_at: i64,
    /// The callers whose task it is, its creator first.
    pub parties: Vec<String>,
    pub is_private: bool,
}

pub(super) async fn on_page(on: On<'_>, page_id: &str) -> Result<Vec<(i64, Record)>> {
    let select = sql("SELECT id, sort_key, body FROM tasks WHERE box_page = $1 ORDER BY id").bind(page_id);
    select.all::<Stored>(on).await?.iter().map(|stored| Ok((stored.id, stored.record()?))).collect()
}

/// Everybody's tasks whose checkboxes are on a page.
pub async fn linked_to(db: &Db, page_id: &str) -> Result<Vec<Linked>> {
    let linked = |(id, record): (i64, Record)| {
        let assignee = record.assignee.as_deref().map(people::caller_name);
        Some(Linked {
            id,
            status: record.status,
            updated_at: record.updated_at,
            is_private: record.audience().is_some(),
            parties: record.created_by.into_iter().chain(assignee).collect(),
            link: record.checkbox?,
        })
    };
    Ok(on_page(db.into(), page_id).await?.into_iter().filter_map(linked).collect())
}

/// Has the links of a page looked at soon.
pub(super) async fn follow_soon(tx: &mut Tx, page_id: &str) -> Result<()> {
    Job::new(JobKind::Checkboxes, page_id, Party::new(CHECKBOXES, None), now_millis() + HEAD_START_MILLIS)
        .queue(tx)
        .await
}

impl Record {
    /// Keeps the status that it had `before`, for the day on which its box is unticked.
    pub(super) fn remember_status(&mut self, before: &Self) {
        if let Some(link) = self.checkbox.as_mut().filter(|_| before.status != Status::Done) {
            link.earlier_status = before.status;
        }
    }

    /// Notes that the box is to follow, if the caller `by` has just changed the task's status.
    pub(super) fn wish_tick(&mut self, before: &Self, by: &str) {
        self.remember_status(before);
        let Some(link) = &mut self.checkbox else { return };
        let is_ticked = (self.status != Status::Cancelled).then_some(self.status == Status::Done);
        if self.status != before.status {
            let at = now_millis().max(link.wish.as_ref().map_or(0, |earlier| earlier.at + 1));
            (link.wish, link.note) = (Some(Wish { is_ticked, by: by.to_owned(), at }), None);
        }
    }

    /// Takes `new` for its link, which was `seen` when the page was read. A wish that has been made since stays.
    /// Gives whether there is none.
    pub(super) fn relink(&mut self, seen: &Link, new: Link) -> bool {
        let Some(link) = &mut self.checkbox else { return false };
        let is_undisturbed = link.wish == seen.wish;
        let wish = if is_undisturbed { new.wish } else { link.wish.take() };
        *link = Link { wish, earlier_status: link.earlier_status, ..new };
        is_undisturbed
    }
}

impl Tasks {
    /// Stores what has been learnt of links: for each, its task, how it was `seen`, and how it now is.
    pub async fn relink(&self, links: Vec<(i64, Link, Link)>) -> Result<()> {
        if links.is_empty() {
            return Ok(());
        }
        let mut tx = self.db.write("tasks").await?;
        for (id, seen, new) in links {
            let Some(stored) = by_id(id).optional::<Stored>(&mut tx).await? else { continue };
            let mut record = stored.record()?;
            record.relink(&seen, new);
            replace_row(&mut tx, id, Some(&record), &self.home_zone).await?;
        }
        tx.commit().await
    }
}
