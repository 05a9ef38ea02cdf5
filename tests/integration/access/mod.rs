//! Who may do what on the admin port, and the record of it.

mod bodies;
mod guesses;
mod record;
mod rights;
mod sessions;
mod sign_on;
mod tokens;
