//! Addresses on Almanac's own page. `site` is its address, without a closing slash.

use std::fmt::Display;

use url::form_urlencoded::Serializer;

/// `place` is such as `me/calendars`.
pub fn view(site: &str, place: &str) -> String {
    format!("{site}/#{place}")
}

pub fn task(site: &str, id: impl Display) -> String {
    view(site, &format!("tasks?task={id}"))
}

/// `start` names the occurrence.
pub fn event(site: &str, uid: &str, feed: Option<&str>, start: &str) -> String {
    let which = [("event", uid)].into_iter().chain(feed.map(|feed| ("feed", feed))).chain([("start", start)]);
    view(site, &format!("agenda?{}", Serializer::new(String::new()).extend_pairs(which).finish()))
}

pub fn conversation(site: &str, id: &str) -> String {
    view(site, &format!("chat/{id}"))
}
