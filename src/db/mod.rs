//! One handle on SQLite or PostgreSQL, so that each query is written once.

pub mod bookmarks;
mod counters;
mod lease;
mod open;
mod query;
mod text_index;
mod transfer;
mod tuning;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

pub use counters::{Cached, Counters, FEEDS_COUNTER, Moment, Topic, wait_for_a_change};
pub use lease::Lease;
pub use query::{On, Param, Query, READS, ROWS_AT_ONCE, insert_rows, like, placeholders, sql};
use sqlx::{Pool, Postgres, Sqlite, Transaction, pool::PoolConnection};
pub use text_index::TextIndex;
use tokio::sync::Semaphore;

use crate::{
    background,
    error::{Error, Kind, Result},
    fresh::Fresh,
};

/// How many snapshots can be open at once.
const MOST_SNAPSHOTS: usize = 4;

#[derive(Clone)]
pub enum Db {
    Sqlite(Arc<Pools<Sqlite>>),
    Postgres(Arc<Pools<Postgres>>),
}

/// Long reads and bulk writes have connections of their own, so that no short statement queues behind them.
pub struct Pools<D: sqlx::Database> {
    writer: Pool<D>,
    readers: Pool<D>,
    snapshots: Pool<D>,
    bulk_writer: Pool<D>,
    /// A turn for each of `snapshots`, so that a long read waits without a thread and without a time limit.
    long_reads: Arc<Semaphore>,
    counters: Fresh<Counters>,
}

impl<D: sqlx::Database> Pools<D> {
    async fn close(&self) {
        for pool in [&self.snapshots, &self.bulk_writer, &self.readers, &self.writer] {
            pool.close().await;
        }
    }
}

/// A transaction. Dropping it rolls back.
pub enum Tx {
    Sqlite(Transaction<'static, Sqlite>, Hold),
    Postgres(Transaction<'static, Postgres>),
}

/// How a transaction keeps SQLite's other writers out.
pub struct Hold {
    since: Instant,
    /// A bulk write takes the usual writer's connection too, so that both wait in one fair queue and neither polls.
    turn: Option<PoolConnection<Sqlite>>,
}

impl Hold {
    fn new(turn: Option<PoolConnection<Sqlite>>) -> Self {
        Self { since: Instant::now(), turn }
    }
}

/// A deferred transaction that reads first fails at once, without waiting, if another process wrote.
const BEGIN_WRITE: &str = "BEGIN IMMEDIATE";

impl Db {
    /// Starts a transaction that excludes every other one with the same `scope`, in any process,
    /// so that it can read, decide and write without losing an update.
    pub async fn write(&self, scope: &str) -> Result<Tx> {
        match self {
            Self::Sqlite(pools) => Ok(Tx::Sqlite(pools.writer.begin_with(BEGIN_WRITE).await?, Hold::new(None))),
            Self::Postgres(pools) => {
                let mut tx = Tx::Postgres(pools.writer.begin().await?);
                sql("SELECT pg_advisory_xact_lock($1)").bind(crate::text::fingerprint(scope)).run(&mut tx).await?;
                Ok(tx)
            }
        }
    }

    /// Starts one short part of a large write, which must begin with a statement that writes. At most one such part
    /// waits ahead of anybody else's write. It reaches the disk for certain only with the next ordinary commit.
    pub async fn write_in_bulk(&self) -> Result<Tx> {
        match self {
            Self::Sqlite(pools) => {
                let pool = pools.bulk_writer.clone();
                let tx = background::run(async move || pool.begin().await).await??;
                Ok(Tx::Sqlite(tx, Hold::new(Some(pools.writer.acquire().await?))))
            }
            Self::Postgres(pools) => Ok(Tx::Postgres(pools.bulk_writer.begin().await?)),
        }
    }

    /// Runs `work` on a snapshot, at a low priority, and only a few at once.
    pub async fn read_at_length<T: Send + 'static>(
        &self,
        work: impl AsyncFnOnce(Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turns = match self {
            Self::Sqlite(pools) => pools.long_reads.clone(),
            Self::Postgres(pools) => pools.long_reads.clone(),
        };
        let (turn, db) = (turns.acquire_owned().await, self.clone());
        let read = async move || {
            let _turn = turn;
            work(db.snapshot().await?).await
        };
        background::run(read).await?
    }

    /// Starts a transaction whose reads all see the database as its first one did.
    async fn snapshot(&self) -> Result<Tx> {
        Ok(match self {
            Self::Sqlite(pools) => Tx::Sqlite(pools.snapshots.begin().await?, Hold::new(None)),
            Self::Postgres(pools) => {
                Tx::Postgres(pools.snapshots.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?)
            }
        })
    }

    /// A statement that deletes up to `most` of the rows of `table` that meet `condition`.
    pub fn delete_some(&self, table: &str, condition: &str, most: usize) -> Query {
        let rows = format!("FROM {table} WHERE {condition} LIMIT {most}");
        sql(match self {
            Self::Sqlite(_) => format!("DELETE FROM {table} WHERE rowid IN (SELECT rowid {rows})"),
            Self::Postgres(_) => format!("DELETE FROM {table} WHERE ctid = ANY(ARRAY(SELECT ctid {rows}))"),
        })
    }

    fn last_counters(&self) -> &Fresh<Counters> {
        match self {
            Self::Sqlite(pools) => &pools.counters,
            Self::Postgres(pools) => &pools.counters,
        }
    }

    /// Whether other daemons may be serving the same data.
    pub fn has_replicas(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub async fn ping(&self) -> Result<()> {
        sql("SELECT COUNT(*) FROM counters").one::<(i64,)>(self).await.map(drop)
    }

    pub async fn close(&self) {
        lease::RELEASES.close();
        lease::RELEASES.wait().await;
        match self {
            Self::Sqlite(pools) => pools.close().await,
            Self::Postgres(pools) => pools.close().await,
        }
    }
}

impl Tx {
    pub async fn commit(mut self) -> Result<()> {
        Moment::end_current();
        if let Self::Sqlite(_, Hold { since, .. }) = self {
            lease::allow_for_stall(&mut self, since.elapsed()).await?;
        }
        match self {
            Self::Sqlite(tx, hold) => {
                // A commit may end in a checkpoint, which keeps no writer out.
                drop(hold.turn);
                Ok(tx.commit().await?)
            }
            // The connection can break after the server has committed.
            Self::Postgres(tx) => tx.commit().await.map_err(|cause| Error::from(cause).unsure()),
        }
    }

    /// The next number of a counter. Numbers are never used twice, so an old id never names a new row.
    pub async fn next_id(&mut self, counter: &str) -> Result<i64> {
        self.next_ids(counter, 1).await
    }

    /// The first of the next `count` numbers.
    pub async fn next_ids(&mut self, counter: &str, count: usize) -> Result<i64> {
        let next = "INSERT INTO counters (name, value) VALUES ($1, $2)
                    ON CONFLICT (name) DO UPDATE SET value = counters.value + $2 RETURNING value - $2 + 1";
        Ok(sql(next).bind(counter).bind(count).one::<(i64,)>(self).await?.0)
    }
}

/// What an operator can do about an error.
enum Trouble {
    Busy,
    Disk,
    Other,
}

impl Trouble {
    fn of(refusal: &dyn sqlx::error::DatabaseError) -> Self {
        const SQLITE_BUSY: u8 = 5;
        const SQLITE_IOERR: u8 = 10;
        const SQLITE_FULL: u8 = 13;
        const POSTGRES_DISK_FULL: &str = "53100";
        let code = refusal.code().unwrap_or_default();
        if refusal.try_downcast_ref::<sqlx::sqlite::SqliteError>().is_none() {
            return if code == POSTGRES_DISK_FULL { Self::Disk } else { Self::Other };
        }
        // The low byte of an extended code is the primary one.
        match code.parse::<u32>().unwrap_or_default().to_le_bytes()[0] {
            SQLITE_BUSY => Self::Busy,
            SQLITE_IOERR | SQLITE_FULL => Self::Disk,
            _ => Self::Other,
        }
    }
}

impl From<sqlx::Error> for Error {
    fn from(cause: sqlx::Error) -> Self {
        use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls, WorkerCrashed};
        let (problem, trouble) = match &cause {
            Database(refusal) => (refusal.message().to_owned(), Trouble::of(refusal.as_ref())),
            PoolTimedOut => ("it did not answer in time".to_owned(), Trouble::Busy),
            Io(_) | Tls(_) | Protocol(_) | PoolClosed | WorkerCrashed => (cause.to_string(), Trouble::Other),
            _ => return Self::internal(cause),
        };
        let (hint, wait) = match trouble {
            Trouble::Busy => ("; try again in a moment", Some(Duration::from_secs(5))),
            Trouble::Disk => ("; check the free space on its disk", None),
            Trouble::Other => ("", None),
        };
        Kind::Unavailable.error(format!("the database cannot serve: {problem}{hint}")).retry_after(wait)
    }
}
