//! Tools for events and feeds.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{
    calendar::{Event, FeedReport, FullEvent, Naming, NearMiss, Question, Slot, Totals, Wanted, Which},
    changes::{Preview, Reach},
    error::{Error, Result},
    people::{email, is_an_address},
    registry::{Context, to_output},
    tasks::{Filter, Task},
    time::{self, Length, When, Window},
};

/// List calendar events in a window, with repeating events expanded. By default, seven days from the start of today.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// The window's length, without `to`.
    #[schemars(range(min = 1))]
    days: Option<i64>,
    /// Start: a date, RFC 3339 or a phrase. Alone, a period such as `november` or `this afternoon` covers itself.
    from: Option<String>,
    /// End, not included. A date means its first moment.
    to: Option<String>,
    /// Default: your own calendars.
    feed: Option<String>,
    /// A colleague's time instead: an email or name.
    person: Option<String>,
    /// IANA zone to read and show times in. Default: the user's.
    timezone: Option<String>,
    /// Default 50.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    cursor: Option<String>,
    /// In place of the list: the count and busy minutes by week, calendar and title. Use it for any sum.
    totals: Option<bool>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Events {
    from: Option<String>,
    to: Option<String>,
    /// Left out with `totals`.
    #[schemars(with = "Option<Vec<Event>>")]
    events: Option<Arc<RawValue>>,
    totals: Option<Totals>,
    next_cursor: Option<String>,
    /// Why events may be missing or out of date.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub async fn list(cx: Context, args: List) -> Result<Events> {
    let zone = cx.zone(args.timezone.as_deref())?;
    let range = [args.from.as_deref(), args.to.as_deref()];
    let today = When::Day(time::now(&zone).date());
    let length = args.days.map_or(Length::PeriodOr(7), Length::Days);
    let window = Window::parse(range, today, length, &zone, cx.limits().window_years)?;
    let question = match args.totals {
        Some(true) => Question::for_totals(&window),
        _ => Question::new(&window, args.limit.unwrap_or(50), args.cursor.as_deref())?,
    };
    let colleague = match &args.person {
        Some(name) => Some(cx.person("person", name).await?).filter(|person| cx.viewer.email() != Some(&person.email)),
        None => None,
    };
    let mut page = match colleague {
        Some(_) if args.feed.is_some() => return Err(Error::field("person", "give it or `feed`, and not both")),
        Some(colleague) => cx.calendar.list_of(&colleague, question).await?,
        None => cx.calendar.list(question, args.feed.as_slice()).await?,
    };
    let [from, to] = [window.from, window.to].map(|edge| Some(time::rfc3339(edge, &zone)));
    page.warnings.extend(page.totals.iter().flat_map(|totals| totals.warnings.clone()));
    let events = page.totals.is_none().then_some(page.events);
    Ok(Events { from, to, events, totals: page.totals, next_cursor: page.next_cursor, warnings: page.warnings })
}

/// Get one event in full: description, people, meeting link, next occurrences and linked tasks.
#[derive(Deserialize, JsonSchema)]
pub struct Get {
    /// From `list_events` or `search_events`.
    uid: String,
    /// Which occurrence of a series: its `start`, day or `occurrence_id`. They can differ in agenda and people. Default: the next.
    start: Option<String>,
    /// Which feed, when several have the uid.
    feed: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct EventWithTasks {
    #[serde(flatten)]
    event: FullEvent,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tasks: Vec<Task>,
}

pub async fn get(cx: Context, args: Get) -> Result<EventWithTasks> {
    let which = match &args.start {
        Some(text) => Which::Named(Naming::parse("start", text, &cx.zone)?),
        None => Which::Nearest(time::now_millis() / 1000),
    };
    let event = cx.calendar.find("uid", &args.uid, args.feed.as_slice(), which, &cx.zone).await?;
    let mut tasks = vec![];
    if cx.may_show("list_tasks") {
        tasks = cx.tasks.blocked_by(&args.uid).await?;
        let linked = Filter { event_uids: vec![args.uid], ..Filter::default() };
        tasks.extend(cx.tasks.list(&linked, 50, None, false).await?.tasks);
    }
    Ok(EventWithTasks { event, tasks })
}

/// Search events by words in their title, description, location or people, ignoring case and accents.
/// A series appears once, at its next occurrence or else its last.
#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// Every word must occur.
    query: String,
    /// A date, RFC 3339 or a phrase. Default: any time.
    from: Option<String>,
    /// End, not included.
    to: Option<String>,
    /// Default 20.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
}

pub async fn search(cx: Context, args: Search) -> Result<Events> {
    let (range, zone) = ([args.from.as_deref(), args.to.as_deref()], &cx.zone);
    let edge = |field, text| Ok::<_, Error>(When::parse_nearest(field, text, zone)?.start(zone));
    let always = Window::all_time(zone);
    let window = match range {
        [None, None] => always,
        [None, Some(to)] => Window { to: edge("to", to)?, ..always },
        [Some(from), None] => match Window::of_period(from, zone) {
            Some(period) => period,
            None => Window { from: edge("from", from)?, ..always },
        },
        [Some(_), Some(_)] => Window::parse(range, When::At(0), Length::Days(0), zone, cx.limits().window_years)?,
    };
    let (events, has_more, mut warnings) = cx.calendar.search(&args.query, &window, args.limit.unwrap_or(20)).await?;
    warnings.extend(has_more.then(|| "more events match; add words, narrow the window or raise `limit`".to_owned()));
    let from = (window.from > time::EARLIEST).then(|| time::rfc3339(window.from, zone));
    let to = (window.to < time::LATEST).then(|| time::rfc3339(window.to, zone));
    Ok(Events { from, to, events: Some(to_output(&events)?.into()), totals: None, next_cursor: None, warnings })
}

/// Find free time within working hours. Events that are cancelled, declined or marked free do not block.
#[derive(Deserialize, JsonSchema)]
pub struct FreeTime {
    /// The shortest gap wanted.
    #[schemars(range(min = 1, max = 44640))]
    duration_minutes: i64,
    /// A date, RFC 3339 or a phrase. Default: now.
    from: Option<String>,
    /// End, not included. Default: the end of the period that `from` names, or seven days on.
    to: Option<String>,
    /// Others who must be free too, each in their own working hours: emails or names.
    #[serde(default)]
    people: Vec<String>,
    /// Time to keep clear around events.
    #[schemars(range(min = 0, max = 1440))]
    buffer_minutes: Option<i64>,
    /// The feeds that must all be free. Default: your own calendars.
    #[serde(default)]
    feeds: Vec<String>,
    /// Default: yours, or 09:00.
    work_start: Option<String>,
    /// Default: yours, or 17:00.
    work_end: Option<String>,
    /// Weekday names. Default: yours, or Monday to Friday.
    #[serde(default)]
    work_days: Vec<String>,
    /// IANA zone to read and show times in. Default: the user's.
    timezone: Option<String>,
    /// Default 20.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct Slots {
    from: String,
    to: String,
    /// Whole gaps, each at least as long as asked.
    slots: Vec<Slot>,
    /// When no slot suits all `people`: the times that come nearest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    near_misses: Vec<NearMiss>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

pub async fn free_time(cx: Context, args: FreeTime) -> Result<Slots> {
    let zone = cx.zone(args.timezone.as_deref())?;
    let soon = When::At((time::now_millis() / 300_000 + 1) * 300);
    let range = [args.from.as_deref(), args.to.as_deref()];
    let window = Window::parse(range, soon, Length::PeriodOr(7), &zone, cx.limits().window_years)?;
    let hours = cx.viewer.hours().with(args.work_start.as_deref(), args.work_end.as_deref(), &args.work_days)?;
    let has_hours = args.work_start.is_some() || args.work_end.is_some() || !args.work_days.is_empty();
    let (directory, mut people, mut outsiders) = (cx.directory().await?, vec![], vec![]);
    for name in &args.people {
        match directory.named("people", name, &cx.viewer) {
            Ok(person) => people.push(person),
            Err(_) if is_an_address(name) => outsiders.push(email("people", name)?),
            Err(error) => return Err(error),
        }
    }
    let wanted = Wanted {
        seconds: args.duration_minutes * 60,
        buffer: args.buffer_minutes.unwrap_or(0) * 60,
        limit: args.limit.unwrap_or(20),
        feeds: &args.feeds,
        hours: has_hours.then_some(hours),
        people: &people,
    };
    let crate::calendar::FreeTime { slots, near_misses, mut warnings } =
        cx.calendar.free_time(&window, &wanted).await?;
    let unchecked = |email| format!("{email} is not among the people here, so their time was not checked");
    warnings.extend(outsiders.into_iter().map(unchecked));
    let now = time::now_millis() / 1000;
    if (window.from + 60..window.to).contains(&now) {
        warnings.push(format!("slots before now, {}, have passed", time::rfc3339(now, &zone)));
    }
    Ok(Slots {
        from: time::rfc3339(window.from, &zone),
        to: time::rfc3339(window.to, &zone),
        slots,
        near_misses,
        warnings,
    })
}

/// Show each calendar feed's state, age, counts and last error, and whether it can be written to.
#[derive(Deserialize, JsonSchema)]
pub struct ListFeeds {
    feed: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Feeds {
    feeds: Vec<FeedReport>,
}

pub async fn feeds(cx: Context, args: ListFeeds) -> Result<Feeds> {
    Ok(Feeds { feeds: cx.calendar.reports(args.feed.as_slice(), true).await? })
}

/// Fetch the calendar feeds now, and show their state.
#[derive(Deserialize, JsonSchema)]
pub struct Refresh {
    feed: Option<String>,
}

pub async fn refresh(cx: Context, args: Refresh) -> Result<Feeds> {
    cx.calendar.refresh(args.feed.as_slice()).await?;
    Ok(Feeds { feeds: cx.calendar.renewed().await?.reports(args.feed.as_slice(), true).await? })
}

pub async fn preview_refresh(cx: Context, args: Refresh) -> Result<Preview> {
    let feeds = cx.calendar.reports(args.feed.as_slice(), false).await?;
    let names: Vec<String> = feeds.into_iter().map(|feed| feed.name).collect();
    Ok(Preview::new(format!("Fetch these feeds now: {}", names.join(", ")), None).reaching(Reach::wordless()))
}
