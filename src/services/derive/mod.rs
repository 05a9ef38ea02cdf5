//! Deriving entities again from the stored bytes, whatever their subject. `audit` compares the
//! result with what is stored. `rebuild` and `discard` book the difference.

pub mod audit;
pub mod discard;
pub mod held;
mod other_proof;
pub mod rebuild;
pub mod rederive;
