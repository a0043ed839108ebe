//! Public test data, which stays outside the project in `../shared`.

use std::path::PathBuf;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::{
    support::{
        Home, Reply,
        docmost::{self, Docmost, paragraph},
        each,
        site::Site,
    },
    wiki::{check_round_trip, wait_for_index},
};

fn shared(path: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path)
}

fn json_file(path: PathBuf) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn json_lines(path: PathBuf) -> Vec<Value> {
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn the_daemons_stored_answers_equal_inspects() {
    let files = ["ics", "html"]
        .into_iter()
        .flat_map(|folder| std::fs::read_dir(shared(folder)).unwrap())
        .map(|entry| entry.unwrap().path());
    let files: Vec<PathBuf> = files.filter(|path| path.extension().unwrap() != "json").collect();
    let mut settings = String::new();
    for (number, file) in files.iter().enumerate() {
        // A host each, so that none waits for the rate limit.
        settings += &format!(
            "[[feeds]]\nname = '{number}'\nurl = '{}'\n",
            Site::start().await.put("/feed", std::fs::read(file).unwrap())
        );
    }
    let home = Home::new().await.with_file("config.toml", settings);
    home.run(&["refresh-feeds"]).await;
    let daemon = home.serve().await;
    for (number, file) in files.iter().enumerate() {
        let case = json_file(file.with_extension("json"));
        let [from, to, zone] = ["from", "to", "timezone"].map(|name| case[name].as_str().unwrap());
        let inspected =
            home.json(&["inspect", &number.to_string(), "--from", from, "--to", to, "--timezone", zone]).await;
        let stored = crate::calendar::all_pages(
            &daemon,
            &format!("feed={number}&from={from}&to={to}&timezone={zone}&limit=200"),
        )
        .await;
        assert!(
            stored.len() == case["occurrences"].as_array().unwrap().len() && inspected["events"] == json!(stored),
            "{file:?}"
        );
    }
    assert!(files.len() > 100);
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn the_stand_in_fails_as_the_recordings_do() {
    let wiki = Docmost::stand_in().await;
    let mut checked = 0;
    for exchange in json_lines(shared("docmost/exchanges.jsonl"))
        .iter()
        .filter(|exchange| exchange["status"] != 200 && exchange["path"] != "/api/users/me")
    {
        let request = crate::support::client().request(
            exchange["method"].as_str().unwrap().parse().unwrap(),
            format!("{}{}", wiki.url, exchange["path"].as_str().unwrap()),
        );
        let reply = Reply::to(
            request.bearer_auth(if exchange["case"] == "no token" { "" } else { &wiki.token }).json(&exchange["body"]),
        )
        .await;
        assert_eq!(
            (json!(reply.status), &reply.body["message"]),
            (exchange["status"].clone(), &exchange["reply"]["message"])
        );
        checked += 1;
    }
    assert!(checked >= 8);
}

async fn every_kind_of_node_survives(wiki: Docmost) {
    let home = wiki.home().await;
    let words = [
        "Tuesdays",
        "discussed",
        "Centred",
        "Owner",
        "outer",
        "amber",
        "slow",
        "merged",
        "freeze",
        "hidden",
        "shared text",
        "A note",
    ];
    check_round_trip(&wiki, &home.serve().await, json_file(shared("docmost/every-node.json")), &words).await;
}

/// `QUESTIONS` can name another folder of `LANGUAGE.jsonl` files.
async fn questions_find_their_pages(new_wiki: impl AsyncFn() -> Docmost) {
    let folder = std::env::var_os("QUESTIONS").map_or_else(|| shared("wiki-questions"), PathBuf::from);
    let mut misses = vec![];
    let files: Vec<PathBuf> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty(), "the folder has no questions");
    for file in files {
        let wiki = new_wiki().await;
        let pages = json_lines(file.clone());
        let language = file.file_stem().unwrap().to_str().unwrap();
        let mut questions = vec![];
        for page in &pages {
            let body = json!({ "spaceId": wiki.space, "title": page["title"], "format": "json", "content": paragraph(page["content"].as_str().unwrap()) });
            let id = wiki.post("pages/create", body).await["id"].take();
            questions.extend(page["questions"].as_array().unwrap().iter().map(|question| (question, id.clone())));
        }
        assert!(!questions.is_empty(), "{file:?} has no questions");
        let home = wiki.home().await;
        let daemon = home.serve().await;
        wait_for_index(&daemon).await;
        let is_found = async |(question, id): &(&Value, Value)| {
            let found = daemon
                .call("docmost_search", json!({ "query": question, "space_id": wiki.space, "limit": 5 }))
                .await
                .ok();
            each(&found["results"], "page_id").contains(&id.as_str().unwrap())
        };
        let found: Vec<bool> = stream::iter(&questions).map(is_found).buffer_unordered(4).collect().await;
        let share = 100.0 * found.iter().filter(|found| **found).count() as f64 / found.len() as f64;
        println!("{language}: {share:.2}% of {} questions", found.len());
        let floor = [("en", 99.0), ("de", 97.0), ("zh", 98.0)]
            .into_iter()
            .find(|floor| floor.0 == language)
            .map_or(95.0, |floor| floor.1);
        misses.extend((share < floor).then(|| format!("{language}: {share:.2}%")));
    }
    assert_eq!(misses, [""; 0]);
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn every_kind_of_node_survives_in_the_stand_in() {
    every_kind_of_node_survives(Docmost::stand_in().await).await;
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn questions_find_their_pages_in_the_stand_in() {
    questions_find_their_pages(Docmost::stand_in).await;
}

mod real {
    use super::docmost::Docmost;

    #[tokio::test]
    #[ignore = "needs ../shared and a real DocMost"]
    async fn every_kind_of_node_survives() {
        super::every_kind_of_node_survives(Docmost::real().await).await;
    }

    #[tokio::test]
    #[ignore = "needs ../shared and a real DocMost"]
    async fn questions_find_their_pages() {
        super::questions_find_their_pages(Docmost::real).await;
    }
}
