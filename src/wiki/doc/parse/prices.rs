//! Dollar signs that stand for money or a variable, which the parser would pair up as maths.

use std::borrow::Cow;

use pulldown_cmark::{Event, Parser};

use super::OPTIONS;

/// A noncharacter that stands in for such a sign while the text is parsed.
pub const PLAIN_DOLLAR: char = '\u{fdd1}';

/// Each round frees the closing signs to pair up anew, and so halves the false pairs.
const MOST_ROUNDS: usize = 16;

/// Maths hides what stands in it from the parser. So the signs are replaced beforehand, and any bold or link between two
/// prices is read as usual.
pub fn with_plain_dollars(markdown: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(markdown);
    for _ in 0..MOST_ROUNDS {
        if text.matches('$').nth(1).is_none() {
            break;
        }
        let (mut replaced, mut done) = (String::new(), 0);
        for (event, range) in Parser::new_ext(&text, OPTIONS).into_offset_iter() {
            let (before, after) = (&text[..range.start], &text[range.end..]);
            let signs = match &event {
                Event::InlineMath(between) if is_money(before, between, after) => 1,
                Event::DisplayMath(between) if is_a_price_class(before, between, after) => 2,
                _ => continue,
            };
            if range.start >= done {
                replaced.push_str(&text[done..range.start]);
                replaced.extend(std::iter::repeat_n(PLAIN_DOLLAR, signs));
                done = range.start + signs;
            }
        }
        if done == 0 {
            break;
        }
        text = Cow::Owned(replaced + &text[done..]);
    }
    text
}

/// Judges two signs by what stands before, between and after them.
fn is_money(before: &str, between: &str, after: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let first_leads = starts_a_price_or_variable(between);
    if first_leads && starts_a_price_or_variable(after) {
        return true;
    }
    if between.contains(['\\', '^', '=']) {
        return false;
    }
    // No formula begins so, but a currency's sign is followed so in `Price ($) and tax ($)` and `US$/CA$`.
    if between.starts_with([')', '/', ',', ';']) {
        return true;
    }
    // A sign can follow its amount too, as in `5$/month or 50$/year` and `$5 a month or 50$ a year`.
    let first_follows = before.ends_with(is_digit) && !between.starts_with(char::is_alphanumeric);
    let second_has_an_amount = between.ends_with(is_digit) || starts_a_price_or_variable(after);
    let has_a_word = between.split(' ').skip(1).any(|word| word.chars().filter(|c| c.is_alphabetic()).count() > 1);
    let is_between_marks = between.starts_with(['*', '`']) && between.ends_with(['*', '`']) && between.contains(' ');
    is_between_marks || second_has_an_amount && (first_follows || first_leads && has_a_word)
}

/// Whether two pairs of signs say how dear something is, as in `rated $$ to $$$`.
fn is_a_price_class(before: &str, between: &str, after: &str) -> bool {
    let neighbours = [before.rsplit('\n').next(), after.split('\n').next()];
    let is_in_a_sentence =
        neighbours.into_iter().flatten().any(|text| text.contains(|c: char| c.is_alphabetic() || c == '$'));
    let is_formula =
        between.contains(['\\', '^', '=', '+', '_', '<', '>']) || between.starts_with(char::is_alphanumeric);
    is_in_a_sentence && !is_formula
}

/// Whether this follows its dollar sign as in `$5-$10`, `$.99` or `$HOME/bin:$PATH`.
fn starts_a_price_or_variable(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'0'..=b'9' | b'{', ..] | [b'.' | b'-', b'0'..=b'9', ..] | [b'A'..=b'Z', b'A'..=b'Z' | b'_', ..]
    )
}
