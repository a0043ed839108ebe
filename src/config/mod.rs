//! The settings, and their defaults. `config.toml` documents each one.

mod environment;
mod files;
pub mod keyring;
mod load;
mod values;
mod webhook;

use std::{
    collections::BTreeMap,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
};

use clap::ValueEnum;
pub use files::{data_dir, sqlite_url};
use ipnet::IpNet;
use jiff::tz::TimeZone;
use lettre::message::Mailbox;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use values::{Interval, MailUrl, Secret, WebUrl};
pub use webhook::Webhook;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[serde(deserialize_with = "values::zone")]
    pub timezone: Option<TimeZone>,
    pub token: Option<Secret>,
    pub secret_key: Option<Secret>,
    /// Seconds to add to the system's clock.
    pub clock_offset: i32,
    pub server: Server,
    pub database: Database,
    pub log: Log,
    pub calendar: Calendar,
    pub feeds: Vec<Feed>,
    pub people: People,
    pub mail: Mail,
    pub delivery: Delivery,
    pub webhooks: Vec<Webhook>,
    pub docmost: Docmost,
    pub search: Search,
    pub llm: Llm,
    pub chat: Chat,
    pub tools: Tools,
    pub audit: Audit,
    pub limits: Limits,
    /// What loading passed over, to be logged once logging is up.
    #[serde(skip)]
    pub notices: Vec<String>,
}

impl Config {
    /// The user's zone.
    pub fn zone(&self) -> TimeZone {
        self.timezone.clone().unwrap_or_else(|| TimeZone::try_system().unwrap_or(TimeZone::UTC))
    }

    pub fn is_demo(&self) -> bool {
        self.docmost.sample.is_some()
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    #[serde(deserialize_with = "values::address")]
    pub listen: SocketAddr,
    pub public_url: Option<WebUrl>,
    #[serde(deserialize_with = "values::list")]
    pub allowed_hosts: Vec<String>,
    /// The sites whose pages may call MCP, each as a browser writes it in `Origin`.
    #[serde(deserialize_with = "values::origins")]
    pub allowed_origins: Vec<String>,
    #[serde(deserialize_with = "values::networks")]
    pub trusted_proxies: Vec<IpNet>,
}

impl Server {
    /// Where a program on this machine reaches the server.
    pub fn local_address(&self) -> SocketAddr {
        reachable(self.listen)
    }
}

/// Loopback in place of "every address".
pub fn reachable(address: SocketAddr) -> SocketAddr {
    let loopback: IpAddr = if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
    if address.ip().is_unspecified() { (loopback, address.port()).into() } else { address }
}

impl Default for Server {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8750).into(),
            public_url: None,
            allowed_hosts: vec![],
            allowed_origins: vec![],
            trusted_proxies: vec![],
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Database {
    pub url: Secret,
}

impl Database {
    /// The place for a file that goes with the database. With PostgreSQL that is the platform's data folder.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.sqlite_path().map_or_else(|| data_dir().join(name), |database| database.with_file_name(name))
    }

    /// The file, unless the database is PostgreSQL.
    pub fn sqlite_path(&self) -> Option<PathBuf> {
        let path = self.url.expose().strip_prefix("sqlite:")?;
        Some(path.strip_prefix("//").unwrap_or(path).trim_end_matches("?mode=rwc").into())
    }
}

impl Default for Database {
    fn default() -> Self {
        Self { url: sqlite_url(&data_dir().join("almanac.db")).into() }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Log {
    pub level: Option<LogLevel>,
    pub format: LogFormat,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Calendar {
    /// One feed, named `calendar`: what `CALENDAR_FEED_URL` sets.
    pub url: Option<Secret>,
    pub refresh: Interval,
    pub timeout: Interval,
    /// The private addresses that people's own calendars may have.
    #[serde(deserialize_with = "values::networks")]
    pub private_networks: Vec<IpNet>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct People {
    pub docmost_sign_in: bool,
    /// Whether OAuth clients are told that they may publish their metadata in place of registering.
    pub client_documents: bool,
    /// The private addresses at which OAuth clients may publish their metadata.
    #[serde(deserialize_with = "values::networks")]
    pub client_networks: Vec<IpNet>,
}

impl Default for People {
    fn default() -> Self {
        Self { docmost_sign_in: false, client_documents: true, client_networks: vec![] }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mail {
    pub url: Option<MailUrl>,
    #[serde(deserialize_with = "values::mailbox")]
    pub from: Option<Mailbox>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delivery {
    /// The private addresses that people's channels may have.
    #[serde(deserialize_with = "values::networks")]
    pub private_networks: Vec<IpNet>,
    /// How long an item stays in an inbox.
    pub keep: Interval,
    pub timeout: Interval,
}

impl Default for Delivery {
    fn default() -> Self {
        Self { private_networks: vec![], keep: Interval::seconds(90 * 86_400), timeout: Interval::seconds(15) }
    }
}

impl Default for Calendar {
    fn default() -> Self {
        Self { url: None, refresh: Interval::seconds(300), timeout: Interval::seconds(60), private_networks: vec![] }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FeedKind {
    #[default]
    Ics,
    Caldav,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Feed {
    pub name: String,
    pub kind: FeedKind,
    pub url: Secret,
    pub refresh: Option<Interval>,
    #[serde(deserialize_with = "values::zone")]
    pub timezone: Option<TimeZone>,
    /// The email address of the person whose calendar it is.
    #[serde(deserialize_with = "values::email")]
    pub owner: Option<String>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    #[serde(alias = "bearer_token")]
    pub token: Option<Secret>,
    pub user_agent: Option<String>,
    pub headers: BTreeMap<String, Secret>,
    pub ignore_robots: bool,
    /// Other people than its owner see only when it is busy.
    pub private: bool,
    /// Set where a person and not the operator gave the address: the only private networks that it may lead to.
    #[serde(skip)]
    pub confined_to: Option<Vec<IpNet>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Docmost {
    pub base_url: Option<WebUrl>,
    pub public_url: Option<WebUrl>,
    pub api_key: Option<Secret>,
    pub email: Option<String>,
    pub password: Option<Secret>,
    pub default_space_id: Option<String>,
    pub use_native_mcp: bool,
    /// The demo's pages, which answer in place of a server.
    #[serde(skip)]
    pub sample: Option<std::sync::Arc<[serde_json::Value]>>,
    pub index: bool,
    pub refresh: Interval,
    pub timeout: Interval,
}

impl Default for Docmost {
    fn default() -> Self {
        Self {
            base_url: None,
            public_url: None,
            api_key: None,
            email: None,
            password: None,
            default_space_id: None,
            use_native_mcp: false,
            sample: None,
            index: true,
            refresh: Interval::seconds(120),
            timeout: Interval::seconds(30),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    pub meaning: Meaning,
    /// A name, or for a local model a folder.
    pub model: Option<String>,
    /// The embeddings server, or for a local model a mirror of Hugging Face.
    pub base_url: Option<WebUrl>,
    pub api_key: Option<Secret>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Meaning {
    #[default]
    Off,
    Local,
    Remote,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Llm {
    pub provider: Provider,
    pub model: Option<String>,
    pub base_url: Option<WebUrl>,
    pub api_key: Option<Secret>,
    /// Further fields for each request's body.
    #[serde(deserialize_with = "values::request_fields")]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    #[default]
    Anthropic,
    Openai,
    OpenaiResponses,
}

/// Which writes of the agent wait for approval. Each asks wherever the one before it does.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum ApprovalPolicy {
    #[default]
    Destructive,
    Careful,
    EveryWrite,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Chat {
    pub instructions: Option<String>,
    /// For a request that names none.
    pub approval: ApprovalPolicy,
    pub max_steps: u32,
    pub max_turn_tokens: u64,
    pub max_routine_tokens: u64,
    pub max_reply_tokens: u32,
    pub context_tokens: usize,
    /// How long a conversation stays after its last turn. `None` is for ever.
    pub keep: Option<Interval>,
    pub timeout: Interval,
}

impl Default for Chat {
    fn default() -> Self {
        Self {
            instructions: None,
            approval: ApprovalPolicy::default(),
            max_steps: 12,
            max_turn_tokens: 500_000,
            max_routine_tokens: 150_000,
            max_reply_tokens: 8192,
            context_tokens: 100_000,
            keep: None,
            timeout: Interval::seconds(300),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    pub read_only: bool,
    #[serde(deserialize_with = "values::list")]
    pub disabled: Vec<String>,
}

impl Tools {
    pub fn is_on(&self, tool: &str) -> bool {
        self.disabled.iter().all(|name| name != tool)
    }

    /// For a write that is made without calling `tool`, and that does what it does.
    pub fn may_write_as(&self, tool: &str) -> bool {
        !self.read_only && self.is_on(tool)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Audit {
    pub keep: Interval,
}

impl Default for Audit {
    fn default() -> Self {
        Self { keep: Interval::seconds(90 * 86_400) }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub feed_bytes: usize,
    pub request_bytes: usize,
    pub window_years: u16,
    pub occurrences_per_series: usize,
    pub occurrences_per_feed: usize,
    pub client_timeout: Interval,
    pub failed_logins_per_minute: u32,
    pub chats_per_minute: u32,
    pub token_requests_per_minute: u32,
    pub registrations_per_minute: u32,
    pub outside_guests_per_day: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            feed_bytes: 64 << 20,
            request_bytes: 4 << 20,
            window_years: 10,
            occurrences_per_series: 100_000,
            occurrences_per_feed: 1_000_000,
            client_timeout: Interval::seconds(20),
            failed_logins_per_minute: 10,
            chats_per_minute: 300,
            token_requests_per_minute: 1200,
            registrations_per_minute: 20,
            outside_guests_per_day: 100,
        }
    }
}
