//! What real CalDAV servers do and the standard's examples do not, each against the stand-in.

use serde_json::{Value, json};

use crate::{
    booking::{agenda, create, undo, update},
    support::{
        Api, Home,
        caldav::{Fault, PASSWORD, StandIn, USER, home_for, object},
        each, has,
    },
};

fn event(uid: &str, more: &str) -> Option<String> {
    Some(object(&[&format!("UID:{uid}|SUMMARY:{uid}|DTSTART:20270105T090000Z|DURATION:PT1H{more}")]))
}

async fn refresh(caller: &Api) -> Value {
    caller.call("refresh_feeds", json!({})).await.ok()["feeds"][0].take()
}

#[tokio::test]
async fn a_server_that_wants_digest_is_read_and_written() {
    let server = StandIn::start().await;
    server.state().nonce = Some(1);
    server.state().set("work", "a.ics", event("a", ""));
    let home = home_for(&server.url).await;
    let daemon = home.serve().await;
    assert_eq!(agenda(&daemon).await, ["01-05T10:00 a"]);
    server.state().nonce = Some(2);
    update(&daemon, &json!("a"), json!({ "title": "Renamed" })).await.ok();
    assert_eq!(server.state().writes, 1);
    let file = format!("{}a.ics", server.calendar_url()).replace("://", &format!("://{USER}:{PASSWORD}@"));
    has(home.run(&["inspect", &file]).await, "Renamed");
    server.state().password = Some("another");
    has(&refresh(&daemon).await["last_error"], "check the username and password");
}

#[tokio::test]
async fn a_calendar_larger_than_one_listing_is_read_whole_or_not_at_all() {
    for (has_no_queries, page, is_read) in [(false, 0, true), (true, 20, true), (true, 0, false)] {
        let server = StandIn::start().await;
        for number in 0..230_i64 {
            let day = jiff::civil::date(2009, 1, 1) + jiff::Span::new().days(number * 37);
            let body = object(&[&format!("UID:{number}|DTSTART:{}T090000Z", day.strftime("%Y%m%d"))]);
            server.state().set("work", &format!("{number}.ics"), Some(body));
        }
        server.state().cap = 20;
        server.state().page = page;
        server.state().has_no_queries = has_no_queries;
        let home = home_for(&server.url).await;
        let daemon = home.serve().await;
        let feed = refresh(&daemon).await;
        if !is_read {
            has(&feed["last_error"], "did not list the whole calendar");
            continue;
        }
        assert_eq!(feed["events"], 230);
        server.state().set("work", "99.ics", None);
        server.state().oldest_token = 1000 * usize::from(!has_no_queries);
        assert_eq!(refresh(&daemon).await["events"], 229);
    }
}

#[tokio::test]
async fn a_412_is_a_conflict_only_if_the_event_has_changed() {
    let server = StandIn::start().await;
    server.state().set("work", "a.ics", event("a", ""));
    let home = home_for(&server.url).await;
    let daemon = home.serve().await;
    let too_many =
        r#"<D:error xmlns:D="DAV:" xmlns:A="urn:ietf:params:xml:ns:caldav"><A:max-attendees-per-instance/></D:error>"#;
    for (body, cause) in [(too_many, "max-attendees-per-instance"), ("", "nobody else has changed the event")] {
        server.state().faults = vec![Fault::Faulted(body); 2];
        update(&daemon, &json!("a"), json!({ "title": "New" })).await.refused(502, cause);
        daemon.call("create_event", json!({ "title": "New", "start": "2027-01-06" })).await.refused(502, cause);
    }
    server.state().set("work", "a.ics", event("a", "|LOCATION:Theirs"));
    update(&daemon, &json!("a"), json!({ "title": "New" })).await.refused(409, "changed on the server");
}

#[tokio::test]
async fn a_write_that_a_server_does_not_take_names_its_calendar() {
    let server = StandIn::start().await;
    server.state().set("work", "a.ics", event("a", ""));
    let home = home_for(&server.url).await;
    let daemon = home.serve().await;
    let feed = refresh(&daemon).await["name"].take();
    let refusal = format!("feed {feed} did not take the change: the server");
    server.state().faults = vec![Fault::Faulted(""); 3];
    update(&daemon, &json!("a"), json!({ "title": "New" })).await.refused(502, &refusal);
    daemon.call("create_event", json!({ "title": "New", "start": "2027-01-06" })).await.refused(502, &refusal);
    daemon.call("delete_event", json!({ "uid": "a" })).await.refused(502, &refusal);
}

#[tokio::test]
async fn an_old_delivery_note_is_not_sent_back_or_believed() {
    let server = StandIn::start().await;
    server.state().schedules = true;
    let home = home_for(&server.url).await;
    let daemon = home.serve().await;
    let made =
        create(&daemon, json!({ "title": "Review", "start": "2027-01-05 10:00", "attendees": ["bo@example.org"] }))
            .await;
    assert_eq!(made["invited"], true);
    server.state().notes_nothing = true;
    let preview = update(&daemon, &made["uid"], json!({ "title": "New", "preview": true })).await.ok();
    assert!(!preview["preview"]["diff"].as_str().unwrap().contains("-ATTENDEE"));
    assert_eq!(update(&daemon, &made["uid"], json!({ "start": "3pm" })).await.ok()["invited"], false);
    assert_eq!(undo(&daemon).await["event"]["invited"], false);
    assert!(!server.state().bodies().concat().contains("SCHEDULE-STATUS"));
}

#[tokio::test]
async fn a_transparent_calendar_blocks_no_time() {
    let server = StandIn::start().await;
    server.state().set("work", "a.ics", event("a", ""));
    let home = home_for(&server.url).await;
    let daemon = home.serve().await;
    for (is_transparent, slots) in [(false, 2), (true, 1), (false, 2)] {
        server.state().is_transparent = is_transparent;
        refresh(&daemon).await;
        let free = daemon.get("/free-time?duration_minutes=30&from=2027-01-05&to=2027-01-06").await.ok();
        assert_eq!(free["slots"].as_array().unwrap().len(), slots);
        let made = create(&daemon, json!({ "title": "New", "start": "2027-01-05 10:00" })).await;
        assert_eq!([made["busy"] == false, made["clashes"] == json!([])], [is_transparent; 2]);
        undo(&daemon).await;
    }
}

#[tokio::test]
async fn one_bad_object_costs_only_itself() {
    for refuses_whole_reports in [false, true] {
        let server = StandIn::start().await;
        server.state().set("work", "a.ics", event("a", "|LOCATION:Room\0 1"));
        server.state().set("work", "b.ics", event("b", ""));
        server.state().withheld = vec!["b.ics"];
        server.state().refuses_whole_reports = refuses_whole_reports;
        let home = home_for(&server.url).await;
        let daemon = home.serve().await;
        for _ in 0..2 {
            has(&refresh(&daemon).await["warnings"], "does not let us read the object");
        }
        let listed = daemon.get("/events?from=2027-01").await.ok();
        assert_eq!(each(&listed["events"], "location"), ["Room 1"]);
        assert!(listed["warnings"].is_array(), "{listed}");
        server.state().withheld.clear();
        let feed = refresh(&daemon).await;
        assert_eq!([&feed["events"], &feed["warnings"]], [&json!(2), &Value::Null]);
    }
}

#[tokio::test]
async fn a_calendar_gets_a_new_password_and_keeps_its_changes() {
    let (server, elsewhere) = (StandIn::start().await, StandIn::start().await);
    let home = Home::new().await.with("ALMANAC_CALENDAR__PRIVATE_NETWORKS", "127.0.0.0/8");
    let daemon = home.serve().await;
    let (ada, bo) =
        (home.person(&daemon, "ada@example.org", &[]).await, home.person(&daemon, "bo@example.org", &[]).await);
    let account =
        json!({ "name": "Work", "kind": "caldav", "url": server.url, "username": USER, "password": PASSWORD });
    ada.send("POST", "/me/calendars", account).await.ok();
    ada.call("create_event", json!({ "title": "Kept", "start": "2027-01-05" })).await.ok();
    let change = async |caller: &Api, body: Value| caller.send("PATCH", "/me/calendars/work", body).await;
    change(&bo, json!({ "password": "x" })).await.refused(404, "you added no calendar");
    // The stored password does not follow a new address.
    change(&ada, json!({ "url": elsewhere.url })).await.refused(400, "401");

    server.state().password = Some("new-5ecret");
    assert_eq!(refresh(&ada).await["state"], "failing");
    change(&ada, json!({ "password": "wrong" })).await.refused(400, "nothing was changed");
    let changed = change(&ada, json!({ "password": "new-5ecret" })).await.ok();
    assert_eq!([&changed["state"], &changed["events"]], [&json!("ok"), &json!(1)]);
    ada.call("undo", json!({})).await.ok();
    assert!(server.state().bodies().is_empty());
    assert!(!(home.rows().await.concat() + &home.log()).contains("5ecret"));
}
