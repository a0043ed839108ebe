//! Whom a write would reach, and what else would make its author think twice.

use std::collections::BTreeSet;

/// Who can read a thing.
#[derive(Clone, PartialEq)]
pub enum Readers {
    /// Every person and every service here.
    Everyone,
    /// Those with these emails.
    People(BTreeSet<String>),
    /// Those of a part of the page with this id.
    OfPage(String, PagePart),
    /// Those of the space with this id.
    OfSpace(String),
    Unknown,
}

/// A public link shows a page's text, maybe its children, and never its comments.
#[derive(Clone, Copy, PartialEq)]
pub enum PagePart {
    Text,
    Children,
    Comments,
}

#[derive(Clone)]
pub struct Reach {
    /// Such as `this task`.
    pub noun: &'static str,
    /// Of each thing into which the caller's words would go.
    pub readers: Vec<Readers>,
    /// Sentences that say how it widens access, or changes what is somebody else's.
    pub cautions: Vec<String>,
}

/// A write that says nothing of its reach could reach anybody.
impl Default for Reach {
    fn default() -> Self {
        Self::to("what this writes", Readers::Unknown)
    }
}

impl Reach {
    pub fn to(noun: &'static str, readers: Readers) -> Self {
        Self { noun, readers: vec![readers], cautions: vec![] }
    }

    /// That of a write which carries no words of its caller's.
    pub fn wordless() -> Self {
        Self { readers: vec![], ..Self::default() }
    }

    pub fn with_cautions(mut self, cautions: impl IntoIterator<Item = String>) -> Self {
        self.cautions.extend(cautions);
        self
    }
}
