//! Takes guests along when the organizer divides a series in her own calendar app.

use super::{guest::Guest, invitation::Invitation, meeting::Meeting};
use crate::{
    calendar::{CalendarStore, Feed},
    db::sql,
    error::Result,
    ical::write::Object,
    time::DAY,
};

/// How far from the cut the other part may begin.
const NEAR: i64 = 31 * DAY;

impl CalendarStore {
    /// The invitation to what has been cut off `meeting`, whose object was `earlier` and is now `kept`.
    pub(super) async fn other_part(
        &self,
        feed: &Feed,
        meeting: &Meeting,
        earlier: &Object,
        kept: &Object,
    ) -> Result<Option<Invitation>> {
        let Some(cut) = kept.first_cut_from(earlier) else { return Ok(None) };
        let mut guests = Guest::all_of(&self.db, meeting.id).await?;
        guests.retain(Guest::is_on_the_list);
        let nearby = "
            SELECT objects.body FROM series JOIN objects ON objects.series = series.id AND objects.feed = $1
            WHERE shelf = (SELECT shelf FROM feeds WHERE id = $1) AND last_at >= $2 AND first_at <= $3
            ORDER BY first_at, series.id";
        for (body,) in sql(nearby).bind_all([feed.id, cut - NEAR, cut + NEAR]).all::<(String,)>(&self.db).await? {
            let Ok(Some(part)) = kept.reopen(&body) else { continue };
            let mut listed = part.series.details().flat_map(|details| details.emails());
            let lists_a_guest = listed.any(|email| guests.iter().any(|guest| guest.email == email));
            if !lists_a_guest || !part.is_other_part_of(kept, cut) {
                continue;
            }
            let mut invitation = Invitation::new(feed, &part.series.uid, meeting.organizer(), false);
            if Meeting::get(&self.db, invitation.meeting).await?.is_none() {
                invitation.take_over(meeting.clone(), guests, Some(kept));
                return Ok(Some(invitation));
            }
        }
        Ok(None)
    }
}
