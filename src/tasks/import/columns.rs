//! What a spreadsheet's headings mean.

use schemars::JsonSchema;
use serde::Serialize;
use strum::IntoEnumIterator;

use crate::text::{self, quote};

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema, strum::Display, strum::EnumString, strum::EnumIter)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Meaning {
    Title,
    Description,
    Status,
    Done,
    Cancelled,
    Priority,
    Due,
    Repeat,
    Area,
    Assignee,
    Private,
    Parent,
    Comment,
    // The column is left out.
    None,
}

#[derive(Serialize, JsonSchema)]
pub struct Column {
    pub heading: String,
    pub field: Meaning,
}

/// Where several columns could give a field, the heading that stands first here does.
const HEADINGS: [(Meaning, &str); 13] = [
    (
        Meaning::Title,
        "title|task name|task title|task|tasks|summary|subject|action item|action items|action|to do|todo|card name|item|\
         what|content|name",
    ),
    (Meaning::Description, "description|task description|notes|note|details|card description|body"),
    (Meaning::Status, "status category|status|state|progress"),
    (
        Meaning::Done,
        "done|completed|complete|finished|completed at|completed on|date completed|completed date|due complete|\
         percent complete",
    ),
    (Meaning::Cancelled, "cancelled|canceled|archived|resolution"),
    (Meaning::Priority, "priority|prio|importance|urgency"),
    (Meaning::Due, "due|due date|due on|due by|date due|deadline|by when|target date|end date|when|date"),
    (Meaning::Repeat, "repeat|repeats|recurrence|recurring|frequency"),
    (Meaning::Area, "area|project|projects|project name|category|categories|list|list name|section|group"),
    (Meaning::Assignee, "assignee email|owner email|assignee|assigned to|assigned|owner|responsible|who|person"),
    (Meaning::Private, "private"),
    (Meaning::Parent, "parent summary|parent|parent task|parent item|subtask of"),
    (Meaning::Comment, "comment|comments"),
];

/// Without case, accents or punctuation.
pub fn plain(words: &str) -> String {
    text::one_line(&text::fold(words).replace('%', " percent ").replace(|c: char| !c.is_alphanumeric(), " "))
}

/// The meanings that a caller has given to headings.
pub struct Choices(Vec<(String, Meaning)>);

impl Choices {
    pub fn read(given: &[String]) -> Result<Self, String> {
        let choice = |given: &String| {
            let fields = Vec::from_iter(Meaning::iter().map(|field| field.to_string())).join(", ");
            let problem = || format!("`columns`: write {} as Heading=field, with one of: {fields}", quote(given));
            let (heading, field) = given.rsplit_once('=').ok_or_else(problem)?;
            Ok((plain(heading), field.trim().to_lowercase().parse().map_err(|_| problem())?))
        };
        given.iter().map(choice).collect::<Result<_, String>>().map(Self)
    }

    /// `heading` is [`plain`].
    pub fn leaves_out(&self, heading: &str) -> bool {
        self.0.iter().any(|(chosen, meaning)| chosen == heading && *meaning == Meaning::None)
    }

    pub fn names_the_title(&self) -> bool {
        self.0.iter().any(|(_, meaning)| *meaning == Meaning::Title)
    }

    /// One that names none of `headings`.
    pub fn unused(&self, headings: &[String]) -> Option<&str> {
        let mut chosen = self.0.iter().map(|(heading, _)| heading.as_str());
        chosen.find(|chosen| headings.iter().all(|heading| plain(heading) != *chosen))
    }

    /// Of each of `headings`, if they head the columns.
    pub fn meanings(&self, headings: &[String]) -> Vec<Meaning> {
        // A heading may end in an aside, as `Due (DD/MM)` does.
        let words = Vec::from_iter(headings.iter().map(|it| [plain(it), plain(it.split('(').next().unwrap_or(it))]));
        let chosen = |[whole, _]: &[String; 2]| self.0.iter().find(|(heading, _)| heading == whole).map(|it| it.1);
        let mut meanings: Vec<Option<Meaning>> = words.iter().map(chosen).collect();
        for (meaning, names) in HEADINGS {
            let free = |name| (0..words.len()).find(|at| meanings[*at].is_none() && words[*at][1] == name);
            let takes_several = matches!(meaning, Meaning::Description | Meaning::Comment);
            let has_room = takes_several || !meanings.contains(&Some(meaning));
            let Some(first) = names.split('|').find_map(free).filter(|_| has_room) else { continue };
            meanings[first] = Some(meaning);
            // Some trackers repeat a heading for each comment.
            for at in (first..words.len()).filter(|at| takes_several && words[*at] == words[first]) {
                meanings[at] = Some(meaning);
            }
        }
        // Many lists call their only text a description.
        if !meanings.contains(&Some(Meaning::Title))
            && let Some(at) =
                words.iter().position(|words| words[1].ends_with("description") && chosen(words).is_none())
        {
            meanings[at] = Some(Meaning::Title);
        }
        meanings.into_iter().map(|meaning| meaning.unwrap_or(Meaning::None)).collect()
    }
}
