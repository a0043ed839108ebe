//! How scripts hear of changes: by webhook, or by reading on in the log.

use serde_json::{Value, json};

use crate::{
    booking::{create, update},
    inbox::{arrival, summaries},
    invitations::{home, team},
    support::{
        Api, Home,
        docmost::Docmost,
        each, has, ics,
        receiver::{Post, Receiver},
    },
};

const SECRET: &str = "whsec_YWxtYW5hYy10ZXN0cy1zaWduLXdpdGgtdGhpcw==";

fn with_hooks(home: Home, hooks: &[(&Receiver, &str)]) -> Home {
    let entry = |(receiver, events): &(&Receiver, &str)| {
        format!("[[webhooks]]\nurl = '{}'\nsecret = '{SECRET}'\nevents = [{events}]\n", receiver.url)
    };
    home.with_file("config.toml", hooks.iter().map(entry).collect::<String>())
}

fn gists(posts: &[Post]) -> Vec<String> {
    let gist = |Post { body, .. }: &Post| {
        let fields = body["data"]["fields"].as_array().into_iter().flatten().map(|name| name.as_str().unwrap());
        [body["type"].as_str().unwrap()].into_iter().chain(fields).collect::<Vec<_>>().join(" ")
    };
    posts.iter().map(gist).collect()
}

async fn add(caller: &Api, task: Value) -> Value {
    caller.call("create_task", task).await.ok()
}

#[tokio::test]
async fn a_webhook_carries_what_a_service_may_see_and_names_the_fields() {
    let (wiki, all, few) = (Docmost::stand_in().await, Receiver::start().await, Receiver::start().await);
    let home = wiki.configure(home().await).with_events(&["UID:a|SUMMARY:Old|DTSTART:20270105T090000Z"]);
    home.run(&["create-task", "--title", "Hush, from before the webhook"]).await;
    let home = with_hooks(home, &[(&all, ""), (&few, "'task.deleted', 'page.*'")]);
    let (service, [ada, ..]) = team(&home).await;

    let hidden = add(&ada, json!({ "title": "Hush", "private": true })).await;
    ada.call("delete_task", json!({ "id": hidden["id"] })).await.ok();
    create(&ada, json!({ "title": "Hush", "start": "tomorrow 9am" })).await;
    let batch = json!({ "tasks": [{ "title": "Hush", "private": true }, { "title": "Open" }] });
    let task = ada.call("create_tasks", batch).await.ok()["tasks"][1].take();
    let done = ada.call("update_task", json!({ "id": task["id"], "status": "done", "priority": "low" })).await.ok();
    let post = all.until("task.updated").await.pop().unwrap();
    assert_eq!(
        (&post.body["data"]["task"]["title"], &post.body["data"]["change_id"]),
        (&json!("Open"), &done["change_id"])
    );
    ada.call("delete_task", json!({ "id": task["id"] })).await.ok();

    std::fs::write(home.path("feed.ics"), ics(&["UID:a|SUMMARY:New|DTSTART:20270105T090000Z"])).unwrap();
    service.call("refresh_feeds", json!({})).await.ok();
    let event = create(&service, json!({ "title": "Ours", "start": "tomorrow 9am" })).await;
    update(&service, &event["uid"], json!({ "location": "Room 1" })).await.ok();
    service.call("delete_event", json!({ "uid": event["uid"] })).await.ok();
    let page = service.call("docmost_create_page", json!({ "title": "Plan", "content": "Text" })).await.ok();
    service.call("docmost_update_page", json!({ "page_id": page["page_id"], "title": "Plans" })).await.ok();

    let posts = all.until("page.updated").await;
    let mut told = gists(&posts);
    told.retain(|gist| !gist.starts_with("calendar."));
    assert_eq!(
        told,
        [
            "task.created",
            "task.updated status priority",
            "task.deleted",
            "event.updated title",
            "event.created",
            "event.updated location",
            "event.deleted",
            "page.created",
            "page.updated title",
        ]
    );
    assert!(posts.iter().all(|post| post.is_signed_with(SECRET) && !post.text.contains("Hush")));
    assert_eq!(gists(&few.until("page.updated").await), ["task.deleted", "page.created", "page.updated title"]);
    assert!(!home.log().contains("hush-hush") && !home.log().contains(SECRET));
}

#[tokio::test]
async fn it_is_tried_again_with_its_id_and_catches_up_after_days() {
    let receiver = Receiver::start().await;
    let mut home = with_hooks(home().await, &[(&receiver, "'task.*'")]).with_a_moving_clock();
    let (service, [ada, ..]) = team(&home).await;
    receiver.state().fault = Some(500);
    add(&ada, json!({ "title": "First" })).await;
    let hidden = add(&ada, json!({ "title": "Hidden later" })).await;
    ada.call("update_task", json!({ "id": hidden["id"], "private": true })).await.ok();
    arrival(&service, "Messages do not reach the webhook at 127.0.0.1").await;
    service.kill().await;

    // A command makes news while no daemon runs.
    home.run(&["create-task", "--title", "Meanwhile"]).await;
    receiver.state().fault = None;
    home.start_at("2026-12-26T10:00:00+01:00");
    let service = home.serve().await;
    let taken = receiver.until("Meanwhile").await;
    assert_eq!(
        taken.iter().map(|post| post.body["data"]["task"]["title"].clone()).collect::<Vec<_>>(),
        ["First", "Meanwhile"]
    );
    assert_eq!(taken[0].header("webhook-id"), receiver.tries()[0].header("webhook-id"));
    has(&taken[0].body["timestamp"], "2026-12-22T");
    assert_eq!(summaries(&service).await, [""; 0]);
}

#[tokio::test]
async fn a_bad_webhook_stops_the_start_and_is_not_repeated() {
    for (entry, cause) in [
        (format!("url = 'ftp://hush'\nsecret = '{SECRET}'"), "https://"),
        ("url = 'https://hush.example'\nsecret = 'hush'".to_owned(), "openssl rand"),
        (format!("url = 'https://hush.example'\nsecret = '{SECRET}'\nevents = ['task.update']"), "`task.updated`"),
    ] {
        let output =
            Home::on_sqlite().with_file("config.toml", format!("[[webhooks]]\n{entry}")).fail(&["serve"]).await;
        assert!(output.contains(cause) && !output.contains("hush"), "{output}");
    }
}

#[tokio::test]
async fn a_script_reads_on_in_the_log() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.configure(home().await).with_a_moving_clock();
    let (service, [ada, bo, _]) = team(&home).await;
    let start = add(&ada, json!({ "title": "Start" })).await["change_id"].take();
    home.set_clock(&service, 86_400).await;
    ada.call("create_tasks", json!({ "tasks": [{ "title": "A" }, { "title": "B" }] })).await.ok();
    add(&ada, json!({ "title": "Hush", "private": true })).await;
    bo.call("update_task", json!({ "id": 3, "due": "friday", "remind_at": "8am" })).await.ok();
    let event = create(&service, json!({ "title": "E", "start": "friday 9am" })).await;
    update(&service, &event["uid"], json!({ "start": "10am" })).await.ok();
    let page = service.call("docmost_create_page", json!({ "title": "Plan", "content": "Text" })).await.ok();
    service.call("docmost_update_page", json!({ "page_id": page["page_id"], "content": "More" })).await.ok();

    let (mut rows, mut cursor) = (vec![], Value::Null);
    for _ in 0..3 {
        let listed = service.call("list_changes", json!({ "after": start, "limit": 2, "cursor": cursor })).await.ok();
        rows.extend(listed["changes"].as_array().unwrap().iter().map(|row| json!([row["target"], row["fields"]])));
        cursor = listed["next_cursor"].clone();
    }
    assert_eq!(
        (Value::from(rows), cursor),
        (
            json!([
                [{ "kind": "task", "id": 2, "ids": [2, 3] }, null],
                [{ "kind": "task", "id": 3 }, ["due", "remind_at"]],
                [{ "kind": "event", "id": event["uid"] }, null],
                [{ "kind": "event", "id": event["uid"] }, ["start", "end"]],
                [{ "kind": "page", "id": page["page_id"] }, null],
                [{ "kind": "page", "id": page["page_id"] }, ["content"]],
            ]),
            Value::Null
        )
    );

    let text = |value: &Value| value.as_str().unwrap().to_owned();
    for (filter, tools) in [
        (json!({ "target": "task:3" }), vec!["update_task", "create_tasks"]),
        (json!({ "target": "task", "since": "today" }), vec!["update_task", "create_tasks"]),
        (json!({ "actor": "Bo" }), vec!["update_task"]),
        (
            json!({ "actor": "owner", "target": format!("event:{}", text(&event["uid"])) }),
            vec!["update_event", "create_event"],
        ),
        (
            json!({ "target": format!("page:{}", text(&page["url"])) }),
            vec!["docmost_update_page", "docmost_create_page"],
        ),
    ] {
        assert_eq!(each(&service.call("list_changes", filter).await.ok()["changes"], "tool"), tools);
    }
    service.get("/changes?target=tasks").await.refused(400, "`target`");
    service.get("/changes?actor=Zed").await.refused(400, "nobody is called");
}
