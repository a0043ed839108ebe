//! Errors as `application/problem+json` (RFC 9457).

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{ChangeMade, Error, Kind};

pub const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Serialize, JsonSchema)]
pub struct Problem {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// What went wrong, and what would work.
    detail: String,
    /// A stable name for the kind of error, such as `not_found`.
    code: &'static str,
    /// After a failed chat turn, the conversation to go on with.
    #[serde(skip_serializing_if = "Option::is_none")]
    conversation_id: Option<String>,
    /// What that turn had changed by then.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    changes: Vec<ChangeMade>,
    #[serde(skip)]
    retry_after: Option<std::time::Duration>,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            detail: detail.into(),
            code,
            conversation_id: None,
            changes: vec![],
            retry_after: None,
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let status = match error.kind {
            Kind::Invalid => StatusCode::BAD_REQUEST,
            Kind::Unauthorized => StatusCode::UNAUTHORIZED,
            Kind::Forbidden => StatusCode::FORBIDDEN,
            Kind::NotFound => StatusCode::NOT_FOUND,
            Kind::Conflict => StatusCode::CONFLICT,
            Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Kind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Kind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Kind::Upstream => StatusCode::BAD_GATEWAY,
            Kind::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let Error { kind, message, retry_after, conversation_id, changes, .. } = error;
        Self { retry_after, conversation_id, changes, ..Self::new(status, kind.code(), message) }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        let wait = self.retry_after;
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(self)).into_response();
        let headers = response.headers_mut();
        headers.extend(wait.map(|wait| (header::RETRY_AFTER, HeaderValue::from(wait.as_secs() + 1))));
        headers.extend(
            (status == StatusCode::UNAUTHORIZED)
                .then_some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"almanac\""))),
        );
        response
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        Problem::from(self).into_response()
    }
}

pub fn method_not_allowed() -> Problem {
    Problem::new(
        StatusCode::METHOD_NOT_ALLOWED,
        "method_not_allowed",
        "this route does not take that method; the Allow header lists those that it does",
    )
}
