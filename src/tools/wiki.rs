//! Tools for the DocMost wiki.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    changes::Preview,
    error::Result,
    registry::Context,
    tasks::{Filter, Task},
    views::Todos,
    wiki::{self, BoxFilter, Found, Mode, NewPage, PageList, PageText, Saved, SpaceList, Trashed},
};

const MOST_TASKS: usize = 30;
const MOST_TODOS: usize = 50;

/// Search the team wiki, the source of truth for facts, with its comments and files. Takes a whole question, in the
/// wiki's language. Read a page before you cite it.
#[derive(Deserialize, JsonSchema)]
pub struct Search {
    query: String,
    /// Its id, slug or name.
    space_id: Option<String>,
    /// Only pages under this one.
    parent_page_id: Option<String>,
    /// A date, time or phrase.
    updated_after: Option<String>,
    /// Default 5.
    #[schemars(range(min = 1, max = 50))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Results {
    results: Vec<Found>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub async fn search(cx: Context, args: Search) -> Result<Results> {
    let updated_after = args.updated_after.map(|text| super::past("updated_after", &text, &cx)).transpose()?;
    let search = wiki::Search {
        query: &args.query,
        space: args.space_id.as_deref(),
        parent: args.parent_page_id.as_deref(),
        updated_after: updated_after.map(|when| when.start(&cx.zone)),
        limit: args.limit.unwrap_or(5),
        by_meaning: true,
        zone: &cx.zone,
    };
    let (results, warnings) = cx.wiki()?.search(&search).await?;
    Ok(Results { results, warnings })
}

/// Read a wiki page as Markdown, with its newest open comments, which may correct it. A long page comes with its outline and a cursor. A link with a title such as
/// "drawio:1a2b3c4d" stands for a diagram, file or mention: keep it whole in edits.
#[derive(Deserialize, JsonSchema)]
pub struct Get {
    /// The page's id, slug or URL.
    page_id: String,
    /// Only the part under this heading.
    section: Option<String>,
    cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PageWithTasks {
    #[serde(flatten)]
    page: PageText,
    /// The tasks that are linked to it, open ones first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tasks: Vec<Task>,
}

pub async fn get(cx: Context, args: Get) -> Result<PageWithTasks> {
    let mut page = cx.wiki()?.read(&args.page_id, args.section.as_deref(), args.cursor.as_deref(), &cx.zone).await?;
    let mut tasks = vec![];
    if args.cursor.is_none() && cx.may_show("list_tasks") {
        let linked = Filter { page_keys: Some([page.page_id.clone(), page.slug_id.clone()]), ..Filter::default() };
        let listing = cx.tasks.list(&linked, MOST_TASKS, None, false).await?;
        page.warnings
            .extend(listing.next_cursor.map(|_| "more tasks are linked to it; `list_tasks` has all".to_owned()));
        tasks = listing.tasks;
    }
    Ok(PageWithTasks { page, tasks })
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum BoxStatus {
    #[default]
    Open,
    Done,
    All,
}

/// List the wiki's checkboxes, open ones by default. Pass their `todo_id`s to `create_tasks` to make them tasks.
#[derive(Deserialize, JsonSchema)]
pub struct ListTodos {
    /// Whom they mention: an email, a name, `me` or `none`.
    assignee: Option<String>,
    space_id: Option<String>,
    page_id: Option<String>,
    status: Option<BoxStatus>,
    cursor: Option<String>,
}

pub async fn todos(cx: Context, args: ListTodos) -> Result<Todos> {
    let (wiki, mut checkboxes) = (cx.wiki()?, cx.checkboxes());
    let is_ticked = match args.status.unwrap_or_default() {
        BoxStatus::Open => Some(false),
        BoxStatus::Done => Some(true),
        BoxStatus::All => None,
    };
    let mut filter = BoxFilter { is_ticked, ..BoxFilter::default() };
    if let Some(name) = &args.assignee {
        filter.owner = checkboxes.owner(name).await?;
    }
    if let Some(space) = &args.space_id {
        filter.space_id = Some(wiki.space(Some(space)).await?.id);
    }
    let listing = match &args.page_id {
        Some(page) => wiki.boxes_on(page, &filter, args.cursor.as_deref(), MOST_TODOS).await?,
        None => wiki.boxes(&filter, args.cursor.as_deref(), MOST_TODOS).await?,
    };
    checkboxes.show(&wiki, listing).await
}

/// List the wiki's spaces.
#[derive(Deserialize, JsonSchema)]
pub struct Spaces {
    cursor: Option<String>,
}

pub async fn spaces(cx: Context, args: Spaces) -> Result<SpaceList> {
    cx.wiki()?.list_spaces(args.cursor.as_deref()).await
}

/// List one level of the wiki's page tree: the top of a space, or a page's children.
#[derive(Deserialize, JsonSchema)]
pub struct Pages {
    /// Its id, slug or name. Default: the default space.
    space_id: Option<String>,
    parent_page_id: Option<String>,
    cursor: Option<String>,
}

pub async fn pages(cx: Context, args: Pages) -> Result<PageList> {
    cx.wiki()?.list_pages(args.space_id.as_deref(), args.parent_page_id.as_deref(), args.cursor.as_deref()).await
}

/// Create a wiki page from Markdown. `@Name` mentions a member.
#[derive(Deserialize, JsonSchema)]
pub struct Create {
    #[schemars(length(min = 1, max = 500))]
    title: String,
    /// Markdown, without the title.
    #[schemars(length(min = 0, max = 1_000_000))]
    content: String,
    /// Its id, slug or name. Default: the parent's space, else the default space.
    space_id: Option<String>,
    parent_page_id: Option<String>,
}

impl Create {
    fn page(&self) -> NewPage<'_> {
        let (space, parent) = (self.space_id.as_deref(), self.parent_page_id.as_deref());
        NewPage { title: &self.title, content: &self.content, space, parent }
    }
}

pub async fn create(cx: Context, args: Create) -> Result<Saved> {
    cx.wiki()?.create(&cx.actor, args.page()).await
}

pub async fn preview_create(cx: Context, args: Create) -> Result<Preview> {
    cx.wiki()?.preview_create(args.page()).await
}

/// Change a wiki page. For a small edit use `find`. `replace` erases whatever `content` leaves out, so never
/// shorten or skip parts. What you leave as it was stays exactly as it is.
#[derive(Deserialize, JsonSchema)]
pub struct Update {
    page_id: String,
    /// Markdown.
    #[schemars(length(min = 0, max = 1_000_000))]
    content: Option<String>,
    #[schemars(length(max = 500))]
    title: Option<String>,
    /// Default `append`.
    mode: Option<Mode>,
    /// Only the part under this heading.
    section: Option<String>,
    /// Exact text, occurring once, that `content` replaces. `mode` is then ignored.
    #[schemars(length(min = 1, max = 100_000))]
    find: Option<String>,
    /// From `docmost_get_page`. The update fails if the page has changed since.
    version: Option<String>,
}

impl Update {
    fn edit(&self) -> wiki::Update<'_> {
        let [title, content, section, find, version] =
            [&self.title, &self.content, &self.section, &self.find, &self.version].map(Option::as_deref);
        wiki::Update { title, content, mode: self.mode.unwrap_or_default(), section, find, version }
    }
}

pub async fn update(cx: Context, args: Update) -> Result<Saved> {
    let saved = cx.wiki()?.update(&cx.actor, &args.page_id, args.edit()).await?;
    Ok(cx.checkboxes().follow_page(saved).await)
}

pub async fn preview_update(cx: Context, args: Update) -> Result<Preview> {
    cx.wiki()?.preview_update(&args.page_id, args.edit()).await
}

/// Move a wiki page to the trash.
#[derive(Deserialize, JsonSchema)]
pub struct Delete {
    page_id: String,
    /// Needed for a page with children, which go too.
    include_children: Option<bool>,
}

pub async fn delete(cx: Context, args: Delete) -> Result<Trashed> {
    cx.wiki()?.delete(&cx.actor, &args.page_id, args.include_children.unwrap_or(false)).await
}

pub async fn preview_delete(cx: Context, args: Delete) -> Result<Preview> {
    cx.wiki()?.preview_delete(&args.page_id, args.include_children.unwrap_or(false)).await
}
