//! Tells an open page when to read again.
//!
//! The marks come from the database, so a change by any process or replica moves them. They hold no content: a page
//! asks for that with its own rights.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Json,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::{app::App, route::Call};
use crate::{
    db::{Topic, sql},
    error::Result,
    inbox,
    news::{Bulletin, Listener, News, Thing},
    people,
    registry::Caller,
    text, time,
    views::Views,
};

/// How soon a reading that failed is made again.
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Marks that move when something changes. With `Accept: text/event-stream` they are sent as they move.
#[derive(Deserialize, JsonSchema)]
pub struct Follow {}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Live {
    /// The server's time, in your zone.
    now: String,
    marks: Marks,
    /// The fingerprint of the calendars behind `marks.feeds`.
    #[serde(skip)]
    calendars: i64,
}

/// Each is an opaque text, which differs once its topic has changed.
#[derive(Clone, PartialEq, Serialize, JsonSchema)]
struct Marks {
    /// Any write through Almanac, and its outcome.
    changes: String,
    /// Your calendars: a refresh, a failure, going stale, or a guest's answer.
    feeds: String,
    /// People, and your connections.
    access: String,
    /// Your conversations.
    conversations: String,
    /// Your inbox: a new item, or one that is read or withdrawn.
    inbox: String,
}

#[derive(sqlx::FromRow)]
struct Counts {
    changes: i64,
    unsettled: i64,
    access: i64,
    connections: i64,
    conversations: i64,
    last_said: i64,
    unread: i64,
    last_item: i64,
}

const COUNTS: &str = "
    SELECT COALESCE((SELECT value FROM counters WHERE name = 'changes'), 0) AS changes,
           (SELECT COUNT(*) FROM changes WHERE status IN ('pending', 'unknown')) AS unsettled,
           COALESCE((SELECT value FROM counters WHERE name = 'access'), 0) AS access,
           (SELECT COUNT(*) FROM tokens WHERE person = $2)
               + (SELECT COUNT(*) FROM passes JOIN grants ON id = grant_id WHERE person = $2) AS connections,
           (SELECT COUNT(*) FROM conversations WHERE owner = $1) AS conversations,
           (SELECT COALESCE(MAX(updated_at), 0) FROM conversations WHERE owner = $1) AS last_said,
           (SELECT COUNT(*) FROM inbox WHERE recipient = $3 AND is_read = 0) AS unread,
           (SELECT COALESCE(MAX(id), 0) FROM inbox WHERE recipient = $3) AS last_item";

fn mark(parts: impl Serialize) -> Result<String> {
    Ok(text::digest(serde_json::to_string(&parts)?).chars().take(16).collect())
}

async fn read(app: &App, caller: &Caller) -> Result<Live> {
    let email = people::email_of(&caller.name).unwrap_or_default();
    let counts: Counts = sql(COUNTS)
        .bind_all([caller.name.as_str(), email, inbox::recipient(&caller.name)])
        .one(&app.services().db)
        .await?;
    let views = app.registry.views(caller).await?;
    let calendars = views.calendar.fingerprint().await?;
    let mut feeds = views.calendar.reports(&[], false).await?;
    for feed in &mut feeds {
        feed.age_seconds = None;
    }
    let marks = Marks {
        changes: mark([counts.changes, counts.unsettled])?,
        feeds: mark((feeds, calendars))?,
        access: mark([counts.access, counts.connections])?,
        conversations: mark([counts.conversations, counts.last_said])?,
        inbox: mark([counts.unread, counts.last_item])?,
    };
    Ok(Live { now: time::rfc3339(time::now_millis() / 1000, &views.zone), marks, calendars })
}

/// One open page.
struct Tab {
    app: Arc<App>,
    caller: Caller,
    listener: Listener,
    known: Live,
}

impl Tab {
    /// It asks only caches, so that a tab which nothing concerns costs the database nothing.
    async fn is_concerned_by(&self, bulletin: &Bulletin) -> bool {
        let moves_a_mark = |news: &News| match news.thing {
            Thing::Change => true,
            Thing::Conversation | Thing::Connection => news.is_of(&self.caller.name),
            Thing::Inbox => news.is_of(inbox::recipient(&self.caller.name)),
            _ => false,
        };
        if bulletin.has(moves_a_mark) || bulletin.touches(Topic::Access) {
            return true;
        }
        // A feed goes stale by the clock alone.
        if !bulletin.touches(Topic::Feeds) && !bulletin.is_tick() {
            return false;
        }
        let calendars =
            async { Views::open(&self.app.registry.services, &self.caller.name).await?.calendar.fingerprint().await };
        bulletin.moment().around(calendars).await.ok() != Some(self.known.calendars)
    }

    /// Waits until its marks have moved.
    async fn follow(mut self) -> Self {
        let marks = self.known.marks.clone();
        while self.known.marks == marks {
            let bulletin = self.listener.next().await;
            if self.is_concerned_by(&bulletin).await {
                self.known = self.read_when_possible().await;
            }
        }
        self
    }

    async fn read_when_possible(&self) -> Live {
        loop {
            match read(&self.app, &self.caller).await {
                Ok(live) => return live,
                Err(_) => tokio::time::sleep(RETRY_AFTER).await,
            }
        }
    }
}

pub async fn live(call: Call, _: Follow) -> Result<Response> {
    let (app, caller) = (call.app.clone(), call.caller.lasting("rest"));
    if !call.wants_a_stream() {
        return Ok(Json(read(&app, &caller).await?).into_response());
    }
    let (listener, stopping) = (app.services().watcher.listen(), app.stopping.clone().cancelled_owned());
    let first = read(&app, &caller).await?;
    let later = stream::unfold(Tab { app, caller, listener, known: first.clone() }, |tab| async move {
        // A reading takes locks that every request needs, and a response's body may be left waiting at any point.
        let tab = AbortOnDropHandle::new(tokio::spawn(tab.follow())).await.ok()?;
        Some((tab.known.clone(), tab))
    });
    let events = stream::iter([first]).chain(later).take_until(stopping).map(|live| {
        Ok::<_, Infallible>(Event::default().event("live").data(serde_json::to_string(&live).unwrap_or_default()))
    });
    Ok(([super::mcp::UNBUFFERED], Sse::new(events).keep_alive(KeepAlive::default())).into_response())
}
