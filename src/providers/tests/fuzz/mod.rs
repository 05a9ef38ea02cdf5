//! Mutated events, answers and headers against the parsers.

mod billing;
mod bodies;
mod headers;
mod mutation;
mod tally;
