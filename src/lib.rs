//! Hookledger receives payment webhooks and makes each one count exactly once.

#[doc(hidden)]
pub mod sandbox;
#[doc(hidden)]
pub mod test_provider;
