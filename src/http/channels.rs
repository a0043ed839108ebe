//! A caller's channels, and the page that a link in each mail leads to. An address is a secret, so no tool takes one.

use std::sync::Arc;

use axum::{
    Router,
    http::{Method, request::Parts},
    response::Response,
    routing::get,
};
use maud::{Markup, html};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    app::{App, State},
    html::{self, Form},
    route::Call,
    site::base_url,
};
use crate::{
    changes::Actor,
    channels::{self, ChannelKind, Settings},
    error::{Error, Kind, Result},
    inbox::ItemKind,
    reaching::sending,
    services::Services,
    text,
    time::{self, Hours},
};

#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Channel {
    name: String,
    kind: ChannelKind,
    /// All that is shown of its address.
    host: Option<String>,
    /// Absent where it takes all.
    kinds: Option<Vec<ItemKind>>,
    quiet_start: Option<String>,
    quiet_end: Option<String>,
    /// Why the last message has not gone out, while it is being tried again.
    error: Option<String>,
    /// The key that a webhook's messages are signed with. It is shown once, when the channel is added.
    secret: Option<String>,
}

impl From<channels::Channel> for Channel {
    fn from(channels::Channel { name, settings, error, .. }: channels::Channel) -> Self {
        let Settings { kind, host, kinds, quiet } = settings;
        let (quiet_start, quiet_end) = quiet.map(|hours| hours.edges().into()).unzip();
        Self { name, kind, host, kinds, quiet_start, quiet_end, error, secret: None }
    }
}

/// List the channels by which your inbox reaches you.
#[derive(Deserialize, JsonSchema)]
pub struct List {}

#[derive(Serialize, JsonSchema)]
pub struct Channels {
    channels: Vec<Channel>,
    /// Whether you can add one of the kind `mail`.
    can_mail: bool,
}

pub async fn list(call: Call, _: List) -> Result<Channels> {
    let services = call.app.services();
    let own = channels::list(&services.db, call.recipient()).await?;
    let can_mail = services.calendars.mailer.is_some() && call.caller.is_person();
    Ok(Channels { channels: own.into_iter().map(Channel::from).collect(), can_mail })
}

/// What a channel takes, and when.
#[derive(Deserialize, JsonSchema)]
struct Wishes {
    /// The kinds of item that it sends. Default: all.
    kinds: Option<Vec<ItemKind>>,
    /// Times of day such as 22:00 and 07:00. What comes between them waits.
    quiet_start: Option<String>,
    quiet_end: Option<String>,
    /// False ends its quiet hours.
    quiet: Option<bool>,
}

impl Wishes {
    fn apply(self, settings: &mut Settings) -> Result<()> {
        settings.kinds = self.kinds.or(settings.kinds.take());
        let start = self.quiet_start.map(|text| time::clock_time("quiet_start", &text)).transpose()?;
        let end = self.quiet_end.map(|text| time::clock_time("quiet_end", &text)).transpose()?;
        match (start, end) {
            _ if self.quiet == Some(false) => settings.quiet = None,
            (None, None) => {}
            (Some(start), Some(end)) if start != end => settings.quiet = Some(Hours::every_day(start, end)),
            _ => {
                return Err(Error::field(
                    "quiet_end",
                    "quiet hours need a start and another end, such as 22:00 and 07:00",
                ));
            }
        }
        Ok(())
    }
}

/// Add a channel. It sends what comes from now on.
#[derive(Deserialize, JsonSchema)]
pub struct Add {
    name: String,
    kind: ChannelKind,
    /// An ntfy topic's address, or a webhook's. Mail has none, since it goes to your own address.
    #[schemars(length(max = 2000), extend("writeOnly" = true))]
    url: Option<String>,
    #[serde(flatten)]
    wishes: Wishes,
}

/// No error repeats the address.
async fn checked_address(call: &Call, kind: ChannelKind, given: Option<&str>) -> Result<Option<Url>> {
    let services = call.app.services();
    if kind == ChannelKind::Mail {
        call.me()
            .map_err(|_| Error::field("kind", "mail goes to a person's own address, and this caller is a service"))?;
        services.calendars.mailer.as_ref().ok_or_else(|| Error::field("kind", sending::NO_MAIL))?;
        return given
            .map_or(Ok(None), |_| Err(Error::field("url", "mail goes only to your own address; leave it out")));
    }
    let url =
        given.and_then(|text| Url::parse(text.trim()).ok()).filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| Error::field("url", "give an address that starts with https:// or http://"))?;
    if kind == ChannelKind::Ntfy && url.path().ends_with('/') {
        return Err(Error::field("url", "it must end in the topic, as https://ntfy.example.org/my-topic does"));
    }
    let receiver = sending::receiver(services, url).await.map_err(|refusal| Error::field("url", refusal))?;
    Ok(Some(receiver.url))
}

pub async fn add(call: Call, args: Add) -> Result<Channel> {
    let (Services { db, vault, .. }, name) = (call.app.services(), text::name(&args.name)?);
    let url = checked_address(&call, args.kind, args.url.as_deref()).await?;
    let host = url.as_ref().and_then(Url::host_str).map(str::to_owned);
    let mut settings = Settings { kind: args.kind, host, kinds: None, quiet: None };
    args.wishes.apply(&mut settings)?;
    channels::add(db, vault, call.recipient(), &name, &settings, url.as_ref()).await?;
    let channel = channels::named(db, call.recipient(), &name).await?;
    let secret = (args.kind == ChannelKind::Webhook).then(|| channel.open(vault)).transpose()?;
    Ok(Channel { secret: secret.map(|address| address.key().expose().to_owned()), ..channel.into() })
}

/// Change which kinds of item a channel sends, or its quiet hours.
#[derive(Deserialize, JsonSchema)]
pub struct Change {
    name: String,
    #[serde(flatten)]
    wishes: Wishes,
}

async fn own(call: &Call, name: &str) -> Result<channels::Channel> {
    channels::named(&call.app.services().db, call.recipient(), name).await
}

pub async fn change(call: Call, Change { name, wishes }: Change) -> Result<Channel> {
    let mut channel = own(&call, &name).await?;
    wishes.apply(&mut channel.settings)?;
    channel.save(&call.app.services().db).await?;
    Ok(channel.into())
}

/// Remove a channel. Nothing more goes out over it.
#[derive(Deserialize, JsonSchema)]
pub struct Remove {
    name: String,
}

pub async fn remove(call: Call, Remove { name }: Remove) -> Result<Channel> {
    let channel = own(&call, &name).await?;
    channel.remove(&call.app.services().db).await?;
    Ok(channel.into())
}

/// Send a test message over a channel now. The answer says whether it was taken.
#[derive(Deserialize, JsonSchema)]
pub struct Test {
    name: String,
}

pub async fn test(call: Call, Test { name }: Test) -> Result<Channel> {
    let channel = own(&call, &name).await?;
    call.app.throttle.chats.count(&call.caller.name)?;
    let sent = sending::send_a_test(call.app.services(), &call, &channel).await;
    sent.map_err(|error| Kind::Upstream.error(format!("the test did not go out: {error}")))?;
    Ok(Channel { error: None, ..channel.into() })
}

pub fn stop_route() -> Router<Arc<App>> {
    Router::new().route("/stop-mail", get(stop_page).post(stop_page))
}

/// Mail scanners open links, so only a POST stops anything. A mail program's own button sends one too (RFC 8058).
async fn stop_page(app: State, request: Parts) -> Result<Response> {
    let (services, query) = (app.services(), Form::parse(request.uri.query().unwrap_or_default().as_bytes())?);
    let page = |body: Markup| html::page(&base_url(&services.config, &request.headers), "Mail from Almanac", body);
    let Some(channel) = channels::stopped_by(&services.db, query.get("key").unwrap_or_default()).await? else {
        let error = Kind::NotFound.error("these messages have been stopped already, or this link is not whole");
        return Ok(html::failed(page(html::alert(&error)), error));
    };
    if request.method != Method::POST {
        return Ok(page(html! {
            p { "Stop the reminders, briefings and notices that the channel “" (channel.name) "” mails to you?" }
            form method="post" { button class="primary" { "Stop these messages" } }
        }));
    }
    channel.remove(&services.db).await?;
    Actor::new(&channel.owner, "rest", "account")
        .note(&services.db, "Stopped a channel by its link".to_owned())
        .await?;
    Ok(page(
        html! { p { "They are stopped. Your inbox in Almanac goes on, and you can add mail again in its settings." } },
    ))
}
