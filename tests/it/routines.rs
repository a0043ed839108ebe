//! Briefings and prompts that run by the clock. The tests begin on Tuesday 22 December 2026, at ten in Berlin.

use serde_json::{Value, json};

use crate::{
    booking::create,
    channels::hook,
    inbox::{arrival, assign, items, summaries, waiting},
    invitations::{home, team},
    support::{
        Api, Daemon, Home,
        docmost::{Docmost, paragraph},
        each, eventually, has, ics,
        model::{Model, Provider, Say, call, results, text},
        person::Browser,
        site::Site,
    },
};

pub async fn set(person: &Api, routine: Value) -> Value {
    person.call("set_routine", routine).await.ok()
}

async fn first(person: &Api) -> Value {
    person.call("list_routines", json!({})).await.ok()["routines"][0].clone()
}

async fn run(person: &Api, name: &str) -> Value {
    person.send("POST", &format!("/me/routines/{name}/run"), json!({})).await.ok()
}

async fn go_to(home: &Home, daemon: &Api, time: &str) {
    home.set_time(daemon, time).await;
    home.settle(daemon).await;
}

async fn with_a_model() -> (Home, Model, Daemon, [Api; 3]) {
    let model = Model::start(Provider::Anthropic).await;
    let home = model.configure(home().await).with_a_moving_clock();
    let (daemon, people) = team(&home).await;
    (home, model, daemon, people)
}

fn on_fridays(more: Value) -> Value {
    let mut routine = json!({ "name": "week", "repeat": "each friday", "at": "4pm", "prompt": "Sum up the week" });
    routine.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    routine
}

#[tokio::test]
async fn a_briefing_tells_the_day_without_a_model() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home_in_step().await.with("ALMANAC_TOKEN", "owner-token-0123456789").with_a_moving_clock();
    let (daemon, account) = (home.serve().await, wiki.member("Ada").await);
    let page = account.add("Kickoff notes", paragraph("Agenda")).await;
    let (ada, bo) =
        (home.member(&daemon, &account).await, home.person(&daemon, "bo@example.org", &["--name", "Bo"]).await);
    let notes = ada.get(&format!("/pages/{page}")).await.ok()["url"].take();
    create(&ada, json!({ "title": "Kickoff", "start": "tomorrow 9am", "location": "Room 2", "description": notes }))
        .await;
    create(&bo, json!({ "title": "Lunch", "start": "tomorrow 9:30am", "attendees": ["Ada"] })).await;
    create(&bo, json!({ "title": "Clinic", "start": "2026-12-23", "last_day": "2026-12-24", "away": true })).await;
    for (title, due) in [("Report", "tomorrow 3pm"), ("Taxes", "2026-12-01"), ("Later", "2027-02-01")] {
        ada.call("create_task", json!({ "title": title, "due": due })).await.ok();
    }
    for person in [&ada, &bo] {
        assert_eq!(set(person, json!({ "name": "Morning" })).await["next_run"], "2026-12-23T08:00:00+01:00");
    }

    go_to(&home, &daemon, "2026-12-23T08:00:00+01:00").await;
    let briefing = arrival(&ada, "Your day, Wed 23 Dec 2026: 2 events, 2 tasks due").await;
    let expected = "Calendar:\n09:00–10:00 · Kickoff · Room 2\n↳ Notes: Kickoff notes\n09:30–10:30 · Lunch · not answered\n\n\
                    Clashes:\n09:30–10:00 · Kickoff and Lunch\n\nDue today:\nReport · 15:00\n\n\
                    Overdue:\nTaxes · Tue 1 Dec 2026\n\n\
                    Waiting for you:\nBo invited you to “Lunch”, Wed 23 Dec 2026, 09:30–10:30\n\n\
                    Away:\nBo · Wed 23 Dec 2026 – Thu 24 Dec 2026";
    assert_eq!((briefing["kind"].as_str(), briefing["text"].as_str()), (Some("routine"), Some(expected)));
    assert_eq!(ada.get(&format!("/me/inbox/{}", briefing["id"])).await.ok()["sections"][0]["lines"][1]["url"], notes);
    let skipped = first(&bo).await;
    assert_eq!((&skipped["outcome"], &skipped["detail"]), (&json!("skipped"), &json!("you were away")));
    assert_eq!(summaries(&bo).await, [""; 0]);
    assert_eq!(run(&bo, "morning").await["outcome"], "done");
    assert_eq!(items(&bo).await.len(), 1);
}

#[tokio::test]
async fn a_turn_comes_once_whatever_restarts_the_clocks_and_the_zone_do() {
    let mut home = home().await.with_a_moving_clock();
    let (mut daemon, [mut ada, ..]) = team(&home).await;
    set(&ada, json!({ "name": "b", "repeat": "daily", "at": "02:30" })).await;
    // Each step is a time, whether the daemon is down until then, and how many briefings it brings.
    for (time, is_a_restart, new) in [
        ("2026-12-23T02:30:00+01:00", false, 1),
        ("2026-12-23T02:31:00+01:00", true, 0),
        ("2026-12-27T05:29:00+01:00", true, 1),
        ("2026-12-28T05:31:00+01:00", true, 0),
        ("2027-03-28T03:29:00+02:00", false, 0),
        ("2027-03-28T03:30:00+02:00", false, 1),
        ("2027-10-31T02:30:00+02:00", false, 1),
        ("2027-10-31T02:30:00+01:00", false, 0),
    ] {
        let last = items(&ada).await.pop().map_or(0, |item| item["id"].as_i64().unwrap());
        if is_a_restart {
            daemon.kill().await;
            home.start_at(time);
            daemon = home.serve().await;
            ada.url.clone_from(&daemon.url);
        }
        go_to(&home, &daemon, time).await;
        assert_eq!(items(&ada).await.iter().filter(|item| item["id"].as_i64() > Some(last)).count(), new, "{time}");
    }

    // In London today's 02:30 is still to come, and she has had today's briefing.
    ada.call("update_me", json!({ "timezone": "Europe/London" })).await.ok();
    assert_eq!(first(&ada).await["next_run"], "2027-11-01T02:30:00+00:00");
    home.run(&["people", "add", "ada@example.org", "--timezone", "Asia/Tokyo"]).await;
    go_to(&home, &daemon, "2027-11-01T02:30:00+09:00").await;
    arrival(&ada, "Your day, Mon 1 Nov 2027").await;

    // A pause owes nothing afterwards.
    assert!(set(&ada, json!({ "name": "B", "paused": true })).await["next_run"].is_null());
    go_to(&home, &daemon, "2027-11-02T03:00:00+09:00").await;
    assert_eq!(set(&ada, json!({ "name": "b", "paused": false })).await["when"], "Wed 3 Nov 2027, 02:30");
}

#[tokio::test]
async fn bad_routines_are_refused_and_twenty_are_the_limit() {
    let home = home().await;
    let (service, [ada, bo, _]) = team(&home).await;
    for (routine, status, cause) in [
        (json!({ "name": ".." }), 400, "`name`"),
        (json!({ "name": "x", "at": "soon" }), 400, "`at`"),
        (json!({ "name": "x", "repeat": "FREQ=HOURLY" }), 400, "at most once a day"),
        (json!({ "name": "x", "kind": "prompt" }), 400, "say what the routine is to do"),
        (json!({ "name": "x", "may_write": true }), 400, "only reads"),
        (json!({ "name": "x", "paused": true }), 404, "no routine"),
        (json!({ "name": "x", "remove": true }), 404, "no routine"),
        (on_fridays(json!({})), 400, "ANTHROPIC_API_KEY"),
    ] {
        ada.call("set_routine", routine).await.refused(status, cause);
    }
    ada.call("set_routine", json!({ "name": "x", "at": "4" })).await.refused(400, "write 4am, 4pm or 04:00");
    for number in 0..20 {
        set(&ada, json!({ "name": format!("r{number}") })).await;
    }
    ada.call("set_routine", json!({ "name": "more" })).await.refused(409, "20 routines");
    assert_eq!(set(&ada, json!({ "name": "R0", "at": "7:15" })).await["at"], "07:15");
    for other in [&bo, &service] {
        assert!(first(other).await.is_null());
        other.send("POST", "/me/routines/r0/run", json!({})).await.refused(404, "no routine");
    }
    assert_eq!(set(&ada, json!({ "name": "r0", "remove": true })).await["removed"], true);
    assert_eq!(first(&ada).await["name"], "r1");
}

#[tokio::test]
async fn a_prompt_runs_as_its_person_only_reads_and_can_be_continued() {
    let (home, model, daemon, [ada, bo, _]) = with_a_model().await;
    ada.call("create_task", json!({ "title": "Hers", "private": true })).await.ok();
    bo.call("create_task", json!({ "title": "His", "private": true })).await.ok();
    ada.call("set_routine", json!({ "name": "x", "prompt": "Go" })).await.refused(400, "needs both");
    assert_eq!(set(&ada, on_fridays(json!({}))).await["when"], "Fri 25 Dec 2026, 16:00");
    model.will([call("list_tasks", json!({})), call("create_task", json!({ "title": "No" })), text("**One** task.")]);
    go_to(&home, &daemon, "2026-12-25T16:00:00+01:00").await;

    let item = arrival(&ada, "The routine “week” has run").await;
    let answered = results(&model.last());
    assert_eq!((each(&answered[0]["tasks"], "title"), item["text"].as_str()), (vec!["Hers"], Some("**One** task.")));
    has(&answered[1], "not among the tools");
    let routine = first(&ada).await;
    assert_eq!((&routine["outcome"], &routine["when"]), (&json!("done"), &json!("Fri 1 Jan 2027, 16:00")));
    model.will([text("Gladly.")]);
    let more = json!({ "conversation_id": item["conversation_id"], "message": "Say more" });
    assert_eq!(ada.send("POST", "/chat", more).await.ok()["answer"], "Gladly.");
    has(model.last(), "Sum up the week");

    go_to(&home, &daemon, "2027-01-09T00:00:00+01:00").await;
    arrival(&ada, "was skipped, as Almanac was not running on Fri 8 Jan 2027, 16:00").await;
    assert_eq!(model.requests().len(), 4);
}

#[tokio::test]
async fn one_that_may_write_is_careful_and_makes_no_routine() {
    let (_home, model, _daemon, [ada, bo, _]) = with_a_model().await;
    ada.call("create_task", json!({ "title": "Secret", "private": true })).await.ok();
    set(&ada, on_fridays(json!({ "may_write": true }))).await;
    model.will([
        call("create_task", json!({ "title": "Plain" })),
        call("set_routine", json!({ "name": "more" })),
        text("Nothing."),
    ]);
    run(&ada, "week").await;
    has(&results(&model.last())[1], "not among the tools");
    assert_eq!(waiting(&ada).await, ["The routine “week” has run, and made 1 change"]);

    model.will([call("get_task", json!({ "id": 1 })), call("create_task", json!({ "title": "Secret, for all" }))]);
    assert_eq!(run(&ada, "week").await["outcome"], "paused");
    let item = arrival(&ada, "The routine “week” waits for your approval").await;
    assert_eq!((&item["kind"], &item["text"]), (&json!("approval"), &json!("Create task \"Secret, for all\"")));
    assert_eq!(each(&bo.get("/tasks").await.ok()["tasks"], "title"), ["Plain"]);
    model.will([call("set_routine", json!({ "name": "more" })), text("Done.")]);
    ada.send("POST", "/chat", json!({ "conversation_id": item["conversation_id"], "approve": true })).await.ok();
    has(&results(&model.last())[2], "not among the tools");
    assert_eq!(waiting(&ada).await.len(), 1);
}

#[tokio::test]
async fn in_chat_setting_one_always_waits_and_the_inbox_says_so() {
    let (_home, model, _daemon, [ada, ..]) = with_a_model().await;
    model.will([call("set_routine", on_fridays(json!({})))]);
    let paused = ada.send("POST", "/chat", json!({ "message": "Each Friday…", "allow_destructive": true })).await.ok();
    has(&paused["approval"]["calls"][0]["preview"]["diff"], "prompt: Sum up the week");
    assert_eq!(
        (first(&ada).await, waiting(&ada).await),
        (Value::Null, vec!["A chat waits for your approval".to_owned()])
    );
    model.will([text("Set.")]);
    ada.send("POST", "/chat", json!({ "conversation_id": paused["conversation_id"], "approve": true })).await.ok();
    assert_eq!((first(&ada).await["name"].as_str(), items(&ada).await.len()), (Some("week"), 0));
}

#[tokio::test]
async fn it_has_a_budget_and_stops_after_three_failures() {
    let model = Model::start(Provider::Anthropic).await;
    let home = model.configure(home().await).with("ALMANAC_CHAT__MAX_ROUTINE_TOKENS", 1).with_a_moving_clock();
    let (daemon, [ada, ..]) = team(&home).await;
    set(&ada, on_fridays(json!({ "repeat": "daily" }))).await;
    model.will([call("list_tasks", json!({})), Say::Status(400, "no credit"), Say::Status(400, "no credit")]);
    for day in 22..=25 {
        go_to(&home, &daemon, &format!("2026-12-{day}T16:00:00+01:00")).await;
    }
    let told = summaries(&ada).await;
    has(&told[0], "failed: it used up its budget of tokens");
    has(&told[2], "has been paused, as it failed 3 times in a row");
    assert_eq!((told.len(), model.requests().len(), &first(&ada).await["paused"]), (3, 3, &json!(true)));
}

#[tokio::test]
async fn one_that_is_cut_short_is_reported_and_not_run_twice() {
    let (mut home, model, daemon, [mut ada, ..]) = with_a_model().await;
    set(&ada, on_fridays(json!({ "may_write": true }))).await;
    model.will([call("create_task", json!({ "title": "Once" })), Say::Stalled(Box::new(text("Half an answer")))]);
    home.set_time(&daemon, "2026-12-25T16:00:00+01:00").await;
    eventually("the model is asked again", async || model.requests().len() == 2).await;
    ada.send("POST", "/me/routines/week/run", json!({})).await.refused(409, "running now");
    daemon.kill().await;
    home.start_at("2026-12-25T16:05:00+01:00");
    let daemon = home.serve().await;
    ada.url.clone_from(&daemon.url);
    arrival(&ada, "Almanac stopped in the middle of it").await;
    home.settle(&daemon).await;
    assert_eq!((model.requests().len(), items(&ada).await.len()), (2, 1));
}

#[tokio::test]
async fn it_ends_with_its_token_or_its_person_and_outlasts_a_browsers_session() {
    let (home, model, daemon, [ada, bo, cy]) = with_a_model().await;
    let script = ada.with_token(&home.run(&["token", "create", "script", "--person", "ada@example.org"]).await);
    let browser = Browser::signed_in(&home, &daemon, "cy@example.org").await;
    for maker in [&script, &bo, &browser.api()] {
        set(maker, on_fridays(json!({}))).await;
    }
    home.run(&["token", "revoke", "script"]).await;
    home.run(&["people", "remove", "bo@example.org"]).await;
    browser.post("/sign-out", &[]).await;
    assert!(first(&ada).await["next_run"].is_null());
    ada.send("POST", "/me/routines/week/run", json!({})).await.refused(409, "has ended");

    model.will([text("For Cy.")]);
    go_to(&home, &daemon, "2026-12-25T16:00:00+01:00").await;
    assert_eq!((model.requests().len(), items(&cy).await[0]["text"].as_str()), (1, Some("For Cy.")));
    arrival(&ada, "has ended, as the token or the assistant that made it is no longer connected").await;
    assert_eq!(set(&ada, json!({ "name": "week", "paused": false })).await["when"], "Fri 1 Jan 2027, 16:00");
    assign(&cy, "Ada", "Her inbox goes on").await;
    assert_eq!(items(&ada).await.len(), 2);
}

#[tokio::test]
async fn the_demo_brings_a_reminder_and_a_briefing() {
    let home = Home::on_sqlite().with_a_moving_clock();
    let daemon = home.start(home.command(&["serve", "--demo"])).await;
    home.set_clock(&daemon, 60).await;
    arrival(&daemon, "Reminder: Renew the TLS certificate").await;
    has(&arrival(&daemon, "Your day").await["text"], "Roadmap planning and Vendor call");
}

#[tokio::test]
async fn meetings_with_one_title_each_keep_their_own_notes() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home_in_step().await.with("ALMANAC_TOKEN", "owner-token-0123456789");
    let (daemon, account) = (home.serve().await, wiki.member("Ada").await);
    let ada = home.member(&daemon, &account).await;
    for (title, start) in [("With Bo", "today 3pm"), ("With Cy", "today 4pm")] {
        let page = account.add(title, paragraph("Agenda")).await;
        let notes = ada.get(&format!("/pages/{page}")).await.ok()["url"].take();
        create(&ada, json!({ "title": "Catch-up", "start": start, "description": notes })).await;
    }
    set(&ada, json!({ "name": "Morning" })).await;
    run(&ada, "morning").await;
    let expected = "Calendar:\n15:00–16:00 · Catch-up\n↳ Notes: With Bo\n16:00–17:00 · Catch-up\n↳ Notes: With Cy";
    assert_eq!(items(&ada).await[0]["text"], expected);
}

#[tokio::test]
async fn a_briefing_has_a_meeting_once_and_says_when_more_waits() {
    let event = "UID:twice|SUMMARY:Review|DTSTART:20261222T140000Z|DURATION:PT1H";
    let (home, site) = (home().await.with_events(&[event]), Site::start().await);
    let (_daemon, [ada, bo, _]) = team(&home).await;
    ada.send("POST", "/me/calendars", json!({ "name": "own", "url": site.put("/a.ics", ics(&[event])) })).await.ok();
    set(&ada, json!({ "name": "b" })).await;
    for (numbers, end) in [(0..50, "and 31 more"), (50..51, "and more in your inbox")] {
        for number in numbers {
            assign(&bo, "Ada", &format!("T{number}")).await;
        }
        run(&ada, "b").await;
        let briefing = items(&ada).await.pop().unwrap();
        assert_eq!(briefing["summary"], "Your day, Tue 22 Dec 2026: 1 event, 0 tasks due");
        assert!(briefing["text"].as_str().unwrap().ends_with(end), "{briefing}");
    }
}

#[tokio::test]
async fn an_answer_that_has_waited_is_sent_only_while_its_sources_are_open() {
    let (wiki, model) = (Docmost::stand_in().await, Model::start(Provider::Anthropic).await);
    let home = wiki.configure(model.configure(crate::channels::home().await));
    let (daemon, account) = (home.serve().await, wiki.member("Ada").await);
    let pages = [account.add("Open", paragraph("A")).await, account.add("Payroll", paragraph("B")).await];
    let (ada, bo) = (home.member(&daemon, &account).await, home.person(&daemon, "bo@example.org", &[]).await);
    let task = bo.call("create_task", json!({ "title": "His" })).await.ok()["id"].take();
    let quiet = hook(&ada, "quiet").await;
    ada.send("PATCH", "/me/channels/quiet", json!({ "quiet_start": "9pm", "quiet_end": "11:00" })).await.ok();
    set(&ada, on_fridays(json!({}))).await;
    for (read, answer) in [
        (call("docmost_get_page", json!({ "page_id": pages[1] })), "Hush"),
        (call("get_task", json!({ "id": task })), "Hush"),
        (call("docmost_get_page", json!({ "page_id": pages[0] })), "Harmless"),
    ] {
        model.will([read, text(answer)]);
        run(&ada, "week").await;
    }
    wiki.state().forbidden.push(pages[1].clone());
    bo.call("update_task", json!({ "id": task, "private": true })).await.ok();
    home.set_time(&daemon, "2026-12-22T11:00:00+01:00").await;
    assert_eq!(quiet.summaries_until("Harmless").await.len(), 3);
    assert!(quiet.taken().iter().all(|post| !post.text.contains("Hush")));
}
