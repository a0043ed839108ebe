//! A turn's `output`: a value that satisfies the caller's JSON Schema.

use serde_json::{Map, Value};

use crate::{
    error::{Error, Result},
    text,
};

const LARGEST_SCHEMA: usize = 32_000;

/// With each reference written out. A few references can stand for more work than any answer is worth.
const MOST_PARTS: usize = 10_000;
const DEEPEST: usize = 100;

const MOST_FAULTS: usize = 5;

pub struct OutputSchema {
    json: String,
    validator: jsonschema::Validator,
}

fn refusal(problem: impl std::fmt::Display) -> Error {
    Error::field("output_schema", problem)
}

/// Follows every reference in `part`, and counts what it meets.
fn explore(root: &Value, part: &Value, depth: usize, count: &mut usize) -> Result<()> {
    *count += 1;
    if *count > MOST_PARTS || depth > DEEPEST {
        return Err(refusal(format!(
            "it refers to itself, or has over {MOST_PARTS} parts or {DEEPEST} levels with its references written out"
        )));
    }
    let inner: Vec<&Value> = match part {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => return Ok(()),
    };
    let moves_references = |name: &&str| part[*name].is_string() && (depth > 0 || *name != "$id");
    if let Some(name) = ["$id", "$dynamicRef", "$recursiveRef"].into_iter().find(moves_references) {
        return Err(refusal(format!("`{name}` is not taken there; use `$ref` with a place such as `#/$defs/item`")));
    }
    if let Some(reference) = part["$ref"].as_str() {
        let place =
            reference.strip_prefix('#').map(|place| percent_encoding::percent_decode_str(place).decode_utf8_lossy());
        let Some(target) = place.and_then(|place| root.pointer(&place)) else {
            let shown = text::quote(reference);
            return Err(refusal(format!(
                "the reference {shown} is remote or leads nowhere; use one such as `#/$defs/item`"
            )));
        };
        explore(root, target, depth + 1, count)?;
    }
    inner.into_iter().try_for_each(|part| explore(root, part, depth + 1, count))
}

/// The reply as JSON, or the one block of code in it, which models add unasked.
fn parse(reply: &str) -> serde_json::Result<Value> {
    serde_json::from_str(reply).or_else(|cause| match reply.split("```").collect::<Vec<_>>()[..] {
        [_, block, _] => serde_json::from_str(block.trim_start_matches("json")),
        _ => Err(cause),
    })
}

fn change_texts(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| change_texts(item, change)),
        Value::Object(fields) => {
            *fields = std::mem::take(fields).into_iter().map(|(name, field)| (change(&name), field)).collect();
            fields.values_mut().for_each(|field| change_texts(field, change));
        }
        _ => {}
    }
}

impl OutputSchema {
    pub fn new(schema: &Map<String, Value>) -> Result<Self> {
        let schema = Value::Object(schema.clone());
        let json = schema.to_string();
        if json.len() > LARGEST_SCHEMA {
            return Err(refusal(format!("it has {} bytes; the limit is {LARGEST_SCHEMA}", json.len())));
        }
        if schema["schema"].is_object() && schema.get("type").is_none() {
            return Err(refusal("give the schema itself, and not an object that has it under `schema`"));
        }
        explore(&schema, &schema, 0, &mut 0)?;
        let validator = jsonschema::options().should_validate_formats(true).build(&schema).map_err(|cause| {
            refusal(format!("it is not a valid JSON Schema: {}", text::clip(&cause.to_string(), 300)))
        })?;
        Ok(Self { json, validator })
    }

    /// What the model is told with the question.
    pub fn instruction(&self) -> String {
        format!(
            "[A program reads your final answer to this message. Use tools as usual, and then answer with nothing but \
             JSON that satisfies this JSON Schema: {}]",
            self.json
        )
    }

    /// The value in `reply` with `clean` applied to its texts, and whether that changed any. Or else what is wrong.
    pub fn read(&self, reply: &str, clean: impl Fn(&str) -> String) -> Result<(Value, bool), String> {
        let written = parse(reply).map_err(|cause| format!("it is not JSON ({cause})"))?;
        let mut value = written.clone();
        change_texts(&mut value, &clean);
        let describe = |fault: jsonschema::ValidationError<'_>| {
            text::clip(&format!("at \"{}\", {}", fault.instance_path(), fault.masked()), 300)
        };
        let mut faults: Vec<String> = self.validator.iter_errors(&value).take(MOST_FAULTS).map(describe).collect();
        let has_changed = value != written;
        if faults.is_empty() {
            return Ok((value, has_changed));
        }
        if faults.iter().any(|fault| fault.ends_with("time\"")) {
            faults.push("a time needs its seconds and its offset, as in 10:00:00+01:00".to_owned());
        }
        if has_changed {
            faults.push("addresses that neither the user nor a tool gave are taken out first".to_owned());
        }
        Err(faults.join("; "))
    }
}
