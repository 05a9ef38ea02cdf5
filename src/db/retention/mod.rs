//! Removing bodies and messages. Keys, hashes and facts stay.

mod bodies;
mod messages;

pub use bodies::{batch_mates, erase, erase_answers, names_of, prunable, unfiled_naming};
pub use messages::{awaited, prunable_feed, prune_messages};
