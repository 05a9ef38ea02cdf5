//! What people read: pages of the public tables and views, newest first.
//!
//! The doc comments on a row or a filter are its description in the OpenAPI document, and those on
//! a filter's fields are also the help text of its flags.

mod amount_argument;
pub mod bank;
pub mod bank_suggestions;
mod billing_kind;
pub mod billing_totals;
pub mod conflicts;
pub mod customers;
pub mod dead_letters;
pub mod deliveries;
pub mod events;
pub mod invoices;
pub mod items;
pub mod journal_sums;
pub mod ledger;
pub mod lines;
pub mod messages;
pub mod mismatches;
pub mod operations;
pub mod orders;
pub mod payments;
pub mod payouts;
mod references;
mod select;
pub mod settlement_status;
pub mod stakes;
pub mod subscriptions;
mod time_argument;
pub mod time_zones;
mod typed;
pub mod unchecked_payouts;

pub use select::{Page, Scope};
pub use time_argument::TimeArgument;
pub(super) use typed::forms_in_a_body;
