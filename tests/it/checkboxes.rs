//! Checkboxes in the wiki, and the tasks that are one with them.

use serde_json::{Value, json};

use crate::support::{
    Api, Daemon, Home, Reply,
    docmost::{Docmost, Mood},
    each, eventually,
    firm::{Colleague, Firm, MARK},
    has,
    proxy::{Fault, Proxy},
};

/// Each box is its paragraph's id, its text, whether it is ticked, and the id and name of whom it mentions.
type Boxes<'a> = &'a [(&'a str, &'a str, bool, Option<(&'a str, &'a str)>)];

fn notes(boxes: Boxes<'_>) -> Value {
    let mut items = vec![];
    for (id, text, is_ticked, user) in boxes {
        let mut line = vec![json!({ "type": "text", "text": text })];
        let mention = |(id, name)| json!({ "type": "mention", "attrs": { "id": "m", "entityType": "user", "entityId": id, "label": name } });
        line.extend(user.map(mention));
        let paragraph =
            json!({ "type": "paragraph", "attrs": { "id": Some(id).filter(|id| !id.is_empty()) }, "content": line });
        items.push(json!({ "type": "taskItem", "attrs": { "checked": is_ticked }, "content": [paragraph] }));
    }
    let heading =
        json!({ "type": "heading", "attrs": { "level": 2 }, "content": [{ "type": "text", "text": "Actions" }] });
    json!({ "type": "doc", "content": [heading, { "type": "taskList", "content": items }] })
}

async fn ticks(wiki: &Docmost, page: &str) -> Vec<bool> {
    let items = wiki.content(page).await["content"][1]["content"].take();
    items.as_array().unwrap().iter().map(|item| item["attrs"]["checked"] == true).collect()
}

async fn tick(api: &Api, todo: &Value, done: bool) -> Reply {
    api.send("PATCH", &format!("/todos/{}", todo["todo_id"].as_str().unwrap()), json!({ "done": done })).await
}

async fn todos(api: &Api, query: &str) -> Value {
    api.get(&format!("/todos?{query}")).await.ok()["todos"].take()
}

/// Makes tasks of a page's open boxes, in the two calls that this takes.
async fn make_tasks(api: &Api, page: &str) -> Value {
    let listed = todos(api, &format!("page_id={page}")).await;
    let tasks: Vec<Value> =
        each(&listed, "todo_id").into_iter().map(|id| json!({ "todo_id": id, "private": false })).collect();
    api.call("create_tasks", json!({ "tasks": tasks })).await.ok()
}

async fn task(api: &Api, id: i64) -> Value {
    api.get(&format!("/tasks/{id}")).await.ok()
}

async fn set_status(api: &Api, id: i64, status: &str) -> Value {
    api.call("update_task", json!({ "id": id, "status": status })).await.ok()
}

async fn becomes(api: &Api, id: i64, status: &str) {
    eventually(status, async || task(api, id).await["status"] == status).await;
}

struct Team {
    home: Home,
    service: Daemon,
    wiki: Docmost,
    ada: Colleague,
    bo: Colleague,
    bo_id: String,
}

impl Team {
    async fn on(wiki: Docmost, home: Home) -> Self {
        let home = home.with("ALMANAC_TOKEN", "owner-token-0123456789").with("ALMANAC_DOCMOST__REFRESH", "1s");
        let home = home.with("ALMANAC_LIMITS__TOKEN_REQUESTS_PER_MINUTE", 0);
        let service = home.serve().await;
        let hire = async |name| {
            let wiki = wiki.member(name).await;
            Colleague { api: home.member(&service, &wiki).await, email: wiki.own("email").await, wiki }
        };
        let (ada, bo) = (hire("Ada").await, hire("Bo").await);
        Self { bo_id: bo.wiki.own("id").await, home, service, wiki, ada, bo }
    }

    async fn start() -> Self {
        let wiki = Docmost::stand_in().await;
        let home = wiki.home_in_step().await;
        Self::on(wiki, home).await
    }
}

#[tokio::test]
async fn ticking_either_ticks_the_other_and_undo_covers_both() {
    ticking_either(Team::start().await).await;
}

#[tokio::test]
async fn a_box_is_ticked_by_its_id_wherever_it_has_moved() {
    ticking_by_id(Team::start().await).await;
}

mod real {
    use super::*;

    #[tokio::test]
    #[ignore = "needs a real DocMost"]
    async fn ticking_either_ticks_the_other_and_undo_covers_both() {
        let wiki = Docmost::real().await;
        let home = wiki.home_in_step().await;
        ticking_either(Team::on(wiki, home).await).await;
    }

    #[tokio::test]
    #[ignore = "needs a real DocMost"]
    async fn a_box_is_ticked_by_its_id_wherever_it_has_moved() {
        let wiki = Docmost::real().await;
        let home = wiki.home_in_step().await;
        ticking_by_id(Team::on(wiki, home).await).await;
    }
}

async fn ticking_either(team: Team) {
    let Team { wiki, ada, bo, bo_id, .. } = &team;
    let order = |is_ticked| ("a", "Order badges ", is_ticked, Some((bo_id.as_str(), "Bo")));
    let page =
        wiki.add("Kickoff", notes(&[order(false), ("b", "Book a room", false, None), ("c", "Old", true, None)])).await;
    let made = make_tasks(&ada.api, &page).await;
    assert_eq!(each(&made["tasks"], "title"), ["Order badges @Bo", "Book a room"]);
    assert_eq!((&made["tasks"][0]["assignee"], made["tasks"][1].get("assignee")), (&json!(bo.email), None));
    let again = make_tasks(&ada.api, &page).await;
    assert_eq!((&again["tasks"][1]["id"], again.get("change_id")), (&json!(2), None));
    has(&again["tasks"][0]["warnings"], "has task 1 already");
    assert_eq!(each(&ada.api.get(&format!("/pages/{page}")).await.ok()["tasks"], "title").len(), 2);
    assert_eq!(todos(&bo.api, &format!("page_id={page}&assignee=me")).await[0]["task_id"], 1);

    set_status(&bo.api, 1, "in_progress").await;
    set_status(&bo.api, 1, "done").await;
    assert_eq!(ticks(wiki, &page).await, [true, false, true]);
    assert_eq!(wiki.post("pages/info", json!({ "pageId": page })).await["lastUpdatedById"], *bo_id);
    assert_eq!(bo.api.call("undo", json!({})).await.ok()["task"]["status"], "in_progress");
    assert_eq!(ticks(wiki, &page).await, [false, false, true]);

    let tick = json!({ "page_id": page, "find": "[ ] Order", "content": "[x] Order" });
    ada.api.call("docmost_update_page", tick).await.ok();
    assert_eq!(task(&bo.api, 1).await["status"], "done");
    ada.api.call("undo", json!({})).await.ok();
    assert_eq!((ticks(wiki, &page).await[0], &task(&bo.api, 1).await["status"]), (false, &json!("in_progress")));

    // In DocMost itself the box is reworded, moved down and ticked, all at once.
    bo.wiki.set(&page, notes(&[("b", "Book a room", false, None), ("a", "Lanyards", true, None)])).await;
    becomes(&bo.api, 1, "done").await;
    let last = bo.api.get("/changes?target=task:1").await.ok()["changes"][0].take();
    assert_eq!((&last["actor"], &last["tool"]), (&json!(bo.email), &json!("checkbox")));
    bo.api.call("undo", json!({ "change_id": last["change_id"] })).await.ok();
    assert_eq!(ticks(wiki, &page).await, [false, false]);

    let elsewhere = wiki.add("Archive", notes(&[("z", "Other", true, None)])).await;
    ada.api.call("docmost_move_page", json!({ "page_id": page, "parent_page_id": elsewhere })).await.ok();
    ada.api.call("update_tasks", json!({ "ids": [1, 2], "status": "done" })).await.ok();
    assert_eq!(ticks(wiki, &page).await, [true, true]);
}

async fn ticking_by_id(team: Team) {
    let Team { wiki, ada, bo, .. } = &team;
    let open = |id, text| (id, text, false, None);
    let page = wiki.add("Kickoff", notes(&[open("a", "Call"), open("b", "Call"), open("c", "Pay")])).await;
    let listed = todos(&bo.api, &format!("page_id={page}")).await;
    ada.api.call("create_task", json!({ "todo_id": listed[0]["todo_id"], "private": false })).await.ok();
    wiki.set(&page, notes(&[open("b", "Call"), open("a", "Call Di")])).await;

    let dry_run = format!("/todos/{}?preview=true", listed[0]["todo_id"].as_str().unwrap());
    bo.api.send("PATCH", &dry_run, json!({ "done": true })).await.refused(400, "this route has none");
    assert_eq!(ticks(wiki, &page).await, [false, false]);

    assert_eq!(tick(&bo.api, &listed[0], true).await.ok()["text"], "Call Di");
    assert_eq!(ticks(wiki, &page).await, [false, true]);
    let logged = ada.api.get(&format!("/changes?target=page:{page}")).await.ok()["changes"][0].take();
    assert_eq!(logged["summary"], r#"Updated page "Kickoff": ticked "Call Di""#);
    assert_eq!(task(&ada.api, 1).await["status"], "done");
    assert_eq!(tick(&bo.api, &listed[0], true).await.ok().get("change_id"), None);
    bo.api.call("undo", json!({})).await.ok();
    assert_eq!(ticks(wiki, &page).await, [false, false]);
    assert_eq!(task(&ada.api, 1).await["status"], "todo");

    set_status(&ada.api, 1, "cancelled").await;
    tick(&bo.api, &listed[0], true).await.ok();
    bo.api.call("undo", json!({})).await.ok();
    assert_eq!(task(&ada.api, 1).await["status"], "cancelled");

    let (hers, his) = tokio::join!(tick(&ada.api, &listed[0], true), tick(&bo.api, &listed[1], true));
    assert_ne!(hers.ok()["change_id"], his.ok()["change_id"]);
    assert_eq!(ticks(wiki, &page).await, [true, true]);
    tick(&ada.api, &listed[1], false).await.ok();
    tick(&bo.api, &listed[2], true).await.refused(409, "changed or deleted");
    assert_eq!(ticks(wiki, &page).await, [false, true]);
}

#[tokio::test]
async fn everybody_lists_the_boxes_that_they_may_see_and_their_own_are_in_their_briefing() {
    let Firm { wiki, payroll, ada, bo, cy, service, .. } = &Firm::start().await;
    let (bo_id, cy_id) = (bo.wiki.own("id").await, cy.wiki.own("id").await);
    let (to_bo, to_cy) = (Some((bo_id.as_str(), "Bo")), Some((cy_id.as_str(), "Cy")));
    let content = "## Actions\n\n- [ ] Order badges @Bo @Cy\n  - [ ] Count heads\n- [x] Book a room @Bo";
    let open = ada.api.call("docmost_create_page", json!({ "title": "Kickoff", "content": content })).await.ok();
    let secret = format!("Raise {MARK} ");
    let closed = payroll.add("Pay", notes(&[("a", &secret, false, to_cy), ("b", &secret, false, to_bo)])).await;
    ada.api.call("docmost_update_page", json!({ "page_id": closed, "content": "Indexed" })).await.ok();

    let own = todos(&bo.api, "assignee=me").await;
    assert_eq!(each(&own, "text"), ["Order badges @Bo @Cy"]);
    assert_eq!(own[0]["assignees"], json!([bo.email, cy.email]));
    assert_eq!(
        [&own[0]["section"], &own[0]["title"], &own[0]["url"]],
        [&json!("Actions"), &json!("Kickoff"), &open["url"]]
    );
    assert_eq!(bo.api.get("/briefing").await.ok()["todos"], own);
    assert_eq!(each(&todos(&bo.api, "assignee=none").await, "text"), ["Count heads"]);
    assert_eq!(each(&todos(&bo.api, "status=done").await, "text"), ["Book a room @Bo"]);
    assert_eq!(each(&todos(service, "assignee=Bo&status=all").await, "text").len(), 2);
    assert_eq!(each(&todos(&cy.api, "assignee=Bo").await, "title"), ["Pay", "Kickoff"]);
    assert_eq!(each(&todos(&cy.api, "space_id=payroll").await, "title"), ["Pay", "Pay"]);
    bo.api.get(&format!("/todos?page_id={closed}")).await.refused(403, "forbids");
    bo.api.get("/todos?assignee=Zed").await.refused(400, "nobody is called");

    // The index is a minute behind, and must not be believed.
    wiki.set(open["page_id"].as_str().unwrap(), notes(&[("a", "Order badges ", true, to_bo)])).await;
    payroll.turn_out(&cy.wiki).await;
    assert_eq!(todos(&cy.api, "").await, json!([]));
}

#[tokio::test]
async fn a_long_list_comes_in_parts_with_each_box_once() {
    let wiki = Docmost::stand_in().await;
    let home = wiki.home_in_step().await;
    let daemon = home.serve().await;
    for (page, count) in [50, 1, 120, 29].into_iter().chain([1; 60]).enumerate() {
        let content: String = (0..count).map(|n| format!("- [ ] Item {page}.{n}\n")).collect();
        daemon.call("docmost_create_page", json!({ "title": format!("Page {page}"), "content": content })).await.ok();
    }
    let (mut seen, mut cursor) = (std::collections::HashSet::new(), json!(null));
    loop {
        let mut part = daemon.call("docmost_list_todos", json!({ "cursor": cursor })).await.ok();
        assert!(each(&part["todos"], "todo_id").into_iter().all(|id| seen.insert(id.to_owned())));
        cursor = part["next_cursor"].take();
        if cursor.is_null() {
            break;
        }
    }
    assert_eq!(seen.len(), 260);
}

#[tokio::test]
async fn a_box_from_a_restricted_space_makes_a_private_task_unless_told_otherwise() {
    let Firm { payroll, ada, bo, cy, .. } = &Firm::start().await;
    let page = payroll.add("Pay", notes(&[("a", "Raise", false, None), ("b", "Party", false, None)])).await;
    let listed = todos(&ada.api, &format!("page_id={page}")).await;
    let private = ada.api.call("create_task", json!({ "todo_id": listed[0]["todo_id"] })).await.ok();
    assert_eq!(private["private"], true);
    let open = ada.api.call("create_task", json!({ "todo_id": listed[1]["todo_id"], "private": false })).await.ok();
    bo.api.call("create_task", json!({ "todo_id": listed[0]["todo_id"] })).await.refused(400, "gone or closed to you");
    tick(&bo.api, &listed[0], true).await.refused(400, "gone or closed to you");
    cy.api
        .call("create_task", json!({ "todo_id": listed[0]["todo_id"] }))
        .await
        .refused(409, "a colleague's private task");
    assert_eq!(todos(&cy.api, &format!("page_id={page}")).await[0].get("task_id"), None);

    // Bo can finish the open task, and has no way into the page. Nobody else's account is used for him.
    let id = open["id"].as_i64().unwrap();
    has(&set_status(&bo.api, id, "done").await["warnings"], "cannot write to its page");
    assert_eq!(ticks(payroll, &page).await, [false, false]);
    has(&task(&ada.api, id).await["warnings"], &format!("still empty, as {}", bo.email));
    ada.api.call("docmost_update_page", json!({ "page_id": page, "content": "Later" })).await.ok();
    assert_eq!(task(&ada.api, id).await["status"], "done");
    ada.api
        .call("docmost_update_page", json!({ "page_id": page, "find": "[ ] Party", "content": "[x] Party" }))
        .await
        .ok();
    assert_eq!(task(&ada.api, id).await.get("warnings"), None);
}

#[tokio::test]
async fn a_deleted_box_or_page_leaves_the_task_with_a_note_until_it_is_back() {
    let Team { wiki, ada, .. } = &Team::start().await;
    let both: Boxes<'_> = &[("a", "Order badges", false, None), ("", "Book a room for ten", false, None)];
    let page = wiki.add("Kickoff", notes(both)).await;
    let made = make_tasks(&ada.api, &page).await;
    let note = async |id| task(&ada.api, id).await["warnings"][0].as_str().unwrap_or_default().to_owned();

    // The imported box gets an id and other words at once, and a box that only looks like the deleted one is ticked.
    wiki.set(&page, notes(&[("new", "Book a room for twelve", true, None), ("c", "Order badges again", true, None)]))
        .await;
    becomes(&ada.api, 2, "done").await;
    eventually("a note", async || note(1).await.contains("no longer on its page")).await;
    assert_eq!(task(&ada.api, 1).await["version"], made["tasks"][0]["version"]);
    has(&set_status(&ada.api, 1, "done").await["warnings"], "no longer on its page");

    wiki.set(&page, notes(&both[..1])).await;
    eventually("the box follows", async || ticks(wiki, &page).await == [true] && note(1).await.is_empty()).await;
    wiki.post("pages/delete", json!({ "pageId": page })).await;
    eventually("a note", async || note(1).await.contains("deleted")).await;
    let unlinked = ada.api.call("update_task", json!({ "id": 1, "clear": ["todo_id"] })).await.ok();
    assert_eq!((unlinked.get("todo_id"), unlinked.get("warnings")), (None, None));
}

#[tokio::test]
async fn a_tick_outlasts_an_outage_and_a_restart_and_the_later_act_wins() {
    let Team { wiki, ada, home, service, .. } = Team::start().await;
    let boxes = |first, second| notes(&[("a", "One", first, None), ("b", "Two", second, None)]);
    let page = wiki.add("Kickoff", boxes(false, false)).await;
    make_tasks(&ada.api, &page).await;
    wiki.state().mood = Mood::Down;
    has(&set_status(&ada.api, 1, "done").await["warnings"], "will be tried again");
    set_status(&ada.api, 2, "done").await;
    set_status(&ada.api, 2, "todo").await;
    service.kill().await;

    // By the stand-in's clock, this tick came an hour before the task was reopened.
    wiki.state().mood = Mood::Well;
    wiki.set(&page, boxes(false, true)).await;
    let service = home.serve().await;
    let ada = service.with_token(ada.api.token.as_ref().unwrap());
    eventually("the boxes follow", async || ticks(&wiki, &page).await == [true, false]).await;

    wiki.state().mood = Mood::Down;
    set_status(&ada, 2, "done").await;
    set_status(&ada, 2, "todo").await;
    service.kill().await;
    wiki.state().mood = Mood::Well;
    wiki.state().clock += 7_200_000;
    wiki.set(&page, boxes(true, true)).await;
    let service = home.serve().await;
    let ada = service.with_token(ada.token.as_ref().unwrap());
    becomes(&ada, 2, "done").await;

    let (writes, reads) = {
        let state = wiki.state();
        (state.count("pages/update"), state.count("pages/info"))
    };
    let last_change = ada.get("/changes").await.ok()["changes"][0].take();
    eventually("more looks at the page", async || wiki.state().count("pages/info") > reads + 3).await;
    assert_eq!(wiki.state().count("pages/update"), writes);
    assert_eq!(ada.get("/changes").await.ok()["changes"][0], last_change);
}

#[tokio::test]
async fn a_tick_whose_answer_is_lost_is_made_and_two_people_at_once_make_each_task_once() {
    let wiki = Docmost::stand_in().await;
    let proxy = Proxy::start(&wiki).await;
    let home = wiki.home_in_step().await.with("DOCMOST_BASE_URL", &proxy.url);
    let Team { wiki, ada, bo, .. } = &Team::on(wiki, home).await;
    let page = wiki.add("Kickoff", notes(&[("a", "One", false, None), ("b", "Two", false, None)])).await;
    tokio::join!(make_tasks(&ada.api, &page), make_tasks(&bo.api, &page));
    assert_eq!(each(&ada.api.get("/tasks").await.ok()["tasks"], "title"), ["One", "Two"]);
    for (fault, id, want) in [(Fault::AnswerLost, 1, [true, false]), (Fault::Dropped, 2, [true, true])] {
        proxy.next_write(fault);
        set_status(&ada.api, id, "done").await;
        eventually("the box follows", async || ticks(wiki, &page).await == want).await;
    }
    tokio::join!(set_status(&ada.api, 1, "todo"), set_status(&bo.api, 2, "todo"));
    eventually("both follow", async || ticks(wiki, &page).await == [false, false]).await;

    // A deleted task frees its box, and does not take it back from the next.
    let deleted = ada.api.call("delete_task", json!({ "id": 1 })).await.ok();
    assert_eq!(make_tasks(&bo.api, &page).await["tasks"][0]["id"], 3);
    let back = ada.api.call("undo", json!({ "change_id": deleted["change_id"] })).await.ok()["task"].take();
    assert_eq!(back.get("todo_id"), None);
    has(&back["warnings"], "has another task by now");
}

#[tokio::test]
async fn a_tick_by_id_that_is_sent_again_after_a_fault_is_one_change() {
    let wiki = Docmost::stand_in().await;
    let proxy = Proxy::start(&wiki).await;
    let home = wiki.home_in_step().await.with("DOCMOST_BASE_URL", &proxy.url);
    let Team { wiki, ada, .. } = &Team::on(wiki, home).await;
    let page = wiki.add("Kickoff", notes(&[("a", "One", false, None)])).await;
    let todo = todos(&ada.api, &format!("page_id={page}")).await[0].take();
    for fault in [Fault::AnswerLost, Fault::Dropped] {
        proxy.next_write(fault);
        tick(&ada.api, &todo, true).await;
        tick(&ada.api, &todo, true).await.ok();
        assert_eq!(ticks(wiki, &page).await, [true]);
        ada.api.call("undo", json!({})).await.ok();
        assert_eq!(ticks(wiki, &page).await, [false]);
    }
}

#[tokio::test]
async fn another_item_that_is_written_over_a_box_does_not_get_its_task() {
    let Team { wiki, ada, bo_id, .. } = &Team::start().await;
    let bo = Some((bo_id.as_str(), "Bo"));
    let boxes: Boxes<'_> =
        &[("a", "Call the bank ", false, bo), ("b", "Write the report", false, None), ("", "Pay rent", false, None)];
    let page = wiki.add("Kickoff", notes(boxes)).await;
    make_tasks(&ada.api, &page).await;
    let content = "- [x] Order the pizza @Bo\n- [ ] Finish and send the yearly report\n- [x] Hire a lawyer";
    let replace = json!({ "page_id": page, "section": "Actions", "mode": "replace", "content": content });
    ada.api.call("docmost_update_page", replace).await.ok();
    let task_ids = async || {
        let listed = todos(&ada.api, &format!("page_id={page}&status=all")).await;
        Vec::from_iter(listed.as_array().unwrap().iter().map(|todo| todo["task_id"].as_i64()))
    };
    assert_eq!(task_ids().await, [None, Some(2), None]);
    for id in [1, 3] {
        let task = task(&ada.api, id).await;
        assert_eq!(task["status"], "todo");
        has(&task["warnings"], "no longer on its page");
    }
    ada.api.call("undo", json!({})).await.ok();
    assert_eq!(task_ids().await, [Some(1), Some(2), Some(3)]);
}

#[tokio::test]
async fn boxes_that_read_the_same_keep_their_tasks_when_their_sections_change_places() {
    let Team { wiki, ada, .. } = &Team::start().await;
    for ids in [["a", "b"], ["", ""]] {
        let mut content = vec![];
        for (id, client) in ids.into_iter().zip(["Acme", "Globex"]) {
            let mut section = notes(&[(id, "Send invoice", false, None)])["content"].take();
            section[0]["content"][0]["text"] = json!(client);
            content.extend(section.as_array().unwrap().clone());
        }
        let page = wiki.add("Clients", json!({ "type": "doc", "content": content })).await;
        let acmes = todos(&ada.api, &format!("page_id={page}")).await[0].take();
        let id = ada.api.call("create_task", json!({ "todo_id": acmes["todo_id"] })).await.ok()["id"].as_i64().unwrap();
        let ticked = async || todos(&ada.api, &format!("page_id={page}&status=done")).await;

        for other in ["Globex", "Initech"] {
            let content = format!("## {other}\n\n- [ ] Send invoice\n\n## Acme\n\n- [ ] Send invoice");
            let replace = json!({ "page_id": page, "mode": "replace", "content": content });
            ada.api.call("docmost_update_page", replace).await.ok();
            set_status(&ada.api, id, "done").await;
            assert_eq!(each(&ticked().await, "section"), ["Acme"]);
            set_status(&ada.api, id, "todo").await;
        }
        // An id from before the move may be refused, but never ticks the other box.
        tick(&ada.api, &acmes, true).await;
        assert!(each(&ticked().await, "section").iter().all(|section| *section == "Acme"));
    }
}

#[tokio::test]
async fn a_private_task_is_not_assigned_to_somebody_who_cannot_open_its_page() {
    let Firm { payroll, ada, bo, cy, .. } = &Firm::start().await;
    let (bo_id, cy_id) = (bo.wiki.own("id").await, cy.wiki.own("id").await);
    let boxes: Boxes<'_> = &[("a", MARK, false, Some((&bo_id, "Bo"))), ("b", "Pay", false, Some((&cy_id, "Cy")))];
    let page = payroll.add("Pay", notes(boxes)).await;
    let listed = todos(&ada.api, &format!("page_id={page}")).await;
    let tasks = Vec::from_iter(each(&listed, "todo_id").into_iter().map(|id| json!({ "todo_id": id })));
    let made = ada.api.call("create_tasks", json!({ "tasks": tasks })).await.ok();
    assert_eq!((made["tasks"][0].get("assignee"), &made["tasks"][1]["assignee"]), (None, &json!(cy.email)));
    has(&made, "cannot open its page");
    for path in ["/tasks", "/me/inbox"] {
        assert!(!bo.api.get(path).await.text.contains(MARK));
    }
}

#[tokio::test]
async fn starting_or_cancelling_a_task_outranks_an_earlier_tick() {
    let Team { wiki, ada, home, service, .. } = Team::start().await;
    let boxes = |is_ticked| notes(&[("a", "One", is_ticked, None), ("b", "Two", is_ticked, None)]);
    let page = wiki.add("Kickoff", boxes(false)).await;
    make_tasks(&ada.api, &page).await;
    wiki.state().mood = Mood::Down;
    set_status(&ada.api, 1, "in_progress").await;
    set_status(&ada.api, 2, "cancelled").await;
    service.kill().await;

    // By the stand-in's clock, these ticks came an hour earlier.
    wiki.state().mood = Mood::Well;
    wiki.set(&page, boxes(true)).await;
    let service = home.serve().await;
    let ada = service.with_token(ada.api.token.as_ref().unwrap());
    eventually("the first box follows", async || ticks(&wiki, &page).await == [false, true]).await;
    let reads = wiki.state().count("pages/info");
    eventually("more looks at the page", async || wiki.state().count("pages/info") > reads + 3).await;
    assert_eq!([&task(&ada, 1).await["status"], &task(&ada, 2).await["status"]], ["in_progress", "cancelled"]);
}
