//! A credential that may only read changes nothing, on any route.

use serde_json::{Map, Value, json};

use crate::support::{
    Api, Reply,
    docmost::{Docmost, paragraph},
    has,
    model::{Model, Provider, call, text},
    site::Site,
};

/// Almanac's own copies of what is elsewhere, and its locks, which any read may renew.
const CACHES: [&str; 3] = ["wiki_", "leases", "jobs"];

/// The arguments that `schema` lists and that `known` has a value for.
fn arguments(schema: &Value, known: &Value) -> Value {
    let names = schema["properties"].as_object().into_iter().flat_map(Map::keys);
    names.filter(|name| !known[name].is_null()).map(|name| (name.clone(), known[name].clone())).collect()
}

/// Calls each route of `description` with arguments that fit, and gives each one's status.
async fn walk(caller: &Api, description: &Value, known: &Value) -> Vec<(String, u16)> {
    let mut statuses = vec![];
    for (pattern, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let fill = |path: String, (name, value): (&String, &Value)| {
                path.replace(&format!("{{{name}}}"), value.to_string().trim_matches('"'))
            };
            let mut known = known.clone();
            if pattern.contains("/connections/") {
                known["id"] = "token-writer".into();
            }
            let path = known.as_object().unwrap().iter().fold(pattern.clone(), fill);
            assert!(!path.contains('{'), "the walk has no value for {path}");
            let body = arguments(&operation["requestBody"]["content"]["application/json"]["schema"], &known);
            let request = caller.request(&format!("{} {path}", method.to_uppercase())).header("idempotency-key", &path);
            let request = if method == "get" { request } else { request.json(&body) };
            statuses.push((format!("{method} {pattern}"), Reply::to(request).await.status));
        }
    }
    statuses
}

#[tokio::test]
async fn a_read_token_leaves_the_database_as_it_was_on_every_route() {
    let (wiki, site, model) = (Docmost::stand_in().await, Site::start().await, Model::start(Provider::Anthropic).await);
    let home = model.configure(wiki.home().await).with("ALMANAC_CALENDAR__PRIVATE_NETWORKS", "127.0.0.0/8");
    let daemon = home.serve().await;
    let account = wiki.member("Ada").await;
    let (ada, email) = (home.member(&daemon, &account).await, account.own("email").await);
    home.run(&["token", "create", "writer", "--person", &email]).await;
    let reader =
        daemon.with_token(&home.run(&["token", "create", "reader", "--person", &email, "--scope", "read"]).await);

    let url = site.put("/a.ics", crate::support::ics(&["UID:a|DTSTART:20270105T090000Z"]));
    ada.send("POST", "/me/calendars", json!({ "name": "calendar", "url": url })).await.ok();
    let task = ada.call("create_task", json!({ "title": "Keep" })).await.ok();
    let event = ada.call("create_event", json!({ "title": "Keep", "start": "2027-01-05" })).await.ok();
    model.will([call("delete_task", json!({ "id": 1 })), text("Deleted.")]);
    let paused = ada.send("POST", "/chat", json!({ "message": "Tidy up" })).await.ok()["conversation_id"].take();
    let known = json!({
        "id": 1, "ids": [1], "uid": event["uid"], "change_id": task["change_id"], "conversation_id": paused,
        "page_id": wiki.add("Plan", paragraph("Text")).await, "attachment_id": uuid::Uuid::new_v4().to_string(),
        "tool": "undo", "name": "calendar", "url": url, "feed": "almanac", "title": "Changed", "start": "2027-01-06",
        "tasks": [{ "title": "New" }], "content": "New", "api_key": account.token, "approve": true, "query": "keep",
        "todo_id": "plan.box", "done": true,
    });

    let stored = async || {
        let mut rows = home.rows().await;
        rows.retain(|row| CACHES.iter().all(|cache| !row.starts_with(cache)) && !row.starts_with("counters 'wiki"));
        rows
    };
    let (before, page_before) = (stored().await, wiki.state().pages.clone());
    let statuses = walk(&reader, &ada.get("/../../openapi.json").await.ok(), &known).await;
    assert!(statuses.len() > 50, "{statuses:?}");
    for (route, status) in statuses.iter().filter(|(route, _)| !route.starts_with("get")) {
        assert_eq!(*status, 403, "{route}");
    }
    for tool in ada.mcp("tools/list", json!({})).await["result"]["tools"].as_array().unwrap() {
        let arguments = arguments(&tool["inputSchema"], &known);
        reader.mcp("tools/call", json!({ "name": tool["name"], "arguments": arguments })).await;
    }
    for decision in [json!({ "approve": false }), json!({ "message": "Never mind" })] {
        let mut request = decision;
        request["conversation_id"] = paused.clone();
        reader.send("POST", "/chat", request).await.refused(403, "read-only");
    }
    assert_eq!(stored().await, before);
    assert_eq!(wiki.state().pages, page_before);
    assert_eq!(
        ada.send("POST", "/chat", json!({ "conversation_id": paused, "approve": true })).await.ok()["answer"],
        "Deleted."
    );

    // It can still have conversations of its own, until one of them can write.
    model.will([text("One."), text("Two."), text("Three.")]);
    let own = reader.send("POST", "/chat", json!({ "message": "Hello" })).await.ok()["conversation_id"].take();
    let go_on = json!({ "message": "More", "conversation_id": own });
    has(reader.send("POST", "/chat", go_on.clone()).await.text, "Two.");
    ada.send("POST", "/chat", go_on.clone()).await.ok();
    reader.send("POST", "/chat", go_on).await.refused(403, "can write");
}
