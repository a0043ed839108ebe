//! Reads iCalendar (RFC 5545).

mod alarms;
pub(super) mod details;
mod free_busy;
pub(super) mod header;
pub(super) mod lines;
pub(super) mod todos;
mod zones;

use details::{details, is_cancelled_in_outlook};
use encoding_rs::{Encoding, UTF_8};
use header::Header;
use jiff::tz::TimeZone;
use lines::{Component, Property, components};

use super::{
    CUT_OFF, Layer, Reading, Warnings,
    assemble::assemble,
    entry::{Clock, End, Moment, StatedEvent},
};
use crate::{
    text::{self, quote},
    time::DAY,
};

pub fn read(bytes: &[u8], declared: &'static Encoding, zone: Option<&TimeZone>) -> Result<Reading, String> {
    let encoding = Encoding::for_bom(bytes).map_or(declared, |(encoding, _)| encoding);
    if !encoding.is_ascii_compatible() {
        return read(encoding.decode(bytes).0.as_bytes(), UTF_8, zone);
    }
    let mut header = Header::read(bytes, encoding)?;
    let (origin, is_cut_off) = (header.origin(zone), header.is_cut_off);
    let mut reader = Reader { header, warnings: Warnings::default(), published: vec![] };
    let (mut entries, mut event_count, mut has_todos, mut has_journal) = (vec![], 0, false, false);
    let wanted = ["VEVENT", "VFREEBUSY", "VTODO", "VJOURNAL"];
    let malformed = components(bytes, encoding, &wanted, &mut |component| match component.name.as_str() {
        "VTODO" => has_todos = true,
        "VJOURNAL" => has_journal = true,
        "VFREEBUSY" => reader.free_busy(&component, &mut entries),
        _ => {
            match reader.entry(&component) {
                Ok(entry) => entries.push(StatedEvent { position: event_count, ..entry }),
                Err(problem) => reader.warnings.loss(format!("{} is skipped: {problem}", name_of(&component))),
            }
            event_count += 1;
        }
    })?;
    let has_events = event_count > 0;
    if !has_events && reader.published.is_empty() {
        reader.warnings.why_empty = why_empty(has_todos, has_journal);
    } else if !has_events {
        reader.note_unpublished_time();
    }
    let Reader { header, mut warnings, .. } = reader;
    if is_cut_off && entries.is_empty() {
        return Err(CUT_OFF.to_owned());
    }
    if let Some(line) = malformed {
        let name = encoding.name();
        warnings.note(format!(
            "line {line} is not valid {name}, so some letters show as \u{fffd}; save the feed as UTF-8, or declare \
             its charset"
        ));
    }
    let series = assemble(entries, &origin, &mut warnings);
    let mut reading = Reading { series, layer: Layer::Ics, warnings, is_cut_off };
    if let Some(owner) = header.owner {
        reading.set_owner(&[owner]);
    }
    Ok(reading)
}

fn why_empty(has_todos: bool, has_journal: bool) -> Option<String> {
    let content = match (has_todos, has_journal) {
        (true, true) => "to-dos (VTODO) and journal entries (VJOURNAL)",
        (true, false) => "to-dos (VTODO)",
        (false, true) => "journal entries (VJOURNAL)",
        (false, false) => return None,
    };
    Some(format!("the feed holds only {content}, which are not read as events"))
}

fn name_of(event: &Component<'_>) -> String {
    format!("event {}at line {}", event.text("UID").map(|uid| quote(&uid) + " ").unwrap_or_default(), event.line)
}

struct Reader<'a> {
    header: Header<'a>,
    warnings: Warnings,
    /// The range that each VFREEBUSY speaks for.
    published: Vec<(i64, i64)>,
}

impl Reader<'_> {
    fn entry(&mut self, event: &Component<'_>) -> Result<StatedEvent, String> {
        if !event.closed {
            return Err("it has no END:VEVENT".to_owned());
        }
        let mut required = |name: &str| {
            let unreadable = |property: &Property<'_>| format!("its {name} {} is not a date", quote(property.value()));
            event
                .get(name)
                .map(|property| self.moment(property, property.value()).ok_or_else(|| unreadable(property)))
                .transpose()
        };
        let start = required("DTSTART")?;
        let id = required("RECURRENCE-ID")?;
        let is_called_off = self.header.cancels(event.line);
        // A cancellation often states only which event or instance it is. Its start is never shown.
        let any_start = is_called_off.then_some(Moment { wall: 0, clock: Clock::Utc });
        let mut entry =
            StatedEvent::new(start.or_else(|| id.clone()).or(any_start).ok_or("it has no DTSTART")?, details(event));
        let range = event.get("RECURRENCE-ID").and_then(|id| id.param("RANGE"));
        entry.replaces = id.map(|id| (id, range.is_some_and(|range| range.eq_ignore_ascii_case("THISANDFUTURE"))));
        entry.uid = event.text("UID");
        entry.cancelled = event.get("STATUS").map(|status| status.value_is("CANCELLED") || status.value_is("CANCELED"));
        let changed =
            event.get("LAST-MODIFIED").or_else(|| event.get("DTSTAMP")).and_then(|stamp| Moment::parse(stamp.value()));
        entry.version =
            (event.get("SEQUENCE").and_then(|n| n.value().parse().ok()).unwrap_or(0), changed.map_or(0, |at| at.wall));
        if is_called_off || is_cancelled_in_outlook(event, &entry.details) {
            entry.cancelled = Some(true);
        }
        if is_called_off {
            // A cancellation follows the invitation that has its SEQUENCE, whatever their stamps say.
            entry.version.1 = i64::MAX;
        }

        let mut unreadable = vec![];
        if let Some(end) = event.all("DTEND").chain(event.all("DURATION")).find(|end| !end.value().is_empty()) {
            entry.end = self.end(end, end.value());
            unreadable.extend(entry.end.is_none().then_some(("end", end.value())));
        }
        // A date written with a time of zero is still a date, unless its end shows that the times are meant.
        let says_date = event
            .get("DTSTART")
            .and_then(|start| start.param("VALUE"))
            .is_some_and(|kind| kind.eq_ignore_ascii_case("DATE"));
        if says_date && entry.start.wall % DAY == 0 && !matches!(&entry.end, Some(End::At(end)) if end.wall % DAY != 0)
        {
            entry.start.clock = Clock::Day;
        }
        let rules = |name| event.all(name).filter_map(|rule| text::non_empty(rule.value())).collect();
        (entry.rules, entry.except_rules) = (rules("RRULE"), rules("EXRULE"));
        for name in ["RDATE", "EXDATE"] {
            let items = event.all(name).flat_map(|list| list.value().split(',').map(move |item| (list, item.trim())));
            for (list, item) in items.filter(|(_, item)| !item.is_empty()) {
                let (start, end) =
                    item.split_once('/').map_or((item, None), |(start, end)| (start, self.end(list, end)));
                match self.moment(list, start) {
                    Some(start) if name == "RDATE" => entry.dates.push((start, end)),
                    Some(start) => entry.except_dates.push(start),
                    None => unreadable.push((name, item)),
                }
            }
        }
        entry.details.alarms = alarms::of(event, &entry);
        for (what, value) in unreadable {
            let line = format!("{}: its {what} {} cannot be read and is ignored", name_of(event), quote(value));
            // Without an EXDATE we see too much. Without an end or an RDATE we see too little, which must be said.
            if what == "EXDATE" { self.warnings.note(line) } else { self.warnings.loss(line) }
        }
        Ok(entry)
    }

    fn end(&mut self, property: &Property<'_>, text: &str) -> Option<End> {
        self.moment(property, text).map(End::At).or_else(|| End::after(text))
    }

    fn moment(&mut self, property: &Property<'_>, text: &str) -> Option<Moment> {
        let moment = Moment::parse(text.trim_end_matches('"'))?;
        let Some(name) =
            property.param("TZID").filter(|name| !name.is_empty() && matches!(moment.clock, Clock::Floating))
        else {
            return Some(moment);
        };
        let zone = self.header.zones.get(name);
        if zone.is_none() {
            self.warnings.note(format!(
                "the time zone {} is not known or defined; its times are read in the feed's zone, or else yours",
                quote(name)
            ));
        }
        Some(moment.or_in(zone.as_ref()))
    }
}
