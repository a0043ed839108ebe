//! Polite HTTP for one feed: its cookies and credentials, redirects, rate limits and robots.txt.

use std::{
    num::NonZeroU32,
    time::{Duration, Instant},
};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use percent_encoding::percent_decode_str;
use reqwest::{
    Response, StatusCode,
    cookie::{CookieStore, Jar},
    header::{self, HeaderMap, HeaderName, HeaderValue},
};
use url::Url;

use super::{Bounds, Digest, Validators, failure, robots, robots::Robots, too_large};
use crate::{
    config::{Feed, Secret},
    error::{Kind, Result},
    net::{self, address},
    sources::{Document, USER_AGENT_ADVICE},
};

const MAX_REDIRECTS: usize = 10;

/// A part of the address of every calendar that Outlook publishes, whatever its host.
const OUTLOOK_PATH: &str = "/owa/calendar/";

const IDLE_LIFE: Duration = Duration::from_secs(30 * 60);

/// The pace of requests to each host, shared by all feeds: four a second, after a burst of twenty.
pub struct Hosts(DefaultKeyedRateLimiter<String>);

impl Default for Hosts {
    fn default() -> Self {
        const QUOTA: Quota = Quota::per_second(NonZeroU32::new(4).unwrap()).allow_burst(NonZeroU32::new(20).unwrap());
        Self(RateLimiter::keyed(QUOTA))
    }
}

impl Hosts {
    /// Waits until the host of `url` may be asked again.
    pub async fn wait_for(&self, url: &Url) {
        let port = url.port_or_known_default().unwrap_or_default();
        self.0.until_key_ready(&format!("{}:{port}", url.host_str().unwrap_or_default())).await;
    }
}

/// What one feed remembers between fetches. It starts afresh after half an hour unused.
#[derive(Default)]
pub struct Session {
    cookies: Jar,
    robots: Option<Robots>,
    is_page: bool,
    used: Option<Instant>,
}

/// The name and the password that the feed's settings or its address give.
pub fn login(feed: &Feed, url: &Url) -> Option<(String, Secret)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let username = feed.username.clone().or_else(|| Some(decoded(url.username())).filter(|name| !name.is_empty()))?;
    Some((username, feed.password.clone().unwrap_or_else(|| decoded(url.password().unwrap_or_default()).into())))
}

/// The feed's credentials and custom headers, which only its own host may see.
pub fn own_headers(feed: &Feed, url: &Url) -> Result<HeaderMap> {
    let basic = login(feed, url).map(|(name, password)| {
        format!("Basic {}", data_encoding::BASE64.encode(format!("{name}:{}", password.expose()).as_bytes()))
    });
    let authorization = feed.token.as_ref().map(|token| format!("Bearer {}", token.expose())).or(basic);
    let stated = [("Authorization", authorization.as_deref()), ("User-Agent", feed.user_agent.as_deref())];
    let stated = stated.into_iter().filter_map(|(name, value)| Some((name, value?)));
    let mut headers = HeaderMap::new();
    for (name, value) in stated.chain(feed.headers.iter().map(|(name, value)| (name.as_str(), value.expose()))) {
        let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(Kind::Invalid.error(format!("the header {name:?} has a character that HTTP does not allow")));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

/// One refresh of one feed.
pub struct Visit<'a> {
    feed: &'a Feed,
    home: Url,
    own_headers: HeaderMap,
    digest: Digest,
    session: &'a mut Session,
    hosts: &'a Hosts,
    bounds: Bounds,
    /// Set once a public host has answered: from then on, it chooses where we go.
    public_only: bool,
}

impl<'a> Visit<'a> {
    pub fn new(feed: &'a Feed, url: &Url, session: &'a mut Session, hosts: &'a Hosts, bounds: Bounds) -> Result<Self> {
        if session.used.is_some_and(|used| used.elapsed() > IDLE_LIFE) {
            *session = Session { is_page: session.is_page, ..Session::default() };
        }
        session.used = Some(Instant::now());
        hosts.0.retain_recent();
        Ok(Self {
            feed,
            home: url.clone(),
            own_headers: own_headers(feed, url)?,
            digest: Digest::new(login(feed, url)),
            session,
            hosts,
            bounds,
            public_only: false,
        })
    }

    pub async fn feed(&mut self, known: &Validators) -> Result<Option<(Document, Validators)>> {
        let url = self.home.clone();
        if self.session.is_page || !robots::looks_like_a_feed(&url) && !self.feed.url.expose().starts_with("webcal") {
            self.obey_robots(&url).await?;
            self.public_only = false;
        }
        self.download(url, known).await
    }

    pub async fn found_a_page(&mut self, url: &Url) -> Result<()> {
        self.session.is_page = true;
        self.obey_robots(url).await
    }

    pub async fn link(&mut self, link: Url, page: &Url) -> Result<Option<(Document, Validators)>> {
        // A saved page was public once, for all we know.
        self.public_only |= page.scheme() == "file";
        self.download(link, &Validators::default()).await
    }

    async fn obey_robots(&mut self, url: &Url) -> Result<()> {
        let Some(address) = url.join("/robots.txt").ok().filter(|_| url.scheme() != "file" && !self.feed.ignore_robots)
        else {
            return Ok(());
        };
        if !self.session.robots.as_ref().is_some_and(|robots| robots.is_fresh_for(url)) {
            let response = self.get(address, &Validators::default()).await?;
            self.session.robots = Some(Robots::read(url, response).await?);
        }
        if self.session.robots.as_ref().is_some_and(|robots| !robots.allows(url)) {
            return Err(Kind::Forbidden.error(
                "the site's robots.txt forbids this page; if the site is yours, or this is a feed, set the feed's \
                 `ignore_robots`",
            ));
        }
        Ok(())
    }

    async fn download(&mut self, url: Url, known: &Validators) -> Result<Option<(Document, Validators)>> {
        let response = self.get(url, known).await?;
        let (status, headers) = (response.status(), response.headers());
        let refusal = match status.as_u16() {
            304 if known.etag.is_some() || known.last_modified.is_some() => return Ok(None),
            200 | 203 | 204 => None,
            401 | 403 => Some((Kind::Upstream, "; check the feed's address and credentials".to_owned())),
            404 | 410 => Some((Kind::NotFound, "; check the feed's address".to_owned())),
            400 | 406 | 417 | 500 if response.url().path().contains(OUTLOOK_PATH) => Some((
                Kind::Upstream,
                format!("; Microsoft 365 does this to clients that it does not know, so {USER_AGENT_ADVICE}"),
            )),
            400 | 406 | 417 => Some((Kind::Upstream, format!("; if it only serves browsers, {USER_AGENT_ADVICE}"))),
            _ => Some((Kind::Upstream, String::new())),
        };
        if let Some((kind, hint)) = refusal {
            return Err(kind
                .error(format!("the server answered HTTP {status}{hint}"))
                .retry_after(net::retry_after(headers)));
        }
        let stated = |name| net::header(headers, name).map(str::to_owned);
        let validators = Validators { etag: stated("etag"), last_modified: stated("last-modified") };
        let media_type = stated("content-type").and_then(|value| value.parse::<mime::Mime>().ok());
        let charset = media_type
            .and_then(|media| encoding_rs::Encoding::for_label(media.get_param(mime::CHARSET)?.as_str().as_bytes()));
        let url = Some(response.url().clone());
        let body = net::read_body(response, self.bounds.bytes).await.map_err(|cause| failure(net::describe(&cause)))?;
        Ok(Some((Document { bytes: body.ok_or_else(|| too_large(self.bounds))?, charset, url }, validators)))
    }

    /// Follows redirects by hand, because reqwest would pass custom headers on to another host.
    async fn get(&mut self, mut url: Url, known: &Validators) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            if !matches!(url.scheme(), "http" | "https") {
                return Err(Kind::Forbidden.error("the address is not http or https, so it is not followed"));
            }
            let _ = (url.set_username(""), url.set_password(None));
            let client = match &self.feed.confined_to {
                Some(allowed) => address::personal_client(&url, allowed, "calendar.private_networks").await?,
                None if self.public_only => address::confined_client(&url, &[]).await?,
                None => net::client().await?.clone(),
            };
            self.hosts.wait_for(&url).await;
            let request = client.get(url.clone()).headers(self.headers(&url, known)).timeout(self.bounds.timeout);
            let response = self.digest.send(request).await.map_err(|cause| failure(net::describe(&cause)))?;
            self.session.cookies.set_cookies(&mut response.headers().get_all(header::SET_COOKIE).iter(), &url);
            self.public_only = self.public_only || address::is_public(&url, response.remote_addr()).await;
            let is_redirect = response.status().is_redirection() && response.status() != StatusCode::NOT_MODIFIED;
            match net::header(response.headers(), "location").filter(|_| is_redirect) {
                Some(next) => {
                    url = url
                        .join(next)
                        .map(address::without_webcal)
                        .map_err(|_| failure("a redirect names no valid address"))?
                }
                None => return Ok(response),
            }
        }
        Err(failure(format!(
            "more than {MAX_REDIRECTS} redirects; such a loop usually means that the server wants a sign-in or a \
             browser, so use the calendar's secret address, set the feed's credentials, or {USER_AGENT_ADVICE}"
        )))
    }

    fn headers(&self, url: &Url, known: &Validators) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(header::ACCEPT, HeaderValue::from_static("text/calendar, text/html;q=0.9, */*;q=0.5"));
        for (name, value) in [(header::IF_NONE_MATCH, &known.etag), (header::IF_MODIFIED_SINCE, &known.last_modified)] {
            headers.extend(value.as_ref().and_then(|value| Some((name, HeaderValue::try_from(value).ok()?))));
        }
        let is_upgrade = url.scheme() == "https"
            && url.host() == self.home.host()
            && url.port().is_none()
            && self.home.port().is_none();
        let is_home = is_upgrade || url.origin() == self.home.origin();
        let own = self.own_headers.iter().filter(|(name, _)| is_home || *name == header::USER_AGENT);
        headers.extend(own.map(|(name, value)| (name.clone(), value.clone())).collect::<HeaderMap>());
        let cookies = headers.get(header::COOKIE).cloned().into_iter().chain(self.session.cookies.cookies(url));
        let cookies = cookies.map(|cookie| cookie.as_bytes().to_vec()).collect::<Vec<_>>().join(b"; ".as_slice());
        if let Some(cookies) = HeaderValue::from_bytes(&cookies).ok().filter(|cookies| !cookies.is_empty()) {
            headers.insert(header::COOKIE, cookies);
        }
        headers
    }
}
