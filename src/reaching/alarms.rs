//! Reminds a person of their meetings.
//!
//! Their job is due at the next reminder, or when their calendars or their profile last changed. So whatever has rung
//! since it fell due is owed, however long no daemon ran, and nothing from before that is.

use std::{sync::Arc, time::Duration};

use crate::{
    error::{Kind, Result},
    inbox::{self, Matter, NewItem},
    jobs::{Job, Next},
    people::MeetingReminders,
    services::Services,
    text,
    time::{self, DAY},
    views::Views,
};

/// How far ahead one run looks.
const HORIZON: i64 = DAY;

pub async fn ring(services: &Arc<Services>, job: &Job) -> Result<Next> {
    let views = match Views::open(services, &job.subject).await {
        // They may be taken back, with their profile as it was.
        Err(error) if error.kind == Kind::Unauthorized => return Ok(Next::After(Duration::from_secs(3600))),
        views => views?,
    };
    let profile = &views.me()?.profile;
    if profile.meeting_reminders == MeetingReminders::Off {
        return Ok(Next::Done);
    }
    // A failure puts the job off, so it no longer says since when it has been due.
    let since = job.due_at / 1000 - if job.failures > 0 { DAY } else { 0 };
    let now = time::now_seconds();
    let (mut items, mut next) = (vec![], now + HORIZON);
    for event in views.calendar.ringing(profile, next).await? {
        next = event.times.iter().copied().filter(|at| *at > now).fold(next, i64::min);
        if let Some(at) = event.times.into_iter().rfind(|at| (since..=now).contains(at)) {
            let gist = event.gist;
            let cause = format!(
                "event {} at {at}",
                text::fingerprint(format!("{} {} {}", gist.uid, gist.span.start, gist.title))
            );
            items.push(NewItem::new(&job.subject, Matter::MeetingReminder { gist, at }).because(cause));
        }
    }
    inbox::post_alone(&services.db, items).await?;
    Ok(Next::At(next))
}
