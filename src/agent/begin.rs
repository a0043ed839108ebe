//! From a request to a turn that is ready to run.

use std::{sync::Arc, time::Duration};

use tokio::sync::mpsc::UnboundedSender;

use super::{
    log::{self, Log},
    messages::{ChatRequest, Event, Terms},
    output::OutputSchema,
    setup::Agent,
    turn::Turn,
};
use crate::{
    access::Scope,
    db::Lease,
    error::{Error, Kind, Result},
    registry::Caller,
};

impl Agent {
    /// Checks a request, claims its conversation and stores the question. With `events`, the turn reports as it goes.
    pub async fn begin(
        self: &Arc<Self>,
        caller: &Caller,
        mut request: ChatRequest,
        events: Option<UnboundedSender<Event>>,
    ) -> Result<Turn> {
        self.model()?;
        let db = &self.registry.services.db;
        let has_message = request.message.as_ref().is_some_and(|message| !message.trim().is_empty());
        match (has_message, request.approve, &request.conversation_id) {
            (false, None, _) => return Err(Error::field("message", "give a question, or `approve` for a paused turn")),
            (_, Some(_), None) => return Err(Error::field("conversation_id", "is needed with `approve`")),
            (true, Some(_), _) => {
                return Err(Error::field(
                    "approve",
                    "send it without a `message`; a new message declines the waiting calls",
                ));
            }
            _ => {}
        }
        let mut schema = request.terms.output_schema.as_ref().map(OutputSchema::new).transpose()?;
        self.check_tools(caller, &request).await?;
        let claim = async |id: &str| {
            let lease = Lease::take(db, &log::lease_name(&caller.name, id), Duration::from_secs(10)).await?;
            lease
                .ok_or_else(|| Kind::Conflict.error("this conversation is in the middle of a turn; wait for it to end"))
        };
        let (lease, mut log) = match &request.conversation_id {
            Some(id) => (claim(id).await?, Log::load(db, &caller.name, id).await?),
            None => {
                let log = Log::new(&caller.name);
                (claim(&log.id).await?, log)
            }
        };
        log.check_open_to(caller)?;
        if request.approve.is_some()
            && log.awaited().is_none_or(|awaited| request.approval_id.as_ref().is_some_and(|id| *id != awaited.id))
        {
            return Err(
                Kind::Conflict.error("`approve`: that approval is not waiting; it may have been decided already")
            );
        }
        request.terms = terms(&request, log.terms())?;
        if schema.is_none() {
            schema = request.terms.output_schema.as_ref().map(OutputSchema::new).transpose()?;
        }
        log.routine.clone_from(&request.routine);
        let mut turn = Turn::new(self.clone(), caller, request, schema, log, lease, events);
        turn.open().await?;
        Ok(turn)
    }

    /// A script that names a tool counts on it, so one that the turn could not have is refused.
    async fn check_tools(&self, caller: &Caller, request: &ChatRequest) -> Result<()> {
        let mut caller = caller.clone();
        if request.read_only {
            caller.scope = Scope::Read;
        }
        for name in request.terms.tools.iter().flatten() {
            self.registry.find(&caller, name).await.map_err(|error| Error::field("tools", error))?;
        }
        Ok(())
    }
}

/// A conversation stays as careful as it was last asked to be. A decision goes on with all the terms of its turn.
fn terms(request: &ChatRequest, earlier: Terms) -> Result<Terms> {
    let (own, approval) = (&request.terms, request.terms.approval.or(earlier.approval));
    if request.approve.is_none() {
        return Ok(Terms { approval, ..own.clone() });
    }
    let differing = [
        ("tools", own.tools.is_some() && own.tools != earlier.tools),
        ("output_schema", own.output_schema.is_some() && own.output_schema != earlier.output_schema),
    ];
    match differing.into_iter().find(|(_, differs)| *differs) {
        Some((field, _)) => Err(Error::field(field, "a paused turn keeps what it was asked with; leave it out")),
        None => Ok(Terms { approval, ..earlier }),
    }
}
