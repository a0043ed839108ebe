//! The words of each kind of item, by its reader's clock.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    calendar::{self, Placed},
    delivery::{Line, Section},
    ical::{Answer, Frame},
    inbox::{Gist, ItemKind, Turn, links},
    people::Directory,
    tasks::Task,
    text,
    time::When,
    wiki::Glance,
};

/// A reminder that comes more than this after its time says so.
const LATE_SECONDS: i64 = 120;

/// An item quotes this much of a comment.
const COMMENT_CHARS: usize = 500;

/// An import can assign thousands of tasks at once.
const MOST_IDS: usize = 100;

/// An item, as results and webhooks show it.
#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Entry {
    pub id: i64,
    pub kind: ItemKind,
    pub at: String,
    pub summary: String,
    /// The details. For the result of a prompt, this is Markdown.
    pub text: Option<String>,
    pub url: String,
    /// Also true once it has been dealt with, as when an invitation is answered or a task is done.
    pub read: bool,
    #[serde(flatten)]
    pub about: About,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, JsonSchema)]
pub struct About {
    uid: Option<String>,
    task_id: Option<i64>,
    /// Those of a batch.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    task_ids: Vec<i64>,
    page_id: Option<String>,
    conversation_id: Option<String>,
}

pub(super) struct Words {
    pub summary: String,
    pub url: String,
    pub sections: Vec<Section>,
    pub about: About,
}

impl Words {
    pub fn new(summary: String, url: String) -> Self {
        Self { summary, url, sections: vec![], about: About::default() }
    }

    pub fn with(self, sections: impl IntoIterator<Item = Section>) -> Self {
        Self { sections: sections.into_iter().collect(), ..self }
    }

    fn listing(self, lines: impl IntoIterator<Item = Line>) -> Self {
        self.with(Section::listing(None, lines.into_iter().collect()))
    }

    /// For a reminder that was due `at` and is told at `told_at`.
    pub fn late(mut self, at: i64, told_at: i64, zone: &TimeZone) -> Self {
        if told_at - at > LATE_SECONDS {
            self.summary += &format!(" (late: it was meant for {})", When::At(at).label(zone));
        }
        self
    }
}

fn quoted(title: &str) -> String {
    format!("“{}”", text::inline(title))
}

fn and_later(more: usize) -> &'static str {
    if more == 0 { "" } else { ", and later dates" }
}

pub(super) fn wiki(author: &str, page_id: &str, page: Glance, is_comment: bool, is_mention: bool) -> Words {
    let deed = match (is_comment, is_mention) {
        (true, true) => "mentioned you in a comment on",
        (true, false) => "commented on",
        (false, _) => "mentioned you on",
    };
    let mut words = Words::new(format!("{} {deed} {}", text::inline(author), quoted(&page.title)), page.url);
    words.about.page_id = Some(page_id.to_owned());
    words
}

pub(super) struct Writer<'a> {
    pub site: &'a str,
    pub zone: &'a TimeZone,
    pub people: &'a Directory,
}

impl Writer<'_> {
    /// A service that has invited somebody is not known by name.
    fn name(&self, by: &str) -> String {
        text::non_empty(&text::inline(self.people.name_of(by))).unwrap_or_else(|| "A script".to_owned())
    }

    fn when(&self, gist: &Gist) -> String {
        calendar::label(gist.span, self.zone)
    }

    /// What is not in the calendar any more leads to its day.
    fn of_event(&self, summary: String, gist: &Gist, is_gone: bool) -> Words {
        let start = When::At(gist.span.place(self.zone).0);
        let start = if gist.span.frame == Frame::Day { When::Day(start.day(self.zone)) } else { start };
        let url = match is_gone {
            true => links::view(self.site, &format!("agenda/day/{}", start.day(self.zone))),
            false => links::event(self.site, &gist.uid, None, &start.value(self.zone)),
        };
        Words { about: About { uid: Some(gist.uid.clone()), ..About::default() }, ..Words::new(summary, url) }
    }

    fn of_task(&self, summary: String, task: &Task) -> Words {
        let about = About { task_id: Some(task.id), ..About::default() };
        let due = task.when.as_ref().map(|when| Line::new(format!("Due {when}")));
        Words { about, ..Words::new(summary, links::task(self.site, task.id)) }.listing(due)
    }

    fn of_conversation(&self, summary: String, id: &str) -> Words {
        let about = About { conversation_id: Some(id.to_owned()), ..About::default() };
        Words { about, ..Words::new(summary, links::conversation(self.site, id)) }
    }

    pub fn invitation(&self, by: &str, gist: &Gist, more: usize, rule: Option<&str>) -> Words {
        let later = and_later(more);
        let summary = format!("{} invited you to {}, {}{later}", self.name(by), quoted(&gist.title), self.when(gist));
        self.of_event(summary, gist, false).listing(rule.map(|rule| Line::new(format!("It repeats {rule}"))))
    }

    pub fn answer(&self, by: &str, gist: &Gist, answer: Answer, is_to_one_date: bool) -> Words {
        let deed = match answer {
            Answer::Accepted => "accepted",
            Answer::Tentative => "may come to",
            Answer::Declined => "declined",
            Answer::Delegated => "sends somebody else to",
            Answer::NeedsAction => "has not answered",
        };
        let date = if is_to_one_date { format!(" on {}", self.when(gist)) } else { String::new() };
        self.of_event(format!("{} {deed} {}{date}", self.name(by), quoted(&gist.title)), gist, false)
    }

    pub fn meeting_changed(&self, by: &str, gist: &Gist, turn: &Turn) -> Words {
        let (title, when) = (quoted(&gist.title), self.when(gist));
        let (deed, is_gone) = match turn {
            Turn::Moved { more } => (format!("moved {title} to {when}{}", and_later(*more)), false),
            Turn::DatesAdded { more } => (format!("added a date to {title}: {when}{}", and_later(*more)), false),
            Turn::OneMoved { from } => {
                let verb = if from.start == gist.span.start { "changed the end of" } else { "moved" };
                (format!("{verb} {title} from {} to {when}", calendar::label(*from, self.zone)), false)
            }
            Turn::DatesCancelled { more: 0 } => (format!("cancelled {title} on {when}"), true),
            Turn::DatesCancelled { .. } => (format!("cancelled {title} on {when}, and on some later dates"), true),
            Turn::Ended => (format!("cancelled {title} on {when}, and on all later dates"), true),
            Turn::PutBack { more } => {
                (format!("undid a change to {title}: it is on {when}{}", and_later(*more)), false)
            }
            Turn::NewRule(rule) => (format!("changed {title} to repeat {rule}: it is next on {when}"), false),
            Turn::NewPlace(place) => {
                (format!("changed the place of {title}, {when}, to {}", text::inline(place)), false)
            }
            Turn::Cancelled { more: 0 } => (format!("cancelled {title}, {when}"), true),
            Turn::Cancelled { .. } => (format!("cancelled all dates of {title}, from {when}"), true),
            Turn::TakenOff { more } => (format!("took you off {title}, {when}{}", and_later(*more)), true),
        };
        self.of_event(format!("{} {deed}", self.name(by)), gist, is_gone)
    }

    pub fn meeting_reminder(&self, gist: &Gist, event: Option<&Placed>, meeting_url: Option<String>) -> Words {
        let title = event.map_or(&gist.title, |event| &event.title);
        let words = self.of_event(format!("Reminder: {}, {}", text::inline(title), self.when(gist)), gist, false);
        let place =
            event.and_then(|event| event.location.as_ref()).filter(|place| Some(*place) != meeting_url.as_ref());
        let place = place.map(|place| Line::new(text::inline(place)));
        words.listing(place.into_iter().chain(meeting_url.map(|url| Line::new("Join the call").linked(url))))
    }

    pub fn assigned(&self, by: &str, tasks: &[Task]) -> Words {
        if let [task] = tasks {
            return self.of_task(format!("{} assigned you {}", self.name(by), quoted(&task.title)), task);
        }
        let summary = format!("{} assigned you {}", self.name(by), text::count(tasks.len(), "task"));
        let about = About { task_ids: tasks.iter().take(MOST_IDS).map(|task| task.id).collect(), ..About::default() };
        let line = |task: &Task| Line::new(text::inline(&task.title)).linked(links::task(self.site, task.id));
        Words { about, ..Words::new(summary, links::view(self.site, "tasks")) }.listing(tasks.iter().map(line))
    }

    pub fn task_comment(&self, task: &Task, by: &str, comment: &str, is_mention: bool) -> Words {
        let deed = if is_mention { "mentioned you in a comment on" } else { "commented on" };
        let words = self.of_task(format!("{} {deed} {}", self.name(by), quoted(&task.title)), task);
        words.listing([Line::new(text::clip(&text::printable_line(comment), COMMENT_CHARS))])
    }

    pub fn task_reminder(&self, task: &Task) -> Words {
        self.of_task(format!("Reminder: {}", text::inline(&task.title)), task)
    }

    /// What it changed is told by us, whatever its answer says.
    pub fn routine_result(&self, name: &str, answer: &str, changes: &[String], conversation_id: &str) -> Words {
        let made = if changes.is_empty() {
            String::new()
        } else {
            format!(", and made {}", text::count(changes.len(), "change"))
        };
        let words = self.of_conversation(format!("The routine {} has run{made}", quoted(name)), conversation_id);
        let changes = Section::listing(Some("Changes"), changes.iter().map(Line::new).collect());
        words.with(Section::from_markdown(answer).into_iter().chain(changes))
    }

    pub fn approval(&self, routine: Option<&str>, calls: &[String], conversation_id: &str) -> Words {
        let who = routine.map_or_else(|| "A chat".to_owned(), |name| format!("The routine {}", quoted(name)));
        let words = self.of_conversation(format!("{who} waits for your approval"), conversation_id);
        words.listing(calls.iter().map(|call| Line::new(text::clip(call, 300))))
    }
}
