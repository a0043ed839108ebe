//! What a page does with an inbox and its routines, beyond their tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::route::Call;
use crate::{
    access::Scope,
    delivery::Section,
    error::{Kind, Result},
    reaching::routines::Runner,
    tools::Routine,
    views::Entry,
};

/// Read one item, with its details line by line.
#[derive(Deserialize, JsonSchema)]
pub struct Show {
    id: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct Item {
    #[serde(flatten)]
    entry: Entry,
    sections: Vec<Section>,
}

pub async fn show(call: Call, Show { id }: Show) -> Result<Item> {
    let shown = call.inbox().get(id).await?;
    Ok(Item { entry: shown.entry, sections: shown.sections })
}

/// Mark items in your inbox as read.
#[derive(Deserialize, JsonSchema)]
pub struct MarkRead {
    /// Default: all.
    ids: Option<Vec<i64>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Marked {
    /// How many were unread.
    marked: u64,
}

/// It changes nothing that anybody else sees, so it is not logged, and works on a read-only server.
pub async fn mark_read(call: Call, MarkRead { ids }: MarkRead) -> Result<Marked> {
    if call.caller.scope == Scope::Read {
        return Err(Kind::Forbidden.error("this changes your inbox, and this token is read-only"));
    }
    Ok(Marked { marked: call.inbox().mark_read(ids).await? })
}

/// Run one of your routines now. It answers once the result is in your inbox.
#[derive(Deserialize, JsonSchema)]
pub struct RunRoutine {
    name: String,
}

pub async fn run_routine(call: Call, RunRoutine { name }: RunRoutine) -> Result<Routine> {
    call.app.throttle.chats.count(&call.caller.name)?;
    let runner = Runner::new(call.app.registry.clone(), call.app.agent.clone());
    Ok(Routine::new(Box::pin(runner.run_now(&call, &name)).await?, &call.zone))
}
