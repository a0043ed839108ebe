//! `inspect`: what a feed holds.

use std::path::Path;

use clap::Args;

use super::{print_json, tools::show};
use crate::{
    calendar,
    config::{Config, Feed},
    error::Result,
    registry::to_tree,
    time::{self, When, Window},
};

#[derive(Args)]
pub struct Arguments {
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

pub async fn run(config: &Config, arguments: Arguments, json: bool) -> Result<()> {
    let zone = time::zone_argument(arguments.timezone.as_deref(), &config.zone())?;
    let range = [arguments.from.as_deref(), arguments.to.as_deref()];
    let today = When::Day(time::now(&zone).date());
    let window = Window::parse(range, today, time::Length::PeriodOr(30), &zone, config.limits.window_years)?;
    let named =
        config.feeds.iter().find(|feed| feed.name == arguments.source && !Path::new(&feed.name).is_file()).cloned();
    let feed =
        named.unwrap_or_else(|| Feed { name: "inspect".to_owned(), url: arguments.source.into(), ..Feed::default() });
    let found = calendar::inspect(&feed, &window, config).await?;
    if json { print_json(&found) } else { show(to_tree(&found)?, false) }
}
