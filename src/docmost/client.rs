//! One signed-in connection to DocMost: the shared login, retries, and errors that say what to fix.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

use backon::Retryable;
use reqwest::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{collab::Experience, refusal};
use crate::{
    config::{self, Secret, WebUrl},
    error::{Error, Kind, Result},
    net, text,
};

pub(super) const LARGEST_REPLY: usize = 32 << 20;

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
    pub(super) base_url: WebUrl,
    pub(super) experience: Arc<std::sync::Mutex<Experience>>,
    /// Whether DocMost keeps this account from live documents, though others may reach them.
    pub(super) gets_no_token: AtomicBool,
    settings: config::Docmost,
    login: Mutex<Login>,
    /// For a person's session: the error for when DocMost no longer takes it.
    when_refused: Option<Error>,
}

struct Reply {
    status: StatusCode,
    body: Value,
    /// The reason that it gives for a refusal, without our secrets.
    message: String,
    token: Option<Secret>,
}

impl Client {
    pub fn new(base_url: WebUrl, settings: config::Docmost) -> Self {
        Self {
            base_url,
            experience: Arc::default(),
            gets_no_token: AtomicBool::default(),
            settings,
            login: Mutex::default(),
            when_refused: None,
        }
    }

    /// The same server, with a person's session or API key in place of our account.
    pub fn with_session(&self, session: Secret, when_refused: Error) -> Self {
        let settings = config::Docmost { api_key: Some(session), email: None, password: None, ..self.settings.clone() };
        let experience = self.experience.clone();
        Self { when_refused: Some(when_refused), experience, ..Self::new(self.base_url.clone(), settings) }
    }

    /// Logs a person in, and gives their session. The password goes to DocMost and nowhere else.
    pub async fn session_for(&self, email: &str, password: &Secret) -> Result<Secret> {
        let reply = self.send("auth/login", &json!({ "email": email, "password": password.expose() }), None).await?;
        let use_a_link = "sign in with a link from `almanac people add`, and link the wiki with an API key";
        match (reply.status.as_u16(), reply.token.clone()) {
            (200..300, Some(session)) => Ok(session),
            (200..300, None) => Err(Kind::Forbidden.error(format!("this DocMost account needs MFA; {use_a_link}"))),
            (400 | 403, _) if reply.message.contains("SSO") => {
                Err(Kind::Forbidden.error(format!("this DocMost demands SSO; {use_a_link}")))
            }
            (400 | 401 | 403, _) => Err(Kind::Invalid
                .error("DocMost does not know this email with this password, or has deactivated the account")),
            (status, _) => Err(refusal::of_message(status, &password.scrub(&reply.message), false)),
        }
    }

    /// The address that people open.
    pub fn public_url(&self) -> &WebUrl {
        self.settings.public_url.as_ref().unwrap_or(&self.base_url)
    }

    pub(super) fn timeout(&self) -> Duration {
        self.settings.timeout.0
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
        if let Some(pages) = &self.settings.sample {
            let api_key = self.settings.api_key.as_ref().map(Secret::expose);
            return Ok(serde_json::from_value(super::sample::answer(pages, api_key, route, &body)?)?);
        }
        let started = Instant::now();
        let once = || async {
            let reply = self.signed(route, &body).await?;
            if reply.status.is_success() { Ok(reply) } else { Err(self.refusal(&reply)) }
        };
        let mut reply = once
            .retry(net::pauses(Duration::from_millis(150), Duration::from_secs(1), 2))
            // A request that timed out has used up the caller's time.
            .when(|error| {
                is_outage(error) && attempts == Attempts::Three && started.elapsed() < self.settings.timeout.0
            })
            .adjust(|error, planned| net::as_asked(error, planned, Duration::from_secs(5)))
            .await?;
        let data = reply.body.get_mut("data").map(Value::take).unwrap_or_default();
        serde_json::from_value(data).map_err(|_| {
            Kind::Upstream.error(format!("DocMost's answer to {route} has an unknown shape; check DOCMOST_BASE_URL"))
        })
    }

    /// Whether this DocMost has the route. `body` must be one that changes nothing.
    pub(super) async fn has_route(&self, route: &str, body: Value) -> Result<bool> {
        let reply = self.signed(route, &body).await?;
        if reply.status.is_server_error() {
            return Err(self.refusal(&reply));
        }
        Ok(!refusal::is_missing_route(reply.status.as_u16(), &reply.message))
    }

    /// Whether DocMost turns our session away. An error means that it gave no answer.
    pub async fn is_signed_out(&self) -> Result<bool> {
        Ok(self.settings.sample.is_none()
            && self.signed("users/me", &json!({})).await?.status == StatusCode::UNAUTHORIZED)
    }

    /// A request that is not JSON, made from the client and DocMost's address. `None` is a reply beyond `limit`.
    pub(super) async fn transfer(
        &self,
        request: impl Fn(&reqwest::Client, &str) -> reqwest::RequestBuilder,
        limit: usize,
    ) -> Result<Option<Vec<u8>>> {
        // Each transfer follows a call that has just used this token, so it is not renewed here.
        let token = self.token(None).await?;
        let request = request(net::client().await?, &self.base_url.to_string()).bearer_auth(token.expose());
        let response = request.timeout(self.settings.timeout.0).send().await.map_err(|it| self.unreachable(&it))?;
        let status = response.status();
        let bytes = net::read_body(response, limit).await.map_err(|cause| self.unreachable(&cause))?;
        if status.is_success() {
            return Ok(bytes);
        }
        let body = serde_json::from_slice(&bytes.unwrap_or_default()).unwrap_or_default();
        let reply = Reply { status, message: self.message(&body, Some(&token)), body, token: None };
        Err(refusal::of_status(status.as_u16()).unwrap_or_else(|| self.refusal(&reply)))
    }

    fn unreachable(&self, cause: &reqwest::Error) -> Error {
        Kind::Upstream.error(format!("DocMost at {} is unreachable: {}", self.base_url, net::describe(cause)))
    }

    async fn signed(&self, route: &str, body: &Value) -> Result<Reply> {
        let token = self.token(None).await?;
        let reply = self.send(route, body, Some(&token)).await?;
        // A 401 means that nothing was done, so even a write is safe to send again.
        if reply.status == StatusCode::UNAUTHORIZED && self.settings.api_key.is_none() {
            return self.send(route, body, Some(&self.token(Some(&token)).await?)).await;
        }
        Ok(reply)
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
            (200..300, None) => Err(Kind::Unavailable.error(refusal::MFA)),
            (400 | 401 | 403, _) => Err(Kind::Unavailable.error(format!(
                "DocMost refused the login ({}); check DOCMOST_EMAIL and DOCMOST_PASSWORD",
                reply.message
            ))),
            _ => Err(self.refusal(&reply)),
        }
    }

    async fn send(&self, route: &str, body: &Value, token: Option<&Secret>) -> Result<Reply> {
        let unreachable = |cause: reqwest::Error| self.unreachable(&cause);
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
        let new_token = response
            .cookies()
            .find(|cookie| cookie.name() == "authToken" && !cookie.value().is_empty())
            .map(|cookie| cookie.value().to_owned().into());
        let bytes = net::read_body(response, LARGEST_REPLY).await.map_err(unreachable)?;
        let bytes = bytes.ok_or_else(|| Kind::TooLarge.error("DocMost's answer is larger than 32 MiB").unsure())?;
        if let Some(error) = refusal::of_status(status.as_u16()) {
            return Err(error.retry_after(wait));
        }
        match serde_json::from_slice::<Value>(&bytes) {
            Ok(body) => Ok(Reply { status, message: self.message(&body, token), body, token: new_token }),
            Err(_) if bytes.starts_with(b"{") => {
                Err(Kind::TooLarge.error("DocMost's answer is cut off or nests too deeply to read").unsure())
            }
            Err(_) => Err(Kind::Upstream.error(format!(
                "{} answered HTTP {status} with a web page instead of DocMost's API; check DOCMOST_BASE_URL and any \
                 proxy in front of it",
                self.base_url
            ))),
        }
    }

    fn message(&self, body: &Value, token: Option<&Secret>) -> String {
        let message = match &body["message"] {
            Value::Array(lines) => lines.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("; "),
            other => other.as_str().unwrap_or("no reason given").to_owned(),
        };
        let secrets = self.settings.password.iter().chain(token);
        text::clip(&secrets.fold(message, |message, secret| secret.scrub(&message)), 300)
    }

    fn refusal(&self, reply: &Reply) -> Error {
        if let Some(error) = self.when_refused.as_ref().filter(|_| reply.status == StatusCode::UNAUTHORIZED) {
            return error.clone();
        }
        refusal::of_message(reply.status.as_u16(), &reply.message, self.settings.api_key.is_some())
    }
}

/// Whether DocMost is away for now, as opposed to saying no.
pub fn is_outage(error: &Error) -> bool {
    matches!(error.kind, Kind::Upstream | Kind::RateLimited)
}
