//! A stand-in for DocMost 0.95, traps included: accounts, spaces and pages.

use axum::{
    Json,
    http::{StatusCode, request::Parts},
    response::{Html, IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{EMAIL, PASSWORD, SPACE};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Well,
    /// A proxy answers with its own error page.
    Down,
    Mfa,
    /// Before 0.25: content is ignored, lists are numbered, and search gives a bare array.
    Old,
    /// Up to 0.95.0: there are no footnotes.
    WithoutFootnotes,
    /// So old that deleting is for good.
    Trashless,
    /// Updates are made and never answered.
    Silent,
    /// Updates are neither made nor answered.
    Stuck,
}

#[derive(Default)]
pub struct State {
    /// The first is the admin.
    pub users: Vec<Value>,
    /// Each with the ids of its `members`. The first is open to everybody.
    pub(super) spaces: Vec<Value>,
    /// The user whose request is being answered.
    pub(super) me: Value,
    /// Users and the spaces that they were taken out of. DocMost goes on serving those pages for some seconds.
    cached_roles: Vec<[Value; 2]>,
    pub mood: Mood,
    pub pages: Vec<Value>,
    pub forbidden: Vec<String>,
    /// Public links.
    pub(super) shared: Vec<Value>,
    /// Each with the ids of its `members`.
    pub(super) groups: Vec<Value>,
    /// Pages that are listed, but that fail to load.
    pub broken: Vec<String>,
    /// Sessions, each with its user.
    pub tokens: Vec<(String, Value)>,
    /// Past this size it keeps the start of a file, and past that one its proxy refuses the upload.
    pub file_limit: Option<usize>,
    pub proxy_limit: Option<usize>,
    pub calls: Vec<(String, Value)>,
    pub(super) around: super::around::Around,
    /// Milliseconds since the tests' beginning.
    pub clock: i64,
}

pub(super) type Answer = Result<Value, (u16, Value)>;

pub(super) fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

fn text_of(node: &Value) -> String {
    node["text"].as_str().map_or_else(
        || node["content"].as_array().into_iter().flatten().map(text_of).collect::<Vec<_>>().join(" "),
        str::to_owned,
    )
}

/// As DocMost stores content: with defaults filled in, and without kinds that it does not know.
fn stored(mut node: Value) -> Value {
    if node["text"].is_null() {
        node["attrs"]["dir"] = "auto".into();
    }
    if let Some(content) = node.get_mut("content").and_then(Value::as_array_mut) {
        *content = content.drain(..).filter(|child| child["type"] != "nonsense").map(stored).collect();
    }
    node
}

impl State {
    pub(super) fn new() -> Self {
        let space = json!({ "id": SPACE, "name": "General", "slug": "general", "description": "" });
        let everyone = json!({ "id": new_id(), "type": "group", "name": "Everyone", "isDefault": true });
        let mut state = Self { spaces: vec![space], groups: vec![everyone], ..Self::default() };
        state.add_user("Bot", EMAIL);
        state
    }

    /// Gives their session.
    pub(super) fn add_user(&mut self, name: &str, email: &str) -> String {
        let user = json!({ "id": new_id(), "name": name, "email": email });
        self.users.push(user.clone());
        self.start_session(user)
    }

    fn start_session(&mut self, user: Value) -> String {
        let token = format!("session-{}", new_id());
        self.tokens.push((token.clone(), user));
        token
    }

    /// A space that the caller is in.
    pub(super) fn space(&self, id: &Value) -> Option<&Value> {
        let has_me = |circle: &Value| circle["members"].as_array().is_none_or(|ids| ids.contains(&self.me["id"]));
        let is_member = |space: &Value| has_me(space) || self.groups_of(space).any(has_me);
        self.spaces.iter().find(|space| space["id"] == *id && is_member(space))
    }

    pub(super) fn groups_of<'a>(&'a self, space: &'a Value) -> impl Iterator<Item = &'a Value> {
        self.groups.iter().filter(|group| space["members"].as_array().is_some_and(|ids| ids.contains(&group["id"])))
    }

    fn members(&mut self, body: &Value) -> &mut Vec<Value> {
        self.spaces.iter_mut().find(|space| space["id"] == body["spaceId"]).unwrap()["members"].as_array_mut().unwrap()
    }

    pub fn count(&self, route: &str) -> usize {
        self.calls.iter().filter(|call| call.0 == route).count()
    }

    pub(super) fn tick(&mut self) -> Value {
        self.clock += 1;
        let beginning: jiff::Timestamp = crate::support::BEGINNING.parse().unwrap();
        format!("{:.3}", beginning + jiff::SignedDuration::from_millis(self.clock)).into()
    }

    pub(super) fn find(&self, id: &Value) -> Result<usize, (u16, Value)> {
        let at = self
            .pages
            .iter()
            .position(|page| page["id"] == *id || page["slugId"] == *id)
            .ok_or((404, "Page not found".into()))?;
        let is_remembered = self.cached_roles.contains(&[self.me["id"].clone(), self.pages[at]["spaceId"].clone()]);
        if is_remembered || self.may_read(&self.pages[at]) { Ok(at) } else { Err((403, "Forbidden".into())) }
    }

    fn may_read(&self, page: &Value) -> bool {
        let is_in_reach = page["spaceId"].is_null() || self.space(&page["spaceId"]).is_some();
        is_in_reach && self.forbidden.iter().all(|id| page["id"] != *id)
    }

    pub(super) fn live(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.pages.iter().filter(|page| page["deletedAt"].is_null())
    }

    /// Permissions are applied after the limit.
    pub(super) fn list(&self, all: Vec<&Value>, body: &Value) -> Answer {
        let limit = body["limit"].as_u64().unwrap_or(20) as usize;
        if limit > 100 {
            return Err((400, json!(["limit must not be greater than 100"])));
        }
        let numbered = (body["page"].as_u64().unwrap_or(1) as usize - 1) * limit;
        let from = if self.mood == Mood::Old {
            numbered
        } else {
            body["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap_or(0))
        };
        let brief = |page: &&Value| {
            let mut page = (*page).clone();
            page.as_object_mut().unwrap().remove("content");
            page["hasChildren"] =
                self.live().any(|child| child["parentPageId"] == page["id"] && self.may_read(child)).into();
            page
        };
        let items: Vec<Value> =
            all.iter().skip(from).take(limit).filter(|page| self.may_read(page)).map(brief).collect();
        let has_next = from + limit < all.len();
        Ok(
            json!({ "items": items, "meta": { "hasNextPage": has_next, "nextCursor": (has_next && self.mood != Mood::Old).then(|| (from + limit).to_string()) } }),
        )
    }

    /// As DocMost lists them: its cursor is the last page's time, so the rest of those with that time are skipped.
    fn recent(&self, body: &Value) -> Answer {
        let is_older =
            |page: &&Value| body["cursor"].as_str().is_none_or(|at| page["updatedAt"].as_str().unwrap() < at);
        let mut all: Vec<&Value> = self.live().filter(is_older).collect();
        all.sort_by_key(|page| std::cmp::Reverse(page["updatedAt"].as_str()));
        let last = all.get(body["limit"].as_u64().unwrap_or(20) as usize - 1).map(|page| page["updatedAt"].clone());
        let mut listed = self.list(all, body)?;
        if listed["meta"]["nextCursor"].is_string() {
            listed["meta"]["nextCursor"] = last.unwrap();
        }
        Ok(listed)
    }

    /// Both ways, it takes all descendants along, whoever may see them.
    fn set_trashed(&mut self, at: usize, when: &Value) {
        if when.is_null() || self.pages[at]["deletedAt"].is_null() {
            self.pages[at]["deletedAt"] = when.clone();
            self.pages[at]["deletedById"] = if when.is_null() { Value::Null } else { self.me["id"].clone() };
        }
        for child in 0..self.pages.len() {
            if self.pages[child]["parentPageId"] == self.pages[at]["id"] {
                self.set_trashed(child, when);
            }
        }
    }

    /// Copies a page and its descendants, all with one time. Gives the copy.
    fn duplicate(&mut self, mut page: Value, parent: &Value, when: &Value) -> Value {
        let children: Vec<Value> = self.live().filter(|child| child["parentPageId"] == page["id"]).cloned().collect();
        let id = uuid::Uuid::new_v4();
        (page["id"], page["slugId"]) = (id.to_string().into(), id.simple().to_string()[..10].into());
        (page["parentPageId"], page["updatedAt"]) = (parent.clone(), when.clone());
        self.pages.push(page.clone());
        for child in children {
            self.duplicate(child, &page["id"], when);
        }
        page
    }

    fn write(&mut self, at: usize, body: &Value, operation: &str) {
        self.pages[at]["updatedAt"] = self.tick();
        self.pages[at]["lastUpdatedById"] = self.me["id"].clone();
        self.pages[at]["lastUpdatedBy"] = json!({ "id": self.me["id"], "name": self.me["name"] });
        if body["title"].is_string() {
            self.pages[at]["title"] = body["title"].clone();
        }
        if body["content"].is_object() && self.mood != Mood::Old {
            let blocks = |doc: &Value| doc["content"].as_array().cloned().unwrap_or_default();
            let (old, new) = (blocks(&self.pages[at]["content"]), blocks(&body["content"]));
            let all = match operation {
                "append" => [old, new].concat(),
                "prepend" => [new, old].concat(),
                _ => new,
            };
            let all = if self.mood == Mood::WithoutFootnotes { without_footnotes(all) } else { all };
            self.pages[at]["content"] = stored(json!({ "type": "doc", "content": all }));
        }
    }

    fn route(&mut self, route: &str, body: &Value) -> Answer {
        match route {
            "users/me" => Ok(json!({ "user": self.me })),
            "users/update" => {
                let me = self.me["id"].clone();
                let sessions = self.tokens.iter_mut().map(|(_, user)| user);
                for user in self.users.iter_mut().chain(sessions).filter(|user| user["id"] == me) {
                    user["email"] = body["email"].clone();
                }
                Ok(Value::Null)
            }
            "workspace/members/deactivate" | "workspace/members/activate" | "workspace/members/delete" => {
                let at = self.users.iter().position(|user| user["id"] == body["userId"]).unwrap();
                self.tokens.retain(|(_, user)| user["id"] != body["userId"]);
                match route.rsplit('/').next() {
                    Some("delete") => drop(self.users.remove(at)),
                    Some("activate") => self.users[at]["deactivatedAt"] = Value::Null,
                    _ => self.users[at]["deactivatedAt"] = self.tick(),
                }
                Ok(Value::Null)
            }
            "spaces" => self.list(self.spaces.iter().filter_map(|space| self.space(&space["id"])).collect(), body),
            "spaces/create" => {
                let members = [&self.me["id"]];
                let space = json!({ "id": new_id(), "name": body["name"], "slug": body["slug"], "members": members });
                self.spaces.push(space.clone());
                Ok(space)
            }
            "spaces/members/add" => {
                let ids = ["userIds", "groupIds"].into_iter().flat_map(|field| body[field].as_array().unwrap().clone());
                self.members(body).extend(ids);
                Ok(Value::Null)
            }
            "spaces/members/remove" => {
                self.members(body).retain(|id| *id != body["userId"]);
                self.cached_roles.push([body["userId"].clone(), body["spaceId"].clone()]);
                Ok(Value::Null)
            }
            "pages/sidebar-pages" | "search"
                if body["spaceId"].is_string() && self.space(&body["spaceId"]).is_none() =>
            {
                Err((404, "Space permissions not found".into()))
            }
            "pages/restore" if self.mood == Mood::Trashless => Err((404, "Cannot POST /api/pages/restore".into())),
            "pages/recent" => self.recent(body),
            "pages/duplicate" => {
                let (page, when) = (self.pages[self.find(&body["pageId"])?].clone(), self.tick());
                Ok(self.duplicate(page.clone(), &page["parentPageId"], &when))
            }
            "pages/trash" => {
                let is_top = |page: &&Value| {
                    page["parentPageId"].is_null() || self.live().any(|parent| parent["id"] == page["parentPageId"])
                };
                self.list(self.pages.iter().filter(|page| !page["deletedAt"].is_null()).filter(is_top).collect(), body)
            }
            "pages/sidebar-pages" => {
                let is_there = |page: &&Value| {
                    page["parentPageId"] == body["pageId"]
                        && (body["pageId"].is_string() || page["spaceId"] == body["spaceId"])
                };
                let mut listed = self.list(self.live().filter(is_there).collect(), body)?;
                for page in listed["items"].as_array_mut().unwrap() {
                    page.as_object_mut().unwrap().retain(|name, _| name != "updatedAt" && name != "space");
                }
                Ok(listed)
            }
            "pages/info" if self.broken.iter().any(|id| body["pageId"] == *id) => {
                Err((500, "Internal server error".into()))
            }
            "pages/info" => Ok(self.pages[self.find(&body["pageId"])?].clone()),
            "search" => {
                let query = body["query"].as_str().unwrap().to_lowercase();
                if query.contains("<<") {
                    return Err((500, "Internal server error".into()));
                }
                let words: Vec<String> = query.split(' ').map(|word| format!(" {word}")).collect();
                let has_all = |page: &&Value| {
                    let text =
                        format!(" {} {}", page["title"].as_str().unwrap(), text_of(&page["content"])).to_lowercase();
                    let is_in_space = body["spaceId"].is_null() || page["spaceId"] == body["spaceId"];
                    is_in_space && self.may_read(page) && words.iter().all(|word| text.contains(word))
                };
                let mut found = self.list(self.live().filter(has_all).collect(), body)?;
                found["items"]
                    .as_array_mut()
                    .unwrap()
                    .iter_mut()
                    .for_each(|page| page["highlight"] = format!("<b>{query}</b>").into());
                Ok(if self.mood == Mood::Old { found["items"].take() } else { found })
            }
            "pages/create" if body["spaceId"].as_str().is_none_or(|id| id.len() != 36) => {
                Err((400, json!(["spaceId must be a UUID"])))
            }
            "pages/create" => {
                let space = self.space(&body["spaceId"]).ok_or((404, "Space permissions not found".into()))?.clone();
                let (id, at) = (uuid::Uuid::new_v4(), self.pages.len());
                let slug = &id.simple().to_string()[..10];
                self.pages.push(json!({ "id": id.to_string(), "slugId": slug, "spaceId": space["id"], "space": space, "creatorId": self.me["id"], "parentPageId": body["parentPageId"], "content": null, "deletedAt": null }));
                self.write(at, body, "replace");
                self.pages[at]["createdAt"] = self.pages[at]["updatedAt"].clone();
                self.pages[at]["creator"] = self.pages[at]["lastUpdatedBy"].clone();
                self.pages[at]["position"] = format!("a0{at:04}V").into();
                Ok(self.pages[at].clone())
            }
            "pages/update" if !body["content"].is_null() && body["operation"].is_null() => {
                Err((400, json!(["operation must be one of the following values: append, prepend, replace"])))
            }
            "pages/update" => {
                let at = self.find(&body["pageId"])?;
                self.write(at, body, body["operation"].as_str().unwrap_or_default());
                Ok(self.pages[at].clone())
            }
            "pages/delete" | "pages/restore" => {
                assert!(body.get("permanentlyDelete").is_none());
                let when = if route == "pages/delete" { self.tick() } else { Value::Null };
                self.set_trashed(self.find(&body["pageId"])?, &when);
                Ok(Value::Null)
            }
            _ => self.route_around(route, body),
        }
    }

    pub(super) fn answer(&mut self, request: &Parts, bytes: &[u8]) -> Response {
        let route = request.uri.path().trim_start_matches("/api/");
        let body = serde_json::from_slice(bytes).unwrap_or_default();
        self.calls.push((route.to_owned(), Value::clone(&body)));
        let token = request.headers.get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let session = self.tokens.iter().position(|(known, _)| Some(known.as_str()) == token);
        self.me = session.map(|at| self.tokens[at].1.clone()).unwrap_or_default();
        let named =
            self.users.iter().find(|user| user["email"] == body["email"] && user["deactivatedAt"].is_null()).cloned();
        let answer = match route {
            _ if self.mood == Mood::Down => {
                return (StatusCode::BAD_GATEWAY, Html("<h1>502 Bad Gateway</h1>")).into_response();
            }
            _ if session.is_some() && route.starts_with("files/") && route != "files/info" => {
                return self.transfer(request, bytes);
            }
            _ if request.method != "POST" => Err((404, format!("Cannot GET /api/{route}").into())),
            _ if bytes.len() > 1 << 20 => Err((413, "Request body is too large".into())),
            "auth/login" if named.is_none() || body["password"] != PASSWORD => {
                Err((401, "Email or password does not match".into()))
            }
            "auth/login" if self.mood == Mood::Mfa => Ok(json!({ "userHasMfa": true })),
            "auth/login" => {
                let cookie = format!("authToken={}; Path=/; HttpOnly; Secure", self.start_session(named.unwrap()));
                return ([("set-cookie", cookie)], Json(json!({ "success": true, "status": 200 }))).into_response();
            }
            _ if session.is_none() => Err((401, "Unauthorized".into())),
            "auth/logout" => {
                self.tokens.remove(session.unwrap());
                Ok(Value::Null)
            }
            "pages/update" if self.mood == Mood::Stuck => Ok(Value::Null),
            route => self.route(route, &body),
        };
        match answer {
            Ok(data) => Json(json!({ "data": data, "success": true, "status": 200 })).into_response(),
            Err((status, message)) => {
                (StatusCode::from_u16(status).unwrap(), Json(json!({ "message": message, "statusCode": status })))
                    .into_response()
            }
        }
    }
}

/// DocMost puts the children of a node that it does not know in its place.
fn without_footnotes(nodes: Vec<Value>) -> Vec<Value> {
    let mut kept = vec![];
    for mut node in nodes {
        let children = node["content"].as_array().cloned().map(without_footnotes);
        if node["type"].as_str().is_some_and(|kind| kind.starts_with("footnote")) {
            kept.extend(children.unwrap_or_default());
            continue;
        }
        if let Some(children) = children {
            node["content"] = children.into();
        }
        kept.push(node);
    }
    kept
}
