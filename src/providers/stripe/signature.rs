//! `Stripe-Signature: t=<unix>,v1=<hex>`: HMAC-SHA256 of `{t}.{body}`, keyed with the whole secret text.

use crate::providers::mac::{any_equals, hmac_sha256};
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};

const HEADER: &str = "stripe-signature";

pub fn read<'a>(request: &WebhookRequest<'a>) -> Result<RequestSignature<'a>, Refusal> {
    let header = request.header("Stripe-Signature")?;
    let malformed = |problem| Refusal::malformed("Stripe-Signature", problem);
    let entries = |label| {
        let pairs = header
            .split(',')
            .filter_map(|entry| entry.trim().split_once('='));
        pairs
            .filter(move |(name, _)| *name == label)
            .map(|(_, value)| value)
    };

    let time = entries("t")
        .next()
        .ok_or_else(|| malformed("has no t entry"))?;
    let at = time
        .parse()
        .map_err(|_| malformed("has a t that is not a Unix time"))?;
    if entries("v1").next().is_none() {
        return Err(malformed("has no v1 entry"));
    }
    let candidates: Vec<Vec<u8>> = entries("v1")
        .filter_map(|mac| hex::decode(mac).ok())
        .collect();
    // Other entries are left out: a diagnostic one shows part of the secret.
    let kept = candidates.iter().fold(format!("t={time}"), |kept, mac| {
        kept + ",v1=" + &hex::encode(mac)
    });
    let body = request.body;
    Ok(RequestSignature::new(
        Some(at),
        [(HEADER.to_owned(), kept)].into(),
        move |key| {
            any_equals(
                &candidates,
                &hmac_sha256(key.bytes(), &[time.as_bytes(), b".", body]),
            )
        },
    ))
}
