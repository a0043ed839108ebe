//! A colleague's answer to an invitation. It is drafted as an edit of their copy, and stored with the meeting.

use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::Map;

use super::{
    Occasion, Wishes,
    record::{Draft, ObjectWrite, Record},
};
use crate::{
    calendar::{CalendarView, Feed, meetings::Reply},
    changes::{Actor, Change},
    error::{Error, Kind, Result},
    ical::{Answers, write::Object},
    text::quote,
};

impl CalendarView {
    /// The viewer's calendar of invitations, if this update is an answer that belongs there.
    pub(super) async fn feed_to_answer_in(&self, occasion: &Occasion, wishes: &Wishes) -> Result<Option<Arc<Feed>>> {
        let guest = self.as_guest(&occasion.uid).await?;
        let Some(guest) = guest.filter(|guest| guest.is_on_the_list() && wishes.fields.response.is_some()) else {
            return Ok(None);
        };
        let named = occasion.feed.as_deref().map(|name| self.named("feed", name)).transpose()?;
        let is_another_event = named.is_some_and(|feed| !feed.is_invitations() && Some(feed.id) != guest.held_in);
        // An answer in their own calendar is read back from there, and its server may have to hear of it.
        let has_own_copy =
            !guest.is_behind && self.holder_for(&guest).is_some_and(|feed| feed.is_writable_by(&self.viewer));
        if is_another_event || has_own_copy {
            return Ok(None);
        }
        if wishes.changes_content() {
            return Err(Error::field(
                "response",
                "an answer to an invitation is a call of its own; leave the other fields out",
            ));
        }
        if occasion.scope == Some(super::Scope::Following) {
            return Err(Error::field("scope", "only its organizer can divide a meeting's series; use `this` or `all`"));
        }
        Ok(Some(self.invitations()))
    }

    fn open_copy(&self, feed: &Feed, body: Option<&String>, zone: &TimeZone) -> Result<Object> {
        let copy = body.map_or(Ok(None), |body| Object::open(body, &self.setting(feed, zone)))?;
        copy.ok_or_else(|| Kind::Conflict.error("you are no longer invited to this meeting, or it has been cancelled"))
    }

    /// Gives the id of the change.
    pub(super) async fn store_answer(
        &self,
        actor: &Actor,
        feed: &Feed,
        summary: String,
        record: &Record,
    ) -> Result<Option<i64>> {
        let copy =
            self.open_copy(feed, record.steps.first().and_then(|step| step.after.as_ref()), &self.viewer.zone)?;
        let guest = self.as_guest(&copy.series.uid).await?.ok_or_else(|| Error::internal("a copy has no guest"))?;
        let entry = record.entry(summary, feed)?.changing(["response"]);
        let answers = Answers::stated_in(&copy.series, self.owner());
        let reply = Reply { guest: guest.id, times: copy.times(), answers, logged: Some((actor, entry)) };
        self.store.pass_on_with(guest.meeting, Some(reply)).await
    }

    /// A new title or place does not stand in its way, as it would for any other undo.
    pub(super) async fn answer_reversal(&self, feed: &Feed, change: &Change, zone: &TimeZone) -> Result<Draft> {
        change.check_undoable()?;
        let done: Record = change.inverse(&self.store.db).await?;
        let step = done.steps.first().ok_or_else(|| Error::internal("an answer has no step"))?;
        let stored = self.store.object_named(feed, &step.name).await?;
        let now = self.open_copy(feed, stored.as_ref().map(|object| &object.body), zone)?;
        let (before, after) =
            (self.open_copy(feed, step.before.as_ref(), zone)?, self.open_copy(feed, step.after.as_ref(), zone)?);
        let answers_in = |copy: &Object| Answers::stated_in(&copy.series, self.owner());
        if (now.times(), answers_in(&now)) != (after.times(), answers_in(&after)) {
            let problem =
                format!("the meeting or your answer has changed since change {}, so nothing was undone", change.id);
            return Err(Kind::Conflict.error(problem));
        }
        let restored = now.with_answers(&[(self.owner(), &answers_in(&before))])?;
        let title = now.series.details().next().map(|details| details.title.clone()).unwrap_or_default();
        Ok(Draft {
            record: Record {
                steps: vec![ObjectWrite::new(step.name.clone(), stored, Some(restored))],
                warnings: vec![],
                ..done
            },
            verb: ["Take back", "Took back"],
            subject: format!("your answer to {}", quote(&title)),
            title,
            pinned: Map::new(),
        })
    }
}
