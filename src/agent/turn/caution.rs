//! Which writes wait for approval, and why. Code decides that, and the model has no say.

use serde_json::Value;

use super::{Turn, calls::Checked};
use crate::{
    agent::{
        answer::{Given, texts_in},
        messages::Proposal,
        reading,
    },
    changes::Preview,
    config::ApprovalPolicy,
    error::Result,
    registry::{Effect, Trait},
    text,
    views::Audience,
};

/// The most reasons on one call, which may change a hundred tasks.
const MOST_REASONS: usize = 5;

/// What the model had read when it made a step's calls.
pub(super) struct Exposure {
    audience: Audience,
    given: Given,
}

impl Exposure {
    /// Whoever opens the page or the event would send an address in it out, be it the caller.
    fn way_out(&self, arguments: &Value) -> Option<String> {
        let texts = texts_in(arguments);
        if let Some(address) = texts.iter().find_map(|text| self.given.outside_image_in(text)) {
            return Some(format!("It holds the image {}, which would be fetched from outside.", text::quote(&address)));
        }
        let address = text::quote(&texts.iter().find_map(|text| self.given.stranger_in(text))?);
        Some(format!("It holds the address {address}, which came neither from you nor from what was read."))
    }

    async fn reasons(&mut self, arguments: &Value, preview: &Preview) -> Vec<String> {
        let mut reasons = Vec::from_iter(self.audience.objection(&preview.reach).await);
        if !self.audience.has_read_nothing() {
            reasons.extend(self.way_out(arguments));
        }
        reasons.extend_from_slice(&preview.reach.cautions);
        reasons
    }
}

impl Turn {
    pub(super) fn policy(&self) -> ApprovalPolicy {
        // A script that asks for no pauses gets none from a setting that it does not know of.
        let usual = match self.request.allow_destructive {
            true => ApprovalPolicy::Destructive,
            false => self.services().config.chat.approval,
        };
        self.request.terms.approval.unwrap_or(usual)
    }

    pub(super) fn is_careful(&self) -> bool {
        self.policy() >= ApprovalPolicy::Careful
    }

    /// `None` where it does not matter.
    pub(super) async fn exposure(&self, calls: &[Checked]) -> Result<Option<Exposure>> {
        if !self.is_careful() || !calls.iter().any(Checked::is_write) {
            return Ok(None);
        }
        let (registry, seen) = (&self.agent.registry, self.log.before_last_step());
        let views = registry.views(&self.caller).await?;
        let origins = reading::origins(seen, registry, views.native().is_some());
        Ok(Some(Exposure {
            audience: Audience::new(views, origins),
            given: Given::new(seen, &self.services().config.docmost),
        }))
    }

    pub(super) async fn needs_approval(&self, calls: &[Checked], exposure: &mut Option<Exposure>) -> bool {
        for checked in calls {
            if !self.reasons(checked, exposure).await.is_empty() {
                return true;
            }
        }
        false
    }

    /// Whether a write would now reach further than its card said, as when a colleague has made its task public.
    pub(super) async fn has_new_reasons(
        &self,
        calls: &[Checked],
        approved: &[Proposal],
        exposure: &mut Option<Exposure>,
    ) -> bool {
        if exposure.is_none() {
            return false;
        }
        for checked in calls {
            let shown = approved.iter().filter(|it| it.id == checked.call.id).flat_map(|it| &it.reasons);
            let shown: Vec<&String> = shown.collect();
            if self.reasons(checked, exposure).await.iter().any(|reason| !shown.contains(&reason)) {
                return true;
            }
        }
        false
    }

    /// Why the call must wait, as things stand now. One that may run has no reason.
    pub(super) async fn reasons(&self, checked: &Checked, exposure: &mut Option<Exposure>) -> Vec<String> {
        let Some((tool, arguments)) = checked.ready.as_ref().ok().filter(|_| checked.is_write()) else { return vec![] };
        let asks_as_usual = !self.request.allow_destructive;
        let watches_mail = asks_as_usual && tool.has(Trait::MaySendMail);
        let mut reasons = vec![];
        if exposure.is_some() || watches_mail {
            // A preview that fails does not show that the call would be harmless.
            let Ok(preview) = self.preview(checked).await else {
                return vec!["What it would do cannot be worked out ahead.".to_owned()];
            };
            if let Some(exposure) = exposure {
                reasons = exposure.reasons(&arguments.clone().into(), &preview).await;
            }
            reasons.extend((watches_mail && preview.sends_mail).then(|| "It sends mail.".to_owned()));
        }
        if tool.has(Trait::Schedules) {
            reasons
                .push("A routine runs while nobody is watching, so setting one always waits for approval.".to_owned());
        }
        if reasons.is_empty() && asks_as_usual && tool.effect == Effect::Destructive {
            reasons.push("Edits, deletions and undos always wait for approval.".to_owned());
        }
        if reasons.is_empty() && self.policy() == ApprovalPolicy::EveryWrite {
            reasons.push("Every change in this chat waits for approval.".to_owned());
        }
        if reasons.len() > MOST_REASONS {
            let more = reasons.split_off(MOST_REASONS - 1).len();
            reasons.push(format!("There are {more} more reasons like these."));
        }
        reasons
    }
}
