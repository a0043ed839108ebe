//! What every request must pass: Host and Origin, the credential, rate limits, and the size and pace of the body.

use std::{
    sync::{Arc, PoisonError},
    time::Instant,
};

use axum::{
    body::{Body, BodyDataStream, HttpBody},
    extract::Request,
    http::{HeaderValue, StatusCode, header::WWW_AUTHENTICATE, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use tokio_util::task::AbortOnDropHandle;

use super::{
    app::{App, State},
    cookies,
    exports::TASKS_ICS,
    oauth,
    problem::Problem,
    site::{base_url, check_site, client_key},
};
use crate::{
    access::{self, Carrier, Scope},
    config::Config,
    db::{Moment, Topic},
    error::{Error, Kind, Result},
    net::header,
    people::{self, Viewer},
    registry::Caller,
};

const FORWARDING: [&str; 6] =
    ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"];

const SAMPLE_PERSON: &str = "demo-person";

/// A token this long cannot be guessed, so its holder need not share the wait of a neighbour who sends wrong ones.
const UNGUESSABLE: usize = 16;

const ADVICE: &str =
    "sign in, or send `Authorization: Bearer TOKEN` with the `token` setting or a token from `almanac token create`";

/// What let a request in.
enum Pass {
    OpenDoor,
    Setting,
    Stored(Carrier, String),
}

impl Pass {
    async fn still_holds(&self, app: &App) -> Result<bool> {
        let services = app.services();
        match self {
            Self::OpenDoor => app.door.is_open(services).await,
            Self::Setting => Ok(true),
            Self::Stored(carrier, secret) => Ok(services.credentials.holder(*carrier, secret).await?.is_some()),
        }
    }

    /// Waits until it no longer holds. While the database is away, it is taken to hold.
    async fn lapse(self: Arc<Self>, app: Arc<App>) {
        let mut listener = app.services().watcher.listen();
        let mut moment = Moment::default();
        while moment.around(self.still_holds(&app)).await.unwrap_or(true) {
            let can_expire = matches!(*self, Self::Stored(..));
            moment = loop {
                let bulletin = listener.next().await;
                if bulletin.touches(Topic::Access) || can_expire && bulletin.is_tick() {
                    break bulletin.moment();
                }
            };
            if matches!(*self, Self::OpenDoor) {
                // The door may still trust what it read before this change.
                tokio::time::sleep(access::DOOR_DELAY).await;
            }
        }
    }

    /// A stream outlives its request, so it ends with its pass. Each part that says anything is checked first.
    /// The body stands still during a check, so whatever it reads from the database must be read in another task.
    fn guard_stream(self, app: Arc<App>, body: Body) -> Body {
        let pass = Arc::new(self);
        let lapse = AbortOnDropHandle::new(tokio::spawn(pass.clone().lapse(app.clone())));
        let next = async |(pass, app, mut parts): (Arc<Self>, Arc<App>, BodyDataStream)| {
            let part = parts.next().await?;
            let is_keep_alive = part.as_ref().is_ok_and(|bytes| bytes.trim_ascii() == b":");
            let may_go = is_keep_alive || pass.still_holds(&app).await.unwrap_or(false);
            may_go.then_some((part, (pass, app, parts)))
        };
        Body::from_stream(stream::unfold((pass, app, body.into_data_stream()), next).take_until(lapse))
    }
}

/// The token, and whether it came in the address. Calendar apps cannot send a header, so their feed takes one there.
fn presented(request: &Parts) -> Option<(String, bool)> {
    let bearer = header(&request.headers, "authorization")
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    let in_address = || {
        url::form_urlencoded::parse(request.uri.query()?.as_bytes())
            .find(|(name, _)| name == "token" && request.uri.path() == TASKS_ICS)
    };
    bearer
        .map(|(_, token)| (token.trim().to_owned(), false))
        .or_else(|| in_address().map(|(_, token)| (token.into_owned(), true)))
}

/// The caller that a stored secret stands for.
async fn holder(app: &App, request: &Parts, carrier: Carrier, secret: &str) -> Result<Option<Caller>> {
    let services = app.services();
    let Some(holder) = services.credentials.holder(carrier, secret).await? else { return Ok(None) };
    if let Some(resource) = &holder.resource
        && !oauth::is_own_resource(resource, &base_url(&services.config, &request.headers))
    {
        return Err(Kind::Unauthorized.error("the token was issued for another resource; sign in at this address"));
    }
    app.throttle.requests.count(&holder.caller_name)?;
    // Which tools are offered depends on whether there are people.
    services.directory().await?;
    Ok(Some(Caller::new(holder.caller_name, "rest", holder.scope).holding(holder.credential)))
}

async fn identify(app: &App, request: &Parts) -> Result<(Caller, Pass)> {
    let (services, door) = (app.services(), &app.door);
    if !FORWARDING.iter().any(|name| request.headers.contains_key(*name)) && door.is_open(services).await? {
        return Ok((Caller::owner("rest"), Pass::OpenDoor));
    }
    let Some((token, is_in_address)) = presented(request) else {
        let session = cookies::SESSION.read(&request.headers);
        let session = session.ok_or_else(|| Kind::Unauthorized.error(format!("a token is needed; {ADVICE}")))?;
        // All tabs share the cookie, so one that shows a person must not go on as whoever signed in since.
        if header(&request.headers, "expected-session").is_some_and(|mark| mark != cookies::mark_of(&session)) {
            return Err(Kind::Unauthorized.error("this browser has been signed in anew"));
        }
        let caller = holder(app, request, Carrier::Cookie, &session).await?;
        let caller = caller.ok_or_else(|| Kind::Unauthorized.error("your session has ended; sign in again"))?;
        return Ok((caller, Pass::Stored(Carrier::Cookie, session)));
    };
    let address = || client_key(&services.config, request);
    let locked_out = || door.locked_out.lock().unwrap_or_else(PoisonError::into_inner);
    if token.len() < UNGUESSABLE
        && let Some((_, refusal)) = locked_out().get(&address()).filter(|(until, _)| Instant::now() < *until)
    {
        return Err(refusal.clone());
    }
    let (caller, pass) = if door.is_owner_token(&token) {
        (Caller::owner("rest"), Pass::Setting)
    } else if let Some(caller) = holder(app, request, Carrier::Bearer, &token).await? {
        (caller, Pass::Stored(Carrier::Bearer, token))
    } else {
        // An OAuth client learns only from a 401 that its token has run out, and a whole office may share an address.
        if !access::is_issued_shape(&token) {
            app.throttle.failed_logins.count(&address()).inspect_err(|refusal| {
                let mut locked_out = locked_out();
                locked_out.retain(|_, (until, _)| Instant::now() < *until);
                locked_out
                    .insert(address(), (Instant::now() + refusal.retry_after.unwrap_or_default(), refusal.clone()));
            })?;
        }
        return Err(Kind::Unauthorized.error(format!("the token is wrong or revoked, or has expired; {ADVICE}")));
    };
    if is_in_address && caller.scope != Scope::Read {
        return Err(Kind::Forbidden.error(
            "addresses get copied and logged, so only a read token may stand in one; run `almanac token create NAME \
             --scope read`",
        ));
    }
    Ok((caller, pass))
}

/// In the demo, whoever is let in may be any of its sample people.
async fn as_sample_person(app: &App, request: &Parts, caller: Caller) -> Result<Caller> {
    let Some(name) = header(&request.headers, SAMPLE_PERSON) else { return Ok(caller) };
    let services = app.services();
    if !services.config.is_demo() {
        return Err(Kind::Forbidden.error(format!("`{SAMPLE_PERSON}`: only `almanac serve --demo` has sample people")));
    }
    let person = services.directory().await?.named(SAMPLE_PERSON, name, &Viewer::service(&services.zone))?;
    Ok(Caller::new(people::caller_name(&person.email), "rest", caller.scope))
}

/// Reads on, and throws away, the body of a request that is being refused. Most clients read no answer until they have
/// sent it all, and would see only a broken connection.
fn discard(config: &Config, request: &Parts, mut body: BodyDataStream) {
    const MOST_DISCARDED: usize = 256 << 20;
    if HttpBody::is_end_stream(&body) || request.headers.contains_key("expect") {
        return;
    }
    let read_on = async move {
        let mut discarded = 0;
        while discarded < MOST_DISCARDED
            && let Some(Ok(part)) = body.next().await
        {
            discarded += part.len();
        }
    };
    tokio::spawn(tokio::time::timeout(config.limits.client_timeout.0, read_on));
}

/// The whole body, within the limits on its size and pace.
async fn read_body(config: &Config, request: &Parts, body: Body, limit: usize) -> Result<Body, Problem> {
    let (mut parts, mut whole) = (body.into_data_stream(), vec![]);
    let declared = header(&request.headers, "content-length").and_then(|length| length.parse::<usize>().ok());
    let fits = async {
        if declared.is_some_and(|length| length > limit) {
            return Ok(false);
        }
        while let Some(part) = parts.next().await {
            whole.extend_from_slice(&part.map_err(|_| Kind::Invalid.error("the request's body broke off"))?);
            if whole.len() > limit {
                return Ok(false);
            }
        }
        Ok::<_, Error>(true)
    };
    let too_slow = "the request's body came too slowly (`limits.client_timeout`)";
    let fits = tokio::time::timeout(config.limits.client_timeout.0, fits).await;
    if fits.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", too_slow))?? {
        return Ok(whole.into());
    }
    discard(config, request, parts);
    let key = if limit == config.limits.request_bytes { " (`limits.request_bytes`)" } else { "" };
    Err(Kind::TooLarge.error(format!("the request is larger than the limit of {limit} bytes{key}")).into())
}

/// A refusal, with the challenge that leads an OAuth client to the sign-in.
fn challenge(config: &Config, request: &Parts, error: Error) -> Response {
    let is_unauthorized = error.kind == Kind::Unauthorized;
    let mut response = error.into_response();
    let metadata = oauth::metadata_url(&base_url(config, &request.headers), request.uri.path());
    let fault = if presented(request).is_some() { ", error=\"invalid_token\"" } else { "" };
    let challenge = format!("Bearer realm=\"almanac\", resource_metadata=\"{metadata}\", scope=\"read write\"{fault}");
    if let Some(challenge) = HeaderValue::try_from(challenge).ok().filter(|_| is_unauthorized) {
        response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
    }
    response
}

pub async fn admit(app: State, request: Request, next: Next) -> Result<Response, Problem> {
    let (config, (mut parts, body)) = (&app.services().config, request.into_parts());
    check_site(config, &parts.headers)?;
    let moment = Moment::default();
    let identified = async {
        let (caller, pass) = identify(&app, &parts).await?;
        Ok((as_sample_person(&app, &parts, caller).await?, pass))
    };
    let (caller, pass) = match moment.around(identified).await {
        Ok(identified) => identified,
        Err(error) => {
            discard(config, &parts, body.into_data_stream());
            return Ok(challenge(config, &parts, error));
        }
    };
    parts.extensions.insert(caller.admitted_in(moment).reaching_us_at(base_url(config, &parts.headers)));
    let body = read_body(config, &parts, body, config.limits.request_bytes).await?;
    let response = next.run(Request::from_parts(parts, body)).await;
    let is_stream =
        header(response.headers(), "content-type").is_some_and(|kind| kind.starts_with("text/event-stream"));
    Ok(if is_stream { response.map(|body| pass.guard_stream(app.0, body)) } else { response })
}

/// For the routes by which a credential is got, which need none.
pub async fn admit_anybody(app: State, request: Request, next: Next) -> Result<Response, Problem> {
    const LARGEST_FORM: usize = 32 << 10;
    let (config, (parts, body)) = (&app.services().config, request.into_parts());
    check_site(config, &parts.headers)?;
    let body = read_body(config, &parts, body, LARGEST_FORM).await?;
    Ok(next.run(Request::from_parts(parts, body)).await)
}
