//! The user's books: their months, their chart of accounts, and the entries that are exported.

pub mod chart;
pub mod entry;
pub mod month;
pub mod open_item;
pub mod settings;
