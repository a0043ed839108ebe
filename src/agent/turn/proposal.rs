//! The writes of a step, as they are put to the user.
//!
//! The decision may come days later. So whatever a call leaves to the moment that it runs is fixed here, and an
//! approved step runs only if each call would still make the change that was shown.

use super::{Turn, calls::Checked, caution::Exposure};
use crate::{
    agent::messages::Proposal,
    changes::Preview,
    error::{Kind, Result},
};

/// The fingerprint of a call that cannot run until an earlier one of its step has.
const DEPENDENT: &str = "dependent";

impl Turn {
    pub(super) async fn preview(&self, checked: &Checked) -> Result<Preview> {
        let (tool, arguments) = checked.ready.clone()?;
        self.agent.registry.preview(&self.caller, &tool, arguments.into()).await
    }

    /// Proposes each write among `calls`. One that is bound to fail gets its error instead, and is a write no more.
    pub(super) async fn propose(&self, calls: &mut [Checked], exposure: &mut Option<Exposure>) -> Vec<Proposal> {
        let mut proposals = Vec::<Proposal>::new();
        for checked in calls.iter_mut().filter(|checked| checked.is_write()) {
            let (preview, fingerprint) = match self.preview(checked).await {
                Ok(preview) => (preview.clone(), preview.fingerprint()),
                Err(error) if !proposals.is_empty() && depends_on_state(error.kind) => {
                    let summary = format!("It fails unless the calls before it change this: {error}");
                    (Preview::new(summary, None), DEPENDENT.to_owned())
                }
                Err(error) => {
                    checked.ready = Err(error);
                    continue;
                }
            };
            let reasons = self.reasons(checked, exposure).await;
            let Ok((tool, arguments)) = &mut checked.ready else { continue };
            arguments.extend(preview.pinned.clone());
            proposals.push(Proposal {
                id: checked.call.id.clone(),
                tool: tool.name.clone(),
                arguments: arguments.clone(),
                reasons,
                target: preview.target.clone(),
                preview: Some(preview),
                fingerprint: Some(fingerprint),
            });
        }
        proposals
    }

    /// Turns every write among `calls` into an error if any would now do something other than was approved.
    pub(super) async fn hold_to_what_was_shown(&self, calls: &mut [Checked], approved: &[Proposal]) {
        let mut objection = None;
        for checked in calls.iter() {
            let proposal = approved.iter().find(|proposal| proposal.id == checked.call.id);
            let Some(shown) = proposal.and_then(|proposal| proposal.fingerprint.as_deref()) else { continue };
            let cause = match self.preview(checked).await {
                Ok(preview) if preview.fingerprint() == shown => continue,
                Err(error) if shown == DEPENDENT && depends_on_state(error.kind) => continue,
                Ok(_) => "its target has changed since it was shown".to_owned(),
                Err(error) => error.message,
            };
            objection = Some(format!("no write of this step was run, because of {}: {cause}", checked.call.name));
            break;
        }
        let Some(objection) = objection else { return };
        for checked in calls.iter_mut().filter(|checked| checked.is_write()) {
            checked.ready = Err(Kind::Conflict.error(&objection));
        }
    }
}

/// Whether an earlier write could take the cause of such an error away.
fn depends_on_state(kind: Kind) -> bool {
    matches!(kind, Kind::NotFound | Kind::Invalid | Kind::Conflict)
}
