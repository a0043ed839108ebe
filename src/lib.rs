//! Almanac gives a team's AI assistants and scripts one trustworthy view of its calendars, tasks and DocMost wiki.

mod agent;
mod background;
mod calendar;
mod changes;
mod config;
mod db;
mod docmost;
mod error;
mod health;
mod llm;
mod metrics;
mod net;
mod registry;
mod scraper;
mod services;
mod tasks;
mod text;
mod time;
mod tokens;
mod tools;
mod wiki;
