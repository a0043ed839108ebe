//! Runs the jobs that are due. A lease lets one process at a time run each, and frees it if that process dies.
//!
//! So a job that was cut short runs again, and must be safe to repeat.

use std::{
    collections::HashMap,
    panic::AssertUnwindSafe,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::{FutureExt, future::OptionFuture};
use tokio::task::{AbortHandle, JoinSet};

use super::{Job, JobKind, Jobs};
use crate::{
    db::{Lease, sql},
    error::{Error, Result},
    net,
    time::now_millis,
};

/// How often the runner looks for jobs that other processes have queued.
const POLL: Duration = Duration::from_secs(1);

/// With more jobs than this under way, the runner does not list them all again whenever one ends.
const A_CROWD: usize = 100;

/// The waits after a job has failed double from the first to the longest.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// What is to become of a job that has run.
pub enum Next {
    Done,
    After(Duration),
    /// In seconds since 1970.
    At(i64),
}

/// What jobs do.
pub trait Work: Send + Sync + 'static {
    /// Queues the jobs that this process's settings call for. The runner calls it before each look.
    fn plan(&self) -> impl Future<Output = Result<()>> + Send;

    /// Processes with different settings can share a database, so each takes only the jobs that pass this test.
    fn known(&self) -> impl Future<Output = Result<impl Fn(&Job) -> bool + Send>> + Send;

    /// After an error it is run again, each time later, and not before the error's `retry_after`.
    fn run(&self, job: &Job) -> impl Future<Output = Result<Next>> + Send;

    /// The longest wait after a failure, for a job that must not wait as long as others.
    fn longest_wait(&self, _job: &Job) -> Option<Duration> {
        None
    }
}

/// The jobs that this process runs, or that wait for their turn in it.
#[derive(Default)]
struct Running {
    tasks: JoinSet<()>,
    by_name: HashMap<(JobKind, String), AbortHandle>,
}

struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn millis(wait: Duration) -> i64 {
    wait.as_millis().try_into().unwrap_or(i64::MAX / 2)
}

impl Jobs {
    /// Runs jobs until it is dropped, which stops them too.
    pub async fn run(self: &Arc<Self>, work: Arc<impl Work>) {
        let _stopped = SetOnDrop(&self.has_stopped);
        let mut running = Running::default();
        loop {
            while running.tasks.try_join_next().is_some() {}
            running.by_name.retain(|_, task| !task.is_finished());
            if let Err(error) = work.plan().await {
                tracing::debug!(%error, "jobs were not planned");
            }
            let pause = self.start_due(&work, &mut running).await.unwrap_or_else(|error| {
                tracing::debug!(%error, "the jobs were not listed");
                POLL
            });
            tokio::select! {
                () = tokio::time::sleep(pause) => {}
                () = self.wake.notified() => {}
                Some(_) = running.tasks.join_next(), if running.by_name.len() <= A_CROWD => {}
            }
        }
    }

    /// Gives the time until it should look again.
    async fn start_due(self: &Arc<Self>, work: &Arc<impl Work>, running: &mut Running) -> Result<Duration> {
        let (now, mut pause) = (now_millis(), POLL);
        // Briefings take turns one by one, so while a crowd of them waits here, listing them all again gains nothing.
        let briefings = running.by_name.keys().filter(|(kind, _)| *kind == JobKind::Briefing).count();
        let left_out = (briefings > A_CROWD).then_some(<&str>::from(JobKind::Briefing));
        let soon = sql("SELECT * FROM jobs WHERE due_at <= $1").bind(now + millis(POLL));
        let soon = soon.push_some("AND kind <> $?", left_out).then("ORDER BY due_at").all::<Job>(&self.db).await?;
        if soon.is_empty() {
            return Ok(pause);
        }
        let is_known = work.known().await?;
        for job in soon {
            let name = (job.kind, job.subject.clone());
            if running.by_name.contains_key(&name) || !is_known(&job) {
                continue;
            }
            if job.due_at > now {
                pause = pause.min(Duration::from_millis((job.due_at - now).unsigned_abs()));
                continue;
            }
            let (jobs, work) = (self.clone(), work.clone());
            let task = running.tasks.spawn(async move {
                let _turn = jobs.shares.turn(job.pool(), &job.party).await;
                let pace = job.pool().pace().map(tokio::time::sleep);
                if let Err(error) = Box::pin(jobs.attempt(&*work, &job)).await {
                    tracing::warn!(kind = <&str>::from(job.kind), %error, "a job's run could not be stored");
                    tokio::time::sleep(POLL).await;
                }
                OptionFuture::from(pace).await;
            });
            running.by_name.insert(name, task);
        }
        Ok(pause)
    }

    async fn attempt(&self, work: &impl Work, listed: &Job) -> Result<()> {
        let kind: &str = listed.kind.into();
        let name = format!("job:{kind}:{}", listed.subject);
        let Some(lease) = Lease::take(&self.db, &name, Duration::ZERO).await? else {
            tokio::time::sleep(POLL).await;
            return Ok(());
        };
        // Whoever held the lease may just have done the work.
        let still_due = sql("SELECT * FROM jobs WHERE kind = $1 AND subject = $2 AND due_at <= $3");
        let still_due = still_due.bind_all([kind, &listed.subject]).bind(now_millis());
        let Some(job) = still_due.optional::<Job>(&self.db).await? else {
            lease.release().await;
            return Ok(());
        };
        let outcome = AssertUnwindSafe(work.run(&job)).catch_unwind().await;
        let outcome = outcome.unwrap_or_else(|_| Err(Error::internal(format!("a {kind} job panicked"))));
        self.store(&job, lease, outcome, work.longest_wait(&job).unwrap_or(LONGEST_WAIT)).await
    }

    async fn store(&self, job: &Job, lease: Lease, outcome: Result<Next>, longest_wait: Duration) -> Result<()> {
        let kind: &str = job.kind.into();
        let after = |wait: Duration| Some(now_millis() + millis(wait));
        let (due_at, failures, error) = match outcome {
            Ok(Next::Done) => (None, 0, None),
            Ok(Next::After(wait)) => (after(wait), 0, None),
            Ok(Next::At(seconds)) => (Some(seconds * 1000), 0, None),
            Err(error) => {
                tracing::warn!(kind, subject = job.subject, %error, "a job failed");
                let usual = net::backoff(FIRST_WAIT, job.failures.try_into().unwrap_or(u32::MAX), longest_wait);
                let asked = error.retry_after.unwrap_or_default().min(net::LONGEST_ASKED_WAIT);
                (after(usual.max(asked)), job.failures + 1, Some(error.message))
            }
        };
        let statement = match due_at {
            Some(due_at) if job.ends_at.is_none_or(|end| due_at <= end) => {
                let put_off = job.own_row("UPDATE jobs SET due_at = $4, failures = $5, error = $6");
                put_off.bind_all([due_at, failures]).bind(&error)
            }
            Some(_) => {
                tracing::warn!(kind, subject = job.subject, "a job has reached its end, and is given up");
                job.own_row("DELETE FROM jobs")
            }
            None => job.own_row("DELETE FROM jobs"),
        };
        let mut tx = self.db.write("jobs").await?;
        statement.run(&mut tx).await?;
        lease.commit_and_release(tx).await
    }
}
