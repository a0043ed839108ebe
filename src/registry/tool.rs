//! A tool: an operation that every surface offers, with a function whose types give its schemas.

use std::{ops::Deref, sync::Arc};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    Context, Effect, Operation, Output, PREVIEW, Part, Trait,
    schema::{self, Schema},
    to_output, typed,
};
use crate::{changes::Preview, error::Result};

type Function<T> = Box<dyn Fn(Context, Value) -> BoxFuture<'static, Result<T>> + Send + Sync>;
type Run = Function<Output>;

/// `function` behind JSON arguments, with `finish` applied to its result.
fn erased<I, O, T, F>(function: fn(Context, I) -> F, finish: fn(O) -> Result<T>) -> Function<T>
where
    I: DeserializeOwned + Send + 'static,
    O: 'static,
    T: 'static,
    F: Future<Output = Result<O>> + Send + 'static,
{
    Box::new(move |context, arguments| Box::pin(async move { finish(function(context, typed(arguments)?).await?) }))
}

/// A write's result has its own fields, or else a preview.
fn or_preview<O: JsonSchema>() -> Schema {
    let mut output = schema::of::<O>();
    output["properties"][PREVIEW] = schema::of::<Preview>().into();
    if let Some(required) = output.shift_remove("required") {
        output.insert("if".to_owned(), json!({ "required": [PREVIEW] }));
        output.insert("else".to_owned(), json!({ "required": required }));
    }
    output
}

pub struct Tool {
    operation: Operation,
    run: Run,
    /// Every write of ours has one.
    preview: Option<Function<Preview>>,
}

impl Deref for Tool {
    type Target = Operation;

    fn deref(&self) -> &Operation {
        &self.operation
    }
}

impl Tool {
    pub fn read<I, O, F>(name: &str, part: Part, route: &'static str, function: fn(Context, I) -> F) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + 'static,
        F: Future<Output = Result<O>> + Send + 'static,
    {
        let operation = Operation::new::<I, O>(name, Effect::Read, part, route);
        Self { operation, run: erased(function, |result| to_output(&result)), preview: None }
    }

    /// `preview` says what `function` would do with the same arguments, and changes nothing.
    pub fn write<I, O, F, P>(
        name: &str,
        effect: Effect,
        part: Part,
        route: &'static str,
        function: fn(Context, I) -> F,
        preview: fn(Context, I) -> P,
    ) -> Self
    where
        I: DeserializeOwned + JsonSchema + Send + 'static,
        O: Serialize + JsonSchema + 'static,
        F: Future<Output = Result<O>> + Send + 'static,
        P: Future<Output = Result<Preview>> + Send + 'static,
    {
        let Self { mut operation, run, .. } = Self::read(name, part, route, function);
        Arc::make_mut(&mut operation.input)["properties"][PREVIEW] =
            json!({ "description": "A dry run.", "type": "boolean" });
        let operation = Operation { effect, takes_preview: true, describe_output: Some(or_preview::<O>), ..operation };
        Self { operation, run, preview: Some(erased(preview, Ok)) }
    }

    /// A tool of another MCP server, with that server's schemas.
    pub(super) fn foreign(name: String, effect: Effect, theirs: &rmcp::model::Tool, run: Run) -> Self {
        let description = theirs.description.as_deref().unwrap_or_default().to_owned();
        let mut operation = Operation::with_input(name, description, effect, Part::Wiki, theirs.input_schema.clone());
        operation.output = theirs.output_schema.clone().into();
        Self { operation, run, preview: None }
    }

    pub fn that(mut self, declared: Trait) -> Self {
        self.operation.traits.push(declared);
        self
    }

    /// What the log says of a write that keeps no record of its own.
    pub fn logged_as(mut self, tool: &'static str, summary: &'static str) -> Self {
        self.operation.logged_as = Some((tool, summary));
        self
    }

    pub(super) async fn preview(&self, context: Context, arguments: Value) -> Result<Preview> {
        match &self.preview {
            Some(preview) => preview(context, arguments).await,
            None => Ok(Preview::new(format!("Call {} on DocMost's own server, which has no preview", self.name), None)),
        }
    }

    /// Runs its function, or its preview if the arguments ask for that.
    pub(super) fn run(&self, context: Context, arguments: Value) -> BoxFuture<'static, Result<Output>> {
        let only_previews = arguments.as_object().is_some_and(|fields| self.only_previews(fields));
        let Some(preview) = self.preview.as_ref().filter(|_| only_previews) else {
            return (self.run)(context, arguments);
        };
        // A model reads the unified diff, and would pay for the same again.
        let wants_rows = context.actor.surface == "rest";
        let preview = preview(context, arguments);
        Box::pin(async move {
            let mut preview = preview.await?;
            if !wants_rows {
                preview.rows.clear();
            }
            to_output(&json!({ PREVIEW: preview }))
        })
    }
}
