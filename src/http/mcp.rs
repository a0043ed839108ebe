//! MCP's HTTP transports: streamable HTTP at `/mcp`, and the older HTTP+SSE at `/sse` and `/messages`.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Extension, Json, Router,
    body::{Body, Bytes},
    extract::{RawQuery, Request},
    http::{HeaderValue, StatusCode, header, request::Parts},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
    routing::{get, post},
};
use futures_util::{StreamExt, stream};
use rmcp::{
    model::ErrorCode,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::Value;
use tokio::sync::mpsc;

use super::app::{App, State};
use crate::{
    error::{Error, Kind, Result},
    mcp::{self, Server, Slot},
    registry::Caller,
};

/// Tells nginx to pass a stream on as it comes.
pub const UNBUFFERED: (&str, &str) = ("x-accel-buffering", "no");
const LARGEST_BATCH: usize = 100;

type Service = StreamableHttpService<Server, NeverSessionManager>;

pub fn routes(app: &Arc<App>) -> Router<Arc<App>> {
    // No sessions, so a restart or a second replica strands nobody. Hosts and origins are the guard's job.
    let settings = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .with_max_request_body_bytes(app.services().config.limits.request_bytes)
        .with_cancellation_token(app.stopping.clone());
    let server = Server::stateless(app.registry.clone());
    let service = Arc::new(Service::new(move || Ok(server.clone()), Arc::default(), settings));
    let answer = post(async move |parts: Parts, body: Bytes| streamable(&service, parts, body).await);
    Router::new()
        .route("/mcp", answer.clone())
        // People paste the address with a closing slash, and clients send it as they got it.
        .route("/mcp/", answer)
        .route("/sse", get(open_stream))
        .route("/messages", post(message))
}

async fn streamable(service: &Service, mut parts: Parts, body: Bytes) -> Response {
    // Replies are JSON unless a stream is asked for, so a client that accepts only JSON is served too.
    parts.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
    let refuse = |code, message| {
        (StatusCode::BAD_REQUEST, Json(mcp::stream::error(&Value::Null, code, message))).into_response()
    };
    if serde_json::from_slice::<serde::de::IgnoredAny>(&body).is_err() {
        return refuse(ErrorCode::PARSE_ERROR, "the message is not JSON");
    }
    if !body.trim_ascii_start().starts_with(b"[") {
        return one(service, parts, body).await.into_response();
    }
    // Revision 2025-03-26 has batches, which rmcp does not take.
    let Some(batch) =
        serde_json::from_slice::<Vec<Value>>(&body).ok().filter(|batch| (1..=LARGEST_BATCH).contains(&batch.len()))
    else {
        return refuse(ErrorCode::INVALID_REQUEST, "a batch holds from 1 to 100 messages");
    };
    let mut answers = vec![];
    for message in batch {
        let response = one(service, parts.clone(), message.to_string().into()).await.into_response();
        if response.status() != StatusCode::ACCEPTED {
            let is_json = response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == "application/json");
            let body = if is_json { axum::body::to_bytes(response.into_body(), usize::MAX).await.ok() } else { None };
            let refusal = || {
                mcp::stream::error(
                    &message["id"],
                    ErrorCode::INVALID_REQUEST,
                    "this message cannot be served in a batch",
                )
            };
            answers.push(body.and_then(|body| serde_json::from_slice(&body).ok()).unwrap_or_else(refusal));
        }
    }
    if answers.is_empty() { StatusCode::ACCEPTED.into_response() } else { Json(answers).into_response() }
}

async fn one(service: &Service, mut parts: Parts, mut message: Bytes) -> Result<Response> {
    if memchr::memmem::find(&message, b"null").is_some()
        && let Ok(mut tree) = serde_json::from_slice(&message)
        && mcp::stream::drop_null_arguments(&mut tree)
    {
        message = tree.to_string().into();
    }
    let slot = Slot::default();
    parts.extensions.insert(slot.clone());
    let response = service.handle(Request::from_parts(parts, Body::from(message))).await.into_response();
    if !slot.is_filled() {
        return Ok(response);
    }
    let (head, reply) = response.into_parts();
    let reply = axum::body::to_bytes(reply, usize::MAX).await.map_err(Error::internal)?;
    Ok(Response::from_parts(head, slot.complete(&reply)?.into()))
}

async fn open_stream(app: State, Extension(caller): Extension<Caller>) -> Result<Response> {
    let ((input, requests), (answers, mut output)) = (mpsc::channel(8), mpsc::unbounded_channel());
    let id = app.sessions.open(&caller, input)?;
    let prefix = app.services().config.server.public_url.as_ref().map_or("", |url| url.0.path().trim_end_matches('/'));
    let endpoint = Event::default().event("endpoint").data(format!("{prefix}/messages?sessionId={id}"));
    let messages = stream::poll_fn(move |task| output.poll_recv(task))
        .map(|message| Event::default().event("message").data::<String>(message));
    let events = stream::iter([endpoint])
        .chain(messages)
        .map(Ok::<_, Infallible>)
        .take_until(app.stopping.clone().cancelled_owned());
    tokio::spawn(async move {
        mcp::stream::serve(app.registry.clone(), caller, requests, answers).await;
        app.sessions.close(&id);
    });
    Ok(([UNBUFFERED], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}

async fn message(
    app: State,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
    body: Bytes,
) -> Result<StatusCode> {
    let gone = || {
        Kind::NotFound
            .error("`sessionId`: you have no such session; open /sse again and post to the address that it gives")
    };
    let id = query.as_deref().and_then(|query| query.strip_prefix("sessionId=")).unwrap_or_default();
    app.sessions.input(&caller, id).ok_or_else(gone)?.send(Some(body.into())).await.map_err(|_| gone())?;
    Ok(StatusCode::ACCEPTED)
}
