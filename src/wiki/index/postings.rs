//! The inverted index, in plain tables so that SQLite and PostgreSQL rank alike.
//!
//! A row holds one term's postings for a shard of 256 pages, packed as seven bytes each. That keeps
//! a query to a few hundred rows, and an update to the rows of one shard.

use std::collections::{BTreeMap, HashMap};

use smallvec::SmallVec;

use super::{StoredPassage, terms::terms};
use crate::{
    db::{Db, Tx, insert_rows, placeholders, sql},
    error::Result,
};

pub const SHARD: i64 = 256;
const TITLE_WEIGHT: u16 = 3;
const K1: f32 = 1.2;
const B: f32 = 0.75;

/// The page's place in its shard, then the passage, the term's count and the passage's length as little-endian u16.
type Posting = [u8; 7];

/// The changes to one shard.
#[derive(Default)]
pub struct Update {
    added: BTreeMap<String, Vec<Posting>>,
    cleared: Vec<u8>,
    /// The change in the number of passages, and in their total length.
    pub totals: (i64, i64),
}

impl Update {
    /// Adds a page's passages, or takes them out again.
    pub fn page(&mut self, number: i64, title: &str, passages: &[StoredPassage], adding: bool) {
        let (place, title) = ((number % SHARD) as u8, terms(title));
        self.cleared.push(place);
        for (index, passage) in (0..=u16::MAX).zip(passages) {
            let (heading, text) = (terms(&passage.heading), terms(&passage.text));
            // With the title's words, a short comment would outrank the page's own text in every search for the page.
            let title = if passage.annex.is_none() { &title[..] } else { &[] };
            let length = u16::try_from(text.len() + heading.len() + title.len()).unwrap_or(u16::MAX);
            let mut counts: HashMap<&String, u16> = HashMap::new();
            for (part, weight) in [(title, TITLE_WEIGHT), (&heading, 2), (&text, 1)] {
                for term in part {
                    let count = counts.entry(term).or_default();
                    *count = count.saturating_add(weight);
                }
            }
            for (term, count) in counts {
                let [a, b] = index.to_le_bytes();
                let [c, d] = count.to_le_bytes();
                let [e, f] = length.to_le_bytes();
                self.added.entry(term.clone()).or_default().extend(adding.then_some([place, a, b, c, d, e, f]));
            }
            let sign = if adding { 1 } else { -1 };
            self.totals = (self.totals.0 + sign, self.totals.1 + sign * i64::from(length));
        }
    }

    pub async fn apply(mut self, tx: &mut Tx, shard: i64) -> Result<()> {
        let touched: Vec<String> = self.added.keys().cloned().collect();
        for terms in touched.chunks(200) {
            let take = format!(
                "DELETE FROM wiki_postings WHERE shard = $1 AND term IN ({}) RETURNING term, postings",
                placeholders(2, terms.len())
            );
            for (term, stored) in sql(take).bind(shard).bind_all(terms).all::<(String, Vec<u8>)>(&mut *tx).await? {
                let others =
                    stored.as_chunks().0.iter().filter(|posting: &&Posting| !self.cleared.contains(&posting[0]));
                self.added.entry(term).or_default().extend(others);
            }
        }
        let rows = self.added.into_iter().filter(|(_, postings)| !postings.is_empty());
        let rows =
            rows.map(|(term, postings)| vec![term.into(), shard.into(), postings.into_flattened().into()]).collect();
        insert_rows(tx, "wiki_postings (term, shard, postings)", rows).await
    }
}

/// A score for each passage of a page. A common word is on nearly every page, and most pages have few passages.
pub type Scores = SmallVec<[f32; 4]>;

pub struct Matches {
    /// Each page's number, with each passage's score as a share of the query's whole weight.
    pub pages: Vec<(i64, Scores)>,
    /// How much each term of the query says.
    pub weights: HashMap<String, f32>,
}

/// BM25 over passages. `totals` are their number and their total length.
pub async fn matches(db: &Db, query: &str, totals: (i64, i64)) -> Result<Matches> {
    let mut wanted = terms(query);
    wanted.sort();
    wanted.dedup();
    wanted.truncate(200);
    let mut matches = Matches { pages: vec![], weights: HashMap::new() };
    if wanted.is_empty() {
        return Ok(matches);
    }
    let select =
        format!("SELECT term, shard, postings FROM wiki_postings WHERE term IN ({})", placeholders(1, wanted.len()));
    let rows: Vec<(String, i64, Vec<u8>)> = sql(select).bind_all(&wanted).all(db).await?;
    let count = totals.0.max(1) as f32;
    let average = totals.1.max(1) as f32 / count;
    let mut found: HashMap<&str, f32> = HashMap::new();
    for (term, _, postings) in &rows {
        *found.entry(term).or_default() += (postings.len() / size_of::<Posting>()) as f32;
    }
    for term in &wanted {
        let found = found.get(term.as_str()).copied().unwrap_or(0.0);
        matches.weights.insert(term.clone(), (1.0 + ((count - found).max(0.0) + 0.5) / (found + 0.5)).ln());
    }
    let whole_weight: f32 = wanted.iter().map(|term| matches.weights[term]).sum();

    // For each shard, each page's score for each passage.
    let mut scores: BTreeMap<i64, Vec<Scores>> = BTreeMap::new();
    for (term, shard, postings) in &rows {
        let weight = matches.weights[term] / whole_weight;
        let pages = scores.entry(*shard).or_insert_with(|| vec![Scores::new(); SHARD as usize]);
        for &[place, a, b, c, d, e, f] in postings.as_chunks().0 {
            let [passage, frequency, length] = [[a, b], [c, d], [e, f]].map(u16::from_le_bytes);
            let page = &mut pages[usize::from(place)];
            let passage = usize::from(passage);
            let frequency = f32::from(frequency);
            if page.len() <= passage {
                page.resize(passage + 1, 0.0);
            }
            page[passage] +=
                weight * frequency * (K1 + 1.0) / (frequency + K1 * (1.0 - B + B * f32::from(length) / average));
        }
    }
    for (shard, pages) in scores {
        matches.pages.extend((shard * SHARD..).zip(pages).filter(|(_, passages)| !passages.is_empty()));
    }
    Ok(matches)
}
