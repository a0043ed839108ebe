//! A row of `meetings`, and the organizer's object behind it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    calendar::{
        CalendarStore, Feed,
        feeds::{Roster, SERVICES},
    },
    db::{Db, Tx, sql},
    error::Result,
    ical::write::{self, Object, Organizer, Setting},
    people::Directory,
    text,
    time::{self, now_millis},
};

#[derive(Clone, PartialEq, sqlx::FromRow)]
pub struct Meeting {
    pub id: i64,
    /// The owner of its calendar. It is empty for a team's calendar and for the services'.
    pub host: String,
    pub uid: String,
    organizer: String,
    has_our_uid: i64,
    pub feed: i64,
    #[sqlx(rename = "edition")]
    stored_edition: Option<String>,
    /// `None` once it is cancelled.
    #[sqlx(skip)]
    pub edition: Option<Edition>,
    ended_at: Option<i64>,
    has_lost_organizer: i64,
    last_edit: Option<String>,
}

/// A write to a meeting that has not been passed on yet. Its JSON is stored.
#[derive(Serialize, Deserialize)]
pub struct LastEdit {
    /// An email. It is empty for a service.
    pub by: String,
    /// Whether the dates that the meeting loses go on in another part of its series.
    pub is_divided: bool,
}

/// The organizer's object, with all that is needed to read it when her calendar is gone. Its JSON is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Edition {
    body: String,
    name: String,
    feed_zone: Option<String>,
    /// Whether its server writes to the guests.
    pub is_scheduled: bool,
    /// The address and the name that guests see as the organizer's, if not those in `body`.
    organizer: Option<(String, Option<String>)>,
    /// Where a part of a divided series has taken this over, the starts of the dates that stay in the other part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub staying: Vec<i64>,
}

impl Edition {
    fn new(feed: &Feed, name: &str, body: &str) -> Self {
        Self {
            body: body.to_owned(),
            name: name.to_owned(),
            feed_zone: feed.settings.timezone.as_ref().map(|zone| time::zone_name(zone).to_owned()),
            is_scheduled: feed.sends_mail(),
            organizer: None,
            staying: vec![],
        }
    }

    pub fn open(&self) -> Result<Option<Object>> {
        let feed_zone = self.feed_zone.as_deref().and_then(|name| time::zone(name).ok());
        Object::open(&self.body, &Setting { feed_zone, ..Setting::nobodys() })
    }
}

impl Meeting {
    pub fn host_of(feed: &Feed) -> &str {
        feed.settings.owner.as_deref().unwrap_or(SERVICES)
    }

    /// It does not depend on the calendar, so a meeting can be moved to another of its host's.
    pub fn id_of(feed: &Feed, uid: &str) -> i64 {
        text::fingerprint(format!("meeting of {}\n{uid}", Self::host_of(feed)))
    }

    pub async fn get(db: &Db, id: i64) -> Result<Option<Self>> {
        let mut found: Option<Self> = sql("SELECT * FROM meetings WHERE id = $1").bind(id).optional(db).await?;
        if let Some(meeting) = &mut found {
            meeting.edition = meeting.stored_edition.take().map(|json| serde_json::from_str(&json)).transpose()?;
        }
        Ok(found)
    }

    pub(super) async fn store(&self, tx: &mut Tx) -> Result<()> {
        let update = "UPDATE meetings SET feed = $2, has_lost_organizer = $3, ended_at = $4, edition = $5,
                      last_edit = NULLIF(last_edit, $6) WHERE id = $1";
        let update = sql(update).bind_all([self.id, self.feed, self.has_lost_organizer]).bind(self.ended_at);
        update
            .bind(&self.edition.as_ref().map(serde_json::to_string).transpose()?)
            .bind(&self.last_edit)
            .run(tx)
            .await
            .map(drop)
    }

    pub(super) fn has_an_untold_edit(&self) -> bool {
        self.last_edit.is_some()
    }

    /// A change that did not come through Almanac is taken for its organizer's.
    pub(super) fn last_edit(&self) -> LastEdit {
        let stored = self.last_edit.as_ref().and_then(|json| serde_json::from_str(json).ok());
        stored.unwrap_or_else(|| LastEdit { by: self.organizer().to_owned(), is_divided: false })
    }

    /// The email of the person whose meeting it is. It is empty for a service's.
    pub fn organizer(&self) -> &str {
        if self.host.is_empty() { &self.organizer } else { &self.host }
    }

    pub fn has_our_uid(&self) -> bool {
        self.has_our_uid == 1
    }

    /// The organizer's object. `None` once it is cancelled.
    pub fn open(&self) -> Result<Option<Object>> {
        self.edition.as_ref().map_or(Ok(None), Edition::open)
    }

    /// What the guest with this address gets of `object`, which is this meeting's.
    pub fn copy_for(&self, object: Option<&Object>, email: &str) -> Result<Option<Object>> {
        let named = self.edition.as_ref().and_then(|edition| edition.organizer.clone());
        let person = named.map(|(email, name)| write::Guest { email, name });
        let organizer = Organizer { person, has_left: self.has_lost_organizer == 1 };
        object.map_or(Ok(None), |object| object.copy_for(email, &organizer))
    }

    /// A person's own server may know her by any address, so guests are shown the one that Almanac knows.
    fn shown_organizer(&self, object: &Object, directory: &Directory) -> Option<(String, Option<String>)> {
        let email = self.organizer();
        let is_stated = object.series.details().filter_map(|it| it.organizer.as_ref()).any(|it| it.has_address(email));
        let name = directory.get(email).map(|person| person.profile.name.clone());
        (is_stated || !self.host.is_empty()).then(|| (email.to_owned(), name))
    }
}

impl CalendarStore {
    /// Brings `meeting` up to date with its calendar. Where that says nothing of it, guests keep what they have.
    pub(super) async fn read_source(&self, meeting: &mut Meeting, roster: &Roster, people: &Directory) -> Result<()> {
        meeting.has_lost_organizer = people.former(meeting.organizer()).is_some().into();
        let mut feeds: Vec<&Arc<Feed>> = roster.of(&meeting.host).iter().chain(&roster.configured).collect();
        feeds.retain(|feed| feed.can_host_meetings() && Meeting::host_of(feed) == meeting.host);
        feeds.sort_by_key(|feed| feed.id != meeting.feed);
        for feed in &feeds {
            let Some(stored) = self.objects_with_uid(feed, &meeting.uid).await?.pop() else { continue };
            let mut edition = Edition::new(feed, &stored.name, &stored.body);
            let Ok(object) = edition.open() else { return Ok(()) };
            let Some(object) = object else { continue };
            (meeting.feed, meeting.ended_at) = (feed.id, None);
            if meeting.edition.as_ref().is_none_or(|known| known.body != edition.body) {
                edition.organizer = meeting.shown_organizer(&object, people);
                meeting.edition = Some(edition);
            }
            return Ok(());
        }

        let Some(feed) = feeds.first().filter(|feed| feed.id == meeting.feed) else { return Ok(()) };
        let remains = match &meeting.edition {
            Some(edition) => self.object_named(feed, &edition.name).await?,
            None => None,
        };
        if !remains.is_some_and(|object| write::is_unreadable(&object.body)) {
            meeting.edition = None;
            meeting.ended_at.get_or_insert(now_millis());
        }
        Ok(())
    }

    /// Forgets the meetings that were cancelled before `millis`, unless a guest's calendar still has one to be hidden.
    pub async fn forget_old_meetings(&self, millis: i64) -> Result<()> {
        let old = "SELECT id FROM meetings WHERE ended_at < $1
                   AND NOT EXISTS (SELECT 1 FROM guests WHERE meeting = meetings.id AND held_in IS NOT NULL)";
        let ids: Vec<i64> = sql(old).bind(millis).all::<(i64,)>(&self.db).await?.into_iter().map(|(id,)| id).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let mut tx = self.db.write("meetings").await?;
        let links = "invitation_links WHERE guest IN (SELECT id FROM guests WHERE meeting = ANY($1))";
        for rows in [links, "guests WHERE meeting = ANY($1)", "meetings WHERE id = ANY($1)"] {
            sql(format!("DELETE FROM {rows}")).bind(ids.clone()).run(&mut tx).await?;
        }
        tx.commit().await
    }
}
