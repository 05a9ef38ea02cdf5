//! Tokens, the console's sessions, and the record of actions.

pub mod record;
pub mod sessions;
pub mod tokens;
