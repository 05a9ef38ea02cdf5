//! Subscriptions, invoices and the links of payments, and what the app hears of them.

mod any_order;
pub mod asking;
mod corrections;
mod example;
mod last_message;
mod links;
mod lookups;
mod lost_events;
mod messages;
mod operating;
mod pages;
mod reconcile;
mod restore;
mod traps;
