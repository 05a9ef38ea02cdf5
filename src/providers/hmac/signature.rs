//! Checks a signature as a [`Scheme`] describes it.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::Hmac;
use sha2::{Digest, Sha256, Sha512};

use super::signing_time;
use crate::providers::Headers;
use crate::providers::hmac_scheme::{Algorithm, Encoding, KeyForm, Scheme};
use crate::providers::key::Key;
use crate::providers::mac::{any_equals, decode_key, mac};
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};

/// The HMAC keys that a secret can stand for: one for each of the scheme's forms that it is in.
pub fn hmac_keys<'a>(scheme: &'a Scheme, secret: &'a str) -> impl Iterator<Item = Vec<u8>> + 'a {
    scheme.key.iter().filter_map(move |form| match form {
        KeyForm::Text => Some(secret.as_bytes().to_vec()),
        KeyForm::Base64 => decode_key(secret.strip_prefix("whsec_").unwrap_or(secret)),
        KeyForm::Hex => hex::decode(secret).ok(),
    })
}

/// Reads the signature, and puts together the text that it should cover.
pub fn read<'a>(
    scheme: &'a Scheme,
    request: &WebhookRequest<'a>,
) -> Result<RequestSignature<'a>, Refusal> {
    let lines = header_lines(scheme, request)?;
    let entries = split_entries(scheme, &lines);
    let candidates: Vec<&str> = entries
        .iter()
        .filter_map(|entry| without_prefix(scheme, entry))
        .collect();

    let time = signing_time::in_headers(scheme, request, &entries)?;
    let time_text = time.map_or("", |time| time.text);
    let id = match scheme.signed_id_header() {
        Some(name) => request.header(name)?,
        None => "",
    };
    let signed_parts = fill_template(&scheme.signed, time_text, id, request.body);

    let matches = move |key: &Key| {
        hmac_keys(scheme, key.secret.expose()).any(|hmac_key| {
            let expected = expected_signature(scheme, &hmac_key, &signed_parts);
            any_equals(&candidates, expected.as_bytes())
        })
    };
    let signed_at = time.map(|time| time.unix_seconds);
    let headers = headers_to_store(scheme, request, &lines);
    Ok(RequestSignature {
        fingerprint: fingerprint(scheme, time_text, request.body),
        ..RequestSignature::new(signed_at, headers, matches)
    })
}

/// Every readable value of the signature header. The first must be there, and readable.
fn header_lines<'a>(
    scheme: &Scheme,
    request: &WebhookRequest<'a>,
) -> Result<Vec<&'a str>, Refusal> {
    request.header(&scheme.header)?;
    let values = request.headers.get_all(&scheme.header);
    Ok(values
        .iter()
        .filter_map(|line| line.to_str().ok())
        .collect())
}

/// Without a separator, each line is one entry.
fn split_entries<'a>(scheme: &Scheme, lines: &[&'a str]) -> Vec<&'a str> {
    let is_separator = |character| Some(character) == scheme.separator;
    lines
        .iter()
        .flat_map(|line| line.split(is_separator))
        .map(str::trim)
        .collect()
}

/// The signature in an entry, or `None` if the entry is something else.
fn without_prefix<'a>(scheme: &Scheme, entry: &'a str) -> Option<&'a str> {
    match entry.strip_prefix(&scheme.prefix) {
        Some(signature) => Some(signature),
        None if scheme.prefix_optional => Some(entry),
        None => None,
    }
}

/// The parts of the signed text. They are found in one pass, so that a placeholder inside a
/// header's value stays text.
fn fill_template<'a>(
    template: &'a str,
    time: &'a str,
    id: &'a str,
    body: &'a [u8],
) -> Vec<&'a [u8]> {
    let mut parts = Vec::new();
    // Split at its braces, a template has a literal and a placeholder's name by turns.
    for (index, piece) in template.split(['{', '}']).enumerate() {
        let is_literal = index % 2 == 0;
        parts.push(match piece {
            _ if is_literal => piece.as_bytes(),
            "ts" => time.as_bytes(),
            "id" => id.as_bytes(),
            _ => body,
        });
    }
    parts
}

fn expected_signature(scheme: &Scheme, hmac_key: &[u8], parts: &[&[u8]]) -> String {
    let digest = match scheme.algorithm {
        Algorithm::Sha256 => mac::<Hmac<Sha256>>(hmac_key, parts).to_vec(),
        Algorithm::Sha512 => mac::<Hmac<Sha512>>(hmac_key, parts).to_vec(),
    };
    match scheme.encoding {
        Encoding::Hex => hex::encode(digest),
        Encoding::Base64 => BASE64_STANDARD.encode(digest),
    }
}

/// The signature header, and each header that the scheme takes an ID, a type or a time from.
fn headers_to_store(scheme: &Scheme, request: &WebhookRequest, lines: &[&str]) -> Headers {
    let mut headers = request.copy_headers(&scheme.source_headers());
    headers.insert(scheme.header.to_ascii_lowercase(), lines.join(", "));
    headers
}

/// Names a request whose event ID could be changed, so that a replay under another ID is known.
fn fingerprint(scheme: &Scheme, time: &str, body: &[u8]) -> Option<String> {
    let profile = scheme.profile();
    // Without a time, two honest events can have the same signature.
    if profile.signs_id || !profile.signs_time {
        return None;
    }
    Some(format!("{time}:{}", hex::encode(Sha256::digest(body))))
}
