//! A row of `guests`: one person's part in one meeting.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    db::{Db, Query, Tx, sql},
    error::Result,
    ical::Answers,
    text,
};

/// How a guest got the meeting as it now is.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reached {
    Almanac,
    Mail,
    Server,
}

#[derive(Clone, PartialEq)]
pub struct Guest {
    pub id: i64,
    pub meeting: i64,
    pub email: String,
    pub standing: Standing,
    pub post: Post,
    /// Whether they have it in a calendar of invitations.
    pub is_colleague: bool,
    /// The id of another calendar of theirs that holds the meeting.
    pub held_in: Option<i64>,
    /// Whether what that holds is out of date, so that the invitation shows in its place.
    pub is_behind: bool,
}

/// The version that guests have in the later part of a divided series, until its first pass.
pub(super) const TAKEN_OVER: Option<i64> = Some(0);

/// What passing the meeting on has left. Its JSON is stored.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// The version of their copy. `None` while they are not on the list.
    pub version: Option<i64>,
    pub answers: Answers,
    /// When they last answered through Almanac.
    pub answered_at: i64,
    /// The answers in their own calendar, as it was last read.
    pub seen_in_own: Answers,
    /// The pattern of the series there.
    pub pattern_in_own: i64,
    /// Since when they are to be mailed this version.
    pub mail_due_since: Option<i64>,
}

/// What mailing them has left. Its JSON is stored.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Post {
    pub sent: Option<Sent>,
    /// What was on its way when a connection broke or a process died.
    pub in_doubt: Option<Sent>,
    pub problem: Option<Problem>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Sent {
    pub version: Option<i64>,
    /// The copy that their calendar then has. `None` after a cancellation.
    pub copy: Option<String>,
    pub sequence: Option<i64>,
    pub stamp: i64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub version: Option<i64>,
    pub cause: String,
    /// Whether it has been given up.
    pub is_final: bool,
}

type Row = (i64, i64, String, String, String, i64, Option<i64>, i64);

impl Guest {
    /// A guest has one invitation for each uid, so no other meeting can take its place by claiming that uid.
    pub fn id_of(email: &str, uid: &str) -> i64 {
        text::fingerprint(format!("guest {email}\n{uid}"))
    }

    /// The name of their copy in their calendar of invitations.
    pub fn object_name(id: i64) -> String {
        format!("{id}.ics")
    }

    async fn select(db: &Db, condition: &str, id: i64) -> Result<Vec<Self>> {
        let columns = "id, meeting, email, standing, post, is_colleague, held_in, is_behind";
        let rows = sql(format!("SELECT {columns} FROM guests WHERE {condition}")).bind(id).all::<Row>(db).await?;
        let guest = |(id, meeting, email, standing, post, is_colleague, held_in, is_behind): Row| {
            let (standing, post) = (serde_json::from_str(&standing)?, serde_json::from_str(&post)?);
            let [is_colleague, is_behind] = [is_colleague == 1, is_behind == 1];
            Ok(Self { id, meeting, email, standing, post, is_colleague, held_in, is_behind })
        };
        rows.into_iter().map(guest).collect()
    }

    pub async fn get(db: &Db, id: i64) -> Result<Option<Self>> {
        Ok(Self::select(db, "id = $1", id).await?.pop())
    }

    pub async fn all_of(db: &Db, meeting: i64) -> Result<Vec<Self>> {
        Self::select(db, "meeting = $1 ORDER BY id", meeting).await
    }

    /// Stores all but `post`, which only its job writes.
    pub(super) async fn store(&self, tx: &mut Tx) -> Result<()> {
        let update = "UPDATE guests SET standing = $2, is_colleague = $3, is_behind = $4, held_in = $5 WHERE id = $1";
        let update = sql(update).bind(self.id).bind(serde_json::to_string(&self.standing)?);
        update.bind_all([self.is_colleague, self.is_behind]).bind(self.held_in).run(tx).await.map(drop)
    }

    pub(super) fn storing_post(&self) -> Result<Query> {
        Ok(sql("UPDATE guests SET post = $2 WHERE id = $1").bind(self.id).bind(serde_json::to_string(&self.post)?))
    }

    pub fn is_on_the_list(&self) -> bool {
        self.standing.version.is_some()
    }

    /// Why this version has not been mailed, once that has been tried.
    pub fn mail_problem(&self) -> Option<&Problem> {
        self.post.problem.as_ref().filter(|problem| problem.version == self.standing.version)
    }

    fn has_been_mailed(&self) -> bool {
        let is_current = |sent: &Sent| sent.version == self.standing.version;
        self.post.in_doubt.is_none() && self.post.sent.as_ref().is_some_and(is_current)
    }

    pub fn is_mail_waiting(&self) -> bool {
        let is_given_up = self.mail_problem().is_some_and(|problem| problem.is_final);
        self.standing.mail_due_since.is_some() && !self.has_been_mailed() && !is_given_up
    }

    pub fn reached(&self) -> Option<Reached> {
        if self.has_been_mailed() { Some(Reached::Mail) } else { self.is_colleague.then_some(Reached::Almanac) }
    }
}
