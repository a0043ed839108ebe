//! The stand-in's routes for what is around a page: its place, history, comments and files.

use axum::{
    Json,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::server::{Answer, State, new_id};

#[derive(Default)]
pub struct Around {
    notifications: Vec<Value>,
    /// Oldest first.
    versions: Vec<Value>,
    comments: Vec<Value>,
    files: Vec<(Value, Vec<u8>)>,
}

fn links_to(node: &Value, slug_id: &str) -> bool {
    let is_it =
        |mark: &Value| mark["attrs"]["internal"] == true && mark["attrs"]["href"].as_str().unwrap().ends_with(slug_id);
    node["marks"].as_array().into_iter().flatten().any(is_it)
        || node["content"].as_array().into_iter().flatten().any(|child| links_to(child, slug_id))
}

impl State {
    /// What DocMost does some minutes after an edit. A page that was only created gets no version.
    pub fn keep_versions(&mut self) {
        for page in self.pages.clone().into_iter().filter(|page| page["updatedAt"] != page["createdAt"]) {
            let last = self.around.versions.iter().rfind(|version| version["pageId"] == page["id"]);
            if last.is_none_or(|last| last["content"] != page["content"]) {
                let version = json!({
                    "id": new_id(), "pageId": page["id"], "title": page["title"], "content": page["content"],
                    "createdAt": self.tick(), "lastUpdatedBy": page["lastUpdatedBy"], "contributors": [],
                });
                self.around.versions.push(version);
            }
        }
    }

    /// A list whose items keep their content.
    fn list_whole(&self, all: Vec<&Value>, body: &Value) -> Answer {
        let mut listed = self.list(all.clone(), body)?;
        for item in listed["items"].as_array_mut().unwrap() {
            *item = (*all.iter().find(|whole| whole["id"] == item["id"]).unwrap()).clone();
        }
        Ok(listed)
    }

    fn users_in<'a>(&'a self, circle: &'a Value) -> impl Iterator<Item = &'a Value> {
        self.users.iter().filter(|user| circle["members"].as_array().is_none_or(|ids| ids.contains(&user["id"])))
    }

    /// The enterprise edition can.
    pub fn resolve(&mut self, comment_id: &Value) {
        let now = self.tick();
        self.around.comments.iter_mut().find(|comment| comment["id"] == *comment_id).unwrap()["resolvedAt"] = now;
    }

    fn set_space(&mut self, at: usize, space: &Value) {
        (self.pages[at]["spaceId"], self.pages[at]["space"]) = (space["id"].clone(), space.clone());
        self.pages[at]["updatedAt"] = self.tick();
        for child in 0..self.pages.len() {
            if self.pages[child]["parentPageId"] == self.pages[at]["id"] {
                self.set_space(child, space);
            }
        }
    }

    /// Those whom a comment mentions are told, and so is the page's creator, who watches it.
    fn notify_of(&mut self, comment: &Value) {
        let page = self.pages[self.find(&comment["pageId"]).unwrap()].clone();
        for user in self.users.iter().filter(|user| user["id"] != self.me["id"]) {
            let kind = match comment["content"].to_string().contains(user["id"].as_str().unwrap()) {
                true => "comment.user_mention",
                false if page["creator"]["id"] == user["id"] => "comment.created",
                false => continue,
            };
            self.around.notifications.push(json!({
                "id": new_id(), "userId": user["id"], "type": kind, "actor": self.me, "pageId": page["id"],
                "spaceId": page["spaceId"], "createdAt": comment["createdAt"], "readAt": null,
            }));
        }
    }

    pub(super) fn route_around(&mut self, route: &str, body: &Value) -> Answer {
        let of_page = |item: &&Value| item["pageId"] == body["pageId"];
        if body["pageId"].is_string() {
            self.find(&body["pageId"])?;
        }
        match route {
            "workspace/members" => self.list(self.users.iter().collect(), body),
            "spaces/members" => {
                let space = self.space(&body["spaceId"]).ok_or((404, "Space permissions not found".into()))?;
                self.list(self.groups_of(space).chain(self.users_in(space)).collect(), body)
            }
            "groups" => self.list(self.groups.iter().collect(), body),
            "groups/create" => {
                let group =
                    json!({ "id": new_id(), "type": "group", "name": body["name"], "members": body["userIds"] });
                self.groups.push(group.clone());
                Ok(group)
            }
            "groups/members" => {
                let group = self.groups.iter().find(|group| group["id"] == body["groupId"]).unwrap();
                self.list(self.users_in(group).collect(), body)
            }
            "shares/create" => {
                self.shared.push(
                    json!({ "id": new_id(), "pageId": body["pageId"], "includeSubPages": body["includeSubPages"] }),
                );
                Ok(Value::Null)
            }
            "shares/for-page" => Ok(self.shared.iter().find(of_page).cloned().into()),
            "pages/breadcrumbs" => {
                let page = |id: &Value| self.live().find(|page| page["id"] == *id);
                let above =
                    std::iter::successors(page(&body["pageId"]), |below| page(&below["parentPageId"])).take(100);
                let crumb = |page: &Value| {
                    let has_children = self.live().any(|child| child["parentPageId"] == page["id"]);
                    json!({ "id": page["id"], "slugId": page["slugId"], "title": page["title"], "hasChildren": has_children })
                };
                Ok(above.map(crumb).collect::<Vec<_>>().into_iter().rev().collect())
            }
            "pages/move" if !(5..=12).contains(&body["position"].as_str().unwrap().len()) => {
                Err((400, json!(["position must be longer than or equal to 5 characters"])))
            }
            // Like DocMost, it lets a page go under its own child.
            "pages/move" => {
                let at = self.find(&body["pageId"])?;
                if body["parentPageId"].is_string()
                    && self.pages[self.find(&body["parentPageId"])?]["spaceId"] != self.pages[at]["spaceId"]
                {
                    return Err((404, "Parent page not found".into()));
                }
                self.pages[at]["parentPageId"] = body["parentPageId"].clone();
                (self.pages[at]["position"], self.pages[at]["updatedAt"]) = (body["position"].clone(), self.tick());
                Ok(Value::Null)
            }
            "pages/move-to-space" => {
                let space = self.space(&body["spaceId"]).ok_or((404, "Space permissions not found".into()))?.clone();
                let at = self.find(&body["pageId"])?;
                self.pages[at]["parentPageId"] = Value::Null;
                self.set_space(at, &space);
                Ok(Value::Null)
            }
            "pages/history" => self.list(self.around.versions.iter().rev().filter(of_page).collect(), body),
            "pages/history/info" => {
                Ok(self.around.versions.iter().find(|it| it["id"] == body["historyId"]).unwrap().clone())
            }
            "pages/backlinks" => {
                let slug_id = self.pages[self.find(&body["pageId"])?]["slugId"].as_str().unwrap();
                let last = |page: &Value| self.around.versions.iter().rfind(|version| version["pageId"] == page["id"]);
                self.list(
                    self.live().filter(|page| last(page).is_some_and(|it| links_to(&it["content"], slug_id))).collect(),
                    body,
                )
            }
            "comments" => self.list_whole(self.around.comments.iter().filter(of_page).collect(), body),
            "comments/create" => {
                let parent = self.around.comments.iter().find(|comment| comment["id"] == body["parentCommentId"]);
                if parent.is_some_and(|parent| parent["parentCommentId"].is_string()) {
                    return Err((400, "You cannot reply to a reply".into()));
                }
                let content: Value = serde_json::from_str(body["content"].as_str().unwrap()).unwrap();
                let comment = json!({
                    "id": new_id(), "pageId": body["pageId"], "content": content, "selection": body["selection"],
                    "parentCommentId": body["parentCommentId"], "createdAt": self.tick(),
                    "creatorId": self.me["id"], "creator": self.me,
                });
                self.notify_of(&comment);
                self.around.comments.push(comment.clone());
                Ok(comment)
            }
            "notifications" => {
                let is_own = |it: &&Value| it["userId"] == self.me["id"] && self.space(&it["spaceId"]).is_some();
                self.list(self.around.notifications.iter().rev().filter(is_own).collect(), body)
            }
            "comments/delete" => {
                let id = &body["commentId"];
                self.around.comments.retain(|comment| comment["id"] != *id && comment["parentCommentId"] != *id);
                Ok(Value::Null)
            }
            "pages/attachments" => {
                self.list(self.around.files.iter().rev().map(|file| &file.0).filter(of_page).collect(), body)
            }
            "files/info" => {
                let file = self.around.files.iter().find(|file| file.0["id"] == body["attachmentId"]);
                let file = &file.ok_or((404, "File not found".into()))?.0;
                self.find(&file["pageId"]).map(|_| file.clone())
            }
            _ => Err((404, format!("Cannot POST /api/{route}").into())),
        }
    }

    /// An upload or a download, which are not JSON.
    pub(super) fn transfer(&mut self, request: &Parts, bytes: &[u8]) -> Response {
        if request.method == "GET" {
            let is_it = |file: &&(Value, Vec<u8>)| request.uri.path().contains(file.0["id"].as_str().unwrap());
            let file = self.around.files.iter().find(is_it).filter(|file| self.find(&file.0["pageId"]).is_ok());
            return file.map_or(StatusCode::NOT_FOUND.into_response(), |file| file.1.clone().into_response());
        }
        let boundary = request.headers["content-type"].to_str().unwrap().split("boundary=").nth(1).unwrap();
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]);
        let after = |mark: &str| head.split(mark).nth(1).unwrap();
        let (page_id, name) =
            (&after("name=\"pageId\"\r\n\r\n")[..36], after("filename=\"").split('"').next().unwrap());
        let start = head.find("filename=").map(|at| at + head[at..].find("\r\n\r\n").unwrap() + 4).unwrap();
        let mut content = bytes[start..bytes.len() - format!("\r\n--{boundary}--\r\n").len()].to_vec();
        if self.proxy_limit.is_some_and(|limit| bytes.len() > limit) {
            return (StatusCode::PAYLOAD_TOO_LARGE, "<h1>413 Request Entity Too Large</h1>").into_response();
        }
        content.truncate(self.file_limit.unwrap_or(usize::MAX));
        let mime_type = match name.rsplit('.').next().unwrap() {
            "png" => "image/png",
            "pdf" => "application/pdf",
            "txt" | "csv" => "text/plain",
            _ => "application/octet-stream",
        };
        let size = content.len().to_string();
        let file =
            json!({ "id": new_id(), "pageId": page_id, "fileName": name, "fileSize": size, "mimeType": mime_type });
        self.around.files.push((file.clone(), content));
        Json(file).into_response()
    }
}
