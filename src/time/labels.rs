//! Days and times as people read them.
//!
//! Every listed event has a label, so they are put together here and not through `strftime`.

use jiff::{
    civil::{Date, DateTime},
    tz::TimeZone,
};

use super::timestamp;

const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// The bytes in the longest label.
const LONGEST: usize = 50;

/// `Fri 25 Dec 2026`.
pub fn day_label(day: Date) -> String {
    let mut label = String::with_capacity(LONGEST);
    push_day(&mut label, day);
    label
}

/// `Fri 25 Dec 2026, 09:00–09:30`, with the second day named when it is another.
pub fn range_label(start: i64, end: i64, zone: &TimeZone) -> String {
    let (first, last) = (zone.to_datetime(timestamp(start)), zone.to_datetime(timestamp(end)));
    let mut label = day_label(first.date());
    label.push_str(", ");
    push_clock(&mut label, first);
    if start == end {
        return label;
    }
    // Across the hour that comes twice, the clocks alone would end it before it begins.
    if last <= first {
        let named = |seconds| zone.to_offset_info(timestamp(seconds)).abbreviation().to_owned();
        return format!("{label} {} – {} {}", named(start), last.strftime("%H:%M"), named(end));
    }
    if first.date() == last.date() {
        label.push('–');
    } else {
        label.push_str(" – ");
        push_day(&mut label, last.date());
        label.push_str(", ");
    }
    push_clock(&mut label, last);
    label
}

fn push_day(label: &mut String, day: Date) {
    label.push_str(WEEKDAYS[day.weekday().to_monday_zero_offset() as usize]);
    label.push(' ');
    push_digits(label, day.day().into(), if day.day() < 10 { 1 } else { 2 });
    label.push(' ');
    label.push_str(MONTHS[day.month() as usize - 1]);
    label.push(' ');
    push_digits(label, day.year(), 4);
}

fn push_clock(label: &mut String, time: DateTime) {
    push_digits(label, time.hour().into(), 2);
    label.push(':');
    push_digits(label, time.minute().into(), 2);
}

fn push_digits(label: &mut String, number: i16, width: u32) {
    for place in (0..width).rev() {
        let digit = number.unsigned_abs() / 10_u16.pow(place) % 10;
        label.push(char::from(b'0' + digit as u8));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::{DAY, EARLIEST, LATEST};

    #[test]
    fn the_hour_that_comes_twice_is_named_by_its_zones() {
        let zone = TimeZone::get("Europe/Berlin").unwrap();
        let start = "2027-10-31T02:00+02:00".parse::<jiff::Timestamp>().unwrap().as_second();
        assert_eq!(range_label(start, start + 3600, &zone), "Sun 31 Oct 2027, 02:00 CEST – 02:00 CET");
        assert_eq!(range_label(start, start + 1800, &zone), "Sun 31 Oct 2027, 02:00–02:30");
    }

    #[test]
    fn labels_are_what_strftime_writes() {
        let zone = TimeZone::get("Asia/Kathmandu").unwrap();
        let mut chance = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let start = chance.i64(EARLIEST..LATEST - 4 * DAY);
            let write = |seconds, format| zone.to_datetime(timestamp(seconds)).strftime(format).to_string();
            let whole = "%a %-d %b %Y, %H:%M";
            assert_eq!(range_label(start, start, &zone), write(start, whole));
            let later = start + 3 * DAY;
            assert_eq!(range_label(start, later, &zone), format!("{} – {}", write(start, whole), write(later, whole)));
        }
    }
}
