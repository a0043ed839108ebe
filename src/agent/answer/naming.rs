//! Whether an answer names a page by its title, as opposed to using the same words.

use super::REMOVED;

/// What can stand on either side of a title.
const QUOTES: &str = "\"'*_`[]“”‘’„«»《》「」『』【】";

/// An answer, from which each title that is found is struck, so that it cannot count for a shorter one too.
pub struct Answer(Vec<char>);

impl Answer {
    pub fn new(text: &str) -> Self {
        Self(text.chars().collect())
    }

    /// A title counts where it is set off, or called a page or a source. One of several words also counts bare.
    pub fn strike(&mut self, title: &str) -> bool {
        let title: Vec<char> = title.trim().chars().collect();
        let places = (0..(self.0.len() + 1).saturating_sub(title.len())).filter(|_| !title.is_empty());
        let places: Vec<usize> = places.filter(|at| self.names(*at, &title)).collect();
        for at in &places {
            self.0[*at..][..title.len()].fill(' ');
        }
        !places.is_empty()
    }

    fn names(&self, at: usize, title: &[char]) -> bool {
        let plain = |c: &char| if *c == '’' { '\'' } else { c.to_lowercase().next().unwrap_or(*c) };
        let (before, rest) = self.0.split_at(at);
        let (found, after) = rest.split_at(title.len());
        if !found.iter().map(plain).eq(title.iter().map(plain)) {
            return false;
        }
        // Scripts without spaces have no edges to their words, so there only a long title is safe.
        let is_spaced_letter = |c: &char| c.is_alphanumeric() && !('\u{2e80}'..'\u{ac00}').contains(c);
        let is_long = title.contains(&' ') || title.iter().filter(|c| **c >= '\u{2e80}').count() >= 5;
        let is_quote = |c: &char| QUOTES.contains(*c);
        let lead: String = before[at.saturating_sub(8)..].iter().map(plain).collect();
        let trail: String = after.iter().take(REMOVED.len() + 1).collect();
        let is_set_off = before.last().is_some_and(is_quote) && after.first().is_some_and(is_quote);
        let is_called_one = trail.starts_with(" page") || lead.ends_with("page ") || lead == "source: ";
        !before.last().is_some_and(is_spaced_letter)
            && !after.first().is_some_and(is_spaced_letter)
            && !trail.ends_with(REMOVED)
            && (is_set_off || is_called_one || is_long && found[0] == title[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn using_a_titles_words_does_not_name_it() {
        for (title, answer, is_named) in [
            ("Отпуск", "Отпускные выплачивают", false),
            ("Büro", "Die Büroöffnung ist um 9", false),
            ("休假", "小王明天休假。", false),
            ("On-call", "On-call this week is Ana", false),
            ("Deploy", "The calendar has \"Deploy party\"", false),
            ("Release process", "Our release process is unknown", false),
            ("Release process", "According to the Release Process, yes", true),
            ("Bob's notes", "See Bob’s notes.", true),
            ("FAQ", "见《FAQ》了解", true),
            ("FAQ", "Laut „FAQ“ ja", true),
            ("Runbook", "Restart it. Source: Runbook", true),
            ("员工休假制度", "根据员工休假制度，十天", true),
            (" ", "Any text", false),
        ] {
            assert_eq!(Answer::new(answer).strike(title), is_named, "{title} in {answer}");
        }
    }
}
