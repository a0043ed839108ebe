//! What comes into an inbox, and what does not.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    booking::{create, undo, update},
    invitations::{add_caldav, home, refresh, team, weekly},
    support::{
        Api, Daemon, Home,
        caldav::{StandIn, home_for},
        docmost::{Docmost, Mood, paragraph},
        each, eventually, has, ics,
        site::Site,
    },
};

/// Oldest first.
pub async fn items(person: &Api) -> Vec<Value> {
    let mut all = person.get("/me/inbox?limit=100").await.ok()["items"].as_array().unwrap().clone();
    all.reverse();
    all
}

pub async fn summaries(person: &Api) -> Vec<String> {
    items(person).await.iter().map(|item| item["summary"].as_str().unwrap().to_owned()).collect()
}

pub async fn waiting(person: &Api) -> Vec<String> {
    let unread = person.call("list_inbox", json!({ "unread": true })).await.ok();
    each(&unread["items"], "summary").into_iter().rev().map(str::to_owned).collect()
}

/// The item whose summary has these words, once it has come.
pub async fn arrival(person: &Api, words: &str) -> Value {
    let find = async || items(person).await.into_iter().find(|item| item["summary"].as_str().unwrap().contains(words));
    eventually(words, async || find().await.is_some()).await;
    find().await.unwrap()
}

pub async fn assign(from: &Api, to: &str, title: &str) -> Value {
    from.call("create_task", json!({ "title": title, "assignee": to })).await.ok()
}

#[tokio::test]
async fn an_assignment_tells_its_assignee_alone_and_a_batch_is_one_item() {
    let home = home().await;
    let (service, [ada, bo, cy]) = team(&home).await;
    assign(&ada, "me", "My own").await;
    let task = assign(&ada, "Bo", "Order badges").await;
    let batch: Vec<Value> = (0..100).map(|n| json!({ "title": format!("Box {n}"), "assignee": "Bo" })).collect();
    service.call("create_tasks", json!({ "tasks": batch })).await.ok();
    ada.call("update_task", json!({ "id": task["id"], "priority": "high", "assignee": "Bo" })).await.ok();

    assert_eq!(waiting(&bo).await, ["Ada assigned you “Order badges”", "owner assigned you 100 tasks"]);
    let all = items(&bo).await;
    assert_eq!(
        (&all[0]["kind"], &all[0]["task_id"], &all[0]["read"]),
        (&json!("assigned"), &task["id"], &json!(false))
    );
    assert_eq!(all[0]["url"], format!("{}/#tasks?task={}", bo.url, task["id"]));
    assert_eq!(all[1]["task_ids"].as_array().unwrap().len(), 100);
    has(&all[1]["text"], "and 81 more");
    for other in [&ada, &cy, &service] {
        assert_eq!(summaries(other).await, [""; 0]);
        other.get(&format!("/me/inbox/{}", all[0]["id"])).await.refused(404, "has no item");
        assert_eq!(other.send("POST", "/me/inbox/read", json!({ "ids": [all[0]["id"]] })).await.ok()["marked"], 0);
    }

    // What is done waits no more, and what has become private is gone.
    cy.call("update_task", json!({ "id": task["id"], "status": "done" })).await.ok();
    assert_eq!((waiting(&bo).await.len(), summaries(&bo).await.len()), (1, 2));
    ada.call("update_task", json!({ "id": task["id"], "private": true, "assignee": "me" })).await.ok();
    assert_eq!(summaries(&bo).await, ["owner assigned you 100 tasks"]);

    let reader =
        bo.with_token(&home.run(&["token", "create", "r", "--person", "bo@example.org", "--scope", "read"]).await);
    reader.send("POST", "/me/inbox/read", json!({})).await.refused(403, "read-only");
    assert_eq!(bo.send("POST", "/me/inbox/read", json!({ "ids": [] })).await.ok()["marked"], 0);
    assert_eq!(bo.send("POST", "/me/inbox/read", json!({})).await.ok()["marked"], 2);
    assert_eq!(waiting(&bo).await, [""; 0]);
}

#[tokio::test]
async fn items_made_at_once_each_come_once_in_pages_until_they_are_too_old() {
    let home = home().await.with_a_moving_clock();
    let (daemon, [ada, bo, cy]) = team(&home).await;
    let titles: Vec<String> = (0..40).map(|n| format!("T{n}")).collect();
    join_all(titles.iter().zip([&ada, &cy].into_iter().cycle()).map(|(title, from)| assign(from, "Bo", title))).await;
    let (mut seen, mut cursor) = (vec![], Value::Null);
    for size in [15, 15, 10] {
        let page = bo.call("list_inbox", json!({ "limit": 15, "cursor": cursor })).await.ok();
        assert_eq!(page["items"].as_array().unwrap().len(), size);
        seen.extend(page["items"].as_array().unwrap().iter().map(|item| item["task_id"].as_i64().unwrap()));
        cursor = page["next_cursor"].clone();
    }
    seen.sort();
    assert_eq!((seen, cursor), ((1..=40).collect(), Value::Null));

    home.set_clock(&daemon, 89 * 86_400).await;
    assign(&ada, "Bo", "Recent").await;
    assert_eq!(items(&bo).await.len(), 41);
    home.set_clock(&daemon, 91 * 86_400).await;
    eventually("old items are gone", async || summaries(&bo).await == ["Ada assigned you “Recent”"]).await;
}

async fn a_meetings_life(ada: &Api, bo: &Api, cy: &Api) {
    cy.call("update_me", json!({ "timezone": "Asia/Tokyo" })).await.ok();
    let uid = create(ada, weekly(&["Bo", "Cy"])).await["uid"].clone();
    assert_eq!(waiting(cy).await, ["Ada invited you to “Sync”, Tue 5 Jan 2027, 18:00–19:00, and later dates"]);
    assert_eq!((&items(bo).await[0]["kind"], &items(bo).await[0]["uid"]), (&json!("invitation"), &uid));

    update(bo, &uid, json!({ "scope": "all", "response": "accepted" })).await.ok();
    update(bo, &uid, json!({ "occurrence": "2027-01-12", "response": "declined" })).await.ok();
    assert_eq!(waiting(bo).await, [""; 0]);
    for edit in [
        json!({ "scope": "all", "title": "Sync!", "description": "New notes" }),
        json!({ "occurrence": "2027-01-19", "start": "2027-01-20 15:00" }),
        json!({ "scope": "all", "location": "Room 4" }),
        json!({ "scope": "all", "attendees": ["Bo"] }),
    ] {
        update(ada, &uid, edit).await.ok();
    }
    ada.call("delete_event", json!({ "uid": uid, "occurrence": "2027-01-12" })).await.ok();
    ada.call("delete_event", json!({ "uid": uid, "scope": "all" })).await.ok();
    assert_eq!(summaries(ada).await, ["Bo accepted “Sync”", "Bo declined “Sync” on Tue 12 Jan 2027, 10:00–11:00"]);
    assert_eq!(
        summaries(bo).await[1..],
        [
            "Ada moved “Sync!” from Tue 19 Jan 2027, 10:00–11:00 to Wed 20 Jan 2027, 15:00–16:00",
            "Ada changed the place of “Sync!”, Tue 5 Jan 2027, 10:00–11:00, to Room 4",
            "Ada cancelled “Sync!” on Tue 12 Jan 2027, 10:00–11:00",
            "Ada cancelled all dates of “Sync!”, from Tue 5 Jan 2027, 10:00–11:00",
        ]
    );
    assert_eq!(waiting(cy).await, ["Ada took you off “Sync!”, Tue 5 Jan 2027, 18:00–19:00, and later dates"]);

    undo(ada).await;
    has(summaries(bo).await.last().unwrap(), "Ada invited you to “Sync!”");
    assert!(waiting(bo).await.iter().all(|summary| !summary.contains("cancelled all dates")));
}

#[tokio::test]
async fn a_meeting_tells_of_invitations_answers_times_and_places() {
    let home = home().await;
    let (_daemon, [ada, bo, cy]) = team(&home).await;
    a_meetings_life(&ada, &bo, &cy).await;
}

#[tokio::test]
async fn a_meeting_on_a_server_tells_the_same_and_a_refresh_adds_nothing() {
    let (home, server) = (home().await, StandIn::start().await);
    let (_daemon, [ada, bo, cy]) = team(&home).await;
    add_caldav(&ada, &server.url).await;
    a_meetings_life(&ada, &bo, &cy).await;
    let before = summaries(&bo).await;
    refresh(&ada).await;
    assert_eq!(summaries(&bo).await, before);
}

#[tokio::test]
async fn a_change_to_a_series_says_which_dates_it_bears_on() {
    let home = home().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    let following = |mut edit: Value| {
        (edit["occurrence"], edit["scope"]) = ("2027-04-05".into(), "following".into());
        edit
    };
    for (repeat, tool, mut edit, told) in [
        ("weekdays", "update_event", following(json!({ "title": "New" })), None),
        (
            "weekdays",
            "update_event",
            following(json!({ "start": "2pm" })),
            Some("moved “S” to Mon 5 Apr 2027, 14:00–15:00, and later dates"),
        ),
        (
            "weekly",
            "update_event",
            following(json!({ "start": "2027-04-12 9:00" })),
            Some("cancelled “S” on Mon 5 Apr 2027, 09:00–10:00"),
        ),
        (
            "weekly",
            "update_event",
            following(json!({ "attendees": ["Cy"] })),
            Some("took you off “S”, Mon 5 Apr 2027, 09:00–10:00, and later dates"),
        ),
        (
            "weekly",
            "delete_event",
            following(json!({})),
            Some("cancelled “S” on Mon 5 Apr 2027, 09:00–10:00, and on all later dates"),
        ),
        (
            "weekly",
            "update_event",
            json!({ "scope": "all", "repeat": "every 2 weeks" }),
            Some("changed “S” to repeat every 2 weeks on Monday: it is next on Mon 1 Mar 2027, 09:00–10:00"),
        ),
        (
            "weekly",
            "update_event",
            json!({ "scope": "all", "repeat": "weekdays" }),
            Some("changed “S” to repeat every week on weekdays: it is next on Mon 1 Mar 2027, 09:00–10:00"),
        ),
        (
            "weekly",
            "update_event",
            json!({ "occurrence": "2027-03-08", "end": "11:00" }),
            Some("changed the end of “S” from Mon 8 Mar 2027, 09:00–10:00 to Mon 8 Mar 2027, 09:00–11:00"),
        ),
    ] {
        let series = json!({ "title": "S", "start": "2027-03-01 9:00", "repeat": repeat, "attendees": ["Bo"] });
        edit["uid"] = create(&ada, series).await["uid"].take();
        has(&items(&bo).await.last().unwrap()["text"], "It repeats every week on");
        bo.send("POST", "/me/inbox/read", json!({})).await.ok();
        ada.call(tool, edit.clone()).await.ok();
        assert_eq!(waiting(&bo).await, Vec::from_iter(told.map(|told| format!("Ada {told}"))), "{edit}");
    }
}

#[tokio::test]
async fn a_division_tells_a_guest_of_an_earlier_date_nothing_and_its_undo_adds_no_dates() {
    let home = home().await;
    let (_daemon, [ada, bo, cy]) = team(&home).await;
    let uid = &create(&ada, weekly(&["Bo"])).await["uid"];
    update(&ada, uid, json!({ "occurrence": "2027-01-05", "attendees": ["Bo", "Cy"] })).await.ok();
    update(&ada, uid, json!({ "occurrence": "2027-01-12", "scope": "following", "start": "2pm" })).await.ok();
    undo(&ada).await;
    assert_eq!(summaries(&cy).await, ["Ada invited you to “Sync”, Tue 5 Jan 2027, 10:00–11:00"]);
    assert_eq!(
        waiting(&bo).await[1..],
        ["Ada undid a change to “Sync”: it is on Tue 12 Jan 2027, 10:00–11:00, and later dates"]
    );
}

#[tokio::test]
async fn what_holds_again_is_one_item() {
    let home = home().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    let task = assign(&ada, "Bo", "Badges").await;
    for assignee in ["Cy", "Bo"] {
        ada.call("update_task", json!({ "id": task["id"], "assignee": assignee })).await.ok();
    }
    let uid = &create(&ada, weekly(&["Bo"])).await["uid"];
    ada.call("delete_event", json!({ "uid": uid, "scope": "all" })).await.ok();
    undo(&ada).await;
    let invitation = "Ada invited you to “Sync”, Tue 5 Jan 2027, 10:00–11:00, and later dates";
    assert_eq!(waiting(&bo).await, ["Ada assigned you “Badges”", invitation]);

    for response in ["accepted", "declined", "accepted"] {
        update(&bo, uid, json!({ "scope": "all", "response": response })).await.ok();
    }
    assert_eq!(summaries(&ada).await, ["Bo accepted “Sync”"]);
    update(&ada, uid, json!({ "occurrence": "2027-01-12", "start": "2pm" })).await.ok();
    let moved = "Ada moved “Sync” from Tue 12 Jan 2027, 10:00–11:00 to Tue 12 Jan 2027, 14:00–15:00";
    assert_eq!(waiting(&bo).await[1..], [moved]);
}

#[tokio::test]
async fn a_divided_series_is_one_move_and_the_past_tells_nobody() {
    let home = home().await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    create(&ada, json!({ "title": "Past", "start": "2026-12-01 10:00", "attendees": ["Bo"] })).await;
    let uid = create(&ada, weekly(&["Bo"])).await["uid"].clone();
    let later =
        update(&ada, &uid, json!({ "occurrence": "2027-01-12", "scope": "following", "start": "2pm" })).await.ok();
    update(&ada, &later["uid"], json!({ "occurrence": "2027-01-19", "scope": "following", "title": "Last" }))
        .await
        .ok();
    assert_eq!(summaries(&bo).await[1..], ["Ada moved “Sync” to Tue 12 Jan 2027, 14:00–15:00, and later dates"]);
}

#[tokio::test]
async fn in_a_teams_calendar_whoever_moves_a_meeting_is_named_and_not_told() {
    let server = StandIn::start().await;
    let home = home_for(&server.url).await.with("ALMANAC_TOKEN", "owner-token-0123456789");
    let owned = std::fs::read_to_string(home.path("config.toml")).unwrap();
    let home = home.with_file("config.toml", owned.split("owner =").next().unwrap());
    let (_daemon, [ada, bo, cy]) = team(&home).await;
    let feeds = ada.get("/feeds").await.ok();
    let feed = each(&feeds["feeds"], "name")[0];
    let wish = json!({ "title": "Review", "start": "2027-01-05 10:00", "attendees": ["Bo", "Cy"], "feed": feed });
    let uid = create(&ada, wish).await["uid"].clone();
    update(&bo, &uid, json!({ "feed": feed, "start": "11am" })).await.ok();
    let moved = "Bo moved “Review” from Tue 5 Jan 2027, 10:00–11:00 to Tue 5 Jan 2027, 11:00–12:00";
    assert_eq!(summaries(&ada).await, [moved]);
    assert_eq!(summaries(&cy).await[1..], [moved]);
    assert_eq!(summaries(&bo).await, ["Ada invited you to “Review”, Tue 5 Jan 2027, 11:00–12:00"]);
}

#[tokio::test]
async fn a_calendar_that_keeps_failing_is_one_item_until_it_works_again() {
    let (home, site) = (home().await, Site::start().await);
    let (service, [ada, bo, _]) = team(&home).await;
    ada.send("POST", "/me/calendars", json!({ "name": "Home", "url": site.put("/hush.ics", ics(&[])) })).await.ok();
    site.set("/hush.ics", 403, &[], "");
    for count in [0, 0, 1, 1, 1] {
        refresh(&ada).await;
        assert_eq!(items(&ada).await.len(), count);
    }
    let item = arrival(&ada, "The calendar “Home” cannot be read").await;
    assert!(item["kind"] == "problem" && !item.to_string().contains("hush"), "{item}");
    assert_eq!((items(&bo).await.len(), items(&service).await.len()), (0, 0));
    site.put("/hush.ics", ics(&[]));
    refresh(&ada).await;
    assert_eq!(summaries(&ada).await, [""; 0]);
}

/// Ada, and her page on which Bo has commented.
async fn mentions_and_comments(wiki: &Docmost) -> (Home, Daemon, Api, Docmost) {
    let home = wiki.configure(home().await).with("ALMANAC_DOCMOST__REFRESH", "1s");
    let daemon = home.serve().await;
    let (ada_in_wiki, bo_in_wiki) = (wiki.member("Ada").await, wiki.member("Bo").await);
    let page = ada_in_wiki.add("Plan", paragraph("Text")).await;
    bo_in_wiki.comment(&page, "Before she came").await;
    let has_rung = async || ada_in_wiki.post("notifications", json!({})).await["items"][0].is_object();
    eventually("DocMost has told her", has_rung).await;

    let (ada, bo) = (home.member(&daemon, &ada_in_wiki).await, home.member(&daemon, &bo_in_wiki).await);
    bo_in_wiki.comment(&page, "Looks good").await;
    arrival(&ada, "commented on").await;
    let mention = format!("{} please look", ada_in_wiki.own("email").await);
    bo.call("docmost_add_comment", json!({ "page_id": page, "content": mention })).await.ok();
    let item = arrival(&ada, "mentioned you in a comment on “Plan”").await;
    assert_eq!(
        (item["page_id"].as_str(), each(&items(&ada).await.into(), "kind")),
        (Some(&*page), vec!["comment", "mention"])
    );
    has(&item["url"], "/p/plan-");
    assert_eq!(summaries(&bo).await, [""; 0]);
    (home, daemon, ada, ada_in_wiki)
}

#[tokio::test]
async fn wiki_items_follow_the_pages_rights_and_a_dead_link_is_reported() {
    let wiki = Docmost::stand_in().await;
    let (_home, _daemon, ada, ada_in_wiki) = mentions_and_comments(&wiki).await;
    let page = items(&ada).await[0]["page_id"].as_str().unwrap().to_owned();
    wiki.state().forbidden.push(page);
    assert_eq!(summaries(&ada).await, [""; 0]);
    wiki.state().forbidden.clear();
    wiki.state().mood = Mood::Down;
    has(&ada.get("/me/inbox").await.ok()["warnings"], "mentions and comments are left out");
    wiki.state().mood = Mood::default();

    let session = wiki.state().tokens.iter().position(|(token, _)| *token == ada_in_wiki.token).unwrap();
    let session = wiki.state().tokens.remove(session);
    arrival(&ada, "Your link to DocMost has stopped working").await;
    wiki.state().tokens.push(session);
    ada.send("PUT", "/me/docmost", json!({ "api_key": ada_in_wiki.token })).await.ok();
    eventually("the item is withdrawn", async || each(&items(&ada).await.into(), "kind") == ["comment", "mention"])
        .await;
}

mod real {
    #[tokio::test]
    #[ignore = "needs a real DocMost"]
    async fn mentions_and_comments() {
        super::mentions_and_comments(&super::Docmost::real().await).await;
    }
}
