//! Works out what an update would write, and what its caller should be warned of.

use jiff::tz::TimeZone;

use super::{
    Wishes,
    choose::{self, Chosen},
    record::{Draft, ObjectWrite, Record, new_uid},
    timing::{Old, Timing},
    words,
};
use crate::{
    calendar::{Feed, event::label},
    error::{Kind, Result},
    ical::{
        Span,
        write::{self, Edit, Object, Repeat, Target},
    },
    time::{self, DAY, Shape, When, Window, recurrence::Rule},
};

/// How many occurrences are looked at to see whether a series keeps its time by the caller's clock.
const SAMPLED: usize = 400;

pub fn update(feed: &Feed, mut chosen: Chosen, wishes: &Wishes, zone: &TimeZone) -> Result<Draft> {
    let mut timing = Timing::new(wishes, zone);
    let is_whole_series = chosen.object.is_series() && !chosen.is_named;
    if is_whole_series {
        choose_anchor(&mut chosen, wishes, &timing, zone);
    }
    let edit = plan(&chosen, wishes, &mut timing, zone)?;
    let changes_content = wishes.changes_content();
    if !changes_content && edit.fields.response.is_none() {
        return Err(Kind::Invalid.error("nothing to change; give a field such as `title` or `start`"));
    }
    let later_uid = new_uid();
    let edited = chosen.object.edit(chosen.target, &edit, &later_uid)?;

    let mut warnings = [std::mem::take(&mut chosen.warnings), timing.warnings.clone(), edited.warnings].concat();
    warnings.extend(words::removed(&edited.removal, zone));
    if changes_content && chosen.object.is_anothers_meeting() {
        warnings.push("somebody else organizes this event, so the change is to your copy alone".to_owned());
    }
    let result = edited.continuation.as_ref().or(edited.body.as_ref()).map(|body| chosen.object.reopen(body));
    if let Some(result) = result.transpose()?.flatten() {
        warnings.extend(edit.span.iter().flat_map(|span| surprises(&chosen, &edit, *span, &result, &timing, zone)));
        warnings.extend(rule_warnings(&chosen, &edit, &result, zone));
    }
    let mut steps = vec![];
    // The later part goes first: should the rest fail, an event shows twice, which is better than not at all.
    if let Some(continuation) = edited.continuation {
        warnings.push("from this occurrence on it is a series of its own, with a new `uid`".to_owned());
        steps.push(ObjectWrite::new(format!("{later_uid}.ics"), None, Some(continuation)));
    }
    let stored = chosen.stored.clone();
    let is_same = edited.body.as_ref().is_some_and(|body| write::says_the_same(body, &stored.body));
    let after = if is_same { Some(stored.body.clone()) } else { edited.body };
    steps.push(ObjectWrite::new(stored.name.clone(), Some(stored), after));

    let (now, key) = (time::now_millis() / 1000, chosen.only_key());
    let new_span = edit.own_span.or(edit.span).unwrap_or(chosen.span);
    let [from, was_from] = [new_span, chosen.span].map(|span| if is_whole_series { now } else { span.place(zone).0 });
    let subject = format!("{}: {}", chosen.subject(feed, zone), words::what_changes(&edit, zone));
    chosen.pinned.extend(timing.pinned);
    Ok(Draft {
        record: Record { steps, from, was_from, key, is_one_occurrence: key.is_some(), removes: false, warnings },
        verb: ["Update", "Updated"],
        subject,
        title: chosen.title,
        pinned: chosen.pinned,
    })
}

/// With no occurrence named, an edit counts from the series' own start. In two cases another serves better.
fn choose_anchor(chosen: &mut Chosen, wishes: &Wishes, timing: &Timing<'_>, zone: &TimeZone) {
    let object = &chosen.object;
    let anchor = if matches!(wishes.repeat, Some(None)) {
        // What stays of a series must be an occurrence that has not been deleted.
        object.first_occurrences(1).first().map(|first| (first.key, first.span))
    } else if timing.start_phrase().is_some_and(|start| start.shape() == Shape::Clock) && wishes.repeat.is_none() {
        // The series may repeat by another clock, whose distance from the caller's has changed since it began.
        let coming = Window { from: time::now_millis() / 1000, ..Window::all_time(zone) };
        object.occurrences(&coming, 1).first().and_then(|next| Some((next.key, object.usual_span(next.key)?)))
    } else {
        None
    };
    if let Some((key, span)) = anchor {
        (chosen.target, chosen.span) = (Target::All(key), span);
    }
}

fn plan(chosen: &Chosen, wishes: &Wishes, timing: &mut Timing<'_>, zone: &TimeZone) -> Result<Edit> {
    let (object, own) = (&chosen.object, Old::of(chosen.span, zone));
    let ends_repeats = matches!(wishes.repeat, Some(None));
    let mut edit = Edit { fields: wishes.fields.clone(), ..Edit::default() };
    // A series counts from the time that it gives an occurrence, and not from where that one has been moved to.
    let usual = match chosen.target {
        Target::Following(key) | Target::All(key) if object.is_series() && !ends_repeats => object.usual_span(key),
        _ => None,
    };
    if timing.is_asked_for() {
        let (span, own_span) = match usual {
            Some(usual) => {
                let clock = object.series_zone().unwrap_or(zone.clone());
                timing.series_spans(Old::of(usual, zone), own, &clock)?
            }
            None => timing.span(Some(own)).map(|span| (span, span))?,
        };
        let will_repeat = usual.is_some() || matches!(wishes.repeat, Some(Some(_)));
        edit.zone = timing.stated_zone().filter(|_| will_repeat);
        if span != usual.unwrap_or(chosen.span) || own_span != chosen.span || edit.zone.is_some() {
            edit.span = Some(span);
            edit.own_span = Some(own_span).filter(|_| chosen.is_named || ends_repeats);
        }
    }
    edit.repeat = match timing.rule(edit.span.or(usual).unwrap_or(chosen.span), object.series.rule_text())? {
        Some(rule) => Repeat::By(rule.into()),
        None if ends_repeats => Repeat::Never,
        None => Repeat::AsBefore,
    };
    Ok(edit)
}

/// What a move to `span` has done that its caller may not have foreseen. `result` is the object after it.
fn surprises(
    chosen: &Chosen,
    edit: &Edit,
    span: Span,
    result: &Object,
    timing: &Timing<'_>,
    zone: &TimeZone,
) -> Vec<String> {
    let (mut warnings, (start, end)) = (vec![], span.place(zone));
    let now = time::now_millis() / 1000;
    if let Some(key) = chosen.only_key() {
        let mut others = choose::starting(result, When::At(start), zone);
        others.retain(|other| other.key != key);
        if !others.is_empty() {
            warnings
                .push("another occurrence of the series starts then too; name this one by its `occurrence_id`".into());
        }
    }
    if !result.is_series() || chosen.only_key().is_some() {
        if end < now && timing.start_phrase().is_some() {
            warnings.push("the start is in the past".to_owned());
        }
        return warnings;
    }

    if !chosen.is_named && chosen.object.is_series() && (span.start - chosen.span.start).abs() >= 7 * DAY {
        warnings.push(format!(
            "the series began on {} and now begins on {}; to keep its days, name an `occurrence` and that one's new start",
            label(chosen.span, zone),
            label(span, zone)
        ));
    }
    if let (Some(old), Some(new), Repeat::AsBefore) = (rule_of(&chosen.object), rule_of(result), &edit.repeat)
        && old.weekdays.len() > 1
        && old.weekdays != new.weekdays
    {
        let days = time::repeat::describe(&new, Old::of(span, zone).start().day(zone));
        warnings.push(format!("every day of the series moved as this one did, so it now repeats {days}"));
    }
    warnings.extend(clock_warning(&chosen.object, result, start, zone).filter(|_| timing.gives_a_clock()));
    warnings
}

fn rule_of(object: &Object) -> Option<Rule> {
    object.series.rule_text()?.parse().ok()
}

/// What a series' rule does, after a new `repeat` or a move, that its caller may not have foreseen.
fn rule_warnings(chosen: &Chosen, edit: &Edit, result: &Object, zone: &TimeZone) -> Vec<String> {
    let is_concerned = chosen.only_key().is_none() && edit.span.is_some() || matches!(edit.repeat, Repeat::By(_));
    let Some(rule) = rule_of(result).filter(|_| is_concerned) else { return vec![] };
    let start = Old::of(edit.span.unwrap_or(chosen.span), zone).start();
    let mut warnings = Vec::from_iter(words::skipped_months(&rule, start.day(zone)));
    let ends = |rule: &Rule| rule.count.is_some() || rule.until.is_some();
    if rule_of(&chosen.object).is_some_and(|old| ends(&old)) && !ends(&rule) {
        warnings
            .push("the series had an end, and now has none; to give it one, set `repeat` to `until` a day".to_owned());
    }
    warnings
}

/// Says by whose clock a series repeats, if that has changed, or if it takes the time away from the one that was given.
fn clock_warning(before: &Object, after: &Object, start: i64, zone: &TimeZone) -> Option<String> {
    let clock = after.series_zone()?;
    let name = clock.iana_name().unwrap_or("another zone");
    if before.is_series() && before.series_zone().is_some_and(|old| old != clock) {
        return Some(format!("the series now repeats by the clock of {name}"));
    }
    let distance = |instant: i64| {
        let [theirs, ours] = [&clock, zone].map(|zone| zone.to_offset(time::timestamp(instant)).seconds());
        theirs - ours
    };
    let coming = after.occurrences(&Window { from: start, ..Window::all_time(zone) }, SAMPLED);
    let mut usual = coming.iter().filter(|occurrence| after.usual_span(occurrence.key) == Some(occurrence.span));
    let other = usual.find(|occurrence| distance(occurrence.span.place(zone).0) != distance(start))?;
    Some(format!(
        "the series repeats by the clock of {name}, so one occurrence is on {}, and later ones may differ too; give \
         `timezone` to go by another",
        label(other.span, zone)
    ))
}
