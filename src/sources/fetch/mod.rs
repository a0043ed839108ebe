//! Gets a feed's events from its address: a file, an ICS download, or a page and the calendars that it links to.

mod digest;
mod http;
mod robots;

use std::{collections::HashSet, path::Path, time::Duration};

pub(super) use digest::Digest;
pub use http::{Hosts, Session};
pub(super) use http::{login, own_headers};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Content, Document};
use crate::{
    config::{Feed, FeedKind},
    error::{Error, Kind, Result},
    ical::{Layer, Reading, Warnings},
    net::address,
};

/// A page may link to a calendar for each of its events; only this many are read.
const MAX_LINKS: usize = 30;

/// What lets the origin answer "not modified".
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    last_modified: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub bytes: usize,
    pub timeout: Duration,
}

fn failure(message: impl Into<String>) -> Error {
    Kind::Upstream.error(message)
}

/// Where a feed's `url` points. Anything without a scheme is a path.
fn locate(feed: &Feed) -> Result<Url> {
    let address = feed.url.expose().trim();
    let url = if address.contains("://") {
        Url::parse(address).ok()
    } else {
        std::path::absolute(address).ok().and_then(|path| Url::from_file_path(path).ok())
    };
    let url = url.map(address::without_webcal).filter(|url| matches!(url.scheme(), "http" | "https" | "file"));
    if feed.confined_to.is_some() {
        let problem = || Kind::Invalid.error("the address must start with http://, https:// or webcal://");
        return url.filter(|url| url.scheme() != "file").ok_or_else(problem);
    }
    url.ok_or_else(|| {
        Kind::Invalid.error("the address is not valid; use http://, https://, webcal:// or a file's path")
    })
}

pub fn is_file(feed: &Feed) -> bool {
    locate(feed).is_ok_and(|url| url.scheme() == "file")
}

/// Checks what can be checked without the network, and gives the feed's whole address.
pub fn check(feed: &Feed) -> Result<Url> {
    let url = locate(feed)?;
    if feed.kind == FeedKind::Caldav && url.scheme() == "file" {
        return Err(Kind::Invalid.error("a CalDAV address must start with http:// or https://"));
    }
    own_headers(feed, &url).map(|_| url)
}

/// Reads the feed, or gives `None` when it has not changed since `known`.
pub async fn fetch(
    feed: &Feed,
    session: &mut Session,
    hosts: &Hosts,
    known: &Validators,
    bounds: Bounds,
) -> Result<Option<(Reading, Validators)>> {
    let url = locate(feed)?;
    let mut visit = http::Visit::new(feed, &url, session, hosts, bounds)?;
    let fetched = match url.to_file_path() {
        Ok(path) if url.scheme() == "file" => read_file(&path, url.clone(), known, bounds).await?,
        _ => visit.feed(known).await?,
    };
    let Some((document, validators)) = fetched else { return Ok(None) };
    let page_url = document.url.clone().unwrap_or(url);
    let content = parse(document, feed).await;
    if !matches!(content, Ok(Content::Calendar(Reading { layer: Layer::Ics, .. })) | Err(_)) {
        visit.found_a_page(&page_url).await?;
    }
    match content? {
        Content::Calendar(reading) => Ok(Some((reading, validators))),
        Content::Page { links, fallback } if links.is_empty() => Ok(Some((fallback.map_err(failure)?, validators))),
        // The page's validators say nothing about the calendars, so none are kept.
        Content::Page { links, fallback } => match (linked(links, &page_url, &mut visit, feed, bounds).await, fallback)
        {
            (Ok(reading), _) => Ok(Some((reading, Validators::default()))),
            // A passing fault must not swap the calendar's events for the page's poorer ones.
            (Err(error), Ok(mut reading)) if error.kind != Kind::Upstream => {
                reading.warnings.note(error.message);
                Ok(Some((reading, Validators::default())))
            }
            (Err(error), _) => Err(error),
        },
    }
}

async fn parse(document: Document, feed: &Feed) -> Result<Content> {
    let (zone, owner) = (feed.timezone.clone(), feed.owner.clone());
    let read = move || {
        let mut content = super::read(&document, zone.as_ref()).map_err(failure)?;
        if let (Content::Calendar(reading), Some(owner)) = (&mut content, owner) {
            reading.set_owner(&[owner]);
        }
        Ok(content)
    };
    crate::background::compute(read).await?
}

async fn linked(
    links: Vec<Url>,
    page: &Url,
    visit: &mut http::Visit<'_>,
    feed: &Feed,
    bounds: Bounds,
) -> Result<Reading> {
    let mut all = Reading { series: vec![], layer: Layer::LinkedIcs, warnings: Warnings::default(), is_cut_off: false };
    if links.len() > MAX_LINKS {
        all.warnings.loss(format!("the page links to {} calendars; the first {MAX_LINKS} are read", links.len()));
    }
    let (mut uids, mut refused, mut any_read, mut bytes) = (HashSet::new(), None, false, 0);
    for link in links.into_iter().take(MAX_LINKS).map(address::without_webcal) {
        let read = async {
            let document = match link.to_file_path() {
                // A saved page may use a calendar saved beside it, and no other file.
                Ok(path)
                    if link.scheme() == "file"
                        && page.join(".").is_ok_and(|folder| link.as_str().starts_with(folder.as_str())) =>
                {
                    read_file(&path, link, &Validators::default(), bounds).await?
                }
                _ => visit.link(link, page).await?,
            };
            let (document, _) = document.ok_or_else(|| failure("it answered \"not modified\" unasked"))?;
            bytes += document.bytes.len();
            match parse(document, feed).await? {
                _ if bytes > bounds.bytes => Err(too_large(bounds)),
                Content::Calendar(reading) if reading.layer == Layer::Ics => Ok(reading),
                _ => Err(Kind::NotFound.error("it is a web page, not a calendar")),
            }
        };
        match read
            .await
            .map_err(|error| Error { message: format!("a calendar that the page links to: {error}"), ..error })
        {
            Ok(reading) => {
                any_read = true;
                all.is_cut_off |= reading.is_cut_off;
                all.series.extend(reading.series.into_iter().filter(|series| uids.insert(series.uid.clone())));
                all.warnings.absorb(reading.warnings);
            }
            Err(error) if error.kind == Kind::Upstream => return Err(error),
            Err(error) => {
                all.warnings.loss(error.message.clone());
                refused = Some(error);
            }
        }
    }
    all.warnings.why_empty.take_if(|_| !all.series.is_empty());
    refused.filter(|_| !any_read).map_or(Ok(all), Err)
}

pub fn too_large(bounds: Bounds) -> Error {
    Kind::TooLarge.error(format!("the feed is larger than the limit of {} bytes (`limits.feed_bytes`)", bounds.bytes))
}

async fn read_file(
    path: &Path,
    url: Url,
    known: &Validators,
    bounds: Bounds,
) -> Result<Option<(Document, Validators)>> {
    use tokio::io::AsyncReadExt;
    let unreadable = |cause: std::io::Error| Kind::NotFound.error(format!("the file cannot be read: {cause}"));
    let file = tokio::fs::File::open(path).await.map_err(unreadable)?;
    let facts = file.metadata().await.map_err(unreadable)?;
    let etag = facts.modified().ok().map(|changed| format!("{changed:?} {}", facts.len()));
    if facts.len() > bounds.bytes as u64 {
        return Err(too_large(bounds));
    }
    if etag.is_some() && etag == known.etag {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(facts.len() as usize + 1);
    if file.take(bounds.bytes as u64 + 1).read_to_end(&mut bytes).await.map_err(unreadable)? > bounds.bytes {
        return Err(too_large(bounds));
    }
    Ok(Some((Document { bytes, charset: None, url: Some(url) }, Validators { etag, last_modified: None })))
}
