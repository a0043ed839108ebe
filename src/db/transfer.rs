//! Whole-database copies: backups, and moves between SQLite and PostgreSQL.

use std::path::Path;

use sqlx::{Column, Row};

use super::{Db, Param, insert_rows, open::create_private, query::Rows, sql};
use crate::error::{Error, Kind, Result};

/// Every table but `leases`, parents first, with the columns that order its rows.
const TABLES: [(&str, &str); 42] = [
    ("counters", "name"),
    ("feeds", "id"),
    ("spare_shelves", "shelf"),
    ("series", "number"),
    ("occurrences", "shelf, lane, start_at, end_at, series, body"),
    ("tasks", "id"),
    ("task_blocks", "task_id, uid"),
    ("changes", "id"),
    ("wiki_state", "name"),
    ("wiki_pages", "number"),
    ("wiki_postings", "term, shard"),
    ("wiki_readers", "reader, number"),
    ("wiki_vectors", "number"),
    ("wiki_boxes", "number"),
    ("wiki_box_lists", "list, number"),
    ("conversations", "id"),
    ("messages", "conversation, position"),
    ("tokens", "hash"),
    ("people", "email"),
    ("identities", "issuer, subject"),
    ("calendars", "id"),
    ("collections", "id"),
    ("built_in_calendars", "owner"),
    ("objects", "feed, name"),
    ("meetings", "id"),
    ("guests", "id"),
    ("invitation_calendars", "owner"),
    ("invitation_links", "hash"),
    ("outside_recipients", "sender, email"),
    ("default_calendars", "owner"),
    ("subscriptions", "hash"),
    ("clients", "id"),
    ("client_documents", "id"),
    ("grants", "id"),
    ("passes", "hash"),
    ("replies", "request_key"),
    ("jobs", "kind, subject"),
    ("news", "id"),
    ("inbox", "id"),
    ("channels", "id"),
    ("routines", "id"),
    ("bookmarks", "name"),
];

impl Db {
    /// Writes a consistent copy to a new SQLite file, while others keep writing.
    pub async fn backup(&self, path: &Path) -> Result<()> {
        let problem = |cause: std::io::Error| Error::field("FILE", format!("cannot write {}: {cause}", path.display()));
        if path.exists() {
            return Err(Kind::Conflict.error(format!("{} exists; name a new file", path.display())));
        }
        // The copy gets its name only when it is whole.
        let folder = tempfile::tempdir_in(path.parent().unwrap_or(path).join(".")).map_err(problem)?;
        let partial = folder.path().join("backup.db");
        let into_partial = sql("VACUUM INTO $1").bind(partial.display().to_string());
        create_private(&partial).map_err(problem)?;
        if self.has_replicas() {
            let staging = Self::open_file(&folder.path().join("staging.db")).await?;
            self.copy_into(&staging).await?;
            into_partial.run(&staging).await?;
            staging.close().await;
        } else {
            into_partial.run(self).await?;
        }
        std::fs::File::open(&partial).and_then(|file| file.sync_all()).map_err(problem)?;
        std::fs::rename(&partial, path).map_err(problem)
    }

    /// Copies one snapshot of everything into an empty database, all or nothing. Gives the number of rows.
    pub async fn copy_into(&self, target: &Self) -> Result<usize> {
        let mut from = self.snapshot().await?;
        let mut to = target.write("copy").await?;
        // A daemon that has merely been started there has left its standing jobs.
        sql("DELETE FROM jobs").run(&mut to).await?;
        let mut copied = 0;
        for (table, order) in TABLES {
            if sql(format!("SELECT COUNT(*) FROM {table}")).one::<(i64,)>(&mut to).await?.0 > 0 {
                return Err(Kind::Conflict.error(format!("the target already holds {table}; copy into a new database")));
            }
            for offset in (0_i64..).step_by(20_000) {
                let batch = sql(format!("SELECT * FROM {table} ORDER BY {order} LIMIT 20000 OFFSET $1")).bind(offset);
                let (columns, rows) = match batch.fetch((&mut from).into()).await? {
                    Rows::Sqlite(rows) => values(&rows)?,
                    Rows::Postgres(rows) => values(&rows)?,
                };
                if rows.is_empty() {
                    break;
                }
                copied += rows.len();
                // A null read from SQLite has no type, so each goes in as the literal.
                let nulls = |row: &[Option<Param>]| row.iter().map(Option::is_none).collect::<Vec<_>>();
                for run in rows.chunk_by(|a, b| nulls(a) == nulls(b)) {
                    let present = columns.iter().zip(&run[0]).filter(|(_, value)| value.is_some());
                    let names: Vec<&str> = present.map(|(name, _)| name.as_str()).collect();
                    let run = run.iter().map(|row| row.iter().flatten().cloned().collect()).collect();
                    insert_rows(&mut to, &format!("{table} ({})", names.join(", ")), run).await?;
                }
            }
        }
        to.commit().await?;
        Ok(copied)
    }
}

type Table = (Vec<String>, Vec<Vec<Option<Param>>>);

fn values<R: Row>(rows: &[R]) -> Result<Table>
where
    usize: sqlx::ColumnIndex<R>,
    for<'r> i64: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
    for<'r> String: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
    for<'r> Vec<u8>: sqlx::Decode<'r, R::Database> + sqlx::Type<R::Database>,
{
    let value = |row: &R, n: usize| {
        (row.try_get::<Option<i64>, _>(n).map(|value| value.map(Param::from)))
            .or_else(|_| row.try_get::<Option<String>, _>(n).map(|value| value.map(Param::from)))
            .or_else(|_| row.try_get::<Option<Vec<u8>>, _>(n).map(|value| value.map(Param::from)))
    };
    let columns = rows.iter().take(1).flat_map(Row::columns).map(|column| column.name().to_owned()).collect();
    let rows = rows.iter().map(|row| (0..row.len()).map(|n| value(row, n)).collect());
    Ok((columns, rows.collect::<Result<_, sqlx::Error>>()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_table_is_copied() {
        let dir = tempfile::tempdir().unwrap();
        let db = Db::open_file(&dir.path().join("a.db")).await.unwrap();
        let list =
            "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE '%sql%' AND name <> 'leases'";
        let mut tables: Vec<_> = sql(list).all::<(String,)>(&db).await.unwrap().into_iter().map(|row| row.0).collect();
        let mut copied = TABLES.map(|table| table.0);
        tables.sort();
        copied.sort();
        assert_eq!(tables, copied);
    }
}
