//! Tasks, habits, the audit log and undo.

use serde_json::json;

use crate::support::{Home, Reply, day, each, has, ics};

#[tokio::test]
async fn a_task_is_made_changed_cleared_and_deleted() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let made = daemon
        .send(
            "POST",
            "/tasks",
            json!({ "title": "Plan", "due": "2027-07-01 9am", "priority": "High", "area": "Ops", "description": null }),
        )
        .await;
    assert_eq!(
        (made.status, &made.body["due"], &made.body["priority"], made.body.get("description")),
        (201, &json!("2027-07-01T09:00:00+02:00"), &json!("high"), None)
    );
    let changed = daemon
        .send("PATCH", "/tasks/1", json!({ "status": "in progress", "clear": "[\"due\"]", "area": null }))
        .await
        .ok();
    assert_eq!(
        (&changed["status"], changed.get("due"), &changed["area"]),
        (&json!("in_progress"), None, &json!("Ops"))
    );
    for (body, cause) in [
        (json!({ "title": "New", "due": "someday" }), "`due`"),
        (json!({ "title": " " }), "`title`"),
        (json!({ "priority": "highest" }), "low, medium, high, urgent"),
        (json!({ "area": "x", "clear": ["area"] }), "both set and cleared"),
        (json!({ "title": "New", "repeat": "sometimes" }), "`repeat`"),
        (json!({ "title": "x".repeat(501) }), "limit is 500"),
    ] {
        daemon.send("PATCH", "/tasks/1", body).await.refused(400, cause);
    }
    assert_eq!(daemon.send("DELETE", "/tasks/1", json!({})).await.ok()["title"], "Plan");
    daemon.get("/tasks/1").await.refused(404, "no task 1");
    assert_eq!(daemon.send("POST", "/tasks", json!({ "title": "Next\0" })).await.ok()["id"], 2);
}

#[tokio::test]
async fn lists_filter_sort_and_page() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    for task in [
        json!({ "title": "Undated résumé", "area": "Hiring" }),
        json!({ "title": "Later", "due": "2027-02-01", "area": "hiring" }),
        json!({ "title": "Sooner", "due": "2027-01-31T23:00", "priority": "urgent" }),
        json!({ "title": "Finished", "due": "2020-01-01" }),
    ] {
        daemon.send("POST", "/tasks", task).await.ok();
    }
    daemon.send("PATCH", "/tasks/4", json!({ "status": "done" })).await.ok();
    for (query, want) in [
        ("", vec!["Sooner", "Later", "Undated résumé", "Finished"]),
        ("status=open&due_before=2027-02-01", vec!["Sooner"]),
        ("status=done", vec!["Finished"]),
        ("area=HIRING", vec!["Later", "Undated résumé"]),
        ("query=resume", vec!["Undated résumé"]),
        ("priority=urgent", vec!["Sooner"]),
    ] {
        assert_eq!(each(&daemon.get(&format!("/tasks?{query}")).await.ok()["tasks"], "title"), want, "{query}");
    }
    let first = daemon.get("/tasks?limit=3").await.ok();
    let rest = daemon.get(&format!("/tasks?limit=3&cursor={}", first["next_cursor"].as_str().unwrap())).await.ok();
    assert_eq!((each(&rest["tasks"], "title"), rest.get("next_cursor")), (vec!["Finished"], None));
    assert_eq!(daemon.get("/areas").await.ok()["areas"], json!([{ "name": "Hiring", "open": 2, "total": 2 }]));
}

#[tokio::test]
async fn a_habit_is_logged_once_a_day() {
    let home = Home::new().await;
    home.run(&["create-task", "Stretch", "--repeat", "daily"]).await;
    for _ in 0..2 {
        let habit = home.json(&["update-task", "1", "--status", "done"]).await;
        assert_eq!(
            [&habit["status"], &habit["due"], &habit["log"], &habit["streak"]],
            [&json!("todo"), &json!(day(1)), &json!([day(0)]), &json!(1)]
        );
    }
    assert_eq!(home.json(&["list-habits"]).await["habits"][0]["streak"], 1);
    has(&home.json(&["update-task", "1", "--repeat", "every monday"]).await["when"], "Mon");
    home.run(&["update-task", "1", "--status", "cancelled"]).await;
    has(home.fail(&["update-task", "1", "--status", "done"]).await, "is cancelled");
}

#[tokio::test]
async fn a_task_outlives_its_event() {
    let home = Home::new().await.with_events(&["UID:a|SUMMARY:Review|DTSTART:20270104"]);
    has(home.fail(&["create-task", "Prepare", "--event-uid", "b"]).await, "`event_uid`");
    home.run(&["create-task", "Prepare", "--event-uid", "a"]).await;
    assert_eq!(each(&home.json(&["get-event-by-uid", "a"]).await["tasks"], "title"), ["Prepare"]);
    let home = home.with_file("feed.ics", ics(&[]));
    home.fail(&["get-event-by-uid", "a"]).await;
    assert_eq!(each(&home.json(&["list-tasks", "--event-uid", "a"]).await["tasks"], "event_title"), ["Review"]);
    assert_eq!(
        home.with("CALENDAR_FEED_URL", "").json(&["create-task", "Unchecked", "--event-uid", "a"]).await["event_uid"],
        "a"
    );
}

#[tokio::test]
async fn undo_walks_back_and_never_erases_a_later_change() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    daemon.send("POST", "/tasks", json!({ "title": "One" })).await.ok();
    let second =
        daemon.mcp("tools/call", json!({ "name": "update_task", "arguments": { "id": "1", "title": "Two" } })).await;
    home.run(&["delete-task", "1"]).await;
    assert_eq!(each(&daemon.get("/changes").await.ok()["changes"], "surface"), ["cli", "mcp", "rest"]);
    let change = json!({ "change_id": second["result"]["structuredContent"]["change_id"] });
    daemon.send("POST", "/undo", change.clone()).await.refused(409, "changed since");
    for title in ["Two", "One"] {
        daemon.send("POST", "/undo", json!({})).await.ok();
        assert_eq!(daemon.get("/tasks/1").await.ok()["title"], title);
    }
    daemon.send("POST", "/undo", change).await.refused(409, "undone already");
    daemon.send("POST", "/undo", json!({})).await.ok();
    daemon.get("/tasks/1").await.refused(404, "no task");
    daemon.send("POST", "/undo", json!({})).await.refused(404, "no change to undo");
}

#[tokio::test]
async fn old_changes_are_forgotten() {
    let home = Home::new().await.with("ALMANAC_AUDIT__KEEP", "1s");
    let daemon = home.serve().await;
    daemon.send("POST", "/tasks", json!({ "title": "One" })).await.ok();
    crate::support::eventually("an empty log", async || daemon.get("/changes").await.ok()["changes"] == json!([]))
        .await;
    daemon.get("/tasks/1").await.ok();
}

#[tokio::test]
async fn an_idempotency_key_makes_a_write_happen_once() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let post = |title: &str| {
        Reply::to(daemon.request("POST /api/v1/tasks").header("Idempotency-Key", "k").json(&json!({ "title": title })))
    };
    post(" ").await.refused(400, "`title`");
    let replies = futures_util::future::join_all((0..8).map(|_| post("Once"))).await;
    assert!(replies.iter().all(|reply| reply.status == 201 && reply.body == replies[0].body));
    post("Other").await.refused(409, "different request");
    assert_eq!(each(&daemon.get("/tasks").await.ok()["tasks"], "title"), ["Once"]);
}

#[tokio::test]
async fn the_exported_feed_reads_back_as_the_same_text() {
    let home = Home::new().await;
    let title = format!("a;b,c\\n {}", "会".repeat(60));
    home.run(&["create-task", &title, "--due", "2027-01-04", "--description", "x\r\nEND:VEVENT\nBEGIN:VEVENT"]).await;
    let feed = home.serve().await.get("/tasks.ics").await.text;
    assert!(feed.split("\r\n").all(|line| line.len() <= 75));
    let home = home.with_file("out.ics", feed);
    let read = home.json(&["inspect", "out.ics", "--from", "2027-01-01"]).await;
    assert_eq!((each(&read["events"], "title"), &read["warnings"]), (vec![&*title], &json!([])));
    has(&home.json(&["export-tasks"]).await["tasks"][0]["description"], "END:VEVENT");
}
