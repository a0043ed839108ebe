//! Any result as text for people: its lists as tables, and its other fields as lines.

use comfy_table::{ContentArrangement, Table};
use serde_json::{Map, Value};

use crate::text;

/// Columns that repeat another, or that only a script wants.
const HIDDEN: [&str; 12] = [
    "version",
    "start",
    "end",
    "all_day",
    "due",
    "description",
    "created_at",
    "event_uid",
    "uids",
    "age_seconds",
    "last_done",
    "undoable",
];

pub fn for_people(result: &Value) -> String {
    let (mut lines, mut blocks) = (String::new(), vec![]);
    for (name, value) in result.as_object().into_iter().flatten() {
        match value {
            Value::Array(rows) if rows.is_empty() => blocks.push(format!("No {name}.\n")),
            Value::Array(rows) if rows[0].is_object() => blocks.push(format!("{}:\n{}\n", label(name), table(rows))),
            Value::Object(_) if name != "organizer" => blocks.push(for_people(value)),
            Value::String(long) if matches!(name.as_str(), "content" | "description" | "text" | "diff") => {
                blocks.push(format!("{long}\n"))
            }
            Value::String(cursor) if name == "next_cursor" => {
                blocks.push(format!("There is more: add --cursor {cursor}\n"))
            }
            _ => lines += &format!("{:<13} {}\n", label(name) + ":", cell(value)),
        }
    }
    text::printable(&[lines].into_iter().chain(blocks).filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n"))
}

fn label(name: &str) -> String {
    name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect::<String>().replace('_', " ")
}

fn cell(value: &Value) -> String {
    match value {
        Value::String(text) => text::printable(text),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(", "),
        Value::Object(fields) => fields.values().map(cell).collect::<Vec<_>>().join(", "),
        Value::Number(number) => number.to_string(),
        Value::Null => String::new(),
    }
}

fn table(rows: &[Value]) -> String {
    let mut columns: Vec<&str> = vec![];
    for name in rows.iter().filter_map(Value::as_object).flat_map(Map::keys) {
        if !columns.contains(&name.as_str()) && !HIDDEN.contains(&name.as_str()) {
            columns.push(name);
        }
    }
    // An event reads best by its time, with its long uid last.
    columns.sort_by_key(|name| (*name == "uid", !(*name == "when" && rows[0].get("id").is_none())));
    let mut table = Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(columns.iter().map(|name| label(name).to_uppercase()));
    table.add_rows(rows.iter().map(|row| columns.iter().map(|name| cell(&row[name])).collect::<Vec<_>>()));
    table.trim_fmt()
}
