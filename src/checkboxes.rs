//! Keeps the tasks of one page in step with their checkboxes.
//!
//! A task whose status is changed leaves a wish on its link, and the box is then ticked with the rights of whoever
//! did that. A box that differs from what its link remembers has been ticked, and its task follows.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::Duration,
};

use crate::{
    changes::{Actor, FOLLOWING},
    db::Lease,
    error::{Error, Kind, Result},
    people::{self, Viewer},
    services::Services,
    tasks::{self, Link, Linked, Status, TaskRequest, Tasks},
    time::{DAY, now_millis},
    wiki::{
        BoxedPage, Wiki,
        doc::{self, Bearings},
    },
};

/// How long one call waits for another that is looking at the same page.
const PATIENCE: Duration = Duration::from_secs(30);

/// A page whose tasks have all been closed for this long is looked at only once a day.
const DORMANT_MILLIS: i64 = 30 * DAY * 1000;

/// A tick that DocMost has not saved yet is taken to be this old, which is the least that DocMost waits.
const UNSAVED_MILLIS: i64 = 10_000;

/// Who has ticked a box, where that is not known to be a person who can see its task.
const SOMEBODY_IN_THE_WIKI: &str = "DocMost";

const BOX_IS_GONE: &str = "its checkbox is no longer on its page";
const PAGE_IS_GONE: &str =
    "its checkbox cannot be seen: the page is deleted, or closed to the people whose task this is";

#[derive(Default)]
pub struct Followed {
    /// Until the page should be looked at again. `None` once no task is linked to it.
    pub rest: Option<Duration>,
    /// By task, what somebody who has just changed it should know.
    pub warnings: HashMap<i64, Vec<String>>,
}

/// `editor` is the caller who has just edited the page, if that is why.
pub async fn follow(services: &Services, page_id: &str, editor: Option<&str>) -> Result<Followed> {
    if tasks::linked_to(&services.db, page_id).await?.is_empty() {
        return Ok(Followed::default());
    }
    let lease = Lease::take(&services.db, &format!("checkboxes:{page_id}"), PATIENCE).await?;
    let lease = lease.ok_or_else(|| Kind::Conflict.error("the page's checkboxes are being looked at"))?;
    let followed = async { Round::begin(services, page_id, editor).await?.run().await }.await;
    lease.release().await;
    followed
}

/// For each of `linked`, the place of its box on `page`.
pub fn locate(linked: &[Linked], page: &BoxedPage) -> Vec<Option<usize>> {
    doc::locate(&Vec::from_iter(linked.iter().map(|task| bearings_of(&task.link))), &page.boxes)
}

/// A link to the box at `at`, as it is now.
pub fn link_to(page: &BoxedPage, at: usize) -> Result<Link> {
    Ok(Link {
        todo_id: page.todo_id(at),
        page_id: page.page_id.clone(),
        bearings: serde_json::to_value(Bearings::of(&page.boxes, at))?,
        is_ticked: page.boxes[at].is_ticked,
        ..Link::default()
    })
}

fn bearings_of(link: &Link) -> Bearings {
    serde_json::from_value(link.bearings.clone()).unwrap_or_default()
}

/// Whether trying again would give the same answer.
fn is_lasting(error: &Error) -> bool {
    let kinds = [Kind::Forbidden, Kind::NotFound, Kind::Unavailable, Kind::Unauthorized, Kind::Invalid, Kind::TooLarge];
    kinds.contains(&error.kind) && !error.may_have_happened
}

/// What `task`'s link becomes if its box is at `at` on `page`, and nothing is written.
fn sighted(task: &Linked, page: &BoxedPage, at: Option<usize>) -> Result<Link> {
    let Some(at) = at else {
        let bearings = serde_json::to_value(bearings_of(&task.link).strict())?;
        return Ok(Link { bearings, note: Some(BOX_IS_GONE.to_owned()), ..task.link.clone() });
    };
    let seen = link_to(page, at)?;
    let differs = seen.is_ticked != (task.status == Status::Done);
    let note = task.link.note.clone().filter(|note| differs && note != BOX_IS_GONE && note != PAGE_IS_GONE);
    Ok(Link { note, earlier_status: task.link.earlier_status, ..seen })
}

/// One look at a page.
struct Round<'a> {
    services: &'a Services,
    page_id: &'a str,
    editor: Option<&'a str>,
    tasks: Tasks,
    linked: Vec<Linked>,
}

impl<'a> Round<'a> {
    async fn begin(services: &'a Services, page_id: &'a str, editor: Option<&'a str>) -> Result<Self> {
        let tasks = Tasks::new(services.db.clone(), Viewer::service(&services.zone), services.zone.clone());
        Ok(Self { services, page_id, editor, tasks, linked: tasks::linked_to(&services.db, page_id).await? })
    }

    async fn run(self) -> Result<Followed> {
        let mut followed = Followed { rest: Some(self.rest()), ..Followed::default() };
        let mut links = match self.read_saved().await? {
            Some((wiki, saved)) => self.compare(&wiki, &saved, &mut followed).await?,
            None => {
                let unseen = |task: &Linked| Some(Link { note: Some(PAGE_IS_GONE.to_owned()), ..task.link.clone() });
                self.linked.iter().map(unseen).collect()
            }
        };
        let mut changed = vec![];
        for (task, link) in self.linked.iter().zip(&mut links) {
            let Some(link) = link.take().filter(|link| *link != task.link) else { continue };
            followed.warnings.entry(task.id).or_default().extend(link.note.clone());
            changed.push((task.id, task.link.clone(), link));
        }
        self.tasks.relink(changed).await.map(|()| followed)
    }

    fn rest(&self) -> Duration {
        let is_dormant =
            |task: &Linked| !Status::OPEN.contains(&task.status) && task.updated_at < now_millis() - DORMANT_MILLIS;
        let refresh = self.services.config.docmost.refresh.0;
        if self.linked.iter().all(is_dormant) { refresh.max(Duration::from_secs(DAY as u64)) } else { refresh }
    }

    async fn wiki_of(&self, caller_name: &str) -> Result<Arc<Wiki>> {
        self.services.wiki(&self.services.viewer(caller_name).await?)
    }

    /// The page, through the account of the first person concerned who can open it.
    async fn read_saved(&self) -> Result<Option<(Arc<Wiki>, BoxedPage)>> {
        let wishers = self.linked.iter().filter_map(|task| Some(task.link.wish.as_ref()?.by.as_str()));
        let parties = self.linked.iter().flat_map(|task| &task.parties).map(String::as_str);
        let mut tried = vec![];
        for name in self.editor.into_iter().chain(wishers).chain(parties) {
            if tried.contains(&name) {
                continue;
            }
            tried.push(name);
            let read = async {
                let wiki = self.wiki_of(name).await?;
                wiki.saved_boxes(self.page_id).await.map(|page| (wiki, page))
            };
            match read.await {
                Err(error) if is_lasting(&error) => {}
                read => return read.map(Some),
            }
        }
        Ok(None)
    }

    /// Brings boxes and tasks into step. Gives what each link then is, unless that has been stored.
    async fn compare(&self, wiki: &Wiki, saved: &BoxedPage, followed: &mut Followed) -> Result<Vec<Option<Link>>> {
        let saved_places = locate(&self.linked, saved);
        let mut is_quiet = self.editor.is_none();
        for (task, at) in self.linked.iter().zip(&saved_places) {
            is_quiet &= sighted(task, saved, *at)? == task.link;
        }
        if is_quiet {
            return Ok(vec![]);
        }
        // The saved page may be behind, even behind a tick of our own, so only the live one is acted on.
        let page = wiki.current_boxes(self.page_id).await?;
        let (mut links, mut ticks) = (vec![], BTreeMap::<&str, Vec<(usize, usize)>>::new());
        for (number, (task, at)) in self.linked.iter().zip(locate(&self.linked, &page)).enumerate() {
            let link = sighted(task, &page, at)?;
            let Some(at) = at else {
                links.push(Some(link));
                continue;
            };
            let has_changed = link.is_ticked != task.link.is_ticked;
            let is_saved = saved_places[number].is_some_and(|at| saved.boxes[at].is_ticked == link.is_ticked);
            let changed_at = if is_saved { saved.saved_at() } else { now_millis() - UNSAVED_MILLIS };
            match task.link.wish.as_ref().filter(|wish| !has_changed || wish.at >= changed_at) {
                Some(wish) if wish.is_ticked == Some(!link.is_ticked) => {
                    ticks.entry(&wish.by).or_default().push((number, at));
                }
                Some(_) => {}
                _ if has_changed && link.is_ticked != (task.status == Status::Done) && self.may_use("update_task") => {
                    self.follow_box(task, link, saved.editor.as_ref().filter(|_| is_saved)).await?;
                    links.push(None);
                    continue;
                }
                _ => {}
            }
            links.push(Some(link));
        }
        for (by, places) in ticks {
            let outcome = match self.tick(by, &page, &places).await {
                Err(error) if !is_lasting(&error) => return Err(error),
                outcome => outcome,
            };
            for (number, _) in places {
                let Some(link) = &mut links[number] else { continue };
                match &outcome {
                    Ok(warnings) => {
                        (link.is_ticked, link.note) = (!link.is_ticked, None);
                        followed.warnings.insert(self.linked[number].id, warnings.clone());
                    }
                    Err(_) if self.services.config.is_demo() => link.note = Some(NOTE_IN_THE_DEMO.to_owned()),
                    Err(error) => link.note = Some(refusal_note(by, link.is_ticked, error)),
                }
            }
        }
        Ok(links)
    }

    fn may_use(&self, tool: &str) -> bool {
        self.services.config.tools.may_write_as(tool)
    }

    /// Turns boxes over as the caller `by`, and gives warnings. `places` has the number of each one's task, and its own place.
    async fn tick(&self, by: &str, page: &BoxedPage, places: &[(usize, usize)]) -> Result<Vec<String>> {
        if !self.may_use("docmost_update_page") || self.services.config.is_demo() {
            return Err(Kind::Forbidden.error("writing to the wiki is turned off"));
        }
        let turned = |(_, at): &(usize, usize)| (page.boxes[*at].key.clone(), !page.boxes[*at].is_ticked);
        let wishes = places.iter().filter_map(|(number, _)| self.linked[*number].link.wish.as_ref());
        // With the same name at each try, a tick whose answer was lost is found again.
        let request = format!("tick {} {}", self.page_id, wishes.map(|wish| wish.at).max().unwrap_or_default());
        let actor = Actor::new(by, "daemon", FOLLOWING).asking(request);
        let ticks: Vec<(String, bool)> = places.iter().map(turned).collect();
        Ok(self.wiki_of(by).await?.tick(&actor, self.page_id, &ticks).await?.warnings)
    }

    /// DocMost does not say who ticked a box, so the log names the page's `last_editor`, by their id there.
    async fn follow_box(&self, task: &Linked, new: Link, last_editor: Option<&String>) -> Result<()> {
        let directory = self.services.directory().await?;
        let person = last_editor.and_then(|id| directory.with_wiki_account(id));
        let name = self.editor.map(str::to_owned).or(person.map(|person| people::caller_name(&person.email)));
        let name = name.filter(|name| !task.is_private || task.parties.contains(name));
        let actor = Actor::new(name.as_deref().unwrap_or(SOMEBODY_IN_THE_WIKI), "daemon", FOLLOWING);
        let request = TaskRequest::Follow { id: task.id, seen: Box::new(task.link.clone()), new: Box::new(new) };
        match self.tasks.write(&actor, vec![request]).await {
            // The task has just been changed or deleted, which is the later act.
            Err(error) if matches!(error.kind, Kind::Conflict | Kind::NotFound) => Ok(()),
            written => written.map(drop),
        }
    }
}

const NOTE_IN_THE_DEMO: &str = "its checkbox stays as it is, since the demo's sample wiki can only be read";

/// Everybody who sees the task reads this, so it says nothing of the page.
fn refusal_note(by: &str, is_ticked: bool, error: &Error) -> String {
    let (state, name) = (if is_ticked { "ticked" } else { "empty" }, people::shown_name(by));
    match error.kind {
        Kind::Unavailable => format!("its checkbox is still {state}, as {name} is not signed in to the wiki"),
        _ => format!("its checkbox is still {state}, as {name} cannot write to its page"),
    }
}
