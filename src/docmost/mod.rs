//! DocMost as seen from outside: its REST API, and the enterprise edition's MCP server.

mod api;
mod around;
mod client;
mod collab;
mod native;
mod refusal;
pub mod sample;

pub use api::{Listed, Operation, PageRecord, Space, User, fits_in_a_request, page_key};
pub use around::{CommentRecord, FileRecord, Notification, Version};
pub use client::{Client, is_outage};
pub use collab::{Session, read_only};
pub use native::Native;
