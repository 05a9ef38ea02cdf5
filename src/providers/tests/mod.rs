//! Each provider's events through the real translation and merge, in memory.

// The tests.
mod any_order;
mod billing;
mod fuzz;
mod lists;
mod lives;
mod objects;
mod others;
mod registry;
mod settlement;
mod stripe;

// What they share.
mod asking;
mod cases;
mod replay;
mod translating;
