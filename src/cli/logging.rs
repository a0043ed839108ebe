//! Logs, always on standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::config::{Config, LogFormat, LogLevel};

pub fn start(config: &Config, is_server: bool) {
    let level = match config.log.level {
        Some(LogLevel::Trace) => Level::TRACE,
        Some(LogLevel::Debug) => Level::DEBUG,
        Some(LogLevel::Info) => Level::INFO,
        Some(LogLevel::Warn) => Level::WARN,
        None if is_server => Level::INFO,
        // A command says what went wrong in its result.
        Some(LogLevel::Error) | None => Level::ERROR,
    };
    // Only our own events: libraries log addresses, headers and bodies, which hold secrets.
    let logs = tracing_subscriber::registry().with(Targets::new().with_target("almanac", level));
    let layer = fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    match config.log.format {
        LogFormat::Json => logs.with(layer.json().flatten_event(true).with_span_list(false)).init(),
        LogFormat::Text => logs.with(layer.with_ansi(std::io::stderr().is_terminal())).init(),
    }
    for notice in &config.notices {
        if is_server { tracing::warn!("{notice}") } else { super::note(&format!("warning: {notice}")) }
    }
}
