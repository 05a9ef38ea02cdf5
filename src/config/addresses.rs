//! The lists of addresses in `allow_from` and `server.trusted_proxies`.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::domain::address_ranges::AddressRanges;

/// The widest private networks are 10.0.0.0/8 and fc00::/7. Nobody's proxies fill a wider one.
const WIDEST_IPV4_PROXIES: u8 = 8;
const WIDEST_IPV6_PROXIES: u8 = 7;
/// The bits before an IPv4 address that is mapped into IPv6, as in `::ffff:192.0.2.1`.
const MAPPED_PREFIX: u8 = 96;

/// A range like `"192.0.2.0/24"`, or one address.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Range(IpNet);

impl TryFrom<String> for Range {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let Some(range) = parse_range(text.trim()) else {
            let problem = "is not an IP address or range. Write each in quotes of its own, like \
                           \"192.0.2.7\", \"192.0.2.0/24\" or \"2001:db8::/32\"";
            return Err(problem.to_owned());
        };

        let whole_range = range.trunc();
        if range != whole_range {
            let address = range.addr();
            return Err(format!(
                "does not begin where its range does. Write \"{whole_range}\" for the range, \
                 or \"{address}\" for that one address"
            ));
        }
        Ok(Self(unmapped(range)))
    }
}

/// The address is read by the standard library, which refuses the ambiguous `010.0.0.1`.
fn parse_range(text: &str) -> Option<IpNet> {
    let Some((address, prefix)) = text.split_once('/') else {
        let address: IpAddr = text.parse().ok()?;
        return Some(address.into());
    };
    IpNet::new(address.parse().ok()?, prefix.parse().ok()?).ok()
}

/// Senders are compared as IPv4, so a mapped range would otherwise match nobody.
fn unmapped(range: IpNet) -> IpNet {
    let address = range.addr().to_canonical();
    if address == range.addr() {
        return range;
    }
    IpNet::new_assert(address, range.prefix_len() - MAPPED_PREFIX)
}

/// A range that is narrow enough to hold only proxies.
#[derive(Deserialize)]
#[serde(try_from = "Range")]
struct ProxyRange(IpNet);

impl TryFrom<Range> for ProxyRange {
    type Error = &'static str;

    fn try_from(Range(range): Range) -> Result<Self, Self::Error> {
        let widest = match range {
            IpNet::V4(_) => WIDEST_IPV4_PROXIES,
            IpNet::V6(_) => WIDEST_IPV6_PROXIES,
        };
        if range.prefix_len() < widest {
            return Err("is so wide that strangers could claim any address. \
                        Name only your own proxies");
        }
        Ok(Self(range))
    }
}

// The functions below are for `#[serde(deserialize_with)]`.

pub fn allowed_senders<'de, D: Deserializer<'de>>(
    toml: D,
) -> Result<Option<AddressRanges>, D::Error> {
    let written = Vec::<Range>::deserialize(toml)?;
    if written.is_empty() {
        let problem = "is empty, so every webhook would be refused. \
                       Add the provider's addresses, or remove the key to allow all";
        return Err(D::Error::custom(problem));
    }

    let ranges = written.into_iter().map(|range| range.0).collect();
    Ok(Some(AddressRanges(ranges)))
}

pub fn trusted_proxies<'de, D: Deserializer<'de>>(toml: D) -> Result<AddressRanges, D::Error> {
    let written = Vec::<ProxyRange>::deserialize(toml)?;
    if written.is_empty() {
        let problem = "is empty. Add your proxies' addresses, or remove the key to trust none";
        return Err(D::Error::custom(problem));
    }

    let ranges = written.into_iter().map(|range| range.0).collect();
    Ok(AddressRanges(ranges))
}
