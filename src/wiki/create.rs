//! New pages. Each is read back, to see that DocMost kept its content.

use super::{
    Wiki, doc,
    write::{Saved, TOO_OLD, no_verdict},
};
use crate::{
    changes::Actor,
    error::{Error, Kind, Result},
    text::{self, quote},
};

impl Wiki {
    pub async fn create(
        &self,
        actor: &Actor,
        title: &str,
        content: &str,
        space: Option<&str>,
        parent: Option<&str>,
    ) -> Result<Saved> {
        let title = text::title(title)?;
        let doc = doc::new_page(content)?;
        let (space_id, _, parent_id) = self.place(space, parent).await?;
        let unsure = |error| no_verdict(error, "look for the page before creating it again");
        let created = self
            .client
            .create(&space_id, parent_id.as_deref(), &title, &serde_json::to_value(&doc)?)
            .await
            .map_err(unsure)?;
        let unread = |error: Error| {
            error.kind.error(format!("page {} was created, but could not be read back: {error}", created.id)).unsure()
        };
        let page = self.fetch(&created.id).await.map_err(unread)?;
        let (sent, stored) = (doc::markdown(&doc.content), doc::markdown(&page.doc.content));
        if stored.is_empty() && !sent.is_empty() {
            self.client.trash(&page.id).await?;
            return Err(Kind::Unavailable.error(format!("{TOO_OLD}. The empty page was removed")));
        }
        let unlogged = |error: Error| {
            error
                .kind
                .error(format!("page {} was created, but the change could not be logged: {error}", page.id))
                .unsure()
        };
        let change_id = actor
            .record_alone(&self.db, &format!("Created page {}", quote(&title)), page.states(None, Some(&page))?)
            .await
            .map_err(unlogged)?;
        let warnings = Vec::from_iter(
            (stored != sent)
                .then(|| "DocMost did not keep all of the content; read the page to see what it holds".to_owned()),
        );
        self.note(std::slice::from_ref(&page), &[]).await;
        Ok(self.saved(page, Some(change_id), warnings))
    }
}
