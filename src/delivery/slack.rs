//! Incoming webhooks of Slack, and of Mattermost, which takes the same.

use serde_json::json;

use super::{Line, Message, Receiver, Section};
use crate::error::Result;

/// Mattermost's limit is 16,383 characters, and Slack's is higher.
const LONGEST_TEXT: usize = 12_000;

/// Slack's mentions and links stand in angle brackets. Mattermost also acts on a bare `@all` and on Markdown's links,
/// so those signs are broken up or replaced.
fn inert(text: &str) -> String {
    html_escape::encode_text(text).replace('@', "@\u{200b}").replace(']', "］").replace('[', "［")
}

fn link(url: &str, text: &str) -> String {
    let url = html_escape::encode_text(url).replace('|', "%7C").replace(')', "%29").replace(' ', "%20");
    format!("<{url}|{}>", inert(text))
}

pub async fn send(receiver: &Receiver, message: &Message) -> Result<()> {
    let line = |line: &Line| line.url.as_ref().map_or_else(|| inert(&line.text), |url| link(url, &line.text));
    let body = Section::write(&message.sections, |heading| format!("*{}*", inert(heading)), line);
    let mut text = format!("{}\n{body}", link(&message.url, &message.title));
    if text.len() > LONGEST_TEXT {
        // A cut within a line could fall inside a link.
        text.truncate(text[..text.floor_char_boundary(LONGEST_TEXT)].rfind('\n').unwrap_or_default());
        text += "\n…";
    }
    let body = json!({ "text": text.trim_end(), "unfurl_links": false, "unfurl_media": false });
    super::send(receiver.post().json(&body)).await
}
