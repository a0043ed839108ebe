//! Tasks from Todoist's export of a project: a CSV file whose rows are tasks, sections and notes.

use super::{
    Options,
    columns::{Choices, Column, Meaning, plain},
    dates::Dates,
    draft::{Draft, DraftComment, Drafts},
    sheet,
    table::{Row, Table, whole_number},
};
use crate::{
    tasks::habit::Habit,
    text::quote,
    time::{self, Origin, Phrase, When},
};

const COLUMNS: [(&str, Meaning); 7] = [
    ("content", Meaning::Title),
    ("description", Meaning::Description),
    ("priority", Meaning::Priority),
    ("indent", Meaning::Parent),
    ("responsible", Meaning::Assignee),
    ("date", Meaning::Due),
    ("deadline", Meaning::Due),
];

pub fn is_its_export(table: &Table) -> bool {
    ["type", "content", "indent"].iter().all(|name| table.headings.iter().any(|heading| plain(heading) == *name))
}

/// Todoist writes a person as `Ada (14781400)`.
fn person(cell: &str) -> String {
    cell.rsplit_once(" (").map_or(cell, |(name, _)| name).to_owned()
}

struct Export {
    /// The plain heading of each column, unless the caller has left it out.
    names: Vec<Option<String>>,
    dates: Dates,
    drafts: Drafts,
}

impl Export {
    fn cell<'a>(&self, row: &'a Row, name: &str) -> Option<&'a str> {
        row.cell(self.names.iter().position(|own| own.as_deref() == Some(name))?)
    }

    /// `DATE` holds what its user typed: a date, or a way to repeat such as `every monday at 9am starting Jan 5`.
    fn schedule(&mut self, draft: &mut Draft, cell: &str) -> Result<(), String> {
        let words = cell.to_lowercase().replace("every!", "every").replace("workday", "weekday");
        if !["every", "daily", "weekly", "monthly", "yearly"].iter().any(|start| words.starts_with(start)) {
            (draft.due, draft.due_words) = self.dates.due(draft.place, cell)?;
            return Ok(());
        }
        let (words, start) =
            words.split_once(" starting ").map_or((&*words, None), |(rule, start)| (rule, Some(start)));
        let (rule, clock) = words.rsplit_once(" at ").map_or((words, None), |(rule, clock)| (rule, Some(clock)));
        let start = start.map(|start| self.dates.due(draft.place, start)).transpose()?.and_then(|(start, _)| start);
        let zone = &self.dates.zone;
        let (_, mut first) = Habit::start(rule, start, false, time::now(zone).date(), 0, zone)?;
        if let Some(clock) = clock {
            let phrase = Phrase { field: "DATE", text: clock, zone };
            first = phrase.read(Origin::At(When::Day(first.day(zone)))).map_err(|error| error.message)?;
        }
        (draft.repeat, draft.due, draft.due_words) = (Some(rule.to_owned()), Some(first), Some(cell.to_owned()));
        Ok(())
    }

    fn task(&mut self, row: &Row, options: &Options) -> Draft {
        let place = row.number;
        let mut draft = Draft {
            place,
            title: self.cell(row, "content").unwrap_or_default().to_owned(),
            description: self.cell(row, "description").map(str::to_owned),
            assignee: self.cell(row, "responsible").map(person),
            ..Draft::default()
        };
        let priority = self.cell(row, "priority").map_or(Ok(None), sheet::priority);
        draft.priority = self.drafts.checked(place, priority);
        self.dates.zone =
            self.cell(row, "timezone").and_then(|name| time::zone(name).ok()).unwrap_or(options.zone.clone());
        let (date, deadline) = (self.cell(row, "date"), self.cell(row, "deadline"));
        if let Some(cell) = date.or(deadline) {
            let scheduled = self.schedule(&mut draft, cell).map_err(|problem| match self.cell(row, "date lang") {
                None | Some("en") => problem,
                Some(_) => format!("{problem}. Dates in words are read in English only"),
            });
            self.drafts.checked(place, scheduled);
        }
        if let Some(deadline) = date.and(deadline) {
            let notes = draft.description.take().into_iter().chain([format!("Deadline: {deadline}")]);
            draft.description = Some(Vec::from_iter(notes).join("\n\n"));
        }
        draft
    }
}

pub fn read(table: Table, choices: &Choices, options: &Options) -> Drafts {
    let Table { headings, rows, problems } = table;
    let name = |heading: &String| Some(plain(heading)).filter(|name| !choices.leaves_out(name));
    let names: Vec<Option<String>> = headings.iter().map(name).collect();
    let date_place = names.iter().position(|name| name.as_deref() == Some("date"));
    let dates = Dates::new(&Vec::from_iter(rows.iter().filter_map(|row| row.cell(date_place?))), options);
    let mut export = Export { names, dates, drafts: Drafts { problems, ..Drafts::new("todoist", "row") } };

    // The indent and the place of each task that the next could be under.
    let (mut section, mut above) = (None, Vec::<(u8, usize)>::new());
    for row in &rows {
        let content = export.cell(row, "content").map(str::to_owned);
        match plain(export.cell(row, "type").unwrap_or_default()).as_str() {
            "meta" => {}
            "section" => (section, above) = (content, vec![]),
            "note" => {
                let author = export.cell(row, "author").map(person);
                match export.drafts.tasks.last_mut().filter(|_| !above.is_empty()) {
                    Some(task) => task.comments.extend(content.map(|text| DraftComment { author, at: None, text })),
                    None => export.drafts.warnings.push(format!("row {}: a note on no task is left out", row.number)),
                }
            }
            "task" => {
                let indent = export.cell(row, "indent").map_or(Some(1), whole_number);
                let indent = export.drafts.checked(row.number, indent.ok_or("its INDENT is not a number".to_owned()));
                above.retain(|(outer, _)| *outer < indent);
                let parent = above.last().map(|(_, at)| *at);
                above.push((indent, export.drafts.tasks.len()));
                let draft = Draft { parent, area: section.clone(), ..export.task(row, options) };
                export.drafts.tasks.push(draft);
            }
            other => {
                let problem = format!("its TYPE is {}, and not task, section or note", quote(other));
                export.drafts.problems.push((row.number, problem));
            }
        }
    }
    let Export { names, dates, mut drafts } = export;
    dates.report(&mut drafts);
    for (heading, name) in headings.into_iter().zip(names) {
        let known = COLUMNS.iter().find(|(known, _)| Some(*known) == name.as_deref());
        let field = known.map(|(_, field)| *field).or(name.is_none().then_some(Meaning::None));
        drafts.columns.extend(field.map(|field| Column { heading, field }));
    }
    drafts
}
