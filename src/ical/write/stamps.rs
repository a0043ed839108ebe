//! SEQUENCE, DTSTAMP and LAST-MODIFIED, and comparing two versions of an object without them.

use super::{
    clock::utc_text,
    node::{Line, Node, without_status},
};
use crate::{changes::Side, time};

const STAMPS: [&str; 4] = ["DTSTAMP", "LAST-MODIFIED", "SEQUENCE", "CREATED"];

/// A change to one of these is a significant revision, which raises SEQUENCE (RFC 5545, 3.8.7.4; RFC 5546, 2.1.4).
const SIGNIFICANT: [&str; 8] = ["DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "STATUS", "RECURRENCE-ID"];

/// The lines that say when an event happens. An override has them in another form than its master, even when it changes
/// nothing.
pub const TIMES: [&str; 8] = ["DTSTART", "DTEND", "DURATION", "RECURRENCE-ID", "RRULE", "EXRULE", "RDATE", "EXDATE"];

pub fn sequence(event: &Node) -> i64 {
    event.get("SEQUENCE").and_then(|number| number.value().parse().ok()).unwrap_or(0)
}

pub fn now_text() -> String {
    utc_text(time::now_millis() / 1000)
}

pub fn set_sequence_above(event: &mut Node, earlier: i64) {
    event.set("SEQUENCE", &earlier.saturating_add(1).to_string());
}

pub fn touch(event: &mut Node) {
    event.set("DTSTAMP", &now_text());
    if event.has("LAST-MODIFIED") {
        event.set("LAST-MODIFIED", &now_text());
    }
}

/// The lines of `event` that have one of these names, in a form that compares.
pub fn lines_named(event: &Node, names: &[&str]) -> Vec<String> {
    let named = event.lines.iter().filter(|line| names.iter().any(|name| line.is(name)));
    let mut lines: Vec<String> = named.flat_map(plain_forms).collect();
    lines.sort_unstable();
    lines
}

fn schedule(event: &Node) -> Vec<String> {
    lines_named(event, &SIGNIFICANT)
}

/// Stamps `event` if it differs from `earlier`, its version before the edit.
pub fn stamp(event: &mut Node, earlier: &Node) {
    if event == earlier {
        return;
    }
    touch(event);
    if schedule(event) != schedule(earlier) {
        set_sequence_above(event, sequence(earlier));
    }
}

/// Which occurrence an override stands for, in a form that compares.
pub fn instance_of(event: &Node) -> Option<Vec<String>> {
    event.get("RECURRENCE-ID").map(plain_forms)
}

/// The event that speaks for `instance`: its own override, or else the master.
pub fn event_for<'a>(calendar: &'a Node, instance: &Option<Vec<String>>) -> Option<&'a Node> {
    let own = calendar.events().find(|event| instance_of(event) == *instance);
    own.or_else(|| calendar.events().find(|event| instance_of(event).is_none()))
}

/// Stamps an old version that is put back over `current`, so that attendees' apps take it for the newer one.
/// `on_rescheduled` gets each event whose times so change.
pub fn stamp_restored(
    calendar: &mut Node,
    current: Option<&Node>,
    must_look_new: bool,
    on_rescheduled: impl Fn(&mut Node),
) {
    let highest = current.into_iter().flat_map(Node::events).map(sequence).max();
    let mut unpaired: Vec<&Node> = current.into_iter().flat_map(Node::events).collect();
    for event in calendar.events_mut() {
        // An object may hold several copies of one event, which pair up in their order.
        let now = unpaired
            .iter()
            .position(|other| instance_of(other) == instance_of(event))
            .map(|place| unpaired.remove(place));
        let is_rescheduled = match now {
            Some(now) => sequence(now) > sequence(event) || schedule(now) != schedule(event),
            None => must_look_new,
        };
        if is_rescheduled {
            set_sequence_above(event, highest.unwrap_or(0).max(sequence(event)));
            on_rescheduled(event);
        }
        if is_rescheduled || must_look_new {
            touch(event);
        }
    }
}

/// A line without the ways of writing it that a server may change. A list of dates gives one for each date.
fn plain_forms(line: &Line) -> Vec<String> {
    let name = line.name().to_ascii_uppercase();
    let mut params: Vec<String> = line.params().map(|param| param.replace('"', "").to_uppercase()).collect();
    params.retain(|param| !param.starts_with("SCHEDULE-") && !param.starts_with("VALUE="));
    params.sort_unstable();
    let value = line.text().unwrap_or_default();
    let values = match name.as_str() {
        "EXDATE" | "RDATE" | "CATEGORIES" => value.split(',').map(str::to_owned).collect(),
        "RRULE" => value.split(';').map(str::to_uppercase).collect(),
        "TRIGGER" | "DURATION" => {
            let length = crate::ical::entry::End::after(&value);
            vec![length.map_or(value, |length| format!("{length:?}"))]
        }
        _ => vec![value],
    };
    values.iter().map(|value| format!("{name};{}:{value}", params.join(";"))).collect()
}

/// Its lines and children, whatever their stamps and layout.
pub fn substance(node: &Node) -> Vec<String> {
    let own = node.lines.iter().filter(|line| STAMPS.iter().all(|stamp| !line.is(stamp)));
    let mut parts: Vec<String> = own.flat_map(plain_forms).collect();
    parts.extend(node.children.iter().map(|child| substance(child).join("\n ")));
    parts.sort_unstable();
    parts
}

/// Whether two objects state the same events, whatever their stamps and however a server has laid them out.
pub fn says_the_same(first: &str, second: &str) -> bool {
    let events = |body: &str| {
        let mut events: Vec<Vec<String>> = Node::parse(body).ok()?.events().map(substance).collect();
        events.sort_unstable();
        Some(events)
    };
    first == second || events(first).is_some_and(|first| Some(first) == events(second))
}

/// Adds an object's events to one side of a diff: unfolded, and without what differs each time that it is worked out.
pub fn add_for_diff(side: &mut Side, body: &str) {
    fn add_line(side: &mut Side, line: &Line) {
        let named = line.params().filter_map(|param| param.split_once('='));
        let parameters = named.map(|(name, value)| (name.to_uppercase(), value.trim_matches('"').to_owned())).collect();
        let (name, value) = (line.name().to_uppercase(), line.text().unwrap_or_default());
        side.add_written(&format!("{}\n", line.whole()), &name, parameters, &value);
    }
    fn add_node(side: &mut Side, node: &Node) {
        let is_shown = |line: &&Line| !line.is("UID") && STAMPS.iter().all(|stamp| !line.is(stamp));
        add_line(side, &Line::new("BEGIN", "", &node.name));
        for line in node.lines.iter().filter(is_shown) {
            // What an alarm says would pass for the event's own notes or guests.
            if node.name == "VALARM" && !line.is("TRIGGER") {
                side.text += &format!("{}\n", line.whole());
            } else {
                add_line(side, &without_status(line));
            }
        }
        node.children.iter().for_each(|child| add_node(side, child));
        add_line(side, &Line::new("END", "", &node.name));
    }
    match Node::parse(body) {
        Ok(calendar) => calendar.events().for_each(|event| add_node(side, event)),
        Err(_) => side.add_prose(body),
    }
}
