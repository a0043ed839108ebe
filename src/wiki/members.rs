//! The wiki's members: who they are, for mentions and authors, and who is still let in.

use std::{collections::HashSet, time::Duration};

use super::{Wiki, doc::Links, every};
use crate::{
    docmost::User,
    error::{Error, Kind, Result},
    text::{self, mentions::Member},
};

impl Wiki {
    async fn members(&self) -> Result<Vec<User>> {
        every(|cursor| async move { self.client.members(cursor.as_deref()).await }).await
    }

    /// The ids of those who are neither deactivated nor deleted.
    pub async fn active_members(&self) -> Result<HashSet<String>> {
        let members = self.members().await?;
        if members.is_empty() {
            return Err(Kind::Upstream.error("DocMost lists no members, not even the account that asks"));
        }
        Ok(members.into_iter().filter(|user| user.deactivated_at.is_none()).map(|user| user.id).collect())
    }

    /// While DocMost is slow or away, a session is taken to stand.
    pub async fn has_lost_its_session(&self) -> bool {
        const PATIENCE: Duration = Duration::from_secs(2);
        matches!(tokio::time::timeout(PATIENCE, self.client.is_signed_out()).await, Ok(Ok(true)))
    }

    /// Those whom this account can mention.
    pub async fn mentionable(&self) -> Result<Vec<Member>> {
        let users = match self.members().await {
            // Where this account may not list them, it can mention nobody in DocMost's editor either.
            Err(error) if matches!(error.kind, Kind::Forbidden | Kind::Unavailable) => vec![],
            users => users?,
        };
        let active = users.into_iter().filter(|user| user.deactivated_at.is_none());
        let member = |user: User| Member { id: user.id, name: user.name.unwrap_or_default(), email: user.email };
        Ok(active.map(member).collect())
    }

    /// What `markdown` may refer to. DocMost is asked only if it could name a member.
    pub(super) async fn links(&self, markdown: &str) -> Result<Links> {
        let members = if markdown.contains('@') { self.mentionable().await? } else { vec![] };
        Ok(Links { home: self.client.public_url().to_string(), members })
    }

    /// DocMost's history has only names. So `me` and an email are turned into one.
    pub async fn member_name(&self, given: &str) -> Result<String> {
        let user = match given.trim() {
            "me" => Some(self.client.account().await?),
            email if email.contains('@') => {
                self.members().await?.into_iter().find(|user| user.email.eq_ignore_ascii_case(email))
            }
            name => return Ok(name.to_owned()),
        };
        let unknown = || Error::field("author", format!("the wiki has no member {}", text::quote(given)));
        user.and_then(|user| user.name).ok_or_else(unknown)
    }
}
