//! An operation that is only a route. It takes the registry's call path, and no model is offered it.

use std::{collections::HashMap, ops::Deref, sync::Arc};

use axum::{
    Extension, Json, Router,
    body::Bytes,
    extract::RawQuery,
    http::HeaderMap,
    response::{IntoResponse, Response},
    routing::on,
};
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    app::{App, State},
    rest::{self, Params, gather},
};
use crate::{
    error::{Error, Result},
    net,
    registry::{Caller, Context, Effect, Operation, PREVIEW, Part, Trait, schema, to_output, typed},
};

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";
pub const CALENDAR: &str = "text/calendar";

/// What a route's function gets besides its arguments.
pub struct Call {
    context: Context,
    pub app: Arc<App>,
    pub caller: Caller,
    pub headers: HeaderMap,
    pub query: Option<String>,
    pub body: Bytes,
}

impl Deref for Call {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Call {
    pub fn wants_a_stream(&self) -> bool {
        net::header(&self.headers, "accept").is_some_and(|accept| accept.contains(EVENT_STREAM))
    }
}

/// Where a route's arguments are, besides those in its path.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    /// Names that it does not know are passed over.
    Query,
    /// The same, but the function reads the query itself, and passes over values that it does not know too.
    LooseQuery,
    /// A JSON object. The query is not read, so that no secret is sent there.
    Body,
    /// The query, since the body is a file.
    File,
}

type Function = Box<dyn Fn(Call, Value) -> BoxFuture<'static, Result<Response>> + Send + Sync>;

pub struct Route {
    pub operation: Operation,
    pub input: Input,
    /// The media types that it can answer with.
    pub gives: &'static [&'static str],
    /// Whether its function honours an `Idempotency-Key`.
    pub takes_key: bool,
    function: Function,
}

impl Route {
    /// One that answers with JSON.
    pub fn new<I, O, F>(name: &str, effect: Effect, part: Part, route: &'static str, function: fn(Call, I) -> F) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + 'static,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let answer = move |call: Call, arguments: Value| -> BoxFuture<'static, Result<Response>> {
            Box::pin(async move { Ok(Json(to_output(&function(call, typed(arguments)?).await?)?).into_response()) })
        };
        Self::of(Operation::new::<I, O>(name, effect, part, route), &[JSON], Box::new(answer))
    }

    /// One that only reads, and writes its own answer in one of the types that it `gives`. As JSON, that is an `O`.
    pub fn raw<O: JsonSchema, I, F>(
        name: &str,
        route: &'static str,
        gives: &'static [&'static str],
        function: fn(Call, I) -> F,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        F: Future<Output = Result<Response>> + Send + 'static,
    {
        let answer = move |call: Call, arguments: Value| -> BoxFuture<'static, Result<Response>> {
            Box::pin(async move { function(call, typed(arguments)?).await })
        };
        Self::of(Operation::new::<I, O>(name, Effect::Read, Part::Core, route), gives, Box::new(answer))
    }

    fn of(operation: Operation, gives: &'static [&'static str], function: Function) -> Self {
        let (method, path) = operation.route.unwrap_or_default();
        let has_fields = schema::properties(&operation.input).any(|(name, _)| !rest::is_in_path(path, name));
        let input = if rest::has_body(method) && has_fields { Input::Body } else { Input::Query };
        Self { operation, input, gives, takes_key: false, function }
    }

    pub fn that(mut self, declared: Trait) -> Self {
        self.operation.traits.push(declared);
        self
    }

    pub fn following(mut self, tool: &'static str) -> Self {
        self.operation.follows = Some(tool);
        self
    }

    pub fn logged_as(mut self, tool: &'static str, summary: &'static str) -> Self {
        self.operation.logged_as = Some((tool, summary));
        self
    }

    pub fn reading(self, input: Input) -> Self {
        Self { input, ..self }
    }

    pub fn taking_a_key(self) -> Self {
        Self { takes_key: true, ..self }
    }

    /// Unknown names in a query are passed over. Passing over this one would make a write that was meant as a dry run.
    fn check_no_preview_is_asked(&self, query: Option<&str>) -> Result<()> {
        let only_reads = self.operation.route.is_some_and(|(method, _)| method == "GET");
        let has_one = self.operation.input["properties"].get(PREVIEW).is_some();
        let mut given = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes());
        if !only_reads && !has_one && given.any(|(name, value)| name == PREVIEW && value != "false") {
            return Err(Error::field(
                PREVIEW,
                "this route has none, so nothing was done; leave it out to make the change",
            ));
        }
        Ok(())
    }

    fn arguments(&self, path: HashMap<String, String>, query: Option<&str>, body: &[u8]) -> Result<Map<String, Value>> {
        self.check_no_preview_is_asked(query)?;
        match self.input {
            Input::Body => gather(path, None, body),
            Input::LooseQuery => gather(path, None, b""),
            Input::Query | Input::File => {
                let mut arguments = gather(path, query, b"")?;
                arguments.retain(|name, _| self.operation.input["properties"].get(name).is_some());
                Ok(arguments)
            }
        }
    }

    pub fn add_to(&'static self, router: Router<Arc<App>>) -> Router<Arc<App>> {
        let Some((method, path)) = rest::address(&self.operation) else { return router };
        let handler = async move |app: State,
                                  Extension(caller): Extension<Caller>,
                                  Params(path),
                                  RawQuery(query),
                                  headers: HeaderMap,
                                  body: Bytes|
                    -> Result<Response> {
            // Rights come before the arguments, so that a refusal does not depend on them.
            app.registry.permit(&caller, &self.operation)?;
            let arguments = self.arguments(path, query.as_deref(), &body)?;
            let function = |context: Context, arguments: Value| {
                let call = Call { context, app: app.0.clone(), caller: caller.clone(), headers, query, body };
                (self.function)(call, arguments)
            };
            let response = app.registry.perform(&caller, &self.operation, arguments.into(), function).await?;
            Ok((rest::success(&self.operation), response).into_response())
        };
        router.route(&path, on(method, handler))
    }
}
