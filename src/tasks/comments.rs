//! Talk on a task, and whom a comment concerns.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::task::Record;
use crate::{
    error::{Error, Result},
    inbox::{Matter, NewItem},
    people, text, time,
};

/// A task's comments are read and written with it.
pub const MOST_COMMENTS: usize = 200;
pub const COMMENT_CHARS: usize = 10_000;

/// Its JSON is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Remark {
    /// A caller's name.
    pub by: String,
    /// In milliseconds. No two of one task have the same.
    pub at: i64,
    pub text: String,
}

#[derive(Clone)]
pub struct NewComment {
    pub text: String,
    /// The emails of the people whom it mentions.
    pub mentions: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Comment {
    /// A person's email, or a token's name.
    author: String,
    at: String,
    text: String,
}

impl Remark {
    pub fn show(self, zone: &TimeZone) -> Comment {
        Comment { author: people::shown_name(&self.by).to_owned(), at: time::recorded(self.at, zone), text: self.text }
    }
}

impl Record {
    pub(super) fn add_comment(&mut self, by: &str, text: &str, at: i64) -> Result<()> {
        let text =
            text::non_empty(&text::printable(text)).ok_or_else(|| Error::field("comment", "must not be blank"))?;
        if text.chars().count() > COMMENT_CHARS {
            return Err(Error::field("comment", format!("it can have at most {COMMENT_CHARS} characters")));
        }
        if self.comments.len() >= MOST_COMMENTS {
            let problem = format!("a task can have {MOST_COMMENTS} comments; go on in a subtask or on a wiki page");
            return Err(Error::field("comment", problem));
        }
        let at = at.max(self.comments.last().map_or(0, |last| last.at + 1));
        self.comments.push(Remark { by: by.to_owned(), at, text });
        Ok(())
    }

    /// A warning for each of the people with these emails who cannot see a comment on it.
    pub(super) fn shuts_out(&self, mentions: &[String]) -> Vec<String> {
        let outsiders = mentions.iter().filter(|email| !self.is_open_to_email(Some(email)));
        outsiders.map(|email| format!("{email} cannot see this private task, and so is not told")).collect()
    }

    /// Its last comment is news to those whom that `mentions`, to its creator and its assignee, and to all who have
    /// commented on it.
    pub(super) fn items_for_comment(&self, id: i64, mentions: &[String]) -> Vec<NewItem> {
        let Some(comment) = self.comments.last() else { return vec![] };
        let writers = self.comments.iter().filter_map(|remark| people::email_of(&remark.by));
        let followers = writers.chain(self.creator_email()).chain(self.assignee.as_deref());
        let mut told: BTreeMap<&str, bool> = followers.map(|email| (email, false)).collect();
        told.extend(mentions.iter().map(|email| (email.as_str(), true)));
        told.retain(|email, _| self.is_open_to_email(Some(email)) && people::email_of(&comment.by) != Some(email));
        let item = |(email, is_mention): (&str, bool)| {
            NewItem::new(&people::caller_name(email), Matter::TaskComment { task: id, at: comment.at, is_mention })
        };
        told.into_iter().map(item).collect()
    }
}

impl super::Tasks {
    /// The task, and the author and the text of its comment of the millisecond `at`, if the viewer may still see that.
    pub async fn comment(&self, id: i64, at: i64) -> Result<Option<(super::Task, String, String)>> {
        let Some((_, record)) = self.records(vec![id]).await?.pop() else { return Ok(None) };
        let Some(remark) = record.comments.iter().find(|remark| remark.at == at).cloned() else { return Ok(None) };
        let author = people::shown_name(&remark.by).to_owned();
        Ok(Some((record.show(id, &self.viewer.zone, false), author, remark.text)))
    }
}
