//! What has changed, as typed events. They are stored in the transaction that causes them, and each process's
//! [`Watcher`] passes them on.
//!
//! News names things and fields, and holds none of their content. Whoever hears it reads that with their own rights.

mod followers;
mod watcher;

use serde::{Deserialize, Serialize};
pub use watcher::{Bulletin, Listener, Watcher};

use crate::{
    db::{Db, Param, Tx, insert_rows, sql},
    error::Result,
    time::now_millis,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Thing {
    /// An entry in the change log, by its id. It is updated when its outcome changes.
    Change,
    Task,
    /// A series or a single event, by its uid.
    Event,
    /// A feed, by its id, when it was first read, was removed by its person, or too many of its events changed to name them.
    Calendar,
    Page,
    /// A person's, by their email.
    Profile,
    Conversation,
    /// A browser's session or an OAuth client, by the id of its grant.
    Connection,
    /// The items in an inbox, by its recipient. They are updated when they are marked as read.
    Inbox,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Created,
    Updated,
    Deleted,
}

impl Verb {
    pub fn between<T>(before: Option<T>, after: Option<T>) -> Self {
        match (before, after) {
            (None, _) => Self::Created,
            (Some(_), Some(_)) => Self::Updated,
            (Some(_), None) => Self::Deleted,
        }
    }
}

/// Its JSON is stored, so new fields need a default.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct News {
    pub thing: Thing,
    pub verb: Verb,
    pub key: String,
    /// The id of an event's feed, or of a page's space.
    pub within: Option<String>,
    /// The callers whose thing it is, by their names. A team's thing is nobody's.
    pub whose: Vec<String>,
    /// The fields that an update changed, as results name them.
    pub fields: Vec<String>,
    /// The entry in the change log that caused it. An event on a server has none, since it is news by being read back.
    pub change_id: Option<i64>,
    /// Set for a task that is private, or was when it was deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_private: bool,
}

impl News {
    pub fn new(thing: Thing, verb: Verb, key: impl ToString) -> Self {
        let key = key.to_string();
        Self { thing, verb, key, within: None, whose: vec![], fields: vec![], change_id: None, is_private: false }
    }

    pub fn within(self, place: impl ToString) -> Self {
        Self { within: Some(place.to_string()), ..self }
    }

    pub fn of(self, callers: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { whose: callers.into_iter().map(Into::into).collect(), ..self }
    }

    /// Only an update keeps them.
    pub fn changing(self, fields: impl IntoIterator<Item = &'static str>) -> Self {
        let fields = fields.into_iter().filter(|_| self.verb == Verb::Updated).map(str::to_owned).collect();
        Self { fields, ..self }
    }

    pub fn caused_by(self, change_id: i64) -> Self {
        Self { change_id: Some(change_id), ..self }
    }

    /// An update that changed no field does not.
    pub fn says_anything(&self) -> bool {
        self.verb != Verb::Updated || !self.fields.is_empty()
    }

    pub fn is_of(&self, caller_name: &str) -> bool {
        self.whose.iter().any(|name| name == caller_name)
    }
}

/// Call it late in the transaction, and before [`Tx::touch`]. On PostgreSQL the counter stays locked until the commit,
/// which is what keeps the ids in the order of the commits.
pub async fn publish(tx: &mut Tx, news: Vec<News>) -> Result<()> {
    if news.is_empty() {
        return Ok(());
    }
    let first = tx.next_ids("news", news.len()).await?;
    let mut rows: Vec<Vec<Param>> = vec![];
    for (item, id) in news.iter().zip(first..) {
        rows.push(vec![id.into(), now_millis().into(), serde_json::to_string(item)?.into()]);
    }
    insert_rows(tx, "news (id, made_at, body)", rows).await?;
    followers::nudge(tx, &news).await
}

/// News as it is stored.
pub struct Published {
    pub id: i64,
    pub made_at: i64,
    /// `None` for what only a later release knows.
    pub news: Option<News>,
}

/// The news after the id `last`, oldest first.
pub async fn after(db: &Db, last: i64, limit: usize) -> Result<Vec<Published>> {
    let select = sql("SELECT id, made_at, body FROM news WHERE id > $1 ORDER BY id LIMIT $2").bind(last).bind(limit);
    let read =
        |(id, made_at, body): (i64, i64, String)| Published { id, made_at, news: serde_json::from_str(&body).ok() };
    Ok(select.all(db).await?.into_iter().map(read).collect())
}

pub async fn forget_before(db: &Db, millis: i64) -> Result<()> {
    sql("DELETE FROM news WHERE made_at < $1").bind(millis).run(db).await.map(drop)
}
