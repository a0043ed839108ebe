//! Reminders of tasks and of meetings. The tests begin on Tuesday 22 December 2026, at ten in Berlin.

use serde_json::{Value, json};

use crate::{
    booking::{create, update},
    inbox::{arrival, summaries, waiting},
    invitations::{home, team},
    support::{
        Api, Home, has, ics,
        model::{Model, Provider, call, text},
        site::Site,
    },
};

async fn add(person: &Api, task: Value) -> Value {
    person.call("create_task", task).await.ok()
}

async fn change(person: &Api, task: &Value, mut fields: Value) -> Value {
    fields["id"] = task["id"].clone();
    person.call("update_task", fields).await.ok()
}

async fn reminders(person: &Api) -> Vec<String> {
    let mut all = summaries(person).await;
    all.retain(|summary| summary.starts_with("Reminder"));
    all
}

#[tokio::test]
async fn a_reminder_is_read_as_people_say_it() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    for (due, said, meant) in [
        (None, "thursday at 9am", "2026-12-24T09:00"),
        (None, "Thursday", "2026-12-24T09:00"),
        (None, "4pm", "2026-12-22T16:00"),
        (None, "8am", "2026-12-23T08:00"),
        (Some("friday"), "8am", "2026-12-25T08:00"),
        (Some("2026-12-01"), "4pm", "2026-12-22T16:00"),
        (Some("friday 3pm"), "30 minutes before", "2026-12-25T14:30"),
        (Some("friday 3pm"), "an hour before it's due", "2026-12-25T14:00"),
        (Some("friday"), "the day before", "2026-12-24T09:00"),
        (Some("friday 3pm"), "morning of", "2026-12-25T09:00"),
        (Some("friday 3pm"), "on the day", "2026-12-25T09:00"),
        (Some("friday 3pm"), "When it's due", "2026-12-25T15:00"),
        (Some("friday 3pm"), "at the due time", "2026-12-25T15:00"),
        (Some("friday 3pm"), "the night before", "2026-12-24T19:00"),
        (Some("friday 3pm"), "day before at 5pm", "2026-12-24T17:00"),
        (Some("friday 3pm"), "10 mins early", "2026-12-25T14:50"),
        (Some("friday 3pm"), "-1h", "2026-12-25T14:00"),
        (None, "2027-01-04T09:00:00-05:00", "2027-01-04T15:00"),
    ] {
        let task = add(&daemon, json!({ "title": "T", "due": due, "remind_at": said })).await;
        assert_eq!(task["remind_at"], format!("{meant}:00+01:00"), "{due:?} {said}");
    }
    for (due, said, cause) in [
        (None, "yesterday", "has passed"),
        (Some("today"), "8am", "has passed"),
        (None, "1 hour before", "has no `due`"),
        (Some("friday"), "1 hour before", "no time of day"),
        (None, "morning of", "has no `due`"),
        (Some("friday"), "a bit before", "\"a bit before\""),
        (None, "sometime", "`remind_at`"),
    ] {
        daemon.call("create_task", json!({ "title": "T", "due": due, "remind_at": said })).await.refused(400, cause);
    }

    let late = add(&daemon, json!({ "title": "T", "due": "tomorrow 8am", "remind_at": "tomorrow" })).await;
    has(&late["warnings"], "its reminder, Wed 23 Dec 2026, 09:00, comes after it is due");

    let task = add(&daemon, json!({ "title": "Call, then; go", "remind_at": "thursday 9am" })).await;
    assert_eq!(change(&daemon, &task, json!({ "remind_at": "11am" })).await["remind_when"], "Thu 24 Dec 2026, 11:00");
    has(&change(&daemon, &task, json!({ "due": "2027-02-01" })).await["warnings"], "its reminder stays on Thu 24 Dec");
    let alarm = "BEGIN:VALARM|ACTION:DISPLAY|DESCRIPTION:Call\\, then\\; go|TRIGGER;VALUE=DATE-TIME:20261224T100000Z|END:VALARM";
    has(daemon.get("/tasks.ics").await.text, &alarm.replace('|', "\r\n"));
    assert!(change(&daemon, &task, json!({ "clear": ["remind_at"] })).await["remind_at"].is_null());
    assert_eq!(daemon.call("undo", json!({})).await.ok()["task"]["remind_at"], "2026-12-24T11:00:00+01:00");
}

#[tokio::test]
async fn it_goes_once_to_whoever_has_the_task_when_it_is_due() {
    let home = home().await.with_a_moving_clock();
    let (service, [ada, bo, cy]) = team(&home).await;
    let at_noon = async |person: &Api, title: &str| add(person, json!({ "title": title, "remind_at": "noon" })).await;
    at_noon(&ada, "Mine").await;
    at_noon(&service, "A script's").await;
    change(&ada, &at_noon(&ada, "Passed on").await, json!({ "assignee": "Bo" })).await;
    change(&cy, &at_noon(&cy, "Done").await, json!({ "status": "done" })).await;
    change(&cy, &at_noon(&cy, "Put off").await, json!({ "remind_at": "tomorrow" })).await;
    cy.call("delete_task", json!({ "id": at_noon(&cy, "Deleted").await["id"] })).await.ok();
    bo.call("delete_task", json!({ "id": at_noon(&bo, "Brought back").await["id"] })).await.ok();
    bo.call("undo", json!({})).await.ok();

    home.set_time(&service, "2026-12-22T11:50:00+01:00").await;
    home.settle(&service).await;
    assert_eq!(reminders(&ada).await, [""; 0]);
    home.set_time(&service, "2026-12-22T12:00:00+01:00").await;
    home.settle(&service).await;
    let mut bos = reminders(&bo).await;
    bos.sort();
    assert_eq!(bos, ["Reminder: Brought back", "Reminder: Passed on"]);
    assert_eq!((reminders(&ada).await, reminders(&cy).await.len()), (vec!["Reminder: Mine".to_owned()], 0));
    assert_eq!(reminders(&service).await, ["Reminder: A script's"]);

    // Closing and opening it again does not bring the same reminder twice.
    for status in ["done", "todo"] {
        change(&ada, &json!({ "id": 1 }), json!({ "status": status })).await;
    }
    home.settle(&service).await;
    assert_eq!(reminders(&ada).await.len(), 1);
}

#[tokio::test]
async fn after_downtime_it_comes_late_and_a_habit_catches_up_once() {
    let mut home = Home::new().await.with_a_moving_clock();
    let daemon = home.serve().await;
    add(&daemon, json!({ "title": "Once", "remind_at": "tomorrow 9am" })).await;
    add(&daemon, json!({ "title": "Pills", "repeat": "daily", "remind_at": "8am" })).await;
    home.settle(&daemon).await;
    assert_eq!(reminders(&daemon).await, [""; 0]);
    daemon.kill().await;

    home.start_at("2026-12-27T10:00:00+01:00");
    let daemon = home.serve().await;
    home.settle(&daemon).await;
    let mut late = reminders(&daemon).await;
    late.sort();
    assert_eq!(
        late,
        [
            "Reminder: Once (late: it was meant for Wed 23 Dec 2026, 09:00)",
            "Reminder: Pills (late: it was meant for Sun 27 Dec 2026, 08:00)"
        ]
    );
    assert_eq!(
        change(&daemon, &json!({ "id": 2 }), json!({ "status": "done" })).await["remind_at"],
        "2026-12-28T08:00:00+01:00"
    );
    assert_eq!(waiting(&daemon).await.len(), 1);
}

#[tokio::test]
async fn it_moves_with_a_habit_by_the_clock() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let habit =
        add(&daemon, json!({ "title": "H", "repeat": "weekly", "due": "2027-03-21 4am", "remind_at": "2:30am" })).await;
    for (fields, reminder) in [
        (json!({ "due": "2027-03-28 4am", "repeat": "weekly" }), "2027-03-28T03:30:00+02:00"),
        (json!({ "due": "2027-03-29 6am" }), "2027-03-29T04:30:00+02:00"),
        (json!({ "status": "done" }), "2027-04-04T02:30:00+02:00"),
    ] {
        assert_eq!(change(&daemon, &habit, fields).await["remind_at"], reminder);
    }
}

#[tokio::test]
async fn putting_a_habits_reminder_off_holds_for_one_turn_and_only_the_latest_waits() {
    let home = Home::new().await.with_a_moving_clock();
    let daemon = home.serve().await;
    home.set_time(&daemon, "2026-12-22T10:00:30+01:00").await;
    let habit = add(&daemon, json!({ "title": "H", "repeat": "daily", "due": "11am", "remind_at": "10:45" })).await;
    has(&change(&daemon, &habit, json!({ "remind_at": "in 3 hours" })).await["remind_at"], "2026-12-22T13:0");
    for time in ["2026-12-22T13:10:00+01:00", "2026-12-23T10:45:00+01:00"] {
        home.set_time(&daemon, time).await;
        home.settle(&daemon).await;
    }
    assert_eq!((reminders(&daemon).await.len(), waiting(&daemon).await), (2, vec!["Reminder: H".to_owned()]));
    assert_eq!(change(&daemon, &habit, json!({ "status": "done" })).await["remind_at"], "2026-12-24T10:45:00+01:00");
}

#[tokio::test]
async fn one_that_counts_from_now_is_approved_later_as_it_was_shown() {
    let model = Model::start(Provider::Anthropic).await;
    let home = model.configure(Home::new().await).with_a_moving_clock();
    let daemon = home.serve().await;
    let plain = add(&daemon, json!({ "title": "T" })).await;
    let habit = add(&daemon, json!({ "title": "H", "repeat": "daily", "due": "11am", "remind_at": "10:45" })).await;
    for task in [&plain, &habit] {
        home.set_time(&daemon, "2026-12-22T10:00:30+01:00").await;
        model.will([call("update_task", json!({ "id": task["id"], "remind_at": "in 3 hours" })), text("Done.")]);
        let paused = daemon.send("POST", "/chat", json!({ "message": "Later", "approval": "every_write" })).await.ok();
        home.set_time(&daemon, "2026-12-22T10:30:00+01:00").await;
        let decision = json!({ "conversation_id": paused["conversation_id"], "approve": true });
        daemon.send("POST", "/chat", decision).await.ok();
        has(&daemon.call("get_task", json!({ "id": task["id"] })).await.ok()["remind_at"], "2026-12-22T13:0");
    }
    assert_eq!(change(&daemon, &habit, json!({ "status": "done" })).await["remind_at"], "2026-12-23T10:45:00+01:00");
}

#[tokio::test]
async fn a_meetings_reminder_leads_to_its_call() {
    let call = "https://meet.google.com/abc-defg-hij";
    let event = format!("UID:c|SUMMARY:Call|DTSTART:20261223T090000Z|DURATION:PT1H|LOCATION:Room 9|DESCRIPTION:{call}");
    let home = home().await.with_events(&[&event]).with_a_moving_clock();
    let (daemon, [ada, ..]) = team(&home).await;
    ada.call("update_me", json!({ "reminder_minutes": 5 })).await.ok();
    home.settle(&daemon).await;
    home.set_time(&daemon, "2026-12-23T09:55:00+01:00").await;
    let item = ada.get(&format!("/me/inbox/{}", arrival(&ada, "Reminder: Call").await["id"])).await.ok();
    assert_eq!(item["sections"][0]["lines"], json!([{ "text": "Room 9" }, { "text": "Join the call", "url": call }]));
}

#[tokio::test]
async fn meetings_remind_by_their_own_alarms_or_the_default_in_every_calendar() {
    let alarm = |trigger: &str| format!("BEGIN:VALARM|ACTION:DISPLAY|TRIGGER{trigger}|END:VALARM");
    let event =
        |name: &str, more: &str| format!("UID:{name}|SUMMARY:{name}|DTSTART:20261223T090000Z|DURATION:PT1H|{more}");
    let own = [
        event("Day", &alarm(":-P1DT15M")),
        event("Ten", &alarm(":-PT10M")),
        event("End", &alarm(";RELATED=END:-PT70M")),
        event("Fixed", &alarm(";VALUE=DATE-TIME:20261223T085000Z")),
        event("Mail", "BEGIN:VALARM|ACTION:EMAIL|TRIGGER:-PT10M|END:VALARM"),
        event("Free", "TRANSP:TRANSPARENT"),
        event("Declined", &format!("ATTENDEE;PARTSTAT=DECLINED:mailto:ada@example.org|{}", alarm(":-PT10M"))),
        format!("UID:b|SUMMARY:Birthday|DTSTART;VALUE=DATE:20261224|{}", alarm(":-PT14H10M")),
        "UID:h|SUMMARY:Holiday|DTSTART;VALUE=DATE:20261223".to_owned(),
    ];
    let (home, site) =
        (home().await.with_events(&[&event("Team", ""), &event("Ten", "")]).with_a_moving_clock(), Site::start().await);
    let (daemon, [ada, bo, cy]) = team(&home).await;
    let url = site.put("/a.ics", ics(&own.iter().map(String::as_str).collect::<Vec<_>>()));
    for person in [&ada, &bo] {
        person.send("POST", "/me/calendars", json!({ "name": "own", "url": url })).await.ok();
    }
    assert_eq!(ada.call("update_me", json!({ "reminder_minutes": 5 })).await.ok()["meeting_reminders"], "all");
    bo.call("update_me", json!({ "meeting_reminders": "alarms" })).await.ok();
    let book = async |title: &str| {
        create(&cy, json!({ "title": title, "start": "tomorrow 10am", "attendees": ["Ada"] })).await
    };
    book("Invited").await;
    update(&cy, &book("Moved").await["uid"], json!({ "start": "4pm" })).await.ok();
    cy.call("delete_event", json!({ "uid": book("Cancelled").await["uid"] })).await.ok();

    let titles_at = async |time: &str, person: &Api| {
        home.settle(&daemon).await;
        home.set_time(&daemon, time).await;
        home.settle(&daemon).await;
        let all = reminders(person).await;
        let mut titles: Vec<&str> =
            all.iter().map(|summary| summary["Reminder: ".len()..].split(',').next().unwrap()).collect();
        titles.sort();
        titles.join(" ")
    };
    // The alarm of "Day" had rung before anybody asked for reminders.
    assert_eq!(titles_at("2026-12-23T09:50:00+01:00", &ada).await, "Birthday End Fixed Ten");
    assert_eq!(titles_at("2026-12-23T09:55:00+01:00", &ada).await, "Birthday End Fixed Invited Mail Team Ten");
    assert_eq!(titles_at("2026-12-23T09:56:00+01:00", &bo).await, "Birthday Declined End Fixed Ten");
    assert_eq!(reminders(&cy).await, [""; 0]);

    // One that is missed comes late while its meeting lasts, and not afterwards.
    create(&ada, json!({ "title": "Over", "start": "2pm" })).await;
    has(titles_at("2026-12-23T16:20:00+01:00", &ada).await, "Mail Moved Team");
    has(&arrival(&ada, "Reminder: Moved").await["summary"], "(late: it was meant for Wed 23 Dec 2026, 15:55)");
}
