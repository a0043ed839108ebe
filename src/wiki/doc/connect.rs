//! Ties new text to the rest of the wiki: links to its pages become internal ones, and members' names mentions.

use std::collections::HashSet;

use super::{Node, atoms};
use crate::text::{
    self,
    mentions::{self, Member},
};

#[derive(Default)]
pub struct Links {
    /// The wiki's address, without a closing slash.
    pub home: String,
    pub members: Vec<Member>,
}

impl Links {
    pub fn is_page(&self, address: &str) -> bool {
        let path = address.strip_prefix(&self.home).unwrap_or(address).split(['?', '#']).next().unwrap_or_default();
        matches!(Vec::from_iter(path.trim_end_matches('/').split('/'))[..], ["", "p", _] | ["", "s", _, "p", _])
    }
}

struct Connector<'a> {
    links: &'a Links,
    /// The signatures of the old blocks of text. Those stay as they are.
    untouched: HashSet<String>,
    /// The text and the link targets of the old blocks that the edit changed. What stood there stays as it was.
    earlier: String,
    /// Where the next id comes from.
    seed: String,
    warnings: Vec<String>,
}

fn text_blocks(doc: &Node) -> Vec<&Node> {
    let mut blocks = vec![];
    doc.walk(&mut |node| blocks.extend(node.holds_text().then_some(node)));
    blocks
}

/// Connects what `new` has and `old` had not. Gives warnings.
pub fn connect(old: &Node, new: &mut Node, links: &Links) -> Vec<String> {
    let remaining: HashSet<String> = text_blocks(new).into_iter().map(Node::signature).collect();
    let mut connector =
        Connector { links, seed: new.signature(), untouched: HashSet::new(), earlier: String::new(), warnings: vec![] };
    for block in text_blocks(old) {
        let signature = block.signature();
        if !remaining.contains(&signature) {
            for node in &block.content {
                let targets = node.marks.iter().map(|mark| mark.str("href"));
                connector.earlier.extend(node.text.as_deref().into_iter().chain(targets).chain(["\n"]));
            }
        }
        connector.untouched.insert(signature);
    }
    connector.visit(new);
    connector.warnings.dedup();
    connector.warnings
}

impl Connector<'_> {
    /// The same edit gives the same ids, so that its preview still holds when it is approved.
    fn next_id(&mut self) -> &str {
        self.seed = text::digest(&self.seed);
        &self.seed
    }

    fn visit(&mut self, node: &mut Node) {
        // A checkbox is known by the id of its paragraph, which DocMost would add only when somebody opens the page.
        if node.is("taskItem")
            && let Some(line) = node.content.first_mut()
            && line.str("id").is_empty()
            && !self.untouched.contains(&line.signature())
        {
            *line = std::mem::take(line).with("id", &self.next_id()[..12]);
        }
        if !node.holds_text() {
            return node.content.iter_mut().for_each(|child| self.visit(child));
        }
        // Only these two may hold a mention.
        if (node.is("paragraph") || node.is("heading")) && !self.untouched.contains(&node.signature()) {
            node.content = std::mem::take(&mut node.content).into_iter().flat_map(|part| self.inline(part)).collect();
        }
    }

    fn inline(&mut self, mut node: Node) -> Vec<Node> {
        let Some(text) = node.text.clone().filter(|_| !node.marks.iter().any(|mark| mark.is("code"))) else {
            return vec![node];
        };
        if let Some(link) = node.marks.iter_mut().find(|mark| mark.is("link")) {
            if self.links.is_page(link.str("href")) && !self.earlier.contains(link.str("href")) {
                *link = link.clone().with("internal", true);
            }
            return vec![node];
        }
        let (mut parts, mut done) = (vec![], 0);
        for mention in mentions::find(&text, &self.links.members) {
            let (start, written) = (mention.place.start, &text[mention.place.clone()]);
            match mention.members[..] {
                _ if self.earlier.contains(written) => {}
                [member] => {
                    parts.extend((start > done).then(|| Node::text(&text[done..start], &node.marks)));
                    let id = uuid::Uuid::try_parse(&self.next_id()[..32]).unwrap_or_default().to_string();
                    parts.push(atoms::mention("user", &member.id, &member.name).with("id", id));
                    done = mention.place.end;
                }
                _ => self.warnings.push(mention.doubt(written)),
            }
        }
        parts.extend((done < text.len()).then(|| Node::text(&text[done..], &node.marks)));
        parts
    }
}
