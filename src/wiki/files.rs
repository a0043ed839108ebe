//! A page's files: reading one as text or as an image, and adding one.

use std::sync::Arc;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Saved, Wiki, doc, every, parts::part_of, write::own_addition};
use crate::{
    changes::{Actor, Lock},
    docmost::FileRecord,
    error::{Error, Kind, Result},
    pdf,
    text::{self, quote},
};

const LARGEST_FILE: usize = 20 << 20;

/// In base64 this is 5 MB, the most that models take.
const LARGEST_IMAGE: usize = 3_750_000;

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Attachment {
    attachment_id: String,
    name: String,
    mime_type: Option<String>,
    /// In bytes.
    size: Option<u64>,
    /// Set in a page's list on a file that the page no longer shows, such as an old version.
    unused: Option<bool>,
}

impl Attachment {
    /// `content` is the page's, as it is stored.
    pub(super) fn of_page(file: FileRecord, content: &str) -> Self {
        Self { unused: (!content.contains(&file.id)).then_some(true), ..file.into() }
    }
}

impl From<FileRecord> for Attachment {
    fn from(file: FileRecord) -> Self {
        Self {
            size: file.size(),
            attachment_id: file.id,
            name: file.file_name,
            mime_type: file.mime_type,
            unused: None,
        }
    }
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct FileContent {
    #[serde(flatten)]
    file: Attachment,
    page_id: String,
    url: String,
    /// The text of a text file or a PDF.
    content: Option<String>,
    /// An image in base64. Over MCP it comes as image content instead.
    image: Option<String>,
    next_cursor: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Uploaded {
    #[serde(flatten)]
    file: Attachment,
    #[serde(flatten)]
    page: Saved,
}

fn as_text(bytes: &[u8], name: &str) -> Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let problem = format!("{name} is not a PDF, an image, or text in UTF-8 or UTF-16; open it in DocMost");
        return Err(Error::field("attachment_id", problem));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

impl Wiki {
    pub async fn attachment(&self, reference: &str, cursor: Option<&str>) -> Result<FileContent> {
        // A page's Markdown has the file's address, with its id in it.
        let id = reference.trim().split('/').find(|part| part.len() == 36 && uuid::Uuid::try_parse(part).is_ok());
        let id = id.ok_or_else(|| Error::field("attachment_id", format!("{} is not a file's id", quote(reference))))?;
        let file = self.client.file(id).await?;
        let page = self.untrashed("attachment_id", file.page_id.as_deref().unwrap_or_default()).await?;
        let read = FileContent {
            url: format!("{}{}", self.client.public_url(), file.path()),
            file: file.clone().into(),
            page_id: page.id,
            content: None,
            image: None,
            next_cursor: None,
            warnings: vec![],
        };
        if IMAGE_TYPES.contains(&file.mime_type.as_deref().unwrap_or_default()) {
            let bytes = self.download(&file, LARGEST_IMAGE).await?;
            return Ok(FileContent { image: Some(data_encoding::BASE64.encode(&bytes)), ..read });
        }
        let (whole, warnings) = self.text_of(&file).await?;
        let part = part_of(&whole, &text::digest(&whole)[..12], cursor)?;
        Ok(FileContent { content: Some(part.text.to_owned()), next_cursor: part.next_cursor, warnings, ..read })
    }

    async fn download(&self, file: &FileRecord, limit: usize) -> Result<Vec<u8>> {
        let name = quote(&file.file_name);
        let too_large = || Kind::TooLarge.error(format!("{name} is larger than {limit} bytes; open it in DocMost"));
        if file.size().is_some_and(|size| size > limit as u64) {
            return Err(too_large());
        }
        self.client.download(file, limit).await?.ok_or_else(too_large)
    }

    /// The text of a text file or a PDF, and warnings.
    pub(super) async fn text_of(&self, file: &FileRecord) -> Result<(String, Vec<String>)> {
        let (bytes, name) = (self.download(file, LARGEST_FILE).await?, quote(&file.file_name));
        let is_pdf = bytes.starts_with(b"%PDF-") || file.mime_type.as_deref() == Some("application/pdf");
        if is_pdf { pdf::text(bytes, &name).await } else { Ok((as_text(&bytes, &name)?, vec![])) }
    }

    /// Stores a file with a page, and shows it at the page's end. The same file again is neither stored nor shown twice.
    pub async fn upload(&self, actor: &Actor, reference: &str, name: &str, bytes: Bytes) -> Result<Uploaded> {
        let name = text::printable_line(name.rsplit(['/', '\\']).next().unwrap_or(name));
        if name.is_empty() || name.len() > 200 {
            return Err(Error::field("name", "give the file a name of up to 200 bytes"));
        }
        if bytes.is_empty() {
            return Err(Kind::Invalid.error("the file is empty"));
        }
        let id = &self.untrashed("page_id", reference).await?.id;
        let mut stored = None;
        let (slot, name, bytes) = (&mut stored, &name, &bytes);
        let attach = |lock: Arc<Lock>| async move {
            let file = match self.twin(id, name, bytes).await? {
                Some(twin) => twin,
                None => self.client.upload(id, name, bytes).await?,
            };
            let page = self.current_page(id).await?;
            let shown = doc::Upload {
                id: &file.id,
                path: &file.path(),
                name: &file.file_name,
                mime_type: file.mime_type.as_deref().unwrap_or_default(),
                size: bytes.len(),
            };
            let rewrite = own_addition(&page, doc::with_file(&page.doc, &shown));
            *slot = Some(file);
            self.rewrite(actor, &lock, page, rewrite).await
        };
        let page = self.locked(actor, id, attach).await?;
        let file = if stored.is_some() { stored } else { self.twin(id, name, bytes).await? };
        let file =
            file.ok_or_else(|| Kind::Conflict.error("the file was stored earlier, and is gone; send it again"))?;
        self.note_annexes(id).await;
        Ok(Uploaded { file: file.into(), page })
    }

    /// A file of the page with these very bytes and this name, but for the characters that DocMost replaces.
    async fn twin(&self, page_id: &str, name: &str, bytes: &[u8]) -> Result<Option<FileRecord>> {
        let letters = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let files = match every(|cursor| async move { self.client.files(page_id, cursor.as_deref()).await }).await {
            // An older DocMost does not list them.
            Err(error) if error.kind == Kind::Unavailable => vec![],
            files => files?,
        };
        for file in files {
            let may_be = letters(&file.file_name) == letters(name) && file.size() == Some(bytes.len() as u64);
            if may_be && self.client.download(&file, bytes.len()).await?.is_some_and(|stored| stored == bytes) {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }
}
