//! The stores, opened once and shared by every surface. They hold everybody's data, so tools get only `views` of them.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::OptionFuture;
use jiff::tz::TimeZone;

use crate::{
    access::{Credentials, OWNER},
    calendar::{self, Calendars},
    changes::{self, Actor, Change},
    config::Config,
    db::{Db, Stamp, Stamps},
    error::{Kind, Result},
    metrics::Metrics,
    people::{self, Directory, People, Viewer},
    tasks, time,
    vault::Vault,
    wiki::{self, Wiki, Wikis},
};

/// How often changes with an open outcome are looked at.
const SETTLE_EVERY: Duration = Duration::from_secs(10);

const CHECK_MEMBERS_EVERY: Duration = Duration::from_secs(60);

pub struct Services {
    pub config: Config,
    pub db: Db,
    pub stamps: Arc<Stamps>,
    /// The zone of services, and of people who have set none.
    pub zone: TimeZone,
    pub vault: Arc<Vault>,
    pub people: People,
    pub credentials: Credentials,
    pub calendars: Arc<Calendars>,
    pub wikis: Option<Wikis>,
    pub metrics: Metrics,
    /// The daemon's own address, once it listens.
    pub listening_at: OnceLock<String>,
}

impl Services {
    pub async fn open(config: Config) -> Result<Arc<Self>> {
        let db = Db::open(&config.database.url).await?;
        let (zone, stamps, vault) = (config.zone(), Arc::new(Stamps::new(db.clone())), Arc::new(Vault::new(&config)));
        tasks::upgrade(&db, &zone).await?;
        let services = Self {
            people: People::new(db.clone(), zone.clone()),
            credentials: Credentials::new(db.clone()),
            calendars: Calendars::open(db.clone(), stamps.clone(), vault.clone(), &config).await?,
            wikis: Wikis::new(&db, vault.clone(), &config),
            metrics: Metrics::default(),
            listening_at: OnceLock::new(),
            config,
            db,
            stamps,
            vault,
            zone,
        };
        services.directory().await?;
        Ok(Arc::new(services))
    }

    /// The address that people open, without a closing slash.
    pub fn public_url(&self) -> String {
        let server = &self.config.server;
        let own = || self.listening_at.get().cloned().unwrap_or_else(|| format!("http://{}", server.local_address()));
        server.public_url.as_ref().map_or_else(own, ToString::to_string)
    }

    pub async fn directory(&self) -> Result<Arc<Directory>> {
        self.people.directory(self.stamps.read().await?).await
    }

    /// Who the caller with this name is now. `stamp` is one that was read since the call began, and is set if need be.
    pub async fn viewer(&self, caller_name: &str, stamp: &mut Option<Stamp>) -> Result<Viewer> {
        let Some(email) = people::email_of(caller_name) else { return Ok(Viewer::service(&self.zone)) };
        let stamp = match *stamp {
            Some(stamp) => stamp,
            None => *stamp.insert(self.stamps.read().await?),
        };
        let directory = self.people.directory(stamp).await?;
        directory.get(email).map(Viewer::of).ok_or_else(|| Kind::Unauthorized.error("this person has been removed"))
    }

    pub fn wikis(&self) -> Result<&Wikis> {
        self.wikis.as_ref().ok_or_else(|| Kind::Unavailable.error(wiki::NOT_CONFIGURED))
    }

    pub fn wiki(&self, viewer: &Viewer) -> Result<Arc<Wiki>> {
        self.wikis()?.view(viewer, &format!("{}/sign-in", self.public_url()))
    }

    /// Runs the background jobs for ever. With `refresh_at_once`, feeds do not wait until they are due.
    pub async fn keep_up(self: Arc<Self>, refresh_at_once: bool) {
        let wikis = self.wikis.as_ref();
        tokio::join!(
            self.calendars.keep_fresh(refresh_at_once),
            OptionFuture::from(wikis.map(|wikis| wikis.service.keep_indexed())),
            OptionFuture::from(wikis.and_then(|wikis| wikis.native.as_ref()).map(|native| native.keep_connected())),
            OptionFuture::from(wikis.and_then(Wikis::meaning).map(|meaning| meaning.keep_embedded())),
            OptionFuture::from(wikis.map(|wikis| self.keep_members_checked(wikis))),
            self.keep_tidy(),
            self.keep_settled(),
        );
    }

    /// Reads the system that `change` was sent to, as whoever sent it, and logs the outcome if that tells it.
    pub async fn settle(&self, change: &Change) -> Result<()> {
        if let Some((calendar::KIND, _)) = change.target() {
            return self.calendars.settle(change).await;
        }
        let maker = self.viewer(&change.actor, &mut None).await?;
        self.wiki(&maker)?.settle(change).await
    }

    pub async fn settle_all(&self) {
        for change in changes::unsettled(&self.db, None).await.unwrap_or_default() {
            if let Err(error) = self.settle(&change).await {
                tracing::debug!(%error, change = change.id, "a change's outcome is still unknown");
            }
        }
    }

    async fn keep_settled(&self) {
        loop {
            tokio::time::sleep(SETTLE_EVERY).await;
            self.settle_all().await;
        }
    }

    async fn keep_members_checked(&self, wikis: &Wikis) {
        loop {
            if let Err(error) = self.suspend_disabled_members(wikis).await {
                tracing::warn!(%error, "DocMost was not asked who has been deactivated, so they keep their access");
            }
            tokio::time::sleep(CHECK_MEMBERS_EVERY.min(self.config.docmost.refresh.0)).await;
        }
    }

    /// DocMost refuses an expired session and a deactivated member's alike. Only its list of members tells them apart.
    async fn suspend_disabled_members(&self, wikis: &Wikis) -> Result<()> {
        let mut suspects = self.people.signed_in_through(people::DOCMOST).await?;
        // The list is paged by name, so a member who is renamed while it is read can be missing from it once.
        for _ in 0..2 {
            if !suspects.is_empty() {
                let active = wikis.service.active_members().await?;
                suspects.retain(|_, accounts| accounts.is_disjoint(&active));
            }
        }
        for email in suspects.keys() {
            if self.people.suspend(email).await? {
                tracing::warn!(email, "access has ended, as DocMost has deactivated or deleted this member");
                let summary = format!("Ended the access of {email}, whom DocMost has deactivated or deleted");
                Actor::new(OWNER, "daemon", "people").note(&self.db, summary).await?;
            }
        }
        Ok(())
    }

    async fn keep_tidy(&self) {
        tokio::time::sleep(Duration::from_secs(2)).await;
        loop {
            let audit = changes::forget_before(&self.db, time::now_millis() - self.config.audit.keep.millis()).await;
            let feeds = self.calendars.forget_removed_feeds().await;
            if let Err(error) = audit.and(feeds).and(self.credentials.forget_expired().await) {
                tracing::warn!(%error, "old records were not removed");
            }
            tokio::time::sleep(self.config.audit.keep.0.min(Duration::from_secs(3600))).await;
        }
    }
}
