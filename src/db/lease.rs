//! A lock across processes that frees itself when its holder dies.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::{Db, sql};
use crate::{error::Result, time::now_millis};

/// Shorter than a query's wait for a first refresh, so that a start after a crash still answers.
const LIFETIME_MILLIS: i64 = 4_000;
const HEARTBEAT: Duration = Duration::from_secs(1);

/// Releases of leases that were dropped, which closing the database waits for.
pub(super) static RELEASES: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

pub struct Lease {
    /// `None` when there is nothing to release.
    claim: Option<Claim>,
    heartbeat: Option<AbortOnDropHandle<()>>,
}

#[derive(Clone)]
struct Claim {
    db: Db,
    name: String,
    holder: String,
}

impl Claim {
    async fn take(&self) -> Result<bool> {
        let claim = "INSERT INTO leases (name, holder, expires_at) VALUES ($1, $2, $3)
                     ON CONFLICT (name) DO UPDATE SET holder = $2, expires_at = $3 WHERE leases.expires_at < $4";
        let now = now_millis();
        Ok(sql(claim).bind_all([&self.name, &self.holder]).bind_all([now + LIFETIME_MILLIS, now]).run(&self.db).await?
            == 1)
    }

    async fn keep(self) {
        loop {
            tokio::time::sleep(HEARTBEAT).await;
            let renew = sql("UPDATE leases SET expires_at = $3 WHERE name = $1 AND holder = $2")
                .bind_all([&self.name, &self.holder]);
            if let Err(error) = renew.bind(now_millis() + LIFETIME_MILLIS).run(&self.db).await {
                tracing::debug!(%error, "a lease was not renewed");
            }
        }
    }

    async fn release(self) {
        let release = sql("DELETE FROM leases WHERE name = $1 AND holder = $2").bind_all([&self.name, &self.holder]);
        if let Err(error) = release.run(&self.db).await {
            tracing::debug!(%error, "a lease is left to expire");
        }
    }
}

impl Lease {
    /// Takes the lease, waiting up to `patience` for its holder. `None` means that it is still held.
    pub async fn take(db: &Db, name: &str, patience: Duration) -> Result<Option<Self>> {
        let claim = Claim { db: db.clone(), name: name.to_owned(), holder: uuid::Uuid::new_v4().to_string() };
        // Made first: if this future is dropped half-way, the row may have been written all the same.
        let mut lease = Self { claim: Some(claim.clone()), heartbeat: None };
        let started = Instant::now();
        while !claim.take().await? {
            if started.elapsed() >= patience {
                lease.claim = None;
                return Ok(None);
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(20..100))).await;
        }
        lease.heartbeat = Some(AbortOnDropHandle::new(tokio::spawn(claim.keep())));
        Ok(Some(lease))
    }

    pub async fn release(mut self) {
        if let Some(claim) = self.claim.clone() {
            claim.release().await;
        }
        self.claim = None;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (Some(claim), Ok(runtime)) = (self.claim.take(), tokio::runtime::Handle::try_current()) {
            RELEASES.spawn_on(claim.release(), &runtime);
        }
    }
}
