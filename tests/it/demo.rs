//! The demo's sample team.

use serde_json::{Value, json};

use crate::{
    durability::terminate,
    support::{Api, Home, Reply, each, has},
};

async fn get_as(daemon: &Api, who: &str, path: &str) -> Reply {
    Reply::to(daemon.request(&format!("GET /api/v1{path}")).header("demo-person", who)).await
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[tokio::test]
async fn the_team_works_in_any_zone_and_on_any_day() {
    for (zone, now) in [
        ("Europe/Berlin", "2027-03-10T09:00:00Z"),
        ("America/Los_Angeles", "2027-03-14T06:30:00Z"),
        ("Asia/Kolkata", "2027-12-31T18:00:00Z"),
        ("Pacific/Auckland", "2027-04-04T01:00:00Z"),
    ] {
        let mut home = Home::on_sqlite().with("ALMANAC_TIMEZONE", zone);
        home.start_at(now);
        let daemon = home.start(home.command(&["serve", "--demo"])).await;
        let people = daemon.get("/people").await.ok()["people"].take();
        let zones: std::collections::HashSet<&str> = each(&people, "timezone").into_iter().collect();
        assert!(zones.len() == 3 && zones.contains(zone), "{people}");
        assert!(each(&people, "name").iter().all(|name| name.ends_with("(sample)")));

        let events = get_as(&daemon, "lead@example.org", "/events?days=14&limit=200").await.ok();
        assert!(each(&events["events"], "title").contains(&"Prototype walk-through"));
        let days = each(&events["events"], "when");
        assert!(!days.iter().any(|day| day.starts_with("Sat") || day.starts_with("Sun")), "{days:?}");
        let free = get_as(&daemon, "lead@example.org", "/free-time?people=designer,engineer&duration_minutes=30").await;
        assert!(!list(&free.ok()["slots"]).is_empty());
        terminate(daemon).await;
    }
}

#[tokio::test]
async fn each_sample_person_sees_their_own() {
    let home = Home::on_sqlite();
    let daemon = home.start(home.command(&["serve", "--demo"])).await;
    let inbox = get_as(&daemon, "designer", "/me/inbox").await.ok();
    let mut kinds = each(&inbox["items"], "kind");
    kinds.sort_unstable();
    assert_eq!(kinds, ["assigned", "invitation"]);
    let boxes = get_as(&daemon, "designer", "/todos?assignee=me").await.ok();
    assert_eq!(list(&boxes["todos"]).len(), 1);
    has(&boxes["todos"][0]["text"], "Sketch the screen");
    has(get_as(&daemon, "engineer", "/events?days=14").await.ok(), "On leave");
    assert!(!get_as(&daemon, "lead@example.org", "/events?days=14").await.text.contains("Focus time"));
    get_as(&daemon, "nobody", "/me").await.refused(400, "demo-person");
    assert_eq!(daemon.get("/me").await.ok()["demo"], json!(true));
    terminate(daemon).await;
}

#[tokio::test]
async fn a_real_server_has_no_sample_people_and_a_demo_keeps_its_token() {
    let home = Home::new().await.with("ALMANAC_TOKEN", "owner-token-0123456789");
    let daemon = home.serve().await;
    home.person(&daemon, "ada@example.org", &[]).await;
    get_as(&daemon.with_token("owner-token-0123456789"), "ada@example.org", "/me").await.refused(403, "--demo");

    let home = Home::on_sqlite().with("ALMANAC_TOKEN", "owner-token-0123456789");
    let demo = home.start(home.command(&["serve", "--demo"])).await;
    get_as(&demo.with_token("another-token-0123456789"), "designer", "/me").await.refused(401, "wrong");
    terminate(demo).await;
}
