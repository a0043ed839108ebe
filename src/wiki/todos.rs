//! The wiki's checkboxes: listing them across pages, and ticking them.

use std::{collections::HashSet, sync::Arc};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    Membership, Page, Saved, Wiki,
    doc::{self, Checkbox},
    index::Index,
    inverse::{Rewrite, Transition},
    search::patiently,
};
use crate::{
    changes::{Actor, Lock},
    error::{Error, Kind, Result},
    text::quote,
    time::now_millis,
};

/// How many pages DocMost is asked about at once.
const AT_ONCE: usize = 8;

#[derive(Clone, Default, PartialEq)]
pub enum BoxOwner {
    #[default]
    Anybody,
    /// For boxes that mention no one.
    Nobody,
    /// A DocMost user's id.
    User(String),
}

#[derive(Default)]
pub struct BoxFilter {
    pub owner: BoxOwner,
    pub is_ticked: Option<bool>,
    pub space_id: Option<String>,
}

/// A page with all of its checkboxes.
#[derive(Default)]
pub struct BoxedPage {
    pub page_id: String,
    pub(super) slug_id: String,
    pub(super) space_id: String,
    pub(super) space_slug: String,
    pub title: String,
    pub(super) updated_at: String,
    pub boxes: Vec<Checkbox>,
    /// The id of the DocMost user who edited it last. The index has neither this nor `is_restricted`.
    pub editor: Option<String>,
    pub(super) is_restricted: bool,
}

#[derive(Default)]
pub struct BoxListing {
    /// Each with the places of its boxes that are listed.
    pub pages: Vec<(BoxedPage, Vec<usize>)>,
    pub next_cursor: Option<String>,
    pub warnings: Vec<String>,
}

/// The number of a page in the index, and the place of a box on it.
type Position = (i64, usize);

impl From<Page> for BoxedPage {
    fn from(page: Page) -> Self {
        let Page { id, slug_id, space_id, space_slug, title, updated_at, is_restricted, .. } = page;
        let (boxes, editor) = (doc::checkboxes(&page.doc), page.updated_by);
        Self { page_id: id, slug_id, space_id, space_slug, title, updated_at, boxes, editor, is_restricted }
    }
}

impl BoxedPage {
    /// A page's slug id stays the same wherever the page is moved.
    pub fn todo_id(&self, at: usize) -> String {
        format!("{}.{}", self.slug_id, self.boxes[at].key)
    }

    /// When DocMost saved it last, in milliseconds.
    pub fn saved_at(&self) -> i64 {
        self.updated_at.parse().map_or(0, jiff::Timestamp::as_millisecond)
    }
}

/// The page and the key of the box that a `todo_id` names.
pub fn split_todo_id(todo_id: &str) -> Result<(&str, &str)> {
    let problem = || format!("{} is not a checkbox's id; take one from `docmost_list_todos`", quote(todo_id));
    todo_id.trim().split_once('.').ok_or_else(|| Error::field("todo_id", problem()))
}

pub fn box_has_changed() -> Error {
    Kind::Conflict.error("the checkbox has been changed or deleted since it was read")
}

impl BoxFilter {
    fn takes(&self, checkbox: &Checkbox) -> bool {
        let is_theirs = match &self.owner {
            BoxOwner::Anybody => true,
            BoxOwner::Nobody => checkbox.mentions.is_empty(),
            BoxOwner::User(id) => checkbox.mentions.contains(id),
        };
        is_theirs && self.is_ticked.is_none_or(|is_ticked| is_ticked == checkbox.is_ticked)
    }

    /// The first `limit` such boxes on `pages`, from `start` on.
    fn list(&self, pages: Vec<(i64, BoxedPage)>, start: Position, limit: usize) -> BoxListing {
        let (mut listing, mut room) = (BoxListing::default(), limit);
        for (number, page) in pages {
            let first = if number == start.0 { start.1 } else { 0 };
            let mut places: Vec<usize> = (first..page.boxes.len()).filter(|at| self.takes(&page.boxes[*at])).collect();
            listing.next_cursor = places.get(room).map(|at| format!("{number}.{at}"));
            places.truncate(room);
            room -= places.len();
            listing.pages.extend((!places.is_empty()).then_some((page, places)));
            if listing.next_cursor.is_some() {
                break;
            }
        }
        listing
    }
}

fn position(cursor: Option<&str>) -> Result<Position> {
    let read = |cursor: &str| cursor.split_once('.').and_then(|(page, at)| page.parse().ok().zip(at.parse().ok()));
    cursor.map_or(Ok((i64::MAX, 0)), |cursor| read(cursor).ok_or_else(Error::cursor))
}

impl Wiki {
    pub fn url_of_boxes(&self, page: &BoxedPage) -> String {
        self.url(&page.space_slug, &page.title, &page.slug_id)
    }

    /// As DocMost has saved them, which costs it less than opening the live document.
    pub async fn saved_boxes(&self, reference: &str) -> Result<BoxedPage> {
        self.untrashed("page_id", reference).await.map(BoxedPage::from)
    }

    pub async fn current_boxes(&self, reference: &str) -> Result<BoxedPage> {
        let page = self.current_page(reference).await?;
        // The saved page may lack the very tick that is asked about.
        self.lag_of(&page).map_or(Ok(page.into()), |lag| Err(Kind::Upstream.error(lag)))
    }

    /// Who may open `page`. `None` where DocMost will not say, as for a page with restrictions of its own.
    pub async fn readers_of(&self, page: &BoxedPage) -> Result<Option<Membership>> {
        match self.membership(&page.space_id).await {
            Err(error) if crate::docmost::is_outage(&error) => Err(error),
            membership => Ok(membership.ok().filter(|_| !page.is_restricted)),
        }
    }

    pub async fn boxes_on(
        &self,
        reference: &str,
        filter: &BoxFilter,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<BoxListing> {
        let page = self.current_page(reference).await?;
        if filter.space_id.as_ref().is_some_and(|id| *id != page.space_id) {
            return Err(Error::field("page_id", "that page is in another space; leave `space_id` out"));
        }
        let warnings = Vec::from_iter(self.lag_of(&page));
        Ok(BoxListing { warnings, ..filter.list(vec![(0, page.into())], position(cursor)?, limit) })
    }

    /// Across the account's pages, the newest first.
    pub async fn boxes(self: &Arc<Self>, filter: &BoxFilter, cursor: Option<&str>, limit: usize) -> Result<BoxListing> {
        let start = position(cursor)?;
        let is_off = || Kind::Unavailable.error("listing across pages needs `docmost.index`; name a `page_id`");
        let index = self.index.as_ref().ok_or_else(is_off)?;
        if self.is_personal {
            self.catch_up().await?;
        }
        let (synced_at, mut warnings) = (self.indexed_at().await?, vec![]);
        match synced_at {
            Some(at) if patiently(self.adopt_news(index, at)).await.is_ok() => {}
            Some(_) => warnings.push("pages that colleagues have just written may be missing".to_owned()),
            None => warnings.push("the index is still being built, so checkboxes may be missing".to_owned()),
        }
        let mut checked = HashSet::new();
        loop {
            // The first page may have none left beyond the cursor, and one more tells whether the list goes on.
            let listing = filter.list(index.pages_with_boxes(filter, start.0, limit + 2).await?, start, limit);
            let pages = listing.pages.iter().map(|(page, _)| page);
            let unchecked: Vec<&BoxedPage> = pages.filter(|page| checked.insert(page.page_id.clone())).collect();
            match self.confirm(index, unchecked).await {
                Ok(true) => {}
                Ok(false) => continue,
                Err(error) if self.may_go_unconfirmed(&error) => {
                    let minutes = (now_millis() - synced_at.unwrap_or_else(now_millis)) / 60_000;
                    warnings.push(format!("{error}. These come from the local index, which is {minutes} minutes old"));
                }
                Err(error) => return Err(error),
            }
            return Ok(BoxListing { warnings, ..listing });
        }
    }

    /// Asks DocMost about `pages`, and gives whether the index was right. Where it was not, it is mended.
    async fn confirm(&self, index: &Index, pages: Vec<&BoxedPage>) -> Result<bool> {
        let ids: Vec<String> = pages.iter().map(|page| page.page_id.clone()).collect();
        let ask = |id: String| async move { patiently(self.readable(&id)).await };
        let current: Vec<Option<Page>> = stream::iter(ids).map(ask).buffered(AT_ONCE).try_collect().await?;
        let (mut changed, mut gone) = (vec![], vec![]);
        for (known, page) in pages.into_iter().zip(current) {
            match page {
                Some(page) if page.updated_at == known.updated_at && page.space_id == known.space_id => {}
                Some(page) => changed.push(page),
                None => gone.push(known.page_id.clone()),
            }
        }
        if changed.is_empty() && gone.is_empty() {
            return Ok(true);
        }
        index.update(&changed, &gone).await.map(|()| false)
    }

    /// Ticks or unticks boxes of one page, each named by its key, as one change.
    pub async fn tick(&self, actor: &Actor, page_id: &str, ticks: &[(String, bool)]) -> Result<Saved> {
        let tick = |lock: Arc<Lock>| async move {
            let page = self.current_page(page_id).await?;
            let (boxes, mut new) = (doc::checkboxes(&page.doc), page.doc.clone());
            for (key, is_ticked) in ticks {
                let checkbox = boxes.iter().find(|it| it.is_named(key)).ok_or_else(box_has_changed)?;
                doc::set_tick(&mut new, checkbox, *is_ticked);
            }
            let rewrite = Rewrite { content: Transition::between(page.doc.clone(), new), ..Rewrite::default() };
            self.rewrite(actor, &lock, page, rewrite).await
        };
        self.locked(actor, page_id, tick).await
    }
}
