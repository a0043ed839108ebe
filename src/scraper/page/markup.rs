//! The layers that live in ordinary markup: `data-*` attributes, h-event, and ARIA labels.

use std::collections::HashMap;

use scraper::ElementRef;

use super::{Page, elements};
use crate::{
    scraper::{
        Details,
        entry::{Clock, End, Entry, Moment},
        zone::Zone,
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
fn moment(text: &str) -> Option<Moment> {
    let epoch = |divisor: i64| Some(Moment { wall: text.trim().parse::<i64>().ok()? / divisor, clock: Clock::Utc });
    let from_epoch = match text.trim().len() {
        9..=10 => epoch(1),
        12..=13 => epoch(1000),
        _ => None,
    };
    from_epoch.filter(|at| (0..LATEST).contains(&at.wall)).or_else(|| Moment::parse(text))
}

/// A full moment, or a time of day on the day of `day`.
fn moment_on(day: Option<&Moment>, text: &str) -> Option<Moment> {
    moment(text).or_else(|| {
        let (day, time) =
            (day?, Moment::parse(&format!("1970-01-01T{text}")).filter(|_| text.contains([':', 'm', 'M']))?);
        let clock = if matches!(time.clock, Clock::Floating) && !day.is_day() { day.clock.clone() } else { time.clock };
        Some(Moment { wall: day.midnight() + time.wall, clock })
    })
}

fn entry(page: &mut Page<'_>, start: Result<Moment, &str>, end: Option<&str>, mut details: Details) -> Option<Entry> {
    details.title = text::one_line(&text::printable(&details.title));
    let skipped = |start| {
        page.warnings.loss(format!(
            "event {} is skipped: its start {} is not a date",
            quote(&details.title),
            quote(start)
        ))
    };
    let start = start.map_err(skipped).ok()?;
    let end = end.and_then(|end| page_end(&start, moment_on(Some(&start), end)?));
    Some(Entry { end, ..Entry::new(start, details) })
}

fn inside(element: ElementRef<'_>) -> impl Iterator<Item = ElementRef<'_>> {
    element.descendent_elements().skip(1).take(2000)
}

fn heading(element: ElementRef<'_>) -> Option<ElementRef<'_>> {
    inside(element).find(|inner| {
        matches!(inner.value().name(), "h1" | "h2" | "h3" | "h4" | "h5" | "h6") || inner.attr("role") == Some("heading")
    })
}

fn first_link(page: &Page<'_>, element: ElementRef<'_>) -> Option<String> {
    [element].into_iter().chain(inside(element)).find_map(|link| page.link(link.attr("href")?))
}

/// `data-NAME` or `data-event-NAME`, with or without hyphens, for the first of `names` that is there.
fn data<'a>(element: ElementRef<'a>, names: &[&str]) -> Option<&'a str> {
    let stated = || {
        element
            .value()
            .attrs()
            .filter_map(|(name, value)| Some((name.strip_prefix("data-")?.replace(['-', '_'], ""), value.trim())))
    };
    let find = |wanted: &&str| {
        stated().find(|(name, value)| !value.is_empty() && name.strip_prefix("event").unwrap_or(name) == *wanted)
    };
    names.iter().find_map(find).map(|(_, value)| value)
}

pub fn data_attributes(page: &mut Page<'_>) -> Vec<Entry> {
    let mut entries = vec![];
    for element in elements(page.html) {
        let Some(stated) =
            data(element, &["starttime", "startdatetime", "start", "startsat", "startat", "dtstart", "startdate"])
                .or_else(|| {
                    element.attr("data-event-date").or(element.attr("data-event-id").and(element.attr("data-date")))
                })
        else {
            continue;
        };
        // Players, countdowns and date pickers have start times too.
        let says_event = |element: ElementRef<'_>| {
            element
                .value()
                .attrs()
                .any(|(name, value)| name.starts_with("data-event") || name == "class" && value.contains("event"))
        };
        let owner = [element]
            .into_iter()
            .chain(element.ancestors().filter_map(ElementRef::wrap).take(3))
            .find(|outer| outer.attr("data-event-id").is_some());
        if owner.is_none() && !says_event(element) && data(element, &["title", "name"]).is_none() {
            continue;
        }
        let owner = owner.unwrap_or(element);
        let field = |names: &[&str]| data(element, names).or_else(|| data(owner, names));
        let title = field(&["title", "name", "summary"]).or_else(|| {
            inside(owner).find_map(|inner| inner.attr("data-event-title")).filter(|title| !title.is_empty())
        });
        let details = Details {
            title: title
                .or(owner.attr("aria-label"))
                .map_or_else(|| page.text(heading(owner).unwrap_or(owner)), str::to_owned),
            description: field(&["description"]).map(text::html::readable),
            location: field(&["location", "venue"]).map(str::to_owned),
            url: field(&["url", "link"]).and_then(|url| page.link(url)).or_else(|| first_link(page, owner)),
            ..Details::default()
        };
        let zone = field(&["timezone", "tz"]).and_then(Zone::named);
        let start =
            moment_on(field(&["startdate", "date"]).and_then(moment).as_ref(), stated).map(|start| {
                match field(&["allday"]) {
                    Some("true" | "1") => Moment { wall: start.midnight(), clock: Clock::Day },
                    _ => start.or_in(zone.as_ref()),
                }
            });
        let end = field(&["endtime", "enddatetime", "end", "endsat", "endat", "dtend", "enddate"]);
        let end = match (field(&["enddate"]), end) {
            (Some(day), Some(time)) if moment(time).is_none() => Some(format!("{day}T{time}")),
            (_, end) => end.map(str::to_owned),
        };
        if let Some(mut entry) = entry(page, start.ok_or(stated), end.as_deref(), details) {
            entry.uid = owner.attr("data-event-id").or(field(&["uid"])).and_then(text::non_empty);
            entry.cancelled = field(&["status"]).map(|status| status.to_lowercase().contains("cancel"));
            entry.end = entry.end.or_else(|| End::after(field(&["duration"])?));
            entries.push(entry);
        }
    }
    entries
}

fn has_class(element: ElementRef<'_>, names: &[&str]) -> bool {
    element.value().classes().any(|class| names.contains(&class))
}

/// microformats2 h-event, and hCalendar before it.
pub fn h_events(page: &mut Page<'_>) -> Vec<Entry> {
    let is_root = |element: &ElementRef<'_>| {
        element
            .value()
            .classes()
            .any(|class| matches!(class, "h-event" | "h-card" | "h-adr" | "h-entry" | "h-cite" | "vevent" | "vcard"))
    };
    let mut entries = vec![];
    for event in elements(page.html).filter(|element| has_class(*element, &["h-event", "vevent"])) {
        // A nested card's name is not the event's.
        let is_own =
            |inner: &ElementRef<'_>| inner.ancestors().filter_map(ElementRef::wrap).find(is_root) == Some(event);
        let property = |names: &[&str]| inside(event).filter(|inner| has_class(*inner, names)).find(is_own);
        let mut value = |names: &[&str]| {
            let element = property(names)?;
            let mut parts: Vec<ElementRef<'_>> =
                inside(element).filter(|part| has_class(*part, &["value", "value-title"])).collect();
            parts.extend(parts.is_empty().then_some(element));
            let mut stated = |part: ElementRef<'_>| {
                let title =
                    part.attr("title").filter(|_| part.value().name() == "abbr" || has_class(part, &["value-title"]));
                part.attr("datetime").or(part.attr("value")).or(title).map_or_else(|| page.text(part), str::to_owned)
            };
            let mut parts: Vec<String> = parts.into_iter().map(&mut stated).collect();
            parts.sort_by_key(|part| moment(part).is_none());
            text::non_empty(&parts.join(" "))
        };
        let (start, end, duration) = (
            value(&["dt-start", "dtstart"]).unwrap_or_default(),
            value(&["dt-end", "dtend"]),
            value(&["dt-duration", "duration"]),
        );
        let (title, description) = (
            value(&["p-name", "summary"]),
            value(&["p-description", "e-description", "e-content", "p-summary", "description"]),
        );
        let location = value(&["p-location", "location"]).map(|place| text::one_line(&place));
        let details = Details {
            title: title.unwrap_or_else(|| page.text(heading(event).unwrap_or(event))),
            url: property(&["u-url", "url"]).and_then(|link| first_link(page, link)),
            description,
            location,
            ..Details::default()
        };
        let entry = entry(page, moment(&start).ok_or(start.as_str()), end.as_deref(), details);
        entries.extend(entry.map(|entry| Entry { end: entry.end.clone().or_else(|| End::after(&duration?)), ..entry }));
    }
    entries
}

/// Labelled items with a `<time datetime>`, inside something that is labelled as events.
pub fn aria(page: &mut Page<'_>) -> Vec<Entry> {
    const WORDS: [&str; 10] = [
        "event",
        "calendar",
        "agenda",
        "schedule",
        "meeting",
        "programm",
        "termin",
        "veranstaltung",
        "evenement",
        "kalender",
    ];
    let ids: HashMap<&str, ElementRef<'_>> =
        elements(page.html).filter_map(|element| Some((element.attr("id")?, element))).collect();
    let mut labels = HashMap::new();
    for element in elements(page.html) {
        let by_reference = element.attr("aria-labelledby").map(|names| {
            names
                .split_whitespace()
                .filter_map(|id| ids.get(id))
                .map(|label| page.text(*label))
                .collect::<Vec<_>>()
                .join(" ")
        });
        if let Some(label) = by_reference.as_deref().or(element.attr("aria-label")).and_then(text::non_empty) {
            let folded = text::fold(&label);
            labels.insert(element.id(), (WORDS.iter().any(|word| folded.contains(word)), label));
        }
    }
    let is_item = |element: &ElementRef<'_>| {
        matches!(element.value().name(), "li" | "article" | "tr")
            || matches!(element.attr("role"), Some("listitem" | "article" | "row"))
    };
    let mut items: Vec<(ElementRef<'_>, Vec<&str>)> = vec![];
    for (time, value) in elements(page.html)
        .filter(|element| element.value().name() == "time")
        .filter_map(|time| Some((time, time.attr("datetime")?)))
    {
        let owner = time
            .ancestors()
            .filter_map(ElementRef::wrap)
            .find(|outer| labels.contains_key(&outer.id()) || is_item(outer));
        match (items.last_mut(), owner) {
            (Some((item, times)), Some(owner)) if *item == owner => times.push(value),
            (_, Some(owner)) => items.push((owner, vec![value])),
            _ => {}
        }
    }
    let mut entries = vec![];
    for (item, times) in items {
        let names_events = |id| labels.get(&id).is_some_and(|(names_events, _)| *names_events);
        let in_events =
            item.ancestors().any(|outer| names_events(outer.id())) || is_item(&item) && names_events(item.id());
        let title = labels.get(&item.id()).map(|(_, label)| label.clone()).or_else(|| Some(page.text(heading(item)?)));
        if let Some(title) = title.filter(|_| in_events) {
            let details = Details { title, url: first_link(page, item), ..Details::default() };
            entries.extend(entry(page, moment(times[0]).ok_or(times[0]), times.get(1).copied(), details));
        }
    }
    entries
}
