//! What a reply says of the things that its answer could draw on.

use serde_json::{Value, json};

use crate::support::{
    each,
    firm::Firm,
    has,
    model::{Say, call, results, text},
};

#[tokio::test]
async fn sources_tell_a_grounded_answer_from_a_guess() {
    let firm = Firm::start().await;
    let kinds = |reply: &Value| each(&reply["sources"], "kind").join(" ");
    for (tool, arguments, want) in [
        ("resolve_time", json!({}), ""),
        ("create_task", json!({ "title": "New" }), ""),
        ("docmost_list_changes", json!({}), "page page"),
        ("docmost_get_page", json!({ "page_id": firm.salaries }), "page comment"),
        ("docmost_search", json!({ "query": "bonus" }), "page attachment"),
        ("docmost_get_attachment", json!({ "attachment_id": firm.file }), "attachment"),
        ("get_event_by_uid", json!({ "uid": "visit" }), "event"),
        ("get_task", json!({ "id": 3 }), "task"),
    ] {
        firm.model.will([call(tool, arguments), text("So it is."), text("As I said.")]);
        let reply = firm.ask("Go").await;
        assert_eq!(
            (kinds(&reply).as_str(), &reply["citations"], &reply["inferred"]),
            (want, &json!([]), &json!(true)),
            "{tool}"
        );
        assert!(each(&reply["sources"], "url").iter().all(|url| url.starts_with("http://127.0.0.1")));

        let id = reply["conversation_id"].as_str().unwrap();
        let next = firm.ada.api.send("POST", "/chat", json!({ "message": "Sure?", "conversation_id": id })).await.ok();
        let stored = firm.ada.api.get(&format!("/conversations/{id}")).await.ok();
        assert_eq!([&next["sources"], &stored["messages"][1]["sources"]], [&reply["sources"]; 2]);
    }

    for count in [94, 1] {
        firm.ada.api.call("create_tasks", json!({ "tasks": vec![json!({ "title": "More" }); count] })).await.ok();
        firm.model.will([call("list_tasks", json!({ "limit": 200 })), text("Many.")]);
        let reply = firm.ask("Go").await;
        assert_eq!(
            (reply["sources"].as_array().unwrap().len(), reply["more_sources"].as_u64()),
            (100, (count == 1).then_some(1))
        );
    }
}

#[tokio::test]
async fn the_model_is_spared_the_repeats_that_other_callers_keep() {
    let firm = Firm::start().await;
    let calls = [("docmost_search", json!({ "query": "badges" })), ("get_event_by_uid", json!({ "uid": "visit" }))];
    firm.model.will([
        Say::Calls(calls.iter().map(|(tool, arguments)| (*tool, arguments.to_string())).collect()),
        text("Done."),
    ]);
    firm.ask("Go").await;
    let shown = json!(results(&firm.model.last())).to_string();
    assert_eq!([shown.matches("Order badges").count(), shown.matches("Clinic").count()], [1, 1]);
    for ((tool, arguments), field) in calls.into_iter().zip(["snippet", "next_occurrences"]) {
        has(firm.ada.api.call(tool, arguments).await.ok(), field);
    }
}
