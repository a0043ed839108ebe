//! Previews, what an approval covers, and what a conversation keeps.

use serde_json::{Value, json};

use crate::{
    chat::{ask, chat, titles},
    support::{
        Daemon, Home, Reply,
        docmost::{Docmost, paragraph},
        each, eventually, has,
        model::{Model, Provider, Say, call, text},
    },
};

async fn decide(daemon: &Daemon, paused: &Value, approve: bool) -> Value {
    chat(daemon, json!({ "conversation_id": paused["conversation_id"], "approve": approve })).await.ok()
}

async fn transcript(daemon: &Daemon, id: &Value, query: &str) -> Value {
    daemon.get(&format!("/conversations/{}{query}", id.as_str().unwrap())).await.ok()
}

fn three_writes() -> Say {
    Say::Calls(vec![
        ("list_tasks", "{}".into()),
        ("create_task", json!({ "title": "New", "due": "tomorrow" }).to_string()),
        ("delete_task", json!({ "id": 1 }).to_string()),
        ("update_task", json!({ "id": 2, "title": "Changed" }).to_string()),
    ])
}

#[tokio::test]
async fn a_step_waits_whole_and_runs_whole_or_not_at_all() {
    let model = Model::start(Provider::Anthropic).await;
    let home = model.configure(Home::new().await);
    let daemon = home.serve().await;
    for title in ["One", "Two"] {
        daemon.send("POST", "/tasks", json!({ "title": title })).await.ok();
    }
    model.will([three_writes(), text("Left."), three_writes(), text("Changed."), three_writes(), text("Done.")]);
    let paused = ask(&daemon).await;
    assert_eq!(each(&paused["approval"]["calls"], "tool"), ["create_task", "delete_task", "update_task"]);
    has(paused["approval"]["calls"][2]["preview"]["diff"].as_str().unwrap(), "-title: Two\n+title: Changed");
    assert_eq!(each(&paused["steps"], "tool"), ["list_tasks"]);
    decide(&daemon, &paused, false).await;
    assert_eq!(titles(&daemon).await, ["One", "Two"]);

    let paused = ask(&daemon).await;
    daemon.send("PATCH", "/tasks/1", json!({ "description": "A colleague's notes" })).await.ok();
    has(&decide(&daemon, &paused, true).await["steps"][0]["error"], "changed since it was shown");
    assert_eq!(titles(&daemon).await, ["One", "Two"]);

    // "Tomorrow" stays the day that was shown.
    let paused = ask(&daemon).await;
    let home = home.later(3 * 86_400);
    let daemon = home.serve().await;
    decide(&daemon, &paused, true).await;
    assert_eq!(titles(&daemon).await, ["New", "Changed"]);
    assert_eq!(daemon.get("/tasks/3").await.ok()["due"], crate::support::day(1).to_string());
    has(model.last(), &crate::support::day(3).to_string());

    let reply = &transcript(&daemon, &paused["conversation_id"], "").await["messages"][1];
    assert_eq!((each(&reply["steps"], "tool").len(), &reply["approvals"][0]["approved"]), (4, &json!(true)));
}

#[tokio::test]
async fn every_write_has_a_preview_that_changes_nothing() {
    let wiki = Docmost::stand_in().await;
    let id = wiki.add("Plan", paragraph("We ship on Monday")).await;
    let home = wiki.home().await.with_events(&[]);
    let daemon = home.serve().await;
    daemon.send("POST", "/tasks", json!({ "title": "Old" })).await.ok();
    let uid = daemon.send("POST", "/events", json!({ "title": "Talk", "start": "tomorrow" })).await.ok()["uid"].take();
    let edit = json!({ "page_id": id, "find": "Monday", "content": "Friday" });
    let cases = [
        ("create_event", json!({ "title": "Lunch", "start": "tomorrow 12:00", "duration_minutes": 30 }), "Lunch"),
        ("update_event", json!({ "uid": uid, "title": "Chat" }), "Chat"),
        ("delete_event", json!({ "uid": uid }), "Talk"),
        ("refresh_feeds", json!({}), "calendar"),
        ("create_task", json!({ "title": "New" }), "+title: New"),
        ("update_task", json!({ "id": 1, "priority": "high" }), "+priority: high"),
        ("create_tasks", json!({ "tasks": [{ "title": "One" }, { "title": "Two" }] }), "+title: Two"),
        ("update_tasks", json!({ "ids": [1], "priority": "high" }), "+priority: high"),
        ("delete_task", json!({ "id": 1 }), "-title: Old"),
        ("undo", json!({}), "undoing change 2"),
        ("set_routine", json!({ "name": "Morning" }), "+at: 08:00"),
        ("docmost_create_page", json!({ "title": "New", "content": "Text" }), "+Text"),
        ("docmost_update_page", edit, "-We ship on Monday\\n+We ship on Friday"),
        ("docmost_delete_page", json!({ "page_id": id }), "to the trash"),
        ("docmost_move_page", json!({ "page_id": id }), "where it is"),
        ("docmost_add_comment", json!({ "page_id": id, "content": "Why?" }), "+Why?"),
    ];
    let state = async || {
        let paths = ["/tasks.json", "/changes", "/events", "/me/routines"];
        let replies = futures_util::future::join_all(paths.map(|path| daemon.get(path))).await;
        (Vec::from_iter(replies.into_iter().map(|reply| reply.text)), wiki.state().pages.clone())
    };
    let before = state().await;
    for tool in daemon.mcp("tools/list", json!({})).await["result"]["tools"].as_array().unwrap() {
        if tool["annotations"]["readOnlyHint"] == false {
            let (name, mut arguments, part) = cases.iter().find(|case| tool["name"] == case.0).expect("a case").clone();
            arguments["preview"] = true.into();
            has(&daemon.call(name, arguments).await.ok()["preview"], part);
        }
    }
    assert_eq!(daemon.send("POST", "/tasks", json!({ "title": "New", "preview": "true" })).await.status, 200);
    assert_eq!(state().await, before);
}

#[tokio::test]
async fn a_crash_in_the_first_turn_loses_neither_the_question_nor_the_steps() {
    let model = Model::start(Provider::Openai).await;
    let home = model.configure(Home::new().await);
    let daemon = home.serve().await;
    model.will([call("resolve_time", json!({})), Say::Stalled(Box::new(text("Never"))), Say::Status(401, "0")]);
    tokio::spawn(Reply::try_to(daemon.request("POST /api/v1/chat").json(&json!({ "message": "When?" }))));
    eventually("the second step", async || model.requests().len() == 2).await;
    let id = daemon.get("/conversations").await.ok()["conversations"][0]["conversation_id"].take();
    assert_eq!(transcript(&daemon, &id, "").await["running"], true);
    daemon.kill().await;

    let daemon = home.serve().await;
    crate::chat::go_on(&daemon, &id).await.refused(502, "API key");
    let messages = transcript(&daemon, &id, "").await["messages"].take();
    assert_eq!(each(&messages, "text"), ["When?", "", "Go on", ""]);
    assert_eq!(each(&messages[1]["steps"], "tool"), ["resolve_time"]);
    has(&messages[1]["error"], "interrupted");
    has(&messages[3]["error"], "API key");
}

#[tokio::test]
async fn conversations_page_and_expire() {
    let model = Model::start(Provider::Openai).await;
    let home = model.configure(Home::new().await).with("ALMANAC_CHAT__KEEP", "2d");
    let daemon = home.serve().await;
    model.will(["A", "B", "C", "D"].map(text));
    let old = ask(&daemon).await["conversation_id"].take();
    let home = home.later(86_400);
    let daemon = home.serve().await;
    let id = ask(&daemon).await["conversation_id"].take();
    crate::chat::go_on(&daemon, &id).await.ok();

    let newest = transcript(&daemon, &id, "?limit=3").await;
    assert_eq!(each(&newest["messages"], "text"), ["B", "Go on", "C"]);
    let rest = transcript(&daemon, &id, &format!("?limit=3&cursor={}", newest["next_cursor"].as_str().unwrap())).await;
    assert_eq!((each(&rest["messages"], "text"), rest.get("next_cursor")), (vec!["Go"], None));
    let first = daemon.get("/conversations?limit=1").await.ok();
    let second =
        daemon.get(&format!("/conversations?limit=1&cursor={}", first["next_cursor"].as_str().unwrap())).await.ok();
    assert_eq!([&first, &second].map(|page| page["conversations"][0]["conversation_id"].clone()), [id.clone(), old]);

    let home = home.later(60 * 3600);
    let daemon = home.serve().await;
    let kept = async || daemon.get("/conversations").await.ok()["conversations"].take();
    eventually("the expiry", async || each(&kept().await, "conversation_id") == [id.as_str().unwrap()]).await;
    assert_eq!(home.sql("SELECT DISTINCT conversation FROM messages").await, [id.as_str().unwrap()]);
}
