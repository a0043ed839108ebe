//! The few pages that the server writes itself: sign-in, consent, an invitation, and their refusals. Templates escape all text.

use std::collections::HashMap;

use axum::{
    http::{StatusCode, header},
    response::{Html, IntoResponse, Response},
};

use maud::{DOCTYPE, Markup, html};

use super::problem::Problem;
use crate::error::{Error, Result};

/// There is no `form-action`, since browsers apply it to the redirect that takes a code to its client.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; base-uri 'none'; \
                      frame-ancestors 'none'";

pub fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// An error's message as a sentence for a person.
pub fn alert(error: &Error) -> Markup {
    let mut letters = error.message.chars().filter(|c| *c != '`');
    let sentence: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    html! { p class="warning" role="alert" { (sentence) "." } }
}

/// `base` is our own address.
pub fn page(base: &str, title: &str, body: Markup) -> Response {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (title) " · Almanac" }
                link rel="icon" href={ (base) "/assets/icon.svg" };
                link rel="stylesheet" href={ (base) "/assets/base.css" };
                link rel="stylesheet" href={ (base) "/assets/door.css" };
                script defer src={ (base) "/assets/door.js" } {}
            }
            body { main class="door card" { h1 { (title) } (body) } }
        }
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::REFERRER_POLICY, "same-origin"),
    ];
    (headers, Html(document.into_string())).into_response()
}

/// `page` with the status and the `Retry-After` of `error`.
pub fn failed(mut page: Response, error: Error) -> Response {
    let problem = Problem::from(error).into_response();
    // A 401 would make the browser look for a challenge.
    *page.status_mut() = Some(problem.status()).filter(|status| *status != 401).unwrap_or(StatusCode::BAD_REQUEST);
    page.headers_mut()
        .extend(problem.headers().get(header::RETRY_AFTER).map(|wait| (header::RETRY_AFTER, wait.clone())));
    page
}

/// The fields of a query or a posted form. As OAuth demands, an empty one is absent and none comes twice, but for
/// `resource` (RFC 8707).
pub struct Form {
    fields: HashMap<String, String>,
    resources: Vec<String>,
}

impl Form {
    pub fn parse(encoded: &[u8]) -> Result<Self> {
        let (mut fields, mut resources) = (HashMap::new(), vec![]);
        for (name, value) in url::form_urlencoded::parse(encoded).into_owned().filter(|(_, value)| !value.is_empty()) {
            if name == "resource" {
                resources.push(value);
            } else if fields.insert(name.clone(), value).is_some() {
                return Err(Error::field(&crate::text::clip(&name, 40), "is given twice"));
            }
        }
        Ok(Self { fields, resources })
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    pub fn resources(&self) -> &[String] {
        &self.resources
    }

    pub fn need(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| Error::field(name, "is required"))
    }
}
