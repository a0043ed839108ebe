//! Almanac gives a team's AI assistants and scripts one trustworthy view of its calendars, tasks and DocMost wiki.

mod background;
mod calendar;
mod changes;
mod config;
mod db;
mod docmost;
mod error;
mod net;
mod scraper;
mod tasks;
mod text;
mod time;
mod wiki;
