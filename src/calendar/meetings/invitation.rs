//! The act of inviting: whom a write names, and how each of them is to hear of it.

use serde::{Deserialize, Serialize};

use super::{
    guest::{Guest, Standing, TAKEN_OVER},
    meeting::{Edition, LastEdit, Meeting},
    passing,
};
use crate::{
    calendar::{CalendarStore, CalendarView, Feed, feeds::Roster},
    db::{Query, sql},
    error::{Kind, Result},
    ical::write::Object,
    people::Directory,
    time::{DAY, now_millis},
};

/// What a write to an event means for its meeting. It is a part of the change's record, and is stored with the word
/// that the change has taken effect, so a write that failed invites nobody.
#[derive(Clone, Serialize, Deserialize)]
pub struct Invitation {
    pub meeting: i64,
    host: String,
    pub uid: String,
    organizer: String,
    /// The email of whoever writes, which in a team's calendar need not be its organizer. It is empty for a service.
    #[serde(default)]
    editor: Option<String>,
    feed: i64,
    has_our_uid: bool,
    /// For the later part of a divided series, the series that its guests have answered.
    edition: Option<Edition>,
    /// Those who are named in it for the first time.
    guests: Vec<(String, Standing)>,
}

impl Invitation {
    /// One that names nobody yet. `has_our_uid` says that Almanac chose the uid.
    pub fn new(feed: &Feed, uid: &str, organizer: &str, has_our_uid: bool) -> Self {
        Self {
            meeting: Meeting::id_of(feed, uid),
            host: Meeting::host_of(feed).to_owned(),
            uid: uid.to_owned(),
            organizer: organizer.to_owned(),
            editor: Some(organizer.to_owned()),
            feed: feed.id,
            has_our_uid,
            edition: None,
            guests: vec![],
        }
    }

    pub fn has_new_guests(&self) -> bool {
        !self.guests.is_empty()
    }

    pub fn names(&self, email: &str) -> bool {
        self.guests.iter().any(|(named, _)| named == email)
    }

    pub fn name(&mut self, email: &str) {
        if !self.names(email) {
            self.guests.push((email.to_owned(), Standing::default()));
        }
    }

    /// Makes it the later part of a series, whose `guests` go on with their answers. `kept` is the other part.
    pub fn take_over(&mut self, series: Meeting, guests: Vec<Guest>, kept: Option<&Object>) {
        (self.organizer, self.edition) = (series.organizer().to_owned(), series.edition);
        if let Some((edition, kept)) = self.edition.as_mut().zip(kept) {
            edition.staying = kept.series.sample().iter().map(|occurrence| occurrence.span.start).collect();
        }
        for Guest { email, standing, .. } in guests.into_iter().filter(Guest::is_on_the_list) {
            // No copy has this version, so they count as on the list, and are sent the new series.
            let standing = Standing { version: TAKEN_OVER, answers: standing.answers, ..Standing::default() };
            self.guests.push((email, standing));
        }
    }

    /// The statement that tells the next pass whose act it is passing on.
    pub fn noting_its_editor(&self, is_divided: bool) -> Result<Query> {
        let edit = LastEdit { by: self.editor.clone().unwrap_or_else(|| self.organizer.clone()), is_divided };
        Ok(sql("UPDATE meetings SET last_edit = $2 WHERE id = $1")
            .bind(self.meeting)
            .bind(serde_json::to_string(&edit)?))
    }

    /// They are safe to repeat.
    pub fn statements(&self) -> Result<Vec<Query>> {
        let insert = "INSERT INTO meetings (id, feed, has_our_uid, host, uid, organizer, edition)
                      VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
        let insert = sql(insert).bind_all([self.meeting, self.feed]).bind(self.has_our_uid);
        let edition = self.edition.as_ref().map(serde_json::to_string).transpose()?;
        let mut statements = vec![insert.bind_all([&self.host, &self.uid, &self.organizer]).bind(&edition)];
        for (email, standing) in &self.guests {
            let insert =
                "INSERT INTO guests (id, meeting, email, standing) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
            let insert = sql(insert).bind_all([Guest::id_of(email, &self.uid), self.meeting]);
            statements.push(insert.bind(email).bind(serde_json::to_string(standing)?));
        }
        statements.push(passing::job(self.meeting).queuing());
        Ok(statements)
    }
}

impl CalendarStore {
    /// Whether Almanac mails this address about a meeting of `organizer`'s whose server does not. A colleague gets mail
    /// only as the way into a calendar that we can read and not write.
    pub(in crate::calendar) fn mails(&self, email: &str, organizer: &str, roster: &Roster, people: &Directory) -> bool {
        let needs_mail = match people.get(email) {
            Some(person) => !person.profile.built_in_only && roster.can_only_read_for(email),
            None => people.former(email).is_none(),
        };
        // Outlook deletes an invitation whose organizer is its recipient.
        self.mailer.is_some() && needs_mail && email != organizer
    }
}

impl CalendarView {
    /// Refuses if mail to these addresses would pass the viewer's daily limit. With `counts`, they count towards it.
    pub(in crate::calendar) async fn check_outside_limit(&self, emails: &[String], counts: bool) -> Result<()> {
        let (most, now) = (self.store.limits.outside_guests_per_day, now_millis());
        if most == 0 || emails.is_empty() {
            return Ok(());
        }
        let mut tx = self.store.db.write(&format!("recipients of {}", self.owner())).await?;
        let forget = sql("DELETE FROM outside_recipients WHERE sender = $1 AND named_at <= $2");
        forget.bind(self.owner()).bind(now - DAY * 1000).run(&mut tx).await?;
        let count = || sql("SELECT COUNT(*) FROM outside_recipients WHERE sender = $1").bind(self.owner());
        let (so_far,): (i64,) = count().one(&mut tx).await?;
        for email in emails {
            let insert =
                "INSERT INTO outside_recipients (sender, email, named_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            sql(insert).bind_all([self.owner(), email]).bind(now).run(&mut tx).await?;
        }
        let (in_all,): (i64,) = count().one(&mut tx).await?;
        if in_all > so_far && in_all > most as i64 {
            return Err(Kind::RateLimited.error(format!(
                "nothing was written: it would mail {} more addresses outside the team, after {so_far} in the last 24 \
                 hours, and the limit is {most} (`limits.outside_guests_per_day`)",
                in_all - so_far
            )));
        }
        if counts { tx.commit().await } else { Ok(()) }
    }
}
