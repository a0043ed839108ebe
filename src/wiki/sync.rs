//! Keeps the index in step with DocMost.

use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::{Page, Wiki, every, index::Index};
use crate::{
    background,
    db::Lease,
    error::{Kind, Result},
    net,
    time::now_millis,
};

/// Pages to a transaction, and requests to DocMost at once.
const BATCH: usize = 64;
const AT_ONCE: usize = 4;

impl Wiki {
    pub async fn keep_indexed(&self) {
        let mut failures = 0;
        while self.index.is_some() {
            let wait = match self.sync_if_due().await {
                Ok(wait) => {
                    failures = 0;
                    wait
                }
                Err(error) => {
                    tracing::warn!(%error, "the wiki index was not refreshed");
                    failures += 1;
                    net::backoff(Duration::from_secs(1), failures, self.refresh.0)
                }
            };
            tokio::time::sleep(wait.max(Duration::from_millis(500))).await;
        }
    }

    /// Gives the time until the next refresh is due.
    pub async fn sync_if_due(&self) -> Result<Duration> {
        let Some(index) = &self.index else { return Ok(self.refresh.0) };
        let due_in = index.state().await?.synced_at.unwrap_or(0) + self.refresh.millis() - now_millis();
        if due_in > 0 {
            return Ok(Duration::from_millis(due_in.unsigned_abs()));
        }
        let Some(lease) = Lease::take(&self.db, "wiki-index", Duration::ZERO).await? else { return Ok(Duration::ZERO) };
        let done = self.sync(index).await;
        lease.release().await;
        background::release_memory();
        done.map(|()| self.refresh.0)
    }

    /// When the index was last complete, if it ever was.
    pub async fn indexed_at(&self) -> Result<Option<i64>> {
        let Some(index) = &self.index else { return Ok(None) };
        Ok(index.state().await?.synced_at)
    }

    /// Lists every page, and reads only those that changed.
    async fn sync(&self, index: &Index) -> Result<()> {
        let began = now_millis();
        let mut known = index.stamps().await?;
        let mut suspects = vec![];
        for page in every(|cursor| async move { self.client.recent(cursor.as_deref()).await }).await? {
            let stamp =
                [page.updated_at, page.title, page.space.map(|space| space.slug)].map(Option::unwrap_or_default);
            if known.remove(&page.id) != Some(stamp) {
                suspects.push(page.id);
            }
        }
        // A page can miss the list by being edited while we page through it, so those are asked for too.
        suspects.extend(known.into_keys());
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
        index.update(&[], &[], Some(began)).await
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
        index.update(&pages, &gone, None).await.and(outcome)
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
            && let Err(error) = index.update(pages, gone, None).await
        {
            tracing::warn!(%error, "a written page was not indexed");
        }
    }
}
