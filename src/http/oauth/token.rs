//! The endpoints that a client calls itself: registration, tokens and revocation.

use axum::{
    Json,
    body::Bytes,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::resource::is_own_resource;
use crate::{
    access::{
        Scope,
        clients::{self, Metadata},
    },
    error::{Error, Kind},
    http::{
        app::State,
        html::Form,
        site::{base_url, client_key},
    },
    net, time,
};

/// An error in OAuth's form, with its code.
pub struct Refusal(&'static str, Error);

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let code = match error.kind {
            Kind::Invalid => "invalid_request",
            Kind::Unauthorized => "invalid_grant",
            Kind::Forbidden => "invalid_target",
            Kind::RateLimited => "too_many_requests",
            _ => "temporarily_unavailable",
        };
        Self(code, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(code, error) = self;
        let status = match error.kind {
            _ if code == "invalid_client" => StatusCode::UNAUTHORIZED,
            Kind::Invalid | Kind::Unauthorized | Kind::Forbidden => StatusCode::BAD_REQUEST,
            Kind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        // RFC 6749 allows only these characters in a description.
        let words = error.message.replace(|c: char| !(' '..='~').contains(&c) || "\"\\".contains(c), "'");
        let mut response = (status, Json(json!({ "error": code, "error_description": words }))).into_response();
        let wait = error.retry_after.map(|wait| (axum::http::header::RETRY_AFTER, (wait.as_secs() + 1).into()));
        response.headers_mut().extend(wait);
        response
    }
}

pub async fn register(app: State, request: Parts, body: Bytes) -> Result<(StatusCode, Json<Value>), Refusal> {
    let services = app.services();
    app.throttle.registrations.count(&client_key(&services.config, &request))?;
    let unreadable =
        |cause| Refusal("invalid_client_metadata", Kind::Invalid.error(format!("the metadata is not valid: {cause}")));
    let metadata = serde_json::from_slice::<Metadata>(&body).map_err(unreadable)?;
    let metadata = metadata.checked().map_err(|error| Refusal("invalid_redirect_uri", error))?;
    let mut registered = json!(metadata);
    registered["client_id"] = clients::register(&services.db, &metadata).await?.into();
    registered["client_id_issued_at"] = (time::now_millis() / 1000).into();
    registered["token_endpoint_auth_method"] = "none".into();
    registered["grant_types"] = json!(["authorization_code", "refresh_token"]);
    registered["response_types"] = json!(["code"]);
    Ok((StatusCode::CREATED, Json(registered)))
}

/// Some clients name themselves in a Basic header, though they have no secret.
fn basic_user(request: &Parts) -> Option<String> {
    let encoded = net::header(&request.headers, "authorization")?.strip_prefix("Basic ")?;
    let pair = data_encoding::BASE64.decode(encoded.as_bytes()).ok()?;
    let user = pair.split(|byte| *byte == b':').next()?;
    Some(percent_encoding::percent_decode(user).decode_utf8_lossy().into_owned())
}

pub async fn exchange(app: State, request: Parts, body: Bytes) -> Result<Json<Value>, Refusal> {
    let (services, fields) = (app.services(), Form::parse(&body)?);
    let basic = basic_user(&request);
    let client_id = fields.need("client_id").or_else(|missing| basic.as_deref().ok_or(missing))?;
    if !clients::is_published(client_id) && clients::registered(&services.db, client_id).await?.is_none() {
        return Err(Refusal("invalid_client", clients::not_registered()));
    }
    let base = base_url(&services.config, &request.headers);
    let check = |granted: &str| {
        if is_own_resource(granted, &base) && fields.resources().iter().all(|asked| is_own_resource(asked, &base)) {
            return Ok(());
        }
        Err(Kind::Forbidden.error("the resource is not this server, or not the one that was granted"))
    };
    let issued = match fields.need("grant_type")? {
        "authorization_code" => {
            let (code, verifier) = (fields.need("code")?, fields.need("code_verifier")?);
            services.credentials.exchange_code(client_id, code, verifier, fields.get("redirect_uri"), check).await?
        }
        "refresh_token" => services.credentials.refresh(client_id, fields.need("refresh_token")?, check).await?,
        _ => {
            let problem = Error::field("grant_type", "use authorization_code or refresh_token");
            return Err(Refusal("unsupported_grant_type", problem));
        }
    };
    Ok(Json(json!({
        "access_token": issued.access_token,
        "token_type": "Bearer",
        "expires_in": issued.expires_in,
        "refresh_token": issued.refresh_token,
        "scope": if issued.scope == Scope::Write { "read write" } else { "read" },
    })))
}

/// Whoever has a token may end it, so the client is not asked for.
pub async fn revoke(app: State, body: Bytes) -> Result<StatusCode, Refusal> {
    app.services().credentials.revoke(Form::parse(&body)?.need("token")?).await?;
    Ok(StatusCode::OK)
}
