//! What is known of every operation, be it a tool or only a route: its name, its effect, its route and its schemas.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{
    arguments,
    schema::{self, Schema},
};
use crate::error::{Kind, Result};

/// The argument that every tool of ours that writes takes, and the one field of its result when it is given.
pub const PREVIEW: &str = "preview";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// Can remove or overwrite something. The agent asks before it calls one.
    Destructive,
}

/// What must be configured for an operation to be offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Core,
    Calendar,
    Wiki,
    /// The caller must be a person.
    Personal,
}

/// What a surface may need to know of an operation, beyond its effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// It makes a new thing, which REST answers with 201.
    Creates,
    /// With no daemon, feeds that are due are refreshed before it runs.
    ReadsEvents,
    /// The same, but only when it is given an `event_uid`.
    LinksEvent,
    /// With no daemon, the wiki's index is refreshed before it runs.
    SearchesWiki,
    /// With no daemon, the embedding model is loaded before it runs.
    Embeds,
    /// Its result may hold an `image` in base64, with its `mime_type`.
    GivesImage,
    /// A mounted tool had its name first, and keeps it.
    YieldsName,
    /// Its result is a page that has been read: chat may cite it, and holds edits to its `version`.
    ReadsPage,
    /// It takes and gives a page's `version`.
    EditsPage,
    /// Some calls make a server write to people. Chat asks first where the preview says so.
    MaySendMail,
    /// It sets up work that runs with nobody watching. Chat always asks first, and a routine is not offered it.
    Schedules,
    /// It needs only its caller's zone, so for a service it works while the database is away.
    ReadsNothing,
    /// It hands out or ends access. It needs a credential that may write, and works on a read-only server too, because
    /// what has leaked must always be revocable.
    GuardsAccess,
}

pub struct Operation {
    pub name: String,
    pub description: String,
    pub effect: Effect,
    pub part: Part,
    pub traits: Vec<Trait>,
    /// The HTTP method, and the path under `/api/v1`. A mounted tool has none.
    pub route: Option<(&'static str, &'static str)>,
    pub input: Arc<Schema>,
    /// A tool that shows or changes the same things. The operation is allowed only where that tool is.
    pub follows: Option<&'static str>,
    /// The `tool` and the summary under which the log has it, unless it logs a change of its own.
    pub logged_as: Option<(&'static str, &'static str)>,
    pub(super) takes_preview: bool,
    pub(super) output: OnceLock<Option<Arc<Schema>>>,
    pub(super) describe_output: Option<fn() -> Schema>,
}

/// Arguments that have been prepared, as their type.
pub fn typed<I: DeserializeOwned>(arguments: Value) -> Result<I> {
    serde_json::from_value(arguments).map_err(|cause| Kind::Invalid.error(format!("the arguments do not fit: {cause}")))
}

impl Operation {
    /// `route` is such as `GET /tasks/{id}`. The description is the doc comment of the input type.
    pub fn new<I: JsonSchema, O: JsonSchema>(name: &str, effect: Effect, part: Part, route: &'static str) -> Self {
        let mut input = schema::of::<I>();
        let description = input.shift_remove("description").and_then(|text| Some(text.as_str()?.to_owned()));
        Self {
            route: route.split_once(' '),
            describe_output: Some(schema::of::<O>),
            ..Self::with_input(name.to_owned(), description.unwrap_or_default(), effect, part, Arc::new(input))
        }
    }

    pub(super) fn with_input(
        name: String,
        description: String,
        effect: Effect,
        part: Part,
        input: Arc<Schema>,
    ) -> Self {
        Self {
            name,
            description,
            effect,
            part,
            traits: vec![],
            route: None,
            input,
            follows: None,
            logged_as: None,
            takes_preview: false,
            output: OnceLock::new(),
            describe_output: None,
        }
    }

    pub fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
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

    /// Whether a call with these prepared arguments only previews.
    pub fn only_previews(&self, arguments: &Map<String, Value>) -> bool {
        self.takes_preview && arguments.get(PREVIEW) == Some(&Value::Bool(true))
    }
}
