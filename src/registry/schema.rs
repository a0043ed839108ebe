//! JSON Schemas that survive real clients: inline, with one plain type for each property.

use schemars::{JsonSchema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Map, Value};

pub type Schema = Map<String, Value>;

pub fn of<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    let generator = settings.with_transform(RecursiveTransform(simplify)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>().as_object_mut().map(std::mem::take).unwrap_or_default();
    // Some model APIs refuse an object without properties.
    schema.entry("properties").or_insert_with(|| Map::new().into());
    schema
}

/// Null is never a value here: in arguments it means "not given", and results leave it out.
fn simplify(schema: &mut schemars::Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    if let Some(Value::Array(choices)) = schema.shift_remove("anyOf") {
        let own = choices.into_iter().find(|choice| choice["type"] != "null");
        for (key, value) in own.as_ref().and_then(Value::as_object).into_iter().flatten() {
            schema.entry(key).or_insert_with(|| value.clone());
        }
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema["type"] = types.iter().find(|kind| *kind != "null").cloned().unwrap_or_default();
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = crate::text::one_line(description);
    }
    let is_empty = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    schema.retain(|key, value| !(matches!(key.as_str(), "format" | "title") || key == "default" && is_empty(value)));
}

pub fn properties(schema: &Schema) -> impl Iterator<Item = (&String, &Value)> {
    schema.get("properties").and_then(Value::as_object).into_iter().flatten()
}

pub fn required(schema: &Schema) -> impl Iterator<Item = &str> {
    schema.get("required").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

/// The values that a property, or each item of it, may take.
pub fn choices(property: &Value) -> Vec<&str> {
    let values = property["enum"].as_array().or(property["items"]["enum"].as_array());
    values.into_iter().flatten().filter_map(Value::as_str).collect()
}
