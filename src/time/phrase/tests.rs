use super::*;

fn read(text: &str) -> Result<String, String> {
    // A Friday, two days before the clocks go forward.
    let now: ZonedDateTime = "2027-03-26T10:30[Europe/Berlin]".parse().unwrap();
    resolve(text, &now).map(|when| when.value(now.time_zone()))
}

#[test]
fn phrases_mean_what_people_mean() {
    for (text, want) in [
        ("2027-04-01", "2027-04-01"),
        ("2027-04-01T09:00:00Z", "2027-04-01T11:00:00+02:00"),
        ("2027-04-01T09:00:00 01:00", "2027-04-01T10:00:00+02:00"),
        ("2027-04-01 09:15", "2027-04-01T09:15:00+02:00"),
        ("2027-04-01 3pm", "2027-04-01T15:00:00+02:00"),
        ("2027-03-28T02:30", "2027-03-28T03:30:00+02:00"),
        ("now", "2027-03-26T10:30:00+01:00"),
        (" Tomorrow 9am ", "2027-03-27T09:00:00+01:00"),
        ("9:30 p.m. tomorrow", "2027-03-27T21:30:00+01:00"),
        ("tomorrow 9am America/New_York", "2027-03-27T14:00:00+01:00"),
        ("2027-04-01 09:00 UTC", "2027-04-01T11:00:00+02:00"),
        ("tonight 12am", "2027-03-27T00:00:00+01:00"),
        ("tonight at 12", "2027-03-27T00:00:00+01:00"),
        ("friday night at 1", "2027-03-27T01:00:00+01:00"),
        ("12am", "2027-03-26T00:00:00+01:00"),
        ("tonight at 8", "2027-03-26T20:00:00+01:00"),
        ("tomorrow at 8 in the morning", "2027-03-27T08:00:00+01:00"),
        ("friday", "2027-03-26"),
        ("friday midnight", "2027-03-27T00:00:00+01:00"),
        ("next friday", "2027-04-02"),
        ("last Tue at noon", "2027-03-23T12:00:00+01:00"),
        ("wednesday next week", "2027-03-31"),
        ("next month", "2027-04-01"),
        ("end of the month", "2027-03-31"),
        ("in 2 hours", "2027-03-26T12:30:00+01:00"),
        ("in half an hour", "2027-03-26T11:00:00+01:00"),
        ("in 48h", "2027-03-28T11:30:00+02:00"),
        ("in two days at 9am", "2027-03-28T09:00:00+02:00"),
        ("a week ago", "2027-03-19"),
        ("4 March 2028", "2028-03-04"),
        ("Jan 5th", "2028-01-05"),
        ("Fri 25 Dec 2026, 09:00", "2026-12-25T09:00:00+01:00"),
        ("25/12/2027", "2027-12-25"),
        ("12/25/2027", "2027-12-25"),
        ("2027/4/1", "2027-04-01"),
    ] {
        assert_eq!(read(text).as_deref(), Ok(want), "{text}");
    }
}

#[test]
fn doubt_is_an_error_that_names_its_cause() {
    for (text, cause) in [
        ("03/04/2027", "ambiguous: it could be 2027-04-03 or 2027-03-04"),
        ("3.4.27 9am", "ambiguous"),
        ("9.30", "write 9:30 for a time"),
        ("tomorrow 14.10", "write 14:10 for a time"),
        ("tomorrow 9am EST", "`EST` is ambiguous"),
        ("tomorrow 9am Europe/Atlantis", "not a time zone"),
        ("tomorrow at 9", "ambiguous"),
        ("Monday 25 Dec 2026", "is a Friday"),
        ("2027-02-30", "not a date"),
        ("in 99999999 years", "not a date"),
        ("soonish", "not a date"),
        ("", "not a date"),
    ] {
        let error = read(text).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

/// Wednesday 10 March 2027.
fn wednesday() -> ZonedDateTime {
    "2027-03-10T10:30[UTC]".parse().unwrap()
}

#[test]
fn everyday_phrases_are_understood() {
    let now = wednesday();
    for (phrases, want) in [
        ("tmrw|tmr|next business day|in 1 working day|+1d", "03-11"),
        ("day after tomorrow|the day after tomorrow|in a couple of days|this coming fri|friday this week", "03-12"),
        ("3d|+3 days|+ 3d|3 days|in 3 days' time|this weekend|sat the 13th", "03-13"),
        ("eow|end of the week|end of this week", "03-14"),
        ("in 3 business days|3 workdays from now|mid march|mid-month|the 15th", "03-15"),
        ("1w|+1 week|a week from today|mid next week|middle of next week", "03-17"),
        ("a week from friday|next week friday|third friday of the month", "03-19"),
        ("in a fortnight|2w|a week before the end of the month", "03-24"),
        ("-2d|2 business days ago|day before yesterday|start of the week", "03-08"),
        ("3 business days ago|5th of this month|first friday of this month", "03-05"),
        ("27th|on the 27th|27th of the month|last saturday of march|last saturday of the month", "03-27"),
        ("eom|month end|last day of the month|eoq|end of q1|end of march|31st", "03-31"),
        ("april|in april|start of q2|next quarter|the first|1st of next month|april 2027|2027-04", "04-01"),
        ("the 5th|first monday of april|first monday of the month|1st mon in Apr 2027", "04-05"),
        ("2nd tuesday of next month|second tuesday in april", "04-13"),
        ("mid April|mid-april|middle of next month|15th of april", "04-15"),
        ("second to last friday of april", "04-23"),
        ("2027-W20|2027W20|week 20|w20 2027|monday of week 20", "05-17"),
        ("2027-W20-5|friday week 20", "05-21"),
        ("end of q2|end of Q2 2027|end of 2027-Q2|end of the second quarter|end of next quarter", "06-30"),
        ("last weekday in July|last business day of july|last friday of july", "07-30"),
        ("eoy|end of 2027|year-end", "12-31"),
        ("EOD|cob|end of day|by end of the day|close of business|today eod", "03-10T17:00"),
        ("friday end of day|eod friday|Fri COB|friday five pm|fri at 5 o'clock in the evening", "03-12T17:00"),
        ("Fri @ 7pm|fri@7pm|fri @19:00|friday 7p", "03-12T19:00"),
        ("tomorrow half past 3 pm|tmrw at half past three in the afternoon|half past 15 tomorrow", "03-11T15:30"),
        ("quarter to 12pm|a quarter to noon|15 minutes to noon", "03-10T11:45"),
        ("quarter to midnight|tonight at quarter to 12", "03-10T23:45"),
        ("ten past 9am|10 past 9 in the morning", "03-10T09:10"),
        ("tomorrow 2 in the afternoon|march 11 in the afternoon", "03-11T14:00"),
        ("12 noon|twelve noon", "03-10T12:00"),
        ("last night", "03-09T19:00"),
        ("+2h|2h|in 2 hrs", "03-10T12:30"),
        ("in an hour and a half|+90min|in 90m", "03-10T12:00"),
    ] {
        for text in phrases.split('|') {
            let value = resolve(text, &now).map(|when| when.value(now.time_zone()).replace(":00+00:00", ""));
            assert_eq!(value, Ok(format!("2027-{want}")), "{text}");
        }
    }
}

#[test]
fn a_phrase_that_is_unclear_or_names_no_day_is_refused() {
    let doubtful =
        "3m|+3m|half past 3|3 o'clock|friday 15th|10 to 3pm|9am 5pm|half past 3:30pm|in 2 days ago|5|2027|month";
    let impossible = "32nd|0th|31st of next month|fifth monday of april|end of q5|2027-W53|2027-W20-8|2nd tuesday";
    let others = "2nd week|friday week|friday april|early april|+2h 9am|in 2601 business days|2 hours after friday";
    for text in [doubtful, impossible, others].iter().flat_map(|list| list.split('|')) {
        assert_eq!(resolve(text, &wednesday()).ok(), None, "{text}");
    }
    assert_eq!(resolve("in 2600 business days", &wednesday()), Ok(When::Day(jiff::civil::date(2037, 2, 25))));
}

#[test]
fn a_windows_edges_take_the_nearest_dates() {
    let now: ZonedDateTime = "2026-12-25T10:30[UTC]".parse().unwrap();
    for (from, to, want) in [
        ("dec 14", "dec 19", "2026-12-14 2026-12-19"),
        ("Mon 14 Dec", "19/12", "2026-12-14 2026-12-19"),
        ("dec 20", "jan 5", "2026-12-20 2027-01-05"),
        ("jan 4", "jan 9", "2027-01-04 2027-01-09"),
        ("jun 20", "jul 10", "2027-06-20 2027-07-10"),
        ("the 21st", "the 24th", "2026-12-21 2026-12-24"),
        ("november", "mid december", "2026-11-01 2026-12-15"),
        ("last monday", "dec 24", "2026-12-21 2026-12-24"),
        ("2029-03-01", "mar 5", "2029-03-01 2029-03-05"),
        ("jan 4", "fri eod", "2027-01-04 2027-01-08"),
    ] {
        let from = resolve_nearest(from, &now).unwrap().start(&TimeZone::UTC);
        let to = resolve_end(to, from, &now).unwrap();
        assert_eq!(format!("{} {}", When::At(from).day(&TimeZone::UTC), to.day(&TimeZone::UTC)), want);
    }
    // Anywhere else, such as in a due date, it is the next one.
    assert_eq!(resolve("dec 14", &now), Ok(When::Day(jiff::civil::date(2027, 12, 14))));
}

#[test]
fn at_the_end_of_a_year_phrases_do_not_slip_by_one() {
    let now: ZonedDateTime = "2026-12-26T10:30[UTC]".parse().unwrap();
    let value = |when: Result<When, String>| when.unwrap().value(&TimeZone::UTC);
    for (text, want) in [
        ("this january", "2027-01-01"),
        ("end of this december", "2026-12-31"),
        ("last friday of the month", "2027-01-29"),
        ("last friday of this month", "2026-12-25"),
        ("mid december", "2026-12-15"),
    ] {
        assert_eq!(value(resolve(text, &now)), want, "{text}");
    }
    for (from, to, want) in [
        ("dec 14 9am", "5pm", "2026-12-14T17:00:00+00:00"),
        ("yesterday 2pm", "5pm", "2026-12-25T17:00:00+00:00"),
        ("dec 19", "dec 14", "2026-12-14"),
        ("dec 19", "the 14th", "2027-01-14"),
        ("mar 1", "feb 1", "2028-02-01"),
    ] {
        let from = resolve_nearest(from, &now).unwrap().start(&TimeZone::UTC);
        assert_eq!(value(resolve_end(to, from, &now)), want, "{to}");
    }
}
