//! Moving a page to another parent or space.

use std::{sync::Arc, time::Duration};

use super::{
    Page, Saved, Wiki, every,
    inverse::{Inverse, Spot, Transition},
    read::Place,
};
use crate::{
    changes::{Actor, Lock, Preview, Reach},
    db::Lease,
    error::{Error, Kind, Result},
    text::quote,
};

const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// The lengths that DocMost takes for a position.
const POSITION_LENGTHS: std::ops::RangeInclusive<usize> = 5..=12;

/// A fractional index key after `last`: its first digit that can grow does, and a random tail keeps it unique.
fn position_after(last: Option<&str>) -> String {
    let last = last.filter(|key| key.is_ascii() && key.len() >= 2).unwrap_or("a0").as_bytes();
    let grows_at = (1..last.len().min(8)).find(|at| last[*at] != b'z').unwrap_or(last.len().min(8) - 1);
    let grown = DIGITS.iter().find(|digit| **digit > last[grows_at]).unwrap_or(&b'z');
    // A key may not end in 0.
    let tail = std::iter::repeat_with(|| &DIGITS[fastrand::usize(1..DIGITS.len())]).take(4);
    last[..grows_at].iter().chain([grown]).chain(tail).map(|byte| char::from(*byte)).collect()
}

/// A move that has been checked.
pub(super) struct Move {
    step: Transition<Spot>,
    /// Such as `under "Handbook" in the space "people"`.
    whither: String,
    /// The ids of the pages that change their space with it.
    followers: Vec<String>,
    warnings: Vec<String>,
}

impl Move {
    pub(super) fn preview(self, page: &Page) -> Preview {
        let summary = match self.step.before.is_same_place(&self.step.after) {
            true => format!("Leave page {} where it is", quote(&page.title)),
            false => format!("Move page {} {}", quote(&page.title), self.whither),
        };
        let mut preview = Preview::new(summary, Some(&page.title));
        preview.warnings = self.warnings;
        // A parent in the same space can do so too, by its restrictions or its public link.
        preview.reaching(Reach::wordless().with_cautions(["Moving a page can change who reads it.".to_owned()]))
    }
}

impl Wiki {
    /// `position` is the one that it had there before, if it is going back.
    pub(super) async fn plan_move(&self, page: &Page, place: Place, position: Option<String>) -> Result<Move> {
        let (title, parent_id) = (quote(&page.title), place.parent.as_ref().map(|parent| parent.id.clone()));
        if let Some(id) = &parent_id
            && (*id == page.id || self.client.ancestors(id).await?.iter().any(|above| above.id == page.id))
        {
            return Err(Error::field("parent_page_id", format!("{title} cannot go under itself or a page under it")));
        }
        let (mut followers, mut warnings) = (vec![], vec![]);
        if place.space_id != page.space_id {
            let descendants = self.descendants(page).await?;
            if self.hides_descendants(page, &descendants).await? {
                return Err(Kind::Forbidden.error(format!(
                    "{title} has restricted pages under it that this account cannot see, and DocMost would leave \
                     them behind with no parent; ask someone who can see them to move it"
                )));
            }
            followers = descendants.into_iter().map(|(id, _)| id).collect();
            warnings.extend(self.change_of_readers(page, &place, followers.len()).await);
        }
        let is_restricted = page.is_restricted || place.parent.as_ref().is_some_and(|parent| parent.is_restricted);
        if is_restricted && parent_id != page.parent_id {
            warnings.push("this may change who can read it, since it or its new parent is restricted".to_owned());
        }
        let position = match position.filter(|key| POSITION_LENGTHS.contains(&key.len())) {
            Some(earlier) => earlier,
            None => {
                let siblings = self.all_children(&place.space_id, parent_id.as_deref()).await?;
                position_after(siblings.iter().filter_map(|sibling| sibling.position.as_deref()).max())
            }
        };
        let spot =
            place.parent.map_or("to the top of".to_owned(), |parent| format!("under {} in", quote(&parent.title)));
        let after = Spot { space_id: place.space_id, parent_id, position: Some(position) };
        let whither = format!("{spot} the space {}", quote(&place.space_slug));
        Ok(Move { step: Transition { before: Spot::of(page), after }, whither, followers, warnings })
    }

    /// Who gains and who loses by a move to another space. `None` when both have the same members.
    async fn change_of_readers(&self, page: &Page, place: &Place, followers: usize) -> Option<String> {
        let members =
            |space_id| every(move |cursor| async move { self.client.space_members(space_id, cursor.as_deref()).await });
        let what = if followers == 0 { "it".to_owned() } else { format!("it and the {followers} under it") };
        let Ok((old, new)) = tokio::try_join!(members(&page.space_id), members(&place.space_id)) else {
            return Some(format!("this may change who can read {what}; DocMost did not say who is in the two spaces"));
        };
        let mut effects = vec![];
        for (these, those, label) in [(&new, &old, "Let in"), (&old, &new, "Shut out, unless in a group there")] {
            let only_here = these.iter().filter(|member| those.iter().all(|other| other.id != member.id));
            let names: Vec<&str> = only_here.map(|member| member.name.as_deref().unwrap_or("unnamed")).collect();
            let listed = crate::text::clip(&names.join(", "), 300);
            effects.extend((!names.is_empty()).then(|| format!("{label}: {listed}")));
        }
        (!effects.is_empty()).then(|| format!("this changes who can read {what}. {}", effects.join(". ")))
    }

    /// With neither a space nor a parent, it goes to the top of its own space.
    async fn requested_move(&self, page: &Page, space: Option<&str>, parent: Option<&str>) -> Result<Move> {
        let space = space.or(parent.is_none().then_some(&page.space_id));
        self.plan_move(page, self.place(space, parent).await?, None).await
    }

    pub async fn preview_move(&self, reference: &str, space: Option<&str>, parent: Option<&str>) -> Result<Preview> {
        let page = self.untrashed("page_id", reference).await?;
        Ok(self.requested_move(&page, space, parent).await?.preview(&page))
    }

    pub async fn move_page(
        &self,
        actor: &Actor,
        reference: &str,
        space: Option<&str>,
        parent: Option<&str>,
    ) -> Result<Saved> {
        let id = &self.untrashed("page_id", reference).await?.id;
        let carry = |lock: Arc<Lock>| async move {
            let page = self.untrashed("page_id", id).await?;
            self.send_move(actor, &lock, &page, self.requested_move(&page, space, parent).await?).await
        };
        self.locked(actor, id, carry).await
    }

    pub(super) async fn send_move(&self, actor: &Actor, lock: &Lock, page: &Page, planned: Move) -> Result<Saved> {
        let Move { step, whither, followers, warnings } = planned;
        if step.before.is_same_place(&step.after) {
            actor.needs_no_entry();
            return Ok(self.saved(page.clone(), None, vec![]));
        }
        // Two moves at once could put each page under the other, which DocMost would allow, and lose both.
        let turn = Lease::take(&self.db, "page-moves", Duration::from_secs(30)).await?;
        let turn = turn.ok_or_else(|| Kind::Conflict.error("another page is being moved; try again"))?;
        let Spot { space_id, parent_id, position } = &step.after;
        let send = async {
            if let Some(parent) = parent_id {
                // Nothing has been sent yet, so an outage here leaves no doubt.
                let above = self.client.ancestors(parent).await.map_err(|it| Kind::Unavailable.error(it.message))?;
                if above.iter().any(|ancestor| ancestor.id == page.id) {
                    return Err(Kind::Conflict.error("the new parent has just been moved under this page"));
                }
            }
            let changes_space = *space_id != page.space_id;
            if changes_space {
                self.client.move_to_space(&page.id, space_id).await?;
            }
            let placed =
                self.client.move_under(&page.id, parent_id.as_deref(), position.as_deref().unwrap_or_default());
            placed.await.map(|()| None).map_err(|error| if changes_space { error.unsure() } else { error })
        };
        // Whoever can open the page can read this, so it does not name the place that the page has left.
        let summary = format!("Moved page {} {whither}", quote(&page.title));
        let saved = self.carry_out(actor, lock, summary, Inverse::Move(step.clone()), send).await;
        turn.release().await;
        let mut saved = saved?;
        saved.warnings.extend(warnings);
        if let Some(index) = self.index.as_ref().filter(|_| !followers.is_empty())
            && let Err(error) = self.reindex(index, followers).await
        {
            tracing::warn!(%error, "moved pages were not indexed");
        }
        Ok(saved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hundred_positions_each_follow_the_last_and_fit() {
        let mut last = position_after(None);
        for _ in 0..100 {
            let next = position_after(Some(&last));
            assert!(next > last && POSITION_LENGTHS.contains(&next.len()) && !next.ends_with('0'), "{last} {next}");
            last = next;
        }
    }
}
