//! The wiki tools. Each case runs against the stand-in, and as `real::…` against a DocMost named by `TEST_DOCMOST_*`.

use serde_json::{Value, json};

use crate::support::{
    Daemon,
    docmost::{Docmost, cases, paragraph},
    each, eventually, has,
};

cases![
    a_page_is_made_from_markdown_and_read_by_any_name,
    edits_change_only_what_they_name,
    additions_keep_the_footnotes_last,
    a_stale_version_is_a_conflict,
    a_long_page_comes_in_parts,
    delete_spares_children_and_can_be_undone,
    undo_walks_back_until_someone_else_edits,
    a_question_finds_its_page_until_that_is_trashed,
    wrong_ids_each_get_their_own_message,
    every_page_of_a_copied_tree_is_found,
    what_search_hands_out_the_next_tool_takes,
    markdown_is_copied_between_pages_with_its_mentions,
    a_tasks_page_is_checked,
];

fn rich() -> Value {
    serde_json::from_str(include_str!("../data/rich-page.json")).unwrap()
}

pub async fn read(daemon: &Daemon, id: &str) -> Value {
    daemon.call("docmost_get_page", json!({ "page_id": id })).await.ok()
}

pub async fn update(daemon: &Daemon, id: &str, arguments: Value) -> crate::support::Reply {
    daemon.send("PATCH", &format!("/pages/{id}"), arguments).await
}

async fn create(daemon: &Daemon, arguments: Value) -> String {
    daemon.send("POST", "/pages", arguments).await.ok()["page_id"].as_str().unwrap().to_owned()
}

pub async fn wait_for_index(daemon: &Daemon) {
    eventually("the index", async || daemon.get("/status").await.text.contains("search index from")).await;
}

/// Writing a page's Markdown back changes nothing, and changing a word in it changes only that word.
pub async fn check_round_trip(wiki: &Docmost, daemon: &Daemon, content: Value, words: &[&str]) {
    let id = wiki.add("Round trip", content).await;
    let mut want = wiki.content(&id).await.to_string();
    let mut markdown = read(daemon, &id).await["content"].as_str().unwrap().to_owned();
    assert!(
        update(daemon, &id, json!({ "mode": "replace", "content": markdown })).await.ok().get("change_id").is_none()
    );
    for (n, word) in words.iter().enumerate() {
        let [first, second] = ["first", "second"].map(|stage| format!("{stage}{n}x"));
        (markdown, want) = (markdown.replace(word, &first), want.replace(word, &first));
        update(daemon, &id, json!({ "mode": "replace", "content": markdown })).await.ok();
        assert_eq!(wiki.content(&id).await, serde_json::from_str::<Value>(&want).unwrap(), "replace {word}");
        (markdown, want) = (markdown.replace(&first, &second), want.replace(&first, &second));
        update(daemon, &id, json!({ "find": first, "content": second })).await.ok();
        assert_eq!(wiki.content(&id).await, serde_json::from_str::<Value>(&want).unwrap(), "find {word}");
    }
}

async fn a_page_is_made_from_markdown_and_read_by_any_name(wiki: &Docmost, daemon: &Daemon) {
    let markdown = "## Plan\n\nA **bold** [link](https://example.org) and $x^2$[^1]\n\n- [x] done\n\n3. third\n\n> [!WARNING]\n> Careful\n\n\
        | a | b |\n| --- | --- |\n| wide | << |\n\n```sh\nls\n```\n\n![Plot](https://example.org/p.png)\n\n\
        <details>\n<summary>More</summary>\n\nInside\n\n</details>\n\n[^1]: Note";
    let made = daemon.send("POST", "/pages", json!({ "title": "Café plan", "content": markdown })).await.ok();
    let url = made["url"].as_str().unwrap();
    assert!(url.starts_with(&wiki.url) && url.contains("/p/cafe-plan-") && made.get("warnings").is_none(), "{made}");
    for name in [made["page_id"].as_str().unwrap(), url, url.rsplit('/').next().unwrap(), &format!("{url}#plan")] {
        assert_eq!(read(daemon, name).await["content"], markdown);
    }
    let child = create(daemon, json!({ "title": "Child", "content": "", "parent_page_id": url })).await;
    update(daemon, &child, json!({ "content": "Text", "title": "Renamed" })).await.ok();
    assert_eq!(read(daemon, &child).await["content"], "Text");
    assert_eq!(daemon.get("/pages").await.ok()["pages"][0]["has_children"], true);
    assert_eq!(
        each(&daemon.call("docmost_list_pages", json!({ "parent_page_id": url })).await.ok()["pages"], "title"),
        ["Renamed"]
    );
    has(&daemon.get("/spaces").await.ok()["spaces"][0], "slug");
}

async fn edits_change_only_what_they_name(wiki: &Docmost, daemon: &Daemon) {
    check_round_trip(wiki, daemon, rich(), &["alpha", "anchored", "golf", "hotel", "india", "mike", "oscar"]).await;
    let id = wiki.add("Sections", rich()).await;
    let before = wiki.content(&id).await["content"].as_array().unwrap().clone();
    has(
        &update(daemon, &id, json!({ "mode": "replace", "section": "Details", "content": "Short" })).await.ok()["warnings"],
        "1 drawio",
    );
    let after = wiki.content(&id).await["content"].as_array().unwrap().clone();
    assert_eq!((&after[..7], after.len(), after.last()), (&before[..7], 9, before.last()));
    update(daemon, &id, json!({ "find": "a", "content": "b" })).await.refused(400, "times");
}

async fn additions_keep_the_footnotes_last(wiki: &Docmost, daemon: &Daemon) {
    let id = wiki.add("Notes", rich()).await;
    let before = wiki.content(&id).await["content"].take();
    update(daemon, &id, json!({ "content": "Last" })).await.ok();
    update(daemon, &id, json!({ "content": "First", "mode": "prepend" })).await.ok();
    let mut after = wiki.content(&id).await["content"].as_array().unwrap().clone();
    has(after.remove(0), "First");
    has(after.remove(after.len() - 2), "Last");
    assert_eq!(Value::from(after), before);
}

async fn a_stale_version_is_a_conflict(wiki: &Docmost, daemon: &Daemon) {
    let id = wiki.add("Shared", paragraph("Mine")).await;
    let version = update(daemon, &id, json!({ "content": "More", "version": read(daemon, &id).await["version"] }))
        .await
        .ok()["version"]
        .take();
    assert_eq!(read(daemon, &id).await["version"], version);
    wiki.set(&id, paragraph("Theirs")).await;
    update(daemon, &id, json!({ "mode": "replace", "content": "Mine", "version": version }))
        .await
        .refused(409, "changed since");
    assert_eq!(read(daemon, &id).await["content"], "Theirs");
}

async fn a_long_page_comes_in_parts(_: &Docmost, daemon: &Daemon) {
    let markdown =
        (0..30).map(|n| format!("## Part {n}\n\n{}", "wörd ".repeat(300).trim())).collect::<Vec<_>>().join("\n\n");
    let id = create(daemon, json!({ "title": "Long", "content": markdown })).await;
    let mut part = read(daemon, &id).await;
    assert_eq!(part["outline"][29], "## Part 29");
    update(daemon, &id, json!({ "mode": "replace", "content": part["content"], "version": part["version"] }))
        .await
        .refused(409, "only a part");
    let mut whole = part["content"].as_str().unwrap().to_owned();
    while part["next_cursor"].is_string() {
        part = daemon.call("docmost_get_page", json!({ "page_id": id, "cursor": part["next_cursor"] })).await.ok();
        whole += part["content"].as_str().unwrap();
    }
    assert!(whole == markdown);
    assert!(
        daemon.get(&format!("/pages/{id}?section=part%207")).await.ok()["content"]
            .as_str()
            .unwrap()
            .starts_with("## Part 7")
    );
}

async fn delete_spares_children_and_can_be_undone(_: &Docmost, daemon: &Daemon) {
    let parent = create(daemon, json!({ "title": "Parent", "content": "p" })).await;
    let child = create(daemon, json!({ "title": "Child", "content": "c", "parent_page_id": parent })).await;
    daemon.call("docmost_delete_page", json!({ "page_id": parent })).await.refused(409, "include_children");
    assert_eq!(
        daemon.call("docmost_delete_page", json!({ "page_id": parent, "include_children": true })).await.ok()["children"],
        json!(["Child"])
    );
    daemon.get(&format!("/pages/{child}")).await.refused(404, "in the trash");
    update(daemon, &child, json!({ "content": "x" })).await.refused(404, "in the trash");
    daemon.call("undo", json!({})).await.ok();
    assert_eq!(read(daemon, &child).await["content"], "c");
    assert_eq!(daemon.call("undo", json!({})).await.ok()["page"]["trashed"], true);
}

async fn undo_walks_back_until_someone_else_edits(wiki: &Docmost, daemon: &Daemon) {
    let id = wiki.add("History", rich()).await;
    let before = wiki.content(&id).await;
    update(daemon, &id, json!({ "mode": "prepend", "content": "- [a](https://example.org)\n\n1. ![](https://example.org/i.png)\n\n> [!TIP]\n> `x`\n\n| a |\n| - |" })).await.ok();
    let wipe = json!({ "mode": "replace", "content": "", "title": "Wiped" });
    update(daemon, &id, wipe).await.refused(400, "would erase the page");
    update(daemon, &id, json!({ "mode": "replace", "content": "Short", "title": "Wiped" })).await.ok();
    update(daemon, &id, json!({ "mode": "replace", "content": "" })).await.ok();
    for _ in 0..3 {
        daemon.call("undo", json!({})).await.ok();
    }
    assert_eq!((wiki.content(&id).await, &read(daemon, &id).await["title"]), (before, &json!("History")));
    update(daemon, &id, json!({ "content": "Ours" })).await.ok();
    wiki.set(&id, paragraph("Theirs")).await;
    daemon.call("undo", json!({})).await.refused(409, "changed since");
}

/// The stand-in has no live documents, so each write goes in a request, and those have a limit.
#[tokio::test]
async fn without_the_live_document_a_page_too_large_to_put_back_is_only_added_to() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await;
    let daemon = &home.serve().await;
    let id = wiki.add("Small", paragraph("Small")).await;
    update(daemon, &id, json!({ "content": "x\n\n".repeat(25_000) })).await.refused(413, "larger than DocMost takes");

    let half = format!("{}\n\n", "word ".repeat(200)).repeat(520);
    let id = create(daemon, json!({ "title": "Large", "content": half })).await;
    assert_eq!(update(daemon, &id, json!({ "content": half })).await.ok().get("warnings"), None);
    update(daemon, &id, json!({ "mode": "replace", "content": "Oops" })).await.refused(413, "could not be undone");
    has(&update(daemon, &id, json!({ "content": "More" })).await.ok()["warnings"], "too large for `undo`");
    update(daemon, &id, json!({ "title": "Renamed" })).await.ok();
}

async fn a_question_finds_its_page_until_that_is_trashed(wiki: &Docmost, daemon: &Daemon) {
    wait_for_index(daemon).await;
    let id = create(daemon, json!({ "title": "Release process", "content": "Intro\n\n## When\n\nWe deploy on Tuesdays. 每周二发布新版本。" })).await;
    create(daemon, json!({ "title": "Kitchen", "content": "We clean the fridge." })).await;
    let search = async |query: &str| {
        daemon.call("docmost_search", json!({ "query": query, "space_id": wiki.space })).await.ok()["results"].take()
    };
    for question in ["On which day do deployments <<happen>>?", "什么时候发布？"] {
        let best = &search(question).await[0];
        assert_eq!((&best["page_id"], &best["section"]), (&json!(id), &json!("When")), "{question}");
        has(&best["snippet"], "Tuesdays");
    }
    let fresh = wiki.add("Parking", paragraph("Bicycles go in the yard")).await;
    assert_eq!(search("bicycles").await[0]["page_id"], fresh);
    wiki.post("pages/delete", json!({ "pageId": id })).await;
    assert_eq!(search("deployments Tuesdays").await, json!([]));
}

async fn wrong_ids_each_get_their_own_message(_: &Docmost, daemon: &Daemon) {
    daemon.get("/pages/00000000-0000-4000-8000-000000000099").await.refused(404, "no such page");
    daemon.get("/pages/Release%20process").await.refused(400, "not a page's id");
    daemon
        .send("POST", "/pages", json!({ "title": "x", "content": "x", "space_id": "nowhere" }))
        .await
        .refused(404, "no space \"nowhere\"");
    daemon
        .send("POST", "/pages", json!({ "title": "x", "content": "x", "parent_page_id": "Zzzzzzzzzz" }))
        .await
        .refused(404, "`parent_page_id`");
    daemon.call("undo", json!({})).await.refused(404, "no change");
}

async fn every_page_of_a_copied_tree_is_found(wiki: &Docmost, _: &Daemon) {
    let root = wiki.add("Root", paragraph("Top")).await;
    for n in 0..240 {
        let content = paragraph(&format!("The code is w{n}x"));
        let page = json!({ "spaceId": wiki.space, "parentPageId": root, "title": "Part", "format": "json", "content": content });
        wiki.post("pages/create", page).await;
    }
    wiki.post("pages/duplicate", json!({ "pageId": root })).await;
    wiki.post("pages/delete", json!({ "pageId": root })).await;
    let home = wiki.home().await.with("ALMANAC_LIMITS__TOKEN_REQUESTS_PER_MINUTE", 0);
    let daemon = home.serve().await;
    wait_for_index(&daemon).await;
    for n in 0..240 {
        // DocMost's own search wants every word, so only the index can answer this.
        let question = json!({ "query": format!("Whose is w{n}x really"), "space_id": wiki.space, "limit": 1 });
        has(&daemon.call("docmost_search", question).await.ok()["results"], &format!("w{n}x"));
    }
}

async fn what_search_hands_out_the_next_tool_takes(wiki: &Docmost, daemon: &Daemon) {
    wait_for_index(daemon).await;
    let log: String = (0..60).map(|n| format!("## 1.{n}.0 (2026-03-04)\n\n### Fixed\n\nBug b{n}x\n\n")).collect();
    let id = create(daemon, json!({ "title": "Changelog", "content": log })).await;
    let found = daemon.call("docmost_search", json!({ "query": "b50x", "space_id": wiki.space })).await.ok();
    for (section, bug) in [(&found["results"][0]["section"], "b50x"), (&json!("1.21.0"), "b21x")] {
        let part = daemon.call("docmost_get_page", json!({ "page_id": id, "section": section })).await.ok();
        assert!(part["content"].as_str().unwrap().ends_with(bug), "{part}");
        update(daemon, &id, json!({ "section": section, "content": "More" })).await.ok();
    }
}

async fn markdown_is_copied_between_pages_with_its_mentions(wiki: &Docmost, daemon: &Daemon) {
    let source = read(daemon, &wiki.add("Source", rich()).await).await;
    let line = source["content"].as_str().unwrap().lines().find(|line| line.contains("mention:")).unwrap();
    let copy = create(daemon, json!({ "title": "Copy", "content": format!("{line}\n\n- one") })).await;
    let warnings = update(daemon, &copy, json!({ "content": "- two" })).await.ok()["warnings"].take();
    assert!(warnings.as_array().into_iter().flatten().all(|it| it.to_string().contains("live document")), "{warnings}");
    let stored = wiki.content(&copy).await;
    ["\"entityType\":\"user\"", "\"color\":\"red\""].into_iter().for_each(|part| has(&stored, part));
    assert_eq!(stored["content"][1]["content"].as_array().unwrap().len(), 2);
    daemon.call("undo", json!({})).await.ok();
    assert!(read(daemon, &copy).await["content"].as_str().unwrap().ends_with("- one"));
}

async fn a_tasks_page_is_checked(wiki: &Docmost, daemon: &Daemon) {
    let id = wiki.add("Plan", paragraph("Text")).await;
    let link = async |page: &Value| daemon.send("POST", "/tasks", json!({ "title": "Read", "page_id": page })).await;
    assert_eq!(link(&read(daemon, &id).await["url"]).await.ok()["page_id"], id);
    link(&json!("Zzzzzzzzzz")).await.refused(400, "`page_id`");
    wiki.post("pages/delete", json!({ "pageId": id })).await;
    link(&json!(id)).await.refused(400, "in the trash");
}
