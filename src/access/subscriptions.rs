//! Secret addresses for calendar apps, which cannot sign in. A secret opens one calendar of one caller, to read.

use crate::{
    db::{Db, sql},
    error::Result,
    text,
    vault::{self, Sealed, Vault},
};

#[derive(Clone, Copy, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Subject {
    /// The caller's built-in calendar.
    Calendar,
    Tasks,
}

fn place(caller: &str, subject: Subject) -> String {
    format!("{} subscription of {caller}", <&str>::from(subject))
}

pub async fn sealed_secrets(db: &Db) -> Result<Vec<Sealed>> {
    let rows: Vec<(String, String, String)> = sql("SELECT caller, kind, secret FROM subscriptions").all(db).await?;
    let sealed = |(caller, kind, text): (String, String, String)| {
        Some(Sealed { table: "subscriptions", column: "secret", place: place(&caller, kind.parse().ok()?), text })
    };
    Ok(rows.into_iter().filter_map(sealed).collect())
}

async fn store(db: &Db, vault: &Vault, caller: &str, subject: Subject, if_there_is_one: &str) -> Result<()> {
    let secret = vault::random_secret()?;
    let sealed = vault.seal(&place(caller, subject), &secret)?;
    let insert =
        "INSERT INTO subscriptions (caller, kind, hash, secret) VALUES ($1, $2, $3, $4) ON CONFLICT (caller, kind)";
    let insert = sql(insert).then(if_there_is_one);
    insert.bind_all([caller, subject.into(), &text::digest(&secret), &sealed]).run(db).await.map(drop)
}

/// The caller's secret, which is made when it is first asked for. `None` when it was sealed with another key.
pub async fn secret(db: &Db, vault: &Vault, caller: &str, subject: Subject) -> Result<Option<String>> {
    let select =
        || sql("SELECT secret FROM subscriptions WHERE caller = $1 AND kind = $2").bind_all([caller, subject.into()]);
    if select().optional::<(String,)>(db).await?.is_none() {
        store(db, vault, caller, subject, "DO NOTHING").await?;
    }
    let (sealed,): (String,) = select().one(db).await?;
    Ok(vault.open(&place(caller, subject), &sealed).map(|secret| secret.expose().to_owned()))
}

/// The old address stops working at once.
pub async fn replace(db: &Db, vault: &Vault, caller: &str, subject: Subject) -> Result<()> {
    store(db, vault, caller, subject, "DO UPDATE SET hash = $3, secret = $4").await
}

/// The name of the caller whose `subject` the secret opens.
pub async fn holder(db: &Db, subject: Subject, secret: &str) -> Result<Option<String>> {
    let select = sql("SELECT caller FROM subscriptions WHERE hash = $1 AND kind = $2");
    let found = select.bind_all([&text::digest(secret), <&str>::from(subject)]).optional::<(String,)>(db).await?;
    Ok(found.map(|(caller,)| caller))
}
