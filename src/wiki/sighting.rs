//! Whether DocMost shows a change of ours, for each kind of change.

use std::slice;

use super::{
    Page, Wiki,
    inverse::{Inverse, Rewrite, Showing, Spot, Transition},
};
use crate::error::{Kind, Result};

/// A page that shows our change.
pub struct Sighting {
    pub(super) page: Page,
    pub(super) warnings: Vec<String>,
    /// Why it shows only a part: the content without the title, or the new space without the new parent.
    pub(super) shortfall: Option<String>,
}

pub(super) enum Evidence {
    Shown(Sighting),
    /// With the page as it is, if there is one.
    Absent(Option<Page>),
}

impl Sighting {
    pub(super) fn whole(page: Page, warnings: Vec<String>) -> Self {
        Self { page, warnings, shortfall: None }
    }

    fn partial(page: Page, warnings: Vec<String>) -> Self {
        Self { page, warnings, shortfall: Some("DocMost did not take its last step".to_owned()) }
    }
}

/// `is_anothers` says that the page's last change may be somebody else's.
fn of_rewrite(rewrite: &mut Rewrite, page: Page, is_anothers: bool) -> Evidence {
    let has_the_title = rewrite.title.as_ref().is_none_or(|title| title.after == page.title);
    let Some(content) = &mut rewrite.content else {
        return if has_the_title {
            Evidence::Shown(Sighting::whole(page, vec![]))
        } else {
            Evidence::Absent(Some(page))
        };
    };
    let mut warnings = vec![];
    if let Some((writer, session)) = rewrite.writer.zip(page.session.as_ref()) {
        // A live document knows who has written to it, whatever has become of their words.
        if !session.has_edit_of(writer) {
            return Evidence::Absent(Some(page));
        }
    } else {
        let showing = content.showing_in(&page.doc);
        let was_made_by_another = showing.is_ours_alone() && is_anothers;
        if showing == Showing::Nothing || was_made_by_another {
            return Evidence::Absent(Some(page));
        }
        if showing.is_ours_alone() {
            content.after.clone_from(&page.doc);
        }
        rewrite.insertion = None;
        warnings.extend(showing.warning());
    }
    Evidence::Shown(if has_the_title { Sighting::whole(page, warnings) } else { Sighting::partial(page, warnings) })
}

fn of_move(places: &mut Transition<Spot>, page: Page) -> Evidence {
    let now = Spot::of(&page);
    if now.is_same_place(&places.after) {
        places.after = now;
        return Evidence::Shown(Sighting::whole(page, vec![]));
    }
    let is_halfway = now.space_id == places.after.space_id && now.space_id != places.before.space_id;
    if is_halfway { Evidence::Shown(Sighting::partial(page, vec![])) } else { Evidence::Absent(Some(page)) }
}

impl Wiki {
    /// Whether DocMost shows the change. If it does, `inverse` takes the form that DocMost gave it, and the index follows.
    /// Unless DocMost `is_answered` our request, the very change that we wanted is not ours if another user made it.
    pub(super) async fn evidence(&self, key: &str, inverse: &mut Inverse, is_answered: bool) -> Result<Evidence> {
        if let Inverse::Trash { sought: Some(_), .. } = inverse {
            return Ok(self.look_for_new_page(key, inverse).await?.map_or(Evidence::Absent(None), Evidence::Shown));
        }
        let page = self.as_edited(self.fetch(key).await?).await;
        let is_anothers = !is_answered && inverse.is_anothers(&page);
        Ok(match inverse {
            Inverse::Rewrite(rewrite) => {
                match (rewrite.writer.and(self.lag_of(&page)), of_rewrite(rewrite, page, is_anothers)) {
                    // It may be among what DocMost has not saved yet.
                    (Some(lag), Evidence::Absent(_)) => return Err(Kind::Upstream.error(lag)),
                    (_, evidence) => self.indexed(evidence).await,
                }
            }
            Inverse::Move(places) => self.indexed(of_move(places, page)).await,
            Inverse::Trash { keep_trashed, .. } if !page.trashed => {
                let warnings = self.finish_restoring(&page, keep_trashed).await?;
                Evidence::Shown(Sighting::whole(page, warnings))
            }
            Inverse::Restore { .. } if page.trashed && !is_anothers => {
                self.note(&[], slice::from_ref(&page.id)).await;
                Evidence::Shown(Sighting::whole(page, vec![]))
            }
            Inverse::Comment(remark) => match self.shows_remark(&page, remark).await? {
                true => Evidence::Shown(Sighting::whole(page, vec![])),
                false => Evidence::Absent(Some(page)),
            },
            Inverse::Trash { .. } | Inverse::Restore { .. } => Evidence::Absent(Some(page)),
        })
    }

    async fn indexed(&self, evidence: Evidence) -> Evidence {
        if let Evidence::Shown(sighting) = &evidence {
            self.note(slice::from_ref(&sighting.page), &[]).await;
        }
        evidence
    }
}
