//! A set of IP addresses, such as those that a provider sends from.

use std::net::IpAddr;

use ipnet::IpNet;

#[derive(Clone, Default)]
pub struct AddressRanges(pub Vec<IpNet>);

impl AddressRanges {
    /// An IPv4 address must be given as one, and not mapped into IPv6.
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|range| range.contains(&address))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
