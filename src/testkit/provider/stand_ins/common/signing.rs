//! What goes into a signature, and what comes out.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::rendered::Webhook;

/// What the provider knows of the endpoint.
#[derive(Clone, Default)]
pub struct Signer {
    /// For PayPal, a PEM file with the private key.
    pub secret: String,
    pub public_url: String,
    pub webhook_id: String,
}

/// A webhook that is ready to be posted.
pub struct SignedRequest {
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
}

/// An error ends the sentence "the endpoint's secret …", such as with "is not hex".
pub type SignResult = Result<SignedRequest, &'static str>;

impl Webhook {
    pub(crate) fn with_headers<const N: usize>(
        &self,
        headers: [(&'static str, String); N],
    ) -> SignedRequest {
        SignedRequest {
            headers: headers.into(),
            body: self.body.clone(),
        }
    }
}

/// The HMAC-SHA256 of the parts, one after another, in hex.
pub fn hex_hmac(key: &[u8], parts: &[&[u8]]) -> String {
    hex::encode(hmac_sha256(key, parts))
}

/// The HMAC-SHA256 of the parts, one after another, in base64.
pub fn base64_hmac(key: &[u8], parts: &[&[u8]]) -> String {
    BASE64_STANDARD.encode(hmac_sha256(key, parts))
}

fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    let mut hmac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes any key length");
    for part in parts {
        hmac.update(part);
    }
    hmac.finalize().into_bytes().into()
}

/// The `Authorization` header for `user:password`.
pub fn basic_auth(credentials: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(credentials))
}
