//! A page's checkboxes, and knowing one again after the page has been edited.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Node, markdown, sections};
use crate::text;

/// A box without an id is taken for the same one if its text is this much alike.
const LEAST_LIKENESS: f64 = 0.6;

/// Shorter words, such as "the", are in texts that have nothing to do with each other.
const LEAST_TELLING_CHARS: usize = 4;

/// Its JSON is in the index.
#[derive(Clone, Serialize, Deserialize)]
pub struct Checkbox {
    /// No other on its page has it. It comes from the id of its paragraph, or without one it is `text_key`.
    pub key: String,
    /// It comes from its text, and where other boxes read the same, from its `setting` and its place among those there.
    text_key: String,
    pub text: String,
    pub is_ticked: bool,
    pub section: Option<String>,
    /// The ids of the DocMost users whom it mentions, in order.
    pub mentions: Vec<String>,
    /// Its text without its mentions, since two items for one person are not alike for that.
    #[serde(skip)]
    wording: String,
    /// Its section, and the list item or table row that it is in. That is how a reader tells two equal boxes apart.
    #[serde(skip)]
    setting: String,
    #[serde(skip)]
    path: Vec<usize>,
}

/// What a box is known again by. Its JSON is stored with its task.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bearings {
    key: String,
    text_key: String,
    /// The rest is only for a box without an id, as on a page that a script wrote.
    text: Option<String>,
    /// Hashes of the texts of the boxes before and after it.
    neighbours: [String; 2],
    /// Hashes of the texts of other boxes that could be taken for it.
    lookalikes: Vec<String>,
}

fn hash(text: &str) -> String {
    text::digest(text)[..8].to_owned()
}

fn likeness(a: &str, b: &str) -> f64 {
    strsim::sorensen_dice(&text::fold(a), &text::fold(b))
}

/// Whether one could be a rewording of the other.
fn are_related(a: &str, b: &str) -> bool {
    let telling = |wording: &str| -> HashSet<String> {
        let folded = text::fold(wording);
        let words = folded.split(|c: char| !text::is_word_part(c));
        words.filter(|word| word.chars().count() >= LEAST_TELLING_CHARS).map(str::to_owned).collect()
    };
    likeness(a, b) >= LEAST_LIKENESS || !telling(a).is_disjoint(&telling(b))
}

/// Changing one word is a correction even where it is the only word, as it is in the editor and with `find`.
fn differ_in_one_word(a: &str, b: &str) -> bool {
    let (a, b): (Vec<&str>, Vec<&str>) = (a.split_whitespace().collect(), b.split_whitespace().collect());
    a.len() == b.len() && a.iter().zip(&b).filter(|(a, b)| a != b).count() == 1
}

impl Checkbox {
    /// A box gets an id when its page is first opened in the editor, and its earlier key still names it then.
    pub fn is_named(&self, key: &str) -> bool {
        self.key == key || self.text_key == key
    }
}

/// Those that have any text, in the order of the page.
pub fn checkboxes(doc: &Node) -> Vec<Checkbox> {
    let (mut headings, mut section, mut boxes) = (sections(doc).into_iter(), None, vec![]);
    for (at, block) in doc.content.iter().enumerate() {
        if block.is("heading") {
            section = headings.next().map(|heading| heading.name);
        }
        collect(block, &mut vec![at], section.as_ref(), &mut boxes);
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    for checkbox in &mut boxes {
        *counts.entry(checkbox.text.clone()).or_default() += 1;
        checkbox.setting = setting_of(doc, checkbox);
    }
    let (mut ids, mut places) = (HashSet::new(), HashMap::<String, usize>::new());
    for checkbox in &mut boxes {
        let count = counts[&checkbox.text];
        let name = if count == 1 { checkbox.text.clone() } else { format!("{}\n{}", checkbox.text, checkbox.setting) };
        let place = places.entry(name.clone()).or_default();
        *place += 1;
        checkbox.text_key = hash(&format!("{place} of {count}: {name}"));
        let has_its_own_id = !checkbox.key.is_empty() && ids.insert(checkbox.key.clone());
        checkbox.key = if has_its_own_id { hash(&checkbox.key) } else { checkbox.text_key.clone() };
    }
    boxes
}

fn setting_of(doc: &Node, checkbox: &Checkbox) -> String {
    let (mut node, mut setting) = (doc, checkbox.section.clone().unwrap_or_default());
    for at in &checkbox.path {
        if ["listItem", "taskItem", "tableRow"].iter().any(|kind| node.is(kind)) {
            setting += &format!("\n{}", node.content[0].plain_text());
        }
        node = &node.content[*at];
    }
    setting
}

/// Each box gets the id of its paragraph for a key, or none.
fn collect(node: &Node, path: &mut Vec<usize>, section: Option<&String>, boxes: &mut Vec<Checkbox>) {
    if let Some(line) = node.content.first().filter(|_| node.is("taskItem"))
        && let Some(text) = text::non_empty(&text::one_line(&line.plain_text()))
    {
        let mut mentions: Vec<String> = vec![];
        for mention in line.content.iter().filter(|it| it.is("mention") && it.str("entityType") == "user") {
            let id = mention.str("entityId").to_owned();
            mentions.extend((!id.is_empty() && !mentions.contains(&id)).then_some(id));
        }
        boxes.push(Checkbox {
            key: line.str("id").to_owned(),
            text_key: String::new(),
            text,
            is_ticked: *node.attr("checked") == true,
            section: section.cloned(),
            mentions,
            wording: line.content.iter().filter_map(|part| part.text.as_deref()).collect(),
            setting: String::new(),
            path: path.clone(),
        });
    }
    for (at, child) in node.content.iter().enumerate().filter(|_| !node.holds_text()) {
        path.push(at);
        collect(child, path, section, boxes);
        path.pop();
    }
}

/// `checkbox` is one of those that [`checkboxes`] gave for `doc`.
pub fn set_tick(doc: &mut Node, checkbox: &Checkbox, is_ticked: bool) {
    let item = item_of(doc, checkbox);
    if checkbox.is_ticked != is_ticked {
        *item = std::mem::take(item).with("checked", is_ticked);
    }
}

fn item_of<'a>(doc: &'a mut Node, checkbox: &Checkbox) -> &'a mut Node {
    checkbox.path.iter().fold(doc, |node, at| &mut node.content[*at])
}

/// The boxes of `new` that were ticked or unticked, if nothing else differs from `old`.
pub fn turned_boxes(old: &Node, new: &Node) -> Option<Vec<Checkbox>> {
    let pairs = checkboxes(old).into_iter().zip(checkboxes(new));
    let (earlier, turned): (Vec<Checkbox>, Vec<Checkbox>) =
        pairs.filter(|(was, is)| was.is_ticked != is.is_ticked).unzip();
    if turned.is_empty() {
        return None;
    }
    let mut ticked = old.clone();
    for checkbox in &earlier {
        set_tick(&mut ticked, checkbox, !checkbox.is_ticked);
    }
    (markdown(&ticked.content) == markdown(&new.content)).then_some(turned)
}

/// A block that is written over another takes its id. This takes it away again from each box of `new` that would else
/// have the wrong task: one that is another item altogether, or that reads the same as one that has changed places.
pub(super) fn part_from_replaced(old: &Node, new: &mut Node) {
    let (old_boxes, new_boxes) = (checkboxes(old), checkboxes(new));
    let by_key: HashMap<&str, &Checkbox> = old_boxes.iter().map(|it| (it.key.as_str(), it)).collect();
    let standing: HashSet<(&str, &str)> = new_boxes.iter().map(|it| (it.text.as_str(), it.setting.as_str())).collect();
    for checkbox in &new_boxes {
        let Some(earlier) = by_key.get(checkbox.key.as_str()) else { continue };
        let is_another_item = !are_related(&earlier.wording, &checkbox.wording)
            && !differ_in_one_word(&earlier.wording, &checkbox.wording);
        let is_its_twin = earlier.setting != checkbox.setting && standing.contains(&(&earlier.text, &earlier.setting));
        if (is_another_item || is_its_twin)
            && let Some(attrs) = &mut item_of(new, checkbox).content[0].attrs
        {
            attrs.remove("id");
        }
    }
}

fn neighbours(boxes: &[Checkbox], at: usize) -> [String; 2] {
    [at.checked_sub(1), Some(at + 1)]
        .map(|near| near.and_then(|at| boxes.get(at)).map_or(String::new(), |it| hash(&it.text)))
}

impl Bearings {
    pub fn of(boxes: &[Checkbox], at: usize) -> Self {
        let Checkbox { key, text_key, text, .. } = &boxes[at];
        let keys = Self { key: key.clone(), text_key: text_key.clone(), ..Self::default() };
        if key != text_key {
            return keys;
        }
        let alike = boxes.iter().filter(|other| other.key != *key && likeness(text, &other.text) >= LEAST_LIKENESS);
        let lookalikes = alike.map(|other| hash(&other.text)).collect();
        Self { text: Some(text.clone()), neighbours: neighbours(boxes, at), lookalikes, ..keys }
    }

    /// The same for a box that has gone. No other box that comes to look like it is taken for it.
    pub fn strict(self) -> Self {
        Self { key: self.key, text_key: self.text_key, ..Self::default() }
    }

    fn is_reworded_as(&self, checkbox: &Checkbox) -> bool {
        self.text.as_ref().is_some_and(|text| likeness(text, &checkbox.text) >= LEAST_LIKENESS)
            && !self.lookalikes.contains(&hash(&checkbox.text))
    }

    fn stood_at(&self, boxes: &[Checkbox], at: usize) -> bool {
        let is_related = |text: &String| are_related(text, &boxes[at].wording);
        self.neighbours == neighbours(boxes, at) && self.text.as_ref().is_some_and(is_related)
    }
}

/// For each of `known`, where among `boxes` it is now. Where several could be it, it is none of them.
pub fn locate(known: &[Bearings], boxes: &[Checkbox]) -> Vec<Option<usize>> {
    type Test = fn(&Bearings, &[Checkbox], usize) -> bool;
    let surest_first: [Test; 4] = [
        |known, boxes, at| known.key == boxes[at].key,
        |known, boxes, at| known.text_key == boxes[at].text_key,
        |known, boxes, at| known.is_reworded_as(&boxes[at]),
        Bearings::stood_at,
    ];
    let (mut places, mut is_taken) = (vec![None; known.len()], vec![false; boxes.len()]);
    for is_it in surest_first {
        for (known, place) in known.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
            let candidates: Vec<usize> =
                (0..boxes.len()).filter(|at| !is_taken[*at] && is_it(known, boxes, *at)).collect();
            if let [only] = candidates[..] {
                (*place, is_taken[only]) = (Some(only), true);
            }
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wiki::doc::new_page;

    fn boxes_of(lines: &str) -> Vec<Checkbox> {
        checkboxes(&new_page(&lines.split('|').map(|line| format!("- [ ] {line}\n")).collect::<String>()).unwrap())
    }

    #[test]
    fn a_box_without_an_id_is_known_again_and_never_mistaken_for_another() {
        for (before, at, after, want) in [
            ("Pay|Order badges|Call", 1, "Order badges|Call|Pay", Some(0)),
            ("Pay|Order badges|Call", 1, "Call|Pay|Order the badges", Some(2)),
            ("Pay|Order badges|Call", 1, "Pay|Buy lanyards and name badges for all|Call", Some(1)),
            ("Pay|Order badges|Call", 1, "Pay|Hire a lawyer|Call", None),
            ("Pay|Order badges|Call", 1, "Pay|Call", None),
            ("Pay|Order badges|Call", 1, "Pay|Call|Buy lanyards", None),
            ("Order badges A|Order badges B", 0, "Order badges B", None),
            ("Pay|Follow up|Follow up|Call", 2, "Pay|Follow up|Follow up|Call|New", Some(2)),
            ("Pay|Follow up|Follow up|Call", 1, "Pay|Follow up|Call", None),
        ] {
            let known = Bearings::of(&boxes_of(before), at);
            assert_eq!(locate(&[known], &boxes_of(after)), [want], "{before} became {after}");
        }
    }
}
