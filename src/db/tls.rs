//! How far the way to Postgres is verified.
//!
//! A URL's own `sslmode` stands, except that a CA which is given is never ignored. With no
//! `sslmode`, the address decides: only a private one may be reached unverified.

use std::net::{IpAddr, Ipv4Addr};

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

/// Stands for the system's CAs in `sslrootcert`.
const SYSTEM_CAS: &str = "system";

/// What the URL, or else the `PG…` variables, say of TLS. The driver reads them too, but does not
/// tell what it found.
#[derive(Clone)]
pub struct TlsSettings {
    has_ssl_mode: bool,
    root_cert: Option<String>,
    hostaddr: Option<IpAddr>,
}

impl TlsSettings {
    pub fn read(url: &Url) -> Self {
        let ssl_mode = setting(url, "sslmode", "PGSSLMODE");
        let hostaddr = setting(url, "hostaddr", "PGHOSTADDR");
        Self {
            has_ssl_mode: ssl_mode.is_some_and(|mode| !mode.is_empty()),
            root_cert: setting(url, "sslrootcert", "PGSSLROOTCERT"),
            hostaddr: hostaddr.and_then(|address| address.parse().ok()),
        }
    }

    /// Has the server verified if a CA is given. The driver trusts the system's CAs beside that
    /// one, and anyone can get a certificate from those, so the server's name is checked too.
    pub fn apply_root_cert(
        &self,
        mut options: PgConnectOptions,
    ) -> Result<PgConnectOptions, &'static str> {
        let Some(root_cert) = self.root_cert.as_deref() else {
            return Ok(options);
        };
        if root_cert.is_empty() || root_cert == SYSTEM_CAS {
            // Otherwise the driver would look for a file of that name.
            options = options.ssl_root_cert_from_pem(Vec::new());
        }
        if root_cert.is_empty() || is_socket(&options) {
            return Ok(options);
        }

        match options.get_ssl_mode() {
            PgSslMode::Disable => {
                Err("has sslmode=disable, which would ignore sslrootcert. Remove one of them")
            }
            PgSslMode::VerifyCa if root_cert != SYSTEM_CAS => Ok(options),
            _ => Ok(options.ssl_mode(PgSslMode::VerifyFull)),
        }
    }

    /// Whether the server has to be verified although nothing asks for that.
    pub async fn is_required_by_address(&self, options: &PgConnectOptions) -> bool {
        !self.has_ssl_mode && !is_verified(options) && self.is_public(options).await
    }

    /// This is asked anew for each connection, since a name can move. A name that does not resolve
    /// counts as private, and then fails to connect.
    pub async fn is_public(&self, options: &PgConnectOptions) -> bool {
        if is_socket(options) {
            return false;
        }
        if let Some(address) = self.hostaddr {
            return !is_private(address);
        }

        let host = options.get_host().trim_matches(['[', ']']);
        let Ok(mut addresses) = tokio::net::lookup_host((host, options.get_port())).await else {
            return false;
        };
        addresses.any(|address| !is_private(address.ip()))
    }
}

/// The last value of a parameter in the URL, or else that of its environment variable.
fn setting(url: &Url, parameter: &str, variable: &str) -> Option<String> {
    let in_url = url
        .query_pairs()
        .filter(|(name, _)| name == parameter)
        .last();
    match in_url {
        Some((_, value)) => Some(value.into_owned()),
        None => std::env::var(variable).ok(),
    }
}

/// Whether both the server's certificate and its name are checked.
pub fn is_verified(options: &PgConnectOptions) -> bool {
    matches!(options.get_ssl_mode(), PgSslMode::VerifyFull)
}

fn is_socket(options: &PgConnectOptions) -> bool {
    options.get_socket().is_some() || options.get_host().starts_with('/')
}

fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(ip) => {
            ip.is_loopback()
                || ip.is_unspecified()
                || ip.is_private()
                || ip.is_link_local()
                || is_shared_address_space(ip)
        }
        IpAddr::V6(ip) => {
            ip.is_loopback()
                || ip.is_unspecified()
                || ip.is_unique_local()
                || ip.is_unicast_link_local()
        }
    }
}

/// 100.64.0.0/10, which clusters and overlay networks use.
fn is_shared_address_space(ip: Ipv4Addr) -> bool {
    matches!(ip.octets(), [100, 64..=127, ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_that_the_internet_does_not_route_are_private() {
        let private = "127.0.0.1 10.1.2.3 172.18.0.2 192.168.1.1 169.254.1.1 100.64.0.1 \
                       ::1 fd00::1 ::ffff:10.0.0.1";
        let public = "203.0.113.7 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.7";
        for address in private.split(' ') {
            assert!(is_private(address.parse().unwrap()), "{address}");
        }
        for address in public.split(' ') {
            assert!(!is_private(address.parse().unwrap()), "{address}");
        }
    }
}
