//! One signed-in connection to DocMost: the shared login, retries, and errors that say what to fix.

use std::time::{Duration, Instant};

use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::{
    config::{self, Secret, WebUrl},
    error::{Error, Kind, Result},
    net, text,
};

const LARGEST_REPLY: usize = 32 << 20;

/// DocMost allows ten logins a minute, so a refusal is remembered rather than tried again by each caller.
const REFUSAL_MEMORY: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Attempts {
    /// A write, or a read that has a fallback.
    One,
    Three,
}

#[derive(Default)]
enum Login {
    #[default]
    None,
    Token(Secret),
    Refused(Instant, Error),
}

pub struct Client {
    base_url: WebUrl,
    settings: config::Docmost,
    login: Mutex<Login>,
}

struct Reply {
    status: StatusCode,
    body: Value,
    token: Option<Secret>,
}

impl Client {
    pub fn new(base_url: WebUrl, settings: config::Docmost) -> Self {
        Self { base_url, settings, login: Mutex::default() }
    }

    /// The address that people open.
    pub fn public_url(&self) -> &WebUrl {
        self.settings.public_url.as_ref().unwrap_or(&self.base_url)
    }

    /// Differs between servers and accounts, which see different pages.
    pub fn identity(&self) -> i64 {
        let account = self.settings.api_key.as_ref().map(Secret::expose).or(self.settings.email.as_deref());
        text::fingerprint(format!("{} {account:?}", self.base_url))
    }

    /// Posts to `/api/{route}` and gives the reply's `data`.
    ///
    /// An error of kind `Upstream` means that DocMost gave no verdict: a write may or may not have happened.
    pub(super) async fn call<T: DeserializeOwned>(&self, route: &str, body: Value, attempts: Attempts) -> Result<T> {
        let mut attempt = 0;
        let mut reply = loop {
            match self.signed(route, &body).await {
                Err(error)
                    if matches!(error.kind, Kind::Upstream | Kind::RateLimited)
                        && attempts == Attempts::Three
                        && attempt < 2 =>
                {
                    let wait = error
                        .retry_after
                        .unwrap_or_else(|| net::backoff(Duration::from_millis(200), attempt, Duration::from_secs(1)));
                    if wait > Duration::from_secs(5) || error.message.ends_with(net::TIMED_OUT) {
                        return Err(error);
                    }
                    tokio::time::sleep(wait).await;
                    attempt += 1;
                }
                done => break done?,
            }
        };
        let data = reply.body.get_mut("data").map(Value::take).unwrap_or_default();
        serde_json::from_value(data).map_err(|_| {
            Kind::Upstream.error(format!("DocMost's answer to {route} has an unknown shape; check DOCMOST_BASE_URL"))
        })
    }

    async fn signed(&self, route: &str, body: &Value) -> Result<Reply> {
        let token = self.token(None).await?;
        let mut reply = self.send(route, body, Some(&token)).await?;
        // A 401 means that nothing was done, so even a write is safe to send again.
        if reply.status == StatusCode::UNAUTHORIZED && self.settings.api_key.is_none() {
            reply = self.send(route, body, Some(&self.token(Some(&token)).await?)).await?;
        }
        if reply.status.is_success() { Ok(reply) } else { Err(self.refusal(&reply, Some(&token))) }
    }

    /// The key or the shared login's token, other than one that was just `refused`.
    async fn token(&self, refused: Option<&Secret>) -> Result<Secret> {
        if let Some(key) = &self.settings.api_key {
            return Ok(key.clone());
        }
        let mut login = self.login.lock().await;
        match &*login {
            Login::Token(token) if refused.is_none_or(|refused| refused.expose() != token.expose()) => {
                return Ok(token.clone());
            }
            // An outage is remembered only for those who queued behind it.
            Login::Refused(at, error)
                if at.elapsed()
                    < if error.kind == Kind::Upstream { Duration::from_millis(100) } else { REFUSAL_MEMORY } =>
            {
                return Err(error.clone());
            }
            _ => {}
        }
        let token = self.sign_in().await;
        *login = token.clone().map_or_else(|error| Login::Refused(Instant::now(), error), Login::Token);
        token
    }

    async fn sign_in(&self) -> Result<Secret> {
        let credentials =
            json!({ "email": self.settings.email, "password": self.settings.password.as_ref().map(Secret::expose) });
        let reply = self.send("auth/login", &credentials, None).await?;
        match (reply.status.as_u16(), &reply.token) {
            (200..300, Some(token)) => Ok(token.clone()),
            (200..300, None) => Err(Kind::Unavailable.error("the DocMost account needs MFA, which a daemon cannot pass; use an account without it, or DOCMOST_API_KEY")),
            (400 | 401 | 403, _) => Err(Kind::Unavailable.error(format!("DocMost refused the login ({}); check DOCMOST_EMAIL and DOCMOST_PASSWORD", self.message(&reply, None)))),
            _ => Err(self.refusal(&reply, None)),
        }
    }

    async fn send(&self, route: &str, body: &Value, token: Option<&Secret>) -> Result<Reply> {
        let unreachable = |cause: reqwest::Error| {
            Kind::Upstream.error(format!("DocMost at {} is unreachable: {}", self.base_url, net::describe(&cause)))
        };
        let mut request = net::client()
            .await?
            .post(format!("{}/api/{route}", self.base_url))
            .json(body)
            .timeout(self.settings.timeout.0);
        if let Some(token) = token {
            request = request.bearer_auth(token.expose());
        }
        let response = request.send().await.map_err(unreachable)?;
        let (status, wait) = (response.status(), net::retry_after(response.headers()));
        let token = response
            .cookies()
            .find(|cookie| cookie.name() == "authToken" && !cookie.value().is_empty())
            .map(|cookie| cookie.value().to_owned().into());
        let bytes = net::read_body(response, LARGEST_REPLY).await.map_err(unreachable)?;
        let bytes = bytes.ok_or_else(|| Kind::TooLarge.error("DocMost's answer is larger than 32 MiB"))?;
        match (status.as_u16(), serde_json::from_slice::<Value>(&bytes)) {
            (413, _) => Err(Kind::TooLarge.error("the page is larger than DocMost takes in one request (about 1 MB of JSON); split it, or append in parts")),
            (429, _) => Err(Kind::RateLimited.error("DocMost is limiting our requests; try again in a minute").retry_after(wait)),
            (300..400, _) => Err(Kind::Unavailable.error("DocMost's address redirects; set DOCMOST_BASE_URL to where it leads, past any sign-in proxy")),
            (_, Ok(body)) => Ok(Reply { status, body, token }),
            (_, Err(_)) if bytes.starts_with(b"{") => Err(Kind::TooLarge.error("DocMost's answer is cut off or nests too deeply to read")),
            (_, Err(_)) => Err(Kind::Upstream.error(format!(
                "{} answered HTTP {status} with a web page instead of DocMost's API; check DOCMOST_BASE_URL and any proxy in front of it",
                self.base_url
            ))),
        }
    }

    fn message(&self, reply: &Reply, token: Option<&Secret>) -> String {
        let message = match &reply.body["message"] {
            Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("; "),
            other => other.as_str().unwrap_or("no reason given").to_owned(),
        };
        text::clip(
            &self.settings.password.iter().chain(token).fold(message, |message, secret| secret.scrub(&message)),
            300,
        )
    }

    fn refusal(&self, reply: &Reply, token: Option<&Secret>) -> Error {
        let message = self.message(reply, token);
        match reply.status.as_u16() {
            401 if self.settings.api_key.is_some() => {
                Kind::Unavailable.error("DocMost refused DOCMOST_API_KEY; keys need its enterprise edition, so on the free one set DOCMOST_EMAIL and DOCMOST_PASSWORD instead")
            }
            401 => Kind::Unavailable.error("DocMost refused a fresh login's token; check that a proxy passes the Authorization header"),
            403 => Kind::Forbidden.error("DocMost forbids our account this page or space; ask its admin for access"),
            404 if message.contains("Workspace") => Kind::Unavailable.error("DocMost has no workspace yet; open it in a browser and finish its set-up"),
            404 if message.starts_with("Cannot ") => Kind::Unavailable.error("DocMost has no such route; DOCMOST_BASE_URL should be its address without /api"),
            404 if message.contains("Space") => Kind::NotFound.error("`space_id`: no such space, or our account is not in it; `docmost_list_spaces` shows them"),
            404 if message.contains("Parent") => Kind::NotFound.error("`parent_page_id`: no such page in that space"),
            404 => Kind::NotFound.error("`page_id`: DocMost has no such page; take an id from `docmost_search` or `docmost_list_pages`"),
            400..500 => Kind::Invalid.error(format!("DocMost refused the request: {message}")),
            status => Kind::Upstream.error(format!("DocMost failed with HTTP {status}: {message}")),
        }
    }
}
