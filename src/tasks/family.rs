//! Subtasks. They go one level deep.

use super::{
    Edit, Field, Status, TaskRequest, Tasks,
    task::{Record, Stored},
};
use crate::{
    db::{On, sql},
    error::{Error, Kind, Result},
    text,
};

impl Tasks {
    /// The task `parent_id`, if the task `id`, or a new one, may go under it.
    pub(super) async fn parent(&self, parent_id: i64, id: Option<i64>, on: &mut On<'_>) -> Result<Record> {
        let refusal = |problem: String| Error::field("parent_id", problem);
        let parent = self.select_some(vec![parent_id]).optional::<Stored>(on.again()).await?;
        let parent = parent.ok_or_else(|| refusal(format!("there is no task {parent_id}")))?.record()?;
        if id == Some(parent_id) {
            return Err(refusal("a task cannot be its own subtask".to_owned()));
        }
        if let Some(top) = parent.parent_id {
            return Err(refusal(format!("subtasks go one level deep, and task {parent_id} is one of task {top}")));
        }
        if let Some(id) = id {
            let child = sql("SELECT id FROM tasks WHERE parent_id = $1 LIMIT 1").bind(id);
            if child.optional::<(i64,)>(on.again()).await?.is_some() {
                return Err(refusal(format!("subtasks go one level deep, and task {id} has some")));
            }
        }
        Ok(parent)
    }

    /// The id and the status of each subtask of these tasks that the viewer may see.
    async fn children(&self, ids: Vec<i64>, on: On<'_>) -> Result<Vec<(i64, String)>> {
        let select = self.visible("SELECT id, status FROM tasks WHERE parent_id IS NOT NULL");
        select.push("AND parent_id = ANY($?) ORDER BY id", ids).all(on).await
    }

    /// A warning for somebody who finishes task `id`.
    pub(super) async fn open_children(&self, id: i64, on: On<'_>) -> Result<Option<String>> {
        let is_open = |status: &str| Status::OPEN.iter().any(|open| <&str>::from(open) == status);
        let open = self.children(vec![id], on).await?.into_iter().filter(|(_, status)| is_open(status)).count();
        Ok((open > 0).then(|| format!("it still has {}", text::count(open, "open subtask"))))
    }

    /// A warning for somebody who makes task `id` private.
    pub(super) async fn shared_children(&self, id: i64, mut on: On<'_>) -> Result<Option<String>> {
        let mut shared = 0;
        let ids = self.children(vec![id], on.again()).await?.into_iter().map(|(child, _)| child).collect();
        for stored in self.select_some(ids).all::<Stored>(on).await? {
            shared += usize::from(!stored.record()?.private);
        }
        Ok((shared > 0).then(|| format!("everybody still sees {} of it", text::count(shared, "subtask"))))
    }

    /// What deletes a task. Its subtasks stay, as tasks of their own.
    pub async fn deletion(&self, id: i64) -> Result<Vec<TaskRequest>> {
        let detach = |(child, _)| TaskRequest::Update(child, Edit { clear: vec![Field::ParentId], ..Edit::default() });
        let children = self.children(vec![id], (&self.db).into()).await?;
        Ok(children.into_iter().map(detach).chain([TaskRequest::Delete(id)]).collect())
    }

    /// Refuses a change that has `removed` tasks and left subtasks of theirs.
    pub(super) async fn check_no_orphans(&self, removed: Vec<i64>, on: On<'_>) -> Result<()> {
        if removed.is_empty() {
            return Ok(());
        }
        match self.children(removed, on).await?.first() {
            Some((child, _)) => Err(Kind::Conflict.error(format!(
                "task {child} has become a subtask of one that this would remove; delete it or clear its `parent_id` first"
            ))),
            None => Ok(()),
        }
    }
}
