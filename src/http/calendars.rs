//! A caller's calendars: those that they added, their default, events as files, and the addresses to subscribe to.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    extract::RawQuery,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
    routing::get,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    app::{App, State},
    route::Call,
};
use crate::{
    access::{
        Scope,
        subscriptions::{self, Subject},
    },
    calendar::{FeedReport, GuestLinks, NewCalendar, NewSource},
    error::{Kind, Result},
    registry::Caller,
    vault::KEY_LOST,
};

/// List the calendars that you added.
#[derive(Deserialize, JsonSchema)]
pub struct List {}

#[derive(Serialize, JsonSchema)]
pub struct OwnCalendars {
    calendars: Vec<FeedReport>,
}

pub async fn list(call: Call, _: List) -> Result<OwnCalendars> {
    Ok(OwnCalendars { calendars: call.calendar.added().await? })
}

pub async fn add(call: Call, new: NewCalendar) -> Result<FeedReport> {
    call.calendar.add(new).await
}

pub async fn change(call: Call, new: NewSource) -> Result<FeedReport> {
    call.calendar.change_source(new).await
}

/// Remove a calendar that you added.
#[derive(Deserialize, JsonSchema)]
pub struct Remove {
    name: String,
}

pub async fn remove(call: Call, Remove { name }: Remove) -> Result<FeedReport> {
    call.calendar.remove(&name).await
}

/// The secret is in the query, which is never logged.
pub fn subscription_routes() -> Router<Arc<App>> {
    Router::new()
        .route("/subscriptions/calendar.ics", get(|app, query| subscribed(app, Subject::Calendar, query)))
        .route("/subscriptions/tasks.ics", get(|app, query| subscribed(app, Subject::Tasks, query)))
}

pub fn as_calendar(body: String) -> Response {
    ([(CONTENT_TYPE, "text/calendar; charset=utf-8")], body).into_response()
}

/// An event of a CalDAV or built-in calendar, as a file.
#[derive(Deserialize, JsonSchema)]
pub struct EventFile {
    uid: String,
    feed: Option<String>,
}

pub async fn event_file(call: Call, EventFile { uid, feed }: EventFile) -> Result<Response> {
    call.calendar.event_file(&uid, feed.as_deref()).await.map(as_calendar)
}

/// Make links for a meeting's guests who have no account, to pass on to them. Earlier ones go on working.
#[derive(Deserialize, JsonSchema)]
pub struct MakeLinks {
    uid: String,
    feed: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Links {
    guests: Vec<GuestLinks>,
}

pub async fn guest_links(call: Call, MakeLinks { uid, feed }: MakeLinks) -> Result<Links> {
    Ok(Links { guests: call.calendar.guest_links(&uid, feed.as_deref(), &call.site()).await? })
}

async fn subscribed(app: State, subject: Subject, RawQuery(raw): RawQuery) -> Result<Response> {
    let query: HashMap<String, String> =
        url::form_urlencoded::parse(raw.as_deref().unwrap_or_default().as_bytes()).into_owned().collect();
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
    /// Your built-in calendar and your invitations.
    calendar: Option<String>,
    /// Your own open tasks. With `&all=true`, all that you can see.
    tasks: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// Your secret addresses for calendar apps.
#[derive(Deserialize, JsonSchema)]
pub struct Addresses {}

pub async fn addresses(call: Call, _: Addresses) -> Result<Subscriptions> {
    let (services, mut warnings) = (call.app.services(), vec![]);
    let mut urls = [None, None];
    for (url, subject) in urls.iter_mut().zip([Subject::Calendar, Subject::Tasks]) {
        let name: &str = subject.into();
        match subscriptions::secret(&services.db, &services.vault, &call.caller.name, subject).await? {
            Some(secret) => *url = Some(format!("{}/subscriptions/{name}.ics?key={secret}", call.site())),
            None => {
                warnings.push(format!("the {name} address works but cannot be shown, as {KEY_LOST}; or replace it"))
            }
        }
    }
    let [calendar, tasks] = urls;
    Ok(Subscriptions { calendar, tasks, warnings })
}

/// Replace one of your secret addresses. The old one stops working.
#[derive(Deserialize, JsonSchema)]
pub struct Replace {
    /// `calendar` or `tasks`.
    name: String,
}

pub async fn replace(call: Call, Replace { name }: Replace) -> Result<Subscriptions> {
    let subject = name.parse().map_err(|_| Kind::NotFound.error("`name`: use `calendar` or `tasks`"))?;
    let services = call.app.services();
    subscriptions::replace(&services.db, &services.vault, &call.caller.name, subject).await?;
    addresses(call, Addresses {}).await
}

/// Choose where your new events go.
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

pub async fn set_default(call: Call, choice: DefaultChoice) -> Result<DefaultCalendar> {
    Ok(DefaultCalendar { feed: call.calendar.set_default(choice.feed.as_deref()).await? })
}
