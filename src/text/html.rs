//! HTML parsed within a depth limit, and turned into readable text.

use html5ever::tendril::TendrilSink;
use scraper::{ElementRef, Html, HtmlTreeSink, Node};

pub const MAX_DEPTH: usize = 512;

/// Parses a page, or gives `None` when its elements nest past [`MAX_DEPTH`].
///
/// The HTML algorithm is quadratic in the depth, so the depth is checked as the text goes in.
pub fn parse(mut source: &str) -> Option<Html> {
    let mut parser = html5ever::parse_document(HtmlTreeSink::new(Html::new_document()), Default::default());
    while !source.is_empty() {
        let (chunk, rest) = source.split_at(source.ceil_char_boundary(1024));
        parser.process(chunk.into());
        source = rest;
        let page = parser.tokenizer.sink.sink.0.borrow();
        if page.tree.nodes().next_back()?.ancestors().nth(MAX_DEPTH).is_some() {
            return None;
        }
    }
    Some(parser.finish())
}

/// Plain text for a field that may hold HTML. Text such as `a < b` or `<ann@example.org>` is left alone.
pub fn readable(text: &str) -> String {
    const TAGS: [&str; 18] = [
        "a", "b", "br", "div", "em", "h1", "h2", "h3", "html", "i", "img", "li", "ol", "p", "span", "strong", "u", "ul",
    ];
    let is_tag = |rest: &str| {
        let name = rest.split(['>', ' ', '/', '\n']).next().unwrap_or_default();
        let closes = |end: &str| text.contains(end);
        TAGS.iter().any(|tag| tag.eq_ignore_ascii_case(name))
            && (closes("</") || name.len() > 1 || rest.starts_with("p>"))
    };
    if !text.split('<').skip(1).take(200).any(is_tag) {
        return text.to_owned();
    }
    // A plain description with a few tags in it still breaks its lines with newlines.
    let has_breaks = ["<br", "<BR", "<p", "<P", "<div", "<li"].iter().any(|tag| text.contains(tag));
    let source = if has_breaks { text.to_owned() } else { text.replace('\n', "<br>") };
    parse(&source).map_or_else(|| text.to_owned(), |page| text_of(page.root_element(), true))
}

/// What a reader sees of an element, one line for each block, and if `marked` with bullets and link targets.
pub fn text_of(element: ElementRef<'_>, marked: bool) -> String {
    let mut raw = String::new();
    write_text(element, marked, &mut raw);
    let mut lines: Vec<String> = raw.lines().map(super::one_line).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n").trim().to_owned()
}

fn write_text(element: ElementRef<'_>, marked: bool, out: &mut String) {
    let name = element.value().name();
    let is_block = matches!(
        name,
        "p" | "div" | "li" | "ul" | "ol" | "tr" | "blockquote" | "pre" | "hr" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6"
    );
    let end_line = |out: &mut String| {
        if is_block && !out.trim_end_matches(' ').ends_with('\n') {
            out.push('\n');
        }
    };
    end_line(out);
    match name {
        "script" | "style" | "head" | "template" => return,
        "br" => out.push('\n'),
        "li" if marked => out.push_str("- "),
        "td" | "th" => out.push(' '),
        _ => {}
    }
    let start = out.len();
    for child in element.children() {
        match (child.value(), ElementRef::wrap(child)) {
            (Node::Text(text), _) => out.push_str(&text.replace(['\n', '\r'], " ")),
            (_, Some(child)) => write_text(child, marked, out),
            _ => {}
        }
    }
    if let Some(href) = element.attr("href").filter(|href| marked && href.starts_with("http"))
        && !out[start..].contains(href)
    {
        out.push_str(&format!(" ({href})"));
    }
    end_line(out);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn html_becomes_lines_with_link_targets() {
        let html = r#"<p>Q&amp;A<br>with <a href="https://example.org/a">notes</a></p><ul><li>one<li>two</ul><script>x</script>"#;
        assert_eq!(readable(html), "Q&A\nwith notes (https://example.org/a)\n- one\n- two");
    }

    #[test]
    fn text_with_angle_brackets_stays() {
        for text in ["if a <b then", "Ann <ann@example.org>\nJoin <https://example.org/j>"] {
            assert_eq!(readable(text), text);
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert!(parse(&"<div>".repeat(100_000)).is_none());
        assert!(parse(&"<div>".repeat(100)).is_some());
    }
}
