//! A person's own account: who they are, their wiki session and their connections.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{app::App, cookies, route::Call};
use crate::{
    access::{Connection, Scope},
    config::ApprovalPolicy,
    db::bookmarks,
    error::{Kind, Result},
    inbox,
    people::{DOCMOST, Identity, MeetingReminders, Person, Viewer},
    reaching::mentions,
    services::Services,
    time,
    views::Views,
    wiki::{Account, Proof},
};

/// Who you are, and what this server offers you.
#[derive(Deserialize, JsonSchema)]
pub struct WhoAmI {}

/// The caller, and what this server offers them.
#[serde_with::skip_serializing_none]
#[derive(Serialize, JsonSchema)]
pub struct Me {
    name: String,
    /// Only a person has this, and working hours.
    email: Option<String>,
    scope: Scope,
    tools: Vec<String>,
    /// Whether a model is set up.
    chat: bool,
    /// The `approval` of a chat that names none.
    chat_approval: ApprovalPolicy,
    timezone: String,
    work_start: Option<String>,
    work_end: Option<String>,
    work_days: Option<Vec<&'static str>>,
    built_in_only: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    away_words: Vec<String>,
    meeting_reminders: Option<MeetingReminders>,
    reminder_minutes: Option<u16>,
    /// Whether a person has a working link to their wiki account, where there is a wiki.
    docmost_linked: Option<bool>,
    /// Set where they had one, and its session has ended.
    docmost_expired: Option<bool>,
    public_url: Option<String>,
    /// Set until a person has been through the web page's first steps, or has skipped them.
    first_visit: Option<bool>,
    /// Tells one sign-in in a browser from the next. A request that names it as `Expected-Session` is refused under any other.
    session: Option<String>,
    /// Set in the demo, where the header `Demo-Person` makes the caller one of the sample people.
    demo: Option<bool>,
    version: &'static str,
}

pub async fn me(call: Call, _: WhoAmI) -> Result<Me> {
    describe(&call, &call).await
}

/// Everybody's name and zone, however many people there are.
#[derive(Deserialize, JsonSchema)]
pub struct Everybody {}

#[derive(Serialize, JsonSchema)]
pub struct Names {
    people: Vec<Named>,
}

#[derive(Serialize, JsonSchema)]
struct Named {
    email: String,
    name: String,
    timezone: String,
}

pub async fn directory(call: Call, _: Everybody) -> Result<Names> {
    let named = |person: &Person| Named {
        email: person.email.clone(),
        name: person.profile.name.clone(),
        timezone: time::zone_name(&person.zone).to_owned(),
    };
    Ok(Names { people: call.directory().await?.all().iter().map(|person| named(person)).collect() })
}

/// The caller as they are after a change.
async fn me_anew(call: &Call) -> Result<Me> {
    describe(call, &call.app.registry.views(&call.caller).await?).await
}

async fn describe(Call { app, caller, headers, .. }: &Call, views: &Views) -> Result<Me> {
    let person = views.viewer.person.as_ref();
    let hours = person.map(|person| &person.profile.hours);
    let (work_start, work_end) = hours.map(|hours| hours.edges().into()).unzip();
    let docmost_linked = match (person, views.wiki()) {
        (Some(_), Ok(wiki)) => Some(!wiki.has_lost_its_session().await),
        (person, _) => person.filter(|_| views.has_wiki()).map(|_| false),
    };
    let was_linked = person.is_some_and(|person| person.wiki_account.is_some());
    let is_demo = app.services().config.is_demo();
    let is_first_visit = match person.filter(|_| !is_demo) {
        Some(person) => bookmarks::get(&app.services().db, &first_visit_of(person)).await?.is_none(),
        None => false,
    };
    Ok(Me {
        first_visit: is_first_visit.then_some(true),
        session: cookies::SESSION.read(headers).map(|session| cookies::mark_of(&session)),
        demo: is_demo.then_some(true),
        name: person.map_or(&caller.name, |person| &person.profile.name).clone(),
        email: person.map(|person| person.email.clone()),
        scope: caller.scope,
        tools: app.registry.offered(caller).await.iter().map(|tool| tool.name.clone()).collect(),
        chat: app.agent.model().is_ok(),
        chat_approval: app.agent.settings().approval,
        timezone: time::zone_name(&views.zone).to_owned(),
        work_start,
        work_end,
        built_in_only: person.map(|person| person.profile.built_in_only),
        away_words: person.map(|person| person.profile.away_words.clone()).unwrap_or_default(),
        meeting_reminders: person.map(|person| person.profile.meeting_reminders),
        reminder_minutes: person.map(|person| person.profile.reminder_minutes),
        work_days: hours.map(time::Hours::day_names),
        docmost_linked,
        docmost_expired: (was_linked && docmost_linked == Some(false)).then_some(true),
        public_url: app.services().config.server.public_url.as_ref().map(ToString::to_string),
        version: env!("CARGO_PKG_VERSION"),
    })
}

/// The name of the bookmark that says when it ended.
fn first_visit_of(person: &Person) -> String {
    format!("first visit of {}", person.email)
}

/// Stop offering the web page's first steps.
#[derive(Deserialize, JsonSchema)]
pub struct EndFirstVisit {}

/// It changes nothing that anybody else sees, so it is not logged.
pub async fn end_first_visit(call: Call, _: EndFirstVisit) -> Result<Me> {
    if call.caller.scope == Scope::Read {
        return Err(Kind::Forbidden.error("this changes your account, and this token is read-only"));
    }
    bookmarks::begin(&call.app.services().db, &first_visit_of(call.me()?), time::now_millis()).await?;
    describe(&call, &call).await
}

/// Link your DocMost account, by its email and password or by an API key. Only a session is kept.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("writeOnly" = true))]
pub struct WikiLogin {
    email: Option<String>,
    password: Option<String>,
    api_key: Option<String>,
}

/// Stores an account's session for a person, ends the one that it replaces, and starts indexing their pages.
pub async fn keep_session(services: &Services, email: &str, account: &Account) -> Result<()> {
    let wikis = services.wikis()?;
    let earlier = services.directory().await?.get(email).cloned();
    services.people.set_wiki_account(email, Some((&account.user.id, &wikis.seal(email, account)?))).await?;
    if let Some(person) = earlier {
        wikis.end_session(&person).await;
    }
    if let Some(person) = services.directory().await?.get(email) {
        let wiki = services.wiki(&Viewer::of(person))?;
        tokio::spawn(async move { wiki.catch_up().await });
        // A first look notes where the past ends, so that the very next mention is news.
        if let Err(error) = mentions::collect(services, person).await {
            tracing::debug!(%error, "a person's notifications were not read");
        }
    }
    Ok(())
}

pub async fn link_wiki(app: &App, person: &Person, proof: Proof) -> Result<()> {
    let wikis = app.services().wikis()?;
    let account = match proof {
        Proof::Key(_) => wikis.open_account(proof).await?,
        Proof::Password { .. } => {
            app.throttle.wiki_logins.attempt(&person.email, &person.email, wikis.open_account(proof)).await?
        }
    };
    app.services().people.adopt(&Identity { issuer: DOCMOST, subject: &account.user.id }, &person.email).await?;
    keep_session(app.services(), &person.email, &account).await
}

pub async fn link(call: Call, login: WikiLogin) -> Result<Me> {
    let proof = match login {
        WikiLogin { email: Some(email), password: Some(password), api_key: None } => {
            Proof::Password { email, password: password.into() }
        }
        WikiLogin { password: None, api_key: Some(key), .. } => Proof::Key(key.trim().to_owned().into()),
        _ => return Err(Kind::Invalid.error("give `email` and `password`, or `api_key`")),
    };
    link_wiki(&call.app, call.me()?, proof).await?;
    me_anew(&call).await
}

/// Forget your wiki session.
#[derive(Deserialize, JsonSchema)]
pub struct Unlink {}

pub async fn unlink(call: Call, _: Unlink) -> Result<Me> {
    let services = call.app.services();
    let (person, wikis) = (call.me()?, services.wikis()?);
    services.people.set_wiki_account(&person.email, None).await?;
    wikis.end_session(person).await;
    inbox::withdraw_alone(&services.db, &mentions::trouble_of(&person.email)).await?;
    me_anew(&call).await
}

/// List the browsers, clients and tokens that act as you.
#[derive(Deserialize, JsonSchema)]
pub struct ListConnections {}

#[derive(Serialize, JsonSchema)]
pub struct Connections {
    connections: Vec<Connection>,
}

pub async fn connections(call: Call, _: ListConnections) -> Result<Connections> {
    let (credentials, session) = (&call.app.services().credentials, cookies::SESSION.read(&call.headers));
    Ok(Connections { connections: credentials.connections(&call.me()?.email, session.as_deref(), &call.zone).await? })
}

/// End one of your connections at once.
#[derive(Deserialize, JsonSchema)]
pub struct Disconnect {
    id: String,
}

pub async fn disconnect(call: Call, Disconnect { id }: Disconnect) -> Result<Connection> {
    call.app.services().credentials.disconnect(&call.me()?.email, &id, &call.zone).await
}
