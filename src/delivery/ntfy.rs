//! ntfy: the body is the message, and all that it can be told to do stands in headers.

use data_encoding::BASE64;

use super::{Message, Receiver, Section};
use crate::error::Result;

/// ntfy makes an attachment of a body of 4,096 bytes.
const LONGEST_BODY: usize = 4000;

pub async fn send(receiver: &Receiver, message: &Message) -> Result<()> {
    let mut body = Section::plain(&message.sections);
    if body.len() > LONGEST_BODY {
        body.truncate(body.floor_char_boundary(LONGEST_BODY));
        body.push('…');
    }
    let mut request = receiver.post().header("click", &message.url).header("x-sequence-id", &message.id);
    if body.is_empty() {
        body.clone_from(&message.title);
    } else {
        // As in mail, this form carries any text through a header.
        request = request.header("title", format!("=?UTF-8?B?{}?=", BASE64.encode(message.title.as_bytes())));
    }
    super::send(request.header("content-type", "text/plain; charset=utf-8").body(body)).await
}
