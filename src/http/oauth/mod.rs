//! OAuth 2.1 as MCP specifies it. Almanac is both the protected resource and its authorization server.

mod authorize;
mod resource;
mod token;

use std::sync::Arc;

use axum::{
    Json, Router,
    http::request::Parts,
    routing::{get, post},
};
use resource::RESOURCE_PATHS;
pub use resource::is_own_resource;
use serde_json::{Value, json};

use super::{
    app::{App, State},
    site::base_url,
};
use crate::error::{Kind, Result};

const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
const SERVER_METADATA: &str = "/.well-known/oauth-authorization-server";
const SCOPES: [&str; 2] = ["read", "write"];

/// The route that a person's browser is sent to.
pub fn consent_route() -> Router<Arc<App>> {
    Router::new().route("/oauth/authorize", get(authorize::ask).post(authorize::decide))
}

/// The routes that a client calls itself. None reads a cookie, so a page of any site may call them.
pub fn client_routes() -> Router<Arc<App>> {
    Router::new()
        .route(RESOURCE_METADATA, get(resource_metadata))
        .route(&format!("{RESOURCE_METADATA}/{{*path}}"), get(resource_metadata))
        .route(SERVER_METADATA, get(server_metadata))
        // Where `public_url` has a path, RFC 8414 puts it after the well-known part.
        .route(&format!("{SERVER_METADATA}/{{*path}}"), get(server_metadata))
        .route("/oauth/token", post(token::exchange))
        .route("/oauth/revoke", post(token::revoke))
        .route("/oauth/register", post(token::register))
}

/// Where the resource that serves `path` is described.
pub fn metadata_url(base: &str, path: &str) -> String {
    let path = if path == "/messages" { "/sse" } else { path };
    format!("{base}{RESOURCE_METADATA}{}", if RESOURCE_PATHS.contains(&path) { path } else { "" })
}

/// What follows a well-known path, without our own path if that stands there.
fn suffix<'a>(app: &App, request: &'a Parts, well_known: &str) -> &'a str {
    let own_path =
        app.services().config.server.public_url.as_ref().map_or("", |url| url.0.path().trim_end_matches('/'));
    let rest = request.uri.path().strip_prefix(well_known).unwrap_or_default();
    rest.strip_prefix(own_path).unwrap_or(rest)
}

async fn resource_metadata(app: State, request: Parts) -> Result<Json<Value>> {
    let (base, path) = (base_url(&app.services().config, &request.headers), suffix(&app, &request, RESOURCE_METADATA));
    if !RESOURCE_PATHS.contains(&path) {
        return Err(Kind::NotFound.error("there is no such resource"));
    }
    Ok(Json(json!({
        "resource": format!("{base}{path}"),
        "resource_name": "Almanac",
        "authorization_servers": [base],
        "scopes_supported": SCOPES,
        "bearer_methods_supported": ["header"],
    })))
}

async fn server_metadata(app: State, request: Parts) -> Result<Json<Value>> {
    if !suffix(&app, &request, SERVER_METADATA).is_empty() {
        return Err(Kind::NotFound.error("there is no such authorization server"));
    }
    let base = base_url(&app.services().config, &request.headers);
    Ok(Json(json!({
        "issuer": base,
        "authorization_endpoint": format!("{base}/oauth/authorize"),
        "token_endpoint": format!("{base}/oauth/token"),
        "registration_endpoint": format!("{base}/oauth/register"),
        "revocation_endpoint": format!("{base}/oauth/revoke"),
        "scopes_supported": SCOPES,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": app.services().config.people.client_documents,
    })))
}
