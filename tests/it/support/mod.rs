pub mod caldav;
mod daemon;
pub mod docmost;
pub mod firm;
pub mod model;
pub mod person;
pub mod proxy;
pub mod real_caldav;
pub mod receiver;
mod responses;
pub mod site;
pub mod smtp;
pub mod wire;

use std::{sync::LazyLock, time::Duration};

pub use daemon::{Api, Daemon, Home, Reply};
use serde_json::Value;

/// It gives up an idle connection long before a server does: a request sent just as the server closes one is lost.
pub fn client() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    builder.pool_idle_timeout(Duration::from_secs(1)).build().unwrap()
}

/// Serves `router` on a free port for the rest of the test, and gives its address.
pub async fn serve(router: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router.layer(axum::extract::DefaultBodyLimit::disable())).await });
    url
}

/// For a program that must be told where to listen.
pub fn free_addresses<const COUNT: usize>() -> [String; COUNT] {
    let listeners = [(); COUNT].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().to_string())
}

/// Waits for something that happens in the background. The limit only keeps a failure from hanging.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..2400 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("never happened: {what}");
}

/// One text field of each item of a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"))
        .iter()
        .map(|item| item[field].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn has(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "{part:?} is not in {}", text.to_string());
}

/// A calendar from events whose lines are joined by `|`.
pub fn ics(events: &[&str]) -> String {
    let event = |lines: &&str| format!("BEGIN:VEVENT|{lines}|END:VEVENT|");
    format!("BEGIN:VCALENDAR|{}END:VCALENDAR|", events.iter().map(event).collect::<String>()).replace('|', "\r\n")
}

/// Every run of the tests begins at this moment by Almanac's clock, so that none crosses midnight or depends on the date.
const BEGINNING: &str = "2026-12-22T10:00:00+01:00";

pub static CLOCK_OFFSET: LazyLock<i64> =
    LazyLock::new(|| BEGINNING.parse::<jiff::Timestamp>().unwrap().as_second() - jiff::Timestamp::now().as_second());

/// A day in the tests' zone, counted from their today.
pub fn day(offset: i64) -> jiff::civil::Date {
    BEGINNING.parse::<jiff::civil::Date>().unwrap() + jiff::Span::new().days(offset)
}
