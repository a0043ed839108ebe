//! Commands that copy data out or in: `backup`, `copy-database` and `export-tasks`.

use std::path::Path;

use futures_util::TryStreamExt;

use super::{Session, note, print};
use crate::{
    access::subscriptions,
    calendar, channels,
    config::Config,
    db::{Db, Topic, sql},
    error::{Error, Kind, Result},
    registry::Caller,
    tasks::{Format, Whose},
    vault::{Sealed, Vault},
    wiki,
};

async fn sealed_in(db: &Db) -> Result<Vec<Sealed>> {
    let mut all = calendar::sealed_addresses(db).await?;
    all.extend(wiki::sealed_sessions(db).await?);
    all.extend(subscriptions::sealed_secrets(db).await?);
    all.extend(channels::sealed_addresses(db).await?);
    Ok(all)
}

pub async fn backup(config: &Config, file: &Path, with_key: bool) -> Result<()> {
    let (db, vault, beside) = (Db::open(&config.database.url).await?, Vault::new(config), Vault::beside(file));
    if with_key && (beside.key().is_some() || file.extension().is_some_and(|ending| ending == "key")) {
        return Err(Kind::Conflict.error(format!("{} is taken; name another file", beside.source())));
    }
    db.backup(file).await?;
    // Run with other settings than the daemon's, this would copy another database, so it says which.
    let source = if db.has_replicas() { "PostgreSQL" } else { config.database.url.expose() };
    note(&format!("Copied {source} to {}", file.display()));
    if with_key && beside.take_over(&vault)? {
        note(&format!("Its key is in {}. Whoever has both can open people's calendars and wiki.", beside.source()));
    } else if !sealed_in(&db).await?.is_empty() {
        if with_key {
            let problem = format!("the copy has no key to people's secrets, as there is none in {}", vault.source());
            return Err(Kind::Unavailable.error(problem));
        }
        note(&format!(
            "People's calendars and wiki links in it open only with the key in {}, which it does not hold. Keep a copy \
             of that too, or use --with-key.",
            vault.source()
        ));
    }
    Ok(())
}

pub async fn copy_database(config: &Config, file: &Path) -> Result<()> {
    if !file.is_file() {
        return Err(Error::field("FILE", format!("there is no file {}", file.display())));
    }
    let (source, target) = (Db::open_file(file).await?, Db::open(&config.database.url).await?);
    let rows = source.copy_into(&target).await?;
    note(&format!("Copied {rows} rows"));
    carry_secrets(&target, &Vault::beside(file), &Vault::new(config)).await
}

/// Makes the secrets in `db` that were sealed with the `old` key open with the `new` one.
async fn carry_secrets(db: &Db, old: &Vault, new: &Vault) -> Result<()> {
    let mut sealed = sealed_in(db).await?;
    let opens = |vault: &Vault, secret: &Sealed| vault.open(&secret.place, &secret.text).is_some();
    if sealed.iter().any(|secret| opens(old, secret)) && new.take_over(old)? {
        note(&format!("Copied the key to {}. Replicas need its text as `secret_key`.", new.source()));
    }
    sealed.retain(|secret| !opens(new, secret));
    let (mut tx, mut carried) = (db.write("people").await?, 0);
    for Sealed { table, column, place, text } in &sealed {
        if let Some(secret) = old.open(place, text) {
            let update = sql(format!("UPDATE {table} SET {column} = $2 WHERE {column} = $1"));
            update.bind_all([text, &new.seal(place, secret.expose())?]).run(&mut tx).await?;
            carried += 1;
        }
    }
    tx.touch(Topic::Access).await?;
    tx.commit().await?;
    if carried > 0 {
        note(&format!("Sealed {carried} secrets anew with {}", new.source()));
    }
    if carried < sealed.len() {
        note(&format!(
            "Warning: {} secrets, such as people's calendar addresses and wiki links, do not open with {}, and their \
             key is not in {}. Set `secret_key` to the text of the key file that went with this database.",
            sealed.len() - carried,
            new.source(),
            old.source()
        ));
    }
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
