//! An event's alarms (RFC 5545, 3.6.6), each as a distance from its start.

use super::lines::Component;
use crate::ical::{
    Length,
    entry::{End, Moment, StatedEvent},
};

const MOST_ALARMS: usize = 5;

/// An alarm that sends mail or runs a program is some other program's to carry out.
fn rings(child: &&Component<'_>) -> bool {
    child.name == "VALARM" && child.get("ACTION").is_none_or(|it| it.value_is("DISPLAY") || it.value_is("AUDIO"))
}

fn distance(alarm: &Component<'_>, entry: &StatedEvent) -> Option<Length> {
    let trigger = alarm.get("TRIGGER")?;
    let seconds_to = |moment: &Moment| moment.instant_or_wall() - entry.start.instant_or_wall();
    let Some(End::After(mut offset)) = End::after(trigger.value()) else {
        // An alarm at an instant rings once, so it says nothing of a series. A day has no instant to count from.
        let is_single = entry.rules.is_empty() && entry.dates.is_empty() && entry.start.instant().is_some();
        let instant = Moment::parse(trigger.value()).filter(|_| is_single)?;
        return Some(Length { days: 0, seconds: seconds_to(&instant) });
    };
    if trigger.param("RELATED").is_some_and(|edge| edge.eq_ignore_ascii_case("END")) {
        offset.seconds += match &entry.end {
            Some(End::At(end)) => seconds_to(end),
            Some(End::After(length)) => length.roughly(),
            None => 0,
        };
    }
    Some(offset)
}

pub fn of(event: &Component<'_>, entry: &StatedEvent) -> Vec<Length> {
    event.children.iter().filter(rings).filter_map(|alarm| distance(alarm, entry)).take(MOST_ALARMS).collect()
}
