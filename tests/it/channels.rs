//! Getting an inbox's items to mail, ntfy, Slack and scripts.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::{
    booking::{create, update},
    booking_model::python,
    inbox::{arrival, assign, summaries},
    invitations::{self, team},
    routines::set,
    support::{
        Api, Home, Reply, client, each, eventually, free_addresses, has,
        receiver::Receiver,
        site::HANG,
        smtp::{Notice, Smtp},
    },
};

const HOSTILE: &str =
    "<!channel> @all [x](http://e.example) <b>Grüße</b>\r\nBcc: e@e.example\nActions: http, Go, http://e.example";

pub async fn home() -> Home {
    invitations::home().await.with("ALMANAC_DELIVERY__PRIVATE_NETWORKS", "127.0.0.0/8").with_a_moving_clock()
}

async fn add(person: &Api, channel: Value) -> Value {
    person.send("POST", "/me/channels", channel).await.ok()
}

/// A signed webhook of theirs.
pub async fn hook(person: &Api, name: &str) -> Receiver {
    let receiver = Receiver::start().await;
    add(person, json!({ "name": name, "kind": "webhook", "url": receiver.url })).await;
    receiver
}

async fn change(person: &Api, name: &str, wishes: Value) -> Value {
    person.send("PATCH", &format!("/me/channels/{name}"), wishes).await.ok()
}

#[tokio::test]
async fn each_kind_gets_its_form_and_text_stays_text() {
    let smtp = Smtp::start().await;
    let home = smtp.configure(home().await);
    let (_daemon, [ada, bo, _]) = team(&home).await;
    assign(&ada, "Bo", "Before any channel").await;
    let (ntfy, slack, script) = (Receiver::start().await, Receiver::start().await, Receiver::start().await);
    add(&bo, json!({ "name": "Phone", "kind": "ntfy", "url": ntfy.url })).await;
    add(&bo, json!({ "name": "Chat", "kind": "slack", "url": slack.url })).await;
    add(&bo, json!({ "name": "Mail", "kind": "mail" })).await;
    let secret = add(&bo, json!({ "name": "Script", "kind": "webhook", "url": script.url })).await["secret"].take();
    let task = ada.call("create_task", json!({ "title": HOSTILE, "assignee": "Bo", "due": "friday" })).await.ok();
    let (summary, link) = (summaries(&bo).await.pop().unwrap(), format!("{}/#tasks?task={}", bo.url, task["id"]));

    let [post] = &ntfy.until("Due Fri 25 Dec 2026").await[..] else { panic!() };
    let title = post.header("title").strip_prefix("=?UTF-8?B?").unwrap().strip_suffix("?=").unwrap();
    assert_eq!(data_encoding::BASE64.decode(title.as_bytes()).unwrap(), summary.as_bytes());
    assert!(post.header("click") == link && !post.headers.contains_key("actions"));

    let [post] = &slack.until("Due Fri").await[..] else { panic!() };
    let text = post.body["text"].as_str().unwrap();
    assert!(text.starts_with(&format!("<{link}|Ada assigned you “&lt;!channel&gt;")), "{text}");
    assert!(text.matches('<').count() == 1 && !text.contains("@all") && !text.contains("]("), "{text}");

    let [post] = &script.until("assigned").await[..] else { panic!() };
    assert!(post.is_signed_with(secret.as_str().unwrap()));
    assert_eq!((&post.body["type"], &post.body["data"]["task_id"]), (&json!("inbox.assigned"), &task["id"]));

    eventually("mail", async || !smtp.state().notices.is_empty()).await;
    let mail = smtp.state().notices[0].clone();
    assert_eq!((&*mail.to, &mail.subject), ("bo@example.org", &summary));
    assert!(!mail.header_names.contains(&"bcc".to_owned()) && !mail.html.contains("<b>"), "{mail:?}");
    assert!([&mail.text, &mail.html].iter().all(|body| body.contains(&link) && body.contains(&mail.stop_url)));

    // No address or key is shown again, stored in the clear, or logged.
    let listed = bo.get("/me/channels").await.ok();
    let seen = format!("{listed} {} {}", home.rows().await.concat(), home.log());
    let stop_key = mail.stop_url.rsplit('=').next().unwrap();
    assert!(["hush-hush", secret.as_str().unwrap(), stop_key].iter().all(|secret| !seen.contains(secret)));
    assert_eq!(ada.get("/me/channels").await.ok()["channels"], json!([]));
    ada.send("POST", "/me/channels/Mail/test", json!({})).await.refused(404, "no channel");

    // A scanner that opens the link stops nothing.
    has(Reply::to(client().get(&mail.stop_url)).await.text, "Stop these messages");
    assert_eq!(bo.get("/me/channels").await.ok(), listed);
    has(Reply::to(client().post(&mail.stop_url).body("List-Unsubscribe=One-Click")).await.text, "They are stopped");
    assert_eq!(each(&bo.get("/me/channels").await.ok()["channels"], "name"), ["Chat", "Phone", "Script"]);
    assert_eq!(Reply::to(client().post(&mail.stop_url)).await.status, 404);
}

#[tokio::test]
async fn bad_channels_are_refused_and_ten_are_the_limit() {
    let (receiver, smtp) = (Receiver::start().await, Smtp::start().await);
    let closed = invitations::home().await;
    let (_daemon, [ada, ..]) = team(&closed).await;
    let by_name = receiver.url.replace("127.0.0.1", "localhost");
    for (channel, cause) in [
        (json!({ "name": "x", "kind": "slack", "url": receiver.url }), "delivery.private_networks"),
        (json!({ "name": "x", "kind": "webhook", "url": by_name }), "delivery.private_networks"),
        (json!({ "name": "x", "kind": "mail" }), "sends no mail"),
    ] {
        assert!(!ada.send("POST", "/me/channels", channel).await.refused(400, cause).text.contains("hush"));
    }

    let home = smtp.configure(home().await);
    let (service, [ada, ..]) = team(&home).await;
    service.send("POST", "/me/channels", json!({ "name": "x", "kind": "mail" })).await.refused(400, "is a service");
    for (channel, cause) in [
        (json!({ "name": "x", "kind": "mail", "url": "mailto:far@example.net" }), "only to your own address"),
        (json!({ "name": "x", "kind": "slack", "url": "file:///hush" }), "https://"),
        (json!({ "name": "x", "kind": "ntfy", "url": "http://127.0.0.1:9" }), "must end in the topic"),
        (json!({ "name": "x", "kind": "mail", "kinds": ["briefing"] }), "routine"),
        (json!({ "name": "x", "kind": "mail", "quiet_start": "22:00" }), "quiet hours need"),
        (json!({ "name": "x", "kind": "mail", "quiet_start": "10", "quiet_end": "7" }), "ambiguous"),
        (json!({ "name": " ", "kind": "mail" }), "`name`"),
    ] {
        ada.send("POST", "/me/channels", channel).await.refused(400, cause);
    }
    for number in 0..10 {
        add(&ada, json!({ "name": format!("m{number}"), "kind": "mail" })).await;
    }
    ada.send("POST", "/me/channels", json!({ "name": "M0", "kind": "mail" })).await.refused(409, "already");
    ada.send("POST", "/me/channels", json!({ "name": "more", "kind": "mail" })).await.refused(409, "10 channels");
    ada.send("POST", "/me/channels/m0/test", json!({})).await.ok();
    has(&smtp.state().notices[0].subject, "your channel “m0” works");
    smtp.state().is_down = true;
    ada.send("POST", "/me/channels/m0/test", json!({})).await.refused(502, "Down for maintenance");
}

#[tokio::test]
async fn what_waits_through_quiet_hours_is_checked_again_when_it_is_sent() {
    let home = home().await;
    let (daemon, [ada, bo, _]) = team(&home).await;
    let (quiet, choosy) = (hook(&bo, "quiet").await, hook(&bo, "choosy").await);
    change(&bo, "quiet", json!({ "quiet_start": "9pm", "quiet_end": "11:00" })).await;
    change(&bo, "choosy", json!({ "kinds": ["reminder"] })).await;
    bo.call("update_me", json!({ "reminder_minutes": 60 })).await.ok();
    set(&bo, json!({ "name": "b", "repeat": "daily", "at": "10:30" })).await;
    let mut tasks = vec![];
    for title in ["Done", "Deleted", "Hidden", "Stays"] {
        let task = json!({ "title": title, "assignee": "Bo", "due": "today", "remind_at": "10:30" });
        tasks.push(ada.call("create_task", task).await.ok()["id"].take());
    }
    let book = async |title: &str, start: &str| {
        create(&ada, json!({ "title": title, "start": start, "attendees": ["Bo"] })).await
    };
    let (off, moved) = (book("Off", "11:30").await, book("Moved", "friday 9am").await);
    home.settle(&daemon).await;
    home.set_time(&daemon, "2026-12-22T10:30:00+01:00").await;
    home.settle(&daemon).await;
    eventually("five reminders", async || choosy.taken().len() == 5).await;
    assert!(choosy.taken().iter().all(|post| post.body["type"] == "inbox.reminder") && quiet.tries().is_empty());

    ada.call("update_task", json!({ "id": tasks[0], "status": "done" })).await.ok();
    ada.call("delete_task", json!({ "id": tasks[1] })).await.ok();
    ada.call("update_task", json!({ "id": tasks[2], "assignee": "me", "private": true })).await.ok();
    ada.call("delete_event", json!({ "uid": off["uid"] })).await.ok();
    for start in ["10am", "11am"] {
        update(&ada, &moved["uid"], json!({ "start": start })).await.ok();
    }
    assign(&ada, "Bo", "Last").await;
    home.set_time(&daemon, "2026-12-22T11:00:00+01:00").await;
    let mut sent = quiet.summaries_until("assigned you “Last”\",\"url").await;
    sent.sort();
    assert_eq!(
        sent,
        [
            "Ada assigned you “Last”",
            "Ada assigned you “Stays”",
            "Ada invited you to “Moved”, Fri 25 Dec 2026, 11:00–12:00",
            "Ada moved “Moved” from Fri 25 Dec 2026, 10:00–11:00 to Fri 25 Dec 2026, 11:00–12:00",
            "Reminder: Stays (late: it was meant for Tue 22 Dec 2026, 10:30)",
            "Your day, Tue 22 Dec 2026: 0 events, 1 task due",
        ]
    );
    let all: String = quiet.taken().iter().map(|post| post.text.clone()).collect();
    assert!(["Done", "Deleted", "Hidden"].iter().all(|title| !all.contains(title)), "{all}");
}

#[tokio::test]
async fn a_cancellation_is_sent_to_whoever_knew_of_the_meeting() {
    let home = home().await;
    let (daemon, [ada, bo, _]) = team(&home).await;
    let quiet = hook(&bo, "quiet").await;
    let sent = create(&ada, json!({ "title": "Sent", "start": "friday 9am", "attendees": ["Bo"] })).await["uid"].take();
    quiet.summaries_until("Sent").await;
    change(&bo, "quiet", json!({ "quiet_start": "9pm", "quiet_end": "11:00" })).await;
    ada.call("delete_event", json!({ "uid": sent })).await.ok();
    ada.call("undo", json!({})).await.ok();
    let mut uids = vec![sent];
    for title in ["Unseen", "Read", "Accepted"] {
        let meeting = json!({ "title": title, "start": "friday 9am", "attendees": ["Bo"] });
        uids.push(create(&ada, meeting).await["uid"].take());
    }
    let read = arrival(&bo, "invited you to “Read”").await;
    bo.send("POST", "/me/inbox/read", json!({ "ids": [read["id"]] })).await.ok();
    update(&bo, &uids[3], json!({ "response": "accepted" })).await.ok();
    for uid in uids {
        ada.call("delete_event", json!({ "uid": uid })).await.ok();
    }
    home.set_time(&daemon, "2026-12-22T11:00:00+01:00").await;
    let cancelled = |title| format!("Ada cancelled “{title}”, Fri 25 Dec 2026, 09:00–10:00");
    assert_eq!(quiet.summaries_until("Accepted").await[1..], ["Sent", "Read", "Accepted"].map(cancelled));
}

#[tokio::test]
async fn a_dead_channel_backs_off_delays_nobody_and_is_reported_until_it_is_back() {
    let home = home().await.with("ALMANAC_DELIVERY__TIMEOUT", "1h");
    let (daemon, [ada, bo, cy]) = team(&home).await;
    let (dead, sound, hanging) = (hook(&bo, "dead").await, hook(&bo, "sound").await, Receiver::start().await);
    (dead.state().fault, hanging.state().fault) = (Some(503), Some(HANG));
    for number in 0..10 {
        add(&cy, json!({ "name": format!("h{number}"), "kind": "slack", "url": hanging.url })).await;
    }
    assign(&ada, "Cy", "Hangs").await;
    for title in ["One", "Two"] {
        assign(&ada, "Bo", title).await;
    }
    let problem = "Messages do not reach your channel “dead”: its server answered 503 Service Unavailable";
    assert_eq!(
        sound.summaries_until("do not reach").await,
        ["Ada assigned you “One”", "Ada assigned you “Two”", problem]
    );
    has(&bo.get("/me/channels").await.ok()["channels"][0]["error"], "503");
    let waits = home.sql("SELECT CAST(failures AS TEXT) FROM jobs WHERE kind = 'channel' AND failures > 0").await;
    assert_eq!(waits.len(), 1);
    assert!(!daemon.get("/status").await.text.contains("channel"));

    dead.state().fault = None;
    home.set_clock(&daemon, 3600).await;
    assert_eq!(dead.summaries_until("Two").await, ["Ada assigned you “One”", "Ada assigned you “Two”"]);
    let tries = dead.tries();
    assert!(tries[..tries.len() - 1].iter().all(|post| post.header("webhook-id") == tries[0].header("webhook-id")));
    assert_eq!(summaries(&bo).await.len(), 2);

    // A message that its server will never take is given up, and the next goes out.
    dead.state().dislikes = Some("Poison");
    for title in ["Poison", "Three"] {
        assign(&ada, "Bo", title).await;
    }
    assert_eq!(dead.summaries_until("Three").await.len(), 3);
}

#[tokio::test]
async fn after_a_crash_or_a_lost_reply_a_message_comes_again_with_its_id() {
    let smtp = Smtp::start().await;
    let home = smtp.configure(home().await);
    let (daemon, [ada, mut bo, _]) = team(&home).await;
    add(&bo, json!({ "name": "mail", "kind": "mail" })).await;
    smtp.state().lost_replies = 1;
    assign(&ada, "Bo", "Mailed").await;
    eventually("a second try", async || smtp.state().notices.len() == 2).await;
    let mails = smtp.state().notices.clone();
    assert_eq!(mails[0].id, mails[1].id);
    bo.send("DELETE", "/me/channels/mail", json!({})).await.ok();

    let receiver = hook(&bo, "hook").await;
    receiver.state().fault = Some(HANG);
    assign(&ada, "Bo", "Posted").await;
    eventually("a first try", async || !receiver.tries().is_empty()).await;
    daemon.kill().await;
    receiver.state().fault = None;
    let daemon = home.serve().await;
    bo.url.clone_from(&daemon.url);
    assign(&daemon, "Bo", "Next").await;
    let taken = receiver.until("Next").await;
    assert_eq!((taken.len(), taken[0].header("webhook-id")), (2, receiver.tries()[0].header("webhook-id")));
    assert_eq!(summaries(&bo).await.len(), 3);

    home.run(&["people", "remove", "bo@example.org"]).await;
    assert_eq!(home.sql("SELECT name FROM channels").await, [""; 0]);
}

async fn started(home: &Home, program: &str, arguments: &[&str], probe: &str) -> tokio::process::Child {
    let mut command = home.program(program, arguments);
    command.env("PATH", std::env::var("PATH").unwrap()).stdout(Stdio::null()).stderr(Stdio::null());
    let child = command.spawn().unwrap();
    eventually(program, async || client().get(probe).send().await.is_ok()).await;
    child
}

const VERIFY: &str = "
import json, sys, standardwebhooks
secret, posts = json.load(sys.stdin)
for body, headers in posts:
    print(standardwebhooks.Webhook(secret).verify(body, headers)['type'])
";

#[tokio::test]
#[ignore = "needs Mailpit, ntfy and standardwebhooks"]
async fn real_receivers_take_the_messages() {
    let [web, smtp, ntfy] = free_addresses();
    let home = home()
        .await
        .with("ALMANAC_MAIL__URL", format!("smtp://{smtp}"))
        .with("ALMANAC_MAIL__FROM", "almanac@example.org");
    let mailpit = ["-l", &web, "-s", &smtp, "--disable-version-check", "--smtp-disable-rdns"];
    let _mailpit = started(&home, "mailpit", &mailpit, &format!("http://{web}/readyz")).await;
    let _ntfy = started(&home, "ntfy", &["serve", "--listen-http", &ntfy], &format!("http://{ntfy}/v1/health")).await;
    let (_daemon, [ada, bo, _]) = team(&home).await;
    let script = Receiver::start().await;
    add(&bo, json!({ "name": "mail", "kind": "mail" })).await;
    add(&bo, json!({ "name": "phone", "kind": "ntfy", "url": format!("http://{ntfy}/bo") })).await;
    let secret = add(&bo, json!({ "name": "script", "kind": "webhook", "url": script.url })).await["secret"].take();
    assign(&ada, "Bo", HOSTILE).await;
    // Its briefing is longer than ntfy takes.
    for number in 0..20 {
        create(&bo, json!({ "title": format!("{number} {}", "会".repeat(100)), "start": "3pm" })).await;
    }
    set(&bo, json!({ "name": "b" })).await;
    bo.send("POST", "/me/routines/b/run", json!({})).await.ok();
    let (assigned, briefing) = (arrival(&bo, "assigned").await, arrival(&bo, "Your day").await);

    let get = async |url: String| Reply::to(client().get(url)).await;
    let published = async || {
        let lines = get(format!("http://{ntfy}/bo/json?poll=1")).await.text;
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>()
    };
    eventually("ntfy has both", async || published().await.len() == 2).await;
    let [first, second] = &published().await[..] else { panic!() };
    assert_eq!([&first["message"], &first["click"]], [&assigned["summary"], &assigned["url"]]);
    assert!(
        first["actions"].is_null() && first["sequence_id"].is_string() && second["attachment"].is_null(),
        "{second}"
    );
    assert_eq!(second["title"], briefing["summary"]);

    let listed = async || get(format!("http://{web}/api/v1/messages")).await.body["messages"].take();
    eventually("Mailpit has both", async || listed().await[1].is_object()).await;
    for (message, item) in listed().await.as_array().unwrap().iter().zip([&briefing, &assigned]) {
        assert_eq!((&message["Subject"], &message["To"][0]["Address"]), (&item["summary"], &json!("bo@example.org")));
        let raw = get(format!("http://{web}/api/v1/message/{}/raw", message["ID"].as_str().unwrap())).await.text;
        has(Notice::parse("", &raw).text, item["url"].as_str().unwrap());
        assert!(message["Bcc"].as_array().is_none_or(Vec::is_empty));
    }

    let signed = |post: &crate::support::receiver::Post| {
        let headers = ["webhook-id", "webhook-timestamp", "webhook-signature"]
            .map(|name| (name.to_owned(), json!(post.header(name))));
        json!([post.text, serde_json::Map::from_iter(headers)])
    };
    let posts: Vec<Value> = script.until("Your day").await.iter().map(signed).collect();
    assert_eq!(python(VERIFY, json!([secret, posts])).await, ["inbox.assigned", "inbox.routine"]);
}
