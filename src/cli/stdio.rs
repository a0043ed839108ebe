//! `mcp`: MCP on standard input and output.

use std::io::{BufRead, Read};

use tokio::{io::AsyncWriteExt, sync::mpsc};

use super::{Acting, Session, daemon::stop_signal};
use crate::{config::Config, error::Result, mcp, upkeep::Role};

pub async fn run(config: Config, demo: bool, acting: &Acting) -> Result<()> {
    let stop = stop_signal()?;
    let limit = config.limits.request_bytes;
    let (lines, requests) = mpsc::channel(8);
    let (answers, mut output) = mpsc::unbounded_channel::<String>();
    std::thread::spawn(move || read_lines(&lines, limit));
    let session = Session::open(config, demo).await?;
    let caller = acting.caller(&session.registry.services, "mcp").await?;
    acting.mention_service(&session.registry.services).await?;
    let write = async move {
        let mut out = tokio::io::stdout();
        while let Some(line) = output.recv().await
            && out.write_all((line + "\n").as_bytes()).await.is_ok()
            && out.flush().await.is_ok()
        {}
    };
    let talk =
        futures_util::future::join(mcp::stream::serve(session.registry.clone(), caller, requests, answers), write);
    let until_stopped = async {
        tokio::select! { _ = talk => {}, () = stop => {} }
        session.registry.work.close();
        session.registry.work.wait().await;
    };
    session.with_upkeep(Role::Guest, until_stopped).await;
    Ok(())
}

/// Sends each line of standard input, or `None` for one past `limit`, which is never held in memory.
fn read_lines(lines: &mpsc::Sender<Option<Vec<u8>>>, limit: usize) -> std::io::Result<()> {
    let mut input = std::io::stdin().lock();
    loop {
        let mut line = vec![];
        if Read::take(&mut input, limit as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let is_too_long = line.len() > limit && !line.ends_with(b"\n");
        if is_too_long {
            input.skip_until(b'\n')?;
        }
        if !line.trim_ascii().is_empty() && lines.blocking_send((!is_too_long).then_some(line)).is_err() {
            return Ok(());
        }
    }
}
