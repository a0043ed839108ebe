//! What the layers in ordinary markup share: dates as pages write them, headings and links.

use scraper::ElementRef;

use super::Page;
use crate::{
    ical::{
        Details,
        entry::{Clock, End, Moment, StatedEvent},
    },
    text::{self, quote},
    time::{DAY, LATEST},
};

/// On a page, an end that is only a date is the last day, not the day after it.
pub fn page_end(start: &Moment, mut end: Moment) -> Option<End> {
    if end.is_day() {
        if !start.is_day() && end.wall == start.midnight() {
            return None;
        }
        end.wall += DAY;
    }
    Some(End::At(end))
}

/// ISO 8601, or seconds or milliseconds since 1970.
pub(super) fn moment(text: &str) -> Option<Moment> {
    let epoch = |divisor: i64| Some(Moment { wall: text.trim().parse::<i64>().ok()? / divisor, clock: Clock::Utc });
    let from_epoch = match text.trim().len() {
        9..=10 => epoch(1),
        12..=13 => epoch(1000),
        _ => None,
    };
    from_epoch.filter(|at| (0..LATEST).contains(&at.wall)).or_else(|| Moment::parse(text))
}

/// A full moment, or a time of day on the day of `day`.
pub(super) fn moment_on(day: Option<&Moment>, text: &str) -> Option<Moment> {
    moment(text).or_else(|| {
        let day = day?;
        let time = Moment::parse(&format!("1970-01-01T{text}")).filter(|_| text.contains([':', 'm', 'M']))?;
        let clock = if matches!(time.clock, Clock::Floating) && !day.is_day() { day.clock.clone() } else { time.clock };
        Some(Moment { wall: day.midnight() + time.wall, clock })
    })
}

pub(super) fn entry(
    page: &mut Page<'_>,
    start: Result<Moment, &str>,
    end: Option<&str>,
    mut details: Details,
) -> Option<StatedEvent> {
    details.title = text::printable_line(&details.title);
    let skipped = |start| {
        page.warnings.loss(format!(
            "event {} is skipped: its start {} is not a date",
            quote(&details.title),
            quote(start)
        ))
    };
    let start = start.map_err(skipped).ok()?;
    let end = end.and_then(|text| {
        let mut end = moment_on(Some(&start), text)?;
        // "22:00 to 01:00" ends on the next day.
        if end.wall < start.wall && moment(text).is_none() {
            end.wall += DAY;
        }
        page_end(&start, end)
    });
    Some(StatedEvent { end, ..StatedEvent::new(start, details) })
}

pub(super) fn inside(element: ElementRef<'_>) -> impl Iterator<Item = ElementRef<'_>> {
    element.descendent_elements().skip(1).take(2000)
}

pub(super) fn heading(element: ElementRef<'_>) -> Option<ElementRef<'_>> {
    inside(element).find(|inner| {
        matches!(inner.value().name(), "h1" | "h2" | "h3" | "h4" | "h5" | "h6") || inner.attr("role") == Some("heading")
    })
}

pub(super) fn first_link(page: &Page<'_>, element: ElementRef<'_>) -> Option<String> {
    [element].into_iter().chain(inside(element)).find_map(|link| page.link(link.attr("href")?))
}
