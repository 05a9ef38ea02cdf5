//! The drill's scenarios.
//!
//! Each scenario gives what it observed as a short text, which must equal the expected text. They
//! share one system and take stories from one sequence, so their order decides a seed's payments.

pub mod faults;
pub mod final_checks;
pub mod intake;
pub mod journal;
pub mod load;
pub mod operations;
