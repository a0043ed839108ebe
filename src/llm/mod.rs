//! Language models behind one small trait, and the streaming and retrying that all of them share.

mod advice;
mod anthropic;
mod message;
mod openai;
mod responses;

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use backon::Retryable;
use bytes::Bytes;
use eventsource_stream::Eventsource;
use futures_util::StreamExt;
pub use message::{Block, Call, Message, Prompt, Reply, ToolSpec, Usage};
use reqwest::{Client, RequestBuilder, Response};
use serde::Serialize;
use serde_json::{Map, Value, value::RawValue};

use crate::{
    config::{self, Secret},
    error::{Error, Kind, Result},
    net, text,
};

const RETRIES: usize = 3;
const LARGEST_REPLY: usize = 16 << 20;

/// The types and codes of the errors in a stream that another try would meet again.
const LASTING_FAULTS: [&str; 6] = [
    "invalid_request_error",
    "authentication_error",
    "permission_error",
    "context_length_exceeded",
    "insufficient_quota",
    "invalid_prompt",
];

/// What differs between providers.
trait Provider: Send + Sync {
    /// A request to `path` under the API's root, with its credentials.
    fn request(&self, client: &Client, method: reqwest::Method, path: &str) -> RequestBuilder;
    fn tools(&self, tools: &[ToolSpec<'_>]) -> serde_json::Result<Box<RawValue>>;
    fn body(&self, model: &str, prompt: &Prompt<'_>, with_thinking: bool) -> Body;
    /// The path that lists its models.
    fn model_list(&self) -> &'static str;
    fn decoder(&self) -> Box<dyn Decoder>;
}

/// A request for a reply.
struct Body {
    path: &'static str,
    /// All but the tools.
    fields: Value,
    /// What the reply's own fields will be bound to.
    binding: String,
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
    extra: Map<String, Value>,
    /// Set once the provider has said that this model takes tools only with its reasoning off.
    must_not_reason: AtomicBool,
}

const EFFORT: &str = "reasoning_effort";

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
            (provider, _, Some(name)) if base_url.is_some() || key.is_some() => {
                let endpoint = openai::Endpoint::new(base_url, key.clone());
                match provider {
                    config::Provider::OpenaiResponses => (name.as_str(), Box::new(responses::Responses(endpoint))),
                    _ => (name.as_str(), Box::new(openai::OpenAi(endpoint))),
                }
            }
            (config::Provider::Openai | config::Provider::OpenaiResponses, ..) => {
                return Err(missing("the openai provider needs `llm.model`, and `llm.base_url` or `llm.api_key`"));
            }
        };
        Ok(Self { name: name.to_owned(), provider, key, extra: settings.extra.clone(), must_not_reason: false.into() })
    }

    pub fn describe_tools(&self, tools: &[ToolSpec<'_>]) -> Result<Option<Box<RawValue>>> {
        Ok((!tools.is_empty()).then(|| self.provider.tools(tools)).transpose()?)
    }

    /// Tries the address, the key and the model's name without spending tokens. Gives what the operator should know.
    pub async fn check(&self, chat: &config::Chat) -> Result<Option<String>> {
        let judged = advice::judge(&self.name, &self.get(self.provider.model_list()).await?, chat);
        // A list leaves out aliases, which the model's own route resolves.
        let own_route = format!("models/{}", self.name);
        if judged.is_err() && self.get(&own_route).await.is_ok_and(|model| model["type"] == "model") {
            return Ok(None);
        }
        judged
    }

    async fn get(&self, path: &str) -> Result<Value> {
        let request = self.provider.request(net::client().await?, reqwest::Method::GET, path);
        let response = self.send(request.timeout(Duration::from_secs(10))).await.map_err(|failure| failure.error)?;
        Ok(json_body(response).await)
    }

    /// The path, the body with its tools and the operator's own fields, and the reply's binding.
    fn encode(&self, prompt: &Prompt<'_>, with_thinking: bool) -> Result<(&'static str, Bytes, String)> {
        #[derive(Serialize)]
        struct Whole<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            tools: Option<&'a RawValue>,
            #[serde(flatten)]
            fields: Value,
        }
        let Body { path, mut fields, binding } = self.provider.body(&self.name, prompt, with_thinking);
        if self.must_not_reason.load(Ordering::Relaxed) {
            fields[EFFORT] = "none".into();
        }
        if let Value::Object(fields) = &mut fields {
            fields.extend(self.extra.clone());
            // A null takes one of our own fields out.
            fields.retain(|_, value| !value.is_null());
        }
        Ok((path, serde_json::to_vec(&Whole { tools: prompt.tools, fields })?.into(), binding))
    }

    /// One reply, with its text handed to `on_text` as it comes. A passing fault is retried until text has been handed out.
    pub async fn complete(&self, prompt: &Prompt<'_>, on_text: &mut (dyn FnMut(&str) + Send)) -> Result<Reply> {
        let mut with_thinking = true;
        loop {
            let did_reason = !self.must_not_reason.load(Ordering::Relaxed) && !self.extra.contains_key(EFFORT);
            let (path, body, binding) = self.encode(prompt, with_thinking)?;
            let size = body.len();
            match self.post(path, body, on_text).await {
                Ok(mut reply) => {
                    reply.blocks.push(Block::Bound(binding));
                    reply.warning = advice::for_cut_prompt(size, &reply.usage);
                    return Ok(reply);
                }
                Err(refusal) if did_reason && refusal.message.contains("set reasoning_effort to 'none'") => {
                    tracing::warn!(
                        model = self.name,
                        "the model takes tools only without reasoning, which is now off; with `llm.provider = \
                         \"openai-responses\"` it can do both"
                    );
                    self.must_not_reason.store(true, Ordering::Relaxed);
                }
                // Something between us and the model has changed the prompt, or the key is another account's.
                Err(refusal) if with_thinking && is_about_thinking(&refusal.message) => {
                    with_thinking = false;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn post(&self, path: &str, body: Bytes, on_text: &mut (dyn FnMut(&str) + Send)) -> Result<Reply> {
        let client = net::client().await?;
        let (on_text, has_spoken) = (tokio::sync::Mutex::new(on_text), AtomicBool::new(false));
        let once = || async {
            let request = self.provider.request(client, reqwest::Method::POST, path);
            let mut on_text = on_text.lock().await;
            let mut speak = |text: &str| {
                has_spoken.store(true, Ordering::Relaxed);
                on_text(text);
            };
            self.stream(request.header("content-type", "application/json").body(body.clone()), &mut speak).await
        };
        once.retry(net::pauses(Duration::from_millis(300), Duration::from_secs(8), RETRIES))
            .when(|failure| failure.is_passing && !has_spoken.load(Ordering::Relaxed))
            .adjust(|failure, planned| net::as_asked(&failure.error, planned, Duration::from_secs(60)))
            .notify(|failure, wait| tracing::warn!(error = %failure.error, ?wait, "trying the model again"))
            .await
            .map_err(|failure| failure.error)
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
            let event = unwrapped(event);
            if !event["error"].is_null() {
                let is_lasting = |field: &str| LASTING_FAULTS.iter().any(|name| event["error"][field] == *name);
                let is_passing = !is_lasting("type") && !is_lasting("code");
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
        let message = self.message(&unwrapped(json_body(response).await));
        let advice = advice::for_refusal(&message).map(|advice| format!("; {advice}")).unwrap_or_default();
        let problem = match status {
            // The provider's own words are left out, because some repeat part of the key.
            401 => "the model's provider refused the API key; check ANTHROPIC_API_KEY or `llm.api_key`".to_owned(),
            404 => format!("the model's server answered 404 ({message}); check `llm.model` and `llm.base_url`"),
            429 | 503 | 529 => format!(
                "the model's provider is overloaded or limiting us (HTTP {status}: {message}); try again shortly"
            ),
            _ => format!("the model's provider answered HTTP {status}: {message}{advice}"),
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

/// Null for a body that is not JSON.
async fn json_body(response: Response) -> Value {
    let body = net::read_body(response, LARGEST_REPLY).await.ok().flatten().unwrap_or_default();
    serde_json::from_slice(&body).unwrap_or_default()
}

/// Whether a refusal is of the model's earlier thinking, in Anthropic's words or in OpenAI's.
fn is_about_thinking(refusal: &str) -> bool {
    refusal.contains("`signature` in `thinking` block") || refusal.to_lowercase().contains("encrypted content")
}

/// Puts any error under `error`. Gemini has it in a list of one, and the Responses API in two kinds of event.
fn unwrapped(mut body: Value) -> Value {
    match body {
        Value::Array(mut items) if items.len() == 1 => items.remove(0),
        _ if body["type"] == "response.failed" => body["response"].take(),
        _ if body["type"] == "error" && body["error"].is_null() => Value::from_iter([("error", body)]),
        body => body,
    }
}
