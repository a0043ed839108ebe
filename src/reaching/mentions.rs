//! Looks at each linked DocMost account for mentions and comments, and says so when its link has stopped working.

use std::sync::Arc;

use futures_util::{StreamExt, stream};

use crate::{
    error::Result,
    inbox::{self, Matter, NewItem},
    people::{self, Person, Viewer},
    services::Services,
};

const AT_ONCE: usize = 4;

/// The cause of the item which says that a person's link is dead.
pub fn trouble_of(email: &str) -> String {
    format!("wiki link of {email}")
}

/// One account that fails keeps no other from being read.
pub async fn collect_all(services: &Services) -> Result<()> {
    let mut linked = services.directory().await?.all().to_vec();
    linked.retain(|person| person.wiki_account.is_some());
    let looks = stream::iter(linked).map(|person| async move { collect(services, &person).await });
    looks.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await.into_iter().collect()
}

pub async fn collect(services: &Services, person: &Arc<Person>) -> Result<()> {
    let (recipient, cause) = (people::caller_name(&person.email), trouble_of(&person.email));
    if let Ok(wiki) = services.wiki(&Viewer::of(person)) {
        match wiki.collect_notices(&recipient).await {
            Ok(()) => return inbox::withdraw_alone(&services.db, &cause).await,
            Err(error) if !wiki.has_lost_its_session().await => return Err(error),
            Err(_) => {}
        }
    }
    let summary =
        "Your link to DocMost has stopped working, so Almanac cannot read the wiki for you. Link your account again.";
    let item = NewItem::new(&recipient, Matter::problem(summary.to_owned(), "me/profile"));
    inbox::post_alone(&services.db, vec![item.because(cause)]).await
}
