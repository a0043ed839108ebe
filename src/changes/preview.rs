//! What a write would do, worked out without doing it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Reach, Row, Side, rows};
use crate::text;

/// The most of a diff that is shown. It fits in a result that a model reads.
const DIFF_BYTES: usize = 24_000;

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    /// What would happen. Nothing has changed.
    pub summary: String,
    /// The title of what it would act on.
    pub target: Option<String>,
    /// A unified diff of a page's Markdown, or of a task's or an event's fields.
    pub diff: Option<String>,
    /// The same diff with structure. Only REST and a chat's approvals give it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rows: Vec<Row>,
    /// The colleagues whom a meeting would not suit.
    pub conflicts: Option<Vec<Conflict>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Arguments that fix what the call leaves to the moment at which it runs, such as what "tomorrow" is.
    #[serde(skip)]
    pub pinned: Map<String, Value>,
    /// Whether mail would go out because of it.
    #[serde(skip)]
    pub sends_mail: bool,
    #[serde(skip)]
    pub reach: Reach,
    /// A hash of the lines that the whole diff adds and removes.
    #[serde(skip)]
    changed_lines: String,
}

/// Why a time does not suit somebody. The later ones weigh more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Unknown,
    OutsideWorkingHours,
    Busy,
    Away,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    /// Their email.
    pub person: String,
    /// `unknown` where their calendar is missing or stale.
    pub reason: Obstacle,
    /// The meeting, by their clock.
    pub when: String,
    /// In a series, how many further occurrences do not suit them.
    pub more: Option<usize>,
}

impl std::fmt::Display for Conflict {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let state = match self.reason {
            Obstacle::Unknown => "may be busy",
            Obstacle::OutsideWorkingHours => "is not at work",
            Obstacle::Busy => "is busy",
            Obstacle::Away => "is away",
        };
        write!(out, "{} {state} on {}, their time", self.person, self.when)
    }
}

impl Preview {
    pub fn new(summary: String, target: Option<&str>) -> Self {
        Self { summary, target: target.map(str::to_owned), ..Self::default() }
    }

    pub fn with_diff(self, before: &str, after: &str) -> Self {
        self.comparing(&[before, after].map(Side::of_prose))
    }

    pub fn comparing(mut self, sides: &[Side; 2]) -> Self {
        let Some(mut diff) = text::diff::unified(&sides[0].text, &sides[1].text) else { return self };
        self.changed_lines = text::digest(diff.lines().filter(|line| line.starts_with(['+', '-'])).collect::<String>());
        if diff.len() > DIFF_BYTES {
            self.warnings.push(format!("the diff has {} bytes, and only its start is shown", diff.len()));
            diff.truncate(diff.floor_char_boundary(DIFF_BYTES));
        }
        Self { diff: Some(diff), rows: rows(sides), ..self }
    }

    pub fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    pub fn pin(mut self, argument: &str, value: impl Into<Value>) -> Self {
        self.pinned.insert(argument.to_owned(), value.into());
        self
    }

    /// The same for two previews of the same change, whatever has changed around it.
    pub fn fingerprint(&self) -> String {
        text::digest(format!("{}\n{}", self.summary, self.changed_lines))
    }
}
