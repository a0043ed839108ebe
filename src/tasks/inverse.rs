//! A change to tasks as the log keeps it: only the fields that it changed.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::task::Record;
use crate::{
    changes::{self, Side},
    error::{Error, Kind, Result},
};

#[derive(Serialize, Deserialize)]
pub struct Inverse(pub Vec<Reversal>);

#[derive(Serialize, Deserialize)]
pub struct Reversal {
    pub id: i64,
    /// The `updated_at` that the change left, or `None` if it removed the task.
    left_at: Option<i64>,
    /// The earlier values of the fields that it changed, or `None` if it made the task.
    earlier: Option<Map<String, Value>>,
    /// The fields that it changed as people read them, before and after.
    #[serde(default)]
    pub(super) changed: [ShownFields; 2],
    /// Entries of earlier releases have the same as lines of text, or not at all.
    #[serde(default, skip_serializing)]
    shown: [String; 2],
}

/// Names and values.
pub(super) type ShownFields = Vec<(String, String)>;

fn fields(record: Option<&Record>) -> Result<Map<String, Value>> {
    match serde_json::to_value(record)? {
        Value::Object(fields) => Ok(fields),
        _ => Ok(Map::new()),
    }
}

impl Reversal {
    pub(super) fn between(id: i64, before: Option<&Record>, after: Option<&Record>) -> Result<Self> {
        let (mut earlier, later) = (fields(before)?, fields(after)?);
        earlier.retain(|name, value| later.get(name) != Some(value));
        // What a link knows of its box is not the change's to put back.
        if [before, after].iter().all(|record| record.is_some_and(|record| record.checkbox.is_some())) {
            earlier.remove("checkbox");
        }
        let left_at = after.map(|record| record.updated_at);
        Ok(Self {
            id,
            left_at,
            earlier: before.map(|_| earlier),
            changed: Default::default(),
            shown: Default::default(),
        })
    }

    /// Adds what it changed to a diff's two sides.
    pub(super) fn show_in(&self, sides: &mut [Side; 2]) {
        for (index, side) in sides.iter_mut().enumerate() {
            side.add_prose(&self.shown[index]);
            for (name, value) in &self.changed[index] {
                side.add_field(name, value);
            }
        }
    }

    pub(super) fn brings_back_a_subtask(&self) -> bool {
        self.left_at.is_none()
            && self.earlier.as_ref().is_some_and(|fields| fields.get("parent_id").is_some_and(Value::is_number))
    }

    /// The task as it was before the change, unless it has changed again since.
    pub(super) fn apply(&self, now: Option<&Record>) -> Result<Option<Record>> {
        if now.map(|record| record.updated_at) != self.left_at {
            return Err(Kind::Conflict.error(format!(
                "task {} has changed since, and undoing would erase that; undo the later change first",
                self.id
            )));
        }
        let Some(earlier) = &self.earlier else { return Ok(None) };
        let mut all = fields(now)?;
        all.extend(earlier.clone());
        Ok(Some(serde_json::from_value(all.into())?))
    }
}

impl changes::Inverse for Inverse {
    fn from_states(key: &str, before: Option<&str>, after: Option<&str>) -> Result<Self> {
        let [before, after] = [before, after].map(|json| json.map(serde_json::from_str::<Record>).transpose());
        let id = key.parse().map_err(Error::internal)?;
        Ok(Self(vec![Reversal::between(id, before?.as_ref(), after?.as_ref())?]))
    }
}
