//! Named access tokens. Only their hashes are stored: 244 random bits need no slow hash.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    db::{Db, sql},
    error::{Error, Kind, Result},
    text,
    time::now_millis,
};

const PREFIX: &str = "alm_";

/// The name under which the `token` setting, the command line and an open loopback server act.
pub const OWNER: &str = "owner";

/// How long an open server trusts that no token exists. Making the first one waits this out, so the door is shut when it returns.
pub const FIRST_TOKEN_DELAY: std::time::Duration = std::time::Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    Read,
    Write,
}

impl Scope {
    pub fn named(name: &str) -> Self {
        if name == "write" { Self::Write } else { Self::Read }
    }
}

#[derive(sqlx::FromRow)]
pub struct Token {
    pub name: String,
    scope: String,
    pub created_at: i64,
    pub revoked_at: Option<i64>,
}

impl Token {
    pub fn scope(&self) -> Scope {
        Scope::named(&self.scope)
    }
}

/// Makes a token and gives its secret, which cannot be had again.
pub async fn create(db: &Db, name: &str, scope: Scope) -> Result<String> {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.@ ".contains(c);
    if name.trim().is_empty() || name.len() > 64 || !name.chars().all(is_plain) || name == OWNER {
        return Err(Error::field(
            "NAME",
            format!("use up to 64 letters, digits, spaces and -_.@, other than {OWNER:?}"),
        ));
    }
    let secret = format!("{PREFIX}{}{}", uuid::Uuid::new_v4().simple(), uuid::Uuid::new_v4().simple());
    let is_first = !any_made(db).await?;
    let insert =
        sql("INSERT INTO tokens (hash, name, scope, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING");
    match insert.bind_all([&text::digest(&secret), name, scope.into()]).bind(now_millis()).run(db).await? {
        0 => Err(Kind::Conflict.error(format!("a token named {name:?} exists; revoke it first, or pick another name"))),
        _ => {
            tokio::time::sleep(FIRST_TOKEN_DELAY * u32::from(is_first)).await;
            Ok(secret)
        }
    }
}

pub async fn list(db: &Db) -> Result<Vec<Token>> {
    sql("SELECT * FROM tokens ORDER BY created_at").all(db).await
}

pub async fn revoke(db: &Db, name: &str) -> Result<()> {
    match sql("UPDATE tokens SET revoked_at = $1 WHERE name = $2 AND revoked_at IS NULL")
        .bind(now_millis())
        .bind(name)
        .run(db)
        .await?
    {
        0 => {
            Err(Kind::NotFound
                .error(format!("no token is named {}; `almanac token list` shows them", text::quote(name))))
        }
        _ => Ok(()),
    }
}

/// Read on every request, so that a revocation holds at once in every process.
pub async fn find(db: &Db, secret: &str) -> Result<Option<Token>> {
    if !secret.starts_with(PREFIX) {
        return Ok(None);
    }
    sql("SELECT * FROM tokens WHERE hash = $1 AND revoked_at IS NULL").bind(text::digest(secret)).optional(db).await
}

/// Revoked ones count, so that revoking the last token does not open the door.
pub async fn any_made(db: &Db) -> Result<bool> {
    Ok(sql("SELECT hash FROM tokens LIMIT 1").optional::<(String,)>(db).await?.is_some())
}
