//! How much of a long conversation goes to the model again.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    chat::chat,
    support::{
        Daemon,
        docmost::Docmost,
        has,
        model::{Model, Provider, Say, call, results, text},
    },
};

/// A page of 90 KB, which ends in its title.
async fn long_page(daemon: &Daemon, title: &str) -> Value {
    let content =
        format!("{}End of {title}.", format!("{}\n\n", "Words and more words. ".repeat(41).trim()).repeat(100));
    daemon.call("docmost_create_page", json!({ "title": title, "content": content })).await.ok()["page_id"].take()
}

/// Reads each page to its end, and then answers.
fn reading(page_ids: &[Value]) -> Vec<Say> {
    let page_ids = page_ids.to_vec();
    let first = call("docmost_get_page", json!({ "page_id": page_ids[0] }));
    let go_on = move |request: &Value| {
        let last = results(request).pop().unwrap();
        let next = page_ids.iter().skip_while(|id| **id != last["page_id"]).nth(1);
        match (last.get("next_cursor"), next) {
            (Some(cursor), _) => call("docmost_get_page", json!({ "page_id": last["page_id"], "cursor": cursor })),
            (None, Some(id)) => call("docmost_get_page", json!({ "page_id": id })),
            (None, None) => text("Read."),
        }
    };
    vec![first, Say::Thinking(Arc::new(go_on))]
}

/// How many requests did not start with all of the one before.
fn cache_misses(requests: &[Value]) -> usize {
    let messages: Vec<&Vec<Value>> = requests.iter().map(|request| request["messages"].as_array().unwrap()).collect();
    messages.windows(2).filter(|pair| !pair[1].starts_with(pair[0])).count()
}

#[tokio::test]
async fn old_pages_become_notes_and_are_not_overwritten_from_memory() {
    let (wiki, model) = (Docmost::stand_in().await, Model::start(Provider::Anthropic).await);
    let home = model.configure(wiki.home().await);
    let daemon = home.serve().await;
    let (mut id, mut page_id) = (Value::Null, Value::Null);
    for title in ["One", "Two", "Three"] {
        page_id = long_page(&daemon, title).await;
        model.will(reading(std::slice::from_ref(&page_id)));
        let reply = chat(&daemon, json!({ "message": "Read it", "conversation_id": id })).await.ok();
        assert_eq!(reply.get("warnings"), None);
        id = reply["conversation_id"].clone();
    }
    let whole: String = results(&model.last()).iter().filter_map(|result| result["content"].as_str()).collect();
    assert!(whole.len() > 90_000 && whole.len() < 91_000 && whole.ends_with("End of Three."), "{}", whole.len());
    has(&results(&model.last())[0], "call docmost_get_page with the same arguments");
    let requests = model.requests();
    let bytes: usize = requests.iter().map(|request| request.to_string().len()).sum();
    assert!(bytes < 700_000 && cache_misses(&requests) == 2, "{bytes} bytes");

    model.will([
        call("docmost_update_page", json!({ "page_id": page_id, "mode": "replace", "content": "Short" })),
        text("No."),
    ]);
    let reply =
        chat(&daemon, json!({ "message": "Tidy it", "conversation_id": id, "allow_destructive": true })).await.ok();
    has(&reply["steps"][0]["error"], "would erase the rest");
}

#[tokio::test]
async fn a_turn_that_reads_too_much_is_cut_seldom_and_says_so() {
    let (wiki, model) = (Docmost::stand_in().await, Model::start(Provider::Anthropic).await);
    let home = model.configure(wiki.home().await);
    let daemon = home.serve().await;
    let mut page_ids = vec![];
    for title in ["One", "Two", "Three", "Four", "Five"] {
        page_ids.push(long_page(&daemon, title).await);
    }
    model.will([text("Hello.")].into_iter().chain(reading(&page_ids)));
    let id = chat(&daemon, json!({ "message": "Remember me" })).await.ok()["conversation_id"].take();
    let reply = chat(&daemon, json!({ "message": "Read them", "conversation_id": id })).await.ok();
    has(&reply["warnings"], "read more than the model can hold");
    has(model.last(), "Remember me");
    assert_eq!((&reply["answer"], cache_misses(&model.requests())), (&json!("Read."), 1));
}
