//! Moving pages to the trash and back.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Page, Saved, Wiki, every, write::no_verdict};
use crate::{
    changes::{self, Actor, States},
    error::{Kind, Result},
    text::quote,
};

#[derive(Serialize, JsonSchema)]
pub struct Trashed {
    #[serde(flatten)]
    page: Saved,
    /// The titles of the pages under it, which went too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    children: Vec<String>,
}

impl Wiki {
    pub async fn delete(&self, actor: &Actor, reference: &str, with_children: bool) -> Result<Trashed> {
        let page = self.live_page("page_id", reference).await?;
        let children = self.descendants(&page).await?;
        if !children.is_empty() && !with_children {
            let (title, count) = (quote(&page.title), children.len());
            return Err(Kind::Conflict.error(format!(
                "{title} has {count} child pages, which would go to the trash too; pass `include_children` to allow \
                 that"
            )));
        }
        let (ids, children) = children.into_iter().unzip();
        Ok(Trashed { page: self.trash(actor, page, ids).await?, children })
    }

    /// The id and title of every page under `page`.
    pub(super) async fn descendants(&self, page: &Page) -> Result<Vec<(String, String)>> {
        let (mut found, mut pending) = (vec![], vec![page.id.clone()]);
        while let Some(parent) = pending.pop().as_deref() {
            for child in
                every(
                    |cursor| async move { self.client.children(&page.space_id, Some(parent), cursor.as_deref()).await },
                )
                .await?
            {
                pending.extend((child.has_children != Some(false) && found.len() < 10_000).then(|| child.id.clone()));
                found.push((child.id, child.title.unwrap_or_default()));
            }
        }
        Ok(found)
    }

    pub(super) async fn trash(&self, actor: &Actor, page: Page, mut gone: Vec<String>) -> Result<Saved> {
        if !self.client.has_trash().await? {
            return Err(Kind::Unavailable.error(
                "this DocMost has no trash, so the page would be lost for good; upgrade it to 0.70.0 or later",
            ));
        }
        let summary = format!("Moved page {} to the trash", quote(&page.title));
        let change_id =
            self.logged(actor, &summary, page.states(Some(&page), None)?, self.client.trash(&page.id)).await?;
        gone.push(page.id.clone());
        self.note(&[], &gone).await;
        Ok(self.saved(Page { trashed: true, ..page }, Some(change_id), vec![]))
    }

    /// Logs a change, makes it, and takes the record back if DocMost refuses.
    async fn logged(
        &self,
        actor: &Actor,
        summary: &str,
        states: Option<States>,
        change: impl Future<Output = Result<()>>,
    ) -> Result<i64> {
        let change_id = actor.record_alone(&self.db, summary, states).await?;
        match change.await {
            Ok(()) => Ok(change_id),
            Err(error) if error.kind == Kind::Upstream => Err(no_verdict(error, "read the page to see")),
            Err(error) => changes::retract(&self.db, change_id).await.and(Err(error)),
        }
    }

    pub(super) async fn restore(&self, actor: &Actor, page: Page) -> Result<Saved> {
        let summary = format!("Restored page {} from the trash", quote(&page.title));
        let change_id =
            self.logged(actor, &summary, page.states(None, Some(&page))?, self.client.restore(&page.id)).await?;
        if let (Some(index), Ok(children)) = (&self.index, self.descendants(&page).await) {
            let ids = children.into_iter().map(|(id, _)| id).chain([page.id.clone()]).collect();
            self.reindex(index, ids)
                .await
                .unwrap_or_else(|error| tracing::warn!(%error, "restored pages were not indexed"));
        }
        Ok(self.saved(Page { trashed: false, ..page }, Some(change_id), vec![]))
    }
}
