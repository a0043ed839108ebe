//! Shows a turn as it happens. The answer goes to standard output, and the steps to standard error.

use std::io::IsTerminal;

use serde_json::Value;
use termimad::{MadSkin, crossterm::style::Stylize};

use crate::{
    agent::{Event, Reply},
    cli::{note, print},
    error::{ChangeMade, Result},
    text,
};

pub struct Screen {
    /// Present on a terminal.
    skin: Option<MadSkin>,
    /// The line being written, shown raw until it is whole, after any rows of a table that has not ended.
    line: String,
    table: String,
    in_code: bool,
}

impl Screen {
    pub fn new() -> Self {
        let skin = std::io::stdout()
            .is_terminal()
            .then(|| if std::env::var_os("NO_COLOR").is_some() { MadSkin::no_style() } else { MadSkin::default() });
        Self { skin, line: String::new(), table: String::new(), in_code: false }
    }

    pub fn show(&mut self, event: Event) -> Result<()> {
        let call = |tool: &str, arguments| format!("{tool} {}", Value::Object(arguments));
        let lines = match event {
            Event::Text { text } => {
                return text::printable(&text).split_inclusive('\n').try_for_each(|piece| self.write(piece));
            }
            Event::ToolCall(step) => vec![format!("  · {}", text::clip(&call(&step.tool, step.arguments), 160))],
            Event::ToolResult(step) => step.error.map(|error| format!("    failed: {error}")).into_iter().collect(),
            Event::Approval(approval) => {
                let mut lines = vec![];
                for asked in approval.calls {
                    lines.push(format!("  ! wants to run {}", call(&asked.tool, asked.arguments)));
                    let preview = asked.preview.unwrap_or_default();
                    let details = [preview.summary]
                        .into_iter()
                        .chain(asked.reasons)
                        .chain(preview.diff)
                        .chain(preview.conflicts.iter().flatten().map(ToString::to_string))
                        .chain(preview.warnings)
                        .collect::<Vec<_>>()
                        .join("\n");
                    lines.extend(details.lines().map(|line| format!("    {line}")));
                }
                lines
            }
        };
        self.end_text()?;
        lines.iter().for_each(|line| note(line));
        Ok(())
    }

    /// Prints a piece of a line. When the line ends, it is wiped and drawn again as Markdown.
    fn write(&mut self, piece: &str) -> Result<()> {
        self.line.push_str(piece.trim_end_matches('\n'));
        let Some(skin) = self.skin.as_ref().filter(|_| piece.ends_with('\n')) else {
            self.line.truncate(if piece.ends_with('\n') { 0 } else { self.line.len() });
            return print(piece);
        };
        let line = std::mem::take(&mut self.line);
        let shown =
            unicode_width::UnicodeWidthStr::width(line.strip_suffix(piece.trim_end_matches('\n')).unwrap_or(&line));
        let rows = shown.saturating_sub(1) / usize::from(termimad::terminal_size().0.max(1));
        let mut out = format!("\r{}\x1b[J", "\x1b[A".repeat(rows));
        if line.starts_with('|') && !self.in_code {
            self.table.extend([&line, "\n"]);
            return print(&out);
        }
        out += &skin.term_text(&std::mem::take(&mut self.table)).to_string();
        match line.trim_start() {
            fence if fence.starts_with("```") => self.in_code = !self.in_code,
            _ if self.in_code => out += &format!("  {}\n", line.dim()),
            "" => out.push('\n'),
            // termimad knows lists only by `*`.
            text => {
                let line = if text.starts_with("- ") { line.replacen('-', "*", 1) } else { line.clone() };
                out += &skin.term_text(&line.replace("&lt;", "<")).to_string()
            }
        }
        print(&out)
    }

    pub fn end_text(&mut self) -> Result<()> {
        while !self.line.is_empty() || !self.table.is_empty() {
            self.write("\n")?;
        }
        Ok(())
    }
}

pub fn changes(changes: &[ChangeMade]) {
    for change in changes {
        let label = if change.in_doubt { "May have changed" } else { "Changed" };
        note(&format!("{label}: {} (change {})", text::one_line(&change.summary), change.change_id));
    }
}

/// The pages that the answer cites, or else what it could draw on.
pub fn sources(Reply { outcome, account, .. }: &Reply) -> Result<()> {
    const MOST_SHOWN: usize = 5;
    if outcome.inferred && outcome.stop_reason == "end_turn" {
        for source in account.sources.iter().take(MOST_SHOWN) {
            note(&format!("Looked at: {} {} <{}>", source.kind, text::quote(&source.title), source.url));
        }
        match account.sources.len() + account.more_sources.unwrap_or(0) {
            0 if account.changes.is_empty() => note("(no page, event or task backs this answer)"),
            count if count > MOST_SHOWN => note(&format!("Looked at {} more", count - MOST_SHOWN)),
            _ => {}
        }
    }
    outcome
        .citations
        .iter()
        .try_for_each(|page| print(&text::printable(&format!("Source: {} <{}>\n", page.title, page.url))))
}
