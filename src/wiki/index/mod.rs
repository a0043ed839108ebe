//! The local full-text index. It holds each page once, with the accounts that could open it when they last looked.

mod annexes;
mod boxes;
mod passages;
mod postings;
mod ranking;
mod store;
mod terms;
pub mod vectors;

use std::{
    collections::{HashMap, HashSet},
    sync::{Mutex, MutexGuard, PoisonError},
};

use passages::snippet;
pub use passages::{Annex, StoredPassage};
use ranking::Ranked;
pub use store::{MODEL_STATE, set_state};
use store::{READER_STATE, Totals};
use vectors::{Basis, IS_PENDING, Nearness};

use super::Page;
use crate::{
    db::{Db, Lease, Query, like, placeholders, sql},
    error::Result,
    jobs::{self, JobKind},
    time,
};

/// One account's view of the index.
pub struct Index {
    db: Db,
    /// A hash of the server and the account.
    reader: i64,
    /// Pages that the account may no longer open, and that could not be taken out of the database yet.
    closed: Mutex<HashSet<String>>,
}

#[derive(sqlx::FromRow)]
pub struct IndexedPage {
    number: i64,
    pub page_id: String,
    pub slug_id: String,
    pub space_id: String,
    pub space_slug: String,
    pub title: String,
    pub updated_at: String,
    pub updated_by: Option<String>,
    pub parent_id: Option<String>,
    passages: String,
    annexes_at: i64,
}

#[derive(Default)]
pub struct Question<'a> {
    pub words: &'a str,
    pub nearness: Option<Nearness>,
    pub space_id: Option<String>,
    pub ancestor_id: Option<String>,
    pub updated_after: Option<i64>,
}

pub struct Hit {
    pub entry: IndexedPage,
    /// Best first, each cut down to what matched.
    pub passages: Vec<StoredPassage>,
    pub shares_a_word: bool,
}

/// A time in DocMost's form, which compares as text.
fn as_stored(seconds: i64) -> String {
    format!("{:.3}", time::timestamp(seconds))
}

impl Question<'_> {
    /// Narrows a query of pages to those that it asks about.
    fn narrow(&self, pages: Query) -> Query {
        let is_under = "AND page_id IN (WITH RECURSIVE below (id) AS (
                            SELECT page_id FROM wiki_pages WHERE parent_id = $?
                            UNION SELECT page_id FROM wiki_pages JOIN below ON parent_id = below.id
                        ) SELECT id FROM below)";
        pages
            .push_some("AND space_id = $?", self.space_id.as_ref())
            .push_some("AND updated_at >= $?", self.updated_after.map(as_stored))
            .push_some(is_under, self.ancestor_id.as_ref())
    }
}

/// What tells whether a page has changed.
#[derive(sqlx::FromRow)]
pub struct Stamp {
    page_id: String,
    pub updated_at: String,
    pub title: String,
    pub space_slug: String,
    /// 1 if the account could open it.
    pub is_own: i64,
}

/// The pages of reader `$1`.
const OWN_PAGES: &str = "wiki_pages JOIN wiki_readers USING (number) WHERE reader = $1";

impl Index {
    pub fn new(db: Db, reader: i64) -> Self {
        Self { db, reader, closed: Mutex::default() }
    }

    fn closed(&self) -> MutexGuard<'_, HashSet<String>> {
        self.closed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The name of the lease under which this account's pages are refreshed.
    pub fn lease_name(&self) -> String {
        format!("wiki-index:{}", self.reader)
    }

    /// When the last complete refresh began.
    pub async fn synced_at(&self) -> Result<Option<i64>> {
        if Totals::load((&self.db).into()).await?.is_none() {
            return Ok(None);
        }
        let select = sql("SELECT value FROM wiki_state WHERE name = $1").bind(format!("{READER_STATE}{}", self.reader));
        Ok(select.optional::<(String,)>(&self.db).await?.and_then(|(millis,)| millis.parse().ok()))
    }

    /// Of every account's pages, by id.
    pub async fn stamps(&self) -> Result<HashMap<String, Stamp>> {
        if Totals::load((&self.db).into()).await?.is_none() {
            return Ok(HashMap::new());
        }
        let select = "SELECT page_id, updated_at, title, space_slug,
                      (SELECT COUNT(*) FROM wiki_readers WHERE reader = $1 AND number = wiki_pages.number) AS is_own
                      FROM wiki_pages";
        let select = sql(select).bind(self.reader);
        Ok(select.all::<Stamp>(&self.db).await?.into_iter().map(|stamp| (stamp.page_id.clone(), stamp)).collect())
    }

    /// Stores `pages` as open to the account, and `gone` as closed to it, in one transaction.
    /// Even if that fails, this process finds the closed ones no more.
    pub async fn update(&self, pages: &[Page], gone: &[String]) -> Result<()> {
        let gone: Vec<String> = {
            let mut closed = self.closed();
            closed.extend(gone.iter().cloned());
            pages.iter().for_each(|page| _ = closed.remove(&page.id));
            closed.iter().cloned().collect()
        };
        let mut tx = self.db.write("wiki").await?;
        store::update(&mut tx, self.reader, pages, &gone).await?;
        if !pages.is_empty() {
            jobs::hasten(&mut tx, JobKind::Embed, jobs::EVERYBODY).await?;
        }
        tx.commit().await?;
        self.closed().retain(|id| !gone.contains(id));
        Ok(())
    }

    /// The id and the space of each page that others have written through Almanac since `millis`, and that the account
    /// is not known to be able to open.
    pub async fn written_by_others(&self, millis: i64) -> Result<Vec<(String, String)>> {
        let select = "SELECT DISTINCT page_id, space_id FROM changes JOIN wiki_pages ON page_id = SUBSTR(target, 6)
                      WHERE made_at >= $2 AND made_in <> ''
                      AND NOT EXISTS (SELECT 1 FROM wiki_readers WHERE reader = $1 AND number = wiki_pages.number)";
        sql(select).bind_all([self.reader, millis]).all(&self.db).await
    }

    /// Opens pages that the index holds already to the account.
    pub async fn adopt(&self, page_ids: &[String]) -> Result<()> {
        for ids in page_ids.chunks(200) {
            let adopt = format!(
                "INSERT INTO wiki_readers (reader, number) SELECT $1, number FROM wiki_pages WHERE page_id IN ({})
                 ON CONFLICT DO NOTHING",
                placeholders(2, ids.len())
            );
            let mut tx = self.db.write("wiki").await?;
            sql(adopt).bind(self.reader).bind_all(ids).run(&mut tx).await?;
            tx.commit().await?;
        }
        Ok(())
    }

    /// Notes that a refresh which began at `millis` is complete. `lease` is the one that it ran under.
    pub async fn mark_synced(&self, lease: &Lease, millis: i64) -> Result<()> {
        self.update(&[], &[]).await?;
        let mut tx = self.db.write("wiki").await?;
        store::set_state(&mut tx, &format!("{READER_STATE}{}", self.reader), &millis.to_string()).await?;
        store::forget_idle_readers(&mut tx).await?;
        lease.commit(tx).await
    }

    /// The best `limit` of the account's pages other than `skipped`, each with the passages that matched.
    pub async fn search(&self, question: &Question<'_>, limit: usize, skipped: &[String]) -> Result<Vec<Hit>> {
        let totals = Totals::load((&self.db).into()).await?.unwrap_or_default();
        let matches = postings::matches(&self.db, question.words, totals.totals).await?;
        let ranked = ranking::rank(matches.pages, question.nearness.as_ref(), limit);
        // The best pages are usually the account's own. Only if they are not is the list of its pages read.
        let (first, rest) = ranked.split_at(limit.min(ranked.len()));
        let mut entries = self.entries(question, &Vec::from_iter(first), skipped).await?;
        if entries.len() < limit && !rest.is_empty() {
            let select = question.narrow(sql(format!("SELECT number FROM {OWN_PAGES}")).bind(self.reader));
            let open: HashSet<i64> = select.all::<(i64,)>(&self.db).await?.into_iter().map(|row| row.0).collect();
            let wanted = limit + skipped.len() + self.closed().len();
            let mut more = Vec::from_iter(rest.iter().filter(|page| open.contains(&page.number)));
            more.sort_unstable_by(|a, b| a.best_first(b));
            more.truncate(wanted);
            entries.extend(self.entries(question, &more, skipped).await?);
        }
        let mut hits = vec![];
        for (page, entry) in entries.into_iter().take(limit) {
            let all = entry.passages()?;
            let mut best =
                Vec::from_iter(page.passages(question.nearness.as_ref()).into_iter().filter_map(|at| all.get(at)));
            // Vectors may be those of an older and longer text.
            best.extend(all.first().filter(|_| best.is_empty()));
            let shown = |passage: &StoredPassage| StoredPassage {
                text: snippet(&passage.text, &matches.weights),
                ..passage.clone()
            };
            let passages = best.into_iter().map(shown).collect();
            hits.push(Hit { entry, passages, shares_a_word: page.shares_a_word() });
        }
        Ok(hits)
    }

    /// Those of `pages` that are the account's and fit the question, in their order.
    async fn entries<'a>(
        &self,
        question: &Question<'_>,
        pages: &[&'a Ranked],
        skipped: &[String],
    ) -> Result<Vec<(&'a Ranked, IndexedPage)>> {
        if pages.is_empty() {
            return Ok(vec![]);
        }
        let select = format!("SELECT wiki_pages.* FROM {OWN_PAGES} AND number IN ({})", placeholders(2, pages.len()));
        let select = sql(select).bind(self.reader).bind_all(pages.iter().map(|page| page.number));
        let mut entries: Vec<IndexedPage> = question.narrow(select).all(&self.db).await?;
        entries.retain(|entry| !skipped.contains(&entry.page_id) && !self.closed().contains(&entry.page_id));
        let mut entries: HashMap<i64, IndexedPage> = entries.into_iter().map(|entry| (entry.number, entry)).collect();
        Ok(pages.iter().filter_map(|page| Some((*page, entries.remove(&page.number)?))).collect())
    }

    /// Whether any of the account's pages waits to be embedded.
    pub async fn has_pending(&self, basis: Basis) -> Result<bool> {
        let select = format!(
            "SELECT number FROM wiki_pages WHERE {IS_PENDING}
             AND EXISTS (SELECT 1 FROM wiki_readers WHERE reader = $2 AND number = wiki_pages.number) LIMIT 1"
        );
        Ok(sql(select).bind_all([basis.id, self.reader]).optional::<(i64,)>(&self.db).await?.is_some())
    }

    /// The id and `updatedAt` of the account's pages that were updated at `seconds` or later.
    pub async fn updated_since(&self, seconds: i64, space_id: Option<&str>) -> Result<Vec<(String, String)>> {
        let question =
            Question { updated_after: Some(seconds), space_id: space_id.map(str::to_owned), ..Default::default() };
        question
            .narrow(sql(format!("SELECT page_id, updated_at FROM {OWN_PAGES}")).bind(self.reader))
            .all(&self.db)
            .await
    }

    /// The id, the title and the `updatedAt` of each of the account's pages that stands beside page `page_id` in its space
    /// and has `part` in its title.
    pub async fn namesakes(&self, page_id: &str, part: &str) -> Result<Vec<(String, String, String)>> {
        let select = format!(
            "SELECT page_id, title, updated_at FROM {OWN_PAGES} AND title LIKE $3 ESCAPE '!'
             AND space_id = (SELECT space_id FROM wiki_pages AS known WHERE known.page_id = $2)"
        );
        sql(select).bind(self.reader).bind(page_id).bind(like(part)).all(&self.db).await
    }

    /// The id of the space with this id or slug, for when DocMost cannot be asked.
    pub async fn space_id(&self, space: &str) -> Result<Option<String>> {
        let select = sql(format!("SELECT space_id FROM {OWN_PAGES} AND (space_id = $2 OR space_slug = $2) LIMIT 1"));
        Ok(select.bind(self.reader).bind(space).optional::<(String,)>(&self.db).await?.map(|row| row.0))
    }

    /// The stored `updatedAt` of one of the account's pages.
    pub async fn updated_at(&self, page_id: &str) -> Result<Option<String>> {
        let select = sql(format!("SELECT updated_at FROM {OWN_PAGES} AND page_id = $2"));
        Ok(select.bind(self.reader).bind(page_id).optional::<(String,)>(&self.db).await?.map(|row| row.0))
    }
}

impl IndexedPage {
    /// Whether DocMost has saved nothing of `page` since this was stored.
    fn is_as_of(&self, page: &Page) -> bool {
        let stored = [&self.updated_at, &self.title, &self.space_id, &self.space_slug];
        stored == [&page.updated_at, &page.title, &page.space_id, &page.space_slug] && self.parent_id == page.parent_id
    }

    fn passages(&self) -> Result<Vec<StoredPassage>> {
        Ok(serde_json::from_str(&self.passages)?)
    }

    fn annexes(&self) -> Result<Vec<StoredPassage>> {
        Ok(self.passages()?.into_iter().filter(|passage| passage.annex.is_some()).collect())
    }
}
