//! Fetches a feed and stores it. A lease lets one process at a time do so.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;

use super::shelves;
use crate::{
    background,
    calendar::{
        CalendarStore, CalendarView,
        feeds::{Feed, SERVICES, State},
    },
    changes::{self, TargetKind},
    db::{Lease, Topic, sql},
    error::{Error, Kind, Result},
    inbox::{self, Matter, NewItem},
    jobs::{self, JobKind, LASTING_FAILURES, Pool},
    net, news, people,
    sources::fetch,
    time::{DAY, now_millis},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Urge {
    IfDue,
    Now,
}

impl Urge {
    /// A file is cheap to check, so a new process always does.
    pub fn at_start(feed: &Feed) -> Self {
        if !feed.is_kept_here() && fetch::is_file(&feed.settings) { Self::Now } else { Self::IfDue }
    }
}

/// The cause of the item which says that a feed fails. The calendars in an account share one.
fn trouble_with(account_id: i64) -> String {
    format!("calendar {account_id}")
}

impl CalendarView {
    /// Refreshes the named feeds, or all, now. A feed that fails says so in its state.
    pub async fn refresh(&self, names: &[String]) -> Result<()> {
        self.store.notice_a_restored_key().await?;
        let mut feeds = self.renewed().await?.select("feed", names)?;
        // Through its account, a calendar's new neighbours are found too.
        for feed in feeds.iter_mut().filter(|_| names.is_empty()) {
            *feed = feed.account().unwrap_or(feed).clone();
        }
        feeds.dedup_by_key(|feed| feed.id);
        join_all(feeds.iter().map(|feed| self.store.refresh_now(feed))).await.into_iter().collect()
    }
}

impl CalendarStore {
    pub async fn refresh_now(&self, feed: &Arc<Feed>) -> Result<()> {
        self.refresh_with_calendars(feed, Urge::Now).await
    }

    /// Refreshes a feed, and if it is an account, the calendars in it.
    async fn refresh_with_calendars(&self, feed: &Arc<Feed>, urge: Urge) -> Result<()> {
        self.refresh_in_turn(feed, urge).await?;
        if !feed.is_account() {
            return Ok(());
        }
        let calendars = self.roster().await?.calendars_in(feed);
        join_all(calendars.iter().map(|calendar| self.refresh_in_turn(calendar, urge))).await.into_iter().collect()
    }

    /// A refresh that somebody asks for counts towards the same shares as the jobs do.
    async fn refresh_in_turn(&self, feed: &Arc<Feed>, urge: Urge) -> Result<()> {
        let _turn = self.jobs.shares.turn(Pool::Upkeep, &feed.party()).await;
        self.refresh_one(feed, urge).await.map(drop)
    }

    /// One round, for a command that has no daemon behind it. People's calendars are left to the daemon.
    pub async fn refresh_due(&self) {
        let built_in = self.roster().await.map(|roster| roster.of(SERVICES).to_vec()).unwrap_or_default();
        let feeds = self.configured.iter().chain(&built_in);
        for done in join_all(feeds.map(|feed| self.refresh_with_calendars(feed, Urge::at_start(feed)))).await {
            if let Err(error) = done {
                tracing::warn!(%error, "a refresh could not be stored");
            }
        }
    }

    /// Gives the time until the feed should be looked at again.
    pub async fn refresh_one(&self, feed: &Arc<Feed>, urge: Urge) -> Result<Duration> {
        let mut session = feed.session.lock().await;
        let standing = async || {
            let state = self.states().await?.of(feed).cloned().unwrap_or_default();
            let earliest =
                if urge == Urge::Now && state.source == feed.source { state.hold_until } else { state.due_at(feed) };
            Ok::<_, Error>((Duration::from_millis((earliest - now_millis()).max(0).unsigned_abs()), state))
        };
        let (wait, _) = standing().await?;
        if !wait.is_zero() {
            return Ok(wait);
        }
        let patience = if urge == Urge::Now { self.bounds.timeout } else { Duration::ZERO };
        let Some(lease) = Lease::take(&self.db, &feed.lease_name(), patience).await? else {
            return Ok(Duration::from_millis(500));
        };
        // Whoever held the lease may just have done the work.
        let (wait, state) = standing().await?;
        let mut meetings = vec![];
        if wait.is_zero() {
            let began = now_millis();
            match self.fetch_and_store(feed, &lease, &mut session, &state, began).await {
                Ok(concerned) => meetings = concerned,
                Err(error) => {
                    tracing::warn!(feed = feed.log_name(), %error, "refresh failed");
                    self.store_failure(feed, &lease, &state, began, &error).await?;
                }
            }
            background::release_memory();
        }
        lease.release().await;
        self.pass_on_all(&meetings).await;
        if let Err(error) = self.sweep().await {
            tracing::warn!(%error, "replaced events were not deleted; the next refresh tries again");
        }
        Ok(wait)
    }

    /// Gives the ids of the meetings that it bears on.
    pub async fn fetch_and_store(
        &self,
        feed: &Arc<Feed>,
        lease: &Lease,
        session: &mut fetch::Session,
        state: &State,
        began: i64,
    ) -> Result<Vec<i64>> {
        let staged = match self.plan(feed, lease, session, state).await? {
            Some(plan) => Some(self.stage(feed, lease, plan).await?),
            None => None,
        };
        let mut tx = self.db.write(&feed.id.to_string()).await?;
        let ensure = "INSERT INTO feeds (id, name) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET name = $2";
        sql(ensure).bind(feed.id).bind(feed.log_name()).run(&mut tx).await?;
        let succeeded = "UPDATE feeds SET source = $2, attempted_at = $3, refreshed_at = $3,
            failures = 0, hold_until = 0, error = NULL WHERE id = $1";
        sql(succeeded).bind_all([feed.id, feed.source, began]).run(&mut tx).await?;
        let changed = staged.as_ref().is_some_and(shelves::Staged::changes_events);
        feed.refresh_job(began + feed.interval.millis()).queue(&mut tx).await?;
        if changed {
            changes::look_again_soon(&mut tx, &TargetKind::Event.with_key(feed.id)).await?;
        }
        let mut meetings = vec![];
        if let Some(staged) = staged {
            meetings.clone_from(&staged.meetings);
            let news = staged.apply(&mut tx).await?;
            news::publish(&mut tx, news).await?;
        }
        if state.failures > 0 {
            inbox::withdraw(&mut tx, &trouble_with(feed.account_id())).await?;
        }
        tx.touch(Topic::Feeds).await?;
        lease.commit(tx).await?;
        tracing::info!(feed = feed.log_name(), changed, millis = now_millis() - began, "feed refreshed");
        Ok(meetings)
    }

    /// A first failure is tried again soon. Further ones back off, to an hour or the feed's interval if that is longer.
    async fn store_failure(&self, feed: &Feed, lease: &Lease, state: &State, began: i64, error: &Error) -> Result<()> {
        let interval = feed.interval.0;
        let failures = if state.source == feed.source { state.failures } else { 0 };
        let ceiling = interval.max(Duration::from_secs(3600).min(interval * 12));
        let wait =
            net::backoff(interval.min(Duration::from_secs(30)), failures.try_into().unwrap_or(u32::MAX), ceiling);
        let asked = error.retry_after.unwrap_or_default().min(net::LONGEST_ASKED_WAIT);
        let [next_at, hold_until] = [wait.max(asked), asked].map(|wait| now_millis() + wait.as_millis() as i64);
        let hint = if error.kind == Kind::Upstream && !asked.is_zero() { "; it asked us to wait" } else { "" };
        let failed = "INSERT INTO feeds (id, source, attempted_at, next_at, hold_until, failures, error, name)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (id) DO UPDATE
            SET source = $2, attempted_at = $3, next_at = $4, hold_until = $5, failures = $6, error = $7";
        let numbers = [feed.id, feed.source, began, next_at, hold_until, failures + 1];
        let mut tx = self.db.write(&feed.id.to_string()).await?;
        sql(failed).bind_all(numbers).bind(format!("{error}{hint}")).bind(feed.log_name()).run(&mut tx).await?;
        // One whose key is lost keeps its job's own time, at which that looks for the key.
        if !feed.is_locked() {
            feed.refresh_job(next_at).queue(&mut tx).await?;
        }
        if failures + 1 == LASTING_FAILURES {
            let owner = feed.settings.owner.as_deref().map_or(inbox::SERVICES.to_owned(), people::caller_name);
            let summary = format!("The calendar “{}” cannot be read, so it may be out of date: {error}", feed.name());
            let item = NewItem::new(&owner, Matter::problem(summary, "me/calendars"));
            inbox::post(&mut tx, vec![item.because(trouble_with(feed.account_id()))]).await?;
        }
        tx.touch(Topic::Feeds).await?;
        lease.commit(tx).await
    }

    /// Leaves the feed's whole account alone for as long as it has asked, in answer to something other than a refresh.
    pub async fn hold_off(&self, feed: &Feed, wait: Duration) -> Result<()> {
        let account_id = feed.account_id();
        let until = now_millis() + wait.min(net::LONGEST_ASKED_WAIT).as_millis() as i64;
        let mut tx = self.db.write(&feed.id.to_string()).await?;
        let hold =
            "UPDATE feeds SET hold_until = $2 WHERE id = $1 OR id IN (SELECT id FROM collections WHERE account = $1)";
        sql(hold).bind_all([account_id, until]).run(&mut tx).await?;
        tx.touch(Topic::Feeds).await?;
        tx.commit().await
    }

    /// Drops the events of calendars that people have removed, and of feeds that no process has refreshed for 30 days,
    /// or for one if their name now means another calendar.
    pub async fn forget_removed_feeds(&self) -> Result<()> {
        let select = sql("SELECT id, name, attempted_at FROM feeds WHERE id NOT IN (SELECT id FROM calendars)");
        let mut stored = select.all::<(i64, String, i64)>(&self.db).await?;
        // Read second, so that it has every feed that has just stored its first row.
        let roster = self.roster().await?;
        stored.retain(|(id, ..)| !roster.by_id.contains_key(id));
        for (id, name, attempted_at) in stored {
            let days = match self.configured.iter().find(|feed| feed.name() == name) {
                Some(_) => 1,
                None if name == Feed::personal_log_name(id) => 0,
                None => 30,
            };
            if attempted_at <= now_millis() - days * DAY * 1000 {
                self.forget(id).await?;
            }
        }
        // A feed that was removed in the middle of its first import has a shelf and no row.
        let known: Vec<i64> = roster.by_id.keys().copied().collect();
        let left =
            sql("SELECT filled_for FROM spare_shelves WHERE NOT filled_for = ANY($1) AND filled_for IS NOT NULL");
        for (id,) in left.bind(known).all::<(i64,)>(&self.db).await? {
            if let Some(lease) = Lease::take(&self.db, &Feed::lease_name_of(id), Duration::ZERO).await? {
                let mut tx = self.db.write(&id.to_string()).await?;
                shelves::abandon_filling(&mut tx, id).await?;
                lease.commit(tx).await?;
            }
        }
        self.sweep().await
    }

    pub async fn forget(&self, id: i64) -> Result<()> {
        let mut tx = self.db.write(&id.to_string()).await?;
        shelves::retire(&mut tx, id).await?;
        jobs::cancel(&mut tx, JobKind::Refresh, id).await?;
        for rows in ["objects WHERE feed", "feeds WHERE id"] {
            sql(format!("DELETE FROM {rows} = $1")).bind(id).run(&mut tx).await?;
        }
        inbox::withdraw(&mut tx, &trouble_with(id)).await?;
        if sql("DELETE FROM collections WHERE account = $1").bind(id).run(&mut tx).await? > 0 {
            tx.touch(Topic::Access).await?;
        }
        tx.touch(Topic::Feeds).await?;
        tx.commit().await?;
        self.sweep().await
    }
}
