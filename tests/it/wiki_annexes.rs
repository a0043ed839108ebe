//! Comments, files, checkboxes and tables in what a reader and a search get, and the notes that a briefing picks.

use serde_json::{Value, json};

use crate::support::{
    Api, day,
    docmost::{Docmost, paragraph},
    each, eventually,
    firm::Firm,
    has,
};

async fn search(caller: &Api, query: &str) -> Value {
    caller.call("docmost_search", json!({ "query": query })).await.ok()["results"].take()
}

#[tokio::test]
async fn a_page_comes_with_its_newest_open_comments() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await;
    let daemon = home.serve().await;
    let id = wiki.add("Offsite", paragraph("It is on 9 January.")).await;
    assert_eq!(crate::wiki::read(&daemon, &id).await.get("open_comments"), None);
    for number in 0..105 {
        wiki.comment(&id, &format!("Remark {number}")).await;
    }
    wiki.comment(&id, "moved to the 16th").await;
    let settled = wiki.comment(&id, "Is there lunch?").await;
    daemon.call("docmost_add_comment", json!({ "page_id": id, "content": "Yes", "reply_to": settled })).await.ok();
    wiki.state().resolve(&settled);
    let page = crate::wiki::read(&daemon, &id).await;
    assert_eq!(page["open_comments"], 106);
    assert_eq!(
        each(&page["comments"], "content"),
        ["moved to the 16th", "Remark 104", "Remark 103", "Remark 102", "Remark 101"]
    );
}

#[tokio::test]
async fn comments_and_files_are_found_under_their_pages_rights() {
    let firm = Firm::start().await;
    for (query, field) in [("raise", "comment_id"), ("bonus", "attachment_id")] {
        assert!(search(&firm.cy.api, query).await[0]["passages"][0][field].is_string(), "{query}");
        assert_eq!([search(&firm.bo.api, query).await, search(&firm.service, query).await], [json!([]), json!([])]);
    }
    // A comment of ours is found at once, also after an edit of its page. A deleted one is never shown.
    let ours = firm
        .ada
        .api
        .call("docmost_add_comment", json!({ "page_id": firm.notes, "content": "Lanyards too" }))
        .await
        .ok();
    firm.bo.api.call("docmost_update_page", json!({ "page_id": firm.notes, "content": "More." })).await.ok();
    assert_eq!(search(&firm.bo.api, "lanyards").await[0]["passages"][0]["author"], "Ada");
    firm.wiki.post("comments/delete", json!({ "commentId": ours["comment_id"] })).await;
    assert_eq!(search(&firm.bo.api, "lanyards").await, json!([]));
}

#[tokio::test]
async fn a_comment_on_an_old_page_of_a_large_wiki_gets_its_turn() {
    let wiki = Docmost::stand_in().await;
    let oldest = wiki.add("Oldest", paragraph("Text")).await;
    wiki.upload(&oldest, "plan.txt", "\u{feff}The zeppelin leaves at noon.\r\n".into()).await;
    wiki.upload(&oldest, "blueprints.bin", vec![0, 159, 146]).await;
    for number in 0..250 {
        wiki.add(&format!("Page {number}"), paragraph("Text")).await;
    }
    let home =
        wiki.home().await.with("ALMANAC_DOCMOST__REFRESH", "1s").with("ALMANAC_LIMITS__TOKEN_REQUESTS_PER_MINUTE", 0);
    let daemon = home.serve().await;
    let finds = async |query| each(&search(&daemon, query).await, "title") == ["Oldest"];
    eventually("the files", async || finds("zeppelin").await && finds("blueprints").await).await;
    wiki.comment(&oldest, "Postponed").await;
    eventually("the comment", async || finds("postponed").await).await;
    let downloads =
        wiki.state().calls.iter().filter(|(route, _)| route.ends_with(".txt") || route.ends_with(".bin")).count();
    assert_eq!(downloads, 2);
}

#[tokio::test]
async fn passages_keep_checkboxes_and_rows() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await;
    let daemon = home.serve().await;
    let rows: String = (0..200).map(|number| format!("| Dr. Person{number:03}x | | {number}.50 |\n")).collect();
    let table = format!("| Name | Team | Rate |\n|-|-|-|\n{rows}| Quentin | | 99 |\n{rows}");
    let content = format!("# Actions\n\n- [x] Book the room\n- [ ] Order badges\n\n# Rates\n\n{table}");
    daemon.call("docmost_create_page", json!({ "title": "Plan", "content": content })).await.ok();
    eventually("the index", async || daemon.get("/search/pages?query=a").await.ok()["warnings"].is_null()).await;
    assert_eq!(search(&daemon, "badges").await[0]["passages"][0]["text"], "[x] Book the room\n[ ] Order badges");
    let found = search(&daemon, "quentin").await;
    let lines: Vec<&str> = found[0]["passages"][0]["text"].as_str().unwrap().lines().collect();
    assert!(lines[0] == "| Name | Team | Rate |" && lines.contains(&"| Quentin | | 99 |"), "{lines:?}");
    assert!(lines.iter().all(|line| *line == "…" || line.matches('|').count() == 4), "{lines:?}");
}

#[tokio::test]
async fn a_briefing_takes_the_latest_notes_and_the_meetings_undated_tasks() {
    let wiki = Docmost::stand_in().await;
    // The older notes are edited last, and next week's are there already.
    for week in [1, 0].into_iter().chain(-20..0) {
        wiki.add(&format!("Weekly {}", day(7 * week - 1)), paragraph("Weekly notes")).await;
    }
    let first = wiki.add(&day(-14).strftime("Retro, %-d %B %Y").to_string(), paragraph("Old")).await;
    wiki.add(&day(0).strftime("Retro, %-d %B %Y").to_string(), paragraph("New")).await;
    let today = day(0).strftime("%Y%m%d");
    let home = wiki.home().await.with_events(&[
        &format!("UID:weekly|SUMMARY:Weekly|DTSTART:{today}T090000Z"),
        &format!("UID:retro|SUMMARY:Looking back|DESCRIPTION:{}/p/{first}|DTSTART:{today}T100000Z", wiki.url),
        &format!("UID:again|SUMMARY:Retro|DTSTART:{today}T110000Z"),
        &format!("UID:later|SUMMARY:Later|DTSTART:{}T100000Z", day(3).strftime("%Y%m%d")),
    ]);
    let daemon = home.serve().await;
    let tasks = json!([
        { "title": "Bring numbers", "event_uid": "weekly" }, { "title": "Bring cake", "event_uid": "retro" },
        { "title": "Dated", "event_uid": "weekly", "due": "today" }, { "title": "Not yet", "event_uid": "later" },
        { "title": "Finished", "event_uid": "weekly" },
    ]);
    daemon.call("create_tasks", json!({ "tasks": tasks })).await.ok();
    daemon.call("update_task", json!({ "id": 5, "status": "done" })).await.ok();
    eventually("the index", async || daemon.get("/search/pages?query=a").await.ok()["warnings"].is_null()).await;
    let briefing = daemon.get("/briefing").await.ok();
    let retro = |offset| day(offset).strftime("Retro, %-d %B %Y").to_string();
    assert_eq!(each(&briefing["pages"], "title"), [format!("Weekly {}", day(-1)), retro(0), retro(-14), retro(0)]);
    assert_eq!(each(&briefing["meeting_tasks"], "title"), ["Bring numbers", "Bring cake"]);
    has(&briefing["tasks"], "Dated");
}
