//! What the model writes, made safe to show. A stream and a whole answer go through the same steps.

mod addresses;
mod citations;
mod markup;
mod naming;
#[cfg(test)]
mod tests;
mod words;

use std::sync::{Arc, OnceLock};

pub use addresses::{Given, texts_in};
use citations::WikiLinks;
use markup::Markup;

use super::{log::LogEntry, messages::Citation};
use crate::{config, registry::Tool, text};

const REMOVED: &str = "(unverified link removed)";

/// The end of an address is looked for this far, so that no line of brackets or slashes takes long.
const LONGEST_ADDRESS: usize = 4096;

/// The text without control characters, nor those that reverse its direction or spell out ASCII unseen.
fn visible(text: &str) -> String {
    let is_hidden =
        |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}');
    text::printable(text).replace(is_hidden, "")
}

/// What may stand in the answers of one conversation.
pub struct Rules<'a> {
    entries: &'a [LogEntry],
    wiki: &'a config::Docmost,
    wiki_links: WikiLinks<'a>,
    /// Most answers that are not careful never need these.
    given: OnceLock<Given>,
    is_careful: bool,
}

impl<'a> Rules<'a> {
    pub fn new(entries: &'a [LogEntry], wiki: &'a config::Docmost, catalog: &[Arc<Tool>], is_careful: bool) -> Self {
        Self { entries, wiki, wiki_links: WikiLinks::new(entries, wiki, catalog), given: OnceLock::new(), is_careful }
    }

    fn given(&self) -> &Given {
        self.given.get_or_init(|| Given::new(self.entries, self.wiki))
    }

    /// For text that is data, and not Markdown: only what is unseen and the links that may not stay are taken out.
    pub fn plain(&self, text: &str) -> String {
        let (text, _) = self.wiki_links.check(&visible(text));
        if self.is_careful {
            return if text.contains(['.', '/']) { self.given().check(&text) } else { text };
        }
        // An image becomes a link, which many chat programs would fetch just the same.
        let (mut checked, mut rest) = (String::new(), text.as_str());
        while let Some(start) = rest.find("![") {
            let end = rest[start..].find(')').map_or(rest.len(), |closing| start + closing + 1);
            checked.extend([&rest[..start], &self.given().check(&rest[start..end])]);
            rest = &rest[end..];
        }
        checked + rest
    }

    pub fn markdown(&self, text: &str) -> String {
        let mut filter = self.filter();
        filter.push(text.trim()) + &filter.finish()
    }

    /// The pages that were read, and that `text` links to or names.
    pub fn citations(&self, text: &str) -> Vec<Citation> {
        self.wiki_links.check(&visible(text)).1
    }

    pub fn filter(&self) -> Filter<'_> {
        Filter { rules: self, markup: Markup::default(), held: String::new() }
    }
}

/// Takes Markdown as it is written, and gives what can be shown.
pub struct Filter<'a> {
    rules: &'a Rules<'a>,
    markup: Markup,
    /// The part of the last line that what follows could still give another meaning.
    held: String,
}

impl Filter<'_> {
    pub fn push(&mut self, piece: &str) -> String {
        let mut shown = String::new();
        for part in visible(piece).split_inclusive('\n') {
            self.held.push_str(part);
            let settled = if part.ends_with('\n') { self.held.len() } else { self.settled_length() };
            shown += &self.release(settled);
        }
        shown
    }

    pub fn finish(mut self) -> String {
        self.release(self.held.len()) + &self.markup.finish()
    }

    /// Whole words, up to the first that may start a link or code.
    fn settled_length(&self) -> usize {
        let plain = self.held.split(['[', ']', '`', '~']).next().unwrap_or_default();
        let last_word = plain.rfind(' ').map_or(0, |space| space + 1);
        // Scripts without spaces go out letter by letter, until something comes that may be a part of an address.
        let unspaced = plain[last_word..].split(['.', '/', '@', ':']).next().unwrap_or_default();
        let settled = last_word + unspaced.trim_end_matches(|c: char| c.is_ascii()).len();
        // What kind of line it is shows only once it has a letter.
        let is_prose = self.markup.is_mid_line() || plain[..settled].contains(char::is_alphabetic);
        if is_prose && !self.markup.is_in_code() { settled } else { 0 }
    }

    fn release(&mut self, length: usize) -> String {
        if length == 0 {
            return String::new();
        }
        let piece: String = self.held.drain(..length).collect();
        let given = (self.rules.is_careful && piece.contains([']', '<'])).then(|| self.rules.given());
        self.markup.inert(&self.rules.plain(&piece), given)
    }
}
