//! Removing bodies and messages. Keys, hashes and facts stay.

pub mod batches;
mod bodies;
pub mod copies;
pub mod customers;
pub mod evidence;
mod messages;
pub mod repeats;
pub mod search;
pub mod unbooked;

pub use bodies::{
    count_open_conflicts, erase, erase_answers, expire, expired_at, kinds_with_id, names_of,
    others_in_same_batch, prunable, unfiled_events_naming,
};
pub use messages::{needed_by_messages, prunable_feed, prune_messages};
