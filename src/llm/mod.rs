//! Language models behind one small trait, and the streaming and retrying that all of them share.

mod anthropic;
mod message;
mod openai;

use std::time::Duration;

use bytes::Bytes;
use eventsource_stream::Eventsource;
use futures_util::StreamExt;
pub use message::{Block, Call, Message, Prompt, Reply, ToolSpec, Usage};
use reqwest::{Client, RequestBuilder, Response};
use serde::Serialize;
use serde_json::{Value, value::RawValue};

use crate::{
    config::{self, Secret},
    error::{Error, Kind, Result},
    net, text,
};

const RETRIES: u32 = 3;
const LARGEST_REPLY: usize = 16 << 20;

/// What differs between providers.
trait Provider: Send + Sync {
    /// A request to `path` under the API's root, with its credentials.
    fn request(&self, client: &Client, method: reqwest::Method, path: &str) -> RequestBuilder;
    fn tools(&self, tools: &[ToolSpec<'_>]) -> serde_json::Result<Box<RawValue>>;
    /// The path to post to, and the body without its tools.
    fn body(&self, model: &str, prompt: &Prompt<'_>) -> (&'static str, Value);
    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Builds a reply from a stream's events.
trait Decoder: Send {
    /// Takes one event, as a string if it is not JSON, and gives any new text.
    fn event(&mut self, event: &Value) -> Option<String>;
    /// `None` when the stream ended early.
    fn finish(&mut self) -> Option<Reply>;
}

pub struct Model {
    pub name: String,
    provider: Box<dyn Provider>,
    key: Option<Secret>,
}

struct Failure {
    error: Error,
    is_passing: bool,
}

fn passing(message: String) -> Failure {
    Failure { error: Kind::Upstream.error(message), is_passing: true }
}

impl Model {
    /// The configured model, or what to set.
    pub fn new(settings: &config::Llm) -> Result<Self> {
        let missing = |what: &str| Kind::Unavailable.error(format!("no model is set up; {what}"));
        let base_url = settings.base_url.as_ref().map(ToString::to_string);
        let key = settings.api_key.clone();
        let (name, provider): (_, Box<dyn Provider>) = match (settings.provider, &key, &settings.model) {
            (config::Provider::Anthropic, Some(key), name) => (
                name.as_deref().unwrap_or(anthropic::DEFAULT_MODEL),
                Box::new(anthropic::Anthropic::new(base_url, key.clone())),
            ),
            (config::Provider::Anthropic, None, _) => {
                return Err(missing(
                    "set ANTHROPIC_API_KEY, or [llm] provider = \"openai\" with `base_url` and `model` for a local \
                     server",
                ));
            }
            (config::Provider::Openai, _, Some(name)) if base_url.is_some() || key.is_some() => {
                (name.as_str(), Box::new(openai::OpenAi::new(base_url, key.clone())))
            }
            (config::Provider::Openai, ..) => {
                return Err(missing("the openai provider needs `llm.model`, and `llm.base_url` or `llm.api_key`"));
            }
        };
        Ok(Self { name: name.to_owned(), provider, key })
    }

    pub fn describe_tools(&self, tools: &[ToolSpec<'_>]) -> Result<Option<Box<RawValue>>> {
        Ok((!tools.is_empty()).then(|| self.provider.tools(tools)).transpose()?)
    }

    /// Tries the address and the key without spending tokens.
    pub async fn check(&self) -> Result<()> {
        let request = self
            .provider
            .request(net::client().await?, reqwest::Method::GET, "models")
            .timeout(Duration::from_secs(10));
        self.send(request).await.map(drop).map_err(|failure| failure.error)
    }

    /// One reply, with its text handed to `on_text` as it comes. A passing fault is retried until text has been handed out.
    pub async fn complete(&self, prompt: &Prompt<'_>, on_text: &mut (dyn FnMut(&str) + Send)) -> Result<Reply> {
        #[derive(Serialize)]
        struct Body<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            tools: Option<&'a RawValue>,
            #[serde(flatten)]
            rest: Value,
        }
        let (path, rest) = self.provider.body(&self.name, prompt);
        let body = Bytes::from(serde_json::to_vec(&Body { tools: prompt.tools, rest })?);
        let client = net::client().await?;
        let (mut attempt, mut has_spoken) = (0, false);
        loop {
            let request = self
                .provider
                .request(client, reqwest::Method::POST, path)
                .header("content-type", "application/json")
                .body(body.clone());
            let mut speak = |text: &str| {
                has_spoken = true;
                on_text(text);
            };
            let Failure { error, is_passing } = match self.stream(request, &mut speak).await {
                Ok(reply) => return Ok(reply),
                Err(failure) => failure,
            };
            let wait = error
                .retry_after
                .unwrap_or_else(|| net::backoff(Duration::from_millis(400), attempt, Duration::from_secs(8)));
            if !is_passing || has_spoken || attempt == RETRIES || wait > Duration::from_secs(60) {
                return Err(error);
            }
            tracing::warn!(%error, ?wait, "trying the model again");
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn stream(&self, request: RequestBuilder, on_text: &mut (dyn FnMut(&str) + Send)) -> Result<Reply, Failure> {
        let cut_off = || passing("the model's stream was cut off before its end".to_owned());
        let mut size = 0;
        let bytes = self.send(request).await?.bytes_stream().map(move |chunk| {
            size += chunk.as_ref().map_or(0, |chunk| chunk.len());
            chunk.ok().filter(|_| size <= LARGEST_REPLY).ok_or(())
        });
        let (mut events, mut decoder) = (bytes.eventsource(), self.provider.decoder());
        while let Some(Ok(event)) = events.next().await {
            let event = serde_json::from_str(&event.data).unwrap_or(Value::String(event.data));
            if !event["error"].is_null() {
                let is_passing = !matches!(
                    event["error"]["type"].as_str(),
                    Some("invalid_request_error" | "authentication_error" | "permission_error")
                );
                return Err(Failure {
                    is_passing,
                    ..passing(format!("the model failed in mid-stream: {}", self.message(&event)))
                });
            }
            if let Some(text) = decoder.event(&event).filter(|text| !text.is_empty()) {
                on_text(&text);
            }
        }
        decoder.finish().ok_or_else(cut_off)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let response = request.send().await.map_err(|cause| {
            passing(format!("the model's server is unreachable: {}; check `llm.base_url`", net::describe(&cause)))
        })?;
        let (status, headers) = (response.status().as_u16(), response.headers());
        if response.status().is_success() {
            return Ok(response);
        }
        let is_passing = net::header(headers, "x-should-retry")
            .and_then(|said| said.parse().ok())
            .unwrap_or(matches!(status, 408 | 409 | 429 | 500..));
        let millis = net::header(headers, "retry-after-ms")
            .and_then(|millis| Duration::try_from_secs_f64(millis.parse::<f64>().ok()? / 1000.0).ok());
        let wait = millis.or_else(|| net::retry_after(headers));
        let body =
            net::read_body(response, 1 << 20).await.ok().flatten().and_then(|body| serde_json::from_slice(&body).ok());
        let message = self.message(&body.unwrap_or_default());
        let problem = match status {
            // The provider's own words are left out, because some repeat part of the key.
            401 => "the model's provider refused the API key; check ANTHROPIC_API_KEY or `llm.api_key`".to_owned(),
            404 => format!("the model's server answered 404 ({message}); check `llm.model` and `llm.base_url`"),
            429 | 503 | 529 => format!(
                "the model's provider is overloaded or limiting us (HTTP {status}: {message}); try again shortly"
            ),
            _ => format!("the model's provider answered HTTP {status}: {message}"),
        };
        Err(Failure { error: Kind::Upstream.error(problem).retry_after(wait), is_passing })
    }

    fn message(&self, body: &Value) -> String {
        let said = body["error"]["message"]
            .as_str()
            .or(body["error"].as_str())
            .or(body["message"].as_str())
            .unwrap_or("no reason given");
        text::clip(&self.key.iter().fold(said.to_owned(), |said, key| key.scrub(&said)), 300)
    }
}
