//! The questions that calendars answer: what is on, where an event is, and when people are free.

mod absence;
mod alarms;
mod clashes;
mod colleague;
mod conflicts;
mod diary;
mod free;
mod inspect;
mod listing;
mod lookup;
mod near_misses;
mod participant;
mod reader;
mod search;
mod slot;
mod totals;

pub use absence::{Absence, AbsentGuest};
pub use clashes::{Clash, clashes, clashes_of};
pub use free::{FreeTime, Wanted};
pub use inspect::inspect;
pub use listing::{Cache, Question};
pub use lookup::{FullEvent, Which};
pub use near_misses::NearMiss;
pub use slot::Slot;
pub use totals::Totals;
