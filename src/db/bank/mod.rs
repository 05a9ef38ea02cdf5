//! The tables of bank statements and matches. Whoever writes them holds the matcher's lock, but for
//! an upload, which nothing else reads.

pub mod deposits;
pub mod imports;
pub mod matches;
pub mod mentions;
pub mod names;
pub mod neighbours;
pub mod uploads;
