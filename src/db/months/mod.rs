//! The journal by month: closing one, and reading what it holds.

pub mod closed;
pub mod contents;
pub mod entries;
pub mod period;
pub mod settings;
pub mod unexplained;
