//! One feed: its settings, its id, and who may see it.

use std::sync::Arc;

use jiff::tz::TimeZone;
use tokio::sync::Mutex;
use url::Url;

use crate::{
    changes::TargetKind,
    config::{self, FeedKind, Interval},
    error::{Kind, Result},
    jobs::{Job, JobKind, OPERATOR, Party},
    people::{self, Viewer},
    sources::{
        caldav::{Collection, Facts},
        fetch::{self, Session},
    },
    text,
    time::DAY,
};

/// Raise this whenever the same feed would be read or stored differently. Every stored feed is then due at once,
/// is downloaded even if it has not changed, and has all its rows written again.
pub const READING_RULES: u32 = 6;

/// The owner of the built-in calendar that all services share.
pub const SERVICES: &str = "";

/// All calendars of invitations share one lease, so that a meeting reaches all its guests in one transaction.
pub const INVITATIONS_LEASE: &str = "invitations";

/// Where a feed's events come from.
pub enum Source {
    /// An ICS address or file, or a web page.
    Address,
    /// A CalDAV account, with the calendars that this process last found in it. It has no events of its own.
    Account(Mutex<Vec<(Facts, Collection)>>),
    CalDav {
        account: Arc<Feed>,
        facts: Facts,
    },
    BuiltIn,
    /// A person's copies of the meetings in which they have been named.
    Invitations,
}

impl Source {
    pub fn of(settings: &config::Feed) -> Self {
        match settings.kind {
            FeedKind::Ics => Self::Address,
            FeedKind::Caldav => Self::Account(Mutex::default()),
        }
    }
}

/// One calendar with its source, as the store knows it. A CalDAV account is a feed too, until its calendars are known.
pub struct Feed {
    pub kind: Source,
    pub settings: config::Feed,
    pub interval: Interval,
    /// Its rows are stored under this. For a configured feed it is a hash of the settings that say which calendar it is.
    pub id: i64,
    /// A hash of the other settings that decide what a fetch brings, such as a password, and of [`READING_RULES`].
    pub source: i64,
    /// Held for the length of a refresh.
    pub session: Mutex<Session>,
}

impl Feed {
    pub fn configured(settings: &config::Feed, usual_interval: Interval) -> Result<Self> {
        let config::Feed { name, username, password, token, headers, user_agent, ignore_robots, .. } = settings;
        let url = fetch::check(settings).map_err(|problem| Kind::Invalid.error(format!("feed {name:?}: {problem}")))?;
        let zone = settings.timezone.as_ref().and_then(TimeZone::iana_name);
        let secrets = password.iter().chain(token).chain(headers.values()).map(config::Secret::expose);
        let source = (secrets.collect::<Vec<_>>(), Vec::from_iter(headers.keys()), user_agent, ignore_robots);
        let mut identity = serde_json::to_vec(&(name, url.as_str(), username, zone))?;
        // The owner decides which events are busy. A feed without one keeps the id that it always had.
        identity.extend(settings.owner.iter().flat_map(|owner| owner.bytes()));
        if settings.kind == FeedKind::Caldav {
            identity.extend(b"caldav");
        }
        Ok(Self {
            kind: Source::of(settings),
            settings: settings.clone(),
            interval: settings.refresh.unwrap_or(usual_interval),
            id: text::fingerprint(identity),
            source: text::fingerprint(serde_json::to_vec(&(source, READING_RULES))?),
            session: Mutex::default(),
        })
    }

    /// One that a person added. `sealed` is its address and credentials, as they are stored.
    pub fn personal(id: i64, settings: config::Feed, sealed: &str, interval: Interval) -> Self {
        let source = text::fingerprint(format!("{READING_RULES} {} {sealed}", settings.url.expose().is_empty()));
        Self { kind: Source::of(&settings), settings, interval, id, source, session: Mutex::default() }
    }

    /// One of the calendars in a CalDAV account.
    pub fn in_account(account: &Arc<Self>, name: String, facts: Facts) -> Result<Self> {
        Ok(Self {
            id: account.calendar_id(&facts),
            source: text::fingerprint(serde_json::to_vec(&(account.source, &name, &facts))?),
            settings: config::Feed { name, ..account.settings.clone() },
            interval: account.interval,
            kind: Source::CalDav { account: account.clone(), facts },
            session: Mutex::default(),
        })
    }

    pub fn calendar_id(&self, facts: &Facts) -> i64 {
        text::fingerprint(format!("calendar {} in {}", facts.key, self.id))
    }

    /// `owner` is a person's email, or [`SERVICES`].
    pub fn built_in(owner: &str, name: String) -> Self {
        Self {
            kind: Source::BuiltIn,
            id: text::fingerprint(format!("built-in calendar of {owner}")),
            source: text::fingerprint(format!("{READING_RULES} {name}")),
            settings: config::Feed { name, owner: text::non_empty(owner), private: true, ..config::Feed::default() },
            // It changes only by our own writes. A refresh just moves its index along with the horizon.
            interval: Interval::seconds(DAY.unsigned_abs()),
            session: Mutex::default(),
        }
    }

    pub fn invitations(owner: &str, name: String) -> Self {
        let id = text::fingerprint(format!("invitations of {owner}"));
        Self { kind: Source::Invitations, id, ..Self::built_in(owner, name) }
    }

    /// A password that the server has replaced counts here, though it leaves `source` as it was.
    pub fn has_the_source_of(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|feed| feed.settings.password.as_ref().map(config::Secret::expose));
        self.source == other.source && ours == theirs
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self.kind, Source::BuiltIn)
    }

    pub fn is_invitations(&self) -> bool {
        matches!(self.kind, Source::Invitations)
    }

    /// Whether Almanac is its source.
    pub fn is_kept_here(&self) -> bool {
        self.is_built_in() || self.is_invitations()
    }

    /// Whether guests can be named in its events.
    pub fn can_host_meetings(&self) -> bool {
        self.is_built_in() || self.facts().is_some_and(|facts| facts.is_writable)
    }

    pub fn is_account(&self) -> bool {
        matches!(self.kind, Source::Account(_))
    }

    /// The CalDAV account that it was found in.
    pub fn account(&self) -> Option<&Arc<Self>> {
        match &self.kind {
            Source::CalDav { account, .. } => Some(account),
            _ => None,
        }
    }

    /// The id of the account that it was found in, or else its own.
    pub fn account_id(&self) -> i64 {
        self.account().map_or(self.id, |account| account.id)
    }

    fn facts(&self) -> Option<&Facts> {
        match &self.kind {
            Source::CalDav { facts, .. } => Some(facts),
            _ => None,
        }
    }

    /// Whether its server writes to attendees.
    pub fn sends_mail(&self) -> bool {
        self.facts().is_some_and(|facts| facts.schedules)
    }

    pub fn keeps_repeats_back(&self) -> bool {
        self.facts().is_some_and(|facts| facts.keeps_repeats_back)
    }

    pub fn is_transparent(&self) -> bool {
        self.facts().is_some_and(|facts| facts.is_transparent)
    }

    /// Whether its address was sealed with a key that we do not have.
    pub fn is_locked(&self) -> bool {
        !self.is_kept_here() && self.settings.url.expose().is_empty()
    }

    /// The lower-case addresses of its owner. The first is one that its server takes for an organizer's.
    pub fn owner_addresses(&self) -> Vec<String> {
        let stated = self.settings.owner.iter().map(|owner| owner.to_lowercase());
        let mut addresses = self.facts().map(|facts| facts.addresses.clone()).unwrap_or_default();
        addresses.sort_by_key(|address| !self.is_owned_by(address));
        addresses.extend(stated);
        let login = self.settings.username.as_ref().filter(|_| self.facts().is_some());
        addresses.extend(login.and_then(|login| people::email("username", login).ok()));
        addresses
    }

    /// A person writes only to their own calendars and the team's, even where they can read a colleague's.
    pub fn is_writable_by(&self, viewer: &Viewer) -> bool {
        self.can_host_meetings() && self.is_default_for(viewer)
    }

    /// Whose share the work on it counts towards.
    pub fn party(&self) -> Party {
        let person = self.settings.owner.as_deref().filter(|_| self.is_personal()).map(people::caller_name);
        Party::new(person.as_deref().unwrap_or(OPERATOR), self.server().as_ref())
    }

    pub fn refresh_job(&self, due_at: i64) -> Job {
        Job::new(JobKind::Refresh, self.id, self.party(), due_at)
    }

    pub fn server(&self) -> Option<Url> {
        fetch::check(&self.settings).ok()
    }

    /// Refreshes and writes take turns under this lease.
    pub fn lease_name(&self) -> String {
        if self.is_invitations() { INVITATIONS_LEASE.to_owned() } else { Self::lease_name_of(self.id) }
    }

    pub fn lease_name_of(id: i64) -> String {
        TargetKind::Event.with_key(id).lease_name()
    }

    pub fn series_id(&self, uid: &str) -> i64 {
        text::fingerprint(format!("{}\n{uid}", self.id))
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    pub fn is_personal(&self) -> bool {
        self.settings.confined_to.is_some() || self.is_kept_here() && self.settings.owner.is_some()
    }

    /// What the log calls it. The name that a person gave it is theirs alone.
    pub fn log_name(&self) -> String {
        if self.is_personal() { Self::personal_log_name(self.id) } else { self.name().to_owned() }
    }

    pub fn personal_log_name(id: i64) -> String {
        format!("calendar {id}")
    }

    pub fn is_owned_by(&self, email: &str) -> bool {
        self.settings.owner.as_ref().is_some_and(|owner| owner.to_lowercase() == email)
    }

    pub fn is_shared(&self) -> bool {
        !self.settings.private
    }

    /// Whether `viewer` may read it in full. Others learn only when its owner is busy.
    pub fn is_open_to(&self, viewer: &Viewer) -> bool {
        viewer.email().map_or(!self.is_personal(), |email| self.is_shared() || self.is_owned_by(email))
    }

    /// Whether it is among the viewer's own calendars: those that they own, and those with no owner.
    pub fn is_default_for(&self, viewer: &Viewer) -> bool {
        viewer.email().is_none_or(|email| self.settings.owner.is_none() || self.is_owned_by(email))
    }
}
