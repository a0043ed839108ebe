//! DocMost's routes.

use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};

use super::client::{Attempts, Client};
use crate::error::{Kind, Result};

/// A page. Lists and searches fill in only part of it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PageRecord {
    pub id: String,
    pub slug_id: String,
    pub title: Option<String>,
    pub content: Option<Value>,
    pub space_id: Option<String>,
    pub space: Option<Space>,
    pub parent_page_id: Option<String>,
    pub updated_at: Option<String>,
    pub last_updated_by_id: Option<String>,
    pub deleted_at: Option<String>,
    pub deleted_by_id: Option<String>,
    pub has_children: Option<bool>,
    pub highlight: Option<String>,
    pub position: Option<String>,
    pub created_at: Option<String>,
    pub creator: Option<User>,
    pub last_updated_by: Option<User>,
    #[serde(default)]
    pub permissions: Value,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Space {
    pub id: String,
    pub name: Option<String>,
    pub slug: String,
    pub description: Option<String>,
}

impl Space {
    /// What people call it.
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.slug.clone())
    }
}

/// A user, or in a space's members also a group.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct User {
    pub deactivated_at: Option<String>,
    #[serde(default)]
    pub id: String,
    #[serde(default)]
    pub email: String,
    pub name: Option<String>,
    /// In a space's members, `user` or `group`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    /// Set on the group that has every member of the workspace.
    pub is_default: Option<bool>,
}

/// The id or slug id in a page's id, slug or address.
pub fn page_key(reference: &str) -> &str {
    let path = reference.trim().split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
    let last = path.rsplit('/').next().unwrap_or(path);
    if last.len() == 36 && uuid::Uuid::try_parse(last).is_ok() { last } else { last.rsplit('-').next().unwrap_or(last) }
}

pub struct Listed<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Append,
    Prepend,
    Replace,
}

/// The most items that DocMost puts in one reply.
const LONGEST_LIST: usize = 100;

/// Before 0.25.0, lists were paged by number.
const NUMBERED: &str = "page:";

/// Whether DocMost would take `content` in one write. Its limit is 1 MiB, of which the other fields need a little.
pub fn fits_in_a_request(content: &impl Serialize) -> Result<bool> {
    Ok(serde_json::to_vec(content)?.len() < (1 << 20) - 256)
}

impl Client {
    /// The signed-in account: a cheap check of the credentials.
    pub async fn account(&self) -> Result<User> {
        let mut me: Value = self.call("users/me", json!({}), Attempts::One).await?;
        let user = me.get_mut("user").map(Value::take).unwrap_or(json!({}));
        serde_json::from_value(user).map_err(|_| Kind::Upstream.error("DocMost did not say whose account this is"))
    }

    /// Ends the session, which DocMost would otherwise keep among its user's 25.
    pub async fn log_out(&self) -> Result<()> {
        self.act("auth/logout", json!({})).await
    }

    /// By id or slug id. Trashed pages come too.
    pub async fn page(&self, id: &str) -> Result<PageRecord> {
        self.call("pages/info", json!({ "pageId": id }), Attempts::Three).await
    }

    pub async fn spaces(&self, cursor: Option<&str>) -> Result<Listed<Space>> {
        self.list("spaces", json!({}), cursor).await
    }

    /// The top of a space's tree, or the children of `parent`.
    pub async fn children(
        &self,
        space_id: &str,
        parent: Option<&str>,
        cursor: Option<&str>,
    ) -> Result<Listed<PageRecord>> {
        let mut body = json!({ "spaceId": space_id });
        if let Some(parent) = parent {
            body["pageId"] = parent.into();
        }
        self.list("pages/sidebar-pages", body, cursor).await
    }

    /// Whether `parent` has children that we may not see.
    ///
    /// DocMost leaves them out only after it has cut the list to its limit. So they show as a short list that has a
    /// next page, or, where no child is left, as a page whose breadcrumb has children.
    pub async fn hides_children(&self, space_id: &str, parent: &str) -> Result<bool> {
        let mut body = json!({ "spaceId": space_id, "pageId": parent, "limit": LONGEST_LIST });
        loop {
            let mut reply: Value = self.call("pages/sidebar-pages", body.clone(), Attempts::Three).await?;
            let shown = reply["items"].as_array().map_or(0, Vec::len);
            if reply["meta"]["hasNextPage"] == true {
                let next = reply["meta"]["nextCursor"].take();
                // A version that pages by number has no restricted pages.
                if shown < LONGEST_LIST || next.is_null() || next == body["cursor"] {
                    return Ok(shown < LONGEST_LIST);
                }
                body["cursor"] = next;
            } else if shown > 0 {
                body["limit"] = shown.into();
                let exact: Value = self.call("pages/sidebar-pages", body, Attempts::Three).await?;
                return Ok(exact["meta"]["hasNextPage"] == true);
            } else if body.get("cursor").is_some() {
                return Ok(true);
            } else {
                let path: Value = self.call("pages/breadcrumbs", json!({ "pageId": parent }), Attempts::Three).await?;
                let is_parent_with_children = |page: &Value| page["id"] == parent && page["hasChildren"] == true;
                return Ok(path.as_array().into_iter().flatten().any(is_parent_with_children));
            }
        }
    }

    /// The pages in a space's trash whose parents are not.
    pub async fn trashed(&self, space_id: &str, cursor: Option<&str>) -> Result<Listed<PageRecord>> {
        self.list("pages/trash", json!({ "spaceId": space_id }), cursor).await
    }

    /// Readable pages without content, newest first. Of pages that share an `updatedAt`, its cursor skips some.
    pub async fn recent(&self, cursor: Option<&str>) -> Result<Listed<PageRecord>> {
        self.list("pages/recent", json!({}), cursor).await
    }

    /// The next items. Permissions are applied after the limit, so an empty page is not the end.
    pub(super) async fn list<T: DeserializeOwned>(
        &self,
        route: &str,
        mut body: Value,
        cursor: Option<&str>,
    ) -> Result<Listed<T>> {
        #[derive(Deserialize)]
        struct Reply<T> {
            items: Vec<T>,
            meta: Value,
        }
        let mut cursor = cursor.map(str::to_owned);
        body["limit"] = LONGEST_LIST.into();
        for _ in 0..1000 {
            let number: Option<u64> = cursor.as_ref().and_then(|cursor| cursor.strip_prefix(NUMBERED)?.parse().ok());
            match (number, &cursor) {
                (Some(number), _) => body["page"] = number.into(),
                (None, Some(cursor)) => body["cursor"] = cursor.as_str().into(),
                (None, None) => {}
            }
            let Reply { items, meta } = self.call(route, body.clone(), Attempts::Three).await?;
            let next = meta["nextCursor"]
                .as_str()
                .map_or_else(|| format!("{NUMBERED}{}", number.unwrap_or(1).saturating_add(1)), str::to_owned);
            let next_cursor = Some(next).filter(|next| meta["hasNextPage"] == true && Some(next) != cursor.as_ref());
            if !items.is_empty() || next_cursor.is_none() {
                return Ok(Listed { items, next_cursor });
            }
            cursor = next_cursor;
        }
        Err(Kind::Upstream.error(format!("DocMost's list of {route} never ends")))
    }

    /// Pages with every word of `query`. Punctuation can break DocMost's query, so only words are sent.
    pub async fn search(&self, query: &str, space_id: Option<&str>, limit: usize) -> Result<Vec<PageRecord>> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Reply {
            Items { items: Vec<PageRecord> },
            Bare(Vec<PageRecord>),
        }
        let words: Vec<&str> = query.split(|c| !crate::text::is_word_part(c)).filter(|word| !word.is_empty()).collect();
        let mut body = json!({ "query": words.join(" "), "limit": limit });
        if let Some(id) = space_id {
            body["spaceId"] = id.into();
        }
        let (Reply::Items { items } | Reply::Bare(items)) = self.call("search", body, Attempts::One).await?;
        Ok(items)
    }

    pub async fn create(
        &self,
        space_id: &str,
        parent: Option<&str>,
        title: &str,
        content: &impl Serialize,
    ) -> Result<PageRecord> {
        let mut body = json!({ "spaceId": space_id, "title": title, "content": content, "format": "json" });
        if let Some(parent) = parent {
            body["parentPageId"] = parent.into();
        }
        self.call("pages/create", body, Attempts::One).await
    }

    /// Before 0.70.0 this answers 200 and does nothing, so the caller must check.
    pub async fn write(&self, id: &str, operation: Operation, content: &impl Serialize) -> Result<()> {
        self.act("pages/update", json!({ "pageId": id, "operation": operation, "content": content, "format": "json" }))
            .await
    }

    pub async fn rename(&self, id: &str, title: &str) -> Result<()> {
        self.act("pages/update", json!({ "pageId": id, "title": title })).await
    }

    /// Takes the page's descendants with it.
    pub async fn trash(&self, id: &str) -> Result<()> {
        self.act("pages/delete", json!({ "pageId": id })).await
    }

    /// Old versions have no trash: their delete is for good, and they have no route to restore by. No page has this id.
    pub async fn has_trash(&self) -> Result<bool> {
        self.has_route("pages/restore", json!({ "pageId": uuid::Uuid::nil().to_string() })).await
    }

    pub async fn restore(&self, id: &str) -> Result<()> {
        self.act("pages/restore", json!({ "pageId": id })).await
    }

    pub(super) async fn act(&self, route: &str, body: Value) -> Result<()> {
        self.call::<IgnoredAny>(route, body, Attempts::One).await.map(drop)
    }
}
