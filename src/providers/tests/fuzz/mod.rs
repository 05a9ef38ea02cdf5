//! Mutated events, answers, headers and bank statements against the parsers.

mod bank;
mod billing;
mod bodies;
mod headers;
mod mutation;
mod tally;
