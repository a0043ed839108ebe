//! Taking a link out of a text.

use super::REMOVED;

/// At the end of an address, these belong to the sentence around it.
pub const TRAILERS: [char; 8] = ['.', ',', ';', ':', '!', '?', '_', '~'];

pub fn is_link_part(c: char) -> bool {
    c.is_ascii_graphic() && !"()[]<>\"'`*|\\{}".contains(c)
}

/// Drops the link that would come next in `checked`, with any Markdown around it but its words. Gives what is left of `rest`.
pub fn unlink<'t>(checked: &mut String, mut rest: &'t str) -> &'t str {
    if let Some(after) = rest.strip_prefix('>').filter(|_| checked.ends_with('<')) {
        checked.pop();
        rest = after;
    }
    let opening = checked.strip_suffix("](").and_then(|before| before.rfind('['));
    if let Some((opening, closing)) = opening.zip(rest.find(')').filter(|at| !rest[..*at].contains('\n'))) {
        checked.truncate(checked.len() - 2);
        checked.remove(opening);
        if checked[..opening].ends_with('!') {
            checked.remove(opening - 1);
        }
        checked.push(' ');
        rest = &rest[closing + 1..];
    }
    checked.push_str(REMOVED);
    rest
}
