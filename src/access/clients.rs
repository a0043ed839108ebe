//! OAuth clients: those whose id is the address of their metadata, and those that registered themselves.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::{
    db::{Db, Tx, sql},
    error::{Error, Kind, Result},
    text,
    time::{DAY, now_millis},
};

/// Anybody can register, so registrations that no person has let in are few and short-lived.
const MOST_OPEN: i64 = 200;
const OPEN_MILLIS: i64 = DAY * 1000;

/// A registration outlives its refresh tokens, since clients keep their id and come back with it.
const IDLE_MILLIS: i64 = 365 * DAY * 1000;

const MOST_REDIRECTS: usize = 10;
pub(super) const LONGEST_ADDRESS: usize = 1000;

/// What we use of a client's metadata. Every client is a public one, proved by PKCE.
#[derive(Serialize, Deserialize)]
pub struct Metadata {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_name: Option<String>,
    #[serde(default)]
    pub redirect_uris: Vec<String>,
}

pub struct Client {
    pub metadata: Metadata,
    /// The host that vouches for its name. A registered client's name is only its own word.
    pub publisher: Option<String>,
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    }
}

/// https, this machine, or an app's own scheme.
fn is_fit_for_a_code(address: &str) -> bool {
    const NOT_AN_APP: [&str; 9] = ["javascript", "data", "vbscript", "file", "blob", "about", "ftp", "ws", "wss"];
    let Ok(url) = Url::parse(address) else { return false };
    let is_safe = if url.scheme() == "http" { is_loopback(&url) } else { !NOT_AN_APP.contains(&url.scheme()) };
    is_safe && url.fragment().is_none() && url.username().is_empty() && address.len() <= LONGEST_ADDRESS
}

impl Metadata {
    pub fn checked(mut self) -> Result<Self> {
        if !(1..=MOST_REDIRECTS).contains(&self.redirect_uris.len()) {
            return Err(Error::field("redirect_uris", format!("give from 1 to {MOST_REDIRECTS}")));
        }
        if let Some(unfit) = self.redirect_uris.iter().find(|address| !is_fit_for_a_code(address)) {
            let problem =
                format!("{} must be https, loopback or an app's scheme, with no fragment", text::quote(unfit));
            return Err(Error::field("redirect_uris", problem));
        }
        let shown = |name: String| text::non_empty(&text::clip(&text::printable_line(&name), 100));
        self.client_name = self.client_name.and_then(shown);
        Ok(self)
    }
}

impl Client {
    pub fn name(&self) -> &str {
        self.metadata.client_name.as_deref().or(self.publisher.as_deref()).unwrap_or("An unnamed app")
    }

    /// Whether `address` is one of its own. On loopback the port may differ, since an app takes any that is free.
    pub fn redirects_to(&self, address: &str) -> bool {
        let without_port = |address: &str| {
            let mut url = Url::parse(address).ok().filter(|url| url.scheme() == "http" && is_loopback(url))?;
            url.set_port(None).ok().map(|()| url)
        };
        let is_it = |known: &String| {
            known == address || without_port(known).is_some_and(|it| Some(it) == without_port(address))
        };
        self.metadata.redirect_uris.iter().any(is_it)
    }
}

/// Gives the new client's id.
pub async fn register(db: &Db, metadata: &Metadata) -> Result<String> {
    let mut tx = db.write("people").await?;
    forget_expired(&mut tx).await?;
    let (open,): (i64,) = sql("SELECT COUNT(*) FROM clients WHERE open_until IS NOT NULL").one(&mut tx).await?;
    if open >= MOST_OPEN {
        let problem = format!("{MOST_OPEN} registrations are waiting for a sign-in already; each expires after a day");
        return Err(Kind::RateLimited.error(problem).retry_after(Some(Duration::from_secs(3600))));
    }
    let id = uuid::Uuid::new_v4().to_string();
    let insert = sql("INSERT INTO clients (id, metadata, open_until, used_at) VALUES ($1, $2, $3, $4)");
    let times = [now_millis() + OPEN_MILLIS, now_millis()];
    insert.bind_all([&id, &serde_json::to_string(metadata)?]).bind_all(times).run(&mut tx).await?;
    tx.commit().await.map(|()| id)
}

pub(super) async fn mark_used(tx: &mut Tx, id: &str) -> Result<()> {
    sql("UPDATE clients SET open_until = NULL, used_at = $2 WHERE id = $1")
        .bind(id)
        .bind(now_millis())
        .run(tx)
        .await
        .map(drop)
}

pub(super) async fn forget_expired(tx: &mut Tx) -> Result<()> {
    let forget = sql("DELETE FROM clients WHERE open_until < $1 OR used_at < $2");
    forget.bind_all([now_millis(), now_millis() - IDLE_MILLIS]).run(tx).await.map(drop)
}

/// Whether `id` is the address of a client's metadata, and not one that we gave out.
pub fn is_published(id: &str) -> bool {
    id.contains("://")
}

/// A client that registered itself. `None` if it never did, or if that has lapsed.
pub async fn registered(db: &Db, id: &str) -> Result<Option<Client>> {
    let select = sql("SELECT metadata FROM clients WHERE id = $1 AND (open_until IS NULL OR open_until >= $2)");
    let Some((json,)) = select.bind(id).bind(now_millis()).optional::<(String,)>(db).await? else { return Ok(None) };
    Ok(Some(Client { metadata: serde_json::from_str(&json)?, publisher: None }))
}

pub fn not_registered() -> Error {
    Kind::Invalid.error(
        "this app is not registered, or its registration has expired (invalid_client); remove this server from it and \
         add it again",
    )
}
