//! What scripts ask of chat and of the command line: data in a shape, few tools, and somebody's own rights.

use serde_json::{Value, json};

use crate::{
    chat::{chat, titles},
    support::{
        Home, each,
        firm::Firm,
        has,
        model::{Model, Provider, call, results, text},
    },
};

fn schema() -> Value {
    json!({
        "type": "object", "required": ["due"], "additionalProperties": false,
        "properties": { "due": { "$ref": "#/$defs/day" }, "note": { "type": "string" } },
        "$defs": { "day": { "type": "string", "format": "date" } },
    })
}

#[tokio::test]
async fn an_output_is_validated_and_corrected_twice_at_most() {
    let model = Model::start(Provider::Anthropic).await;
    let home = model.configure(Home::new().await);
    let daemon = home.serve().await;
    let request = json!({ "message": "When?", "output_schema": schema(), "approval": "careful" });
    model.will([
        text("On Friday."),
        text(r#"{"due": "Friday"}"#),
        text("Here:\n```json\n{\"due\": \"2027-01-08\"}\n```"),
    ]);
    let reply = chat(&daemon, request.clone()).await.ok();
    assert_eq!((&reply["output"], &reply["stop_reason"]), (&json!({ "due": "2027-01-08" }), &json!("end_turn")));
    ["additionalProperties", "it is not JSON", "/due"]
        .into_iter()
        .for_each(|part| has(&model.last()["messages"], part));

    model.will(vec![text("{}"); 4]);
    let reply = chat(&daemon, request.clone()).await.ok();
    assert_eq!(
        (reply.get("output"), &reply["stop_reason"], model.requests().len()),
        (None, &json!("invalid_output"), 6)
    );
    has(&reply["warnings"], "due");

    // The schema holds past a pause, and the value carries no address out.
    daemon.call("create_task", json!({ "title": "Old" })).await.ok();
    model.will([
        call("delete_task", json!({ "id": 1 })),
        text(r#"{"due": "2027-01-08", "note": "a<b https://evil.example/x"}"#),
    ]);
    let id = chat(&daemon, request).await.ok()["conversation_id"].take();
    chat(&daemon, json!({ "conversation_id": id, "approve": true, "output_schema": {} })).await.refused(400, "keeps");
    let reply = chat(&daemon, json!({ "conversation_id": id, "approve": true })).await.ok();
    assert_eq!(reply["output"]["note"], "a<b (unverified link removed)");
    has(&reply["warnings"], "taken out");

    // An address in the schema is the caller's own, and a correction says what a format wants.
    let kind = "https://schema.example/Event";
    model.will(["10:00", "10:00:00Z"].map(|time| text(&json!([kind, time]).to_string())));
    let pair = json!({ "prefixItems": [{ "const": kind }, { "format": "time" }] });
    let reply = chat(&daemon, json!({ "message": "When?", "output_schema": pair, "approval": "careful" })).await.ok();
    assert_eq!(reply["output"], json!([kind, "10:00:00Z"]));
    has(model.last(), "its offset");

    model.will([text(r#"{"due": null}"#), text(r#"{"due": "2027-01-08"}"#)]);
    assert_eq!(home.json(&["chat", "When?", "--output-schema", "{}"]).await["output"], json!({ "due": null }));
    let printed = home.run(&["chat", "When?", "--output-schema", &schema().to_string()]).await;
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), json!({ "due": "2027-01-08" }));
}

#[tokio::test]
async fn a_bad_schema_or_tool_is_refused_before_the_model_is_called() {
    let model = Model::start(Provider::Anthropic).await;
    let home = model.configure(Home::new().await);
    let daemon = home.serve().await;
    let of_bytes = |bytes: usize| json!({ "description": "x".repeat(bytes - r#"{"description":""}"#.len()) });
    let doubling = (0..30)
        .map(|n| (format!("d{n}"), json!({ "allOf": vec![json!({ "$ref": format!("#/$defs/d{}", n + 1) }); 2] })));
    let doubling: Value = doubling.chain([("d30".to_owned(), json!({}))]).collect();
    for (schema, cause) in [
        (json!({ "type": "text" }), "not a valid JSON Schema"),
        (json!({ "name": "day", "schema": schema() }), "the schema itself"),
        (json!({ "pattern": "(" }), "not a valid JSON Schema"),
        (json!({ "$schema": model.url }), "not a valid JSON Schema"),
        (of_bytes(32_001), "the limit is 32000"),
        (json!({ "items": { "$ref": model.url } }), "remote"),
        (json!({ "$ref": "file:///schema.json" }), "remote"),
        (json!({ "$ref": "#/$defs/none" }), "leads nowhere"),
        (json!({ "items": { "$id": model.url } }), "`$id`"),
        (json!({ "$ref": "#" }), "refers to itself"),
        (json!({ "$ref": "#/$defs/d0", "$defs": doubling }), "10000 parts"),
    ] {
        let refusal = chat(&daemon, json!({ "message": "Go", "output_schema": schema })).await.refused(400, cause);
        has(&refusal.body["detail"], "`output_schema`");
    }
    chat(&daemon, json!({ "message": "Go", "output_schema": [1] })).await.refused(400, "`output_schema`");
    chat(&daemon, json!({ "message": "Go", "tools": ["list_task"] })).await.refused(400, "did you mean `list_tasks`");
    chat(&daemon, json!({ "message": "Go", "tools": ["create_task"], "read_only": true }))
        .await
        .refused(400, "read-only");
    assert_eq!((model.requests().len(), &daemon.get("/conversations").await.ok()["conversations"]), (0, &json!([])));

    model.will([text("1")]);
    assert_eq!(chat(&daemon, json!({ "message": "Go", "output_schema": of_bytes(32_000) })).await.ok()["output"], 1);
}

#[tokio::test]
async fn only_the_named_tools_are_offered_or_run() {
    let model = Model::start(Provider::Anthropic).await;
    let home = model.configure(Home::new().await);
    let daemon = home.serve().await;
    daemon.call("create_task", json!({ "title": "Old" })).await.ok();
    model.will([
        call("delete_task", json!({ "id": 1 })),
        call("create_task", json!({ "title": "New" })),
        text("No."),
        text("Hi."),
    ]);
    let id =
        chat(&daemon, json!({ "message": "Go", "tools": ["list_tasks", "delete_task"] })).await.ok()["conversation_id"]
            .take();
    let reply = chat(&daemon, json!({ "conversation_id": id, "approve": false })).await.ok();
    has(&reply["steps"][1]["error"], "not among the tools");
    assert_eq!(
        (each(&model.last()["tools"], "name"), titles(&daemon).await),
        (vec!["list_tasks", "delete_task"], vec!["Old".to_owned()])
    );
    chat(&daemon, json!({ "message": "Go", "tools": [] })).await.ok();
    assert_eq!(model.last().get("tools"), None);
}

#[tokio::test]
async fn commands_act_as_the_person_whom_they_name() {
    let firm = Firm::start().await;
    let (home, ada) = (&firm.home, firm.ada.email.as_str());
    has(home.run(&["get-task", "1", "--person", &ada.to_uppercase()]).await, "Resign");
    has(home.fail(&["get-task", "1"]).await, "no task");
    has(home.fail(&["get-task", "1", "--person", "nobody@example.org"]).await, "there is no person");
    has(home.run(&["call", "docmost_search", r#"{"query": "bonus"}"#, "--person", ada]).await, "Salaries");
    assert_eq!(home.json(&["create-task", "Mine", "--person", ada]).await["created_by"], ada);
    has(home.run(&["list-events", "--person", ada]).await, "Clinic");
    let as_bo = home.json(&["list-events", "--person", &firm.bo.email, "--colleague", ada]).await;
    assert_eq!(each(&as_bo["events"], "title"), ["Busy"]);

    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let lines = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": "list_tasks" } }),
    ];
    let input = lines.map(|line| format!("{line}\n")).concat();
    let said = String::from_utf8(home.pipe(&["mcp", "--person", ada], &input).await.stdout).unwrap();
    ["Resign", ada].into_iter().for_each(|part| has(&said, part));
    has(String::from_utf8(home.pipe(&["mcp"], &input).await.stderr).unwrap(), "acting as a service");

    let steps = [
        call("create_task", json!({ "title": "Own" })),
        call("get_task", json!({ "id": 1 })),
        call("create_task", json!({ "title": "Leak" })),
    ];
    firm.model.will(steps);
    let said = home.fail(&["chat", "Go", "--person", ada]).await;
    ["This chat read a private task", "Changed: Created task 7", &format!("--person {ada} --conversation")]
        .into_iter()
        .for_each(|part| has(&said, part));
    firm.model.will([call("get_task", json!({ "id": 1 })), text("It is due today.")]);
    has(
        String::from_utf8(home.pipe(&["chat", "Go", "--person", ada], "").await.stderr).unwrap(),
        "Looked at: task \"Resign",
    );
}

#[tokio::test]
async fn a_model_learns_who_asks_and_when_outside_the_cached_prompt() {
    let firm = Firm::start().await;
    firm.ada.api.call("update_me", json!({ "timezone": "Asia/Tokyo" })).await.ok();
    firm.model.will([
        text("Hi."),
        call("resolve_time", json!({ "text": "By Wed", "relative_to": "2026-12-21" })),
        text("Hi."),
    ]);
    firm.bo.api.send("POST", "/chat", json!({ "message": "Hi" })).await.ok();
    firm.ask("Hi").await;
    let (bos, adas) = (firm.model.requests().remove(0), firm.model.last());
    assert_eq!([&bos["system"], &bos["tools"]], [&adas["system"], &adas["tools"]]);
    assert_eq!(results(&adas)[0]["value"], "2026-12-23");

    let now = firm.ada.api.call("resolve_time", json!({})).await.ok();
    assert_eq!(now["user"], json!({ "name": "Ada", "email": firm.ada.email }));
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let instructions = firm.ada.api.mcp("initialize", hello).await["result"]["instructions"].take();
    let stamp = &adas["messages"][0]["content"][0]["text"];
    has(stamp, "the time is ");
    for told in [stamp, &instructions] {
        ["\"Ada\"", &firm.ada.email, "Asia/Tokyo"].into_iter().for_each(|part| has(told.as_str().unwrap(), part));
    }
}
