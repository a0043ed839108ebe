//! The accounts elsewhere by which people sign in. The session with which a person reads the wiki is another thing.

use std::collections::{HashMap, HashSet};

use super::{People, Profile, commit, end_access};
use crate::{
    db::{Tx, sql},
    error::{Kind, Result},
    text,
    time::now_millis,
};

/// It is not DocMost's address, which changes when the wiki moves. Its users' ids are unique everywhere.
pub const DOCMOST: &str = "docmost";

const NO_ACCESS: &str = "you have no access to this Almanac; ask its operator to run `almanac people add`";
const NOT_LINKED: &str = "this DocMost account is not linked to that person; sign in with a link, and link it";

/// An account that has just proved itself.
pub struct Identity<'a> {
    pub issuer: &'a str,
    pub subject: &'a str,
}

/// Where a person stands.
#[derive(sqlx::FromRow)]
struct Standing {
    email: String,
    removed_at: Option<i64>,
    is_claimed: i64,
    is_suspended: i64,
}

impl Standing {
    async fn of(tx: &mut Tx, email: &str) -> Result<Option<Self>> {
        let select = sql("SELECT email, removed_at, is_claimed, is_suspended FROM people WHERE email = $1");
        select.bind(email).optional(tx).await
    }

    fn is_barred(&self) -> bool {
        self.removed_at.is_some() && self.is_suspended == 0
    }
}

impl Identity<'_> {
    /// Whose it is, and whether they have put another in its place.
    async fn holder(&self, tx: &mut Tx) -> Result<Option<(Standing, bool)>> {
        let select = sql("SELECT person, is_replaced FROM identities WHERE issuer = $1 AND subject = $2");
        let found = select.bind_all([self.issuer, self.subject]).optional::<(String, i64)>(&mut *tx).await?;
        let Some((email, is_replaced)) = found else { return Ok(None) };
        Ok(Standing::of(tx, &email).await?.map(|person| (person, is_replaced == 1)))
    }

    async fn give_to(&self, tx: &mut Tx, email: &str, has_signed_in: bool) -> Result<()> {
        let give = "INSERT INTO identities (issuer, subject, person, has_signed_in) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (issuer, subject) DO UPDATE SET person = $3, is_replaced = 0,
                    has_signed_in = CASE WHEN identities.person = $3 AND $4 = 0 THEN identities.has_signed_in ELSE $4 END";
        sql(give).bind_all([self.issuer, self.subject, email]).bind(has_signed_in).run(&mut *tx).await?;
        sql("UPDATE people SET is_claimed = 1 WHERE email = $1").bind(email).run(tx).await.map(drop)
    }
}

impl People {
    /// The email of the person whom `identity` signs in. With `may_join`, an unknown one becomes a new person.
    ///
    /// DocMost lets its members change their `email` unchecked. So it counts only for an account that is not known,
    /// and only for a person who has never come in.
    pub async fn admit(&self, identity: &Identity<'_>, email: &str, name: &str, may_join: bool) -> Result<String> {
        let mut tx = self.db.write("people").await?;
        let refuse = |why: &str| Err(Kind::Forbidden.error(why));
        let email = match (identity.holder(&mut tx).await?, Standing::of(&mut tx, email).await?) {
            (Some((person, _)), _) | (None, Some(person)) if person.is_barred() => return refuse(NO_ACCESS),
            (Some((_, true)), _) => return refuse(NOT_LINKED),
            (None, Some(person)) if person.is_claimed == 1 => return refuse(NOT_LINKED),
            (Some((person, false)), _) | (None, Some(person)) => person.email,
            (None, None) if !may_join => return refuse(NO_ACCESS),
            (None, None) => {
                let profile = Profile { name: text::title(name).unwrap_or(email.to_owned()), ..Profile::new(email) };
                let add = sql("INSERT INTO people (email, profile, created_at) VALUES ($1, $2, $3)");
                add.bind_all([email, &serde_json::to_string(&profile)?]).bind(now_millis()).run(&mut tx).await?;
                email.to_owned()
            }
        };
        identity.give_to(&mut tx, &email, true).await?;
        // An account that has just proved itself is not disabled.
        sql("UPDATE people SET removed_at = NULL, is_suspended = 0 WHERE email = $1").bind(&email).run(&mut tx).await?;
        commit(tx).await.map(|()| email)
    }

    /// Lets `identity` sign a person in from now on, in place of their other accounts with its issuer.
    /// An account that signs a colleague in stays the colleague's.
    pub async fn adopt(&self, identity: &Identity<'_>, email: &str) -> Result<()> {
        let mut tx = self.db.write("people").await?;
        let is_anothers =
            |(person, is_replaced): (Standing, bool)| person.email != email && !is_replaced && !person.is_barred();
        if identity.holder(&mut tx).await?.is_some_and(is_anothers) {
            return Ok(());
        }
        let replace = sql("UPDATE identities SET is_replaced = 1 WHERE issuer = $1 AND person = $2");
        replace.bind_all([identity.issuer, email]).run(&mut tx).await?;
        identity.give_to(&mut tx, email, false).await?;
        tx.commit().await
    }

    /// Notes that a person has come in by a link. See [`Self::admit`].
    pub async fn claim(&self, email: &str) -> Result<()> {
        sql("UPDATE people SET is_claimed = 1 WHERE email = $1").bind(email).run(&self.db).await.map(drop)
    }

    /// By email, the subjects by which each present person has signed in through `issuer`.
    pub async fn signed_in_through(&self, issuer: &str) -> Result<HashMap<String, HashSet<String>>> {
        let select = "SELECT person, subject FROM identities JOIN people ON email = person
                      WHERE issuer = $1 AND has_signed_in = 1 AND removed_at IS NULL";
        let mut subjects: HashMap<String, HashSet<String>> = HashMap::new();
        for (email, subject) in sql(select).bind(issuer).all::<(String, String)>(&self.db).await? {
            subjects.entry(email).or_default().insert(subject);
        }
        Ok(subjects)
    }

    /// Ends the access of a person whose account has been disabled. They keep their calendars, in case they come back.
    /// Gives false if somebody else has ended it already.
    pub async fn suspend(&self, email: &str) -> Result<bool> {
        let mut tx = self.db.write("people").await?;
        let suspend =
            sql("UPDATE people SET removed_at = $2, is_suspended = 1 WHERE email = $1 AND removed_at IS NULL");
        if suspend.bind(email).bind(now_millis()).run(&mut tx).await? == 0 {
            return Ok(false);
        }
        end_access(&mut tx, email).await?;
        commit(tx).await.map(|()| true)
    }
}
