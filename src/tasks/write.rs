//! Changing tasks. The steps of a request are either shown as a preview, or stored and logged as one change.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;

use super::{
    MOST_IN_A_BATCH, Task, Tasks,
    inverse::{Inverse, Reversal},
    link,
    plan::{Planned, TaskRequest},
    reminder,
    step::TaskChange,
    task::Record,
};
use crate::{
    changes::{Actor, Change, NewChange, Preview, Reach, Side, TargetKind},
    db::{On, Param, Tx, insert_rows, sql},
    error::Result,
    inbox::{self, Matter, NewItem},
    news::News,
    people, text,
    time::now_millis,
};

/// Stores task `id`, or removes it.
pub(super) async fn replace_row(tx: &mut Tx, id: i64, record: Option<&Record>, zone: &TimeZone) -> Result<()> {
    sql("DELETE FROM tasks WHERE id = $1").bind(id).run(&mut *tx).await?;
    let row = record.map(|record| record.row(id, now_millis(), zone)).transpose()?;
    insert_rows(tx, Record::TABLE, Vec::from_iter(row)).await
}

/// The summaries of a change's steps as one.
fn summary(steps: &[String], count: usize) -> String {
    match count > MOST_IN_A_BATCH {
        true => format!("{count} tasks: {}", text::clip(&steps.join(". "), 200)),
        false => steps.join(". "),
    }
}

/// What the steps of one change have come to so far.
#[derive(Default)]
struct Entry {
    summaries: Vec<String>,
    reversals: Vec<Reversal>,
    news: Vec<News>,
    /// The change is for those who may see every state that it describes.
    audience: Option<Vec<String>>,
    /// By the caller to whom they were given.
    assigned: BTreeMap<String, Vec<i64>>,
    items: Vec<NewItem>,
    /// Where checkboxes have to be looked at.
    pages: BTreeSet<String>,
    removed: Vec<i64>,
}

impl Entry {
    fn add(&mut self, id: i64, step: &TaskChange, actor: &Actor, zone: &TimeZone) -> Result<()> {
        for emails in step.before.iter().chain(&step.after).filter_map(Record::audience) {
            let so_far = self.audience.get_or_insert_with(|| emails.iter().map(|email| (*email).to_owned()).collect());
            so_far.retain(|email| emails.contains(&email.as_str()));
        }
        if let Some(name) = step.new_assignee().map(|email| people::caller_name(email)).filter(|it| *it != actor.name) {
            self.assigned.entry(name).or_default().push(id);
        }
        if let Some((task, mentions)) = step.after.as_ref().zip(step.mentions.as_ref()) {
            self.items.extend(task.items_for_comment(id, mentions));
        }
        let link = step.after.as_ref().and_then(|task| task.checkbox.as_ref());
        let was_linked = step.before.as_ref().is_some_and(|task| task.checkbox.is_some());
        self.pages.extend(link.filter(|link| link.wish.is_some() || !was_linked).map(|link| link.page_id.clone()));
        self.removed.extend(step.after.is_none().then_some(id));

        let mut reversal = Reversal::between(id, step.before.as_ref(), step.after.as_ref())?;
        if self.reversals.len() < MOST_IN_A_BATCH {
            self.summaries.push(step.as_made(zone)?);
            reversal.changed = step.changed_fields(zone)?;
        }
        self.reversals.push(reversal);
        self.news.extend(Some(step.news(id, zone)?).filter(News::says_anything));
        Ok(())
    }

    /// Logs the change, tells those whom it concerns, and gives its id.
    async fn store(self, tx: &mut Tx, actor: &Actor) -> Result<i64> {
        let ids: Vec<i64> = self.reversals.iter().map(|reversal| reversal.id).collect();
        let summary = text::clip(&summary(&self.summaries, ids.len()), 600);
        let entry = NewChange::undoable(summary, TargetKind::of_tasks(&ids), &Inverse(self.reversals))?;
        let entry = entry.changing(BTreeSet::from_iter(self.news.iter().flat_map(|news| &news.fields)));
        let change_id = actor.record(tx, entry.only_for(self.audience)?.with_news(self.news)).await?;
        let by = people::shown_name(&actor.name);
        let item =
            |(name, tasks): (String, Vec<i64>)| NewItem::new(&name, Matter::Assigned { by: by.to_owned(), tasks });
        inbox::post(tx, self.assigned.into_iter().map(item).chain(self.items).collect()).await?;
        for page_id in &self.pages {
            link::follow_soon(tx, page_id).await?;
        }
        Ok(change_id)
    }
}

impl Tasks {
    /// Gives the tasks as they would be too.
    pub async fn preview(&self, actor: &Actor, requests: Vec<TaskRequest>) -> Result<(Preview, Vec<Task>)> {
        let (mut summaries, mut titles, mut sides) = (vec![], vec![], <[Side; 2]>::default());
        let (mut warnings, mut tasks, zone) = (vec![], vec![], &self.viewer.zone);
        let mut reach = Reach { noun: if requests.len() == 1 { "this task" } else { "a task" }, ..Reach::wordless() };
        let mut count = 0;
        for request in requests {
            let carries_words = request.carries_words();
            let step = match self.plan(actor, request, On::Pool(&self.db)).await? {
                Planned::Step(step) => step,
                Planned::Needless { warning, .. } => {
                    warnings.push(warning);
                    continue;
                }
            };
            reach.readers.extend(step.after.as_ref().filter(|_| carries_words).map(Record::readers));
            reach.cautions.extend(step.cautions(&self.viewer)?);
            count += 1;
            if count > MOST_IN_A_BATCH {
                continue;
            }
            tasks.extend(step.after.clone().map(|record| record.show(step.id.unwrap_or(0), zone, false)));
            warnings.extend(step.warnings.clone());
            summaries.push(step.as_proposed(zone)?);
            titles.push(step.known_title());
            for (name, values) in step.fields(zone)? {
                for (side, value) in sides.iter_mut().zip(values).filter(|(_, value)| !value.is_empty()) {
                    side.add_field(name, &value);
                }
            }
        }
        let summary = if count == 0 { "Create no task".to_owned() } else { summary(&summaries, count) };
        let mut preview = Preview::new(summary, Some(&titles.join(", ")));
        preview.warnings = warnings;
        Ok((preview.comparing(&sides).reaching(reach), tasks))
    }

    /// Carries out all the requests or none, as one change. Gives each task as it is, or as it was if it is gone.
    pub async fn write(&self, actor: &Actor, requests: Vec<TaskRequest>) -> Result<Vec<Task>> {
        Ok(self.write_with_warnings(actor, requests).await?.0)
    }

    /// The same, with a warning for each request that was needless because of a task that the viewer cannot see.
    pub async fn write_with_warnings(
        &self,
        actor: &Actor,
        requests: Vec<TaskRequest>,
    ) -> Result<(Vec<Task>, Vec<String>)> {
        let mut tx = self.db.write("tasks").await?;
        let (mut entry, mut tasks, mut warnings, zone) = (Entry::default(), vec![], vec![], &self.viewer.zone);
        // An import's rows go in together, and its tasks are numbered beforehand so that they can name their parents.
        let imported = requests.iter().filter(|request| matches!(request, TaskRequest::Import { .. })).count();
        let first_imported = if imported > 0 { tx.next_ids("tasks", imported).await? } else { 0 };
        let mut imported_rows: Vec<Vec<Param>> = vec![];
        for request in requests {
            let step = match request {
                TaskRequest::Import(mut task) => {
                    task.record.parent_id = task.parent.map(|at| first_imported + at as i64).or(task.record.parent_id);
                    let id = first_imported + imported_rows.len() as i64;
                    imported_rows.push(task.record.row(id, now_millis(), &self.home_zone)?);
                    Box::new(TaskChange { id: Some(id), after: Some(task.record), ..TaskChange::default() })
                }
                request => match self.plan(actor, request, On::Tx(&mut tx)).await? {
                    Planned::Step(step) => self.store(&mut tx, step).await?,
                    Planned::Needless { task: Some(mut task), warning } => {
                        task.warnings.push(warning);
                        tasks.push(*task);
                        continue;
                    }
                    Planned::Needless { task: None, warning } => {
                        warnings.push(warning);
                        continue;
                    }
                },
            };
            let id = step.id.unwrap_or_default();
            reminder::reschedule(&mut tx, id, [step.before.as_ref(), step.after.as_ref()], &self.home_zone).await?;
            entry.add(id, &step, actor, zone)?;
            let mut task = step.record().show(id, zone, true);
            task.warnings.extend(step.warnings);
            tasks.push(task);
        }
        insert_rows(&mut tx, Record::TABLE, imported_rows).await?;
        self.check_no_orphans(std::mem::take(&mut entry.removed), On::Tx(&mut tx)).await?;
        actor.needs_no_entry();
        let change_id = if entry.reversals.is_empty() { None } else { Some(entry.store(&mut tx, actor).await?) };
        tx.commit().await?;
        tasks.iter_mut().for_each(|task| task.change_id = change_id);
        Ok((tasks, warnings))
    }

    async fn store(&self, tx: &mut Tx, mut step: Box<TaskChange>) -> Result<Box<TaskChange>> {
        let id = match step.id {
            Some(id) => id,
            None => *step.id.insert(tx.next_id("tasks").await?),
        };
        replace_row(tx, id, step.after.as_ref(), &self.home_zone).await.map(|()| step)
    }

    /// The fields that `change` changed, before and after it.
    pub async fn sides_of(&self, change: &Change) -> Result<[Side; 2]> {
        let Inverse(reversals) = change.inverse(&self.db).await?;
        let mut sides = <[Side; 2]>::default();
        for reversal in &reversals {
            reversal.show_in(&mut sides);
        }
        Ok(sides)
    }

    /// The requests that take `change` back.
    pub async fn reversal(&self, change: &Change) -> Result<Vec<TaskRequest>> {
        change.check_undoable()?;
        let Inverse(mut reversals) = change.inverse(&self.db).await?;
        // An import that is put back must have each parent before its subtasks.
        reversals.reverse();
        reversals.sort_by_key(Reversal::brings_back_a_subtask);
        Ok(reversals.into_iter().map(TaskRequest::Revert).collect())
    }
}
