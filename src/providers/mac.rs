//! Computing and comparing HMACs. The signed text is given in parts, so that no body is copied.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

/// The MAC of `parts`, one after another.
pub fn mac<M: Mac + KeyInit>(key: &[u8], parts: &[&[u8]]) -> hmac::digest::Output<M> {
    let mut state = M::new_from_slice(key).expect("HMAC takes a key of any length");
    for part in parts {
        Mac::update(&mut state, part);
    }
    state.finalize().into_bytes()
}

/// The HMAC-SHA256 of `parts`, one after another.
pub fn hmac_sha256(key: &[u8], parts: &[&[u8]]) -> [u8; 32] {
    mac::<Hmac<Sha256>>(key, parts).into()
}

/// [`hmac_sha256`] as text in base64.
pub fn base64_hmac(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    BASE64_STANDARD.encode(hmac_sha256(key, parts)).into()
}

/// [`hmac_sha256`] as text in lower-case hex.
pub fn hex_hmac(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    hex::encode(hmac_sha256(key, parts)).into()
}

/// Whether any candidate is the expected one. Each is compared in constant time.
pub fn any_equals<T: AsRef<[u8]>>(candidates: &[T], expected: &[u8]) -> bool {
    candidates
        .iter()
        .any(|candidate| candidate.as_ref().ct_eq(expected).into())
}

/// Decodes a key in base64, with or without its padding. An empty key is none.
pub fn decode_key(text: &str) -> Option<Vec<u8>> {
    let unpadded = text.trim_end_matches('=');
    let key = BASE64_STANDARD_NO_PAD.decode(unpadded).ok()?;
    if key.is_empty() {
        return None;
    }
    Some(key)
}
