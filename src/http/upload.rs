//! The routes that take a file: one for a wiki page, or one with tasks in it.

use axum::{
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, FromRequest, Multipart, Request},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::route::Call;
use crate::{
    error::{Error, Kind, Result},
    net,
    tasks::import::{DateOrder, Options, Report},
    text,
    wiki::Uploaded,
};

/// Add a file to a wiki page: the body itself with `name`, or the first file of a form.
#[derive(Deserialize, JsonSchema)]
pub struct Upload {
    page_id: String,
    /// Required, unless the file comes in a form.
    name: Option<String>,
}

/// The first file of a form, or else the body itself.
async fn file(call: &Call) -> Result<(Option<String>, Bytes)> {
    let unreadable = |cause: String| Kind::Invalid.error(format!("the file cannot be read from the request: {cause}"));
    if !net::header(&call.headers, "content-type").is_some_and(|kind| kind.starts_with("multipart/form-data")) {
        return Ok((None, call.body.clone()));
    }
    let mut request = Request::new(Body::from(call.body.clone()));
    request.headers_mut().clone_from(&call.headers);
    // The guard has read the body within the configured limit.
    DefaultBodyLimit::disable().apply(&mut request);
    let mut form = Multipart::from_request(request, &()).await.map_err(|cause| unreadable(cause.body_text()))?;
    while let Some(field) = form.next_field().await.map_err(|cause| unreadable(cause.body_text()))? {
        if let Some(name) = field.file_name().map(str::to_owned) {
            return Ok((Some(name), field.bytes().await.map_err(|cause| unreadable(cause.body_text()))?));
        }
    }
    Err(unreadable("the form has no file".to_owned()))
}

pub async fn upload(call: Call, Upload { page_id, name }: Upload) -> Result<Uploaded> {
    let (own_name, bytes) = file(&call).await?;
    let name = name.or(own_name).ok_or_else(|| Error::field("name", "is required, unless the file comes in a form"))?;
    let actor = call.actor.asking_instead(text::digest(format!("upload {page_id} {name} {}", text::digest(&bytes))));
    call.wiki()?.upload(&actor, &page_id, &name, bytes).await
}

/// Add the tasks in a file, all or none: CSV, Todoist's CSV export, VTODO, or Almanac's own JSON. The file is the body
/// itself, or the first of a form. Tasks that are here already are skipped.
#[derive(Deserialize, JsonSchema)]
pub struct Import {
    /// Show how the file is understood, and change nothing.
    preview: Option<bool>,
    /// Whether 03/04 has its day or its month first, where the other dates do not say.
    date_order: Option<DateOrder>,
    /// What columns mean, each as `Owner=assignee` or `Owner=none`.
    #[serde(default)]
    columns: Vec<String>,
    /// IANA zone of the times that name none. Default: the user's.
    timezone: Option<String>,
}

pub async fn import(call: Call, Import { preview, date_order, columns, timezone }: Import) -> Result<Report> {
    let options =
        Options { preview: preview == Some(true), date_order, columns, zone: call.zone(timezone.as_deref())? };
    call.tasks.import(&call.actor, call.directory().await?, file(&call).await?.1.into(), options).await
}
