//! A message in the one form from which every channel's is made: lines of plain text, each with a link at most.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text;

/// The most lines in a list. The rest are counted.
pub const MOST_LISTED: usize = 20;

pub struct Message {
    /// The same each time that it is sent.
    pub id: String,
    pub title: String,
    /// Of the thing that it is about.
    pub url: String,
    pub sections: Vec<Section>,
}

/// Its JSON is stored.
#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Section {
    pub heading: Option<String>,
    pub lines: Vec<Line>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub text: String,
    pub url: Option<String>,
}

impl Line {
    pub fn new(text: impl AsRef<str>) -> Self {
        Self { text: text::printable_line(text.as_ref()), url: None }
    }

    pub fn linked(self, url: String) -> Self {
        Self { url: Some(url), ..self }
    }
}

impl Section {
    /// `None` without lines.
    pub fn listing(heading: Option<&str>, mut lines: Vec<Line>) -> Option<Self> {
        if lines.len() > MOST_LISTED {
            let more = lines.split_off(MOST_LISTED - 1).len();
            lines.push(Line::new(format!("and {more} more")));
        }
        (!lines.is_empty()).then(|| Self { heading: heading.map(str::to_owned), lines })
    }

    /// Keeps the headings, the lines and each line's first link.
    pub fn from_markdown(markdown: &str) -> Vec<Self> {
        let (mut sections, mut section, mut line) = (vec![], Self::default(), Line::default());
        for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Text(words) | Event::Code(words) => line.text += &words,
                Event::Start(Tag::Link { dest_url, .. }) if dest_url.starts_with("http") => {
                    line.url.get_or_insert_with(|| dest_url.to_string());
                }
                Event::Start(Tag::Heading { .. }) => sections.push(std::mem::take(&mut section)),
                Event::End(TagEnd::Heading(_)) => {
                    section.heading = Some(Line::new(std::mem::take(&mut line).text).text)
                }
                Event::Start(Tag::Item) => {
                    section.take_line(&mut line);
                    line.text += "• ";
                }
                Event::Start(Tag::TableCell) if !line.text.is_empty() => line.text += " · ",
                Event::SoftBreak
                | Event::HardBreak
                | Event::End(
                    TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock | TagEnd::TableHead | TagEnd::TableRow,
                ) => {
                    section.take_line(&mut line);
                }
                _ => {}
            }
        }
        sections.push(section);
        sections.retain(|section| section.heading.is_some() || !section.lines.is_empty());
        sections
    }

    /// A block of code is several lines.
    fn take_line(&mut self, line: &mut Line) {
        let Line { text, mut url } = std::mem::take(line);
        self.lines.extend(text.lines().map(|text| Line { url: url.take(), ..Line::new(text) }));
    }

    /// The sections as text, with a blank line between them.
    pub fn write(sections: &[Self], heading: impl Fn(&str) -> String, line: impl Fn(&Line) -> String) -> String {
        let block = |section: &Self| {
            let lines = section.heading.as_deref().map(&heading).into_iter().chain(section.lines.iter().map(&line));
            lines.collect::<Vec<_>>().join("\n")
        };
        sections.iter().map(block).collect::<Vec<_>>().join("\n\n")
    }

    /// Without their links.
    pub fn plain(sections: &[Self]) -> String {
        Self::write(sections, |heading| format!("{heading}:"), |line| line.text.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_keeps_its_words_and_links() {
        let markdown = "Done \\<now\\>.\n\n## This *week*\n- [Plan](https://w.example/p) moved\n  - `twice`\n\n\
                        | a | b |\n|-|-|\n| 1 | 2 |\n\n```\nx\ny\n```";
        let sections = Section::from_markdown(markdown);
        assert_eq!(Section::plain(&sections), "Done <now>.\n\nThis week:\n• Plan moved\n• twice\na · b\n1 · 2\nx\ny");
        assert_eq!(sections[1].lines[0].url.as_deref(), Some("https://w.example/p"));
    }
}
