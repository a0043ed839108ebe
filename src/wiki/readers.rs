//! Who can read a page, and whose it is, as far as DocMost says.

use super::{Page, Wiki, every};
use crate::{
    changes::{PagePart, Reach, Readers},
    docmost::User,
    error::{Kind, Result},
};

/// Where a page stands.
#[derive(Clone)]
pub struct Standing {
    pub page_id: String,
    pub space_id: String,
    pub space_name: String,
    /// Whether it is closed to some members of its space. DocMost does not say to whom.
    pub is_restricted: bool,
}

/// Who is in a space.
pub enum Membership {
    /// Every member of the workspace, now and later.
    All,
    Users(Vec<User>),
}

impl Page {
    pub(super) fn reach(&self, part: PagePart) -> Reach {
        let noun = if part == PagePart::Comments { "this comment" } else { "this page" };
        Reach::to(noun, Readers::OfPage(self.id.clone(), part))
    }
}

impl Wiki {
    pub async fn standing(&self, reference: &str) -> Result<Standing> {
        let Page { id, space_id, space_name, is_restricted, .. } = self.fetch(reference).await?;
        Ok(Standing { page_id: id, space_id, space_name, is_restricted })
    }

    pub async fn is_public(&self, page_id: &str, part: PagePart) -> Result<bool> {
        Ok(match part {
            PagePart::Text => self.client.share(page_id).await?.is_some(),
            PagePart::Children => self.client.share(page_id).await?.is_some_and(|share| share.has_children),
            PagePart::Comments => false,
        })
    }

    pub async fn membership(&self, space_id: &str) -> Result<Membership> {
        let members = every(|cursor| async move { self.client.space_members(space_id, cursor.as_deref()).await });
        let (groups, mut users): (Vec<User>, Vec<User>) =
            members.await?.into_iter().partition(|member| member.kind.as_deref() == Some("group"));
        if groups.iter().any(|group| group.is_default == Some(true)) {
            return Ok(Membership::All);
        }
        for User { id, .. } in &groups {
            users.extend(every(|cursor| async move { self.client.group_members(id, cursor.as_deref()).await }).await?);
        }
        if users.is_empty() {
            return Err(Kind::Upstream.error("DocMost lists nobody in the space, not even the account that asks"));
        }
        Ok(Membership::Users(users))
    }

    /// Says so if somebody else made `page`, or edited it last. `verb` is what a write does to their text.
    pub(super) async fn caution_about(&self, page: &Page, verb: &str) -> Option<String> {
        let is_own = page.updated_by.is_some() && page.updated_by == self.own_id().await && page.creator == page.editor;
        (!is_own).then(|| format!("It {verb} what somebody else may have written."))
    }
}
