//! DocMost as seen from outside: its REST API, and the enterprise edition's MCP server.

mod api;
mod client;
mod native;
mod refusal;

pub use api::{Listed, Operation, Page, Space, fits_in_a_request};
pub use client::{Client, is_outage};
pub use native::Native;
