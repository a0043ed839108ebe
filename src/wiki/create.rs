//! New pages, and finding one again when DocMost's answer was lost.

use std::sync::Arc;

use super::{
    Page, Saved, Wiki,
    doc::{self, Node},
    inverse::{Inverse, Showing, Sought, Transition},
    outcome::TOO_OLD,
    sighting::Sighting,
    version_of,
};
use crate::{
    changes::{Actor, Lock, PagePart, Preview, Reach, Readers},
    error::{Kind, Result},
    text::{self, quote},
};

/// Starts the key under which a page is locked and logged until it has an id.
const UNBORN: &str = "new-";

pub fn is_unborn(key: &str) -> bool {
    key.starts_with(UNBORN)
}

pub struct NewPage<'a> {
    pub title: &'a str,
    pub content: &'a str,
    pub space: Option<&'a str>,
    pub parent: Option<&'a str>,
}

impl Wiki {
    /// The title, the content, and warnings.
    async fn draft(&self, new: &NewPage<'_>) -> Result<(String, Node, Vec<String>)> {
        let (title, mut doc) = (text::title(new.title)?, doc::new_page(new.content)?);
        let warnings = doc::connect(&Node::default(), &mut doc, &self.links(new.content).await?);
        Ok((title, doc, warnings))
    }

    pub async fn preview_create(&self, new: NewPage<'_>) -> Result<Preview> {
        let (title, doc, warnings) = self.draft(&new).await?;
        let place = self.place(new.space, new.parent).await?;
        let reach = match &place.parent {
            Some(parent) => parent.reach(PagePart::Children),
            None => Reach::to("this page", Readers::OfSpace(place.space_id)),
        };
        let under = place.parent.map(|parent| format!(", under {}", quote(&parent.title))).unwrap_or_default();
        let summary = format!("Create page {} in the space {}{under}", quote(&title), quote(&place.space_slug));
        let mut preview = Preview::new(summary, Some(&title)).with_diff("", &doc::markdown(&doc.content));
        preview.warnings.extend(warnings);
        Ok(preview.reaching(reach))
    }

    pub async fn create(&self, actor: &Actor, new: NewPage<'_>) -> Result<Saved> {
        let (title, doc, warnings) = self.draft(&new).await?;
        let place = self.place(new.space, new.parent).await?;
        let (space_id, parent_id) = (place.space_id, place.parent.map(|parent| parent.id));
        let key = format!("{UNBORN}{}", text::digest(format!("{space_id} {parent_id:?} {title}")));
        let create = |lock: Arc<Lock>| async move {
            let mut sought = Sought { space_id, parent_id, title, doc, namesakes: vec![] };
            sought.namesakes = self.candidates(&sought).await?;
            let summary = format!("Created page {}", quote(&sought.title));
            let version = version_of(&sought.title, &sought.doc);
            let inverse = Inverse::Trash { version, sought: Some(sought.clone()), keep_trashed: vec![] };
            self.carry_out(actor, &lock, summary, inverse, self.send_new(&sought)).await
        };
        let mut saved = self.locked(actor, &key, create).await?;
        saved.warnings.extend(warnings);
        Ok(saved)
    }

    async fn send_new(&self, new: &Sought) -> Result<Option<String>> {
        let id = self.client.create(&new.space_id, new.parent_id.as_deref(), &new.title, &new.doc).await?.id;
        let is_empty = |doc: &Node| doc::markdown(&doc.content).is_empty();
        // If the page cannot be read now, reading it back says so.
        if !is_empty(&new.doc) && self.fetch(&id).await.is_ok_and(|page| is_empty(&page.doc)) {
            self.client.trash(&id).await?;
            return Err(Kind::Unavailable.error(format!("{TOO_OLD}. The empty page was removed")));
        }
        Ok(Some(id))
    }

    /// The ids of the pages with that title in that place, other than those known to be others.
    async fn candidates(&self, sought: &Sought) -> Result<Vec<String>> {
        let siblings = self.all_children(&sought.space_id, sought.parent_id.as_deref()).await?;
        let is_candidate = |page: &crate::docmost::PageRecord| {
            page.title.as_ref() == Some(&sought.title) && !sought.namesakes.contains(&page.id)
        };
        Ok(siblings.into_iter().filter(is_candidate).map(|page| page.id).collect())
    }

    /// `key` is the page's id if DocMost gave it. Else a new page counts as ours if its content is.
    pub(super) async fn look_for_new_page(&self, key: &str, inverse: &mut Inverse) -> Result<Option<Sighting>> {
        let Inverse::Trash { version, sought: slot, .. } = inverse else { return Ok(None) };
        let Some(sought) = slot else { return Ok(None) };
        let is_named = !is_unborn(key);
        let written = Transition { before: Node::new("doc", vec![]), after: sought.doc.clone() };
        for id in if is_named { vec![key.to_owned()] } else { self.candidates(sought).await? } {
            let page: Page = self.as_edited(self.fetch(&id).await?).await;
            let showing = match written.showing_in(&page.doc) {
                Showing::Nothing if !is_named => continue,
                Showing::Nothing => Showing::Mixed,
                showing => showing,
            };
            if showing.is_ours_alone() {
                *version = version_of(&sought.title, &page.doc);
            }
            *slot = None;
            self.note(std::slice::from_ref(&page), &[]).await;
            return Ok(Some(Sighting::whole(page, Vec::from_iter(showing.warning()))));
        }
        Ok(None)
    }
}
