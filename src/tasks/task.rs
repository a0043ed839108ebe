//! One task: as it is stored, as it is edited, and as it is shown.

use jiff::{civil::Date, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{
    comments::{Comment, NewComment, Remark},
    habit::Habit,
    link::Link,
    reminder::Reminder,
};
use crate::{
    db::Param,
    docmost::page_key,
    error::{Error, Result},
    people::{self, Viewer},
    text,
    time::{self, Phrase, When},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Todo,
    InProgress,
    Done,
    Cancelled,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Todo, Self::InProgress, Self::Done, Self::Cancelled];
    pub const OPEN: [Self; 2] = [Self::Todo, Self::InProgress];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    Low,
    #[default]
    Medium,
    High,
    Urgent,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Description,
    Priority,
    Due,
    Area,
    Repeat,
    EventUid,
    PageId,
    Assignee,
    RemindAt,
    ParentId,
    TodoId,
}

/// Changes to make. `None` leaves a field as it is.
#[derive(Clone, Default)]
pub struct Edit {
    pub title: Option<String>,
    pub description: Option<String>,
    pub status: Option<Status>,
    pub priority: Option<Priority>,
    /// As the caller wrote it, because it may count from the task's own.
    pub due: Option<String>,
    pub remind_at: Option<String>,
    pub area: Option<String>,
    pub repeat: Option<String>,
    /// The uid and the title, which stays with the task when the event is gone.
    pub event: Option<(String, String)>,
    pub page_id: Option<String>,
    /// An email.
    pub assignee: Option<String>,
    pub private: Option<bool>,
    pub parent_id: Option<i64>,
    pub comment: Option<NewComment>,
    /// Of the task as the caller has read it.
    pub version: Option<String>,
    pub checkbox: Option<NewLink>,
    pub clear: Vec<Field>,
}

/// The checkbox of a new task.
#[derive(Clone)]
pub struct NewLink {
    pub link: Link,
    /// The task that has that box already, under whatever id.
    pub holder: Option<i64>,
    /// Whether some of the team cannot open its page.
    pub is_restricted: bool,
}

#[derive(sqlx::FromRow)]
pub(super) struct Stored {
    pub id: i64,
    pub sort_key: i64,
    pub body: String,
}

impl Stored {
    pub fn record(&self) -> Result<Record> {
        Ok(serde_json::from_str(&self.body)?)
    }
}

/// The JSON in `tasks.body` and in the audit log. New fields need a default.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Record {
    pub title: String,
    pub(super) description: Option<String>,
    pub(super) status: Status,
    pub(super) priority: Priority,
    pub(super) due: Option<When>,
    pub(super) reminder: Option<Reminder>,
    pub area: Option<String>,
    pub(super) habit: Option<Habit>,
    /// The days on which it was done as a habit.
    pub(super) log: Vec<Date>,
    pub(super) event: Option<(String, String)>,
    pub(super) page_id: Option<String>,
    pub(super) assignee: Option<String>,
    /// Whether its assignee took it from another, which does not give them the right to hide it.
    was_taken: bool,
    /// A caller's name.
    pub(super) created_by: Option<String>,
    pub(super) private: bool,
    pub(super) created_at: i64,
    /// It grows with every edit, so undo takes it for the task's version.
    pub updated_at: i64,
    pub(super) completed_at: Option<i64>,
    pub(super) parent_id: Option<i64>,
    pub(super) comments: Vec<Remark>,
    pub(super) checkbox: Option<Link>,
    pub(super) import_key: Option<i64>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Task {
    pub id: i64,
    pub title: String,
    pub description: Option<String>,
    pub status: Status,
    pub priority: Priority,
    /// A date, or RFC 3339.
    pub due: Option<String>,
    /// `due` for people, with the weekday.
    pub when: Option<String>,
    overdue: Option<bool>,
    /// RFC 3339. For a habit, that of the turn which is due.
    pub remind_at: Option<String>,
    /// The same for people.
    remind_when: Option<String>,
    pub area: Option<String>,
    repeat: Option<String>,
    /// How `repeat` was understood, in plain words.
    repeat_means: Option<String>,
    /// How many times in a row a habit was done on time.
    streak: Option<u32>,
    last_done: Option<String>,
    /// The days on which a habit was done.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    log: Vec<String>,
    event_uid: Option<String>,
    event_title: Option<String>,
    page_id: Option<String>,
    /// Its checkbox in the wiki.
    todo_id: Option<String>,
    parent_id: Option<i64>,
    /// An email.
    assignee: Option<String>,
    /// A person's email, or a token's name.
    created_by: Option<String>,
    /// Only its creator and its assignee see it.
    private: Option<bool>,
    created_at: Option<String>,
    updated_at: Option<String>,
    completed_at: Option<String>,
    /// Oldest first. A list has only `comment_count`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    comments: Vec<Comment>,
    comment_count: Option<usize>,
    /// Pass it to an update, which then fails if the task has changed since.
    version: Option<String>,
    /// What `undo` takes to reverse this call.
    pub change_id: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(super) due_when: Option<When>,
    #[serde(skip)]
    pub(super) stamps: (i64, i64),
    #[serde(skip)]
    pub(super) reminds_at: Option<i64>,
    /// The page on which its checkbox has yet to follow it.
    #[serde(skip)]
    pub box_to_tick: Option<String>,
}

impl Task {
    /// Who has it and when it is due, while it is open. An unassigned task is its creator's.
    pub fn deadline(&self) -> Option<(&str, When)> {
        let holder = self.assignee.as_deref().or(self.created_by.as_deref());
        holder.zip(self.due_when).filter(|_| Status::OPEN.contains(&self.status))
    }
}

impl Record {
    pub const TABLE: &str = "tasks (id, status, priority, area, event_uid, is_habit, due_at, due_day, sort_key, \
                             search_text, assignee, creator, is_private, page_key, completed_at, parent_id, \
                             box_page, import_key, written_at, layout, body)";

    /// Raise this when [`Self::row`] fills a column differently. Older rows are then written again.
    pub const LAYOUT: i64 = 2;

    pub fn new(creator: &str) -> Self {
        Self { created_at: time::now_millis(), created_by: Some(creator.to_owned()), ..Self::default() }
    }

    pub(super) fn creator_email(&self) -> Option<&str> {
        people::email_of(self.created_by.as_deref()?)
    }

    /// The emails of the only people who may see it, or `None` if everybody may.
    pub fn audience(&self) -> Option<Vec<&str>> {
        self.private.then(|| self.creator_email().into_iter().chain(self.assignee.as_deref()).collect())
    }

    pub fn is_open_to(&self, viewer: &Viewer) -> bool {
        self.is_open_to_email(viewer.email())
    }

    /// `None` stands for a service.
    pub(super) fn is_open_to_email(&self, email: Option<&str>) -> bool {
        self.audience().is_none_or(|emails| email.is_some_and(|email| emails.contains(&email)))
    }

    /// Checks the viewer's edit of `earlier` against the rights that they had before it.
    pub fn settle_rights(&mut self, earlier: &Self, viewer: &Viewer) -> Result<()> {
        let is_viewer = |email: Option<&str>| email.is_some() && email == viewer.email();
        let is_creator = is_viewer(earlier.creator_email());
        let was_given_it = is_viewer(earlier.assignee.as_deref()) && !earlier.was_taken;
        // A service can see no private task, but must be able to keep a restricted page's checkbox from the team.
        let is_a_new_box = self.checkbox.is_some() && earlier.checkbox.is_none();
        if self.private && !earlier.private && !is_creator && !was_given_it && !is_a_new_box {
            let problem = "only the person who made a task, or its assignee, can make it private, and not after \
                           taking it from a colleague";
            return Err(Error::field("private", problem));
        }
        if self.assignee != earlier.assignee {
            self.was_taken = earlier.assignee.is_some() && is_viewer(self.assignee.as_deref());
        }
        if self.audience().is_some_and(|emails| emails.is_empty()) {
            return Err(Error::field("clear", "nobody could see this private task without its assignee"));
        }
        Ok(())
    }

    /// Gives warnings where the result may not be what was meant.
    pub fn apply(&mut self, edit: Edit, zone: &TimeZone) -> Result<Vec<String>> {
        for field in &edit.clear {
            let is_also_set = match field {
                Field::Description => clear(&mut self.description, &edit.description),
                Field::Due => clear(&mut self.due, &edit.due),
                Field::RemindAt => clear(&mut self.reminder, &edit.remind_at),
                Field::Area => clear(&mut self.area, &edit.area),
                Field::Repeat => clear(&mut self.habit, &edit.repeat),
                Field::EventUid => clear(&mut self.event, &edit.event),
                Field::PageId => clear(&mut self.page_id, &edit.page_id),
                Field::Assignee => clear(&mut self.assignee, &edit.assignee),
                Field::ParentId => clear(&mut self.parent_id, &edit.parent_id),
                Field::TodoId => clear(&mut self.checkbox, &edit.checkbox),
                Field::Priority => clear(&mut self.priority, &edit.priority),
            };
            if is_also_set {
                return Err(Error::field(
                    "clear",
                    format!("`{}` is both set and cleared; do one or the other", <&str>::from(field)),
                ));
            }
        }
        if let Some(title) = edit.title {
            self.title = text::title(&title)?;
        }
        self.description = edit.description.or(self.description.take());
        self.priority = edit.priority.unwrap_or(self.priority);
        self.area = edit.area.as_deref().and_then(text::non_empty).or(self.area.take());
        self.event = edit.event.or(self.event.take());
        self.page_id = edit.page_id.or(self.page_id.take());
        self.assignee = edit.assignee.or(self.assignee.take());
        self.private = edit.private.unwrap_or(self.private);
        self.parent_id = edit.parent_id.or(self.parent_id);
        self.checkbox = edit.checkbox.map(|new| new.link).or(self.checkbox.take());
        if self.checkbox.is_some() && edit.repeat.is_some() {
            return Err(Error::field("repeat", "a checkbox is ticked once, so its task cannot be a habit"));
        }

        let (old_due, was_a_habit) = (self.due, self.habit.is_some());
        let mut warnings = self.reschedule(edit.due.as_deref(), edit.repeat, zone)?;
        match (&edit.remind_at, &self.reminder) {
            (Some(text), _) => warnings.extend(self.set_reminder(text, zone)?),
            (None, _) if was_a_habit => self.move_reminder(old_due, zone),
            (None, Some(reminder)) if self.due != old_due && reminder.at > time::now_seconds() => {
                warnings.push(format!("its reminder stays on {}", When::At(reminder.at).label(zone)));
            }
            (None, _) => {}
        }
        let clock = self.habit.as_ref().map_or(zone.clone(), |habit| habit.clock(zone));
        let today = time::now(&clock).date();
        self.touch();
        match (edit.status, &mut self.habit, self.due) {
            (_, Some(_), None) => return Err(Error::field("clear", "a habit needs its `due`; clear `repeat` too")),
            (Some(Status::Done), Some(_), _) if self.status == Status::Cancelled => {
                return Err(Error::field("status", "the habit is cancelled; set it to `todo` to take it up again"));
            }
            (Some(Status::Done), Some(_), _) if self.log.last() == Some(&today) => self.status = Status::Todo,
            (Some(Status::Done), Some(habit), Some(due)) => {
                self.log.push(today);
                let next = habit.complete(due, today, &clock);
                self.due = next.or(self.due);
                self.move_reminder(Some(due), zone);
                self.set_status(if next.is_some() { Status::Todo } else { Status::Done });
            }
            (Some(status), ..) => self.set_status(status),
            (None, ..) => {}
        }
        Ok(if edit.status == Some(Status::Done) { vec![] } else { warnings })
    }

    /// A new `due` alone moves one turn of a habit. With `repeat`, the habit starts afresh.
    fn reschedule(&mut self, due: Option<&str>, mut repeat: Option<String>, zone: &TimeZone) -> Result<Vec<String>> {
        let (today, old, mut warnings) = (time::now(zone).date(), self.due, vec![]);
        if let Some(text) = due {
            let phrase = Phrase { field: "due", text, zone };
            let new = phrase.read_as_due(old)?;
            self.due = Some(new);
            warnings.extend(old.and_then(|old| phrase.doubt(new.day(zone), old.day(zone), "task")));
            if phrase.shape() == time::Shape::Clock && new.day(zone) < today {
                warnings
                    .push(format!("the task kept its day, so it is still overdue; `today {text}` moves it to today"));
            }
            if let (Some(habit), Some(old), None) = (&mut self.habit, old, &repeat) {
                let clock = habit.clock(zone);
                if !habit.move_turn(old, new, &clock) {
                    repeat = Some(habit.repeat.clone());
                    warnings.push("that is a whole turn earlier or more, so all turns now count from it".to_owned());
                } else if let Some(next) = habit.next_turn(new, time::now(&clock).date(), &clock).filter(|_| new != old)
                {
                    let next = next.label(zone);
                    warnings.push(format!(
                        "only this turn moves, and the next is on {next}; give `repeat` too to move all"
                    ));
                }
            }
        }
        if let Some(repeat) = repeat {
            let streak = self.habit.as_ref().map_or(0, |habit| habit.streak);
            let (habit, due) = Habit::start(&repeat, self.due, due.is_some(), today, streak, zone)
                .map_err(|problem| Error::field("repeat", problem))?;
            (self.habit, self.due) = (Some(habit), Some(due));
        }
        Ok(warnings)
    }

    pub(super) fn set_status(&mut self, status: Status) {
        self.completed_at = self.completed_at.or(Some(self.updated_at)).filter(|_| status == Status::Done);
        self.status = status;
    }

    pub fn is_completed_since(&self, before: &Self) -> bool {
        self.log.len() > before.log.len() || self.status == Status::Done && before.status != Status::Done
    }

    pub(super) fn version(&self) -> String {
        format!("v{:x}", self.updated_at)
    }

    /// Two edits in one millisecond must still differ, for undo and `version` to tell them apart.
    pub(super) fn touch(&mut self) {
        self.updated_at = time::now_millis().max(self.updated_at + 1);
    }

    /// The values for [`Self::TABLE`].
    pub fn row(&self, id: i64, written_at: i64, zone: &TimeZone) -> Result<Vec<Param>> {
        let (due_at, due_day) = match self.due {
            Some(When::At(seconds)) => (Some(seconds), None),
            Some(When::Day(day)) => (None, Some(time::wall_seconds(day.into()))),
            None => (None, None),
        };
        // Open tasks by due time and then by urgency; closed ones after them, newest first.
        let sort_key = match Status::OPEN.contains(&self.status) {
            true => self.due.map_or(time::LATEST, |due| due.start(zone)) * 4 + 3 - self.priority as i64,
            false => i64::MAX - self.updated_at,
        };
        let search_text = text::fold(
            &[Some(&self.title), self.description.as_ref(), self.area.as_ref()]
                .into_iter()
                .flatten()
                .cloned()
                .collect::<Vec<_>>()
                .join("\n"),
        );
        // A habit is never complete, so the last day on which it was done stands in.
        let last_done = self.log.last().map(|day| When::Day(*day).start(zone) * 1000);
        Ok(vec![
            id.into(),
            <&str>::from(self.status).into(),
            <&str>::from(self.priority).into(),
            (&self.area.as_deref().map(text::fold)).into(),
            self.event.as_ref().map(|(uid, _)| uid.as_str()).into(),
            self.habit.is_some().into(),
            due_at.into(),
            due_day.into(),
            sort_key.into(),
            search_text.into(),
            (&self.assignee).into(),
            self.creator_email().into(),
            self.private.into(),
            self.page_id.as_deref().map(page_key).into(),
            self.completed_at.or(last_done).into(),
            self.parent_id.into(),
            self.checkbox.as_ref().map(|link| link.page_id.as_str()).into(),
            self.import_key.into(),
            written_at.into(),
            Self::LAYOUT.into(),
            serde_json::to_string(self)?.into(),
        ])
    }

    pub fn show(self, id: i64, zone: &TimeZone, full: bool) -> Task {
        let now = time::now(zone);
        let is_late = |due: When| match due {
            When::Day(day) => day < now.date(),
            When::At(seconds) => seconds < now.timestamp().as_second(),
        };
        let stamp = |millis: i64| full.then(|| time::recorded(millis, zone));
        let version = full.then(|| self.version());
        let (event_uid, event_title) = self.event.unzip();
        let link = self.checkbox.as_ref();
        let reminds_at = self.reminder.map(|reminder| reminder.at);
        Task {
            id,
            remind_at: reminds_at.map(|at| time::rfc3339(at, zone)),
            remind_when: reminds_at.map(|at| When::At(at).label(zone)),
            reminds_at,
            title: self.title,
            description: self
                .description
                .map(|description| if full { description } else { text::clip(&description, 120) }),
            status: self.status,
            priority: self.priority,
            due: self.due.map(|due| due.value(zone)),
            when: self.due.map(|due| due.label(zone)),
            overdue: (Status::OPEN.contains(&self.status) && self.due.is_some_and(is_late)).then_some(true),
            area: self.area,
            streak: self.habit.as_ref().zip(self.due).map(|(habit, due)| habit.streak_now(due, zone)),
            repeat_means: self.habit.as_ref().map(Habit::in_words),
            repeat: self.habit.map(|habit| habit.repeat),
            last_done: self.log.last().map(Date::to_string),
            log: self.log.iter().filter(|_| full).map(Date::to_string).collect(),
            event_uid,
            event_title: event_title.filter(|title| !title.is_empty()),
            page_id: self.page_id,
            assignee: self.assignee,
            created_by: self.created_by.as_deref().map(|name| people::shown_name(name).to_owned()),
            private: self.private.then_some(true),
            created_at: stamp(self.created_at),
            updated_at: stamp(self.updated_at),
            completed_at: self.completed_at.map(|millis| time::recorded(millis, zone)),
            version,
            parent_id: self.parent_id,
            comment_count: Some(self.comments.len()).filter(|count| *count > 0 && !full),
            comments: self.comments.into_iter().filter(|_| full).map(|remark| remark.show(zone)).collect(),
            todo_id: link.map(|link| link.todo_id.clone()),
            box_to_tick: link.filter(|link| link.wish.is_some()).map(|link| link.page_id.clone()),
            change_id: None,
            warnings: Vec::from_iter(link.and_then(|link| link.note.clone())),
            due_when: self.due,
            stamps: (self.created_at, self.updated_at),
        }
    }
}

/// Empties `field`, and says whether the edit sets it too.
fn clear<T: Default, U>(field: &mut T, new: &Option<U>) -> bool {
    *field = T::default();
    new.is_some()
}
