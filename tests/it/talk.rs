//! Comments, subtasks, versions and blocks of time on tasks, and sums over events.

use serde_json::{Value, json};

use crate::support::{Api, Daemon, Home, each, has};

async fn team() -> (Home, Daemon, [Api; 3]) {
    let home = Home::new().await.with("ALMANAC_TOKEN", "owner-token-0123456789");
    let home = home.with("ALMANAC_LIMITS__TOKEN_REQUESTS_PER_MINUTE", 0).with_a_moving_clock();
    let daemon = home.serve().await;
    let ada = home.person(&daemon, "ada@example.org", &["--name", "Ada Byron"]).await;
    let bo = home.person(&daemon, "bo@example.org", &["--name", "Sam Chen"]).await;
    let cy = home.person(&daemon, "cy@example.org", &["--name", "Sam Young"]).await;
    (home, daemon, [ada, bo, cy])
}

async fn inbox(api: &Api) -> Value {
    api.get("/me/inbox").await.ok()["items"].take()
}

#[tokio::test]
async fn a_comment_reaches_those_whom_it_concerns_and_overwrites_nothing() {
    let (_home, _daemon, [ada, bo, cy]) = team().await;
    let made = ada.call("create_task", json!({ "title": "Plan", "description": "- [ ] one" })).await.ok();
    let said = bo.call("update_task", json!({ "id": 1, "comment": "Ask @Sam Young, or @Sam?" })).await.ok();
    has(&said["warnings"], "@Sam could be any of bo@example.org, cy@example.org");
    assert_eq!((&said["description"], &said["comments"][0]["author"]), (&json!("- [ ] one"), &json!("bo@example.org")));
    assert_eq!(each(&inbox(&ada).await, "summary"), ["Sam Chen commented on “Plan”"]);
    let mention = inbox(&cy).await[0].take();
    assert_eq!((&mention["kind"], &mention["task_id"]), (&json!("mention"), &json!(1)));
    has(&mention["text"], "Ask @Sam Young");
    assert_eq!(inbox(&bo).await, json!([]));
    let listed = cy.get("/tasks").await.ok()["tasks"][0].take();
    assert_eq!((&listed["comment_count"], listed.get("comments")), (&json!(1), None));

    let stale = json!({ "id": 1, "description": "Gone", "version": made["version"] });
    ada.call("update_task", stale).await.refused(409, "has changed since you read it");
    let reply = |api: &Api| {
        let (api, version) = (api.clone(), said["version"].clone());
        async move { api.call("update_task", json!({ "id": 1, "comment": "Yes", "version": version })).await.status }
    };
    let (first, second) = tokio::join!(reply(&ada), reply(&cy));
    assert_eq!([first.min(second), first.max(second)], [200, 409]);
    assert_eq!(each(&inbox(&bo).await, "kind"), ["comment"]);
    (if first == 200 { &ada } else { &cy }).call("undo", json!({})).await.ok();
    assert_eq!(inbox(&bo).await, json!([]));

    ada.call("create_task", json!({ "title": "Resign", "private": true })).await.ok();
    let secret = ada.call("update_task", json!({ "id": 2, "comment": "Tell bo@example.org" })).await.ok();
    has(&secret["warnings"], "bo@example.org cannot see this private task");
    assert_eq!(inbox(&bo).await, json!([]));
    ada.call("update_task", json!({ "id": 2, "comment": " \n" })).await.refused(400, "blank");
    ada.call("update_task", json!({ "id": 2, "comment": "x".repeat(10_001) })).await.refused(400, "comment");
    for number in 1..200 {
        ada.call("update_task", json!({ "id": 2, "comment": number.to_string() })).await.ok();
    }
    ada.call("update_task", json!({ "id": 2, "comment": "One more" })).await.refused(400, "200 comments");
}

#[tokio::test]
async fn subtasks_go_one_level_deep_and_outlive_their_parent() {
    let (home, daemon, [ada, bo, _]) = team().await;
    ada.call("create_tasks", json!({ "tasks": [{ "title": "Move" }, { "title": "Secret", "private": true }] }))
        .await
        .ok();
    let steps = json!([{ "title": "Pack", "parent_id": 1 }, { "title": "Hide", "parent_id": 2 }]);
    assert_eq!(ada.call("create_tasks", json!({ "tasks": steps })).await.ok()["tasks"][1]["private"], true);
    assert_eq!(each(&bo.get("/tasks/1").await.ok()["subtasks"], "title"), ["Pack"]);
    assert_eq!(each(&bo.get("/tasks?parent_id=1").await.ok()["tasks"], "title"), ["Pack"]);
    bo.call("create_task", json!({ "title": "Peek", "parent_id": 2 })).await.refused(400, "there is no task 2");
    bo.call("create_task", json!({ "title": "Deep", "parent_id": 3 })).await.refused(400, "one level deep");
    ada.call("update_task", json!({ "id": 1, "parent_id": 2 })).await.refused(400, "task 1 has some");
    ada.call("update_task", json!({ "id": 1, "parent_id": 1 })).await.refused(400, "its own subtask");
    has(&ada.call("update_task", json!({ "id": 1, "status": "done" })).await.ok()["warnings"], "1 open subtask");

    ada.call("delete_task", json!({ "id": 1 })).await.ok();
    assert_eq!(bo.get("/tasks/3").await.ok().get("parent_id"), None);
    home.set_clock(&daemon, 86_400).await;
    assert_eq!(bo.get("/tasks?updated_after=today").await.ok()["tasks"], json!([]));
    ada.call("undo", json!({})).await.ok();
    assert_eq!(bo.get("/tasks/3").await.ok()["parent_id"], 1);
    assert_eq!(each(&bo.get("/tasks?updated_after=today").await.ok()["tasks"], "title"), ["Pack", "Move"]);

    let parent = ada.call("create_task", json!({ "title": "New" })).await.ok();
    bo.call("create_task", json!({ "title": "Step", "parent_id": parent["id"] })).await.ok();
    ada.call("undo", json!({})).await.refused(409, "has become a subtask");
    let hidden = ada.call("update_task", json!({ "id": parent["id"], "private": true })).await.ok();
    has(&hidden["warnings"], "everybody still sees 1 subtask");
}

#[tokio::test]
async fn a_block_of_time_leaves_the_link_to_a_meeting_and_shows_only_to_those_who_see_it() {
    let (_home, _daemon, [ada, bo, _]) = team().await;
    let meeting = ada.call("create_event", json!({ "title": "Review", "start": "2027-01-08 10:00" })).await.ok();
    ada.call("create_task", json!({ "title": "Slides", "event_uid": meeting["uid"] })).await.ok();
    let block =
        async |start| ada.call("create_event", json!({ "title": "Slides", "start": start, "task_id": 1 })).await.ok();
    let (later, _) = (block("2027-01-07 14:00").await, block("2027-01-06 14:00").await);
    ada.call("update_event", json!({ "uid": later["uid"], "start": "3pm" })).await.ok();
    let task = ada.get("/tasks/1").await.ok();
    assert_eq!(task["event_uid"], meeting["uid"]);
    assert_eq!(each(&task["blocks"], "start"), ["2027-01-06T14:00:00+01:00", "2027-01-07T15:00:00+01:00"]);
    assert_eq!(ada.call("get_event_by_uid", json!({ "uid": later["uid"] })).await.ok()["tasks"][0]["id"], 1);
    assert_eq!(bo.get("/tasks/1").await.ok().get("blocks"), None);
    ada.call("delete_event", json!({ "uid": later["uid"] })).await.ok();
    assert_eq!(each(&ada.get("/tasks/1").await.ok()["blocks"], "start").len(), 1);
    ada.call("create_event", json!({ "title": "X", "start": "friday 9am", "task_id": 9 }))
        .await
        .refused(400, "no task 9");
}

#[tokio::test]
async fn totals_count_overlapping_time_once_and_leave_out_what_takes_none() {
    let events = [
        "UID:daily|SUMMARY:Stand-up|DTSTART;TZID=Europe/Berlin:20261001T090000|DURATION:PT30M|RRULE:FREQ=DAILY",
        "UID:over|SUMMARY:Review|DTSTART;TZID=Europe/Berlin:20261103T091500|DURATION:PT1H",
        "UID:night|SUMMARY:Release|DTSTART;TZID=Europe/Berlin:20261108T230000|DURATION:PT3H",
        "UID:edge|SUMMARY:Edge|DTSTART;TZID=Europe/Berlin:20261130T233000|DURATION:PT2H",
        "UID:free|SUMMARY:Optional|DTSTART:20261104T120000Z|DURATION:PT1H|TRANSP:TRANSPARENT",
        "UID:off|SUMMARY:Off|DTSTART:20261105T120000Z|DURATION:PT1H|STATUS:CANCELLED",
        "UID:day|SUMMARY:Offsite|DTSTART;VALUE=DATE:20261110|TRANSP:OPAQUE",
    ];
    let home = Home::new().await.with_events(&events).with("ALMANAC_TOKEN", "owner-token-0123456789");
    let daemon = home.serve().await;
    let result = daemon.call("list_events", json!({ "from": "last month", "totals": true, "limit": 1 })).await.ok();
    let totals = &result["totals"];
    assert_eq!((result.get("events"), &totals["count"]), (None, &json!(33)));
    assert_eq!(totals["busy_minutes"], 30 * 30 + 45 + 180 + 30);
    assert_eq!(totals["by_week"][1], json!({ "week": "2026-11-02", "count": 9, "busy_minutes": 7 * 30 + 45 + 60 }));
    assert_eq!(totals["by_week"][2], json!({ "week": "2026-11-09", "count": 7, "busy_minutes": 7 * 30 + 120 }));
    assert_eq!(each(&totals["by_title"], "title"), ["Stand-up", "Release", "Review", "Edge"]);
    assert_eq!(totals["by_calendar"][0]["busy_minutes"], totals["busy_minutes"]);
    has(&result["warnings"], "all-day events and absences are not counted (1 here)");

    let ada = home.person(&daemon, "ada@example.org", &[]).await;
    let bo = home.person(&daemon, "bo@example.org", &[]).await;
    ada.call("create_event", json!({ "title": "Clinic", "start": "2027-02-01 14:00" })).await.ok();
    let meeting = json!({ "title": "Sync", "start": "2027-02-01 16:00", "attendees": ["bo@example.org"] });
    let uid = ada.call("create_event", meeting).await.ok()["uid"].take();
    let afternoon =
        |person| json!({ "from": "2027-02-01 12:00", "to": "2027-02-02", "totals": true, "person": person });
    let hers = bo.call("list_events", afternoon("ada@example.org")).await.ok()["totals"].take();
    assert_eq!((&hers["busy_minutes"], each(&hers["by_title"], "title")), (&json!(120), vec!["Busy", "Sync"]));
    assert_eq!(bo.call("list_events", afternoon("me")).await.ok()["totals"]["busy_minutes"], 60);
    bo.call("update_event", json!({ "uid": uid, "response": "declined" })).await.ok();
    assert_eq!(bo.call("list_events", afternoon("me")).await.ok()["totals"]["count"], 0);
}
