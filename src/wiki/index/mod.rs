//! The local full-text index of the pages that our account can read.

mod passages;
mod postings;
mod terms;

use std::collections::{BTreeMap, HashMap, HashSet};

use passages::{passages, snippet};
use postings::{SHARD, Update};
use serde::{Deserialize, Serialize};

use super::Page;
use crate::{
    db::{Db, placeholders, sql},
    error::Result,
    text,
};

/// Raise this when terms or passages change: the index is then built again.
const FORMAT: i64 = 1;

pub struct Index {
    db: Db,
    /// The server, account and format that the rows must be from.
    identity: i64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    identity: i64,
    /// When the last complete refresh began.
    pub synced_at: Option<i64>,
    totals: (i64, i64),
}

#[derive(sqlx::FromRow)]
pub struct Entry {
    number: i64,
    pub page_id: String,
    pub slug_id: String,
    pub space_id: String,
    pub space_slug: String,
    pub title: String,
    pub updated_at: String,
    passages: String,
}

pub struct Hit {
    pub entry: Entry,
    pub section: Option<String>,
    pub snippet: String,
}

impl Index {
    pub fn new(db: Db, account: i64) -> Self {
        Self { db, identity: account.wrapping_add(FORMAT) }
    }

    fn read_state(&self, row: Option<(String,)>) -> Option<State> {
        row.and_then(|(json,)| serde_json::from_str::<State>(&json).ok())
            .filter(|state| state.identity == self.identity)
    }

    pub async fn state(&self) -> Result<State> {
        Ok(self.read_state(sql(STATE).optional(&self.db).await?).unwrap_or_default())
    }

    /// Each page's id, with the values that tell whether it has changed.
    pub async fn stamps(&self) -> Result<HashMap<String, [String; 3]>> {
        let own = self.state().await?.identity == self.identity;
        let rows = sql("SELECT page_id, updated_at, title, space_slug FROM wiki_pages")
            .all::<(String, String, String, String)>(&self.db)
            .await?;
        Ok(rows.into_iter().filter(|_| own).map(|(id, updated, title, space)| (id, [updated, title, space])).collect())
    }

    /// Stores `pages` and drops `gone`, in one transaction.
    pub async fn update(&self, pages: &[Page], gone: &[String], synced_at: Option<i64>) -> Result<()> {
        let mut tx = self.db.write("wiki").await?;
        let mut state = match self.read_state(sql(STATE).optional(&mut tx).await?) {
            Some(state) => state,
            None => {
                sql("DELETE FROM wiki_pages").run(&mut tx).await?;
                sql("DELETE FROM wiki_postings").run(&mut tx).await?;
                State { identity: self.identity, ..State::default() }
            }
        };
        let mut shards: BTreeMap<i64, Update> = BTreeMap::new();
        for (id, page) in pages.iter().map(|page| (&page.id, Some(page))).chain(gone.iter().map(|id| (id, None))) {
            let old: Option<Entry> =
                sql("SELECT * FROM wiki_pages WHERE page_id = $1").bind(id).optional(&mut tx).await?;
            if let Some(old) = &old {
                // A slow refresh must not put an older copy over one of our own writes.
                if page.is_some_and(|page| page.updated_at < old.updated_at) {
                    continue;
                }
                shards.entry(old.number / SHARD).or_default().page(old.number, &old.title, &old.passages()?, false);
                sql("DELETE FROM wiki_pages WHERE number = $1").bind(old.number).run(&mut tx).await?;
            }
            let Some(page) = page else { continue };
            let number = if let Some(old) = old { old.number } else { tx.next_id("wiki_pages").await? };
            let passages = passages(&page.doc);
            shards.entry(number / SHARD).or_default().page(number, &page.title, &passages, true);
            sql("INSERT INTO wiki_pages (number, page_id, slug_id, space_id, space_slug, title, updated_at, passages)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8)")
            .bind(number)
            .bind_all([
                id,
                &page.slug_id,
                &page.space_id,
                &page.space_slug,
                &page.title,
                &page.updated_at,
                &serde_json::to_string(&passages)?,
            ])
            .run(&mut tx)
            .await?;
        }
        for (shard, update) in shards {
            state.totals = (state.totals.0 + update.totals.0, state.totals.1 + update.totals.1);
            update.apply(&mut tx, shard).await?;
        }
        state.synced_at = synced_at.or(state.synced_at);
        let save =
            "INSERT INTO wiki_state (name, value) VALUES ('index', $1) ON CONFLICT (name) DO UPDATE SET value = $1";
        sql(save).bind(serde_json::to_string(&state)?).run(&mut tx).await?;
        tx.commit().await
    }

    /// The best `limit` pages, each with the passage that matched.
    pub async fn search(&self, query: &str, space_id: Option<&str>, limit: usize) -> Result<Vec<Hit>> {
        let mut ranking = postings::rank(&self.db, query, self.state().await?.totals).await?;
        if let Some(space_id) = space_id {
            let numbers =
                sql("SELECT number FROM wiki_pages WHERE space_id = $1").bind(space_id).all::<(i64,)>(&self.db).await?;
            let numbers: HashSet<i64> = numbers.into_iter().map(|row| row.0).collect();
            ranking.pages.retain(|(number, _)| numbers.contains(number));
        }
        ranking.pages.truncate(limit);
        if ranking.pages.is_empty() {
            return Ok(vec![]);
        }
        let select =
            sql(format!("SELECT * FROM wiki_pages WHERE number IN ({})", placeholders(1, ranking.pages.len())));
        let mut entries: Vec<Entry> = select.bind_all(ranking.pages.iter().map(|page| page.0)).all(&self.db).await?;
        let mut hits = vec![];
        for (number, passage) in &ranking.pages {
            let Some(entry) =
                entries.iter().position(|entry| entry.number == *number).map(|at| entries.swap_remove(at))
            else {
                continue;
            };
            let (heading, text) = entry.passages()?.into_iter().nth(*passage).unwrap_or_default();
            hits.push(Hit { entry, section: text::non_empty(&heading), snippet: snippet(&text, &ranking.weights) });
        }
        Ok(hits)
    }

    /// The id of the space with this id or slug, for when DocMost cannot be asked.
    pub async fn space_id(&self, space: &str) -> Result<Option<String>> {
        let select = sql("SELECT space_id FROM wiki_pages WHERE space_id = $1 OR space_slug = $1 LIMIT 1");
        Ok(select.bind(space).optional::<(String,)>(&self.db).await?.map(|row| row.0))
    }

    /// The stored `updatedAt` of a page.
    pub async fn updated_at(&self, page_id: &str) -> Result<Option<String>> {
        let row = sql("SELECT updated_at FROM wiki_pages WHERE page_id = $1")
            .bind(page_id)
            .optional::<(String,)>(&self.db)
            .await?;
        Ok(row.map(|row| row.0))
    }
}

const STATE: &str = "SELECT value FROM wiki_state WHERE name = 'index'";

impl Entry {
    fn passages(&self) -> Result<Vec<(String, String)>> {
        Ok(serde_json::from_str(&self.passages)?)
    }
}
