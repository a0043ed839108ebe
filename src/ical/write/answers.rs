//! Guests' answers, which stand until the time of their meeting changes.

use super::{
    fields::{addresses, is_among, with_answer},
    node::{Line, Node},
    stamps::{event_for, instance_of},
};

const NO_ANSWER: &str = "NEEDS-ACTION";

pub fn guests_of<'a>(event: &'a mut Node, owner: &[String]) -> impl Iterator<Item = &'a mut Line> {
    event.lines.iter_mut().filter(move |line| line.is("ATTENDEE") && !is_among(line, owner))
}

fn answer_of(guest: &Line) -> &str {
    guest.param("PARTSTAT").unwrap_or(NO_ANSWER)
}

fn set_answer(guest: &mut Line, answer: &str) {
    if !answer_of(guest).eq_ignore_ascii_case(answer) {
        *guest = with_answer(guest, answer);
    }
}

/// A new time voids the guests' answers (RFC 6638, 3.2.8). Not every server sees to that, and sabre/dav does not.
pub fn ask_again(event: &mut Node, owner: &[String]) {
    guests_of(event, owner).for_each(|guest| set_answer(guest, NO_ANSWER));
}

/// Guests' answers are theirs, so those in `current` stand.
pub fn keep_answers(event: &mut Node, current: &Node, owner: &[String]) {
    let Some(now) = event_for(current, &instance_of(event)) else { return };
    for guest in guests_of(event, owner) {
        let emails = addresses(guest);
        if let Some(latest) = now.all("ATTENDEE").find(|line| is_among(line, &emails)) {
            set_answer(guest, answer_of(latest));
        }
    }
}
