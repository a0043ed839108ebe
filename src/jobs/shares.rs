//! Keeps one person, or one server that hangs, from taking every turn in a process.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::Url;

/// The owner of work on the feeds in the settings, which serve the whole team.
pub const OPERATOR: &str = "";

/// The owner of the jobs that serve everybody. They have a share of their own, so that no feed holds them up.
pub const EVERYBODY: &str = "upkeep:";

/// The owner of the jobs that send mail. A mail server that hangs so holds up nothing else of anybody's.
pub const MAIL: &str = "mail:";

const MOST_FOR_THE_OPERATOR: usize = 8;
const MOST_FOR_AN_OWNER: usize = 4;
const MOST_FOR_A_HOST: usize = 8;

/// Work takes turns with its own pool alone, so that a feed or a channel that hangs holds up no reminder.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Pool {
    Upkeep,
    Reminders,
    Briefings,
    /// Turns of the agent.
    Prompts,
    Messages,
    /// Messages to receivers that failed at the last try.
    Retries,
}

impl Pool {
    /// The least time from one job's start to the next in its place. A whole team's briefings fall in one minute, and are
    /// spread over it so that requests seldom wait for one.
    pub(super) fn pace(self) -> Option<Duration> {
        (self == Self::Briefings).then_some(Duration::from_millis(20))
    }

    /// How many run at once.
    fn size(self) -> usize {
        match self {
            // An import holds its whole feed in memory.
            Self::Upkeep => 32,
            // These are mostly reads, and must leave some of the database's readers to requests.
            Self::Reminders => 2,
            // Two at once would take both cores of a small server.
            Self::Briefings => 1,
            Self::Prompts => 4,
            Self::Messages | Self::Retries => 32,
        }
    }
}

/// For whom some work is done, and which server it asks.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Party {
    /// A caller's name, or [`OPERATOR`].
    pub owner: String,
    /// Empty if it asks none.
    pub host: String,
}

impl Party {
    pub fn new(owner: &str, server: Option<&Url>) -> Self {
        let host = server.and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?)));
        Self { owner: owner.to_owned(), host: host.unwrap_or_default() }
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Share {
    Owner(String),
    Host(String),
    All,
}

#[derive(Default)]
pub struct Shares(Mutex<HashMap<(Pool, Share), Weak<Semaphore>>>);

/// It ends when it is dropped.
pub struct Turn {
    _permits: Vec<OwnedSemaphorePermit>,
}

impl Shares {
    /// Whoever waits holds places only in the narrower shares, so they keep nobody waiting but their own.
    pub async fn turn(&self, pool: Pool, party: &Party) -> Turn {
        let own_size = if party.owner == OPERATOR { MOST_FOR_THE_OPERATOR } else { MOST_FOR_AN_OWNER };
        let mut shares = vec![(Share::Owner(party.owner.clone()), own_size)];
        if !party.host.is_empty() {
            shares.push((Share::Host(party.host.clone()), MOST_FOR_A_HOST));
        }
        shares.push((Share::All, pool.size()));
        let mut permits = vec![];
        for (share, size) in shares {
            permits.extend(self.places((pool, share), size).acquire_owned().await);
        }
        Turn { _permits: permits }
    }

    /// A share is kept only while somebody holds or wants a place in it.
    fn places(&self, share: (Pool, Share), size: usize) -> Arc<Semaphore> {
        let mut shares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(places) = shares.get(&share).and_then(Weak::upgrade) {
            return places;
        }
        shares.retain(|_, places| places.strong_count() > 0);
        let places = Arc::new(Semaphore::new(size));
        shares.insert(share, Arc::downgrade(&places));
        places
    }
}
