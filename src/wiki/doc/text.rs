//! A page's words for search: without markup, but with each checkbox's state and each table's rows.

use super::Node;
use crate::text;

const ROW: &str = "| ";
const TICKED: &str = "[x] ";
const UNTICKED: &str = "[ ] ";

pub fn is_row(line: &str) -> bool {
    line.starts_with(ROW)
}

/// Whether a line of [`Node::indexed_text`] would lose its meaning if it were cut, or joined to its neighbours.
pub fn stands_alone(line: &str) -> bool {
    [ROW, TICKED, UNTICKED].iter().any(|mark| line.starts_with(mark))
}

impl Node {
    /// A line for each block, checkbox and row.
    pub fn indexed_text(&self) -> String {
        if self.content.is_empty() || self.holds_text() {
            return self.plain_text();
        }
        if self.is("tableRow") {
            let cells: Vec<String> = self.content.iter().map(|cell| text::one_line(&cell.indexed_text())).collect();
            return format!("{ROW}{} |", cells.join(" | "));
        }
        let lines: Vec<String> = self.content.iter().map(Self::indexed_text).filter(|line| !line.is_empty()).collect();
        let mark = match self.is("taskItem") {
            true if *self.attr("checked") == true => TICKED,
            true => UNTICKED,
            false => "",
        };
        format!("{mark}{}", lines.join("\n"))
    }
}
