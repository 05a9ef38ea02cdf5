//! Reads PayPal's signing certificate, which the endpoint has as its secret.

use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;
use x509_parser::pem::Pem;
use x509_parser::public_key::PublicKey;

use crate::domain::Timestamp;

/// A certificate with an RSA key.
pub struct Certificate {
    public_key: Vec<u8>,
    hosts: Vec<String>,
    pub expires_at: Timestamp,
}

impl Certificate {
    /// Reads only the first in the text. Its issuers follow it, and their keys must sign nothing.
    pub fn from_pem(text: &str) -> Option<Self> {
        let pem = Pem::iter_from_buffer(text.as_bytes())
            .map_while(Result::ok)
            .find(|pem| pem.label == "CERTIFICATE")?;
        let certificate = pem.parse_x509().ok()?;

        let key = certificate.public_key();
        if !matches!(key.parsed(), Ok(PublicKey::RSA(_))) {
            return None;
        }
        let not_after = certificate.validity().not_after;
        Some(Self {
            public_key: key.subject_public_key.data.to_vec(),
            hosts: host_names(&certificate),
            expires_at: Timestamp::from_timestamp(not_after.timestamp(), 0)?,
        })
    }

    pub fn is_for(&self, host: &str) -> bool {
        self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host))
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &self.public_key);
        key.verify(message, signature).is_ok()
    }
}

/// The subject's common names, and its alternative DNS names.
fn host_names(certificate: &X509Certificate) -> Vec<String> {
    let mut hosts = Vec::new();
    for common_name in certificate.subject().iter_common_name() {
        if let Ok(host) = common_name.as_str() {
            hosts.push(host.to_owned());
        }
    }

    if let Ok(Some(alternatives)) = certificate.subject_alternative_name() {
        for name in &alternatives.value.general_names {
            if let GeneralName::DNSName(host) = name {
                hosts.push((*host).to_owned());
            }
        }
    }
    hosts
}
