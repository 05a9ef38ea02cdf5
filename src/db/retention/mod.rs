//! Removing bodies and messages. Keys, hashes and facts stay.

mod bodies;
mod messages;

pub use bodies::{
    erase, erase_answers, kinds_with_id, names_of, others_in_same_batch, prunable,
    unfiled_events_naming,
};
pub use messages::{needed_by_messages, prunable_feed, prune_messages};
