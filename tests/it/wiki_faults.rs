//! What only a stand-in can do on demand: outages, old versions, lost logins and lost answers.

use serde_json::json;

use crate::{
    support::{
        docmost::{Docmost, Mood, paragraph},
        each, eventually, has,
    },
    wiki::{read, update, wait_for_index},
};

#[tokio::test]
async fn one_login_is_shared_and_renewed_once() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await.with("DOCMOST_PUBLIC_URL", "https://wiki.example.org/");
    let daemon = home.serve().await;
    let id = wiki.add("Page", paragraph("Text")).await;
    for logins in [2, 3] {
        for page in futures_util::future::join_all((0..10).map(|_| read(&daemon, &id))).await {
            has(&page["url"], "https://wiki.example.org/s/general/p/page-");
        }
        assert_eq!(wiki.state().count("auth/login"), logins);
        wiki.state().tokens.clear();
    }
}

#[tokio::test]
async fn each_refusal_says_what_to_fix() {
    let wiki = Docmost::stand_in().await;
    has(wiki.home().await.with("DOCMOST_PASSWORD", "wrong").fail(&["docmost-list-spaces"]).await, "DOCMOST_PASSWORD");
    has(wiki.home().await.with("DOCMOST_API_KEY", "wrong").fail(&["docmost-list-spaces"]).await, "enterprise edition");
    let home = wiki.home().await;
    let id = wiki.add("Closed", paragraph("Text")).await;
    wiki.state().forbidden.push(id.clone());
    has(home.fail(&["docmost-get-page", &id]).await, "forbids");
    for (mood, cause) in [(Mood::Mfa, "MFA"), (Mood::Down, "502 Bad Gateway with a web page")] {
        wiki.state().mood = mood;
        has(home.fail(&["docmost-list-spaces"]).await, cause);
    }
}

#[tokio::test]
async fn a_version_without_footnotes_is_not_taken_for_a_colleague() {
    let wiki = Docmost::stand_in().await;
    let id = wiki.add("Page", paragraph("Old text")).await;
    wiki.state().mood = Mood::WithoutFootnotes;
    let home = wiki.home().await;
    let daemon = home.serve().await;
    let saved = update(&daemon, &id, json!({ "content": "Claim[^1]\n\n[^1]: Source" })).await.ok();
    has(&saved["warnings"], "did not keep all of the content");
    assert_eq!(read(&daemon, &id).await["content"], "Old text\n\nClaim\n\nSource");
    daemon.call("undo", json!({})).await.ok();
    assert_eq!(read(&daemon, &id).await["content"], "Old text");
}

#[tokio::test]
async fn an_old_version_reads_and_never_pretends_to_write() {
    let wiki = Docmost::stand_in().await;
    let mut ids = vec![];
    for n in 0..101 {
        ids.push(wiki.add(&format!("Page {n}"), paragraph("Old text")).await);
    }
    wiki.state().mood = Mood::Old;
    wiki.state().forbidden = ids[..100].to_vec();
    let home = wiki.home().await.with("ALMANAC_DOCMOST__INDEX", false);
    let daemon = home.serve().await;
    assert_eq!(each(&daemon.get("/pages").await.ok()["pages"], "title"), ["Page 100"]);
    assert_eq!(each(&daemon.get("/search/pages?query=old").await.ok()["results"], "snippet"), ["old"]);
    update(&daemon, &ids[100], json!({ "content": "New", "title": "New" })).await.refused(503, "0.70.0");
    daemon.send("POST", "/pages", json!({ "title": "New", "content": "New" })).await.refused(503, "0.70.0");
    wiki.state().mood = Mood::Trashless;
    daemon.call("docmost_delete_page", json!({ "page_id": ids[100] })).await.refused(503, "no trash");
    assert_eq!(each(&daemon.get("/pages").await.ok()["pages"], "title"), ["Page 100"]);
}

#[tokio::test]
async fn a_write_without_an_answer_is_checked_and_never_sent_again() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home().await.with("ALMANAC_DOCMOST__TIMEOUT", "3s");
    let id = wiki.add("Page", paragraph("Text")).await;
    let daemon = home.serve().await;
    wiki.state().calls.clear();
    wiki.state().mood = Mood::Silent;
    update(&daemon, &id, json!({ "content": "Once" })).await.ok();
    wiki.state().mood = Mood::Stuck;
    update(&daemon, &id, json!({ "content": "Never" })).await.refused(502, "may or may not have happened");
    assert_eq!(read(&daemon, &id).await["content"], "Text\n\nOnce");
    let operations: Vec<_> = wiki.state().calls.iter().filter_map(|call| call.1.get("operation").cloned()).collect();
    assert_eq!(operations, ["append", "append"]);
}

#[tokio::test]
async fn the_index_follows_docmost_and_serves_while_it_is_down() {
    let wiki = Docmost::stand_in().await;
    let id = wiki.add("Deploys", paragraph("We deploy on Tuesdays")).await;
    let closed = wiki.add("Salaries", paragraph("We deploy money")).await;
    let home = wiki
        .home()
        .await
        .with("ALMANAC_DOCMOST__REFRESH", "1s")
        .with_events(&[&format!("SUMMARY:Deploy|DTSTART:{}", crate::support::day(0))]);
    let daemon = home.serve().await;
    let two_more_rounds = async || {
        let before = wiki.state().count("pages/recent");
        eventually("two refreshes", async || wiki.state().count("pages/recent") >= before + 2).await;
    };
    wait_for_index(&daemon).await;
    two_more_rounds().await;
    assert_eq!(wiki.state().count("pages/info"), 2);
    assert_eq!(each(&daemon.get("/briefing").await.ok()["pages"], "title"), ["Deploys"]);

    wiki.set(&id, paragraph("We deploy on Fridays")).await;
    wiki.state().forbidden.push(closed);
    two_more_rounds().await;
    wiki.state().mood = Mood::Down;
    let found = daemon.get("/search/pages?query=When%20do%20we%20deploy&space_id=general").await.ok();
    assert_eq!(each(&found["results"], "snippet"), ["We deploy on Fridays"]);
    has(&found["warnings"], "seconds old (2026-12-22T1");
    has(&found["warnings"], "+01:00)");
    daemon.get(&format!("/pages/{id}")).await.refused(502, "proxy");
    let task = daemon.send("POST", "/tasks", json!({ "title": "Still works", "page_id": id })).await.ok();
    has(&task["warnings"], "stored unchecked");
    assert_eq!(each(&daemon.get("/briefing").await.ok()["events"], "title"), ["Deploy"]);
    wiki.state().mood = Mood::Well;
    assert_eq!(read(&daemon, &id).await["title"], "Deploys");
}

#[tokio::test]
async fn a_page_that_docmost_cannot_serve_holds_up_no_other() {
    let wiki = Docmost::stand_in().await;
    let broken = wiki.add("Broken", paragraph("We deploy often")).await;
    wiki.add("Deploys", paragraph("We deploy on Tuesdays")).await;
    wiki.state().broken.push(broken);
    let home = wiki.home().await;
    let found = home.json(&["docmost-search", "When do we deploy?"]).await;
    assert_eq!((each(&found["results"], "title"), found.get("warnings")), (vec!["Deploys"], None));
    let found = home.json(&["docmost-search", "often"]).await;
    assert_eq!((each(&found["results"], "title"), found.get("warnings")), (vec!["Broken"], None));
}

#[tokio::test]
async fn a_closed_page_leaves_search_whatever_else_fails() {
    let wiki = Docmost::stand_in().await;
    let mut ids = vec![];
    for title in ["Open", "Closed", "Broken"] {
        ids.push(wiki.add(title, paragraph("We deploy often")).await);
    }
    let home = wiki.configure(crate::support::Home::on_sqlite());
    let daemon = home.serve().await;
    wait_for_index(&daemon).await;
    home.sql("CREATE TRIGGER jam BEFORE DELETE ON wiki_pages BEGIN SELECT RAISE(ABORT, 'disk I/O error'); END").await;
    wiki.state().forbidden = ids[1..].to_vec();
    wiki.state().broken.push(ids[2].clone());
    let search = async || daemon.get("/search/pages?query=When%20do%20we%20deploy").await.ok();
    let found = search().await;
    assert_eq!(each(&found["results"], "title"), ["Open"]);
    has(&found["warnings"], "could not be checked");
    wiki.state().mood = Mood::Down;
    assert!(!each(&search().await["results"], "title").contains(&"Closed"));

    // A refresh drops what no list has, though DocMost fails to say why.
    home.sql("DROP TRIGGER jam").await;
    wiki.state().mood = Mood::Well;
    let home = home.later(3600);
    home.run(&["docmost-search", "nothing"]).await;
    assert_eq!(home.sql("SELECT title FROM wiki_pages").await, ["Open"]);
}

#[tokio::test]
async fn two_accounts_share_a_database_and_keep_their_own_pages() {
    let (first, second) = (Docmost::stand_in().await, Docmost::stand_in().await);
    first.add("First", paragraph("We deploy often")).await;
    second.add("Second", paragraph("We deploy often")).await;
    let home = first.home().await;
    let other = second.home().await.with("ALMANAC_DATABASE__URL", &home.env["ALMANAC_DATABASE__URL"]);
    for mood in [Mood::Well, Mood::Down] {
        for (wiki, home, title) in [(&first, &home, "First"), (&second, &other, "Second")] {
            wiki.state().mood = mood;
            assert_eq!(each(&home.json(&["docmost-search", "When do we deploy?"]).await["results"], "title"), [title]);
        }
    }
    first.state().mood = Mood::Well;
    let home = home.later(8 * 86_400);
    home.run(&["docmost-search", "deploy"]).await;
    assert_eq!(home.sql("SELECT title FROM wiki_pages").await, ["First"]);
}
