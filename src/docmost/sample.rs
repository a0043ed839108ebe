//! The demo's wiki: a few pages in memory, which can be listed and read.

use serde_json::{Value, json};

use crate::error::{Error, Kind, Result};

/// A sample person. Their id is their API key too.
pub struct Member {
    pub id: &'static str,
    pub name: &'static str,
    pub email: &'static str,
}

pub const LEAD: Member =
    Member { id: "00000000-0000-0000-0001-000000000001", name: "Product lead (sample)", email: "lead@example.org" };
pub const DESIGNER: Member =
    Member { id: "00000000-0000-0000-0001-000000000002", name: "Designer (sample)", email: "designer@example.org" };
pub const ENGINEER: Member =
    Member { id: "00000000-0000-0000-0001-000000000003", name: "Engineer (sample)", email: "engineer@example.org" };
pub const MEMBERS: [Member; 3] = [LEAD, DESIGNER, ENGINEER];

pub fn read_only() -> Error {
    Kind::Unavailable.error("the demo's sample wiki can only be read; set DOCMOST_BASE_URL and run without --demo")
}

/// `pages` are in DocMost's form, and all in one space.
pub(super) fn answer(pages: &[Value], api_key: Option<&str>, route: &str, body: &Value) -> Result<Value> {
    let list = |items: Vec<&Value>| Ok(json!({ "items": items, "meta": {} }));
    let find = |id: &Value| pages.iter().find(|page| page["id"] == *id || page["slugId"] == *id);
    let missing = || Kind::NotFound.error("`page_id`: the sample wiki has no such page");
    let members = MEMBERS.map(|Member { id, name, email }| json!({ "id": id, "name": name, "email": email }));
    match route {
        "users/me" => {
            let reader = json!({ "id": "sample", "email": "a reader of sample data" });
            Ok(json!({ "user": members.iter().find(|member| member["id"].as_str() == api_key).unwrap_or(&reader) }))
        }
        "workspace/members" => list(members.iter().collect()),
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
        "search" | "notifications" | "comments" | "pages/history" | "pages/backlinks" | "pages/attachments" => {
            list(vec![])
        }
        "files/info" => Err(missing()),
        _ => Err(read_only()),
    }
}
