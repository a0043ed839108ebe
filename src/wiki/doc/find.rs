//! Finds the one place on a page that reads as a given text, and replaces it.

use super::{Node, Section, atoms::Originals, parse, render, replace, runs, splice};
use crate::{
    error::{Error, Result},
    text::quote,
};

/// Replaces the one place that reads `find`, as plain text or else as Markdown.
pub fn find_and_replace(doc: &Node, find: &str, content: &str, section: Option<&Section>) -> Result<Node> {
    let range = section.map_or(0..doc.content.len(), |section| section.blocks.clone());
    let wanted: Vec<char> = find.chars().collect();
    let mut places = vec![];
    for at in range.clone() {
        locate(&doc.content[at], &wanted, &mut vec![at], &mut places);
    }
    let markdown = render::markdown(&doc.content[range]);
    let written = markdown.matches(find).count();
    let (path, start) = match (places.as_slice(), written) {
        ([], 1) => return in_markdown(doc, &markdown, find, content, section),
        ([], 0) => return Err(missing(&markdown, find)),
        ([one], _) => one,
        (several, _) => {
            let count = if several.is_empty() { written } else { several.len() };
            let problem = format!("{} occurs {count} times; add the words around it, or name a `section`", quote(find));
            return Err(Error::field("find", problem));
        }
    };
    let mut new = doc.clone();
    let block = path.iter().fold(&mut new, |node, at| &mut node.content[*at]);
    // New lines may be new blocks, which only the Markdown can take.
    if content.contains('\n') && !block.is("codeBlock") && path.len() == 1 && written == 1 {
        return in_markdown(doc, &markdown, find, content, section);
    }
    let (matched, originals) = (*start..start + wanted.len(), Originals::of(doc));
    let units = runs::split(&block.content);
    let is_code = block.is("codeBlock")
        || units[matched.clone()].iter().all(|unit| unit.marks.iter().any(|mark| mark.is("code")));
    // A caller whose `find` has a bare `*` or `_` is writing plain text, and so is one who edits code.
    let has_bare_syntax = parse::inline(find.trim(), &originals)
        .is_ok_and(|parsed| Node::new("paragraph", parsed).plain_text() != find.trim());
    let words = content.trim_matches(' ');
    let (before, after) = content.split_once(words).filter(|_| !words.is_empty()).unwrap_or((content, ""));
    let parsed = if is_code || has_bare_syntax && !content.contains('\n') {
        vec![Node::text(words, &[])]
    } else {
        parse::inline(words, &originals).map_err(|problem| Error::field("content", problem))?
    };
    let replacement = [vec![Node::text(before, &[])], parsed, vec![Node::text(after, &[])]].concat();
    block.content = splice::replace(&block.content, matched, &replacement);
    Ok(new)
}

/// Collects the path of the block and the offset of each match, overlapping ones too.
fn locate(node: &Node, wanted: &[char], path: &mut Vec<usize>, places: &mut Vec<(Vec<usize>, usize)>) {
    if node.holds_text() {
        let letters: Vec<char> = runs::split(&node.content).iter().map(|unit| unit.c).collect();
        places.extend(
            letters
                .windows(wanted.len().max(1))
                .enumerate()
                .filter(|(_, window)| *window == wanted)
                .map(|(at, _)| (path.clone(), at)),
        );
        return;
    }
    for (at, child) in node.content.iter().enumerate() {
        path.push(at);
        locate(child, wanted, path, places);
        path.pop();
    }
}

/// Says so, with the page's own spelling where only case, quotes, dashes or the kind of space differ.
fn missing(markdown: &str, find: &str) -> Error {
    let plain = |c: char| match c {
        '‘' | '’' => '\'',
        '“' | '”' | '„' => '"',
        '‐'..='—' => '-',
        _ if c.is_whitespace() => ' ',
        _ => c.to_lowercase().next().unwrap_or(c),
    };
    let [page, wanted] = [markdown, find].map(|text| text.chars().map(plain).collect::<String>());
    let advice = page.find(&wanted).map_or("read it again and copy the exact text".to_owned(), |at| {
        let near = markdown.chars().skip(page[..at].chars().count()).take(find.chars().count());
        format!("it has {}", quote(&near.collect::<String>()))
    });
    Error::field("find", format!("{} is not on the page; {advice}", quote(find)))
}

/// Edits the Markdown of the page or section, in which `find` stands once.
fn in_markdown(doc: &Node, markdown: &str, find: &str, content: &str, section: Option<&Section>) -> Result<Node> {
    let (before, after) = markdown.split_once(find).unwrap_or((markdown, ""));
    let starts_line = before.is_empty() || before.ends_with('\n');
    // A stray blank line would end the table, list or quote that the line is in.
    let edited = match after.strip_prefix('\n').filter(|_| !find.ends_with('\n')) {
        Some(rest) if starts_line && content.trim().is_empty() => format!("{before}{rest}"),
        Some(rest) if content.ends_with('\n') => format!("{before}{content}{rest}"),
        _ => format!("{before}{content}{after}"),
    };
    let new = replace(doc, &edited, section)?;

    // Markdown has no wrong input: a lost fence or a ragged table turns what follows into something else.
    let blocks = section.map_or(0..doc.content.len(), |section| section.blocks.clone());
    let above = before.rsplit_once('\n').map_or("", |(lines, _)| lines);
    let below = if find.ends_with('\n') { after } else { after.split_once('\n').map_or("", |(_, lines)| lines) };
    let head = [lines(&render::markdown(&doc.content[..blocks.start])), lines(above)].concat();
    let tail = [lines(below), lines(&render::markdown(&doc.content[blocks.end..]))].concat();
    let now = lines(&render::markdown(&new.content));
    if !now.strip_prefix(&head[..]).is_some_and(|rest| rest.ends_with(&tail)) {
        return Err(Error::field(
            "content",
            "it would change lines outside `find`, as a missing code fence or a table row of another width does; \
             mend it, or put the whole block in `find`",
        ));
    }
    Ok(new)
}

/// The lines without what an edit may shift around it: numbering, spacing and the footnotes.
fn lines(markdown: &str) -> Vec<String> {
    let lines = markdown.lines().filter(|line| !line.starts_with("[^") && !line.ends_with(render::LIST_BREAK));
    let bare = lines.map(|line| line.replace(|c: char| c.is_whitespace() || c.is_ascii_digit(), ""));
    bare.filter(|line| line.contains(|c| c != '>')).collect()
}
