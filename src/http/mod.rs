//! The HTTP surface: REST, chat, MCP's two transports, probes and the web page, behind one guard.

mod account;
mod app;
mod calendars;
mod catalog;
mod channels;
mod chat;
mod cookies;
mod cors;
mod door;
mod explain;
mod exports;
mod guard;
mod html;
mod idempotency;
mod inbox;
mod invitation;
mod live;
mod mcp;
mod monitoring;
mod oauth;
mod openapi;
mod problem;
mod rest;
mod route;
mod server;
mod sessions;
mod sign_in;
mod site;
mod throttle;
mod todos;
mod upload;
mod web;

use std::{sync::Arc, time::Instant};

use app::App;
use axum::{
    Router,
    extract::{DefaultBodyLimit, Request},
    http::{HeaderValue, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
pub use catalog::operations;
pub use door::exposure;
use tokio::net::TcpListener;
use tower_http::catch_panic::CatchPanicLayer;
use tracing::Instrument;

use crate::{
    error::{Error, Kind},
    registry::Registry,
};

const REQUEST_ID: &str = "x-request-id";

/// Serves until `shutdown`, then lets requests and writes that have begun run to their end.
pub async fn serve(listener: TcpListener, registry: Registry, shutdown: impl Future<Output = ()>) {
    let app = App::new(registry);
    server::serve(listener, router(app.clone()), &app, shutdown).await;
}

fn router(app: Arc<App>) -> Router {
    let operations = catalog::ROUTES.iter().fold(rest::routes(&app.registry), |router, route| route.add_to(router));
    let guarded = operations.merge(monitoring::routes()).merge(openapi::routes(&catalog::ROUTES));
    let unguarded = sign_in::routes()
        .merge(oauth::consent_route())
        .merge(calendars::subscription_routes())
        .merge(channels::stop_route())
        .merge(invitation::routes());
    let admit = middleware::from_fn_with_state(app.clone(), guard::admit);
    let admit_anybody = middleware::from_fn_with_state(app.clone(), guard::admit_anybody);
    guarded
        .route_layer(admit.clone())
        .merge(cors::open_to_listed(mcp::routes(&app).route_layer(admit), &app))
        .merge(unguarded.route_layer(admit_anybody.clone()))
        .merge(cors::open_to_all(oauth::client_routes().route_layer(admit_anybody)))
        .merge(monitoring::probes())
        .merge(web::routes().route_layer(middleware::from_fn_with_state(app.clone(), site::same_site)))
        .method_not_allowed_fallback(async || problem::method_not_allowed())
        // Clients try several paths under /.well-known/, and must find a plain 404 at those that we do not serve.
        .fallback(async || Kind::NotFound.error("there is no such route; /openapi.json lists them"))
        // The guard has read the body within the configured limit.
        .layer(DefaultBodyLimit::disable())
        .layer(CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response()))
        .layer(middleware::from_fn(observe))
        .with_state(app)
}

/// Gives each request an id and a log line. The query is never logged, because it can hold a token.
async fn observe(request: Request, next: Next) -> Response {
    let is_plain = |id: &&HeaderValue| {
        id.len() <= 64 && id.as_bytes().iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(byte))
    };
    let given = request.headers().get(REQUEST_ID).filter(is_plain).cloned();
    let id = given
        .or_else(|| format!("{:016x}", fastrand::u64(..)).try_into().ok())
        .unwrap_or(HeaderValue::from_static("unknown"));
    let (method, uri, started) = (request.method().clone(), request.uri().clone(), Instant::now());
    let span = tracing::info_span!("request", id = id.to_str().unwrap_or_default());
    let mut response = next.run(request).instrument(span.clone()).await;
    let status = response.status().as_u16();
    let path = uri.path();
    let micros = started.elapsed().as_micros() as u64;
    span.in_scope(|| match path {
        "/healthz" | "/readyz" | "/metrics" if status == 200 => tracing::debug!(%method, path, status, micros),
        _ => tracing::info!(%method, path, status, micros),
    });
    let headers = response.headers_mut();
    headers.insert(REQUEST_ID, id);
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
