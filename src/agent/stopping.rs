//! Stopping a turn from another request, which may have reached another replica.
//!
//! The wish to stop is a lease, since every replica sees one and a crash cannot leave it behind.

use std::time::Duration;

use super::{
    conversations::{Paging, Transcript},
    log,
    setup::Agent,
};
use crate::{db::Lease, error::Result, registry::Caller};

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// How long a stop waits for the turn to end. A write that has begun can take longer, and the turn ends after it.
const PATIENCE: Duration = Duration::from_secs(10);

fn wish_name(owner: &str, id: &str) -> String {
    format!("stop:{}", log::lease_name(owner, id))
}

impl Agent {
    /// Stops the conversation's turn, if one is under way, and gives the conversation as it then stands.
    pub async fn stop(&self, caller: &Caller, id: &str) -> Result<Transcript> {
        let db = &self.registry.services.db;
        log::Log::load(db, &caller.name, id).await?.check_open_to(caller)?;
        if let Some(wish) = Lease::take(db, &wish_name(&caller.name, id), PATIENCE).await? {
            let turn_ends = async {
                while Lease::is_held(db, &log::lease_name(&caller.name, id)).await.unwrap_or(true) {
                    tokio::time::sleep(LOOK_EVERY).await;
                }
            };
            let _ = tokio::time::timeout(PATIENCE, turn_ends).await;
            wish.release().await;
        }
        self.transcript(caller, id, Paging::default()).await
    }

    /// Ends when [`Self::stop`] is called for the conversation.
    pub async fn stop_wished(&self, owner: &str, id: &str) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if Lease::is_held(&self.registry.services.db, &wish_name(owner, id)).await.unwrap_or(false) {
                return;
            }
        }
    }
}
