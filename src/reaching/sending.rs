//! Sends an inbox's items over one channel, in order.
//!
//! A channel moves on from an item only once that has gone out. So after a crash, or a reply that was lost, the same
//! message is sent again, with the same id.

use std::{collections::HashSet, sync::Arc, time::Duration};

use serde::Serialize;
use serde_json::json;

use super::{Briefer, after_a_failure, briefing, until_there_is_news};
use crate::{
    channels::{self, Channel, ChannelKind},
    delivery::{self, GIVEN_UP_AFTER_MILLIS, Line, Message, Receiver, Section, webhook::Payload},
    error::{Kind, Result},
    inbox::{self, Item, Matter, links},
    jobs::{Job, Next},
    net::address,
    services::Services,
    text,
    time::{self, now_millis},
    views::{Shown, Views},
};

/// After this many items, a channel gives its turn to others.
const MOST_IN_A_TURN: usize = 50;

/// A briefing that has waited for longer is written anew, so that it tells of nothing that has since been called off.
/// The sources of a routine's answer are checked again.
const FRESH_MILLIS: i64 = 60_000;

/// For this long, a mention holds up the items behind it while DocMost cannot say whether its page may be shown.
const WIKI_PATIENCE_MILLIS: i64 = 10 * 60_000;

const ANSWER_WITHHELD: &str = "Its answer is not sent, since a page or a task that it read cannot be opened now.";

pub const NO_MAIL: &str = "this server sends no mail; the operator can set `url` and `from` under [mail]";

pub async fn receiver(services: &Services, url: url::Url) -> Result<Receiver> {
    let settings = &services.config.delivery;
    let client = address::personal_client(&url, &settings.private_networks, "delivery.private_networks").await?;
    Ok(Receiver { client, url, timeout: settings.timeout.0 })
}

/// `payload` is what a webhook gets in place of the message's words.
async fn deliver(
    services: &Services,
    views: &Views,
    channel: &Channel,
    message: &Message,
    payload: Payload<'_, impl Serialize>,
) -> Result<()> {
    let address = channel.open(&services.vault)?;
    let receiver = async || receiver(services, address.url()?).await;
    match channel.settings.kind {
        ChannelKind::Ntfy => delivery::ntfy::send(&receiver().await?, message).await,
        ChannelKind::Slack => delivery::slack::send(&receiver().await?, message).await,
        ChannelKind::Webhook => delivery::webhook::send(&receiver().await?, &address.key(), payload).await,
        ChannelKind::Mail => {
            let mailer = services.calendars.mailer.as_ref().ok_or_else(|| Kind::Unavailable.error(NO_MAIL))?;
            let stop_url = format!("{}/stop-mail?key={}", services.public_url(), address.key().expose());
            delivery::mail::send(mailer, &views.me()?.email, &stop_url, message).await
        }
    }
}

/// It goes out at once, in quiet hours too.
pub async fn send_a_test(services: &Services, views: &Views, channel: &Channel) -> Result<()> {
    let message = Message {
        id: format!("msg_{}", uuid::Uuid::new_v4().simple()),
        title: format!("A test from Almanac: your channel “{}” works", channel.name),
        url: links::view(&services.public_url(), "inbox/settings"),
        sections: vec![],
    };
    let data = json!({ "summary": message.title, "url": message.url });
    let payload = Payload { id: &message.id, kind: "inbox.test", millis: now_millis(), data: &data };
    deliver(services, views, channel, &message, payload).await?;
    // What has been waiting for it need not sit out the rest of its pause.
    channel.retry_now(&services.db).await
}

/// One turn of a channel.
struct Round<'a> {
    services: &'a Services,
    briefer: &'a Briefer,
    job: &'a Job,
    /// The meetings that were called off before the channel's owner had heard of them, here or in the inbox.
    untold: HashSet<i64>,
}

impl Round<'_> {
    /// The item as it is to go out now, if it is to.
    async fn prepare(&mut self, views: &Views, channel: &Channel, item: &Item) -> Result<Option<Shown>> {
        let is_wanted = |matter: &&Matter| channel.takes(matter.kind()) && item.cause != Some(channel.trouble());
        let Some(matter) = item.matter.as_ref().filter(is_wanted) else { return Ok(None) };
        let (now, age) = (time::now_seconds(), now_millis() - item.made_at);
        let is_of_use = match matter {
            Matter::Briefing { at, .. } => now - at <= briefing::STALE_SECONDS,
            // Whoever is chatting has the question before them.
            Matter::Approval { routine, .. } => routine.is_some(),
            Matter::MeetingChanged { meeting, .. } => !self.untold.contains(meeting),
            _ => true,
        };
        if !is_of_use || age > GIVEN_UP_AFTER_MILLIS {
            return Ok(None);
        }
        let shown = match views.inbox().show(item, now).await {
            // A link to the wiki that has died must not hold up all that follows.
            Err(error) if matches!(matter, Matter::Wiki { .. }) && error.kind != Kind::Internal => {
                return if error.kind == Kind::Unavailable || age > WIKI_PATIENCE_MILLIS {
                    Ok(None)
                } else {
                    Err(error)
                };
            }
            shown => shown?,
        };
        let mut shown = shown.filter(|shown| shown.is_current);
        match (matter, &mut shown) {
            (Matter::Invitation { meeting, gist, .. }, None) => {
                let is_known = item.is_read || views.calendar.has_answered(&gist.uid).await?;
                if !is_known && views.calendar.dates_of(*meeting).await?.is_empty() {
                    self.untold.insert(*meeting);
                }
            }
            (Matter::Briefing { .. }, Some(shown)) if age > FRESH_MILLIS => {
                let briefing::Briefing { title, sections } = self.briefer.write(views).await?;
                (shown.entry.summary, shown.entry.text) = (title, text::non_empty(&Section::plain(&sections)));
                shown.sections = sections;
            }
            (Matter::RoutineResult { read, .. }, Some(shown))
                if age > FRESH_MILLIS && !views.inbox().may_still_see(read).await? =>
            {
                shown.sections = Vec::from_iter(Section::listing(None, vec![Line::new(ANSWER_WITHHELD)]));
                shown.entry.text = Some(ANSWER_WITHHELD.to_owned());
            }
            _ => {}
        }
        Ok(shown)
    }

    /// Gives an error where the item is to be tried again.
    async fn send(
        &self,
        views: &Views,
        channel: &Channel,
        item: &Item,
        Shown { entry, sections, .. }: Shown,
    ) -> Result<()> {
        let id = format!("msg_{}", &text::digest(format!("{} {}", channel.id, item.id))[..32]);
        let message = Message { id, title: entry.summary.clone(), url: entry.url.clone(), sections };
        let payload =
            Payload { id: &message.id, kind: &format!("inbox.{}", entry.kind), millis: item.made_at, data: &entry };
        let Err(error) = deliver(self.services, views, channel, &message, payload).await else {
            return inbox::withdraw_alone(&self.services.db, &channel.trouble()).await;
        };
        let receiver = format!("your channel “{}”", channel.name);
        after_a_failure(self.services, self.job, &channel.owner, channel.trouble(), &receiver, error).await
    }
}

/// The work of a channel's job.
pub async fn send_what_waits(services: &Arc<Services>, briefer: &Briefer, job: &Job) -> Result<Next> {
    let (db, mut round) = (&services.db, Round { services, briefer, job, untold: HashSet::new() });
    for _ in 0..MOST_IN_A_TURN {
        // It is read anew for each item, so that nothing goes out once it has been removed.
        let Some(channel) = channels::get(db, job.id()).await? else { return Ok(Next::Done) };
        let Some(item) = inbox::next(db, &channel.owner, channel.sent_to).await? else {
            return Ok(until_there_is_news(job));
        };
        let views = Views::open(services, &channel.owner).await?;
        if let Some(end) = channel.quiet_until(&views.zone) {
            return Ok(Next::At(end));
        }
        let shown = round.prepare(&views, &channel, &item).await?;
        let was_tried = shown.is_some();
        if let Some(shown) = shown {
            round.send(&views, &channel, &item, shown).await?;
        }
        channel.advance(db, item.id).await?;
        // The next message gets all its tries, in a run that has no failures behind it.
        if job.failures > 0 && was_tried {
            break;
        }
    }
    Ok(Next::After(Duration::ZERO))
}
