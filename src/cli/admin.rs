//! Commands for the operator: inspecting a feed, tokens, copies and exports.

use std::path::Path;

use clap::{Args, Subcommand};
use serde_json::json;

use super::{Session, note, print, print_json, tools::show};
use crate::{
    calendar,
    changes::Actor,
    config::{Config, Feed},
    db::Db,
    error::{Error, Result},
    registry::{Caller, to_tree},
    time::{self, When, Window},
    tokens::{self, OWNER, Scope},
};

#[derive(Args)]
pub struct Inspect {
    /// An ICS file, a saved page, a URL, or the name of a configured feed
    #[arg(value_name = "FILE|URL")]
    source: String,
    /// A date, RFC 3339 or a phrase [default: today]
    #[arg(long)]
    from: Option<String>,
    /// Not included [default: 30 days after --from]
    #[arg(long)]
    to: Option<String>,
    /// The IANA zone to read and show times in [default: yours]
    #[arg(long)]
    timezone: Option<String>,
}

pub async fn inspect(config: &Config, arguments: Inspect, json: bool) -> Result<()> {
    let zone = arguments
        .timezone
        .as_deref()
        .map_or_else(|| Ok(config.zone()), time::zone)
        .map_err(|problem| Error::field("timezone", problem))?;
    let (range, today) = ([arguments.from.as_deref(), arguments.to.as_deref()], When::Day(time::now(&zone).date()));
    let window = Window::parse(range, today, 30, &zone, config.limits.window_years)?;
    let named =
        config.feeds.iter().find(|feed| feed.name == arguments.source && !Path::new(&feed.name).is_file()).cloned();
    let feed =
        named.unwrap_or_else(|| Feed { name: "inspect".to_owned(), url: arguments.source.into(), ..Feed::default() });
    let found = calendar::inspect(&feed, &window, config).await?;
    if json { print_json(&found) } else { show(to_tree(&found)?, false) }
}

#[derive(Subcommand)]
pub enum Token {
    /// Make a token and print it, once
    Create {
        name: String,
        #[arg(long, default_value = "write")]
        scope: Scope,
    },
    /// List tokens, without their secrets
    List,
    /// Stop a token from working, at once
    Revoke { name: String },
}

pub async fn token(config: &Config, action: Token, json: bool) -> Result<()> {
    let (db, zone) = (Db::open(&config.database.url).await?, config.zone());
    let summary = match action {
        Token::Create { name, scope } => {
            print(&(tokens::create(&db, &name, scope).await? + "\n"))?;
            note("This is the only time that the token is shown. From now on every request needs a token.");
            format!("Created the {} token {name:?}", <&str>::from(scope))
        }
        Token::Revoke { name } => tokens::revoke(&db, &name).await.map(|()| format!("Revoked the token {name:?}"))?,
        Token::List => {
            let row = |token: &tokens::Token| json!({ "name": token.name, "scope": token.scope(), "created": time::recorded(token.created_at, &zone), "revoked": token.revoked_at.map(|at| time::recorded(at, &zone)) });
            return show(
                to_tree(&json!({ "tokens": tokens::list(&db).await?.iter().map(row).collect::<Vec<_>>() }))?,
                json,
            );
        }
    };
    Actor::new(OWNER, "cli", "token").record_alone(&db, &summary, None).await.map(drop)
}

pub async fn backup(config: &Config, file: &Path) -> Result<()> {
    let db = Db::open(&config.database.url).await?;
    db.backup(file).await?;
    // Run with other settings than the daemon's, this would copy another database, so it says which.
    let source = if db.has_replicas() { "PostgreSQL" } else { config.database.url.expose() };
    note(&format!("Copied {source} to {}", file.display()));
    Ok(())
}

pub async fn copy_database(config: &Config, file: &Path) -> Result<()> {
    if !file.is_file() {
        return Err(Error::field("FILE", format!("there is no file {}", file.display())));
    }
    let source = Db::open_file(file).await?;
    let rows = source.copy_into(&Db::open(&config.database.url).await?).await?;
    note(&format!("Copied {rows} rows"));
    Ok(())
}

pub async fn export_tasks(config: Config, ics: bool) -> Result<()> {
    let Session { registry, .. } = Session::open(config, false).await?;
    registry.find(&Caller::owner("cli"), "list_tasks").await?;
    let tasks = &registry.services.tasks;
    if ics { print(&tasks.to_ics(false).await?) } else { print_json(&to_tree(&tasks.export().await?)?) }
}
