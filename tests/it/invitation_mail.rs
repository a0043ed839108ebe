//! Invitations by mail, and the links by which guests with no account answer.

use std::{collections::BTreeSet, process::Stdio};

use serde_json::{Value, json};

use crate::{
    booking::{agenda, create, undo, update},
    booking_model::python,
    chat::{ask, chat},
    invitations::{WEEKLY, add_caldav, answers, attendee, home, refresh, team, weekly},
    support::{
        Api, Reply,
        caldav::{StandIn, object},
        client, eventually, free_addresses, has,
        model::{Model, Provider, call, text},
        person::form,
        real_caldav::Real,
        site::Site,
        smtp::{Mail, PASSWORD, Smtp},
    },
};

const FAR: &str = "far@example.net";

/// Applies each list of messages as a calendar program would, and prints the occurrences that are then left.
const REPLAY: &str = r#"
import json, sys, icalendar, recurring_ical_events
zones, events, highest = {}, {}, {}
for text in json.load(sys.stdin):
    message = icalendar.Calendar.from_ical(text)
    zones |= {zone["TZID"]: zone for zone in message.walk("VTIMEZONE")}
    for event in message.walk("VEVENT"):
        uid, instance = str(event["UID"]), event.get("RECURRENCE-ID") and event["RECURRENCE-ID"].dt
        version = (event["SEQUENCE"], event["DTSTAMP"].dt)
        assert all(version > highest[key] for key in [(uid, instance)] if key in highest), text
        known = events.get((uid, instance))
        if known and known["DTSTART"].dt != event["DTSTART"].dt:
            assert event["SEQUENCE"] > known["SEQUENCE"], text
        highest[uid, instance] = version
        if instance is None:
            events = {key: other for key, other in events.items() if key[0] != uid}
        if message["METHOD"] == "REQUEST":
            events[uid, instance] = event
        elif instance is not None:
            events.pop((uid, instance), None)
            if (uid, None) in events:
                events[uid, None].add("EXDATE", instance)
calendar = icalendar.Calendar()
for part in [*zones.values(), *events.values()]:
    calendar.add_component(part)
def show(value):
    return str(int(value.timestamp())) if hasattr(value, "hour") else str(value)
for event in recurring_ical_events.of(calendar).between((2026, 1, 1), (2029, 1, 1)):
    print(show(event["DTSTART"].dt), show(event["DTEND"].dt), event["SUMMARY"])
"#;

pub async fn replayed(mails: &[Mail]) -> Vec<String> {
    python(REPLAY, json!(mails.iter().map(|mail| &mail.calendar).collect::<Vec<_>>())).await
}

async fn open(link: &str) -> Reply {
    Reply::to(client().get(link)).await
}

/// Sends the form of a page that was opened earlier.
async fn submit(link: &str, page: &str, response: &str) -> Reply {
    let value_before = |mark: &str| page.split_once(mark).map(|(before, _)| before.rsplit('"').next().unwrap());
    let hidden =
        |name: &str| page.split(&format!("name=\"{name}\" value=\"")).nth(1).unwrap().split('"').next().unwrap();
    let occurrence = value_before("\" selected").unwrap_or_default();
    let fields =
        [("key", hidden("key")), ("times", hidden("times")), ("occurrence", occurrence), ("response", response)];
    Reply::to(client().post(link.split('?').next().unwrap()).body(form(&fields))).await
}

pub async fn answer(link: &str, response: &str) -> Reply {
    submit(link, &open(link).await.text, response).await
}

async fn far(organizer: &Api, uid: &Value) -> Value {
    attendee(&organizer.call("get_event_by_uid", json!({ "uid": uid })).await.ok(), FAR).clone()
}

async fn add_read_only(person: &Api, site: &Site) {
    person
        .send("POST", "/me/calendars", json!({ "name": "google", "url": site.put("/a.ics", object(&[])) }))
        .await
        .ok();
    person.call("update_me", json!({ "built_in_only": false })).await.ok();
}

#[tokio::test]
async fn each_change_is_mailed_with_a_sequence_that_never_falls() {
    let (smtp, site) = (Smtp::start().await, Site::start().await);
    let home = smtp.configure(home().await);
    let (_daemon, [ada, bo, _]) = team(&home).await;
    add_read_only(&bo, &site).await;
    let made = create(&ada, weekly(&["Bo", "Cy", FAR])).await;
    let uid = &made["uid"];
    let reached = ["bo@example.org", "cy@example.org", FAR].map(|email| attendee(&made, email)["reached"].clone());
    assert_eq!((&made["invited"], reached), (&json!(true), ["mail", "almanac", "mail"].map(Value::from)));
    assert!(!made.to_string().contains("key=") && smtp.state().mails.len() == 2);
    let first = smtp.mails_to(FAR).remove(0);
    assert_eq!(first.subject, "Invitation: Sync @ Tue 5 Jan 2027, 10:00–11:00 (Europe/Berlin)");
    has(&first.raw, "From: \"Ada via Almanac\" <almanac@example.org>");
    has(&first.raw, "Reply-To: Ada <ada@example.org>");
    assert_eq!(first.values("ORGANIZER"), ["ada@example.org"]);

    update(&ada, uid, json!({ "scope": "all", "location": "Attic" })).await.ok();
    update(&ada, uid, json!({ "scope": "all", "reminder_minutes": 5 })).await.ok();
    update(&bo, uid, json!({ "scope": "all", "response": "accepted" })).await.ok();
    update(&ada, uid, json!({ "occurrence": "2027-01-12", "start": "3pm" })).await.ok();
    undo(&ada).await;
    ada.call("delete_event", json!({ "uid": uid, "occurrence": "2027-01-19" })).await.ok();
    ada.call("delete_event", json!({ "uid": uid, "scope": "all" })).await.ok();
    undo(&ada).await;
    update(&ada, uid, json!({ "scope": "all", "attendees": ["Bo"] })).await.ok();
    let expected = [
        "REQUEST 0",
        "REQUEST 0",
        "REQUEST 1 20270112T100000",
        "REQUEST 2 20270112T100000",
        "CANCEL 3 20270119T100000",
        "CANCEL 4",
        "REQUEST 5",
        "CANCEL 6",
    ];
    assert_eq!(smtp.gists(FAR), expected);
    let mails = smtp.mails_to(FAR);
    assert_eq!([mails[5].values("STATUS").len(), mails[7].values("STATUS").len()], [1, 0]);
    assert_eq!(mails[7].values("ATTENDEE"), [FAR]);
    assert!(
        mails
            .iter()
            .all(|mail| !mail.calendar.contains("VALARM") && mails.iter().filter(|it| it.id == mail.id).count() == 1)
    );
}

#[tokio::test]
async fn titles_and_names_stay_text() {
    let smtp = Smtp::start().await;
    let home = smtp.configure(home().await);
    let (_daemon, [ada, ..]) = team(&home).await;
    ada.call("update_me", json!({ "name": "Zoë \"A\" <x@evil.example>, Bcc: y@evil.example" })).await.ok();
    let (title, notes) =
        ("<b>Größe</b>\r\nBcc: z@evil.example =?utf-8?q?x?=", "one\n.\nEND:VEVENT\n<script>alert(1)</script>");
    let wish = json!({ "title": title, "description": notes.repeat(40), "start": "2027-01-05", "attendees": [FAR] });
    assert_eq!(create(&ada, wish).await["invited"], true);
    let mail = smtp.mails_to(FAR).remove(0);
    has(&mail.subject, "Invitation: <b>Größe</b> Bcc: z@evil.example");
    let parsed = mail_parser::MessageParser::default().parse(&mail.raw).unwrap();
    assert!(parsed.bcc().is_none() && parsed.from().unwrap().iter().count() == 1 && smtp.state().mails.len() == 1);
    assert_eq!(mail.calendar.matches("\r\nEND:VEVENT").count(), 1);
    has(mail.text.replace("\r\n", "\n"), notes);
    for page in [&mail.html, &open(&mail.link()).await.text] {
        assert!(!page.contains("<script>") && !page.contains("<b>Gr") && page.contains("&lt;script&gt;"), "{page}");
    }
}

#[tokio::test]
async fn mail_outlives_a_restart_and_a_server_that_is_down() {
    let smtp = Smtp::start().await;
    let home = smtp.configure(home().await);
    let (daemon, [ada, ..]) = team(&home).await;
    smtp.state().is_down = true;
    let made = create(&ada, weekly(&[FAR])).await;
    assert!(made["invited"] == false && attendee(&made, FAR)["reached"].is_null());
    has(&made["invitations"], "has not gone out yet");
    has(&attendee(&made, FAR)["not_told"], "Down for maintenance");
    update(&ada, &made["uid"], json!({ "scope": "all", "start": "3pm" })).await.ok();
    create(&ada, weekly(&["never@example.net"])).await;
    undo(&ada).await;
    daemon.kill().await;

    (smtp.state().is_down, smtp.state().refuses_logins) = (false, true);
    let report = home.fail(&["doctor"]).await;
    assert!(report.contains("535") && !report.contains(PASSWORD), "{report}");
    smtp.state().refuses_logins = false;
    let daemon = home.serve().await;
    let ada = daemon.with_token(ada.token.as_ref().unwrap());
    eventually("the mail goes out", async || far(&ada, &made["uid"]).await["reached"] == "mail").await;
    assert_eq!((smtp.gists(FAR), smtp.state().mails.len()), (vec!["REQUEST 1".to_owned()], 1));
    assert!(!home.log().contains(PASSWORD));

    daemon.kill().await;
    let home = home.without("ALMANAC_MAIL__URL").without("ALMANAC_MAIL__FROM");
    let daemon = home.serve().await;
    let ada = daemon.with_token(ada.token.as_ref().unwrap());
    let moved = update(&ada, &made["uid"], json!({ "scope": "all", "start": "4pm" })).await.ok();
    has(&moved["invitations"], "Nothing was sent to far@example.net");
    has(&attendee(&moved, FAR)["not_told"], "mail is no longer set up");
}

#[tokio::test]
async fn a_mail_gives_the_days_of_a_series_as_they_are() {
    let (smtp, site) = (Smtp::start().await, Site::start().await);
    let home = smtp.configure(home().await);
    let (_daemon, [ada, bo, _]) = team(&home).await;
    add_read_only(&bo, &site).await;
    ada.call("update_me", json!({ "timezone": "America/Los_Angeles" })).await.ok();
    let wish = json!({ "title": "Late", "start": "2027-01-05 18:00", "repeat": "weekly until 26 january",
        "attendees": ["Bo", format!("Rae Müller <{FAR}>")] });
    let made = create(&ada, wish).await;
    assert_eq!(attendee(&made, FAR)["name"], "Rae Müller");
    update(&ada, &made["uid"], json!({ "occurrence": "2027-01-19", "scope": "following", "start": "3pm" })).await.ok();
    let rules = |email| -> BTreeSet<String> {
        let mails = smtp.mails_to(email);
        mails
            .iter()
            .flat_map(|mail| mail.text.lines())
            .filter_map(|line| line.strip_prefix("Repeats: "))
            .map(str::to_owned)
            .collect()
    };
    let expected = ["every week on Tuesday, until Mon 18 Jan 2027", "every week on Tuesday, until Tue 26 Jan 2027"];
    assert_eq!(Vec::from_iter(rules(FAR)), expected);
    assert_eq!(
        Vec::from_iter(rules("bo@example.org")),
        expected.map(|rule| format!("{rule}, by the organizer's clock"))
    );
}

#[tokio::test]
async fn a_server_that_mails_is_given_a_sequence_that_cannot_fall() {
    let (server, home) = (StandIn::start().await, home().await);
    server.state().schedules = true;
    let (_daemon, [ada, ..]) = team(&home).await;
    add_caldav(&ada, &server.url).await;
    let uid = &create(&ada, weekly(&[])).await["uid"];
    has(&server.state().bodies()[0], "SEQUENCE:0");
    update(&ada, uid, json!({ "scope": "all", "attendees": ["Bo", FAR] })).await.ok();
    has(&server.state().bodies()[0], "SEQUENCE:1");

    update(&ada, uid, json!({ "occurrence": "2027-01-12", "location": "Attic" })).await.ok();
    server.state().notes_nothing = true;
    let fewer = update(&ada, uid, json!({ "scope": "all", "attendees": [FAR] })).await.ok();
    has(&attendee(&fewer, FAR)["not_told"], "confirms no message about the last change");
    assert!(fewer["warnings"].is_null(), "{fewer}");
    has(&undo(&ada).await["event"]["warnings"], "outdated copy");
}

#[tokio::test]
async fn a_lost_reply_is_never_taken_for_silence_and_a_refusal_stops_nobody_else() {
    let smtp = Smtp::start().await;
    let home = smtp.configure(home().await).with_a_moving_clock();
    let (daemon, [ada, ..]) = team(&home).await;
    let made = create(&ada, weekly(&["nobody@example.net", FAR, "ünï@example.net"])).await;
    assert_eq!([&made["invited"], &attendee(&made, FAR)["reached"]], [&json!(false), &json!("mail")]);
    let refused = attendee(&made, "nobody@example.net");
    has(&refused["not_told"], "No such user");
    assert_eq!(answer(refused["answer_url"].as_str().unwrap(), "accepted").await.status, 200);

    smtp.state().lost_replies = 1;
    let uid = &create(&ada, weekly(&["a@example.net"])).await["uid"];
    eventually("it is sent again", async || smtp.mails_to("a@example.net").len() == 2).await;
    let mails = smtp.mails_to("a@example.net");
    assert_eq!((&mails[0].id, mails[0].gist()), (&mails[1].id, mails[1].gist()));

    smtp.state().lost_replies = 1;
    create(&ada, weekly(&["b@example.net"])).await;
    undo(&ada).await;
    eventually("it is cancelled", async || smtp.gists("b@example.net").pop().unwrap() == "CANCEL 1").await;

    smtp.state().is_down = true;
    update(&ada, uid, json!({ "scope": "all", "attendees": [FAR] })).await.ok();
    home.set_clock(&daemon, 6 * 86_400).await;
    eventually("it is given up", async || far(&ada, uid).await["not_told"].to_string().contains("given up")).await;
}

#[tokio::test]
async fn a_link_opens_one_invitation_and_says_when_it_no_longer_holds() {
    let home = home().await.with_a_moving_clock();
    let (daemon, [ada, bo, _]) = team(&home).await;
    let made = create(&ada, weekly(&[FAR, "other@example.net", "Bo"])).await;
    let (uid, link) = (&made["uid"], attendee(&made, FAR)["answer_url"].as_str().unwrap());
    assert!(made["invited"] == false && attendee(&made, "bo@example.org")["answer_url"].is_null());
    let file = made["ics_url"].as_str().unwrap();
    has(open(file).await.text, "SUMMARY:Sync");
    has(open(&file.replace("invitation.ics", "invitation")).await.text, "wrong, or has been replaced");
    let stored = home.rows().await;
    let opened = open(&format!("{link}&response=declined")).await.text;
    has(&opened, "Tue 5 Jan 2027, 10:00–11:00 (Europe/Berlin)");
    let guests = |rows: Vec<String>| rows.into_iter().filter(|row| row.starts_with("guests")).collect::<Vec<_>>();
    assert_eq!(guests(home.rows().await), guests(stored.clone()));
    let secret = link.split("key=").nth(1).unwrap();
    assert!(!stored.concat().contains(secret) && !home.log().contains(secret));
    assert!(!bo.call("get_event_by_uid", json!({ "uid": uid })).await.text.contains("key="));
    bo.send("POST", &format!("/events/{}/links", uid.as_str().unwrap()), json!({}))
        .await
        .refused(400, "only its organizer");

    has(answer(link, "accepted").await.text, "Thank you");
    let second = "2027-01-12T09:00:00Z".parse::<jiff::Timestamp>().unwrap().as_second();
    answer(&format!("{link}&occurrence={second}"), "declined").await;
    assert_eq!(answers(&ada, FAR).await, ["accepted", "declined", "accepted"]);
    assert_eq!(answers(&ada, "other@example.net").await, ["needs-action"; 3]);

    update(&ada, uid, json!({ "scope": "all", "start": "3pm" })).await.ok();
    has(submit(link, &opened, "accepted").await.text, "has just been moved");
    assert_eq!(answers(&ada, FAR).await, ["needs-action"; 3]);
    has(open(link).await.text, "time has changed since it was sent");
    let says = async |link: &str, words: &str| {
        let reply = open(link).await;
        assert!(reply.status == 404 && reply.text.contains(words) && !reply.text.contains("Sync"), "{}", reply.text);
    };
    says(&link[..link.len() - 1], "wrong").await;
    ada.call("delete_event", json!({ "uid": uid, "scope": "all" })).await.ok();
    says(link, "has been cancelled").await;
    undo(&ada).await;
    update(&ada, uid, json!({ "scope": "all", "attendees": ["Bo"] })).await.ok();
    says(link, "no longer invited").await;
    undo(&ada).await;
    says(link, "has been replaced").await;
    let links = ada.send("POST", &format!("/events/{}/links", uid.as_str().unwrap()), json!({})).await.ok();
    let link = links["guests"][0]["answer_url"].as_str().unwrap();
    assert_eq!(open(link).await.status, 200);
    home.set_clock(&daemon, 40 * 86_400).await;
    says(link, "the meeting is over").await;
}

#[tokio::test]
async fn a_person_has_a_daily_limit_of_outside_recipients() {
    let smtp = Smtp::start().await;
    let home = smtp.configure(home().await).with("ALMANAC_LIMITS__OUTSIDE_GUESTS_PER_DAY", 3).with_a_moving_clock();
    let (daemon, [ada, bo, _]) = team(&home).await;
    create(&ada, weekly(&["a@example.net", "b@example.net", "Bo"])).await;
    ada.call("create_event", weekly(&["c@example.net", "d@example.net"])).await.refused(429, "outside_guests_per_day");
    assert_eq!(agenda(&ada).await, WEEKLY);
    let last = create(&ada, weekly(&["a@example.net", "c@example.net"])).await;
    update(&ada, &last["uid"], json!({ "scope": "all", "attendees": ["d@example.net"] }))
        .await
        .refused(429, "the limit is 3");
    assert_eq!(undo(&ada).await["event"]["invited"], true);
    create(&bo, weekly(&["d@example.net"])).await;
    home.set_clock(&daemon, 86_400 + 600).await;
    create(&ada, weekly(&["d@example.net"])).await;
    assert_eq!(smtp.mails_to("d@example.net").len(), 2);
}

#[tokio::test]
async fn nobody_is_mailed_by_us_for_a_server_that_does_it_or_for_the_past() {
    let (smtp, server) = (Smtp::start().await, StandIn::start().await);
    server.state().schedules = true;
    let home = home().await;
    let (daemon, [ada, bo, _]) = team(&home).await;
    let earlier = create(&ada, weekly(&[FAR, "Bo"])).await;
    daemon.kill().await;
    let home = smtp.configure(home);
    let daemon = home.serve().await;
    let [ada, bo] = [ada, bo].map(|person| daemon.with_token(person.token.as_ref().unwrap()));
    update(&bo, &earlier["uid"], json!({ "scope": "all", "response": "accepted" })).await.ok();
    ada.call("update_me", json!({ "name": "Ada King" })).await.ok();
    home.run(&["people", "add", "cy@example.org"]).await;

    add_caldav(&ada, &server.url).await;
    let made = create(&ada, weekly(&[FAR, "Bo"])).await;
    assert_eq!([&attendee(&made, FAR)["reached"], &attendee(&made, "bo@example.org")["reached"]], ["server"; 2]);
    assert_eq!((agenda(&bo).await.len(), smtp.state().mails.len()), (6, 0));
    update(&ada, &earlier["uid"], json!({ "scope": "all", "start": "3pm" })).await.ok();
    assert_eq!(smtp.gists(FAR), ["REQUEST 1"]);
}

#[tokio::test]
async fn mail_waits_for_approval_in_chat() {
    let (smtp, model) = (Smtp::start().await, Model::start(Provider::Anthropic).await);
    let home = model.configure(smtp.configure(home().await));
    let (mut daemon, [ada, bo, _]) = team(&home).await;
    daemon.token = ada.token;
    model.will([call("create_event", weekly(&["Bo"])), call("create_event", weekly(&["Bo", FAR])), text("Booked.")]);
    let paused = ask(&daemon).await;
    let preview = &paused["approval"]["calls"][0]["preview"];
    has(&preview["summary"], "Almanac mails far@example.net");
    assert_eq!(
        (&preview["conflicts"][0]["reason"], agenda(&bo).await.len(), smtp.state().mails.len()),
        (&json!("busy"), 3, 0)
    );
    chat(&daemon, json!({ "conversation_id": paused["conversation_id"], "approve": true })).await.ok();
    assert_eq!(smtp.gists(FAR), ["REQUEST 0"]);
}

#[tokio::test]
async fn a_wrong_mail_setting_is_explained_without_its_password() {
    for url in
        ["mail.example.org", "http://mail.example.org", "smtp://me:hunter#2@mail.example.org", "smtp://me:hunter2@"]
    {
        let problem = home().await.with("ALMANAC_MAIL__URL", url).fail(&["list-tasks"]).await;
        assert!(problem.contains("smtp://USER") && !problem.contains("hunter"), "{problem}");
    }
    has(home().await.with("ALMANAC_MAIL__URL", "smtps://mail.example.org").fail(&["list-tasks"]).await, "needs `from`");
}

#[tokio::test]
#[ignore = "needs Mailpit, Radicale and recurring-ical-events"]
async fn three_colleagues_and_an_outside_guest_end_with_the_same_occurrences() {
    let [web, smtp] = free_addresses();
    let mut mailpit = tokio::process::Command::new("mailpit");
    mailpit.args(["-l", &web, "-s", &smtp, "--disable-version-check", "--smtp-disable-rdns"]);
    let _mailpit = mailpit
        .args(["--smtp-auth-accept-any", "--smtp-auth-allow-insecure"])
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    eventually("Mailpit listens", async || client().get(format!("http://{web}/readyz")).send().await.is_ok()).await;
    let mails_to = async |email: &str| {
        let found = open(&format!("http://{web}/api/v1/search?query=to:{email}&limit=500")).await.body;
        let mut mails = vec![];
        for message in found["messages"].as_array().unwrap().iter().rev() {
            let raw = open(&format!("http://{web}/api/v1/message/{}/raw", message["ID"].as_str().unwrap())).await;
            mails.push(Mail::parse(email, &raw.text));
        }
        mails
    };

    let (radicale, site) = (Real::start("radicale").await, Site::start().await);
    let home = home()
        .await
        .with("ALMANAC_MAIL__URL", format!("smtp://any:thing@{smtp}"))
        .with("ALMANAC_MAIL__FROM", "almanac@example.org");
    let (_daemon, [ada, bo, cy]) = team(&home).await;
    add_caldav(&ada, &radicale.url).await;
    add_read_only(&cy, &site).await;
    for (organizer, colleague, name) in [(&ada, &bo, "Bo"), (&bo, &ada, "Ada")] {
        let all_agree = async || {
            refresh(&ada).await;
            let expected = crate::booking_model::listed(organizer).await;
            for guest in [colleague, &cy] {
                assert_eq!(crate::booking_model::listed(guest).await, expected);
            }
            for email in [FAR, "cy@example.org"] {
                assert_eq!(replayed(&mails_to(email).await).await, expected);
            }
        };
        let wish = json!({ "title": "Planung – Q2", "start": "2027-03-01 9am America/New_York", "repeat": "weekly 7 times",
            "attendees": [name, "Cy", FAR] });
        let made = create(organizer, wish).await;
        assert_eq!(made["invited"], true, "{made}");
        all_agree().await;
        answer(&mails_to(FAR).await.pop().unwrap().link(), "tentative").await;
        assert_eq!(answers(organizer, FAR).await, ["tentative"; 7]);

        organizer.call("delete_event", json!({ "uid": made["uid"], "occurrence": "2027-03-15" })).await.ok();
        for edit in [
            json!({ "occurrence": "2027-03-08", "start": "9 march 5pm", "title": "Once" }),
            json!({ "occurrence": "2027-03-29", "scope": "following", "start": "an hour later" }),
            json!({ "scope": "all", "start": "30 minutes earlier" }),
        ] {
            assert_eq!(update(organizer, &made["uid"], edit).await.ok()["invited"], true);
            all_agree().await;
        }
        for _ in 0..5 {
            undo(organizer).await;
            all_agree().await;
        }
    }
    assert!(mails_to("ada@example.org").await.is_empty() && mails_to("bo@example.org").await.is_empty());
}
