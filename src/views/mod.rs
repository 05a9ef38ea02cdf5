//! What people are shown, defined once for the command line, the API and the console.
//!
//! To add a list, write its row, filter and SQL in `db::browse`, and implement [`Row`] (its
//! columns) and [`List`] (all else) in a file here. `refusals.rs` is the shortest example. Then
//! name it on each surface that is to have it:
//!
//! - in `cli`, as a subcommand `List(ListCommand<Order>)`;
//! - in `http::admin::api`, as `views::list::<Order, Browse>()`, with the right that it takes;
//! - in `http::admin::console`, as `.list::<Order>()` below the question that it helps to answer.
//!
//! Tables, JSON, paging, the filter form and the OpenAPI entry follow from that. The view of one
//! row implements [`Detail`], and is named in the same three places.

mod bodies;
mod cell;
mod detail;
pub mod escaping;
mod list;
pub mod spreadsheet;
mod table;
mod timeline;

mod access;
pub mod action_words;
mod actions;
mod advice;
pub mod aftermath;
pub mod answers;
mod bank;
mod billing_mismatches;
mod billing_parts;
mod billing_words;
pub mod conflicts;
pub mod corrections;
pub mod customers;
pub mod dead_letter_reasons;
pub mod dead_letters;
pub mod deliveries;
mod destinations;
mod differences;
pub mod discarded_payments;
pub mod event_words;
pub mod events;
pub mod exports;
pub mod finance;
pub mod findings;
pub mod invoices;
pub mod ledger;
pub mod links;
mod mismatch_kinds;
mod mismatches;
pub mod months;
mod order_payments;
pub mod orders;
pub mod payments;
mod refunds;
mod refusals;
mod related;
pub mod samples;
pub mod search;
mod settlement_mismatches;
mod settlement_words;
mod status;
pub mod subscriptions;

pub use advice::Advice;
pub use bodies::{read_detail, read_page};
pub use cell::{Button, Cell};
pub use detail::{Body, Detail, Field, HasProviderId, More, Section};
pub use list::{FilterField, List, NoFilter, PageOfRows};
pub use table::{Column, Row, Surface, Table};
pub use timeline::TimelineEntry;
