//! Everybody, and finding one of them by what a caller calls them.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::{Person, Profile, Viewer};
use crate::{
    db::{Db, sql},
    error::{Error, Result},
    text::{self, quote},
    time,
};

/// Each list is in order of email.
pub struct Directory {
    present: Vec<Arc<Person>>,
    /// Those who have been removed, whose tasks are still here.
    former: Vec<Arc<Person>>,
    /// The server's zone.
    pub usual_zone: TimeZone,
}

fn with_email<'a>(people: &'a [Arc<Person>], email: &str) -> Option<&'a Arc<Person>> {
    people.binary_search_by(|person| person.email.as_str().cmp(email)).ok().map(|at| &people[at])
}

impl Directory {
    pub(super) async fn load(db: &Db, usual_zone: &TimeZone) -> Result<Self> {
        type Row = (String, String, Option<String>, Option<String>, Option<i64>);
        let mut rows: Vec<Row> =
            sql("SELECT email, profile, docmost_user, docmost_secret, removed_at FROM people").all(db).await?;
        rows.sort();
        let (mut present, mut former) = (vec![], vec![]);
        for (email, profile, user_id, sealed, removed_at) in rows {
            let profile: Profile = serde_json::from_str(&profile)?;
            let zone = time::zone_argument(profile.timezone.as_deref(), usual_zone).unwrap_or(usual_zone.clone());
            let list = if removed_at.is_none() { &mut present } else { &mut former };
            list.push(Arc::new(Person { email, profile, zone, wiki_account: user_id.zip(sealed) }));
        }
        Ok(Self { present, former, usual_zone: usual_zone.clone() })
    }

    pub fn all(&self) -> &[Arc<Person>] {
        &self.present
    }

    pub fn get(&self, email: &str) -> Option<&Arc<Person>> {
        with_email(&self.present, email)
    }

    /// The person who has linked the DocMost user with this id.
    pub fn with_wiki_account(&self, user_id: &str) -> Option<&Arc<Person>> {
        self.present.iter().find(|person| person.wiki_account.as_ref().is_some_and(|(id, _)| id == user_id))
    }

    pub fn former(&self, email: &str) -> Option<&Arc<Person>> {
        with_email(&self.former, email)
    }

    /// What colleagues call whoever has this email. Any other name is given back.
    pub fn name_of<'a>(&'a self, email: &'a str) -> &'a str {
        self.get(email).or(self.former(email)).map_or(email, |person| &person.profile.name)
    }

    /// Like [`Self::named`], but where nobody present fits, somebody who has left may.
    pub fn named_or_former(&self, field: &str, name: &str, viewer: &Viewer) -> Result<Arc<Person>> {
        let former = if fitting(&self.present, name).is_empty() { fitting(&self.former, name) } else { vec![] };
        if former.is_empty() { self.named(field, name, viewer) } else { only_one(&former, field, name) }
    }

    /// The person whom the argument `field` names: by email, as `me`, or by words of their name that fit nobody else.
    pub fn named(&self, field: &str, name: &str, viewer: &Viewer) -> Result<Arc<Person>> {
        if name.trim().eq_ignore_ascii_case("me") {
            let problem =
                || Error::field(field, "this caller is a service and not a person, so give an email for `me`");
            return viewer.person.clone().ok_or_else(problem);
        }
        only_one(&fitting(&self.present, name), field, name)
    }
}

pub fn is_an_address(name: &str) -> bool {
    text::fold(name.trim()).trim_start_matches('@').contains('@')
}

fn fitting<'a>(people: &'a [Arc<Person>], name: &str) -> Vec<&'a Arc<Person>> {
    // People choose their own names, so a name never stands in for an address.
    if is_an_address(name) {
        return Vec::from_iter(with_email(people, &name.trim().to_lowercase()));
    }
    let wanted = text::fold(&text::one_line(name));
    let has_words = |person: &&Arc<Person>| {
        let own = text::fold(&person.profile.name);
        let words: Vec<&str> = own.split([' ', '@']).collect();
        wanted != "me" && wanted.trim_start_matches('@').split(' ').all(|word| words.contains(&word))
    };
    people.iter().filter(has_words).collect()
}

fn only_one(found: &[&Arc<Person>], field: &str, name: &str) -> Result<Arc<Person>> {
    let problem = match found {
        [one] => return Ok(Arc::clone(one)),
        [] if is_an_address(name) => format!("there is no person {}; `list_people` shows them", quote(name)),
        [] => format!("nobody is called {}; `list_people` shows who is here", quote(name)),
        several => {
            let emails: Vec<&str> = several.iter().take(10).map(|person| person.email.as_str()).collect();
            format!("{} fits several people; use one of: {}", quote(name), emails.join(", "))
        }
    };
    Err(Error::field(field, problem))
}
