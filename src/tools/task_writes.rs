//! Tools that change tasks, one or several at a time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::without_descriptions;
use crate::{
    calendar::Which,
    changes::Preview,
    docmost::page_key,
    error::{Error, Kind, Result},
    registry::Context,
    tasks::{Edit, Field, NewComment, Priority, Status, Task, TaskRequest, UNTIL, put_off_to},
    text::{
        mentions::{self, Member},
        quote,
    },
    time::{self, Phrase, When},
    views::Checkboxes,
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
    event_uid: Option<String>,
    /// A wiki page's id, slug or URL.
    page_id: Option<String>,
    /// An email, a name or `me`.
    assignee: Option<String>,
    /// Only its creator and assignee see it.
    private: Option<bool>,
    /// Makes it a subtask.
    parent_id: Option<i64>,
}

/// Requests whose links have been checked, with what could not be.
#[derive(Default)]
struct Checked {
    requests: Vec<TaskRequest>,
    warnings: Vec<String>,
    /// For a preview: whom they show what a restricted page says.
    cautions: Vec<String>,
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
        let is_deletion = matches!(self.requests[..], [.., TaskRequest::Delete(_)]);
        let (mut tasks, needless) = cx.tasks.write_with_warnings(&cx.actor, self.requests).await?;
        self.warnings.extend(needless);
        cx.checkboxes().follow_tasks(&mut tasks).await;
        if !is_deletion && let Err(error) = cx.warn_of_absences(&mut tasks).await {
            self.warnings.push(format!("absences were not checked: {error}"));
        }
        let change_id = tasks.iter_mut().filter_map(|task| task.change_id.take()).last();
        Ok(Batch { tasks, change_id, warnings: self.warnings })
    }

    async fn write_one(self, cx: &Context) -> Result<Task> {
        let Batch { mut tasks, change_id, warnings } = self.write_all(cx).await?;
        let mut task = tasks.pop().ok_or_else(|| Kind::Conflict.error(warnings.join("; ")))?;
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
        preview.reach.cautions.extend(self.cautions);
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
        let Self { description, priority, due, remind_at, area, repeat, private, parent_id, .. } = self;
        // It is read again when the task is at hand. An error here can still say which item of a list has it.
        due.as_ref().map(|text| When::parse("due", text, &cx.zone)).transpose()?;
        let mut edit =
            Edit { description, priority, due, remind_at, area, repeat, private, parent_id, ..Edit::default() };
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
    title: Option<String>,
    /// A wiki checkbox: ticking either ticks the other. It gives the default `title` and `assignee`.
    todo_id: Option<String>,
    #[serde(flatten)]
    fields: Fields,
}

impl Create {
    async fn add_to(self, mut checked: Checked, cx: &Context, checkboxes: &mut Checkboxes<'_>) -> Result<Checked> {
        let mut edit = Edit { title: self.title, ..self.fields.check(cx, &mut checked.warnings).await? };
        let has_a_named_assignee = edit.assignee.is_some();
        if let Some(todo_id) = &self.todo_id {
            checked.warnings.extend(checkboxes.link(todo_id, &mut edit).await?);
        }
        let title = edit.title.as_ref().ok_or_else(|| Error::field("title", "is required"))?;
        if edit.checkbox.as_ref().is_some_and(|new| new.is_restricted && new.holder.is_none()) {
            let reader = match edit.private {
                Some(false) => Some("everyone"),
                _ => edit.assignee.as_deref().filter(|email| has_a_named_assignee && cx.viewer.email() != Some(email)),
            };
            let caution = |reader| format!("It lets {reader} see {}, from a restricted page.", quote(title));
            checked.cautions.extend(reader.map(caution));
        }
        checked.requests.push(TaskRequest::Create(edit));
        Ok(checked)
    }
}

pub async fn create(cx: Context, args: Create) -> Result<Task> {
    args.add_to(Checked::default(), &cx, &mut cx.checkboxes()).await?.write_one(&cx).await
}

pub async fn preview_create(cx: Context, args: Create) -> Result<Preview> {
    args.add_to(Checked::default(), &cx, &mut cx.checkboxes()).await?.preview(&cx, true).await
}

/// Create several tasks: all or none, and undone as one.
#[derive(Deserialize, JsonSchema)]
pub struct CreateMany {
    /// Each with the fields of `create_task`.
    #[schemars(transform = without_descriptions)]
    tasks: Vec<Create>,
}

impl CreateMany {
    async fn check(self, cx: &Context) -> Result<Checked> {
        if self.tasks.is_empty() {
            return Err(Error::field("tasks", "give at least one"));
        }
        let (mut checked, mut checkboxes) = (Checked::default(), cx.checkboxes());
        for (at, task) in self.tasks.into_iter().enumerate() {
            checked = task.add_to(checked, cx, &mut checkboxes).await.map_err(|error| error.in_item("tasks", at))?;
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
    async fn check(self, cx: &Context, warnings: &mut Vec<String>) -> Result<Edit> {
        let edit = self.fields.check(cx, warnings).await?;
        Ok(Edit { title: self.title, status: self.status, clear: self.clear, ..edit })
    }
}

/// Change a task's fields, which are as in `create_task`; `clear` empties some. A time alone keeps the due day, and a day
/// in words the time. Marking a habit `done` logs today and moves `due` on. Reply in `comment`, where `@Name` mentions.
/// With `version`, it fails if the task has changed.
#[derive(Deserialize, JsonSchema)]
#[schemars(transform = without_descriptions)]
pub struct Update {
    id: i64,
    #[serde(flatten)]
    changes: Changes,
    #[schemars(length(max = 10_000))]
    comment: Option<String>,
    version: Option<String>,
}

/// A comment with the people whom it mentions. A name that fits several is warned of.
async fn with_mentions(cx: &Context, text: String, warnings: &mut Vec<String>) -> Result<NewComment> {
    let directory = cx.directory().await?;
    let member = |person: &std::sync::Arc<crate::people::Person>| Member {
        id: person.email.clone(),
        name: person.profile.name.clone(),
        email: person.email.clone(),
    };
    let (people, mut emails) = (Vec::from_iter(directory.all().iter().map(member)), vec![]);
    for mention in mentions::find(&text, &people) {
        match mention.members[..] {
            [person] if emails.contains(&person.email) => {}
            [person] => emails.push(person.email.clone()),
            _ => warnings.push(mention.doubt(&text[mention.place.clone()])),
        }
    }
    Ok(NewComment { text, mentions: emails })
}

impl Update {
    async fn check(self, cx: &Context) -> Result<Checked> {
        let mut checked = Checked::default();
        let mut edit = Edit { version: self.version, ..self.changes.check(cx, &mut checked.warnings).await? };
        if let Some(text) = self.comment {
            edit.comment = Some(with_mentions(cx, text, &mut checked.warnings).await?);
        }
        checked.requests.push(TaskRequest::Update(self.id, edit));
        Ok(checked)
    }
}

pub async fn update(cx: Context, args: Update) -> Result<Task> {
    args.check(&cx).await?.write_one(&cx).await
}

pub async fn preview_update(cx: Context, args: Update) -> Result<Preview> {
    args.check(&cx).await?.preview(&cx, true).await
}

/// Set the same fields on several tasks: all or none, and undone as one.
#[derive(Deserialize, JsonSchema)]
#[schemars(transform = without_descriptions)]
pub struct UpdateMany {
    ids: Vec<i64>,
    #[serde(flatten)]
    changes: Changes,
}

impl UpdateMany {
    async fn check(self, cx: &Context) -> Result<Checked> {
        let (mut checked, ids) = (Checked::default(), self.ids);
        let edit = self.changes.check(cx, &mut checked.warnings).await?;
        for (at, id) in ids.iter().enumerate() {
            checked.requests.extend((!ids[..at].contains(id)).then(|| TaskRequest::Update(*id, edit.clone())));
        }
        if ids.is_empty() { Err(Error::field("ids", "give at least one")) } else { Ok(checked) }
    }
}

pub async fn update_many(cx: Context, args: UpdateMany) -> Result<Batch> {
    args.check(&cx).await?.write_all(&cx).await
}

pub async fn preview_update_many(cx: Context, args: UpdateMany) -> Result<Preview> {
    args.check(&cx).await?.preview(&cx, true).await
}

/// Delete a task. `undo` brings it back.
#[derive(Deserialize, JsonSchema)]
pub struct Delete {
    id: i64,
}

pub async fn delete(cx: Context, args: Delete) -> Result<Task> {
    let requests = cx.tasks.deletion(args.id).await?;
    let stays = (requests.len() > 1).then(|| "its subtasks stay, as tasks of their own".to_owned());
    Checked { requests, warnings: Vec::from_iter(stays), cautions: vec![] }.write_one(&cx).await
}

pub async fn preview_delete(cx: Context, args: Delete) -> Result<Preview> {
    Ok(cx.tasks.preview(&cx.actor, cx.tasks.deletion(args.id).await?).await?.0)
}
