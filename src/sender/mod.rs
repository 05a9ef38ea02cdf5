//! Outgoing HTTP.

use std::time::Duration;

/// A client that follows no redirect, ignores proxy variables and gives up after `timeout`.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds without CMake")]
pub fn client(timeout: Duration) -> reqwest::Result<reqwest::Client> {
    // Fails only if a provider is installed already.
    _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("hookledger/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(timeout)
        .build()
}
