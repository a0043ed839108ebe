//! What a request comes to, as the tasks stand now.

use super::{
    Edit, Link, Status, Task, Tasks, by_id,
    import::Imported,
    inverse::Reversal,
    link,
    step::TaskChange,
    task::{Record, Stored},
    unknown,
};
use crate::{
    changes::Actor,
    db::On,
    error::{Kind, Result},
    time::now_millis,
};

pub enum TaskRequest {
    Create(Edit),
    Update(i64, Edit),
    Delete(i64),
    Revert(Reversal),
    Import(Box<Imported>),
    /// Closes or reopens a task as its checkbox has been ticked or unticked. Its link was `seen` as the page was read.
    Follow {
        id: i64,
        seen: Box<Link>,
        new: Box<Link>,
    },
}

pub(super) enum Planned {
    Step(Box<TaskChange>),
    /// A checkbox has its task already, which is given if the viewer may see it.
    Needless {
        task: Option<Box<Task>>,
        warning: String,
    },
}

async fn load(id: i64, on: &mut On<'_>) -> Result<Option<Record>> {
    by_id(id).optional::<Stored>(on.again()).await?.as_ref().map(Stored::record).transpose()
}

/// The task that has the box of `link`. `known` is one that has it under another id.
async fn holder_of(link: &Link, known: Option<i64>, on: &mut On<'_>) -> Result<Option<(i64, Record)>> {
    let has_it = |(id, task): &(i64, Record)| {
        known == Some(*id) || task.checkbox.as_ref().is_some_and(|own| own.todo_id == link.todo_id)
    };
    Ok(link::on_page(on.again(), &link.page_id).await?.into_iter().find(has_it))
}

impl Tasks {
    pub(super) async fn plan(&self, actor: &Actor, request: TaskRequest, mut on: On<'_>) -> Result<Planned> {
        let step = match request {
            TaskRequest::Create(edit) => {
                if let Some(new) = &edit.checkbox
                    && let Some((id, holder)) = holder_of(&new.link, new.holder, &mut on).await?
                {
                    return Ok(self.needless(id, holder, &new.link));
                }
                self.plan_edit(actor, None, edit, &mut on).await?
            }
            TaskRequest::Update(id, edit) => {
                let before = self.load_visible(id, &mut on).await?.ok_or_else(|| unknown(id))?;
                self.plan_edit(actor, Some((id, before)), edit, &mut on).await?
            }
            TaskRequest::Delete(id) => {
                let before = self.load_visible(id, &mut on).await?.ok_or_else(|| unknown(id))?;
                TaskChange { id: Some(id), before: Some(before), ..TaskChange::default() }
            }
            TaskRequest::Revert(reversal) => self.plan_reversal(actor, &reversal, &mut on).await?,
            TaskRequest::Import(task) => TaskChange { after: Some(task.record), ..TaskChange::default() },
            // Whoever may write the page may tick the box, whether they may see its task or not.
            TaskRequest::Follow { id, seen, new } => {
                let before = load(id, &mut on).await?.ok_or_else(|| unknown(id))?;
                let (mut after, is_ticked) = (before.clone(), new.is_ticked);
                if !after.relink(&seen, *new) {
                    return Err(Kind::Conflict.error("the task was changed at the same moment as its checkbox"));
                }
                after.touch();
                after.set_status(if is_ticked { Status::Done } else { seen.earlier_status });
                after.remember_status(&before);
                TaskChange { id: Some(id), before: Some(before), after: Some(after), ..TaskChange::default() }
            }
        };
        Ok(Planned::Step(Box::new(step)))
    }

    /// One that the viewer may not see is reported exactly as one that does not exist.
    async fn load_visible(&self, id: i64, on: &mut On<'_>) -> Result<Option<Record>> {
        match load(id, on).await? {
            Some(record) if !record.is_open_to(&self.viewer) => Err(unknown(id)),
            record => Ok(record),
        }
    }

    fn needless(&self, id: i64, holder: Record, link: &Link) -> Planned {
        let task = holder.is_open_to(&self.viewer).then(|| Box::new(holder.show(id, &self.viewer.zone, true)));
        let which = task.as_ref().map_or("a colleague's private task".to_owned(), |task| format!("task {}", task.id));
        Planned::Needless {
            task,
            warning: format!("the checkbox {} has {which} already, so none was added", link.todo_id),
        }
    }

    async fn plan_edit(
        &self,
        actor: &Actor,
        stored: Option<(i64, Record)>,
        mut edit: Edit,
        on: &mut On<'_>,
    ) -> Result<TaskChange> {
        let (id, before) = stored.unzip();
        let earlier = before.clone().unwrap_or_else(|| Record::new(&actor.name));
        if edit.version.as_ref().is_some_and(|version| version.trim() != earlier.version()) {
            return Err(Kind::Conflict
                .error("`version`: the task has changed since you read it; read it again and redo the edit"));
        }
        if let Some(parent_id) = edit.parent_id.filter(|new| earlier.parent_id != Some(*new)) {
            let parent = self.parent(parent_id, id, on).await?;
            // The steps of a private task would give it away.
            edit.private = edit.private.or((id.is_none() && parent.private).then_some(true));
        }
        let (mut after, comment) = (earlier.clone(), edit.comment.take());
        let mut warnings = after.apply(edit, &self.viewer.zone)?;
        after.settle_rights(&earlier, &self.viewer)?;
        if let Some(comment) = &comment {
            after.add_comment(&actor.name, &comment.text, now_millis())?;
            warnings.extend(after.shuts_out(&comment.mentions));
        }
        if let Some(id) = id {
            after.wish_tick(&earlier, &actor.name);
            if after.status == Status::Done && earlier.status != Status::Done {
                warnings.extend(self.open_children(id, on.again()).await?);
            }
            if after.private && !earlier.private {
                warnings.extend(self.shared_children(id, on.again()).await?);
            }
        }
        Ok(TaskChange { id, before, after: Some(after), warnings, mentions: comment.map(|comment| comment.mentions) })
    }

    /// Other tasks may have changed meanwhile, so a checkbox or a parent is given back only where it still fits.
    async fn plan_reversal(&self, actor: &Actor, reversal: &Reversal, on: &mut On<'_>) -> Result<TaskChange> {
        let (id, mut warnings) = (reversal.id, vec![]);
        let before = self.load_visible(id, on).await?;
        let mut after = reversal.apply(before.as_ref())?;
        if let Some(task) = &mut after {
            if let Some(link) = &task.checkbox
                && holder_of(link, None, on).await?.is_some_and(|(holder, _)| holder != id)
            {
                task.checkbox = None;
                warnings.push("its checkbox has another task by now, and stays with that".to_owned());
            }
            let new_parent =
                task.parent_id.filter(|it| before.as_ref().is_none_or(|before| before.parent_id != Some(*it)));
            if let Some(parent_id) = new_parent
                && !self.may_go_back_under(parent_id, id, on).await?
            {
                task.parent_id = None;
                warnings.push(format!("it is not a subtask again, as task {parent_id} is gone or would nest too deep"));
            }
            if let Some(before) = &before {
                task.wish_tick(before, &actor.name);
            }
        }
        Ok(TaskChange { id: Some(id), before, after, warnings, mentions: None })
    }

    async fn may_go_back_under(&self, parent_id: i64, id: i64, on: &mut On<'_>) -> Result<bool> {
        match self.parent(parent_id, Some(id), on).await {
            Err(error) if error.kind == Kind::Invalid => Ok(false),
            parent => parent.map(|_| true),
        }
    }
}
