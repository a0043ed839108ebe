//! The typed events that writes and imports store, and what listening to them costs.

use serde_json::{Value, json};

use crate::{
    booking::{create, update},
    page::Events,
    support::{
        Api, Home, Reply,
        docmost::{Docmost, paragraph},
        eventually, ics,
    },
};

/// Takes the stored news of all but the log's own entries, each as `thing verb key whose fields`.
async fn take_news(home: &Home) -> Vec<String> {
    let rows = home.sql("SELECT body FROM news ORDER BY id").await;
    home.sql("DELETE FROM news").await;
    let line = |news: Value| {
        let parts = ["thing", "verb", "key", "whose", "fields"].map(|name| news[name].to_string());
        parts.join(" ").replace('"', "").replace("@example.org", "")
    };
    let lines = rows.iter().map(|row| line(serde_json::from_str(row).unwrap()));
    lines.filter(|line| !line.starts_with("change ")).collect()
}

#[tokio::test]
async fn writes_say_what_changed_and_whose_it_is() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await;
    let daemon = home.serve().await;
    let ada = home.person(&daemon, "ada@example.org", &[]).await;
    home.person(&daemon, "bo@example.org", &[]).await;
    take_news(&home).await;

    ada.call("create_task", json!({ "title": "Secret words" })).await.ok();
    ada.call("update_task", json!({ "id": 1, "assignee": "bo@example.org", "priority": "high" })).await.ok();
    ada.call("update_task", json!({ "id": 1, "status": "nonsense" })).await.refused(400, "status");
    ada.call("update_task", json!({ "id": 1, "title": "Other", "preview": true })).await.ok();
    ada.call("update_task", json!({ "id": 1, "priority": "high" })).await.ok();
    ada.call("delete_task", json!({ "id": 1 })).await.ok();
    ada.call("update_me", json!({ "timezone": "Asia/Tokyo" })).await.ok();
    assert!(!home.sql("SELECT body FROM news").await.concat().contains("Secret"));
    assert_eq!(
        take_news(&home).await,
        [
            "task created 1 [person:ada] []",
            "task updated 1 [person:ada,person:bo] [priority,assignee]",
            "inbox created person:bo [person:bo] []",
            "task deleted 1 [person:ada,person:bo] []",
            "profile updated ada [person:ada] [timezone]",
        ]
    );

    let uid = create(&ada, json!({ "title": "Review", "start": "2027-01-05 10:00" })).await["uid"].take();
    update(&ada, &uid, json!({ "start": "11:00", "location": "Hall" })).await.ok();
    let uid = uid.as_str().unwrap();
    let wanted = [
        format!("event created {uid} [person:ada] []"),
        format!("event updated {uid} [person:ada] [start,end,location]"),
    ];
    assert_eq!(take_news(&home).await, wanted);

    let service = daemon.with_token(&home.run(&["token", "create", "script"]).await);
    let id = wiki.add("Page", paragraph("Start.")).await;
    service.call("docmost_update_page", json!({ "page_id": id, "title": "Renamed" })).await.ok();
    service.call("docmost_delete_page", json!({ "page_id": id })).await.ok();
    assert_eq!(take_news(&home).await, [format!("page updated {id} [] [title]"), format!("page deleted {id} [] []")]);
}

#[tokio::test]
async fn an_import_names_the_events_that_changed_unless_they_are_too_many() {
    let event = |uid: &str, rest: &str| format!("UID:{uid}|DTSTART:20270104T090000Z|{rest}");
    let weekly = |rest: &str| event("weekly", &format!("SUMMARY:Weekly|RRULE:FREQ=WEEKLY{rest}"));
    let home =
        Home::new().await.with_events(&[&event("kept", "SUMMARY:Kept"), &event("gone", "SUMMARY:Gone"), &weekly("")]);
    let import = async |events: &[String]| {
        std::fs::write(home.path("feed.ics"), ics(&Vec::from_iter(events.iter().map(String::as_str)))).unwrap();
        home.run(&["refresh-feeds"]).await;
        let mut news = take_news(&home).await;
        news.sort();
        news
    };
    home.run(&["refresh-feeds"]).await;
    assert!(matches!(&take_news(&home).await[..], [only] if only.starts_with("calendar created")));

    let second =
        [event("kept", "SUMMARY:Kept|SEQUENCE:4"), event("new", "SUMMARY:New"), weekly("|EXDATE:20270111T090000Z")];
    assert_eq!(
        import(&second).await,
        ["event created new [] []", "event deleted gone [] []", "event updated weekly [] [occurrences]"]
    );
    assert_eq!(import(&second).await, [""; 0]);

    let many = |count: usize, title: &str| Vec::from_iter((0..count).map(|uid| event(&uid.to_string(), title)));
    assert_eq!(import(&many(500, "SUMMARY:One")).await.len(), 503);
    assert!(matches!(&import(&many(501, "SUMMARY:Two")).await[..], [only] if only.starts_with("calendar updated")));
}

async fn reads(service: &Api) -> u64 {
    let metrics = Reply::to(service.request("GET /metrics")).await.text;
    metrics.lines().find_map(|line| line.strip_prefix("almanac_database_reads_total ")).unwrap().parse().unwrap()
}

#[tokio::test]
async fn tabs_that_nothing_concerns_do_not_read_the_database() {
    const TABS: u64 = 300;
    let home = Home::new().await.with_a_moving_clock().with("ALMANAC_LIMITS__TOKEN_REQUESTS_PER_MINUTE", 0);
    let home = home.with("ALMANAC_CALENDAR__PRIVATE_NETWORKS", "127.0.0.0/8");
    let (daemon, site) = (home.serve().await, crate::support::site::Site::start().await);
    let (ada, bo) =
        (home.person(&daemon, "ada@example.org", &[]).await, home.person(&daemon, "bo@example.org", &[]).await);
    let service = daemon.with_token(&home.run(&["token", "create", "monitor"]).await);
    bo.send("POST", "/me/calendars", json!({ "name": "own", "url": site.put("/a.ics", ics(&[])) })).await.ok();

    let mut his = Events::of(bo.request("GET /api/v1/live")).await;
    let mut hers = vec![];
    for _ in 0..TABS {
        hers.push(Events::of(ada.request("GET /api/v1/live")).await);
    }
    // Once a task has reached every tab, the watcher is under way.
    let task = async || ada.call("create_task", json!({ "title": "News" })).await.ok();
    task().await;
    let latest = ada.get("/live").await.ok()["marks"]["changes"].take();
    for tab in hers.iter_mut().chain([&mut his]) {
        while tab.next().await.unwrap()["marks"]["changes"] != latest {}
    }

    // Minutes pass, and his calendar is refreshed, which is no news to her.
    let (began, before) = (std::time::Instant::now(), reads(&service).await);
    home.set_clock(&service, 360).await;
    eventually("his calendar is fetched again", async || site.requests("/a.ics").len() > 1).await;
    his.next().await.unwrap();
    let spent = reads(&service).await - before;
    // The watcher and the runner read a few times a second, so a slow machine can only make this bound looser.
    assert!(spent < TABS + 10 * began.elapsed().as_secs(), "{spent} reads");
}
