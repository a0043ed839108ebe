//! The addresses that a conversation was given. Any other may carry data to whoever made the model write it.

use std::{collections::HashSet, ops::Range};

use linkify::{LinkFinder, LinkKind};
use pulldown_cmark::{Event, Parser, Tag};
use serde_json::{Map, Value};
use url::Url;

use super::{
    LONGEST_ADDRESS, visible,
    words::{TRAILERS, is_link_part, unlink},
};
use crate::{agent::log::LogEntry, config, llm::Block, registry};

/// What may follow an address directly. A reader could take anything else for a part of it, so a space goes between.
const CLOSERS: &str = ".,;:!?)]>\"'`*_~|。，、；：！？）」』”’";
const MOST_CLOSERS: usize = 4;

const SPACES: [char; 3] = [' ', '\t', '\n'];
const MAILTO: &str = "mailto:";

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

/// Where the first thing starts that Markdown or a terminal would make a web link of.
fn first_web_address(text: &str) -> Option<usize> {
    let (lower, mut starts) = (text.to_ascii_lowercase(), vec![]);
    for (at, _) in lower.match_indices("//") {
        let host = lower[at + 2..].split(SPACES).next().unwrap_or_default();
        match lower[..at].strip_suffix(':') {
            Some(before) if host.contains(char::is_alphanumeric) => {
                starts.push(before.trim_end_matches(|c: char| c.is_ascii_alphanumeric()).len());
            }
            None if host.contains('.') => starts.push(at),
            _ => {}
        }
    }
    let starts_a_word = |at: &usize| !lower[..*at].ends_with(|c: char| c.is_ascii_alphanumeric());
    starts.extend(lower.match_indices("www.").map(|(at, _)| at).filter(starts_a_word));
    starts.into_iter().min()
}

/// Where the first host without a scheme starts, and its path. Chat programs link those, but "ASP.NET/Core" is one too.
fn first_bare_address(text: &str) -> Option<Range<usize>> {
    let [_, finder] = finders();
    finder.links(text).find_map(|link| Some(link.start()..link.start() + link.as_str().find(['/', '?', '#'])?))
}

/// What a text can come to be read as.
#[derive(Default)]
struct Readings {
    /// As it is, and as Markdown shows it.
    texts: [String; 2],
    /// The destinations of its links and images.
    destinations: Vec<String>,
    images: Vec<String>,
}

impl Readings {
    fn of(text: &str) -> Self {
        let (text, mut rendered, mut readings) = (visible(text), String::new(), Self::default());
        for event in Parser::new(&text) {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = &event {
                readings.destinations.push(dest_url.to_string());
            }
            if let Event::Start(Tag::Image { dest_url, .. }) = &event {
                readings.images.push(dest_url.to_string());
            }
            rendered.push_str(if let Event::Text(piece) = &event { piece } else { " " });
        }
        Self { texts: [text, rendered], ..readings }
    }

    /// What is code or HTML here may not be so in a table, or in the page that it goes into. So nothing counts as either.
    fn of_a_write(text: &str) -> Self {
        let flat = text.replace("(<", "(\0").replace(['`', '<'], " ").replace("(\0", "(<").replace("~~~", " ");
        let flat = Self::of(&flat.lines().map(str::trim_start).collect::<Vec<_>>().join("\n"));
        let mut readings = Self::of(text);
        readings.destinations.extend(flat.destinations);
        readings.images.extend(flat.images);
        readings
    }
}

fn addresses_in(text: &str) -> Vec<String> {
    if !text.contains(['.', '/']) {
        return vec![];
    }
    let Readings { texts, destinations: mut found, .. } = Readings::of(text);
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
                LogEntry::User { text, today, terms, .. } => {
                    addresses.extend(terms.output_schema.iter().flat_map(Map::values).flat_map(addresses_in_json));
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
        let email = address.strip_prefix(MAILTO).map(str::to_lowercase);
        self.addresses.contains(address)
            || shorter.filter_map(|start| address.strip_prefix(start)).any(|rest| self.addresses.contains(rest))
            || email.is_some_and(|email| self.addresses.contains(&email))
    }

    /// The length of the longest given address with which `word` starts, and which does not go on as a longer one.
    fn length_at(&self, word: &str) -> Option<usize> {
        let word = &word[..word.floor_char_boundary(LONGEST_ADDRESS)];
        let goes_on = |rest: &str| rest.trim_start_matches(TRAILERS).starts_with(|c| is_link_part(c) && c != '#');
        let mut ends = word.char_indices().rev().map(|(at, c)| at + c.len_utf8());
        ends.find(|end| !goes_on(&word[*end..]) && self.has(&word[..*end]))
    }

    /// The text without the addresses that were not given, be they in code or not.
    pub fn check(&self, text: &str) -> String {
        let has_an_address = |word: &String| first_web_address(word).is_some() || !emails(word).is_empty();
        // Some readers take a backslash away before they look for addresses.
        let unescaped =
            |word: &str| Some(word.replace('\\', "")).filter(has_an_address).unwrap_or_else(|| word.to_owned());
        let text: String = text.split_inclusive(SPACES).map(unescaped).collect();

        let (mut checked, mut rest) = (String::new(), text.as_str());
        while let Some(word) = rest.split_inclusive(SPACES).next() {
            let (email, web, bare) =
                (emails(word).into_iter().next(), first_web_address(word), first_bare_address(word));
            let starts = [email.as_ref().map(|it| it.start), web, bare.as_ref().map(|it| it.start)];
            let Some(start) = starts.into_iter().flatten().min() else {
                checked.push_str(word);
                rest = &rest[word.len()..];
                continue;
            };
            checked.push_str(&word[..start]);
            let (word, from_start) = (&word[start..], &rest[start..]);
            rest = match (email.filter(|email| email.start == start), self.length_at(word), bare) {
                (Some(email), ..) => self.check_email(&mut checked, from_start, email.len()),
                (None, Some(length), _) => keep(&mut checked, from_start, length),
                // A space keeps the words, and the path out of any link.
                (None, None, Some(host)) if web != Some(start) => {
                    checked.extend([&word[..host.len()], " "]);
                    &from_start[host.len()..]
                }
                (None, None, _) => unlink(&mut checked, &from_start[address_length(word)..]),
            };
        }
        checked
    }

    /// Moves the email of `length` bytes with which `text` starts to `checked`, if it was given. Gives what is left.
    fn check_email<'t>(&self, checked: &mut String, text: &'t str, length: usize) -> &'t str {
        let scheme_at = checked.len().saturating_sub(MAILTO.len());
        let has_scheme = checked.get(scheme_at..).is_some_and(|end| end.eq_ignore_ascii_case(MAILTO));
        if !self.addresses.contains(&text[..length].to_lowercase()) {
            checked.truncate(if has_scheme { scheme_at } else { checked.len() });
            return unlink(checked, &text[length..]);
        }
        // With its scheme, an email can be followed by the text of a message.
        if has_scheme {
            return keep(checked, text, length);
        }
        checked.push_str(&text[..length]);
        &text[length..]
    }

    /// Whether a browser that shows a page of the wiki would go to another host for `address`.
    fn leads_outside(&self, address: &str) -> bool {
        let Ok(home) = Url::parse(self.wiki.as_deref().unwrap_or("https://wiki.invalid")) else { return true };
        !home.join(address).is_ok_and(|target| target.origin() == home.origin())
    }

    /// The first image in `text` from outside the wiki. Even given ones could spell a secret, and they need no click.
    pub fn outside_image_in(&self, text: &str) -> Option<String> {
        Readings::of_a_write(text).images.into_iter().find(|address| self.leads_outside(address))
    }

    /// The first web address in `text` that leads outside the wiki and that was not given.
    pub fn stranger_in(&self, text: &str) -> Option<String> {
        let Readings { texts, destinations: mut strangers, .. } = Readings::of_a_write(text);
        strangers.retain(|address| !self.has(address));
        for mut word in texts.iter().flat_map(|text| text.split(SPACES).flat_map(|word| word.split("]("))) {
            while let Some(start) = first_web_address(word) {
                word = &word[start..];
                let is_whole = |length: &usize| word[*length..].chars().all(|c| CLOSERS.contains(c));
                let length = self.length_at(word).filter(is_whole).unwrap_or_else(|| {
                    let address = &word[..address_length(word)];
                    strangers.push(if address.contains("//") { address.to_owned() } else { format!("//{address}") });
                    address.len()
                });
                word = &word[length..];
            }
        }
        strangers.into_iter().find(|address| self.leads_outside(address))
    }
}

/// How much of `text`, which starts with an address, is taken away with it. That is at least one character.
fn address_length(text: &str) -> usize {
    let run = text.split(|c| !is_link_part(c)).next().unwrap_or_default();
    run.trim_end_matches(TRAILERS).len().max(text.ceil_char_boundary(1))
}

/// Moves the address of `length` bytes with which `text` starts to `checked`, and ends it there. Gives what is left.
fn keep<'t>(checked: &mut String, text: &'t str, length: usize) -> &'t str {
    checked.push_str(&text[..length]);
    // A place within the page is the model's own addition.
    let after = &text[length..];
    let after = if after.starts_with('#') { &after[address_length(after)..] } else { after };
    // The words of a link may be an address too. What follows them is checked by itself.
    if after.starts_with("](") {
        return after;
    }
    let closers = after.chars().take_while(|c| CLOSERS.contains(*c)).take(MOST_CLOSERS);
    let (closers, rest) = after.split_at(closers.map(char::len_utf8).sum());
    checked.push_str(closers);
    if !rest.is_empty() && !rest.starts_with(SPACES) {
        checked.push(' ');
    }
    rest
}
