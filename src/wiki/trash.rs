//! Moving pages to the trash and back. DocMost does either to a whole subtree, whatever we can see of it.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Page, Saved, Wiki, every, inverse::Inverse};
use crate::{
    changes::{Actor, Lock, Preview, Reach},
    error::{Kind, Result},
    text::quote,
};

/// The most pages that one call moves to the trash.
const LARGEST_SUBTREE: usize = 10_000;

#[derive(Serialize, JsonSchema)]
pub struct Trashed {
    #[serde(flatten)]
    page: Saved,
    /// The titles of the pages under it, which went too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    children: Vec<String>,
}

/// The id and title of each page under one.
type Descendants = Vec<(String, String)>;

impl Wiki {
    pub async fn preview_delete(&self, reference: &str, with_children: bool) -> Result<Preview> {
        let page = self.untrashed("page_id", reference).await?;
        let children = self.check_deletion(&page, with_children).await?;
        let with = if children.is_empty() { String::new() } else { format!(", with {} more under it", children.len()) };
        let titles: Vec<&str> =
            [&page.title].into_iter().chain(children.iter().map(|child| &child.1)).map(String::as_str).collect();
        let summary = format!("Move page {} to the trash{with}", quote(&page.title));
        let caution = match children.is_empty() {
            true => self.caution_about(&page, "removes").await,
            false => Some("It removes the pages under it too, whoever wrote them.".to_owned()),
        };
        let preview = Preview::new(summary, Some(&page.title)).with_diff(&titles.join("\n"), "");
        Ok(preview.reaching(Reach::wordless().with_cautions(caution)))
    }

    pub async fn delete(&self, actor: &Actor, reference: &str, with_children: bool) -> Result<Trashed> {
        let id = &self.fetch(reference).await?.id;
        let mut children = vec![];
        let listed = &mut children;
        let delete = |lock: Arc<Lock>| async move {
            let page = self.current_page(id).await?;
            *listed = self.check_deletion(&page, with_children).await?;
            self.trash(actor, &lock, &page, listed).await
        };
        let page = self.locked(actor, id, delete).await?;
        Ok(Trashed { page, children: children.into_iter().map(|(_, title)| title).collect() })
    }

    /// The pages that would go with `page`, or why it must stay.
    pub(super) async fn check_deletion(&self, page: &Page, with_children: bool) -> Result<Descendants> {
        let (title, children) = (quote(&page.title), self.descendants(page).await?);
        if !children.is_empty() && !with_children {
            return Err(Kind::Conflict.error(format!(
                "{title} has {} child pages, which would go to the trash too; pass `include_children` to allow that",
                children.len()
            )));
        }
        if !self.client.has_trash().await? {
            return Err(Kind::Unavailable.error(
                "this DocMost has no trash, so the page would be lost for good; upgrade it to 0.70.0 or later",
            ));
        }
        if self.hides_descendants(page, &children).await? {
            return Err(Kind::Forbidden.error(format!(
                "{title} has restricted pages under it that this account cannot see, and they would go to the trash \
                 too; ask someone who can see them to move or delete them"
            )));
        }
        Ok(children)
    }

    pub(super) async fn descendants(&self, page: &Page) -> Result<Descendants> {
        let (mut found, mut pending) = (vec![], vec![page.id.clone()]);
        while let Some(parent) = pending.pop() {
            for child in self.all_children(&page.space_id, Some(&parent)).await? {
                pending.extend((child.has_children != Some(false)).then(|| child.id.clone()));
                found.push((child.id, child.title.unwrap_or_default()));
            }
            if found.len() > LARGEST_SUBTREE {
                let problem =
                    format!("there are over {LARGEST_SUBTREE} pages under {}; use DocMost", quote(&page.title));
                return Err(Kind::TooLarge.error(problem));
            }
        }
        Ok(found)
    }

    pub(super) async fn hides_descendants(&self, page: &Page, visible: &Descendants) -> Result<bool> {
        let parents: Vec<String> = visible.iter().map(|(id, _)| id).chain([&page.id]).cloned().collect();
        let ask = |parent: String| async move { self.client.hides_children(&page.space_id, &parent).await };
        stream::iter(parents).map(ask).buffer_unordered(4).try_any(std::future::ready).await
    }

    pub(super) async fn trash(&self, actor: &Actor, lock: &Lock, page: &Page, children: &Descendants) -> Result<Saved> {
        let mut going: Vec<String> = children.iter().map(|(id, _)| id.clone()).collect();
        going.push(page.id.clone());
        let in_trash =
            every(|cursor| async move { self.client.trashed(&page.space_id, cursor.as_deref()).await }).await?;
        let is_under_it =
            |earlier: &crate::docmost::PageRecord| earlier.parent_page_id.as_ref().is_some_and(|id| going.contains(id));
        let keep_trashed = in_trash.into_iter().filter(is_under_it).map(|earlier| earlier.id).collect();

        let summary = format!("Moved page {} to the trash", quote(&page.title));
        let send = async { self.client.trash(&page.id).await.map(|()| None) };
        let saved = self
            .carry_out(actor, lock, summary, Inverse::Restore { keep_trashed, author: self.own_id().await }, send)
            .await?;
        self.note(&[], &going).await;
        Ok(saved)
    }

    /// DocMost would put a page whose parent is in the trash at the top of its space, where others may read it.
    pub(super) async fn check_restoration(&self, page: &Page) -> Result<()> {
        match &page.parent_id {
            Some(parent) if self.fetch(parent).await?.trashed => Err(Kind::Conflict.error(format!(
                "the parent of {} has gone to the trash since; restore that first",
                quote(&page.title)
            ))),
            _ => Ok(()),
        }
    }

    pub(super) async fn restore(
        &self,
        actor: &Actor,
        lock: &Lock,
        page: &Page,
        keep_trashed: Vec<String>,
    ) -> Result<Saved> {
        let summary = format!("Restored page {} from the trash", quote(&page.title));
        let inverse = Inverse::Trash { version: page.version(), sought: None, keep_trashed };
        self.carry_out(actor, lock, summary, inverse, async { self.client.restore(&page.id).await.map(|()| None) })
            .await
    }

    /// Sends back the pages that were in the trash before `page` went there, and indexes the rest. Gives warnings.
    pub(super) async fn finish_restoring(&self, page: &Page, keep_trashed: &[String]) -> Result<Vec<String>> {
        let mut warnings = vec![];
        for (id, title) in self.descendants(page).await?.iter().filter(|(id, _)| keep_trashed.contains(id)) {
            if let Err(error) = self.client.trash(id).await {
                warnings.push(format!("{} was in the trash before, and came back too: {error}", quote(title)));
            }
        }
        let children = self.descendants(page).await?;
        if self.hides_descendants(page, &children).await? {
            warnings.push("restricted pages under it, which this account cannot see, came back too".to_owned());
        }
        if let Some(index) = &self.index {
            let ids = children.into_iter().map(|(id, _)| id).chain([page.id.clone()]).collect();
            if let Err(error) = self.reindex(index, ids).await {
                tracing::warn!(%error, "restored pages were not indexed");
            }
        }
        Ok(warnings)
    }
}
