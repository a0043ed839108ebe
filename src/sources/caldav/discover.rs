//! Finds the calendars behind an address, which may be a server's, an account's or one calendar's (RFC 6764, 6).

use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Client, Collection, client::Answer, segments, xml::Element};
use crate::{
    error::{Kind, Result},
    net, text,
};

pub const MOST_CALENDARS: usize = 50;

/// An account may have several homes, such as one for each person who shares their calendars with it.
const MOST_HOMES: usize = 10;

const OF_A_CALENDAR: &str = "<d:resourcetype/><d:displayname/><d:current-user-privilege-set/>\
                             <c:supported-calendar-component-set/><c:schedule-calendar-transp/>";

/// What is known of a calendar besides its address. Its JSON is stored, so new fields need a default.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    /// A hash of its path, which stays the same when it is renamed.
    pub key: i64,
    pub title: String,
    pub is_writable: bool,
    /// Whether the server itself sends invitations and replies (RFC 6638).
    pub schedules: bool,
    /// Whether guests' copies may miss a change to how a series repeats. DAViCal passes on only the main fields.
    pub keeps_repeats_back: bool,
    /// Whether its events are marked as not blocking the account's time (RFC 6638, 9.1).
    pub is_transparent: bool,
    /// The lower-case emails by which the server knows the account.
    pub addresses: Vec<String>,
}

/// The answer about one address.
struct Resource {
    url: Url,
    response: Element,
}

impl Resource {
    fn is_calendar(&self) -> bool {
        self.response.property("resourcetype").is_some_and(|kinds| kinds.child("calendar").is_some())
    }

    /// A server that does not say what a calendar takes, takes everything.
    fn takes_events(&self) -> bool {
        let is_event = |kind: &Element| kind.label.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("VEVENT"));
        let kinds = self.response.property("supported-calendar-component-set");
        kinds.is_none_or(|kinds| kinds.children.is_empty() || kinds.children.iter().any(is_event))
    }

    fn is_writable(&self) -> bool {
        let Some(privileges) = self.response.property("current-user-privilege-set") else { return true };
        let mut names = privileges.children.iter().flat_map(|privilege| &privilege.children);
        names.any(|right| matches!(right.name.as_str(), "all" | "write" | "write-content" | "bind"))
    }

    fn is_transparent(&self) -> bool {
        self.response.property("schedule-calendar-transp").is_some_and(|mark| mark.child("transparent").is_some())
    }

    fn links(&self, property: &'static str) -> Vec<Url> {
        self.response.hrefs(property).filter_map(|href| self.url.join(href).ok()).collect()
    }

    fn title(&self) -> String {
        let stated = self.response.property_text("displayname").map(str::to_owned);
        // Radicale gives the path as the name of a calendar that has none.
        let path = segments(&self.url);
        let stated = stated.filter(|name| *name != path.join("/"));
        let title = stated.or_else(|| path.last().cloned()).unwrap_or_else(|| "calendar".to_owned());
        text::clip(&text::printable_line(&title), 64)
    }
}

impl Answer {
    fn resources(&self) -> Result<Vec<Resource>> {
        let mut found = vec![];
        for response in self.multistatus()?.children.into_iter().filter(|child| child.name == "response") {
            if let Some(url) = response.text_of("href").and_then(|href| self.url.join(href).ok()) {
                found.push(Resource { url, response });
            }
        }
        Ok(found)
    }

    fn resource(&self) -> Result<Resource> {
        let found = self.resources()?.into_iter().next();
        found.ok_or_else(|| Kind::Upstream.error("the server says nothing about the address"))
    }
}

impl Client {
    async fn resource(&self, url: &Url, properties: &str) -> Result<Resource> {
        self.properties(url, "0", properties).await?.resource()
    }

    /// Only a bare host leads to the well-known address. A calendar's address that stops working must not fall back
    /// to all the calendars of its account.
    async fn entry_point(&self) -> Result<Resource> {
        let properties = format!("{OF_A_CALENDAR}<d:current-user-principal/>");
        let answer = self.properties(&self.home, "0", &properties).await;
        let refuses_the_login = answer.as_ref().is_ok_and(|answer| answer.status == StatusCode::UNAUTHORIZED);
        let given = answer.and_then(|answer| answer.resource());
        let knows_the_account = given.as_ref().is_ok_and(|given| !given.links("current-user-principal").is_empty());
        let is_silent = given.as_ref().is_err_and(|error| error.may_have_happened);
        if knows_the_account || is_silent || self.home.path() != "/" {
            return given;
        }
        let mut well_known = self.home.clone();
        well_known.set_path("/.well-known/caldav");
        match (self.resource(&well_known, &properties).await, given) {
            (Err(error), Err(first)) if error.kind != Kind::Forbidden && refuses_the_login => Err(first),
            (found, _) => found,
        }
    }

    async fn calendars_in(&self, folder: &Url) -> Result<Vec<Resource>> {
        let mut inside = self.properties(folder, "1", OF_A_CALENDAR).await?.resources()?;
        inside.retain(|resource| resource.is_calendar() && resource.takes_events());
        Ok(inside)
    }

    /// The calendars that take events, in an order that stays the same.
    pub async fn discover(&self) -> Result<Vec<(Facts, Collection)>> {
        let entry = self.entry_point().await?;
        let (mut homes, mut addresses) = (vec![], vec![]);
        if let Some(principal) = entry.links("current-user-principal").first() {
            let account = self.resource(principal, "<c:calendar-home-set/><c:calendar-user-address-set/>").await?;
            homes = account.links("calendar-home-set");
            let stated = account.response.hrefs("calendar-user-address-set").map(str::to_lowercase);
            addresses = stated.filter_map(|href| crate::text::non_empty(href.strip_prefix("mailto:")?)).collect();
            addresses.retain(|address| address.contains('@') && !address.contains(char::is_control));
        }

        let mut calendars = vec![];
        if entry.is_calendar() {
            calendars.push(entry);
        } else if self.home.path() != "/" {
            calendars = self.calendars_in(&entry.url).await?;
        }
        if calendars.is_empty() {
            for home in homes.iter().take(MOST_HOMES) {
                calendars.extend(self.calendars_in(home).await?);
            }
        }
        calendars.sort_by_key(|calendar| segments(&calendar.url));
        calendars.dedup_by_key(|calendar| segments(&calendar.url));
        let Some(first) = calendars.first() else {
            return Err(Kind::NotFound.error("the account has no calendar for events; make one on the server"));
        };
        if calendars.len() > MOST_CALENDARS {
            let problem = format!("the account has more than {MOST_CALENDARS} calendars; use the address of one");
            return Err(Kind::TooLarge.error(problem));
        }

        let options = self.send("OPTIONS", &first.url, &[], "").await?;
        let describe = |calendar: Resource| {
            let facts = Facts {
                key: text::fingerprint(segments(&calendar.url).join("/")),
                title: calendar.title(),
                is_writable: calendar.is_writable(),
                schedules: schedules(&options),
                keeps_repeats_back: options.headers.contains_key("x-davical-version"),
                is_transparent: calendar.is_transparent(),
                addresses: addresses.clone(),
            };
            (facts, Collection { client: self.clone(), url: calendar.url })
        };
        Ok(calendars.into_iter().map(describe).collect())
    }
}

/// A server that will not say is taken to send mail, because that is the case which needs care.
fn schedules(options: &Answer) -> bool {
    let mut features = options.headers.get_all("dav").iter().filter_map(|line| line.to_str().ok());
    let is_silent = !options.status.is_success() || net::header(&options.headers, "dav").is_none();
    is_silent || features.any(|line| line.contains("calendar-auto-schedule"))
}
