//! What else changes in an event when its time does.

use super::{answers, clock::utc_text, node::Node, object::Object, stamps::lines_named};
use crate::ical::entry::Moment;

const TIMES: [&str; 3] = ["DTSTART", "DTEND", "DURATION"];

/// Some apps believe these over the form of DTSTART. Each has its words for yes and no.
const ALL_DAY_MARKS: [(&str, &str, &str); 3] = [
    ("X-MICROSOFT-CDO-ALLDAYEVENT", "TRUE", "FALSE"),
    ("X-MICROSOFT-MSNCALENDAR-ALLDAYEVENT", "TRUE", "FALSE"),
    ("X-FUNAMBOL-ALLDAY", "1", "0"),
];

fn is_all_day(event: &Node) -> bool {
    event.get("DTSTART").and_then(|start| Moment::parse(start.value())).is_some_and(|start| start.is_day())
}

impl Object {
    /// Brings the rest of `event` into line with its time, if that differs from the one in `earlier`.
    pub(super) fn follow_new_time(&self, event: &mut Node, earlier: &Node) {
        if lines_named(event, &TIMES) == lines_named(earlier, &TIMES) {
            return;
        }
        self.ask_guests_again(event);
        if let Some((new, old)) = self.start_of(event).zip(self.start_of(earlier)) {
            move_alarms(event, new - old);
        }
        if is_all_day(event) != is_all_day(earlier) {
            for (name, yes, no) in ALL_DAY_MARKS {
                if event.has(name) {
                    event.set(name, if is_all_day(event) { yes } else { no });
                }
            }
        }
    }

    /// In a guest's copy the others' answers are only a report, and stay.
    pub(super) fn ask_guests_again(&self, event: &mut Node) {
        if !self.is_organized_by_another(event) {
            answers::ask_again(event, &self.setting.owner);
        }
    }
}

/// An alarm that is set for an instant would otherwise stay behind.
pub fn move_alarms(event: &mut Node, seconds: i64) {
    // Apple marks "no alarm" as one with the action NONE, at a fixed time in 1976.
    let rings =
        |alarm: &&mut Node| alarm.name == "VALARM" && !alarm.get("ACTION").is_some_and(|it| it.value_is("NONE"));
    for alarm in event.children.iter_mut().filter(rings) {
        let instant = alarm.get("TRIGGER").and_then(|trigger| Moment::parse(trigger.value())?.instant());
        if let Some(instant) = instant.filter(|_| seconds != 0) {
            alarm.set("TRIGGER", &utc_text(instant + seconds));
        }
    }
}
