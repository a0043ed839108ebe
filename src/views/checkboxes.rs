//! The wiki's checkboxes as one caller sees them, with their people and their tasks.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;

use super::Views;
use crate::{
    changes::Actor,
    checkboxes::{self, Followed},
    error::{Error, Kind, Result},
    people::{self, Directory, Person},
    tasks::{self, Edit, NewLink, Status, Task},
    text::{self, mentions::Member, quote},
    wiki::{self, BoxFilter, BoxListing, BoxOwner, BoxedPage, Membership, Saved, Wiki},
};

/// How long a write waits for the other side of a link to follow. That goes on afterwards.
const PATIENCE: Duration = Duration::from_secs(4);

/// The most of a box's text that is shown, and that a task's title can take.
const TEXT_CHARS: usize = 500;

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Todo {
    todo_id: String,
    text: String,
    done: bool,
    /// The emails of those whom it mentions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    assignees: Vec<String>,
    page_id: String,
    /// Of the page.
    title: String,
    url: String,
    section: Option<String>,
    task_id: Option<i64>,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct Todos {
    pub todos: Vec<Todo>,
    pub next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// A page on which a box was ticked or unticked.
#[derive(Serialize, JsonSchema)]
pub struct Ticked {
    /// Of the box as it was ticked. A colleague may have reworded it since it was listed.
    text: String,
    #[serde(flatten)]
    page: Saved,
}

/// A page from whose boxes a call makes tasks.
struct Source {
    page: BoxedPage,
    readers: Option<Membership>,
    /// By the place of their box.
    holders: HashMap<usize, i64>,
}

pub struct Checkboxes<'a> {
    views: &'a Views,
    /// What DocMost has said during this call.
    members: Option<Vec<Member>>,
    sources: HashMap<String, Arc<Source>>,
}

/// The caller has named a box and not its page, so an error about `page_id` would mean nothing to them.
fn blame_todo_id(error: Error) -> Error {
    match error.kind {
        Kind::NotFound | Kind::Forbidden | Kind::Invalid => {
            Error::field("todo_id", "its page is gone or closed to you; take an id from `docmost_list_todos`")
        }
        _ => error,
    }
}

impl<'a> Checkboxes<'a> {
    pub(super) fn new(views: &'a Views) -> Self {
        Self { views, members: None, sources: HashMap::new() }
    }

    async fn members(&mut self) -> Result<&[Member]> {
        if self.members.is_none() {
            self.members = Some(self.views.wiki()?.mentionable().await?);
        }
        Ok(self.members.as_deref().unwrap_or_default())
    }

    /// The email of a DocMost user: the one that they have here if they have linked their account, else the one there.
    async fn email_of(&mut self, user_id: &str, directory: &Directory) -> Result<Option<String>> {
        if let Some(person) = directory.with_wiki_account(user_id) {
            return Ok(Some(person.email.clone()));
        }
        Ok(self.members().await?.iter().find(|member| member.id == user_id).map(|member| member.email.to_lowercase()))
    }

    /// Whom the argument `assignee` names. That may be a member of the wiki who is not among the people here.
    pub async fn owner(&mut self, name: &str) -> Result<BoxOwner> {
        let views = self.views;
        let name = match name.trim() {
            "none" => return Ok(BoxOwner::Nobody),
            "mine" => "me",
            name => name,
        };
        let person = views.person("assignee", name).await;
        if let Some((user_id, _)) = person.as_ref().ok().and_then(|person| person.wiki_account.clone()) {
            return Ok(BoxOwner::User(user_id));
        }
        let wanted = person.as_ref().map_or(name, |person| &person.email);
        let written = if people::is_an_address(wanted) {
            wanted.to_owned()
        } else {
            format!("@{}", wanted.trim_start_matches('@'))
        };
        let mention = text::mentions::find(&written, self.members().await?).pop();
        match (mention.filter(|mention| mention.place.len() == written.len()).map(|it| it.members).as_deref(), &person)
        {
            (Some([member]), _) => Ok(BoxOwner::User(member.id.clone())),
            (Some(_), _) => {
                Err(Error::field("assignee", format!("{} fits several members; give an email", quote(name))))
            }
            (None, Err(error)) => Err(error.clone()),
            (None, Ok(_)) => Err(Error::field("assignee", format!("{wanted} has no account in the wiki"))),
        }
    }

    /// The tasks of the boxes on `page`, by the place of their box. The caller may not see them all.
    async fn holders(&self, page: &BoxedPage) -> Result<HashMap<usize, i64>> {
        let linked = tasks::linked_to(&self.views.services.db, &page.page_id).await?;
        let places = checkboxes::locate(&linked, page);
        Ok(places.into_iter().zip(linked).filter_map(|(at, task)| Some((at?, task.id))).collect())
    }

    pub async fn show(&mut self, wiki: &Wiki, listing: BoxListing) -> Result<Todos> {
        let BoxListing { pages, next_cursor, mut warnings } = listing;
        let (directory, mut todos) = (self.views.directory().await?, vec![]);
        for (page, places) in pages {
            let holders = self.holders(&page).await?;
            for at in places {
                let (checkbox, mut assignees) = (&page.boxes[at], vec![]);
                for user_id in &checkbox.mentions {
                    match self.email_of(user_id, &directory).await {
                        Ok(email) => assignees.extend(email),
                        Err(error) => {
                            self.members = Some(vec![]);
                            warnings.push(format!("some `assignees` are missing: {error}"));
                        }
                    }
                }
                todos.push(Todo {
                    todo_id: page.todo_id(at),
                    text: text::clip(&checkbox.text, TEXT_CHARS),
                    done: checkbox.is_ticked,
                    assignees,
                    page_id: page.page_id.clone(),
                    title: page.title.clone(),
                    url: wiki.url_of_boxes(&page),
                    section: checkbox.section.clone(),
                    task_id: holders.get(&at).copied().filter(|_| self.views.may_show("list_tasks")),
                });
            }
        }
        let visible = self.views.tasks.to_do(todos.iter().filter_map(|todo| todo.task_id).collect()).await?;
        for todo in &mut todos {
            todo.task_id = todo.task_id.filter(|id| visible.iter().any(|(task, _)| task.id == *id));
        }
        Ok(Todos { todos, next_cursor, warnings })
    }

    /// The caller's own open boxes. A service has none, and nor has somebody who has linked no wiki account.
    pub async fn own(&mut self, limit: usize) -> Result<Todos> {
        let person = self.views.viewer.person.as_ref();
        let Some((user_id, _)) = person.and_then(|person| person.wiki_account.clone()) else {
            return Ok(Todos::default());
        };
        let filter = BoxFilter { owner: BoxOwner::User(user_id), is_ticked: Some(false), space_id: None };
        let wiki = self.views.wiki()?;
        let listing = wiki.boxes(&filter, None, limit).await?;
        self.show(&wiki, listing).await
    }

    async fn source(&mut self, slug_id: &str) -> Result<Arc<Source>> {
        if let Some(known) = self.sources.get(slug_id) {
            return Ok(known.clone());
        }
        let wiki = self.views.wiki()?;
        let page = wiki.current_boxes(slug_id).await.map_err(blame_todo_id)?;
        let source = Source { readers: wiki.readers_of(&page).await?, holders: self.holders(&page).await?, page };
        Ok(self.sources.entry(slug_id.to_owned()).or_insert(Arc::new(source)).clone())
    }

    /// Whether `person`, who is the DocMost user `user_id`, is known to be able to open the page.
    async fn may_open(&self, source: &Source, person: &Person, user_id: &str) -> Result<bool> {
        match &source.readers {
            Some(Membership::All) => Ok(true),
            Some(Membership::Users(users)) => Ok(users.iter().any(|user| user.id == user_id)),
            None if person.wiki_account.is_none() => Ok(false),
            None => {
                let services = &self.views.services;
                let wiki = services.wiki(&services.viewer(&people::caller_name(&person.email)).await?)?;
                match wiki.saved_boxes(&source.page.page_id).await {
                    Err(error) if crate::docmost::is_outage(&error) => Err(error),
                    page => Ok(page.is_ok()),
                }
            }
        }
    }

    /// Links a new task to a box, and fills in from the box what `edit` leaves out. Gives a warning.
    pub async fn link(&mut self, todo_id: &str, edit: &mut Edit) -> Result<Option<String>> {
        if !self.views.may_show("docmost_list_todos") {
            return Err(Error::field("todo_id", "checkboxes are turned off by `tools.disabled`"));
        }
        let (slug_id, key) = wiki::split_todo_id(todo_id)?;
        let (source, directory) = (self.source(slug_id).await?, self.views.directory().await?);
        let Source { page, readers, holders } = &*source;
        let is_restricted = !matches!(readers, Some(Membership::All));
        let gone =
            || Error::field("todo_id", "the page has no such checkbox now; list them again with `docmost_list_todos`");
        let at = page.boxes.iter().position(|checkbox| checkbox.is_named(key)).ok_or_else(gone)?;
        let (checkbox, mut warning) = (&page.boxes[at], None);
        edit.title.get_or_insert_with(|| text::clip(&checkbox.text, TEXT_CHARS));
        edit.page_id.get_or_insert_with(|| page.page_id.clone());
        edit.status = checkbox.is_ticked.then_some(Status::Done);
        if let Some(user_id) = checkbox.mentions.first().filter(|_| edit.assignee.is_none()) {
            let email = self.email_of(user_id, &directory).await?;
            let unassigned = |why| format!("{} is not assigned, as whom it mentions {why}", quote(&checkbox.text));
            match email.and_then(|email| directory.get(&email)) {
                None => warning = Some(unassigned("is not among the people here")),
                // An item may be about somebody who is not meant to read it.
                Some(person) if edit.private != Some(false) && !self.may_open(&source, person, user_id).await? => {
                    warning = Some(unassigned("cannot open its page"));
                }
                Some(person) => edit.assignee = Some(person.email.clone()),
            }
        }
        let holder = holders.get(&at).copied();
        // Where there are no people, there is nobody to keep it from.
        if is_restricted && !directory.all().is_empty() && holder.is_none() && *edit.private.get_or_insert(true) {
            let has_a_reader = edit.assignee.is_some() || self.views.viewer.person.is_some();
            let problem = "the checkbox is on a restricted page, so its task is private and needs an `assignee`; give \
                           one, or pass `private: false`";
            has_a_reader.then_some(()).ok_or_else(|| Error::field("todo_id", problem))?;
        }
        edit.checkbox = Some(NewLink { link: checkboxes::link_to(page, at)?, holder, is_restricted });
        Ok(warning)
    }

    /// Ticks or unticks one box, and has its task follow.
    pub async fn tick(&self, actor: &Actor, todo_id: &str, is_ticked: bool) -> Result<Ticked> {
        let (slug_id, key) = wiki::split_todo_id(todo_id)?;
        let wiki = self.views.wiki()?;
        let page = wiki.current_boxes(slug_id).await.map_err(blame_todo_id)?;
        let checkbox = page.boxes.iter().find(|checkbox| checkbox.is_named(key)).ok_or_else(wiki::box_has_changed)?;
        let saved = wiki.tick(actor, &page.page_id, &[(checkbox.key.clone(), is_ticked)]).await?;
        Ok(Ticked { text: text::clip(&checkbox.text, TEXT_CHARS), page: self.follow_page(saved).await })
    }

    async fn follow(&self, page_id: &str, editor: Option<String>) -> Result<Followed> {
        let (services, page_id) = (self.views.services.clone(), page_id.to_owned());
        let work = tokio::spawn(async move { checkboxes::follow(&services, &page_id, editor.as_deref()).await });
        tokio::time::timeout(PATIENCE, work).await.map_err(|_| Kind::Upstream.error("DocMost is slow"))??
    }

    /// Ticks the boxes of `tasks`, which the caller has just changed, and warns on each whose box has not followed.
    pub async fn follow_tasks(&self, tasks: &mut [Task]) {
        let mut pages: Vec<String> = tasks.iter().filter_map(|task| task.box_to_tick.clone()).collect();
        pages.sort();
        pages.dedup();
        let outcomes = join_all(pages.iter().map(|page_id| self.follow(page_id, None))).await;
        for (page_id, mut outcome) in pages.iter().zip(outcomes) {
            for task in tasks.iter_mut().filter(|task| task.box_to_tick.as_ref() == Some(page_id)) {
                task.warnings.extend(match &mut outcome {
                    Ok(followed) => followed.warnings.remove(&task.id).unwrap_or_default(),
                    Err(error) => vec![format!("its checkbox has not followed yet, and will be tried again: {error}")],
                });
            }
        }
    }

    /// Has the tasks of a page follow an edit that the caller has just `saved`.
    pub async fn follow_page(&self, mut saved: Saved) -> Saved {
        if let Err(error) = self.follow(&saved.page_id, Some(self.views.caller_name.clone())).await {
            saved.warnings.push(format!("the tasks of its checkboxes have not followed yet, and will: {error}"));
        }
        saved
    }
}
