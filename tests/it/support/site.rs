//! A web server whose pages a test sets, and whose requests it can look at.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::Body,
    http::{HeaderMap, Response, request::Parts},
};

type Page = (u16, Vec<(&'static str, String)>, Vec<u8>);

/// As a status, it makes the request wait for ever.
pub const HANG: u16 = 0;

#[derive(Clone, Default)]
pub struct Site {
    pub url: String,
    pages: Arc<Mutex<HashMap<String, Page>>>,
    requests: Arc<Mutex<Vec<Parts>>>,
}

impl Site {
    pub async fn start() -> Self {
        let site = Self::default();
        let own = site.clone();
        let answer = async move |request: Parts| {
            let (mut status, headers, mut body) =
                own.pages.lock().unwrap().get(request.uri.path()).cloned().unwrap_or((404, vec![], vec![]));
            if headers.iter().any(|(name, tag)| {
                *name == "etag" && request.headers.get("if-none-match").is_some_and(|known| known == tag)
            }) {
                (status, body) = (304, vec![]);
            }
            own.requests.lock().unwrap().push(request);
            if status == HANG {
                std::future::pending::<()>().await;
            }
            headers
                .into_iter()
                .fold(Response::builder().status(status), |reply, (name, value)| reply.header(name, value))
                .body(Body::from(body))
                .unwrap()
        };
        Self { url: super::serve(Router::new().fallback(answer)).await, ..site }
    }

    /// Gives the page's address.
    pub fn set(&self, path: &str, status: u16, headers: &[(&'static str, &str)], body: impl Into<Vec<u8>>) -> String {
        let headers = headers.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        self.pages.lock().unwrap().insert(path.to_owned(), (status, headers, body.into()));
        format!("{}{path}", self.url)
    }

    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) -> String {
        self.set(path, 200, &[], body)
    }

    pub fn requests(&self, path: &str) -> Vec<HeaderMap> {
        self.requests
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.uri.path() == path)
            .map(|request| request.headers.clone())
            .collect()
    }
}
