use yrs::{Doc, OffsetKind, Options, StateVector, Transact, Update, XmlElementRef, updates::decoder::Decode};

use super::*;
use crate::wiki::doc::{find_and_replace, is_stored_form, markdown, new_page, replace, take_back};

/// One editor's copy of a page.
struct Copy(Doc);

impl Copy {
    fn of(page: &Node) -> Self {
        let copy = Self::empty();
        copy.edit(page);
        copy
    }

    fn empty() -> Self {
        Self(Doc::with_options(Options { offset_kind: OffsetKind::Utf16, ..Options::default() }))
    }

    fn joined(&self) -> Self {
        let other = Self::empty();
        other.receive(&self.everything());
        other
    }

    fn everything(&self) -> Vec<u8> {
        self.0.transact().encode_state_as_update_v1(&StateVector::default())
    }

    fn receive(&self, update: &[u8]) {
        self.0.transact_mut().apply_update(Update::decode_v1(update).unwrap()).unwrap();
    }

    fn content(&self) -> XmlFragmentRef {
        self.0.get_or_insert_xml_fragment("default")
    }

    fn page(&self) -> Node {
        let content = self.content();
        read(&self.0.transact(), &content).unwrap()
    }

    fn edit(&self, new: &Node) -> Vec<u8> {
        patch(&self.0, &self.content(), new).unwrap().0
    }

    /// Types `words` right after `place`, as an editor does.
    fn type_after(&self, place: &str, words: &str) {
        let content = self.content();
        let mut txn = self.0.transact_mut();
        let texts: Vec<XmlTextRef> = content.successors(&txn).filter_map(XmlOut::into_xml_text).collect();
        for text in texts {
            let whole: String = runs(&txn, &text).unwrap().into_iter().map(|(words, _)| words).collect();
            if let Some((before, _)) = whole.split_once(place) {
                return text.insert(&mut txn, format!("{before}{place}").encode_utf16().count() as u32, words);
            }
        }
        panic!("no text has {place}");
    }

    fn first_block(&self) -> XmlElementRef {
        self.content().first_child().unwrap().into_xml_element().unwrap()
    }
}

fn rich_page() -> Node {
    serde_json::from_str(include_str!("../../../../tests/data/rich-page.json")).unwrap()
}

const ANA: &str = "[@Ana](#user=00000000-0000-4000-8000-000000000001 \"mention:00000000\")";

fn random_markdown(random: &mut fastrand::Rng) -> String {
    let words =
        ["one", "two", "**bold**", "**very** *mixed*", "`code`", "😀", "日本語", "[link](/a)", "<br/>", "$x$", ANA];
    let starts = ["\n\n", "\n\n", "\n\n# ", "\n- ", "\n  - ", "\n- [ ] ", "\n- [x] ", "\n\n> ", "\n1. "];
    let mut text = String::new();
    for _ in 0..random.usize(1..5) {
        text += random.choice(starts).unwrap();
        for _ in 0..random.usize(1..7) {
            text += random.choice(words).unwrap();
            text += " ";
        }
    }
    text
}

#[test]
fn any_page_becomes_any_other_in_every_copy() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let ours = Copy::of(&rich_page());
        let theirs = ours.joined();
        for _ in 0..6 {
            let text = random_markdown(&mut random);
            let new = if random.bool() { new_page(&text) } else { replace(&ours.page(), &text, None) }.unwrap();
            theirs.receive(&ours.edit(&new));
            assert_eq!(ours.page().signature(), Copy::of(&new).page().signature(), "seed {seed}: {text}");
            assert!(is_stored_form(&ours.page(), &new), "seed {seed}: {text}");
            assert_eq!(theirs.page(), ours.page(), "seed {seed}: {text}");
        }
    }
}

#[test]
fn a_rich_page_reads_back_as_it_was_written() {
    assert_eq!(Copy::of(&rich_page()).page().signature(), rich_page().signature());
}

#[test]
fn what_is_typed_at_the_same_moment_survives() {
    for (page, find, content, typed_after, want) in [
        ("Ship on Friday, we said", "Friday", "Monday", "said", "Ship on Monday, we said!"),
        ("Ship on Friday", "Friday", "Monday", "Friday", "Ship on Monday!"),
        ("😀 Ship on Friday", "Ship", "**Launch**", "😀", "😀! **Launch** on Friday"),
        ("Ask Bo today", "Bo", "$x$", "today", "Ask $x$ today!"),
        ("Ask $x$ today", "$x$ ", "", "today", "Ask today!"),
        ("- [ ] Order badges", "[ ]", "[x]", "badges", "- [x] Order badges!"),
        ("- a\n- b", "- a", "- new\n- a", "a", "- new\n- a!\n- b"),
        ("All of it", "All of it", "Nothing", "it", "Nothing!"),
        ("| k |\n| --- |\n| v |", "| v |", "| u |\n| v |", "v", "| k |\n| --- |\n| u |\n| v! |"),
    ] {
        let ours = Copy::of(&new_page(page).unwrap());
        let theirs = ours.joined();
        theirs.type_after(typed_after, "!");
        theirs.receive(&ours.edit(&find_and_replace(&ours.page(), find, content, None).unwrap()));
        assert_eq!(markdown(&theirs.page().content).replace("\\!", "!"), want);
    }
}

#[test]
fn one_word_of_a_long_page_is_a_small_update_and_a_removal_names_its_writer() {
    let paragraphs: String = (0..2000).map(|number| format!("Paragraph number {number}.\n\n")).collect();
    let page = Copy::of(&new_page(&paragraphs).unwrap());
    let ours = page.joined();
    let update = ours.edit(&find_and_replace(&ours.page(), "number 1234.", "1234.", None).unwrap());
    assert!(update.len() < 100, "{}", update.len());
    page.receive(&update);
    assert!(page.0.transact().state_vector().contains_client(&ours.0.client_id()));
}

#[test]
fn a_mark_keeps_the_name_that_the_editor_gave_it() {
    let ours = Copy::of(&new_page("one two").unwrap());
    let text = ours.first_block().first_child().unwrap().into_xml_text().unwrap();
    let format = Attrs::from([("comment--aB3+/=xy".into(), to_any(&serde_json::json!({ "commentId": "7" })))]);
    text.format(&mut ours.0.transact_mut(), 0, 7, format.clone());
    ours.edit(&find_and_replace(&ours.page(), "two", "three", None).unwrap());
    assert_eq!(runs(&ours.0.transact(), &text).unwrap(), [("one three".to_owned(), format)]);
}

#[test]
fn an_edit_is_taken_back_around_later_changes_and_never_through_them() {
    let table = |rows: &str| format!("| a | b |\n| --- | --- |\n{rows}");
    for (before, left, now, want) in [
        ("Ship on Friday", "Ship on Monday", "Ship it on Monday, all", Some("Ship it on Friday, all")),
        ("A", "A\n\nOurs", "A\n\nOurs\n\nTheirs", Some("A\n\nTheirs")),
        ("A\n\nGone\n\nB", "A\n\nB", "New\n\nA\n\nB too", Some("New\n\nA\n\nGone\n\nB too")),
        ("- [ ] Order", "- [x] Order", "- [x] Order badges\n- [ ] Pay", Some("- [ ] Order badges\n- [ ] Pay")),
        ("plain word", "plain **word**", "very plain **word**", Some("very plain word")),
        ("周五发布", "周一发布", "周一发布新版", Some("周五发布新版")),
        ("Pay 20 now", "Pay 10 now", "Pay 100 now", None),
        ("Ship on Friday", "Ship on Monday", "Ship on Friday", None),
        ("Ship on Friday", "Ship on Monday", "Ship on **Monday**", None),
        ("A", "A\n\nOurs", "A\n\nOurs and theirs", None),
        ("A", "A\n\n- ours", "A\n\n- ours\n- theirs", None),
        ("A\n\nGone", "A", "A\n\nGone", None),
        ("A\n\nB one", "A\n\nB two", "A", None),
        ("- old\n\nA", "- old\n- ours\n\nA", "- ours\n\nA", None),
        ("- [ ] Order", "- [x] Order", "- [ ] Order badges", None),
        ("| a |\n| --- |\n| 1 |", &table("| 1 | 2 |"), &table("| 1 | 2 |\n| 3 | 4 |"), None),
    ] {
        let [before, left, now] = [before, left, now].map(|text| new_page(text).unwrap());
        let result = take_back(&left, &before, &now).map(|page| markdown(&page.content));
        assert_eq!(result.as_deref(), want, "{}", markdown(&now.content));
    }
}
