//! Feeds over HTTP: refreshing, failing, sessions and politeness.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{
    Daemon, Home, each, eventually, has, ics,
    site::{HANG, Site},
};

fn feed(title: &str) -> String {
    ics(&[&format!("UID:a|SUMMARY:{title}|DTSTART:20270104T090000Z")])
}

async fn week(daemon: &Daemon) -> Value {
    daemon.get("/events?from=2027-01-04").await.ok()
}

async fn refresh(daemon: &Daemon) -> Value {
    daemon.send("POST", "/feeds/refresh", json!({})).await.ok()["feeds"][0].take()
}

async fn reading(url: &str) -> (Home, Daemon) {
    let home = Home::new().await.with("CALENDAR_FEED_URL", url);
    let daemon = home.serve().await;
    (home, daemon)
}

#[tokio::test]
async fn a_change_appears_on_schedule_and_an_unchanged_feed_is_not_downloaded() {
    let site = Site::start().await;
    let url = site.set("/a.ics", 200, &[("etag", "\"1\"")], feed("Before"));
    let home = Home::new().await.with("CALENDAR_FEED_URL", url).with("ALMANAC_CALENDAR__REFRESH", "1s");
    let daemon = home.serve().await;
    assert_eq!(each(&week(&daemon).await["events"], "title"), ["Before"]);
    eventually("a conditional request", async || {
        site.requests("/a.ics").iter().any(|headers| headers.contains_key("if-none-match"))
    })
    .await;
    site.set("/a.ics", 200, &[("etag", "\"2\"")], feed("After"));
    eventually("the change", async || each(&week(&daemon).await["events"], "title") == ["After"]).await;
    has(site.requests("/a.ics")[0]["user-agent"].to_str().unwrap(), "Almanac/");
}

#[tokio::test]
async fn only_outlooks_failure_is_put_down_to_microsoft() {
    let site = Site::start().await;
    for (path, is_outlook) in [("/team.ics", false), ("/owa/calendar/1@example.org/2/calendar.ics", true)] {
        let (_home, daemon) = reading(&site.put(path, feed("Kept"))).await;
        week(&daemon).await;
        site.set(path, 500, &[], "");
        let error = refresh(&daemon).await["last_error"].to_string();
        assert_eq!((error.contains("HTTP 500"), error.contains("Microsoft 365")), (true, is_outlook), "{error}");
    }
}

#[tokio::test]
async fn a_failed_refresh_names_its_cause_and_keeps_the_events() {
    let site = Site::start().await;
    let good = feed("Kept");
    let (_home, daemon) = reading(&site.put("/private-abc123.ics", &*good)).await;
    week(&daemon).await;
    for (status, body, cause) in [
        (406, "", "`user_agent` to a browser's in full, such as `Mozilla/5.0 (Windows"),
        (401, "", "credentials"),
        (200, "", "empty"),
        (200, "<form><input type=password></form>", "login page"),
        (200, "<p>Unsupported browser</p>", "Chrome/"),
        (200, "{\"error\": 1}", "neither"),
        (200, &good[..good.len() / 2], "cut off"),
        (200, good.trim_end_matches("END:VCALENDAR\r\n"), "cut off"),
    ] {
        site.set("/private-abc123.ics", status, &[], body);
        let state = refresh(&daemon).await;
        let week = week(&daemon).await;
        has(&state["last_error"], cause);
        has(&week["warnings"], "stale");
        assert_eq!((&state["state"], each(&week["events"], "title")), (&json!("failing"), vec!["Kept"]));
        assert!(!format!("{state}{week}").contains("abc123"));
    }
    site.put("/private-abc123.ics", ics(&[]));
    assert_eq!(refresh(&daemon).await["state"], "ok");
    assert_eq!((&week(&daemon).await["events"], week(&daemon).await.get("warnings")), (&json!([]), None));
}

#[tokio::test]
async fn retry_after_holds_even_a_manual_refresh() {
    let site = Site::start().await;
    let (_home, daemon) = reading(&site.set("/a.ics", 429, &[("retry-after", "3600")], "")).await;
    has(&week(&daemon).await["warnings"], "429");
    refresh(&daemon).await;
    assert_eq!(site.requests("/a.ics").len(), 1);
}

#[tokio::test]
async fn compression_and_charsets_are_read_and_a_bomb_is_refused() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(vec![], flate2::Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let site = Site::start().await;
    let headers = [("content-encoding", "gzip"), ("content-type", "text/html; charset=ISO-8859-1")];
    let url = site.set("/a.ics", 200, &headers, gzip(&encoding_rs::WINDOWS_1252.encode(&feed("Müll")).0));
    let home = Home::new().await.with("CALENDAR_FEED_URL", url).with("ALMANAC_LIMITS__FEED_BYTES", 100_000);
    let daemon = home.serve().await;
    assert_eq!(each(&week(&daemon).await["events"], "title"), ["Müll"]);
    site.set("/a.ics", 200, &headers, gzip(&vec![b' '; 2_000_000]));
    has(&refresh(&daemon).await["last_error"], "limits.feed_bytes");
}

#[tokio::test]
async fn credentials_stay_with_their_host_and_cookies_with_their_feed() {
    let site = Site::start().await;
    let other = Site::start().await;
    let target = other.put("/b.ics", feed("Moved")).replace("127.0.0.1", "localhost");
    site.set("/next.ics", 302, &[("location", &target)], "");
    let url = site.set("/a.ics", 302, &[("location", "/next.ics"), ("set-cookie", "session=1")], "");
    let settings = format!(
        "[[feeds]]\nname = 'a'\nurl = '{url}'\nusername = 'u'\npassword = 'p'\nuser_agent = 'Mine'\nheaders = {{ X-Key = 'k' }}\n\
         [[feeds]]\nname = 'b'\nurl = '{}'\ntoken = 't'",
        site.put("/own.ics", feed("Own"))
    );
    let home = Home::new().await.with_file("config.toml", settings);
    assert_eq!(each(&home.json(&["list-events", "--from", "2027-01-04"]).await["events"], "title"), ["Moved", "Own"]);
    let sent = |site: &Site, path| {
        ["authorization", "x-key", "cookie"]
            .map(|name| site.requests(path)[0].get(name).map_or("", |value| value.to_str().unwrap()).to_owned())
    };
    assert_eq!(sent(&site, "/next.ics"), ["Basic dTpw", "k", "session=1"]);
    assert_eq!(sent(&site, "/own.ics"), ["Bearer t", "", ""]);
    assert_eq!(sent(&other, "/b.ics"), ["", "", ""]);
    assert_eq!(other.requests("/b.ics")[0]["user-agent"], "Mine");
}

#[tokio::test]
async fn a_hanging_feed_holds_up_no_other() {
    let site = Site::start().await;
    let feeds = format!(
        "[{{ name = 'slow', url = '{}' }}, {{ name = 'quick', url = '{}' }}]",
        site.set("/slow.ics", HANG, &[], ""),
        site.put("/a.ics", feed("Quick"))
    );
    let home = Home::new().await.with("ALMANAC_FEEDS", feeds).with("ALMANAC_CALENDAR__TIMEOUT", "1h");
    let daemon = home.serve().await;
    eventually("the quick feed", async || each(&week(&daemon).await["events"], "title") == ["Quick"]).await;
    has(&week(&daemon).await["warnings"], "slow\\\" is still loading");
}

#[tokio::test]
async fn a_page_leads_to_its_calendar_unless_robots_txt_forbids_it() {
    let site = Site::start().await;
    site.put("/files/a.ics", feed("Linked"));
    site.put("/robots.txt", "User-agent: *\nDisallow: /closed\nDisallow: /files");
    let page =
        "<a href=files/a.ics>Subscribe</a><p class=h-event><time class=dt-start datetime=2027-01-04>Poorer</time>";
    let (home, daemon) = reading(&site.put("/events", page)).await;
    assert_eq!(each(&week(&daemon).await["events"], "title"), ["Linked"]);
    assert_eq!(refresh(&daemon).await["layer"], "linked-ics");
    has(home.fail(&["inspect", &site.put("/closed", page)]).await, "robots.txt");
    assert!(site.requests("/closed").is_empty());
}

const PAGE: &str = "<p class=h-event><time class=dt-start datetime=2027-01-04>Fair</time>";

#[tokio::test]
async fn a_server_error_for_robots_txt_forbids_pages_and_a_client_error_does_not() {
    let site = Site::start().await;
    let (home, page) = (Home::new().await, site.put("/events", PAGE));
    site.set("/robots.txt", 503, &[], "");
    has(home.fail(&["inspect", &page]).await, "robots.txt cannot be read (HTTP 503");
    assert!(site.requests("/events").is_empty());
    assert_eq!(home.json(&["inspect", &site.put("/a.ics", feed("Any"))]).await["layer"], "ics");
    site.set("/robots.txt", 403, &[], "");
    assert_eq!(home.json(&["inspect", &page]).await["layer"], "h-event");
}

#[tokio::test]
async fn the_start_of_a_long_robots_txt_is_obeyed() {
    let site = Site::start().await;
    let (home, page) = (Home::new().await, site.put("/events", PAGE));
    let (head, rule) = ("User-agent: *\n#", "\nDisallow: /events");
    let ending_at = |end: usize| format!("{head}{}{rule}\n# more\n", "x".repeat(end - head.len() - rule.len()));
    site.put("/robots.txt", ending_at(512 << 10));
    has(home.fail(&["inspect", &page]).await, "robots.txt forbids");
    // What is left of the rule would forbid the page too, so it must be dropped whole.
    site.put("/robots.txt", ending_at((512 << 10) + 1));
    assert_eq!(home.json(&["inspect", &page]).await["layer"], "h-event");
}

#[tokio::test]
async fn a_redirect_loop_says_what_to_try() {
    let site = Site::start().await;
    let url = site.set("/a.ics", 302, &[("location", "/a.ics")], "");
    let refusal = Home::new().await.fail(&["inspect", &url]).await;
    has(&refusal, "sign-in");
    has(&refusal, "`user_agent`");
}

#[tokio::test]
async fn a_feed_stored_under_older_rules_is_read_again_at_once() {
    let site = Site::start().await;
    let event = "UID:a|SUMMARY:Talk|DTSTART:20270104T090000Z|ATTENDEE;CN=Ada:mailto:ada@example.org";
    let home =
        Home::new().await.with("CALENDAR_FEED_URL", site.set("/a.ics", 200, &[("etag", "\"1\"")], ics(&[event])));
    home.run(&["refresh-feeds"]).await;
    // As release 0.1.0 left it: its own hashes, and none of the newer fields.
    home.sql(
        r#"UPDATE feeds SET source = 9155120861620111148, import = replace(replace(import, '"stamp":', '"stamp":1,"was":'), ',"why_empty":null,"unread":[]', '');
           UPDATE series SET search_text = 'talk', digest = 1;
           UPDATE occurrences SET body = replace(body, '"attendee_count":1,', '')"#,
    )
    .await;
    assert_eq!(each(&home.json(&["search-events", "--query", "ada"]).await["events"], "title"), ["Talk"]);
    assert_eq!(home.json(&["list-events", "--from", "2027-01-04"]).await["events"][0]["attendee_count"], 1);
    assert!(!site.requests("/a.ics")[1].contains_key("if-none-match"));
}

#[tokio::test]
async fn a_public_page_cannot_lead_to_a_private_address() {
    // The proxy stands in for the public internet: the name is never dialled.
    let proxy = Site::start().await;
    let private = Site::start().await;
    let secret = private.put("/secret.ics", feed("Secret"));
    let home = Home::new().await.with("HTTP_PROXY", &proxy.url).with("NO_PROXY", "127.0.0.1,localhost");
    proxy.put("/by-address", format!("<a href={secret}>x</a>"));
    proxy.put("/by-name", format!("<a href={}>x</a>", secret.replace("127.0.0.1", "localhost")));
    proxy.put("/by-redirect", "<a href=/hop.ics>x</a>");
    proxy.set("/hop.ics", 302, &[("location", &secret)], "");
    for path in ["by-address", "by-name", "by-redirect", "hop.ics"] {
        has(home.fail(&["inspect", &format!("http://calendar.invalid/{path}")]).await, "private address");
    }
    assert!(private.requests("/secret.ics").is_empty());
}

#[tokio::test]
async fn two_calendars_under_one_name_and_database_stay_apart() {
    let site = Site::start().await;
    let (home, work) = reading(&site.put("/work.ics", feed("Work"))).await;
    assert_eq!(each(&week(&work).await["events"], "title"), ["Work"]);
    let home = home.with("CALENDAR_FEED_URL", site.put("/own.ics", feed("Own")));
    let own = home.serve().await;
    for (daemon, title) in [(&own, "Own"), (&work, "Work")] {
        let week = week(daemon).await;
        assert_eq!((each(&week["events"], "title"), week.get("warnings")), (vec![title], None));
        assert_eq!(daemon.get("/events/a").await.ok()["title"], title);
        assert_eq!(each(&daemon.get("/search/events?query=o").await.ok()["events"], "title"), [title]);
    }
    let home = home.with("CALENDAR_FEED_URL", site.set("/gone.ics", 404, &[], ""));
    let gone = home.json(&["list-events", "--from", "2027-01-04"]).await;
    assert_eq!(gone["events"], json!([]));
    has(&gone["warnings"], "its events are missing");
}

#[tokio::test]
async fn a_new_credential_is_tried_at_once_and_keeps_the_events() {
    let site = Site::start().await;
    let url = site.put("/a.ics", feed("Kept"));
    let mut home = Home::new().await;
    for token in ["old", "new"] {
        home = home.with("ALMANAC_FEEDS", format!("[{{ name = 'a', url = '{url}', token = '{token}' }}]"));
        assert_eq!(each(&home.json(&["list-events", "--from", "2027-01-04"]).await["events"], "title"), ["Kept"]);
        site.set("/a.ics", 401, &[], "");
    }
    assert_eq!(site.requests("/a.ics")[1]["authorization"], "Bearer new");
}

#[tokio::test]
async fn a_replaced_feed_is_forgotten_sooner_than_a_removed_one() {
    let event = feed("Any");
    let mut home = Home::new().await.with_file("a.ics", &event).with_file("b.ics", &event);
    for feeds in ["{ name = 'x', url = 'a.ics' }, { name = 'y', url = 'a.ics' }", "{ name = 'x', url = 'b.ics' }"] {
        home = home.with("ALMANAC_FEEDS", format!("[{feeds}]"));
        home.run(&["refresh-feeds"]).await;
    }
    // Two days pass, and then thirty more.
    for (age, left) in [
        ("UPDATE feeds SET attempted_at = attempted_at - 172800000", &["x", "y"][..]),
        ("UPDATE feeds SET attempted_at = attempted_at - 2592000000", &["x"]),
    ] {
        home.sql(age).await;
        let _daemon = home.serve().await;
        eventually("the tidying", async || home.sql("SELECT name FROM feeds ORDER BY name").await == left).await;
        let shelves = async || home.sql("SELECT CAST(shelf AS TEXT) FROM occurrences").await;
        eventually("the sweep", async || shelves().await.len() == left.len()).await;
    }
}
