//! Reading pages, and walking the tree.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Page, Wiki,
    comments::OpenComments,
    doc::{self, Section},
    files::Attachment,
    parts::{PARTIAL, Part, SECTIONAL, part_of},
    search::patiently,
};
use crate::{
    docmost::{Listed, PageRecord},
    error::{Error, Kind, Result},
    text,
};

/// The most headings in an outline. A page with more is read in parts, which show the rest.
const OUTLINE_HEADINGS: usize = 500;

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct PageText {
    pub page_id: String,
    #[serde(skip)]
    pub slug_id: String,
    title: String,
    url: String,
    space_id: String,
    parent_page_id: Option<String>,
    #[serde(flatten)]
    surroundings: Surroundings,
    updated_at: String,
    updated_by: Option<String>,
    /// Pass it to an update, which then fails if the page has changed since.
    version: String,
    /// Markdown.
    content: String,
    /// The headings, when `content` is not the whole page.
    outline: Option<Vec<String>>,
    next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// These come with a page's first part.
#[derive(Default, Serialize, JsonSchema)]
struct Surroundings {
    /// The titles of the pages above it, from the top.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    path: Vec<String>,
    /// The pages that link to it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    backlinks: Vec<Backlink>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<Attachment>,
    #[serde(flatten)]
    comments: OpenComments,
}

#[derive(Serialize, JsonSchema)]
struct Backlink {
    page_id: String,
    title: String,
}

/// The start of a list that comes with a page. The page is worth reading without it.
fn start_of<T>(listed: Result<Listed<T>>, what: &str, warnings: &mut Vec<String>) -> Vec<T> {
    const MOST: usize = 50;
    match listed {
        Ok(Listed { items, next_cursor }) => {
            let is_cut = items.len() > MOST || next_cursor.is_some();
            warnings.extend(is_cut.then(|| format!("only the newest {MOST} {what} are listed")));
            items.into_iter().take(MOST).collect()
        }
        Err(error) => {
            // An older DocMost has no such list.
            warnings.extend((error.kind != Kind::Unavailable).then(|| format!("its {what} are missing: {error}")));
            vec![]
        }
    }
}

/// A place in the tree.
pub(super) struct Place {
    pub space_id: String,
    pub space_slug: String,
    pub parent: Option<Page>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct SpaceList {
    spaces: Vec<SpaceEntry>,
    next_cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
struct SpaceEntry {
    space_id: String,
    name: Option<String>,
    slug: String,
    description: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct PageList {
    pages: Vec<PageEntry>,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct PageEntry {
    page_id: String,
    title: String,
    url: String,
    has_children: bool,
}

impl Wiki {
    async fn surroundings(&self, page: &Page, zone: &TimeZone, warnings: &mut Vec<String>) -> Surroundings {
        let above = async {
            let items = if page.parent_id.is_some() { self.client.ancestors(&page.id).await? } else { vec![] };
            Ok(Listed { items, next_cursor: None })
        };
        let (above, linking, files, comments) = tokio::join!(
            patiently(above),
            patiently(self.client.backlinks(&page.id)),
            patiently(self.client.files(&page.id, None)),
            patiently(self.all_comments(&page.id))
        );
        let comments = comments.unwrap_or_else(|error| {
            warnings.push(format!("its comments are missing, and one may correct it: {error}"));
            vec![]
        });
        let backlink = |page: PageRecord| Backlink { page_id: page.id, title: page.title.unwrap_or_default() };
        // Most pages have no file, and need not be written out.
        let content = std::cell::LazyCell::new(|| serde_json::to_string(&page.doc).unwrap_or_default());
        let attachment = |file| Attachment::of_page(file, &content);
        Surroundings {
            path: start_of(above, "parents", warnings).into_iter().map(|it| it.title.unwrap_or_default()).collect(),
            backlinks: start_of(linking, "backlinks", warnings).into_iter().map(backlink).collect(),
            attachments: start_of(files, "attachments", warnings).into_iter().map(attachment).collect(),
            comments: OpenComments::among(&comments, zone),
        }
    }

    pub async fn read(
        &self,
        reference: &str,
        section: Option<&str>,
        cursor: Option<&str>,
        zone: &TimeZone,
    ) -> Result<PageText> {
        let page = self.current_page(reference).await?;
        let named = section.map(|name| Section::named(&page.doc, name)).transpose()?;
        let range = doc::extent(&page.doc, named.as_ref());
        let (markdown, version) = (doc::markdown(&page.doc.content[range]), page.version());
        let Part { text: part, next_cursor } = part_of(&markdown, &version, cursor)?;
        let is_whole = part.len() == markdown.len() && section.is_none();
        let sections = if is_whole || cursor.is_some() { vec![] } else { doc::sections(&page.doc) };
        let outline: Vec<String> = sections.iter().take(OUTLINE_HEADINGS).map(Section::in_outline).collect();
        let is_cut = outline.len() < sections.len();
        let cut = format!("the outline shows {} of {} headings; `section` takes any", outline.len(), sections.len());
        let mut warnings = Vec::from_iter(is_cut.then_some(cut));
        warnings.extend(self.doubt_about(&page).await?.into_iter().chain(self.lag_of(&page)));
        let surroundings = if cursor.is_none() {
            self.surroundings(&page, zone, &mut warnings).await
        } else {
            Surroundings::default()
        };
        let suffix = if next_cursor.is_some() {
            PARTIAL
        } else if section.is_some() {
            SECTIONAL
        } else {
            ""
        };
        Ok(PageText {
            url: self.url_of(&page),
            content: part.to_owned(),
            outline: Some(outline).filter(|outline| !outline.is_empty()),
            warnings,
            next_cursor,
            surroundings,
            updated_by: page.editor,
            version: version + suffix,
            page_id: page.id,
            slug_id: page.slug_id,
            title: page.title,
            space_id: page.space_id,
            parent_page_id: page.parent_id,
            updated_at: page.updated_at,
        })
    }

    pub async fn list_spaces(&self, cursor: Option<&str>) -> Result<SpaceList> {
        let listed = self.client.spaces(cursor).await?;
        let entry = |space: crate::docmost::Space| SpaceEntry {
            space_id: space.id,
            name: space.name,
            slug: space.slug,
            description: space
                .description
                .as_deref()
                .and_then(text::non_empty)
                .map(|description| text::clip(&description, 200)),
        };
        Ok(SpaceList { spaces: listed.items.into_iter().map(entry).collect(), next_cursor: listed.next_cursor })
    }

    pub async fn list_pages(
        &self,
        space: Option<&str>,
        parent: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<PageList> {
        let Place { space_id, space_slug, parent } = self.place(space, parent).await?;
        let listed = self.client.children(&space_id, parent.as_ref().map(|page| page.id.as_str()), cursor).await?;
        let entry = |page: crate::docmost::PageRecord| {
            let title = page.title.unwrap_or_default();
            PageEntry {
                url: self.url(&space_slug, &title, &page.slug_id),
                page_id: page.id,
                title,
                has_children: page.has_children.unwrap_or(false),
            }
        };
        Ok(PageList { pages: listed.items.into_iter().map(entry).collect(), next_cursor: listed.next_cursor })
    }

    /// A parent decides the space.
    pub(super) async fn place(&self, space: Option<&str>, parent: Option<&str>) -> Result<Place> {
        let Some(parent) = parent else {
            let space = self.space(space).await?;
            return Ok(Place { space_id: space.id, space_slug: space.slug, parent: None });
        };
        let parent = self.untrashed("parent_page_id", parent).await?;
        if space.is_some() && self.space(space).await?.id != parent.space_id {
            return Err(Error::field("parent_page_id", "that page is in another space; leave `space_id` out"));
        }
        Ok(Place { space_id: parent.space_id.clone(), space_slug: parent.space_slug.clone(), parent: Some(parent) })
    }
}
