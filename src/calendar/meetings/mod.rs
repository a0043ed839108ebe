//! Gets a meeting to its guests, and their answers to its organizer.
//!
//! A meeting is an event in which somebody has named guests through Almanac. The organizer's object stays its one
//! source. Whenever that changes, each guest's copy is made anew from it: a colleague's goes into their calendar of
//! invitations, and others' are mailed. Answers are kept here, so a guest never writes to the organizer's calendar.

mod guest;
mod invitation;
mod letter;
mod links;
mod mailing;
mod meeting;
mod passing;
mod showing;
mod splits;
mod telling;
mod twins;

pub use guest::{Guest, Reached};
pub use invitation::Invitation;
pub use links::{GuestLinks, Opened};
pub use meeting::Meeting;
pub use passing::{Reply, job};
pub use telling::Date;
