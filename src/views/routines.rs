//! One caller's routines.

use super::Views;
use crate::{
    changes::{Actor, Preview},
    error::{Error, Result},
    llm,
    routines::{self, Request, Routine},
};

pub struct Routines<'a>(pub(super) &'a Views);

impl Routines<'_> {
    pub async fn list(&self) -> Result<Vec<Routine>> {
        let all = routines::list(&self.0.services.db, self.0.recipient()).await?;
        Ok(all.into_iter().map(|stored| stored.routine).collect())
    }

    /// Gives warnings. Only the daemon knows whether it has a model, since another process may have other settings.
    fn check(&self, request: &Request) -> Result<Vec<String>> {
        let services = &self.0.services;
        let Some(edit) = &request.edit else { return Ok(vec![]) };
        if services.listening_at.get().is_none() {
            return Ok(vec!["routines run only while `almanac serve` does".to_owned()]);
        }
        if edit.prompt.is_some() {
            llm::Model::new(&services.config.llm).map_err(|missing| Error::field("prompt", missing))?;
        }
        Ok(vec![])
    }

    pub async fn preview(&self, actor: &Actor, request: Request) -> Result<Preview> {
        let warnings = self.check(&request)?;
        let mut preview = routines::preview(&self.0.services.db, actor, request, &self.0.zone).await?;
        preview.warnings.extend(warnings);
        Ok(preview)
    }

    /// Gives warnings too.
    pub async fn set(
        &self,
        actor: &Actor,
        credential: Option<&str>,
        request: Request,
    ) -> Result<(Routine, Vec<String>)> {
        let warnings = self.check(&request)?;
        Ok((routines::set(&self.0.services.db, actor, credential, request, &self.0.zone).await?, warnings))
    }
}
