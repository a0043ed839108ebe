//! Storing what became of a change, and whether its caller knows.

use super::{Actor, Change, IS_OPEN, Inverse, Status, Target, TargetKind, select};
use crate::{
    db::{Db, Lease, Query, Topic, Tx, sql},
    error::Result,
    jobs::{self, JobKind},
    news::{self, News, Thing, Verb},
};

/// What became of a change that was logged before it was sent.
pub(super) struct Outcome<'a, I> {
    pub status: Status,
    /// A new thing has its key only once it exists.
    pub target: &'a Target,
    /// `None` gives up on an unknown outcome, which then stays unknown.
    pub inverse: Option<&'a I>,
    /// Whether the caller is about to learn this outcome.
    pub is_told: bool,
    pub news: Option<News>,
    /// Statements that are run with it.
    pub consequences: Vec<Query>,
}

/// `lease` is the one on the change's target.
pub(super) async fn store<I: Inverse>(db: &Db, lease: &Lease, id: i64, outcome: Outcome<'_, I>) -> Result<()> {
    let Outcome { status, target, inverse, is_told, news, consequences } = outcome;
    let inverse = inverse.map(serde_json::to_string).transpose()?;
    let mut tx = db.write("changes").await?;
    let earlier = select().push("AND id = $?", id).optional::<Change>(&mut tx).await?;
    let was_in_doubt = earlier.as_ref().is_some_and(Change::is_in_doubt);
    let is_in_doubt = status == Status::Unknown && inverse.is_some();

    let update = sql("UPDATE changes SET status = $2, target = $3, inverse = $4 WHERE id = $1").bind(id);
    update.bind_all([status.into(), target.to_string().as_str()]).bind(&inverse).run(&mut tx).await?;
    if let Some(news) = &news {
        sql("UPDATE changes SET fields = $2 WHERE id = $1").bind(id).bind(news.fields.join(",")).run(&mut tx).await?;
    }
    if is_told {
        sql("UPDATE changes SET untold = NULL WHERE id = $1").bind(id).run(&mut tx).await?;
    }
    if status == Status::Applied {
        mark_undone(&mut tx, id).await?;
    }
    for statement in consequences {
        statement.run(&mut tx).await?;
    }
    if !is_in_doubt {
        jobs::cancel(&mut tx, JobKind::Settle, id).await?;
    }
    if let Some(earlier) = earlier.filter(|earlier| earlier.status != status || is_in_doubt != was_in_doubt) {
        let settled = News::new(Thing::Change, Verb::Updated, id).of([earlier.actor]).changing(["status"]);
        news::publish(&mut tx, news.into_iter().chain([settled]).map(|news| news.caused_by(id)).collect()).await?;
    }
    // A feed's state says whether a change to it is in doubt.
    if is_in_doubt != was_in_doubt && target.kind == TargetKind::Event {
        tx.touch(Topic::Feeds).await?;
    }
    lease.commit(tx).await
}

/// For whoever holds the lease on `target` and has just seen it change. A change to it that is pending has lost its
/// writer, and any that is open may now show, so its job is made due.
pub async fn look_again_soon(tx: &mut Tx, target: &Target) -> Result<()> {
    let doubt = format!("UPDATE changes SET status = 'unknown' WHERE target = $1 AND {IS_OPEN} RETURNING id");
    for (id,) in sql(doubt).bind(target.to_string()).all::<(i64,)>(&mut *tx).await? {
        jobs::make_due(&mut *tx, JobKind::Settle, id).await?;
    }
    Ok(())
}

/// Marks what change `id` reverses, if anything, as undone. Where that was itself an undo, what it had reversed stands
/// again, and so on down the chain.
pub(super) async fn mark_undone(tx: &mut Tx, id: i64) -> Result<()> {
    const MARK: &str = "UPDATE changes SET undone_by = $1
                        WHERE undone_by IS NULL AND id = (SELECT undoes FROM changes WHERE id = $1) RETURNING id";
    const UNMARK: &str = "UPDATE changes SET undone_by = NULL
                          WHERE undone_by = $1 AND id = (SELECT undoes FROM changes WHERE id = $1) RETURNING id";
    let mut undo = id;
    for statement in [MARK, UNMARK].into_iter().cycle() {
        let Some((reversed,)) = sql(statement).bind(undo).optional::<(i64,)>(&mut *tx).await? else { break };
        undo = reversed;
    }
    Ok(())
}

/// Notes that the actor now knows what became of change `id`, of its attempts to undo that, and of its other
/// attempts at the present call. Those that are still open are left out, since nobody knows that of them.
pub async fn mark_told(db: &Db, actor: &Actor, id: i64) -> Result<()> {
    let tell = "UPDATE changes SET untold = NULL
                WHERE actor = $1 AND (untold = $2 OR id = $3 OR undoes = $3) AND (status = 'applied' OR inverse IS NULL)";
    sql(tell).bind_all([&actor.name, &actor.request]).bind(id).run(db).await.map(drop)
}

/// The same, where a further call is not to count as a retry of change `id` even if that is still open.
pub(super) async fn end_retries(db: &Db, actor: &Actor, id: i64) -> Result<()> {
    sql("UPDATE changes SET untold = NULL WHERE id = $1").bind(id).run(db).await?;
    mark_told(db, actor, id).await
}
