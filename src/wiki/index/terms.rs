//! Splits text into search terms, without knowing its language.

use crate::text;

/// How much of a word stands for all its inflections.
const STEM: usize = 5;

/// Scripts written without spaces, and Korean, which joins particles to its words.
fn is_unspaced(c: char) -> bool {
    let is_south_east_asian = matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    let is_kana_or_hangul = matches!(c, '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}');
    is_south_east_asian || is_kana_or_hangul || is_han(c)
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

fn is_hebrew_or_arabic(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{6ff}')
}

/// Each word and its stem. Unspaced text gives overlapping pairs of characters instead.
pub fn terms(text: &str) -> Vec<String> {
    let letters: Vec<char> = text::fold(text).chars().collect();
    // Hebrew and Arabic write "in" or "and" straight onto a foreign name, so a word ends where they do.
    let class = |c: char| text::is_word_part(c).then(|| (is_unspaced(c), is_hebrew_or_arabic(c)));
    let mut terms = vec![];
    for run in letters.chunk_by(|a, b| class(*a) == class(*b)) {
        match class(run[0]) {
            None => {}
            Some((true, _)) => {
                // Thai and its neighbours have small alphabets, so a pair says too little.
                let size = if run[0] < '\u{3000}' { 3 } else { 2 };
                terms.extend(run.windows(size.min(run.len())).map(String::from_iter));
                terms.extend(run.iter().filter(|c| is_han(**c) && run.len() > 1).map(char::to_string));
            }
            Some((false, _)) => {
                let word = &run[..run.len().min(40)];
                terms.push(word.iter().collect());
                terms.extend(stems(word).map(|stem| stem.iter().chain(&['*']).collect()));
            }
        }
    }
    terms
}

fn stems(word: &[char]) -> Box<dyn Iterator<Item = &[char]> + '_> {
    match word[0] {
        _ if word.len() < 3 || word[0].is_numeric() => Box::new(std::iter::empty()),
        // Hebrew and Arabic add letters at both ends of a short root.
        first if is_hebrew_or_arabic(first) => Box::new(word.windows(3)),
        _ => {
            let plural = usize::from(word.len() > 3 && word.ends_with(&['s']));
            let start = &word[..(word.len() - plural).min(STEM)];
            // A long word may be a compound, whose last part is a word too.
            Box::new([start].into_iter().chain((word.len() > 2 * STEM).then(|| &word[word.len() - STEM..])))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_foreign_name_is_found_whatever_script_touches_it() {
        for text in ["בJira", "وJira", "在Jira中", "Jira에서", "Jiraで"] {
            assert!(terms(text).contains(&"jira".to_owned()), "{text}");
        }
    }
}
