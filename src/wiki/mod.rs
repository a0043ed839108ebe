//! The team's wiki: pages read as Markdown, edited without loss, and found from plain questions.

mod accounts;
mod annexes;
mod comments;
mod create;
pub mod doc;
mod files;
mod history;
mod index;
mod inverse;
mod live;
mod meaning;
mod members;
mod moving;
mod notices;
mod outcome;
mod parts;
mod read;
mod readers;
mod related;
mod search;
mod series;
mod sighting;
mod sync;
mod todos;
mod trash;
mod undo;
mod write;

pub use accounts::{Account, Proof, Wikis, sealed_sessions};
pub use comments::{Commented, Threads};
pub use create::{NewPage, is_unborn};
use doc::Node;
pub use files::{FileContent, Uploaded};
pub use history::{Inquiry, PageChanges};
use index::Index;
pub use inverse::sides_of;
pub use live::RISK;
pub use notices::Glance;
pub use outcome::Saved;
pub use parts::{PART_BYTES, partial_version, whole_version};
pub use read::{PageList, PageText, SpaceList};
pub use readers::{Membership, Standing};
pub use search::{Found, Search};
pub use todos::{BoxFilter, BoxListing, BoxOwner, BoxedPage, box_has_changed, split_todo_id};
pub use trash::Trashed;
pub use write::{Mode, Update};

use crate::{
    config::Interval,
    db::Db,
    docmost::{self, Client, Space, page_key},
    error::{Error, Kind, Result},
    fresh::Fresh,
    text,
};

pub const NOT_CONFIGURED: &str =
    "no wiki is set up; set DOCMOST_BASE_URL with DOCMOST_EMAIL and DOCMOST_PASSWORD, or DOCMOST_API_KEY";

/// The wiki as one DocMost account sees it.
pub struct Wiki {
    db: Db,
    /// A person is shown nothing that DocMost has not just vouched for.
    is_personal: bool,
    pub client: Client,
    user_id: tokio::sync::OnceCell<String>,
    space_ids: Fresh<Vec<String>>,
    index: Option<Index>,
    meaning: Option<std::sync::Arc<meaning::Meaning>>,
    default_space: Option<String>,
    refresh: Interval,
    timeout: Interval,
}

/// A page with its content.
#[derive(Clone)]
struct Page {
    id: String,
    slug_id: String,
    space_id: String,
    space_slug: String,
    space_name: String,
    parent_id: Option<String>,
    title: String,
    updated_at: String,
    created_at: String,
    position: Option<String>,
    /// Whether it or a page above it is closed to some members of its space.
    is_restricted: bool,
    /// Users' names.
    creator: Option<String>,
    editor: Option<String>,
    /// Users' ids.
    updated_by: Option<String>,
    deleted_by: Option<String>,
    trashed: bool,
    doc: Node,
    /// The visit to its live document, if `doc` is from there.
    session: Option<std::sync::Arc<docmost::Session>>,
}

impl TryFrom<docmost::PageRecord> for Page {
    type Error = Error;

    fn try_from(page: docmost::PageRecord) -> Result<Self> {
        let space_name = page.space.as_ref().map(Space::label).unwrap_or_default();
        let (space_id, space_slug) = page.space.map(|space| (space.id, space.slug)).unzip();
        Ok(Self {
            id: page.id,
            slug_id: page.slug_id,
            space_id: page.space_id.or(space_id).unwrap_or_default(),
            space_slug: space_slug.unwrap_or_default(),
            space_name,
            parent_id: page.parent_page_id,
            title: page.title.unwrap_or_default(),
            updated_at: page.updated_at.unwrap_or_default(),
            updated_by: page.last_updated_by_id,
            deleted_by: page.deleted_by_id,
            trashed: page.deleted_at.is_some(),
            created_at: page.created_at.unwrap_or_default(),
            position: page.position,
            is_restricted: page.permissions["hasRestriction"] == true,
            creator: page.creator.and_then(|user| user.name),
            editor: page.last_updated_by.and_then(|user| user.name),
            doc: read_doc(page.content)?,
            session: None,
        })
    }
}

fn unknown_form() -> Error {
    Kind::Invalid.error("the page's content is not in a form that Almanac knows, so it is left alone")
}

fn read_doc(content: Option<serde_json::Value>) -> Result<Node> {
    content.map_or(Ok(Node::new("doc", vec![])), |content| serde_json::from_value(content).map_err(|_| unknown_form()))
}

/// One of DocMost's times.
fn seconds(time: &str) -> Option<i64> {
    time.parse::<jiff::Timestamp>().ok().map(jiff::Timestamp::as_second)
}

fn shown_time(time: &str, zone: &jiff::tz::TimeZone) -> Option<String> {
    seconds(time).map(|seconds| crate::time::rfc3339(seconds, zone))
}

impl Page {
    fn version(&self) -> String {
        version_of(&self.title, &self.doc)
    }
}

/// Changes with the title or the content, and with nothing else.
fn version_of(title: &str, doc: &Node) -> String {
    text::digest(format!("{title}\n{}", doc.signature()))[..12].to_owned()
}

impl Wiki {
    fn url(&self, space_slug: &str, title: &str, slug_id: &str) -> String {
        let folded = text::fold(title);
        let words: Vec<&str> =
            folded.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(10).collect();
        let slug = if words.is_empty() { "page".to_owned() } else { words.join("-") };
        self.short_url(space_slug, &format!("{slug}-{slug_id}"))
    }

    /// Only the slug id counts, so `slug` may be no more than that.
    fn short_url(&self, space_slug: &str, slug: &str) -> String {
        let space = percent_encoding::utf8_percent_encode(space_slug, percent_encoding::NON_ALPHANUMERIC)
            .to_string()
            .replace("%2D", "-")
            .replace("%5F", "_");
        let space = if space.is_empty() { space } else { format!("/s/{space}") };
        format!("{}{space}/p/{slug}", self.client.public_url())
    }

    fn url_of(&self, page: &Page) -> String {
        self.url(&page.space_slug, &page.title, &page.slug_id)
    }

    /// Any page, trashed or not, as DocMost has saved it.
    async fn fetch(&self, reference: &str) -> Result<Page> {
        let key = page_key(reference);
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(Error::field("page_id", format!("{} is not a page's id, slug or URL", text::quote(reference))));
        }
        let page: Page = self.client.page(key).await?.try_into()?;
        if self.is_personal && !self.is_member_of(&page.space_id).await? {
            return Err(Kind::Forbidden.error("`page_id`: you are no longer a member of the page's space"));
        }
        Ok(page)
    }

    /// DocMost serves a page for five more seconds to somebody who was taken out of its space. Its list of their spaces
    /// is right at once.
    pub async fn is_member_of(&self, space_id: &String) -> Result<bool> {
        let list = async {
            let spaces = every(|cursor| async move { self.client.spaces(cursor.as_deref()).await }).await?;
            Ok(spaces.into_iter().map(|space| space.id).collect())
        };
        Ok(self.space_ids.get(list).await?.contains(space_id))
    }

    /// A page that is not in the trash. `field` is the argument that names it.
    async fn untrashed(&self, field: &str, reference: &str) -> Result<Page> {
        match self.fetch(reference).await {
            Ok(page) if page.trashed => Err(Kind::NotFound.error(format!(
                "`{field}`: the page {} is in the trash; restore it in DocMost first",
                text::quote(&page.title)
            ))),
            Ok(page) => Ok(page),
            Err(error) => {
                Err(Error { message: error.message.replacen("`page_id`", &format!("`{field}`"), 1), ..error })
            }
        }
    }

    /// The id and the slug id of the page that `reference` names, for a task that links to it.
    pub async fn page_keys(&self, reference: &str) -> Result<[String; 2]> {
        self.untrashed("page_id", reference).await.map(|page| [page.id, page.slug_id])
    }

    /// Whether the account can open a page, be it in the trash or not.
    pub async fn may_open(&self, key: &str) -> Result<bool> {
        if is_unborn(key) {
            return Ok(false);
        }
        match self.fetch(key).await {
            Err(error) if matches!(error.kind, Kind::NotFound | Kind::Forbidden) => Ok(false),
            fetched => fetched.map(|_| true),
        }
    }

    /// The pages at the top of a space, or under `parent`.
    async fn all_children(&self, space_id: &str, parent: Option<&str>) -> Result<Vec<docmost::PageRecord>> {
        every(|cursor| async move { self.client.children(space_id, parent, cursor.as_deref()).await }).await
    }

    /// The space with this id, slug or name; else the default one, or the only one.
    pub async fn space(&self, wanted: Option<&str>) -> Result<Space> {
        let field =
            if wanted.is_none() && self.default_space.is_some() { "docmost.default_space_id" } else { "space_id" };
        let wanted = wanted.or(self.default_space.as_deref()).map(str::trim);
        let mut spaces = every(|cursor| async move { self.client.spaces(cursor.as_deref()).await }).await?;
        let is_it = |space: &Space, wanted: &str| {
            [Some(&space.id), Some(&space.slug), space.name.as_ref()]
                .into_iter()
                .flatten()
                .any(|name| name.eq_ignore_ascii_case(wanted))
        };
        let slugs = spaces.iter().take(30).map(|space| space.slug.as_str()).collect::<Vec<_>>().join(", ");
        match wanted {
            Some(wanted) => spaces.into_iter().find(|space| is_it(space, wanted)).ok_or_else(|| {
                Kind::NotFound.error(format!(
                    "`{field}`: there is no space {}, or this account is not in it; it has: {slugs}",
                    text::quote(wanted)
                ))
            }),
            None if spaces.len() == 1 => Ok(spaces.remove(0)),
            None => Err(Error::field(
                field,
                format!("name a space, or set DOCMOST_DEFAULT_SPACE_ID; this account has: {slugs}"),
            )),
        }
    }
}

/// All pages of a list.
async fn every<T, F: Future<Output = Result<docmost::Listed<T>>>>(
    list: impl Fn(Option<String>) -> F,
) -> Result<Vec<T>> {
    let (mut all, mut cursor) = (vec![], None);
    while all.len() < 1_000_000 {
        let listed = list(cursor).await?;
        all.extend(listed.items);
        cursor = listed.next_cursor;
        if cursor.is_none() {
            return Ok(all);
        }
    }
    Err(Kind::TooLarge.error("DocMost lists more than a million items"))
}
