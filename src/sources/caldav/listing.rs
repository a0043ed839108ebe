//! Which objects a calendar has, or which have changed, from servers that put a limit on one answer.

use std::collections::BTreeMap;

use quick_xml::escape::escape;

use super::{Collection, client::NAMESPACES, xml::Element};
use crate::{
    error::{Kind, Result},
    time::{self, DAY},
};

/// How often a server may answer that there is still more.
const MOST_PAGES: usize = 1000;

/// How often a calendar may be asked for a part of its time.
const MOST_RANGES: usize = 300;

/// The ETag of each object that may have changed, or `None` for one that is gone.
pub type Versions = BTreeMap<String, Option<String>>;

/// A stretch of time, in seconds. `None` is an open end.
type Range = (Option<i64>, Option<i64>);

/// Whether the server says that it has left some results out (RFC 6578, 3.6).
fn is_cut_short(multistatus: &Element) -> bool {
    multistatus.all("response").any(|response| response.status() == Some(507))
}

/// Where to divide a range. Most events lie near the present, so an open end is approached in steps that double.
fn middle(range: Range) -> Option<i64> {
    const YEAR: i64 = 365 * DAY;
    let now = time::now_millis() / 1000;
    let middle = match range {
        (None, None) => now,
        (None, Some(end)) => end - (now - end).max(YEAR),
        (Some(start), None) => start + (start - now).max(YEAR),
        (Some(start), Some(end)) if end - start > DAY => start.midpoint(end),
        (Some(_), Some(_)) => return None,
    };
    ((middle - now).abs() < 200 * YEAR).then_some(middle)
}

impl Collection {
    fn versions_in(&self, multistatus: &Element) -> impl Iterator<Item = (String, Option<String>)> {
        multistatus.all("response").filter_map(|response| {
            let etag = response.property_text("getetag").unwrap_or_default().to_owned();
            Some((self.name_in(response)?, (response.status() != Some(404)).then_some(etag)))
        })
    }

    /// `None` when the server will not answer this report, which each says in a way of its own.
    async fn report(&self, depth: &str, request: &str) -> Result<Option<Element>> {
        let answer = self.client.ask("REPORT", &self.url, depth, request).await?;
        if matches!(answer.status.as_u16(), 401 | 429 | 503) {
            return Err(answer.refusal());
        }
        Ok(answer.multistatus().ok())
    }

    /// What has changed since `token`, and the next token (RFC 6578). An empty one asks for everything.
    /// `None` when the server will not say.
    pub(super) async fn versions_since(&self, token: &str) -> Result<Option<(Versions, String)>> {
        let (mut versions, mut token, mut was_cut) = (Versions::new(), token.to_owned(), false);
        for _ in 0..MOST_PAGES {
            let request = format!(
                "<d:sync-collection {NAMESPACES}><d:sync-token>{}</d:sync-token><d:sync-level>1</d:sync-level>\
                 <d:prop><d:getetag/></d:prop></d:sync-collection>",
                escape(token.as_str())
            );
            let Some(page) = self.report("0", &request).await? else { break };
            let Some(next) = page.text_of("sync-token") else { break };
            // Stalwart cuts a first answer short, and gives the token that follows all of it.
            let has_skipped_the_rest = was_cut && self.versions_in(&page).next().is_none();
            if has_skipped_the_rest || is_cut_short(&page) && next == token {
                break;
            }
            versions.extend(self.versions_in(&page));
            if !is_cut_short(&page) {
                return Ok(Some((versions, next.to_owned())));
            }
            (token, was_cut) = (next.to_owned(), true);
        }
        Ok(None)
    }

    /// Every object, and the token to ask with next time.
    pub(super) async fn all_versions(&self) -> Result<(Versions, Option<String>)> {
        // The token is read first, so that a change during the listing is seen again and not missed.
        let own = self.client.properties(&self.url, "0", "<d:sync-token/>").await?.multistatus()?;
        let token = own.child("response").and_then(|response| response.property_text("sync-token"));

        let listing = self.client.properties(&self.url, "1", "<d:getetag/>").await?.multistatus()?;
        let not_whole = || Kind::Upstream.error("the server did not list the whole calendar");
        // Even an empty calendar lists itself. To believe less than that would wipe the stored events.
        listing.child("response").ok_or_else(not_whole)?;
        let mut versions: Versions = self.versions_in(&listing).collect();
        if is_cut_short(&listing) {
            let rest = match self.versions_by_time().await? {
                Some(all) => all,
                None => self.versions_since("").await?.ok_or_else(not_whole)?.0,
            };
            versions.extend(rest);
        }
        Ok((versions, token.map(str::to_owned)))
    }

    /// Every event, asked for in ranges of time that are halved until each fits in one answer.
    async fn versions_by_time(&self) -> Result<Option<Versions>> {
        let mut versions = Versions::new();
        let mut waiting: Vec<Range> =
            middle((None, None)).map_or(vec![], |now| vec![(None, Some(now)), (Some(now), None)]);
        for _ in 0..MOST_RANGES {
            let Some(range) = waiting.pop() else { return Ok(Some(versions).filter(|all| !all.is_empty())) };
            let edge = |name: &str, seconds: Option<i64>| {
                let stated = seconds.map(|seconds| time::timestamp(seconds).strftime("%Y%m%dT%H%M%SZ"));
                stated.map(|time| format!(" {name}=\"{time}\"")).unwrap_or_default()
            };
            let request = format!(
                "<c:calendar-query {NAMESPACES}><d:prop><d:getetag/></d:prop><c:filter><c:comp-filter name=\"VCALENDAR\">\
                 <c:comp-filter name=\"VEVENT\"><c:time-range{}{}/></c:comp-filter></c:comp-filter></c:filter>\
                 </c:calendar-query>",
                edge("start", range.0),
                edge("end", range.1)
            );
            let Some(found) = self.report("1", &request).await? else { break };
            versions.extend(self.versions_in(&found));
            if is_cut_short(&found) {
                let Some(middle) = middle(range) else { break };
                waiting.extend([(range.0, Some(middle)), (Some(middle), range.1)]);
            }
        }
        Ok(None)
    }
}
