//! A database that a released version wrote opens whole.

use serde_json::{Value, json};

use crate::{
    chat::{chat, titles},
    support::{
        Home, Reply,
        docmost::{Docmost, PASSWORD, paragraph},
        each, has,
        model::{Model, Provider, text},
        person::Browser,
    },
};

/// `tests/data/README.md` says what it holds.
const RELEASED: &[u8] = include_bytes!("../data/1f6795f.db");
const PAGE: &str = "00000000-0000-4000-8000-000000000001";

#[tokio::test]
async fn the_first_release_keeps_its_tasks_changes_tokens_and_conversations() {
    let (wiki, model) = (Docmost::stand_in().await, Model::start(Provider::Anthropic).await);
    wiki.add("Plan", paragraph("Friday")).await;
    wiki.state().pages[0]["id"] = PAGE.into();
    wiki.state().pages[0]["content"] = paragraph("Friday");
    // The file is opened in place on SQLite, and copied in on PostgreSQL.
    let mut home = model.configure(wiki.configure(Home::new().await)).with_file("almanac.db", RELEASED);
    if home.env["ALMANAC_DATABASE__URL"].starts_with("postgres") {
        home.run(&["copy-database", "almanac.db"]).await;
    }
    home = home.with("ALMANAC_TOKEN", "owner-token").with("ALMANAC_AUDIT__KEEP", "36500d");
    let mut daemon = home.serve().await;
    assert_eq!(titles(&daemon).await, ["Stretch", "Pay the rent"]);
    let changes = daemon.get("/changes").await.ok()["changes"].take();
    assert_eq!(each(&changes, "status"), ["applied"; 7]);
    let change = |words: &str| {
        let found =
            changes.as_array().unwrap().iter().find(|change| change["summary"].as_str().unwrap().starts_with(words));
        json!({ "change_id": found.unwrap()["change_id"] })
    };
    assert_eq!(daemon.call("undo", change("Updated task")).await.ok()["task"]["priority"], "medium");
    assert_eq!(daemon.call("undo", change("Deleted task")).await.ok()["task"]["title"], "Gone");
    daemon.call("undo", change("Updated page")).await.ok();
    assert_eq!(crate::wiki::read(&daemon, PAGE).await["content"], "Monday");

    // Its pause lists only the deletion, and not the update in the same step.
    let id = daemon.get("/conversations").await.ok()["conversations"][0]["conversation_id"].take();
    model.will([text("Done.")]);
    let approve = json!({ "conversation_id": id, "approve": true });
    let again = chat(&daemon, approve.clone()).await.ok();
    assert_eq!(each(&again["approval"]["calls"], "tool"), ["delete_task", "update_task"]);
    assert_eq!(chat(&daemon, approve).await.ok()["answer"], "Done.");
    assert_eq!(titles(&daemon).await, ["Stretch more", "Gone"]);
    has(model.last(), "Tidy up");

    let tokens: Value = home.json(&["token", "list"]).await;
    assert_eq!(each(&tokens["tokens"], "name"), ["cron"]);
    daemon.token = Some(include_str!("../data/1f6795f.token").trim().to_owned());
    assert_eq!(daemon.get("/me").await.ok()["scope"], "read");
}

#[tokio::test]
async fn the_first_release_keeps_its_events_while_their_source_is_away() {
    let home = Home::on_sqlite().with_file("almanac.db", RELEASED).with("CALENDAR_FEED_URL", "gone.ics");
    home.pipe(&["refresh-feeds"], "").await;
    // The fixture's feed was a file in a folder that is gone, so its rows are handed to the feed that is set up now.
    home.sql("UPDATE feeds SET (shelf, import) = (SELECT shelf, import FROM feeds WHERE shelf IS NOT NULL)").await;
    for arguments in [&["list-events", "--from", "2027-01-04"][..], &["search-events", "evie"]] {
        let found = home.json(arguments).await;
        assert_eq!(each(&found["events"], "start"), ["2027-01-04T10:00:00+01:00"]);
        has(&found["warnings"], "failed to refresh");
    }
    assert_eq!(each(&home.json(&["list-tasks", "--query", "retc"]).await["tasks"], "title"), ["Stretch"]);
}

#[tokio::test]
async fn the_second_release_keeps_its_people_calendars_grants_and_secrets() {
    let secrets: Value = serde_json::from_str(include_str!("../data/e4c3974.json")).unwrap();
    let secret = |name: &str| secrets[name].as_str().unwrap();
    let wiki = Docmost::stand_in().await;
    for (name, email, id) in
        [("ada", "ada@example.org", "a1"), ("bo", "bo.private@example.org", "b2"), ("cy", "new@example.org", "c3")]
    {
        let user = json!({ "id": format!("00000000-0000-4000-8000-0000000000{id}"), "name": name, "email": email });
        wiki.state().users.push(user.clone());
        wiki.state().tokens.push((format!("session-of-{name}"), user));
    }
    let home = wiki.home().await.with_file("almanac.db", include_bytes!("../data/e4c3974.db"));
    let home =
        home.with_file("almanac.key", secret("key")).with("ALMANAC_SERVER__PUBLIC_URL", "http://almanac.example");
    let home = home.with("ALMANAC_PEOPLE__DOCMOST_SIGN_IN", true);
    if home.env["ALMANAC_DATABASE__URL"].starts_with("postgres") {
        home.run(&["copy-database", "almanac.db"]).await;
    }
    let daemon = home.serve().await;
    let refresh = [
        ("grant_type", "refresh_token"),
        ("client_id", secret("client_id")),
        ("refresh_token", secret("refresh_token")),
    ];
    let tokens = Browser::new(&daemon).post("/oauth/token", &refresh).await.ok();
    let (ada, bo) = (daemon.with_token(tokens["access_token"].as_str().unwrap()), daemon.with_token(secret("token")));
    let in_browser =
        daemon.request("GET /api/v1/me").header("cookie", format!("almanac_session={}", secret("session")));
    let me = Reply::to(in_browser).await.ok();
    assert_eq!(
        [&me["email"], &me["work_start"], &me["docmost_linked"]],
        [&json!("ada@example.org"), &json!("08:00"), &json!(true)]
    );
    assert_eq!(each(&bo.get("/tasks").await.ok()["tasks"], "title"), ["Report", "Review"]);
    bo.get("/spaces").await.ok();
    let subscribed = daemon.request(&format!("GET /subscriptions/calendar.ics?key={}", secret("subscription")));
    has(Reply::to(subscribed).await.text, "SUMMARY:Moved");

    // Her calendar's address opens, and is on a network that is not allowed now, so its stored events stand.
    has(&ada.call("refresh_feeds", json!({})).await.ok()["feeds"], "private address");
    let events = ada.get("/events?from=2027-01").await.ok()["events"].take();
    assert_eq!(each(&events, "title"), ["Sync", "Lunch", "Moved", "Sync"]);
    assert!(events[2]["occurrence_id"].is_string());
    assert_eq!(ada.call("undo", json!({})).await.ok()["event"]["start"], "2027-01-11T10:00:00+01:00");
    ada.call("update_task", json!({ "id": 2, "due": "2 february" })).await.ok();
    assert_eq!(ada.call("update_task", json!({ "id": 2, "status": "done" })).await.ok()["due"], "2027-04-28");

    // Bo linked an account with another email, and Cy was removed and has a new one.
    for (email, status) in [("bo.private@example.org", 303), ("new@example.org", 403)] {
        assert_eq!(
            Browser::new(&daemon).post("/sign-in", &[("email", email), ("password", PASSWORD)]).await.status,
            status
        );
    }
    assert_eq!(each(&ada.get("/people").await.ok()["people"], "email"), ["ada@example.org", "bo@example.org"]);
}
