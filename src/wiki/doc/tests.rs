use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use super::{effects::lost, *};

const APPEND: Addition = Addition { at_end: true, joins_lists: true };
const PREPEND: Addition = Addition { at_end: false, ..APPEND };

fn sample() -> Node {
    serde_json::from_str(include_str!("../../../tests/data/rich-page.json")).unwrap()
}

fn swapped(doc: &Node, from: &str, to: &str) -> Node {
    let json = serde_json::to_string(doc).unwrap();
    assert_eq!(json.matches(from).count(), 1, "{from}");
    serde_json::from_str(&json.replace(from, to)).unwrap()
}

fn rewritten(doc: &Node, from: &str, to: &str) -> Node {
    let text = markdown(&doc.content);
    assert_eq!(text.matches(from).count(), 1, "{from} in {text}");
    replace(doc, &text.replace(from, to), None).unwrap()
}

#[test]
fn changing_one_word_changes_only_that_word_wherever_it_stands() {
    let doc = sample();
    for word in [
        "Overview", "alpha", "anchored", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india",
        "juliet", "kilo", "lima", "mike", "november", "oscar",
    ] {
        let want = swapped(&doc, word, "changed");
        assert_eq!(rewritten(&doc, word, "changed"), want, "replace {word}");
        assert_eq!(find_and_replace(&doc, word, "changed", None).unwrap(), want, "find {word}");
    }
}

#[test]
fn blocks_keep_their_nodes_when_moved_or_when_others_come_and_go() {
    let doc = sample();
    let mut blocks = doc.content.clone();
    let diagram = blocks.iter().position(|block| block.is("drawio")).unwrap();
    blocks[..=diagram].rotate_right(1);
    blocks.retain(|block| !block.is("callout"));
    let new = replace(&doc, &format!("Fresh\n\n{}", markdown(&blocks)), None).unwrap();
    assert_eq!(new.content[1..], blocks);
    assert_eq!(lost(&doc, &new), None);
    assert_eq!(
        lost(&doc, &replace(&doc, "Gone", None).unwrap()).unwrap(),
        "1 alignment, 1 attachment, 1 cell colour, 1 comment anchor, 1 drawio, 1 footnote, 1 image, 1 mention, 1 status, \
         1 text colour"
    );
}

#[test]
fn a_new_table_row_and_a_ticked_box_leave_the_rest() {
    let doc = sample();
    let table = |doc: &Node| doc.content.iter().find(|block| block.is("table")).unwrap().content.clone();
    let mut rows = table(&rewritten(&doc, "| --- | --- |", "| --- | --- |\n| new | row |"));
    assert_eq!(rows.remove(1).plain_text(), "new | row");
    assert_eq!(rows, table(&doc));
    assert_eq!(rewritten(&doc, "[ ]", "[x]"), swapped(&doc, "\"checked\":false", "\"checked\":true"));
    assert!(
        replace(&doc, &markdown(&doc.content).replace("[Network]", "[Other]"), None)
            .unwrap_err()
            .message
            .contains("not edited")
    );
}

#[test]
fn a_section_edit_stays_in_its_section() {
    let doc = new_page("# A\n\none\n\n## Notes\n\ntwo\n\n# B\n\n## Notes\n\nthree[^x]\n\n[^x]: note").unwrap();
    let section = |name| Section::named(&doc, name);
    let after = |new: Node| markdown(&new.content).replace("\n\n", "|");
    assert_eq!(
        after(replace(&doc, "new", section("a").ok().as_ref()).unwrap()),
        "# A|new|# B|## Notes|three[^1]|[^1]: note"
    );
    assert_eq!(
        after(replace(&doc, "## Log\n\nnew", section("Notes (2)").ok().as_ref()).unwrap()),
        "# A|one|## Notes|two|# B|## Log|new|[^1]: note"
    );
    assert_eq!(
        after(add(&doc, "new", section("# A").ok().as_ref(), PREPEND).unwrap().0),
        "# A|new|one|## Notes|two|# B|## Notes|three[^1]|[^1]: note"
    );
    assert!(
        after(add(&doc, "new[^1]\n\n[^1]: more", None, APPEND).unwrap().0)
            .ends_with("three[^1]|new[^2]|[^1]: note|[^2]: more")
    );
    assert!(section("Notes").err().unwrap().message.contains("\"Notes (1)\", \"Notes (2)\""));
}

#[test]
fn find_needs_exactly_one_match_and_takes_markdown_too() {
    let doc = new_page("one **two** aaa\n\n| k | v |\n| - | - |\n| x | 1 |").unwrap();
    let found = |find, content| {
        find_and_replace(&doc, find, content, None)
            .map(|new| markdown(&new.content))
            .unwrap_or_else(|error| error.message)
    };
    assert!(found("aa", "b").contains("occurs 2 times"));
    assert!(found("zebra", "b").contains("not on the page"));
    assert!(found("one two", "one three").starts_with("one **three** aaa"));
    assert!(found(" aaa", "").starts_with("one **two**\n"));
    assert!(found("| x | 1 |", "| x | 1 |\n| y | 2 |").ends_with("| y | 2 |"));
    assert!(found("1", "- 5 | 6").ends_with("| x | \\- 5 \\| 6 |"));
}

/// The Markdown after a `find`, or the error.
fn after_find(page: &str, find: &str, content: &str) -> String {
    let edited = find_and_replace(&new_page(page).unwrap(), find, content, None);
    edited.map_or_else(|error| error.message, |new| markdown(&new.content))
}

#[test]
fn find_adds_and_removes_whole_lines_without_ending_their_block() {
    let table = "| k | v |\n| --- | --- |\n| a | 1 |\n| b | 2 |";
    for (page, find, content, want) in [
        (table, "| a | 1 |", "", "| k | v |\n| --- | --- |\n| b | 2 |"),
        (table, "| a | 1 |\n", "", "| k | v |\n| --- | --- |\n| b | 2 |"),
        (table, "| a | 1 |", "| a | 3 |\n", &table.replace('1', "3")),
        (table, "| b | 2 |", "", "| k | v |\n| --- | --- |\n| a | 1 |"),
        ("> [!NOTE]\n> One\n>\n> Two", "> One", "", "> [!NOTE]\n> Two"),
        ("1. a\n2. b\n3. c\n\nEnd", "2. b", "", "1. a\n2. c\n\nEnd"),
        ("# A\n\nOne\n\nTwo", "One", "One\n\n- more\n", "# A\n\nOne\n\n- more\n\nTwo"),
        ("- F\n  - a\n  - p", "- a", "- a\n- b", "- F\n  - a\n  - b\n  - p"),
        ("- F\n  - a\n  - p", "- a", "- a\n  - b", "- F\n  - a\n  - b\n  - p"),
        ("- F\n  - a\n  - p", "a", "a\r\n- b\r\n", "- F\n  - a\n  - b\n  - p"),
        ("> [!NOTE]\n> - a\n>\n> End", "- a", "- a\n- b", "> [!NOTE]\n> - a\n> - b\n>\n> End"),
        ("> [!NOTE]\n> One", "One", "One\n\nTwo", "> [!NOTE]\n> One\n>\n> Two"),
        ("1. Ship\n2. Rest", "Ship", "Ship\n2. Tell", "1. Ship\n2. Tell\n3. Rest"),
        ("**Draft**", "Draft", "Final\n\nNew", "**Final**\n\nNew"),
        ("[Guide](/g)", "Guide", "Guide\n\nNew", "[Guide](/g)\n\nNew"),
        ("**One two** end", "One", "One\nmore", "**One**  \n**more two** end"),
        ("A[^1] b.\n\n[^1]: x", "b", "b[^2]\n\n[^2]: y", "A[^1] b[^2].\n\n[^1]: x\n\n[^2]: y"),
        ("```\nls\n```", "ls", "ls\r\npwd", "```\nls\npwd\n```"),
        ("One[^1]\n\n[^1]: A *note*", "*note*", "remark", "One[^1]\n\n[^1]: A remark"),
    ] {
        assert_eq!(after_find(page, find, content), want, "{find:?} to {content:?}");
    }
}

#[test]
fn find_refuses_to_change_what_lies_outside_it() {
    let table = "| k | v |\n| --- | --- |\n| a | 1 |\n| b | 2 |";
    for (page, find, content) in [
        (table, "| k | v |", "| k | v | note |"),
        (table, "| k | v |", ""),
        (table, "| a | 1 |", "| a | 1 |\n\nText"),
        ("```sh\nmake test\n```\n\n## Next\n\nAfter", "make test\n```", "make check"),
        ("<details>\n<summary>S</summary>\n\nIn\n\n</details>\n\nOut", "</details>", ""),
        ("One\n\nTwo", "One", "One\n\n```sh\nls"),
    ] {
        let message = after_find(page, find, content);
        assert!(message.contains("outside `find`"), "{find:?} to {content:?}: {message}");
    }
    assert!(after_find(&format!("{table}\n| c | ^^ |"), "| b | 2 |\n", "").contains("merged into this one"));
}

#[test]
fn find_in_code_or_in_plain_text_takes_its_content_as_it_is() {
    for code in [r"^\d+\.\d+$", "__init__.py", "rm logs/*/*.log", "<b>x</b> &amp;"] {
        assert_eq!(after_find("Use `foo` here", "foo", code), format!("Use `{code}` here"));
    }
    assert_eq!(after_find(r"a\*b\*c", "a*b*c", "a*x*c"), r"a\*x\*c");
    assert_eq!(after_find("Use foo", "foo", "*bar*"), "Use *bar*");
}

#[test]
fn a_link_that_shows_its_address_follows_it() {
    for (page, find, content, want) in [
        (
            "<https://old.example/a>",
            "https://old.example/a",
            "https://new.example/b",
            "[https://new.example/b](https://new.example/b)",
        ),
        ("<https://old.example/a>", "old", "new", "[https://new.example/a](https://new.example/a)"),
        ("<ops@old.example>", "old", "new", "[ops@new.example](mailto:ops@new.example)"),
        ("<https://old.example>", "https://old.example", "the docs", "[the docs](https://old.example)"),
        ("[docs](https://old.example)", "docs", "https://new.example", "[https://new.example](https://new.example)"),
        ("At TBD", "TBD", "https://new.example", "At [https://new.example](https://new.example)"),
        ("[v1.2](https://old.example/v1.2)", "1.2", "1.3", "[v1.3](https://old.example/v1.2)"),
    ] {
        assert_eq!(after_find(page, find, content), want);
    }
}

#[test]
fn a_near_match_is_quoted() {
    assert!(after_find("Up to 10\u{a0}GB", "10 gb", "").ends_with(r#"it has "10\u{a0}GB""#));
    assert!(after_find("It’s late", "It's", "").ends_with("it has \"It’s\""));
}

#[test]
fn what_is_not_markdown_stays_text() {
    for text in [
        "<script>alert(1)</script>",
        "from $5-$10 or ~5 to ~7",
        "5$/month or 50$/year, 5$-10$, $5 a month or 50$ a year, $.99/$.50",
        "Price ($) and tax ($), US$/CA$ rate, in $/€ or €/$",
        "Rated $$ to $$$",
        "Cafe A: $$, Cafe B: $$",
        "PATH=$HOME/bin:$PATH in ${A}/${B}",
        "Vec<String> and the <b> tag",
        "<div data-type=\"nonsense\">",
    ] {
        let doc = new_page(text).unwrap();
        assert_eq!(doc.content, [Node::new("paragraph", vec![Node::text(text, &[])])]);
    }
    assert_eq!(new_page("[a](javascript:alert(1))").unwrap().content[0].content, [Node::text("a", &[])]);
    assert!(new_page(&">".repeat(5000)).unwrap_err().message.contains("too deeply"));
    assert!(new_page("| a |\n| - |\n| b | lost |").unwrap_err().message.contains("more cells"));
}

#[test]
fn markdown_reads_as_its_writers_mean_it() {
    for (written, want) in [
        ("**注意：**请提交。这是**「重要」**的内容。", "**注意：**请提交。这是**「重要」**的内容。"),
        ("**중요(필수)**입니다 `a：**b`", "**중요(필수)**입니다 `a：**b`"),
        ("见**[文档](https://example.org)**了解", "见[**文档**](https://example.org)了解"),
        (
            "See https://example.org/a_b. 见https://example.org/c了解",
            "See [https://example.org/a_b](https://example.org/a_b). 见[https://example.org/c](https://example.org/c)了解",
        ),
        (
            "`https://example.org`\n\n```\nhttps://example.org\n```",
            "`https://example.org`\n\n```\nhttps://example.org\n```",
        ),
        ("[![Build](b.svg)](https://example.org)", "![Build](b.svg)\n\n[Build](https://example.org)"),
        ("the $n$th", "the $n$th"),
    ] {
        assert_eq!(markdown(&new_page(written).unwrap().content), want);
    }
    let table = new_page("| a | 1 |\n| - | -: |").unwrap();
    let cells = &table.content[0].content[0].content;
    assert_eq!([0, 1].map(|n| cells[n].content[0].str("textAlign")), ["", "right"]);
}

#[test]
fn an_address_that_was_plain_text_stays_so() {
    let page = |text| Node::new("doc", vec![Node::new("paragraph", vec![Node::text(text, &[])])]);
    assert_eq!(rewritten(&page("See https://example.org"), "See", "Read"), page("Read https://example.org"));
}

#[test]
fn text_keeps_what_markdown_hides_when_its_block_changes_kind() {
    let anchor = [Node::leaf("comment").with("commentId", "c1")];
    let paragraph = |text| Node::new("paragraph", vec![Node::text(text, &anchor)]).with("id", text);
    let items = ["one", "two"].map(|text| Node::new("listItem", vec![paragraph(text)]));
    let doc = Node::new("doc", vec![Node::new("bulletList", items.into())]);
    for edited in ["1. one\n2. two", "- [ ] one\n- [x] two", "one\n\n> two", "| one | two |\n| - | - |"] {
        let (new, mut found) = (replace(&doc, edited, None).unwrap(), vec![]);
        new.walk(&mut |node| found.extend(node.is("paragraph").then(|| node.clone())));
        assert_eq!(found, ["one", "two"].map(paragraph), "{edited}");
    }
}

#[test]
fn hidden_marks_go_with_their_words() {
    let [anchor, red] = [Node::leaf("comment").with("commentId", "c1"), Node::leaf("highlight").with("color", "red")];
    let paragraph = |runs: &[(&str, &[Node])]| {
        Node::new("paragraph", runs.iter().map(|(text, marks)| Node::text(text, marks)).collect())
    };
    let (anchor, red) = (&[anchor][..], &[red][..]);
    let line = |one, two| Node::new("doc", vec![paragraph(&[(one, red), (" ", &[]), (two, anchor)])]);
    assert_eq!(
        find_and_replace(&line("red", "discussed"), "red discussed", "blue debated", None).unwrap(),
        line("blue", "debated")
    );
    assert_eq!(rewritten(&line("hl", "x"), "hl", "HL"), line("HL", "x"));

    let row = |cells: [(&str, &[Node]); 2]| {
        let cell = |at: usize| Node::new("tableHeader", vec![paragraph(&[cells[at]])]).with("colwidth", vec![at]);
        Node::new("doc", vec![Node::new("table", vec![Node::new("tableRow", vec![cell(0), cell(1)])])])
    };
    let doc = row([("down", &[]), ("website", anchor)]);
    assert_eq!(rewritten(&doc, "down | website", "website | down"), row([("website", anchor), ("down", &[])]));
    assert_eq!(rewritten(&doc, "down | website", "website | new"), row([("website", anchor), ("new", &[])]));
}

#[test]
fn a_row_without_its_table_is_refused() {
    let doc = new_page("| a |\n| - |").unwrap();
    assert!(add(&doc, "| b |\n", None, APPEND).unwrap_err().message.contains("cannot stand alone"));
    assert_eq!(add(&doc, "| b |\n| - |", None, APPEND).unwrap().1.len(), 1);
}

#[test]
fn mentions_and_statuses_survive_a_copy_to_another_page() {
    let id = "11111111-2222-4333-8444-555555555552";
    let mention =
        |entity| Node::leaf("mention").with("label", "Ops [EU]").with("entityType", entity).with("entityId", id);
    let status = Node::leaf("status").with("text", "Blocked").with("color", "red");
    let line = Node::new("paragraph", vec![mention("user"), status, mention("page").with("slugId", "AbCdEfGhIj")]);
    let source = Node::new("doc", vec![line, Node::leaf("pageBreak")]);
    assert_eq!(new_page(&markdown(&source.content)).unwrap().signature(), source.signature());
    assert!(new_page("[@Ops](# \"mention:1a2b3c4d\")").unwrap_err().message.contains("not on this page"));
    assert!(new_page("[Late](#color=pink \"status\")").unwrap_err().message.contains("purple"));
}

#[test]
fn a_reworded_status_does_not_keep_the_colour_of_its_old_words() {
    let status = |words, colour| format!("[{words}](#color={colour} \"status\")");
    let doc = new_page(&format!("{} {}", status("Blocked", "red"), status("Done", "green"))).unwrap();
    let first = |new: &Node| new.content[0].content[0].str("color").to_owned();
    assert_eq!(first(&rewritten(&doc, "[Blocked]", "[done]")), "green");
    assert_eq!(first(&rewritten(&doc, "[Blocked](#color=red", "[Late](#color=yellow")), "yellow");
    let neutral = find_and_replace(&doc, "Blocked", "Shipped", None).unwrap();
    assert_eq!(first(&neutral), "gray");
    assert!(side_effects(&doc, &neutral)[0].contains("\"Shipped\" is gray"));
}

#[test]
fn new_items_join_the_list_beside_them() {
    for (page, addition, content, want) in [
        ("- a", APPEND, "- b\n\nEnd", "- a\n- b\n\nEnd"),
        ("3. a", APPEND, "1. b", "3. a\n4. b"),
        ("- [x] a", PREPEND, "Top\n\n- [ ] b", "Top\n\n- [ ] b\n- [x] a"),
        ("- a", APPEND, "1. b", "- a\n\n1. b"),
        ("- a", APPEND, "<!-- -->\n\n- b", "- a\n\n<!-- -->\n\n- b"),
    ] {
        let mut doc = new_page(page).unwrap();
        doc.content.push(Node::leaf("paragraph"));
        assert_eq!(markdown(&add(&doc, content, None, addition).unwrap().0.content), want);
    }
}

#[test]
fn a_dropped_text_colour_is_named() {
    let red = [Node::leaf("textStyle").with("color", "#e03131")];
    let mut doc = new_page("# A").unwrap();
    doc.content.push(Node::new("paragraph", vec![Node::text("Never on Fridays", &red)]));
    let section = Section::named(&doc, "A").unwrap();
    assert_eq!(lost(&doc, &replace(&doc, "- One\n- Two", Some(&section)).unwrap()).unwrap(), "1 text colour");
    assert_eq!(lost(&doc, &replace(&doc, "Never on Mondays", Some(&section)).unwrap()), None);
}

#[test]
fn a_find_that_misses_only_by_formatting_is_told_what_the_page_has() {
    let page = "- We ship on **Tuesday**, see [the plan](/p)\n- <u>Never</u> at night";
    for (find, hint) in [
        ("- We ship on Tuesday", r#""- We ship on **Tuesday**""#),
        ("on *Tuesday*, see", r#""on **Tuesday**, see""#),
        ("the plan\n- Never at", r#""[the plan](/p)\n- <u>Never</u> at""#),
    ] {
        let message = after_find(page, find, "x");
        assert!(message.ends_with(hint), "{message}");
    }
}

#[test]
fn every_name_of_a_section_finds_it() {
    let releases: String = (0..60).map(|n| format!("## [v1.{n}.0](/r) (2026-01-05)\n\n### Fixed\n\n")).collect();
    let odd = format!("# Notes\n# Notes\n# Notes (1)\n# \\#1 goal\n# 1 goal\n#\n# {}", "long ".repeat(600));
    let doc = new_page(&format!("{releases}{odd}")).unwrap();
    let start =
        |name: &str| Section::named(&doc, name).map(|section| section.blocks.start).map_err(|error| error.message);
    for section in sections(&doc) {
        assert!(section.name.chars().count() <= 2000);
        assert_eq!([start(&section.name), start(&section.in_outline())], [0; 2].map(|_| Ok(section.blocks.start)));
    }
    for name in ["1.21.0", "v1.21.0", "## [v1.21.0](/r) (2026-01-05)"] {
        assert_eq!(start(name), Ok(42), "{name}");
    }
    assert!(start("1.2").unwrap_err().contains("v1.29.0"));
    assert!(start("long").is_err());
    assert!(start("Missing").unwrap_err().contains("v1.59.0"));
}

#[test]
fn a_stored_page_is_ours_only_if_nobody_added_to_it() {
    let sent = new_page("One **two**").unwrap();
    let with =
        |name, value: &str| Node::new("doc", vec![sent.content[0].clone().with(name, value), Node::leaf("paragraph")]);
    assert!(is_stored_form(&with("id", "abc"), &sent));
    assert!(!is_stored_form(&with("textAlign", "center"), &sent));
    for theirs in ["One two", "One **two**!", "One **two**\n\nThree"] {
        assert!(!is_stored_form(&new_page(theirs).unwrap(), &sent), "{theirs}");
    }
}

#[test]
fn an_unknown_kind_keeps_its_text() {
    let doc = json!({ "type": "doc", "content": [{ "type": "poll", "content": [{ "type": "text", "text": "Lunch?", "marks": [{ "type": "glow" }] }] }, { "type": "sticker", "attrs": { "title": "Wave" } }] });
    let text = markdown(&serde_json::from_value::<Node>(doc).unwrap().content);
    assert!(text.starts_with("Lunch?\n\n[Wave](# \"sticker:"), "{text}");
}

fn any_paragraph() -> impl Strategy<Value = Node> {
    let marks = prop::sample::subsequence(vec!["bold", "italic", "strike", "underline", "code"], 0..3);
    let run = ("([-*_`~$#>|<\\[\\]()!&;:=+.\\\\^]|1\\.|a|é| |<b>|&amp;|<br>){1,6}", marks);
    let text = run.prop_map(|(text, marks)| Node::text(&text, &Vec::from_iter(marks.into_iter().map(Node::leaf))));
    prop::collection::vec(prop_oneof![8 => text, 1 => Just(Node::leaf("hardBreak"))], 1..5)
        .prop_map(|runs| Node::new("paragraph", runs))
}

fn any_block() -> impl Strategy<Value = Node> {
    any_paragraph().prop_recursive(3, 12, 3, |inner| {
        (any_paragraph(), prop::collection::vec(inner, 0..3), 0..6).prop_map(|(first, rest, kind)| {
            let blocks = [vec![first.clone()], rest].concat();
            match kind {
                0 => Node::new("blockquote", blocks),
                1 => Node::new("bulletList", vec![Node::new("listItem", blocks)]),
                2 => Node::new("taskList", vec![Node::new("taskItem", blocks).with("checked", true)]),
                3 => Node::new("heading", first.content).with("level", 2),
                4 => Node::new("callout", blocks).with("type", "danger"),
                _ => Node::new("table", vec![Node::new("tableRow", vec![Node::new("tableCell", vec![first])])]),
            }
        })
    })
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(70), failure_persistence: None, ..Config::default() })]

    #[test]
    fn text_that_looks_like_markdown_stays_text(block in any_block()) {
        let letters = |node: &Node| node.plain_text().replace(char::is_whitespace, "");
        let text = markdown(std::slice::from_ref(&block));
        prop_assert_eq!(letters(&new_page(&text).unwrap()), letters(&block), "{}", text);
    }

    #[test]
    fn among_equal_cells_and_paragraphs_only_the_edited_one_changes(texts in prop::collection::vec("yes|no", 15), at in 0..15_usize, new in "yes|no|other") {
        let page = |texts: &[String]| {
            let paragraph = |n: usize| Node::new("paragraph", vec![Node::text(&texts[n], &[])]).with("id", format!("p{n}"));
            let cell = |n: usize| Node::new("tableCell", vec![paragraph(n)]).with("colwidth", vec![n]);
            let table = Node::new("table", (0..4).map(|row| Node::new("tableRow", (row * 3..row * 3 + 3).map(cell).collect())).collect());
            Node::new("doc", [table].into_iter().chain((12..15).map(paragraph)).collect())
        };
        let mut edited = texts.clone();
        edited[at] = new;
        prop_assert!(replace(&page(&texts), &markdown(&page(&edited).content), None).unwrap() == page(&edited));
    }

    #[test]
    fn adding_a_paragraph_by_rewriting_keeps_every_other_node(blocks in prop::collection::vec(any_block(), 1..4)) {
        let doc = Node::new("doc", [vec![Node::new("paragraph", vec![Node::text("first", &[])])], blocks].concat());
        let text = format!("{}\n\nlast", markdown(&doc.content));
        let new = replace(&doc, &text, None).unwrap();
        prop_assert!(new.content[..new.content.len() - 1] == doc.content, "{}", text);
    }
}

#[test]
fn marks_between_prices_are_read_as_marks() {
    for (written, shown) in [
        ("**$12** or **$18**", "**\\$12** or **\\$18**"),
        ("$5 ([terms](https://example.org/t)):$10", "\\$5 ([terms](https://example.org/t)):\\$10"),
        ("**12$** or **18$**", "**12\\$** or **18\\$**"),
        ("`$a`/$1/*$2*/$3/$4", "`$a`/\\$1/*\\$2*/\\$3/\\$4"),
        ("$5, $2 + 2$, 3$\\times 4$ and **$x$**", "\\$5, $2 + 2$, 3$\\times 4$ and $x$"),
    ] {
        assert_eq!(markdown(&new_page(written).unwrap().content).trim(), shown);
    }
}
