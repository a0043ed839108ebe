//! A change to a page as the log keeps it: enough to recognise it in DocMost, and to take it back.

use serde::{Deserialize, Serialize};

use super::{
    Page,
    doc::{self, Node},
    version_of,
};
use crate::{
    changes,
    db::Db,
    docmost::Operation,
    error::{Error, Result},
    text::{self, quote},
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a write holds one of these, and no list does")]
pub enum Inverse {
    /// Takes back an edit.
    Rewrite(Rewrite),
    /// Takes back a creation or a restoration, if the page is still at `version`.
    Trash {
        version: String,
        /// What to look for, until a new page's id is known.
        sought: Option<Sought>,
        /// The pages under a restored one that belong in the trash.
        keep_trashed: Vec<String>,
    },
    /// Takes back a deletion. DocMost also restores `keep_trashed`, which were in the trash before.
    Restore { keep_trashed: Vec<String>, author: Option<String> },
    /// Takes back a move.
    Move(Transition<Spot>),
    /// Takes back the adding or deleting of a comment.
    Comment(Remark),
}

/// The Markdown that a change replaced, and what it wrote. Both are empty for a change that wrote no text.
pub async fn sides_of(db: &Db, change: &changes::Change) -> Result<[changes::Side; 2]> {
    let markdown = |node: &Node| doc::markdown(&node.content);
    let texts = match change.inverse(db).await? {
        Inverse::Rewrite(Rewrite { title, content, .. }) => {
            let titles = title.map(|step| [step.before, step.after].map(|title| format!("# {title}\n\n")));
            let contents = content.map(|step| [markdown(&step.before), markdown(&step.after)]);
            let ([old_title, new_title], [before, after]) = (titles.unwrap_or_default(), contents.unwrap_or_default());
            [old_title + &before, new_title + &after]
        }
        Inverse::Trash { sought: Some(sought), .. } => [String::new(), markdown(&sought.doc)],
        Inverse::Comment(remark) if remark.is_removal => [markdown(&remark.content), String::new()],
        Inverse::Comment(remark) => [String::new(), markdown(&remark.content)],
        Inverse::Trash { .. } | Inverse::Restore { .. } | Inverse::Move(_) => Default::default(),
    };
    Ok(texts.map(|text| changes::Side::of_prose(&text)))
}

/// Where a page stands in the tree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Spot {
    pub space_id: String,
    pub parent_id: Option<String>,
    /// Its key among its siblings.
    pub position: Option<String>,
}

impl Spot {
    pub(super) fn of(page: &Page) -> Self {
        Self { space_id: page.space_id.clone(), parent_id: page.parent_id.clone(), position: page.position.clone() }
    }

    pub fn is_same_place(&self, other: &Self) -> bool {
        self.space_id == other.space_id && self.parent_id == other.parent_id
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Remark {
    /// For a new comment it is known once that has been seen.
    pub id: Option<String>,
    pub content: Node,
    /// The comment that it replies to.
    pub thread: Option<String>,
    pub is_removal: bool,
    /// The id of the DocMost user that it was sent as.
    pub author: Option<String>,
    /// Comments with the same content which are not this one.
    pub namesakes: Vec<String>,
}

/// What an edit changed. The part that it left alone is not ours to put back.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rewrite {
    pub title: Option<Transition<String>>,
    pub content: Option<Transition<Node>>,
    /// The blocks that were sent, where they were appended or prepended.
    pub insertion: Option<(Operation, Vec<Node>)>,
    /// The id of the DocMost user that it was sent as.
    pub author: Option<String>,
    /// Somebody else has changed the page while its outcome was open, so its absence proves nothing.
    pub is_contested: bool,
    /// What the live document knows it by, if it was made there.
    pub writer: Option<u64>,
}

/// `after` is what we sent, or DocMost's stored form of just that. It never holds what somebody else wrote.
#[derive(Clone, Serialize, Deserialize)]
pub struct Transition<T> {
    pub before: T,
    pub after: T,
}

impl<T: PartialEq> Transition<T> {
    pub fn between(before: T, after: T) -> Option<Self> {
        (before != after).then_some(Self { before, after })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sought {
    pub space_id: String,
    pub parent_id: Option<String>,
    pub title: String,
    pub doc: Node,
    /// Pages of that title in that place which are not this one.
    pub namesakes: Vec<String>,
}

/// How much of what we sent a page's content shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Showing {
    Nothing,
    Exactly,
    /// All but the kinds of block that this DocMost does not know.
    Pruned,
    /// Our change, and somebody else's.
    Mixed,
}

impl Showing {
    pub fn warning(self) -> Option<String> {
        match self {
            Self::Nothing | Self::Exactly => None,
            Self::Pruned => Some("DocMost did not keep all of the content; read the page to see what it holds".into()),
            Self::Mixed => Some("somebody else changed the page at the same moment, so `undo` will refuse".into()),
        }
    }

    pub fn is_ours_alone(self) -> bool {
        matches!(self, Self::Exactly | Self::Pruned)
    }
}

impl Transition<Node> {
    pub fn showing_in(&self, now: &Node) -> Showing {
        if doc::is_stored_form(now, &self.after) && self.before != self.after {
            Showing::Exactly
        } else if doc::is_stored_form(now, &self.before) {
            Showing::Nothing
        } else if doc::is_stored_form(now, &doc::without_unknown_kinds(&self.after, [now, &self.before])) {
            Showing::Pruned
        } else if doc::shows_change(now, &self.before, &self.after) {
            Showing::Mixed
        } else {
            Showing::Nothing
        }
    }
}

impl Rewrite {
    pub fn changes_nothing(&self) -> bool {
        self.title.is_none() && self.content.is_none()
    }

    /// The Markdown before and after, which is empty where the content stays.
    pub fn texts(&self) -> [String; 2] {
        let step = self.content.as_ref();
        step.map(|step| [&step.before, &step.after].map(|doc| doc::markdown(&doc.content))).unwrap_or_default()
    }

    /// What it does, in a few words.
    pub fn describe(&self) -> String {
        let content = self.content.as_ref().map(|step| match doc::turned_boxes(&step.before, &step.after) {
            Some(turned) => ticks_in_words(&turned),
            None => {
                let [before, after] = self.texts();
                text::diff::brief(&before, &after).unwrap_or("reformatted".into())
            }
        });
        let title =
            self.title.as_ref().map(|step| format!("renamed from {} to {}", quote(&step.before), quote(&step.after)));
        content.into_iter().chain(title).collect::<Vec<_>>().join("; ")
    }

    /// Makes it the change that the same request would be if it arrived at a page with this `title` and `doc`.
    fn start_from(&mut self, title: &str, doc: &Node) {
        self.title = self.title.take().and_then(|step| Transition::between(title.to_owned(), step.after));
        // An edit of the live document is the same edit whenever it arrives.
        let Some(step) = self.content.take_if(|_| self.writer.is_none()) else { return };
        let after = match &self.insertion {
            Some((Operation::Prepend, blocks)) => Node::new("doc", [&blocks[..], &doc.content].concat()),
            Some((_, blocks)) => Node::new("doc", [&doc.content[..], blocks].concat()),
            None => step.after,
        };
        // A rewrite that would change nothing now could still erase what is written next, so it stays open.
        let before = if doc::is_stored_form(doc, &after) { after.clone() } else { doc.clone() };
        self.content = Some(Transition { before, after });
    }
}

/// As a difference in text, every tick would read the same.
fn ticks_in_words(turned: &[doc::Checkbox]) -> String {
    const MOST_NAMED: usize = 3;
    let tick = |it: &doc::Checkbox| format!("{} {}", if it.is_ticked { "ticked" } else { "unticked" }, quote(&it.text));
    let mut parts: Vec<String> = turned.iter().take(MOST_NAMED).map(tick).collect();
    if turned.len() > MOST_NAMED {
        parts.push(format!("and {} more", turned.len() - MOST_NAMED));
    }
    parts.join(", ")
}

impl Inverse {
    /// Whether DocMost names another user for the last change to `page` than the one who sent this.
    pub(super) fn is_anothers(&self, page: &Page) -> bool {
        let (ours, last) = match self {
            Self::Rewrite(rewrite) => (&rewrite.author, &page.updated_by),
            Self::Restore { author, .. } => (author, &page.deleted_by),
            Self::Trash { .. } | Self::Move(_) | Self::Comment(_) => return false,
        };
        ours.as_ref().zip(last.as_ref()).is_some_and(|(ours, last)| ours != last)
    }

    /// Notes whether `page`, which does not show this change, has been changed by somebody else meanwhile.
    pub(super) fn note_absence(&mut self, page: &Page) {
        if let Self::Rewrite(Rewrite { content: Some(step), is_contested, writer: None, .. }) = self {
            *is_contested |= !doc::is_stored_form(&page.doc, &step.before);
        }
    }

    pub fn is_contested(&self) -> bool {
        matches!(self, Self::Rewrite(Rewrite { is_contested: true, .. }))
    }

    /// What a later write to the page should know while change `id`, which this is, has no outcome.
    pub fn caveat(&self, id: i64) -> String {
        let risk = match self {
            Self::Rewrite(Rewrite { content: Some(_), insertion: None, writer: None, .. }) => {
                "rewrite the page, erasing later edits"
            }
            _ => "stand beside this one",
        };
        format!(
            "change {id} got no answer and may still arrive, or have arrived; it would {risk}. Read the page again soon"
        )
    }

    /// For a request that has not arrived, and may yet: `page` is how things stand without it.
    /// Gives whether its arrival would still change anything. `seen` is another change, which has just shown.
    pub(super) fn start_from(&mut self, page: &Page, seen: Option<&Self>) -> bool {
        match self {
            Self::Move(step) => {
                step.before = Spot::of(page);
                !step.before.is_same_place(&step.after)
            }
            Self::Comment(remark) => {
                let Some(Self::Comment(seen)) = seen else { return true };
                remark.namesakes.extend(seen.id.clone());
                !(remark.is_removal && seen.is_removal && remark.id == seen.id)
            }
            Self::Rewrite(rewrite) => {
                // Whatever the page holds beyond the edit that was seen may have come by this very request.
                let doc = match seen {
                    Some(Self::Rewrite(Rewrite { content: Some(written), .. })) => &written.after,
                    _ => &page.doc,
                };
                rewrite.start_from(&page.title, doc);
                !rewrite.changes_nothing()
            }
            Self::Trash { sought: Some(sought), .. } => {
                sought.namesakes.push(page.id.clone());
                true
            }
            Self::Trash { .. } => page.trashed,
            Self::Restore { .. } => !page.trashed,
        }
    }
}

impl changes::Inverse for Inverse {
    fn from_states(_: &str, before: Option<&str>, after: Option<&str>) -> Result<Self> {
        /// A page that is not in the trash.
        #[derive(Deserialize)]
        struct State {
            title: String,
            doc: Node,
        }
        let [before, after] = [before, after].map(|json| json.map(serde_json::from_str::<State>).transpose());
        Ok(match (before?, after?) {
            (Some(before), Some(after)) => Self::Rewrite(Rewrite {
                title: Transition::between(before.title, after.title),
                content: Transition::between(before.doc, after.doc),
                ..Rewrite::default()
            }),
            (None, Some(page)) => {
                Self::Trash { version: version_of(&page.title, &page.doc), sought: None, keep_trashed: vec![] }
            }
            (Some(_), None) => Self::Restore { keep_trashed: vec![], author: None },
            (None, None) => return Err(Error::internal("a change to a page has no state")),
        })
    }
}
