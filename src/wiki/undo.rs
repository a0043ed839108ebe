//! Taking a change to a page back: exactly what we wrote, or nothing.

use std::sync::Arc;

use super::{
    Page, Saved, Wiki,
    doc::{self, Node},
    inverse::{Inverse, Remark, Rewrite, Spot, Transition},
    live,
    moving::Move,
};
use crate::{
    changes::{self, Actor, Change, Lock, Preview},
    error::{Error, Kind, Result},
    text::quote,
};

/// What undoing a change comes to, as the page stands now.
enum Reversal {
    Rewrite(Box<Rewrite>),
    Trash,
    Restore { keep_trashed: Vec<String> },
    Move(Box<Move>),
    Comment(Box<Remark>),
}

fn conflict(page: &Page, what: &str) -> Error {
    Kind::Conflict.error(format!(
        "the page {} {what}, and undoing would erase that; undo the later change first if it was made here, or edit the page",
        quote(&page.title)
    ))
}

/// The edit that leads back from `done`, if nobody has touched what that changed.
fn reversed(done: Rewrite, page: &Page) -> Result<Rewrite> {
    let is_title_ours = done.title.as_ref().is_none_or(|step| [&step.before, &step.after].contains(&&page.title));
    if page.trashed || !is_title_ours {
        return Err(conflict(page, "has changed since"));
    }
    let mut content = None;
    if let Some(Transition { before, after }) = done.content {
        let earlier = match page.session {
            Some(_) => doc::take_back(&after, &before, &page.doc),
            // Without the live document, a later change is a sign of a colleague whose typing a rewrite would erase.
            None => (after.signature() == page.doc.signature()).then_some(before),
        };
        let mut earlier = earlier.ok_or_else(|| conflict(page, "has changed since"))?;
        // DocMost ignores a document with nothing in it.
        earlier.content.extend(earlier.content.is_empty().then(|| Node::new("paragraph", vec![])));
        content = Some(Transition { before: page.doc.clone(), after: earlier });
    }
    let title = done.title.and_then(|step| Transition::between(page.title.clone(), step.before));
    Ok(Rewrite { title, content, ..Rewrite::default() })
}

impl Wiki {
    async fn reversal(&self, change: &Change) -> Result<(Page, Reversal)> {
        change.check_undoable()?;
        let saved = self.fetch(change.key()).await?;
        let page = self.as_edited(saved.clone()).await;
        // A new page lacks defaults that its live document has, and a version may have been taken from either.
        let is_at = |version: &str| {
            version == page.version() || version == saved.version() && doc::is_stored_form(&page.doc, &saved.doc)
        };
        let reversal = match change.inverse(&self.db).await? {
            Inverse::Rewrite(Rewrite { content: Some(_), .. }) if self.lag_of(&page).is_some() => {
                return Err(live::just_failed());
            }
            Inverse::Rewrite(done) => Reversal::Rewrite(Box::new(reversed(done, &page)?)),
            Inverse::Trash { version, .. } if !page.trashed && is_at(&version) => {
                if !self.check_deletion(&page, true).await?.is_empty() {
                    return Err(conflict(&page, "has got child pages since"));
                }
                Reversal::Trash
            }
            Inverse::Restore { keep_trashed, .. } if page.trashed => {
                self.check_restoration(&page).await?;
                Reversal::Restore { keep_trashed }
            }
            Inverse::Move(Transition { before, after }) if !page.trashed => {
                // A move to another space that got no further left the page at its top.
                let halfway = Spot { parent_id: None, ..after.clone() };
                let now = Spot::of(&page);
                let is_halfway = before.space_id != after.space_id && now.is_same_place(&halfway);
                if !now.is_same_place(&after) && !is_halfway {
                    return Err(conflict(&page, "has been moved since"));
                }
                let place = self.place(Some(&before.space_id), before.parent_id.as_deref()).await;
                let gone = |error: Error| match error.kind {
                    Kind::NotFound | Kind::Forbidden | Kind::Invalid => {
                        Kind::Conflict.error("the page's old place is gone or closed to you; move it instead")
                    }
                    _ => error,
                };
                Reversal::Move(Box::new(self.plan_move(&page, place.map_err(gone)?, before.position).await?))
            }
            Inverse::Comment(done) if !page.trashed => {
                Reversal::Comment(Box::new(self.reversed_remark(&page, done).await?))
            }
            _ => return Err(conflict(&page, "has changed since")),
        };
        Ok((page, reversal))
    }

    pub async fn preview_revert(&self, change: &Change) -> Result<Preview> {
        let (page, reversal) = self.reversal(change).await?;
        let title = quote(&page.title);
        Ok(match reversal {
            Reversal::Rewrite(rewrite) => rewrite.preview(&page),
            Reversal::Move(planned) => planned.preview(&page),
            Reversal::Comment(remark) => remark.preview(&page),
            Reversal::Trash => Preview::new(format!("Move page {title} to the trash"), Some(&page.title)),
            Reversal::Restore { .. } => Preview::new(format!("Restore page {title} from the trash"), Some(&page.title)),
        })
    }

    pub async fn revert(&self, actor: &Actor, change: &Change) -> Result<Saved> {
        let revert = |lock: Arc<Lock>| async move {
            // It may have been settled or undone while we waited for the lock.
            match self.reversal(&changes::get(&self.db, change.id).await?).await? {
                (page, Reversal::Rewrite(rewrite)) if rewrite.changes_nothing() => {
                    Err(conflict(&page, "has changed since"))
                }
                (page, Reversal::Rewrite(rewrite)) => self.rewrite(actor, &lock, page, *rewrite).await,
                (page, Reversal::Move(planned)) => self.send_move(actor, &lock, &page, *planned).await,
                (page, Reversal::Comment(remark)) => self.send_remark(actor, &lock, &page, *remark).await,
                (page, Reversal::Trash) => self.trash(actor, &lock, &page, &vec![]).await,
                (page, Reversal::Restore { keep_trashed }) => self.restore(actor, &lock, &page, keep_trashed).await,
            }
        };
        self.locked(actor, change.key(), revert).await
    }
}
