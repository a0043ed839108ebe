//! `docs/tools.md`, made from the registry.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    http,
    registry::{Effect, Operation, Part, Tool, schema},
};

const HEAD: &str = "# Tools

Made by `almanac reference > docs/tools.md`; a test fails when this page is out of date.

Each tool is an MCP tool, a REST route, a subcommand (its name with hyphens) and a tool of the chat agent.
Text arguments hold at most 2,000 characters unless a limit is given. Results leave out empty fields.
";

const ROUTES_HEAD: &str = "
## Routes that are not tools

No model is offered these. `/openapi.json` gives their arguments and results.

| route | job |
| --- | --- |
";

pub fn markdown(catalog: &[Arc<Tool>]) -> String {
    let mut page = HEAD.to_owned();
    for tool in catalog {
        let effect = match tool.effect {
            Effect::Read => "Reads",
            Effect::Write => "Writes",
            Effect::Destructive => "Destructive",
        };
        let needs = match tool.part {
            Part::Core => "",
            Part::Calendar => " Needs a feed, or people.",
            Part::Personal => " For people only.",
            Part::Wiki => " Needs DocMost.",
        };
        let route = tool.route.map(|(method, path)| format!("`{method} /api/v1{path}`. ")).unwrap_or_default();
        page += &format!("\n## {}\n\n{}\n\n{route}{effect}.{needs}\n", tool.name, tool.description);
        let row = |(name, property): (&String, &Value)| {
            let required =
                if schema::required(&tool.input).any(|required| required == name) { ", required" } else { "" };
            format!(
                "| `{name}` | {}{required} | {} |\n",
                kind(property),
                property["description"].as_str().unwrap_or_default()
            )
        };
        let rows: String = schema::properties(&tool.input).map(row).collect();
        page.extend(
            (!rows.is_empty()).then(|| format!("\n| argument | type | meaning |\n| --- | --- | --- |\n{rows}")),
        );
        page.extend(
            tool.output().map(|output| format!("\nResult: {}.\n", fields(&Value::Object((**output).clone()), true))),
        );
    }
    page + ROUTES_HEAD + &http::operations().filter_map(route_row).collect::<String>()
}

fn route_row(operation: &Operation) -> Option<String> {
    let (method, path) = operation.route?;
    Some(format!("| `{method} /api/v1{path}` | {} |\n", operation.description))
}

fn kind(property: &Value) -> String {
    let name = property["type"].as_str().unwrap_or_default();
    let choices = schema::choices(property);
    match (property["minimum"].as_i64().zip(property["maximum"].as_i64()), property["maxLength"].as_u64()) {
        _ if !choices.is_empty() => {
            format!("{}`{}`", if name == "array" { "list of " } else { "" }, choices.join("`, `"))
        }
        (Some((least, most)), _) => format!("{name}, {least} to {most}"),
        (_, Some(most)) => format!("{name}, up to {most} characters"),
        _ => name.to_owned(),
    }
}

/// An object's fields, with those of its lists' items where `deep`.
fn fields(object: &Value, deep: bool) -> String {
    let field = |(name, property): (&String, &Value)| match fields(&property["items"], false) {
        inner if deep && !inner.is_empty() => format!("`{name}` ({inner})"),
        _ => format!("`{name}`"),
    };
    object["properties"].as_object().into_iter().flatten().map(field).collect::<Vec<_>>().join(", ")
}
