//! Decides, for each block of an edited text, which original block it is or was.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

use super::Node;

/// Two blocks that share this much of their text are versions of one another.
pub const LEAST_OVERLAP: f64 = 0.3;

/// Beyond this many pairs of changed blocks, only their places are compared.
pub const MOST_PAIRS: usize = 250_000;

/// An original block with what it parses back to, and the blocks beside it that show as nothing.
pub struct Source<'a> {
    pub leading: &'a [Node],
    pub node: &'a Node,
    pub trailing: &'a [Node],
    pub base: Vec<Node>,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub source: usize,
    pub is_unchanged: bool,
}

/// Hashes, so that long blocks compare quickly.
pub fn keys<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<String> {
    nodes.into_iter().map(Node::signature).collect()
}

/// `None` for a block that is new.
pub fn origins(sources: &[Source<'_>], edited: &[Node]) -> Vec<Option<Origin>> {
    let mut matcher = Matcher {
        source_keys: sources.iter().map(|source| keys(&source.base)).collect(),
        edited_keys: keys(edited),
        is_taken: vec![false; sources.len()],
        origins: vec![None; edited.len()],
        sources,
        edited,
    };
    // A source may parse back to several blocks, so each old block names its source.
    let mut owners = vec![];
    for (number, source) in sources.iter().enumerate() {
        owners.extend(std::iter::repeat_n(number, source.base.len()));
    }
    let (mut equal, mut replaced) = (vec![], vec![]);
    for change in differences(&matcher.source_keys.concat(), &matcher.edited_keys) {
        let pairs = change.old_range().map(|old| owners[old]).zip(change.new_range());
        if change.tag() == DiffTag::Equal {
            equal.extend(pairs.clone());
        }
        if change.old_range().len() == change.new_range().len() {
            replaced.extend(pairs);
        }
    }

    for (source, at) in equal {
        matcher.claim_unchanged(source, at);
    }
    matcher.claim_moved();
    // What stands exactly where an original stood is its new version, however little of its text is left.
    for (source, at) in matcher.similar_pairs().into_iter().chain(replaced) {
        matcher.claim_changed(source, at);
    }
    matcher.origins
}

struct Matcher<'a> {
    sources: &'a [Source<'a>],
    edited: &'a [Node],
    source_keys: Vec<Vec<String>>,
    edited_keys: Vec<String>,
    is_taken: Vec<bool>,
    origins: Vec<Option<Origin>>,
}

impl Matcher<'_> {
    /// Gives the edited blocks from `at` on to `source`, if it and they are free.
    fn claim(&mut self, source: usize, at: usize) -> bool {
        let keys = &self.source_keys[source];
        let is_unchanged = self.edited_keys[at] == keys[0];
        let Some(span) = self.origins.get_mut(at..at + keys.len()) else { return false };
        if self.is_taken[source] || span.iter().any(Option::is_some) {
            return false;
        }
        self.is_taken[source] = true;
        span.fill(Some(Origin { source, is_unchanged }));
        true
    }

    fn claim_unchanged(&mut self, source: usize, at: usize) -> bool {
        self.edited_keys[at..].starts_with(&self.source_keys[source]) && self.claim(source, at)
    }

    fn claim_moved(&mut self) {
        let mut by_first_key: HashMap<String, Vec<usize>> = HashMap::new();
        for (source, keys) in self.source_keys.iter().enumerate() {
            by_first_key.entry(keys[0].clone()).or_default().push(source);
        }
        for at in 0..self.edited.len() {
            for source in by_first_key.get(&self.edited_keys[at]).into_iter().flatten() {
                if self.origins[at].is_some() || self.claim_unchanged(*source, at) {
                    break;
                }
            }
        }
    }

    fn claim_changed(&mut self, source: usize, at: usize) {
        let is_prose = |node: &Node| node.is("paragraph") || node.is("heading");
        let edited = &self.edited[at];
        if let [base] = self.sources[source].base.as_slice()
            && (base.kind == edited.kind || is_prose(base) && is_prose(edited))
        {
            self.claim(source, at);
        }
    }

    /// The free sources and free edited blocks that read alike, most alike first.
    fn similar_pairs(&self) -> Vec<(usize, usize)> {
        let is_free = |source: &usize| !self.is_taken[*source] && self.sources[*source].base.len() == 1;
        let sources: Vec<usize> = (0..self.sources.len()).filter(is_free).collect();
        let places: Vec<usize> = (0..self.edited.len()).filter(|at| self.origins[*at].is_none()).collect();
        if sources.len() * places.len() > MOST_PAIRS {
            return vec![];
        }
        let texts: Vec<HashSet<String>> = places.iter().map(|at| trigrams(&self.edited[*at])).collect();
        let mut pairs: Vec<(f64, usize, usize)> = vec![];
        for source in sources {
            let original = trigrams(self.sources[source].node);
            for (at, text) in places.iter().zip(&texts) {
                let shared = overlap(&original, text);
                if shared >= LEAST_OVERLAP {
                    pairs.push((shared, source, *at));
                }
            }
        }
        pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
        pairs.into_iter().map(|(_, source, at)| (source, at)).collect()
    }
}

/// Among blocks that read the same, a diff may match any with any. So if comparing place by place does as well, that is used.
fn differences(old: &[String], new: &[String]) -> Vec<DiffOp> {
    let matched = |changes: &[DiffOp]| -> usize {
        let equal = changes.iter().filter(|change| change.tag() == DiffTag::Equal);
        equal.map(|change| change.old_range().len()).sum()
    };
    let compare = |(at, (old, new))| match old == new {
        true => DiffOp::Equal { old_index: at, new_index: at, len: 1 },
        false => DiffOp::Replace { old_index: at, old_len: 1, new_index: at, new_len: 1 },
    };
    let diff = capture_diff_slices(Algorithm::Patience, old, new);
    let in_place: Vec<DiffOp> = old.iter().zip(new).enumerate().map(compare).collect();
    if old.len() == new.len() && matched(&in_place) >= matched(&diff) { in_place } else { diff }
}

/// Runs of three letters, which works for any script.
pub fn trigrams(node: &Node) -> HashSet<String> {
    let letters: Vec<char> = node.plain_text().chars().take(2000).collect();
    letters.windows(3).map(String::from_iter).collect()
}

pub fn overlap(a: &HashSet<String>, b: &HashSet<String>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}
