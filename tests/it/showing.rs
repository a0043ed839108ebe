//! What the server gives the web page so that it need not guess: diffs with structure, and the state of things.

use serde_json::{Value, json};

use crate::support::{
    Home, Reply,
    docmost::{Docmost, paragraph},
    has,
    person::Browser,
};

/// The field and the text of each row of a kind.
fn rows<'a>(diff: &'a Value, kind: &str) -> Vec<(&'a str, &'a str)> {
    let of_kind = diff["rows"].as_array().unwrap().iter().filter(|row| row["kind"] == kind);
    of_kind.map(|row| (row["field"].as_str().unwrap_or_default(), row["text"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn text_that_looks_like_a_field_stays_in_its_own() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let mut task = json!({ "title": "Plan", "description": "First\nstatus: done", "preview": true });
    let preview = daemon.call("create_task", task.clone()).await.ok()["preview"].take();
    let added = rows(&preview, "added");
    assert!(added.ends_with(&[("description", "First"), ("description", "status: done")]));
    assert!(added.contains(&("status", "todo")));
    has(&preview["diff"], "+description: First\\n+status: done");
    let for_a_model = daemon.mcp("tools/call", json!({ "name": "create_task", "arguments": task })).await.to_string();
    assert!(for_a_model.contains("diff") && !for_a_model.contains("rows"));

    task["preview"] = false.into();
    let change_id = daemon.call("create_task", task).await.ok()["change_id"].take();
    assert_eq!(rows(&daemon.get(&format!("/changes/{change_id}")).await.ok(), "added"), added);

    let event = json!({ "title": "A, b", "start": "2027-03-04T10:00", "description": "x\nDTSTART:1", "preview": true });
    let preview = daemon.call("create_event", event).await.ok()["preview"].take();
    for row in [("SUMMARY", "A, b"), ("DESCRIPTION", "DTSTART:1"), ("DTSTART", "20270304T100000")] {
        assert!(rows(&preview, "added").contains(&row), "{preview}");
    }
    has(&preview["rows"], r#""parameters":{"TZID":"#);
}

#[tokio::test]
async fn a_long_edit_of_a_page_shows_what_it_added() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await;
    let daemon = home.serve().await;
    let [old, new] = ["old", "new"].map(|word| [word; 1000].join(" "));
    let id = wiki.add("Plan", paragraph(&old)).await;
    wiki.set(&id, paragraph(&old)).await;
    wiki.after_a_version_of(&id).await;
    wiki.set(&id, paragraph(&new)).await;
    let latest = daemon.get(&format!("/pages/{id}/versions")).await.ok()["changes"][0].take();
    assert_eq!((rows(&latest, "removed"), rows(&latest, "added")), (vec![("", &*old)], vec![("", &*new)]));
    has(&daemon.get(&format!("/page-changes?page_id={id}")).await.ok()["warnings"], "only the start");
}

#[tokio::test]
async fn a_change_stands_again_once_its_undo_is_undone() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    daemon.call("create_task", json!({ "title": "Plan" })).await.ok();
    let first = daemon.call("update_task", json!({ "id": 1, "priority": "high" })).await.ok()["change_id"].take();
    let states = async || {
        let listed = daemon.get("/changes?after=1").await.ok();
        Vec::from_iter(listed["changes"].as_array().unwrap().iter().map(|change| change["undone_by"].as_i64()))
    };
    assert_eq!(first, 2);
    for (change_id, priority, undone_by) in [
        (2, "medium", vec![Some(3), None]),
        (3, "high", vec![None, Some(4), None]),
        (4, "medium", vec![Some(3), None, Some(5), None]),
        (5, "high", vec![None, Some(4), None, Some(6), None]),
        (2, "medium", vec![Some(7), Some(4), None, Some(6), None, None]),
    ] {
        let undone = daemon.call("undo", json!({ "change_id": change_id })).await.ok();
        assert_eq!((&undone["task"]["priority"], states().await), (&json!(priority), undone_by));
    }
}

#[tokio::test]
async fn links_have_the_name_by_which_the_caller_came() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let by_name = |route: &str| daemon.request(route).header("host", "localhost:8123");
    let addresses = Reply::to(by_name("GET /api/v1/me/subscriptions")).await.ok();
    has(&addresses["calendar"], "http://localhost:8123/subscriptions/");
    let event =
        json!({ "title": "Visit", "start": "tomorrow 9am", "attendees": ["pat@example.com"], "reminder_minutes": 90 });
    let booked = Reply::to(by_name("POST /api/v1/events").body(event.to_string())).await.ok();
    let change = daemon.get(&format!("/changes/{}", booked["change_id"])).await.ok();
    assert!(rows(&change, "added").iter().all(|(field, _)| *field != "DESCRIPTION"), "an alarm's words are no notes");
    assert_eq!(booked["alarm_minutes"], json!([90]));
    has(&booked["ics_url"], "http://localhost:8123/");
}

#[tokio::test]
async fn a_first_visit_ends_for_that_person_alone() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let (ada, bo) =
        (home.person(&daemon, "ada@example.org", &[]).await, home.person(&daemon, "bo@example.org", &[]).await);
    for _ in 0..2 {
        assert!(ada.send("DELETE", "/me/first-visit", json!({})).await.ok()["first_visit"].is_null());
    }
    assert_eq!(bo.get("/me").await.ok()["first_visit"], true);
}

#[tokio::test]
async fn a_change_of_working_days_names_them_all() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let ada = home.person(&daemon, "ada@example.org", &[]).await;
    let preview = ada.call("update_me", json!({ "work_days": ["mon", "tue"], "preview": true })).await.ok();
    has(preview["preview"]["summary"].as_str().unwrap(), r#""mon, tue, wed, thu, fri" became "mon, tue""#);
}

#[tokio::test]
async fn a_rename_is_proposed_under_the_old_title_and_logged_under_the_new() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    daemon.call("create_task", json!({ "title": "Pay" })).await.ok();
    let preview = daemon.call("update_task", json!({ "id": 1, "title": "Call", "preview": true })).await.ok();
    assert_eq!(preview["preview"]["summary"], r#"Update task 1, "Pay": title "Pay" became "Call""#);
    daemon.call("update_task", json!({ "id": 1, "title": "Call" })).await.ok();
    let logged = daemon.get("/changes").await.ok()["changes"][0]["summary"].take();
    assert_eq!(logged, r#"Updated task 1, "Call": title "Pay" became "Call""#);
}

#[tokio::test]
async fn another_persons_link_asks_first_and_is_not_used_up_by_that() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let browser = Browser::signed_in(&home, &daemon, "ada@example.org").await;
    let (own, theirs) = (home.link("ada@example.org").await, home.link("bo@example.org").await);
    has(browser.open(&format!("/sign-in?code={own}")).await.text, "data-sends-itself");
    let question = browser.open(&format!("/sign-in?code={theirs}")).await.text;
    assert!(question.contains("Switch to bo@example.org") && !question.contains("data-sends-itself"));
    let adas = browser.api().get("/me").await.ok()["session"].take();
    let as_ada = || browser.api().request("GET /api/v1/tasks").header("expected-session", adas.as_str().unwrap());
    Reply::to(as_ada()).await.ok();
    assert_eq!(browser.post("/sign-in", &[("code", &theirs)]).await.status, 303);
    assert_eq!(browser.api().get("/me").await.ok()["email"], "bo@example.org");
    Reply::to(as_ada()).await.refused(401, "signed in anew");
}
