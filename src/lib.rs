//! Almanac gives a team's AI assistants and scripts one trustworthy view of its calendars, tasks and DocMost wiki.
//!
//! The product is the `almanac` binary; this library's only public item runs it. `docs/architecture.md` maps the modules.

#![deny(unsafe_code)]
#![cfg_attr(fuzzing, allow(dead_code, unused_imports))]

mod access;
mod agent;
mod background;
mod calendar;
mod changes;
mod channels;
mod checkboxes;
mod cli;
mod config;
mod db;
mod delivery;
mod docmost;
mod error;
mod fresh;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzz;
mod health;
mod http;
mod ical;
mod inbox;
mod jobs;
mod llm;
mod mail;
mod mcp;
mod meaning;
mod metrics;
mod net;
mod news;
mod pdf;
mod people;
mod reaching;
mod registry;
mod routines;
mod services;
mod sources;
mod tasks;
mod text;
mod time;
mod tools;
mod upkeep;
mod vault;
mod views;
mod wiki;

/// Runs the command line with this process's arguments.
#[cfg(not(fuzzing))]
pub fn run() -> std::process::ExitCode {
    cli::run()
}
