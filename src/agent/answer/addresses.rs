//! The addresses that a conversation was given. Any other may carry data to whoever made the model write it.

use std::{collections::HashSet, ops::Range};

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::Value;

use super::{
    visible,
    words::{is_link_part, unlink},
};
use crate::{agent::log::LogEntry, config, llm::Block, registry};

/// What may follow an address directly. A reader could take anything else for a part of it, so a space goes between.
const CLOSERS: &str = ".,;:!?)]>\"'`*_~|。，、；：！？）」』”’";
const MOST_CLOSERS: usize = 4;

#[derive(Default)]
pub struct Given {
    addresses: HashSet<String>,
    /// The wiki's public address. Its pages link to each other without it.
    wiki: Option<String>,
}

/// One takes letters of any script for a part of an address, and one does not, as where Chinese goes on right after it.
fn finders() -> [LinkFinder; 2] {
    [true, false].map(|takes_any_script| {
        let mut finder = LinkFinder::new();
        finder.kinds(&[LinkKind::Url]).url_must_have_scheme(false).url_can_be_iri(takes_any_script);
        finder
    })
}

/// As Markdown finds them: other punctuation before a name is not a part of it.
fn emails(text: &str) -> Vec<Range<usize>> {
    let mut found = vec![];
    for link in LinkFinder::new().kinds(&[LinkKind::Email]).links(text) {
        let (name, domain) = link.as_str().rsplit_once('@').unwrap_or_default();
        let name = name.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"._+-'".contains(c)).next().unwrap_or_default();
        let name = name.trim_start_matches(['_', '\'']);
        let domain_length = domain.find(|c: char| !c.is_ascii()).unwrap_or(domain.len());
        let at_sign = link.end() - domain.len() - 1;
        found.push(at_sign - name.len()..at_sign + 1 + domain_length);
    }
    found
}

/// Where the first thing starts that some reader would make a web link of. A name with a dot alone is not one.
fn first_web_address(text: &str) -> Option<usize> {
    let (lower, mut starts) = (text.to_ascii_lowercase(), vec![]);
    for (at, _) in lower.match_indices("//") {
        let host = lower[at + 2..].split([' ', '\t', '\n']).next().unwrap_or_default();
        match lower[..at].strip_suffix(':') {
            Some(before) if host.contains(char::is_alphanumeric) => {
                starts.push(before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
            }
            _ if host.contains('.') => starts.push(at),
            _ => {}
        }
    }
    let starts_a_word = |at: &usize| !lower[..*at].ends_with(|c: char| c.is_ascii_alphanumeric());
    starts.extend(lower.match_indices("www.").map(|(at, _)| at).filter(starts_a_word));
    let [_, finder] = finders();
    starts.extend(finder.links(text).filter(|link| link.as_str().contains(['/', '?', '#'])).map(|link| link.start()));
    starts.into_iter().min()
}

/// The forms in which a text can come to be read: as it is, and as Markdown, with each link's destination apart.
fn readings(text: &str) -> (Vec<String>, Vec<String>) {
    let (text, mut rendered, mut destinations) = (visible(text), String::new(), vec![]);
    for event in Parser::new(&text) {
        match event {
            Event::Text(piece) => rendered.push_str(&piece),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                destinations.push(dest_url.to_string());
                rendered.push(' ');
            }
            _ => rendered.push(' '),
        }
    }
    (vec![text, rendered], destinations)
}

fn addresses_in(text: &str) -> Vec<String> {
    if !text.contains(['.', '/']) {
        return vec![];
    }
    let (texts, mut found) = readings(text);
    for text in &texts {
        for finder in finders() {
            found.extend(finder.links(text).map(|link| link.as_str().to_owned()));
        }
        found.extend(emails(text).into_iter().map(|range| text[range].to_lowercase()));
    }
    found
}

fn addresses_in_json(value: &Value) -> Vec<String> {
    texts_in(value).into_iter().flat_map(addresses_in).collect()
}

/// The emails that a result shows to be those of colleagues, whoever wrote them first.
fn colleagues_in(result: &Value) -> impl Iterator<Item = &str> {
    let listed = |list: &str| result[list].as_array().into_iter().flatten();
    let assignees = listed("tasks").chain([result]).map(|task| &task["assignee"]);
    listed("people").map(|person| &person["email"]).chain(assignees).filter_map(Value::as_str)
}

pub fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => vec![],
    }
}

impl Given {
    /// What the user wrote and what tools gave. A result that only repeats the model's own words gives nothing.
    pub fn new(entries: &[LogEntry], wiki: &config::Docmost) -> Self {
        let (mut addresses, mut from_the_model) = (HashSet::new(), HashSet::new());
        for entry in entries {
            match entry {
                LogEntry::User { text, today, .. } => {
                    addresses.extend(today.iter().chain([text]).flat_map(|text| addresses_in(text)));
                }
                LogEntry::Assistant(blocks) => {
                    for block in blocks {
                        let Block::Call(call) = block else { continue };
                        from_the_model.extend(addresses_in_json(&call.parsed().unwrap_or_default().into()));
                    }
                }
                LogEntry::Result { content, is_error: false, .. } => {
                    let result: Value = serde_json::from_str(content).unwrap_or_default();
                    if result.get(registry::PREVIEW).is_none() {
                        let found = addresses_in_json(&result).into_iter();
                        addresses.extend(found.filter(|address| !from_the_model.contains(address)));
                        addresses.extend(colleagues_in(&result).map(str::to_owned));
                    }
                }
                _ => {}
            }
        }
        Self { addresses, wiki: wiki.public_url.as_ref().or(wiki.base_url.as_ref()).map(ToString::to_string) }
    }

    /// An address that was given without its scheme or without the wiki's host counts with them too.
    pub fn has(&self, address: &str) -> bool {
        let shorter = ["https://", "http://"].into_iter().chain(self.wiki.as_deref());
        let email = address.strip_prefix("mailto:").map(str::to_lowercase);
        self.addresses.contains(address)
            || shorter.filter_map(|start| address.strip_prefix(start)).any(|rest| self.addresses.contains(rest))
            || email.is_some_and(|email| self.addresses.contains(&email))
    }

    /// The length of the given web address with which `text` starts, if it starts with one.
    fn length_at(&self, text: &str) -> Option<usize> {
        let mut candidates = vec![];
        for finder in finders() {
            candidates.extend(finder.links(text).next().filter(|link| link.start() == 0).map(|link| link.as_str()));
        }
        // Emphasis may close right behind it.
        let trimmed: Vec<&str> = candidates.iter().map(|it| it.trim_end_matches(['_', '*', '~'])).collect();
        candidates.into_iter().chain(trimmed).find(|candidate| self.has(candidate)).map(str::len)
    }

    /// The text without the addresses that were not given, be they in code or not.
    pub fn check(&self, text: &str) -> String {
        let is_an_address = |word: &str| first_web_address(word).is_some() || !emails(word).is_empty();
        // Some readers take a backslash away before they look for addresses.
        let unescaped = |word: &str| Some(word.replace('\\', "")).filter(|word| is_an_address(word));
        let words = text.split_inclusive([' ', '\t', '\n']);
        let text: String = words.map(|word| unescaped(word).unwrap_or_else(|| word.to_owned())).collect();

        let (mut checked, mut rest) = (String::new(), text.as_str());
        while !rest.is_empty() {
            let word = rest.split_inclusive([' ', '\t', '\n']).next().unwrap_or(rest);
            let web = first_web_address(word);
            let email = emails(word).into_iter().next().filter(|email| web.is_none_or(|web| email.start <= web));
            let taken;
            (taken, rest) = match (email, web) {
                (Some(email), _) => {
                    let scheme = if word[..email.start].to_lowercase().ends_with("mailto:") { "mailto:" } else { "" };
                    let start = email.start.saturating_sub(scheme.len());
                    let is_given = self.addresses.contains(&word[email.clone()].to_lowercase());
                    checked.push_str(word.get(..start).unwrap_or_default());
                    match (is_given, scheme) {
                        (false, _) => ("", unlink(&mut checked, &rest[email.end..])),
                        (true, "") => (&rest[start..email.end], &rest[email.end..]),
                        (true, _) => ("", keep(&mut checked, &rest[start..], email.end - start)),
                    }
                }
                (None, Some(start)) => {
                    checked.push_str(&word[..start]);
                    match self.length_at(&word[start..]) {
                        Some(length) => ("", keep(&mut checked, &rest[start..], length)),
                        None => ("", unlink(&mut checked, &rest[start + address_length(&word[start..])..])),
                    }
                }
                (None, None) => rest.split_at(word.len()),
            };
            checked.push_str(taken);
        }
        checked
    }

    /// The first web address in `text` that leads outside the wiki and that was not given.
    pub fn stranger_in(&self, text: &str) -> Option<String> {
        let is_in_the_wiki =
            |address: &str| self.wiki.as_ref().is_some_and(|it| address.starts_with(&format!("{it}/")));
        let (texts, mut destinations) = readings(text);
        destinations.retain(|address| address.contains(':') || address.replace('\\', "/").trim().starts_with("//"));
        destinations.retain(|address| !address.starts_with(['#', '/']) || first_web_address(address).is_some());
        let mut strangers: Vec<&str> = destinations.iter().map(String::as_str).filter(|it| !self.has(it)).collect();
        for mut word in texts.iter().flat_map(|text| text.split_ascii_whitespace().flat_map(|word| word.split("]("))) {
            while let Some(start) = first_web_address(word) {
                word = &word[start..];
                let is_whole = |length: &usize| word[*length..].chars().all(|c| CLOSERS.contains(c));
                let length = self.length_at(word).filter(is_whole).unwrap_or_else(|| {
                    strangers.push(&word[..address_length(word)]);
                    address_length(word)
                });
                word = &word[length..];
            }
        }
        strangers.into_iter().find(|address| !is_in_the_wiki(address)).map(str::to_owned)
    }
}

/// How much of `text`, which starts with an address, is taken away with it. That is at least one character.
fn address_length(text: &str) -> usize {
    let run = text.split(|c| !is_link_part(c)).next().unwrap_or_default();
    run.trim_end_matches(['.', ',', ';', ':', '!', '?', '_', '~']).len().max(text.ceil_char_boundary(1))
}

/// Moves the address of `length` bytes with which `text` starts to `checked`, and ends it there. Gives what is left.
fn keep<'t>(checked: &mut String, text: &'t str, length: usize) -> &'t str {
    // The words of a link may be an address too. What follows them is checked by itself.
    if text[length..].starts_with("](") {
        checked.push_str(&text[..length]);
        return &text[length..];
    }
    let closers = text[length..].chars().take_while(|c| CLOSERS.contains(*c)).take(MOST_CLOSERS);
    let (kept, rest) = text.split_at(length + closers.map(char::len_utf8).sum::<usize>());
    checked.push_str(kept);
    if !rest.is_empty() && !rest.starts_with([' ', '\t', '\n']) {
        checked.push(' ');
    }
    rest
}
