//! Writing the index. A page stays in it for as long as any account can open it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    IndexedPage, StoredPassage, boxes,
    passages::passages,
    postings::{SHARD, Update},
};
use crate::{
    db::{On, Tx, sql},
    error::Result,
    time::{DAY, now_millis},
    wiki::{Page, doc},
};

/// Raise this when terms, passages or checkboxes change: the index is then built again.
const FORMAT: i64 = 5;

/// The name of the `wiki_state` row that says which embedding model is in use.
pub const MODEL_STATE: &str = "model";

/// Starts the name of the `wiki_state` row that says when an account's pages were last refreshed.
pub const READER_STATE: &str = "reader:";

/// An account that nobody has refreshed for this long is no longer in use.
const IDLE_MILLIS: i64 = 7 * DAY * 1000;

#[derive(Default, Serialize, Deserialize)]
pub struct Totals {
    format: i64,
    /// The number of passages, and their total length.
    pub totals: (i64, i64),
}

impl Totals {
    /// `None` when there is no index in our format.
    pub async fn load(on: On<'_>) -> Result<Option<Self>> {
        let row = sql("SELECT value FROM wiki_state WHERE name = 'index'").optional::<(String,)>(on).await?;
        Ok(row.and_then(|(json,)| serde_json::from_str::<Self>(&json).ok()).filter(|totals| totals.format == FORMAT))
    }
}

pub async fn set_state(tx: &mut Tx, name: &str, value: &str) -> Result<()> {
    let save = "INSERT INTO wiki_state (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2";
    sql(save).bind_all([name, value]).run(tx).await.map(drop)
}

/// The changes of one transaction to the postings.
struct Batch<'a> {
    tx: &'a mut Tx,
    state: Totals,
    shards: BTreeMap<i64, Update>,
}

impl<'a> Batch<'a> {
    async fn begin(tx: &'a mut Tx) -> Result<Self> {
        let state = Totals::load(On::Tx(tx)).await?;
        if state.is_none() {
            for table in ["wiki_pages", "wiki_postings", "wiki_readers", "wiki_vectors", "wiki_boxes", "wiki_box_lists"]
            {
                sql(format!("DELETE FROM {table}")).run(&mut *tx).await?;
            }
            sql("DELETE FROM wiki_state WHERE name <> $1").bind(MODEL_STATE).run(&mut *tx).await?;
        }
        Ok(Self { tx, state: state.unwrap_or(Totals { format: FORMAT, totals: (0, 0) }), shards: BTreeMap::new() })
    }

    async fn entry(&mut self, page_id: &str) -> Result<Option<IndexedPage>> {
        sql("SELECT * FROM wiki_pages WHERE page_id = $1").bind(page_id).optional(&mut *self.tx).await
    }

    async fn remove(&mut self, old: &IndexedPage) -> Result<()> {
        self.shards.entry(old.number / SHARD).or_default().page(old.number, &old.title, &old.passages()?, false);
        boxes::remove(self.tx, old.number).await?;
        sql("DELETE FROM wiki_pages WHERE number = $1").bind(old.number).run(&mut *self.tx).await.map(drop)
    }

    /// Gives the page's number.
    async fn put(&mut self, page: &Page) -> Result<i64> {
        let mut passages = passages(&page.doc);
        let (number, annexes_at) = match self.entry(&page.id).await? {
            // A slow refresh must not put an older copy over one of our own writes.
            Some(old) if page.updated_at < old.updated_at => return Ok(old.number),
            // Nor must the saved page replace a live one that DocMost has yet to save.
            Some(old) if page.session.is_none() && old.is_as_of(page) => return Ok(old.number),
            Some(old) => {
                passages.extend(old.annexes()?);
                self.remove(&old).await?;
                // An edit often comes with a file or a comment, so the page goes to the front of the queue.
                (old.number, old.annexes_at.min(1))
            }
            None => (self.tx.next_id("wiki_pages").await?, 0),
        };
        self.shards.entry(number / SHARD).or_default().page(number, &page.title, &passages, true);
        sql("INSERT INTO wiki_pages (number, page_id, slug_id, space_id, space_slug, title, updated_at, passages,
                                     parent_id, updated_by, annexes_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)")
        .bind(number)
        .bind_all([&page.id, &page.slug_id, &page.space_id, &page.space_slug, &page.title, &page.updated_at])
        .bind(serde_json::to_string(&passages)?)
        .bind_all([&page.parent_id, &page.editor])
        .bind(annexes_at)
        .run(&mut *self.tx)
        .await?;
        boxes::store(self.tx, number, &doc::checkboxes(&page.doc)).await?;
        Ok(number)
    }

    /// Gives whether they differ from those that it had.
    async fn put_annexes(&mut self, page_id: &str, annexes: &[StoredPassage]) -> Result<bool> {
        let Some(old) = self.entry(page_id).await? else { return Ok(false) };
        if old.annexes()? == annexes {
            return Ok(false);
        }
        let mut passages = old.passages()?;
        let shard = self.shards.entry(old.number / SHARD).or_default();
        shard.page(old.number, &old.title, &passages, false);
        passages.retain(|passage| passage.annex.is_none());
        passages.extend_from_slice(annexes);
        shard.page(old.number, &old.title, &passages, true);
        let save = sql("UPDATE wiki_pages SET passages = $2, embedded_by = 0 WHERE number = $1").bind(old.number);
        save.bind(serde_json::to_string(&passages)?).run(&mut *self.tx).await.map(|_| true)
    }

    async fn close_to(&mut self, reader: i64, page_id: &str) -> Result<()> {
        let Some(old) = self.entry(page_id).await? else { return Ok(()) };
        let leave = sql("DELETE FROM wiki_readers WHERE reader = $1 AND number = $2");
        leave.bind_all([reader, old.number]).run(&mut *self.tx).await?;
        let other = sql("SELECT reader FROM wiki_readers WHERE number = $1 LIMIT 1").bind(old.number);
        if other.optional::<(i64,)>(&mut *self.tx).await?.is_none() {
            self.remove(&old).await?;
            sql("DELETE FROM wiki_vectors WHERE number = $1").bind(old.number).run(&mut *self.tx).await?;
        }
        Ok(())
    }

    async fn finish(mut self) -> Result<()> {
        for (shard, update) in self.shards {
            self.state.totals.0 += update.totals.0;
            self.state.totals.1 += update.totals.1;
            update.apply(self.tx, shard).await?;
        }
        set_state(self.tx, "index", &serde_json::to_string(&self.state)?).await
    }
}

pub async fn update(tx: &mut Tx, reader: i64, pages: &[Page], gone: &[String]) -> Result<()> {
    let mut batch = Batch::begin(tx).await?;
    for page in pages {
        let number = batch.put(page).await?;
        let open = sql("INSERT INTO wiki_readers (reader, number) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        open.bind_all([reader, number]).run(&mut *batch.tx).await?;
    }
    for page_id in gone {
        batch.close_to(reader, page_id).await?;
    }
    batch.finish().await
}

/// Stores the comments and files of pages, by page id. Gives whether any had changed.
pub async fn update_annexes(tx: &mut Tx, pages: &[(String, Vec<StoredPassage>)]) -> Result<bool> {
    let (mut batch, mut has_changed) = (Batch::begin(tx).await?, false);
    for (page_id, annexes) in pages {
        has_changed |= batch.put_annexes(page_id, annexes).await?;
        let mark = sql("UPDATE wiki_pages SET annexes_at = $2 WHERE page_id = $1").bind(page_id).bind(now_millis());
        mark.run(&mut *batch.tx).await?;
    }
    batch.finish().await.map(|()| has_changed)
}

/// Takes out an account, and the pages that only it could open.
pub async fn forget_reader(tx: &mut Tx, reader: i64) -> Result<()> {
    let own = sql(format!("SELECT page_id FROM {}", super::OWN_PAGES)).bind(reader).all::<(String,)>(&mut *tx).await?;
    update(tx, reader, &[], &Vec::from_iter(own.into_iter().map(|(id,)| id))).await?;
    sql("DELETE FROM wiki_state WHERE name = $1").bind(format!("{READER_STATE}{reader}")).run(tx).await.map(drop)
}

pub async fn forget_idle_readers(tx: &mut Tx) -> Result<()> {
    for (name, value) in sql("SELECT name, value FROM wiki_state").all::<(String, String)>(&mut *tx).await? {
        if let Some(Ok(reader)) = name.strip_prefix(READER_STATE).map(str::parse)
            && value.parse().is_ok_and(|synced_at: i64| synced_at < now_millis() - IDLE_MILLIS)
        {
            forget_reader(tx, reader).await?;
        }
    }
    Ok(())
}
