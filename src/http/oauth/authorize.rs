//! The authorization endpoint: a sign-in if need be, and then the consent screen.

use axum::{
    body::Bytes,
    http::request::Parts,
    response::{IntoResponse, Redirect, Response},
};
use subtle::ConstantTimeEq;
use url::Url;

use super::resource::is_own_resource;
use crate::{
    access::{
        Consent, Scope,
        clients::{self, Client},
        documents::Lookup,
    },
    error::{Error, Kind, Result},
    http::{
        app::{App, State},
        cookies,
        html::{self, Form},
        sign_in::{self, signed_in},
        site::{base_url, client_key},
    },
    people::Person,
    text,
};

/// The length of a SHA-256 hash in base64url.
const CHALLENGE_LENGTH: usize = 43;

/// A request whose client is known and whose redirect address is that client's own.
struct Authorization {
    fields: Form,
    client: Client,
    redirect: Url,
    /// As the client wrote it.
    redirect_uri: String,
    base: String,
}

impl Authorization {
    /// An error here must not be sent to the redirect address, which nobody has vouched for.
    async fn read(app: &App, parts: &Parts, query: &str) -> Result<Self> {
        let (services, fields) = (app.services(), Form::parse(query.as_bytes())?);
        let client_id = fields.need("client_id")?;
        let client = if clients::is_published(client_id) {
            let lookup = Lookup { db: &services.db, id: client_id, networks: &services.config.people.client_networks };
            let count = || app.throttle.registrations.count(&client_key(&services.config, parts));
            lookup.client(fields.get("redirect_uri"), count).await?
        } else {
            clients::registered(&services.db, client_id).await?.ok_or_else(clients::not_registered)?
        };
        let redirect_uri = match (fields.get("redirect_uri"), &client.metadata.redirect_uris[..]) {
            (None, [only]) => only.clone(),
            _ => fields.need("redirect_uri")?.to_owned(),
        };
        let redirect = Url::parse(&redirect_uri).ok().filter(|_| client.redirects_to(&redirect_uri));
        let redirect =
            redirect.ok_or_else(|| Error::field("redirect_uri", "it is not one that this app has registered"))?;
        Ok(Self { fields, client, redirect, redirect_uri, base: base_url(&services.config, &parts.headers) })
    }

    /// What else is wrong with it: OAuth's code, and words.
    fn fault(&self) -> Option<(&'static str, &'static str)> {
        let field = |name| self.fields.get(name);
        let is_base64url = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let has_challenge = field("code_challenge").is_some_and(|it| it.len() == CHALLENGE_LENGTH && is_base64url(it));
        if field("response_type") != Some("code") {
            Some(("unsupported_response_type", "response_type must be code"))
        } else if !has_challenge || field("code_challenge_method") != Some("S256") {
            Some(("invalid_request", "PKCE is required: send a code_challenge, with code_challenge_method S256"))
        } else if !self.fields.resources().iter().all(|resource| is_own_resource(resource, &self.base)) {
            Some(("invalid_target", "the resource is not this server; behind a proxy, set server.public_url"))
        } else {
            None
        }
    }

    /// The most that it asks for. Scopes that we do not know are passed over, since clients send their own.
    fn scope(&self) -> Scope {
        let asked: Vec<&str> = self.fields.get("scope").unwrap_or_default().split(' ').collect();
        if asked.contains(&"read") && !asked.contains(&"write") { Scope::Read } else { Scope::Write }
    }

    fn answer(&self, fields: &[(&str, &str)]) -> Response {
        let mut url = self.redirect.clone();
        let state = self.fields.get("state").map(|state| ("state", state));
        url.query_pairs_mut().extend_pairs(fields).extend_pairs(state).append_pair("iss", &self.base);
        Redirect::to(url.as_str()).into_response()
    }

    fn refuse(&self, (code, words): (&str, &str)) -> Response {
        self.answer(&[("error", code), ("error_description", words)])
    }

    fn consent_screen(&self, person: &Person, query: &str, session: &str) -> Response {
        let destination = match self.redirect.host_str() {
            _ if clients::is_loopback(&self.redirect) => "a program on this computer".to_owned(),
            Some(host) if self.redirect.scheme() == "https" => host.to_owned(),
            _ => format!("the app that opens {}: links", self.redirect.scheme()),
        };
        let choice = |scope: Scope, words: &str| {
            let value: &str = scope.into();
            maud::html! { label { input type="radio" name="access" value=(value) checked[scope == self.scope()]; (words) } }
        };
        let waiting = url::form_urlencoded::Serializer::new(String::new()).append_pair("waiting", query).finish();
        let body = maud::html! {
            p {
                strong { (self.client.name()) } " wants to use your calendars, tasks and wiki as "
                strong { (person.email) } ". "
                @match &self.client.publisher {
                    Some(host) => { "It is published by " strong { (host) } "." }
                    None => { "It chose that name itself." }
                }
            }
            p { "Access goes to " strong { (destination) } ". Allow it only if you started this yourself." }
            form method="post" action={ (self.base) "/oauth/authorize" } {
                (html::hidden("request", query))
                (html::hidden("proof", &proof(session, query)))
                fieldset {
                    legend { "It may" }
                    @if self.scope() == Scope::Write { (choice(Scope::Write, "Read and change")) }
                    (choice(Scope::Read, "Read only"))
                }
                div class="choices" {
                    button class="primary" name="decision" value="allow" { "Allow" }
                    button name="decision" value="deny" { "Deny" }
                }
            }
            p { a href={ (self.base) "/sign-in?" (waiting) } { "Use another account" } }
        };
        html::page(&self.base, &format!("Connect {}?", self.client.name()), body)
    }
}

/// Shows that a decision comes from the screen that this session was shown for this request.
fn proof(session: &str, query: &str) -> String {
    let key = aws_lc_rs::hmac::Key::new(aws_lc_rs::hmac::HMAC_SHA256, session.as_bytes());
    text::digest(aws_lc_rs::hmac::sign(&key, query.as_bytes()))
}

fn refusal_page(app: &App, parts: &Parts, error: Error) -> Response {
    let base = base_url(&app.services().config, &parts.headers);
    html::failed(html::page(&base, "This app cannot connect", html::alert(&error)), error)
}

pub async fn ask(app: State, parts: Parts) -> Response {
    let (services, query) = (app.services(), parts.uri.query().unwrap_or_default());
    let answer = async {
        let request = Authorization::read(&app, &parts, query).await?;
        let known = signed_in(services, &parts.headers).await?;
        Ok(match (request.fault(), known) {
            // Anybody can register an address, so a stranger is not sent to one: that would be an open redirect.
            (Some(fault), None) if !clients::is_loopback(&request.redirect) => return Err(Kind::Invalid.error(fault.1)),
            (Some(fault), _) => request.refuse(fault),
            (None, Some((person, session))) => request.consent_screen(&person, query, &session),
            (None, None) => {
                let waiting = [cookies::WAITING.header(&services.config, Some(query))];
                (waiting, sign_in::form(services, &request.base, Some(query), None)).into_response()
            }
        })
    };
    answer.await.unwrap_or_else(|error| refusal_page(&app, &parts, error))
}

pub async fn decide(app: State, parts: Parts, body: Bytes) -> Response {
    let services = app.services();
    let answer = async {
        let posted = Form::parse(&body)?;
        let (query, given) = (posted.need("request")?, posted.need("proof")?);
        let is_genuine = |session: &str| bool::from(proof(session, query).as_bytes().ct_eq(given.as_bytes()));
        let known = signed_in(services, &parts.headers).await?.filter(|(_, session)| is_genuine(session));
        let (person, _) =
            known.ok_or_else(|| Kind::Forbidden.error("this screen is out of date; start again from the app"))?;
        let request = Authorization::read(&app, &parts, query).await?;
        if let Some(fault) = request.fault() {
            return Ok(request.refuse(fault));
        }
        if posted.get("decision") != Some("allow") {
            return Ok(request.refuse(("access_denied", "the person said no")));
        }
        let may_write = request.scope() == Scope::Write && posted.get("access") == Some("write");
        let consent = Consent {
            email: &person.email,
            scope: if may_write { Scope::Write } else { Scope::Read },
            client_id: request.fields.need("client_id")?,
            client_name: request.client.name(),
            resource: request.fields.resources().first().unwrap_or(&request.base),
            redirect_uri: &request.redirect_uri,
            challenge: request.fields.need("code_challenge")?,
        };
        Ok(request.answer(&[("code", &services.credentials.make_code(&consent).await?)]))
    };
    answer.await.unwrap_or_else(|error| refusal_page(&app, &parts, error))
}
