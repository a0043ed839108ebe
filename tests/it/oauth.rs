//! OAuth, step by step and with each step spoiled. `tests/e2e` has real clients go through it.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::support::{
    Api, Daemon, Home, Reply, has,
    person::{Browser, form},
    site::Site,
};

const ADA: &str = "ada@example.org";
const CALLBACK: &str = "https://app.example/callback";
const VERIFIER: &str = "a-verifier-of-at-least-forty-three-characters";

fn challenge() -> String {
    data_encoding::BASE64URL_NOPAD.encode(&<sha2::Sha256 as sha2::Digest>::digest(VERIFIER))
}

async fn register(daemon: &Daemon, metadata: Value) -> Reply {
    Reply::to(daemon.request("POST /oauth/register").json(&metadata)).await
}

/// A client, and the browser of its person.
struct Flow {
    daemon: Daemon,
    browser: Browser,
    client_id: String,
}

impl Flow {
    async fn start(home: &Home) -> Self {
        let daemon = home.serve().await;
        let client =
            register(&daemon, json!({ "client_name": "<b>Notes</b>", "redirect_uris": [CALLBACK] })).await.ok();
        let browser = Browser::signed_in(home, &daemon, ADA).await;
        Self { daemon, browser, client_id: client["client_id"].as_str().unwrap().to_owned() }
    }

    /// The same client and browser, with a daemon at the same address that starts so many seconds into the tests.
    async fn later(self, home: Home, seconds: i64) -> (Home, Self) {
        let address = self.daemon.url.replace("http://", "");
        self.daemon.kill().await;
        let home = home.later(seconds).with("ALMANAC_SERVER__LISTEN", address);
        let flow = Self { daemon: home.serve().await, browser: self.browser, client_id: self.client_id };
        (home, flow)
    }

    async fn ask(&self, changed: &[(&str, &str)]) -> Reply {
        let (challenge, resource) = (challenge(), format!("{}/mcp", self.daemon.url));
        let mut fields = HashMap::from([
            ("response_type", "code"),
            ("client_id", &self.client_id),
            ("redirect_uri", CALLBACK),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("resource", &resource),
            ("state", "a&b"),
        ]);
        fields.extend(changed.iter().copied());
        self.browser.open(&format!("/oauth/authorize?{}", form(&Vec::from_iter(fields)))).await
    }

    async fn decide(&self, screen: &Reply, decision: &str, access: &str) -> Reply {
        let hidden = |name: &str| {
            let value = screen.text.split(&format!("name=\"{name}\" value=\"")).nth(1).unwrap().split('"').next();
            html_escape::decode_html_entities(value.unwrap()).into_owned()
        };
        let (request, proof) = (hidden("request"), hidden("proof"));
        let fields = [("request", &*request), ("proof", &*proof), ("decision", decision), ("access", access)];
        self.browser.post("/oauth/authorize", &fields).await
    }

    async fn code(&self, access: &str) -> String {
        sent_back(&self.decide(&self.ask(&[]).await, "allow", access).await)["code"].clone()
    }

    async fn token(&self, given: &[(&str, &str)]) -> Reply {
        let mut fields = HashMap::from([
            ("client_id", &*self.client_id),
            ("grant_type", "authorization_code"),
            ("code_verifier", VERIFIER),
            ("redirect_uri", CALLBACK),
        ]);
        fields.extend(given.iter().copied());
        Browser::new(&self.daemon).post("/oauth/token", &Vec::from_iter(fields)).await
    }

    async fn tokens(&self, access: &str) -> Value {
        self.token(&[("code", &self.code(access).await)]).await.ok()
    }

    async fn refresh(&self, tokens: &Value) -> Reply {
        self.token(&[("grant_type", "refresh_token"), ("refresh_token", tokens["refresh_token"].as_str().unwrap())])
            .await
    }

    async fn me(&self, tokens: &Value) -> Reply {
        self.daemon.with_token(tokens["access_token"].as_str().unwrap()).get("/me").await
    }
}

fn sent_back(reply: &Reply) -> HashMap<String, String> {
    url::Url::parse(reply.headers["location"].to_str().unwrap()).unwrap().query_pairs().into_owned().collect()
}

#[track_caller]
fn denied(reply: Reply, code: &str, cause: &str) {
    assert_eq!(reply.body["error"], code, "{}", reply.text);
    has(&reply.body["error_description"], cause);
}

#[tokio::test]
async fn a_challenge_leads_to_a_consent_screen_and_that_to_a_token() {
    let home = Home::new().await;
    let flow = Flow::start(&home).await;
    let url = &flow.daemon.url;
    let refusal = Reply::to(flow.daemon.with_token("wrong").request("POST /mcp")).await;
    let metadata = "/.well-known/oauth-protected-resource/mcp";
    has(refusal.headers["www-authenticate"].to_str().unwrap(), &format!("resource_metadata=\"{url}{metadata}\""));
    let resource = flow.browser.open(metadata).await.ok();
    assert_eq!(
        (&resource["resource"], &resource["authorization_servers"]),
        (&json!(format!("{url}/mcp")), &json!([url]))
    );
    assert_eq!(flow.browser.open("/.well-known/oauth-authorization-server").await.ok()["issuer"], *url);

    let screen = flow.ask(&[]).await;
    has(&screen.text, "&lt;b&gt;Notes");
    has(&screen.text, "app.example");
    has(screen.headers["content-security-policy"].to_str().unwrap(), "frame-ancestors 'none'");
    assert_eq!(sent_back(&flow.decide(&screen, "deny", "write").await)["error"], "access_denied");
    let answer = sent_back(&flow.decide(&screen, "allow", "read").await);
    assert_eq!((&answer["state"][..], &answer["iss"]), ("a&b", url));
    let tokens = flow.token(&[("code", &answer["code"])]).await.ok();
    let reader = flow.daemon.with_token(tokens["access_token"].as_str().unwrap());
    assert_eq!(reader.get("/me").await.ok()["email"], ADA);
    reader.call("create_task", json!({ "title": "No" })).await.refused(403, "read-only");

    // A client that asked only to read gets no more, whatever the form says.
    let answer = sent_back(&flow.decide(&flow.ask(&[("scope", "read")]).await, "allow", "write").await);
    assert_eq!(flow.token(&[("code", &answer["code"])]).await.ok()["scope"], "read");
    // A screen that was shown to one session decides nothing in another.
    let other = Flow { browser: Browser::signed_in(&home, &flow.daemon, "bo@example.org").await, ..flow };
    assert_eq!(other.decide(&screen, "allow", "write").await.status, 403);
}

#[tokio::test]
async fn each_spoiled_request_gets_its_own_refusal() {
    let home = Home::new().await;
    let flow = Flow::start(&home).await;
    for (change, cause) in [
        (("redirect_uri", "https://app.example/elsewhere"), "not one that this app has registered"),
        (("client_id", "unknown"), "(invalid_client)"),
    ] {
        let reply = flow.ask(&[change]).await;
        assert!(reply.status == 400 && !reply.headers.contains_key("location"));
        has(reply.text, cause);
    }
    for (change, error) in [
        (("code_challenge_method", "plain"), "invalid_request"),
        (("response_type", "token"), "unsupported_response_type"),
        (("resource", "https://other.example/mcp"), "invalid_target"),
    ] {
        assert_eq!(sent_back(&flow.ask(&[change]).await)["error"], error);
    }

    let code = flow.code("write").await;
    let other = register(&flow.daemon, json!({ "redirect_uris": [CALLBACK] })).await.ok();
    for (change, error, cause) in [
        (("client_id", "unknown"), "invalid_client", "not registered"),
        (("code_verifier", "another"), "invalid_grant", "code_verifier"),
        (("redirect_uri", "https://app.example/elsewhere"), "invalid_grant", "redirect_uri"),
        (("client_id", other["client_id"].as_str().unwrap()), "invalid_grant", "another client"),
        (("resource", "https://other.example/mcp"), "invalid_target", "resource"),
    ] {
        denied(flow.token(&[("code", &code), change]).await, error, cause);
    }
    let tokens = flow.token(&[("code", &code)]).await.ok();
    let by_another_name = flow.daemon.with_token(tokens["access_token"].as_str().unwrap()).request("GET /api/v1/me");
    Reply::to(by_another_name.header("host", "localhost:9")).await.refused(401, "another resource");
    flow.me(&tokens).await.ok();
    denied(flow.token(&[("code", &code)]).await, "invalid_grant", "used before");
    flow.me(&tokens).await.refused(401, "revoked");
}

#[tokio::test]
async fn a_refresh_token_works_again_for_a_quarter_of_an_hour_and_then_ends_its_grant() {
    let home = Home::new().await;
    let flow = Flow::start(&home).await;
    let (first, apart) = (flow.tokens("write").await, flow.tokens("write").await);
    let (second, twin) = tokio::join!(flow.refresh(&first), flow.refresh(&first));
    let (second, twin) = (second.ok(), twin.ok());
    let (home, flow) = flow.later(home, 8 * 60).await;
    for tokens in [&second, &twin, &flow.refresh(&first).await.ok(), &flow.refresh(&twin).await.ok()] {
        flow.me(tokens).await.ok();
    }
    let (_home, flow) = flow.later(home, 30 * 60).await;
    denied(flow.refresh(&first).await, "invalid_grant", "used before");
    flow.me(&second).await.refused(401, "revoked");
    denied(flow.refresh(&second).await, "invalid_grant", "revoked");

    flow.me(&apart).await.ok();
    flow.browser.post("/oauth/revoke", &[("token", apart["refresh_token"].as_str().unwrap())]).await.ok();
    flow.me(&apart).await.refused(401, "revoked");
}

#[tokio::test]
async fn codes_and_access_tokens_expire() {
    let home = Home::new().await;
    let flow = Flow::start(&home).await;
    let (tokens, code) = (flow.tokens("write").await, flow.code("write").await);
    let (_home, flow) = flow.later(home, 2 * 3600).await;
    flow.me(&tokens).await.refused(401, "expired");
    denied(flow.token(&[("code", &code)]).await, "invalid_grant", "expired");
    flow.me(&flow.refresh(&tokens).await.ok()).await.ok();
}

#[tokio::test]
async fn open_registrations_are_checked_capped_and_expire() {
    let home = Home::new().await.with("ALMANAC_LIMITS__REGISTRATIONS_PER_MINUTE", 0);
    let daemon = home.serve().await;
    for unfit in ["http://app.example/callback", "javascript:alert(1)", "https://app.example/#part"] {
        denied(register(&daemon, json!({ "redirect_uris": [unfit] })).await, "invalid_redirect_uri", "must be");
    }
    let metadata = || json!({ "redirect_uris": [CALLBACK] });
    for _ in 0..200 {
        register(&daemon, metadata()).await.ok();
    }
    assert_eq!(register(&daemon, metadata()).await.status, 429);
    drop(daemon);
    let home = home.later(86_400 + 3600);
    register(&home.serve().await, metadata()).await.ok();
}

#[tokio::test]
async fn a_client_may_publish_its_metadata_but_not_on_a_private_network() {
    let site = Site::start().await;
    let document =
        |id: &str| json!({ "client_id": id, "client_name": "Notes", "redirect_uris": [CALLBACK] }).to_string();
    let client_id = site.put("/client.json", document(&format!("{}/client.json", site.url)));
    let home = Home::new().await;
    has(Flow::start(&home).await.ask(&[("client_id", &client_id)]).await.text, "must be https");
    assert!(site.requests("/client.json").is_empty());

    let home = home.with("ALMANAC_PEOPLE__CLIENT_NETWORKS", "[\"127.0.0.0/8\"]");
    let flow = Flow { client_id, ..Flow::start(&home).await };
    has(flow.ask(&[]).await.text, "published by <strong>127.0.0.1");
    flow.me(&flow.tokens("write").await).await.ok();
    let impostor = site.put("/impostor.json", document(&flow.client_id));
    has(flow.ask(&[("client_id", &impostor)]).await.text, "its own address");
}

#[tokio::test]
async fn the_last_good_copy_of_a_document_stands_in_until_it_is_withdrawn() {
    let site = Site::start().await;
    let client_id = format!("{}/client.json", site.url);
    let publish =
        |uris: &[&str]| site.put("/client.json", json!({ "client_id": client_id, "redirect_uris": uris }).to_string());
    let home = Home::new().await.with("ALMANAC_PEOPLE__CLIENT_NETWORKS", "127.0.0.0/8");
    let flow = Flow { client_id: client_id.clone(), ..Flow::start(&home).await };
    site.set("/client.json", 403, &[], "");
    has(flow.ask(&[]).await.text, "people.client_documents = false");
    publish(&[CALLBACK]);
    flow.tokens("write").await;
    assert_eq!(site.requests("/client.json").len(), 2);
    publish(&[CALLBACK, "https://app.example/new"]);
    has(flow.ask(&[("redirect_uri", "https://app.example/new")]).await.text, "wants to use");

    let (home, flow) = flow.later(home.with("ALMANAC_PEOPLE__CLIENT_DOCUMENTS", false), 86_400).await;
    for (status, body) in [(403, ""), (503, ""), (200, "<h1>Are you human?</h1>")] {
        site.set("/client.json", status, &[], body);
        flow.me(&flow.tokens("write").await).await.ok();
    }
    for status in [404, 403] {
        site.set("/client.json", status, &[], "");
        has(flow.ask(&[]).await.text, &format!("HTTP {status}"));
    }
    let server = flow.browser.open("/.well-known/oauth-authorization-server").await.ok();
    assert_eq!(server["client_id_metadata_document_supported"], false);
    drop(home);
}

#[tokio::test]
async fn a_resource_may_be_repeated_or_end_in_a_slash() {
    let home = Home::new().await;
    let flow = Flow::start(&home).await;
    let (url, challenge) = (&flow.daemon.url, challenge());
    let metadata = flow.browser.open("/.well-known/oauth-protected-resource/mcp/").await.ok();
    let resource = metadata["resource"].as_str().unwrap();
    assert_eq!(resource, format!("{url}/mcp/"));
    let client = ("client_id", &*flow.client_id);
    let ask = async |second: &str| {
        let pkce = [("code_challenge", &*challenge), ("code_challenge_method", "S256")];
        let fields =
            [client, ("response_type", "code"), pkce[0], pkce[1], ("resource", resource), ("resource", second)];
        flow.browser.open(&format!("/oauth/authorize?{}", form(&fields))).await
    };
    assert_eq!(sent_back(&ask("https://other.example/mcp").await)["error"], "invalid_target");
    let code = sent_back(&flow.decide(&ask(url).await, "allow", "write").await)["code"].clone();
    let exchange = [client, ("grant_type", "authorization_code"), ("code", &code), ("code_verifier", VERIFIER)];
    let tokens = flow.browser.post("/oauth/token", &[&exchange[..], &[("resource", resource); 2]].concat()).await.ok();
    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    let request = flow.daemon.with_token(tokens["access_token"].as_str().unwrap()).request("POST /mcp/");
    has(Reply::to(request.json(&list)).await.text, "list_tasks");
}

#[tokio::test]
async fn a_page_of_another_site_can_sign_in_and_call_mcp_only_if_it_is_listed() {
    let (listed, stranger) = ("https://app.example", "https://evil.example");
    let home = Home::new().await.with("ALMANAC_SERVER__ALLOWED_ORIGINS", "https://App.example/");
    let flow = Flow::start(&home).await;
    let may_read =
        |reply: &Reply, origin: &str| reply.headers.get("access-control-allow-origin").is_some_and(|it| it == origin);
    let preflight = async |path: &str, origin: &str| {
        let request = flow.daemon.request(&format!("OPTIONS {path}")).header("origin", origin);
        let asked = request.header("access-control-request-method", "POST");
        let reply = Reply::to(asked.header("access-control-request-headers", "authorization")).await;
        reply.status == 200
            && may_read(&reply, origin)
            && reply.headers["access-control-allow-headers"] == "authorization"
    };
    for path in [
        "/.well-known/oauth-authorization-server",
        "/.well-known/oauth-protected-resource/mcp",
        "/oauth/register",
        "/oauth/token",
    ] {
        assert!(preflight(path, stranger).await, "{path}");
    }
    assert!(
        preflight("/mcp", listed).await
            && !preflight("/mcp", stranger).await
            && !preflight("/api/v1/tasks", listed).await
    );
    let registering = flow.daemon.request("POST /oauth/register").json(&json!({ "redirect_uris": [CALLBACK] }));
    let registered = Reply::to(registering.header("origin", stranger)).await;
    assert!(registered.status == 201 && may_read(&registered, stranger));

    let with_token = flow.daemon.with_token(flow.tokens("write").await["access_token"].as_str().unwrap());
    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    let call = async |caller: &Api, route: &str, origin: &str| {
        Reply::to(caller.request(route).header("origin", origin).json(&list)).await
    };
    let answered = call(&with_token, "POST /mcp", listed).await;
    assert!(answered.text.contains("list_tasks") && may_read(&answered, listed));
    call(&with_token, "POST /mcp", stranger).await.refused(403, "another site");
    call(&with_token, "POST /api/v1/undo", listed).await.refused(403, "another site");
    // The session of whoever has that page open lets nothing in, and the page can read where to sign in.
    let challenged = call(&flow.browser.api(), "POST /mcp", listed).await.refused(401, "a token is needed");
    has(challenged.headers["access-control-expose-headers"].to_str().unwrap(), "www-authenticate");
    has(home.with("ALMANAC_SERVER__ALLOWED_ORIGINS", "*").fail(&["serve"]).await, "is not an origin");
}
