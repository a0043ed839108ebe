//! The binary under test, with a folder and a database of its own.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    process::{Output, Stdio},
};

use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::{Child, Command},
};

pub struct Home {
    folder: tempfile::TempDir,
    pub env: BTreeMap<String, String>,
}

impl Home {
    pub async fn new() -> Self {
        match std::env::var("ALMANAC_TEST_POSTGRES") {
            Ok(_) => Self::on_postgres().await,
            Err(_) => Self::on_sqlite(),
        }
    }

    pub fn on_sqlite() -> Self {
        let home = Self { folder: tempfile::tempdir().unwrap(), env: BTreeMap::new() };
        let url = format!("sqlite://{}", home.path("almanac.db").display());
        let path = home.path("").display().to_string();
        home.with("ALMANAC_DATABASE__URL", url)
            .with("HOME", path)
            .with("ALMANAC_CLOCK_OFFSET", *super::CLOCK_OFFSET)
            .with("ALMANAC_TIMEZONE", "Europe/Berlin")
            .with("ALMANAC_SERVER__LISTEN", "127.0.0.1:0")
    }

    pub async fn on_postgres() -> Self {
        let server = std::env::var("ALMANAC_TEST_POSTGRES").expect("ALMANAC_TEST_POSTGRES names a server");
        let name = format!("test_{}", uuid::Uuid::new_v4().simple());
        let mut url = url::Url::parse(&server).unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}")))
            .execute(&mut PgConnection::connect(&server).await.unwrap())
            .await
            .unwrap();
        url.set_path(&name);
        Self::on_sqlite().with("ALMANAC_DATABASE__URL", url)
    }

    pub fn without(mut self, name: &str) -> Self {
        self.env.remove(name);
        self
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    /// The same home, so many seconds after the tests' beginning.
    pub fn later(self, seconds: i64) -> Self {
        self.with("ALMANAC_CLOCK_OFFSET", *super::CLOCK_OFFSET + seconds)
    }

    /// The same home, with a clock that [`Self::set_clock`] can move.
    pub fn with_a_moving_clock(self) -> Self {
        let file = self.path("clock").display().to_string();
        self.with("TEST_CLOCK_FILE", file)
    }

    /// Has a running daemon go so many seconds ahead of the tests' clock.
    pub async fn set_clock(&self, daemon: &Api, seconds: i64) {
        let offset = *super::CLOCK_OFFSET + seconds;
        std::fs::write(self.path("next-clock"), offset.to_string()).unwrap();
        std::fs::rename(self.path("next-clock"), self.path("clock")).unwrap();
        let has_moved = async || {
            let before = jiff::Timestamp::now().as_second() + offset;
            let now: jiff::Timestamp = daemon.get("/live").await.ok()["now"].as_str().unwrap().parse().unwrap();
            (before..=jiff::Timestamp::now().as_second() + offset).contains(&now.as_second())
        };
        super::eventually("the clock has moved", has_moved).await;
    }

    /// The same, to this instant.
    pub async fn set_time(&self, daemon: &Api, time: &str) {
        self.set_clock(daemon, Self::seconds_until(time)).await;
    }

    /// Has the next process start at this instant.
    pub fn start_at(&mut self, time: &str) {
        let offset = (*super::CLOCK_OFFSET + Self::seconds_until(time)).to_string();
        std::fs::write(self.path("clock"), &offset).unwrap();
        self.env.insert("ALMANAC_CLOCK_OFFSET".to_owned(), offset);
    }

    fn seconds_until(time: &str) -> i64 {
        let now = jiff::Timestamp::now().as_second() + *super::CLOCK_OFFSET;
        time.parse::<jiff::Timestamp>().unwrap().as_second() - now
    }

    /// Waits until no job for a reminder or a routine is due, so that a test can tell that something has not come.
    pub async fn settle(&self, daemon: &Api) {
        let is_quiet = async || {
            let now: jiff::Timestamp = daemon.get("/live").await.ok()["now"].as_str().unwrap().parse().unwrap();
            let select =
                "SELECT CAST(due_at AS TEXT) FROM jobs WHERE kind IN ('reminder', 'alarms', 'briefing', 'routine')";
            self.sql(select).await.iter().all(|due_at| due_at.parse::<i64>().unwrap() / 1000 > now.as_second())
        };
        super::eventually("the jobs are done", is_quiet).await;
    }

    pub fn with_file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn with_events(self, events: &[&str]) -> Self {
        self.with_file("feed.ics", super::ics(events)).with("CALENDAR_FEED_URL", "feed.ics")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_almanac"), arguments)
    }

    pub fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(&self.env).current_dir(self.folder.path()).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub async fn pipe(&self, arguments: &[&str], input: &str) -> Output {
        let mut child = self.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        tokio::join!(async move { drop(stdin.write_all(input.as_bytes()).await) }, child.wait_with_output()).1.unwrap()
    }

    /// Standard output of a command that must work.
    pub async fn run(&self, arguments: &[&str]) -> String {
        let output = self.pipe(arguments, "").await;
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub async fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat()).await).unwrap()
    }

    /// All output of a command that must fail without panicking.
    pub async fn fail(&self, arguments: &[&str]) -> String {
        let output = self.pipe(arguments, "").await;
        assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments:?}: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    pub async fn serve(&self) -> Daemon {
        self.start(self.command(&["serve"])).await
    }

    pub async fn start(&self, mut command: Command) -> Daemon {
        let log = self.path("log");
        let mut child =
            command.stderr(std::fs::File::options().create(true).append(true).open(&log).unwrap()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next_line().await.unwrap();
        let line = line.unwrap_or_else(|| panic!("no start: {}", std::fs::read_to_string(&log).unwrap()));
        let url = line.split(' ').find(|word| word.starts_with("http://")).unwrap().to_owned();
        Daemon { child, api: Api { url, client: super::client(), token: self.env.get("ALMANAC_TOKEN").cloned() } }
    }

    /// Runs statements behind the daemon's back, and gives the first column of their rows.
    pub async fn sql(&self, statements: &'static str) -> Vec<String> {
        let url = &self.env["ALMANAC_DATABASE__URL"];
        if url.starts_with("postgres") {
            return sqlx::raw_sql(statements)
                .fetch_all(&mut PgConnection::connect(url).await.unwrap())
                .await
                .unwrap()
                .iter()
                .map(|row| row.get(0))
                .collect();
        }
        let mut connection = sqlx::SqliteConnection::connect(url).await.unwrap();
        let rows = sqlx::raw_sql(statements).fetch_all(&mut connection).await.unwrap();
        connection.close().await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }

    /// Every row of the database as text, each after the name of its table.
    pub async fn rows(&self) -> Vec<String> {
        let copy = self.path(&format!("{}.db", uuid::Uuid::new_v4())).display().to_string();
        self.run(&["backup", &copy]).await;
        let mut connection = sqlx::SqliteConnection::connect(&format!("sqlite://{copy}")).await.unwrap();
        let selects = "SELECT 'SELECT ''' || t.name || ' '' || ' || group_concat('quote(' || c.name || ')', ' || ') || ' FROM ' || t.name
                       FROM pragma_table_list AS t, pragma_table_info(t.name) AS c
                       WHERE t.type = 'table' AND t.name NOT LIKE '%sql%' GROUP BY t.name";
        let mut rows = vec![];
        for select in sqlx::query_scalar::<_, String>(selects).fetch_all(&mut connection).await.unwrap() {
            rows.extend(
                sqlx::query_scalar::<_, String>(AssertSqlSafe(select)).fetch_all(&mut connection).await.unwrap(),
            );
        }
        rows.sort();
        rows
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap()
    }
}

/// Killed when dropped.
pub struct Daemon {
    pub child: Child,
    api: Api,
}

impl std::ops::Deref for Daemon {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl std::ops::DerefMut for Daemon {
    fn deref_mut(&mut self) -> &mut Api {
        &mut self.api
    }
}

/// One caller's way into a daemon.
#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub client: reqwest::Client,
    pub token: Option<String>,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

/// The status checks have always had theirs, and schemas and a model's arguments are not results.
fn has_null_field(value: &Value) -> bool {
    let is_exempt = |name: &str| ["checks", "arguments", "paths", "components"].contains(&name);
    match value {
        Value::Object(fields) => {
            fields.iter().any(|(name, field)| field.is_null() || !is_exempt(name) && has_null_field(field))
        }
        Value::Array(items) => items.iter().any(has_null_field),
        _ => false,
    }
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        Self::try_to(request).await.unwrap()
    }

    pub async fn try_to(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        let text = response.text().await?;
        Ok(Self { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        let is_ours = self.headers.contains_key("x-request-id");
        assert!(!(is_ours && has_null_field(&self.body)), "empty fields are left out: {}", self.text);
        self.body
    }

    #[track_caller]
    pub fn refused(self, status: u16, cause: &str) -> Self {
        assert_eq!(
            (self.status, self.headers["content-type"].to_str().unwrap()),
            (status, "application/problem+json"),
            "{}",
            self.text
        );
        super::has(self.body["detail"].as_str().unwrap(), cause);
        self
    }
}

impl Api {
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.trim().to_owned()), ..self.clone() }
    }

    /// `route` is such as `GET /healthz`.
    pub fn request(&self, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        self.token.iter().fold(
            self.client.request(method.parse::<Method>().unwrap(), format!("{}{path}", self.url)),
            RequestBuilder::bearer_auth,
        )
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(&format!("GET /api/v1{path}"))).await
    }

    pub async fn send(&self, method: &str, path: &str, body: Value) -> Reply {
        Reply::to(self.request(&format!("{method} /api/v1{path}")).json(&body)).await
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.send("POST", &format!("/tools/{tool}"), arguments).await
    }

    /// The whole JSON-RPC answer.
    pub async fn mcp(&self, method: &str, params: Value) -> Value {
        Reply::to(
            self.request("POST /mcp").json(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })),
        )
        .await
        .body
    }
}

impl Daemon {
    pub fn signal(&self, signal: rustix::process::Signal) {
        let pid = rustix::process::Pid::from_raw(self.child.id().unwrap() as i32).unwrap();
        rustix::process::kill_process(pid, signal).unwrap();
    }

    pub async fn kill(mut self) {
        self.child.kill().await.unwrap();
    }
}
