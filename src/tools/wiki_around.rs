//! Tools for what is around a wiki page: its history, comments, files and place.

use schemars::JsonSchema;
use serde::Deserialize;

use super::past;
use crate::{
    changes::Preview,
    error::{Error, Result},
    registry::Context,
    time::{self, DAY, Window},
    wiki::{Commented, FileContent, Inquiry, PageChanges, Saved, Threads},
};

/// List which wiki pages changed, by whom and in which sections. With `page_id`, list its versions with diffs.
#[derive(Deserialize, JsonSchema)]
pub struct Changes {
    /// A date, time or phrase. Default: 7 days ago.
    since: Option<String>,
    /// Not included.
    until: Option<String>,
    space_id: Option<String>,
    page_id: Option<String>,
    /// A name, an email or `me`.
    author: Option<String>,
    cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(serde::Serialize, JsonSchema)]
pub struct ChangesSince {
    since: String,
    until: Option<String>,
    #[serde(flatten)]
    changes: PageChanges,
}

pub async fn changes(cx: Context, args: Changes) -> Result<ChangesSince> {
    let (wiki, now) = (cx.wiki()?, time::now_millis() / 1000);
    let since = args.since.map(|text| past("since", &text, &cx)).transpose()?;
    let from = since.map_or(now - 7 * DAY, |when| when.start(&cx.zone));
    let until = args.until.map(|text| time::When::parse_nearest("until", &text, &cx.zone)).transpose()?;
    let until = until.map(|when| when.start(&cx.zone));
    if until.is_some_and(|until| until <= from) {
        return Err(Error::field("until", format!("must be later than `since`, {}", time::rfc3339(from, &cx.zone))));
    }
    let author = match &args.author {
        Some(author) => Some(wiki.member_name(author).await?),
        None => None,
    };
    let inquiry = Inquiry {
        window: Window { from, to: until.unwrap_or(time::LATEST), zone: cx.zone.clone() },
        space: args.space_id.as_deref(),
        author: author.as_deref(),
        cursor: args.cursor.as_deref(),
        wants_rows: false,
    };
    let changes = match &args.page_id {
        Some(page) => wiki.page_versions(page, &inquiry).await?,
        None => wiki.changed_pages(&inquiry).await?,
    };
    let shown = |seconds| time::rfc3339(seconds, &cx.zone);
    Ok(ChangesSince { since: shown(from), until: until.map(shown), changes })
}

/// List a wiki page's comments as threads, with the text that they quote.
#[derive(Deserialize, JsonSchema)]
pub struct Comments {
    page_id: String,
    cursor: Option<String>,
}

pub async fn comments(cx: Context, args: Comments) -> Result<Threads> {
    cx.wiki()?.threads(&args.page_id, args.cursor.as_deref(), &cx.zone).await
}

/// Comment on a wiki page, or reply. `@Name` mentions a member.
#[derive(Deserialize, JsonSchema)]
pub struct AddComment {
    page_id: String,
    /// Markdown.
    #[schemars(length(min = 1, max = 10_000))]
    content: String,
    /// A `comment_id`.
    reply_to: Option<String>,
}

pub async fn comment(cx: Context, args: AddComment) -> Result<Commented> {
    cx.wiki()?.comment(&cx.actor, &args.page_id, &args.content, args.reply_to.as_deref()).await
}

pub async fn preview_comment(cx: Context, args: AddComment) -> Result<Preview> {
    cx.wiki()?.preview_comment(&args.page_id, &args.content, args.reply_to.as_deref()).await
}

/// Read a wiki page's file: a text file or a PDF as text, or an image.
#[derive(Deserialize, JsonSchema)]
pub struct GetAttachment {
    /// From `docmost_get_page`.
    attachment_id: String,
    cursor: Option<String>,
}

pub async fn attachment(cx: Context, args: GetAttachment) -> Result<FileContent> {
    cx.wiki()?.attachment(&args.attachment_id, args.cursor.as_deref()).await
}

/// Move a wiki page, with the pages under it. With no parent it goes to the top of the space.
#[derive(Deserialize, JsonSchema)]
pub struct Move {
    page_id: String,
    parent_page_id: Option<String>,
    /// Default: the parent's space, else its own.
    space_id: Option<String>,
}

pub async fn move_page(cx: Context, args: Move) -> Result<Saved> {
    cx.wiki()?.move_page(&cx.actor, &args.page_id, args.space_id.as_deref(), args.parent_page_id.as_deref()).await
}

pub async fn preview_move(cx: Context, args: Move) -> Result<Preview> {
    cx.wiki()?.preview_move(&args.page_id, args.space_id.as_deref(), args.parent_page_id.as_deref()).await
}
