//! Writes a person's briefing from what `get_briefing` gives them, their inbox, and who is away. It needs no model.

use std::{
    collections::HashSet,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::{
    access::Scope,
    calendar::Absence,
    delivery::{Line, MOST_LISTED, Section},
    error::Result,
    inbox::links,
    people::Person,
    registry::{Caller, Registry},
    text,
    time::{self, DAY, When, Window},
    views::{Shown, Views},
};

/// A briefing that could not be made or sent within this time is of no more use.
pub const STALE_SECONDS: i64 = 3 * 3600;

/// A whole team's briefings fall in one minute, so they share one reading of everybody's absences.
const ABSENCES_KEPT: Duration = Duration::from_secs(30);

/// The parts of `get_briefing`'s result that a briefing shows.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Day {
    when: String,
    events: Vec<Event>,
    clashes: Vec<Clash>,
    tasks: Vec<Task>,
    overdue: Vec<Task>,
    meeting_tasks: Vec<Task>,
    pages: Vec<Notes>,
    todos: Vec<Todo>,
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Event {
    uid: String,
    feed: String,
    title: String,
    start: String,
    when: String,
    occurrence_id: Option<String>,
    location: Option<String>,
    response: Option<String>,
}

#[derive(Deserialize)]
struct Clash {
    titles: Vec<String>,
    when: String,
}

#[derive(Deserialize)]
struct Task {
    id: i64,
    title: String,
    when: Option<String>,
}

#[derive(Deserialize)]
struct Notes {
    event_uids: Vec<String>,
    title: String,
    url: String,
}

#[derive(Deserialize)]
struct Todo {
    text: String,
    title: String,
    url: String,
    task_id: Option<i64>,
}

impl Day {
    /// A box whose task is listed already is not listed again.
    fn checkboxes(&self) -> Vec<Line> {
        let is_listed =
            |id| self.tasks.iter().chain(&self.overdue).chain(&self.meeting_tasks).any(|task| task.id == id);
        let line = |todo: &Todo| {
            Line::new(format!("{} · {}", text::inline(&todo.text), text::inline(&todo.title))).linked(todo.url.clone())
        };
        self.todos.iter().filter(|todo| !todo.task_id.is_some_and(is_listed)).map(line).collect()
    }

    /// A time's label without the day, where that is today.
    fn short<'a>(&self, when: &'a str) -> &'a str {
        when.strip_prefix(&self.when).map_or(when, |rest| rest.trim_start_matches(", "))
    }

    fn title(&self) -> String {
        let due = self.tasks.len() + self.overdue.len();
        format!(
            "Your day, {}: {}, {} due",
            self.when,
            text::count(self.events.len(), "event"),
            text::count(due, "task")
        )
    }

    /// No meeting is left out, since a list that is cut short would hide the afternoon.
    fn meetings(&self, site: &str) -> Option<Section> {
        let mut lines = vec![];
        for event in &self.events {
            let is_unanswered = event.response.as_deref() == Some("needs-action");
            let facts = [
                Some(self.short(&event.when)),
                Some(&event.title),
                event.location.as_deref(),
                is_unanswered.then_some("not answered"),
            ];
            let words: Vec<String> = facts.into_iter().flatten().map(text::inline).collect();
            let start = event.occurrence_id.as_ref().unwrap_or(&event.start);
            lines.push(Line::new(words.join(" · ")).linked(links::event(site, &event.uid, Some(&event.feed), start)));
            let notes = self.pages.iter().filter(|page| page.event_uids.contains(&event.uid));
            lines.extend(
                notes.map(|page| Line::new(format!("↳ Notes: {}", text::inline(&page.title))).linked(page.url.clone())),
            );
        }
        (!lines.is_empty()).then(|| Section { heading: Some("Calendar".to_owned()), lines })
    }

    fn clash(&self, clash: &Clash) -> Line {
        let titles: Vec<String> = clash.titles.iter().map(|title| text::inline(title)).collect();
        Line::new(format!("{} · {}", self.short(&clash.when), titles.join(" and ")))
    }

    fn task(&self, task: &Task, site: &str) -> Line {
        let when = task.when.as_deref().map(|when| self.short(when)).and_then(text::non_empty);
        let words: Vec<String> = [text::inline(&task.title)].into_iter().chain(when).collect();
        Line::new(words.join(" · ")).linked(links::task(site, task.id))
    }
}

type Absences = Arc<Vec<(Arc<Person>, Absence)>>;

pub struct Briefing {
    pub title: String,
    pub sections: Vec<Section>,
}

pub struct Briefer {
    registry: Registry,
    /// With the time at which they were read, by both clocks. Every caller may see them all.
    absences: Mutex<Option<(Instant, i64, Absences)>>,
}

impl Briefer {
    pub fn new(registry: Registry) -> Self {
        Self { registry, absences: Mutex::default() }
    }

    /// Those that overlap today, in whatever zone.
    async fn absences(&self, views: &Views) -> Result<Absences> {
        let (mut slot, now) = (self.absences.lock().await, time::now_seconds());
        if let Some((read_at, second, known)) = &*slot
            && read_at.elapsed() < ABSENCES_KEPT
            && now.abs_diff(*second) < 2 * ABSENCES_KEPT.as_secs()
        {
            return Ok(known.clone());
        }
        let directory = views.directory().await?;
        let found = views.absences(directory.all(), (now - 2 * DAY, now + 2 * DAY)).await?;
        let of_each = directory.all().iter().zip(found);
        let all = of_each.flat_map(|(person, own)| own.into_iter().map(|absence| (person.clone(), absence)));
        Ok(slot.insert((Instant::now(), now, Arc::new(all.collect()))).2.clone())
    }

    /// Whether the caller is away for all of today's working time.
    pub async fn is_away(&self, views: &Views) -> Result<bool> {
        let Some(person) = &views.viewer.person else { return Ok(false) };
        let working_time = person.working_time(time::now(&views.zone).date());
        let absences = self.absences(views).await?;
        Ok(absences.iter().any(|(whose, absence)| whose.email == person.email && absence.covers(working_time)))
    }

    async fn who_is_away(&self, views: &Views) -> Result<Vec<Line>> {
        let today = time::now(&views.zone).date();
        // An absence of whole days lies by its own person's clock.
        let is_today = |(person, absence): &&(Arc<Person>, Absence)| {
            let day = Window::days(When::Day(today), 1, &person.zone);
            Some(person.email.as_str()) != views.viewer.email() && absence.overlaps((day.from, day.to))
        };
        let line = |(person, absence): &(Arc<Person>, Absence)| {
            Line::new(format!("{} · {}", person.profile.name, absence.when))
        };
        Ok(self.absences(views).await?.iter().filter(is_today).map(line).collect())
    }

    /// Today's, as things stand now.
    pub async fn write(&self, views: &Views) -> Result<Briefing> {
        let caller = Caller::new(views.recipient().to_owned(), "routine", Scope::Read);
        // Somebody who has linked no wiki account need not be told so every morning.
        let has_pages = views.viewer.person.as_ref().is_none_or(|person| person.wiki_account.is_some());
        let found = self.registry.call_for_tree(&caller, "get_briefing", json!({ "pages": has_pages })).await?;
        let mut day: Day = serde_json::from_value(found)?;
        day.events.retain(|event| event.response.as_deref() != Some("declined"));
        let mut seen = HashSet::new();
        day.events.retain(|event| seen.insert((event.uid.clone(), event.start.clone(), event.title.clone())));

        let unread = views.inbox().waiting().await?;
        let mut waiting: Vec<Line> =
            unread.items.into_iter().map(|Shown { entry, .. }| Line::new(entry.summary).linked(entry.url)).collect();
        let site = views.public_url();
        if unread.next.is_some() {
            waiting.truncate(MOST_LISTED - 1);
            waiting.push(Line::new("and more in your inbox").linked(links::view(&site, "inbox")));
        }
        let tasks = |tasks: &[Task]| tasks.iter().map(|task| day.task(task, &site)).collect();
        let lists = [
            ("Clashes", day.clashes.iter().map(|clash| day.clash(clash)).collect()),
            ("Due today", tasks(&day.tasks)),
            ("Overdue", tasks(&day.overdue)),
            ("For today's meetings", tasks(&day.meeting_tasks)),
            ("Your checkboxes", day.checkboxes()),
            ("Waiting for you", waiting),
            ("Away", self.who_is_away(views).await?),
            ("This may be incomplete", day.warnings.iter().chain(&unread.warnings).map(Line::new).collect()),
        ];
        let lists = lists.into_iter().filter_map(|(heading, lines)| Section::listing(Some(heading), lines));
        Ok(Briefing { title: day.title(), sections: day.meetings(&site).into_iter().chain(lists).collect() })
    }
}
