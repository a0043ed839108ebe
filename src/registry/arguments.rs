//! Checks arguments against their schema, and mends what clients and query strings do to them.

use serde_json::{Map, Value};

use super::schema::{self, Schema};
use crate::{
    error::{Error, Kind, Result},
    text,
};

/// The limit on text that states none of its own.
const LONGEST_TEXT: u64 = 2000;

fn fields(arguments: Value) -> Result<Map<String, Value>> {
    match arguments {
        Value::Object(fields) => Ok(fields),
        Value::Null => Ok(Map::new()),
        _ => Err(Kind::Invalid.error("the arguments must be a JSON object")),
    }
}

/// A schema that is marked `writeOnly` holds secrets, so its errors never repeat a value.
pub fn prepare(schema: &Schema, arguments: Value) -> Result<Value> {
    let (mut prepared, are_secret) = (Map::new(), schema.contains_key("writeOnly"));
    for (name, value) in fields(arguments)? {
        let Some(property) = schema.get("properties").and_then(|properties| properties.get(&name)) else {
            let hint = text::suggest(&name, schema::properties(schema).map(|(name, _)| name.as_str()));
            return Err(Error::field(&text::clip(&name, 80), format!("there is no such argument; {hint}")));
        };
        // Forms and models send "" for what they leave out. A property that states a least length means it.
        if value.is_null() || value == "" && property["minLength"].is_null() {
            continue;
        }
        let mut value = coerce(property, value);
        check(property, &value, are_secret).map_err(|problem| Error::field(&name, problem))?;
        if let (Value::Array(items), Value::Object(item_schema)) = (&mut value, &property["items"])
            && item_schema["type"] == "object"
        {
            for (at, item) in items.iter_mut().enumerate() {
                *item = prepare(item_schema, item.take()).map_err(|error| error.in_item(&name, at))?;
            }
        }
        prepared.insert(name, value);
    }
    match schema::required(schema).find(|name| !prepared.contains_key(*name)) {
        Some(missing) => {
            let hint = schema["properties"][missing]["description"]
                .as_str()
                .map(|hint| format!(". {hint}"))
                .unwrap_or_default();
            Err(Error::field(missing, format!("is required{hint}")))
        }
        None => Ok(prepared.into()),
    }
}

/// Another server judges its own arguments, so these are only mended.
pub fn prepare_foreign(schema: &Schema, arguments: Value) -> Result<Value> {
    let property =
        |name: &str| schema.get("properties").and_then(|properties| properties.get(name)).unwrap_or(&Value::Null);
    Ok(fields(arguments)?.into_iter().map(|(name, value)| (name.clone(), coerce(property(&name), value))).collect())
}

fn coerce(property: &Value, value: Value) -> Value {
    match (property["type"].as_str(), value) {
        (Some("integer" | "number" | "boolean" | "object"), Value::String(text)) => {
            match serde_json::from_str::<Value>(&text).or_else(|_| serde_json::from_str(&text.to_lowercase())) {
                Ok(parsed) if !parsed.is_string() && !parsed.is_null() => coerce(property, parsed),
                _ => text.into(),
            }
        }
        (Some("integer"), Value::Number(number)) => {
            match number.as_f64().filter(|float| number.is_f64() && float.fract() == 0.0 && float.abs() < 1e15) {
                Some(whole) => (whole as i64).into(),
                None => number.into(),
            }
        }
        (Some("string"), Value::Number(number)) => number.to_string().into(),
        (Some("string"), Value::String(text)) if property["enum"].is_array() => {
            let spelled = text.trim().to_lowercase().replace([' ', '-'], "_");
            schema::choices(property).into_iter().find(|choice| *choice == spelled).unwrap_or(&text).into()
        }
        (Some("array"), Value::String(text)) => {
            let items = serde_json::from_str(&text)
                .unwrap_or_else(|_| text.split(',').filter_map(text::non_empty).map(Value::from).collect::<Vec<_>>());
            coerce(property, items.into())
        }
        (Some("array"), Value::Array(items)) => {
            items.into_iter().map(|item| coerce(&property["items"], item)).collect()
        }
        (_, value) => value,
    }
}

fn check(property: &Value, value: &Value, is_secret: bool) -> Result<(), String> {
    let expected = |what: &str| match is_secret {
        true => Err(format!("expected {what}")),
        false => Err(format!("expected {what}, not {}", text::clip(&value.to_string(), 80))),
    };
    match (property["type"].as_str(), value) {
        (Some("string"), _) if property["enum"].is_array() => match schema::choices(property) {
            choices if choices.iter().any(|choice| value == choice) => Ok(()),
            choices => expected(&format!("one of {}", choices.join(", "))),
        },
        (Some("string"), Value::String(text)) => {
            match (text.chars().count() as u64, property["maxLength"].as_u64().unwrap_or(LONGEST_TEXT)) {
                (length, most) if length > most => Err(format!("is {length} characters long; the limit is {most}")),
                (length, _) if property["minLength"].as_u64().is_some_and(|least| length < least) => {
                    Err("must not be empty".to_owned())
                }
                _ => Ok(()),
            }
        }
        (Some("string"), _) => expected("text"),
        (Some("integer"), _) => match (value.as_i64(), property["minimum"].as_i64(), property["maximum"].as_i64()) {
            (Some(number), least, most)
                if least.is_none_or(|least| number >= least) && most.is_none_or(|most| number <= most) =>
            {
                Ok(())
            }
            (_, Some(least), Some(most)) => expected(&format!("a whole number from {least} to {most}")),
            (_, Some(least), None) => expected(&format!("a whole number from {least} up")),
            _ => expected("a whole number"),
        },
        (Some("boolean"), _) if !value.is_boolean() => expected("true or false"),
        (Some("object"), _) if !value.is_object() => expected("a JSON object"),
        (Some("array"), Value::Array(items)) if items.len() <= 100 => {
            items.iter().try_for_each(|item| check(&property["items"], item, is_secret))
        }
        (Some("array"), _) => expected("a list of at most 100 items"),
        _ => Ok(()),
    }
}
