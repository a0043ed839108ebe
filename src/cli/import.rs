//! `import-tasks`: tasks from a file.

use std::path::PathBuf;

use clap::Args;

use super::{Acting, Session, tools::show};
use crate::{
    changes::Actor,
    config::Config,
    error::{Error, Result},
    registry::to_tree,
    tasks::import::{self, DateOrder, Options},
};

#[derive(Args)]
pub struct Arguments {
    /// A spreadsheet's CSV, Todoist's CSV export, a calendar with to-dos, or the JSON of export-tasks
    file: PathBuf,
    /// Show how the file is understood, and change nothing
    #[arg(long)]
    preview: bool,
    /// Whether 03/04 has its day or its month first, where the other dates do not say
    #[arg(long)]
    date_order: Option<DateOrder>,
    /// What a column means, as Owner=assignee or Owner=none; may be repeated
    #[arg(long, value_name = "HEADING=FIELD", visible_alias = "column")]
    columns: Vec<String>,
    /// The IANA zone of times that name none [default: yours]
    #[arg(long)]
    timezone: Option<String>,
    #[command(flatten)]
    acting: Acting,
}

pub async fn run(config: Config, arguments: Arguments, json: bool) -> Result<()> {
    let Arguments { file, preview, date_order, columns, timezone, acting } = arguments;
    let bytes = tokio::fs::read(&file).await;
    let bytes = bytes.map_err(|cause| Error::field("FILE", format!("cannot read {}: {cause}", file.display())))?;
    let session = Session::open(config, false).await?;
    let import = async {
        let caller = acting.caller(&session.registry.services, "cli").await?;
        session.registry.find(&caller, "create_task").await?;
        let views = session.registry.views(&caller).await?;
        let options = Options { preview, date_order, columns, zone: views.zone(timezone.as_deref())? };
        let actor = Actor::new(&caller.name, caller.surface, "import_tasks");
        views.tasks.import(&actor, views.directory().await?, bytes, options).await
    };
    let report = import.await;
    session.close().await;
    let mut report = report?;
    // People get the problems as lines of the error, and a script gets them in its JSON too.
    let problems = if json { report.problems.clone() } else { std::mem::take(&mut report.problems) };
    show(to_tree(&report)?, json)?;
    if problems.is_empty() { Ok(()) } else { Err(import::refusal(&problems)) }
}
