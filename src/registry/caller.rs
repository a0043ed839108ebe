//! Who is calling, through which surface, and what they may do.

use crate::{
    access::{OWNER, Scope},
    changes::Receipts,
    db::Moment,
    people,
};

#[derive(Clone, Debug)]
pub struct Caller {
    /// A token's name, or a person's as `people::caller_name` gives it.
    pub name: String,
    pub surface: &'static str,
    pub scope: Scope,
    /// Names the token or the OAuth grant that they came with. A routine that they set ends with it.
    pub(super) credential: Option<String>,
    /// The one in which their request was let in. The request's first call goes on in it.
    pub(super) moment: Moment,
    pub(super) receipts: Option<Receipts>,
    /// The address at which they reached us, if they came over HTTP.
    pub(super) site: Option<String>,
}

impl Caller {
    pub fn new(name: String, surface: &'static str, scope: Scope) -> Self {
        Self { name, surface, scope, credential: None, moment: Moment::default(), receipts: None, site: None }
    }

    pub fn owner(surface: &'static str) -> Self {
        Self::new(OWNER.to_owned(), surface, Scope::Write)
    }

    pub fn holding(self, credential: Option<String>) -> Self {
        Self { credential, ..self }
    }

    pub fn admitted_in(self, moment: Moment) -> Self {
        Self { moment, ..self }
    }

    pub fn reaching_us_at(self, site: String) -> Self {
        Self { site: Some(site), ..self }
    }

    /// The same caller within the same request.
    pub fn through(&self, surface: &'static str) -> Self {
        Self { surface, ..self.clone() }
    }

    /// The same caller, for calls that come later than the request that let them in.
    pub fn lasting(&self, surface: &'static str) -> Self {
        Self { surface, moment: Moment::default(), receipts: None, ..self.clone() }
    }

    /// The same caller, who learns of each change that their calls log.
    pub fn collecting(&self, receipts: &Receipts) -> Self {
        Self { receipts: Some(receipts.clone()), ..self.clone() }
    }

    pub fn is_person(&self) -> bool {
        people::email_of(&self.name).is_some()
    }
}
