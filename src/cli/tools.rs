//! A subcommand for each tool, made from its input schema.

use std::{io::IsTerminal, time::Duration};

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, builder::PossibleValue};
use serde_json::{Map, Value};

use super::{Acting, Session, note, print, print_json, render};
use crate::{
    config::Config,
    error::Result,
    registry::{Tool, Trait, schema},
    tools::CATALOG,
};

/// How long a search waits for an index that is due. What is done by then is kept for the next one.
const INDEX_PATIENCE: Duration = Duration::from_secs(20);

/// Offers choices to help and completions, and leaves judging to the registry, so that errors read the same on every surface.
#[derive(Clone)]
struct Suggesting(Vec<String>);

impl clap::builder::TypedValueParser for Suggesting {
    type Value = String;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, value: &std::ffi::OsStr) -> Result<String, clap::Error> {
        clap::builder::StringValueParser::new().parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        (!self.0.is_empty()).then(|| Box::new(self.0.iter().map(PossibleValue::new)) as _)
    }
}

pub fn command(tool: &Tool) -> Command {
    let summary = tool.description.split_inclusive(". ").next().unwrap_or_default().trim_end_matches(['.', ' ']);
    let command = Acting::augment_args(Command::new(tool.name.replace('_', "-")));
    let mut command = command.about(summary.to_owned()).long_about(tool.description.clone());
    for (name, property) in schema::properties(&tool.input) {
        let choices = Suggesting(schema::choices(property).into_iter().map(str::to_owned).collect());
        let help = property["description"].as_str().unwrap_or_default().to_owned();
        let flag = Arg::new(name.clone())
            .long(flag_name(name))
            .value_name(name.to_uppercase())
            .help(help)
            .value_parser(choices);
        command = command.arg(match property["type"].as_str() {
            Some("boolean") => flag.num_args(0..=1).require_equals(true).default_missing_value("true"),
            Some("array") => flag.action(ArgAction::Append).value_delimiter(','),
            // Markdown may well start with a hyphen.
            _ => flag.allow_hyphen_values(true),
        });
    }
    // The main argument can also stand alone, as in `create-task "Buy milk"`.
    let bare = |name: &str| {
        Arg::new(BARE)
            .value_name(name.to_uppercase())
            .conflicts_with(name.to_owned())
            .help(format!("Short for --{}", flag_name(name)))
    };
    command.args(main_argument(tool).map(bare))
}

/// `--person` says whom every command acts as, so an argument of that name needs another.
fn flag_name(argument: &str) -> String {
    if argument == "person" { "colleague".to_owned() } else { argument.replace('_', "-") }
}

const BARE: &str = "main argument";

fn main_argument(tool: &Tool) -> Option<&str> {
    schema::required(&tool.input)
        .next()
        .or_else(|| schema::properties(&tool.input).next().map(|(name, _)| name.as_str()))
}

/// The tool that the command line names, its arguments, and whom it acts as.
pub fn invoked(matches: &ArgMatches) -> Option<(&'static str, Value, Acting)> {
    let (name, given) = matches.subcommand()?;
    let tool = CATALOG.iter().find(|tool| tool.name.replace('_', "-") == name)?;
    let mut arguments = Map::new();
    for (name, property) in schema::properties(&tool.input) {
        let bare = || given.get_many::<String>(BARE);
        let mut values = given
            .get_many::<String>(name)
            .or_else(|| (main_argument(tool) == Some(name)).then(bare)?)
            .into_iter()
            .flatten()
            .cloned()
            .peekable();
        if values.peek().is_some() {
            arguments.insert(
                name.clone(),
                if property["type"] == "array" { values.collect() } else { values.next().into() },
            );
        }
    }
    Some((&tool.name, arguments.into(), Acting::from_arg_matches(given).ok()?))
}

pub async fn call(config: Config, name: &str, arguments: Value, acting: &Acting, json: bool) -> Result<()> {
    let session = Session::open(config, false).await?;
    let (registry, services) = (&session.registry, &session.registry.services);
    let call = async {
        let caller = acting.caller(services, "cli").await?;
        if std::io::stderr().is_terminal() {
            acting.mention_service(services).await?;
        }
        // No daemon may be running, so what is due is brought up to date first.
        let native = services.wikis.as_ref().and_then(|wikis| wikis.native.as_ref());
        if let Some(native) = native.filter(|_| CATALOG.iter().all(|tool| tool.name != name)) {
            native.check().await?;
        }
        let tool = registry.find(&caller, name).await?;
        let arguments = tool.prepare(arguments)?;
        if tool.has(Trait::ReadsEvents)
            || tool.has(Trait::LinksEvent) && arguments.to_string().contains("\"event_uid\":")
        {
            services.calendars.refresh_due().await;
        }
        if tool.has(Trait::SearchesWiki) {
            let wiki = services.wiki(&services.viewer(&caller.name).await?)?;
            // A failure shows in the search's own result.
            let _ = tokio::time::timeout(INDEX_PATIENCE, wiki.sync_if_due()).await;
        }
        if let Some(meaning) = services.wikis().ok().and_then(|it| it.meaning()).filter(|_| tool.has(Trait::Embeds)) {
            let _ = meaning.prepare(false).await;
        }
        registry.run(&caller, tool, arguments).await
    };
    let result = call.await;
    session.close().await;
    show(serde_json::from_str(result?.get())?, json)
}

/// JSON for scripts. For people, tables, with warnings on standard error.
pub fn show(mut result: Value, json: bool) -> Result<()> {
    if json {
        return print_json(&result);
    }
    let warnings = result.as_object_mut().and_then(|fields| fields.shift_remove("warnings"));
    print(&render::for_people(&result))?;
    warnings
        .iter()
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(Value::as_str)
        .for_each(|warning| note(&format!("warning: {warning}")));
    Ok(())
}
