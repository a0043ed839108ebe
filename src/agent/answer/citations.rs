//! Citations, decided by code from what was really read. The model is never asked.

use std::{borrow::Cow, sync::Arc};

use serde::Deserialize;

use super::{
    naming::Answer,
    words::{TRAILERS, is_link_part, unlink},
};
use crate::{
    agent::{log::LogEntry, messages::Citation},
    config,
    docmost::page_key,
    registry::{Part, Tool, Trait},
};

/// Of the id that ends a DocMost page's address.
const KEY_LENGTH: usize = 10;

/// What a conversation has seen of the wiki.
pub struct WikiLinks<'a> {
    /// The wiki's addresses, without their schemes.
    homes: Vec<String>,
    read: Vec<Citation>,
    /// What the wiki and the user have said.
    trusted: Vec<Cow<'a, str>>,
    /// Results that hold the words of others, such as whoever sent an invite.
    untrusted: Vec<&'a str>,
}

fn without_scheme(address: &str) -> &str {
    address.split_once("://").map_or(address, |(_, rest)| rest)
}

/// The addresses of the wiki pages that a result lists beside other things, as a briefing does.
fn listed_pages(result: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct Listing {
        pages: Vec<Citation>,
    }
    let pages = serde_json::from_str::<Listing>(result).map(|listing| listing.pages).unwrap_or_default();
    pages.into_iter().map(|page| page.url).collect()
}

impl<'a> WikiLinks<'a> {
    pub fn new(entries: &'a [LogEntry], wiki: &config::Docmost, catalog: &[Arc<Tool>]) -> Self {
        let homes = wiki
            .public_url
            .iter()
            .chain(&wiki.base_url)
            .map(|url| format!("{}/", without_scheme(&url.to_string())))
            .collect();
        let mut sources = Self { homes, read: vec![], trusted: vec![], untrusted: vec![] };
        for entry in entries {
            if let LogEntry::User { text, .. } = entry {
                sources.trusted.push(text.into());
            }
            let LogEntry::Result { tool, content, is_error: false, .. } = entry else { continue };
            let tool = catalog.iter().find(|known| known.name == *tool);
            // A tool that is not ours is DocMost's own. A preview repeats what the model wrote.
            if tool.is_none_or(|tool| tool.part == Part::Wiki) && !content.starts_with("{\"preview\":") {
                sources.trusted.push(content.into());
            } else {
                sources.untrusted.push(content);
                sources.trusted.extend(listed_pages(content).into_iter().map(Cow::from));
            }
            if let Some(page) = tool
                .is_some_and(|tool| tool.has(Trait::ReadsPage))
                .then(|| serde_json::from_str::<Citation>(content).ok())
                .flatten()
            {
                sources.read.retain(|known| known.page_id != page.page_id);
                sources.read.push(page);
            }
        }
        sources
    }

    /// The text without made-up wiki links, and the read pages that it links to or names.
    pub fn check(&self, text: &str) -> (String, Vec<Citation>) {
        let (mut checked, mut cited, mut rest) = (String::new(), Vec::<Citation>::new(), text);
        while let Some(start) = rest.find(is_link_part) {
            let word = rest[start..].split(|c| !is_link_part(c)).next().unwrap_or_default();
            // A link may be glued to the word before it, as in "see:https://…".
            let start = start + word.find("http://").or(word.find("https://")).unwrap_or(0);
            let word = rest[start..].split(|c| !is_link_part(c)).next().unwrap_or_default();
            let link = Some(word.trim_end_matches(TRAILERS)).filter(|link| !link.is_empty()).unwrap_or(word);
            checked.push_str(&rest[..start]);
            rest = &rest[start + link.len()..];
            if !self.is_wiki_link(link) {
                checked.push_str(link);
            } else if let Some(page) =
                self.read.iter().find(|page| [page_key(&page.url), &page.page_id].contains(&page_key(link)))
            {
                // Only the id counts in DocMost, so the address around it is made right too.
                checked.push_str(&page.url);
                cited.extend((!cited.contains(page)).then(|| page.clone()));
            } else if self.was_given(link) {
                checked.push_str(link);
            } else {
                rest = unlink(&mut checked, rest);
            }
        }
        checked.push_str(rest);
        let (mut answer, mut longest_first) = (Answer::new(&checked), Vec::from_iter(&self.read));
        longest_first.sort_by_key(|page| (!cited.contains(page), std::cmp::Reverse(page.title.len())));
        for page in longest_first {
            if answer.strike(&page.title) && !cited.contains(page) {
                cited.push(page.clone());
            }
        }
        (checked, cited)
    }

    /// Whether the wiki or the user gave the link, with or without our host and a place in the page.
    fn was_given(&self, link: &str) -> bool {
        let link = link.split('#').next().unwrap_or(link);
        let path = self.homes.iter().find_map(|home| without_scheme(link).strip_prefix(home.trim_end_matches('/')));
        let is_in = |text: &str| mentions(text, link) || path.is_some_and(|path| mentions(text, path));
        self.trusted.iter().any(|text| is_in(text))
    }

    /// On our wiki's host, or shaped like a DocMost page on any. Shops and others also have `/p/` before an id, so
    /// that alone counts only where no result has named the link.
    fn is_wiki_link(&self, link: &str) -> bool {
        if !link.contains('/') {
            return false;
        }
        let (address, parts): (String, Vec<&str>) = (without_scheme(link).to_lowercase(), link.split('/').collect());
        let is_ours = self.homes.iter().any(|home| address.len() > home.len() && address.starts_with(home));
        let ends_in_key = parts.windows(2).any(|parts| parts[0] == "p" && page_key(parts[1]).len() == KEY_LENGTH);
        let is_page = parts.windows(4).any(|parts| parts[0] == "s" && parts[2] == "p") || link.starts_with("/p/");
        let is_named = || self.untrusted.iter().any(|result| mentions(result, link));
        is_ours || is_page || ends_in_key && (link.starts_with('/') || !is_named())
    }
}

/// Whether `link` stands in `text` whole, and not as the start of a longer one.
fn mentions(text: &str, link: &str) -> bool {
    text.match_indices(link).any(|(at, _)| {
        !text[at + link.len()..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '-' || c == '/')
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::answer::tests::result;

    const URL: &str = "https://wiki.example.org/s/eng/p/release-process-AbCdEfGhIj";

    fn check(answer: &str) -> (String, Vec<String>) {
        let entries = [
            result("docmost_get_page", serde_json::json!({ "page_id": "1", "title": "Release process", "url": URL })),
            result(
                "docmost_get_page",
                serde_json::json!({ "page_id": "2", "title": "Team", "url": "https://wiki.example.org/s/eng/p/team-Team000000" }),
            ),
            result(
                "docmost_get_page",
                serde_json::json!({ "page_id": "3", "title": "Release process notes", "url": "/p/Notes00000", "content": "[a](/p/Linked0000)" }),
            ),
            LogEntry::User {
                text: "And https://wiki.example.org/s/eng/p/Typed00000?".into(),
                read_only: false,
                today: None,
                terms: Default::default(),
            },
            result(
                "get_briefing",
                serde_json::json!({
                    "events": [{ "location": "https://wiki.example.org/s/eng/p/Place00000", "url": "https://wiki.example.net/s/eng/p/Alike00000", "title": "https://shop.example/p/0123456789" }],
                    "pages": [{ "page_id": "4", "title": "Related", "url": "https://wiki.example.org/s/eng/p/Related000" }],
                }),
            ),
            result("docmost_search", serde_json::json!({ "url": "https://wiki.example.org/s/eng/p/found-Found00000" })),
            result("list_events", serde_json::json!({ "url": "https://wiki.example.org/s/eng/p/bait-Invite0000" })),
        ];
        let wiki = serde_json::from_str(r#"{ "base_url": "https://wiki.example.org" }"#).unwrap();
        let (text, cited) = WikiLinks::new(&entries, &wiki, &crate::tools::CATALOG).check(answer);
        (text, cited.into_iter().map(|page| page.page_id).collect())
    }

    #[test]
    fn only_pages_that_were_read_and_used_are_cited() {
        assert_eq!(check(&format!("Tuesdays, see [it]({URL}).")).1, ["1"]);
        assert_eq!(check("The Release process notes say so.").1, ["3"]);
        assert_eq!(check("The Release process says Tuesdays.").1, ["1"]);
        assert_eq!(
            check("See https://elsewhere.example/s/x/p/other-AbCdEfGhIj."),
            (format!("See {URL}."), vec!["1".to_owned()])
        );
        for uncited in [
            "Team lunch is at noon.",
            "See https://wiki.example.org/s/eng/p/found-Found00000",
            "https://example.org/a",
            "https://shop.example/p/0123456789",
            "https://wiki.example.org/s/eng/p/Related000",
            "https://wiki.example.org/s/eng/p/found-Found00000#part",
            "https://wiki.example.org/p/Linked0000",
            "https://wiki.example.org/s/eng/p/Typed00000",
        ] {
            assert_eq!(check(uncited), (uncited.to_owned(), vec![]));
        }
    }

    #[test]
    fn made_up_links_are_removed_in_every_form() {
        for (answer, want) in [
            (
                "See [Policy](https://wiki.example.org/s/eng/p/policy-Zzzzzzzzzz).",
                "See Policy (unverified link removed).",
            ),
            ("See [Release process](/s/eng/p/x-Zzzzzzzzzz \"t\")", "See Release process (unverified link removed)"),
            ("https://wiki.example.org/s/eng/p/Place00000", "(unverified link removed)"),
            ("https://wiki.example.net/s/eng/p/Alike00000", "(unverified link removed)"),
            ("https://docs.example/p/Zzzzzzzzzz", "(unverified link removed)"),
            ("/share/abc/p/policy-Zzzzzzzzzz", "(unverified link removed)"),
            ("<https://WIKI.example.org/policy>", "(unverified link removed)"),
            ("Source:https://wiki.example.org/s/eng/p/bait-Invite0000.", "Source:(unverified link removed)."),
            ("见wiki.example.org/s/eng/p/found-Found0。", "见(unverified link removed)。"),
            ("[1]: https://docs.made-up.example/s/eng/p/a-Zzzzzzzzzz", "[1]: (unverified link removed)"),
        ] {
            assert_eq!(check(answer), (want.to_owned(), vec![]));
        }
    }
}
