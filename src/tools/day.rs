//! Tools that look at one day across calendars, tasks and the wiki.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use jiff::{civil::Date, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    calendar::{self, AbsentGuest, Clash, Event, Naming, Placed, Which},
    error::{Kind, Result},
    registry::Context,
    tasks::{Filter, Status, Task},
    text,
    time::{self, Origin, Phrase, When, Window},
    views::Todo,
    wiki::{Found, Wiki},
};

const MOST_EVENTS: usize = 100;
const MOST_MEETING_TASKS: usize = 50;
const MOST_TODOS: usize = 10;

/// The calendar's part of the answer never waits long for the wiki, or fails with it.
const WIKI_PATIENCE: Duration = Duration::from_secs(3);

/// Pages are looked for only for a day's first events, since each costs DocMost a few requests.
const MOST_WITH_PAGES: usize = 12;

/// Get today's events, with the tasks that are due or overdue, and the time now.
#[derive(Deserialize, JsonSchema)]
pub struct Today {
    /// IANA zone. Default: the user's.
    timezone: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Day {
    date: String,
    when: String,
    now: String,
    events: Vec<Event>,
    /// Open tasks due on this day.
    tasks: Vec<Task>,
    /// Open tasks due before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    overdue: Vec<Task>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// The day as it is shown, and all its events, which may be more than that.
async fn day(cx: &Context, date: Date, zone: &TimeZone) -> Result<(Day, Vec<Placed>)> {
    let window = Window::days(When::Day(date), 1, zone);
    let (events, mut warnings) = cx.calendar.all_in(&window).await?;
    let (tasks, overdue, is_cut) =
        if cx.may_show("list_tasks") { cx.tasks.due(date, zone).await? } else { Default::default() };
    warnings.extend(
        (events.len() > MOST_EVENTS).then(|| {
            format!("only the first {MOST_EVENTS} of {} events are shown; `list_events` has all", events.len())
        }),
    );
    warnings.extend(is_cut.then(|| "more tasks are due; `list_tasks` has all".to_owned()));
    let shown = events.iter().take(MOST_EVENTS).map(|event| event.clone().show(zone)).collect();
    let now = time::recorded(time::now_millis() / 60_000 * 60_000, zone);
    Ok((
        Day { date: date.to_string(), when: time::day_label(date), now, events: shown, tasks, overdue, warnings },
        events,
    ))
}

pub async fn today(cx: Context, args: Today) -> Result<Day> {
    let zone = cx.zone(args.timezone.as_deref())?;
    Ok(day(&cx, time::now(&zone).date(), &zone).await?.0)
}

/// Get a day's briefing: events, clashes, due and overdue tasks, your checkboxes, and its events' tasks and wiki pages.
#[derive(Deserialize, JsonSchema)]
pub struct GetBriefing {
    /// A date or a phrase such as `tomorrow`. Default: today.
    day: Option<String>,
    /// False leaves the wiki out.
    pages: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Briefing {
    #[serde(flatten)]
    day: Day,
    clashes: Vec<Clash>,
    /// Open tasks with no due date that are linked to the day's events.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    meeting_tasks: Vec<Task>,
    /// Colleagues who are away during a meeting with them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    away: Vec<AbsentGuest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pages: Vec<Related>,
    /// Open checkboxes in the wiki that mention you.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    todos: Vec<Todo>,
}

#[derive(Serialize, JsonSchema)]
struct Related {
    /// The title of the event that led to this page.
    event: String,
    /// Which of the events with that title.
    event_uids: Vec<String>,
    #[serde(flatten)]
    page: Found,
}

pub async fn briefing(cx: Context, args: GetBriefing) -> Result<Briefing> {
    let date = When::parse_nearest("day", args.day.as_deref().unwrap_or("today"), &cx.zone)?.day(&cx.zone);
    let (mut day, events) = day(&cx, date, &cx.zone).await?;
    let window = Window::days(When::Day(date), 1, &cx.zone);
    let (clashes, cuts) = calendar::clashes(&events, &window);
    day.warnings.extend(cuts);
    let away = cx.calendar.absent_guests(&events, &window).await?;
    let meeting_tasks = meeting_tasks(&cx, &mut day).await?;
    let (mut pages, mut todos) = (Vec::<Related>::new(), vec![]);
    let wants_pages = cx.has_wiki() && args.pages != Some(false) && cx.may_show("docmost_search");
    let wiki = wants_pages.then(|| cx.wiki()).transpose().unwrap_or_else(|error| {
        day.warnings.push(format!("related wiki pages are missing: {error}"));
        None
    });
    if let Some(wiki) = wiki {
        let events = &day.events[..day.events.len().min(MOST_WITH_PAGES)];
        let searches = join_all(events.iter().map(|event| related(&cx, &wiki, event, date)));
        let searched;
        (searched, todos) =
            tokio::join!(tokio::time::timeout(WIKI_PATIENCE, searches), own_todos(&cx, &mut day.warnings));
        let mut problem = searched.is_err().then(|| "DocMost did not answer in time".to_owned());
        for (event, found) in events.iter().zip(searched.unwrap_or_default()) {
            for page in found.inspect_err(|error| problem = Some(error.message.clone())).unwrap_or_default() {
                let is_same = |known: &&mut Related| known.event == event.title && known.page.page_id == page.page_id;
                match pages.iter_mut().find(is_same) {
                    Some(known) if known.event_uids.contains(&event.uid) => {}
                    Some(known) => known.event_uids.push(event.uid.clone()),
                    None => {
                        pages.push(Related { event: event.title.clone(), event_uids: vec![event.uid.clone()], page })
                    }
                }
            }
        }
        day.warnings
            .extend(problem.map(|problem| format!("related wiki pages are missing: {}", text::clip(&problem, 200))));
    }
    Ok(Briefing { day, clashes, meeting_tasks, away, pages, todos })
}

async fn own_todos(cx: &Context, warnings: &mut Vec<String>) -> Vec<Todo> {
    if !cx.may_show("docmost_list_todos") || !cx.wiki().is_ok_and(|wiki| wiki.index_name().is_some()) {
        return vec![];
    }
    let listed = tokio::time::timeout(WIKI_PATIENCE, cx.checkboxes().own(MOST_TODOS)).await;
    match listed.unwrap_or_else(|_| Err(Kind::Upstream.error("DocMost did not answer in time"))) {
        Ok(listed) => {
            let cut =
                listed.next_cursor.map(|_| "you have more open checkboxes; `docmost_list_todos` has all".to_owned());
            warnings.extend(listed.warnings.into_iter().chain(cut));
            listed.todos
        }
        Err(error) => {
            warnings.push(format!("your checkboxes are missing: {}", text::clip(&error.message, 200)));
            vec![]
        }
    }
}

async fn meeting_tasks(cx: &Context, day: &mut Day) -> Result<Vec<Task>> {
    if day.events.is_empty() || !cx.may_show("list_tasks") {
        return Ok(vec![]);
    }
    let event_uids = day.events.iter().map(|event| event.uid.clone()).collect();
    let filter = Filter { statuses: Status::OPEN.to_vec(), event_uids, undated_only: true, ..Filter::default() };
    let listing = cx.tasks.list(&filter, MOST_MEETING_TASKS, None, false).await?;
    let cut = "more tasks are linked to these events; `list_tasks` has all";
    day.warnings.extend(listing.next_cursor.map(|_| cut.to_owned()));
    Ok(listing.tasks)
}

async fn related(cx: &Context, wiki: &Arc<Wiki>, event: &Event, date: Date) -> Result<Vec<Found>> {
    let which = Which::Named(Naming::parse("start", event.occurrence_id.as_ref().unwrap_or(&event.start), &cx.zone)?);
    let full = cx.calendar.find("uid", &event.uid, std::slice::from_ref(&event.feed), which, &cx.zone).await;
    let description = full.ok().and_then(|full| full.description);
    let details: Vec<&str> =
        [&description, &event.url, &event.location].into_iter().flatten().map(String::as_str).collect();
    wiki.related(&event.title, &details.join("\n"), date, &cx.zone).await
}

/// Turn an English phrase such as `next friday 3pm` into a date or an instant. With no text, give the time now and
/// who the user is.
#[derive(Deserialize, JsonSchema)]
pub struct Resolve {
    text: Option<String>,
    /// The day to count from: for a phrase in notes or a comment, their date. Default: now.
    relative_to: Option<String>,
    /// IANA zone. Default: the user's.
    timezone: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Resolved {
    /// A date when `all_day`, else RFC 3339.
    value: String,
    all_day: bool,
    when: String,
    timezone: String,
    /// With no `text`, the person who asks.
    user: Option<User>,
}

#[derive(Serialize, JsonSchema)]
struct User {
    name: String,
    email: String,
}

pub async fn resolve(cx: Context, args: Resolve) -> Result<Resolved> {
    let zone = cx.zone(args.timezone.as_deref())?;
    let origin = match &args.relative_to {
        Some(text) => Origin::At(When::parse_nearest("relative_to", text, &zone)?),
        None => Origin::Now,
    };
    let when = Phrase { field: "text", text: args.text.as_deref().unwrap_or("now"), zone: &zone }.read(origin)?;
    let person = cx.viewer.person.as_ref().filter(|_| args.text.is_none());
    Ok(Resolved {
        user: person.map(|person| User { name: person.profile.name.clone(), email: person.email.clone() }),
        value: when.value(&zone),
        all_day: matches!(when, When::Day(_)),
        when: when.label(&zone),
        timezone: time::zone_name(&zone).to_owned(),
    })
}
