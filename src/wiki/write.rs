//! Edits of a page: what a request comes to, and sending that.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Page, Saved, Wiki,
    doc::{self, Node, Section},
    inverse::{Inverse, Rewrite, Showing, Transition},
    live::RISK,
    outcome::{READ_BACK_MILLIS, is_in_doubt},
    parts::{PARTIAL, SECTIONAL, whole_version},
};
use crate::{
    changes::{Actor, Lock, PagePart, Preview},
    docmost::{self, Operation},
    error::{Error, Kind, Result},
    text::{self, quote},
};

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

impl Update<'_> {
    /// Whether it erases what its `content` leaves out.
    fn overwrites(&self) -> bool {
        self.mode == Mode::Replace && self.find.is_none() && self.content.is_some()
    }

    fn check(&self) -> Result<()> {
        if self.content.is_none() && (self.title.is_none() || self.find.is_some()) {
            return Err(Error::field("content", "give the new text, or only a `title` to rename the page"));
        }
        let is_blank = self.content.is_some_and(|content| content.trim().is_empty());
        // Forms and models send "" for what they leave out.
        if is_blank && self.overwrites() && self.section.is_none() && self.title.is_some() {
            return Err(Error::field(
                "content",
                "it is empty, which would erase the page; to rename it leave `content` out, and to erase it leave \
                 `title` out",
            ));
        }
        if is_blank && self.mode != Mode::Replace && self.find.or(self.title).is_none() {
            return Err(Error::field("content", "there is nothing to add"));
        }
        Ok(())
    }

    fn check_version(&self, page: &Page) -> Result<()> {
        let Some(version) = self.version else { return Ok(()) };
        if whole_version(version) != page.version() {
            return Err(Kind::Conflict
                .error("`version`: the page has changed since you read it; read it again and redo the edit"));
        }
        let is_partly_read = version.ends_with(PARTIAL) || version.ends_with(SECTIONAL) && self.section.is_none();
        if is_partly_read && self.overwrites() {
            return Err(Kind::Conflict.error(
                "`version`: it comes from reading only a part, and replacing would erase the rest; use `section` or \
                 `find`, or read it all and pass the last part's version",
            ));
        }
        Ok(())
    }

    /// The change that it makes to `page`, and what its caller should know of that.
    fn plan(&self, page: &Page, links: &doc::Links) -> Result<(Rewrite, Vec<String>)> {
        self.check()?;
        self.check_version(page)?;
        let section = self.section.map(|name| Section::named(&page.doc, name)).transpose()?;
        let fits = page.session.is_some() || docmost::fits_in_a_request(&page.doc)?;
        let mut new = match (self.content, self.find, self.mode) {
            (None, ..) => page.doc.clone(),
            (Some(content), Some(find), _) => doc::find_and_replace(&page.doc, find, content, section.as_ref())?,
            (Some(content), None, Mode::Replace) => doc::replace(&page.doc, content, section.as_ref())?,
            (Some(content), None, mode) => {
                // Joining a list rewrites the page, which one that is too large does not allow.
                let addition = doc::Addition { at_end: mode == Mode::Append, joins_lists: fits };
                doc::add(&page.doc, content, section.as_ref(), addition)?.0
            }
        };
        let mut warnings = doc::connect(&page.doc, &mut new, links);
        let only_adds = self.find.is_none() && self.mode != Mode::Replace;
        let insertion = own_operation(&page.doc, &new, self.mode).filter(|_| only_adds);
        warnings.extend(doc::side_effects(&page.doc, &new));
        if !fits && new != page.doc {
            if insertion.is_none() {
                return Err(Kind::TooLarge.error(
                    "the page is larger than DocMost takes in one request (about 1 MB of JSON), so this edit could \
                     not be undone; append or prepend, or split the page in DocMost",
                ));
            }
            warnings.push("the page is too large for `undo` to rewrite".to_owned());
        }
        let title = self.title.map(text::title).transpose()?;
        let title = title.and_then(|title| Transition::between(page.title.clone(), title));
        Ok((
            Rewrite { title, content: Transition::between(page.doc.clone(), new), insertion, ..Rewrite::default() },
            warnings,
        ))
    }
}

/// DocMost's own operations spare what someone is typing, so they are used wherever they give the same page.
fn own_operation(old: &Node, new: &Node, mode: Mode) -> Option<(Operation, Vec<Node>)> {
    let appended = new.content.strip_prefix(&old.content[..]).map(|blocks| (Operation::Append, blocks.to_vec()));
    let prepended = new.content.strip_suffix(&old.content[..]).map(|blocks| (Operation::Prepend, blocks.to_vec()));
    if mode == Mode::Prepend { prepended.or(appended) } else { appended.or(prepended) }
}

/// The edit that gives `page` the content `new`, which only adds to it.
pub(super) fn own_addition(page: &Page, new: Node) -> Rewrite {
    let insertion = own_operation(&page.doc, &new, Mode::Append);
    Rewrite { content: Transition::between(page.doc.clone(), new), insertion, ..Rewrite::default() }
}

impl Rewrite {
    /// A warning, if it replaces the content of a page whose live document is out of reach.
    fn risk_to(&self, page: &Page) -> Option<String> {
        let is_blind = page.session.is_none() && self.content.is_some() && self.insertion.is_none();
        is_blind.then(|| format!("DocMost's live document cannot be reached, so {RISK}; `almanac doctor` says why"))
    }

    pub(super) fn preview(&self, page: &Page) -> Preview {
        let summary = match self.changes_nothing() {
            true => format!("Leave page {} as it is", quote(&page.title)),
            false => format!("Update page {}: {}", quote(&page.title), self.describe()),
        };
        let [before, after] = self.texts();
        Preview::new(summary, Some(&page.title)).with_diff(&before, &after)
    }
}

impl Wiki {
    pub async fn preview_update(&self, reference: &str, update: Update<'_>) -> Result<Preview> {
        let page = self.current_page(reference).await?;
        let (rewrite, warnings) = update.plan(&page, &self.links(update.content.unwrap_or_default()).await?)?;
        let mut preview = rewrite.preview(&page);
        preview.warnings.extend(warnings.into_iter().chain(rewrite.risk_to(&page)));
        self.way_for(&page, &rewrite)?;
        preview.reach = page.reach(PagePart::Text);
        if update.mode == Mode::Replace || update.find.is_some() || rewrite.title.is_some() {
            preview.reach.cautions.extend(self.caution_about(&page, "overwrites").await);
        }
        // A replace must not erase what others write before it runs.
        let needs_version = update.overwrites() && update.version.is_none();
        Ok(if needs_version { preview.pin("version", page.version()) } else { preview })
    }

    pub async fn update(&self, actor: &Actor, reference: &str, update: Update<'_>) -> Result<Saved> {
        update.check()?;
        let id = &self.untrashed("page_id", reference).await?.id;
        let links = self.links(update.content.unwrap_or_default()).await?;
        let edit = |lock: Arc<Lock>| async move {
            let page = self.current_page(id).await?;
            let (rewrite, warnings) = update.plan(&page, &links)?;
            let mut saved = self.rewrite(actor, &lock, page, rewrite).await?;
            saved.warnings.extend(warnings);
            Ok(saved)
        };
        self.locked(actor, id, edit).await
    }

    pub(super) async fn rewrite(&self, actor: &Actor, lock: &Lock, page: Page, mut rewrite: Rewrite) -> Result<Saved> {
        if rewrite.changes_nothing() {
            actor.needs_no_entry();
            return Ok(self.saved(page, None, vec![]));
        }
        let title = rewrite.title.as_ref().map_or(&page.title, |step| &step.after);
        let summary = format!("Updated page {}: {}", quote(title), rewrite.describe());
        let edit = self.way_for(&page, &rewrite)?.map(|session| rewrite.make_in(session)).transpose()?;
        let inverse = Inverse::Rewrite(Rewrite { author: self.own_id().await, ..rewrite.clone() });
        let send = async {
            let Some(edit) = &edit else { return self.send(&page, &rewrite).await };
            self.send_live(&page, edit).await?;
            self.rename(&page, &rewrite).await.map_err(Error::unsure)
        };
        let mut saved = self.carry_out(actor, lock, summary, inverse, send).await?;
        saved.warnings.extend(rewrite.risk_to(&page));
        Ok(saved)
    }

    /// Sends it in requests.
    async fn send(&self, page: &Page, rewrite: &Rewrite) -> Result<Option<String>> {
        let Some(content) = &rewrite.content else {
            return self.rename(page, rewrite).await;
        };
        let sent = match &rewrite.insertion {
            Some((operation, blocks)) => {
                self.client.write(&page.id, *operation, &Node::new("doc", blocks.clone())).await
            }
            None => {
                self.check_unchanged(page).await?;
                self.client.write(&page.id, Operation::Replace, &content.after).await
            }
        };
        // A DocMost that ignores content would still rename, so the title waits until the content shows.
        if rewrite.title.is_some() && sent.as_ref().err().is_none_or(is_in_doubt) {
            for wait in READ_BACK_MILLIS {
                tokio::time::sleep(Duration::from_millis(wait)).await;
                let now = self.fetch(&page.id).await.map_err(Error::unsure)?;
                if content.showing_in(&now.doc) != Showing::Nothing {
                    return self.rename(page, rewrite).await.map_err(Error::unsure);
                }
            }
        }
        sent.map(|()| None)
    }

    async fn rename(&self, page: &Page, rewrite: &Rewrite) -> Result<Option<String>> {
        if let Some(title) = &rewrite.title {
            self.client.rename(&page.id, &title.after).await?;
        }
        Ok(None)
    }

    /// DocMost has no version check, and logging may have waited for the database. So the last thing before a
    /// rewrite is another read.
    async fn check_unchanged(&self, page: &Page) -> Result<()> {
        // Nothing has been sent yet, so an outage here leaves no doubt.
        let read = async {
            let saved = self.fetch(&page.id).await?;
            Ok::<_, Error>(if page.session.is_some() { self.as_edited(saved).await } else { saved })
        };
        let now = read.await.map_err(|error| Kind::Unavailable.error(error.message))?;
        if now.doc != page.doc {
            return Err(
                Kind::Conflict.error("somebody changed the page at this moment, so it was left alone; try again")
            );
        }
        Ok(())
    }
}
