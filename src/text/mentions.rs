//! Finds the people whom a text names, as `@Ana`, `@Ana Lopez` or by their address.

use std::ops::Range;

use super::{fold, is_spaced_word_part, is_word_part};

pub struct Member {
    pub id: String,
    pub name: String,
    pub email: String,
}

pub struct Mention<'a> {
    pub place: Range<usize>,
    /// Several, where the name fits more than one.
    pub members: Vec<&'a Member>,
}

impl Mention<'_> {
    /// A warning for one that fits several people. `written` is its text.
    pub fn doubt(&self, written: &str) -> String {
        let emails = Vec::from_iter(self.members.iter().map(|member| member.email.as_str())).join(", ");
        format!("{written} could be any of {emails}, so it stays text; write an address")
    }
}

pub fn find<'a>(text: &str, members: &'a [Member]) -> Vec<Mention<'a>> {
    let mut found: Vec<Mention<'a>> = vec![];
    for (at_sign, _) in text.match_indices('@') {
        // The word that the sign stands in, which for an email address begins before it.
        let is_address_part = |c: char| c.is_ascii_alphanumeric() || ".-_+@".contains(c);
        let start = text[..at_sign].trim_end_matches(is_address_part).len();
        if found.last().is_none_or(|last| last.place.end <= start)
            && let Some((length, members)) = named_by(&text[start..], members)
        {
            found.push(Mention { place: start..start + length, members });
        }
    }
    found
}

/// The members whom the start of `text` names, with the length of that: by email, else by whole name, else by first name.
fn named_by<'a>(text: &str, members: &'a [Member]) -> Option<(usize, Vec<&'a Member>)> {
    let length_of = |handle: &str| {
        let length = text.char_indices().nth(handle.chars().count()).map_or(text.len(), |(at, _)| at);
        let (written, mut rest) = (&text[..length], text[length..].chars());
        let goes_on = match rest.next() {
            Some('.' | '-' | '_' | '/' | '@') => rest.next().is_some_and(is_word_part),
            // Scripts without spaces go on right after a name.
            next => next.is_some_and(is_spaced_word_part),
        };
        (!handle.is_empty() && !goes_on && fold(written) == fold(handle)).then_some(length)
    };
    let mut found: Vec<(usize, &Member)> = vec![];
    for member in members {
        let first_name = member.name.split(' ').next().unwrap_or_default();
        let handles =
            [&member.email, &format!("@{}", member.email), &format!("@{}", member.name), &format!("@{first_name}")];
        let lengths = handles.into_iter().filter(|handle| handle.len() > 1).filter_map(|handle| length_of(handle));
        found.extend(lengths.max().map(|length| (length, member)));
    }
    let longest = found.iter().map(|(length, _)| *length).max()?;
    Some((longest, found.into_iter().filter(|(length, _)| *length == longest).map(|(_, member)| member).collect()))
}
