//! A PDF's text. A process of its own reads it, under caps on memory and time, so no file can take the daemon down.

mod pages;

use std::{
    io::{Read, Write},
    path::PathBuf,
    process::Stdio,
    time::Duration,
};

use pages::{Doubt, Page};
use tokio::{io::AsyncWriteExt, process::Command, sync::Semaphore};

use crate::error::{Error, Kind, Result};

/// The hidden subcommand that runs [`serve`].
pub const COMMAND: &str = "read-pdf";

const MEMORY_MIB: u64 = 256;
const PATIENCE: Duration = Duration::from_secs(10);

/// This very program. Once an upgrade has replaced its file, only Linux's own link still leads to it.
fn own_program() -> Result<PathBuf> {
    let link = PathBuf::from("/proc/self/exe");
    if link.exists() { Ok(link) } else { std::env::current_exe().map_err(Error::internal) }
}

/// The text with a line that names each page, and warnings where it may be incomplete or wrong.
pub async fn text(bytes: Vec<u8>, name: &str) -> Result<(String, Vec<String>)> {
    static TURNS: Semaphore = Semaphore::const_new(2);
    let _turn = TURNS.acquire().await.map_err(Error::internal)?;
    let mut command = Command::new(own_program()?);
    // The allocator would otherwise reserve more than the cap before the cap is set.
    command.arg(COMMAND).env_clear().env("MIMALLOC_ARENA_RESERVE", "32MiB").kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(Error::internal)?;
    let mut input = child.stdin.take().ok_or_else(|| Error::internal("a child has no input"))?;
    let feed = async move { drop(input.write_all(&bytes).await) };
    let run = tokio::time::timeout(PATIENCE, async { tokio::join!(feed, child.wait_with_output()).1 }).await;
    let refusal = |kind: Kind, why: &str| kind.error(format!("the PDF {name} {why}; open it in DocMost"));
    let output = run.map_err(|_| refusal(Kind::TooLarge, "takes more than 10 seconds to read"))?;
    let pages = match serde_json::from_slice::<Result<Vec<Page>, String>>(&output.map_err(Error::internal)?.stdout) {
        Ok(pages) => pages.map_err(|why| refusal(Kind::Invalid, &why))?,
        Err(_) => return Err(refusal(Kind::TooLarge, &format!("is broken, or needs more than {MEMORY_MIB} MiB"))),
    };
    if pages.iter().all(|page| page.text.is_empty()) {
        let is_broken = pages.iter().any(|page| page.doubts.contains(&Doubt::Damaged));
        let why = if is_broken { "is broken or cut off" } else { "has no text that can be read, so it may be a scan" };
        return Err(refusal(Kind::Invalid, why));
    }
    let numbered: Vec<String> =
        (1..).zip(&pages).map(|(number, page)| format!("[Page {number}]\n{}", page.text)).collect();
    Ok((numbered.join("\n\n"), warnings(&pages)))
}

fn warnings(pages: &[Page]) -> Vec<String> {
    let doubts = [
        (Doubt::Blank, "have no text that can be read, and may be scans"),
        (Doubt::Damaged, "could not be read in full"),
        (Doubt::Garbled, "have a font that does not say which letters it draws, so their text may be garbled"),
        (Doubt::Formulas, "have formulas, whose symbols may be missing or wrong"),
        (Doubt::RightToLeft, "have text that runs from right to left, whose order may be wrong"),
    ];
    let warning = |(doubt, words): (Doubt, &str)| {
        let first = pages.iter().position(|page| page.doubts.contains(&doubt))? + 1;
        let count = pages.iter().filter(|page| page.doubts.contains(&doubt)).count();
        Some(format!("{count} of its {} pages {words}; the first is page {first}", pages.len()))
    };
    doubts.into_iter().filter_map(warning).collect()
}

/// The child's side: a PDF on standard input, and JSON with its pages or a refusal on standard output.
pub fn serve() -> Result<()> {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, setrlimit};
        for (resource, most) in [(Resource::Data, MEMORY_MIB << 20), (Resource::Core, 0)] {
            setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) }).map_err(Error::internal)?;
        }
    }
    let mut bytes = vec![];
    std::io::stdin().read_to_end(&mut bytes).map_err(Error::internal)?;
    std::io::stdout().write_all(&serde_json::to_vec(&pages::read(bytes))?).map_err(Error::internal)
}
