//! A person's changes to their own profile, which are logged and can be undone.

use serde::{Deserialize, Serialize};

use super::{People, Person, Profile, ProfileEdit, caller_name, commit, profile, unknown};
use crate::{
    changes::{Actor, Change, Inverse, NewChange, Preview, Reach, Readers, Side, TargetKind},
    db::sql,
    error::{Error, Kind, Result},
    jobs::{Job, JobKind, Party},
    news::{News, Thing, Verb},
    text, time,
};

pub enum ProfileRequest<'a> {
    Edit(ProfileEdit),
    Undo(&'a Change),
}

/// One change, as the log keeps it. Its JSON is a stored format.
#[derive(Serialize, Deserialize)]
struct Versions {
    before: Profile,
    after: Profile,
}

impl Inverse for Versions {
    fn from_states(_: &str, _: Option<&str>, _: Option<&str>) -> Result<Self> {
        Err(Error::internal("a change to a profile has no record"))
    }
}

/// Puts one field back if the change set it. Gives false if it has been set to something else since.
fn put_back<T: PartialEq + Clone>(field: &mut T, before: &T, after: &T) -> bool {
    if before != after && field == after {
        field.clone_from(before);
        return true;
    }
    before == after
}

impl Versions {
    fn undone_in(&self, mut now: Profile) -> Result<Profile> {
        let Self { before, after } = self;
        let is_whole = put_back(&mut now.name, &before.name, &after.name)
            && put_back(&mut now.timezone, &before.timezone, &after.timezone)
            && put_back(&mut now.hours, &before.hours, &after.hours)
            && put_back(&mut now.built_in_only, &before.built_in_only, &after.built_in_only)
            && put_back(&mut now.away_words, &before.away_words, &after.away_words)
            && put_back(&mut now.meeting_reminders, &before.meeting_reminders, &after.meeting_reminders)
            && put_back(&mut now.reminder_minutes, &before.reminder_minutes, &after.reminder_minutes);
        let problem = "your profile has changed since, and undoing would erase that; undo the later change first";
        if is_whole { Ok(now) } else { Err(Kind::Conflict.error(problem)) }
    }
}

impl People {
    fn fields(&self, profile: &Profile) -> [(&'static str, String); 9] {
        let zone = profile.timezone.as_deref().unwrap_or(time::zone_name(&self.zone));
        let [start, end] = profile.hours.edges();
        [
            ("name", profile.name.clone()),
            ("timezone", zone.to_owned()),
            ("work_start", start),
            ("work_end", end),
            ("work_days", profile.hours.day_names().join(", ")),
            ("built_in_only", profile.built_in_only.to_string()),
            ("away_words", profile.away_words.join(", ")),
            ("meeting_reminders", profile.meeting_reminders.to_string()),
            ("reminder_minutes", profile.reminder_minutes.to_string()),
        ]
    }

    fn sides(&self, versions: &Versions) -> [Side; 2] {
        [&versions.before, &versions.after].map(|profile| Side::of_fields(self.fields(profile)))
    }

    /// Such as `: timezone "UTC" became "Asia/Tokyo"`.
    fn differences(&self, versions: &Versions) -> String {
        let pairs = self.fields(&versions.before).into_iter().zip(self.fields(&versions.after));
        // A part of a value, such as two of five working days, would be taken for the whole.
        let changed = pairs
            .filter(|(before, after)| before != after)
            .map(|((name, old), (_, new))| format!("{name} {} became {}", text::quote(&old), text::quote(&new)));
        text::non_empty(&changed.collect::<Vec<_>>().join("; ")).map(|all| format!(": {all}")).unwrap_or_default()
    }

    async fn plan(&self, before: Profile, request: &ProfileRequest<'_>) -> Result<Versions> {
        let after = match request {
            ProfileRequest::Edit(edit) => edit.apply(before.clone())?,
            ProfileRequest::Undo(change) => {
                change.check_undoable()?;
                change.inverse::<Versions>(&self.db).await?.undone_in(before.clone())?
            }
        };
        Ok(Versions { before, after })
    }

    pub async fn preview_profile(&self, person: &Person, request: &ProfileRequest<'_>) -> Result<Preview> {
        let versions = self.plan(person.profile.clone(), request).await?;
        let summary = format!("Update your profile{}", self.differences(&versions));
        let reach = Reach::to("your profile", Readers::Everyone).with_cautions(["It changes your profile.".to_owned()]);
        Ok(Preview::new(summary, Some(&person.profile.name)).comparing(&self.sides(&versions)).reaching(reach))
    }

    /// Gives the id of the change, unless nothing changed.
    pub async fn change_profile(
        &self,
        actor: &Actor,
        email: &str,
        request: &ProfileRequest<'_>,
    ) -> Result<Option<i64>> {
        let mut tx = self.db.write("people").await?;
        let versions = self.plan(profile(&mut tx, email).await?.ok_or_else(|| unknown(email))?, request).await?;
        if versions.before == versions.after {
            actor.needs_no_entry();
            return Ok(None);
        }
        let update = sql("UPDATE people SET profile = $2 WHERE email = $1");
        update.bind_all([email, &serde_json::to_string(&versions.after)?]).run(&mut tx).await?;
        let summary = format!("Updated your profile{}", self.differences(&versions));
        let pairs = self.fields(&versions.before).into_iter().zip(self.fields(&versions.after));
        let changed = pairs.filter(|(before, after)| before != after).map(|((name, _), _)| name);
        let news = News::new(Thing::Profile, Verb::Updated, email).of([caller_name(email)]).changing(changed);
        let entry =
            NewChange::undoable(summary, TargetKind::Profile.with_key(email), &versions)?.changing(&news.fields);
        let id = actor.record(&mut tx, entry.with_news(vec![news])).await?;
        if versions.before.meeting_reminders != versions.after.meeting_reminders {
            let name = caller_name(email);
            Job::new(JobKind::Alarms, &name, Party::new(&name, None), time::now_millis()).queue(&mut tx).await?;
        }
        commit(tx).await.map(|()| Some(id))
    }

    /// A profile before and after `change`.
    pub async fn sides_of(&self, change: &Change) -> Result<[Side; 2]> {
        Ok(self.sides(&change.inverse(&self.db).await?))
    }
}
