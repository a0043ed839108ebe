//! A page as its editors see it, which is up to 45 seconds ahead of what DocMost has saved.

use std::sync::Arc;

use yrs::Transact;

use super::{
    Page, Wiki,
    doc::{Node, live},
    inverse::Rewrite,
    unknown_form,
};
use crate::{
    docmost::{self, Operation, Session},
    error::{Error, Kind, Result},
};

/// What it means that the live document cannot be reached.
pub const RISK: &str = "an edit that rewrites a page erases what a colleague has typed there in the last 45 seconds";

pub(super) fn just_failed() -> Error {
    Kind::Upstream.error(
        "the connection to DocMost's editor has just failed, and a write without it could erase unsaved text; try again \
         in a minute",
    )
}

/// An edit that has been made to our copy of a live document, and not yet sent.
pub(super) struct LiveEdit {
    session: Arc<Session>,
    update: Vec<u8>,
}

impl Wiki {
    /// `page` with the content of its live document, or as it is where that cannot be reached.
    pub(super) async fn as_edited(&self, page: Page) -> Page {
        if page.trashed {
            return page;
        }
        let read = async {
            let session = self.client.join(&page.id).await?;
            let content = session.content();
            let doc = live::read(&session.doc.transact(), &content).ok_or_else(unknown_form)?;
            Ok::<_, Error>((doc, session))
        };
        match read.await {
            Ok((doc, session)) => Page { doc, session: Some(Arc::new(session)), ..page },
            Err(error) => {
                tracing::debug!(%error, "a page is read as DocMost has saved it");
                page
            }
        }
    }

    /// A page that is not in the trash, with its true text.
    pub(super) async fn current_page(&self, reference: &str) -> Result<Page> {
        Ok(self.as_edited(self.untrashed("page_id", reference).await?).await)
    }

    /// A warning for the reader of a page whose live document is out of reach for the moment.
    pub(super) fn lag_of(&self, page: &Page) -> Option<String> {
        let warning = "DocMost's editor could not be reached, so what was typed in the last 45 seconds may be missing";
        (page.session.is_none() && !page.trashed && self.client.was_live_lately()).then(|| warning.to_owned())
    }

    /// The session through which `rewrite` would go, or `None` if it would go in a request.
    pub(super) fn way_for<'a>(&self, page: &'a Page, rewrite: &Rewrite) -> Result<Option<&'a Arc<Session>>> {
        let Some(content) = &rewrite.content else { return Ok(None) };
        let Some(session) = &page.session else {
            return if self.client.was_live_lately() { Err(just_failed()) } else { Ok(None) };
        };
        if !session.may_write {
            return Err(docmost::read_only());
        }
        match live::doubtful_kind(&content.before, &content.after) {
            None => Ok(Some(session)),
            Some(kind) if session.has_company => Err(Kind::Conflict.error(format!(
                "somebody has the page open, and its first {kind} node needs the page rewritten, which would erase their \
                 typing; leave that out, or try again when they have left"
            ))),
            Some(_) => Ok(None),
        }
    }

    pub(super) async fn send_live(&self, page: &Page, edit: &LiveEdit) -> Result<()> {
        self.client.send_edit(&page.id, &edit.session, &edit.update).await?;
        // DocMost saves a page after any request that writes to it, even one that adds nothing. Its own search and
        // everybody's index then have the edit at once. If this fails, they have it within a minute.
        if let Err(error) = self.client.write(&page.id, Operation::Append, &Node::new("doc", vec![])).await {
            tracing::debug!(%error, "an edit is left for DocMost to save");
        }
        Ok(())
    }
}

impl Rewrite {
    /// Makes it in our copy of the live document, and takes the form that it has there.
    pub(super) fn make_in(&mut self, session: &Arc<Session>) -> Result<LiveEdit> {
        let content = self.content.as_mut().ok_or_else(unknown_form)?;
        let (update, after) = live::patch(&session.doc, &session.content(), &content.after).ok_or_else(unknown_form)?;
        (content.after, self.insertion, self.writer) = (after, None, Some(session.writer()));
        Ok(LiveEdit { session: session.clone(), update })
    }
}
