//! The rules of money. Nothing here does I/O or reads a clock.
//!
//! Each subject has a folder, such as [`payment`]. The files beside those are the engine's.

pub mod access;
pub mod account;
pub mod accounting;
pub mod address_ranges;
pub mod announce;
pub mod attention;
pub mod bank;
pub mod billing;
pub mod delivery;
pub mod effect;
pub mod entries;
pub mod facts;
pub mod failure;
pub mod five_checks;
pub mod ledger;
pub mod message;
pub mod message_fields;
pub mod message_filter;
pub mod money;
pub mod order;
pub mod outcome;
pub mod payment;
pub mod rate;
pub mod redaction;
pub mod refused;
pub mod retry;
mod revision;
pub mod sample;
pub mod secret;
pub mod settlement;
pub mod time_span;
pub mod wording;
pub mod words;

pub type Timestamp = chrono::DateTime<chrono::Utc>;

/// The row number of an event in the inbox.
pub type InboxId = i64;
