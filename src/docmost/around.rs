//! DocMost's routes for what is around a page: its place, history, comments, files, and the people.

use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

use super::{
    Listed, PageRecord, User,
    client::{Attempts, Client},
};
use crate::error::{Error, Kind, Result};

/// A page as DocMost kept it, a few minutes after an edit. Lists leave its content out.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub id: String,
    pub title: Option<String>,
    pub content: Option<Value>,
    pub created_at: String,
    pub last_updated_by: Option<User>,
    #[serde(default)]
    pub contributors: Vec<User>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommentRecord {
    pub id: String,
    #[serde(default)]
    pub content: Value,
    pub selection: Option<String>,
    pub parent_comment_id: Option<String>,
    pub creator_id: Option<String>,
    pub creator: Option<User>,
    pub created_at: String,
    pub resolved_at: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileRecord {
    pub id: String,
    pub file_name: String,
    /// A number, or one as text.
    #[serde(default)]
    file_size: Value,
    pub mime_type: Option<String>,
    pub page_id: Option<String>,
}

/// What DocMost's own bell shows.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Notification {
    pub id: String,
    /// Such as `comment.user_mention`.
    #[serde(rename = "type")]
    pub kind: String,
    pub actor: Option<User>,
    pub page_id: Option<String>,
    pub created_at: String,
    pub read_at: Option<String>,
}

pub struct Share {
    /// Whether it shows the pages under the page too.
    pub has_children: bool,
}

impl FileRecord {
    pub fn size(&self) -> Option<u64> {
        self.file_size.as_u64().or_else(|| self.file_size.as_str()?.parse().ok())
    }

    /// Its address on DocMost's host.
    pub fn path(&self) -> String {
        const KEPT: &percent_encoding::AsciiSet =
            &percent_encoding::NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
        format!("/api/files/{}/{}", self.id, percent_encoding::utf8_percent_encode(&self.file_name, KEPT))
    }
}

/// An error for a missing thing, which is not a page and so needs its own words.
fn missing(field: &str, advice: &str) -> impl Fn(Error) -> Error {
    move |error| match error.kind {
        Kind::NotFound | Kind::Invalid => {
            Kind::NotFound.error(format!("`{field}`: DocMost has none with this id; {advice}"))
        }
        _ => error,
    }
}

impl Client {
    /// The pages above one, from the top.
    pub async fn ancestors(&self, id: &str) -> Result<Vec<PageRecord>> {
        let mut path: Vec<PageRecord> =
            self.call("pages/breadcrumbs", json!({ "pageId": id }), Attempts::Three).await?;
        path.pop();
        Ok(path)
    }

    /// The account's own, newest first, without those about pages that it only watches.
    pub async fn notifications(&self, cursor: Option<&str>) -> Result<Listed<Notification>> {
        self.list("notifications", json!({ "type": "direct" }), cursor).await
    }

    /// The pages that link to one. DocMost learns of a link some minutes after it is written.
    pub async fn backlinks(&self, id: &str) -> Result<Listed<PageRecord>> {
        self.list("pages/backlinks", json!({ "pageId": id, "direction": "incoming" }), None).await
    }

    /// Within its space. DocMost does not check that `parent` is not under the page itself.
    pub async fn move_under(&self, id: &str, parent: Option<&str>, position: &str) -> Result<()> {
        self.act("pages/move", json!({ "pageId": id, "parentPageId": parent, "position": position })).await
    }

    /// To the top of another space, with the descendants that we can see.
    pub async fn move_to_space(&self, id: &str, space_id: &str) -> Result<()> {
        self.act("pages/move-to-space", json!({ "pageId": id, "spaceId": space_id })).await
    }

    /// The users and groups of a space.
    pub async fn space_members(&self, space_id: &str, cursor: Option<&str>) -> Result<Listed<User>> {
        self.list("spaces/members", json!({ "spaceId": space_id }), cursor).await
    }

    pub async fn group_members(&self, group_id: &str, cursor: Option<&str>) -> Result<Listed<User>> {
        self.list("groups/members", json!({ "groupId": group_id }), cursor).await
    }

    /// The public link that shows the page, be it its own or that of a page above it.
    pub async fn share(&self, id: &str) -> Result<Option<Share>> {
        let share: Value = match self.call("shares/for-page", json!({ "pageId": id }), Attempts::Three).await {
            // An older DocMost has no such links.
            Err(error) if error.kind == Kind::Unavailable => return Ok(None),
            share => share?,
        };
        Ok(share["id"].is_string().then(|| Share { has_children: share["includeSubPages"] != false }))
    }

    pub async fn members(&self, cursor: Option<&str>) -> Result<Listed<User>> {
        self.list("workspace/members", json!({}), cursor).await
    }

    /// Newest first.
    pub async fn versions(&self, id: &str, cursor: Option<&str>) -> Result<Listed<Version>> {
        self.list("pages/history", json!({ "pageId": id }), cursor).await
    }

    pub async fn version(&self, version_id: &str) -> Result<Version> {
        self.call("pages/history/info", json!({ "historyId": version_id }), Attempts::Three).await
    }

    /// Oldest first, replies among them.
    pub async fn comments(&self, id: &str, cursor: Option<&str>) -> Result<Listed<CommentRecord>> {
        self.list("comments", json!({ "pageId": id }), cursor).await
    }

    pub async fn add_comment(&self, id: &str, thread: Option<&str>, content: &impl Serialize) -> Result<()> {
        let mut body = json!({ "pageId": id, "content": serde_json::to_string(content)?, "type": "page" });
        if let Some(thread) = thread {
            body["parentCommentId"] = thread.into();
        }
        self.act("comments/create", body).await
    }

    /// For good, and with its replies.
    pub async fn delete_comment(&self, comment_id: &str) -> Result<()> {
        self.call::<IgnoredAny>("comments/delete", json!({ "commentId": comment_id }), Attempts::One).await.map(drop)
    }

    pub async fn files(&self, id: &str, cursor: Option<&str>) -> Result<Listed<FileRecord>> {
        self.list("pages/attachments", json!({ "pageId": id }), cursor).await
    }

    pub async fn file(&self, file_id: &str) -> Result<FileRecord> {
        let found = self.call("files/info", json!({ "attachmentId": file_id }), Attempts::Three).await;
        found.map_err(missing("attachment_id", "take one from the `attachments` of `docmost_get_page`"))
    }

    /// `None` when it is larger than `limit`.
    pub async fn download(&self, file: &FileRecord, limit: usize) -> Result<Option<Vec<u8>>> {
        let path = file.path();
        let fetched = self.transfer(|client, base| client.get(format!("{base}{path}")), limit).await;
        fetched.map_err(missing("attachment_id", "its storage may have lost the file"))
    }

    pub async fn upload(&self, id: &str, name: &str, bytes: &bytes::Bytes) -> Result<FileRecord> {
        let request = |client: &reqwest::Client, base: &str| {
            let file = reqwest::multipart::Part::stream_with_length(bytes.clone(), bytes.len() as u64);
            // DocMost reads only the fields that come before the file.
            let form = reqwest::multipart::Form::new().text("pageId", id.to_owned());
            client
                .post(format!("{base}/api/files/upload"))
                .multipart(form.part("file", file.file_name(name.to_owned())))
        };
        let too_large = |what: &str| {
            Kind::TooLarge.error(format!(
                "{what}, so the page is unchanged; its {} bytes may be more than DocMost's FILE_UPLOAD_SIZE_LIMIT, or than \
                 a proxy in front of it takes",
                bytes.len()
            ))
        };
        let reply = match self.transfer(request, 1 << 20).await {
            Err(error) if error.kind == Kind::TooLarge => return Err(too_large("the file was refused as too large")),
            reply => reply.map_err(Error::unsure)?.unwrap_or_default(),
        };
        let no_file = |_| Kind::Upstream.error("DocMost's answer to an upload names no file").unsure();
        let file: FileRecord = serde_json::from_slice(&reply).map_err(no_file)?;
        // Past its limit, DocMost keeps the start of a file and answers as if all were well.
        match file.size().filter(|size| *size != bytes.len() as u64) {
            Some(size) => Err(too_large(&format!("DocMost stored only {size} bytes of the file"))),
            None => Ok(file),
        }
    }
}
