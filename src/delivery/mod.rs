//! Puts a message into the form that each kind of channel takes, and sends it. Whatever people wrote stays text.

pub mod mail;
mod message;
pub mod ntfy;
pub mod slack;
pub mod webhook;

use std::time::Duration;

pub use message::{Line, MOST_LISTED, Message, Section};
use reqwest::{Client, RequestBuilder, StatusCode};
use url::Url;

use crate::{
    error::{Kind, Result},
    net,
};

/// A message that could not go out for this long is given up, as mail servers do.
pub const GIVEN_UP_AFTER_MILLIS: i64 = 5 * 86_400_000;

/// Where a message goes over HTTP.
pub struct Receiver {
    pub client: Client,
    pub url: Url,
    pub timeout: Duration,
}

impl Receiver {
    fn post(&self) -> RequestBuilder {
        self.client.post(self.url.clone()).timeout(self.timeout)
    }
}

/// An error of the kind `Invalid` says that this one message is not wanted, while another may be. No error repeats the
/// address or the reply, since either may hold a secret.
async fn send(request: RequestBuilder) -> Result<()> {
    let response = request.send().await.map_err(|cause| Kind::Upstream.error(net::describe(&cause)))?;
    let (status, wait) = (response.status(), net::retry_after(response.headers()));
    // A reply that has been read leaves its connection open for the next message.
    let _ = net::read_body(response, 64 << 10).await;
    let (kind, hint) = match status {
        _ if status.is_success() => return Ok(()),
        _ if status.is_redirection() => (Kind::Upstream, ", and redirects are not followed"),
        StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY => {
            (Kind::Invalid, "")
        }
        _ => (Kind::Upstream, ""),
    };
    Err(kind.error(format!("its server answered {status}{hint}")).retry_after(wait))
}
