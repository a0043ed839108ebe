//! A block's text as single characters, each with its marks, so that it can be cut and compared anywhere.

use super::Node;

/// Marks that Markdown shows, outermost first. Others, such as comments and colours, are invisible to the caller.
pub const VISIBLE_MARKS: [&str; 9] =
    ["link", "bold", "italic", "strike", "underline", "highlight", "superscript", "subscript", "code"];

#[derive(Clone)]
pub struct Unit<'a> {
    /// A line break is `\n`, and any other node is U+FFFC.
    pub c: char,
    /// The text node that it comes from, or the node that it is.
    pub node: &'a Node,
    pub marks: Vec<&'a Node>,
}

pub fn split(content: &[Node]) -> Vec<Unit<'_>> {
    let mut units = vec![];
    for node in content {
        let unit = |c| Unit { c, node, marks: node.marks.iter().collect() };
        match &node.text {
            Some(text) => units.extend(text.chars().map(unit)),
            None => units.push(unit(if node.is("hardBreak") { '\n' } else { '\u{fffc}' })),
        }
    }
    units
}

pub fn join(units: &[Unit<'_>]) -> Vec<Node> {
    let same_run = |a: &Unit<'_>, b: &Unit<'_>| a.node.text.is_some() && b.node.text.is_some() && a.marks == b.marks;
    let node = |run: &[Unit<'_>]| match run[0].node.text {
        Some(_) => {
            let mut marks: Vec<Node> = run[0].marks.iter().map(|mark| (*mark).clone()).collect();
            marks.dedup();
            Node::text(&run.iter().map(|unit| unit.c).collect::<String>(), &marks)
        }
        None => run[0].node.clone(),
    };
    units.chunk_by(same_run).map(node).collect()
}

pub fn is_visible(mark: &Node) -> bool {
    VISIBLE_MARKS.contains(&&*mark.kind)
}

/// Whether two marks look the same in Markdown.
pub fn look_alike(a: &Node, b: &Node) -> bool {
    a.kind == b.kind && a.attr("href") == b.attr("href")
}
