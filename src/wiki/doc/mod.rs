//! A page's content: ProseMirror JSON, its Markdown, and edits that keep whatever they do not touch.

mod atoms;
mod boxes;
mod connect;
mod edit;
mod effects;
mod find;
mod inline;
mod lines;
pub mod live;
mod marks;
mod merge;
mod origins;
mod pairing;
mod parse;
mod render;
mod runs;
mod section;
mod splice;
mod stored;
mod syntax;
mod table;
mod take_back;
#[cfg(test)]
mod tests;
mod text;
mod words;

pub use boxes::{Bearings, Checkbox, checkboxes, locate, set_tick, turned_boxes};
pub use connect::{Links, connect};
pub use edit::{Addition, Upload, add, new_comment, new_page, replace, with_file};
pub use effects::side_effects;
pub use find::find_and_replace;
pub use render::markdown;
pub use section::{Section, changed_sections, extent, sections};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
pub use stored::{is_stored_form, shows_change, without_unknown_kinds};
pub use syntax::web_addresses;
pub use take_back::take_back;
pub use text::{is_row, stands_alone};

/// A node or a mark. Fields that we do not know are kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    attrs: Option<Map<String, Value>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub content: Vec<Node>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    marks: Vec<Node>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Node {
    pub fn new(kind: &str, content: Vec<Self>) -> Self {
        Self { kind: kind.to_owned(), content, ..Self::default() }
    }

    fn leaf(kind: &str) -> Self {
        Self::new(kind, vec![])
    }

    fn text(text: &str, marks: &[Self]) -> Self {
        Self { text: Some(text.to_owned()), marks: marks.to_vec(), ..Self::leaf("text") }
    }

    fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.attrs.get_or_insert_default().insert(name.to_owned(), value.into());
        self
    }

    fn attr(&self, name: &str) -> &Value {
        self.attrs.as_ref().and_then(|attrs| attrs.get(name)).unwrap_or(&Value::Null)
    }

    fn str(&self, name: &str) -> &str {
        self.attr(name).as_str().unwrap_or_default()
    }

    /// Editors store some numbers as text.
    fn number(&self, name: &str) -> Option<u64> {
        self.attr(name).as_u64().or_else(|| self.str(name).parse().ok())
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind == kind
    }

    /// Whether its children are text and the things that stand in text.
    fn holds_text(&self) -> bool {
        let is_inline = |child: &Self| {
            matches!(&*child.kind, "text" | "hardBreak" | "mention" | "status" | "mathInline" | "footnoteReference")
        };
        matches!(&*self.kind, "paragraph" | "heading" | "codeBlock" | "detailsSummary")
            || self.content.iter().any(is_inline)
    }

    fn is_list(&self) -> bool {
        matches!(&*self.kind, "bulletList" | "orderedList" | "taskList")
    }

    pub fn is_blank(&self) -> bool {
        self.is("paragraph") && self.content.is_empty()
    }

    fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        self.content.iter().for_each(|child| child.walk(visit));
    }

    /// Its words without markup, a line for each block.
    pub fn plain_text(&self) -> String {
        match &self.text {
            Some(text) => text.clone(),
            None if self.is("hardBreak") => "\n".to_owned(),
            None if self.content.is_empty() => atoms::words(self),
            None => {
                let parts: Vec<String> =
                    self.content.iter().map(Self::plain_text).filter(|part| !part.is_empty()).collect();
                parts.join(if self.holds_text() {
                    ""
                } else if self.is("tableRow") {
                    " | "
                } else {
                    "\n"
                })
            }
        }
    }

    /// A hash of what it says and how it looks. Block ids and defaults, which DocMost fills in by itself, do not count.
    pub fn signature(&self) -> String {
        fn describe(node: &Node, out: &mut String) {
            let is_default = |name: &str, value: &Value| {
                matches!(name, "id" | "dir") || value.is_null() || *value == false || *value == 0
            };
            let mut attrs: Vec<_> =
                node.attrs.iter().flatten().filter(|(name, value)| !is_default(name, value)).collect();
            attrs.sort_by_key(|(name, _)| *name);
            out.push_str(&Value::from_iter([Value::from(node.kind.as_str()), node.text.as_deref().into()]).to_string());
            out.extend(attrs.into_iter().map(|(name, value)| format!("{name}={value}")));
            let mut marks: Vec<&Node> = node.marks.iter().collect();
            marks.sort_by_key(|mark| &mark.kind);
            marks.into_iter().chain(&node.content).for_each(|inner| describe(inner, out));
            out.push(')');
        }
        let mut description = String::new();
        describe(self, &mut description);
        crate::text::digest(description)
    }
}
