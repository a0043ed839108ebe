//! The calendars: feeds kept fresh in the database, and the questions that they answer.
//!
//! A [`Feed`] is one calendar with its source. [`CalendarStore`] knows every feed. [`CalendarView`] has those that one
//! caller may see, and every question is put to it.

mod asking;
mod booking;
mod event;
mod feeds;
mod meetings;
mod naming;
mod storing;

use std::sync::{
    Arc, Mutex, OnceLock,
    atomic::{AtomicBool, Ordering},
};

pub use asking::{
    Absence, AbsentGuest, Clash, FreeTime, FullEvent, NearMiss, Question, Slot, Totals, Wanted, Which, clashes, inspect,
};
pub use booking::{Booked, EventRequest, Occasion, Scope, Wishes};
pub use event::{Event, Placed, label};
use feeds::{Feed, SERVICES};
pub use feeds::{FeedReport, NewCalendar, NewSource, sealed_addresses};
use ipnet::IpNet;
pub use meetings::{Date as MeetingDate, GuestLinks, Opened};
pub use naming::Naming;

use crate::{
    config::{Config, Interval, Limits},
    db::{Cached, Db, Topic, wait_for_a_change},
    error::{Error, Result},
    jobs::Jobs,
    mail::Mailer,
    people::{People, Viewer},
    sources::fetch::{Bounds, Hosts},
    text,
    vault::Vault,
};

pub const NOT_CONFIGURED: &str = "no calendar is set up; set CALENDAR_FEED_URL, or add [[feeds]] to config.toml";
const NONE_OF_YOUR_OWN: &str = "you have no calendar yet; add one on Almanac's web page";

pub struct CalendarStore {
    db: Db,
    vault: Arc<Vault>,
    people: Arc<People>,
    pub mailer: Option<Mailer>,
    configured: Vec<Arc<Feed>>,
    roster: Cached<feeds::Roster>,
    /// Whether the services' built-in calendar has been seen to exist.
    has_own_events: AtomicBool,
    /// Whether this process refreshes feeds in the background, so that there is a point in waiting for one.
    is_refreshing: AtomicBool,
    jobs: Arc<Jobs>,
    schedule: Mutex<storing::Schedule>,
    sweeping: tokio::sync::Mutex<()>,
    passing: tokio::sync::Mutex<()>,
    usual_interval: Interval,
    private_networks: Vec<IpNet>,
    limits: Limits,
    bounds: Bounds,
    hosts: Hosts,
    states: Cached<feeds::States>,
    /// When a query first found a feed untried. The wait is counted from then, so a feed that hangs delays no later query.
    waiting_since: OnceLock<std::time::Instant>,
    listings: asking::Cache,
}

pub struct CalendarView {
    store: Arc<CalendarStore>,
    viewer: Viewer,
    /// The feeds that the viewer may read in full, their own first.
    feeds: Vec<Arc<Feed>>,
}

impl CalendarStore {
    pub async fn open(
        db: Db,
        vault: Arc<Vault>,
        jobs: Arc<Jobs>,
        people: Arc<People>,
        config: &Config,
    ) -> Result<Arc<Self>> {
        let feed = |settings| Feed::configured(settings, config.calendar.refresh).map(Arc::new);
        let calendars = Arc::new(Self {
            db,
            vault,
            people,
            mailer: Mailer::new(&config.mail),
            configured: config.feeds.iter().map(feed).collect::<Result<_>>()?,
            roster: Cached::new(Topic::Access),
            has_own_events: AtomicBool::new(false),
            is_refreshing: AtomicBool::new(false),
            jobs,
            schedule: Mutex::default(),
            sweeping: tokio::sync::Mutex::default(),
            passing: tokio::sync::Mutex::default(),
            usual_interval: config.calendar.refresh,
            private_networks: config.calendar.private_networks.clone(),
            limits: config.limits,
            bounds: bounds(config),
            hosts: Hosts::default(),
            states: Cached::new(Topic::Feeds),
            waiting_since: OnceLock::new(),
            listings: asking::Cache::default(),
        });
        calendars.roster().await?;
        Ok(calendars)
    }

    pub fn is_configured(&self) -> bool {
        !self.configured.is_empty() || self.has_own_events.load(Ordering::Relaxed)
    }

    pub fn empty_view(self: &Arc<Self>, viewer: Viewer) -> CalendarView {
        CalendarView { store: self.clone(), viewer, feeds: vec![] }
    }

    /// What `viewer` may see.
    pub async fn view(self: &Arc<Self>, viewer: Viewer) -> Result<CalendarView> {
        let mut roster = self.roster().await?;
        while self.is_discovering(&roster).await? {
            wait_for_a_change(feeds::FIRST_WAIT_STEP).await;
            roster = self.roster().await?;
        }
        let mut feeds = roster.of(viewer.email().unwrap_or(SERVICES)).to_vec();
        feeds.extend(roster.configured.iter().filter(|feed| feed.is_open_to(&viewer)).cloned());
        // A uid that several feeds have opens the viewer's own copy.
        feeds.sort_by_key(|feed| !feed.is_default_for(&viewer));
        Ok(CalendarView { store: self.clone(), viewer, feeds })
    }
}

impl CalendarView {
    /// The same view, for work on another thread.
    fn detached(&self) -> Self {
        Self { store: self.store.clone(), viewer: self.viewer.clone(), feeds: self.feeds.clone() }
    }

    /// The same view with the feeds that there are now, after a call that may have added some.
    pub async fn renewed(&self) -> Result<Self> {
        self.store.view(self.viewer.clone()).await
    }

    /// Whether it has any feed that had to be set up.
    pub fn has_feeds(&self) -> bool {
        self.feeds.iter().any(|feed| !feed.is_kept_here())
    }

    /// The viewer's email, or the name that all services share.
    fn owner(&self) -> &str {
        self.viewer.email().unwrap_or(SERVICES)
    }

    /// It is among `feeds` only once it has held an event.
    fn built_in(&self) -> Arc<Feed> {
        let listed = self.feeds.iter().find(|feed| feed.is_built_in()).cloned();
        listed.unwrap_or_else(|| Arc::new(self.store.built_in(self.owner())))
    }

    /// It is among `feeds` only once they have been invited.
    fn invitations(&self) -> Arc<Feed> {
        let listed = self.feeds.iter().find(|feed| feed.is_invitations()).cloned();
        listed.unwrap_or_else(|| Arc::new(feeds::invitations_beside(self.owner(), &self.feeds)))
    }

    /// Whether every caller may read the feed with this name.
    pub fn is_shared(&self, name: &str) -> bool {
        self.named("feed", name).is_ok_and(|feed| feed.is_shared())
    }

    /// The name of the feed with this id, if the viewer may read it.
    pub fn name_of(&self, id: i64) -> Option<&str> {
        self.feeds.iter().find(|feed| feed.id == id).map(|feed| feed.name())
    }

    /// The names of the calendars that somebody set up and that not every caller may read.
    pub fn private_names(&self) -> impl Iterator<Item = &str> {
        self.feeds.iter().filter(|feed| !feed.is_shared() && !feed.is_kept_here()).map(|feed| feed.name())
    }

    fn named(&self, field: &str, name: &str) -> Result<Arc<Feed>> {
        let exact = self.feeds.iter().find(|feed| feed.name() == name);
        let found = exact.or_else(|| self.feeds.iter().find(|feed| feed.name().eq_ignore_ascii_case(name)));
        let still_empty = || {
            let mut kept_here = self.viewer.person.iter().map(|_| self.invitations()).chain([self.built_in()]);
            kept_here.find(|feed| feed.name().eq_ignore_ascii_case(name))
        };
        found.cloned().or_else(still_empty).ok_or_else(|| {
            let hint = text::suggest(name, self.feeds.iter().map(|feed| feed.name()));
            Error::field(field, format!("there is no feed {}; {hint}", text::quote(name)))
        })
    }

    /// The feeds that the argument `field` names, or else all that the viewer may read.
    fn select(&self, field: &str, names: &[String]) -> Result<Vec<Arc<Feed>>> {
        match names {
            [] => Ok(self.feeds.clone()),
            names => names.iter().map(|name| self.named(field, name)).collect(),
        }
    }

    /// The feeds that the argument `field` names, or else "my calendars".
    fn select_own(&self, field: &str, names: &[String]) -> Result<Vec<Arc<Feed>>> {
        let mut feeds = self.select(field, names)?;
        feeds.retain(|feed| !names.is_empty() || feed.is_default_for(&self.viewer));
        Ok(feeds)
    }
}

fn bounds(config: &Config) -> Bounds {
    Bounds { bytes: config.limits.feed_bytes, timeout: config.calendar.timeout.0 }
}
