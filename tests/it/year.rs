//! A year of reminders, briefings, assignments and meetings on two replicas, which are killed and stay away now and then.
//!
//! What should come is worked out here with nothing but jiff, and compared with each inbox and with what each channel got.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use jiff::{
    Timestamp, ToSpan,
    civil::{Date, Time, date, time},
    tz::TimeZone,
};
use serde_json::{Value, json};

use crate::{
    booking::create,
    channels::{self, hook},
    inbox::{assign, items},
    routines::set,
    support::{Api, Daemon, Home, eventually, receiver::Receiver},
};

const HOUR: i64 = 3600;

/// Their clocks change on different days, by different amounts, or never.
const ZONES: [&str; 4] = ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"];

/// The clocks skip or repeat these in the first three zones.
const BRIEFING_TIMES: [Time; 4] = [time(2, 30, 0, 0), time(1, 30, 0, 0), time(2, 15, 0, 0), time(8, 0, 0, 0)];

/// The days on which they do.
const CLOCK_CHANGES: [(usize, Date); 6] = [
    (1, date(2027, 3, 14)),
    (0, date(2027, 3, 28)),
    (2, date(2027, 4, 4)),
    (2, date(2027, 10, 3)),
    (0, date(2027, 10, 31)),
    (1, date(2027, 11, 7)),
];

struct Person {
    name: String,
    api: Api,
    zone: TimeZone,
    briefing_time: Time,
    /// The last day whose briefing has come or been skipped.
    served: Date,
    /// The instant and the title of each reminder that is to come. A meeting's has its end too.
    reminders: Vec<(i64, String, Option<i64>)>,
    receiver: Receiver,
    /// By id, all that their inbox has held.
    seen: BTreeMap<i64, Value>,
    /// What this step should bring.
    expected: Vec<String>,
}

fn instant(day: Date, time: Time, zone: &TimeZone) -> i64 {
    zone.to_timestamp(day.to_datetime(time)).unwrap().as_second()
}

fn written(second: i64) -> String {
    Timestamp::from_second(second).unwrap().to_string()
}

impl Person {
    fn day_at(&self, second: i64) -> Date {
        self.zone.to_datetime(Timestamp::from_second(second).unwrap()).date()
    }

    fn briefing_on(&self, day: Date) -> i64 {
        instant(day, self.briefing_time, &self.zone)
    }

    /// The instants near which a step would be a race, since the clock runs on while it is looked at.
    fn edges(&self, near: i64) -> Vec<i64> {
        let days = (-1..=1).map(|offset| self.day_at(near) + offset.days());
        let of_days = days.flat_map(|day| {
            [self.briefing_on(day), self.briefing_on(day) + 3 * HOUR, instant(day, Time::MIN, &self.zone)]
        });
        of_days.chain(self.reminders.iter().flat_map(|(at, _, end)| [*at, end.unwrap_or(*at)])).collect()
    }

    fn expect_what_is_due(&mut self, now: i64) {
        let today = self.day_at(now);
        let last = if self.briefing_on(today) <= now { today } else { today - 1.day() };
        if last > self.served && last == today && now - self.briefing_on(last) <= 3 * HOUR {
            self.expected.push(format!("Your day, {}", last.strftime("%a %-d %b %Y")));
        }
        self.served = self.served.max(last);
        for (_, title, end) in self.reminders.extract_if(.., |(at, ..)| *at <= now) {
            self.expected.extend(end.is_none_or(|end| now < end).then(|| format!("Reminder: {title}")));
        }
    }

    async fn check_inbox(&mut self, step: &str) {
        let mut new = items(&self.api).await;
        new.retain(|item| {
            item["kind"] != "problem" && self.seen.insert(item["id"].as_i64().unwrap(), item.clone()).is_none()
        });
        let mut new: Vec<&str> = new.iter().map(|item| item["summary"].as_str().unwrap()).collect();
        let mut expected = std::mem::take(&mut self.expected);
        new.sort();
        expected.sort();
        let fits =
            new.len() == expected.len() && new.iter().zip(&expected).all(|(summary, start)| summary.starts_with(start));
        assert!(fits, "{} at {step}: {new:?} and not {expected:?}", self.name);
    }
}

/// The instants of the steps: some at random, and most just at somebody's briefing.
fn steps(rng: &mut Rng, people: &[Person]) -> BTreeSet<i64> {
    let mut steps = BTreeSet::new();
    for (who, day) in CLOCK_CHANGES {
        steps.extend([0, HOUR].map(|later| people[who].briefing_on(day) + later));
    }
    for sunday in date(2027, 1, 3).series(1.week()).take(52) {
        let at = people[rng.usize(..people.len())].briefing_on(sunday + rng.i64(1..6).days());
        steps.insert(at + [0, 0, 2 * HOUR, 4 * HOUR][rng.usize(..4)]);
    }
    steps
}

async fn act(rng: &mut Rng, people: &mut [Person], number: usize, later: i64) {
    let (from, to) = (rng.usize(..people.len()), rng.usize(1..people.len()));
    let [actor, other] = people.get_disjoint_mut([from, (from + to) % ZONES.len()]).unwrap();
    let title = format!("No. {number:03}");
    match rng.u8(..5) {
        0 => {
            assign(&actor.api, &other.name, &title).await;
            other.expected.push(format!("{} assigned you “{title}”", actor.name));
        }
        1 | 2 => {
            let task = actor.api.call("create_task", json!({ "title": title, "remind_at": written(later) })).await.ok();
            if rng.u8(..4) == 0 {
                actor.api.call("update_task", json!({ "id": task["id"], "status": "done" })).await.ok();
            } else {
                actor.reminders.push((later, title, None));
            }
        }
        _ => {
            let start = later + 600;
            let meeting =
                create(&actor.api, json!({ "title": title, "start": written(start), "attendees": [other.name] })).await;
            other.expected.push(format!("{} invited you to “{title}”", actor.name));
            if rng.u8(..3) == 0 {
                actor.api.call("delete_event", json!({ "uid": meeting["uid"] })).await.ok();
                other.expected.push(format!("{} cancelled “{title}”", actor.name));
            } else {
                [actor, other].into_iter().for_each(|it| it.reminders.push((later, title.clone(), Some(start + HOUR))));
            }
        }
    }
}

async fn hire(home: &Home, daemon: &Daemon, number: usize) -> Person {
    let (name, zone, briefing_time) = (format!("P{number}"), ZONES[number], BRIEFING_TIMES[number]);
    let api = home.person(daemon, &format!("p{number}@example.org"), &["--name", &name, "--timezone", zone]).await;
    api.call("update_me", json!({ "reminder_minutes": 10 })).await.ok();
    set(&api, json!({ "name": "b", "repeat": "daily", "at": briefing_time.strftime("%H:%M").to_string() })).await;
    let (receiver, zone, served) = (hook(&api, "hook").await, TimeZone::get(zone).unwrap(), date(2026, 12, 22));
    Person {
        name,
        api,
        zone,
        briefing_time,
        served,
        reminders: vec![],
        receiver,
        seen: BTreeMap::new(),
        expected: vec![],
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_year_brings_exactly_the_expected_items() {
    let mut rng = Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut home = channels::home().await.with("ALMANAC_SECRET_KEY", "one key for both replicas");
    let mut replicas = vec![home.serve().await, home.serve().await];
    let mut people = vec![];
    for number in 0..ZONES.len() {
        people.push(hire(&home, &replicas[0], number).await);
    }
    let (steps, mut kills) = (Vec::from_iter(steps(&mut rng, &people)), 0);
    for (number, mut now) in steps.iter().copied().enumerate() {
        while let Some(edge) =
            people.iter().flat_map(|it| it.edges(now)).find(|edge| (now + 1..now + 300).contains(edge))
        {
            now = edge;
        }
        // A step lies a moment after its edge, so that it is on one side of it for certain.
        let now = now + 1;
        people[0].receiver.state().fault = (rng.u8(..8) == 0).then_some(503);
        let mishap = rng.u8(..10);
        if mishap == 0 {
            // Both are away until then.
            replicas.clear();
            kills += 2;
        }
        home.start_at(&written(now));
        if mishap == 1 {
            // This one dies while the work is being shared out.
            tokio::time::sleep(std::time::Duration::from_millis(rng.u64(..1000))).await;
            replicas.remove(rng.usize(..2)).kill().await;
            kills += 1;
        }
        while replicas.len() < 2 {
            replicas.push(home.serve().await);
        }
        for replica in &replicas {
            let has_moved = async || {
                replica.get("/live").await.ok()["now"].as_str().unwrap().parse::<Timestamp>().unwrap().as_second()
                    >= now
            };
            eventually("the clock has moved", has_moved).await;
        }
        for person in &mut people {
            person.api.url.clone_from(&replicas[rng.usize(..2)].url);
            person.expect_what_is_due(now);
        }
        home.settle(&replicas[0]).await;
        for turn in 0..2 {
            // What it sets is due at one of the next steps, or some time before it.
            if let Some(later) =
                steps.get(number + rng.usize(1..4)).map(|step| step - [0, 0, 1800, 9000][rng.usize(..4)])
                && later > now + 1200
            {
                act(&mut rng, &mut people, 2 * number + turn, later).await;
            }
        }
        for person in &mut people {
            person.check_inbox(&written(now)).await;
        }
        // The channels that work have sent all that they will before time moves on.
        let behind = "SELECT name FROM channels WHERE owner <> 'person:p0@example.org'
                      AND sent_to < (SELECT MAX(id) FROM inbox WHERE recipient = owner)";
        eventually("the channels are idle", async || home.sql(behind).await.is_empty()).await;
    }

    let in_all: usize = people.iter().map(|person| person.seen.len()).sum();
    assert!(in_all > 120 && kills > 5, "{in_all} items, {kills} kills");
    for (number, person) in people.iter().enumerate() {
        let mut ids: BTreeMap<i64, BTreeSet<String>> = BTreeMap::new();
        let taken = person.receiver.taken();
        for post in &taken {
            ids.entry(post.body["data"]["id"].as_i64().unwrap())
                .or_default()
                .insert(post.header("webhook-id").to_owned());
        }
        assert!(ids.iter().all(|(item, ids)| ids.len() == 1 && person.seen.contains_key(item)), "{ids:?}");
        assert!(taken.len() - ids.len() <= kills);
        // Nothing is sent of a meeting that was cancelled before its invitation went out.
        let is_moot = |item: &Value| {
            let title =
                item["summary"].as_str().unwrap().split_once(" cancelled ").and_then(|it| it.1.split(',').next());
            title.is_some_and(|title| taken.iter().all(|post| !post.text.contains(&format!("invited you to {title}"))))
        };
        let is_unsent = |(id, item): &(&i64, &Value)| item["read"] == false && !ids.contains_key(id) && !is_moot(item);
        let unsent: Vec<_> = person.seen.iter().filter(is_unsent).map(|(_, item)| &item["summary"]).collect();
        assert!(number == 0 || unsent.is_empty(), "{} was not sent {unsent:?}", person.name);
    }
}
