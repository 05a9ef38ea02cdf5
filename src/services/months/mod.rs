//! The journal by month: closing one, showing it, and reading its entries for an export.

mod calendar;
pub mod close;
mod deposits;
pub mod entries;
pub mod reading;
pub mod settings;
mod unexplained;
