//! The rules and the events of OpenAI's Responses API.

use serde_json::{Value, json};

use super::model::require;

pub fn check(body: &Value) -> Result<(), &'static str> {
    require(body["messages"].is_null() && body["max_tokens"].is_null(), "a field is one of chat completions")?;
    require(body["store"] == false, "this account keeps nothing")?;
    // A strict tool, which is the default, must require every argument.
    let is_a_tool = |tool: &Value| tool["name"].is_string() && tool["strict"] == false;
    require(body["tools"].as_array().into_iter().flatten().all(is_a_tool), "a tool's schema is invalid")?;
    let (input, mut open) = (body["input"].as_array().unwrap(), vec![]);
    for (at, item) in input.iter().enumerate() {
        require(item["id"].is_null(), "Items are not persisted when `store` is set to false.")?;
        match item["type"].as_str().unwrap() {
            "reasoning" => {
                let leads_on = |next: &Value| next["type"] == "function_call" || next["role"] == "assistant";
                require(input.get(at + 1).is_some_and(leads_on), "reasoning lacks its required following item")?;
                require(
                    item["encrypted_content"] == "c2VhbGVk" && item["summary"].is_array(),
                    "reasoning is not whole",
                )?;
            }
            "function_call" => open.push(&item["call_id"]),
            "function_call_output" => {
                open.remove(open.iter().position(|id| **id == item["call_id"]).ok_or("an output answers no call")?);
            }
            _ if item["role"] == "assistant" => require(item["content"][0]["type"] == "output_text", "a wrong part")?,
            _ => require(open.is_empty(), "No tool output found for function call.")?,
        }
    }
    require(open.is_empty(), "No tool output found for function call.")
}

pub fn failure() -> Vec<Value> {
    let error = json!({ "code": "server_error", "message": "Overloaded" });
    vec![json!({ "type": "response.failed", "response": { "status": "failed", "error": error } })]
}

pub fn events(text: &[String], calls: &[(&str, String)], is_truncated: bool) -> Vec<Value> {
    let done = |item: Value| json!({ "type": "response.output_item.done", "item": item });
    let mut events = vec![
        json!({ "type": "response.created", "response": { "status": "in_progress", "error": null } }),
        done(json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk" })),
    ];
    events.extend(text.iter().map(|piece| json!({ "type": "response.output_text.delta", "delta": piece })));
    if !text.is_empty() {
        let phase = if calls.is_empty() { "final_answer" } else { "commentary" };
        let content = json!([{ "type": "output_text", "text": text.concat() }]);
        events.push(done(
            json!({ "type": "message", "id": "msg_1", "role": "assistant", "phase": phase, "content": content }),
        ));
    }
    for (name, arguments) in calls {
        let id = format!("call_{}", uuid::Uuid::new_v4().simple());
        events.push(json!({ "type": "response.function_call_arguments.delta", "item_id": "fc_1", "delta": arguments }));
        events.push(done(
            json!({ "type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": arguments }),
        ));
    }
    let usage = json!({ "input_tokens": 100, "output_tokens": 10, "input_tokens_details": { "cached_tokens": 0 } });
    let (status, why) = if is_truncated {
        ("incomplete", json!({ "reason": "max_output_tokens" }))
    } else {
        ("completed", Value::Null)
    };
    let response = json!({ "status": status, "incomplete_details": why, "usage": usage, "error": null });
    events.push(json!({ "type": format!("response.{status}"), "response": response }));
    events
}
