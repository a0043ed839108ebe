//! The web page's files, embedded in the binary.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::get,
};
use data_encoding::BASE64;
use sha2::{Digest, Sha256};

use super::app::App;
use crate::{net, text};

macro_rules! files {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../web/", $name)))),*] };
}

const INDEX: &str = include_str!("../web/index.html");

#[rustfmt::skip]
const ASSETS: &[(&str, &str)] = files![
    "activity.js", "app.js", "base.css", "door.css", "door.js", "first-visit.js", "icon.svg", "shell.css", "views.css",
    "wiki.js",
    "agenda/agenda.css", "agenda/chips.js", "agenda/details.js", "agenda/editor.js", "agenda/find-time.js",
    "agenda/gestures.js", "agenda/grid.js", "agenda/layout.js", "agenda/list.js", "agenda/month.js", "agenda/view.js",
    "agenda/cues.js", "agenda/draft.js", "agenda/guests.js", "agenda/tints.js", "agenda/writes.js",
    "chat/account.js", "chat/chat.css", "chat/history.js", "chat/messages.js", "chat/turns.js", "chat/view.js",
    "inbox/channels.js", "inbox/kinds.js", "inbox/reminders.js", "inbox/routines.js", "inbox/unread.js", "inbox/view.js",
    "lib/api.js", "lib/clock.js", "lib/dates.js", "lib/html.js", "lib/input.js", "lib/live.js", "lib/load.js",
    "lib/focus.js", "lib/people.js", "lib/route.js", "lib/session.js", "lib/store.js", "lib/words.js", "lib/zones.js",
    "me/add-calendar.js", "me/assistants.js", "me/calendars.js", "me/change-calendar.js", "me/profile.js",
    "me/section.js", "me/status.js", "me/view.js",
    "tasks/add.js", "tasks/around.js", "tasks/boxes.js", "tasks/editor.js", "tasks/fields.js", "tasks/import.js",
    "tasks/row.js", "tasks/tasks.css", "tasks/ticking.js", "tasks/view.js",
    "ui/controls.js", "ui/dialog.js", "ui/diff.js", "ui/icons.js", "ui/markdown.js", "ui/phrases.js", "ui/sign-in.js",
    "ui/notices.js", "ui/people-picker.js", "ui/toasts.js",
    "vendor/htm.mjs", "vendor/markdown-it.mjs", "vendor/preact-hooks.mjs", "vendor/preact.mjs",
];

/// Only our own scripts, styles and images, and no way to turn a string into markup.
///
/// The vendored libraries import each other by name. That takes an import map, which must be inline, so its hash is
/// allowed too.
fn policy() -> String {
    let from_map_on = INDEX.split_once("<script type=\"importmap\">").unwrap_or_default().1;
    let import_map = from_map_on.split_once("</script>").unwrap_or_default().0;
    // Browsers hash it with plain line ends, whatever a checkout has made of them.
    let hash = BASE64.encode(&Sha256::digest(import_map.replace("\r\n", "\n")));
    format!(
        "default-src 'none'; script-src 'self' 'sha256-{hash}'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    )
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}

pub fn routes() -> Router<Arc<App>> {
    let policy = policy();
    let assets = ASSETS.iter().map(|(name, content)| (format!("/assets/{name}"), media_type(name), *content));
    let mut router = Router::new();
    for (path, kind, content) in assets.chain([("/".to_owned(), "text/html; charset=utf-8", INDEX)]) {
        let tag = format!("\"{}\"", text::digest(content));
        let headers = [
            (header::CONTENT_TYPE, kind.to_owned()),
            (header::CONTENT_SECURITY_POLICY, policy.clone()),
            (header::REFERRER_POLICY, "same-origin".to_owned()),
            (header::CACHE_CONTROL, "no-cache".to_owned()),
            (header::ETAG, tag.clone()),
        ];
        let serve = async move |request: HeaderMap| {
            // A proxy that compresses makes the tag a weak one.
            if net::header(&request, "if-none-match").is_some_and(|known| known.contains(&tag)) {
                return (StatusCode::NOT_MODIFIED, headers).into_response();
            }
            (headers, content).into_response()
        };
        router = router.route(&path, get(serve));
    }
    router
}
