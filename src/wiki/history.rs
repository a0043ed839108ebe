//! What changed in the wiki, by whom and where, from DocMost's versions.

use std::{collections::BTreeSet, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Page, Wiki,
    doc::{self, Node},
    read_doc, seconds,
};
use crate::{
    changes::{self, Row, Side},
    docmost::Version,
    error::{Error, Result},
    text,
    time::{self, Window},
};

/// Pages in one result, and how many are looked at to find them.
const MOST_PAGES: usize = 40;
const MOST_EXAMINED: usize = 200;

const MOST_VERSIONS: usize = 10;
const MOST_SECTIONS: usize = 6;
const DIFF_CHARS: usize = 1500;

const NO_BASELINE: &str = "DocMost kept no version of some pages from before the window, so their `sections` or \
                           `diff` are missing or incomplete";

const CUT: &str = "a `diff` that ends in … is only the start, so what it removes may have been replaced further on";

pub struct Inquiry<'a> {
    pub window: Window,
    pub space: Option<&'a str>,
    /// Part of a name.
    pub author: Option<&'a str>,
    pub cursor: Option<&'a str>,
    /// Whether a version's diff is given as `rows`, for a person, and not as the start of a unified one.
    pub wants_rows: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct PageChange {
    page_id: String,
    title: String,
    url: String,
    updated_at: String,
    /// Who changed it last in the window.
    updated_by: Option<String>,
    /// Who else did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    also_by: Vec<String>,
    /// True for a new page.
    created: Option<bool>,
    renamed_from: Option<String>,
    /// The headings under which text changed. `(top)` is what stands before the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sections: Vec<String>,
    /// With `page_id`: the start of a unified diff from the version before.
    diff: Option<String>,
    /// In its place, from the route for a page's versions: the diff with structure.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rows: Vec<Row>,
    #[serde(skip)]
    is_cut: bool,
}

impl PageChange {
    fn compare(&mut self, before: &[Node], after: &[Node], inquiry: &Inquiry<'_>) {
        let [before, after] = [before, after].map(doc::markdown);
        if inquiry.wants_rows {
            self.rows = changes::rows(&[&before, &after].map(|text| Side::of_prose(text)));
        } else if let Some(diff) = text::diff::unified(&before, &after) {
            self.is_cut = diff.chars().count() > DIFF_CHARS;
            self.diff = Some(text::clip(&diff, DIFF_CHARS));
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct PageChanges {
    changes: Vec<PageChange>,
    next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    warnings: BTreeSet<&'static str>,
}

/// A page at one time. The list of these for a page runs from the newest to the oldest.
struct State {
    at: i64,
    title: String,
    /// The last editor first.
    authors: Vec<String>,
    /// `None` for the page as it is now.
    version_id: Option<String>,
}

impl State {
    fn of(version: Version) -> Self {
        let editors = version.last_updated_by.into_iter().chain(version.contributors);
        Self {
            at: seconds(&version.created_at).unwrap_or_default(),
            title: version.title.unwrap_or_default(),
            authors: editors.filter_map(|user| user.name).collect(),
            version_id: Some(version.id),
        }
    }
}

impl Inquiry<'_> {
    fn wants(&self, states: &[State]) -> bool {
        let mut authors = states.iter().flat_map(|state| &state.authors);
        self.author.is_none_or(|wanted| authors.any(|name| text::fold(name).contains(&text::fold(wanted.trim()))))
    }

    /// Where the states that lie in the window are.
    fn span(&self, states: &[State]) -> std::ops::Range<usize> {
        let newer_than = |edge: i64| states.iter().take_while(|state| state.at >= edge).count();
        newer_than(self.window.to)..newer_than(self.window.from)
    }
}

impl Wiki {
    async fn content(&self, page: &Page, state: &State) -> Result<Node> {
        match &state.version_id {
            Some(id) => read_doc(self.client.version(id).await?.content),
            None => Ok(page.doc.clone()),
        }
    }

    /// The page's states back to the last one before `since`.
    async fn states(&self, page: &Page, since: i64) -> Result<Vec<State>> {
        let (mut states, mut cursor) = (Vec::<State>::new(), None);
        loop {
            let listed = self.client.versions(&page.id, cursor.as_deref()).await?;
            states.extend(listed.items.into_iter().map(State::of));
            cursor = listed.next_cursor;
            if cursor.is_none() || states.last().is_some_and(|oldest| oldest.at < since) {
                break;
            }
        }
        let updated_at = seconds(&page.updated_at).unwrap_or_default();
        let is_kept = match states.first_mut() {
            // A version is written minutes after the edit that it holds, and the page knows that edit's time.
            Some(newest) if newest.at > updated_at => {
                (newest.at, newest.version_id) = (updated_at, None);
                true
            }
            // A move changes a page's time and nothing else.
            Some(newest) => newest.title == page.title && self.content(page, newest).await? == page.doc,
            None => false,
        };
        if !is_kept {
            let authors = Vec::from_iter(page.editor.clone());
            states.insert(0, State { at: updated_at, title: page.title.clone(), authors, version_id: None });
        }
        Ok(states)
    }

    /// The step from `before` to the first of `within`. Without `before`, what it changed is not known.
    async fn change(
        &self,
        page: &Page,
        within: &[State],
        before: Option<&State>,
        inquiry: &Inquiry<'_>,
        with_diff: bool,
    ) -> Result<PageChange> {
        let last = &within[0];
        let mut authors: Vec<String> = vec![];
        for name in within.iter().flat_map(|state| &state.authors) {
            authors.extend((!authors.contains(name)).then(|| name.clone()));
        }
        let mut authors = authors.into_iter();
        let mut change = PageChange {
            page_id: page.id.clone(),
            title: last.title.clone(),
            url: self.short_url(&page.space_slug, &page.slug_id),
            updated_at: time::rfc3339(last.at, &inquiry.window.zone),
            updated_by: authors.next(),
            also_by: authors.collect(),
            created: None,
            renamed_from: before.map(|state| state.title.clone()).filter(|title| *title != last.title),
            sections: vec![],
            diff: None,
            rows: vec![],
            is_cut: false,
        };
        let Some(before) = before else { return Ok(change) };
        let (old, new) = tokio::try_join!(self.content(page, before), self.content(page, last))?;
        change.sections = doc::changed_sections(&old, &new).iter().map(|name| text::clip(name, 100)).collect();
        if change.sections.len() > MOST_SECTIONS {
            let rest = change.sections.split_off(MOST_SECTIONS - 1).len();
            change.sections.push(format!("and {rest} more"));
        }
        if with_diff {
            change.compare(&old.content, &new.content, inquiry);
        }
        Ok(change)
    }

    /// All that happened to a page in the window as one change, and whether its sections are all of them.
    async fn summary(&self, id: &str, inquiry: &Inquiry<'_>) -> Result<Option<(PageChange, bool)>> {
        let Some(page) = self.readable(id).await? else { return Ok(None) };
        let (window, created_at) = (&inquiry.window, seconds(&page.created_at).unwrap_or_default());
        let mut states = self.states(&page, window.from).await?;
        let is_new = (window.from..window.to).contains(&created_at);
        if is_new {
            let authors = Vec::from_iter(page.creator.clone());
            let title = states.last().map_or(&page.title, |oldest| &oldest.title).clone();
            let version_id = states.last().and_then(|oldest| oldest.version_id.clone());
            states.push(State { at: created_at, title, authors, version_id });
        }
        let span = inquiry.span(&states);
        let within = &states[span.clone()];
        if within.is_empty() || !inquiry.wants(within) {
            return Ok(None);
        }
        // For a new page too, the first version that was kept shows where it has been edited since.
        let baseline = states.get(span.end);
        let before = baseline.or(within.last().filter(|oldest| oldest.version_id != within[0].version_id));
        let change = self.change(&page, within, before, inquiry, false).await?;
        Ok(Some((PageChange { created: is_new.then_some(true), ..change }, is_new || baseline.is_some())))
    }

    /// The time and id of each page that was touched since the window began, newest first.
    async fn touched(self: &Arc<Self>, inquiry: &Inquiry<'_>) -> Result<Vec<(String, String)>> {
        let space_id = match inquiry.space {
            Some(space) => Some(self.space(Some(space)).await?.id),
            None => None,
        };
        let (mut touched, mut cursor) = (std::collections::HashMap::new(), None);
        // DocMost's list skips some of the pages that were imported or copied together, and the index has those.
        if let Some(index) = &self.index {
            // The configured account's pages are refreshed in the background.
            if self.is_personal {
                self.catch_up().await?;
            }
            touched.extend(index.updated_since(inquiry.window.from, space_id.as_deref()).await?);
        }
        loop {
            let listed = self.client.recent(cursor.as_deref()).await?;
            cursor = listed.next_cursor;
            for page in listed.items {
                let updated_at = page.updated_at.unwrap_or_default();
                if seconds(&updated_at).is_none_or(|at| at < inquiry.window.from) {
                    cursor = None;
                } else if space_id.is_none() || space_id == page.space.map(|space| space.id) {
                    touched.insert(page.id, updated_at);
                }
            }
            if cursor.is_none() {
                let mut touched: Vec<(String, String)> = touched.into_iter().map(|(id, at)| (at, id)).collect();
                touched.sort_by(|a, b| b.cmp(a));
                return Ok(touched);
            }
        }
    }

    /// One row for each page that changed.
    pub async fn changed_pages(self: &Arc<Self>, inquiry: &Inquiry<'_>) -> Result<PageChanges> {
        let mut touched = self.touched(inquiry).await?;
        if let Some(cursor) = inquiry.cursor {
            let last = cursor.split_once('_').filter(|(at, _)| seconds(at).is_some()).ok_or_else(Error::cursor)?;
            touched.retain(|(at, id)| (at.as_str(), id.as_str()) < last);
        }
        let examine = |id: String| async move { self.summary(&id, inquiry).await };
        let ids: Vec<String> = touched.iter().take(MOST_EXAMINED).map(|(_, id)| id.clone()).collect();
        let mut summaries = stream::iter(ids).map(examine).buffered(4);
        let (mut result, mut examined) = (PageChanges::default(), 0);
        while result.changes.len() < MOST_PAGES {
            let Some(summary) = summaries.try_next().await? else { break };
            if let Some((change, is_complete)) = summary {
                result.warnings.extend((!is_complete).then_some(NO_BASELINE));
                result.changes.push(change);
            }
            examined += 1;
        }
        if examined < touched.len() {
            let (at, id) = &touched[examined - 1];
            result.next_cursor = Some(format!("{at}_{id}"));
        }
        Ok(result)
    }

    /// One row for each version of a page, newest first.
    pub async fn page_versions(&self, reference: &str, inquiry: &Inquiry<'_>) -> Result<PageChanges> {
        let (page, window) = (self.untrashed("page_id", reference).await?, &inquiry.window);
        let states = self.states(&page, window.from).await?;
        let before = inquiry.cursor.map(|cursor| cursor.parse::<i64>().map_err(|_| Error::cursor())).transpose()?;
        let is_wanted =
            |at: &usize| inquiry.wants(&states[*at..=*at]) && before.is_none_or(|before| states[*at].at < before);
        let wanted: Vec<usize> = inquiry.span(&states).filter(is_wanted).collect();
        let mut result = PageChanges::default();
        for at in wanted.iter().copied().take(MOST_VERSIONS) {
            let earlier = states.get(at + 1);
            let mut change = self.change(&page, &states[at..=at], earlier, inquiry, true).await?;
            if earlier.is_none() && seconds(&page.created_at).is_some_and(|created_at| created_at >= window.from) {
                change.created = Some(true);
                change.compare(&[], &self.content(&page, &states[at]).await?.content, inquiry);
            } else if earlier.is_none() {
                result.warnings.insert(NO_BASELINE);
            }
            result.warnings.extend(change.is_cut.then_some(CUT));
            result.changes.push(change);
        }
        result.next_cursor = (wanted.len() > MOST_VERSIONS).then(|| states[wanted[MOST_VERSIONS - 1]].at.to_string());
        Ok(result)
    }
}
