//! Reads each page with `pdf_oxide`, and notes what it is known to get wrong.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_oxide::{PdfDocument, converters::ConversionOptions, extractors::warnings::WarningCategory, layout::TextSpan};
use serde::{Deserialize, Serialize};

use crate::text;

const MOST_PAGES: usize = 2000;
const MOST_TEXT_BYTES: usize = 8 << 20;

/// Parts of the names of fonts for formulas. TeX's often do not say which characters they draw.
const FORMULA_FONTS: [&str; 7] = ["CMMI", "CMSY", "CMEX", "MSAM", "MSBM", "Math", "MTExtra"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Doubt {
    Blank,
    Damaged,
    Garbled,
    Formulas,
    RightToLeft,
}

#[derive(Serialize, Deserialize)]
pub struct Page {
    pub text: String,
    pub doubts: Vec<Doubt>,
}

/// An error says what is wrong with the file, as in "the PDF …".
pub fn read(bytes: Vec<u8>) -> Result<Vec<Page>, String> {
    let has_an_end = memchr::memmem::rfind(&bytes, b"%%EOF").is_some();
    let document = PdfDocument::from_bytes(bytes).ok().filter(|_| has_an_end).ok_or("is broken or cut off")?;
    // A file that only forbids copying has been opened with the empty password.
    if !document.is_authenticated() {
        return Err("is encrypted, and needs a password".to_owned());
    }
    let count = match document.page_count() {
        Ok(0) | Err(_) => return Err("is broken, or has no pages".to_owned()),
        Ok(count) if count > MOST_PAGES => return Err(format!("has more than {MOST_PAGES} pages")),
        Ok(count) => count,
    };
    let (mut pages, mut total, mut unmapped_fonts) = (vec![], 0, String::new());
    for index in 0..count {
        // A fault in the reader costs the page, and not the file.
        let page = catch_unwind(AssertUnwindSafe(|| page(&document, index, &mut unmapped_fonts))).ok().flatten();
        let page = page.unwrap_or(Page { text: String::new(), doubts: vec![Doubt::Damaged] });
        total += page.text.len();
        if total > MOST_TEXT_BYTES {
            return Err("has more than 8 MiB of text".to_owned());
        }
        pages.push(page);
    }
    Ok(pages)
}

/// `unmapped_fonts` gathers the reader's notes on fonts with no table of their letters, as it makes each only once.
fn page(document: &PdfDocument, index: usize, unmapped_fonts: &mut String) -> Option<Page> {
    // Its search for tables gives some of their cells twice.
    let options = ConversionOptions { extract_tables: false, ..ConversionOptions::default() };
    let text = text::printable(document.extract_text_with_options(index, &options).ok()?.trim());
    let spans = document.extract_spans(index).ok()?;
    let mut has_lost_some = false;
    for warning in document.take_structured_warnings() {
        match warning.category {
            WarningCategory::GlyphDropped | WarningCategory::OperatorCapExceeded => has_lost_some = true,
            WarningCategory::ToUnicodeMissing => unmapped_fonts.push_str(&warning.message),
            _ => {}
        }
    }
    let is_hebrew_or_arabic =
        |c: char| matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}');
    let doubts = [
        (Doubt::Blank, text.is_empty()),
        (Doubt::Damaged, has_lost_some || text.contains(char::REPLACEMENT_CHARACTER)),
        (Doubt::Garbled, is_garbled(&spans, unmapped_fonts)),
        (Doubt::Formulas, spans.iter().any(|span| FORMULA_FONTS.iter().any(|font| span.font_name.contains(font)))),
        (Doubt::RightToLeft, text.contains(is_hebrew_or_arabic)),
    ];
    Some(Page { text, doubts: doubts.into_iter().filter(|(_, applies)| *applies).map(|(doubt, _)| doubt).collect() })
}

/// Where a font does not say what it draws, the numbers of its glyphs pass for characters, control characters among them.
/// Fonts for Chinese, Japanese and Korean need no such table, since their numbers are standard.
fn is_garbled(spans: &[TextSpan], unmapped_fonts: &str) -> bool {
    let is_unmapped = |span: &&TextSpan| unmapped_fonts.contains(&format!("'{}'", span.font_name));
    let guessed: String = spans.iter().filter(is_unmapped).map(|span| span.text.trim()).collect();
    let is_east_asian = guessed.contains(|c: char| ('\u{3040}'..='\u{d7af}').contains(&c));
    let has_controls = |span: &TextSpan| span.text.contains(|c: char| c.is_control() && !c.is_whitespace());
    !guessed.is_empty() && !is_east_asian || spans.iter().any(has_controls)
}
