//! Requests to one CalDAV account. Every one carries its password, so none may go to another host.

use std::sync::Arc;

use reqwest::{
    Method, StatusCode,
    header::{self, HeaderMap, HeaderValue},
};
use url::Url;

use super::xml::Element;
use crate::{
    config::Feed,
    error::{Error, Kind, Result},
    net::{self, address},
    sources::fetch::{self, Bounds, Digest},
    text,
};

const MAX_REDIRECTS: usize = 5;

pub const NAMESPACES: &str = r#"xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav""#;

#[derive(Clone)]
pub struct Client {
    /// The address that was set, without any credentials in it.
    pub home: Url,
    pub bounds: Bounds,
    headers: HeaderMap,
    digest: Arc<Digest>,
    confined_to: Option<Vec<ipnet::IpNet>>,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// Where it came from, after redirects.
    pub url: Url,
    pub body: String,
}

impl Client {
    pub fn new(feed: &Feed, bounds: Bounds) -> Result<Self> {
        let mut home = fetch::check(feed)?;
        let headers = fetch::own_headers(feed, &home)?;
        let digest = Arc::new(Digest::new(fetch::login(feed, &home)));
        let _ = (home.set_username(""), home.set_password(None));
        Ok(Self { home, bounds, headers, digest, confined_to: feed.confined_to.clone() })
    }

    /// An error that is marked as unsure came after the request may have reached the server.
    pub async fn send(&self, method: &str, url: &Url, headers: &[(&'static str, &str)], body: &str) -> Result<Answer> {
        let method = Method::from_bytes(method.as_bytes()).map_err(Error::internal)?;
        let mut all_headers = self.headers.clone();
        for (name, value) in headers {
            let unusable = |_| Kind::Upstream.error("the server gave an ETag that HTTP does not allow");
            all_headers.insert(*name, HeaderValue::try_from(*value).map_err(unusable)?);
        }
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let _ = (url.set_username(""), url.set_password(None));
            let request = self.client_for(&url).await?.request(method.clone(), url.clone());
            let request = request.headers(all_headers.clone()).body(body.to_owned()).timeout(self.bounds.timeout);
            let response = self.digest.send(request).await.map_err(|cause| failure(&cause))?;
            let (status, headers) = (response.status(), response.headers().clone());
            // 303 says that the request has been carried out, so only a question may be put again elsewhere.
            let is_redirect = matches!(status.as_u16(), 301 | 302 | 307 | 308)
                || status == StatusCode::SEE_OTHER && method == "PROPFIND";
            if let Some(next) = net::header(&headers, "location").filter(|_| is_redirect) {
                url = url.join(next).map_err(|_| Kind::Upstream.error("a redirect names no valid address"))?;
                continue;
            }
            let body = net::read_body(response, self.bounds.bytes).await.map_err(|cause| failure(&cause))?;
            let body = body.ok_or_else(|| fetch::too_large(self.bounds).unsure())?;
            // PostgreSQL stores no NUL.
            return Ok(Answer { status, headers, url, body: String::from_utf8_lossy(&body).replace('\0', "") });
        }
        Err(Kind::Upstream.error(format!("more than {MAX_REDIRECTS} redirects")))
    }

    async fn client_for(&self, url: &Url) -> Result<reqwest::Client> {
        if !may_see_credentials(&self.home, url) {
            return Err(Kind::Forbidden.error(format!(
                "the server points to {}, which is not sent the password; if that is the calendar's server, use its \
                 address",
                text::quote(&url.origin().ascii_serialization())
            )));
        }
        match &self.confined_to {
            Some(allowed) => address::personal_client(url, allowed, "calendar.private_networks").await,
            None if url.host() != self.home.host() => address::confined_client(url, &[]).await,
            None => net::client().await.cloned(),
        }
    }

    /// `request` is the inside of a PROPFIND or a REPORT.
    pub async fn ask(&self, method: &str, url: &Url, depth: &str, request: &str) -> Result<Answer> {
        let headers = [("depth", depth), ("content-type", "application/xml; charset=utf-8")];
        self.send(method, url, &headers, &format!(r#"<?xml version="1.0" encoding="utf-8"?>{request}"#)).await
    }

    pub async fn properties(&self, url: &Url, depth: &str, names: &str) -> Result<Answer> {
        self.ask("PROPFIND", url, depth, &format!("<d:propfind {NAMESPACES}><d:prop>{names}</d:prop></d:propfind>"))
            .await
    }
}

fn failure(cause: &reqwest::Error) -> Error {
    let error = Kind::Upstream.error(net::describe(cause));
    if cause.is_connect() { error } else { error.unsure() }
}

/// The account's own origin may, and over https so may its host and the hosts below that.
fn may_see_credentials(home: &Url, url: &Url) -> bool {
    if url.origin() == home.origin() {
        return true;
    }
    let (Some(own), Some(other)) = (home.domain(), url.domain()) else { return false };
    let is_below = |host: &str, domain: &str| host == domain || host.ends_with(&format!(".{domain}"));
    // iCloud keeps each account on a numbered neighbour of the host that people are given.
    let own = if is_below(own, "icloud.com") { "icloud.com" } else { own };
    url.scheme() == "https" && url.port().is_none() && home.port().is_none() && is_below(other, own)
}

impl Answer {
    pub fn multistatus(&self) -> Result<Element> {
        if self.status != StatusCode::MULTI_STATUS {
            return Err(self.refusal());
        }
        let document = Element::parse(&self.body).filter(|root| root.name == "multistatus");
        document.ok_or_else(|| Kind::Upstream.error("the server's answer is cut off, or is not WebDAV"))
    }

    pub fn etag(&self) -> Option<String> {
        net::header(&self.headers, header::ETAG.as_str()).map(str::to_owned)
    }

    /// The name of the precondition that a request failed (RFC 4918, 16).
    pub fn precondition(&self) -> Option<String> {
        let causes = Element::parse(&self.body).filter(|root| root.name == "error")?.children;
        causes.into_iter().map(|cause| cause.name).find(|name| name.contains('-') && !name.contains("version"))
    }

    /// Only the name of a precondition is passed on. The server's own words may hold its address.
    pub fn refusal(&self) -> Error {
        let hint = match (self.status.as_u16(), self.precondition().as_deref()) {
            (401, _) => "; check the username and password, which for many servers must be an app password".to_owned(),
            (_, Some(cause)) => format!(" ({})", text::clip(cause, 60)),
            (200 | 404 | 405 | 501, _) => "; check that the address is that of a CalDAV server or calendar".to_owned(),
            _ => String::new(),
        };
        let message = format!("the server answered HTTP {}{hint}", self.status);
        Kind::Upstream.error(message).retry_after(net::retry_after(&self.headers))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_stays_with_its_host() {
        for (home, url, may) in [
            ("https://example.org/dav", "https://example.org/other", true),
            ("http://example.org", "https://example.org", true),
            ("https://example.org", "https://caldav.example.org", true),
            ("https://caldav.icloud.com", "https://p42-caldav.icloud.com:443/1/calendars/", true),
            ("https://example.org", "http://example.org", false),
            ("https://example.org", "https://example.org:8443", false),
            ("https://example.org", "https://notexample.org", false),
            ("https://mine.example.org", "https://theirs.example.org", false),
            ("https://caldav.icloud.com", "https://icloud.com.example.org", false),
            ("http://127.0.0.1:1", "http://127.0.0.1:2", false),
        ] {
            assert_eq!(may_see_credentials(&home.parse().unwrap(), &url.parse().unwrap()), may, "{home} {url}");
        }
    }
}
