//! Signing in and out in a browser: with a DocMost account, or with a link from `almanac people add`.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, request::Parts},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use maud::Markup;

use super::{
    account,
    app::{App, State},
    cookies,
    html::{self, Form},
    site::{base_url, client_key},
};
use crate::{
    access::Carrier,
    error::{Error, Result},
    net,
    people::{self, DOCMOST, Identity, Person},
    services::Services,
    wiki::Proof,
};

pub fn routes() -> Router<Arc<App>> {
    Router::new().route("/sign-in", get(show).post(submit)).route("/sign-out", post(sign_out))
}

/// The person whose session the browser has, and that session.
pub async fn signed_in(services: &Services, headers: &HeaderMap) -> Result<Option<(Arc<Person>, String)>> {
    let Some(session) = cookies::SESSION.read(headers) else { return Ok(None) };
    let Some(holder) = services.credentials.holder(Carrier::Cookie, &session).await? else { return Ok(None) };
    Ok(services.viewer(&holder.caller_name).await?.person.map(|person| (person, session)))
}

/// `waiting` is the query of an OAuth request to go on with.
pub fn form(services: &Services, base: &str, waiting: Option<&str>, error: Option<&Error>) -> Response {
    let form = |fields: Markup| {
        maud::html! {
            form method="post" action={ (base) "/sign-in" } {
                @if let Some(query) = waiting { (html::hidden("waiting", query)) }
                (fields)
            }
        }
    };
    let by_password = maud::html! {
        p { "Use your DocMost account. Almanac keeps the session, and never the password." }
        label { "Email" input name="email" type="email" autocomplete="username" required autofocus; }
        label { "Password" input name="password" type="password" autocomplete="current-password" required; }
        button class="primary" { "Sign in" }
    };
    let by_link = maud::html! {
        p class="muted" {
            "The operator can give you a link, with " code { "almanac people add EMAIL" } ". "
            "Open it in this browser, or paste it here."
        }
        label { "Link" input name="code" autocomplete="off" required; }
        button { "Use the link" }
    };
    let body = maud::html! {
        @if let Some(error) = error { (html::alert(error)) }
        @if services.wikis.is_some() { (form(by_password)) }
        (form(by_link))
    };
    html::page(base, "Sign in", body)
}

/// The web page signs in without leaving, so that what was typed in it stays.
fn is_from_the_page(request: &Parts) -> bool {
    net::header(&request.headers, "accept") == Some("application/json")
}

/// The emails of who is signed in and of whom the link is for, if those are two people.
async fn swap_by_link(services: &Services, headers: &HeaderMap, code: &str) -> Result<Option<(String, String)>> {
    let Some((present, _)) = signed_in(services, headers).await? else { return Ok(None) };
    let owner = services.credentials.owner_of_link(code).await?;
    Ok(owner.filter(|owner| *owner != present.email).map(|owner| (present.email.clone(), owner)))
}

async fn show(app: State, request: Parts) -> Result<Response> {
    let services = app.services();
    if is_from_the_page(&request) {
        return Ok(Json(serde_json::json!({ "docmost": services.wikis.is_some() })).into_response());
    }
    let base = base_url(&services.config, &request.headers);
    let query = Form::parse(request.uri.query().unwrap_or_default().as_bytes())?;
    let Some(code) = query.get("code") else { return Ok(form(services, &base, query.get("waiting"), None)) };
    let swap = swap_by_link(services, &request.headers, code).await?;
    let body = maud::html! {
        form method="post" action={ (base) "/sign-in" } data-sends-itself[swap.is_none()] {
            (html::hidden("code", code))
            @if let Some((present, owner)) = &swap {
                p { "You are signed in as " strong { (present) } ", and this link is for " strong { (owner) } "." }
                div class="choices" {
                    button class="primary" { "Switch to " (owner) }
                    a class="button" href={ (base) "/" } { "Stay as " (present) }
                }
            } @else {
                button class="primary" { "Sign in" }
            }
        }
    };
    Ok(html::page(&base, "Sign in", body))
}

async fn submit(app: State, request: Parts, body: Bytes) -> Result<Response> {
    let (services, fields) = (app.services(), Form::parse(&body)?);
    let base = base_url(&services.config, &request.headers);
    let waiting = fields.get("waiting").map(str::to_owned).or_else(|| cookies::WAITING.read(&request.headers));
    let session = match fields.get("code") {
        Some(link) => by_link(services, link).await,
        None => by_password(&app, &request, &fields).await,
    };
    let session = match session {
        Ok(session) => session,
        Err(error) if is_from_the_page(&request) => return Err(error),
        Err(error) => return Ok(html::failed(form(services, &base, waiting.as_deref(), Some(&error)), error)),
    };
    app.door.shut();
    // The browser is about to lose its earlier session, which also ends the streams of its other tabs.
    if let Some(earlier) = cookies::SESSION.read(&request.headers).filter(|earlier| *earlier != session) {
        services.credentials.revoke(&earlier).await?;
    }
    if is_from_the_page(&request) {
        return Ok(
            (StatusCode::NO_CONTENT, [cookies::SESSION.header(&services.config, Some(&session))]).into_response()
        );
    }
    // Only a query is carried over, so a sign-in can lead nowhere but here.
    let waiting = waiting.filter(|query| query.bytes().all(|byte| byte.is_ascii_graphic()));
    let next = waiting.map_or(format!("{base}/"), |query| format!("{base}/oauth/authorize?{query}"));
    let set =
        [cookies::SESSION.header(&services.config, Some(&session)), cookies::WAITING.header(&services.config, None)];
    Ok((AppendHeaders(set), Redirect::to(&next)).into_response())
}

/// `link` is its code, or the whole of it.
async fn by_link(services: &Services, link: &str) -> Result<String> {
    let code = link.rsplit("code=").next().unwrap_or(link).trim();
    let (email, session) = services.credentials.redeem_link(code).await?;
    services.people.claim(&email).await.map(|()| session)
}

async fn by_password(app: &App, request: &Parts, fields: &Form) -> Result<String> {
    let (services, typed) = (app.services(), fields.need("email")?);
    let proof =
        Proof::Password { email: typed.trim().to_owned(), password: fields.need("password")?.to_owned().into() };
    // Someone who is signed in comes here to link the wiki, or because their DocMost session has ended.
    let known = signed_in(services, &request.headers).await?;
    if let Some((person, session)) = known.filter(|(person, _)| person.email == typed.trim().to_lowercase()) {
        return account::link_wiki(app, &person, proof).await.map(|()| session);
    }
    let wikis = services.wikis()?;
    let source = client_key(&services.config, request);
    let account = app.throttle.wiki_logins.attempt(&source, typed, wikis.open_account(proof)).await?;
    let admitted = async {
        let (user, may_join) = (&account.user, services.config.people.docmost_sign_in);
        let (identity, email) = (Identity { issuer: DOCMOST, subject: &user.id }, people::email("email", &user.email)?);
        services.people.admit(&identity, &email, user.name.as_deref().unwrap_or_default(), may_join).await
    };
    match admitted.await {
        Ok(email) => {
            account::keep_session(services, &email, &account).await?;
            services.credentials.start_session(&email).await
        }
        Err(error) => {
            wikis.discard(account).await;
            Err(error)
        }
    }
}

async fn sign_out(app: State, headers: HeaderMap) -> Result<Response> {
    let services = app.services();
    if let Some(session) = cookies::SESSION.read(&headers) {
        services.credentials.revoke(&session).await?;
    }
    Ok((StatusCode::NO_CONTENT, [cookies::SESSION.header(&services.config, None)]).into_response())
}
