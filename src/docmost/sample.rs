//! The demo's wiki: a few pages in memory, which can be listed and read.

use serde_json::{Value, json};

use crate::error::{Error, Kind, Result};

pub fn read_only() -> Error {
    Kind::Unavailable.error("the demo's sample wiki can only be read; set DOCMOST_BASE_URL and run without --demo")
}

/// `pages` are in DocMost's form, and all in one space.
pub(super) fn answer(pages: &[Value], route: &str, body: &Value) -> Result<Value> {
    let list = |items: Vec<&Value>| Ok(json!({ "items": items, "meta": {} }));
    let find = |id: &Value| pages.iter().find(|page| page["id"] == *id || page["slugId"] == *id);
    let missing = || Kind::NotFound.error("`page_id`: the sample wiki has no such page");
    match route {
        "users/me" => Ok(json!({ "user": { "id": "sample", "email": "a reader of sample data" } })),
        "spaces" => list(pages.iter().take(1).map(|page| &page["space"]).collect()),
        "spaces/members" => list(vec![&json!({ "type": "group", "isDefault": true })]),
        "pages/recent" => list(pages.iter().collect()),
        "pages/sidebar-pages" => list(pages.iter().filter(|page| page["parentPageId"] == body["pageId"]).collect()),
        "pages/info" => find(&body["pageId"]).cloned().ok_or_else(missing),
        "pages/breadcrumbs" => {
            let mut path = Vec::from_iter(std::iter::successors(find(&body["pageId"]), |it| find(&it["parentPageId"])));
            path.reverse();
            Ok(json!(path))
        }
        "search" | "comments" | "pages/history" | "pages/backlinks" | "pages/attachments" => list(vec![]),
        "files/info" => Err(missing()),
        _ => Err(read_only()),
    }
}
