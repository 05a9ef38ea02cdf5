//! Random numbers that a seed repeats.
//!
//! The order of the draws, and the integer type of each, decide what a seed gives. Changing either
//! turns a seed that is sent again from duplicates into conflicts.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub type SeededRng = Xoshiro256PlusPlus;

/// Each `stream` of a seed is a sequence of its own.
pub fn seeded_rng(seed: u64, stream: u64) -> SeededRng {
    let mixed_seed: u64 = SeededRng::seed_from_u64(seed).random();
    SeededRng::seed_from_u64(mixed_seed ^ stream)
}

pub fn pick<T: Copy>(rng: &mut SeededRng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}
