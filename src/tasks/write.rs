//! Changing tasks. A request becomes steps, which are either shown as a preview or stored and logged as one change.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;

use super::{
    Edit, Status, Task, Tasks, by_id,
    inverse::{Inverse, Reversal},
    reminder,
    task::{Record, Stored},
    unknown,
};
use crate::{
    changes::{Actor, Change, NewChange, Preview, Reach, TargetKind},
    db::{On, insert_rows, sql},
    error::{Error, Result},
    inbox::{self, Matter, NewItem},
    news::{News, Thing, Verb},
    people::{self, Viewer},
    text::{self, quote},
};

/// The fields that people set, as previews and the log name them.
const SHOWN: [&str; 13] = [
    "title",
    "status",
    "priority",
    "due",
    "remind_at",
    "repeat",
    "last_done",
    "area",
    "assignee",
    "private",
    "event_uid",
    "page_id",
    "description",
];

/// How much of a field's text the log keeps for its diff.
const SHOWN_CHARS: usize = 2000;

pub enum TaskRequest {
    Create(Edit),
    Update(i64, Edit),
    Delete(i64),
    Revert(Reversal),
}

/// One task before and after. A new one has no id until it is stored.
struct TaskChange {
    id: Option<i64>,
    before: Option<Record>,
    after: Option<Record>,
    warnings: Vec<String>,
}

/// Two long texts without most of their common beginning, so that clipping them does not hide how they differ.
fn from_first_difference(texts: [String; 2]) -> [String; 2] {
    const CONTEXT_CHARS: usize = 200;
    let common = texts[0].chars().zip(texts[1].chars()).take_while(|(ours, theirs)| ours == theirs).count();
    if common < SHOWN_CHARS / 2 {
        return texts;
    }
    texts.map(|text| format!("…{}", text.chars().skip(common - CONTEXT_CHARS).collect::<String>()))
}

impl TaskChange {
    /// The task as it will be, or as it was if it goes.
    fn record(&self) -> Record {
        self.after.as_ref().or(self.before.as_ref()).cloned().unwrap_or_default()
    }

    /// Each of [`SHOWN`] as text, before and after.
    fn fields(&self, zone: &TimeZone) -> Result<Vec<(&'static str, [String; 2])>> {
        let show = |record: &Option<Record>| serde_json::to_value(record.clone().map(|it| it.show(0, zone, true)));
        let tasks = [show(&self.before)?, show(&self.after)?];
        let as_text = |value: &serde_json::Value| {
            if *value == true { "yes" } else { value.as_str().unwrap_or_default() }.to_owned()
        };
        let values = |name| tasks.each_ref().map(|task| as_text(&task[name]));
        Ok(SHOWN.into_iter().map(|name| (name, values(name))).collect())
    }

    /// It is news to its creator, and to its assignees before and after.
    fn news(&self, id: i64, zone: &TimeZone) -> Result<News> {
        let mut whose = BTreeSet::new();
        for record in self.before.iter().chain(&self.after) {
            whose.extend(record.created_by.clone());
            whose.extend(record.assignee.as_deref().map(people::caller_name));
        }
        let verb = Verb::between(self.before.as_ref(), self.after.as_ref());
        let news = News::new(Thing::Task, verb, id).of(whose).changing(self.changed_names(zone)?);
        Ok(News { is_private: self.record().audience().is_some(), ..news })
    }

    /// The email of the person to whom it gives an open task.
    fn new_assignee(&self) -> Option<&String> {
        let assignee = self.after.as_ref().filter(|after| Status::OPEN.contains(&after.status))?.assignee.as_ref()?;
        let had_it = self.before.as_ref().is_some_and(|before| before.assignee.as_ref() == Some(assignee));
        (!had_it).then_some(assignee)
    }

    fn changed_names(&self, zone: &TimeZone) -> Result<Vec<&'static str>> {
        let changed = self.fields(zone)?.into_iter().filter(|(_, [before, after])| before != after);
        Ok(changed.map(|(name, _)| name).collect())
    }

    fn cautions(&self, viewer: &Viewer) -> Result<Vec<String>> {
        let Some(before) = &self.before else { return Ok(vec![]) };
        let widening = self.after.as_ref().and_then(|after| before.widening(after));
        let trespass = before.trespass(self.after.as_ref(), &self.changed_names(&viewer.zone)?, viewer);
        Ok(widening.into_iter().chain(trespass).collect())
    }

    /// The title and the fields that differ, a line for each, before and after.
    fn changed_fields(&self, zone: &TimeZone) -> Result<[String; 2]> {
        let mut texts = [String::new(), String::new()];
        for (name, values) in self.fields(zone)? {
            if name != "title" && values[0] == values[1] {
                continue;
            }
            let values = from_first_difference(values);
            for (lines, value) in texts.iter_mut().zip(values).filter(|(_, value)| !value.is_empty()) {
                *lines += &format!("{name}: {}\n", text::clip(&value, SHOWN_CHARS));
            }
        }
        Ok(texts)
    }

    /// Such as `Updated task 7, "Pay": priority "low" became "high"`. `verbs` picks the tense.
    fn describe(&self, verbs: [&str; 4], zone: &TimeZone) -> Result<String> {
        let [create, complete, update, delete] = verbs;
        let verb = match (&self.before, &self.after) {
            (None, _) => create,
            (Some(before), Some(after)) if after.is_completed_since(before) => complete,
            (Some(_), Some(_)) => update,
            (Some(_), None) => delete,
        };
        let id = self.id.map(|id| format!(" {id},")).unwrap_or_default();
        let mut summary = format!("{verb} task{id} {}", quote(&self.record().title));
        if verb == update {
            let changed = |(name, [before, after]): (&str, [String; 2])| {
                Some(format!("{name} {}", text::diff::brief(&before, &after)?))
            };
            let changes: Vec<String> = self.fields(zone)?.into_iter().filter_map(changed).collect();
            summary.extend((!changes.is_empty()).then(|| format!(": {}", changes.join("; "))));
        }
        Ok(summary)
    }
}

impl Tasks {
    async fn plan(&self, actor: &Actor, request: TaskRequest, on: On<'_>) -> Result<TaskChange> {
        let id = match &request {
            TaskRequest::Create(_) => None,
            TaskRequest::Update(id, _) | TaskRequest::Delete(id) | TaskRequest::Revert(Reversal { id, .. }) => {
                Some(*id)
            }
        };
        let stored: Option<Stored> = match id {
            Some(id) => by_id(id).optional(on).await?,
            None => None,
        };
        let before = stored.as_ref().map(Stored::record).transpose()?;
        if let Some(id) = id.filter(|_| before.as_ref().is_some_and(|record| !record.is_open_to(&self.viewer))) {
            return Err(unknown(id));
        }
        let mut warnings = vec![];
        let mut edited = |mut record: Record, edit: Edit| {
            let earlier = record.clone();
            warnings = record.apply(edit, &self.viewer.zone)?;
            record.settle_rights(&earlier, &self.viewer)?;
            Ok::<_, Error>(Some(record))
        };
        let after = match (request, &before) {
            (TaskRequest::Create(edit), _) => edited(Record::new(&actor.name), edit)?,
            (TaskRequest::Update(_, edit), Some(record)) => edited(record.clone(), edit)?,
            (TaskRequest::Delete(_), Some(_)) => None,
            (TaskRequest::Update(id, _) | TaskRequest::Delete(id), None) => return Err(unknown(id)),
            (TaskRequest::Revert(reversal), _) => reversal.apply(before.as_ref())?,
        };
        Ok(TaskChange { id, before, after, warnings })
    }

    /// Gives the tasks as they would be too.
    pub async fn preview(&self, actor: &Actor, requests: Vec<TaskRequest>) -> Result<(Preview, Vec<Task>)> {
        let (mut summaries, mut titles, mut texts) = (vec![], vec![], [vec![], vec![]]);
        let (mut warnings, mut tasks) = (vec![], vec![]);
        let mut reach = Reach { noun: if requests.len() == 1 { "this task" } else { "a task" }, ..Reach::wordless() };
        for request in requests {
            let carries_words = request.carries_words();
            let step = self.plan(actor, request, On::Pool(&self.db)).await?;
            reach.readers.extend(step.after.as_ref().filter(|_| carries_words).map(Record::readers));
            reach.cautions.extend(step.cautions(&self.viewer)?);
            tasks.extend(step.after.clone().map(|record| record.show(step.id.unwrap_or(0), &self.viewer.zone, false)));
            warnings.extend(step.warnings.clone());
            summaries.push(step.describe(["Create", "Complete", "Update", "Delete"], &self.viewer.zone)?);
            titles.push(step.before.as_ref().map_or(step.record().title, |record| record.title.clone()));
            for (name, values) in step.fields(&self.viewer.zone)? {
                for (lines, value) in texts.iter_mut().zip(values).filter(|(_, value)| !value.is_empty()) {
                    lines.push(format!("{name}: {value}"));
                }
            }
        }
        let [before, after] = texts.map(|lines| lines.join("\n"));
        let mut preview = Preview::new(summaries.join(". "), Some(&titles.join(", ")));
        preview.warnings = warnings;
        Ok((preview.with_diff(&before, &after).reaching(reach), tasks))
    }

    /// Carries out all the requests or none, as one change. Gives each task as it is, or as it was if it is gone.
    pub async fn write(&self, actor: &Actor, requests: Vec<TaskRequest>) -> Result<Vec<Task>> {
        let mut tx = self.db.write("tasks").await?;
        let (mut tasks, mut summaries, mut reversals, mut news) = (vec![], vec![], vec![], vec![]);
        let mut audience: Option<Vec<String>> = None;
        let mut assigned: BTreeMap<String, Vec<i64>> = BTreeMap::new();
        for request in requests {
            let mut step = self.plan(actor, request, On::Tx(&mut tx)).await?;
            // The change is for those who may see every state that it describes.
            for emails in step.before.iter().chain(&step.after).filter_map(Record::audience) {
                let so_far = audience.get_or_insert_with(|| emails.iter().map(|email| (*email).to_owned()).collect());
                so_far.retain(|email| emails.contains(&email.as_str()));
            }
            let id = match step.id {
                Some(id) => id,
                None => *step.id.insert(tx.next_id("tasks").await?),
            };
            sql("DELETE FROM tasks WHERE id = $1").bind(id).run(&mut tx).await?;
            if let Some(record) = &step.after {
                insert_rows(&mut tx, Record::TABLE, vec![record.row(id, &self.home_zone)?]).await?;
            }
            reminder::reschedule(&mut tx, id, [step.before.as_ref(), step.after.as_ref()], &self.home_zone).await?;
            if let Some(email) = step.new_assignee().filter(|email| self.viewer.email() != Some(email)) {
                assigned.entry(people::caller_name(email)).or_default().push(id);
            }
            summaries.push(step.describe(["Created", "Completed", "Updated", "Deleted"], &self.viewer.zone)?);
            let mut reversal = Reversal::between(id, step.before.as_ref(), step.after.as_ref())?;
            reversal.shown = step.changed_fields(&self.viewer.zone)?;
            reversals.push(reversal);
            news.extend(Some(step.news(id, &self.viewer.zone)?).filter(News::says_anything));
            let mut task = step.record().show(id, &self.viewer.zone, true);
            task.warnings.extend(step.warnings);
            tasks.push(task);
        }
        let ids: Vec<String> = tasks.iter().map(|task| task.id.to_string()).collect();
        let target = TargetKind::Task.with_key(ids.join(","));
        let entry = NewChange::undoable(text::clip(&summaries.join(". "), 600), target, &Inverse(reversals))?;
        let entry = entry.changing(BTreeSet::from_iter(news.iter().flat_map(|news: &News| &news.fields)));
        let change_id = actor.record(&mut tx, entry.only_for(audience)?.with_news(news)).await?;
        let by = people::shown_name(&actor.name);
        let item =
            |(name, tasks): (String, Vec<i64>)| NewItem::new(&name, Matter::Assigned { by: by.to_owned(), tasks });
        inbox::post(&mut tx, assigned.into_iter().map(item).collect()).await?;
        tx.commit().await?;
        tasks.iter_mut().for_each(|task| task.change_id = Some(change_id));
        Ok(tasks)
    }

    /// The fields that `change` changed, before and after it.
    pub async fn texts_of(&self, change: &Change) -> Result<[String; 2]> {
        let Inverse(reversals) = change.inverse(&self.db).await?;
        Ok([0, 1].map(|side| reversals.iter().map(|reversal| reversal.shown[side].as_str()).collect()))
    }

    /// The requests that take `change` back.
    pub async fn reversal(&self, change: &Change) -> Result<Vec<TaskRequest>> {
        change.check_undoable()?;
        let Inverse(reversals) = change.inverse(&self.db).await?;
        Ok(reversals.into_iter().rev().map(TaskRequest::Revert).collect())
    }
}
