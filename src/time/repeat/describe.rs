//! A rule in plain words, so that a caller can see how it was understood.

use jiff::civil::Date;

use crate::time::{
    day_label,
    recurrence::{Frequency, Rule, Skip},
    wall_seconds,
    words::{MONTHS, WEEKDAYS},
};

/// The days that `rule` gives when it counts from `first`, such as `every 2 weeks on Friday`.
pub fn describe(rule: &Rule, first: Date) -> String {
    let rule = rule.completed(wall_seconds(first.into()));
    let unit = match rule.frequency {
        Frequency::Secondly => "second",
        Frequency::Minutely => "minute",
        Frequency::Hourly => "hour",
        Frequency::Daily => "day",
        Frequency::Weekly => "week",
        Frequency::Monthly => "month",
        Frequency::Yearly => "year",
    };
    let mut text = match rule.interval {
        1 if rule.frequency == Frequency::Monthly && !rule.months.is_empty() => "every year".to_owned(),
        1 => format!("every {unit}"),
        interval => format!("every {interval} {unit}s"),
    };
    let is_working_days = rule.weekdays.iter().copied().eq((0..5).map(|day| (0, day)));
    let counts_working_days =
        is_working_days && !rule.positions.is_empty() && rule.month_days.is_empty() && rule.year_days.is_empty();

    let mut days = vec![];
    if counts_working_days {
        days.push(format!("the {} weekday", list(&rule.positions, nth)));
    } else if is_working_days {
        days.push("weekdays".to_owned());
    } else if !rule.weekdays.is_empty() {
        days.push(list(&rule.weekdays, |(count, day)| match count {
            _ if count == 0 || rule.frequency < Frequency::Monthly => WEEKDAYS[day as usize].to_owned(),
            _ => format!("the {} {}", nth(count), WEEKDAYS[day as usize]),
        }));
    }
    if !rule.month_days.is_empty() {
        days.push(list(&rule.month_days, |day| format!("the {}{}", nth(day), if day < 0 { " day" } else { "" })));
    }
    if !rule.year_days.is_empty() {
        days.push(format!("the {} day of the year", list(&rule.year_days, nth)));
    }
    if !days.is_empty() {
        text += &format!(" on {}", days.join(", if that is "));
    }
    if !rule.weeks.is_empty() && rule.frequency == Frequency::Yearly {
        text += &format!(" in the {} week", list(&rule.weeks, nth));
    }
    if !rule.months.is_empty() {
        let link = if rule.frequency < Frequency::Monthly { "in" } else { "of" };
        text += &format!(" {link} {}", list(&rule.months, |month| MONTHS[month as usize - 1].to_owned()));
    }
    if !rule.positions.is_empty() && !counts_working_days {
        text += &format!(", but only the {} of those in the {unit}", list(&rule.positions, nth));
    }
    text + short_months(&rule) + &ending(&rule)
}

fn ending(rule: &Rule) -> String {
    let last_day = rule.until.as_ref().and_then(|until| until.get(..8)?.parse().ok());
    match (rule.count, last_day) {
        (Some(1), _) => ", once".to_owned(),
        (Some(count), _) => format!(", {count} times"),
        (None, Some(day)) => format!(", until {}", day_label(day)),
        (None, None) => String::new(),
    }
}

/// What happens in a month that lacks one of the rule's days.
fn short_months(rule: &Rule) -> &'static str {
    // The year 2001 had no 29 February.
    let length = |month: &i16| Date::new(2001, *month as i8, 1).map_or(31, |first| first.days_in_month());
    let shortest = rule.months.iter().map(length).min().unwrap_or(28);
    let can_be_missing = rule.month_days.iter().any(|day| *day > shortest.into());
    match rule.skip {
        _ if !can_be_missing || !rule.positions.is_empty() || rule.frequency < Frequency::Monthly => "",
        Skip::Omit => ", skipping months without that day",
        Skip::Backward => ", or the last day of a shorter month",
        Skip::Forward => ", or the day after a shorter month",
    }
}

fn nth(count: i16) -> String {
    let suffix = match (count % 100, count % 10) {
        _ if count == -1 => return "last".to_owned(),
        _ if count < 0 => return format!("{} to last", nth(-count)),
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{count}{suffix}")
}

/// `a, b and c`.
fn list<T: Copy>(items: &[T], name: impl Fn(T) -> String) -> String {
    let names: Vec<String> = items.iter().copied().map(name).collect();
    match names.as_slice() {
        [others @ .., last] if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => names.concat(),
    }
}
