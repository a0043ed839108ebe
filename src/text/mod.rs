//! Small things that every part does to text.

pub mod diff;
pub mod html;
pub mod mentions;

use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};

/// Text as searches compare it: lower case, without accents, and with one form for each character.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for c in text.nfkd().flat_map(char::to_lowercase) {
        match c {
            // Accents, Hebrew and Arabic vowel points, and invisible joiners. The marks of Indic
            // scripts, Thai and kana are letters in their own right, and stay.
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{5bf}' | '\u{5c1}' | '\u{5c2}' => {}
            '\u{64b}'..='\u{65f}' | '\u{640}' | '\u{670}' | '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{feff}' => {}
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            '’' => folded.push('\''),
            _ => folded.push(c),
        }
    }
    folded.nfc().collect()
}

/// Letters and digits, and the marks that many scripts write on them.
pub fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || unicode_normalization::char::is_combining_mark(c)
}

/// The same, in a script that puts spaces between its words.
pub fn is_spaced_word_part(c: char) -> bool {
    is_word_part(c) && c < '\u{e00}'
}

/// At most `limit` characters, ending in an ellipsis when cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit || text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// A caller's value, short enough to repeat in an error.
pub fn quote(text: &str) -> String {
    format!("{:?}", clip(text, 80))
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Drops control characters, which could drive a terminal. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}

/// The same on one line.
pub fn printable_line(text: &str) -> String {
    one_line(&printable(text))
}

/// Somebody's text, as a short part of a line that people read.
pub fn inline(text: &str) -> String {
    clip(&printable_line(text), 120)
}

/// Such as `1 task` and `3 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The argument `name`, by which its owner will call a thing in a route.
pub fn name(text: &str) -> Result<String> {
    let name = printable_line(text);
    let is_fit = name.chars().count() <= 60 && name.contains(char::is_alphanumeric);
    is_fit.then_some(name).ok_or_else(|| Error::field("name", "give up to 60 characters, with a letter or a digit"))
}

/// The trimmed text, unless nothing is left.
pub fn non_empty(text: &str) -> Option<String> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}

/// The argument `title`, on one line.
pub fn title(text: &str) -> Result<String> {
    non_empty(&one_line(text)).ok_or_else(|| Error::field("title", "must not be blank"))
}

/// "did you mean …" when one of `choices` is close to `typed`, else the whole list.
pub fn suggest<'a>(typed: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let typed = clip(typed, 80);
    let choices: Vec<&str> = choices.into_iter().collect();
    let scored = choices.iter().map(|choice| (strsim::jaro_winkler(&typed, choice), choice));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, nearest)) if score > 0.8 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("use one of: {}", choices.join(", ")),
        None => "there are none to choose from".to_owned(),
    }
}

/// SHA-256 in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    data_encoding::HEXLOWER.encode(&Sha256::digest(bytes))
}

/// The first 64 bits of SHA-256: a key that is the same on every machine and in every release.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> i64 {
    Sha256::digest(bytes).iter().take(8).fold(0, |key, byte| key << 8 | i64::from(*byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_ignores_case_accents_and_width() {
        assert_eq!(fold("MÜLLER Café Straße Łódź ＡＢＣ"), "muller cafe strasse lodz abc");
        assert_eq!(fold("ｶﾞｲﾄﾞ 会议 회의"), "ガイド 会议 회의");
    }

    #[test]
    fn clipping_counts_characters() {
        assert_eq!(clip("ééé", 3), "ééé");
        assert_eq!(clip("éééé", 3), "éé…");
    }
}
