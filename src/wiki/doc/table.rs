//! Tables, which hold more than Markdown's do.
//!
//! A cell with several blocks has `<br>` for each line break of their Markdown. A cell that is merged
//! into the one on its left is `<<`, and into the one above it `^^`.

use super::{Node, render::Writer};

pub const LEFT: &str = "<<";
pub const ABOVE: &str = "^^";

/// No editor makes a wider or taller cell.
const LARGEST_SPAN: u64 = 100;

pub fn markdown(table: &Node) -> String {
    let mut grid: Vec<Vec<Option<String>>> = vec![vec![]; table.content.len()];
    for (top, row) in table.content.iter().enumerate() {
        let mut left = 0;
        for cell in &row.content {
            left += grid[top].iter().skip(left).take_while(|taken| taken.is_some()).count();
            let [width, height] =
                ["colspan", "rowspan"].map(|span| cell.number(span).unwrap_or(1).clamp(1, LARGEST_SPAN) as usize);
            for (down, line) in grid.iter_mut().skip(top).take(height).enumerate() {
                line.resize(line.len().max(left + width), None);
                line[left..left + width].fill(Some(if down == 0 { LEFT } else { ABOVE }.to_owned()));
            }
            grid[top][left] = Some(cell_text(cell));
        }
    }
    let width = grid.iter().map(Vec::len).max().unwrap_or(0).max(1);
    grid.insert(1.min(grid.len()), vec![Some("---".to_owned()); width]);
    let line = |cells: &Vec<Option<String>>| {
        let cells: Vec<&str> =
            (0..width).map(|n| cells.get(n).and_then(Option::as_deref).unwrap_or_default()).collect();
        format!("| {} |", cells.join(" | "))
    };
    grid.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn cell_text(cell: &Node) -> String {
    let text = Writer { fence: '~' }.blocks(&cell.content, false).replace('|', "\\|").replace("  \n", "\n");
    // Only a cell with a `<br>` is read as blocks.
    let needs_a_line = |block: &Node| {
        !block.is("paragraph") && (block.holds_text() || !block.content.is_empty() || block.is("horizontalRule"))
    };
    let is_block = !text.contains('\n') && cell.content.iter().any(needs_a_line);
    text.replace('\n', "<br>") + if is_block { "<br>" } else { "" }
}

/// One written cell.
pub enum Cell {
    Own(Vec<Node>),
    Left,
    Above,
}

impl Cell {
    pub fn aligned(self, side: &str) -> Self {
        let Self::Own(blocks) = self else { return self };
        let align = |block: Node| if block.is("paragraph") { block.with("textAlign", side) } else { block };
        Self::Own(blocks.into_iter().map(align).collect())
    }
}

/// The table for rows of written cells, with merged cells folded into their owners.
pub fn build(rows: Vec<Vec<Cell>>) -> Node {
    let mut built: Vec<Vec<Node>> = vec![];
    // For each column, the row and place of the cell that covers it.
    let mut owners: Vec<(usize, usize)> = vec![];
    for (top, row) in rows.into_iter().enumerate() {
        built.push(vec![]);
        let mut now: Vec<(usize, usize)> = vec![];
        for (column, cell) in row.into_iter().enumerate() {
            let blocks = match (cell, now.last().copied(), owners.get(column).copied()) {
                (Cell::Left, Some(owner), _) if owner.0 == top => {
                    let width = now.iter().filter(|known| **known == owner).count() + 1;
                    built[top][owner.1] = std::mem::take(&mut built[top][owner.1]).with("colspan", width);
                    now.push(owner);
                    continue;
                }
                (Cell::Above, _, Some(owner)) => {
                    built[owner.0][owner.1] =
                        std::mem::take(&mut built[owner.0][owner.1]).with("rowspan", top - owner.0 + 1);
                    now.push(owner);
                    continue;
                }
                (Cell::Own(blocks), ..) => blocks,
                (Cell::Left, ..) => vec![Node::new("paragraph", vec![Node::text(LEFT, &[])])],
                (Cell::Above, ..) => vec![Node::new("paragraph", vec![Node::text(ABOVE, &[])])],
            };
            now.push((top, built[top].len()));
            built[top].push(
                super::parse::filled(if top == 0 { "tableHeader" } else { "tableCell" }, blocks)
                    .with("colspan", 1)
                    .with("rowspan", 1),
            );
        }
        owners = now;
    }
    Node::new("table", built.into_iter().map(|cells| Node::new("tableRow", cells)).collect())
}
