//! Connects, and brings the schema up to date.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use sqlx::{
    ConnectOptions,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
    sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteSynchronous},
};

use super::{Db, sql};
use crate::{
    config::{self, Secret},
    error::{Error, Kind, Result},
};

static MIGRATIONS: Migrator = sqlx::migrate!();

/// How long a writer queues behind others, such as the import of a very large feed.
const WRITE_WAIT: Duration = Duration::from_secs(60);

impl Db {
    pub async fn open(url: &Secret) -> Result<Self> {
        let db = match url.expose().split_once(':') {
            Some(("sqlite", path)) => sqlite(Path::new(path.strip_prefix("//").unwrap_or(path))).await?,
            Some(("postgres" | "postgresql", _)) => postgres(url).await?,
            _ => return Err(Error::field("database.url", "use sqlite://PATH or postgres://USER:PASSWORD@HOST/NAME")),
        };
        db.migrate().await?;
        Ok(db)
    }

    pub async fn open_file(path: &Path) -> Result<Self> {
        Self::open(&config::sqlite_url(path).into()).await
    }

    async fn migrate(&self) -> Result<()> {
        let known = MIGRATIONS.iter().map(|migration| migration.version).max();
        // A failure here means a new database, or a fault that the migration reports.
        let stored = sql("SELECT MAX(version) FROM _sqlx_migrations").one::<(Option<i64>,)>(self).await;
        let stored = stored.ok().and_then(|row| row.0);
        if stored > known {
            return Err(Kind::Unavailable.error(
                "the database was written by a newer release of Almanac and is left untouched; upgrade, or restore a \
                 backup",
            ));
        }
        let failed = |cause: MigrateError| Kind::Unavailable.error(format!("the database cannot be migrated: {cause}"));
        match self {
            Self::Postgres(_) if stored == known => Ok(()),
            Self::Postgres(pool) => MIGRATIONS.run(pool).await.map_err(failed),
            Self::Sqlite { writer, .. } => {
                enable_wal(self).await?;
                if stored != known {
                    // sqlx takes no lock on SQLite, and two processes may start on a new file together.
                    let mut tx = writer.begin_with("BEGIN IMMEDIATE").await?;
                    MIGRATIONS.run_direct(None, &mut *tx, false).await.map_err(failed)?;
                    tx.commit().await?;
                }
                Ok(())
            }
        }
    }
}

/// Changing the journal mode does not wait for the lock, so it is tried again.
async fn enable_wal(db: &Db) -> Result<()> {
    let started = Instant::now();
    loop {
        match sql("PRAGMA journal_mode = WAL").run(db).await {
            Err(error) if error.message.contains("locked") && started.elapsed() < WRITE_WAIT => {
                tokio::time::sleep(Duration::from_millis(fastrand::u64(5..30))).await;
            }
            done => return done.map(drop),
        }
    }
}

/// Creates a file that only its owner can read, since it holds calendars and wiki text.
pub(super) fn create_private(path: &Path) -> std::io::Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).map(drop)
}

async fn sqlite(path: &Path) -> Result<Db> {
    let problem = |cause: String| Error::field("database.url", format!("cannot open {}: {cause}", path.display()));
    let text = path.to_string_lossy();
    if text.ends_with(":memory:") {
        return Err(problem("name a file, or use `serve --demo` for throwaway data".into()));
    }
    // Other programs' URLs often end in `?mode=rwc`, which is what we do anyway.
    let path = Path::new(text.strip_suffix("?mode=rwc").unwrap_or(&text));
    match create_private(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::AlreadyExists => return Err(problem(cause.to_string())),
        _ => {}
    }
    let options = SqliteConnectOptions::new()
        .filename(path)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(WRITE_WAIT)
        .pragma("journal_size_limit", "8388608")
        .statement_cache_capacity(48)
        .row_buffer_size(512)
        .disable_statement_logging();
    let pool =
        |size| SqlitePoolOptions::new().max_connections(size).acquire_timeout(WRITE_WAIT).test_before_acquire(false);
    let writer = pool(1).connect_with(options.clone()).await.map_err(|cause| problem(cause.to_string()))?;
    let readers = pool(4).idle_timeout(Duration::from_secs(60));
    let readers = readers.connect_lazy_with(options.pragma("query_only", "ON").pragma("cache_size", "-512"));
    Ok(Db::Sqlite { writer, readers })
}

async fn postgres(url: &Secret) -> Result<Db> {
    let malformed = |_| Error::field("database.url", "not a PostgreSQL address; percent-encode the password");
    let options: PgConnectOptions = url.expose().parse().map_err(malformed)?;
    let place = format!("{}:{}", options.get_host(), options.get_port());
    let pool = PgPoolOptions::new().max_connections(10).acquire_timeout(Duration::from_secs(5));
    match pool.connect_with(options.disable_statement_logging()).await {
        Ok(pool) => Ok(Db::Postgres(pool)),
        Err(cause) => Err(Kind::Unavailable.error(format!("PostgreSQL at {place}: {}", Error::from(cause)))),
    }
}
