//! A proxy in front of a DocMost, real or not, that does to writes what networks and colleagues do.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    body::Bytes,
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::docmost::{Docmost, paragraph};

/// What happens to the next write.
#[derive(Clone, Debug)]
pub enum Fault {
    /// It gets a 504 and never arrives.
    Dropped,
    /// It arrives, and gets a 504.
    AnswerLost,
    /// It arrives, and it and all later requests get a 504 until [`Proxy::mend`].
    Blackout,
    /// It gets a 504, and arrives at [`Proxy::deliver`].
    Delayed,
    /// It arrives, and nothing is ever answered.
    Hung,
    /// It arrives, and before its answer leaves a colleague appends this text to the page.
    Overtaken(String),
}

#[derive(Default)]
struct State {
    fault: Option<Fault>,
    is_dark: bool,
    delayed: Option<(Parts, Bytes)>,
}

#[derive(Clone)]
pub struct Proxy {
    pub url: String,
    upstream: String,
    client: reqwest::Client,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub async fn start(wiki: &Docmost) -> Self {
        let proxy =
            Self { url: String::new(), upstream: wiki.url.clone(), client: super::client(), state: Arc::default() };
        let own = proxy.clone();
        let answer = async move |request: Parts, body: Bytes| own.answer(request, body).await;
        Self { url: super::serve(Router::new().fallback(answer)).await, ..proxy }
    }

    pub fn next_write(&self, fault: Fault) {
        self.state.lock().unwrap().fault = Some(fault);
    }

    /// Gives the fault, if no write has met it.
    pub fn mend(&self) -> Option<Fault> {
        let mut state = self.state.lock().unwrap();
        state.is_dark = false;
        state.fault.take()
    }

    pub async fn deliver(&self) {
        let delayed = self.state.lock().unwrap().delayed.take();
        if let Some((request, body)) = delayed {
            self.forward(&request, request.uri.path(), body).await;
        }
    }

    async fn forward(&self, request: &Parts, path: &str, body: Bytes) -> (Head, Bytes) {
        let mut headers = request.headers.clone();
        ["host", "content-length", "accept-encoding"].into_iter().for_each(|name| _ = headers.remove(name));
        let reply =
            self.client.post(format!("{}{path}", self.upstream)).headers(headers).body(body).send().await.unwrap();
        ((reply.status(), reply.headers().clone()), reply.bytes().await.unwrap())
    }

    async fn answer(&self, request: Parts, body: Bytes) -> Response {
        let timed_out = (StatusCode::GATEWAY_TIMEOUT, "<h1>504 Gateway Time-out</h1>").into_response();
        if request.uri.path() == "/collab" {
            return (StatusCode::BAD_REQUEST, "This proxy passes no WebSockets.").into_response();
        }
        let (path, sent) = (request.uri.path(), serde_json::from_slice::<Value>(&body).unwrap());
        let is_probe = sent["pageId"] == uuid::Uuid::nil().to_string();
        let is_write =
            ["create", "update", "delete", "restore", "move"].iter().any(|verb| path.ends_with(verb)) && !is_probe;
        let fault = {
            let mut state = self.state.lock().unwrap();
            if state.is_dark {
                return timed_out;
            }
            let fault = state.fault.take_if(|_| is_write);
            state.is_dark = matches!(fault, Some(Fault::Blackout));
            state.delayed =
                matches!(fault, Some(Fault::Delayed)).then(|| (request.clone(), body.clone())).or(state.delayed.take());
            fault
        };
        if matches!(fault, Some(Fault::Dropped | Fault::Delayed)) {
            return timed_out;
        }
        let ((status, headers), reply) = self.forward(&request, path, body).await;
        match fault {
            Some(Fault::Overtaken(text)) => {
                let made = serde_json::from_slice::<Value>(&reply).unwrap()["data"]["id"].take();
                let id = sent.get("pageId").unwrap_or(&made);
                let theirs =
                    json!({ "pageId": id, "operation": "append", "format": "json", "content": paragraph(&text) });
                self.forward(&request, "/api/pages/update", theirs.to_string().into()).await;
            }
            Some(Fault::Hung) => std::future::pending().await,
            Some(_) => return timed_out,
            None => {}
        }
        (status, headers, reply).into_response()
    }
}

/// A reply's status and headers.
type Head = (StatusCode, axum::http::HeaderMap);
