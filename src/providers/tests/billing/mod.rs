//! Links, subscriptions and invoices through the real translation, from bodies written by hand.

mod links;
mod others;
mod stripe;

pub mod samples;
