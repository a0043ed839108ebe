//! A task as a file states it, and what it becomes here.

use std::{collections::HashMap, sync::Arc};

use jiff::{civil::Date, tz::TimeZone};

use super::columns::Column;
use crate::{
    error::{Error, Result},
    people::{self, Directory, Viewer},
    tasks::{Edit, Priority, Status, task::Record},
    text::{self, quote},
    time::{self, When},
};

/// The limits of `create_task`.
const TITLE_CHARS: usize = 500;
const DESCRIPTION_CHARS: usize = 100_000;
const AREA_CHARS: usize = 100;

/// A warning gives this many of the rows that it is about.
const MOST_EXAMPLES: usize = 5;

#[derive(Default)]
pub struct Draft {
    /// Its row, line or item in the file.
    pub place: usize,
    /// What the file itself knows it by.
    pub uid: Option<String>,
    /// If Almanac exported it: its id there, and the second at which it was made.
    pub origin: Option<(i64, i64)>,
    pub title: String,
    pub description: Option<String>,
    pub status: Status,
    pub priority: Option<Priority>,
    pub due: Option<When>,
    /// The words for `due`, where they would mean another day at another time.
    pub due_words: Option<String>,
    pub repeat: Option<String>,
    pub remind_at: Option<i64>,
    pub area: Option<String>,
    /// A name or an email.
    pub assignee: Option<String>,
    pub private: Option<bool>,
    /// Its place among the file's tasks.
    pub parent: Option<usize>,
    pub comments: Vec<DraftComment>,
    /// The rest is history, which only some files have. Times are in seconds.
    pub created_by: Option<String>,
    pub created_at: Option<i64>,
    pub completed_at: Option<i64>,
    pub page_id: Option<String>,
    pub event: Option<(String, String)>,
    pub log: Vec<Date>,
    pub streak: u32,
}

pub struct DraftComment {
    pub author: Option<String>,
    pub at: Option<i64>,
    pub text: String,
}

#[derive(Default)]
pub struct Drafts {
    pub format: &'static str,
    /// What a place in the file is called, such as `row`.
    pub unit: &'static str,
    pub columns: Vec<Column>,
    pub tasks: Vec<Draft>,
    /// Each with its place, which is 0 for the file as a whole.
    pub problems: Vec<(usize, String)>,
    pub warnings: Vec<String>,
}

impl Drafts {
    pub fn new(format: &'static str, unit: &'static str) -> Self {
        Self { format, unit, ..Self::default() }
    }

    /// The value, or else its default with the problem noted.
    pub fn checked<T: Default>(&mut self, place: usize, value: Result<T, String>) -> T {
        value.unwrap_or_else(|problem| {
            self.problems.push((place, problem));
            T::default()
        })
    }

    /// One warning for all `cases`, each of which has its place.
    pub fn warn(&mut self, what: &str, cases: Vec<(usize, String)>) {
        let example = |(place, case): &(usize, String)| format!("{} {place}, {case}", self.unit);
        let mut examples: Vec<String> = cases.iter().take(MOST_EXAMPLES).map(example).collect();
        examples.extend((cases.len() > MOST_EXAMPLES).then(|| format!("and {} more", cases.len() - MOST_EXAMPLES)));
        self.warnings.extend((!cases.is_empty()).then(|| format!("{what}: {}", examples.join("; "))));
    }

    pub fn problems_in_order(&self) -> Vec<String> {
        let mut problems = self.problems.clone();
        problems.sort_by_key(|(place, _)| *place);
        let line = |(place, problem)| if place == 0 { problem } else { format!("{} {place}: {problem}", self.unit) };
        problems.into_iter().map(line).collect()
    }

    /// Gives each task the parent that `parents` names by its uid.
    pub fn find_parents(&mut self, parents: Vec<Option<String>>) {
        let places: HashMap<String, usize> =
            self.tasks.iter().enumerate().filter_map(|(at, draft)| Some((draft.uid.clone()?, at))).collect();
        let mut orphans = vec![];
        for (draft, parent) in self.tasks.iter_mut().zip(parents) {
            draft.parent = parent.as_ref().and_then(|uid| places.get(uid).copied());
            orphans.extend((parent.is_some() && draft.parent.is_none()).then(|| (draft.place, quote(&draft.title))));
        }
        self.warn("subtasks whose parent is not in the file become tasks of their own", orphans);
    }

    /// Subtasks go one level deep, so a deeper one goes under the task at the top.
    fn flatten(&mut self) {
        const DEEPEST: usize = 20;
        let line_of = |at: usize| std::iter::successors(Some(at), |at| self.tasks[*at].parent).take(DEEPEST + 1);
        let lines: Vec<Vec<usize>> = (0..self.tasks.len()).map(|at| line_of(at).collect()).collect();
        let mut raised = vec![];
        for (draft, line) in self.tasks.iter_mut().zip(lines) {
            if line.len() > DEEPEST {
                self.problems.push((draft.place, "its parents lead round in a circle".to_owned()));
            } else if line.len() > 2 {
                draft.parent = line.last().copied();
                raised.push((draft.place, quote(&draft.title)));
            }
        }
        self.warn("subtasks go one level deep, so these are put under the task at the top", raised);
    }

    /// What a task is known by when its file is imported again. Ticking it off in the file does not change that.
    fn identity(&self, draft: &Draft, task: &Record) -> String {
        if let Some((id, created_at)) = draft.origin {
            return format!("almanac {id} {created_at}");
        }
        if let Some(uid) = &draft.uid {
            return format!("uid {uid}");
        }
        let due = draft.due_words.clone().or(draft.due.map(|due| due.value(&TimeZone::UTC)));
        let parent = draft.parent.map(|at| &self.tasks[at].title);
        text::fold(&format!("{:?}", (&task.title, due, &task.area, &task.assignee, parent)))
    }
}

pub struct Importer {
    /// As a caller.
    pub name: String,
    pub viewer: Viewer,
    pub zone: TimeZone,
    pub people: Arc<Directory>,
}

impl Importer {
    /// The task of each draft, or `None` with its problems added.
    pub fn build(&self, drafts: &mut Drafts) -> Vec<Option<Record>> {
        drafts.flatten();
        let (mut tasks, mut problems, mut twins) = (vec![], vec![], HashMap::<String, usize>::new());
        for draft in &drafts.tasks {
            let assignee =
                self.assignee(draft).inspect_err(|error| problems.push((draft.place, error.message.clone())));
            let task = self.task(draft, assignee.unwrap_or_default());
            let mut task = task.inspect_err(|error| problems.push((draft.place, error.message.clone()))).ok();
            if let Some(task) = &mut task {
                let identity = drafts.identity(draft, task);
                let number = twins.entry(identity.clone()).and_modify(|count| *count += 1).or_insert(1);
                task.import_key = Some(text::fingerprint(format!("{number} {identity}")));
            }
            tasks.push(task);
        }
        drafts.problems.extend(problems);
        if self.people.all().is_empty() && drafts.tasks.iter().any(|draft| draft.assignee.is_some()) {
            drafts.warnings.push("there are no people here, so each assignee is named in the description".to_owned());
        }
        tasks
    }

    fn assignee(&self, draft: &Draft) -> Result<Option<String>> {
        let name = draft.assignee.as_ref().filter(|_| !self.people.all().is_empty());
        let person = name.map(|name| self.people.named_or_former("assignee", name, &self.viewer)).transpose()?;
        Ok(person.map(|person| person.email.clone()))
    }

    /// The caller's name under which the file's `author` may stand. A person cannot put words in a colleague's mouth.
    fn trusted(&self, author: Option<&str>) -> Option<String> {
        let person = self.people.get(author?).or(self.people.former(author?))?;
        self.viewer.email().is_none_or(|own| own == person.email).then(|| people::caller_name(&person.email))
    }

    fn task(&self, draft: &Draft, assignee: Option<String>) -> Result<Record> {
        let unplaced = draft.assignee.as_ref().filter(|_| self.people.all().is_empty());
        let notes = draft.description.iter().cloned().chain(unplaced.map(|name| format!("Assignee: {name}")));
        let description = text::non_empty(&text::printable(&Vec::from_iter(notes).join("\n\n")));
        let (title, area) = (text::printable_line(&draft.title), draft.area.as_deref().map(text::printable_line));
        for (field, text, most) in [
            ("title", Some(&title), TITLE_CHARS),
            ("description", description.as_ref(), DESCRIPTION_CHARS),
            ("area", area.as_ref(), AREA_CHARS),
        ] {
            if text.is_some_and(|text| text.chars().count() > most) {
                return Err(Error::field(field, format!("it can have at most {most} characters")));
            }
        }
        if draft.private == Some(true) && self.viewer.person.is_none() {
            return Err(Error::field("private", "a service has no private tasks; import the file as a person"));
        }
        let remind_at = draft.remind_at.filter(|at| *at > time::now_seconds() || draft.repeat.is_some());
        let edit = Edit {
            title: Some(title),
            priority: draft.priority,
            due: draft.due.map(|due| due.value(&self.zone)),
            remind_at: remind_at.map(|at| time::rfc3339(at, &self.zone)),
            repeat: draft.repeat.clone(),
            event: draft.event.clone(),
            page_id: draft.page_id.clone(),
            private: draft.private,
            description,
            area,
            assignee,
            ..Edit::default()
        };
        let blank = Record::new(&self.trusted(draft.created_by.as_deref()).unwrap_or(self.name.clone()));
        let mut task = blank.clone();
        task.apply(edit, &self.zone)?;
        task.settle_rights(&blank, &self.viewer)?;
        task.completed_at = draft.completed_at.map(|seconds| seconds * 1000);
        task.set_status(draft.status);
        task.created_at = draft.created_at.map_or(task.created_at, |seconds| seconds * 1000);
        if let Some(habit) = &mut task.habit {
            (habit.streak, task.log) = (draft.streak, draft.log.clone());
        }
        for DraftComment { author, at, text } in &draft.comments {
            let is_own = author.as_deref().is_none_or(|author| author == people::shown_name(&self.name));
            let (by, text) = match self.trusted(author.as_deref()) {
                Some(by) => (by, text.clone()),
                None if is_own => (self.name.clone(), text.clone()),
                None => (self.name.clone(), format!("{}: {text}", author.as_deref().unwrap_or_default())),
            };
            task.add_comment(&by, &text, at.map_or(task.updated_at, |seconds| seconds * 1000))?;
        }
        Ok(task)
    }
}
