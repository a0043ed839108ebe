//! Tests of the real binary, over real sockets on loopback, with a real database.
//!
//! With `ALMANAC_TEST_POSTGRES=postgres://…` each test gets a new PostgreSQL database instead of a SQLite file.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

mod absence;
mod access;
mod approval;
mod availability;
mod booking;
mod booking_model;
mod booking_table;
mod caldav;
mod caldav_quirks;
mod caldav_servers;
mod calendar;
mod careful;
mod channels;
mod chat;
mod cli;
mod durability;
mod edits;
mod failing_servers;
mod fetching;
mod fooled;
mod guests_model;
mod identities;
mod inbox;
mod invitation_mail;
mod invitations;
mod keys;
mod mcp;
mod meaning;
mod meetings;
mod models;
mod native;
mod news;
mod oauth;
mod outcomes;
mod page;
mod people;
mod postgres;
mod privacy;
mod reading;
mod reminders;
mod routines;
mod scale;
mod scripts;
mod shared;
mod simulation;
mod sources;
mod support;
mod tasks;
mod team;
mod times;
mod twins;
mod upgrade;
mod webhooks;
mod wiki;
mod wiki_annexes;
mod wiki_around;
mod wiki_faults;
mod wiki_files;
mod window;
mod writable;
mod year;
