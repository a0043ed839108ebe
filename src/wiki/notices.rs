//! Takes a person's mentions and comments from DocMost's notifications into their inbox.

use schemars::JsonSchema;
use serde::Serialize;

use super::Wiki;
use crate::{
    db::bookmarks,
    docmost::Notification,
    error::{Kind, Result},
    inbox::{self, Matter, NewItem},
};

/// The most that one look takes in. Older ones are left to DocMost's own bell.
const MOST_AT_ONCE: usize = 500;

/// What a message says of a page.
#[derive(Clone, Serialize, JsonSchema)]
pub struct Glance {
    pub title: String,
    pub url: String,
}

/// By DocMost's clock.
fn millis(notification: &Notification) -> i64 {
    notification.created_at.parse::<jiff::Timestamp>().map_or(0, jiff::Timestamp::as_millisecond)
}

fn matter(notification: &Notification, own_id: &str) -> Option<Matter> {
    let (is_comment, is_mention) = match notification.kind.as_str() {
        "page.user_mention" => (false, true),
        "comment.user_mention" => (true, true),
        "comment.created" => (true, false),
        _ => return None,
    };
    let actor = notification.actor.as_ref();
    if notification.read_at.is_some() || actor.is_some_and(|actor| actor.id == own_id) {
        return None;
    }
    let author = actor.and_then(|actor| actor.name.clone()).unwrap_or_else(|| "Somebody".to_owned());
    Some(Matter::Wiki { author, page_id: notification.page_id.clone()?, is_comment, is_mention })
}

impl Wiki {
    /// `None` for a page that is in the trash, gone or closed to the account.
    pub async fn glance(&self, page_id: &str) -> Result<Option<Glance>> {
        Ok(self.readable(page_id).await?.map(|page| Glance { url: self.url_of(&page), title: page.title }))
    }

    /// Those made from `since` on, newest first. Without it, only the newest are read.
    async fn notifications(&self, since: Option<i64>) -> Result<Vec<Notification>> {
        let (mut all, mut cursor) = (vec![], None);
        loop {
            let listed = match self.client.notifications(cursor.as_deref()).await {
                // An older DocMost has no notifications.
                Err(error) if error.kind == Kind::NotFound => return Ok(vec![]),
                listed => listed?,
            };
            let is_new = |notification: &Notification| since.is_none_or(|since| millis(notification) >= since);
            let may_have_more = since.is_some() && listed.items.iter().all(is_new) && all.len() < MOST_AT_ONCE;
            all.extend(listed.items.into_iter().filter(is_new));
            cursor = listed.next_cursor.filter(|_| may_have_more);
            if cursor.is_none() {
                return Ok(all);
            }
        }
    }

    /// `recipient` is this account's person. The first look only notes where the past ends.
    pub async fn collect_notices(&self, recipient: &str) -> Result<()> {
        let own_id = self.own_id().await.unwrap_or_default();
        let bookmark = format!("notifications of {own_id}");
        let since = bookmarks::get(&self.db, &bookmark).await?;
        let found = self.notifications(since).await?;
        let next = found.iter().map(|notification| millis(notification) + 1).max();
        if since.is_none() {
            return bookmarks::begin(&self.db, &bookmark, next.unwrap_or(0)).await;
        }
        let Some(next) = next else { return Ok(()) };
        let item = |notification: &Notification| {
            Some(NewItem::new(recipient, matter(notification, &own_id)?).because(format!("wiki {}", notification.id)))
        };
        let mut tx = self.db.write("inbox").await?;
        inbox::post(&mut tx, found.iter().rev().filter_map(item).collect()).await?;
        bookmarks::set(&mut tx, &bookmark, next).await?;
        tx.commit().await
    }
}
