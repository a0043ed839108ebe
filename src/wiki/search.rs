//! Search: the index ranks, DocMost's live results fill in, and DocMost has the last word on what we may see.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::future::join_all;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Page, Wiki,
    index::{Annex, Hit, Index, Question, StoredPassage},
    seconds, shown_time,
};
use crate::{
    docmost::{PageRecord, is_outage},
    error::{Error, Kind, Result},
    net, text,
    time::{self, now_millis},
};

/// With an index to fall back on, DocMost gets this long for each step.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Search<'a> {
    pub query: &'a str,
    pub space: Option<&'a str>,
    /// Only pages under this one, at any depth.
    pub parent: Option<&'a str>,
    pub updated_after: Option<i64>,
    pub limit: usize,
    pub by_meaning: bool,
    pub zone: &'a TimeZone,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Found {
    pub page_id: String,
    pub(super) title: String,
    url: String,
    /// The titles of the pages above it, from the top.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    path: Vec<String>,
    pub(super) updated_at: Option<String>,
    updated_by: Option<String>,
    /// The heading over the best passage.
    section: Option<String>,
    snippet: String,
    /// That passage, and up to two that match nearly as well.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) passages: Vec<Passage>,
    #[serde(skip)]
    has_parent: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Passage {
    /// The heading over it.
    section: Option<String>,
    /// A checkbox starts with `[x]` or `[ ]`. It and a table's row have a line each.
    text: String,
    /// Where it stands in a comment: these four.
    comment_id: Option<String>,
    author: Option<String>,
    created_at: Option<String>,
    resolved: Option<bool>,
    /// Where it stands in a file: these two.
    attachment_id: Option<String>,
    name: Option<String>,
}

impl Passage {
    fn of(StoredPassage { heading, text, annex }: StoredPassage, zone: &TimeZone) -> Self {
        let (plain, heading) = (Self { text, ..Self::default() }, text::non_empty(&heading));
        match annex {
            None => Self { section: heading, ..plain },
            Some(Annex::File { id, .. }) => Self { attachment_id: Some(id), name: heading, ..plain },
            Some(Annex::Comment { id, author, created_at, is_resolved }) => Self {
                comment_id: Some(id),
                author,
                created_at: shown_time(&created_at, zone),
                resolved: is_resolved.then_some(true),
                ..plain
            },
        }
    }
}

pub(super) async fn patiently<T>(step: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(PATIENCE, step)
        .await
        .unwrap_or_else(|_| Err(Kind::Upstream.error(format!("DocMost gave {}", net::TIMED_OUT))))
}

impl Wiki {
    /// The results, and warnings.
    pub async fn search(self: &Arc<Self>, search: &Search<'_>) -> Result<(Vec<Found>, Vec<String>)> {
        if !search.query.contains(char::is_alphanumeric) {
            return Err(Error::field("query", "give at least one word"));
        }
        if self.is_personal {
            self.catch_up().await?;
        }
        let mut question = self.question(search).await?;
        let Some((index, synced_at)) = self.index.as_ref().zip(self.indexed_at().await?) else {
            let live = self.client.search(search.query, question.space_id.as_deref(), search.limit).await?;
            let found = live.into_iter().filter(|page| is_recent(page, search)).take(search.limit);
            let found = found.map(|page| self.live_result(page, search.zone)).collect();
            let why = if self.index.is_some() { "is still being built" } else { "is off" };
            let warning = format!("the local index {why}, so only pages with every word were found; try fewer words");
            return Ok((self.with_paths(found, &question).await?, vec![warning]));
        };
        let mut warnings = vec![];
        if patiently(self.adopt_news(index, synced_at)).await.is_err() {
            warnings.push("pages that colleagues have just written may be missing".to_owned());
        }
        if Self::lacks_annexes(index).await? {
            warnings.push("the comments and files of some pages are not indexed yet".to_owned());
        }
        if let Some(meaning) = self.meaning.as_ref().filter(|_| search.by_meaning) {
            match meaning.nearness(search.query).await {
                Ok((nearness, basis)) => {
                    let pending = "some pages are not embedded yet, and are found by their words alone";
                    warnings.extend(index.has_pending(basis).await?.then(|| pending.to_owned()));
                    question.nearness = Some(nearness);
                }
                Err(error) => warnings.push(format!("only words were searched, and not meaning: {error}")),
            }
        }
        match self.confirmed(index, &question, search, &mut warnings).await {
            Err(error) if self.may_go_unconfirmed(&error) => {
                let age = (now_millis() - synced_at) / 1000;
                let at = time::rfc3339(synced_at / 1000, search.zone);
                let age = if age < 120 { format!("{age} seconds") } else { format!("{} minutes", age / 60) };
                let warning = format!(
                    "{error}. These results come from the local index, which is {age} old ({at}); pages may have \
                     changed since"
                );
                warnings.insert(0, warning);
                let hits = index.search(&question, search.limit, &[]).await?;
                Ok((hits.into_iter().map(|hit| self.index_result(hit, search.zone)).collect(), warnings))
            }
            found => Ok((found?, warnings)),
        }
    }

    pub(super) fn may_go_unconfirmed(&self, error: &Error) -> bool {
        is_outage(error) && !self.is_personal
    }

    /// The search with its space and parent as ids.
    async fn question<'a>(&self, search: &Search<'a>) -> Result<Question<'a>> {
        let mut question = Question { words: search.query, updated_after: search.updated_after, ..Question::default() };
        if let Some(space) = search.space {
            question.space_id = Some(match (patiently(self.space(Some(space))).await, &self.index) {
                (Err(error), Some(index)) if self.may_go_unconfirmed(&error) => {
                    index.space_id(space).await?.ok_or(error)?
                }
                (found, _) => found?.id,
            });
        }
        if let Some(parent) = search.parent {
            question.ancestor_id = Some(patiently(self.untrashed("parent_page_id", parent)).await?.id);
        }
        Ok(question)
    }

    /// DocMost's own results, with the index brought up to date on them.
    async fn live(&self, index: &Index, question: &Question<'_>, limit: usize) -> Result<Vec<PageRecord>> {
        let live = patiently(async {
            match self.client.search(question.words, question.space_id.as_deref(), limit).await {
                // If only this query broke DocMost's search, it can still say what we may see.
                Err(error) if matches!(error.kind, Kind::Upstream | Kind::Invalid) => {
                    self.client.account().await.map(|_| vec![])
                }
                live => live,
            }
        });
        let (live, mut behind) = (live.await?, vec![]);
        for page in &live {
            if index.updated_at(&page.id).await? != page.updated_at {
                behind.push(page.id.clone());
            }
        }
        // DocMost has just named these, so one that cannot be read now may still be shown as it gave it.
        if !behind.is_empty()
            && let Err(error) = patiently(self.reindex(index, behind)).await
        {
            tracing::warn!(%error, "a found page was not indexed");
        }
        Ok(live)
    }

    /// Ranks, asks DocMost about each result, mends the index where it was behind, and ranks again.
    async fn confirmed(
        &self,
        index: &Index,
        question: &Question<'_>,
        search: &Search<'_>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<Found>> {
        let mut live = self.live(index, question, search.limit).await?;
        let mut checked: HashSet<String> = live.iter().map(|page| page.id.clone()).collect();
        // What is shown depends on DocMost's answers alone, and not on whether the index could be mended.
        let (mut hits, mut withheld, mut problem) = (vec![], vec![], None);
        let mut with_checked_annexes = HashSet::new();
        for _ in 0..10 {
            hits = index.search(question, search.limit, &withheld).await?;
            let unchecked: Vec<&Hit> = hits.iter().filter(|hit| checked.insert(hit.entry.page_id.clone())).collect();
            let current = join_all(unchecked.iter().map(|hit| patiently(self.readable(&hit.entry.page_id)))).await;
            let (mut changed, mut gone, mut failed) = (vec![], vec![], vec![]);
            for (Hit { entry, .. }, page) in unchecked.into_iter().zip(current) {
                match page {
                    Ok(Some(page)) if page.updated_at == entry.updated_at && page.space_id == entry.space_id => {}
                    Ok(Some(page)) => changed.push(page),
                    Ok(None) => gone.push(entry.page_id.clone()),
                    // Even that a page was left out would tell a person that one matches.
                    Err(error) if self.is_personal => return Err(error),
                    Err(error) => {
                        problem = Some(format!("pages that could not be checked are left out: {error}"));
                        failed.push(entry.page_id.clone());
                    }
                }
            }
            let mut is_behind = !changed.is_empty() || !gone.is_empty();
            if is_behind {
                self.note(&changed, &gone).await;
            }
            withheld.extend(gone.into_iter().chain(failed));
            hits.retain(|hit| !withheld.contains(&hit.entry.page_id));

            // A comment can be edited or deleted while its page stays as it is.
            let quoting = hits.iter().filter(|hit| hit.passages.iter().any(|passage| passage.annex.is_some()));
            let page_ids =
                quoting.map(|hit| &hit.entry.page_id).filter(|id| with_checked_annexes.insert((*id).clone()));
            for has_changed in join_all(page_ids.map(|id| patiently(self.reindex_annexes(index, id)))).await {
                match has_changed {
                    Ok(has_changed) => is_behind |= has_changed,
                    Err(error) => problem = Some(format!("comments and files may have changed since: {error}")),
                }
            }
            if !is_behind {
                break;
            }
        }
        warnings.extend(problem);

        // DocMost stems English and completes the last word, so it can find what we did not. Such a page has every
        // word, and takes the place of a last one that has none.
        live.retain(|page| is_recent(page, search) && hits.iter().all(|hit| hit.entry.page_id != page.id));
        while hits.len() + live.len() > search.limit
            && hits.len() > search.limit / 2
            && hits.pop_if(|last| !last.shares_a_word).is_some()
        {}
        let mut found: Vec<Found> = hits.into_iter().map(|hit| self.index_result(hit, search.zone)).collect();
        found.extend(live.into_iter().map(|page| self.live_result(page, search.zone)));
        found.truncate(search.limit);
        self.with_paths(found, question).await
    }

    /// Paths come from DocMost and not from the index, which may remember a parent that is closed to us by now.
    async fn with_paths(&self, found: Vec<Found>, question: &Question<'_>) -> Result<Vec<Found>> {
        let ancestors = |page: &Found| {
            let (id, has_parent) = (page.page_id.clone(), page.has_parent);
            async move { if has_parent { patiently(self.client.ancestors(&id)).await } else { Ok(vec![]) } }
        };
        let (paths, mut placed) = (join_all(found.iter().map(ancestors)).await, vec![]);
        for (mut page, path) in found.into_iter().zip(paths) {
            let path = if question.ancestor_id.is_some() { path? } else { path.unwrap_or_default() };
            if question.ancestor_id.as_ref().is_none_or(|id| path.iter().any(|above| above.id == *id)) {
                page.path = path.into_iter().map(|above| above.title.unwrap_or_default()).collect();
                placed.push(page);
            }
        }
        Ok(placed)
    }

    fn index_result(&self, Hit { entry, passages, .. }: Hit, zone: &TimeZone) -> Found {
        let passages: Vec<Passage> = passages.into_iter().map(|passage| Passage::of(passage, zone)).collect();
        let best = passages.first().cloned().unwrap_or_default();
        Found {
            url: self.url(&entry.space_slug, &entry.title, &entry.slug_id),
            page_id: entry.page_id,
            title: entry.title,
            path: vec![],
            updated_at: shown_time(&entry.updated_at, zone),
            updated_by: entry.updated_by,
            section: best.section,
            snippet: text::one_line(&best.text),
            passages,
            has_parent: entry.parent_id.is_some(),
        }
    }

    fn live_result(&self, page: PageRecord, zone: &TimeZone) -> Found {
        let title = page.title.unwrap_or_default();
        let space = page.space.map(|space| space.slug).unwrap_or_default();
        let snippet = text::one_line(&page.highlight.unwrap_or_default().replace("<b>", "").replace("</b>", ""));
        Found {
            url: self.url(&space, &title, &page.slug_id),
            page_id: page.id,
            title,
            path: vec![],
            updated_at: page.updated_at.and_then(|at| shown_time(&at, zone)),
            updated_by: None,
            section: None,
            passages: Vec::from_iter(text::non_empty(&snippet).map(|text| Passage { text, ..Passage::default() })),
            snippet,
            has_parent: page.parent_page_id.is_some(),
        }
    }

    /// A page that was not searched for, with its opening words.
    pub(super) fn as_result(&self, page: Page, zone: &TimeZone) -> Found {
        Found {
            url: self.url_of(&page),
            snippet: text::clip(&text::one_line(&page.doc.plain_text()), 300),
            page_id: page.id,
            title: page.title,
            path: vec![],
            updated_at: shown_time(&page.updated_at, zone),
            updated_by: page.editor,
            section: None,
            passages: vec![],
            has_parent: page.parent_id.is_some(),
        }
    }
}

fn is_recent(page: &PageRecord, search: &Search<'_>) -> bool {
    let updated_at = page.updated_at.as_deref().and_then(seconds);
    search.updated_after.is_none_or(|after| updated_at.is_some_and(|at| at >= after))
}
