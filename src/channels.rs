//! The ways by which an inbox's items go out. Each has a job, which waits for new items and sends them in order.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    config::Secret,
    db::{Db, Query, sql},
    delivery::webhook,
    error::{Error, Kind, Result},
    inbox::{self, ItemKind},
    jobs::{self, Job, JobKind, MAIL, Party},
    text,
    time::{self, DAY, Hours, Window, now_millis},
    vault::{self, KEY_LOST, Sealed, Vault},
};

const MOST_CHANNELS: usize = 10;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ChannelKind {
    Mail,
    Ntfy,
    Slack,
    Webhook,
}

/// Its JSON is stored.
#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub kind: ChannelKind,
    /// All that is shown of its address.
    pub host: Option<String>,
    /// `None` takes all, and those of later releases too.
    pub kinds: Option<Vec<ItemKind>>,
    /// By its owner's clock.
    pub quiet: Option<Hours>,
}

/// Its JSON is stored, sealed.
#[derive(Serialize, Deserialize)]
pub struct Address {
    url: Option<String>,
    /// For mail, the key in the link that stops it. For a webhook, the one that signs.
    key: String,
}

impl Address {
    pub fn url(&self) -> Result<Url> {
        self.url.as_deref().and_then(|url| url.parse().ok()).ok_or_else(|| Error::internal("a channel has no address"))
    }

    pub fn key(&self) -> Secret {
        self.key.clone().into()
    }
}

pub struct Channel {
    pub id: i64,
    pub owner: String,
    pub name: String,
    pub settings: Settings,
    sealed: String,
    /// The last item that it has sent or passed over.
    pub sent_to: i64,
    /// Why the last message has not gone out, while it is being tried again.
    pub error: Option<String>,
}

fn place(id: i64, owner: &str) -> String {
    format!("channel {id} of {owner}")
}

fn select() -> Query {
    sql("SELECT id, channels.owner, name, settings, secret, sent_to, error FROM channels
         LEFT JOIN jobs ON kind = 'channel' AND subject = CAST(id AS TEXT) WHERE 1 = 1")
}

type Row = (i64, String, String, String, String, i64, Option<String>);

fn channels(rows: Vec<Row>) -> Result<Vec<Channel>> {
    let channel = |(id, owner, name, settings, sealed, sent_to, error): Row| {
        Ok(Channel { id, owner, name, settings: serde_json::from_str(&settings)?, sealed, sent_to, error })
    };
    rows.into_iter().map(channel).collect()
}

pub async fn get(db: &Db, id: i64) -> Result<Option<Channel>> {
    Ok(channels(select().push("AND id = $?", id).all(db).await?)?.pop())
}

fn select_own(owner: &str) -> Query {
    select().push("AND channels.owner = $? ORDER BY name", owner)
}

pub async fn list(db: &Db, owner: &str) -> Result<Vec<Channel>> {
    channels(select_own(owner).all(db).await?)
}

pub async fn named(db: &Db, owner: &str, name: &str) -> Result<Channel> {
    let found = list(db, owner).await?.into_iter().find(|channel| text::fold(&channel.name) == text::fold(name));
    found.ok_or_else(|| Kind::NotFound.error(format!("`name`: you have no channel {}", text::quote(name))))
}

/// The mail channel that a link with this key stops.
pub async fn stopped_by(db: &Db, key: &str) -> Result<Option<Channel>> {
    Ok(channels(select().push("AND stop_hash = $?", text::digest(key)).all(db).await?)?.pop())
}

pub async fn sealed_addresses(db: &Db) -> Result<Vec<Sealed>> {
    let sealed = |channel: Channel| Sealed {
        table: "channels",
        column: "secret",
        place: place(channel.id, &channel.owner),
        text: channel.sealed,
    };
    Ok(channels(select().all(db).await?)?.into_iter().map(sealed).collect())
}

/// It sends only what comes from now on.
pub async fn add(
    db: &Db,
    vault: &Vault,
    owner: &str,
    name: &str,
    settings: &Settings,
    url: Option<&Url>,
) -> Result<()> {
    let (id, is_mail) = (fastrand::i64(1..), settings.kind == ChannelKind::Mail);
    let key = if is_mail { vault::random_secret()? } else { webhook::new_secret()? };
    let stop_hash = is_mail.then(|| text::digest(&key));
    let address = serde_json::to_string(&Address { url: url.map(Url::to_string), key })?;
    let sealed = vault.seal(&place(id, owner), &address)?;

    let mut tx = db.write(&format!("channels of {owner}")).await?;
    let known = channels(select_own(owner).all(&mut tx).await?)?;
    if known.iter().any(|channel| text::fold(&channel.name) == text::fold(name)) {
        return Err(Kind::Conflict.error(format!("`name`: you have a channel {} already", text::quote(name))));
    }
    if known.len() >= MOST_CHANNELS {
        return Err(Kind::Conflict.error(format!("you have {MOST_CHANNELS} channels, which is the limit; remove one")));
    }
    let insert = "INSERT INTO channels (id, owner, name, settings, secret, stop_hash, sent_to)
                  VALUES ($1, $2, $3, $4, $5, $6, COALESCE((SELECT value FROM counters WHERE name = 'inbox'), 0))";
    let texts = [owner, name, &serde_json::to_string(settings)?, &sealed];
    sql(insert).bind(id).bind_all(texts).bind(&stop_hash).run(&mut tx).await?;
    let party = if is_mail { Party { owner: owner.to_owned(), host: MAIL.to_owned() } } else { Party::new(owner, url) };
    Job::new(JobKind::Channel, id, party, now_millis()).queue(&mut tx).await?;
    tx.commit().await
}

impl Channel {
    pub fn open(&self, vault: &Vault) -> Result<Address> {
        let lost = || Kind::Unavailable.error(format!("its address cannot be read, as {KEY_LOST}; or add it again"));
        let json = vault.open(&place(self.id, &self.owner), &self.sealed).ok_or_else(lost)?;
        Ok(serde_json::from_str(json.expose())?)
    }

    /// The cause of the item which says that it fails.
    pub fn trouble(&self) -> String {
        format!("channel {}", self.id)
    }

    pub fn takes(&self, kind: ItemKind) -> bool {
        self.settings.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    /// When its quiet hours end, if they hold now.
    pub fn quiet_until(&self, zone: &TimeZone) -> Option<i64> {
        let now = time::now_seconds();
        let shifts = self.settings.quiet.as_ref()?.shifts(&Window { from: now, to: now + 2 * DAY, zone: zone.clone() });
        shifts.first().filter(|(start, _)| *start <= now).map(|(_, end)| *end)
    }

    /// Stores its settings. Whatever waits is tried at once.
    pub async fn save(&self, db: &Db) -> Result<()> {
        let update = sql("UPDATE channels SET settings = $2 WHERE id = $1").bind(self.id);
        update.bind(serde_json::to_string(&self.settings)?).run(db).await?;
        self.retry_now(db).await
    }

    pub async fn retry_now(&self, db: &Db) -> Result<()> {
        jobs::make_due(db, JobKind::Channel, self.id).await
    }

    pub async fn advance(&self, db: &Db, item: i64) -> Result<()> {
        let update = sql("UPDATE channels SET sent_to = $2 WHERE id = $1 AND sent_to < $2");
        update.bind_all([self.id, item]).run(db).await.map(drop)
    }

    pub async fn remove(&self, db: &Db) -> Result<()> {
        let mut tx = db.write(&format!("channels of {}", self.owner)).await?;
        sql("DELETE FROM channels WHERE id = $1").bind(self.id).run(&mut tx).await?;
        inbox::withdraw(&mut tx, &self.trouble()).await?;
        jobs::cancel(&mut tx, JobKind::Channel, self.id).await?;
        tx.commit().await
    }
}
