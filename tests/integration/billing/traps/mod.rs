//! Inputs on which other projects have gone wrong, each in every order of its events.

mod bodies;
mod invoices;
mod other_providers;
mod runs;
mod subscriptions;
mod unreadable;
