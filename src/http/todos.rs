//! Ticking a checkbox by its id. A model does that with `docmost_update_page`, having read the page.

use schemars::JsonSchema;
use serde::Deserialize;

use super::route::Call;
use crate::{error::Result, views::Ticked};

/// Tick or untick a checkbox in the wiki. Its task follows, if it has one.
#[derive(Deserialize, JsonSchema)]
pub struct Tick {
    todo_id: String,
    done: bool,
}

pub async fn tick(call: Call, Tick { todo_id, done }: Tick) -> Result<Ticked> {
    call.checkboxes().tick(&call.actor, &todo_id, done).await
}
