//! robots.txt (RFC 9309), which binds web pages. A calendar feed is published to be polled, so it does not bind those.

use std::time::{Duration, Instant};

use texting_robots::Robot;
use url::Url;

/// One origin's file, as last fetched. An origin without one has an empty file.
pub struct Robots {
    pub origin: url::Origin,
    file: Vec<u8>,
    fetched: Instant,
}

impl Robots {
    pub fn new(url: &Url, file: Vec<u8>) -> Self {
        Self { origin: url.origin(), file, fetched: Instant::now() }
    }

    /// A refusal is checked again sooner, so that mending the file takes effect quickly.
    pub fn is_fresh_for(&self, url: &Url) -> bool {
        self.origin == url.origin()
            && self.fetched.elapsed() < Duration::from_secs(if self.allows(url) { 3600 } else { 60 })
    }

    pub fn allows(&self, url: &Url) -> bool {
        Robot::new("Almanac", &self.file).map_or(true, |robot| robot.allowed(url.as_str()))
    }
}

/// Whether the address reads as a feed's. If a page comes back all the same, robots.txt is asked then.
pub fn looks_like_a_feed(url: &Url) -> bool {
    let address = url[url::Position::BeforePath..].to_ascii_lowercase();
    let words = ["ics", "ical", "icalendar", "webcal", "caldav", "dav", "export", "feed", "feeds", "published"];
    address.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.contains(&word))
}
