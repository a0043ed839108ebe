//! The index's record of pages' comments and files, and of whose turn it is to be asked for them.

use super::{Index, IndexedPage, OWN_PAGES, StoredPassage, store};
use crate::{
    db::sql,
    error::Result,
    jobs::{self, JobKind},
};

impl Index {
    /// The passages of a page's comments and files.
    pub async fn annexes(&self, page_id: &str) -> Result<Vec<StoredPassage>> {
        let select = sql("SELECT * FROM wiki_pages WHERE page_id = $1").bind(page_id);
        select.optional::<IndexedPage>(&self.db).await?.map_or(Ok(vec![]), |page| page.annexes())
    }

    /// `pages` has each page's id and passages. Gives whether any had changed.
    pub async fn set_annexes(&self, pages: &[(String, Vec<StoredPassage>)]) -> Result<bool> {
        let mut tx = self.db.write("wiki").await?;
        let has_changed = store::update_annexes(&mut tx, pages).await?;
        if has_changed {
            jobs::hasten(&mut tx, JobKind::Embed, jobs::EVERYBODY).await?;
        }
        tx.commit().await.map(|()| has_changed)
    }

    /// Of the account's pages that were last asked for their annexes before `millis`, those that have waited longest.
    pub async fn longest_unasked(&self, millis: i64, limit: usize) -> Result<Vec<String>> {
        self.page_ids("AND annexes_at < $2 ORDER BY annexes_at, number", millis, limit).await
    }

    /// Of the same pages, those that were edited last, where talk is most likely.
    pub async fn newest_unasked(&self, millis: i64, limit: usize) -> Result<Vec<String>> {
        self.page_ids("AND annexes_at < $2 ORDER BY updated_at DESC", millis, limit).await
    }

    /// Those that have never been asked.
    pub async fn never_asked(&self, limit: usize) -> Result<Vec<String>> {
        self.page_ids("AND annexes_at = $2", 0, limit).await
    }

    async fn page_ids(&self, condition: &str, millis: i64, limit: usize) -> Result<Vec<String>> {
        let select = sql(format!("SELECT page_id FROM {OWN_PAGES} {condition} LIMIT $3"));
        let rows = select.bind_all([self.reader, millis]).bind(limit).all::<(String,)>(&self.db).await?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }
}
