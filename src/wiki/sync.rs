//! Keeps the index in step with DocMost.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    Page, Wiki, every,
    index::{Index, Stamp},
};
use crate::{
    background,
    db::Lease,
    error::{Error, Kind, Result},
    time::now_millis,
};

/// Pages to a transaction, and requests to DocMost at once.
pub(super) const BATCH: usize = 64;
pub(super) const AT_ONCE: usize = 4;

/// A page as DocMost's lists show it.
struct Listing {
    title: String,
    space_slug: String,
    /// The tree does not give it.
    updated_at: Option<String>,
}

impl Wiki {
    /// What tells this account's part of the index from others, if there is an index.
    pub fn index_name(&self) -> Option<String> {
        self.index.as_ref().map(Index::lease_name)
    }

    /// Starts a refresh of this account's pages if one is due, and gives it a moment.
    /// People's pages are refreshed only in this way, so that DocMost is not walked for those who do not search.
    pub async fn catch_up(self: &Arc<Self>) -> Result<()> {
        let synced_at = self.indexed_at().await?;
        if self.index.is_none() || synced_at.is_some_and(|at| now_millis() < at + self.refresh.millis()) {
            return Ok(());
        }
        let wiki = self.clone();
        let refresh = tokio::spawn(async move {
            // No time to wait means that another call is refreshing them.
            while wiki.sync_if_due().await?.is_zero() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Ok::<_, Error>(())
        });
        let patience = Duration::from_secs(if synced_at.is_some() { 2 } else { 5 });
        if let Ok(Ok(Err(error))) = tokio::time::timeout(patience, refresh).await {
            tracing::debug!(%error, "a person's wiki pages were not refreshed");
        }
        Ok(())
    }

    /// Takes in the pages that colleagues have made or moved here through Almanac since the refresh at `synced_at`.
    pub(super) async fn adopt_news(&self, index: &Index, synced_at: i64) -> Result<()> {
        let mut by_space = HashMap::<String, Vec<String>>::new();
        for (page_id, space_id) in index.written_by_others(synced_at).await? {
            by_space.entry(space_id).or_default().push(page_id);
        }
        for (space_id, mut page_ids) in by_space {
            if self.is_member_of(&space_id).await? {
                page_ids.truncate(BATCH);
                self.reindex(index, page_ids).await?;
            }
        }
        Ok(())
    }

    /// Gives the time until the next refresh is due.
    pub async fn sync_if_due(&self) -> Result<Duration> {
        let Some(index) = &self.index else { return Ok(self.refresh.0) };
        let due_in = index.synced_at().await?.unwrap_or(0) + self.refresh.millis() - now_millis();
        if due_in > 0 {
            return Ok(Duration::from_millis(due_in.unsigned_abs()));
        }
        let Some(lease) = Lease::take(&self.db, &index.lease_name(), Duration::ZERO).await? else {
            return Ok(Duration::ZERO);
        };
        let done = self.sync(index, &lease).await;
        lease.release().await;
        background::release_memory();
        done.map(|()| self.refresh.0)
    }

    /// When the index was last complete, if it ever was.
    pub async fn indexed_at(&self) -> Result<Option<i64>> {
        let Some(index) = &self.index else { return Ok(None) };
        index.synced_at().await
    }

    /// Every page that the account can open, by id.
    ///
    /// Only the tree is whole: the list of recent pages skips some of those that were imported or copied together.
    /// But only that list says when a page changed, and an edit gives a page a time of its own.
    async fn listings(&self) -> Result<HashMap<String, Listing>> {
        let mut all = HashMap::new();
        for space in every(|cursor| async move { self.client.spaces(cursor.as_deref()).await }).await? {
            let mut parents = vec![None];
            while !parents.is_empty() {
                let space_id = &space.id;
                let list = |parent: Option<String>| async move {
                    match self.all_children(space_id, parent.as_deref()).await {
                        // It has gone, or has been closed to us, since it was listed.
                        Err(error) if matches!(error.kind, Kind::NotFound | Kind::Forbidden) => Ok(vec![]),
                        listed => listed,
                    }
                };
                let level = stream::iter(std::mem::take(&mut parents)).map(list).buffer_unordered(AT_ONCE);
                for page in level.try_concat().await? {
                    let title = page.title.unwrap_or_default();
                    let listing = Listing { title, space_slug: space.slug.clone(), updated_at: None };
                    if all.insert(page.id.clone(), listing).is_none() && page.has_children != Some(false) {
                        parents.push(Some(page.id));
                    }
                }
            }
        }
        for page in every(|cursor| async move { self.client.recent(cursor.as_deref()).await }).await? {
            let space_slug = page.space.map(|space| space.slug).unwrap_or_default();
            let listing = Listing { title: page.title.unwrap_or_default(), space_slug, updated_at: page.updated_at };
            all.insert(page.id, listing);
        }
        Ok(all)
    }

    /// Lists every page, and reads only those that changed. Search can use the index before the last step.
    async fn sync(&self, index: &Index, lease: &Lease) -> Result<()> {
        let began = now_millis();
        let mut known = index.stamps().await?;
        let (mut suspects, mut shared) = (vec![], vec![]);
        for (id, listing) in self.listings().await? {
            let is_current = |stamp: &Stamp| {
                listing.updated_at.as_ref().is_none_or(|at| *at == stamp.updated_at)
                    && (&listing.title, &listing.space_slug) == (&stamp.title, &stamp.space_slug)
            };
            match known.remove(&id).filter(is_current) {
                Some(stamp) if stamp.is_own == 1 => {}
                // Another account has read it, and DocMost lists it for this one too.
                Some(_) => shared.push(id),
                None => suspects.push(id),
            }
        }
        index.adopt(&shared).await?;
        known.retain(|_, stamp| stamp.is_own == 1);
        // A page that no list has leaves at once. It is asked for all the same, since it may only have been moved
        // while we paged.
        let unlisted: Vec<String> = known.into_keys().collect();
        if !unlisted.is_empty() {
            index.update(&[], &unlisted).await?;
        }
        suspects.sort();
        suspects.extend(unlisted);
        for batch in suspects.chunks(BATCH) {
            if let Err(error) = self.reindex(index, batch.to_vec()).await {
                // While DocMost answers otherwise, the fault is a page's own, and the next refresh asks for it again.
                if error.kind != Kind::Upstream || self.client.account().await.is_err() {
                    return Err(error);
                }
                tracing::warn!(%error, "a wiki page was not indexed");
            }
        }
        tracing::debug!(read = suspects.len(), "wiki index refreshed");
        self.refresh_annexes(index, began).await?;
        index.mark_synced(lease, began).await?;
        self.catch_up_on_annexes(index).await
    }

    /// Reads pages and stores them, or drops those that are trashed, gone or closed to us.
    /// If one fails, the others are stored all the same.
    pub(super) async fn reindex(&self, index: &Index, ids: Vec<String>) -> Result<()> {
        let fetch = |id: String| async move { (self.readable(&id).await, id) };
        let (mut pages, mut gone, mut outcome) = (vec![], vec![], Ok(()));
        for (page, id) in stream::iter(ids).map(fetch).buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
            match page {
                Ok(Some(page)) => pages.push(page),
                Ok(None) => gone.push(id),
                Err(error) => outcome = Err(error),
            }
        }
        index.update(&pages, &gone).await.and(outcome)
    }

    pub(super) async fn readable(&self, id: &str) -> Result<Option<Page>> {
        match self.fetch(id).await {
            Ok(page) => Ok(Some(page).filter(|page| !page.trashed)),
            Err(error) if matches!(error.kind, Kind::NotFound | Kind::Forbidden | Kind::Invalid | Kind::TooLarge) => {
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// After one of our own writes. The write stands even if this fails, and the next refresh mends the index.
    pub(super) async fn note(&self, pages: &[Page], gone: &[String]) {
        if let Some(index) = &self.index
            && let Err(error) = index.update(pages, gone).await
        {
            tracing::warn!(%error, "a written page was not indexed");
        }
    }
}
