//! A test's own way into a DocMost: the stand-in, or a real one.

mod around;
mod server;

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{Router, body::Bytes, http::request::Parts};
use serde_json::{Value, json};
pub use server::{Mood, State};
use tokio::sync::OnceCell;

use super::{Home, Reply};

pub const EMAIL: &str = "bot@example.org";
pub const PASSWORD: &str = "correct-horse-1";
pub const SPACE: &str = "00000000-0000-4000-8000-00000000aaaa";

/// Runs each case against the stand-in, and as `real::…` against a DocMost named by `TEST_DOCMOST_*`.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        mod stand_in {$(
            #[tokio::test]
            async fn $case() {
                let wiki = super::Docmost::stand_in().await;
                let home = wiki.home_in_step().await;
                super::$case(&wiki, &home.serve().await).await;
            }
        )*}
        mod real {$(
            #[tokio::test]
            #[ignore = "needs a real DocMost"]
            async fn $case() {
                let wiki = super::Docmost::real().await;
                let home = wiki.home_in_step().await;
                super::$case(&wiki, &home.serve().await).await;
            }
        )*}
    };
}
pub(crate) use cases;

/// One account in one space.
#[derive(Clone)]
pub struct Docmost {
    pub url: String,
    pub token: String,
    pub space: String,
    client: reqwest::Client,
    state: Option<Arc<Mutex<State>>>,
}

async fn login(url: &str, email: &str, password: &str) -> String {
    let response = super::client()
        .post(format!("{url}/api/auth/login"))
        .json(&json!({ "email": email, "password": password }))
        .send()
        .await
        .unwrap();
    response.cookies().find(|cookie| cookie.name() == "authToken").unwrap().value().to_owned()
}

impl Docmost {
    pub async fn stand_in() -> Self {
        Self::stand_in_with(Router::new()).await
    }

    pub async fn stand_in_with(more: Router) -> Self {
        let state = Arc::new(Mutex::new(State::new()));
        let own = state.clone();
        let answer = async move |request: Parts, bytes: Bytes| {
            let response = own.lock().unwrap().answer(&request, &bytes);
            if request.uri.path() == "/api/pages/update"
                && matches!(own.lock().unwrap().mood, Mood::Silent | Mood::Stuck)
            {
                std::future::pending::<()>().await;
            }
            response
        };
        let url = super::serve(more.fallback(answer)).await;
        Self {
            token: login(&url, EMAIL, PASSWORD).await,
            url,
            space: SPACE.to_owned(),
            client: super::client(),
            state: Some(state),
        }
    }

    /// A new space in the DocMost that `TEST_DOCMOST_URL`, `_EMAIL` and `_PASSWORD` name.
    pub async fn real() -> Self {
        static TOKEN: OnceCell<String> = OnceCell::const_new();
        let [url, email, password] = ["URL", "EMAIL", "PASSWORD"]
            .map(|name| std::env::var(format!("TEST_DOCMOST_{name}")).expect("TEST_DOCMOST_* is set"));
        let token = TOKEN.get_or_init(|| login(&url, &email, &password)).await.clone();
        Self { url, token, space: String::new(), client: super::client(), state: None }.in_new_space().await
    }

    /// The same account, in a new space that only it is in.
    pub async fn in_new_space(&self) -> Self {
        let name = format!("test{}", &uuid::Uuid::new_v4().simple().to_string()[..12]);
        let space = self.post("spaces/create", json!({ "name": name, "slug": name })).await;
        Self { space: space["id"].as_str().unwrap().to_owned(), ..self.clone() }
    }

    /// A new member of the workspace, who has [`PASSWORD`] and is in this space.
    pub async fn member(&self, name: &str) -> Self {
        let unique = &uuid::Uuid::new_v4().simple().to_string()[..8];
        let email = format!("{}.{unique}@example.org", name.to_lowercase().replace(' ', "."));
        let Some(state) = &self.state else {
            let member = Self { token: self.invite(name, &email).await, ..self.clone() };
            self.let_in(&member).await;
            return member;
        };
        Self { token: state.lock().unwrap().add_user(name, &email), ..self.clone() }
    }

    async fn invite(&self, name: &str, email: &str) -> String {
        self.post("workspace/invites/create", json!({ "emails": [email], "role": "admin", "groupIds": [] })).await;
        let id = self.post("workspace/invites", json!({ "query": email })).await["items"][0]["id"].take();
        let link = self.post("workspace/invites/link", json!({ "invitationId": id })).await["inviteLink"].take();
        let token = link.as_str().unwrap().rsplit("token=").next();
        let accept = json!({ "invitationId": id, "token": token, "name": name, "password": PASSWORD });
        let request = self.client.post(format!("{}/api/workspace/invites/accept", self.url)).json(&accept);
        let response = request.send().await.unwrap();
        response.cookies().find(|cookie| cookie.name() == "authToken").unwrap().value().to_owned()
    }

    /// A field of the account, such as its `id` or `email`.
    pub async fn own(&self, field: &str) -> String {
        self.post("users/me", json!({})).await["user"][field].as_str().unwrap().to_owned()
    }

    pub async fn let_in(&self, other: &Self) {
        let add =
            json!({ "spaceId": self.space, "role": "writer", "userIds": [other.own("id").await], "groupIds": [] });
        self.post("spaces/members/add", add).await;
    }

    pub async fn let_group_in(&self, group_id: &Value) {
        let add = json!({ "spaceId": self.space, "role": "writer", "userIds": [], "groupIds": [group_id] });
        self.post("spaces/members/add", add).await;
    }

    /// Comments behind Almanac's back, and gives the comment's id.
    pub async fn comment(&self, page_id: &str, text: &str) -> Value {
        let body = json!({ "pageId": page_id, "content": paragraph(text).to_string(), "type": "page" });
        self.post("comments/create", body).await["id"].take()
    }

    pub async fn upload(&self, page_id: &str, name: &str, bytes: Vec<u8>) {
        let file = reqwest::multipart::Part::bytes(bytes).file_name(name.to_owned());
        let form = reqwest::multipart::Form::new().text("pageId", page_id.to_owned()).part("file", file);
        let request = self.client.post(format!("{}/api/files/upload", self.url)).bearer_auth(&self.token);
        Reply::to(request.multipart(form)).await.ok();
    }

    pub async fn turn_out(&self, other: &Self) {
        self.post("spaces/members/remove", json!({ "spaceId": self.space, "userId": other.own("id").await })).await;
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.as_ref().unwrap().lock().unwrap()
    }

    /// Settings for it. A real one allows few logins, so the test's own session serves as a key there.
    pub async fn home(&self) -> Home {
        self.configure(Home::new().await)
    }

    pub fn configure(&self, home: Home) -> Home {
        let home = home.with("DOCMOST_BASE_URL", &self.url).with("DOCMOST_DEFAULT_SPACE_ID", &self.space);
        match self.state {
            Some(_) => home.with("DOCMOST_EMAIL", EMAIL).with("DOCMOST_PASSWORD", PASSWORD),
            None => home.with("DOCMOST_API_KEY", &self.token),
        }
    }

    pub async fn post(&self, route: &str, body: Value) -> Value {
        Reply::to(self.client.post(format!("{}/api/{route}", self.url)).bearer_auth(&self.token).json(&body)).await.ok()
            ["data"]
            .take()
    }

    /// Makes a page behind Almanac's back, and gives its id.
    pub async fn add(&self, title: &str, content: Value) -> String {
        let body = json!({ "spaceId": self.space, "title": title, "content": content, "format": "json" });
        let id = self.post("pages/create", body).await["id"].as_str().unwrap().to_owned();
        // A page gets its defaults on its first edit.
        self.set(&id, content).await;
        id
    }

    pub async fn set(&self, id: &str, content: Value) {
        self.post(
            "pages/update",
            json!({ "pageId": id, "content": content, "format": "json", "operation": "replace" }),
        )
        .await;
    }

    /// Waits until DocMost has kept a version of the page as it is, and gives a time after that and before what follows.
    pub async fn after_a_version_of(&self, id: &str) -> String {
        if self.state.is_some() {
            self.state().keep_versions();
            self.state().clock += 2000;
            return self.state().tick().as_str().unwrap().to_owned();
        }
        let is_kept = async || {
            let newest = self.post("pages/history", json!({ "pageId": id })).await["items"][0]["createdAt"].clone();
            newest.as_str() > self.post("pages/info", json!({ "pageId": id })).await["updatedAt"].as_str()
        };
        super::eventually("a version", is_kept).await;
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        jiff::Timestamp::now().to_string()
    }

    /// Settings under which Almanac's clock is not behind this DocMost's.
    pub async fn home_in_step(&self) -> Home {
        let home = self.home().await;
        if self.state.is_some() { home.later(3600) } else { home.with("ALMANAC_CLOCK_OFFSET", 0) }
    }

    pub async fn content(&self, id: &str) -> Value {
        self.post("pages/info", json!({ "pageId": id })).await["content"].take()
    }
}

pub fn paragraph(text: &str) -> Value {
    json!({ "type": "doc", "content": [{ "type": "paragraph", "content": [{ "type": "text", "text": text }] }] })
}
