//! Calendars as files, the secret addresses that calendar apps subscribe to, and the choice of a default calendar.
//!
//! These are routes and not tools, so that no secret address ever passes through a model.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Extension, Json, Router,
    body::Bytes,
    extract::RawQuery,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
    routing::{get, post, put},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    app::{App, State},
    rest::{Params, json_object},
};
use crate::{
    access::{
        Scope,
        subscriptions::{self, Subject},
    },
    calendar::FeedReport,
    changes::Actor,
    error::{Kind, Result},
    registry::{Caller, Output, prepare, schema, to_output},
    vault::KEY_LOST,
};

pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/api/v1/events/{uid}/event.ics", get(event_file))
        .route("/api/v1/me/default-calendar", put(set_default))
        .route("/api/v1/me/subscriptions", get(addresses))
        .route("/api/v1/me/subscriptions/{name}/replace", post(replace))
}

/// The secret is in the query, which is never logged.
pub fn subscription_routes() -> Router<Arc<App>> {
    Router::new()
        .route("/subscriptions/calendar.ics", get(|app, query| subscribed(app, Subject::Calendar, query)))
        .route("/subscriptions/tasks.ics", get(|app, query| subscribed(app, Subject::Tasks, query)))
}

fn as_calendar(body: String) -> Response {
    ([(CONTENT_TYPE, "text/calendar; charset=utf-8")], body).into_response()
}

fn query_fields(RawQuery(query): RawQuery) -> HashMap<String, String> {
    url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).into_owned().collect()
}

async fn event_file(
    app: State,
    Extension(caller): Extension<Caller>,
    Params(path): Params,
    query: RawQuery,
) -> Result<Response> {
    let views = app.registry.views(&caller).await?;
    app.registry.find(&caller, "get_event_by_uid").await?;
    let (uid, feed) = (path.get("uid").map_or("", String::as_str), query_fields(query).remove("feed"));
    views.calendar.event_file(uid, feed.as_deref()).await.map(as_calendar)
}

async fn subscribed(app: State, subject: Subject, RawQuery(raw): RawQuery) -> Result<Response> {
    let query = query_fields(RawQuery(raw.clone()));
    let holder =
        subscriptions::holder(&app.services().db, subject, query.get("key").map_or("", String::as_str)).await?;
    let holder = holder.ok_or_else(|| Kind::NotFound.error("this address is wrong, or has been replaced"))?;
    app.throttle.requests.count(&holder)?;
    let views = app.registry.views(&Caller::new(holder, "rest", Scope::Read)).await?;
    match subject {
        Subject::Calendar if views.may_show("list_events") => views.calendar.built_in_file().await.map(as_calendar),
        Subject::Tasks if views.may_show("list_tasks") => {
            super::exports::task_calendar(&views.tasks, raw.as_deref()).await
        }
        _ => Err(Kind::Forbidden.error("this feed is turned off by `tools.disabled`")),
    }
}

/// Addresses for a calendar app. Anybody who has one can read that calendar.
#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Subscriptions {
    /// Your built-in calendar.
    calendar: Option<String>,
    /// Your own open tasks. With `&all=true`, all that you can see.
    tasks: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

fn check_may_write(caller: &Caller) -> Result<()> {
    if caller.scope == Scope::Read {
        return Err(Kind::Forbidden.error("this is a part of your account, and this token is read-only"));
    }
    Ok(())
}

/// An address outlives the session that asked for it, so a token that may only read gets none.
async fn addresses(app: State, Extension(caller): Extension<Caller>) -> Result<Json<Output>> {
    check_may_write(&caller)?;
    let (services, mut warnings) = (app.services(), vec![]);
    let mut urls = [None, None];
    for (url, subject) in urls.iter_mut().zip([Subject::Calendar, Subject::Tasks]) {
        let name: &str = subject.into();
        match subscriptions::secret(&services.db, &services.vault, &caller.name, subject).await? {
            Some(secret) => *url = Some(format!("{}/subscriptions/{name}.ics?key={secret}", services.public_url())),
            None => {
                warnings.push(format!("the {name} address works but cannot be shown, as {KEY_LOST}; or replace it"))
            }
        }
    }
    let [calendar, tasks] = urls;
    to_output(&Subscriptions { calendar, tasks, warnings }).map(Json)
}

async fn log(app: &App, caller: &Caller, summary: &str) -> Result<()> {
    Actor::new(&caller.name, caller.surface, "account").note(&app.services().db, summary.to_owned()).await
}

/// It works on a read-only server too, because an address that has leaked must always be replaceable.
async fn replace(app: State, Extension(caller): Extension<Caller>, Params(path): Params) -> Result<Json<Output>> {
    check_may_write(&caller)?;
    let subject = path.get("name").and_then(|name| name.parse().ok());
    let subject = subject.ok_or_else(|| Kind::NotFound.error("`name`: use `calendar` or `tasks`"))?;
    subscriptions::replace(&app.services().db, &app.services().vault, &caller.name, subject).await?;
    log(&app, &caller, "Replaced a subscription address").await?;
    addresses(app, Extension(caller)).await
}

#[derive(Deserialize, JsonSchema)]
pub struct DefaultChoice {
    /// A writable feed. Leave it out to forget the choice.
    feed: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct DefaultCalendar {
    feed: Option<FeedReport>,
}

async fn set_default(app: State, Extension(caller): Extension<Caller>, body: Bytes) -> Result<Json<Output>> {
    app.registry.find(&caller, "create_event").await?;
    let choice: DefaultChoice =
        serde_json::from_value(prepare(&schema::of::<DefaultChoice>(), json_object(&body)?.into())?)?;
    let feed = app.registry.views(&caller).await?.calendar.set_default(choice.feed.as_deref()).await?;
    log(&app, &caller, "Chose a default calendar").await?;
    to_output(&DefaultCalendar { feed }).map(Json)
}
