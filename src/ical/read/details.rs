//! What a VEVENT says besides its times.

use super::lines::{Component, Property};
use crate::{
    ical::{
        Details, Person,
        entry::{Moment, web_link},
    },
    text,
};

pub const OUTLOOK_STATUS: &str = "X-MICROSOFT-CDO-BUSYSTATUS";

/// Outlook's status "out of office". The standard has no way to say that.
pub const OUT_OF_OFFICE: &str = "OOF";

pub const ORGANIZER_LEFT: &str = "X-ALMANAC-ORGANIZER-LEFT";

pub const MEETING_LINKS: [&str; 4] =
    ["CONFERENCE", "X-GOOGLE-CONFERENCE", "X-MICROSOFT-SKYPETEAMSMEETINGURL", "X-MICROSOFT-ONLINEMEETINGEXTERNALLINK"];

/// "Canceled" in the languages that an organizer's Outlook may speak.
#[rustfmt::skip]
const CANCELLED_LABELS: [&str; 24] = [
    "canceled", "cancelled", "abgesagt", "annulé", "annulée", "cancelado", "cancelada", "annullato", "annullata",
    "geannuleerd", "avbokat", "inställt", "annulleret", "aflyst", "avlyst", "peruutettu", "anulowano", "anulowane",
    "zrušeno", "отменено", "已取消", "キャンセル済み", "キャンセル", "취소됨",
];

pub fn details(event: &Component<'_>) -> Details {
    let link = |name: &&str| event.all(name).find_map(|link| web_link(&link.text()?));
    let says = |name, value| event.get(name).is_some_and(|property| property.value_is(value));
    let description = event.text("DESCRIPTION").or_else(|| event.text("X-ALT-DESC"));
    let attendees: Vec<Person> = event.all("ATTENDEE").map(person).collect();
    let is_meeting = !attendees.is_empty();
    let modified = || Some(Moment::parse(event.get("LAST-MODIFIED")?.value())?.wall);
    let away = says(OUTLOOK_STATUS, OUT_OF_OFFICE);
    let is_marked_free =
        says("TRANSP", "TRANSPARENT") || says(OUTLOOK_STATUS, "FREE") || says(OUTLOOK_STATUS, "WORKINGELSEWHERE");
    Details {
        title: event.text("SUMMARY").unwrap_or_default(),
        description: description.map(|text| if text.contains('<') { text::html::readable(&text) } else { text }),
        location: event.text("LOCATION"),
        url: link(&"URL"),
        meeting_url: MEETING_LINKS.iter().find_map(link),
        organizer: event.get("ORGANIZER").map(person).map(Box::new),
        attendees,
        response: None,
        free: is_marked_free && !away,
        tentative: says("STATUS", "TENTATIVE"),
        away,
        organizer_left: is_meeting && says(ORGANIZER_LEFT, "TRUE"),
        modified: is_meeting.then(modified).flatten(),
        alarms: vec![],
    }
}

/// Outlook leaves a cancelled meeting confirmed, frees its time and labels its title. The label alone is not
/// enough, because a live meeting can have such a title.
pub fn is_cancelled_in_outlook(event: &Component<'_>, details: &Details) -> bool {
    let is_freed = match event.get(OUTLOOK_STATUS) {
        Some(status) => status.value_is("FREE"),
        // A feed that has passed through another program keeps only the standard mark.
        None => details.free,
    };
    let Some((label, _)) = details.title.split_once([':', '：']).filter(|_| is_freed) else { return false };
    CANCELLED_LABELS.contains(&label.trim().to_lowercase().as_str())
}

pub fn person(property: &Property<'_>) -> Person {
    let mailto = without_mailto(property.value()).and_then(text::non_empty);
    let parameter = property.param("EMAIL").and_then(|email| text::non_empty(without_mailto(email).unwrap_or(email)));
    let bare = Some(property.value()).filter(|value| value.contains('@')).and_then(text::non_empty);
    // These are the escapes of RFC 6868.
    let name = property
        .param("CN")
        .map(|name| name.replace("^'", "\"").replace("^n", " ").replace("^^", "^").replace("\\,", ","));
    Person {
        name: name.as_deref().and_then(text::non_empty),
        email: mailto.or(parameter.clone()).or(bare),
        status: property.param("PARTSTAT").map(str::to_lowercase),
        stated_email: parameter,
    }
}

fn without_mailto(text: &str) -> Option<&str> {
    text.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("mailto")).map(|(_, address)| address)
}
