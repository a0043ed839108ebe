//! People: who they are, when they work, and who is looking.

mod directory;
mod identities;
mod person;
mod profiles;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

pub use directory::{Directory, is_an_address};
pub use identities::{DOCMOST, Identity};
use jiff::tz::TimeZone;
pub use person::{MeetingReminders, Person, Profile, ProfileEdit, Viewer, caller_name, email_of, shown_name};
pub use profiles::ProfileRequest;

use crate::{
    db::{Cached, Db, Topic, Tx, sql},
    error::{Error, Kind, Result},
    news::{self, News, Thing, Verb},
    text,
    time::now_millis,
};

/// The store of people. Tools get a [`Directory`], which only reads.
pub struct People {
    db: Db,
    /// The zone of those who have set none.
    zone: TimeZone,
    directory: Cached<Directory>,
    has_seen_any: AtomicBool,
}

/// An address in the one form in which it is stored.
pub fn email(field: &str, text: &str) -> Result<String> {
    let email = text.trim().to_lowercase();
    let is_plain = |part: &str| {
        !part.is_empty() && !part.contains(|c: char| c.is_whitespace() || c.is_control() || "@<>,;:\"".contains(c))
    };
    match email.split_once('@') {
        Some((name, host)) if is_plain(name) && is_plain(host) && email.len() <= 254 => Ok(email),
        _ => Err(Error::field(field, format!("{} is not an email address", text::quote(text)))),
    }
}

impl People {
    pub fn new(db: Db, zone: TimeZone) -> Self {
        Self { db, zone, directory: Cached::new(Topic::Access), has_seen_any: false.into() }
    }

    pub async fn directory(&self) -> Result<Arc<Directory>> {
        let directory = self.directory.get(&self.db, |_| Directory::load(&self.db, &self.zone)).await?;
        self.has_seen_any.store(!directory.all().is_empty(), Ordering::Relaxed);
        Ok(directory)
    }

    /// Whether there were people when the directory was last read.
    pub fn has_seen_any(&self) -> bool {
        self.has_seen_any.load(Ordering::Relaxed)
    }

    /// Removed ones count, so that removing the last person does not open the door.
    pub async fn any_added(&self) -> Result<bool> {
        Ok(sql("SELECT email FROM people LIMIT 1").optional::<(String,)>(&self.db).await?.is_some())
    }

    /// Adds a person, takes a removed one back, or changes one who is known.
    pub async fn add(&self, email: &str, edit: &ProfileEdit) -> Result<()> {
        let mut tx = self.db.write("people").await?;
        let known = profile(&mut tx, email).await?;
        let verb = if known.is_some() { Verb::Updated } else { Verb::Created };
        let profile = edit.apply(known.unwrap_or_else(|| Profile::new(email)))?;
        // The operator's word counts for more than the disabled account that they came in by.
        let vouch = "UPDATE identities SET has_signed_in = 0
                     WHERE person IN (SELECT email FROM people WHERE email = $1 AND removed_at IS NOT NULL AND is_suspended = 1)";
        sql(vouch).bind(email).run(&mut tx).await?;
        let add = "INSERT INTO people (email, profile, created_at) VALUES ($1, $2, $3)
                   ON CONFLICT (email) DO UPDATE SET profile = $2, removed_at = NULL, is_suspended = 0";
        sql(add).bind_all([email, &serde_json::to_string(&profile)?]).bind(now_millis()).run(&mut tx).await?;
        // What goes by their clock must hear of a new zone.
        news::publish(&mut tx, vec![News::new(Thing::Profile, verb, email).of([caller_name(email)])]).await?;
        commit(tx).await
    }

    /// Ends all of a person's access, and forgets their stored secrets. Their tasks and conversations stay.
    pub async fn remove(&self, email: &str) -> Result<()> {
        let mut tx = self.db.write("people").await?;
        let remove = "UPDATE people SET removed_at = COALESCE(removed_at, $2), is_suspended = 0 WHERE email = $1";
        if sql(remove).bind(email).bind(now_millis()).run(&mut tx).await? == 0 {
            return Err(unknown(email));
        }
        end_access(&mut tx, email).await?;
        sql("DELETE FROM calendars WHERE person = $1").bind(email).run(&mut tx).await?;
        commit(tx).await
    }

    /// Stores a DocMost user's id and sealed session for a person, or with `None` forgets both.
    pub async fn set_wiki_account(&self, email: &str, account: Option<(&str, &str)>) -> Result<()> {
        let (user_id, sealed) = account.unzip();
        let mut tx = self.db.write("people").await?;
        let update =
            sql("UPDATE people SET docmost_user = $2, docmost_secret = $3 WHERE email = $1 AND removed_at IS NULL");
        update.bind(email).bind_all([user_id, sealed]).run(&mut tx).await?;
        commit(tx).await
    }
}

/// Ends every credential of a person, their channels and their routines, and forgets their wiki session.
async fn end_access(tx: &mut Tx, email: &str) -> Result<()> {
    let unlink = sql("UPDATE people SET docmost_user = NULL, docmost_secret = NULL WHERE email = $1");
    unlink.bind(email).run(&mut *tx).await?;
    let revoke = sql("UPDATE tokens SET revoked_at = $2 WHERE person = $1 AND revoked_at IS NULL");
    revoke.bind(email).bind(now_millis()).run(&mut *tx).await?;
    for rows in ["subscriptions WHERE caller", "channels WHERE owner", "routines WHERE owner"] {
        sql(format!("DELETE FROM {rows} = $1")).bind(caller_name(email)).run(&mut *tx).await?;
    }
    sql("DELETE FROM grants WHERE person = $1").bind(email).run(tx).await.map(drop)
}

async fn commit(mut tx: Tx) -> Result<()> {
    tx.touch(Topic::Access).await?;
    tx.commit().await
}

async fn profile(tx: &mut Tx, email: &str) -> Result<Option<Profile>> {
    let row = sql("SELECT profile FROM people WHERE email = $1").bind(email).optional::<(String,)>(tx).await?;
    Ok(row.map(|(json,)| serde_json::from_str(&json)).transpose()?)
}

fn unknown(email: &str) -> Error {
    Kind::NotFound.error(format!("there is no person {}; `almanac people list` shows them", text::quote(email)))
}
