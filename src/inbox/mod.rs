//! The inbox: what somebody should know of and did not do themselves. An item is stored in the transaction that causes it.
//!
//! A row says only what happened. `views` puts it into words, with its reader's rights and clock at that moment.

pub mod links;
mod matter;

pub use matter::{Gist, ItemKind, Matter, Read, Turn};

use crate::{
    db::{Db, Query, Tx, sql},
    error::Result,
    news::{self, News, Thing, Verb},
    people,
    time::now_millis,
};

/// The recipient of the inbox that all services share. No token's name has a colon.
pub const SERVICES: &str = "services:";

/// Whose inbox, channels and routines a caller has.
pub fn recipient(caller_name: &str) -> &str {
    if people::email_of(caller_name).is_some() { caller_name } else { SERVICES }
}

pub struct NewItem {
    recipient: String,
    cause: Option<String>,
    matter: Matter,
}

impl NewItem {
    pub fn new(caller_name: &str, matter: Matter) -> Self {
        Self { recipient: recipient(caller_name).to_owned(), cause: None, matter }
    }

    /// An inbox holds one item for each cause, and [`withdraw`] finds it by that.
    pub fn because(self, cause: String) -> Self {
        Self { cause: Some(cause), ..self }
    }
}

pub struct Item {
    pub id: i64,
    pub cause: Option<String>,
    pub made_at: i64,
    pub is_read: bool,
    /// `None` for what only a later release knows.
    pub matter: Option<Matter>,
}

fn inbox_news(verb: Verb, recipient: &str) -> News {
    News::new(Thing::Inbox, verb, recipient).of([recipient])
}

/// It publishes news, so call it after a change has been logged and before [`Tx::touch`].
pub async fn post(tx: &mut Tx, items: Vec<NewItem>) -> Result<()> {
    for NewItem { recipient, cause, matter } in items {
        let known = sql("SELECT id FROM inbox WHERE cause = $1 AND recipient = $2").bind(&cause).bind(&recipient);
        if cause.is_some() && known.optional::<(i64,)>(&mut *tx).await?.is_some() {
            continue;
        }
        // The news comes first, since its lock keeps the ids below in the order of the commits.
        news::publish(tx, vec![inbox_news(Verb::Created, &recipient)]).await?;
        let topic = matter.topic();
        if topic.is_some() {
            sql("DELETE FROM inbox WHERE cause = $1 AND recipient = $2")
                .bind(&topic)
                .bind(&recipient)
                .run(&mut *tx)
                .await?;
        }
        let id = tx.next_id("inbox").await?;
        let insert = "INSERT INTO inbox (id, made_at, recipient, matter, cause) VALUES ($1, $2, $3, $4, $5)
                      ON CONFLICT DO NOTHING";
        let insert = sql(insert).bind_all([id, now_millis()]).bind_all([recipient, serde_json::to_string(&matter)?]);
        insert.bind(&cause.or(topic)).run(&mut *tx).await?;
    }
    Ok(())
}

/// The same by itself, for items that nothing else is stored with. It writes only if there are any.
pub async fn post_alone(db: &Db, items: Vec<NewItem>) -> Result<()> {
    if items.is_empty() {
        return Ok(());
    }
    let mut tx = db.write("inbox").await?;
    post(&mut tx, items).await?;
    tx.commit().await
}

/// Takes the items with this cause away, once it has been put right. Call it where [`post`] could be called.
pub async fn withdraw(tx: &mut Tx, cause: &str) -> Result<()> {
    let delete = sql("DELETE FROM inbox WHERE cause = $1 RETURNING recipient").bind(cause);
    let recipients: Vec<(String,)> = delete.all(&mut *tx).await?;
    news::publish(tx, recipients.iter().map(|(recipient,)| inbox_news(Verb::Deleted, recipient)).collect()).await
}

/// The same by itself. It writes only if there is such an item.
pub async fn withdraw_alone(db: &Db, cause: &str) -> Result<()> {
    if sql("SELECT id FROM inbox WHERE cause = $1").bind(cause).optional::<(i64,)>(db).await?.is_none() {
        return Ok(());
    }
    let mut tx = db.write("inbox").await?;
    withdraw(&mut tx, cause).await?;
    tx.commit().await
}

fn select(recipient: &str) -> Query {
    sql("SELECT id, cause, made_at, is_read, matter FROM inbox WHERE recipient = $1").bind(recipient)
}

async fn fetch(db: &Db, query: Query) -> Result<Vec<Item>> {
    let item = |(id, cause, made_at, is_read, matter): (i64, Option<String>, i64, i64, String)| Item {
        id,
        cause,
        made_at,
        is_read: is_read == 1,
        matter: serde_json::from_str(&matter).ok(),
    };
    Ok(query.all(db).await?.into_iter().map(item).collect())
}

/// Newest first, from below the id `before`.
pub async fn list(db: &Db, recipient: &str, only_unread: bool, before: Option<i64>, limit: usize) -> Result<Vec<Item>> {
    let query =
        select(recipient).push_some("AND id < $?", before).then(if only_unread { "AND is_read = 0" } else { "" });
    fetch(db, query.push("ORDER BY id DESC LIMIT $?", limit)).await
}

/// The first item above the id `last`.
pub async fn next(db: &Db, recipient: &str, last: i64) -> Result<Option<Item>> {
    Ok(fetch(db, select(recipient).push("AND id > $? ORDER BY id LIMIT 1", last)).await?.pop())
}

/// Marks those with these ids, or all, and gives how many were unread.
pub async fn mark_read(db: &Db, recipient: &str, ids: Option<Vec<i64>>) -> Result<u64> {
    let mut tx = db.write("inbox").await?;
    let update = sql("UPDATE inbox SET is_read = 1 WHERE recipient = $1 AND is_read = 0").bind(recipient);
    let marked = update.push_some("AND id = ANY($?)", ids).run(&mut tx).await?;
    news::publish(&mut tx, Vec::from_iter((marked > 0).then(|| inbox_news(Verb::Updated, recipient)))).await?;
    tx.commit().await.map(|()| marked)
}

pub async fn forget_before(db: &Db, millis: i64) -> Result<()> {
    sql("DELETE FROM inbox WHERE made_at < $1").bind(millis).run(db).await.map(drop)
}
