//! A message as mail, in plain text and in HTML that fits a phone.

use lettre::message::{
    Mailbox, MultiPart,
    header::{HeaderName, HeaderValue},
};
use maud::{DOCTYPE, html};

use super::{Line, Message, Section};
use crate::{
    error::{Error, Kind, Result},
    mail::{Failure, Mailer},
};

const STOP: &str = "Stop these messages";

fn plain(message: &Message, stop_url: &str) -> String {
    let line = |line: &Line| match &line.url {
        Some(url) if !url.starts_with(site_of(message)) => format!("{} <{url}>", line.text),
        _ => line.text.clone(),
    };
    let body = Section::write(&message.sections, |heading| format!("{heading}:"), line);
    let blocks = [message.title.clone(), body, format!("Open it: {}\n{STOP}: {stop_url}", message.url)];
    blocks.into_iter().filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n\n")
}

/// In plain text, a long address after every meeting and task would bury them, so only those elsewhere are written out.
fn site_of(message: &Message) -> &str {
    message.url.split('#').next().unwrap_or_default()
}

/// Mail programs drop style sheets, so the styles stand on the elements.
fn page(message: &Message, stop_url: &str) -> String {
    const LINK: &str = "color: #0b6b57";
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head { meta charset="utf-8"; meta name="viewport" content="width=device-width, initial-scale=1"; }
            body style="max-width: 36em; margin: 0 auto; padding: 12px; font: 16px/1.45 system-ui, sans-serif; overflow-wrap: anywhere" {
                h1 style="font-size: 20px" { a href=(message.url) style=(LINK) { (message.title) } }
                @for section in &message.sections {
                    @if let Some(heading) = &section.heading { h2 style="margin: 20px 0 4px; font-size: 17px" { (heading) } }
                    @for line in &section.lines {
                        p style="margin: 6px 0" {
                            @if let Some(url) = &line.url { a href=(url) style=(LINK) { (line.text) } } @else { (line.text) }
                        }
                    }
                }
                p style="margin-top: 28px; font-size: 13px" { a href=(stop_url) style="color: #666" { (STOP) } }
            }
        }
    };
    page.into_string()
}

/// An error of the kind `Invalid` says that the server will never take this message.
pub async fn send(mailer: &Mailer, to: &str, stop_url: &str, message: &Message) -> Result<()> {
    let to: Mailbox = to.parse().map_err(|_| Kind::Invalid.error("your address is not one that mail can go to"))?;
    let header =
        |name: &'static str, value: &str| HeaderValue::new(HeaderName::new_from_ascii_str(name), value.to_owned());
    let mail = lettre::Message::builder()
        .from(mailer.from.clone())
        .to(to)
        .subject(&message.title)
        .message_id(Some(format!("<{}@{}>", message.id, mailer.from.email.domain())))
        // These keep out-of-office replies away, and give mail programs their button to unsubscribe (RFC 8058).
        .raw_header(header("Auto-Submitted", "auto-generated"))
        .raw_header(header("List-Unsubscribe", &format!("<{stop_url}>")))
        .raw_header(header("List-Unsubscribe-Post", "List-Unsubscribe=One-Click"))
        .multipart(MultiPart::alternative_plain_html(plain(message, stop_url), page(message, stop_url)));
    mailer.send(&mail.map_err(Error::internal)?).await.map_err(|failure| match failure {
        Failure::Refused(cause) => Kind::Invalid.error(cause),
        Failure::Unsent(error) | Failure::InDoubt(error) => error,
    })
}
