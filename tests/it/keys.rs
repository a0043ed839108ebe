//! The key to people's secrets, through a backup, a move and a loss.

use serde_json::json;

use crate::support::{Api, Home, docmost::Docmost, has, ics, site::Site};

fn on_loopback(home: Home) -> Home {
    home.with("ALMANAC_CALENDAR__PRIVATE_NETWORKS", "127.0.0.0/8")
        .with("ALMANAC_DELIVERY__PRIVATE_NETWORKS", "127.0.0.0/8")
}

/// A home on SQLite with one secret of each kind, and their person's token.
async fn with_secrets(wiki: &Docmost, site: &Site) -> (Home, String) {
    let home = on_loopback(wiki.configure(Home::on_sqlite()));
    let daemon = home.serve().await;
    let ada = home.member(&daemon, &wiki.member("Ada").await).await;
    let url = site.put("/a.ics", ics(&["UID:a|DTSTART:20270105T090000Z"]));
    ada.send("POST", "/me/calendars", json!({ "name": "Work", "url": url })).await.ok();
    ada.get("/me/subscriptions").await.ok();
    ada.send("POST", "/me/channels", json!({ "name": "c", "kind": "ntfy", "url": site.put("/topic", "") })).await.ok();
    (home, ada.token.unwrap())
}

/// Whether her calendar's address, her wiki session, her subscriptions and her channel open.
async fn secrets_open(ada: &Api) -> [bool; 4] {
    [
        ada.call("refresh_feeds", json!({})).await.ok()["feeds"][0]["state"] == "ok",
        ada.get("/spaces").await.status == 200,
        ada.get("/me/subscriptions").await.ok()["tasks"].is_string(),
        ada.send("POST", "/me/channels/c/test", json!({})).await.status == 200,
    ]
}

async fn said(home: &Home, arguments: &[&str]) -> String {
    let output = home.pipe(arguments, "").await;
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn a_copy_carries_the_key_or_says_what_to_do() {
    let (wiki, site) = (Docmost::stand_in().await, Site::start().await);
    let (old, token) = with_secrets(&wiki, &site).await;
    has(said(&old, &["backup", "bare.db"]).await, "almanac.key, which it does not hold");
    has(said(&old, &["backup", "whole.db", "--with-key"]).await, "whole.key");
    has(old.fail(&["backup", "whole.sqlite", "--with-key"]).await, "whole.key is taken");
    std::fs::rename(old.path("almanac.key"), old.path("aside")).unwrap();
    has(old.fail(&["backup", "keyless.db", "--with-key"]).await, "the copy has no key");
    std::fs::rename(old.path("aside"), old.path("almanac.key")).unwrap();
    for (file, secret_key, words, opens) in [
        ("almanac.db", None, "Copied the key", true),
        ("whole.db", Some("another-key-of-thirty-two-characters"), "Sealed 5 secrets anew", true),
        ("bare.db", None, "Set `secret_key` to the text of the key file", false),
    ] {
        let mut new = on_loopback(wiki.home().await);
        new.env.extend(secret_key.map(|key| ("ALMANAC_SECRET_KEY".to_owned(), key.to_owned())));
        has(said(&new, &["copy-database", old.path(file).to_str().unwrap()]).await, words);
        let daemon = new.serve().await;
        assert_eq!(secrets_open(&daemon.with_token(&token)).await, [opens; 4], "{file}");
    }
}

#[tokio::test]
async fn a_key_that_is_put_back_works_without_a_restart() {
    let (wiki, site) = (Docmost::stand_in().await, Site::start().await);
    let (home, token) = with_secrets(&wiki, &site).await;
    std::fs::rename(home.path("almanac.key"), home.path("kept")).unwrap();
    let daemon = home.serve().await;
    assert_eq!(secrets_open(&daemon.with_token(&token)).await, [false; 4]);
    std::fs::rename(home.path("kept"), home.path("almanac.key")).unwrap();
    assert_eq!(secrets_open(&daemon.with_token(&token)).await, [true; 4]);
}
