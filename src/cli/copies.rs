//! Commands that copy data out or in: `backup`, `copy-database` and `export-tasks`.

use std::path::Path;

use futures_util::TryStreamExt;

use super::{Session, note, print};
use crate::{
    config::Config,
    db::Db,
    error::{Error, Result},
    registry::Caller,
    tasks::{Format, Whose},
};

pub async fn backup(config: &Config, file: &Path) -> Result<()> {
    let db = Db::open(&config.database.url).await?;
    db.backup(file).await?;
    // Run with other settings than the daemon's, this would copy another database, so it says which.
    let source = if db.has_replicas() { "PostgreSQL" } else { config.database.url.expose() };
    note(&format!("Copied {source} to {}", file.display()));
    Ok(())
}

pub async fn copy_database(config: &Config, file: &Path) -> Result<()> {
    if !file.is_file() {
        return Err(Error::field("FILE", format!("there is no file {}", file.display())));
    }
    let source = Db::open_file(file).await?;
    let rows = source.copy_into(&Db::open(&config.database.url).await?).await?;
    note(&format!("Copied {rows} rows"));
    Ok(())
}

pub async fn export_tasks(config: Config, ics: bool) -> Result<()> {
    let Session { registry, .. } = Session::open(config, false).await?;
    let caller = Caller::owner("cli");
    registry.find(&caller, "list_tasks").await?;
    let tasks = registry.views(&caller).await?.tasks;
    let mut pieces =
        std::pin::pin!(tasks.export(if ics { Format::Events } else { Format::Json }, &Whose::Anybody).await?);
    while let Some(piece) = pieces.try_next().await? {
        print(&piece)?;
    }
    print(if ics { "" } else { "\n" })
}
