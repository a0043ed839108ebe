//! Which DocMost account signs whom in, and for how long.

use serde_json::json;

use crate::support::{
    Api, Home,
    docmost::{Docmost, Mood, PASSWORD},
    each, eventually, has,
    person::Browser,
    site::Site,
};

async fn open_to_members(wiki: &Docmost) -> Home {
    let home = wiki.home_in_step().await.with("ALMANAC_PEOPLE__DOCMOST_SIGN_IN", true);
    home.with("ALMANAC_TOKEN", "owner-token-0123456789").with("ALMANAC_DOCMOST__REFRESH", "1s")
}

/// The browser's way in, or the page that refuses it.
async fn sign_in(daemon: &Api, email: &str) -> Result<Api, String> {
    let browser = Browser::new(daemon);
    let reply = browser.post("/sign-in", &[("email", email), ("password", PASSWORD)]).await;
    if reply.status == 303 { Ok(browser.api()) } else { Err(reply.text) }
}

async fn email_of(caller: &Api) -> String {
    caller.get("/me").await.ok()["email"].as_str().unwrap().to_owned()
}

async fn change_email(account: &Docmost, name: &str) -> String {
    let email = format!("{name}.{}@example.org", uuid::Uuid::new_v4().simple());
    account.post("users/update", json!({ "email": email, "confirmPassword": PASSWORD })).await;
    email
}

#[tokio::test]
async fn an_account_stays_its_persons_through_unlinking_a_new_email_and_removal() {
    let wiki = Docmost::stand_in().await;
    let home = open_to_members(&wiki).await;
    let (daemon, account) = (home.serve().await, wiki.member("Ada").await);
    let first = account.own("email").await;
    sign_in(&daemon, &first).await.unwrap().send("DELETE", "/me/docmost", json!({})).await.ok();
    sign_in(&daemon, &first).await.unwrap();

    assert_eq!(email_of(&sign_in(&daemon, &change_email(&account, "second").await).await.unwrap()).await, first);
    assert_eq!(each(&daemon.get("/people").await.ok()["people"], "email"), [&first]);
    home.run(&["people", "remove", &first]).await;
    has(sign_in(&daemon, &change_email(&account, "third").await).await.err().unwrap(), "no access");

    // Nor does her old address let another account in as her.
    home.run(&["people", "add", &first]).await;
    let other = wiki.member("Mal").await;
    other.post("users/update", json!({ "email": first })).await;
    has(sign_in(&daemon, &first).await.err().unwrap(), "not linked");
}

#[tokio::test]
async fn a_linked_account_signs_in_whoever_linked_it_first_until_they_link_another() {
    let wiki = Docmost::stand_in().await;
    let home = open_to_members(&wiki).await;
    let daemon = home.serve().await;
    let (old, new) = (wiki.member("Old").await, wiki.member("New").await);
    let (ada, bo) =
        (home.person(&daemon, "ada@example.org", &[]).await, home.person(&daemon, "bo@example.org", &[]).await);
    for person in [&ada, &bo] {
        person.send("PUT", "/me/docmost", json!({ "api_key": old.token })).await.ok();
    }
    assert_eq!(email_of(&sign_in(&daemon, &old.own("email").await).await.unwrap()).await, "ada@example.org");
    ada.send("PUT", "/me/docmost", json!({ "api_key": new.token })).await.ok();
    has(sign_in(&daemon, &old.own("email").await).await.err().unwrap(), "not linked");
    assert_eq!(email_of(&sign_in(&daemon, &new.own("email").await).await.unwrap()).await, "ada@example.org");
}

async fn a_deactivated_member_loses_their_access(wiki: Docmost) {
    let site = Site::start().await;
    let home = open_to_members(&wiki).await.with("ALMANAC_CALENDAR__PRIVATE_NETWORKS", "127.0.0.0/8");
    let daemon = home.serve().await;
    let (account, linked) = (wiki.member("Ada").await, wiki.member("Bo").await);
    let (email, id) = (account.own("email").await, json!({ "userId": account.own("id").await }));
    let (ada, bo) = (sign_in(&daemon, &email).await.unwrap(), home.member(&daemon, &linked).await);
    let token = daemon.with_token(&home.run(&["token", "create", "cron", "--person", &email]).await);
    let url = site.put("/a.ics", crate::support::ics(&["UID:a|DTSTART:20270105T090000Z"]));
    ada.send("POST", "/me/calendars", json!({ "name": "Work", "url": url })).await.ok();

    wiki.post("workspace/members/deactivate", json!({ "userId": linked.own("id").await })).await;
    wiki.post("workspace/members/deactivate", id.clone()).await;
    eventually("her access ends", async || daemon.get("/changes").await.text.contains("DocMost has deactivated")).await;
    assert_eq!([ada.get("/tasks").await.status, token.get("/tasks").await.status], [401, 401]);
    // The operator let him in, so he loses only the wiki.
    assert_eq!(bo.get("/me").await.ok()["docmost_linked"], false);

    wiki.post("workspace/members/activate", id.clone()).await;
    let ada = sign_in(&daemon, &email).await.unwrap();
    assert_eq!(each(&ada.get("/me/calendars").await.ok()["calendars"], "name"), ["Work"]);
    wiki.post("workspace/members/delete", id).await;
    eventually("her access ends again", async || ada.get("/tasks").await.status == 401).await;
}

#[tokio::test]
async fn a_member_who_is_deactivated_loses_their_access() {
    a_deactivated_member_loses_their_access(Docmost::stand_in().await).await;
}

mod real {
    #[tokio::test]
    #[ignore = "needs a real DocMost"]
    async fn a_member_who_is_deactivated_loses_their_access() {
        super::a_deactivated_member_loses_their_access(super::Docmost::real().await).await;
    }
}

#[tokio::test]
async fn an_expired_session_or_an_outage_ends_nobodys_access() {
    let wiki = Docmost::stand_in().await;
    let home = open_to_members(&wiki).await;
    let (daemon, email) = (home.serve().await, wiki.member("Ada").await.own("email").await);
    let ada = sign_in(&daemon, &email).await.unwrap();
    let link = async || {
        let me = ada.get("/me").await.ok();
        (me["docmost_linked"] == true, me["docmost_expired"] == true)
    };
    let two_more_checks = async || {
        let so_far = wiki.state().count("workspace/members");
        eventually("members are listed", async || wiki.state().count("workspace/members") > so_far + 4).await;
    };
    wiki.state().mood = Mood::Down;
    two_more_checks().await;
    assert_eq!(link().await, (true, false));
    wiki.state().mood = Mood::Well;
    wiki.state().tokens.retain(|(_, user)| user["email"] != email);
    two_more_checks().await;
    assert_eq!(link().await, (false, true));
}
