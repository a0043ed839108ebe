//! The calendars that people add for themselves. Their addresses are secrets, and are not trusted.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    feed::Feed,
    reports::{FeedReport, doubt},
};
use crate::{
    calendar::{CalendarStore, CalendarView},
    config,
    db::{Db, Topic, sql},
    error::{Error, Kind, Result},
    jobs::{self, JobKind},
    news::{self, News, Thing, Verb},
    people,
    sources::{fetch, writable::Writable},
    text,
    vault::Sealed,
};

const MOST_FOR_ONE_PERSON: i64 = 20;

/// Add a calendar of your own, if it can be read. Colleagues see only when it is busy.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("writeOnly" = true))]
pub struct NewCalendar {
    #[schemars(length(min = 1, max = 64))]
    name: String,
    #[serde(flatten)]
    source: Secrets,
}

/// Give a calendar of yours a new password or address. What is left out stays, but a new `url` drops the old credentials.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("writeOnly" = true))]
pub struct NewSource {
    name: String,
    url: Option<String>,
    username: Option<String>,
    password: Option<String>,
}

/// The sealed JSON in `calendars.source`. New fields need a default.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Secrets {
    /// http, https or webcal. It is stored encrypted, and never shown again.
    url: String,
    kind: Option<config::FeedKind>,
    username: Option<String>,
    password: Option<String>,
    /// The sealed text as its person last gave it, once the server has replaced the password. It is still the same
    /// source, so its events need not be fetched again.
    #[schemars(skip)]
    first_sealed: Option<String>,
}

/// Binds a sealed source to its row.
fn place(id: i64, email: &str) -> String {
    format!("calendar {id} of {email}")
}

pub async fn sealed_addresses(db: &Db) -> Result<Vec<Sealed>> {
    let rows: Vec<(i64, String, String)> = sql("SELECT id, person, source FROM calendars").all(db).await?;
    let sealed = |(id, email, text): (i64, String, String)| Sealed {
        table: "calendars",
        column: "source",
        place: place(id, &email),
        text,
    };
    Ok(rows.into_iter().map(sealed).collect())
}

impl CalendarStore {
    fn settings(&self, email: &str, name: String, source: Secrets) -> config::Feed {
        config::Feed {
            name,
            kind: source.kind.unwrap_or_default(),
            url: source.url.into(),
            username: source.username,
            password: source.password.map(Into::into),
            owner: Some(email.to_owned()),
            private: true,
            confined_to: Some(self.private_networks.clone()),
            ..config::Feed::default()
        }
    }

    /// Each with its owner's email. One whose key is lost has no address, and says so when it is refreshed.
    pub async fn load_personal(&self) -> Result<Vec<(String, Feed)>> {
        let select = sql("SELECT id, person, name, source FROM calendars JOIN people ON email = person
                          WHERE removed_at IS NULL ORDER BY name");
        let (mut loaded, key) = (vec![], self.vault.key());
        for (id, email, name, sealed) in select.all::<(i64, String, String, String)>(&self.db).await? {
            let source = key.as_ref().and_then(|key| key.open(&place(id, &email), &sealed));
            let source = source.map(|json| serde_json::from_str(json.expose())).transpose()?;
            let source: Secrets = source.unwrap_or_default();
            let sealed = source.first_sealed.clone().unwrap_or(sealed);
            let settings = self.settings(&email, name, source);
            loaded.push((email, Feed::personal(id, settings, &sealed, self.usual_interval)));
        }
        Ok(loaded)
    }

    /// Stores the credential that `calendar` has been given in place of the feed's, if there is one.
    pub async fn keep_credential(&self, feed: &Feed, calendar: &dyn Writable) -> Result<()> {
        let Some(credential) = calendar.new_credential() else { return Ok(()) };
        let id = feed.account_id();
        let mut tx = self.db.write("people").await?;
        let select = sql("SELECT person, source FROM calendars WHERE id = $1").bind(id);
        let cannot = || Kind::Unavailable.error("the server has replaced its credential, which could not be stored");
        let (email, sealed): (String, String) = select.optional(&mut tx).await?.ok_or_else(cannot)?;
        let opened = self.vault.open(&place(id, &email), &sealed).ok_or_else(cannot)?;

        let mut source: Secrets = serde_json::from_str(opened.expose())?;
        source.password = Some(credential.expose().to_owned());
        source.first_sealed.get_or_insert(sealed);
        let sealed = self.vault.seal(&place(id, &email), &serde_json::to_string(&source)?)?;
        sql("UPDATE calendars SET source = $2 WHERE id = $1").bind(id).bind(&sealed).run(&mut tx).await?;
        tx.touch(Topic::Access).await?;
        tx.commit().await
    }

    /// How many of people's calendars cannot be fetched, because their key is lost.
    pub async fn count_locked(&self) -> Result<usize> {
        let roster = self.roster().await?;
        Ok(roster.by_id.values().filter(|feed| feed.is_locked() && feed.account().is_none()).count())
    }

    /// Has the calendars loaded again if a key that was lost is back.
    pub async fn notice_a_restored_key(&self) -> Result<()> {
        let locked = self.count_locked().await?;
        if locked > 0 && self.load_personal().await?.iter().filter(|(_, feed)| feed.is_locked()).count() < locked {
            let mut tx = self.db.write("people").await?;
            tx.touch(Topic::Access).await?;
            tx.commit().await?;
            self.jobs.wake();
        }
        Ok(())
    }

    async fn remove_personal(&self, id: i64, email: &str) -> Result<()> {
        let select = sql("SELECT id FROM collections WHERE account = $1").bind(id);
        let calendars: Vec<(i64,)> = select.all(&self.db).await?;
        let mut tx = self.db.write("people").await?;
        sql("DELETE FROM calendars WHERE id = $1").bind(id).run(&mut tx).await?;
        let gone = |id: i64| News::new(Thing::Calendar, Verb::Deleted, id).of([people::caller_name(email)]);
        news::publish(&mut tx, calendars.iter().map(|(id,)| *id).chain([id]).map(gone).collect()).await?;
        tx.touch(Topic::Access).await?;
        tx.commit().await?;
        self.jobs.wake();
        for (calendar,) in calendars {
            self.forget(calendar).await?;
        }
        self.forget(id).await
    }
}

impl CalendarView {
    fn own_email(&self) -> Result<&str> {
        let problem = "only a person has calendars of their own; a service's are the [[feeds]] in config.toml";
        self.viewer.email().ok_or_else(|| Kind::Forbidden.error(problem))
    }

    /// The calendars that the viewer added.
    pub async fn added(&self) -> Result<Vec<FeedReport>> {
        self.own_email()?;
        let states = self.store.states().await?;
        Ok(self.added_feeds().map(|feed| self.report(feed, &states)).collect())
    }

    fn added_feeds(&self) -> impl Iterator<Item = &Arc<Feed>> {
        self.feeds.iter().filter(|feed| feed.is_personal() && !feed.is_kept_here())
    }

    /// What the viewer added under this name: a feed, or a CalDAV account.
    fn added_as(&self, name: &str) -> Result<&Arc<Feed>> {
        let added = || self.added_feeds().map(|feed| feed.account().unwrap_or(feed));
        let exact = added().find(|feed| feed.name() == name);
        let found = exact.or_else(|| added().find(|feed| feed.name().eq_ignore_ascii_case(name)));
        found.ok_or_else(|| Kind::NotFound.error(format!("`name`: you added no calendar {}", text::quote(name))))
    }

    /// The report of what was added. That of an account is about all its calendars.
    async fn report_added(&self, feed: &Feed) -> Result<FeedReport> {
        let (states, calendars) = (self.store.states().await?, self.store.roster().await?.calendars_in(feed));
        let parts: Vec<FeedReport> = calendars.iter().map(|calendar| self.report(calendar, &states)).collect();
        let worst = parts.iter().find(|part| part.last_error.is_some()).or(parts.first());
        let Some(worst) = worst else { return Ok(self.report(feed, &states)) };
        Ok(FeedReport {
            name: feed.name().to_owned(),
            writable: parts.iter().any(|part| part.writable),
            events: parts.iter().map(|part| part.events).sum(),
            occurrences: parts.iter().map(|part| part.occurrences).sum(),
            warnings: parts.iter().flat_map(|part| part.warnings.clone()).collect(),
            ..worst.clone()
        })
    }

    /// Adds a calendar if its address can be read now.
    pub async fn add(&self, new: NewCalendar) -> Result<FeedReport> {
        let (store, email) = (&self.store, self.own_email()?);
        let name = text::printable_line(&new.name);
        // An address pasted into the wrong field would be shown in every result.
        if name.is_empty() || name.contains('/') {
            return Err(Error::field("name", "give a few words without a slash, such as Work"));
        }
        let taken =
            || Kind::Conflict.error(format!("`name`: you have a calendar named {name:?} already; pick another name"));
        let is_an_account = |feed: &Arc<Feed>| feed.account().is_some_and(|own| own.name().eq_ignore_ascii_case(&name));
        if self.named("name", &name).is_ok() || self.feeds.iter().any(is_an_account) {
            return Err(taken());
        }
        let id = fastrand::i64(1..);
        let sealed = store.vault.seal(&place(id, email), &serde_json::to_string(&new.source)?)?;
        let settings = store.settings(email, name.clone(), new.source);
        let feed = Arc::new(Feed::personal(id, settings, &sealed, store.usual_interval));
        fetch::check(&feed.settings).map_err(|problem| Error::field("url", problem))?;

        let mut tx = store.db.write("people").await?;
        let (count,): (i64,) = sql("SELECT COUNT(*) FROM calendars WHERE person = $1").bind(email).one(&mut tx).await?;
        if count >= MOST_FOR_ONE_PERSON {
            return Err(
                Kind::TooLarge.error(format!("a person can have {MOST_FOR_ONE_PERSON} calendars; remove one first"))
            );
        }
        let insert =
            sql("INSERT INTO calendars (id, person, name, source) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
        if insert.bind(id).bind_all([email, &name, &sealed]).run(&mut tx).await? == 0 {
            return Err(taken());
        }
        tx.touch(Topic::Access).await?;
        tx.commit().await?;

        let refreshed = store.refresh_now(&feed).await;
        store.jobs.wake();
        refreshed?;
        let report = self.report_added(&feed).await?;
        let Some(problem) = &report.last_error else { return Ok(report) };
        store.remove_personal(id, email).await?;
        Err(Error::field("url", format!("the calendar was not added: {problem}")))
    }

    /// Gives a calendar that the viewer added other credentials or another address, if it can be read with them.
    /// It keeps its events, its changes and its place as the default.
    pub async fn change_source(&self, new: NewSource) -> Result<FeedReport> {
        let (store, email, name) = (&self.store, self.own_email()?, &new.name);
        let (id, old) = self.added_as(name).map(|feed| (feed.id, &feed.settings))?;
        // An address that is lost no longer says what kind it was, but an account has calendars in it.
        let is_account = self.added_feeds().any(|feed| feed.account().is_some_and(|account| account.id == id));
        let kind = Some(if is_account { config::FeedKind::Caldav } else { old.kind });
        let source = match new.url {
            // The stored password was given for the old address, and must not go to another.
            Some(url) => Secrets { url, kind, username: new.username, password: new.password, first_sealed: None },
            None if old.url.expose().is_empty() => {
                return Err(Error::field("url", "is required, as the old one is lost"));
            }
            None => Secrets {
                url: old.url.expose().to_owned(),
                kind,
                username: new.username.or(old.username.clone()),
                password: new.password.or(old.password.as_ref().map(|password| password.expose().to_owned())),
                first_sealed: None,
            },
        };
        let sealed = store.vault.seal(&place(id, email), &serde_json::to_string(&source)?)?;
        let feed = Feed::personal(id, store.settings(email, old.name.clone(), source), &sealed, store.usual_interval);
        fetch::check(&feed.settings).map_err(|problem| Error::field("url", problem))?;
        store.try_source(&feed).await.map_err(|error| Kind::Invalid.error(format!("nothing was changed: {error}")))?;

        let mut tx = store.db.write("people").await?;
        sql("UPDATE calendars SET source = $2 WHERE id = $1").bind(id).bind(&sealed).run(&mut tx).await?;
        jobs::hasten(&mut tx, JobKind::Settle, &feed.party().owner).await?;
        tx.touch(Topic::Access).await?;
        tx.commit().await?;
        store.jobs.wake();
        let renewed = self.renewed().await?;
        let feed = renewed.added_as(name)?;
        store.refresh_now(feed).await?;
        renewed.report_added(feed).await
    }

    /// Removes a calendar that the viewer added, with its stored events. Gives it as it was.
    pub async fn remove(&self, name: &str) -> Result<FeedReport> {
        let (email, feed) = (self.own_email()?, self.added_as(name)?);
        let mut report = self.report_added(feed).await?;
        let states = self.store.states().await?;
        for calendar in self.store.roster().await?.calendars_in(feed) {
            let advice =
                |doubt: String| format!("{doubt}; that can no longer be put right here, so check it on its server");
            report.warnings.extend(doubt(&calendar, &states).map(advice));
        }
        self.store.remove_personal(feed.id, email).await.map(|()| report)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use futures_util::future::BoxFuture;

    use super::*;
    use crate::{
        config::{Config, Secret},
        jobs::Jobs,
        people::People,
        sources::writable::{Changes, Object, Receipt},
        vault::Vault,
    };

    /// A calendar whose server has replaced its password with this one.
    struct Renewed(&'static str);

    impl Writable for Renewed {
        fn get<'a>(&'a self, _: &'a str) -> BoxFuture<'a, Result<Option<Object>>> {
            unreachable!()
        }

        fn write<'a>(&'a self, _: &'a str, _: Option<&'a str>, _: Option<&'a str>) -> BoxFuture<'a, Result<Receipt>> {
            unreachable!()
        }

        fn changes<'a>(&'a self, _: &'a HashMap<String, String>, _: Option<&'a str>) -> BoxFuture<'a, Result<Changes>> {
            unreachable!()
        }

        fn new_credential(&self) -> Option<Secret> {
            Some(self.0.to_owned().into())
        }
    }

    #[tokio::test]
    async fn a_replaced_credential_is_sealed_and_reaches_every_process_as_the_same_source() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open_file(&folder.path().join("a.db")).await.unwrap();
        let config = Config { secret_key: Some("k".repeat(32).into()), ..Config::default() };
        let vault = Arc::new(Vault::new(&config));
        let source = r#"{"url":"https://example.org/dav","password":"first"}"#;
        let sealed = vault.seal(&place(7, "ada@example.org"), source).unwrap();
        let person = "INSERT INTO people (email, profile, created_at) VALUES ('ada@example.org', '{}', 0)";
        sql(person).run(&db).await.unwrap();
        let calendar = "INSERT INTO calendars (id, person, name, source) VALUES (7, 'ada@example.org', 'dav', $1)";
        sql(calendar).bind(&sealed).run(&db).await.unwrap();
        let (jobs, people) = (Arc::new(Jobs::new(db.clone())), Arc::new(People::new(db.clone(), config.zone())));
        let open = async || CalendarStore::open(db.clone(), vault.clone(), jobs.clone(), people.clone(), &config).await;
        let (store, replica) = (open().await.unwrap(), open().await.unwrap());
        let first = store.roster().await.unwrap().by_id[&7].clone();

        for password in ["second-secret", "third-secret"] {
            store.keep_credential(&first, &Renewed(password)).await.unwrap();
            let now = replica.roster().await.unwrap().by_id[&7].clone();
            assert_eq!((now.settings.password.as_ref().unwrap().expose(), now.source), (password, first.source));
            assert!(!sealed_addresses(&db).await.unwrap()[0].text.contains(password));
        }
    }
}
