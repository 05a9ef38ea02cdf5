//! Mutated events, answers, headers and bank statements against the parsers.

mod bank;
mod billing;
mod bodies;
mod headers;
pub(super) mod mutation;
mod tally;
