//! What the targets in `fuzz/` run: one function for each parser that we wrote. Not part of a normal build.

#![allow(clippy::unwrap_used, reason = "a target reports a finding by panicking")]

use std::ops::ControlFlow;

use crate::{
    config::Limits,
    ical::{
        Budget, Frame, Series, Span,
        write::{Edit, Fields, Object, Repeat, Setting, Target},
    },
    sources::{self, Content, Document},
    time::{self, DAY, Window, recurrence::Rule},
    wiki::doc::{self, Node},
};

/// ICS and web pages. What is read must survive being stored, and expand to spans that run forwards.
pub fn feed(bytes: &[u8]) {
    let document = Document { bytes: bytes.to_vec(), charset: None, url: "https://example.org/".parse().ok() };
    let Ok(Content::Calendar(reading) | Content::Page { fallback: Ok(reading), .. }) = sources::read(&document, None)
    else {
        return;
    };
    let mut budget =
        Budget::new(&Limits { occurrences_per_series: 200, occurrences_per_feed: 2000, ..Limits::default() });
    for series in reading.series {
        let stored: Series = serde_json::from_str(&serde_json::to_string(&series).unwrap()).unwrap();
        stored.rough_bounds();
        for (from, to) in [(1_700_000_000, 1_830_000_000), (time::EARLIEST, time::LATEST)] {
            let window = Window { from, to, zone: time::zone("America/Santiago").unwrap() };
            for occurrence in stored.expand(&window, &mut budget).0 {
                let (start, end) = occurrence.span.place(&window.zone);
                assert!(start <= end && !time::range_label(start, end, &window.zone).is_empty());
            }
        }
    }
}

/// Recurrence rules. A walk from the middle gives the tail of the walk from the start.
pub fn rule(bytes: &[u8]) {
    let Ok(rule) = String::from_utf8_lossy(bytes).parse::<Rule>() else { return };
    let start = 1_700_000_000 + bytes.len() as i64 * 1_234_567;
    let walk = |from: i64| {
        let mut times = vec![];
        let mut keep = |time| {
            times.push(time);
            ControlFlow::Continue(())
        };
        rule.walk(start, from..=start + 800 * DAY, &mut 20_000, &mut keep).ok().map(|()| times)
    };
    if let Some((all, tail)) = walk(start).zip(walk(start + 333 * DAY)) {
        assert!(all.is_sorted_by(|a, b| a < b));
        assert_eq!(all[all.partition_point(|time| *time < start + 333 * DAY)..], tail);
    }
}

/// Time phrases. What a result shows must read back as the same time.
pub fn phrase(bytes: &[u8]) {
    let now: jiff::ZonedDateTime = "2027-03-26T10:30[Europe/Berlin]".parse().unwrap();
    if let Ok(when) = time::resolve(&String::from_utf8_lossy(bytes), &now) {
        assert_eq!(time::resolve(&when.value(now.time_zone()), &now), Ok(when));
    }
    let (text, zone) = (String::from_utf8_lossy(bytes), now.time_zone());
    let start = time::When::At(now.timestamp().as_second());
    let _ = time::Phrase { field: "due", text: &text, zone }.read_as_due(Some(start));
    let _ = time::repeat::read_with_ending(&text, &time::repeat::Occasion { start, zone, rule: None });
    assert!(Window::of_period(&text, zone).is_none_or(|period| period.from < period.to));
}

/// An edit of an event. The first eight bytes choose the edit, and the rest is the stored object. What is written must
/// read back, with the occurrence at its new time and under its new title, and one occurrence's edit moves no other.
pub fn edit(bytes: &[u8]) {
    const RULES: [&str; 4] =
        ["FREQ=DAILY;COUNT=3", "FREQ=WEEKLY", "FREQ=MONTHLY;UNTIL=20280101", "FREQ=YEARLY;COUNT=1"];
    const TITLE: &str = "New; title, \\ é";
    let Some((&[which, scope, hours, length, kind, rule, zone, _], body)) = bytes.split_first_chunk() else { return };
    let berlin = time::zone("Europe/Berlin").unwrap();
    let setting = Setting {
        feed_zone: None,
        zone: berlin.clone(),
        owner: vec!["me@example.org".to_owned()],
        is_transparent: false,
    };
    let Ok(Some(object)) = Object::open(&String::from_utf8_lossy(body), &setting) else { return };
    let first = object.first_occurrences(20);
    let Some(named) = first.get(usize::from(which) % first.len().max(1)) else { return };
    let start = named.span.place(&berlin).0 + i64::from(hours.cast_signed()) * 3600;
    let is_dense = first.len() == 20 && first[19].span.start - first[0].span.start < 19 * DAY - 3600;
    if !(0..4_000_000_000).contains(&start) || is_dense {
        return;
    }
    let span = match kind % 4 {
        0 => Span { frame: Frame::Day, start: start / DAY * DAY, end: (start / DAY + 1 + i64::from(length % 3)) * DAY },
        _ => Span { frame: Frame::Instant, start, end: start + 900 * (1 + i64::from(length)) },
    };
    let target = match scope % 3 {
        _ if !object.is_series() => object.whole().0,
        0 => Target::This(named.key),
        1 => Target::Following(named.key),
        _ => Target::All(named.key),
    };
    let edit = Edit {
        fields: Fields { title: Some(TITLE.to_owned()), ..Fields::default() },
        span: Some(span),
        own_span: Some(span),
        zone: (zone % 4 == 0).then(|| time::zone("America/Santiago").unwrap()),
        repeat: match usize::from(rule % 16) {
            index @ ..4 => Repeat::By(Box::new(RULES[index].parse().unwrap())),
            4 => Repeat::Never,
            _ => Repeat::AsBefore,
        },
    };
    if let Ok(Some(rest)) = object.delete(target) {
        let rest = object.reopen(&rest).unwrap().unwrap();
        assert!(rest.series.occurrence(named.key, &berlin).is_none());
    }
    let Ok(edited) = object.edit(target, &edit, "later") else { return };
    let written = [edited.body, edited.continuation];
    let [body, later] = written.each_ref().map(|text| Some(object.reopen(text.as_ref()?).unwrap().unwrap()));
    let result = later.or(body).unwrap();
    let around = Window { from: start - 2 * DAY, to: start + 2 * DAY, zone: berlin.clone() };
    // The length of a series without a zone is by the wall clock, so its end is off where the clocks change.
    let (start, end) = span.place(&berlin);
    let spans_a_change = berlin.to_offset(time::timestamp(start)) != berlin.to_offset(time::timestamp(end));
    let fits = |found: Span| {
        let end_may_differ = spans_a_change && found.frame == Frame::Floating;
        found.place(&berlin).0 == start && (found.place(&berlin).1 == end || end_may_differ)
    };
    let found = result.occurrences(&around, 100).into_iter().find(|it| fits(it.span));
    assert!(found.is_some() || matches!(edit.repeat, Repeat::By(_)), "{span:?} is not in {written:?}");
    if let Target::This(key) = target {
        assert_eq!(result.series.occurrence(key, &berlin).map_or(TITLE, |it| &it.details.title), TITLE);
        for other in first.iter().filter(|other| other.key != key) {
            assert_eq!(result.series.occurrence(other.key, &berlin).unwrap().span, other.span);
        }
    }
}

/// Markdown, and ProseMirror JSON. The input is a page, an edit and a text to find, with NULs between.
/// A page written back is unchanged.
pub fn page(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (page, edit) = text.split_once('\0').unwrap_or((&text, "x"));
    let (edit, find) = edit.split_once('\0').filter(|(_, find)| !find.is_empty()).unwrap_or((edit, "a"));
    let Some(page) = serde_json::from_str::<Node>(page).ok().or_else(|| doc::new_page(page).ok()) else { return };
    assert_eq!(doc::replace(&page, &doc::markdown(&page.content), None).unwrap(), page);
    let section = doc::sections(&page).pop();
    let edits = [
        doc::replace(&page, edit, section.as_ref()),
        doc::add(&page, edit, section.as_ref(), doc::Addition { at_end: true, joins_lists: true }).map(|added| added.0),
        doc::find_and_replace(&page, find, edit, None),
    ];
    for edited in edits.into_iter().flatten() {
        serde_json::from_str::<Node>(&serde_json::to_string(&edited).unwrap()).unwrap();
    }
}

#[cfg(test)]
mod tests {
    /// The seeds, and each input that a fuzzer ever found fault with.
    #[test]
    fn every_seed_passes() {
        let targets = [
            ("ics", super::feed as fn(&[u8])),
            ("html", super::feed),
            ("rule", super::rule),
            ("phrase", super::phrase),
            ("page", super::page),
            ("edit", super::edit),
        ];
        for (name, target) in targets {
            for seed in std::fs::read_dir(format!("{}/fuzz/seeds/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
                target(&std::fs::read(seed.unwrap().path()).unwrap());
            }
        }
    }
}
