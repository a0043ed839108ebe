//! Grants and their passes. A pass is a secret of which only the hash is stored; ending a grant ends all its passes.

use data_encoding::BASE64URL_NOPAD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Carrier, Credentials, Holder, ISSUED_PREFIX, Scope, clients};
use crate::{
    db::{On, Topic, Tx, sql},
    error::{Error, Kind, Result},
    news::{self, News, Thing, Verb},
    people, text,
    time::{DAY, now_millis},
    vault::random_secret,
};

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum Pass {
    Link,
    Session,
    Code,
    Access,
    Refresh,
}

impl Pass {
    fn seconds(self) -> i64 {
        match self {
            Self::Link => 7 * DAY,
            Self::Session => 30 * DAY,
            Self::Code => 300,
            Self::Access => 3600,
            Self::Refresh => 90 * DAY,
        }
    }

    /// Stores a new pass of this kind, and gives its secret.
    async fn issue(self, tx: &mut Tx, grant_id: &str, detail: Option<String>) -> Result<String> {
        let secret = format!("{ISSUED_PREFIX}{}", random_secret()?);
        sql("INSERT INTO passes (hash, grant_id, kind, detail, expires_at) VALUES ($1, $2, $3, $4, $5)")
            .bind_all([text::digest(&secret).as_str(), grant_id, self.into()])
            .bind(&detail)
            .bind(now_millis() + self.seconds() * 1000)
            .run(tx)
            .await?;
        Ok(secret)
    }

    async fn find<'a>(self, on: impl Into<On<'a>>, secret: &str) -> Result<Option<Found>> {
        sql(FIND).bind_all([text::digest(secret).as_str(), self.into()]).optional(on).await
    }
}

/// For how long after its first use a refresh token works again. Several windows of one client share their stored
/// tokens, and each refreshes when it finds them expired: at the same moment, or minutes later.
const GRACE_MILLIS: i64 = 15 * 60_000;
const MOST_USES_IN_GRACE: i64 = 100;

const FIND: &str = "SELECT hash, grant_id, expires_at, is_spent, spent_at, detail, person, scope, client_id, resource
                    FROM passes JOIN grants ON id = grant_id WHERE hash = $1 AND kind = $2";

/// A pass with its grant.
#[derive(sqlx::FromRow)]
struct Found {
    hash: String,
    grant_id: String,
    expires_at: i64,
    /// How often it has been used.
    is_spent: i64,
    spent_at: Option<i64>,
    detail: Option<String>,
    person: String,
    scope: String,
    client_id: Option<String>,
    resource: Option<String>,
}

/// What a person has allowed an OAuth client.
pub struct Consent<'a> {
    pub email: &'a str,
    pub scope: Scope,
    pub client_id: &'a str,
    pub client_name: &'a str,
    pub resource: &'a str,
    pub redirect_uri: &'a str,
    pub challenge: &'a str,
}

/// What a code is bound to.
#[derive(Serialize, Deserialize)]
struct CodeDetail {
    redirect_uri: String,
    challenge: String,
}

pub struct Issued {
    pub access_token: String,
    pub refresh_token: String,
    pub expires_in: i64,
    pub scope: Scope,
}

/// A code or a refresh token that cannot be used, which OAuth calls `invalid_grant`.
fn refusal(why: &str) -> Error {
    Kind::Unauthorized.error(why)
}

async fn new_grant(tx: &mut Tx, email: &str, consent: Option<&Consent<'_>>) -> Result<String> {
    let id = uuid::Uuid::new_v4().to_string();
    let insert = "INSERT INTO grants (id, person, scope, client_id, client_name, resource, created_at)
                  SELECT $1, email, $3, $4, $5, $6, $7 FROM people WHERE email = $2 AND removed_at IS NULL";
    let scope = consent.map_or(Scope::Write, |consent| consent.scope);
    let client = consent.map_or([None; 3], |it| [it.client_id, it.client_name, it.resource].map(Some));
    match sql(insert).bind_all([&id, email, scope.into()]).bind_all(client).bind(now_millis()).run(tx).await? {
        0 => Err(Kind::Forbidden.error("this person has been removed")),
        _ => Ok(id),
    }
}

/// Commits a transaction in which a grant of this person's got a new pass.
async fn commit(mut tx: Tx, verb: Verb, grant_id: &str, email: &str) -> Result<()> {
    news::publish(&mut tx, vec![News::new(Thing::Connection, verb, grant_id).of([people::caller_name(email)])]).await?;
    tx.commit().await
}

/// Ends a grant, and commits.
pub(super) async fn end(mut tx: Tx, grant_id: &str) -> Result<()> {
    sql("DELETE FROM grants WHERE id = $1").bind(grant_id).run(&mut tx).await?;
    tx.touch(Topic::Access).await?;
    tx.commit().await
}

async fn spend(tx: &mut Tx, found: &Found) -> Result<()> {
    let spend = sql("UPDATE passes SET is_spent = is_spent + 1, spent_at = COALESCE(spent_at, $2) WHERE hash = $1");
    spend.bind(&found.hash).bind(now_millis()).run(tx).await.map(drop)
}

impl Credentials {
    /// Every write to grants has the scope of writes to people, so none slips past a removal.
    pub(super) async fn begin(&self) -> Result<Tx> {
        self.db.write("people").await
    }

    pub(super) async fn granted(&self, carrier: Carrier, hash: &str) -> Result<Option<Holder>> {
        let kind = if carrier == Carrier::Cookie { Pass::Session } else { Pass::Access };
        let found: Option<Found> = sql(FIND).bind_all([hash, kind.into()]).optional(&self.db).await?;
        Ok(found.map(|found| Holder {
            caller_name: people::caller_name(&found.person),
            scope: Scope::named(&found.scope),
            resource: found.resource,
            credential: found.client_id.map(|_| found.grant_id),
            expires_at: found.expires_at,
        }))
    }

    /// The code of a link that signs a person in once. Their earlier links stop working.
    pub async fn make_link(&self, email: &str) -> Result<String> {
        let mut tx = self.begin().await?;
        let earlier =
            "DELETE FROM passes WHERE kind = 'link' AND grant_id IN (SELECT id FROM grants WHERE person = $1)";
        sql(earlier).bind(email).run(&mut tx).await?;
        let grant_id = new_grant(&mut tx, email, None).await?;
        let code = Pass::Link.issue(&mut tx, &grant_id, None).await?;
        tx.commit().await.map(|()| code)
    }

    /// Spends a link. Gives its person's email and a browser session.
    pub async fn redeem_link(&self, code: &str) -> Result<(String, String)> {
        let mut tx = self.begin().await?;
        let why = match Pass::Link.find(&mut tx, code).await? {
            Some(link) if link.is_spent == 1 => "has been used already",
            Some(link) if link.expires_at <= now_millis() => "has expired",
            None => "has expired, has been replaced by a newer one, or is not whole",
            Some(link) => {
                spend(&mut tx, &link).await?;
                let session = Pass::Session.issue(&mut tx, &link.grant_id, None).await?;
                commit(tx, Verb::Created, &link.grant_id, &link.person).await?;
                return Ok((link.person, session));
            }
        };
        Err(Kind::Invalid.error(format!("this link {why}; ask the operator to run `almanac people add` for a new one")))
    }

    /// The email of the person whom a link would sign in. The link is not used up by this.
    pub async fn owner_of_link(&self, code: &str) -> Result<Option<String>> {
        let link = Pass::Link.find(&self.db, code).await?;
        Ok(link.filter(|link| link.is_spent == 0 && link.expires_at > now_millis()).map(|link| link.person))
    }

    /// A browser session for a person who has proved who they are.
    pub async fn start_session(&self, email: &str) -> Result<String> {
        let mut tx = self.begin().await?;
        let grant_id = new_grant(&mut tx, email, None).await?;
        let session = Pass::Session.issue(&mut tx, &grant_id, None).await?;
        commit(tx, Verb::Created, &grant_id, email).await.map(|()| session)
    }

    /// Ends the grant that a session, an access token or a refresh token belongs to. An unknown one is no error.
    pub async fn revoke(&self, secret: &str) -> Result<()> {
        let select = sql("SELECT grant_id FROM passes WHERE hash = $1").bind(text::digest(secret));
        match select.optional::<(String,)>(&self.db).await? {
            Some((grant_id,)) => end(self.begin().await?, &grant_id).await,
            None => Ok(()),
        }
    }

    /// Stores a consent, and gives the code that its client can exchange.
    pub async fn make_code(&self, consent: &Consent<'_>) -> Result<String> {
        let mut tx = self.begin().await?;
        let grant_id = new_grant(&mut tx, consent.email, Some(consent)).await?;
        let detail = CodeDetail { redirect_uri: consent.redirect_uri.into(), challenge: consent.challenge.into() };
        let code = Pass::Code.issue(&mut tx, &grant_id, Some(serde_json::to_string(&detail)?)).await?;
        clients::mark_used(&mut tx, consent.client_id).await?;
        commit(tx, Verb::Created, &grant_id, consent.email).await.map(|()| code)
    }

    /// `redirect_uri` may be left out, as in OAuth 2.1. `check` judges the resource that the grant is for.
    pub async fn exchange_code(
        &self,
        client_id: &str,
        code: &str,
        verifier: &str,
        redirect_uri: Option<&str>,
        check: impl FnOnce(&str) -> Result<()>,
    ) -> Result<Issued> {
        let judge = |found: &Found| {
            let detail: CodeDetail = serde_json::from_str(found.detail.as_deref().unwrap_or_default())?;
            let challenge = BASE64URL_NOPAD.encode(&Sha256::digest(verifier));
            if !bool::from(challenge.as_bytes().ct_eq(detail.challenge.as_bytes())) {
                return Err(refusal("the code_verifier does not match the code_challenge"));
            }
            if redirect_uri.is_some_and(|uri| uri != detail.redirect_uri) {
                return Err(refusal("the redirect_uri is not the one that the code was sent to"));
            }
            check(found.resource.as_deref().unwrap_or_default())
        };
        self.exchange(Pass::Code, code, client_id, judge).await
    }

    pub async fn refresh(
        &self,
        client_id: &str,
        token: &str,
        check: impl FnOnce(&str) -> Result<()>,
    ) -> Result<Issued> {
        self.exchange(Pass::Refresh, token, client_id, |found| check(found.resource.as_deref().unwrap_or_default()))
            .await
    }

    /// Spends a code or a refresh token for new tokens. A use after any grace means that it has leaked, and ends its grant.
    async fn exchange(
        &self,
        kind: Pass,
        secret: &str,
        client_id: &str,
        judge: impl FnOnce(&Found) -> Result<()>,
    ) -> Result<Issued> {
        let what = if kind == Pass::Code { "code" } else { "refresh token" };
        let mut tx = self.begin().await?;
        let found = kind.find(&mut tx, secret).await?.filter(|found| found.expires_at > now_millis());
        let found = found.ok_or_else(|| refusal(&format!("the {what} is wrong, expired or revoked; sign in again")))?;
        if found.client_id.as_deref() != Some(client_id) {
            return Err(refusal(&format!("the {what} was issued to another client")));
        }
        judge(&found)?;
        let is_in_grace = kind == Pass::Refresh && found.spent_at.is_some_and(|at| now_millis() < at + GRACE_MILLIS);
        if found.is_spent >= if is_in_grace { MOST_USES_IN_GRACE } else { 1 } {
            end(tx, &found.grant_id).await?;
            return Err(refusal(&format!("the {what} has been used before, so its tokens are revoked; sign in again")));
        }
        spend(&mut tx, &found).await?;
        clients::mark_used(&mut tx, client_id).await?;
        let issued = Issued {
            access_token: Pass::Access.issue(&mut tx, &found.grant_id, None).await?,
            refresh_token: Pass::Refresh.issue(&mut tx, &found.grant_id, None).await?,
            expires_in: Pass::Access.seconds(),
            scope: Scope::named(&found.scope),
        };
        commit(tx, Verb::Updated, &found.grant_id, &found.person).await.map(|()| issued)
    }

    pub async fn forget_expired(&self) -> Result<()> {
        let mut tx = self.begin().await?;
        sql("DELETE FROM passes WHERE expires_at < $1").bind(now_millis()).run(&mut tx).await?;
        sql("DELETE FROM grants WHERE id NOT IN (SELECT grant_id FROM passes)").run(&mut tx).await?;
        clients::forget_expired(&mut tx).await?;
        tx.commit().await
    }
}
