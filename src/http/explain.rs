//! Routes that spell something out for a person: what a change did, and what a way to repeat means.
//!
//! A model has no use for them, so they are not tools and cost it nothing.

use std::sync::Arc;

use axum::{Extension, Json, Router, extract::RawQuery, routing::get};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    app::{App, State},
    rest::{Params, gather},
};
use crate::{
    changes::Preview,
    error::{Error, Result},
    registry::{Caller, Output, prepare, schema, to_output},
    time::{self, When},
};

pub fn routes() -> Router<Arc<App>> {
    Router::new().route("/api/v1/changes/{change_id}", get(change)).route("/api/v1/repeat", get(repeat))
}

fn arguments<T: DeserializeOwned + JsonSchema>(Params(path): Params, RawQuery(query): RawQuery) -> Result<T> {
    Ok(serde_json::from_value(prepare(&schema::of::<T>(), gather(path, query.as_deref(), b"")?.into())?)?)
}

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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

async fn change(app: State, Extension(caller): Extension<Caller>, path: Params) -> Result<Json<Output>> {
    app.registry.find(&caller, "list_changes").await?;
    let WhichChange { change_id } = arguments(path, RawQuery(None))?;
    let Preview { summary, diff, warnings, .. } = app.registry.views(&caller).await?.history().show(change_id).await?;
    to_output(&ChangeDiff { summary, diff, warnings }).map(Json)
}

#[derive(Deserialize, JsonSchema)]
pub struct RepeatWording {
    /// A phrase such as `every other friday`, or an RRULE.
    text: String,
    /// The day that it counts from. Default: today.
    from: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct RepeatMeaning {
    /// The days that it gives, in plain words.
    means: String,
}

async fn repeat(app: State, Extension(caller): Extension<Caller>, query: RawQuery) -> Result<Json<RepeatMeaning>> {
    let wording: RepeatWording = arguments(Params([].into()), query)?;
    let zone = app.registry.views(&caller).await?.zone;
    let start = When::parse_nearest("from", wording.from.as_deref().unwrap_or("today"), &zone)?;
    let series = time::repeat::Occasion { start, zone: &zone, rule: None };
    let rule =
        time::repeat::read_with_ending(&wording.text, &series).map_err(|problem| Error::field("text", problem))?;
    Ok(Json(RepeatMeaning { means: time::repeat::describe(&rule, start.day(&zone)) }))
}
