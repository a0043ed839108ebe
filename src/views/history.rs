//! The change log as one caller sees it: the changes to things that they can see.

use std::{collections::HashMap, time::Duration};

use super::Views;
use crate::{
    access::{OWNER, tokens},
    changes::{self, Actor, Change, Circle, Filter, Preview, TargetKind},
    error::{Kind, Result},
    people, wiki,
};

/// How long a caller waits for open outcomes to be looked at.
const SETTLE_PATIENCE: Duration = Duration::from_secs(3);

/// How long an undo waits for a change that is still being made.
const UNDO_PATIENCE: Duration = Duration::from_secs(30);

/// The most entries that one call looks through for those that its caller may see.
const MOST_SCANNED: usize = 1000;

const OUT_OF_REACH: &str = "what they changed has since been hidden from you or removed";

pub struct History<'a>(pub(super) &'a Views);

pub struct Listing {
    pub changes: Vec<Change>,
    /// The id to go on from.
    pub next: Option<i64>,
    pub warnings: Vec<String>,
}

/// What DocMost said of each page and space during one call. Once it has failed, it is not asked again.
#[derive(Default)]
struct Verdicts {
    known: HashMap<Place, bool>,
    has_failed: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Place {
    Page(String),
    Space(String),
}

impl History<'_> {
    async fn may_see(&self, change: &Change, verdicts: &mut Verdicts) -> Result<bool> {
        let views = self.0;
        let is_own = change.actor == views.caller_name;
        let is_service = views.viewer.person.is_none();
        match change.kind() {
            Some(TargetKind::Task) => views.tasks.may_see(change).await,
            Some(TargetKind::Event) => Ok(is_own || views.calendar.may_see(change)),
            // All services are one DocMost account.
            Some(TargetKind::Page) if is_service && self.is_ours(change) => Ok(true),
            Some(TargetKind::Page) if is_own && wiki::is_unborn(change.key()) => Ok(true),
            Some(TargetKind::Page) => {
                // What a page said before it was moved here is not for its new readers.
                let may_have_seen = match change.circle() {
                    _ if is_own => true,
                    Circle::Anybody => true,
                    Circle::Author => false,
                    Circle::Space(id) => self.may_open(Place::Space(id.to_owned()), verdicts).await == Some(true),
                };
                Ok(may_have_seen
                    && self.may_open(Place::Page(change.key().to_owned()), verdicts).await.unwrap_or(is_own))
            }
            Some(TargetKind::Profile) | None => Ok(self.is_ours(change)),
        }
    }

    /// `None` when DocMost cannot be asked.
    async fn may_open(&self, place: Place, verdicts: &mut Verdicts) -> Option<bool> {
        if let Some(known) = verdicts.known.get(&place) {
            return Some(*known);
        }
        let wiki = self.0.wiki().ok().filter(|_| !verdicts.has_failed)?;
        let ask = async {
            match &place {
                Place::Page(key) => wiki.may_open(key).await,
                Place::Space(id) => wiki.is_member_of(id).await,
            }
        };
        let verdict = tokio::time::timeout(SETTLE_PATIENCE, ask).await.ok().and_then(Result::ok);
        verdicts.has_failed = verdict.is_none();
        verdicts.known.insert(place, verdict?);
        verdict
    }

    /// Whether the caller made it. All services count as one.
    fn is_ours(&self, change: &Change) -> bool {
        people::email_of(&change.actor) == self.0.viewer.email()
    }

    /// Settles those of the caller's own changes that can be settled soon. Other people's are left to their jobs.
    async fn settle_own(&self) -> Result<()> {
        let services = &self.0.services;
        let mut open = changes::unsettled(&services.db, None).await?;
        open.retain(|change| self.is_ours(change));
        let settle = async {
            for change in open {
                if let Err(error) = services.settle(&change, Duration::ZERO).await {
                    tracing::debug!(%error, change = change.id, "a change's outcome is still unknown");
                }
            }
        };
        let _ = tokio::time::timeout(SETTLE_PATIENCE, settle).await;
        Ok(())
    }

    /// From beyond the id `last`.
    pub async fn list(&self, filter: &Filter, mut last: Option<i64>, limit: usize) -> Result<Listing> {
        self.settle_own().await?;
        let (mut listing, mut verdicts) =
            (Listing { changes: vec![], next: None, warnings: vec![] }, Verdicts::default());
        let batch = (limit + 1).max(100);
        'scan: for _ in 0..MOST_SCANNED.div_ceil(batch) {
            let found = filter.list(&self.0.services.db, last, batch).await?;
            last = found.get(batch - 1).map(|last| last.id);
            listing.next = last;
            for change in found {
                if !filter.takes(&change) || !self.may_see(&change, &mut verdicts).await? {
                    continue;
                }
                if listing.changes.len() == limit {
                    listing.next = Some(if filter.after.is_some() { change.id - 1 } else { change.id + 1 });
                    break 'scan;
                }
                listing.changes.push(change);
            }
            if last.is_none() {
                break;
            }
        }
        let warning =
            "DocMost cannot be asked which pages you may see, so other people's changes to pages are left out";
        listing.warnings.extend(verdicts.has_failed.then(|| warning.to_owned()));
        Ok(listing)
    }

    /// Whether a service goes by this name in the log, or could.
    pub async fn knows_service(&self, name: &str) -> Result<bool> {
        let tokens = tokens::list(&self.0.services.db).await?;
        Ok(name == OWNER || tokens.iter().any(|token| token.person.is_none() && token.name == name))
    }

    async fn visible(&self, id: i64) -> Result<Change> {
        let change = changes::get(&self.0.services.db, id).await?;
        if self.may_see(&change, &mut Verdicts::default()).await? { Ok(change) } else { Err(changes::unknown(id)) }
    }

    /// What change `id` did, in the form in which a preview shows what one would do.
    pub async fn show(&self, id: i64) -> Result<Preview> {
        let (db, change) = (&self.0.services.db, self.visible(id).await?);
        let sides = match change.kind() {
            Some(TargetKind::Task) => self.0.tasks.sides_of(&change).await,
            Some(TargetKind::Event) => self.0.calendar.sides_of(&change).await,
            Some(TargetKind::Page) => wiki::sides_of(db, &change).await,
            Some(TargetKind::Profile) => self.0.services.people.sides_of(&change).await,
            None => Ok(Default::default()),
        };
        let sides = match sides {
            // A change that failed keeps no record.
            Err(error) if error.kind == Kind::NotFound => Default::default(),
            sides => sides?,
        };
        Ok(Preview::new(change.summary, None).comparing(&sides))
    }

    /// What the actor means by `undo`, with a warning if later changes of theirs have gone out of their reach.
    async fn last_in_reach(&self, actor: &Actor) -> Result<(Change, Option<String>)> {
        let (db, mut verdicts) = (&self.0.services.db, Verdicts::default());
        let mut next = Some(changes::last_of(db, actor).await?);
        for passed_over in 0..MOST_SCANNED {
            let Some(change) = next else { break };
            // To take back an earlier change in its place would surprise somebody who has just made a mistake.
            if passed_over == 0 && !change.is_open_to(self.0.viewer.email())? {
                return Err(Kind::Conflict.error(
                    "your last change gave a private task away, so only its new people can change it back; to undo an \
                     earlier change, name its `change_id`",
                ));
            }
            let is_gone = change.kind() == Some(TargetKind::Event) && !self.0.calendar.may_see(&change);
            if !is_gone && self.may_see(&change, &mut verdicts).await? {
                let warning =
                    format!("this is not your last change: {passed_over} after it cannot be undone, as {OUT_OF_REACH}");
                return Ok((change, (passed_over > 0).then_some(warning)));
            }
            next = changes::last_standing(db, actor, Some(change.id)).await?;
        }
        Err(Kind::NotFound.error(format!("`change_id`: none of your last changes can be undone, as {OUT_OF_REACH}")))
    }

    /// Change `id`, or else what the actor means by `undo`, with its outcome settled if that can be, and any warning.
    /// One that the caller may not see is reported exactly as one that does not exist.
    pub async fn to_undo(&self, id: Option<i64>, actor: &Actor) -> Result<(Change, Option<String>)> {
        let services = &self.0.services;
        let (change, warning) = match id {
            Some(id) => (self.visible(id).await?, None),
            None => self.last_in_reach(actor).await?,
        };
        if !change.is_open() {
            return Ok((change, warning));
        }
        services.settle(&change, UNDO_PATIENCE).await?;
        Ok((changes::get(&services.db, change.id).await?, warning))
    }

    pub async fn mark_told(&self, actor: &Actor, change: &Change) -> Result<()> {
        changes::mark_told(&self.0.services.db, actor, change.id).await
    }
}
