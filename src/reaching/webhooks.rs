//! Sends the news to the webhooks in the settings, in order, and with what a service may see of it at that moment.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};

use super::{after_a_failure, until_there_is_news};
use crate::{
    access::OWNER,
    calendar::Which,
    config::Webhook,
    db::{Counters, bookmarks},
    delivery::{self, Receiver, webhook::Payload},
    error::{Error, Kind, Result},
    inbox,
    jobs::{Job, JobKind, Next, OPERATOR, Party},
    net,
    news::{self, News, Published, Thing, Verb},
    registry::to_tree,
    services::Services,
    text,
    time::{self, now_millis},
    views::Views,
};

/// After this much news, a webhook gives its turn to others.
const MOST_IN_A_TURN: usize = 200;

/// It names both its place in the news, and the item which says that it fails.
fn bookmark(webhook: &Webhook) -> String {
    format!("webhook {}", webhook.name())
}

/// Call it before any request is served. A webhook that is new hears only of what happens from now on.
pub async fn begin(services: &Services) -> Result<()> {
    let db = &services.db;
    for webhook in &services.config.webhooks {
        bookmarks::begin(db, &bookmark(webhook), Counters::read(db).await?.last_news).await?;
        let party = Party::new(OPERATOR, Some(&webhook.address()?));
        Job::new(JobKind::Webhook, webhook.name(), party, now_millis()).queue(db).await?;
    }
    Ok(())
}

fn unless_gone<T>(found: Result<T>) -> Result<Option<T>> {
    match found {
        Err(error) if error.kind == Kind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// The thing's ids and, unless it was deleted, the thing as it is now. `None` where a service may not see it.
async fn describe(views: &Views, news: &News) -> Result<Option<Value>> {
    let (is_deleted, key) = (news.verb == Verb::Deleted, &news.key);
    let feed = |id: &str| views.calendar.name_of(id.parse().ok()?).filter(|_| views.may_show("list_events"));
    Ok(match news.thing {
        Thing::Task if !news.is_private && views.may_show("list_tasks") => {
            let id: i64 = key.parse().map_err(Error::internal)?;
            let task = if is_deleted { None } else { unless_gone(views.tasks.get(id).await)? };
            (is_deleted || task.is_some()).then(|| json!({ "id": id, "task": task }))
        }
        Thing::Event => {
            let Some(feed) = news.within.as_deref().and_then(feed) else { return Ok(None) };
            let next = Which::Nearest(time::now_seconds());
            let found = unless_gone(views.calendar.find("uid", key, &[feed.to_owned()], next, &views.zone).await)?;
            Some(
                json!({ "id": key, "uid": key, "feed": feed, "event": found.filter(|_| !is_deleted).map(|full| full.event) }),
            )
        }
        Thing::Calendar => feed(key).map(|feed| json!({ "id": feed, "feed": feed })),
        Thing::Page if views.has_wiki() && views.may_show("docmost_get_page") => {
            let wiki = views.wiki()?;
            let page = if is_deleted { None } else { wiki.glance(key).await? };
            let may_see = page.is_some() || is_deleted && wiki.may_open(key).await?;
            may_see.then(|| json!({ "id": key, "page_id": key, "page": page }))
        }
        _ => None,
    })
}

/// Gives whether anything went out.
async fn send(
    services: &Arc<Services>,
    webhook: &Webhook,
    Published { id, made_at, news }: &Published,
) -> Result<bool> {
    let Some(news) = news else { return Ok(false) };
    let kind = format!("{}.{}", news.thing, news.verb);
    if !webhook.wants(&kind) {
        return Ok(false);
    }
    let Some(mut data) = describe(&Views::open(services, OWNER).await?, news).await? else { return Ok(false) };
    data["fields"] = json!(Some(&news.fields).filter(|fields| !fields.is_empty()));
    data["change_id"] = news.change_id.into();
    let id = format!("msg_{}", &text::digest(format!("{} {id} {made_at}", webhook.name()))[..32]);
    let payload = Payload { id: &id, kind: &kind, millis: *made_at, data: &to_tree(&data)? };
    let (client, timeout) = (net::client().await?.clone(), services.config.delivery.timeout.0);
    delivery::webhook::send(&Receiver { client, url: webhook.address()?, timeout }, &webhook.secret, payload).await?;
    Ok(true)
}

/// The work of a webhook's job.
pub async fn send_what_waits(services: &Arc<Services>, job: &Job) -> Result<Next> {
    let Some(webhook) = services.config.webhooks.iter().find(|it| it.name() == job.subject) else {
        return Ok(Next::Done);
    };
    let (db, bookmark) = (&services.db, bookmark(webhook));
    let last = bookmarks::get(db, &bookmark).await?.ok_or_else(|| Error::internal("a webhook has no bookmark"))?;
    let waiting = news::after(db, last, MOST_IN_A_TURN).await?;
    for published in &waiting {
        match send(services, webhook, published).await {
            Ok(false) => continue,
            Ok(true) => inbox::withdraw_alone(db, &bookmark).await?,
            Err(error) => {
                let receiver = format!("the webhook at {}", job.party.host);
                after_a_failure(services, job, inbox::SERVICES, bookmark.clone(), &receiver, error).await?;
                // The next message gets all its tries, in a run that has no failures behind it.
                return bookmarks::set(db, &bookmark, published.id).await.map(|()| Next::After(Duration::ZERO));
            }
        }
        bookmarks::set(db, &bookmark, published.id).await?;
    }
    if let Some(last) = waiting.last() {
        bookmarks::set(db, &bookmark, last.id).await?;
    }
    Ok(if waiting.len() == MOST_IN_A_TURN { Next::After(Duration::ZERO) } else { until_there_is_news(job) })
}
