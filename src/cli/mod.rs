//! The command line: a few fixed commands, and one for each tool.

mod acting;
mod chat;
mod copies;
mod daemon;
mod demo;
mod doctor;
mod import;
mod inspect;
mod logging;
mod people;
mod reference;
mod render;
mod secret;
mod stdio;
mod token;
mod tools;

use std::{io::Write, path::PathBuf, process::ExitCode};

use acting::Acting;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{
    config::Config,
    error::{Error, Kind, Result},
    registry::Registry,
    services::Services,
    text, time,
    tools::CATALOG,
    upkeep::{self, Role},
};

/// One trustworthy view of a team's calendars, tasks and DocMost wiki.
#[derive(Parser)]
#[command(name = "almanac", version, subcommand_required = true, arg_required_else_help = true)]
struct Cli {
    /// The settings file [default: ./config.toml, else the platform's config folder]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Run the daemon: MCP, REST, chat and the web page
    Serve {
        /// Use throwaway sample data dated around today
        #[arg(long)]
        demo: bool,
    },
    /// Serve MCP on standard input and output
    Mcp {
        /// Use throwaway sample data dated around today
        #[arg(long)]
        demo: bool,
        #[command(flatten)]
        acting: Acting,
    },
    /// Talk to the agent, or get one answer
    Chat(chat::Arguments),
    /// Show what a feed holds, without storing it
    Inspect(inspect::Arguments),
    /// Try each setting for real, and say how to fix what fails
    Doctor,
    /// Make, list and revoke access tokens
    #[command(subcommand)]
    Token(token::Action),
    /// Add, list and remove people
    #[command(subcommand)]
    People(people::Action),
    /// Keep a setting's secret in the system keyring
    #[command(subcommand)]
    Secret(secret::Action),
    /// Write a consistent copy of the database to a new SQLite file, even while the daemon runs
    Backup {
        file: PathBuf,
        /// Write the key to people's secrets beside it, under the same name ending in .key
        #[arg(long)]
        with_key: bool,
    },
    /// Copy a SQLite file into the configured database, which must be new, and carry over the key file beside it
    CopyDatabase { file: PathBuf },
    /// Print all tasks as JSON, or the open ones as ICS
    ExportTasks {
        /// Print an ICS calendar instead
        #[arg(long)]
        ics: bool,
    },
    /// Add tasks from a CSV file, Todoist's export, to-dos in ICS, or our own JSON
    ImportTasks(import::Arguments),
    /// Exit with 0 if the daemon on this machine is ready
    Healthcheck,
    /// Call any tool by name, a mounted one too
    Call {
        tool: String,
        /// A JSON object
        #[arg(default_value = "{}")]
        arguments: String,
        #[command(flatten)]
        acting: Acting,
    },
    /// Print shell completions
    Completions { shell: clap_complete::Shell },
    /// Print the tool reference as Markdown
    Reference,
    #[command(name = crate::pdf::COMMAND, hide = true)]
    ReadPdf,
}

fn command() -> clap::Command {
    let fixed = Command::augment_subcommands(Cli::command())
        .about("One trustworthy view of a team's calendars, tasks and DocMost wiki");
    fixed.subcommands(CATALOG.iter().map(|tool| tools::command(tool)))
}

pub fn run() -> ExitCode {
    let matches = command().get_matches();
    let is_daemon = matches.subcommand_name() == Some("serve");
    let mut runtime = if is_daemon {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let done = runtime.enable_all().build().map_err(Error::internal).and_then(|runtime| {
        let done = runtime.block_on(dispatch(&matches));
        // A thread may be blocked on standard input.
        runtime.shutdown_background();
        done
    });
    let Err(error) = done else { return ExitCode::SUCCESS };
    note(&format!("error: {error}"));
    ExitCode::from(if error.kind == Kind::Invalid { 2 } else { 1 })
}

async fn dispatch(matches: &ArgMatches) -> Result<()> {
    let Cli { config, json } = Cli::from_arg_matches(matches).map_err(Error::internal)?;
    let load = || {
        let config = Config::load(config.as_deref())?;
        time::clock::shift(config.clock_offset);
        #[cfg(debug_assertions)]
        time::clock::follow_a_test();
        logging::start(&config, matches!(matches.subcommand_name(), Some("serve" | "mcp")));
        Ok::<_, Error>(config)
    };
    if let Some((name, arguments, acting)) = tools::invoked(matches) {
        return tools::call(load()?, name, arguments, &acting, json).await;
    }
    match Command::from_arg_matches(matches).map_err(Error::internal)? {
        Command::Serve { demo } => daemon::serve(load()?, demo).await,
        Command::Mcp { demo, acting } => stdio::run(load()?, demo, &acting).await,
        Command::Chat(arguments) => chat::run(load()?, arguments, json).await,
        Command::Inspect(arguments) => inspect::run(&load()?, arguments, json).await,
        Command::Doctor => doctor::run(load()?, json).await,
        Command::Token(action) => token::run(load()?, action, json).await,
        Command::People(action) => people::run(load()?, action, json).await,
        Command::Secret(action) => secret::run(action),
        Command::Backup { file, with_key } => copies::backup(&load()?, &file, with_key).await,
        Command::CopyDatabase { file } => copies::copy_database(&load()?, &file).await,
        Command::ExportTasks { ics } => copies::export_tasks(load()?, ics).await,
        Command::ImportTasks(arguments) => import::run(load()?, arguments, json).await,
        Command::Healthcheck => daemon::healthcheck(&load()?).await,
        Command::Call { tool, arguments, acting } => {
            let arguments = serde_json::from_str(&arguments)
                .map_err(|cause| Error::field("ARGUMENTS", format!("not JSON: {cause}")))?;
            tools::call(load()?, &tool, arguments, &acting, json).await
        }
        Command::Completions { shell } => {
            let mut script = vec![];
            clap_complete::generate(shell, &mut command(), "almanac", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
        Command::ReadPdf => crate::pdf::serve(),
        Command::Reference => print(&reference::markdown(&CATALOG)),
    }
}

/// The registry over the configured data or the sample data, for the length of one command.
struct Session {
    registry: Registry,
    _sample_data: Option<tempfile::TempDir>,
}

impl Session {
    async fn open(mut config: Config, demo: bool) -> Result<Self> {
        let folder = demo.then(|| demo::configure(&mut config)).transpose()?;
        let registry = Registry::new(Services::open(config).await?, &CATALOG)?;
        if demo {
            demo::fill(&registry).await?;
        }
        Ok(Self { registry, _sample_data: folder })
    }

    /// Runs `work` with the background jobs beside it, then closes the database.
    async fn with_upkeep<T>(&self, role: Role, work: impl Future<Output = T>) -> T {
        let upkeep = tokio::spawn(upkeep::run(self.registry.clone(), role));
        let done = work.await;
        upkeep.abort();
        let _ = upkeep.await;
        self.close().await;
        done
    }

    async fn close(&self) {
        let _ = tokio::time::timeout(std::time::Duration::from_secs(1), self.registry.services.db.close()).await;
    }
}

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Kind::Unavailable.error(format!("cannot write the output: {cause}")))
        }
        _ => Ok(()),
    }
}

fn print_json(value: &impl serde::Serialize) -> Result<()> {
    print(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// A line for the person at the terminal, on standard error.
fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", text::printable(line));
}
