//! Tools that change tasks, one or several at a time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    calendar::Which,
    changes::Preview,
    docmost::page_key,
    error::{Error, Kind, Result},
    registry::Context,
    tasks::{Edit, Field, Priority, Status, Task, TaskRequest, UNTIL, put_off_to},
    time::{self, Phrase, When},
};

/// The fields that creating and updating share.
#[derive(Deserialize, JsonSchema)]
struct Fields {
    #[schemars(length(max = 100_000))]
    description: Option<String>,
    priority: Option<Priority>,
    /// A date, RFC 3339, or a phrase such as `next friday` or `tomorrow 9am`.
    due: Option<String>,
    /// When to remind its assignee, else its creator: a time, or such as `1 hour before`.
    remind_at: Option<String>,
    /// A label that groups tasks, such as `Hiring`.
    #[schemars(length(max = 100))]
    area: Option<String>,
    /// Makes it a habit: `daily`, `weekdays`, `every 2 weeks`, `every mon and thu`, `monthly on 15`, or an RRULE.
    repeat: Option<String>,
    /// The event that it belongs to.
    event_uid: Option<String>,
    /// The wiki page that it belongs to: its id, slug or URL.
    page_id: Option<String>,
    /// An email, a name or `me`.
    assignee: Option<String>,
    /// Only its creator and assignee see it.
    private: Option<bool>,
}

/// Requests whose links have been checked, with what could not be.
#[derive(Default)]
struct Checked {
    requests: Vec<TaskRequest>,
    warnings: Vec<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Batch {
    tasks: Vec<Task>,
    /// What `undo` takes to reverse all of them.
    change_id: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Checked {
    async fn write_all(mut self, cx: &Context) -> Result<Batch> {
        let is_deletion = matches!(self.requests[..], [TaskRequest::Delete(_)]);
        let mut tasks = cx.tasks.write(&cx.actor, self.requests).await?;
        if !is_deletion && let Err(error) = cx.warn_of_absences(&mut tasks).await {
            self.warnings.push(format!("absences were not checked: {error}"));
        }
        let change_id = tasks.iter_mut().filter_map(|task| task.change_id.take()).last();
        Ok(Batch { tasks, change_id, warnings: self.warnings })
    }

    async fn write_one(self, cx: &Context) -> Result<Task> {
        let Batch { mut tasks, change_id, warnings } = self.write_all(cx).await?;
        let mut task = tasks.pop().ok_or_else(|| Error::internal("a write gave no task"))?;
        task.change_id = change_id;
        task.warnings.extend(warnings);
        Ok(task)
    }

    /// With `pins_due`, the call has one `due` and one `remind_at`, which are fixed at what they mean now.
    async fn preview(self, cx: &Context, pins_due: bool) -> Result<Preview> {
        let due = match self.requests.first().filter(|_| pins_due) {
            Some(TaskRequest::Create(Edit { due: Some(text), .. })) => {
                Some(When::parse("due", text, &cx.zone)?.value(&cx.zone))
            }
            Some(TaskRequest::Update(_, Edit { due: Some(text), .. })) => {
                Phrase { field: "due", text, zone: &cx.zone }.pinned(When::parse("due", text, &cx.zone)?)
            }
            _ => None,
        };
        // A habit that is also marked as done shows the reminder of its next turn, which is not the one that was named.
        let reminder = match self.requests.first().filter(|_| pins_due) {
            Some(TaskRequest::Create(edit) | TaskRequest::Update(_, edit)) if edit.status != Some(Status::Done) => {
                edit.remind_at.clone()
            }
            _ => None,
        };
        let (mut preview, mut tasks) = cx.tasks.preview(&cx.actor, self.requests).await?;
        if let Some((said, at)) = reminder.zip(tasks.first().and_then(|task| task.remind_at.clone()))
            && tasks.iter().all(|task| task.remind_at.as_ref() == Some(&at))
        {
            // An instant by itself would move all of a habit's turns.
            preview = preview.pin("remind_at", if put_off_to(&said).is_some() { format!("{UNTIL}{at}") } else { at });
        }
        cx.warn_of_absences(&mut tasks).await?;
        preview.warnings.extend(tasks.into_iter().flat_map(|task| task.warnings).chain(self.warnings));
        Ok(due.into_iter().fold(preview, |preview, due| preview.pin("due", due)))
    }
}

/// A link to nothing is a wrong argument, and not a missing task.
fn as_argument(error: Error) -> Error {
    if error.kind == Kind::NotFound { Error { kind: Kind::Invalid, ..error } } else { error }
}

/// The page's own id. Tasks must work while the wiki does not, so then the link is kept with a warning.
async fn checked_page(cx: &Context, reference: String, warnings: &mut Vec<String>) -> Result<String> {
    match async { cx.wiki()?.page_keys(&reference).await }.await {
        Ok([id, _]) => Ok(id),
        Err(error) if matches!(error.kind, Kind::Upstream | Kind::RateLimited | Kind::Unavailable) => {
            warnings.push(format!("`page_id` was stored unchecked: {error}"));
            Ok(if cx.has_wiki() { page_key(&reference).to_owned() } else { reference })
        }
        Err(error) => Err(as_argument(error)),
    }
}

/// The title that a task keeps of its event. Everybody may come to see a task, so it keeps none from a private calendar.
async fn event_title(cx: &Context, uid: &str) -> Result<String> {
    // A command can share the daemon's database without having its feeds, and then cannot check.
    if !cx.calendar.has_feeds() {
        return Ok(String::new());
    }
    let next = Which::Nearest(time::now_millis() / 1000);
    let event = cx.calendar.find("event_uid", uid, &[], next, &cx.zone).await.map_err(as_argument)?.event;
    Ok(if cx.calendar.is_shared(&event.feed) { event.title } else { String::new() })
}

impl Fields {
    async fn check(self, cx: &Context, warnings: &mut Vec<String>) -> Result<Edit> {
        let Self { description, priority, due, remind_at, area, repeat, private, .. } = self;
        // It is read again when the task is at hand. An error here can still say which item of a list has it.
        due.as_ref().map(|text| When::parse("due", text, &cx.zone)).transpose()?;
        let mut edit = Edit { description, priority, due, remind_at, area, repeat, private, ..Edit::default() };
        if let Some(uid) = self.event_uid {
            let title = event_title(cx, &uid).await?;
            edit.event = Some((uid, title));
        }
        if let Some(reference) = self.page_id {
            edit.page_id = Some(checked_page(cx, reference, warnings).await?);
        }
        if let Some(name) = self.assignee {
            edit.assignee = Some(cx.person("assignee", &name).await?.email.clone());
        }
        Ok(edit)
    }
}

/// Create a task, or with `repeat` a habit.
#[derive(Deserialize, JsonSchema)]
pub struct Create {
    #[schemars(length(min = 1, max = 500))]
    title: String,
    #[serde(flatten)]
    fields: Fields,
}

impl Create {
    async fn add_to(self, mut checked: Checked, cx: &Context) -> Result<Checked> {
        let edit = self.fields.check(cx, &mut checked.warnings).await?;
        checked.requests.push(TaskRequest::Create(Edit { title: Some(self.title), ..edit }));
        Ok(checked)
    }
}

pub async fn create(cx: Context, args: Create) -> Result<Task> {
    args.add_to(Checked::default(), &cx).await?.write_one(&cx).await
}

pub async fn preview_create(cx: Context, args: Create) -> Result<Preview> {
    args.add_to(Checked::default(), &cx).await?.preview(&cx, true).await
}

/// Create several tasks: all or none, and undone as one.
#[derive(Deserialize, JsonSchema)]
pub struct CreateMany {
    /// Each with the fields of `create_task`.
    #[schemars(transform = without_descriptions)]
    tasks: Vec<Create>,
}

/// A model has read what the fields mean in `create_task`, and pays for every byte.
fn without_descriptions(schema: &mut schemars::Schema) {
    let mut strip =
        schemars::transform::RecursiveTransform(|inner: &mut schemars::Schema| _ = inner.remove("description"));
    schemars::transform::transform_subschemas(&mut strip, schema);
}

impl CreateMany {
    async fn check(self, cx: &Context) -> Result<Checked> {
        if self.tasks.is_empty() {
            return Err(Error::field("tasks", "give at least one"));
        }
        let mut checked = Checked::default();
        for (at, task) in self.tasks.into_iter().enumerate() {
            checked = task.add_to(checked, cx).await.map_err(|error| error.in_item("tasks", at))?;
        }
        Ok(checked)
    }
}

pub async fn create_many(cx: Context, args: CreateMany) -> Result<Batch> {
    args.check(&cx).await?.write_all(&cx).await
}

pub async fn preview_create_many(cx: Context, args: CreateMany) -> Result<Preview> {
    args.check(&cx).await?.preview(&cx, false).await
}

/// What an update can set beyond [`Fields`].
#[derive(Deserialize, JsonSchema)]
struct Changes {
    #[schemars(length(min = 1, max = 500))]
    title: Option<String>,
    status: Option<Status>,
    #[serde(flatten)]
    fields: Fields,
    #[serde(default)]
    clear: Vec<Field>,
}

impl Changes {
    async fn check(self, cx: &Context, ids: &[i64]) -> Result<Checked> {
        let mut checked = Checked::default();
        let edit = self.fields.check(cx, &mut checked.warnings).await?;
        let edit = Edit { title: self.title, status: self.status, clear: self.clear, ..edit };
        for (at, id) in ids.iter().enumerate() {
            checked.requests.extend((!ids[..at].contains(id)).then(|| TaskRequest::Update(*id, edit.clone())));
        }
        if ids.is_empty() { Err(Error::field("ids", "give at least one")) } else { Ok(checked) }
    }
}

/// Change a task's fields, which are as in `create_task`; `clear` empties some. A time alone keeps the due day, and a day
/// in words the time. Marking a habit `done` logs today and moves `due` on.
#[derive(Deserialize, JsonSchema)]
#[schemars(transform = without_descriptions)]
pub struct Update {
    id: i64,
    #[serde(flatten)]
    changes: Changes,
}

pub async fn update(cx: Context, args: Update) -> Result<Task> {
    args.changes.check(&cx, &[args.id]).await?.write_one(&cx).await
}

pub async fn preview_update(cx: Context, args: Update) -> Result<Preview> {
    args.changes.check(&cx, &[args.id]).await?.preview(&cx, true).await
}

/// Set the same fields, as in `update_task`, on several tasks: all or none, and undone as one.
#[derive(Deserialize, JsonSchema)]
#[schemars(transform = without_descriptions)]
pub struct UpdateMany {
    ids: Vec<i64>,
    #[serde(flatten)]
    changes: Changes,
}

pub async fn update_many(cx: Context, args: UpdateMany) -> Result<Batch> {
    args.changes.check(&cx, &args.ids).await?.write_all(&cx).await
}

pub async fn preview_update_many(cx: Context, args: UpdateMany) -> Result<Preview> {
    args.changes.check(&cx, &args.ids).await?.preview(&cx, true).await
}

/// Delete a task. `undo` brings it back.
#[derive(Deserialize, JsonSchema)]
pub struct Delete {
    id: i64,
}

pub async fn delete(cx: Context, args: Delete) -> Result<Task> {
    Checked { requests: vec![TaskRequest::Delete(args.id)], warnings: vec![] }.write_one(&cx).await
}

pub async fn preview_delete(cx: Context, args: Delete) -> Result<Preview> {
    Ok(cx.tasks.preview(&cx.actor, vec![TaskRequest::Delete(args.id)]).await?.0)
}
