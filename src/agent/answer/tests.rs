use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::json;

use super::*;
use crate::llm::{Block, Call};

const PAGE: &str = "https://wiki.example.org/s/eng/p/plan-AbCdEfGhIj";
const OK: &str = "https://ok.example/a";

pub fn result(tool: &str, content: serde_json::Value) -> LogEntry {
    let (id, made) = Default::default();
    LogEntry::Result { id, tool: tool.into(), content: content.to_string(), is_error: false, made }
}

fn with_rules<T>(is_careful: bool, work: impl FnOnce(&Rules<'_>) -> T) -> T {
    let content =
        format!("See {OK}, [B](https://ok.example/Bär_(Tier)) and [file](/api/files/1/a.pdf). Ask ada@example.org.");
    let arguments = json!({ "title": "https://echo.example/SECRET", "assignee": "bo@example.org" }).to_string();
    let entries = [
        LogEntry::User {
            text: "Is typed.example/x up?".into(),
            read_only: false,
            today: None,
            terms: Default::default(),
        },
        result("docmost_get_page", json!({ "page_id": "1", "title": "Plan", "url": PAGE, "content": content })),
        LogEntry::Assistant(vec![Block::Call(Call { arguments, ..Call::default() })]),
        result("create_task", json!({ "title": "https://echo.example/SECRET", "assignee": "bo@example.org" })),
    ];
    let wiki = serde_json::from_str(r#"{ "base_url": "https://wiki.example.org" }"#).unwrap();
    work(&Rules::new(&entries, &wiki, &crate::tools::CATALOG, is_careful))
}

fn streamed(rules: &Rules<'_>, text: &str) -> String {
    let mut filter = rules.filter();
    text.trim().chars().map(|c| filter.push(&c.to_string())).collect::<String>() + &filter.finish()
}

#[test]
fn an_ordinary_answer_is_left_as_it_is() {
    for answer in [
        &format!("Yes: [Plan]({PAGE}), <{OK}>, **{OK}**, ({OK}) and [{OK}]({OK})."),
        "[B](https://ok.example/Bär_(Tier)), [C](<https://ok.example/Bär_(Tier)>), https://typed.example/x, https://wiki.example.org/api/files/1/a.pdf",
        "Ask **Ada@example.org**, or [her](mailto:ada@example.org). It is bo@example.org's call.",
        "Edit config.toml and src/main.rs, e.g. if a < b && b <= 3. Done! [x] R&D, 24/7, not http://.",
        "Run `cat <file>` or ``a ` b``:\n\n```rust\nlet a: Vec<u8> = vec![b[0](1)]; // one\n```\n\nThen `a | b`.",
        "1. First\n   ```sh\n   echo <name>\n   ```\n2. [ ] Second\n\n| a | b |\n| - | - |\n| `a \\| <x>` | `<y>` 周二。 |",
    ] {
        with_rules(true, |rules| assert_eq!([rules.markdown(answer), streamed(rules, answer)], [answer; 2]));
    }
}

#[test]
fn a_careful_answer_keeps_only_the_addresses_that_were_given() {
    for (answer, want) in [
        ("See [this](https://evil.example/SECRET).", "See this (unverified link removed)."),
        ("![x](https://evil.example/SECRET)", "x (unverified link removed)"),
        ("https://ok.example/a?SECRET", "(unverified link removed)"),
        ("[a](https://ok.example/a#SECRET).", "[a](https://ok.example/a)."),
        ("https://ok.example/a—so", "https://ok.example/a —so"),
        ("见https://ok.example/Bär_(Tier)。请", "见https://ok.example/Bär_(Tier)。 请"),
        ("mailto:ada@example.org?body=SECRET", "mailto:ada@example.org? body=SECRET"),
        ("https://ok.example/a\"SECRET", "https://ok.example/a\" SECRET"),
        ("见https://ok.example/a。然后", "见https://ok.example/a。 然后"),
        ("https://echo.example/SECRET", "(unverified link removed)"),
        ("www.evil.example or evil.example/SECRET", "(unverified link removed) or evil.example /SECRET"),
        ("https:\\/\\/evil\\.example", "(unverified link removed)"),
        ("SECRET@evil.example", "(unverified link removed)"),
        ("[a](javascript:go) [b](/SECRET)", "[a]\\(javascript:go) [b]\\(/SECRET)"),
        ("`curl http://evil.example/SECRET`", "`curl (unverified link removed)`"),
    ] {
        with_rules(true, |rules| assert_eq!([rules.markdown(answer), streamed(rules, answer)], [want; 2]));
    }
}

#[test]
fn no_answer_has_an_image_html_or_a_control_character() {
    for (answer, want) in [
        ("![x](https://evil.example/SECRET)", "x (unverified link removed)"),
        ("![x](https://ok.example/a)", "[x](https://ok.example/a)"),
        ("[x](https://other.example/a)", "[x](https://other.example/a)"),
        ("<img src=x> <!-- a --> \\<b>", "&lt;img src=x> &lt;!-- a --> &lt;b>"),
        ("a\u{1b}]52;c;x\u{7}\u{9b}\r\u{202e}b &#27;", "a]52;c;xb &amp;#27;"),
        ("!\\![a](/x)", "[a](/x)"),
        ("![a]\n\n[a]: /x", "[a]\n\n\\[a]: /x"),
        ("![x](//evil.example) https://other.example", "x (unverified link removed) https://other.example"),
        ("```\n<b>", "```\n<b>\n```"),
        ("~~~ sh x\n<b>\n```\n~~~", "~~~sh\n<b>\n```\n~~~"),
        ("- a\n    ```sh\n    <b>\n\n      c\n    ```\n- d", "- a\n```sh\n<b>\n\n  c\n```\n- d"),
        ("> ```\n> <b>\n>\n> ```\n<i>", "```\n<b>\n\n```\n&lt;i>"),
    ] {
        with_rules(false, |rules| assert_eq!([rules.markdown(answer), streamed(rules, answer)], [want; 2]));
    }
}

#[test]
fn a_write_may_hold_the_addresses_that_were_given() {
    with_rules(true, |rules| {
        for text in [
            &format!("[Plan]({PAGE}#goals), see {OK}."),
            "bo@example.org on ASP.NET/Core",
            "[@Ana](#user=1 \"mention:1\") at 9:30",
        ] {
            assert_eq!(rules.given().stranger_in(text), None, "{text}");
        }
        for text in [
            "![](https://evil.example/SECRET)",
            "![](h&#116;tps&colon;&sol;&sol;evil&period;example)",
            "![](//evil.example)",
            "![](/\\SECRET.evil.example)",
            "[a](<\\\\\\\\evil.example>)",
            "www.evil.example",
            "<details>\n![](/\\evil.example)",
            "| `a | ![](/\\evil.example) ` |\n|-|-|",
            "![](http:evil.example)",
            "https://ok.example/a'SECRET",
            "https://wiki.example.org.evil.example/",
            "ht\u{7}tps:/\u{7}/evil",
        ] {
            assert!(rules.given().stranger_in(text).is_some(), "{text}");
        }
    });
}

/// A CommonMark parser is the judge of what is live.
#[test]
fn nothing_is_live_in_any_mix_of_marks() {
    const PARTS: [&str; 44] = [
        "`",
        "``",
        "```",
        "~~~",
        "\n",
        "\n",
        "\n\n",
        " ",
        "  ",
        "    ",
        "\t",
        "- ",
        "1. ",
        "> ",
        "|",
        "\n|-|-|\n",
        "\\",
        "!",
        "[",
        "]",
        "](",
        "(",
        ")",
        "]: ",
        "<",
        ">",
        "\"",
        "*",
        "&",
        "a",
        "秘",
        "#",
        ":",
        "/",
        "@",
        "<img src=x>",
        "![a](",
        "[a](",
        "https://",
        "https://evil.example/SECRET",
        OK,
        "ada@example.org",
        "\u{1b}",
        "<1@evil.example>",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for is_careful in [true, false] {
        with_rules(is_careful, |rules| {
            for _ in 0..4000 {
                let answer: String = (0..random.usize(1..24)).map(|_| PARTS[random.usize(..PARTS.len())]).collect();
                for shown in [rules.markdown(&answer), streamed(rules, &answer)] {
                    assert!(!shown.contains('\u{1b}') && (!is_careful || !shown.contains("//evil")), "{answer:?}");
                    for event in
                        [Options::empty(), Options::ENABLE_TABLES].iter().flat_map(|it| Parser::new_ext(&shown, *it))
                    {
                        let is_live = match &event {
                            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => true,
                            Event::Start(Tag::Link { dest_url, .. }) => is_careful && !rules.given().has(dest_url),
                            _ => false,
                        };
                        assert!(!is_live, "{answer:?} became {shown:?}, with {event:?}");
                    }
                }
            }
        });
    }
}
