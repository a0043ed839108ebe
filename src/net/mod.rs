//! What every outgoing HTTP client shares.

pub mod address;

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Response, header::HeaderMap, redirect::Policy};
use tokio::sync::OnceCell;

use crate::error::{Error, Result};

pub const USER_AGENT: &str = concat!("Almanac/", env!("CARGO_PKG_VERSION"), " (self-hosted calendar reader)");

pub const TIMED_OUT: &str = "no answer in time";

/// The shared client. It follows no redirect, so that a caller decides where credentials go.
pub async fn client() -> Result<&'static Client> {
    static CLIENT: OnceCell<Client> = OnceCell::const_new();
    CLIENT.get_or_try_init(|| build(|builder| builder)).await
}

/// A client with the system's certificate roots and proxy variables. Loading the roots blocks.
pub async fn build(adjust: impl Fn(ClientBuilder) -> ClientBuilder + Send + 'static) -> Result<Client> {
    let build = move || {
        let builder = || {
            let builder = Client::builder().user_agent(USER_AGENT).redirect(Policy::none()).pool_max_idle_per_host(8);
            adjust(builder.connect_timeout(Duration::from_secs(10)).pool_idle_timeout(Duration::from_secs(30)))
        };
        builder().build().or_else(|cause| {
            tracing::warn!(cause = describe(&cause), "https will fail until the system has certificate roots");
            builder().tls_certs_only([]).build()
        })
    };
    tokio::task::spawn_blocking(build).await?.map_err(Error::internal)
}

/// Why a request failed, without its URL, which may be a secret.
pub fn describe(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    let root = causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string);
    // The system's number for a fault adds nothing to its words.
    let root = root.split(" (os error ").next().unwrap_or_default().to_owned();
    match error {
        _ if error.is_timeout() => TIMED_OUT.to_owned(),
        _ if error.is_connect() => format!("cannot connect: {root}"),
        _ if error.is_body() || error.is_decode() => format!("the download was cut off: {root}"),
        _ => root,
    }
}

/// The decompressed body, or `None` as soon as it passes `limit` bytes.
pub async fn read_body(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let declared = response.content_length().unwrap_or_default();
    if declared > limit as u64 {
        return Ok(None);
    }
    let mut body = Vec::with_capacity(declared as usize);
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// `Retry-After`, given as seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = header(headers, "retry-after")?.trim();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(value).ok()?;
        Some(date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    Duration::try_from_secs_f64(value.parse().ok().or_else(until_date)?).ok()
}

/// Waits that double from `first` up to `ceiling`, for `retries` more tries.
pub fn pauses(first: Duration, ceiling: Duration, retries: usize) -> backon::ExponentialBuilder {
    backon::ExponentialBuilder::new()
        .with_min_delay(first)
        .with_max_delay(ceiling)
        .with_max_times(retries)
        .with_jitter()
}

/// The wait that a server asked for, or else the one `planned`. `None` gives up: no try is left, or the wait is too long.
pub fn as_asked(error: &Error, planned: Option<Duration>, longest: Duration) -> Option<Duration> {
    planned.map(|planned| error.retry_after.unwrap_or(planned)).filter(|wait| *wait <= longest)
}

/// The most that a schedule obeys a server's `Retry-After` for.
pub const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(24 * 3600);

/// For a schedule, which outlives any one loop. The wait before try number `attempt + 1`: doubling from `first` up to `ceiling`, less up to a quarter at random.
pub fn backoff(first: Duration, attempt: u32, ceiling: Duration) -> Duration {
    first.saturating_mul(1 << attempt.min(20)).min(ceiling).mul_f64(1.0 - fastrand::f64() / 4.0)
}
