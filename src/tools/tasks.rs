//! Tools that read tasks, areas and habits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::past;
use crate::{
    calendar::{Event, Which},
    docmost::page_key,
    error::{Kind, Result},
    registry::Context,
    tasks::{Area, Filter, Priority, Status, Task, Whose},
    time::{self, When},
};

const MOST_SUBTASKS: usize = 100;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Open,
    Todo,
    InProgress,
    Done,
    Cancelled,
}

/// List tasks: open ones first, soonest due first.
#[derive(Deserialize, JsonSchema)]
pub struct List {
    /// `open` is `todo` or `in_progress`. Default: all.
    status: Option<Wanted>,
    priority: Option<Priority>,
    area: Option<String>,
    /// A date, RFC 3339 or a phrase; not included.
    due_before: Option<String>,
    event_uid: Option<String>,
    page_id: Option<String>,
    parent_id: Option<i64>,
    /// An email, a name, `me`, `none`, or `mine` as in the briefing.
    assignee: Option<String>,
    /// An email, a name or `me`.
    created_by: Option<String>,
    /// Only tasks done since this date or time.
    completed_after: Option<String>,
    updated_after: Option<String>,
    /// Words in the title, description or area.
    query: Option<String>,
    /// Default 50.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Tasks {
    due_before: Option<String>,
    completed_after: Option<String>,
    updated_after: Option<String>,
    tasks: Vec<Task>,
    next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// People who have left are found too, since their tasks stay.
async fn email(cx: &Context, field: &str, name: &str) -> Result<String> {
    Ok(cx.directory().await?.named_or_former(field, name, &cx.viewer)?.email.clone())
}

/// Says so where a filter by assignee leaves out tasks that the assignee counts as their own.
async fn left_out(cx: &Context, filter: Filter) -> Result<Option<String>> {
    let Whose::Assignee(email) = filter.whose.clone() else { return Ok(None) };
    let unassigned = Filter { whose: Whose::UnassignedFor(email.clone()), ..filter };
    let warning = format!(
        "this leaves out unassigned tasks that {email} has under `mine`: those that they or a service made; \
         `assignee: none` lists them, and `created_by` narrows that"
    );
    Ok(cx.tasks.list(&unassigned, 1, None, false).await?.tasks.first().map(|_| warning))
}

pub async fn list(cx: Context, args: List) -> Result<Tasks> {
    let statuses = match args.status {
        None => vec![],
        Some(Wanted::Open) => Status::OPEN.to_vec(),
        Some(Wanted::Todo) => vec![Status::Todo],
        Some(Wanted::InProgress) => vec![Status::InProgress],
        Some(Wanted::Done) => vec![Status::Done],
        Some(Wanted::Cancelled) => vec![Status::Cancelled],
    };
    let before = args
        .due_before
        .map(|text| When::parse_nearest("due_before", &text, &cx.zone))
        .transpose()?
        .map(|when| when.start(&cx.zone));
    let due_before = before.map(|before| (before, cx.zone.clone()));
    let since = |field, text: Option<String>| text.map(|text| Ok(past(field, &text, &cx)?.start(&cx.zone))).transpose();
    let completed_after: Result<Option<i64>> = since("completed_after", args.completed_after);
    let (completed_after, updated_after) = (completed_after?, since("updated_after", args.updated_after)?);
    let whose = match args.assignee.as_deref() {
        None => Whose::Anybody,
        Some("none") => Whose::Unassigned,
        Some("mine") => Whose::Own,
        Some(name) => Whose::Assignee(email(&cx, "assignee", name).await?),
    };
    let creator = match &args.created_by {
        Some(name) => Some(email(&cx, "created_by", name).await?),
        None => None,
    };
    let mut page_keys = None;
    if let Some(reference) = &args.page_id {
        let as_given = || [(); 2].map(|()| page_key(reference).to_owned());
        page_keys = Some(async { cx.wiki()?.page_keys(reference).await }.await.unwrap_or_else(|_| as_given()));
    }
    let filter = Filter {
        whose,
        creator,
        page_keys,
        completed_after,
        updated_after,
        parent_id: args.parent_id,
        statuses,
        priority: args.priority,
        area: args.area,
        due_before,
        event_uids: Vec::from_iter(args.event_uid),
        undated_only: false,
        query: args.query,
        habits_only: false,
    };
    let page = cx.tasks.list(&filter, args.limit.unwrap_or(50), args.cursor.as_deref(), false).await?;
    Ok(Tasks {
        due_before: before.map(|before| time::rfc3339(before, &cx.zone)),
        completed_after: completed_after.map(|after| time::rfc3339(after, &cx.zone)),
        updated_after: updated_after.map(|after| time::rfc3339(after, &cx.zone)),
        tasks: page.tasks,
        next_cursor: page.next_cursor,
        warnings: Vec::from_iter(left_out(&cx, filter).await?),
    })
}

/// Get one task in full, with its comments, subtasks and blocks of time.
#[derive(Deserialize, JsonSchema)]
pub struct Get {
    id: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskInFull {
    #[serde(flatten)]
    task: Task,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    subtasks: Vec<Task>,
    /// The events that were made as time for it, as far as you can see them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<Event>,
}

pub async fn get(cx: Context, args: Get) -> Result<TaskInFull> {
    let mut task = cx.tasks.get(args.id).await?;
    cx.warn_of_absences(std::slice::from_mut(&mut task)).await?;
    let subtasks =
        cx.tasks.list(&Filter { parent_id: Some(task.id), ..Filter::default() }, MOST_SUBTASKS, None, false).await?;
    task.warnings.extend(subtasks.next_cursor.map(|_| "it has more subtasks; `list_tasks` has all".to_owned()));
    let blocks = if cx.may_show("list_events") { blocks(&cx, &task).await? } else { vec![] };
    Ok(TaskInFull { task, subtasks: subtasks.tasks, blocks })
}

/// Each as it is now, in the order of time. A series is shown at its next date.
async fn blocks(cx: &Context, task: &Task) -> Result<Vec<Event>> {
    let mut blocks = vec![];
    for uid in cx.tasks.blocks(task).await? {
        match cx.calendar.find("uid", &uid, &[], Which::Nearest(time::now_seconds()), &cx.zone).await {
            Err(error) if matches!(error.kind, Kind::NotFound | Kind::Unavailable) => {}
            found => blocks.push(found?.event),
        }
    }
    blocks.sort_by(|a, b| a.start.cmp(&b.start));
    Ok(blocks)
}

/// List the tasks' areas, with their counts.
#[derive(Deserialize, JsonSchema)]
pub struct ListAreas {}

#[derive(Serialize, JsonSchema)]
pub struct Areas {
    areas: Vec<Area>,
}

pub async fn areas(cx: Context, _: ListAreas) -> Result<Areas> {
    Ok(Areas { areas: cx.tasks.areas().await? })
}

/// List the open habits with their streaks.
#[derive(Deserialize, JsonSchema)]
pub struct ListHabits {
    cursor: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Habits {
    habits: Vec<Task>,
    next_cursor: Option<String>,
}

pub async fn habits(cx: Context, args: ListHabits) -> Result<Habits> {
    let filter = Filter { statuses: Status::OPEN.to_vec(), habits_only: true, ..Filter::default() };
    let page = cx.tasks.list(&filter, 100, args.cursor.as_deref(), false).await?;
    Ok(Habits { habits: page.tasks, next_cursor: page.next_cursor })
}
