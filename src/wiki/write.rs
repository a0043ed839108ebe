//! Changes to pages. Each is logged with the earlier content, sent once, and read back to see that it took.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Page, Wiki,
    doc::{self, Node, Section},
    read::{PARTIAL, SECTIONAL, whole_version},
};
use crate::{
    changes::{self, Actor},
    db::Lease,
    docmost::{self, Operation},
    error::{Error, Kind, Result},
    text::{self, quote},
};

pub(super) const TOO_OLD: &str = "DocMost took the request but wrote no content; writing needs DocMost 0.70.0 or later";

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Append,
    Prepend,
    Replace,
}

pub struct Update<'a> {
    pub title: Option<&'a str>,
    pub content: Option<&'a str>,
    pub mode: Mode,
    pub section: Option<&'a str>,
    pub find: Option<&'a str>,
    pub version: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub struct Saved {
    page_id: String,
    title: String,
    url: String,
    space_id: String,
    version: String,
    /// True when the page is now in the trash.
    trashed: Option<bool>,
    /// What `undo` takes to reverse this call. Absent when nothing changed.
    pub change_id: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub(super) fn no_verdict(error: Error, advice: &str) -> Error {
    match error.kind {
        Kind::Upstream => Kind::Upstream
            .error(format!("{error}. The write was not sent again and may or may not have happened; {advice}"))
            .unsure(),
        _ => error,
    }
}

impl Wiki {
    pub async fn update(&self, actor: &Actor, reference: &str, update: Update<'_>) -> Result<Saved> {
        if update.content.is_none() && (update.title.is_none() || update.find.is_some()) {
            return Err(Error::field("content", "give the new text, or only a `title` to rename the page"));
        }
        let empties_page = update.mode == Mode::Replace
            && update.find.or(update.section).is_none()
            && update.content.is_some_and(|content| content.trim().is_empty());
        // Forms and models send "" for what they leave out.
        if empties_page && update.title.is_some() {
            return Err(Error::field(
                "content",
                "it is empty, which would erase the page; to rename it leave `content` out, and to erase it leave \
                 `title` out",
            ));
        }
        let title = update.title.map(text::title).transpose()?;
        let (lease, page) = self.lock(&self.live_page("page_id", reference).await?.id).await?;
        if let Some(version) = update.version {
            if whole_version(version) != page.version() {
                return Err(Kind::Conflict
                    .error("`version`: the page has changed since you read it; read it again and redo the edit"));
            }
            let unseen = version.ends_with(PARTIAL) || version.ends_with(SECTIONAL) && update.section.is_none();
            if unseen && update.mode == Mode::Replace && update.find.is_none() && update.content.is_some() {
                return Err(Kind::Conflict.error(
                    "`version`: it comes from reading only a part, and replacing would erase the rest; use `section` \
                     or `find`, or pass the last part's version",
                ));
            }
        }
        let section = update.section.map(|name| Section::named(&page.doc, name)).transpose()?;
        let (new, insertion) = match (update.content, update.find, update.mode) {
            (None, ..) => (page.doc.clone(), None),
            (Some(content), Some(find), _) => {
                (doc::find_and_replace(&page.doc, find, content, section.as_ref())?, None)
            }
            (Some(content), None, Mode::Replace) => (doc::replace(&page.doc, content, section.as_ref())?, None),
            (Some(content), None, _) if content.trim().is_empty() && title.is_none() => {
                return Err(Error::field("content", "there is nothing to add"));
            }
            (Some(content), None, mode) => {
                let (new, blocks) = doc::add(&page.doc, content, section.as_ref(), mode == Mode::Append)?;
                // DocMost's own operations spare what someone is typing, so they are used wherever they give the same page.
                let ways = [
                    (Operation::Append, [&page.doc.content[..], &blocks].concat()),
                    (Operation::Prepend, [&blocks[..], &page.doc.content].concat()),
                ];
                let operation =
                    ways.into_iter().find(|(_, result)| *result == new.content).map(|(operation, _)| operation);
                (new, operation.map(|operation| (operation, Node::new("doc", blocks))))
            }
        };
        let can_be_put_back = new == page.doc || docmost::fits_in_a_request(&page.doc)?;
        if !can_be_put_back && insertion.is_none() {
            return Err(Kind::TooLarge.error(
                "the page is larger than DocMost takes in one request (about 1 MB of JSON), so this edit could not be \
                 undone; append or prepend, or split the page in DocMost",
            ));
        }
        let wanted = Page { title: title.unwrap_or_else(|| page.title.clone()), doc: new, ..page.clone() };
        let saved = self.save(actor, page, wanted, insertion).await;
        lease.release().await;
        let mut saved = saved?;
        saved.warnings.extend((!can_be_put_back).then(|| "the page is too large for `undo` to rewrite".to_owned()));
        Ok(saved)
    }

    /// Keeps our own processes from editing one page at once, and reads it afresh.
    pub(super) async fn lock(&self, id: &str) -> Result<(Lease, Page)> {
        let lease = Lease::take(&self.db, &format!("page:{id}"), Duration::from_secs(30)).await?;
        let lease =
            lease.ok_or_else(|| Kind::Conflict.error("the page is being changed by another call; try again"))?;
        Ok((lease, self.fetch(id).await?))
    }

    pub(super) async fn save(
        &self,
        actor: &Actor,
        page: Page,
        wanted: Page,
        insertion: Option<(Operation, Node)>,
    ) -> Result<Saved> {
        let (rewrites, renames) = (wanted.doc != page.doc, wanted.title != page.title);
        if !rewrites && !renames {
            return Ok(self.saved(page, None, vec![]));
        }
        // Logged first: if the earlier content cannot be kept, the page is not touched.
        let change_id = actor
            .record_alone(
                &self.db,
                &format!("Updated page {}", quote(&wanted.title)),
                page.states(Some(&page), Some(&wanted))?,
            )
            .await?;
        let (operation, content) = insertion.unwrap_or_else(|| (Operation::Replace, wanted.doc.clone()));
        let mut now = page.clone();
        let outcome = async {
            if rewrites {
                let sent = self.client.write(&page.id, operation, &serde_json::to_value(&content)?).await;
                let expected = doc::markdown(&content.content);
                let took = |stored: &Page| {
                    let text = doc::markdown(&stored.doc.content);
                    let differs = stored.doc != page.doc || wanted.doc.signature() == page.doc.signature();
                    differs && if operation == Operation::Replace { text == expected } else { text.contains(&expected) }
                };
                self.confirm(sent, &mut now, took).await?;
            }
            if renames {
                self.confirm(self.client.rename(&page.id, &wanted.title).await, &mut now, |stored| {
                    stored.title == wanted.title
                })
                .await?;
            }
            Ok::<_, Error>(())
        };
        let outcome = outcome.await;
        let has_changed = now.version() != page.version();
        if has_changed {
            changes::settle(&self.db, change_id, &now.snapshot()?).await?;
            self.note(std::slice::from_ref(&now), &[]).await;
        }
        match outcome {
            Ok(()) => {
                let warnings = Vec::from_iter(
                    doc::lost(&page.doc, &now.doc).map(|lost| format!("this edit removed {lost}; `undo` puts it back")),
                );
                Ok(self.saved(now, Some(change_id), warnings))
            }
            Err(error) if has_changed => Err(Kind::Conflict
                .error(format!(
                    "the page changed, but not wholly as asked ({error}); read it, or `undo` change {change_id}"
                ))
                .unsure()),
            Err(error) if error.kind == Kind::Upstream => Err(no_verdict(error, "read the page before trying again")),
            Err(error) => changes::retract(&self.db, change_id).await.and(Err(error)),
        }
    }

    /// Reads the page into `now` until it shows the write. One that got no answer may have worked all the same.
    async fn confirm(&self, sent: Result<()>, now: &mut Page, took: impl Fn(&Page) -> bool) -> Result<()> {
        if sent.as_ref().is_err_and(|error| error.kind != Kind::Upstream) {
            return sent;
        }
        let before = now.version();
        for wait in [0, 150, 600] {
            tokio::time::sleep(Duration::from_millis(wait)).await;
            *now = self.fetch(&now.id).await.map_err(|error| Kind::Upstream.error(error.message))?;
            if took(now) {
                return Ok(());
            }
        }
        sent.and(Err(Kind::Unavailable.error(if now.version() == before {
            TOO_OLD
        } else {
            "DocMost stored something else"
        })))
    }

    pub(super) fn saved(&self, page: Page, change_id: Option<i64>, warnings: Vec<String>) -> Saved {
        let url = self.url_of(&page);
        let version = page.version();
        let trashed = page.trashed.then_some(true);
        Saved {
            page_id: page.id,
            title: page.title,
            url,
            space_id: page.space_id,
            version,
            trashed,
            change_id,
            warnings,
        }
    }
}
