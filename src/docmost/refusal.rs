//! DocMost's refusals, as errors that say what to fix.

use crate::error::{Error, Kind};

pub const MFA: &str =
    "the DocMost account needs MFA, which a daemon cannot pass; use an account without it, or DOCMOST_API_KEY";

/// Whether this is the framework's answer to a route that it does not have, and not one about a missing page.
pub fn is_missing_route(status: u16, message: &str) -> bool {
    status == 404 && message.starts_with("Cannot ")
}

/// For a status that needs no message to be understood, since a proxy may have sent it.
pub fn of_status(status: u16) -> Option<Error> {
    Some(match status {
        300..400 => Kind::Unavailable
            .error("DocMost's address redirects; set DOCMOST_BASE_URL to where it leads, past any sign-in proxy"),
        413 => Kind::TooLarge.error(
            "the page is larger than DocMost takes in one request (about 1 MB of JSON); split it, or append in parts",
        ),
        429 => Kind::RateLimited.error("DocMost is limiting our requests; try again in a minute"),
        _ => return None,
    })
}

/// For any other status. `has_key` says that we sent an API key, and not a login's token.
pub fn of_message(status: u16, message: &str, has_key: bool) -> Error {
    match status {
        401 if has_key => Kind::Unavailable.error(
            "DocMost refused DOCMOST_API_KEY; keys need its enterprise edition, so on the free one set DOCMOST_EMAIL \
             and DOCMOST_PASSWORD instead",
        ),
        401 => Kind::Unavailable
            .error("DocMost refused a fresh login's token; check that a proxy passes the Authorization header"),
        403 => Kind::Forbidden.error("DocMost forbids this account that page or space; ask its admin for access"),
        _ if is_missing_route(status, message) => {
            Kind::Unavailable.error("DocMost has no such route; DOCMOST_BASE_URL should be its address without /api")
        }
        404 if message.contains("Workspace") => {
            Kind::Unavailable.error("DocMost has no workspace yet; open it in a browser and finish its set-up")
        }
        404 if message.contains("Space") => Kind::NotFound
            .error("`space_id`: no such space, or this account is not in it; `docmost_list_spaces` shows them"),
        404 if message.contains("Parent") => Kind::NotFound.error("`parent_page_id`: no such page in that space"),
        404 => Kind::NotFound
            .error("`page_id`: DocMost has no such page; take an id from `docmost_search` or `docmost_list_pages`"),
        400..500 => Kind::Invalid.error(format!("DocMost refused the request: {message}")),
        _ => Kind::Upstream.error(format!("DocMost failed with HTTP {status}: {message}")),
    }
}
