//! The one error type. Its message is safe to show to any caller; each surface picks the form.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Whose fault it is, which decides the HTTP status and the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    Conflict,
    TooLarge,
    RateLimited,
    /// A part that is not configured, or a database that cannot serve.
    Unavailable,
    /// A feed, the wiki or the model failed us.
    Upstream,
    Internal,
}

impl Kind {
    /// The stable name that scripts may match on.
    pub fn code(self) -> &'static str {
        match self {
            Self::Invalid => "invalid",
            Self::Unauthorized => "unauthorized",
            Self::Forbidden => "forbidden",
            Self::NotFound => "not_found",
            Self::Conflict => "conflict",
            Self::TooLarge => "too_large",
            Self::RateLimited => "rate_limited",
            Self::Unavailable => "unavailable",
            Self::Upstream => "upstream",
            Self::Internal => "internal",
        }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            kind: self,
            message: message.into(),
            retry_after: None,
            may_have_happened: false,
            is_safe_to_repeat: false,
            conversation_id: None,
            changes: vec![],
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: Kind,
    pub message: String,
    pub retry_after: Option<Duration>,
    /// A write that failed, but that may have taken effect in whole or in part.
    pub may_have_happened: bool,
    /// Such a write, where the same call again would find the first one and not make a second.
    pub is_safe_to_repeat: bool,
    /// After a failed chat turn, the conversation to go on with.
    pub conversation_id: Option<String>,
    /// What that turn had changed by then.
    pub changes: Vec<ChangeMade>,
}

/// A write of a chat turn, as its reply or its error lists it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangeMade {
    pub change_id: i64,
    pub summary: String,
    /// True where it was not known whether it took effect. `list_changes` tells later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_doubt: bool,
}

impl Error {
    /// A wrong argument or setting. `problem` should say what would work.
    pub fn field(name: &str, problem: impl std::fmt::Display) -> Self {
        Kind::Invalid.error(format!("`{name}`: {problem}"))
    }

    pub fn cursor() -> Self {
        Self::field("cursor", "pass the `next_cursor` of the page before")
    }

    /// A fault of ours. The cause goes to the log and not to the caller.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "internal error");
        Kind::Internal.error("Almanac hit an internal error; its log has the cause")
    }

    /// The same error, for item `at` of the list `field`.
    pub fn in_item(self, field: &str, at: usize) -> Self {
        Self { message: format!("`{field}`, item {}: {}", at + 1, self.message), ..self }
    }

    pub fn unsure(self) -> Self {
        Self { may_have_happened: true, ..self }
    }

    pub fn safe_to_repeat(self) -> Self {
        Self { is_safe_to_repeat: true, ..self.unsure() }
    }

    pub fn retry_after(self, wait: Option<Duration>) -> Self {
        Self { retry_after: wait, ..self }
    }
}

impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::internal(cause)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(cause: tokio::task::JoinError) -> Self {
        Self::internal(cause)
    }
}
