//! Problems that need a person, and when people are told of them.

mod cause;
mod episode;
mod message;
mod pacing;
mod stake;

pub use cause::{Cause, Urgency};
pub use episode::{Episode, Sighting};
pub use message::MessageData;
pub use pacing::relapse_window;
pub use stake::Stake;
