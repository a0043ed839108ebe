//! What only PostgreSQL does. These need `ALMANAC_TEST_POSTGRES`.

use std::collections::HashSet;

use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use crate::{
    durability::{stored_titles, write_until_gone},
    support::{
        Home, Reply,
        docmost::{Docmost, paragraph},
        each, eventually, has, ics,
        model::{Model, Provider, call, text},
        site::Site,
    },
};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn two_replicas_share_everything_and_one_takes_over() {
    let site = Site::start().await;
    let model = Model::start(Provider::Anthropic).await;
    let home = model
        .configure(Home::on_postgres().await)
        .with("CALENDAR_FEED_URL", site.put("/a.ics", ics(&[])))
        .with("ALMANAC_CALENDAR__REFRESH", "1s");
    let started = std::time::Instant::now();
    let (first, second) = tokio::join!(home.serve(), home.serve());
    first.send("POST", "/tasks", json!({ "title": "Doomed" })).await.ok();
    model.will([call("delete_task", json!({ "id": 1 })), text("Deleted.")]);
    let paused = first.send("POST", "/chat", json!({ "message": "Go" })).await.ok();

    let writers =
        [&first, &second].map(|replica| tokio::spawn(write_until_gone(replica.url.clone(), replica.url.clone())));
    let fetches = || site.requests("/a.ics").len();
    eventually("four fetches", async || fetches() >= 4).await;
    first.kill().await;
    let before = fetches();
    eventually("the survivor's fetches", async || fetches() >= before + 3).await;
    // A slow machine can only make this bound looser.
    assert!(fetches() as u64 <= started.elapsed().as_secs() + 2, "{} fetches in {:?}", fetches(), started.elapsed());
    assert_eq!(
        second
            .send("POST", "/chat", json!({ "conversation_id": paused["conversation_id"], "approve": true }))
            .await
            .ok()["answer"],
        "Deleted."
    );
    second.kill().await;
    let acknowledged: HashSet<String> =
        futures_util::future::join_all(writers).await.into_iter().flat_map(Result::unwrap).collect();
    assert!(acknowledged.len() > 10 && acknowledged.is_subset(&stored_titles(&home.serve().await).await));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn it_recovers_when_postgresql_comes_back() {
    let home = Home::on_postgres().await;
    let mut url = url::Url::parse(&home.env["ALMANAC_DATABASE__URL"]).unwrap();
    let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
    let link = |listener: TcpListener| {
        let server = server.clone();
        tokio::spawn(async move {
            let mut connections = tokio::task::JoinSet::new();
            while let (Ok((mut near, _)), Ok(mut far)) = (listener.accept().await, TcpStream::connect(&server).await) {
                connections.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
            }
        })
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    url.set_port(Some(address.port())).unwrap();
    let cable = link(listener);
    let home = home.with("ALMANAC_DATABASE__URL", url).with("ALMANAC_TOKEN", "t");
    let daemon = home.serve().await;
    daemon.send("POST", "/tasks", json!({ "title": "Kept" })).await.ok();
    cable.abort();
    drop(cable.await);
    let (tasks, ready) = tokio::join!(daemon.get("/tasks"), Reply::to(daemon.request("GET /readyz")));
    tasks.refused(503, "the database cannot serve");
    ready.refused(503, "database");
    daemon.get("/time").await.ok();
    link(TcpListener::bind(address).await.unwrap());
    assert_eq!(each(&daemon.get("/tasks").await.ok()["tasks"], "title"), ["Kept"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_sqlite_database_is_copied_whole() {
    let wiki = Docmost::stand_in().await;
    let model = Model::start(Provider::Anthropic).await;
    wiki.add("Deploys", paragraph("We deploy on Tuesdays")).await;
    let old = model
        .configure(wiki.home().await)
        .with("ALMANAC_DATABASE__URL", "sqlite://old.db")
        .with_events(&["UID:a|DTSTART:20270104|RRULE:FREQ=DAILY"]);
    let token = old.run(&["token", "create", "cron"]).await.trim().to_owned();
    let answers = async |home: &Home| {
        let mut daemon = home.serve().await;
        daemon.token = Some(token.clone());
        let paths = [
            "/tasks.json",
            "/changes",
            "/conversations",
            "/events?from=2027-01-04",
            "/search/pages?query=when%20to%20deploy",
        ];
        futures_util::future::join_all(paths.map(|path| daemon.get(path)))
            .await
            .into_iter()
            .map(Reply::ok)
            .collect::<Vec<_>>()
    };
    model
        .will([call("create_task", json!({ "title": "Stretch", "repeat": "daily", "event_uid": "a" })), text("Made.")]);
    old.run(&["chat", "Go"]).await;
    old.run(&["docmost-search", "deploy"]).await;
    let before = answers(&old).await;

    let new = old.with("ALMANAC_DATABASE__URL", &Home::on_postgres().await.env["ALMANAC_DATABASE__URL"]);
    new.run(&["copy-database", "old.db"]).await;
    has(new.fail(&["copy-database", "old.db"]).await, "already holds");
    assert_eq!(answers(&new).await, before);
    assert_eq!(new.json(&["create-task", "Next"]).await["id"], 2);
}
