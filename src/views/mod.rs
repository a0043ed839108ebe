//! Everything that one caller may see and do, and nothing else.
//!
//! A tool gets a [`Views`] and never the stores or the database, so it cannot forget a check: each view here is
//! already bound to the caller.

mod audience;
mod checkboxes;
mod history;
mod inbox;
mod routines;
mod wording;

use std::sync::Arc;

pub use audience::{Audience, Origin};
pub use checkboxes::{Checkboxes, Ticked, Todo, Todos};
pub use history::History;
pub use inbox::{Inbox, Shown};
use jiff::tz::TimeZone;
pub use routines::Routines;
pub use wording::Entry;

use crate::{
    calendar::{Absence, CalendarView},
    changes::{Actor, Preview},
    config::Limits,
    docmost::Native,
    error::{Kind, Result},
    people::{Directory, Person, ProfileRequest, Viewer},
    services::Services,
    tasks::{Task, Tasks},
    time::{self, Stretch, When},
    wiki::Wiki,
};

pub struct Views {
    services: Arc<Services>,
    caller_name: String,
    pub viewer: Viewer,
    /// The caller's zone.
    pub zone: TimeZone,
    pub calendar: CalendarView,
    pub tasks: Tasks,
}

impl Views {
    pub async fn open(services: &Arc<Services>, caller_name: &str) -> Result<Self> {
        let viewer = services.viewer(caller_name).await?;
        let calendar = services.calendars.view(viewer.clone()).await?;
        Ok(Self::new(services, caller_name, viewer, calendar))
    }

    /// For a call that looks at no calendar, and so need not ask the database which there are.
    pub async fn without_calendars(services: &Arc<Services>, caller_name: &str) -> Result<Self> {
        let viewer = services.viewer(caller_name).await?;
        let calendar = services.calendars.empty_view(viewer.clone());
        Ok(Self::new(services, caller_name, viewer, calendar))
    }

    fn new(services: &Arc<Services>, caller_name: &str, viewer: Viewer, calendar: CalendarView) -> Self {
        Self {
            calendar,
            tasks: Tasks::new(services.db.clone(), viewer.clone(), services.zone.clone()),
            zone: viewer.zone.clone(),
            caller_name: caller_name.to_owned(),
            services: services.clone(),
            viewer,
        }
    }

    /// The zone that a `timezone` argument names, else the caller's.
    pub fn zone(&self, name: Option<&str>) -> Result<TimeZone> {
        time::zone_argument(name, &self.zone)
    }

    /// The address at which people reach Almanac.
    pub fn public_url(&self) -> String {
        self.services.public_url()
    }

    pub fn limits(&self) -> &Limits {
        &self.services.config.limits
    }

    /// Whether a result may carry what another tool gives, which it may not when that tool is turned off.
    pub fn may_show(&self, tool: &str) -> bool {
        self.services.config.tools.is_on(tool)
    }

    /// Whether the server has a wiki at all.
    pub fn has_wiki(&self) -> bool {
        self.services.wikis.is_some()
    }

    pub fn wiki(&self) -> Result<Arc<Wiki>> {
        self.services.wiki(&self.viewer)
    }

    /// DocMost's own MCP server, which acts as the configured account and so is for services alone.
    pub fn native(&self) -> Option<&Native> {
        self.services.wikis.as_ref().filter(|_| self.viewer.person.is_none())?.native.as_ref()
    }

    pub fn checkboxes(&self) -> Checkboxes<'_> {
        Checkboxes::new(self)
    }

    pub fn history(&self) -> History<'_> {
        History(self)
    }

    pub fn inbox(&self) -> Inbox<'_> {
        Inbox::new(self)
    }

    pub fn routines(&self) -> Routines<'_> {
        Routines(self)
    }

    /// Under which name the caller's inbox, channels and routines are stored.
    pub fn recipient(&self) -> &str {
        crate::inbox::recipient(&self.caller_name)
    }

    /// Names, zones and working hours are open to every caller.
    pub async fn directory(&self) -> Result<Arc<Directory>> {
        self.services.directory().await
    }

    /// The person whom the argument `field` names.
    pub async fn person(&self, field: &str, name: &str) -> Result<Arc<Person>> {
        self.directory().await?.named(field, name, &self.viewer)
    }

    /// Each person's absences that overlap `time`. They come from calendars, so there are none where those are turned off.
    pub async fn absences(&self, people: &[Arc<Person>], time: Stretch) -> Result<Vec<Vec<Absence>>> {
        if self.may_show("list_events") {
            self.calendar.absences(people, time).await
        } else {
            Ok(vec![vec![]; people.len()])
        }
    }

    /// Warns on each of `tasks` that falls due while the person who has it is away.
    pub async fn warn_of_absences(&self, tasks: &mut [Task]) -> Result<()> {
        let directory = self.directory().await?;
        for task in tasks {
            let Some((person, due)) = task.deadline().and_then(|(email, due)| Some((directory.get(email)?, due)))
            else {
                continue;
            };
            let time = match due {
                When::At(instant) => (instant, instant + 1),
                When::Day(day) => person.working_time(day),
            };
            let absences = self.absences(std::slice::from_ref(person), time).await?;
            if let Some(absence) = absences.iter().flatten().find(|absence| absence.covers(time)) {
                task.warnings.push(format!("it falls due while {} is away, on {}", person.email, absence.when));
            }
        }
        Ok(())
    }

    pub fn me(&self) -> Result<&Arc<Person>> {
        self.viewer.person.as_ref().ok_or_else(|| Kind::Forbidden.error("this caller is a service, and not a person"))
    }

    /// Gives the caller as they now are, and the id of the change if there was one.
    pub async fn change_me(&self, actor: &Actor, request: &ProfileRequest<'_>) -> Result<(Arc<Person>, Option<i64>)> {
        let email = &self.me()?.email;
        let change_id = self.services.people.change_profile(actor, email, request).await?;
        Ok((self.person("me", email).await?, change_id))
    }

    pub async fn preview_me(&self, request: &ProfileRequest<'_>) -> Result<Preview> {
        self.services.people.preview_profile(self.me()?, request).await
    }
}
