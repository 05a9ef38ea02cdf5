//! Subscriptions, invoices and the links of payments, and what the app hears of them.

mod corrections;
mod links;
mod messages;
