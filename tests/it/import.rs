//! Importing tasks.

use serde_json::{Value, json};

use crate::support::{Api, Daemon, Home, Reply, each, has};

async fn import(api: &Api, query: &str, file: impl AsRef<[u8]>) -> Reply {
    Reply::to(api.request(&format!("POST /api/v1/tasks/import?{query}")).body(file.as_ref().to_vec())).await
}

async fn preview(api: &Api, file: impl AsRef<[u8]>) -> Value {
    import(api, "preview=true", file).await.ok()
}

async fn team() -> (Home, Daemon, Api, Api) {
    let home = Home::new().await.with("ALMANAC_TOKEN", "owner-token-0123456789");
    let daemon = home.serve().await;
    let ada = home.person(&daemon, "ada@example.org", &["--name", "Ada Byron"]).await;
    let bo = home.person(&daemon, "bo@example.org", &["--name", "Bo Chen"]).await;
    (home, daemon, ada, bo)
}

const SHEET: &str = "Task,Owner,Due,Status,Priority,Notes,Cost\n\
                     Order badges,Bo,2027-03-04,In progress,High,\"Two lines,\nwith a comma\",12\n\
                     Café für Gäste,,2027-01-25,Done,low,,\n\
                     Call back,ada@example.org,,,,,\n\
                     Call back,ada@example.org,,,,,\n";

#[tokio::test]
async fn a_sheet_is_previewed_imported_once_and_undone_as_one() {
    let (_home, _daemon, ada, bo) = team().await;
    let shown = preview(&ada, SHEET).await;
    assert_eq!(
        each(&shown["columns"], "field"),
        ["title", "assignee", "due", "status", "priority", "description", "none"]
    );
    has(&shown["warnings"], "left out: \\\"Cost\\\"");
    assert_eq!((&shown["added"], &ada.get("/changes?target=task").await.ok()["changes"]), (&json!(4), &json!([])));

    let (first, second) =
        tokio::join!(import(&ada, "columns=Cost=description", SHEET), import(&ada, "columns=Cost=description", SHEET));
    let (first, second) = (first.ok(), second.ok());
    assert_eq!(first["added"].as_i64().unwrap() + second["added"].as_i64().unwrap(), 4);
    let task = bo.get("/tasks/1").await.ok();
    let fields = ["assignee", "due", "status", "priority", "description"].map(|name| task[name].as_str().unwrap());
    assert_eq!(fields, ["bo@example.org", "2027-03-04", "in_progress", "high", "Two lines,\nwith a comma\n\nCost: 12"]);
    assert_eq!(each(&bo.get("/me/inbox").await.ok()["items"], "kind"), ["assigned"]);

    let grown = SHEET.replace("In progress", "Done") + "New,,,,,,\n";
    let again = import(&bo, "", grown).await.ok();
    assert_eq!((&again["added"], &again["skipped"]), (&json!(1), &json!(4)));
    ada.call("undo", json!({})).await.ok();
    assert_eq!(each(&ada.get("/tasks").await.ok()["tasks"], "title"), ["New"]);
}

#[tokio::test]
async fn a_sheet_as_people_save_it_gives_the_same_tasks() {
    let (_home, _daemon, ada, _) = team().await;
    let want = preview(&ada, SHEET).await["tasks"].take();
    let separated = |by: &str| {
        SHEET.replace(",\n", "¶").replace(',', by).replace("lines¶", "lines,\n").replace('¶', &format!("{by}\n"))
    };
    let dated = |first, second| SHEET.replace("2027-03-04", first).replace("2027-01-25", second);
    for file in [
        separated(";"),
        format!("sep=\t\n{}", separated("\t")),
        format!("\u{feff}{}", SHEET.replace('\n', "\r\n")),
        format!("Tasks,,,\nAs of Monday\n\n,,,\n{}\n,,,,\n", SHEET.replace("\nCall", "\n\n,,\nCall")),
        SHEET
            .replace("Task,Owner,Due,", " TASK NAME , assigned_to ,Due Date (DD/MM),")
            .replace("In progress", "IN_PROGRESS"),
        format!("{}-----\nTotal,,,,,,12\n", SHEET.replace(",High,", ",2.0,")),
        dated("04/03/2027", "25/01/2027"),
        dated("3/4/27", "1/25/27"),
        dated("4.3.2027", "25.01.27"),
        dated("04-Mar-27", "25 January 2027"),
        dated("\"Mar 4, 2027\"", "\"Monday, January 25, 2027\""),
        dated("2027-03-04 00:00:00", "2027/01/25"),
        dated("04/Mar/27 12:00 AM", "25-Jan-2027"),
        dated("1 Mar 2027 → 4 Mar 2027", "25 Jan 27"),
        dated("46450", "46412"),
        dated("04/03", "25/01"),
    ] {
        assert_eq!(preview(&ada, &file).await["tasks"], want, "{file}");
    }
    let wide: Vec<u8> = "\u{feff}".encode_utf16().chain(SHEET.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    assert_eq!(preview(&ada, wide).await["tasks"], want);
}

#[tokio::test]
async fn every_bad_row_is_reported_at_once_and_no_date_is_guessed() {
    let (home, _daemon, ada, _) = team().await;
    let bad = "Title,Due,Who,Priority\nFine,,,\n\nLate,31/02/2027,Zed,\n,2027-01-01,,\nOdd,,,soonish\nToo,many,cells,in,here\n";
    let refused = import(&ada, "", bad).await.refused(400, "5 problems");
    for part in [
        "row 4: \\\"31/02/2027\\\" is not a date",
        "row 4: `assignee`",
        "row 5: `title`",
        "row 6: \\\"soonish",
        "row 7: it has more",
    ] {
        has(&refused.text, part);
    }
    assert_eq!(preview(&ada, bad).await["problems"].as_array().unwrap().len(), 5);

    let unsettled = "Title,Due\nA,03/04/2027\nB,05/05/2027";
    import(&ada, "", unsettled).await.refused(400, "row 2: \"03/04/2027\" is ambiguous");
    import(&ada, "", format!("{unsettled}\nC,13/01/2027\nD,01/13/2027")).await.refused(400, "the file has both");
    for (file, cause) in [
        (&b""[..], "empty"),
        (b"Title,Due\n", "no task under them"),
        (b"a,b\n1,2", "no column is headed Title"),
        (b"Title\nCaf\xe9", "CSV UTF-8"),
        (b"Title,Notes\n\"Open,x\nNext,y\n", "never closed"),
        (b"Title,Notes\nA,\"open\nB,x\nC,\"shut\"\n", "row 2: a quote is opened"),
        (b"Title,Done\nA,WAHR\n", "use yes, no or a date"),
        (b"PK\x03\x04", "workbook"),
        (b"{\"tasks\": [", "not valid JSON"),
        (b"BEGIN:VCALENDAR\nBEGIN:VTODO\nSUMMARY:Cut\nEND:VTODO\n", "cut off"),
    ] {
        import(&ada, "", file).await.refused(400, cause);
    }
    assert_eq!(ada.get("/tasks").await.ok()["tasks"], json!([]));

    let past = preview(&ada, "Title,Due\nReport,Dec 14").await;
    assert_eq!(past["tasks"][0]["due"], "2026-12-14");
    has(&past["warnings"], "row 2, \\\"Dec 14\\\" is Mon 14 Dec 2026");

    let home = home.with_file("list.csv", unsettled);
    has(home.fail(&["import-tasks", "list.csv", "--preview"]).await, "is ambiguous");
    let done = home.json(&["import-tasks", "list.csv", "--date-order", "mdy", "--person", "ada@example.org"]).await;
    assert_eq!(each(&done["tasks"], "due"), ["2027-03-04", "2027-05-05"]);
    assert_eq!(ada.get("/tasks/1").await.ok()["created_by"], "ada@example.org");
}

#[tokio::test]
async fn a_task_with_a_cell_that_could_head_titles_is_not_taken_for_the_headings() {
    let (_home, _daemon, ada, _) = team().await;
    let foreign = "Aufgabe;Stand\nA;To do\nB;Done\nC;Blocked";
    for file in [
        foreign,
        "A,To do\nB,In progress",
        "Aufgabe,Due,Area\nA,2027-03-14,Content\nB,2027-03-15,Home",
        "Zusammenfassung,Typ\nA,Task\nB,Task\nC,Bug\nD,Task",
    ] {
        import(&ada, "", file).await.refused(400, "no column is headed Title");
    }
    for (file, query, titles) in [
        (foreign, "columns=Aufgabe=title", &["A", "B", "C"][..]),
        ("To do,Due\nReview,\nB,\nTo do,Due\nC,", "", &["Review", "B", "C"]),
        ("Task\nReview", "", &["Review"]),
        ("Project,Apollo\nTask,Cost\nA,1", "", &["A"]),
        ("Project,Apollo,Owner,Ada\nTask,Cost\nA,1", "columns=Task=title", &["A"]),
    ] {
        let read = import(&ada, &format!("preview=true&{query}"), file).await.ok();
        assert_eq!(each(&read["tasks"], "title"), titles, "{file}");
    }
}

#[tokio::test]
async fn the_columns_of_other_trackers_are_read_as_they_are_meant() {
    let (_home, _daemon, ada, _) = team().await;
    let ending =
        "BEGIN:VCALENDAR\nBEGIN:VTODO\nSUMMARY:A\nDUE:20270104\nRRULE:FREQ=DAILY;COUNT=5\nEND:VTODO\nEND:VCALENDAR";
    for (file, field, want, warning) in [
        ("Task,Status,Completed\nA,Cancelled,2026-12-01\nB,Doing,TRUE", "status", "cancelled done", "row 3"),
        (
            "Card Name,Archived,Due Complete\nA,false,false\nB,true,true\nC,true,false",
            "status",
            "todo done cancelled",
            "",
        ),
        ("Summary,Status Category,Resolution\nA,Done,Won't Do\nB,Done,Fixed", "status", "cancelled done", ""),
        ("Task,% Complete\nA,100%\nB,50%\nC,1.000\nD,0.000", "status", "done todo done todo", ""),
        ("Task,Priority\nA,P0\nB,P1\nC,P2", "priority", "urgent high medium", ""),
        ("Task,Priority\nA,P1\nB,P2", "priority", "urgent high", ""),
        ("Task,Project\nA,Ops (https://example.org/Ops-1)", "area", "Ops", ""),
        ("Task,Notes,Notes\nA,one,two", "description", "one\n\ntwo", ""),
        ("Task,Due\nA,15/Jan/27 9:15 AM", "due", "2027-01-15T09:15:00+01:00", ""),
        ("Task,Due\nA,26-12-31", "due", "2031-12-26", "taken to stand last"),
        ("Buy milk\nTask\nFix the roof", "title", "Fix the roof", "above the headings is left out: row 1"),
        (ending, "description", "Repeats: FREQ=DAILY;COUNT=5", "do not repeat here"),
    ] {
        let shown = preview(&ada, file).await;
        assert_eq!((each(&shown["tasks"], field).join(" "), shown.get("problems")), (want.to_owned(), None), "{file}");
        assert_eq!(shown.get("warnings").is_none(), warning.is_empty(), "{shown}");
        has(&shown["warnings"], warning);
    }
}

#[tokio::test]
async fn todoists_export_keeps_its_sections_subtasks_notes_and_rules() {
    let (_home, _daemon, ada, _) = team().await;
    let file = "TYPE,CONTENT,DESCRIPTION,PRIORITY,INDENT,AUTHOR,RESPONSIBLE,DATE,DATE_LANG,TIMEZONE,DEADLINE\n\
                meta,view_style=list,,,,,,,,,\n\
                section,Launch,,,,,,,,,\n\
                task,Write the post,Short,1,1,Ada (1),Bo (2),Jan 5 2027 9:00,en,America/New_York,2027-01-09\n\
                note,Ask legal,,,,Bo (2),,,,,\n\
                ,,,,,,,,,,\n\
                task,Draft,,4,2,Ada (1),,,en,,\n\
                task,Outline,,4,3,Ada (1),,,en,,\n\
                task,Water plants,,3,1,Ada (1),,every! monday at 9am,en,Europe/Berlin,\n";
    let report = import(&ada, "", file).await.ok();
    has(&report["warnings"], "one level deep");
    let post = ada.get("/tasks/1").await.ok();
    let fields = ["area", "priority", "assignee", "due", "description"].map(|name| post[name].as_str().unwrap());
    assert_eq!(
        fields,
        ["Launch", "urgent", "bo@example.org", "2027-01-05T15:00:00+01:00", "Short\n\nDeadline: 2027-01-09"]
    );
    assert_eq!(
        (each(&post["subtasks"], "title"), each(&post["comments"], "text")),
        (vec!["Draft", "Outline"], vec!["Bo: Ask legal"])
    );
    let habit = ada.get("/tasks/4").await.ok();
    assert_eq!((&habit["due"], &habit["repeat"]), (&json!("2026-12-28T09:00:00+01:00"), &json!("every monday")));
    assert_eq!(import(&ada, "", file).await.ok()["skipped"], 4);
}

#[tokio::test]
async fn to_dos_keep_their_times_states_and_parents() {
    let (_home, _daemon, ada, _) = team().await;
    let todos = [
        "UID:step|SUMMARY:Step|RELATED-TO:top|STATUS:COMPLETED|COMPLETED:20261201T100000Z|DUE;VALUE=DATE:20261202",
        "UID:top|SUMMARY:Top\\, really|PRIORITY:2|CATEGORIES:Home,Other|DUE;TZID=America/New_York:20270105T090000|\
         BEGIN:VALARM|TRIGGER;RELATED=END:-PT1H|END:VALARM",
        "UID:habit|SUMMARY:Habit|DTSTART;VALUE=DATE:20270104|RRULE:FREQ=WEEKLY|CLASS:PRIVATE",
    ];
    let file = todos.map(|todo| format!("BEGIN:VTODO|{todo}|END:VTODO|")).concat();
    let file = format!("BEGIN:VCALENDAR|{file}END:VCALENDAR|").replace('|', "\r\n");
    let change_id = import(&ada, "", &file).await.ok()["change_id"].take();
    let undone = ada.call("undo", json!({ "change_id": change_id })).await.ok();
    ada.call("undo", json!({ "change_id": undone["tasks"][0]["change_id"] })).await.ok();
    let top = ada.get("/tasks/2").await.ok();
    let fields = ["title", "priority", "area", "due", "remind_at"].map(|name| top[name].as_str().unwrap());
    assert_eq!(fields, ["Top, really", "high", "Home", "2027-01-05T15:00:00+01:00", "2027-01-05T14:00:00+01:00"]);
    assert_eq!(top["subtasks"][0]["completed_at"], "2026-12-01T11:00:00+01:00");
    let habit = ada.get("/tasks/3").await.ok();
    assert_eq!((&habit["due"], &habit["private"]), (&json!("2027-01-04"), &json!(true)));
    assert_eq!(import(&ada, "", file.replace("SUMMARY:Habit", "SUMMARY:Renamed")).await.ok()["added"], 0);
}

#[tokio::test]
async fn our_own_export_reads_back_whole_and_adds_nothing_where_it_came_from() {
    let (_home, old, ada, bo) = team().await;
    let first = json!({ "title": "Move", "due": "2027-02-01 9am", "remind_at": "1 hour before", "assignee": "Bo", "area": "Ops" });
    ada.call("create_tasks", json!({ "tasks": [first, { "title": "Run", "repeat": "daily" }] })).await.ok();
    bo.call("create_task", json!({ "title": "Pack", "parent_id": 1, "description": "Boxes", "priority": "low" }))
        .await
        .ok();
    bo.call("update_task", json!({ "id": 1, "comment": "On it", "status": "in_progress" })).await.ok();
    ada.call("update_tasks", json!({ "ids": [2, 3], "status": "done" })).await.ok();
    let file = old.get("/tasks.json").await.text;
    assert_eq!(import(&ada, "", &file).await.ok()["skipped"], 3);
    assert_eq!(import(&ada, "", ada.get("/tasks.ics?todos=true&all=true").await.text).await.ok()["added"], 0);

    let (_home, new, ..) = team().await;
    import(&new, "", &file).await.ok();
    let lasting = |file: &str| {
        let mut tasks = serde_json::from_str::<Value>(file).unwrap()["tasks"].take();
        for task in tasks.as_array_mut().unwrap() {
            task["parent_id"] = task["parent_id"].is_number().into();
            task.as_object_mut().unwrap().retain(|name, _| !["id", "updated_at", "version"].contains(&name.as_str()));
        }
        tasks
    };
    assert_eq!(lasting(&new.get("/tasks.json").await.text), lasting(&file));
}

#[tokio::test]
async fn a_large_import_is_one_change_with_short_results_and_a_larger_one_is_refused() {
    let (_home, _daemon, ada, bo) = team().await;
    let file =
        |count| (0..count).fold("Title,Owner\n".to_owned(), |file, number| file + &format!("Task {number},Bo\n"));
    import(&ada, "", file(20_001)).await.refused(413, "an import takes 20000");
    let report = import(&ada, "", file(1500)).await.ok();
    assert_eq!(report["tasks"].as_array().unwrap().len(), 100);
    assert_eq!(each(&bo.get("/me/inbox").await.ok()["items"], "summary"), ["Ada Byron assigned you 1500 tasks"]);
    let changes = async |id| bo.get(&format!("/changes?target=task:{id}")).await.ok()["changes"].take();
    assert_eq!((&changes(1400).await[0]["change_id"], changes(1501).await), (&report["change_id"], json!([])));
    assert!(ada.call("undo", json!({ "preview": true })).await.text.len() < 40_000);
    has(&ada.call("undo", json!({})).await.ok()["warnings"], "it undid 1500 tasks");
    assert_eq!(ada.get("/tasks").await.ok()["tasks"], json!([]));
}
