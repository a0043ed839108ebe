//! Routines: a briefing or a prompt that runs at a time of its owner's day. `reaching` runs them.

mod routine;

use jiff::tz::TimeZone;
pub use routine::{Edit, Outcome, Routine, RoutineKind, Run};

use crate::{
    changes::{Actor, NewChange, Preview, Reach},
    db::{Db, On, Query, Tx, bookmarks, sql},
    error::{Error, Kind, Result},
    inbox,
    jobs::{self, Job, JobKind, Party},
    text::{self, quote},
    time,
};

const MOST_ROUTINES: usize = 20;

const ENDED: &str = "the token or the assistant that made it is no longer connected";

/// A row of `routines`.
pub struct Stored {
    pub id: i64,
    pub owner: String,
    pub routine: Routine,
    /// Set where its credential has ended and that has not been stored yet. It reads as paused.
    pub has_just_ended: bool,
}

fn select() -> Query {
    sql("SELECT id, owner, body, CAST(CASE WHEN credential IS NULL
                    OR EXISTS (SELECT 1 FROM tokens WHERE hash = credential AND revoked_at IS NULL)
                    OR EXISTS (SELECT 1 FROM grants WHERE grants.id = credential) THEN 1 ELSE 0 END AS BIGINT)
         FROM routines WHERE 1 = 1")
}

async fn fetch(on: impl Into<On<'_>>, query: Query) -> Result<Vec<Stored>> {
    let stored = |(id, owner, body, has_credential): (i64, String, String, i64)| {
        let mut routine: Routine = serde_json::from_str(&body)?;
        let has_just_ended = has_credential == 0 && routine.pause.is_none();
        if has_credential == 0 {
            routine.pause = Some(ENDED.to_owned());
        }
        Ok(Stored { id, owner, routine, has_just_ended })
    };
    query.all(on).await?.into_iter().map(stored).collect()
}

pub async fn get(on: impl Into<On<'_>>, id: i64) -> Result<Option<Stored>> {
    Ok(fetch(on, select().push("AND id = $?", id)).await?.pop())
}

pub async fn list(on: impl Into<On<'_>>, owner: &str) -> Result<Vec<Stored>> {
    fetch(on, select().push("AND owner = $? ORDER BY id", owner)).await
}

/// Whoever changes a routine reads it in this transaction first.
pub async fn begin(db: &Db, owner: &str) -> Result<Tx> {
    db.write(&format!("routines of {owner}")).await
}

pub fn unknown(name: &str) -> Error {
    Kind::NotFound.error(format!("`name`: you have no routine {}; `list_routines` shows them", quote(name)))
}

impl Stored {
    pub fn is_named(&self, name: &str) -> bool {
        text::fold(&self.routine.name) == text::fold(&text::one_line(name))
    }

    pub fn has_ended(&self) -> bool {
        self.routine.pause.as_deref() == Some(ENDED)
    }

    pub async fn save(&self, tx: &mut Tx) -> Result<()> {
        let update = sql("UPDATE routines SET body = $2 WHERE id = $1").bind(self.id);
        update.bind(serde_json::to_string(&self.routine)?).run(tx).await.map(drop)
    }
}

/// A call that sets a routine, or with no `edit` removes it.
pub struct Request {
    pub name: String,
    pub edit: Option<Edit>,
}

struct Plan {
    id: Option<i64>,
    before: Option<Routine>,
    after: Option<Routine>,
}

impl Plan {
    async fn of(on: On<'_>, actor: &Actor, request: Request, zone: &TimeZone) -> Result<Self> {
        let (name, all) = (text::name(&request.name)?, list(on, inbox::recipient(&actor.name)).await?);
        let is_full = all.len() >= MOST_ROUTINES;
        let (id, before) = all.into_iter().find(|it| it.is_named(&name)).map(|it| (it.id, it.routine)).unzip();
        // A slip in the name of a routine that is to be paused must not make a new one.
        let only_pauses = |edit: &Edit| {
            edit.paused.is_some()
                && edit.kind.is_none()
                && edit.at.is_none()
                && edit.prompt.is_none()
                && edit.repeat.is_none()
        };
        if before.is_none() && request.edit.as_ref().is_none_or(only_pauses) {
            return Err(unknown(&name));
        }
        if before.is_none() && is_full {
            return Err(
                Kind::Conflict.error(format!("you have {MOST_ROUTINES} routines, which is the limit; remove one"))
            );
        }
        let after = request.edit.map(|edit| Routine::edited(before.as_ref(), &name, &actor.name, edit, zone));
        Ok(Self { id, after: after.transpose()?, before })
    }

    /// As it will be, or as it was if it goes.
    fn routine(&self) -> Result<&Routine> {
        self.after.as_ref().or(self.before.as_ref()).ok_or_else(|| Error::internal("a plan has no routine"))
    }

    /// `verbs` picks the tense.
    fn describe(&self, [create, change, remove]: [&str; 3]) -> Result<String> {
        let name = quote(&self.routine()?.name);
        let Some(after) = &self.after else { return Ok(format!("{remove} the routine {name}")) };
        let verb = if self.before.is_some() { change } else { create };
        let state = if after.pause.is_some() { ", paused" } else { "" };
        Ok(format!("{verb} the routine {name}: {} at {}{state}", after.cadence.in_words(), after.time_of_day()))
    }
}

pub async fn preview(db: &Db, actor: &Actor, request: Request, zone: &TimeZone) -> Result<Preview> {
    let plan = Plan::of(db.into(), actor, request, zone).await?;
    let sides = [&plan.before, &plan.after].map(|it| it.as_ref().map(Routine::fields).unwrap_or_default());
    let preview = Preview::new(plan.describe(["Create", "Change", "Remove"])?, Some(&plan.routine()?.name));
    let caution = "It lets the routine change things while nobody is watching.".to_owned();
    let may_write = plan.after.as_ref().is_some_and(|after| after.may_write);
    let reach = Reach::wordless().with_cautions(may_write.then_some(caution));
    Ok(preview.comparing(&sides).reaching(reach))
}

/// Gives the routine as it is, or as it was if it is gone. It lasts as long as `credential` does.
pub async fn set(
    db: &Db,
    actor: &Actor,
    credential: Option<&str>,
    request: Request,
    zone: &TimeZone,
) -> Result<Routine> {
    let owner = inbox::recipient(&actor.name);
    let mut tx = begin(db, owner).await?;
    let plan = Plan::of((&mut tx).into(), actor, request, zone).await?;
    let id = match plan.id {
        Some(id) => id,
        None => tx.next_id("routines").await?,
    };
    sql("DELETE FROM routines WHERE id = $1").bind(id).run(&mut tx).await?;
    if let Some(routine) = &plan.after {
        let insert = sql("INSERT INTO routines (id, owner, body, credential) VALUES ($1, $2, $3, $4)").bind(id);
        insert.bind_all([owner, &serde_json::to_string(routine)?]).bind(credential).run(&mut tx).await?;
    }
    actor.record(&mut tx, NewChange::note(plan.describe(["Created", "Changed", "Removed"])?)).await?;

    for kind in [JobKind::Briefing, JobKind::Routine] {
        let is_its_kind = |routine: &&Routine| routine.prompt.is_some() == (kind == JobKind::Routine);
        match plan.after.as_ref().filter(is_its_kind).and_then(|routine| routine.turns(zone).next()) {
            Some((_, at)) => Job::new(kind, id, Party::new(owner, None), at * 1000).queue(&mut tx).await?,
            None => jobs::cancel(&mut tx, kind, id).await?,
        }
    }
    tx.commit().await?;
    plan.routine().cloned()
}

/// Has every routine work out its next turn again if the server's zone, by which some of them go, is a new one.
pub async fn follow_the_servers_zone(db: &Db, zone: &TimeZone) -> Result<()> {
    const BOOKMARK: &str = "zone of the routines";
    let mark = text::fingerprint(time::zone_name(zone));
    if bookmarks::get(db, BOOKMARK).await? == Some(mark) {
        return Ok(());
    }
    let mut tx = db.write("routines").await?;
    jobs::nudge(&mut tx, JobKind::Briefing, None).await?;
    jobs::nudge(&mut tx, JobKind::Routine, None).await?;
    bookmarks::set(&mut tx, BOOKMARK, mark).await?;
    tx.commit().await
}
