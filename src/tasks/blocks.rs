//! Blocks of time: the events that were made for working on a task.

use super::{Task, Tasks};
use crate::{db::sql, error::Result};

impl Tasks {
    /// The caller has made the event, and has been able to see the task.
    pub async fn add_block(&self, id: i64, uid: &str) -> Result<()> {
        let insert = sql("INSERT INTO task_blocks (task_id, uid) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        insert.bind(id).bind(uid).run(&self.db).await.map(drop)
    }

    /// The uids of a task's blocks. Some may be gone, or in calendars that the viewer cannot see.
    pub async fn blocks(&self, task: &Task) -> Result<Vec<String>> {
        let select = sql("SELECT uid FROM task_blocks WHERE task_id = $1").bind(task.id);
        Ok(select.all::<(String,)>(&self.db).await?.into_iter().map(|(uid,)| uid).collect())
    }

    /// The task for which an event is a block, if the viewer may see it.
    pub async fn blocked_by(&self, uid: &str) -> Result<Vec<Task>> {
        let ids: Vec<(i64,)> = sql("SELECT task_id FROM task_blocks WHERE uid = $1").bind(uid).all(&self.db).await?;
        if ids.is_empty() {
            return Ok(vec![]);
        }
        let records = self.records(ids.into_iter().map(|(id,)| id).collect()).await?;
        Ok(records.into_iter().map(|(id, record)| record.show(id, &self.viewer.zone, false)).collect())
    }
}
