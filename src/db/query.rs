//! Statements with `$1` parameters, which both dialects take. Columns are BIGINT, TEXT or BYTEA.
//!
//! A list of numbers is one parameter, written as PostgreSQL has it: `id = ANY($1)`.

use std::{
    borrow::Cow,
    sync::atomic::{AtomicU64, Ordering},
};

use sqlx::{
    AssertSqlSafe, FromRow, Postgres, Sqlite,
    postgres::{PgArguments, PgRow},
    sqlite::{SqliteArguments, SqliteRow},
};

use super::{Db, Moment, Tx};
use crate::error::{Error, Result};

/// How many statements of this process have given rows.
pub static READS: AtomicU64 = AtomicU64::new(0);

/// A bound value. A null keeps its type, which PostgreSQL insists on.
#[derive(Clone, Debug)]
pub enum Param {
    Int(Option<i64>),
    Text(Option<String>),
    Bytes(Vec<u8>),
    List(Vec<i64>),
}

macro_rules! param_from {
    ($($source:ty => |$value:ident| $param:expr;)*) => {$(
        impl From<$source> for Param {
            fn from($value: $source) -> Self {
                $param
            }
        }
    )*};
}

param_from! {
    i64 => |value| Self::Int(Some(value));
    usize => |value| Self::Int(Some(value as i64));
    bool => |value| Self::Int(Some(value.into()));
    Option<i64> => |value| Self::Int(value);
    // PostgreSQL cannot store NUL.
    Option<&str> => |value| Self::Text(value.map(|text| text.replace('\0', "\u{fffd}")));
    &str => |value| Some(value).into();
    &String => |value| value.as_str().into();
    String => |value| value.as_str().into();
    &Option<String> => |value| value.as_deref().into();
    Vec<u8> => |value| Self::Bytes(value);
    Vec<i64> => |value| Self::List(value);
}

/// Where a statement runs: a pool, or an open transaction.
pub enum On<'a> {
    Pool(&'a Db),
    Tx(&'a mut Tx),
}

impl On<'_> {
    /// The same, for one of several statements.
    pub fn again(&mut self) -> On<'_> {
        match self {
            Self::Pool(db) => On::Pool(db),
            Self::Tx(tx) => On::Tx(tx),
        }
    }
}

impl<'a> From<&'a Db> for On<'a> {
    fn from(db: &'a Db) -> Self {
        Self::Pool(db)
    }
}

impl<'a> From<&'a mut Tx> for On<'a> {
    fn from(tx: &'a mut Tx) -> Self {
        Self::Tx(tx)
    }
}

pub trait Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> {}
impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow>> Row for T {}

pub(super) enum Rows {
    Sqlite(Vec<SqliteRow>),
    Postgres(Vec<PgRow>),
}

#[must_use]
pub struct Query {
    text: Cow<'static, str>,
    params: Vec<Param>,
    /// Whether a connection keeps it prepared.
    is_kept: bool,
}

/// A statement. Its text is ours alone: callers' values go through [`Query::bind`].
pub fn sql(text: impl Into<Cow<'static, str>>) -> Query {
    Query { text: text.into(), params: vec![], is_kept: true }
}

/// `as_list` makes the value that the dialect takes for a list.
macro_rules! bound {
    ($query:expr, $as_list:expr) => {{
        let Query { text, params, is_kept } = $query;
        params.into_iter().fold(sqlx::query(AssertSqlSafe(text)).persistent(is_kept), |query, param| match param {
            Param::Int(value) => query.bind(value),
            Param::Text(value) => query.bind(value),
            Param::Bytes(value) => query.bind(value),
            Param::List(values) => query.bind($as_list(values)),
        })
    }};
}

impl Query {
    /// SQLite has no arrays, so there a list is JSON. Reading that takes a temporary table, which costs as much as a
    /// small query, so a list of one value or none goes without.
    fn for_sqlite(mut self) -> sqlx::query::Query<'static, Sqlite, SqliteArguments> {
        for (at, param) in self.params.iter_mut().enumerate() {
            let Param::List(values) = param else { continue };
            let name = format!("${}", at + 1);
            let test = match values[..] {
                [] => "IN ()".to_owned(),
                [only] => {
                    *param = only.into();
                    format!("= {name}")
                }
                _ => format!("IN (SELECT value FROM json_each({name}))"),
            };
            self.text = self.text.replace(&format!("= ANY({name})"), &test).into();
        }
        bound!(self, |values| serde_json::Value::from(values).to_string())
    }

    fn for_postgres(self) -> sqlx::query::Query<'static, Postgres, PgArguments> {
        bound!(self, std::convert::identity)
    }
    pub fn bind(mut self, value: impl Into<Param>) -> Self {
        self.params.push(value.into());
        self
    }

    pub fn bind_all(mut self, values: impl IntoIterator<Item = impl Into<Param>>) -> Self {
        self.params.extend(values.into_iter().map(Into::into));
        self
    }

    /// Appends `clause`, in which each `$?` stands for `value`.
    pub fn push(mut self, clause: &str, value: impl Into<Param>) -> Self {
        self.params.push(value.into());
        let clause = clause.replace("$?", &format!("${}", self.params.len()));
        self.text.to_mut().extend([" ", &clause]);
        self
    }

    /// Appends `text`, which has no parameter.
    pub fn then(mut self, text: &str) -> Self {
        self.text.to_mut().extend([" ", text]);
        self
    }

    pub fn push_some(self, clause: &str, value: Option<impl Into<Param>>) -> Self {
        value.into_iter().fold(self, |query, value| query.push(clause, value))
    }

    /// Runs a write, and gives the number of rows that it touched.
    pub async fn run(self, on: impl Into<On<'_>>) -> Result<u64> {
        Moment::end_current();
        self.execute(on.into()).await
    }

    pub async fn all<T: Row>(self, on: impl Into<On<'_>>) -> Result<Vec<T>> {
        let rows: Result<Vec<T>, sqlx::Error> = match self.fetch(on.into()).await? {
            Rows::Sqlite(rows) => rows.iter().map(T::from_row).collect(),
            Rows::Postgres(rows) => rows.iter().map(T::from_row).collect(),
        };
        Ok(rows?)
    }

    pub async fn optional<T: Row>(self, on: impl Into<On<'_>>) -> Result<Option<T>> {
        Ok(self.all(on).await?.into_iter().next())
    }

    pub async fn one<T: Row>(self, on: impl Into<On<'_>>) -> Result<T> {
        self.optional(on).await?.ok_or_else(|| Error::internal("a query gave no row"))
    }

    // The two below are boxed and not generic, so that the drivers' large futures are compiled once.
    fn execute(self, on: On<'_>) -> futures_util::future::BoxFuture<'_, Result<u64>> {
        Box::pin(async move {
            Ok(match on {
                On::Pool(Db::Sqlite(pools)) => self.for_sqlite().execute(&pools.writer).await?.rows_affected(),
                On::Pool(Db::Postgres(pools)) => self.for_postgres().execute(&pools.writer).await?.rows_affected(),
                On::Tx(Tx::Sqlite(tx, _)) => self.for_sqlite().execute(&mut **tx).await?.rows_affected(),
                On::Tx(Tx::Postgres(tx)) => self.for_postgres().execute(&mut **tx).await?.rows_affected(),
            })
        })
    }

    pub(super) fn fetch(self, on: On<'_>) -> futures_util::future::BoxFuture<'_, Result<Rows>> {
        READS.fetch_add(1, Ordering::Relaxed);
        Box::pin(async move {
            Ok(match on {
                On::Pool(Db::Sqlite(pools)) => Rows::Sqlite(self.for_sqlite().fetch_all(&pools.readers).await?),
                On::Pool(Db::Postgres(pools)) => Rows::Postgres(self.for_postgres().fetch_all(&pools.readers).await?),
                On::Tx(Tx::Sqlite(tx, _)) => Rows::Sqlite(self.for_sqlite().fetch_all(&mut **tx).await?),
                On::Tx(Tx::Postgres(tx)) => Rows::Postgres(self.for_postgres().fetch_all(&mut **tx).await?),
            })
        })
    }
}

/// `$first, $first+1, …`, for a list of `count` values.
pub fn placeholders(first: usize, count: usize) -> String {
    (first..first + count).map(|n| format!("${n}")).collect::<Vec<_>>().join(", ")
}

/// A pattern for `LIKE $1 ESCAPE '!'` that finds `text` anywhere.
pub fn like(text: &str) -> String {
    format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}

/// The most rows that one statement inserts.
pub const ROWS_AT_ONCE: usize = 200;

/// Inserts many rows into `target`, such as `tasks (id, title)`.
pub async fn insert_rows(tx: &mut Tx, target: &str, rows: Vec<Vec<Param>>) -> Result<()> {
    let Some(width) = rows.first().map(Vec::len) else { return Ok(()) };
    let mut rows = rows.into_iter();
    while rows.len() > 0 {
        let count = rows.len().min(ROWS_AT_ONCE);
        let tuples: Vec<String> = match tx {
            // SQLite resolves `$n` names in quadratic time.
            Tx::Sqlite(..) => vec![vec!["?"; width].join(", "); count],
            Tx::Postgres(_) => (0..count).map(|row| placeholders(row * width + 1, width)).collect(),
        };
        let mut insert = sql(format!("INSERT INTO {target} VALUES ({})", tuples.join("), (")));
        // Every other size would push a statement that is used again out of SQLite's cache.
        insert.is_kept = count == 1 || count == ROWS_AT_ONCE || matches!(tx, Tx::Postgres(_));
        insert.bind_all(rows.by_ref().take(count).flatten()).run(&mut *tx).await?;
    }
    Ok(())
}

#[cfg(test)]
impl Query {
    /// How SQLite would run it.
    pub async fn plan(self, db: &Db) -> String {
        let explain = Self { text: format!("EXPLAIN QUERY PLAN {}", self.text).into(), ..self };
        let steps: Vec<(i64, i64, i64, String)> = explain.all(db).await.unwrap();
        steps.into_iter().map(|(.., step)| step + "\n").collect()
    }
}
