//! Makes a record's steps happen, and stores what the calendar then shows.
//!
//! A built-in calendar changes in one transaction with the log. A server's is a [`Remote`].

use std::{sync::Arc, time::Duration};

use url::Url;

use super::{
    record::{Record, Sign},
    visit::{Attempt, Visit},
};
use crate::{
    calendar::{CalendarStore, Feed, SERVICES, storing},
    changes::{self, Actor, Change, Finding, Lock, Look, NewChange, Remote, TargetKind},
    db::{Lease, Query, Topic, sql},
    error::{Error, Kind, Result},
    news,
    sources::{
        fetch::Session,
        writable::{Changes, Writable},
    },
    time::now_millis,
};

/// The server that holds a feed's events.
pub(super) struct Server<'a> {
    pub store: &'a CalendarStore,
    pub feed: &'a Arc<Feed>,
}

impl Remote for Server<'_> {
    type Record = Record;
    type Sighting = ();

    const NOUN: &'static str = "event";
    const IS_CONDITIONAL: bool = true;

    fn server(&self) -> Option<Url> {
        self.feed.server()
    }

    fn timeout(&self) -> Duration {
        self.store.bounds.timeout
    }

    async fn look(&self, lock: &Lock, record: &mut Record, look: Look) -> Finding<()> {
        match self.open().await {
            Ok(calendar) => self.visit(&*calendar, &lock.lease, record, Attempt::Later(look)).await,
            Err(error) => Finding::Open(error),
        }
    }

    async fn still_stands(&self, _: &Change, record: &Record) -> Result<Option<()>> {
        for step in &record.steps {
            if step.sign(self.store.object_named(self.feed, &step.name).await?.as_ref()) != Sign::Done {
                return Ok(None);
            }
        }
        Ok(Some(()))
    }

    fn consequences(record: &Record) -> Result<Vec<Query>> {
        record.consequences()
    }

    fn start_from(open: &mut Record, made: &Record, (): &()) -> bool {
        for step in open.steps.iter_mut().filter(|step| step.etag.is_some()) {
            step.is_forestalled |=
                made.steps.iter().any(|other| (&other.name, &other.etag) == (&step.name, &step.etag));
        }
        // A later step is sent only once the first has been taken.
        open.steps.first().is_some_and(|first| !first.is_forestalled)
    }
}

impl Server<'_> {
    /// The calendar, unless its server has asked to be left alone.
    async fn open(&self) -> Result<Box<dyn Writable>> {
        let held_for = self.store.states().await?.of(self.feed).map_or(0, |state| state.hold_until - now_millis());
        if let Ok(millis @ 1..) = u64::try_from(held_for) {
            let wait = Duration::from_millis(millis);
            let problem = format!("the server has asked us to wait for another {} seconds", wait.as_secs() + 1);
            return Err(Kind::Upstream.error(problem).retry_after(Some(wait)));
        }
        self.store.writable(self.feed).await
    }

    /// Advances the steps, and stores whatever the server showed, so that the next read has it.
    async fn visit(
        &self,
        calendar: &dyn Writable,
        lease: &Lease,
        record: &mut Record,
        attempt: Attempt,
    ) -> Finding<()> {
        let Self { store, feed } = self;
        let mut visit = Visit::new(store, feed, calendar);
        let mut finding = visit.advance(&mut record.steps, attempt).await;
        if let Err(error) = store.keep_credential(feed, calendar).await {
            record.warnings.push(error.message);
        }
        if let Finding::Open(error) | Finding::Refused(error) = &mut finding
            && let Some(wait) = error.retry_after
        {
            error.message += &format!(", and asked us to wait for {} seconds", wait.as_secs());
            if let Err(error) = store.hold_off(feed, wait).await {
                tracing::warn!(%error, "a server's wish to be left alone was not stored");
            }
        }
        let seen = visit.into_changes();
        let is_worth_storing = !seen.is_empty() && !matches!(finding, Finding::Absent);
        if is_worth_storing && let Err(error) = self.store_seen(lease, seen).await {
            record.warnings.push(format!("the change will show only after a refresh, as it was not stored: {error}"));
        }
        finding
    }

    async fn store_seen(&self, lease: &Lease, seen: Changes) -> Result<()> {
        let Self { store, feed } = self;
        // The old token still leads to everything that others have changed.
        let plan = store.plan_objects(feed, Changes { token: store.sync_token(feed).await?, ..seen }).await?;
        let staged = store.stage(feed, lease, plan).await?;
        let mut tx = store.db.write(&feed.id.to_string()).await?;
        // This is no refresh, so the feed's age and health stay as they are.
        let news = staged.apply(&mut tx).await?;
        news::publish(&mut tx, news).await?;
        tx.touch(Topic::Feeds).await?;
        lease.commit(tx).await
    }
}

impl CalendarStore {
    /// A calendar that has never been read is read first, so that one new event does not pass for all of it.
    pub(super) async fn lock_for_writing(&self, feed: &Arc<Feed>) -> Result<Lock> {
        let lock = Lock::take(&self.db, TargetKind::Event.with_key(feed.id), self.bounds.timeout).await?;
        let busy = || format!("feed {:?} is busy, so the change was not made; try again in a moment", feed.name());
        let lock = lock.ok_or_else(|| Kind::Unavailable.error(busy()))?;
        let state = self.states().await?.of(feed).cloned().unwrap_or_default();
        if state.imported.is_none() && !feed.is_kept_here() {
            self.fetch_and_store(feed, &lock.lease, &mut Session::default(), &state, now_millis()).await?;
        }
        Ok(lock)
    }

    /// Gives the id of the change, and its record as the calendar keeps it.
    pub(super) async fn deliver(
        &self,
        actor: &Actor,
        feed: &Arc<Feed>,
        lock: &Lock,
        summary: String,
        mut record: Record,
    ) -> Result<(i64, Record)> {
        let entry = record.entry(summary, feed)?;
        let server = &Server { store: self, feed };
        let calendar = server.open().await.map_err(|error| Error { may_have_happened: false, ..error })?;
        if feed.is_built_in() {
            let mut visit = Visit::new(self, feed, &*calendar);
            if let Finding::Refused(error) | Finding::Open(error) =
                visit.advance(&mut record.steps, Attempt::First).await
            {
                return Err(error);
            }
            let id = self.store_built_in(actor, feed, &lock.lease, entry, &record, visit.into_changes()).await?;
            return Ok((id, record));
        }
        let send = async move {
            let finding = server.visit(&*calendar, &lock.lease, &mut record, Attempt::First).await;
            (record, finding)
        };
        let made = lock.write(server, actor, entry, send).await?;
        Ok((made.id, made.record))
    }

    /// For a call that names guests whom the event lists already, and so changes nothing in it.
    pub(super) async fn invite_those_listed(
        &self,
        actor: &Actor,
        lock: &Lock,
        summary: String,
        record: &Record,
    ) -> Result<()> {
        let mut tx = self.db.write("changes").await?;
        for statement in record.consequences()? {
            statement.run(&mut tx).await?;
        }
        actor.record(&mut tx, NewChange::note(summary)).await?;
        lock.lease.commit(tx).await
    }

    /// Looks at the server to learn what became of a change whose outcome is open.
    pub async fn settle(&self, change: &Change, patience: Duration) -> Result<()> {
        let id = change.key().parse::<i64>().unwrap_or_default();
        match self.roster().await?.by_id.get(&id) {
            Some(feed) => changes::settle(&self.db, &Server { store: self, feed }, change, patience).await,
            None => Ok(()),
        }
    }

    async fn store_built_in(
        &self,
        actor: &Actor,
        feed: &Arc<Feed>,
        lease: &Lease,
        entry: NewChange,
        record: &Record,
        changes: Changes,
    ) -> Result<i64> {
        let staged = self.stage(feed, lease, self.plan_objects(feed, changes).await?).await?;
        let mut tx = self.db.write(&feed.id.to_string()).await?;
        storing::mark_fresh(&mut tx, feed).await?;
        let news = staged.apply(&mut tx).await?;
        for statement in record.consequences()? {
            statement.run(&mut tx).await?;
        }
        let id = actor.record(&mut tx, entry.with_news(news)).await?;
        let list = sql("INSERT INTO built_in_calendars (owner) VALUES ($1) ON CONFLICT DO NOTHING");
        let is_first = list.bind(feed.settings.owner.as_deref().unwrap_or(SERVICES)).run(&mut tx).await? > 0;
        if is_first {
            tx.touch(Topic::Access).await?;
        }
        tx.touch(Topic::Feeds).await?;
        lease.commit(tx).await?;
        if is_first {
            self.jobs.wake();
        }
        Ok(id)
    }
}
