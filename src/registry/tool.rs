//! One operation: a name, an effect, a route, and a function whose types give its schemas.

use std::sync::{Arc, OnceLock};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Context, Output, arguments,
    schema::{self, Schema},
    to_output,
};
use crate::error::{Kind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// Can remove or overwrite something. The agent asks before it calls one.
    Destructive,
}

/// What must be configured for a tool to be offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Core,
    Calendar,
    Wiki,
}

type Run = Box<dyn Fn(Context, Value) -> BoxFuture<'static, Result<Output>> + Send + Sync>;

pub struct Tool {
    pub name: String,
    pub description: String,
    pub effect: Effect,
    pub part: Part,
    /// The HTTP method, and the path under `/api/v1`. A mounted tool has none.
    pub route: Option<(&'static str, &'static str)>,
    pub input: Arc<Schema>,
    output: OnceLock<Option<Arc<Schema>>>,
    describe_output: Option<fn() -> Schema>,
    run: Run,
}

impl Tool {
    /// `route` is such as `GET /tasks/{id}`. The description is the doc comment of the input type.
    pub fn new<I, O, F>(
        name: &str,
        effect: Effect,
        part: Part,
        route: &'static str,
        function: fn(Context, I) -> F,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let mut input = schema::of::<I>();
        let description =
            input.shift_remove("description").and_then(|text| Some(text.as_str()?.to_owned())).unwrap_or_default();
        let run = move |context, arguments| -> BoxFuture<'static, Result<Output>> {
            Box::pin(async move {
                let arguments = serde_json::from_value(arguments)
                    .map_err(|cause| Kind::Invalid.error(format!("the arguments do not fit: {cause}")))?;
                to_output(&function(context, arguments).await?)
            })
        };
        let (route, input) = (route.split_once(' '), Arc::new(input));
        Self {
            name: name.to_owned(),
            description,
            effect,
            part,
            route,
            input,
            output: OnceLock::new(),
            describe_output: Some(schema::of::<O>),
            run: Box::new(run),
        }
    }

    /// A tool of another MCP server, with that server's schemas.
    pub(super) fn foreign(name: String, effect: Effect, theirs: &rmcp::model::Tool, run: Run) -> Self {
        Self {
            name,
            description: theirs.description.as_deref().unwrap_or_default().to_owned(),
            effect,
            part: Part::Wiki,
            route: None,
            input: theirs.input_schema.clone(),
            output: theirs.output_schema.clone().into(),
            describe_output: None,
            run,
        }
    }

    pub fn output(&self) -> Option<&Arc<Schema>> {
        self.output.get_or_init(|| self.describe_output.map(|describe| Arc::new(describe()))).as_ref()
    }

    /// The arguments as the function will get them, or what is wrong with them.
    pub fn prepare(&self, arguments: Value) -> Result<Value> {
        match self.route {
            Some(_) => arguments::prepare(&self.input, arguments),
            None => arguments::prepare_foreign(&self.input, arguments),
        }
    }

    pub(super) fn run(&self, context: Context, arguments: Value) -> BoxFuture<'static, Result<Output>> {
        (self.run)(context, arguments)
    }
}
