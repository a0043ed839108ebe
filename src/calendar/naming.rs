//! How a caller names one occurrence of a series.

use jiff::tz::TimeZone;

use crate::{
    error::Result,
    time::{EARLIEST, LATEST, When},
};

const ID_PREFIX: &str = "moved-";

#[derive(Clone, Copy)]
pub enum Naming {
    /// By its start or its day.
    Start(When),
    /// By its key, which no other has even where they start together.
    Key(i64),
}

impl Naming {
    /// Reads the argument `field`.
    pub fn parse(field: &str, text: &str, zone: &TimeZone) -> Result<Self> {
        match text.trim().strip_prefix(ID_PREFIX).and_then(|key| key.parse().ok()) {
            Some(key @ EARLIEST..LATEST) => Ok(Self::Key(key)),
            _ => When::parse_nearest(field, text, zone).map(Self::Start),
        }
    }

    /// The form that [`Self::parse`] reads back.
    pub fn value(self, zone: &TimeZone) -> String {
        match self {
            Self::Start(when) => when.value(zone),
            Self::Key(key) => format!("{ID_PREFIX}{key}"),
        }
    }
}
