//! Finds the address that a request came from, behind any trusted proxies.
//!
//! Each proxy adds the address that it saw to the end of `X-Forwarded-For`, and passes on the rest
//! unchecked. So the list is read from its end, and only for as long as a trusted proxy has written
//! it. No other header is read: a proxy that writes this one lets a stranger write the others.

use std::net::{IpAddr, SocketAddr};

use axum::http::{HeaderMap, HeaderName};

use crate::domain::address_ranges::AddressRanges;

const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

#[derive(Debug, PartialEq)]
pub enum Origin {
    Known {
        address: IpAddr,
        /// It says that it forwards for someone else, which is not believed.
        claims_to_forward: bool,
    },
    /// This trusted proxy has given no address, or none that can be read.
    HiddenBy(IpAddr),
}

/// `peer` is the other end of the connection.
pub fn find(peer: IpAddr, headers: &HeaderMap, trusted_proxies: &AddressRanges) -> Origin {
    // As bytes, so that nothing a sender puts before the proxy's entry makes that unreadable.
    let lines = headers.get_all(FORWARDED_FOR).into_iter();
    let entries = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b','));
    let mut nearest_first = entries.rev().peekable();

    // A socket that listens on IPv6 shows an IPv4 peer as `::ffff:192.0.2.1`.
    let mut address = peer.to_canonical();
    if trusted_proxies.contains(address) && nearest_first.peek().is_none() {
        return Origin::HiddenBy(address);
    }

    // If all are trusted, the farthest is the sender: it is in the proxies' own network.
    while trusted_proxies.contains(address)
        && let Some(entry) = nearest_first.next()
    {
        match parse_entry(entry) {
            Some(earlier) => address = earlier.to_canonical(),
            None => return Origin::HiddenBy(address),
        }
    }

    Origin::Known {
        address,
        claims_to_forward: nearest_first.peek().is_some(),
    }
}

/// Some proxies add the port, and some put IPv6 in brackets.
fn parse_entry(entry: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(entry.trim_ascii()).ok()?;
    if let Ok(with_port) = text.parse::<SocketAddr>() {
        return Some(with_port.ip());
    }

    let in_brackets = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    in_brackets.unwrap_or(text).parse().ok()
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    const PROXY: &str = "10.0.0.1";

    fn origin(peer: &str, lines: &[&[u8]]) -> Origin {
        let mut headers = HeaderMap::new();
        for line in lines {
            headers.append(FORWARDED_FOR, HeaderValue::from_bytes(line).unwrap());
        }
        let trusted_proxies = AddressRanges(vec!["10.0.0.0/24".parse().unwrap()]);
        find(peer.parse().unwrap(), &headers, &trusted_proxies)
    }

    fn known(address: &str, claims_to_forward: bool) -> Origin {
        Origin::Known {
            address: address.parse().unwrap(),
            claims_to_forward,
        }
    }

    fn hidden_by(proxy: &str) -> Origin {
        Origin::HiddenBy(proxy.parse().unwrap())
    }

    #[test]
    fn an_untrusted_peer_is_the_sender_whatever_it_says() {
        assert_eq!(origin("192.0.2.1", &[]), known("192.0.2.1", false));
        let claimed = origin("192.0.2.1", &[b"192.0.2.2, 10.0.0.1"]);
        assert_eq!(claimed, known("192.0.2.1", true));
    }

    #[test]
    fn the_sender_is_the_last_address_of_all_lines_that_is_no_trusted_proxy() {
        let lines: [&[u8]; 3] = [b"192.0.2.9", b"\xff, 192.0.2.1,10.0.0.3", b"10.0.0.2"];
        assert_eq!(origin(PROXY, &lines), known("192.0.2.1", true));
    }

    #[test]
    fn a_sender_in_the_proxies_own_network_is_found() {
        let inside = origin(PROXY, &[b"10.0.0.3, 10.0.0.2"]);
        assert_eq!(inside, known("10.0.0.3", false));
    }

    #[test]
    fn an_address_is_read_in_each_form_that_proxies_write() {
        for (entry, address) in [
            ("192.0.2.1:4711", "192.0.2.1"),
            ("\t192.0.2.1 ", "192.0.2.1"),
            ("::ffff:192.0.2.1", "192.0.2.1"),
            ("[::ffff:192.0.2.1]:4711", "192.0.2.1"),
            ("2001:DB8::1", "2001:db8::1"),
            ("[2001:db8::1]", "2001:db8::1"),
            ("[2001:db8::1]:4711", "2001:db8::1"),
        ] {
            let found = origin("::ffff:10.0.0.1", &[entry.as_bytes()]);
            assert_eq!(found, known(address, false), "{entry}");
        }
    }

    #[test]
    fn what_stands_before_an_unreadable_entry_is_not_believed() {
        assert_eq!(origin(PROXY, &[]), hidden_by(PROXY));
        for entry in ["unknown", "", "192.0.2", "192.0.2.01", "[::1", "a.example"] {
            let line = format!("192.0.2.1, {entry}, 10.0.0.2");
            let found = origin(PROXY, &[line.as_bytes()]);
            assert_eq!(found, hidden_by("10.0.0.2"), "{entry}");
        }
    }
}
