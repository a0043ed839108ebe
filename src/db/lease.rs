//! A lock across processes that frees itself when its holder dies.

use std::time::{Duration, Instant};

use tokio_util::task::AbortOnDropHandle;

use super::{Db, sql};
use crate::{error::Result, time::now_millis};

const LIFETIME_MILLIS: i64 = 8_000;
const HEARTBEAT: Duration = Duration::from_secs(2);

pub struct Lease {
    /// Taken on release, so that dropping does not release twice.
    claim: Option<Claim>,
    _heartbeat: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Claim {
    db: Db,
    name: String,
    holder: String,
}

impl Claim {
    async fn extend(&self) -> Result<bool> {
        let claim = "INSERT INTO leases (name, holder, expires_at) VALUES ($1, $2, $3)
                     ON CONFLICT (name) DO UPDATE SET holder = $2, expires_at = $3
                     WHERE leases.holder = $2 OR leases.expires_at < $4";
        let now = now_millis();
        let query = sql(claim).bind(&self.name).bind(&self.holder).bind(now + LIFETIME_MILLIS).bind(now);
        Ok(query.run(&self.db).await? == 1)
    }

    async fn release(self) {
        let release = sql("DELETE FROM leases WHERE name = $1 AND holder = $2").bind(&self.name).bind(&self.holder);
        if let Err(error) = release.run(&self.db).await {
            tracing::debug!(%error, "a lease is left to expire");
        }
    }
}

impl Lease {
    /// Takes the lease, waiting up to `patience` for its holder. `None` means that it is still held.
    pub async fn take(db: &Db, name: &str, patience: Duration) -> Result<Option<Self>> {
        let claim = Claim { db: db.clone(), name: name.to_owned(), holder: uuid::Uuid::new_v4().to_string() };
        let started = Instant::now();
        while !claim.extend().await? {
            if started.elapsed() >= patience {
                return Ok(None);
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(20..100))).await;
        }
        let beating = claim.clone();
        let heartbeat = tokio::spawn(async move {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                if let Err(error) = beating.extend().await {
                    tracing::debug!(%error, "a lease was not renewed");
                }
            }
        });
        Ok(Some(Self { claim: Some(claim), _heartbeat: AbortOnDropHandle::new(heartbeat) }))
    }

    pub async fn release(mut self) {
        let claim = self.claim.take();
        drop(self);
        if let Some(claim) = claim {
            claim.release().await;
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let (Some(claim), Ok(runtime)) = (self.claim.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(claim.release());
        }
    }
}
