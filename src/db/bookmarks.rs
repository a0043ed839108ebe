//! Numbers by which a job knows where it left off.

use super::{Db, On, sql};
use crate::error::Result;

pub async fn get(db: &Db, name: &str) -> Result<Option<i64>> {
    let select = sql("SELECT position FROM bookmarks WHERE name = $1").bind(name);
    Ok(select.optional::<(i64,)>(db).await?.map(|(position,)| position))
}

/// Sets it, unless there is one already.
pub async fn begin(db: &Db, name: &str, position: i64) -> Result<()> {
    let insert = sql("INSERT INTO bookmarks (name, position) VALUES ($1, $2) ON CONFLICT DO NOTHING");
    insert.bind(name).bind(position).run(db).await.map(drop)
}

pub async fn set(on: impl Into<On<'_>>, name: &str, position: i64) -> Result<()> {
    let upsert =
        "INSERT INTO bookmarks (name, position) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET position = $2";
    sql(upsert).bind(name).bind(position).run(on).await.map(drop)
}
