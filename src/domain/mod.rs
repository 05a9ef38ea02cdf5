//! The rules of money. Nothing here does I/O or reads a clock.

pub mod account;
pub mod announce;
pub mod book;
pub mod claims;
pub mod confirmation;
mod conflict;
pub mod delivery;
pub mod doubt;
pub mod evidence;
pub mod facts;
pub mod failure;
pub mod item;
pub mod ledger;
pub mod message;
pub mod milestones;
pub mod money;
pub mod outcome;
pub mod payment;
pub mod question;
pub mod reference;
pub mod refused;
pub mod retry;
pub mod secret;
pub mod state;
pub mod withdrawal;
pub mod words;

pub type Timestamp = chrono::DateTime<chrono::Utc>;

/// The row number of an event in the inbox.
pub type InboxId = i64;
