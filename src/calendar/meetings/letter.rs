//! An iTIP message as mail (iMIP, RFC 6047).
//!
//! Mail programs show their buttons for a `text/calendar` part that is the last alternative to the text, and whose
//! `method` is that of its content. The file beside it is for those that show none.

use jiff::tz::TimeZone;
use lettre::{
    Address,
    message::{Attachment, Mailbox, MultiPart, SinglePart, header::ContentType},
};
use maud::html;

use super::{guest::Guest, meeting::Meeting};
use crate::{
    calendar::event::label,
    ical::{
        Frame, Span,
        write::itip::{Message, Method},
    },
    people::Directory,
    text, time,
};

const LONGEST_NOTES: usize = 4000;

pub struct Letter<'a> {
    pub meeting: &'a Meeting,
    pub guest: &'a Guest,
    pub version: Option<i64>,
    pub message: &'a Message,
    /// Where the guest answers.
    pub link: Option<String>,
    pub people: &'a Directory,
}

/// The zone in which a guest reads a meeting's times: their own if they are a colleague, and else the organizer's.
pub fn zone_for<'a>(guest: &Guest, meeting: &Meeting, people: &'a Directory) -> &'a TimeZone {
    let organizer = people.get(meeting.organizer()).or(people.former(meeting.organizer()));
    let person = people.get(&guest.email).or(organizer);
    person.map_or(&people.usual_zone, |person| &person.zone)
}

/// A time for somebody whose clock may be another.
pub fn label_with_zone(span: Span, zone: &TimeZone) -> String {
    match span.frame {
        Frame::Instant => format!("{} ({})", label(span, zone), time::zone_name(zone)),
        Frame::Day | Frame::Floating => label(span, zone),
    }
}

impl Letter<'_> {
    fn organizer_name(&self) -> Option<String> {
        let email = self.meeting.organizer();
        let person = self.people.get(email).or(self.people.former(email));
        person.map(|person| text::printable_line(&person.profile.name)).or_else(|| text::non_empty(email))
    }

    /// The start of the subject, and what the organizer has done.
    fn headings(&self) -> (&'static str, &'static str) {
        let has_a_copy = self.guest.post.sent.as_ref().is_some_and(|sent| sent.copy.is_some());
        match (self.message.method, self.message.key) {
            (Method::Request, _) if !has_a_copy => ("Invitation", "invites you to this meeting"),
            (Method::Request, Some(_)) => ("Updated invitation", "has changed this one date of the meeting"),
            (Method::Request, None) => ("Updated invitation", "has changed this meeting"),
            (Method::Cancel, Some(_)) => ("Cancelled", "no longer expects you on this one date of the meeting"),
            (Method::Cancel, None) if self.meeting.edition.is_none() => ("Cancelled", "has cancelled this meeting"),
            (Method::Cancel, None) => ("Cancelled", "has taken you off this meeting"),
        }
    }

    /// The subject, the plain text and the HTML.
    fn texts(&self) -> (String, String, String) {
        let Message { span, details, repeats, key, .. } = self.message;
        let zone = zone_for(self.guest, self.meeting, self.people);
        let (title, when) = (text::printable_line(&details.title), label_with_zone(*span, zone));
        let (heading, deed) = self.headings();
        let opening = format!("{} {deed}.", self.organizer_name().unwrap_or_else(|| "Almanac".to_owned()));
        let facts = [
            ("What", Some(title.clone())),
            ("When", Some(when.clone())),
            ("Repeats", repeats.clone()),
            ("Where", details.location.as_deref().map(text::printable_line)),
        ];
        let facts: Vec<(&str, String)> = facts.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect();
        let notes = details.description.as_deref().map(|notes| text::clip(notes, LONGEST_NOTES));
        let link = self.link.as_ref().map(|link| key.map_or(link.clone(), |key| format!("{link}&occurrence={key}")));
        let advice = "Answer by this link, so that the organizer's calendar shows it";

        let lines: Vec<String> = facts.iter().map(|(name, fact)| format!("{name}: {fact}")).collect();
        let answer = link.as_ref().map(|link| format!("{advice}:\n{link}"));
        let paragraphs = [Some(opening.clone()), Some(lines.join("\n")), answer, notes.clone()];
        let page = html! {
            p { (opening) }
            p { @for (name, fact) in &facts { b { (name) ": " } (fact) br; } }
            @if let Some(link) = &link { p { a href=(link) { (advice) } "." } }
            @if let Some(notes) = &notes { p style="white-space: pre-wrap" { (notes) } }
        };
        let plain = paragraphs.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        (format!("{heading}: {} @ {when}", text::clip(&title, 120)), plain, page.into_string())
    }

    /// It is sent from our own address, since mail from the organizer's would fail her domain's DMARC.
    /// An error says why it can never be sent.
    pub fn write(&self, from: &Mailbox) -> Result<lettre::Message, String> {
        let Message { method, key, sequence, text: calendar, .. } = self.message;
        let to: Address = self.guest.email.parse().map_err(|_| "it is not an address that mail can go to")?;
        let (subject, plain, page) = self.texts();
        let sender_name = self.organizer_name().map(|name| format!("{name} via Almanac")).or(from.name.clone());
        // A message that is sent again has the same id, by which a mailbox can drop it.
        let id = text::fingerprint(format!(
            "{} {:?} {method} {key:?} {sequence} {:?}",
            self.guest.id,
            self.version,
            self.last_stamp()
        ));
        let mut mail = lettre::Message::builder()
            .from(Mailbox::new(sender_name, from.email.clone()))
            .to(to.into())
            .subject(subject)
            .message_id(Some(format!("<{id:016x}@{}>", from.email.domain())));
        if let Ok(organizer) = self.meeting.organizer().parse::<Address>() {
            mail = mail.reply_to(Mailbox::new(self.organizer_name(), organizer));
        }

        let kind = |name: &str| ContentType::parse(name).map_err(|cause| cause.to_string());
        let invitation = SinglePart::builder().header(kind(&format!("text/calendar; charset=utf-8; method={method}"))?);
        let alternatives = MultiPart::alternative_plain_html(plain, page).singlepart(invitation.body(calendar.clone()));
        let file = Attachment::new("invite.ics".to_owned()).body(calendar.clone(), kind("application/ics")?);
        mail.multipart(MultiPart::mixed().multipart(alternatives).singlepart(file)).map_err(|cause| cause.to_string())
    }

    /// It tells this message from an earlier one that said the same, as after a change and its undo.
    fn last_stamp(&self) -> Option<i64> {
        self.guest.post.sent.as_ref().map(|sent| sent.stamp)
    }
}
