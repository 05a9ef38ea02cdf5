//! An endpoint's `allow_from`. It only ever refuses: what it lets in must still be signed.

use std::fmt;
use std::net::IpAddr;

use axum::http::HeaderMap;

use super::origin::{self, Origin};
use crate::domain::address_ranges::AddressRanges;
use crate::domain::refused::RefusalCause;

/// Why a request's address was refused. It holds no text of the request.
#[derive(Debug, PartialEq)]
pub enum AddressRefusal {
    NotAllowed(IpAddr),
    /// A public address that is not allowed, and that names another. It may be a CDN's.
    NotAllowedAndForwarding(IpAddr),
    /// A private address that is not allowed, and that seems to be a proxy's.
    UntrustedProxy(IpAddr),
    /// This trusted proxy has not said whose request it is.
    HiddenBy(IpAddr),
}

pub fn check(
    allowed: &AddressRanges,
    trusted_proxies: &AddressRanges,
    peer: IpAddr,
    headers: &HeaderMap,
) -> Result<(), AddressRefusal> {
    let (address, claims_to_forward) = match origin::find(peer, headers, trusted_proxies) {
        Origin::Known {
            address,
            claims_to_forward,
        } => (address, claims_to_forward),
        Origin::HiddenBy(proxy) => return Err(AddressRefusal::HiddenBy(proxy)),
    };
    if allowed.contains(address) {
        return Ok(());
    }

    // Anyone can send the header, so only a private address is suggested as a proxy to trust.
    let may_be_proxy = claims_to_forward || trusted_proxies.is_empty();
    if may_be_proxy && is_private(address) {
        return Err(AddressRefusal::UntrustedProxy(address));
    }
    if claims_to_forward {
        return Err(AddressRefusal::NotAllowedAndForwarding(address));
    }
    Err(AddressRefusal::NotAllowed(address))
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            address.is_loopback() || address.is_private() || address.is_link_local()
        }
        IpAddr::V6(address) => {
            address.is_loopback() || address.is_unique_local() || address.is_unicast_link_local()
        }
    }
}

impl AddressRefusal {
    pub fn cause(&self) -> RefusalCause {
        match self {
            Self::NotAllowed(_) | Self::NotAllowedAndForwarding(_) => {
                RefusalCause::AddressNotAllowed
            }
            Self::UntrustedProxy(_) => RefusalCause::UntrustedProxy,
            Self::HiddenBy(_) => RefusalCause::NoForwardedAddress,
        }
    }
}

impl fmt::Display for AddressRefusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotAllowed(address) => write!(
                out,
                "it came from {address}, which is not in allow_from: add it if the provider lists it"
            ),
            Self::NotAllowedAndForwarding(address) => write!(
                out,
                "it came from {address}, which is not in allow_from. Its X-Forwarded-For was \
                 ignored, since it is not in server.trusted_proxies"
            ),
            Self::UntrustedProxy(address) => write!(
                out,
                "it came from the private address {address}, which is not in allow_from: if that \
                 is your proxy, add it to server.trusted_proxies"
            ),
            Self::HiddenBy(proxy) => write!(
                out,
                "the trusted proxy {proxy} gave no readable address: have it add the sender's to \
                 X-Forwarded-For"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stranger_cannot_have_itself_suggested_as_a_proxy() {
        let allowed = AddressRanges(vec!["192.0.2.0/24".parse().unwrap()]);
        let stranger = "203.0.113.9".parse().unwrap();
        let mut headers = HeaderMap::new();
        headers.insert("x-forwarded-for", "192.0.2.1".parse().unwrap());

        let result = check(&allowed, &AddressRanges::default(), stranger, &headers);

        assert_eq!(
            result,
            Err(AddressRefusal::NotAllowedAndForwarding(stranger))
        );
    }
}
