//! Routes that spell something out for a person: what a change did, how a page came to be, and what a way to repeat means.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::route::Call;
use crate::{
    changes::{Preview, Row},
    error::{Error, Result},
    time::{self, When, Window, repeat::Cadence},
    wiki::{Inquiry, PageChanges},
};

/// What a change did, as a diff.
#[derive(Deserialize, JsonSchema)]
pub struct WhichChange {
    change_id: i64,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct ChangeDiff {
    summary: String,
    /// A unified diff, as in a preview. A change that has no text to compare, such as a move, has none.
    diff: Option<String>,
    /// The same diff with structure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rows: Vec<Row>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub async fn change(call: Call, WhichChange { change_id }: WhichChange) -> Result<ChangeDiff> {
    let Preview { summary, diff, rows, warnings, .. } = call.history().show(change_id).await?;
    Ok(ChangeDiff { summary, diff, rows, warnings })
}

/// All of a page's versions, newest first, each with a diff that has structure.
#[derive(Deserialize, JsonSchema)]
pub struct WhichPage {
    page_id: String,
    cursor: Option<String>,
}

pub async fn versions(call: Call, WhichPage { page_id, cursor }: WhichPage) -> Result<PageChanges> {
    let window = Window::all_time(&call.zone);
    let inquiry = Inquiry { window, space: None, author: None, cursor: cursor.as_deref(), wants_rows: true };
    call.wiki()?.page_versions(&page_id, &inquiry).await
}

/// What a way to repeat means.
#[derive(Deserialize, JsonSchema)]
pub struct RepeatWording {
    /// A phrase such as `every other friday`, or an RRULE.
    text: String,
    /// The day that it counts from. Default: today.
    from: Option<String>,
    /// Read it as a habit's, which falls on the last day of a month that an event would skip.
    habit: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct RepeatMeaning {
    /// The days that it gives, in plain words.
    means: String,
}

pub async fn repeat(call: Call, wording: RepeatWording) -> Result<RepeatMeaning> {
    let zone = &call.zone;
    let start = When::parse_nearest("from", wording.from.as_deref().unwrap_or("today"), zone)?;
    if wording.habit == Some(true) {
        let cadence = Cadence::start(&wording.text, start.day(zone), "habit");
        return Ok(RepeatMeaning { means: cadence.map_err(|problem| Error::field("text", problem))?.in_words() });
    }
    let series = time::repeat::Occasion { start, zone, rule: None };
    let rule =
        time::repeat::read_with_ending(&wording.text, &series).map_err(|problem| Error::field("text", problem))?;
    Ok(RepeatMeaning { means: time::repeat::describe(&rule, start.day(zone)) })
}
