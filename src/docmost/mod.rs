//! DocMost as seen from outside: its REST API, and the enterprise edition's MCP server.

mod api;
mod client;
mod native;

pub use api::{Listed, Operation, Page, Space};
pub use client::Client;
pub use native::Native;
