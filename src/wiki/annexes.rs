//! Keeps the index in step with pages' comments and files.
//!
//! DocMost lists them only page by page, and a new one leaves its page's time as it was. So each refresh asks about a
//! share of the pages.

use std::time::Instant;

use futures_util::{StreamExt, stream};

use super::{
    Wiki, comments,
    index::{Annex, Index, StoredPassage},
    search::patiently,
    sync::{AT_ONCE, BATCH},
};
use crate::{
    docmost::{FileRecord, is_outage},
    error::{Kind, Result},
    text,
};

/// A refresh asks about this many of the pages that were edited last, and as many of those that have waited longest.
const PAGES_IN_A_SHARE: usize = 100;

/// Of each page, the newest.
const MOST_COMMENTS: usize = 500;
const MOST_FILES: usize = 20;

/// The start of a file's text that is indexed.
const FILE_CHARS: usize = 200_000;

fn may_have_text(file: &FileRecord) -> bool {
    let kind = file.mime_type.as_deref().and_then(|mime| mime.split('/').next());
    !matches!(kind, Some("image" | "video" | "audio"))
}

impl Wiki {
    /// Asks about a share of the pages that nobody has asked about since `began`, the start of this refresh.
    pub(super) async fn refresh_annexes(&self, index: &Index, began: i64) -> Result<()> {
        let started = Instant::now();
        self.ask_in_batches(index, index.newest_unasked(began, PAGES_IN_A_SHARE).await?, started).await?;
        self.ask_in_batches(index, index.longest_unasked(began, PAGES_IN_A_SHARE).await?, started).await
    }

    /// Goes on with the pages of a large import, until the next refresh is due.
    pub(super) async fn catch_up_on_annexes(&self, index: &Index) -> Result<()> {
        const MOST: usize = 100_000;
        self.ask_in_batches(index, index.never_asked(MOST).await?, Instant::now()).await
    }

    /// Whether more pages wait for their first turn than the next refresh is sure to reach.
    pub(super) async fn lacks_annexes(index: &Index) -> Result<bool> {
        Ok(index.never_asked(PAGES_IN_A_SHARE + 1).await?.len() > PAGES_IN_A_SHARE)
    }

    async fn ask_in_batches(&self, index: &Index, page_ids: Vec<String>, started: Instant) -> Result<()> {
        for batch in page_ids.chunks(BATCH) {
            let ask = |id: String| async move { (self.annexes(index, &id).await, id) };
            let mut pages = vec![];
            for (annexes, id) in stream::iter(batch.to_vec()).map(ask).buffered(AT_ONCE).collect::<Vec<_>>().await {
                let annexes = match annexes {
                    Ok(annexes) => annexes,
                    Err(error) if is_outage(&error) && self.client.account().await.is_err() => return Err(error),
                    // A page that keeps failing must not hold up the others, so it waits for its next turn.
                    Err(error) => {
                        tracing::debug!(%error, "a page's comments and files were not indexed");
                        index.annexes(&id).await?
                    }
                };
                pages.push((id, annexes));
            }
            index.set_annexes(&pages).await?;
            if started.elapsed() > self.refresh.0 {
                break;
            }
        }
        Ok(())
    }

    /// Brings one page's comments and files up to date. Gives whether they had changed.
    pub(super) async fn reindex_annexes(&self, index: &Index, page_id: &str) -> Result<bool> {
        let annexes = self.annexes(index, page_id).await?;
        Ok(annexes != index.annexes(page_id).await? && index.set_annexes(&[(page_id.to_owned(), annexes)]).await?)
    }

    /// After one of our own writes. The write stands even if this fails, and a later refresh mends the index.
    pub(super) async fn note_annexes(&self, page_id: &str) {
        if let Some(index) = &self.index
            && let Err(error) = patiently(self.reindex_annexes(index, page_id)).await
        {
            tracing::warn!(%error, "a written comment or file was not indexed");
        }
    }

    async fn annexes(&self, index: &Index, page_id: &str) -> Result<Vec<StoredPassage>> {
        let (records, files) = tokio::join!(self.all_comments(page_id), self.client.files(page_id, None));
        let (records, mut passages) = (records?, vec![]);
        for record in &records[records.len().saturating_sub(MOST_COMMENTS)..] {
            let comment = Annex::Comment {
                id: record.id.clone(),
                author: record.creator.as_ref().and_then(|user| user.name.clone()),
                created_at: record.created_at.clone(),
                is_resolved: comments::is_resolved(record, &records),
            };
            passages.extend(comment.passages("", &comments::content(record).indexed_text()));
        }
        let files = match files {
            // An older DocMost does not list them.
            Err(error) if error.kind == Kind::Unavailable => vec![],
            files => files?.items,
        };
        let known = if files.is_empty() { vec![] } else { index.annexes(page_id).await? };
        for file in files.iter().filter(|file| may_have_text(file)).take(MOST_FILES) {
            passages.extend(self.file_passages(file, &known).await?);
        }
        Ok(passages)
    }

    /// A file is read once. One that has no text to read is still found by its name.
    async fn file_passages(&self, file: &FileRecord, known: &[StoredPassage]) -> Result<Vec<StoredPassage>> {
        let annex = Annex::File { id: file.id.clone(), size: file.size() };
        let stored: Vec<StoredPassage> = known.iter().filter(|it| it.annex.as_ref() == Some(&annex)).cloned().collect();
        if !stored.is_empty() {
            return Ok(stored);
        }
        let text = match self.text_of(file).await {
            Ok((text, _)) => text::clip(&text, FILE_CHARS),
            Err(error) if matches!(error.kind, Kind::Invalid | Kind::TooLarge | Kind::NotFound) => String::new(),
            Err(error) => return Err(error),
        };
        Ok(annex.passages(&file.file_name, &text))
    }
}
