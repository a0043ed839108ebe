//! Pages' vectors: how they are stored, and how near each passage is to a question.
//!
//! A passage is embedded in pieces that fit the model. A stored piece is its text's hash (8 bytes), its passage's
//! number (2), a scale (4) and then one signed byte for each dimension, all little-endian.

use std::collections::HashMap;

use super::{IndexedPage, StoredPassage, passages::sentences};
use crate::{
    db::{Db, Lease, sql},
    error::Result,
    text,
};

/// A few sentences. Longer pieces blur, and find the right page less often.
const PIECE_BYTES: usize = 500;

/// The rest of a huge page is found by its words alone.
const MOST_PIECES: usize = 1000;

const HEAD_BYTES: usize = 14;

#[derive(Clone)]
pub struct Piece {
    hash: i64,
    passage: u16,
    scale: f32,
    values: Box<[i8]>,
}

impl Piece {
    pub fn new(text: &str, passage: u16, vector: &[f32]) -> Self {
        let scale = vector.iter().fold(0.0, |most, value| value.abs().max(most)) / 127.0;
        let values = vector.iter().map(|value| (value / scale).round() as i8).collect();
        Self { hash: text::fingerprint(text), passage, scale, values }
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.hash.to_le_bytes().into_iter().chain(self.passage.to_le_bytes()));
        out.extend(self.scale.to_le_bytes().into_iter().chain(self.values.iter().map(|value| *value as u8)));
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let (hash, rest) = bytes.split_first_chunk()?;
        let (passage, rest) = rest.split_first_chunk()?;
        let (scale, values) = rest.split_first_chunk()?;
        Some(Self {
            hash: i64::from_le_bytes(*hash),
            passage: u16::from_le_bytes(*passage),
            scale: f32::from_le_bytes(*scale),
            values: values.iter().map(|byte| *byte as i8).collect(),
        })
    }

    fn cosine(&self, other: &Self) -> f32 {
        let product: i32 = self.values.iter().zip(&other.values).map(|(a, b)| i32::from(*a) * i32::from(*b)).sum();
        product as f32 * self.scale * other.scale
    }
}

/// Which model vectors are of. Those of two never meet.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Basis {
    pub id: i64,
    pub dimensions: usize,
}

impl Basis {
    fn pieces(self, stored: &[u8]) -> Vec<Piece> {
        stored.chunks_exact(HEAD_BYTES + self.dimensions).filter_map(Piece::read).collect()
    }
}

/// A page whose text has changed since it was embedded.
pub struct Pending {
    entry: IndexedPage,
    /// The pieces whose text is as it was.
    pub pieces: Vec<Piece>,
    /// The others, each with its passage's number.
    pub texts: Vec<(u16, String)>,
}

/// Each piece's text, under the page's title and its heading.
fn piece_texts(entry: &IndexedPage) -> Result<Vec<(u16, String)>> {
    let mut texts: Vec<(u16, String)> = vec![];
    for (number, StoredPassage { heading, text: body, .. }) in (0..=u16::MAX).zip(entry.passages()?) {
        let head = format!("{}\n", text::clip(format!("{}\n{heading}", entry.title).trim(), 150));
        let mut piece = String::new();
        for sentence in sentences(&body) {
            if !piece.is_empty() && piece.len() + sentence.len() > PIECE_BYTES {
                texts.push((number, head.clone() + std::mem::take(&mut piece).trim()));
            }
            piece.push_str(sentence);
        }
        texts.push((number, head + piece.trim()));
    }
    texts.retain(|(_, text)| !text.trim().is_empty());
    texts.truncate(MOST_PIECES);
    Ok(texts)
}

/// Pages that `$1` has not embedded as they are now. Written so, the condition can use an index.
pub(super) const IS_PENDING: &str = "(embedded_by < $1 OR embedded_by > $1)";

pub async fn pending(db: &Db, basis: Basis, limit: usize) -> Result<Vec<Pending>> {
    let select = sql(format!("SELECT * FROM wiki_pages WHERE {IS_PENDING} LIMIT $2")).bind(basis.id).bind(limit);
    let mut all = vec![];
    for entry in select.all::<IndexedPage>(db).await? {
        let stored = sql("SELECT pieces FROM wiki_vectors WHERE number = $1 AND model = $2");
        let (stored,): (Vec<u8>,) = stored.bind_all([entry.number, basis.id]).optional(db).await?.unwrap_or_default();
        let known: HashMap<i64, Piece> = basis.pieces(&stored).into_iter().map(|piece| (piece.hash, piece)).collect();
        let (mut pieces, mut texts) = (vec![], vec![]);
        for (passage, text) in piece_texts(&entry)? {
            match known.get(&text::fingerprint(&text)) {
                Some(piece) => pieces.push(Piece { passage, ..piece.clone() }),
                None => texts.push((passage, text)),
            }
        }
        all.push(Pending { entry, pieces, texts });
    }
    Ok(all)
}

/// Stores the pieces of the pages that have not changed again meanwhile.
pub async fn store(db: &Db, lease: &Lease, basis: Basis, pages: Vec<Pending>) -> Result<()> {
    let mut tx = db.write("wiki").await?;
    for Pending { entry, pieces, .. } in pages {
        let mark = sql("UPDATE wiki_pages SET embedded_by = $1 WHERE number = $2 AND title = $3 AND passages = $4");
        if mark.bind_all([basis.id, entry.number]).bind_all([&entry.title, &entry.passages]).run(&mut tx).await? == 0 {
            continue;
        }
        let mut packed = vec![];
        pieces.iter().for_each(|piece| piece.write(&mut packed));
        let serial = tx.next_id("wiki_vectors").await?;
        let save = "INSERT INTO wiki_vectors (number, model, serial, pieces) VALUES ($1, $2, $3, $4)
                    ON CONFLICT (number) DO UPDATE SET model = $2, serial = $3, pieces = $4";
        sql(save).bind_all([entry.number, basis.id, serial]).bind(packed).run(&mut tx).await?;
    }
    lease.commit(tx).await
}

/// This process's copy of the stored vectors, which every search reads whole.
#[derive(Default)]
pub struct Vectors {
    basis: Basis,
    serial: i64,
    pages: HashMap<i64, Vec<Piece>>,
}

/// By page number, the cosine of each passage's nearest piece.
pub type Nearness = HashMap<i64, Vec<f32>>;

impl Vectors {
    pub async fn catch_up(&mut self, db: &Db, basis: Basis) -> Result<()> {
        const BATCH: usize = 500;
        if self.basis != basis {
            *self = Self { basis, ..Self::default() };
        }
        loop {
            let select = "SELECT number, serial, pieces FROM wiki_vectors WHERE serial > $1 AND model = $2
                          ORDER BY serial LIMIT $3";
            let rows: Vec<(i64, i64, Vec<u8>)> =
                sql(select).bind_all([self.serial, basis.id]).bind(BATCH).all(db).await?;
            for (number, serial, stored) in &rows {
                self.pages.insert(*number, basis.pieces(stored));
                self.serial = *serial;
            }
            if rows.len() < BATCH {
                return Ok(());
            }
        }
    }

    pub fn nearness(&self, question: &[f32]) -> Nearness {
        let question = Piece::new("", 0, question);
        let by_passage = |pieces: &[Piece]| {
            let mut cosines: Vec<f32> = vec![];
            for piece in pieces {
                let passage = usize::from(piece.passage);
                cosines.resize(cosines.len().max(passage + 1), 0.0);
                cosines[passage] = cosines[passage].max(piece.cosine(&question));
            }
            cosines
        };
        self.pages.iter().map(|(number, pieces)| (*number, by_passage(pieces))).collect()
    }
}
