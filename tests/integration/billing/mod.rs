//! Subscriptions, invoices and the links of payments, and what the app hears of them.

mod corrections;
mod example;
mod links;
mod messages;
mod operating;
mod pages;
mod traps;
