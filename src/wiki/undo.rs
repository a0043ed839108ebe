//! Pages as the audit log keeps them, and putting one back.

use serde::{Deserialize, Serialize};

use super::{Page, Saved, Wiki, doc::Node};
use crate::{
    changes::{Actor, States},
    error::{Error, Kind, Result},
    text::quote,
};

/// A page in the audit log. One in the trash has no snapshot.
#[derive(Serialize, Deserialize)]
struct Snapshot {
    title: String,
    doc: Node,
}

impl Page {
    pub(super) fn snapshot(&self) -> Result<String> {
        Ok(serde_json::to_string(&Snapshot { title: self.title.clone(), doc: self.doc.clone() })?)
    }

    pub(super) fn states(&self, before: Option<&Self>, after: Option<&Self>) -> Result<Option<States>> {
        Ok(Some(States {
            target: format!("page:{}", self.id),
            before: before.map(Self::snapshot).transpose()?,
            after: after.map(Self::snapshot).transpose()?,
        }))
    }
}

impl Wiki {
    /// Puts page `id` back as it was before a change, unless it has changed again since.
    pub async fn revert(&self, actor: &Actor, id: &str, states: &States) -> Result<Saved> {
        let (lease, page) = self.lock(id).await?;
        let read = |json: &Option<String>| {
            let snapshot = json.as_deref().map(serde_json::from_str::<Snapshot>).transpose()?;
            Ok::<_, Error>(snapshot.map(|Snapshot { title, doc }| Page { title, doc, ..page.clone() }))
        };
        let before = read(&states.before)?;
        let after = read(&states.after)?;
        let conflict = |what: &str| {
            Err(Kind::Conflict.error(format!(
                "the page {} {what}, and undoing would erase that; undo the later change first",
                quote(&page.title)
            )))
        };
        let saved = match before {
            _ if after.map(|after| after.version()) != (!page.trashed).then(|| page.version()) => {
                conflict("has changed since")
            }
            None if !self.descendants(&page).await?.is_empty() => conflict("has got child pages since"),
            None => self.trash(actor, page, vec![]).await,
            Some(_) if page.trashed => self.restore(actor, page).await,
            Some(mut before) => {
                // DocMost ignores a document with nothing in it.
                before.doc.content.extend(before.doc.content.is_empty().then(|| Node::new("paragraph", vec![])));
                self.save(actor, page, before, None).await
            }
        };
        lease.release().await;
        saved
    }
}
