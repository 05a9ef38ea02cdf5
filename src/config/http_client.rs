//! What all outgoing HTTP clients have in common.

use std::time::Duration;

use rustls::crypto::CryptoProvider;
use url::Url;

/// Shared among a host's addresses, so that a dead one leaves time for the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A client that follows no redirect and ignores the proxy variables. Each request must set its own
/// timeout.
pub fn http_client_builder(proxy: Option<&Url>) -> reqwest::Result<reqwest::ClientBuilder> {
    // reqwest takes the one that is installed.
    installed_cryptography();

    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("hookledger/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none());
    if let Some(proxy) = proxy {
        builder = builder.proxy(reqwest::Proxy::all(proxy.clone())?);
    }
    Ok(builder)
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds without CMake"
)]
pub(super) fn installed_cryptography() -> &'static CryptoProvider {
    // Fails only if a provider is installed already.
    _ = rustls::crypto::ring::default_provider().install_default();
    CryptoProvider::get_default().expect("it has just been installed")
}
