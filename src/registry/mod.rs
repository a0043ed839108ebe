//! Every operation, and the one path that calls take: switches, scopes, arguments, audit and metrics.

mod arguments;
mod caller;
mod mounted;
mod operation;
mod output;
pub mod schema;
mod tool;

use std::{ops::Deref, sync::Arc, time::Instant};

pub use caller::Caller;
use futures_util::future::BoxFuture;
pub use operation::{Effect, Operation, PREVIEW, Part, Trait, typed};
pub use output::{Output, take_image, to_output, to_tree};
use serde_json::Value;
use tokio_util::task::TaskTracker;
pub use tool::Tool;
use tracing::Instrument;

use crate::{
    access::Scope,
    calendar,
    changes::{Actor, Preview},
    error::{Error, Kind, Result},
    services::Services,
    text,
    views::Views,
};

/// What an operation's function gets besides its arguments: its caller's views, and nothing that is not bound to them.
pub struct Context {
    views: Views,
    pub actor: Arc<Actor>,
    /// Names what the caller came with, if that can be revoked.
    pub credential: Option<String>,
    site: Option<String>,
}

impl Context {
    fn new(views: Views, caller: &Caller, actor: Actor) -> Self {
        Self { views, actor: Arc::new(actor), credential: caller.credential.clone(), site: caller.site.clone() }
    }

    /// Our address, for links that go to the caller alone: the one by which they came, since that works for them.
    pub fn site(&self) -> String {
        self.site.clone().unwrap_or_else(|| self.views.public_url())
    }
}

impl Deref for Context {
    type Target = Views;

    fn deref(&self) -> &Views {
        &self.views
    }
}

#[derive(Clone)]
pub struct Registry {
    pub services: Arc<Services>,
    /// Work that a shutdown waits for.
    pub work: TaskTracker,
    catalog: &'static [Arc<Tool>],
}

impl Registry {
    pub fn new(services: Arc<Services>, catalog: &'static [Arc<Tool>]) -> Result<Self> {
        let may_be_mounted = |name: &str| name.starts_with(mounted::PREFIX) && services.config.docmost.use_native_mcp;
        let names = || catalog.iter().map(|tool| tool.name.as_str());
        if let Some(unknown) = services
            .config
            .tools
            .disabled
            .iter()
            .find(|name| names().all(|known| known != *name) && !may_be_mounted(name))
        {
            return Err(Error::field(
                "tools.disabled",
                format!("there is no tool {}; {}", text::quote(unknown), text::suggest(unknown, names())),
            ));
        }
        Ok(Self { services, work: TaskTracker::new(), catalog })
    }

    /// Our own tools, whether offered or not.
    pub fn catalog(&self) -> &'static [Arc<Tool>] {
        self.catalog
    }

    /// Whether the tool of ours with this name declares `wanted`.
    pub fn declares(&self, name: &str, wanted: Trait) -> bool {
        self.catalog.iter().any(|tool| tool.name == name && tool.has(wanted))
    }

    /// What `caller` may see and do.
    pub async fn views(&self, caller: &Caller) -> Result<Views> {
        caller.moment.hand_on().around(Views::open(&self.services, &caller.name)).await
    }

    async fn context(&self, caller: &Caller, actor: Actor) -> Result<Context> {
        Ok(Context::new(self.views(caller).await?, caller, actor))
    }

    /// The tools that `caller` may use, in a fixed order.
    pub async fn offered(&self, caller: &Caller) -> Vec<Arc<Tool>> {
        let mounted = mounted::tools(&self.services, caller, self.catalog).await;
        let ours = self.catalog.iter().filter(|tool| mounted.iter().all(|theirs| theirs.name != tool.name));
        let all = ours.chain(&mounted).cloned();
        all.filter(|tool| self.permit(caller, tool).is_ok()).collect()
    }

    /// The tool, or why `caller` cannot have it.
    pub async fn find(&self, caller: &Caller, name: &str) -> Result<Arc<Tool>> {
        let mut tool = self.catalog.iter().find(|tool| tool.name == name).cloned();
        if tool.as_ref().is_none_or(|ours| ours.has(Trait::YieldsName)) {
            let mounted = mounted::tools(&self.services, caller, self.catalog).await;
            tool = mounted.into_iter().find(|tool| tool.name == name).or(tool);
        }
        let Some(tool) = tool else {
            let offered = self.offered(caller).await;
            let hint = text::suggest(name, offered.iter().map(|tool| tool.name.as_str()));
            return Err(Kind::NotFound.error(format!("there is no tool {}; {hint}", text::quote(name))));
        };
        self.permit(caller, &tool).map(|()| tool)
    }

    /// The one decision on whether an operation is allowed.
    pub fn permit(&self, caller: &Caller, operation: &Operation) -> Result<()> {
        let (switches, name) = (&self.services.config.tools, &operation.name);
        let (writes, guards_access) = (operation.effect != Effect::Read, operation.has(Trait::GuardsAccess));
        let refusal = match operation.part {
            _ if switches.disabled.contains(name) => "is turned off by `tools.disabled`",
            _ if writes && !guards_access && switches.read_only => {
                "writes, and this server is read-only (`tools.read_only`)"
            }
            _ if writes && caller.scope == Scope::Read => "writes, and this token or request is read-only",
            _ if guards_access && caller.scope == Scope::Read => "gives lasting access, and this token is read-only",
            Part::Personal if !caller.is_person() => "is for people, and this caller is a service",
            part => {
                if let Some(leader) = self.catalog.iter().find(|tool| operation.follows == Some(&tool.name)) {
                    self.permit(caller, leader)?;
                }
                // People bring calendars of their own.
                let has_calendars = self.services.calendars.is_configured() || self.services.people.has_seen_any();
                return match part {
                    Part::Calendar if !has_calendars => Err(Kind::Unavailable.error(calendar::NOT_CONFIGURED)),
                    Part::Wiki if writes && self.services.config.is_demo() => Err(crate::docmost::sample::read_only()),
                    Part::Wiki => self.services.wikis().map(drop),
                    Part::Calendar | Part::Core | Part::Personal => Ok(()),
                };
            }
        };
        Err(Kind::Forbidden.error(format!("`{name}` {refusal}")))
    }

    /// Runs a tool by name, for a caller that reads the result itself.
    pub async fn call_for_tree(&self, caller: &Caller, name: &str, arguments: Value) -> Result<Value> {
        let tool = self.find(caller, name).await?;
        Ok(serde_json::from_str(self.run(caller, tool, arguments).await?.get())?)
    }

    /// What a write would do, for a caller who may make it.
    pub async fn preview(&self, caller: &Caller, tool: &Tool, arguments: Value) -> Result<Preview> {
        self.permit(caller, tool)?;
        let context = self.context(caller, Actor::new(&caller.name, caller.surface, &tool.name)).await?;
        tool.preview(context, tool.prepare(arguments)?).await
    }

    pub async fn run(&self, caller: &Caller, tool: Arc<Tool>, arguments: Value) -> Result<Output> {
        self.perform(caller, &tool, arguments, |context, arguments| tool.run(context, arguments)).await
    }

    /// The one call path. It checks the caller's rights itself, so it is safe with any operation.
    pub async fn perform<T: Send + 'static>(
        &self,
        caller: &Caller,
        operation: &Operation,
        arguments: Value,
        function: impl FnOnce(Context, Value) -> BoxFuture<'static, Result<T>>,
    ) -> Result<T> {
        self.permit(caller, operation)?;
        let (name, started) = (&operation.name, Instant::now());
        let only_previews =
            |arguments: &Value| arguments.as_object().is_some_and(|fields| operation.only_previews(fields));
        let result = match operation.prepare(arguments) {
            Err(error) => Err(error),
            Ok(arguments) if operation.effect == Effect::Read || only_previews(&arguments) => {
                let read = async {
                    let actor = Actor::new(&caller.name, caller.surface, name);
                    let views = match operation.has(Trait::ReadsNothing) {
                        true => Views::without_calendars(&self.services, &caller.name).await?,
                        false => Views::open(&self.services, &caller.name).await?,
                    };
                    function(Context::new(views, caller, actor), arguments).await
                };
                caller.moment.hand_on().around(read).await
            }
            Ok(arguments) => self.write(caller, operation, arguments, function).await,
        };
        let outcome = result.as_ref().map_or_else(|error| error.kind.code(), |_| "ok");
        self.services.metrics.call(name, caller.surface, outcome, started.elapsed());
        tracing::debug!(tool = name, surface = caller.surface, caller = caller.name, outcome, "tool call");
        result
    }

    async fn write<T: Send + 'static>(
        &self,
        caller: &Caller,
        operation: &Operation,
        mut arguments: Value,
        function: impl FnOnce(Context, Value) -> BoxFuture<'static, Result<T>>,
    ) -> Result<T> {
        let (tool, summary) = match operation.logged_as {
            Some((tool, summary)) => (tool, summary.to_owned()),
            None => (operation.name.as_str(), format!("Called {}", operation.name)),
        };
        arguments.sort_all_objects();
        let request = text::digest(format!("{} {arguments}", operation.name));
        // A write may have waited for another, so the moment of its request is past.
        caller.moment.hand_on();
        let actor = Actor::new(&caller.name, caller.surface, tool).asking(request).handing_out(caller.receipts.clone());
        let context = self.context(caller, actor).await?;
        let (services, actor) = (self.services.clone(), context.actor.clone());
        let running = function(context, arguments);
        let call = async move {
            let result = running.await;
            // A write that can be undone logs its own change. No other goes unlogged.
            if result.is_ok()
                && !actor.has_recorded()
                && let Err(error) = actor.note(&services.db, summary).await
            {
                tracing::error!(%error, tool = actor.tool, "a write was not logged");
            }
            result
        };
        // A write runs to its end even if its caller hangs up.
        self.work.spawn(call.in_current_span()).await?
    }
}
