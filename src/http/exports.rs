//! The caller's tasks as a file, sent as it is written.

use std::sync::Arc;

use axum::{
    Extension, Router,
    body::Body,
    extract::RawQuery,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
    routing::get,
};

use super::app::{App, State};
use crate::{
    error::Result,
    registry::Caller,
    tasks::{Format, Tasks, Whose},
};

pub const TASKS_ICS: &str = "/api/v1/tasks.ics";

pub fn routes() -> Router<Arc<App>> {
    let as_json = async |app: State, Extension(caller): Extension<Caller>| {
        task_file(&tasks_of(&app, &caller).await?, Format::Json, &Whose::Anybody).await
    };
    let as_ics = async |app: State, Extension(caller): Extension<Caller>, RawQuery(query)| {
        task_calendar(&tasks_of(&app, &caller).await?, query.as_deref()).await
    };
    Router::new().route("/api/v1/tasks.json", get(as_json)).route(TASKS_ICS, get(as_ics))
}

async fn tasks_of(app: &App, caller: &Caller) -> Result<Tasks> {
    app.registry.find(caller, "list_tasks").await?;
    Ok(app.registry.views(caller).await?.tasks)
}

/// What a calendar app subscribes to: the caller's own tasks, or with `all=true` all that they can see.
pub async fn task_calendar(tasks: &Tasks, query: Option<&str>) -> Result<Response> {
    let says = |pair: &str| query.unwrap_or_default().split('&').any(|given| given == pair);
    let whose = if says("all=true") { Whose::Anybody } else { Whose::Own };
    task_file(tasks, Format::ics(says("todos=true")), &whose).await
}

/// An error on the way breaks the connection, so that no client takes a part for the whole.
async fn task_file(tasks: &Tasks, format: Format, whose: &Whose) -> Result<Response> {
    let kind = if format == Format::Json { "application/json" } else { "text/calendar; charset=utf-8" };
    Ok(([(CONTENT_TYPE, kind)], Body::from_stream(tasks.export(format, whose).await?)).into_response())
}
