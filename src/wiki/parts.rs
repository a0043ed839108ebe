//! A long text is read in parts, and the version that a read gives says how much of it was seen.

use crate::error::{Error, Kind, Result};

/// The most Markdown in one result.
pub const PART_BYTES: usize = 24_000;

/// Ends the version of a read that did not show all it was asked for.
pub(super) const PARTIAL: &str = "-part";
/// Ends the version of a read of one section.
pub(super) const SECTIONAL: &str = "-section";

/// A version without the mark of how much was read.
pub fn whole_version(version: &str) -> &str {
    version.split_once('-').map_or(version, |(whole, _)| whole)
}

/// The version for somebody who has not seen all that they would replace.
pub fn partial_version(version: &str) -> String {
    format!("{}{PARTIAL}", whole_version(version))
}

pub(super) struct Part<'a> {
    pub text: &'a str,
    pub next_cursor: Option<String>,
}

/// The part of `whole` that `cursor` names, which ends at a break. `version` changes when `whole` does.
pub(super) fn part_of<'a>(whole: &'a str, version: &str, cursor: Option<&str>) -> Result<Part<'a>> {
    let bad_cursor =
        || Error::field("cursor", "pass the `next_cursor` of the part before, with the same other arguments");
    let from = match cursor.map(|cursor| cursor.split_once('.').ok_or_else(bad_cursor)).transpose()? {
        Some((seen, _)) if seen != version => {
            return Err(Kind::Conflict.error("`cursor`: it has changed since the part before; read it from the start"));
        }
        Some((_, offset)) => offset.parse().map_err(|_| bad_cursor())?,
        None => 0,
    };
    let rest = whole.get(from..).ok_or_else(bad_cursor)?;
    let most = &rest[..rest.floor_char_boundary(PART_BYTES)];
    let boundary = ["\n\n", "\n", " "]
        .into_iter()
        .find_map(|gap| most.rfind(gap).filter(|at| *at > PART_BYTES / 2).map(|at| at + gap.len()));
    let text = &most[..boundary.filter(|_| most.len() < rest.len()).unwrap_or(most.len())];
    Ok(Part { text, next_cursor: (text.len() < rest.len()).then(|| format!("{version}.{}", from + text.len())) })
}
