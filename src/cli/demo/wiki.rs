//! The demo's sample wiki.

use serde_json::{Value, json};

use crate::{
    config::Docmost,
    docmost::sample::{MEMBERS, Member},
    error::{Error, Result},
    time::{self, DAY},
    wiki::doc,
};

const NOTICE: &str = "> [!NOTE]\n> Sample data from Almanac's demo. None of it is true of your team.\n\n";

/// The title, the number of the parent, days since it was written, and the Markdown. Newest first.
/// In it, `@lead` mentions the sample person whose email starts so.
const PAGES: [(&str, Option<usize>, i64, &str); 6] = [
    (
        "Roadmap planning",
        None,
        1,
        "## Goals\n\n1. Halve the time to a first answer.\n2. Ship calendar sharing.\n3. Retire the old importer.\n\n\
         ## How we decide\n\nEach goal has one owner and one figure that shows whether it was met.\n\n\
         ## Actions\n\n- [x] @lead Book the board room\n- [ ] @lead Share the three goals with the company\n\
         - [ ] @designer Sketch the screen for calendar sharing\n- [ ] @engineer List who still uses the old importer",
    ),
    (
        "Release train",
        Some(5),
        2,
        "## Schedule\n\nWe deploy once a week, at 15:00. The code freeze begins two days before.\n\n\
         ## Rolling back\n\nRun `deploy rollback`, then say so in the incident channel.",
    ),
    (
        "Database outage runbook",
        Some(5),
        4,
        "## First steps\n\n1. Check whether the replica has taken over.\n2. Page whoever is on call.\n\n\
         ## Error codes\n\n| code | meaning |\n| --- | --- |\n| E4012 | the disk is full |\n| E4013 | too many connections |",
    ),
    (
        "Annual leave",
        Some(4),
        20,
        "Everybody has 28 days of paid leave a year. Up to five unused days carry over, and expire on 31 March.",
    ),
    ("Handbook", None, 60, "How we work. Expenses under 100 euros need no approval; keep the receipt."),
    ("Operations", None, 90, "Runbooks and release rules. The on-call shift changes on Monday at 10:00."),
];

fn with_mentions(markdown: &str) -> String {
    let mut markdown = markdown.to_owned();
    for Member { id, name, email } in MEMBERS {
        let handle = email.split('@').next().unwrap_or_default();
        markdown = markdown.replace(&format!("@{handle}"), &format!("[@{name}](#user={id} \"mention:{id}\")"));
    }
    markdown
}

pub fn settings() -> Result<Docmost> {
    let id = |number: usize| uuid::Uuid::from_u64_pair(0, number as u64 + 1).to_string();
    let space = json!({ "id": id(PAGES.len()), "name": "Sample data", "slug": "sample" });
    let mut pages: Vec<Value> = vec![];
    for (number, (title, parent, age, markdown)) in PAGES.into_iter().enumerate() {
        let written_at = format!("{:.3}", time::timestamp(time::now_millis() / 1000 - age * DAY));
        pages.push(json!({
            "id": id(number),
            "slugId": format!("sample{number}"),
            "title": format!("{title} (sample)"),
            "content": doc::new_page(&format!("{NOTICE}{}", with_mentions(markdown)))?,
            "space": space,
            "parentPageId": parent.map(id),
            "hasChildren": PAGES.iter().any(|page| page.1 == Some(number)),
            "createdAt": written_at,
            "updatedAt": written_at,
            "lastUpdatedBy": { "name": "Sample data" },
        }));
    }
    // No request goes there, and the name can never be registered.
    let base_url = serde_json::from_value(json!("https://sample-wiki.invalid")).map_err(Error::internal)?;
    Ok(Docmost { base_url: Some(base_url), sample: Some(pages.into()), ..Docmost::default() })
}
