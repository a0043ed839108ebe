//! Whether a write would show what has been read to somebody who could not read it.
//!
//! Where the readers of a thing are not known, it counts as its reader's alone. Where those of a write are not known,
//! it counts as open to anybody.

use std::collections::{BTreeSet, HashMap};

use futures_util::{StreamExt, stream};

use super::Views;
use crate::{
    changes::{PagePart, Reach, Readers},
    docmost::User,
    error::{Kind, Result},
    text::quote,
    wiki::{Membership, Standing},
};

/// DocMost is asked where each page that was read stands, so past this many they are taken to be closed to others.
const MOST_PAGES: usize = 300;
const AT_ONCE: usize = 8;

/// Where something that has been read came from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// A page, by any of its names.
    Page(String),
    /// A page that a failed call named, and that may not exist.
    PageIfAny(String),
    /// A space, or the one in which a page stood when it was read.
    Space { id: String, page_id: Option<String> },
    /// A private task, with the emails of those who can see it.
    PrivateTask(BTreeSet<String>),
    /// An event, with the name of its calendar.
    Calendar(String),
    /// Something that is for its reader alone, in words such as `the change log`.
    Own(&'static str),
    /// A warning or an error, which may name a private calendar.
    Remark(String),
    /// What all colleagues can read.
    Team,
}

#[derive(Clone)]
enum Circle {
    /// Those with these emails, and the caller. A space may have every person and the services' account among them.
    Some {
        emails: BTreeSet<String>,
        has_the_team: bool,
    },
    /// Every person and service here.
    Team,
    /// Every member of the wiki.
    Wiki,
    Anybody,
}

/// A thing that was read or would be written, with who can read it.
struct Label {
    /// For a thing that was read, what it is. For a write, who can read it.
    words: String,
    circle: Circle,
    page_id: Option<String>,
}

impl Circle {
    fn of(emails: BTreeSet<String>) -> Self {
        Self::Some { emails, has_the_team: false }
    }

    fn caller_alone() -> Self {
        Self::of(BTreeSet::new())
    }

    /// Whether what this circle can read may be shown to `other`. A guest from outside is a caution of its own.
    fn admits(&self, other: &Self, caller: Option<&str>) -> bool {
        match (self, other) {
            (_, Self::Anybody) | (Self::Some { .. }, Self::Wiki) => false,
            (Self::Team | Self::Wiki | Self::Anybody, _) => true,
            (Self::Some { has_the_team, .. }, Self::Team) => *has_the_team,
            (Self::Some { emails: allowed, .. }, Self::Some { emails, .. }) => {
                emails.iter().all(|email| allowed.contains(email) || Some(email.as_str()) == caller)
            }
        }
    }
}

impl Label {
    fn new(words: impl Into<String>, circle: Circle) -> Self {
        Self { words: words.into(), circle, page_id: None }
    }
}

/// Those who can read all that one conversation has read.
pub struct Audience {
    views: Views,
    /// Until they are looked up and become `labels`.
    origins: BTreeSet<Origin>,
    labels: Vec<Label>,
    /// By id, or `None` where DocMost did not say who is in it.
    spaces: HashMap<String, Option<Circle>>,
}

impl Audience {
    pub fn new(views: Views, origins: BTreeSet<Origin>) -> Self {
        Self { views, origins, labels: vec![], spaces: HashMap::new() }
    }

    pub fn has_read_nothing(&self) -> bool {
        self.origins.is_empty() && self.labels.is_empty()
    }

    /// A sentence that says why a write with this reach may show too much, if it may.
    pub async fn objection(&mut self, reach: &Reach) -> Option<String> {
        for readers in &reach.readers {
            if self.has_read_nothing() {
                break;
            }
            let write = self.label_of_write(readers).await;
            if Circle::caller_alone().admits(&write.circle, self.views.viewer.email()) {
                continue;
            }
            self.look_up_origins().await;
            let is_closed = |read: &&Label| {
                let is_same_page = read.page_id.is_some() && read.page_id == write.page_id;
                !is_same_page && !read.circle.admits(&write.circle, self.views.viewer.email())
            };
            if let Some(read) = self.labels.iter().find(is_closed) {
                return Some(format!("This chat read {}, and {} {}.", read.words, reach.noun, write.words));
            }
        }
        None
    }

    async fn label_of_write(&mut self, readers: &Readers) -> Label {
        let label = match readers {
            Readers::Everyone => Some(Label::new("is visible to everyone", Circle::Team)),
            Readers::People(emails) => {
                let others = emails.iter().map(String::as_str).filter(|it| Some(*it) != self.views.viewer.email());
                let words = format!("is visible to {}", others.collect::<Vec<_>>().join(", "));
                Some(Label::new(words, Circle::of(emails.clone())))
            }
            Readers::OfPage(id, part) => self.label_of_written_page(id, *part).await,
            Readers::OfSpace(id) => match self.space_name(id).await {
                Some(name) => self.label_of_written_space(id, &name).await,
                None => None,
            },
            Readers::Unknown => None,
        };
        label.unwrap_or_else(|| Label::new("has readers that Almanac cannot make out", Circle::Anybody))
    }

    async fn label_of_written_page(&mut self, id: &str, part: PagePart) -> Option<Label> {
        let wiki = self.views.wiki().ok()?;
        let (page, is_public) = tokio::try_join!(wiki.standing(id), wiki.is_public(id, part)).ok()?;
        let label = match is_public {
            true => Label::new("is on a public link", Circle::Anybody),
            false => self.label_of_written_space(&page.space_id, &page.space_name).await?,
        };
        Some(Label { page_id: Some(page.page_id), ..label })
    }

    async fn label_of_written_space(&mut self, id: &str, name: &str) -> Option<Label> {
        Some(Label::new(format!("is visible to everyone in {name}"), self.space(id).await?))
    }

    async fn look_up_origins(&mut self) {
        let origins = std::mem::take(&mut self.origins);
        self.look_up_pages(&origins).await;
        let own = |words: String| Label::new(words, Circle::caller_alone());
        for origin in origins {
            let label = match origin {
                Origin::Page(_) | Origin::PageIfAny(_) => continue,
                Origin::Space { id, page_id } => {
                    let name = self.space_name(&id).await.unwrap_or_else(|| "a space".to_owned());
                    let circle = self.space(&id).await.unwrap_or(Circle::caller_alone());
                    Label { words: format!("something in {name}"), circle, page_id }
                }
                Origin::PrivateTask(emails) => Label::new("a private task", Circle::of(emails)),
                Origin::Calendar(name) if self.views.calendar.is_shared(&name) => {
                    Label::new(format!("an event in the calendar {}", quote(&name)), Circle::Team)
                }
                Origin::Calendar(name) => own(format!("an event in the private calendar {}", quote(&name))),
                Origin::Own(words) => own(words.to_owned()),
                Origin::Remark(text) => match self.views.calendar.private_names().find(|name| text.contains(name)) {
                    Some(name) => own(format!("about the private calendar {}", quote(name))),
                    None => continue,
                },
                Origin::Team => Label::new("what only the team can see", Circle::Team),
            };
            self.labels.push(label);
        }
    }

    async fn look_up_pages(&mut self, origins: &BTreeSet<Origin>) {
        let mut pages = vec![];
        for origin in origins {
            if let Origin::Page(key) | Origin::PageIfAny(key) = origin {
                pages.push((key.clone(), matches!(origin, Origin::Page(_))));
            }
        }
        if pages.len() > MOST_PAGES {
            return self.labels.push(Label::new("more pages than Almanac checks", Circle::caller_alone()));
        }
        let views = &self.views;
        let ask = |(key, is_certain): (String, bool)| async move {
            (async { views.wiki()?.standing(&key).await }.await, is_certain)
        };
        let standings: Vec<(Result<Standing>, bool)> = stream::iter(pages).map(ask).buffered(AT_ONCE).collect().await;
        for (standing, is_certain) in standings {
            let label = match standing {
                Ok(page) => self.label_of_read_page(page).await,
                Err(error) if !is_certain && matches!(error.kind, Kind::NotFound | Kind::Invalid) => continue,
                Err(_) => Label::new("a page whose readers Almanac cannot make out", Circle::caller_alone()),
            };
            self.labels.push(label);
        }
    }

    async fn label_of_read_page(&mut self, page: Standing) -> Label {
        let members = self.space(&page.space_id).await.filter(|_| !page.is_restricted);
        let kind = if page.is_restricted { "a restricted page" } else { "a page" };
        let label = Label::new(format!("{kind} in {}", page.space_name), members.unwrap_or(Circle::caller_alone()));
        Label { page_id: Some(page.page_id), ..label }
    }

    async fn space_name(&self, id: &str) -> Option<String> {
        Some(self.views.wiki().ok()?.space(Some(id)).await.ok()?.label())
    }

    async fn space(&mut self, id: &str) -> Option<Circle> {
        if !self.spaces.contains_key(id) {
            let circle = self.members_of(id).await.ok();
            self.spaces.insert(id.to_owned(), circle);
        }
        self.spaces[id].clone()
    }

    async fn members_of(&self, space_id: &str) -> Result<Circle> {
        let wiki = self.views.wiki()?;
        let Membership::Users(users) = wiki.membership(space_id).await? else { return Ok(Circle::Wiki) };
        let people = self.views.directory().await?;
        let email = |user: &User| {
            let linked = people.with_wiki_account(&user.id);
            linked.map_or_else(|| user.email.to_lowercase(), |person| person.email.clone())
        };
        let emails: BTreeSet<String> = users.iter().map(email).collect();

        let is_member = |id: &String| users.iter().any(|user| user.id == *id);
        let mut has_the_team = people.all().iter().all(|person| emails.contains(&person.email))
            && self.views.services.wikis()?.service.own_id().await.as_ref().is_some_and(is_member);
        // Colleagues who have not signed in yet will see the team's tasks once they do.
        if has_the_team && people.all().len() < 2 {
            has_the_team = wiki.active_members().await?.iter().all(is_member);
        }
        Ok(Circle::Some { emails, has_the_team })
    }
}
