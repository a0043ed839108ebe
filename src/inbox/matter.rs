//! What an item is about. Its JSON is stored, so new fields need a default.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    delivery::Section,
    ical::{Answer, Span},
    text,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ItemKind {
    Invitation,
    Answer,
    MeetingChanged,
    Assigned,
    Comment,
    Mention,
    Reminder,
    Routine,
    Approval,
    Problem,
}

/// One date of an event, as it stood when the item was made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Gist {
    pub uid: String,
    pub title: String,
    pub span: Span,
}

/// What has become of a meeting. The item's [`Gist`] is the first date that it bears on, and `more` counts the others.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    Moved {
        more: usize,
    },
    OneMoved {
        from: Span,
    },
    DatesAdded {
        more: usize,
    },
    DatesCancelled {
        more: usize,
    },
    /// That date and all later ones are off.
    Ended,
    /// A change to that date and the later ones was undone.
    PutBack {
        more: usize,
    },
    /// In words.
    NewRule(String),
    NewPlace(String),
    Cancelled {
        more: usize,
    },
    TakenOff {
        more: usize,
    },
}

/// What a routine's answer drew on, to which its reader may lose the right.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Read {
    pub pages: BTreeSet<String>,
    pub tasks: Vec<i64>,
}

/// `by` is an email or a service's name, `meeting` an id in `meetings`, and `at` the second at which it was due.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Matter {
    /// `rule` says in words how it repeats.
    Invitation {
        by: String,
        meeting: i64,
        gist: Gist,
        rule: Option<String>,
    },
    /// `key` is that of the occurrence, unless the answer is to all.
    Answer {
        by: String,
        gist: Gist,
        key: Option<i64>,
        answer: Answer,
    },
    MeetingChanged {
        by: String,
        meeting: i64,
        gist: Gist,
        turn: Turn,
    },
    Assigned {
        by: String,
        tasks: Vec<i64>,
    },
    /// `at` is the millisecond by which the task knows the comment.
    TaskComment {
        task: i64,
        at: i64,
        is_mention: bool,
    },
    TaskReminder {
        task: i64,
        at: i64,
    },
    MeetingReminder {
        gist: Gist,
        at: i64,
    },
    /// `author` is a name in DocMost.
    Wiki {
        author: String,
        page_id: String,
        is_comment: bool,
        is_mention: bool,
    },
    Briefing {
        title: String,
        sections: Vec<Section>,
        at: i64,
    },
    /// `answer` is Markdown, and `changes` has the summary of each write that it made.
    RoutineResult {
        name: String,
        answer: String,
        changes: Vec<String>,
        read: Read,
        conversation_id: String,
    },
    /// `calls` has the summary of each write that waits.
    Approval {
        routine: Option<String>,
        calls: Vec<String>,
        conversation_id: String,
    },
    /// `place` is where on the page it can be put right.
    Problem {
        summary: String,
        place: String,
    },
}

impl Matter {
    pub fn kind(&self) -> ItemKind {
        match self {
            Self::Invitation { .. } => ItemKind::Invitation,
            Self::Answer { .. } => ItemKind::Answer,
            Self::MeetingChanged { .. } => ItemKind::MeetingChanged,
            Self::Assigned { .. } => ItemKind::Assigned,
            Self::TaskReminder { .. } | Self::MeetingReminder { .. } => ItemKind::Reminder,
            Self::Wiki { is_mention: true, .. } | Self::TaskComment { is_mention: true, .. } => ItemKind::Mention,
            Self::Wiki { .. } | Self::TaskComment { .. } => ItemKind::Comment,
            Self::Briefing { .. } | Self::RoutineResult { .. } => ItemKind::Routine,
            Self::Approval { .. } => ItemKind::Approval,
            Self::Problem { .. } => ItemKind::Problem,
        }
    }

    /// An item takes the place of an earlier one with the same topic, which would otherwise hold again beside it.
    pub(super) fn topic(&self) -> Option<String> {
        let topic = match self {
            Self::Invitation { meeting, .. } => json!(["invitation", meeting]),
            Self::Answer { by, gist, key, .. } => json!(["answer", gist.uid, by, key]),
            // A channel may drop a second cancellation together with the invitation before it, so the first must stay.
            Self::MeetingChanged { turn: Turn::Cancelled { .. } | Turn::TakenOff { .. }, .. } => return None,
            Self::MeetingChanged { meeting, gist, turn, .. } => json!(["change", meeting, gist.span, turn]),
            Self::Assigned { tasks, .. } => json!(["assigned", tasks]),
            _ => return None,
        };
        Some(text::digest(topic.to_string()))
    }

    pub fn problem(summary: String, place: &str) -> Self {
        Self::Problem { summary, place: place.to_owned() }
    }
}
