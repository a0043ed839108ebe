//! Gaps between events, and events that overlap.

use jiff::civil::{Time, Weekday};
use schemars::JsonSchema;
use serde::Serialize;

use super::Placed;
use crate::time::{self, When, Window};

const MOST_CLASHES: usize = 20;

/// Working hours. An end that is not after the start falls on the next day.
pub struct Hours {
    pub start: Time,
    pub end: Time,
    pub days: Vec<Weekday>,
}

#[derive(Serialize, JsonSchema)]
pub struct Slot {
    start: String,
    end: String,
    when: String,
    minutes: i64,
}

impl Slot {
    fn new(start: i64, end: i64, window: &Window) -> Self {
        let zone = &window.zone;
        Self {
            start: time::rfc3339(start, zone),
            end: time::rfc3339(end, zone),
            when: time::range_label(start, end, zone),
            minutes: (end - start) / 60,
        }
    }
}

impl Hours {
    /// Every gap of at least `seconds` that `events`, in order of start, leave in these hours.
    pub fn gaps(&self, events: &[Placed], window: &Window, seconds: i64) -> Vec<Slot> {
        let first_day = When::At(window.from - time::DAY).day(&window.zone);
        let mut shifts: Vec<(i64, i64)> = vec![];
        for day in first_day.series(jiff::Span::new().days(1)).filter(|day| self.days.contains(&day.weekday())) {
            let last_day = if self.end <= self.start { day.tomorrow().unwrap_or(day) } else { day };
            let start = time::instant(day.to_datetime(self.start), &window.zone).max(window.from);
            let end = time::instant(last_day.to_datetime(self.end), &window.zone).min(window.to);
            match shifts.last_mut() {
                _ if start >= window.to => break,
                Some(last) if last.1 == start => last.1 = end,
                _ if start < end => shifts.push((start, end)),
                _ => {}
            }
        }
        let mut busy = events.iter().filter(|event| event.busy && event.end > event.start).peekable();
        let (mut slots, mut free_from) = (vec![], i64::MIN);
        for (start, end) in shifts {
            free_from = free_from.max(start);
            loop {
                let next = busy.next_if(|event| event.start < end);
                let free_to = next.map_or(end, |event| event.start);
                if free_to - free_from >= seconds {
                    slots.push(Slot::new(free_from, free_to, window));
                }
                let Some(event) = next else { break };
                free_from = free_from.max(event.end);
            }
        }
        slots
    }
}

/// Two events, and the time that they share.
#[derive(Serialize, JsonSchema)]
pub struct Clash {
    titles: Vec<String>,
    uids: Vec<String>,
    #[serde(flatten)]
    overlap: Slot,
}

/// Overlaps between timed, busy `events`, which are in order of start. One meeting seen in two feeds is no clash.
pub fn clashes(events: &[Placed], window: &Window) -> Vec<Clash> {
    let timed: Vec<&Placed> =
        events.iter().filter(|event| event.busy && !event.is_all_day() && event.end > event.start).take(2000).collect();
    let pairs = timed
        .iter()
        .enumerate()
        .flat_map(|(n, a)| timed[n + 1..].iter().take_while(|b| b.start < a.end).map(move |b| (a, b)));
    let clash = |(a, b): (&&Placed, &&Placed)| Clash {
        titles: vec![a.title.clone(), b.title.clone()],
        uids: vec![a.uid.clone(), b.uid.clone()],
        overlap: Slot::new(b.start, a.end.min(b.end), window),
    };
    pairs.filter(|(a, b)| a.uid != b.uid).take(MOST_CLASHES).map(clash).collect()
}
