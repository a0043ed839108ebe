//! Phrases that count from something: a task's due time, a habit's rhythm, a period, or a given day.

use serde_json::{Value, json};

use crate::{
    booking::person,
    support::{Home, each, has},
};

#[tokio::test]
async fn a_due_time_keeps_what_a_phrase_leaves_open() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    for (old, phrase, wanted) in [
        (json!("2027-03-10 09:00"), "3pm", "2027-03-10T15:00:00+01:00"),
        (json!("2027-03-10"), "3pm", "2027-03-10T15:00:00+01:00"),
        (json!("2027-03-10"), "today 3pm", "2026-12-22T15:00:00+01:00"),
        (json!("2027-03-10"), "end of today", "2026-12-22T17:00:00+01:00"),
        (json!("2027-03-10"), "this afternoon", "2026-12-22T14:00:00+01:00"),
        (json!("2027-03-10 09:00"), "friday", "2026-12-25T09:00:00+01:00"),
        (json!("2027-03-10 09:00"), "2 april", "2027-04-02T09:00:00+02:00"),
        (json!("2027-03-10 09:00"), "a week later", "2027-03-17T09:00:00+01:00"),
        (json!("2027-03-10 09:00"), "2027-04-02", "2027-04-02"),
        (json!("2027-03-10"), "friday", "2026-12-25"),
        (Value::Null, "3pm", "2026-12-22T15:00:00+01:00"),
    ] {
        let id = daemon.call("create_task", json!({ "title": "Pay", "due": old })).await.ok()["id"].take();
        assert_eq!(
            daemon.call("update_task", json!({ "id": id, "due": phrase })).await.ok()["due"],
            wanted,
            "{phrase}"
        );
    }
    let both = daemon.call("update_tasks", json!({ "ids": [1, 7], "due": "noon" })).await.ok();
    assert_eq!(each(&both["tasks"], "due"), ["2027-03-10T12:00:00+01:00", "2027-04-02T12:00:00+02:00"]);
    daemon.call("update_task", json!({ "id": 1, "due": "yesterday" })).await.ok();
    has(&daemon.call("update_task", json!({ "id": 1, "due": "3pm" })).await.ok()["warnings"], "still overdue");
    for (old, phrase, other) in [
        ("2027-03-10", "+2 days", "give Fri 12 Mar 2027"),
        ("2027-03-10", "thursday", "give Thu 11 Mar 2027"),
        ("2026-12-10", "11 dec", "give Fri 11 Dec 2026"),
    ] {
        daemon.call("update_task", json!({ "id": 1, "due": old })).await.ok();
        has(&daemon.call("update_task", json!({ "id": 1, "due": phrase })).await.ok()["warnings"], other);
    }
}

#[tokio::test]
async fn a_habit_keeps_its_clock_whoever_does_it() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let ada = daemon.with_token(&person(&home, "Ada", "Europe/Berlin").await);
    let bo = daemon.with_token(&person(&home, "Bo", "America/New_York").await);
    for (maker, doer, due, next) in [
        (&bo, &ada, "2027-03-08 20:00", "2027-03-15T20:00:00-04:00"),
        (&ada, &bo, "2027-03-08 02:00", "2027-03-15T02:00:00+01:00"),
    ] {
        let habit = json!({ "title": "Report", "due": due, "repeat": "every monday" });
        let id = maker.call("create_task", habit).await.ok()["id"].take();
        doer.call("update_task", json!({ "id": id, "status": "done" })).await.ok();
        assert_eq!(maker.get(&format!("/tasks/{id}")).await.ok()["due"], next);
    }
}

#[tokio::test]
async fn moving_one_turn_of_a_habit_leaves_its_rhythm_alone() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let quarterly = "every 3 months on the 28th";
    for (repeat, due, edit, next) in [
        (quarterly, "2027-01-28", json!({ "due": "2 february" }), "2027-04-28"),
        (quarterly, "2027-01-28", json!({ "due": "20 january" }), "2027-04-28"),
        ("monthly", "2027-01-31", json!({ "due": "2027-02-03" }), "2027-02-28"),
        ("every other week", "2027-01-04 09:00", json!({ "due": "13 jan 4pm" }), "2027-01-18T09:00:00+01:00"),
        ("weekly", "2027-01-04", json!({ "due": "12 jan" }), "2027-01-18"),
        // With `repeat`, or a whole turn earlier, it starts afresh.
        ("weekly", "2027-01-04", json!({ "due": "6 jan", "repeat": "weekly" }), "2027-01-13"),
        ("daily", "2027-01-04", json!({ "due": "tomorrow" }), "2026-12-24"),
    ] {
        let id =
            daemon.call("create_task", json!({ "title": "Report", "due": due, "repeat": repeat })).await.ok()["id"]
                .take();
        daemon.send("PATCH", &format!("/tasks/{id}"), edit.clone()).await.ok();
        let done = daemon.call("update_task", json!({ "id": id, "status": "done" })).await.ok();
        assert_eq!(done["due"], next, "{repeat} {edit}");
    }
    let moved = daemon.call("update_task", json!({ "id": 1, "due": "2 may" })).await.ok();
    has(&moved["warnings"], "only this turn moves, and the next is on Wed 28 Jul 2027");
}

#[tokio::test]
async fn a_period_alone_is_the_whole_window() {
    let home = Home::new().await.with_events(&["UID:a|SUMMARY:Lunch talk|DTSTART:20261222T133000|DURATION:PT20M"]);
    let daemon = home.serve().await;
    for (query, from, to) in [
        ("from=november", "2026-11-01T00", "2026-12-01T00"),
        ("from=last month", "2026-11-01T00", "2026-12-01T00"),
        ("from=next week", "2026-12-28T00", "2027-01-04T00"),
        ("from=this weekend", "2026-12-26T00", "2026-12-28T00"),
        ("from=q2", "2027-04-01T00", "2027-07-01T00"),
        ("from=2027-02", "2027-02-01T00", "2027-03-01T00"),
        ("from=this afternoon", "2026-12-22T12", "2026-12-22T18"),
        ("from=tomorrow morning", "2026-12-23T00", "2026-12-23T12"),
        ("from=tonight", "2026-12-22T17", "2026-12-23T05"),
        ("from=this afternoon&to=8pm", "2026-12-22T12", "2026-12-22T20"),
        ("from=november&days=3", "2026-11-01T00", "2026-11-04T00"),
        ("from=tonight at 8", "2026-12-22T20", "2026-12-29T20"),
        ("from=3 in the afternoon", "2026-12-22T15", "2026-12-29T15"),
        ("from=mid november", "2026-11-15T00", "2026-11-22T00"),
        ("from=tomorrow", "2026-12-23T00", "2026-12-30T00"),
    ] {
        let listed = daemon.get(&format!("/events?{query}")).await.ok();
        assert_eq!(["from", "to"].map(|edge| &listed[edge].as_str().unwrap()[..13]), [from, to], "{query}");
    }
    assert_eq!(each(&daemon.get("/events?from=this afternoon").await.ok()["events"], "title"), ["Lunch talk"]);
    assert_eq!(daemon.get("/search/events?query=lunch&from=november").await.ok()["events"], json!([]));
    let free = daemon.get("/free-time?duration_minutes=30&from=this afternoon").await.ok();
    assert_eq!(each(&free["slots"], "start"), ["2026-12-22T12:00:00+01:00", "2026-12-22T13:50:00+01:00"]);
}

#[tokio::test]
async fn a_phrase_can_count_from_another_day() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    for (text, relative_to, wanted) in [
        ("next friday", "2026-11-03", "2026-11-06"),
        ("in two weeks", "3 nov", "2026-11-17"),
        ("tomorrow 9am", "2027-03-27", "2027-03-28T09:00:00+02:00"),
        ("in 2 hours", "2026-11-03 14:00", "2026-11-03T16:00:00+01:00"),
        ("dec 1", "2026-11-03", "2026-12-01"),
    ] {
        assert_eq!(
            daemon.call("resolve_time", json!({ "text": text, "relative_to": relative_to })).await.ok()["value"],
            wanted
        );
    }
    daemon.call("resolve_time", json!({ "text": "friday", "relative_to": "then" })).await.refused(400, "`relative_to`");
}

#[tokio::test]
async fn working_hours_that_look_like_a_slip_are_refused() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let ada = home.person(&daemon, "ada@example.org", &[]).await;
    let hours =
        async |start: &str, end: &str| ada.call("update_me", json!({ "work_start": start, "work_end": end })).await;
    hours("09:00", "05:00").await.refused(400, "write 5pm, or 5am");
    hours("8", "4:30").await.refused(400, "write 4:30pm");
    hours("18:00", "").await.refused(400, "18:00 to 17:00");
    for (start, end, saved) in [("22:00", "06:00", "06:00"), ("09:00", "5am", "05:00"), ("07:00", "24:00", "00:00")] {
        assert_eq!(hours(start, end).await.ok()["work_end"], saved);
    }
}
