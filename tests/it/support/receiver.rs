//! A server that takes webhooks, and checks signed ones as Standard Webhooks asks of it.

use std::sync::{Arc, Mutex, MutexGuard};

use aws_lc_rs::hmac;
use axum::{
    Router,
    http::{HeaderMap, StatusCode},
};
use data_encoding::BASE64;
use serde_json::Value;

use super::{eventually, site::HANG};

#[derive(Clone, Debug)]
pub struct Post {
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
    /// What it was answered with.
    pub status: u16,
}

impl Post {
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    pub fn is_signed_with(&self, secret: &str) -> bool {
        let key = BASE64.decode(secret.strip_prefix("whsec_").unwrap().as_bytes()).unwrap();
        let signed = format!("{}.{}.{}", self.header("webhook-id"), self.header("webhook-timestamp"), self.text);
        let signature =
            BASE64.decode(self.header("webhook-signature").strip_prefix("v1,").unwrap().as_bytes()).unwrap();
        let age = jiff::Timestamp::now().as_second() - self.header("webhook-timestamp").parse::<i64>().unwrap();
        age.abs() < 300 && hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, &key), signed.as_bytes(), &signature).is_ok()
    }
}

#[derive(Default)]
pub struct State {
    /// Its answer in place of 200, or [`HANG`].
    pub fault: Option<u16>,
    /// It answers 400 to whatever has these words.
    pub dislikes: Option<&'static str>,
    pub posts: Vec<Post>,
}

#[derive(Clone)]
pub struct Receiver {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Receiver {
    pub async fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let own = state.clone();
        let take = async move |headers: HeaderMap, text: String| {
            let status = {
                let mut state = own.lock().unwrap();
                let is_disliked = state.dislikes.is_some_and(|words| text.contains(words));
                let status = state.fault.unwrap_or(if is_disliked { 400 } else { 200 });
                state.posts.push(Post { headers, body: serde_json::from_str(&text).unwrap_or_default(), text, status });
                status
            };
            if status == HANG {
                std::future::pending::<()>().await;
            }
            StatusCode::from_u16(status).unwrap()
        };
        let site = super::serve(Router::new().route("/hook/{secret}", axum::routing::post(take))).await;
        Self { url: format!("{site}/hook/hush-hush"), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn tries(&self) -> Vec<Post> {
        self.state().posts.clone()
    }

    pub fn taken(&self) -> Vec<Post> {
        self.tries().into_iter().filter(|post| post.status == 200).collect()
    }

    /// All that it has taken, once one of them has these words. Messages come in order, so none before it is still to come.
    pub async fn until(&self, words: &str) -> Vec<Post> {
        eventually(words, async || self.taken().iter().any(|post| post.text.contains(words))).await;
        self.taken()
    }

    /// The same as the summaries of a channel's items.
    pub async fn summaries_until(&self, words: &str) -> Vec<String> {
        self.until(words).await.iter().map(|post| post.body["data"]["summary"].as_str().unwrap().to_owned()).collect()
    }
}
