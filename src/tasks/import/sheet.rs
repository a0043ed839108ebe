//! Tasks from a spreadsheet's rows.

use std::collections::HashMap;

use super::{
    Options,
    columns::{Choices, Column, Meaning, plain},
    dates::Dates,
    draft::{Draft, DraftComment, Drafts},
    table::{Row, Table, whole_number},
};
use crate::{
    tasks::{Priority, Status},
    text::quote,
};

const STATUSES: [(Status, &str); 4] = [
    (Status::Todo, "todo|to do|open|new|not started|not done|backlog|pending|planned|incomplete|needs action"),
    (Status::InProgress, "in progress|inprogress|doing|started|wip|ongoing|active|working on it"),
    (Status::Done, "done|complete|completed|finished|closed|resolved"),
    (Status::Cancelled, "cancelled|canceled|dropped|won t do|wont do|won t fix|wontfix|duplicate|abandoned|archived"),
];

/// They say more than a status here can, so the word goes into the description too.
const HELD_UP: &str = "blocked|stuck|waiting|waiting on someone else|on hold|deferred|in review|review";

const PRIORITIES: [(Priority, &str); 4] = [
    (Priority::Urgent, "urgent|critical|highest|blocker|asap|p0|p1|1"),
    (Priority::High, "high|important|h|p2|2"),
    (Priority::Medium, "medium|normal|med|m|p3|3"),
    (Priority::Low, "low|lowest|minor|l|p4|p5|4|5"),
];

const YES_OR_NO: [(bool, &str); 2] =
    [(true, "yes|y|true|x|1|done"), (false, "no|n|false|0|not yet|not done|pending|open")];

fn choice<T: Copy>(cell: &str, choices: &[(T, &str)]) -> Option<T> {
    let word = plain(cell);
    choices.iter().find(|(_, names)| names.split('|').any(|name| name == word)).map(|(value, _)| *value)
}

fn is_held_up(cell: &str) -> bool {
    choice(cell, &[((), HELD_UP)]).is_some()
}

pub fn is_a_status(cell: &str) -> bool {
    choice(cell, &STATUSES).is_some() || is_held_up(cell)
}

fn yes_or_no(cell: &str) -> Option<bool> {
    if cell.starts_with(['✓', '✔', '☑', '✅']) {
        Some(true)
    } else if cell.starts_with(['☐', '✗', '✘', '❌']) {
        Some(false)
    } else if let Some(percent) = cell.strip_suffix('%') {
        whole_number(percent.trim()).map(|percent| percent == 100)
    } else {
        choice(&whole_number(cell).map_or(cell.to_owned(), |number| number.to_string()), &YES_OR_NO)
    }
}

/// Notion writes the address of a related page after its title.
fn without_address(cell: &str) -> &str {
    cell.split_once(" (https://").map_or(cell, |(title, _)| title)
}

pub fn priority(cell: &str) -> Result<Option<Priority>, String> {
    let problem = || format!("{} is not a priority; use low, medium, high or urgent", quote(cell));
    if is_filler(cell) {
        return Ok(None);
    }
    let word = whole_number(cell).map_or(cell.to_owned(), |number| number.to_string());
    choice(&word, &PRIORITIES).map(Some).ok_or_else(problem)
}

/// What people put in a cell to say that it is empty.
fn is_filler(cell: &str) -> bool {
    matches!(cell.to_lowercase().as_str(), "-" | "–" | "—" | "n/a" | "none" | "tbd" | "tba" | "unassigned")
}

struct Sheet {
    headings: Vec<String>,
    meanings: Vec<Meaning>,
    /// Whether its priorities begin at P0, so that P1 is the second.
    has_p0: bool,
}

impl Sheet {
    /// Each with its heading.
    fn cells<'a>(&'a self, row: &'a Row, meaning: Meaning) -> impl Iterator<Item = (&'a str, &'a str)> {
        let places = (0..self.meanings.len()).filter(move |at| self.meanings[*at] == meaning);
        places.filter_map(|at| Some((self.headings[at].as_str(), row.cell(at)?)))
    }

    fn text<'a>(&'a self, row: &'a Row, meaning: Meaning) -> Option<&'a str> {
        self.cells(row, meaning).next().map(|(_, cell)| cell)
    }

    fn value<'a>(&'a self, row: &'a Row, meaning: Meaning) -> Option<&'a str> {
        self.text(row, meaning).filter(|cell| !is_filler(cell))
    }

    /// Where several columns go into it, each but the first is named.
    fn notes(&self, row: &Row) -> Vec<String> {
        let first =
            self.meanings.iter().position(|meaning| *meaning == Meaning::Description).map(|at| &self.headings[at]);
        let note = |(heading, cell): (&str, &str)| match first.is_some_and(|first| first == heading) {
            true => cell.to_owned(),
            false => format!("{heading}: {cell}"),
        };
        self.cells(row, Meaning::Description).map(note).collect()
    }

    fn status(&self, row: &Row, notes: &mut Vec<String>) -> Result<Status, String> {
        let Some(cell) = self.value(row, Meaning::Status) else { return Ok(Status::Todo) };
        if is_held_up(cell) {
            notes.push(format!("Status: {cell}"));
            return Ok(Status::Todo);
        }
        let ticked = || yes_or_no(cell).map(|is_done| if is_done { Status::Done } else { Status::Todo });
        let problem = || format!("{} is not a status; use todo, in progress, done or cancelled", quote(cell));
        choice(cell, &STATUSES).or_else(ticked).ok_or_else(problem)
    }

    fn priority(&self, row: &Row) -> Result<Option<Priority>, String> {
        const FROM_P0: [(Priority, &str); 3] =
            [(Priority::High, "p1"), (Priority::Medium, "p2"), (Priority::Low, "p3")];
        let Some(cell) = self.value(row, Meaning::Priority) else { return Ok(None) };
        choice(cell, &FROM_P0).filter(|_| self.has_p0).map_or_else(|| priority(cell), |it| Ok(Some(it)))
    }

    /// The column says either whether it is done, or when.
    fn finish(&self, row: &Row, draft: &mut Draft, dates: &mut Dates) -> Result<(), String> {
        let Some(cell) = self.value(row, Meaning::Done) else { return Ok(()) };
        if yes_or_no(cell) == Some(false) || draft.status == Status::Cancelled {
            return Ok(());
        }
        if yes_or_no(cell).is_none() {
            let problem = format!("{} does not say whether or when it was done; use yes, no or a date", quote(cell));
            draft.completed_at = dates.instant(row.number, cell).or(Err(problem))?;
        }
        draft.status = Status::Done;
        Ok(())
    }

    /// The row's status, if its column for being done says the opposite.
    fn disputed_status<'a>(&'a self, row: &'a Row) -> Option<&'a str> {
        let (word, done) = (self.value(row, Meaning::Status)?, self.value(row, Meaning::Done)?);
        let status = self.status(row, &mut vec![]).ok().filter(|status| *status != Status::Cancelled)?;
        ((status == Status::Done) == (yes_or_no(done) == Some(false))).then_some(word)
    }

    fn draft(&self, row: &Row, dates: &mut Dates, drafts: &mut Drafts) -> Draft {
        let (place, mut notes) = (row.number, self.notes(row));
        let owned = |meaning| self.value(row, meaning).map(str::to_owned);
        let mut draft = Draft {
            place,
            title: self.text(row, Meaning::Title).unwrap_or_default().to_owned(),
            status: drafts.checked(place, self.status(row, &mut notes)),
            priority: drafts.checked(place, self.priority(row)),
            repeat: owned(Meaning::Repeat).filter(|cell| yes_or_no(cell) != Some(false) && plain(cell) != "never"),
            area: self.value(row, Meaning::Area).map(|cell| without_address(cell).to_owned()),
            assignee: owned(Meaning::Assignee),
            ..Draft::default()
        };
        if let Some(cell) = self.value(row, Meaning::Due) {
            (draft.due, draft.due_words) = drafts.checked(place, dates.due(place, cell));
        }
        if let Some(cell) = self.value(row, Meaning::Private) {
            let problem = || format!("{} does not say whether it is private; use yes or no", quote(cell));
            draft.private = drafts.checked(place, yes_or_no(cell).map(Some).ok_or_else(problem));
        }
        let finished = self.finish(row, &mut draft, dates);
        drafts.checked(place, finished);
        // A finished card is archived too, but a resolution such as "Won't do" says that it was not finished.
        for (heading, cell) in self.cells(row, Meaning::Cancelled).filter(|(_, cell)| !is_filler(cell)) {
            match (yes_or_no(cell), choice(cell, &STATUSES)) {
                (_, Some(Status::Done)) | (Some(false), _) => {}
                (Some(true), _) if draft.status == Status::Done => {}
                (Some(true), _) | (_, Some(Status::Cancelled)) => {
                    (draft.status, draft.completed_at) = (Status::Cancelled, None);
                }
                _ => notes.push(format!("{heading}: {cell}")),
            }
        }
        let comment = |(_, cell): (&str, &str)| DraftComment { author: None, at: None, text: cell.to_owned() };
        draft.comments = self.cells(row, Meaning::Comment).map(comment).collect();
        Draft { description: (!notes.is_empty()).then(|| notes.join("\n\n")), ..draft }
    }

    /// A parent is named by its title. Of several with that title, it is the last one above.
    fn find_parents(&self, rows: &[Row], drafts: &mut Drafts) {
        let mut places: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, draft) in drafts.tasks.iter().enumerate() {
            places.entry(plain(&draft.title)).or_default().push(at);
        }
        for (at, row) in rows.iter().enumerate() {
            let Some(title) = self.value(row, Meaning::Parent).map(without_address) else { continue };
            let namesakes = places.get(&plain(title)).map_or(&[][..], Vec::as_slice);
            let parent = namesakes.iter().rfind(|place| **place < at).or(namesakes.iter().find(|place| **place > at));
            let problem = || format!("its parent, {}, is the title of no other row", quote(title));
            drafts.tasks[at].parent = drafts.checked(row.number, parent.map(|at| Some(*at)).ok_or_else(problem));
        }
    }
}

pub fn read(table: Table, choices: &Choices, options: &Options) -> Drafts {
    let Table { headings, mut rows, problems } = table;
    let mut sheet = Sheet { meanings: choices.meanings(&headings), headings, has_p0: false };
    sheet.has_p0 = rows.iter().any(|row| sheet.value(row, Meaning::Priority).is_some_and(|cell| plain(cell) == "p0"));
    let mut drafts = Drafts { problems, ..Drafts::new("csv", "row") };
    let is_a_sum = |row: &mut Row| {
        let first = (0..sheet.headings.len()).find_map(|at| row.cell(at));
        first.is_some_and(|cell| ["total", "totals", "grand total", "sum"].contains(&plain(cell).as_str()))
    };
    if let Some(row) = rows.pop_if(is_a_sum) {
        drafts.warnings.push(format!("row {} is taken for a total, and left out", row.number));
    }
    let cells_of = |meaning| rows.iter().filter_map(|row| sheet.value(row, meaning)).collect::<Vec<_>>();
    let mut dates = Dates::new(&[cells_of(Meaning::Due), cells_of(Meaning::Done)].concat(), options);
    for row in &rows {
        let draft = sheet.draft(row, &mut dates, &mut drafts);
        drafts.tasks.push(draft);
    }
    sheet.find_parents(&rows, &mut drafts);
    dates.report(&mut drafts);
    let disputed = rows.iter().filter_map(|row| Some((row.number, quote(sheet.disputed_status(row)?))));
    drafts.warn("where the status and the column for being done disagree, the task is done", disputed.collect());
    if cells_of(Meaning::Priority).iter().any(|cell| whole_number(cell).is_some()) {
        drafts.warnings.push("priority 1 is taken for urgent, 2 for high, 3 for medium, and 4 or 5 for low".to_owned());
    }
    let mut left_out = vec![];
    for (at, (heading, field)) in sheet.headings.iter().zip(sheet.meanings.iter().copied()).enumerate() {
        let is_used = rows.iter().any(|row| row.cell(at).is_some());
        left_out.extend((field == Meaning::None && is_used).then(|| quote(heading)));
        drafts.columns.extend((is_used || !heading.is_empty()).then(|| Column { heading: heading.clone(), field }));
    }
    if !left_out.is_empty() {
        let advice = "to keep one, give `columns` as Heading=description";
        drafts.warnings.push(format!("these columns are left out: {}; {advice}", left_out.join(", ")));
    }
    drafts
}
