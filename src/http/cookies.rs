//! The browser's cookies. Scripts cannot read them, and other sites' requests carry them only as plain navigation.

use axum::http::{HeaderMap, HeaderName, header};
use cookie::{Cookie, SameSite, time::Duration};

use crate::{config::Config, text};

pub struct Jar {
    name: &'static str,
    life: Duration,
}

pub const SESSION: Jar = Jar { name: "almanac_session", life: Duration::days(30) };

/// The query of an OAuth request that waits for a sign-in, which a link may finish in another tab.
pub const WAITING: Jar = Jar { name: "almanac_waiting", life: Duration::minutes(15) };

impl Jar {
    pub fn read(&self, headers: &HeaderMap) -> Option<String> {
        let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let mut cookies = lines.flat_map(Cookie::split_parse_encoded).flatten();
        cookies.find(|cookie| cookie.name() == self.name).map(|cookie| cookie.value().to_owned())
    }

    /// The header that sets it, or with `None` removes it.
    pub fn header(&self, config: &Config, value: Option<&str>) -> (HeaderName, String) {
        let public = config.server.public_url.as_ref().map(|url| &url.0);
        let cookie = Cookie::build((self.name, value.unwrap_or_default()))
            .path(public.map_or("/", |url| url.path()))
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(public.is_some_and(|url| url.scheme() == "https"))
            .max_age(if value.is_some() { self.life } else { Duration::ZERO });
        (header::SET_COOKIE, cookie.build().encoded().to_string())
    }
}

/// Tells one session from another, and opens nothing.
pub fn mark_of(session: &str) -> String {
    text::digest(format!("mark of {session}"))
}
