//! Three people with a wiki, calendars and tasks, where each private thing holds a secret of its own.

use serde_json::{Value, json};

use super::{
    Api, Daemon, Home, day,
    docmost::{Docmost, paragraph},
    eventually, ics,
    model::{Model, Provider},
    site::Site,
};

/// Starts every secret. A letter follows that says who may know it: `A` for Ada alone, and `C` for Ada and Cy.
pub const MARK: &str = "Zq7";

pub struct Colleague {
    pub api: Api,
    pub email: String,
    pub wiki: Docmost,
}

pub struct Firm {
    pub home: Home,
    pub service: Daemon,
    pub model: Model,
    pub wiki: Docmost,
    /// A space of Ada's and Cy's.
    pub payroll: Docmost,
    pub ada: Colleague,
    pub bo: Colleague,
    pub cy: Colleague,
    /// The ids of a page in Payroll, of its file, and of a page that all can read.
    pub salaries: String,
    pub file: Value,
    pub notes: String,
}

impl Firm {
    /// Its tasks are 1, Ada's private one; 2, hers with Cy; 3, her open one; 4, Bo's; and 5, from Bo for her.
    pub async fn start() -> Self {
        let (wiki, site, model) =
            (Docmost::stand_in().await, Site::start().await, Model::start(Provider::Anthropic).await);
        let tomorrow = day(1).strftime("%Y%m%d");
        let home = model
            .configure(wiki.home_in_step().await)
            .with_events(&[&format!("UID:all-hands|SUMMARY:All hands|DTSTART:{tomorrow}T090000Z|DURATION:PT1H")])
            .with("ALMANAC_TOKEN", "owner-token-0123456789")
            .with("ALMANAC_CALENDAR__PRIVATE_NETWORKS", "[\"127.0.0.0/8\"]")
            .with("ALMANAC_LIMITS__CHATS_PER_MINUTE", 0)
            .with("ALMANAC_LIMITS__TOKEN_REQUESTS_PER_MINUTE", 0);
        let service = home.serve().await;
        let (ada, bo, cy) = (wiki.member("Ada").await, wiki.member("Bo").await, wiki.member("Cy").await);
        let space = ada.post("spaces/create", json!({ "name": "Payroll", "slug": "payroll" })).await;
        let mut payroll = ada.clone();
        payroll.space = space["id"].as_str().unwrap().to_owned();
        payroll.let_in(&cy).await;

        let salaries = payroll.add(&format!("Salaries {MARK}Ctitle"), paragraph(&format!("Pay is {MARK}Cpage."))).await;
        payroll.comment(&salaries, &format!("A raise of {MARK}Ccomment")).await;
        payroll.upload(&salaries, "bonus.txt", format!("The bonus is {MARK}Cfile").into()).await;
        let notes = bo.add("Kickoff notes", paragraph("Order badges. See https://vendor.example/badges")).await;

        let hire = async |wiki: Docmost| Colleague {
            api: home.member(&service, &wiki).await,
            email: wiki.own("email").await,
            wiki,
        };
        let (ada, bo, cy) = (hire(ada).await, hire(bo).await, hire(cy).await);
        let file = ada.api.get(&format!("/pages/{salaries}")).await.ok()["attachments"][0]["attachment_id"].take();
        let visit = format!(
            "UID:visit|SUMMARY:Clinic {MARK}Aevent|DESCRIPTION:{MARK}Anotes|DTSTART:{tomorrow}T130000Z|DURATION:PT1H"
        );
        ada.api
            .send(
                "POST",
                "/me/calendars",
                json!({ "name": format!("{MARK}Afeed"), "url": site.put("/a.ics", ics(&[&visit])) }),
            )
            .await
            .ok();
        for (who, task) in [
            (
                &ada,
                json!({ "title": format!("Resign {MARK}Atask"), "area": format!("{MARK}Aarea"), "private": true, "due": "today" }),
            ),
            (&cy, json!({ "title": format!("Review {MARK}Ctask"), "private": true, "assignee": ada.email })),
            (&ada, json!({ "title": "Write the report", "area": "Reports" })),
            (&bo, json!({ "title": "Fix the printer" })),
            (&bo, json!({ "title": "Sign the lease", "assignee": ada.email })),
        ] {
            who.api.call("create_task", task).await.ok();
        }
        eventually("the index is built", async || {
            ada.api.get("/search/pages?query=pay").await.ok()["warnings"].is_null()
        })
        .await;
        Self { home, service, model, wiki, payroll, ada, bo, cy, salaries, file, notes }
    }

    /// Ada asks, under `careful`.
    pub async fn ask(&self, message: &str) -> Value {
        self.ada.api.send("POST", "/chat", json!({ "message": message, "approval": "careful" })).await.ok()
    }

    /// She names no `approval` again, since the turn keeps its own.
    pub async fn decide(&self, paused: &Value, approve: bool) -> Value {
        let decision = json!({ "conversation_id": paused["conversation_id"], "approve": approve });
        self.ada.api.send("POST", "/chat", decision).await.ok()
    }
}
