//! The chat agent: a loop between a model and the registry, with exactly its caller's tools and rights.

mod answer;
mod begin;
mod conversations;
mod log;
mod messages;
mod output;
mod reading;
mod setup;
mod stopping;
mod turn;
mod window;

pub use conversations::{Conversations, Paging, Transcript};
pub use log::expire as expire_conversations;
pub use messages::{ChatRequest, Event, Reply, Source, SourceKind, Terms};
pub use setup::Agent;
pub use turn::{Turn, is_whole_answer};
