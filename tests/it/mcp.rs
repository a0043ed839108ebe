//! MCP on its three transports.

use eventsource_stream::Eventsource;
use futures_util::{Stream, StreamExt};
use serde_json::{Value, json};

use crate::support::{Daemon, Home, Reply, day, docmost::Docmost, each, has, ics};

const UPCOMING: &str = "almanac://calendar/upcoming";

fn rpc(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

/// A request of revision 2026-07-28.
fn modern(daemon: &Daemon, method: &str, mut params: Value) -> reqwest::RequestBuilder {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let request = daemon.request("POST /mcp").header("MCP-Protocol-Version", "2026-07-28").header("Mcp-Method", method);
    params["name"]
        .as_str()
        .into_iter()
        .fold(request, |request, name| request.header("Mcp-Name", name))
        .json(&rpc(1, method, params))
}

async fn events(request: reqwest::RequestBuilder) -> impl Stream<Item = String> + Unpin {
    request.send().await.unwrap().bytes_stream().eventsource().map(|event| event.unwrap().data)
}

#[tokio::test]
async fn every_revision_is_served_without_a_session() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    for version in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let hello = daemon.mcp("initialize", json!({ "protocolVersion": version, "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } })).await;
        assert_eq!(hello["result"]["protocolVersion"], version);
        has(&hello["result"]["instructions"], "wiki first");
        let call = rpc(2, "tools/call", json!({ "name": "resolve_time", "arguments": { "text": "tomorrow" } }));
        has(
            &Reply::to(daemon.request("POST /mcp").header("MCP-Protocol-Version", version).json(&call)).await.ok()["result"]
                ["content"][0]["text"],
            &day(1).to_string(),
        );
    }
    has(
        &Reply::to(modern(&daemon, "server/discover", json!({}))).await.ok()["result"]["supportedVersions"],
        "2026-07-28",
    );
    let list = Reply::to(modern(&daemon, "tools/list", json!({}))).await.ok();
    assert_eq!((&list["result"]["cacheScope"], &list["result"]["ttlMs"]), (&json!("private"), &json!(60_000)));
    assert_eq!(
        Reply::to(modern(&daemon, "tools/call", json!({ "name": "list_tasks" }))).await.ok()["result"]["structuredContent"],
        json!({ "tasks": [] })
    );
    let batch = json!([rpc(1, "ping", json!({})), { "jsonrpc": "2.0", "method": "notifications/initialized" }, rpc(2, "ping", json!({}))]);
    assert_eq!(Reply::to(daemon.request("POST /mcp").json(&batch)).await.ok().as_array().unwrap().len(), 2);
    assert_eq!(Reply::to(daemon.request("POST /mcp").body("{")).await.body["error"]["code"], -32700);
}

#[tokio::test]
async fn schemas_are_plain_and_the_list_is_small() {
    let home = Docmost::stand_in().await.home().await.with_events(&[]);
    let daemon = home.serve().await;
    // A person is offered the most.
    let person = home.person(&daemon, "ada@example.org", &[]).await;
    let mut tools = person.mcp("tools/list", json!({})).await["result"]["tools"].take();
    assert!(each(&tools, "name").len() >= 28);
    for tool in tools.as_array_mut().unwrap() {
        assert_eq!(tool.as_object_mut().unwrap().remove("outputSchema").unwrap()["type"], "object");
        assert!(tool["description"].as_str().unwrap().len() > 20 && tool["inputSchema"]["type"] == "object");
        assert!(
            tool["inputSchema"]["properties"]
                .as_object()
                .unwrap()
                .values()
                .all(|property| property["type"].is_string()),
            "{tool}"
        );
    }
    let text = tools.to_string();
    assert!(text.len() < 26_000, "{} bytes", text.len());
    assert!(["\"$ref\"", "\"anyOf\"", "\"oneOf\"", "\"format\"", "null"].iter().all(|word| !text.contains(word)));
}

#[tokio::test]
async fn a_bad_argument_is_a_tool_error_and_an_unknown_tool_a_protocol_error() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let bad = daemon.mcp("tools/call", json!({ "name": "create_task", "arguments": null })).await;
    assert_eq!(
        (&bad["result"]["isError"], &bad["result"]["content"][0]["text"]),
        (&json!(true), &json!("`title`: is required"))
    );
    has(
        &daemon.mcp("tools/call", json!({ "name": "create_tusk" })).await["error"]["message"],
        "did you mean `create_task`",
    );
}

#[tokio::test]
async fn a_results_text_and_structure_agree_whatever_it_holds() {
    let home = Home::new().await;
    let daemon = home.serve().await;
    let tricky = "\"content\":[] :null \\ é";
    let call = json!({ "jsonrpc": "2.0", "id": tricky, "method": "tools/call", "params": { "name": "create_task", "arguments": { "title": tricky } } });
    let reply = Reply::to(daemon.request("POST /mcp").json(&call)).await.ok();
    let text: Value = serde_json::from_str(reply["result"]["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(
        [&reply["id"], &text["title"], &text],
        [&json!(tricky), &json!(tricky), &reply["result"]["structuredContent"]]
    );
    assert!(text.get("due").is_none());
}

#[tokio::test]
async fn switches_hold_on_every_surface() {
    let home = Home::new()
        .await
        .with_events(&[])
        .with("ALMANAC_TOOLS__READ_ONLY", true)
        .with("ALMANAC_TOOLS__DISABLED", "list_events, list_tasks");
    let daemon = home.serve().await;
    let tools = daemon.mcp("tools/list", json!({})).await;
    let paths = Reply::to(daemon.request("GET /openapi.json")).await.text;
    for (tool, route, cause) in
        [("list_events", "GET /api/v1/events", "turned off"), ("create_task", "POST /api/v1/tasks", "read-only")]
    {
        assert!(!each(&tools["result"]["tools"], "name").contains(&tool) && !paths.contains(&format!("\"{tool}\"")));
        has(&daemon.mcp("tools/call", json!({ "name": tool })).await["result"]["content"], cause);
        Reply::to(daemon.request(route)).await.refused(403, cause);
        has(home.fail(&[&tool.replace('_', "-")]).await, cause);
    }
    daemon.get("/tasks.json").await.refused(403, "turned off");
    assert_eq!(each(&daemon.mcp("resources/list", json!({})).await["result"]["resources"], "name"), ["today"]);
    for uri in [UPCOMING, "almanac://habits"] {
        has(&daemon.mcp("resources/read", json!({ "uri": uri })).await["error"], "turned off");
    }
}

#[tokio::test]
async fn resources_and_prompts_are_served() {
    let home = Home::new().await.with_events(&["UID:a@b|SUMMARY:Review|DTSTART:20270104"]);
    let daemon = home.serve().await;
    daemon.send("POST", "/tasks", json!({ "title": "Stretch", "repeat": "daily", "area": "Health" })).await.ok();
    for (uri, part) in [
        ("calendar/today", "Stretch"),
        ("areas", "Health"),
        ("habits", "streak"),
        ("tasks/1", "Stretch"),
        ("events/a%40b", "Review"),
    ] {
        has(
            &daemon.mcp("resources/read", json!({ "uri": format!("almanac://{uri}") })).await["result"]["contents"][0]
                ["text"],
            part,
        );
    }
    assert_eq!(daemon.mcp("resources/read", json!({ "uri": "almanac://tasks/9" })).await["error"]["code"], -32002);
    assert_eq!(
        each(&daemon.mcp("resources/templates/list", json!({})).await["result"]["resourceTemplates"], "name"),
        ["event", "task"]
    );
    assert_eq!(
        each(&daemon.mcp("prompts/list", json!({})).await["result"]["prompts"], "name"),
        ["daily_briefing", "meeting_prep"]
    );
    has(
        &daemon.mcp("prompts/get", json!({ "name": "meeting_prep", "arguments": { "event": "Review" } })).await["result"]
            ["messages"],
        "Review",
    );
    has(&daemon.mcp("prompts/get", json!({ "name": "meeting_prep" })).await["error"], "`event`: is required");
}

#[tokio::test]
async fn subscribers_hear_of_a_change_on_sse_and_on_listen() {
    let home = Home::new().await.with_events(&[]);
    let daemon = home.serve().await;
    let mut old = events(daemon.request("GET /sse")).await;
    let endpoint = format!("POST {}", old.next().await.unwrap());
    assert_eq!(
        Reply::to(daemon.request(&endpoint).json(&rpc(7, "resources/subscribe", json!({ "uri": UPCOMING }))))
            .await
            .status,
        202
    );
    has(old.next().await.unwrap(), "\"id\":7,\"result\"");
    let mut new = events(modern(
        &daemon,
        "subscriptions/listen",
        json!({ "notifications": { "resourceSubscriptions": [UPCOMING] } }),
    ))
    .await;
    has(new.next().await.unwrap(), "acknowledged");

    let heard = async { [old.next().await.unwrap(), new.next().await.unwrap()] };
    let keep_changing = async {
        for version in 0.. {
            std::fs::write(home.path("feed.ics"), ics(&[&format!("SUMMARY:{version}|DTSTART:{}", day(1))])).unwrap();
            daemon.send("POST", "/feeds/refresh", json!({})).await.ok();
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
    };
    tokio::select! { heard = heard => heard.iter().for_each(|message| has(message, "notifications/resources/updated")), () = keep_changing => unreachable!() }
    Reply::to(daemon.request("POST /messages?sessionId=other").body("{}")).await.refused(404, "no such session");
}

#[tokio::test]
async fn stdio_answers_one_shots_and_exits() {
    let home = Home::new().await.with_events(&["SUMMARY:Review|DTSTART:20270104"]);
    let call =
        rpc(1, "tools/call", json!({ "name": "list_events", "arguments": { "from": "2027-01-04", "days": "3" } }));
    for (input, part) in [
        (r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}"#.to_owned(), "serverInfo"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#.to_owned(), "list_events"),
        (format!("\u{feff}{call}\r\n\r\n"), "Review"),
        (json!([call, rpc(2, "ping", json!({}))]).to_string(), "[{"),
        (rpc(1, "tools/call", json!({ "name": "list_tasks", "arguments": null })).to_string(), "\"isError\":false"),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/list","params":null}"#.to_owned(), "list_events"),
        ("nonsense".to_owned(), "-32700"),
        ("x".repeat(5 << 20), "request_bytes"),
    ] {
        let output = home.pipe(&["mcp"], &input).await;
        assert!(output.status.success());
        has(serde_json::from_slice::<Value>(&output.stdout).unwrap(), part);
    }
}

#[tokio::test]
async fn cancelling_one_request_of_a_batch_releases_the_others() {
    let wiki = crate::support::site::Site::start().await;
    wiki.set("/api/spaces", crate::support::site::HANG, &[], "");
    let home = Home::new().await.with("DOCMOST_BASE_URL", &wiki.url).with("DOCMOST_API_KEY", "key");
    let call = |id, name| json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": name } });
    let batch = json!([call(1, "docmost_list_spaces"), call(2, "list_tasks")]);
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    let output = home.pipe(&["mcp"], &format!("{batch}\n{cancel}\n")).await.stdout;
    let answers: Vec<Value> = serde_json::from_slice(&output).unwrap();
    assert_eq!(Vec::from_iter(answers.iter().map(|answer| &answer["id"])), [2]);
}

#[tokio::test]
async fn revoking_a_token_ends_its_open_stream() {
    let home = Home::new().await;
    let token = home.run(&["token", "create", "watcher"]).await;
    let mut daemon = home.serve().await;
    daemon.token = Some(token.trim().to_owned());
    let mut stream = daemon.request("GET /sse").send().await.unwrap();
    let greeting = String::from_utf8(stream.chunk().await.unwrap().unwrap().into()).unwrap();
    let endpoint = greeting.split("data: ").nth(1).unwrap().trim();
    let subscribe =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "resources/subscribe", "params": { "uri": "almanac://areas" } });
    daemon.request(&format!("POST {endpoint}")).json(&subscribe).send().await.unwrap();
    stream.chunk().await.unwrap();
    home.run(&["token", "revoke", "watcher"]).await;
    home.run(&["create-task", "Secret", "--area", "New"]).await;
    assert_eq!(stream.chunk().await.unwrap(), None);
}
