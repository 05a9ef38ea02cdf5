//! Who someone is: by a token, by single sign-on, or by the session that either began.

mod directory;
mod feed_readers;
mod pasted;
mod secrets;
pub mod sessions;
pub mod sign_on;
pub mod tokens;

pub use directory::{TokenDirectory, TokenHolder};
pub use feed_readers::FeedReaders;
pub use pasted::{holds_token, refuse_token_in};
pub use secrets::{random_secret, secrets_match, sign};
