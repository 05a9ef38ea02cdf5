//! Mutated events, answers and headers against the parsers.

mod bodies;
mod headers;
mod mutation;
mod tally;
