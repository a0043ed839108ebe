//! The to-dos of a calendar (RFC 5545, 3.6.2).

use encoding_rs::UTF_8;
use jiff::tz::TimeZone;

use super::{
    header::Header,
    lines::{Component, Property, components},
    zones::Zones,
};
use crate::{
    ical::{
        CUT_OFF,
        entry::{Clock, End, Moment},
    },
    text::{self, quote},
    time::{self, When},
};

/// Times are in seconds.
#[derive(Default)]
pub struct Todo {
    pub line: usize,
    pub uid: Option<String>,
    pub parent_uid: Option<String>,
    pub title: Option<String>,
    pub description: Option<String>,
    /// In capitals.
    pub status: Option<String>,
    pub priority: u8,
    pub due: Option<When>,
    pub rule: Option<String>,
    pub alarm_at: Option<i64>,
    pub category: Option<String>,
    pub is_private: bool,
    /// Whether it only changes one date of another that repeats.
    pub is_an_instance: bool,
    pub created_at: Option<i64>,
    pub completed_at: Option<i64>,
    /// What could not be read.
    pub problems: Vec<String>,
}

struct Reader<'a, 'z> {
    zones: &'z mut Zones<'a>,
    /// Of floating times.
    zone: &'z TimeZone,
    problems: Vec<String>,
}

impl Reader<'_, '_> {
    fn when(&mut self, property: Option<&Property<'_>>) -> Option<When> {
        let property = property.filter(|property| !property.value().is_empty())?;
        let Some(mut moment) = Moment::parse(property.value()) else {
            self.problems.push(format!("its {} {} is not a date", property.name(), quote(property.value())));
            return None;
        };
        if let Some(name) = property.param("TZID").filter(|_| matches!(moment.clock, Clock::Floating)) {
            let zone = self.zones.get(name);
            self.problems.extend(zone.is_none().then(|| format!("its time zone {} is not known", quote(name))));
            moment = moment.or_in(zone.as_ref());
        }
        let wall = time::wall(moment.wall);
        Some(match moment.is_day() {
            true => When::Day(wall.date()),
            false => When::At(moment.instant().unwrap_or_else(|| time::instant(wall, self.zone))),
        })
    }

    fn instant(&mut self, property: Option<&Property<'_>>) -> Option<i64> {
        self.when(property).map(|when| when.start(self.zone))
    }

    /// `length` is a duration, such as `-PT15M`.
    fn after(&self, from: When, length: &str) -> Option<When> {
        let Some(End::After(length)) = End::after(length) else { return None };
        Some(match from {
            When::Day(day) if length.seconds == 0 => {
                When::Day(time::wall(time::wall_seconds(day.into()) + length.roughly()).date())
            }
            from => When::At(from.start(self.zone) + length.roughly()),
        })
    }

    fn todo(mut self, todo: &Component<'_>) -> Todo {
        let (start, rule) =
            (self.when(todo.get("DTSTART")), todo.get("RRULE").and_then(|it| text::non_empty(it.value())));
        let by_length = start.zip(todo.get("DURATION")).and_then(|(start, length)| self.after(start, length.value()));
        let due = self.when(todo.get("DUE")).or(by_length).or(start.filter(|_| rule.is_some()));
        let trigger = todo.children.iter().find_map(|alarm| alarm.get("TRIGGER"));
        let alarm = trigger.and_then(|trigger| {
            let counts_from_due = trigger.param("RELATED").is_some_and(|edge| edge.eq_ignore_ascii_case("END"));
            match End::after(trigger.value()) {
                Some(_) => self.after(start.filter(|_| !counts_from_due).or(due)?, trigger.value()),
                None => self.when(Some(trigger)),
            }
        });
        let is_to_parent =
            |link: &&Property<'_>| link.param("RELTYPE").is_none_or(|it| it.eq_ignore_ascii_case("PARENT"));
        self.problems.extend((!todo.closed).then(|| "it has no END:VTODO".to_owned()));
        self.problems.extend(todo.garbled_line.map(|line| format!("line {line} in it is not a property")));
        Todo {
            line: todo.line,
            uid: todo.text("UID"),
            parent_uid: todo.all("RELATED-TO").filter(is_to_parent).find_map(Property::text),
            title: todo.text("SUMMARY"),
            description: todo.text("DESCRIPTION"),
            status: todo.text("STATUS").map(|status| status.to_uppercase()),
            priority: todo.get("PRIORITY").and_then(|number| number.value().parse().ok()).unwrap_or(0),
            alarm_at: alarm.map(|alarm| alarm.start(self.zone)),
            category: todo.get("CATEGORIES").and_then(first_of_list),
            is_private: todo.get("CLASS").is_some_and(|class| !class.value_is("PUBLIC")),
            is_an_instance: todo.get("RECURRENCE-ID").is_some(),
            created_at: self.instant(todo.get("CREATED")),
            completed_at: self.instant(todo.get("COMPLETED")),
            problems: self.problems,
            due,
            rule,
        }
    }
}

fn first_of_list(list: &Property<'_>) -> Option<String> {
    let value = list.value();
    let end = value.match_indices(',').find(|(at, _)| !value[..*at].ends_with('\\')).map_or(value.len(), |(at, _)| at);
    Property::new(list.name(), "", &value[..end]).text()
}

/// `zone` is that of floating times.
pub fn read_todos(text: &str, zone: &TimeZone) -> Result<Vec<Todo>, String> {
    let (mut header, mut todos) = (Header::read(text.as_bytes(), UTF_8)?, vec![]);
    if header.is_cut_off {
        return Err(CUT_OFF.to_owned());
    }
    components(text.as_bytes(), UTF_8, &["VTODO"], &mut |todo| {
        todos.push(Reader { zones: &mut header.zones, zone, problems: vec![] }.todo(&todo));
    })?;
    Ok(todos)
}
