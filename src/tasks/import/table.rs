//! Finds the table in a CSV file: its separator, its headings and its rows.

use super::{
    Options,
    columns::{Choices, Meaning},
    draft::Drafts,
    sheet, todoist,
};
use crate::text::{self, quote};

const SEPARATORS: [u8; 4] = *b",;\t|";

/// The headings stand within this many rows of the top.
const HEADING_ROWS: usize = 20;

pub struct Row {
    /// As a spreadsheet counts.
    pub number: usize,
    cells: Vec<String>,
    /// Whether a quote that was left open has taken in the rows up to the next quote.
    has_run_on: bool,
}

pub struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    /// Rows that do not fit the headings, each with its number.
    pub problems: Vec<(usize, String)>,
}

impl Row {
    /// `None` for a cell that is empty or missing.
    pub fn cell(&self, at: usize) -> Option<&str> {
        self.cells.get(at).map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// How many of its cells would have a meaning as headings.
    fn known_headings(&self, choices: &Choices) -> usize {
        choices.meanings(&self.cells).into_iter().filter(|meaning| *meaning != Meaning::None).count()
    }

    fn title_column(&self, choices: &Choices) -> Option<usize> {
        choices.meanings(&self.cells).into_iter().position(|meaning| meaning == Meaning::Title)
    }
}

/// A spreadsheet may write 2 as `2.0`.
pub fn whole_number(cell: &str) -> Option<u8> {
    cell.parse::<f32>().ok().filter(|number| number.fract() == 0.0 && (0.0..=255.0).contains(number)).map(|it| it as u8)
}

/// The first `limit` rows that have anything in them. Lines end in `\n`.
fn rows(text: &str, separator: u8, limit: usize) -> Vec<Row> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut rows, mut number) = (vec![], 0);
    let mut record = csv::StringRecord::new();
    while let Ok(true) = reader.read_record(&mut record) {
        // The reader passes over empty lines, which are rows to a spreadsheet.
        let start = record.position().map_or(0, |position| position.byte() as usize);
        number += 1 + text.as_bytes()[start..].iter().take_while(|byte| **byte == b'\n').count();
        let cells: Vec<String> = record.iter().map(|cell| cell.trim().to_owned()).collect();
        // The reader makes the best of a quote in a wrong place. The cell then differs from how it would be written.
        let written = &text[start..reader.position().byte() as usize];
        let has_run_on = cells.iter().any(|cell| cell.contains('\n') && !written.contains(&cell.replace('"', "\"\"")));
        // A row of dashes is a ruled line.
        let says_something = |cell: &String| cell.contains(|c: char| !c.is_ascii_punctuation() && !c.is_whitespace());
        rows.extend(cells.iter().any(says_something).then_some(Row { number, cells, has_run_on }));
        if rows.len() == limit {
            break;
        }
    }
    rows
}

/// The separator and the row in which most headings are known, with a title among them.
fn find_headings(text: &str, choices: &Choices) -> Option<(u8, Row)> {
    let mut best: Option<((usize, usize), u8, Row)> = None;
    for separator in SEPARATORS {
        for row in rows(text, separator, HEADING_ROWS) {
            let fit = (row.known_headings(choices), row.cells.iter().filter(|cell| !cell.is_empty()).count());
            if row.title_column(choices).is_some() && best.as_ref().is_none_or(|(best, ..)| fit > *best) {
                best = Some((fit, separator, row));
            }
        }
    }
    let (_, separator, row) = best?;
    (!is_a_task(&row, &rows(text, separator, HEADING_ROWS), choices)).then_some((separator, row))
}

/// "To do", "Task" and "Content" head titles, and are also a status, a kind and an area. Where the true headings are
/// missing or name no title, a task with such a cell looks like headings. The other rows at the `top` give it away.
fn is_a_task(row: &Row, top: &[Row], choices: &Choices) -> bool {
    let Some(column) = row.title_column(choices).filter(|_| !choices.names_the_title()) else { return false };
    let mut above = top.iter().filter(|other| other.number < row.number);
    if above.any(|other| other.known_headings(choices) > row.known_headings(choices)) {
        return true;
    }
    let below = top.iter().filter(|other| other.number > row.number && other.cells != row.cells);
    let titles: Vec<&str> = below.filter_map(|other| other.cell(column)).collect();
    let heading = &row.cells[column];
    let is_like_it = |title: &str| title == heading || sheet::is_a_status(heading) && sheet::is_a_status(title);
    titles.iter().filter(|title| is_like_it(title)).count() * 2 > titles.len()
}

fn table(text: &str, separator: u8, headings: Row) -> Table {
    let mut rows = rows(text, separator, usize::MAX);
    // A printed list repeats its headings.
    rows.retain(|row| row.number > headings.number && row.cells != headings.cells);
    let mut problems = vec![];
    let is_left_open = "a quote is opened in it and never closed";
    problems.extend(rows.extract_if(.., |row| row.has_run_on).map(|row| (row.number, is_left_open.to_owned())));
    let width = headings.cells.len();
    for row in rows.extract_if(.., |row| row.cells.iter().skip(width).any(|cell| !cell.is_empty())) {
        let separator = quote(&char::from(separator).to_string());
        problems.push((
            row.number,
            format!("it has more cells than there are headings; put quotes around a cell with {separator} in it"),
        ));
    }
    // A quote that is never closed takes the rest of the file into its cell.
    let has_the_rest = |row: &&Row| row.cells.last().is_some_and(|cell| cell.contains(['\n', char::from(separator)]));
    if let Some(last) = rows.last().filter(has_the_rest).filter(|_| text.matches('"').count() % 2 == 1) {
        problems.push((last.number, is_left_open.to_owned()));
    }
    Table { headings: headings.cells, rows, problems }
}

pub fn read(text: &str, options: &Options) -> Result<Drafts, String> {
    let (text, choices) = (text.replace("\r\n", "\n").replace('\r', "\n"), Choices::read(&options.columns)?);
    let Some((separator, headings)) = find_headings(&text, &choices) else {
        let first = quote(text.lines().find_map(text::non_empty).as_deref().unwrap_or_default());
        return Err(format!(
            "no column is headed Title, Task or the like, and the file begins {first}; add a row of headings, or name \
             the column with `columns`, as in Heading=title"
        ));
    };
    if let Some(unused) = choices.unused(&headings.cells) {
        return Err(format!(
            "`columns`: no column is headed {}; there are: {}",
            quote(unused),
            headings.cells.join(", ")
        ));
    }
    let above = rows(&text, separator, HEADING_ROWS).into_iter().filter(|row| row.number < headings.number);
    let titles: Vec<(usize, String)> = above.map(|row| (row.number, quote(row.cells.join(" ").trim()))).collect();
    let table = table(&text, separator, headings);
    let mut drafts = match todoist::is_its_export(&table) {
        true => todoist::read(table, &choices, options),
        false => sheet::read(table, &choices, options),
    };
    drafts.warn("what stands above the headings is left out", titles);
    if drafts.tasks.is_empty() && drafts.problems.is_empty() {
        return Err("the file has headings, and no task under them".to_owned());
    }
    Ok(drafts)
}
