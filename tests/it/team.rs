//! Tasks and calendars among colleagues.

use serde_json::{Value, json};

use crate::support::{Api, Daemon, Home, Reply, caldav, client, each, eventually, has, ics};

const OWNER_TOKEN: &str = "owner-token-0123456789";

async fn team(home: &Home) -> (Daemon, [Api; 3]) {
    let daemon = home.serve().await;
    let ada = home.person(&daemon, "ada@example.org", &["--name", "Ada Byron"]).await;
    let bo = home.person(&daemon, "bo@example.org", &["--name", "Bo Lind"]).await;
    let cy = home.person(&daemon, "cy@example.org", &["--name", "Cy Lind"]).await;
    (daemon, [ada, bo, cy])
}

async fn titles(caller: &Api, query: &str) -> Vec<String> {
    let tasks = caller.get(&format!("/tasks?limit=1000&{query}")).await.ok();
    each(&tasks["tasks"], "title").into_iter().map(str::to_owned).collect()
}

#[tokio::test]
async fn a_private_task_is_for_its_creator_and_assignee() {
    let home = Home::new().await.with("ALMANAC_TOKEN", OWNER_TOKEN);
    let (service, [ada, bo, cy]) = team(&home).await;
    let task = ada.call("create_task", json!({ "title": "Review", "assignee": "bo", "private": true })).await.ok();
    assert_eq!([&task["assignee"], &task["created_by"]], ["bo@example.org", "ada@example.org"]);
    ada.call("create_task", json!({ "title": "Open" })).await.ok();
    ada.call("create_task", json!({ "title": "Whose", "assignee": "Lind" })).await.refused(400, "cy@example.org");

    assert_eq!(titles(&bo, "assignee=me").await, ["Review"]);
    assert_eq!(titles(&bo, "assignee=none").await, ["Open"]);
    for outsider in [&cy, &*service] {
        assert_eq!(titles(outsider, "").await, ["Open"]);
        let never_made = outsider.get("/tasks/9").await.body["detail"].as_str().unwrap().replace('9', "1");
        outsider.get("/tasks/1").await.refused(404, &never_made);
        outsider.call("update_task", json!({ "id": 1, "private": false })).await.refused(404, &never_made);
        outsider.call("delete_task", json!({ "id": 1, "preview": true })).await.refused(404, &never_made);
        assert_eq!(outsider.call("undo", json!({ "change_id": task["change_id"] })).await.status, 404);
    }
    bo.call("update_task", json!({ "id": 1, "status": "done" })).await.ok();
    assert_eq!(titles(&ada, "completed_after=today").await, ["Review"]);

    // What was once open leaves the log too when it becomes private.
    ada.call("update_task", json!({ "id": 2, "private": true })).await.ok();
    assert!(!cy.get("/changes").await.text.contains("Open"));
}

#[tokio::test]
async fn a_batch_is_all_or_nothing_and_is_undone_as_one() {
    let home = Home::new().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    let faulty = json!({ "tasks": [{ "title": "One" }, { "title": "Two", "due": "soonish" }] });
    ada.call("create_tasks", faulty).await.refused(400, "soonish");
    assert!(titles(&ada, "").await.is_empty());

    let many =
        |count: usize| json!({ "tasks": Vec::from_iter((1..=count).map(|n| json!({ "title": format!("Task {n}") }))) });
    assert_eq!(ada.call("create_tasks", many(101)).await.status, 400);
    let made = ada.call("create_tasks", many(100)).await.ok();
    ada.call("update_tasks", json!({ "ids": [1, 2, 999], "status": "done" })).await.refused(404, "999");
    assert!(titles(&ada, "status=done").await.is_empty());

    let moved = ada.call("update_tasks", json!({ "ids": [1, 2], "assignee": "bo" })).await.ok();
    let edit = bo.call("update_task", json!({ "id": 2, "assignee": "cy" })).await.ok();
    assert_eq!(ada.call("undo", json!({ "change_id": moved["change_id"] })).await.status, 409);
    assert_eq!(titles(&ada, "assignee=bo").await, ["Task 1"]);
    for change in [edit, moved, made] {
        ada.call("undo", json!({ "change_id": change["change_id"] })).await.ok();
    }
    assert!(titles(&ada, "").await.is_empty());
}

#[tokio::test]
async fn batches_at_the_same_moment_do_not_mix() {
    let home = Home::new().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    ada.call("create_tasks", json!({ "tasks": vec![json!({ "title": "Task" }); 20] })).await.ok();
    let (rising, falling) = (Vec::from_iter(1..=20), Vec::from_iter((1..=20).rev()));
    let (first, second) = tokio::join!(
        ada.call("update_tasks", json!({ "ids": rising, "assignee": "me" })),
        bo.call("update_tasks", json!({ "ids": falling, "assignee": "me" }))
    );
    assert_eq!((first.status, second.status), (200, 200));
    assert!([0, 20].contains(&titles(&ada, "assignee=me").await.len()));
}

#[tokio::test]
async fn the_briefing_holds_my_events_my_clashes_and_my_tasks() {
    let at = |title: &str, from: &str, to: &str| {
        format!("UID:{title}|SUMMARY:{title}|DTSTART:20261222T{from}00Z|DTEND:20261222T{to}00Z")
    };
    let feeds = r#"[{ name = "team", url = "team.ics" }, { name = "ada", url = "ada.ics", owner = "Ada@example.org" },
        { name = "bo", url = "bo.ics", owner = "bo@example.org", private = true }]"#;
    let home = Home::new().await.with("ALMANAC_FEEDS", feeds).with("ALMANAC_TOKEN", OWNER_TOKEN);
    let home = home
        .with_file("team.ics", ics(&[&at("All hands", "1300", "1400")]))
        .with_file("ada.ics", ics(&[&at("Interview", "1330", "1430")]))
        .with_file("bo.ics", ics(&[&at("Dentist", "1400", "1500")]));
    let (service, [ada, bo, _]) = team(&home).await;
    for (title, assignee) in [("Hers", "ada"), ("His", "bo")] {
        ada.call("create_task", json!({ "title": title, "assignee": assignee, "due": "today" })).await.ok();
    }
    let summary = |briefing: Value| {
        let clashes = briefing["clashes"].as_array().unwrap().len();
        format!("{:?} {clashes} {:?}", each(&briefing["events"], "title"), each(&briefing["tasks"], "title"))
    };
    assert_eq!(summary(ada.get("/briefing").await.ok()), r#"["All hands", "Interview"] 1 ["Hers"]"#);
    assert_eq!(summary(bo.get("/briefing").await.ok()), r#"["All hands", "Dentist"] 0 ["His"]"#);
    assert_eq!(service.get("/briefing").await.ok()["events"].as_array().unwrap().len(), 3);

    has(bo.get("/events?feed=ada").await.text, "Interview");
    ada.get("/events?feed=bo").await.refused(400, "no feed");
    let free = ada.get("/free-time?duration_minutes=30&people=bo&from=today 2pm&to=today 5pm").await.ok();
    assert_eq!(each(&free["slots"], "start"), ["2026-12-22T16:00:00+01:00"]);
}

#[tokio::test]
async fn nobody_hides_a_colleagues_task_by_taking_it() {
    let home = Home::new().await;
    let (_daemon, [ada, bo, cy]) = team(&home).await;
    ada.call("create_task", json!({ "title": "Budget", "assignee": "bo" })).await.ok();
    cy.call("update_task", json!({ "id": 1, "assignee": "me", "private": true })).await.refused(400, "`private`");
    cy.call("update_tasks", json!({ "ids": [1], "assignee": "me", "private": true })).await.refused(400, "`private`");
    cy.call("update_task", json!({ "id": 1, "assignee": "me" })).await.ok();
    cy.call("update_task", json!({ "id": 1, "private": true })).await.refused(400, "taking it from a colleague");
    assert_eq!(titles(&bo, "").await, ["Budget"]);

    ada.call("update_task", json!({ "id": 1, "assignee": "bo" })).await.ok();
    bo.call("update_task", json!({ "id": 1, "private": true })).await.ok();
    assert!(titles(&cy, "").await.is_empty());
}

#[tokio::test]
async fn undo_passes_over_what_has_been_hidden_and_says_so() {
    let home = Home::new().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    ada.call("create_task", json!({ "title": "Hers" })).await.ok();
    bo.call("create_task", json!({ "title": "His" })).await.ok();
    bo.call("update_task", json!({ "id": 1, "priority": "high" })).await.ok();
    ada.call("update_task", json!({ "id": 1, "private": true })).await.ok();
    has(&bo.call("undo", json!({ "preview": true })).await.ok()["preview"]["warnings"], "not your last change");
    let undone = bo.call("undo", json!({})).await.ok();
    assert_eq!(undone["task"]["title"], "His");
    has(&undone["warnings"], "1 after it cannot be undone");
    assert!(!undone.to_string().contains("Hers"));
    bo.call("undo", json!({})).await.refused(404, "hidden from you");
    assert_eq!(ada.get("/tasks/1").await.ok()["priority"], "high");

    ada.call("update_task", json!({ "id": 1, "assignee": "bo" })).await.ok();
    bo.call("create_task", json!({ "title": "Unrelated" })).await.ok();
    bo.call("update_task", json!({ "id": 1, "assignee": "cy" })).await.ok();
    bo.call("undo", json!({})).await.refused(409, "gave a private task away");
}

#[tokio::test]
async fn a_change_to_a_profile_is_logged_and_undone_field_by_field() {
    let home = Home::new().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    let moved = ada.call("update_me", json!({ "timezone": "Asia/Tokyo" })).await.ok()["change_id"].take();
    assert!(ada.call("update_me", json!({ "timezone": "Asia/Tokyo" })).await.ok()["change_id"].is_null());
    let summary = ada.get("/changes").await.ok()["changes"][0]["summary"].take();
    assert!(
        summary.as_str().unwrap().starts_with("Updated your profile: timezone")
            && summary.to_string().contains("Tokyo")
    );
    has(&ada.get(&format!("/changes/{moved}")).await.ok()["diff"], "+timezone: Asia/Tokyo");
    bo.call("undo", json!({ "change_id": moved })).await.refused(404, "no change");

    ada.call("update_me", json!({ "name": "Ada King" })).await.ok();
    ada.call("update_me", json!({ "timezone": "Asia/Seoul" })).await.ok();
    ada.call("undo", json!({ "change_id": moved })).await.refused(409, "changed since");
    assert_eq!(ada.call("undo", json!({})).await.ok()["person"]["timezone"], "Asia/Tokyo");
    ada.call("undo", json!({ "change_id": moved })).await.ok();
    let me = ada.get("/me").await.ok();
    assert_eq!([&me["name"], &me["timezone"]], ["Ada King", "Europe/Berlin"]);
}

#[tokio::test]
async fn one_person_cannot_hold_every_stream() {
    let home = Home::new().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    let open = async |caller: &Api| caller.request("GET /sse").send().await.unwrap();
    let mut streams = futures_util::future::join_all((0..40).map(|_| open(&ada))).await;
    streams.retain(|stream| stream.status() == 200);
    assert_eq!((streams.len(), open(&bo).await.status().as_u16()), (32, 200));
    has(open(&ada).await.text().await.unwrap(), "you have 32");
    streams.pop();
    eventually("a place is free", async || open(&ada).await.status() == 200).await;
}

#[tokio::test]
async fn a_leavers_tasks_are_found_and_handed_over() {
    let home = Home::new().await;
    let (_daemon, [ada, bo, cy]) = team(&home).await;
    let made =
        json!([{ "title": "Made" }, { "title": "Dentist", "private": true }, { "title": "Given", "assignee": "cy" }]);
    bo.call("create_tasks", json!({ "tasks": made })).await.ok();
    for _ in 0..2 {
        ada.call("create_tasks", json!({ "tasks": vec![json!({ "title": "Held", "assignee": "bo" }); 60] })).await.ok();
    }
    has(&ada.get("/tasks?assignee=bo").await.ok()["warnings"], "unassigned tasks that bo@example.org has under `mine`");
    assert!(ada.get("/tasks?assignee=cy").await.ok()["warnings"].is_null());

    let remove = ["people", "remove", "bo@example.org"];
    has(home.fail(&[&remove[..], &["--hand-over-to", "nobody@example.org"]].concat()).await, "no person");
    bo.get("/me").await.ok();
    let report = home.run(&remove).await;
    has(&report, "121 that everybody sees, and 1 private");
    has(&report, "--hand-over-to");
    assert_eq!(titles(&ada, "assignee=bo").await.len(), 120);
    assert_eq!(titles(&ada, "assignee=none&created_by=bo@example.org").await, ["Made"]);
    // A name that somebody present has is theirs, and nothing new is given to somebody who has left.
    assert_eq!(titles(&ada, "assignee=Lind").await, ["Given"]);
    ada.call("create_task", json!({ "title": "More", "assignee": "bo" })).await.refused(400, "nobody is called");

    has(home.run(&[&remove[..], &["--hand-over-to", "ada"]].concat()).await, "0 that everybody sees, and 1 private");
    assert_eq!(titles(&ada, "assignee=mine").await.len(), 121);
    has(home.run(&[&remove[..], &["--hand-over-to", "cy", "--with-private"]].concat()).await, "no open tasks");
    assert_eq!(titles(&cy, "assignee=mine").await, ["Dentist", "Given"]);
    assert!(titles(&ada, "query=dentist").await.is_empty());
}

#[tokio::test]
async fn a_task_subscription_holds_its_persons_own() {
    let home = Home::new().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    for (title, assignee) in [("Hers", "ada"), ("His", "bo")] {
        ada.call("create_task", json!({ "title": title, "assignee": assignee, "due": "friday" })).await.ok();
    }
    let address = bo.get("/me/subscriptions").await.ok()["tasks"].take();
    let subscribed =
        async |more: &str| Reply::to(client().get(format!("{}{more}", address.as_str().unwrap()))).await.text;
    for own in [subscribed("").await, bo.get("/tasks.ics").await.text] {
        assert!(own.contains("SUMMARY:His") && !own.contains("Hers"), "{own}");
    }
    has(subscribed("&all=true").await, "SUMMARY:Hers");
    has(bo.get("/tasks.json").await.text, "Hers");
}

#[tokio::test]
async fn an_event_goes_to_the_teams_calendar_only_when_that_is_chosen() {
    let server = caldav::StandIn::start().await;
    let (user, password) = (caldav::USER, caldav::PASSWORD);
    let feed = format!(
        "[[feeds]]\nname = 'team'\nkind = 'caldav'\nurl = '{}'\nusername = '{user}'\npassword = '{password}'",
        server.url
    );
    let home = Home::new().await.with_file("config.toml", feed).with("ALMANAC_TOKEN", OWNER_TOKEN);
    let (service, [ada, bo, _]) = team(&home).await;
    // Bo stands for somebody who was added by an earlier release.
    home.sql("UPDATE people SET profile = REPLACE(profile, ',\"books_privately\":true', '') WHERE email LIKE 'bo@%'")
        .await;
    home.run(&["people", "add", "bo@example.org"]).await;
    let wish = json!({ "title": "Dentist", "start": "2027-01-05 10:00" });
    let private = ada.call("create_event", wish.clone()).await.ok();
    assert_eq!([&private["feed"], &private["warnings"]], [&json!("almanac"), &Value::Null]);
    assert!(server.state().bodies().is_empty());

    ada.send("PUT", "/me/default-calendar", json!({ "feed": "team" })).await.ok();
    for person in [&ada, &bo] {
        let shared = person.call("create_event", wish.clone()).await.ok();
        assert_eq!(shared["feed"], "team");
        has(&shared["warnings"], "everybody here can read this event");
    }
    assert_eq!(service.call("create_event", wish).await.ok()["feed"], "team");
}
