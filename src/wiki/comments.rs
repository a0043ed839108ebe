//! A page's comments: reading threads, adding to them, and taking a comment back.

use std::sync::Arc;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Page, Saved, Wiki,
    doc::{self, Node},
    every,
    inverse::{Inverse, Remark},
    shown_time,
};
use crate::{
    changes::{self, Actor, Lock, PagePart, Preview},
    docmost::CommentRecord,
    error::{Error, Kind, Result},
    text::{self, quote},
};

/// About this much comment text is in one result. A longer thread goes on in the next.
const PART_BYTES: usize = 20_000;

/// How many of its comments come with a page, and how much of each.
const NEWEST_COMMENTS: usize = 5;
const NEWEST_CHARS: usize = 600;

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Comment {
    comment_id: String,
    author: Option<String>,
    created_at: Option<String>,
    /// Markdown.
    content: String,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Thread {
    #[serde(flatten)]
    first: Comment,
    /// The text of the page that it is about.
    quote: Option<String>,
    resolved: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    replies: Vec<Comment>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Threads {
    page_id: String,
    title: String,
    url: String,
    comments: Vec<Thread>,
    next_cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Commented {
    comment_id: Option<String>,
    /// The first comment of its thread, for a reply.
    reply_to: Option<String>,
    /// Markdown, as it was stored.
    content: String,
    page_id: String,
    url: String,
    /// What `undo` takes to delete it.
    change_id: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// A page's comments in threads that are not resolved. One may correct the page.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub(super) struct OpenComments {
    /// How many comments are in threads that are not resolved. `docmost_list_comments` has them all.
    open_comments: Option<usize>,
    /// The newest of those, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    comments: Vec<OpenComment>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct OpenComment {
    #[serde(flatten)]
    comment: Comment,
    /// The first comment of its thread, for a reply.
    reply_to: Option<String>,
    /// The text of the page that its thread is about.
    quote: Option<String>,
}

impl OpenComments {
    /// `records` are all of a page's, oldest first.
    pub(super) fn among(records: &[CommentRecord], zone: &TimeZone) -> Self {
        let open: Vec<&CommentRecord> = records.iter().filter(|record| !is_resolved(record, records)).collect();
        let show = |record: &&CommentRecord| {
            let comment = shown(record, zone);
            let quote = first_of_thread(record, records).selection.as_deref().and_then(text::non_empty);
            OpenComment {
                comment: Comment { content: text::clip(&comment.content, NEWEST_CHARS), ..comment },
                reply_to: record.parent_comment_id.clone(),
                quote: quote.map(|quote| text::clip(&quote, NEWEST_CHARS)),
            }
        };
        let comments = open.iter().rev().take(NEWEST_COMMENTS).map(show).collect();
        Self { open_comments: Some(open.len()).filter(|count| *count > 0), comments }
    }
}

fn first_of_thread<'a>(record: &'a CommentRecord, all: &'a [CommentRecord]) -> &'a CommentRecord {
    record.parent_comment_id.as_ref().and_then(|id| all.iter().find(|first| first.id == *id)).unwrap_or(record)
}

/// DocMost marks only the first comment of a thread.
pub(super) fn is_resolved(record: &CommentRecord, all: &[CommentRecord]) -> bool {
    first_of_thread(record, all).resolved_at.is_some()
}

pub(super) fn content(record: &CommentRecord) -> Node {
    serde_json::from_value(record.content.clone()).unwrap_or_default()
}

fn shown(record: &CommentRecord, zone: &TimeZone) -> Comment {
    Comment {
        comment_id: record.id.clone(),
        author: record.creator.as_ref().and_then(|user| user.name.clone()),
        created_at: shown_time(&record.created_at, zone),
        content: text::clip(&doc::markdown(&content(record).content), PART_BYTES / 2),
    }
}

impl Remark {
    pub(super) fn preview(&self, page: &Page) -> Preview {
        let (title, markdown) = (quote(&page.title), doc::markdown(&self.content.content));
        match self.is_removal {
            true => {
                Preview::new(format!("Delete a comment on page {title}"), Some(&page.title)).with_diff(&markdown, "")
            }
            false => Preview::new(format!("Comment on page {title}"), Some(&page.title)).with_diff("", &markdown),
        }
    }
}

impl Wiki {
    pub(super) async fn all_comments(&self, page_id: &str) -> Result<Vec<CommentRecord>> {
        every(|cursor| async move { self.client.comments(page_id, cursor.as_deref()).await }).await
    }

    pub async fn threads(&self, reference: &str, cursor: Option<&str>, zone: &TimeZone) -> Result<Threads> {
        let page = self.untrashed("page_id", reference).await?;
        let records = self.all_comments(&page.id).await?;
        // Each comment with the first of its thread, in the order of reading.
        let mut in_order: Vec<(&CommentRecord, &CommentRecord)> = vec![];
        for first in records.iter().filter(|record| record.parent_comment_id.is_none()) {
            let replies = records.iter().filter(|record| record.parent_comment_id.as_ref() == Some(&first.id));
            in_order.extend([first].into_iter().chain(replies).map(|record| (first, record)));
        }
        let from = cursor.map(|id| in_order.iter().position(|(_, record)| record.id == id).ok_or_else(Error::cursor));
        let (mut comments, mut bytes, mut next_cursor) = (Vec::<Thread>::new(), 0, None);
        for (first, record) in &in_order[from.transpose()?.unwrap_or(0)..] {
            if bytes > PART_BYTES {
                next_cursor = Some(record.id.clone());
                break;
            }
            if comments.last().is_none_or(|thread| thread.first.comment_id != first.id) {
                let quote = first.selection.as_deref().and_then(text::non_empty);
                let resolved = first.resolved_at.is_some().then_some(true);
                comments.push(Thread { first: shown(first, zone), quote, resolved, replies: vec![] });
            }
            let comment = shown(record, zone);
            bytes += comment.content.len() + 150;
            if let Some(thread) = comments.last_mut().filter(|_| record.id != first.id) {
                thread.replies.push(comment);
            }
        }
        Ok(Threads { url: self.url_of(&page), page_id: page.id, title: page.title, comments, next_cursor })
    }

    /// The comment that a request comes to, and warnings.
    async fn remark(&self, page: &Page, markdown: &str, reply_to: Option<&str>) -> Result<(Remark, Vec<String>)> {
        let mut content = doc::new_comment(markdown)?;
        let warnings = doc::connect(&Node::default(), &mut content, &self.links(markdown).await?);
        let mut thread = None;
        if let Some(id) = reply_to {
            let missing = || Kind::NotFound.error("`reply_to`: that page has no such comment");
            let record = self.all_comments(&page.id).await?.into_iter().find(|it| it.id == id).ok_or_else(missing)?;
            // DocMost has no replies to replies.
            thread = Some(record.parent_comment_id.unwrap_or(record.id));
        }
        Ok((Remark { content, thread, ..Remark::default() }, warnings))
    }

    pub async fn preview_comment(&self, reference: &str, markdown: &str, reply_to: Option<&str>) -> Result<Preview> {
        let page = self.untrashed("page_id", reference).await?;
        let (remark, warnings) = self.remark(&page, markdown, reply_to).await?;
        let mut preview = remark.preview(&page);
        preview.warnings.extend(warnings);
        Ok(preview.reaching(page.reach(PagePart::Comments)))
    }

    pub async fn comment(
        &self,
        actor: &Actor,
        reference: &str,
        markdown: &str,
        reply_to: Option<&str>,
    ) -> Result<Commented> {
        let page = &self.untrashed("page_id", reference).await?;
        let (remark, mut warnings) = self.remark(page, markdown, reply_to).await?;
        let add = |lock: Arc<Lock>| async move { self.send_remark(actor, &lock, page, remark).await };
        let saved = self.locked(actor, &page.id, add).await?;
        // The log has its id, also where this call is the retry of one whose answer was lost.
        let change = changes::get(&self.db, saved.change_id.unwrap_or_default()).await?;
        let Inverse::Comment(made) = change.inverse(&self.db).await? else {
            return Err(Error::internal("a comment was logged as something else"));
        };
        warnings.extend(saved.warnings);
        Ok(Commented {
            comment_id: made.id,
            reply_to: made.thread,
            content: doc::markdown(&made.content.content),
            page_id: page.id.clone(),
            url: self.url_of(page),
            change_id: saved.change_id,
            warnings,
        })
    }

    pub(super) async fn send_remark(
        &self,
        actor: &Actor,
        lock: &Lock,
        page: &Page,
        mut remark: Remark,
    ) -> Result<Saved> {
        remark.author = self.own_id().await;
        let earlier = self.all_comments(&page.id).await?;
        remark.namesakes = earlier.into_iter().filter(|it| content(it) == remark.content).map(|it| it.id).collect();
        let verb = if remark.is_removal { "Deleted a comment" } else { "Commented" };
        let summary = format!("{verb} on page {}: {}", quote(&page.title), quote(&remark.content.plain_text()));
        let send = async {
            match remark.id.as_ref().filter(|_| remark.is_removal) {
                Some(id) => self.client.delete_comment(id).await?,
                None => self.client.add_comment(&page.id, remark.thread.as_deref(), &remark.content).await?,
            }
            Ok(None)
        };
        let saved = self.carry_out(actor, lock, summary, Inverse::Comment(remark.clone()), send).await?;
        self.note_annexes(&page.id).await;
        Ok(saved)
    }

    /// Whether DocMost shows the comment as added or as deleted. A new one gets its id.
    pub(super) async fn shows_remark(&self, page: &Page, remark: &mut Remark) -> Result<bool> {
        let records = self.all_comments(&page.id).await?;
        if remark.is_removal {
            return Ok(records.iter().all(|record| Some(&record.id) != remark.id.as_ref()));
        }
        let is_it = |record: &CommentRecord| {
            let is_ours = remark.author.is_none() || record.creator_id == remark.author;
            let is_new = !remark.namesakes.contains(&record.id);
            is_ours && is_new && record.parent_comment_id == remark.thread && content(record) == remark.content
        };
        remark.id = records.into_iter().find(is_it).map(|record| record.id);
        Ok(remark.id.is_some())
    }

    /// What leads back from `done`. DocMost deletes a comment for good, and its replies with it.
    pub(super) async fn reversed_remark(&self, page: &Page, done: Remark) -> Result<Remark> {
        if done.is_removal {
            return Ok(Remark { is_removal: false, id: None, ..done });
        }
        let records = self.all_comments(&page.id).await?;
        let obstacle = match records.iter().find(|record| Some(&record.id) == done.id.as_ref()) {
            None => "has been deleted already",
            Some(record) if content(record) != done.content => "has been edited since, and undoing would erase that",
            Some(_) if records.iter().any(|record| record.parent_comment_id == done.id) => {
                "has replies, and undoing would erase them"
            }
            Some(_) => return Ok(Remark { is_removal: true, ..done }),
        };
        Err(Kind::Conflict.error(format!("the comment on {} {obstacle}", quote(&page.title))))
    }
}
