//! Each way of giving a time, crossed with each kind of event and each scope.

use jiff::{
    SignedDuration, ToSpan,
    civil::{Date, DateTime, date},
};
use serde_json::{Value, json};

use crate::{
    booking::{create, undo, update},
    support::{Daemon, Home},
};

/// By the clock of Berlin. An all-day event runs from midnight to midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time {
    pub start: DateTime,
    pub end: DateTime,
    pub is_all_day: bool,
}

impl Time {
    pub fn timed(start: DateTime, minutes: i64) -> Self {
        Self { start, end: start + minutes.minutes(), is_all_day: false }
    }

    pub fn days(first: Date, count: i64) -> Self {
        Self { start: first.into(), end: (first + count.days()).into(), is_all_day: true }
    }

    pub fn length(self) -> SignedDuration {
        self.end.duration_since(self.start)
    }

    pub fn starting(self, start: DateTime) -> Self {
        Self { start, end: start + self.length(), ..self }
    }

    pub fn on(self, day: Date) -> Self {
        self.starting(day.to_datetime(self.start.time()))
    }

    /// An all-day event that gets a time lasts an hour.
    fn at(self, start: DateTime) -> Self {
        if self.is_all_day { Self::timed(start, 60) } else { self.starting(start) }
    }

    fn argument(self) -> String {
        if self.is_all_day { self.start.date().to_string() } else { self.start.to_string() }
    }
}

/// Every kind has an occurrence on this Wednesday, which is the one that is named.
const WEDNESDAY: Date = date(2027, 3, 10);
const FRIDAY: Date = date(2027, 3, 12);

struct Kind {
    name: &'static str,
    repeat: Option<&'static str>,
    /// The time that it gives the Wednesday, and how many days from there its occurrences lie.
    usual: Time,
    days: &'static [i64],
    /// Where the Wednesday's occurrence has been moved to.
    moved: Option<Time>,
}

fn kinds() -> Vec<Kind> {
    let (meeting, day) = (Time::timed(WEDNESDAY.at(10, 0, 0, 0), 45), Time::days(WEDNESDAY, 1));
    let single = |name, usual| Kind { name, repeat: None, usual, days: &[0], moved: None };
    // The last of these is after the clocks change.
    let weekly =
        |name, usual, moved| Kind { name, repeat: Some("weekly for 5 weeks"), usual, days: &[-7, 0, 7, 14, 21], moved };
    vec![
        single("a meeting", meeting),
        single("a day", day),
        weekly("a weekly meeting", meeting, None),
        weekly("a weekly day", day, None),
        weekly("a moved meeting", meeting, Some(Time::timed(date(2027, 3, 11).at(14, 0, 0, 0), 90))),
        weekly("a moved day", day, Some(Time::days(date(2027, 3, 11), 1))),
        Kind {
            repeat: Some("weekdays until 16 march"),
            days: &[-2, -1, 0, 1, 2, 5, 6],
            ..single("a stand-up", meeting)
        },
    ]
}

/// The arguments, and what they make of one time, given the named occurrence's own. `None` is a refusal.
type Way = (Value, fn(Time, Time) -> Option<Time>);

fn ways(moves_a_series: bool) -> Vec<Way> {
    let friday: Way = match moves_a_series {
        true => (json!({ "start": "friday" }), |old, _| Some(old.on(FRIDAY))),
        false => (json!({ "start": "friday" }), |old, _| Some(old.on(date(2026, 12, 25)))),
    };
    vec![
        friday,
        (json!({ "start": "4pm" }), |old, _| Some(old.at(old.start.date().at(16, 0, 0, 0)))),
        (json!({ "start": "at 16:00" }), |old, _| Some(old.at(old.start.date().at(16, 0, 0, 0)))),
        (json!({ "start": "12 march" }), |old, _| Some(old.on(FRIDAY))),
        (json!({ "start": "12 march 4pm" }), |old, _| Some(old.at(FRIDAY.at(16, 0, 0, 0)))),
        (json!({ "start": "2027-03-12T15:00:00Z" }), |old, _| Some(old.at(FRIDAY.at(16, 0, 0, 0)))),
        (json!({ "start": "2027-03-12" }), |_, _| Some(Time::days(FRIDAY, 1))),
        (json!({ "start": "2027-03-12", "all_day": false }), |old, _| (!old.is_all_day).then(|| old.on(FRIDAY))),
        (json!({ "start": "12 march", "all_day": true }), |_, _| Some(Time::days(FRIDAY, 1))),
        (json!({ "start": "4pm", "all_day": true }), |_, _| None),
        (json!({ "start": "a day later" }), |old, _| Some(old.starting(old.start + 1.day()))),
        (json!({ "start": "2 hours earlier" }), |old, _| (!old.is_all_day).then(|| old.at(old.start - 2.hours()))),
        (json!({ "start": "+1d", "end": "+1d" }), |old, own| {
            Some(Time { end: old.start + 1.day() + own.length(), ..old.starting(old.start + 1.day()) })
        }),
        (json!({ "start": "10pm", "end": "1am" }), |old, _| Some(Time::timed(old.start.date().at(22, 0, 0, 0), 180))),
        (json!({ "start": "4pm", "end": "4:20pm" }), |old, _| Some(Time::timed(old.start.date().at(16, 0, 0, 0), 20))),
        (json!({ "start": "12 march", "last_day": "13 march" }), |_, _| Some(Time::days(FRIDAY, 2))),
        (json!({ "all_day": true }), |old, _| Some(Time::days(old.start.date(), 1))),
        (json!({ "duration_minutes": 20 }), |old, _| (!old.is_all_day).then(|| Time::timed(old.start, 20))),
        (json!({ "end": "5pm" }), |old, own| {
            let length = own.start.date().at(17, 0, 0, 0).duration_since(own.start);
            (!old.is_all_day).then(|| Time { end: old.start + length, ..old })
        }),
        (json!({ "last_day": "12 march" }), |old, own| {
            Some(Time::days(old.start.date(), i64::from(FRIDAY.day() - own.start.day()) + 1))
        }),
    ]
}

async fn listed(daemon: &Daemon) -> Vec<Time> {
    let events = daemon.get("/events?from=2026-12-01&to=2027-06-01&limit=1000").await.ok()["events"].take();
    let time = |event: &Value| {
        let [start, end] = ["start", "end"].map(|field| event[field].as_str().unwrap().parse().unwrap());
        Time { start, end, is_all_day: event["all_day"] == true }
    };
    let mut times: Vec<Time> = events.as_array().unwrap().iter().map(time).collect();
    times.sort();
    times
}

impl Kind {
    fn own(&self) -> Time {
        self.moved.unwrap_or(self.usual)
    }

    async fn book(&self, daemon: &Daemon) -> Value {
        let first = self.usual.starting(self.usual.start + self.days[0].days());
        let wish = json!({ "title": self.name, "start": first.argument(), "repeat": self.repeat,
            "duration_minutes": first.length().as_mins() });
        let uid = create(daemon, wish).await["uid"].take();
        if let Some(moved) = self.moved {
            let to = json!({ "occurrence": WEDNESDAY, "start": moved.argument(), "duration_minutes": moved.length().as_mins() });
            update(daemon, &uid, to).await.ok();
        }
        uid
    }

    /// All its times once the named occurrence is at `own`, and the series gives that one the time `usual`.
    fn times(&self, scope: &str, usual: Time, own: Time) -> Vec<Time> {
        let time = |days: &i64| match (days, scope) {
            (0, _) => own,
            (_, "all") | (1.., "following") => usual.starting(usual.start + days.days()),
            _ => self.usual.starting(self.usual.start + days.days()),
        };
        let mut times: Vec<Time> = self.days.iter().map(time).collect();
        times.sort();
        times
    }
}

#[tokio::test]
async fn each_way_of_giving_a_time_changes_only_what_it_names() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    for kind in kinds() {
        let uid = kind.book(&daemon).await;
        let at_first = kind.times("this", kind.usual, kind.own());
        for scope in ["this", "following", "all"] {
            for (mut arguments, change) in ways(kind.repeat.is_some() && scope != "this") {
                arguments["scope"] = scope.into();
                arguments["occurrence"] = kind.own().argument().into();
                let case = format!("{} with {arguments}", kind.name);
                let reply = update(&daemon, &uid, arguments).await;
                match change(kind.usual, kind.own()).zip(change(kind.own(), kind.own())) {
                    Some((usual, own)) => {
                        assert_eq!(reply.status, 200, "{case}: {}", reply.text);
                        assert_eq!(listed(&daemon).await, kind.times(scope, usual, own), "{case}");
                        assert_eq!(
                            reply.body["start"].as_str().unwrap().parse::<DateTime>().unwrap(),
                            own.start,
                            "{case}"
                        );
                    }
                    None => assert_eq!(reply.status, 400, "{case}: {}", reply.text),
                }
                if reply.body["change_id"].is_number() {
                    undo(&daemon).await;
                }
                assert_eq!(listed(&daemon).await, at_first, "after {case}");
            }
        }
        daemon.call("delete_event", json!({ "uid": uid, "scope": "all" })).await.ok();
    }
}
