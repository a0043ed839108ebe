//! What a change changed. It is stored as its kind and its key, such as `task:7`.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum TargetKind {
    /// Its key is the ids of the tasks, with commas between. For many, it is the first and the last, as `5-904`.
    Task,
    /// Its key is the id of the event's feed.
    Event,
    /// Its key is the page's id, or a name for a page that does not exist yet.
    Page,
    /// Its key is the person's email.
    Profile,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub kind: TargetKind,
    pub key: String,
}

impl Target {
    /// Whoever writes to it holds this lease. A calendar's refreshes take turns with its writes.
    pub fn lease_name(&self) -> String {
        match self.kind {
            TargetKind::Event => format!("feed:{}", self.key),
            TargetKind::Task | TargetKind::Page | TargetKind::Profile => self.to_string(),
        }
    }
}

impl TargetKind {
    /// The key of a change to these tasks. PostgreSQL cannot index a key of thousands. So an import's is a range, and
    /// that of a task deleted with very many subtasks has only the last.
    pub fn of_tasks(ids: &[i64]) -> Target {
        const MOST_LISTED: usize = 100;
        let (first, last) = (ids.iter().min().unwrap_or(&0), ids.iter().max().unwrap_or(&0));
        let is_one_run = ids.len() > MOST_LISTED && last - first + 1 == ids.len() as i64;
        let listed =
            || ids[ids.len().saturating_sub(MOST_LISTED)..].iter().map(i64::to_string).collect::<Vec<_>>().join(",");
        Self::Task.with_key(if is_one_run { format!("{first}-{last}") } else { listed() })
    }

    pub fn with_key(self, key: impl Display) -> Target {
        Target { kind: self, key: key.to_string() }
    }
}

impl Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.kind, self.key)
    }
}
