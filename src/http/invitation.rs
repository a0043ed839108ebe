//! The page on which a guest with no account answers. Mail scanners open links, so only its form changes anything.

use std::sync::Arc;

use axum::{Router, body::Bytes, http::request::Parts, response::Response, routing::get};
use maud::{Markup, html};

use super::{
    app::{App, State},
    calendars::as_calendar,
    html::{self, Form},
    site::base_url,
};
use crate::{
    calendar::Opened,
    error::{Error, Kind, Result},
    ical::Answer,
    services::Services,
};

const TITLE: &str = "Invitation";
const CHOICES: [(Answer, &str); 3] =
    [(Answer::Accepted, "Yes"), (Answer::Tentative, "Maybe"), (Answer::Declined, "No")];

pub fn routes() -> Router<Arc<App>> {
    Router::new().route("/invitation", get(show).post(submit)).route("/invitation.ics", get(file))
}

fn query_of(request: &Parts) -> Result<Form> {
    Form::parse(request.uri.query().unwrap_or_default().as_bytes())
}

fn secret(fields: &Form) -> &str {
    fields.get("key").unwrap_or_default()
}

fn number(fields: &Form, name: &str) -> Result<Option<i64>> {
    let wrong = |_| Error::field(name, "is not as the invitation gave it; open its link again");
    fields.get(name).map(|text| text.parse().map_err(wrong)).transpose()
}

fn in_words(answer: Answer) -> &'static str {
    CHOICES.iter().find(|(choice, _)| *choice == answer).map_or("none yet", |(_, label)| label)
}

async fn file(app: State, request: Parts) -> Result<Response> {
    app.services().calendars.open_link(secret(&query_of(&request)?), false).await?.file().map(as_calendar)
}

async fn show(app: State, request: Parts) -> Result<Response> {
    let base = base_url(&app.services().config, &request.headers);
    Ok(page(app.services(), &base, &query_of(&request)?, None).await)
}

async fn submit(app: State, request: Parts, body: Bytes) -> Result<Response> {
    let (services, fields) = (app.services(), Form::parse(&body)?);
    let outcome = answer(&app, &fields).await;
    Ok(page(services, &base_url(&services.config, &request.headers), &fields, Some(outcome)).await)
}

async fn answer(app: &App, fields: &Form) -> Result<()> {
    let Services { calendars, config, .. } = app.services();
    let opened = calendars.open_link(secret(fields), true).await?;
    app.throttle.requests.count(&format!("guest:{}", opened.email()))?;
    if !config.tools.may_write_as("update_event") {
        return Err(Kind::Forbidden.error("this server takes no answers now; write to the organizer"));
    }
    let chosen = CHOICES.iter().find(|(answer, _)| fields.get("response") == Some(answer.name()));
    let (answer, _) = chosen.ok_or_else(|| Kind::Invalid.error("choose Yes, Maybe or No"))?;
    let times = number(fields, "times")?.ok_or_else(|| Error::field("times", "is required"))?;
    calendars.answer_by_link(&opened, times, number(fields, "occurrence")?, *answer).await
}

/// The invitation as it now is. `outcome` is that of an answer which has just been given.
async fn page(services: &Services, base: &str, fields: &Form, outcome: Option<Result<()>>) -> Response {
    let opened = match services.calendars.open_link(secret(fields), true).await {
        Ok(opened) => opened,
        Err(error) => return html::failed(html::page(base, TITLE, html::alert(&error)), error),
    };
    let named = number(fields, "occurrence").ok().flatten();
    let body = html! {
        @match &outcome {
            Some(Ok(())) => p role="status" { "Thank you. The organizer now sees your answer." },
            Some(Err(error)) => (html::alert(error)),
            None if opened.has_moved => p class="warning" role="alert" {
                "This link is outdated: the meeting's time has changed since it was sent. This is the new time."
            },
            None => {},
        }
        (facts(&opened, named))
        (form(&opened, named, base, secret(fields)))
        p { a href={ (base) "/invitation.ics?key=" (secret(fields)) } { "Add it to your calendar" } }
    };
    let title = opened.details(named).map_or(TITLE, |details| &details.title);
    match outcome {
        Some(Err(error)) => html::failed(html::page(base, title, body), error),
        _ => html::page(base, title, body),
    }
}

fn facts(opened: &Opened, named: Option<i64>) -> Markup {
    let (Some(details), dates) = (opened.details(named), opened.dates(named)) else { return html! {} };
    let date = dates.iter().find(|date| Some(date.key) == named).or(dates.first());
    let organizer = details.organizer.as_ref().and_then(|person| person.name.as_ref().or(person.email.as_ref()));
    html! {
        @if details.organizer_left { p class="warning" { "Its organizer has left, so it may not take place." } }
        dl {
            @if let Some(date) = date { dt { "When" } dd { (date.when) } }
            @if let Some(repeats) = opened.repeats() { dt { "Repeats" } dd { (repeats) } }
            @if let Some(place) = &details.location { dt { "Where" } dd { (place) } }
            @if let Some(organizer) = organizer { dt { "Organizer" } dd { (organizer) } }
            @if let Some(notes) = &details.description { dt { "Notes" } dd { (notes) } }
            dt { "Invited" } dd { (opened.email()) }
            @if let Some(date) = date { dt { "Your answer" } dd { (in_words(date.answer)) } }
        }
    }
}

fn form(opened: &Opened, named: Option<i64>, base: &str, secret: &str) -> Markup {
    html! {
        form method="post" action={ (base) "/invitation" } {
            (html::hidden("key", secret))
            (html::hidden("times", &opened.times().to_string()))
            @if opened.is_series() {
                label {
                    "Answer for"
                    select name="occurrence" {
                        option value="" { "All dates: " (in_words(opened.usual_answer())) }
                        @for date in opened.dates(named) {
                            option value=(date.key) selected[Some(date.key) == named] { (date.when) ": " (in_words(date.answer)) }
                        }
                    }
                }
            }
            div class="choices" {
                @for (answer, label) in CHOICES { button name="response" value=(answer.name()) { (label) } }
            }
        }
    }
}
