//! Checks Adyen's signatures, and splits a batch into its events.
//!
//! A signature is an HMAC-SHA256 in base64, and its key is given in hex.

use sha2::{Digest, Sha256};

use super::signed_fields::SignedFields;
use super::unsigned_fields::{SIGNATURE_POINTER, is_report_without_signature, is_retry};
use super::{ACCEPTED, Adyen, platform};
use crate::domain::account::Mode;
use crate::domain::failure::Failure;
use crate::providers::customers::BatchItem;
use crate::providers::envelope::{LARGEST_BATCH, range_within};
use crate::providers::json::{Object, is_usable_id};
use crate::providers::key::Key;
use crate::providers::mac::{any_equals, base64_hmac};
use crate::providers::signature::{Refusal, RequestSignature, WebhookRequest};
use crate::providers::verifier::{SettingProblem, Verifier, VerifierSettings};
use crate::providers::{Envelope, HandshakeReply, Headers, VerifiedRequest};

/// Only a webhook that is signed whole has this header.
const SIGNATURE_HEADER: &str = "hmacsignature";

impl Verifier for Adyen {
    fn check_settings(&self, endpoint: VerifierSettings) -> Result<(), SettingProblem> {
        if endpoint.capture.is_none() {
            return Err(SettingProblem::of_endpoint(
                "needs capture = \"automatic\" or \"manual\", as in the merchant account's \
                 settings. Adyen's events do not say whether an authorisation was captured",
            ));
        }
        Ok(())
    }

    fn check_secret(&self, _: VerifierSettings, secret: &str) -> Result<(), &'static str> {
        if hex::decode(secret).is_err() {
            return Err("is not an HMAC key, which is hex. Copy it from the webhook's settings");
        }
        Ok(())
    }

    fn read_signature<'a>(
        &self,
        endpoint: VerifierSettings,
        request: &WebhookRequest<'a>,
    ) -> Result<RequestSignature<'a>, Refusal> {
        // Neither kind of signature covers a time.
        let signed_at = None;
        let body = request.body;

        if let Ok(signature) = request.header(SIGNATURE_HEADER) {
            let headers = request.copy_headers(&[SIGNATURE_HEADER]);
            let matches = move |key: &Key| is_signed_with(key, signature, body);
            return Ok(RequestSignature::new(signed_at, headers, matches));
        }

        let signatures = item_signatures(endpoint, body)
            .map_err(|failure| Refusal::Malformed(failure.to_string()))?;
        let matches = move |key: &Key| signatures.iter().all(|item| item.matches(key));
        Ok(RequestSignature::new(signed_at, Headers::new(), matches))
    }

    /// A batch of nothing but unsigned notices of reports is accepted, and not stored.
    fn handshake_reply(
        &self,
        endpoint: VerifierSettings,
        _: &Key,
        body: &[u8],
    ) -> Option<HandshakeReply> {
        if !endpoint.basic_auth {
            return None;
        }
        let items = items_to_store(body).ok()?;
        if !items.is_empty() {
            return None;
        }
        Some(HandshakeReply::Answer(ACCEPTED.to_owned()))
    }

    fn envelopes(&self, request: &VerifiedRequest) -> Vec<Envelope> {
        let body = request.body;
        if request.headers.contains_key(SIGNATURE_HEADER) {
            return vec![platform::envelope(body)];
        }
        let Ok(items) = items_to_store(body) else {
            return vec![Envelope::unreadable(body)];
        };

        let mut envelopes = Vec::with_capacity(items.len());
        for item_bytes in items {
            let envelope = item_envelope(request.endpoint, item_bytes)
                .unwrap_or_else(|| Envelope::unreadable(item_bytes));
            envelopes.push(envelope.within(body, item_bytes));
        }
        envelopes
    }

    fn marked_mode(&self, _: &Headers, body: &[u8]) -> Option<Mode> {
        let batch = Object::parse(body).ok()?;
        let live = batch.get("live").scalar().ok()?;
        match live.as_str() {
            "true" => Some(Mode::Live),
            "false" => Some(Mode::Test),
            _ => None,
        }
    }
}

fn is_signed_with(key: &Key, signature: &str, signed: &[u8]) -> bool {
    let Ok(key_bytes) = hex::decode(key.bytes()) else {
        return false;
    };
    any_equals(&[signature], &base64_hmac(&key_bytes, &[signed]))
}

/// The signature of one item of a batch, and the text that it should cover.
struct ItemSignature {
    signature: String,
    signed_text: String,
}

impl ItemSignature {
    fn matches(&self, key: &Key) -> bool {
        is_signed_with(key, &self.signature, self.signed_text.as_bytes())
    }
}

/// Every item needs a signature, except a notice of a report at an endpoint with basic auth. That
/// password has been checked by now.
fn item_signatures(endpoint: VerifierSettings, body: &[u8]) -> Result<Vec<ItemSignature>, Failure> {
    let mut signatures = Vec::new();
    for item_bytes in split_batch(body)? {
        let item = Object::parse(item_bytes)?;
        if endpoint.basic_auth && is_report_without_signature(&item) {
            continue;
        }
        signatures.push(ItemSignature {
            signature: item.at(SIGNATURE_POINTER, |field| field.text())?,
            signed_text: SignedFields::read(&item)?.signed_text(),
        });
    }
    Ok(signatures)
}

/// The bytes of each `NotificationRequestItem`.
fn split_batch(body: &[u8]) -> Result<Vec<&[u8]>, Failure> {
    let batch = Object::parse(body)?;
    let wrappers = batch.get("notificationItems").list()?;
    if wrappers.is_empty() || wrappers.len() > LARGEST_BATCH {
        return Err(Failure::format(format!(
            "notificationItems must hold 1 to {LARGEST_BATCH} items"
        )));
    }

    let mut items = Vec::with_capacity(wrappers.len());
    for wrapper in wrappers {
        let item = Object::of(wrapper)?.get("NotificationRequestItem").raw()?;
        items.push(item.get().as_bytes());
    }
    Ok(items)
}

/// The items of a verified batch that become events. An unsigned one never does.
fn items_to_store(body: &[u8]) -> Result<Vec<&[u8]>, Failure> {
    let is_unsigned =
        |bytes: &[u8]| Object::parse(bytes).is_ok_and(|item| is_report_without_signature(&item));

    let mut items = split_batch(body)?;
    items.retain(|bytes| !is_unsigned(bytes));
    Ok(items)
}

/// `None` if the body is no batch.
pub(super) fn batch_items(body: &[u8]) -> Option<Vec<BatchItem>> {
    let mut items = Vec::new();
    for item_bytes in split_batch(body).ok()? {
        let (event_id, sub_account) = event_id_and_merchant(item_bytes).unzip();
        items.push(BatchItem {
            part: range_within(body, item_bytes),
            event_id,
            sub_account,
        });
    }
    Some(items)
}

fn event_id_and_merchant(item_bytes: &[u8]) -> Option<(String, String)> {
    let item = Object::parse(item_bytes).ok()?;
    let signed = SignedFields::read(&item).ok()?;
    Some((event_id(&item, &signed), signed.merchant_account))
}

fn event_id(item: &Object, signed: &SignedFields) -> String {
    // A retry has an ID of its own, or it would be a duplicate of the first attempt.
    let retry_suffix = if is_retry(item) { ":retried" } else { "" };
    format!(
        "{}:{}:{}{retry_suffix}",
        signed.event_code, signed.psp_reference, signed.success
    )
}

/// `None` for an item whose signed fields give it no usable ID.
fn item_envelope(endpoint: VerifierSettings, item_bytes: &[u8]) -> Option<Envelope> {
    let item = Object::parse(item_bytes).ok()?;
    let signed = SignedFields::read(&item).ok()?;

    let event_id = event_id(&item, &signed);
    let key_parts = [
        &event_id,
        &signed.event_code,
        &signed.psp_reference,
        &signed.merchant_account,
    ];
    if !key_parts.iter().all(|text| is_usable_id(text)) {
        return None;
    }

    // Only basic auth vouches for the date.
    let occurred_at = if endpoint.basic_auth {
        item.get("eventDate").time()
    } else {
        None
    };
    let content_hash = Sha256::digest(signed.signed_text()).into();
    // A payment's first event has its reference, and each later one has that as the original.
    let payment_reference = if signed.original_reference.is_empty() {
        signed.psp_reference
    } else {
        signed.original_reference
    };
    Some(Envelope {
        object_id: Some(payment_reference),
        sub_account: Some(signed.merchant_account),
        occurred_at,
        ..Envelope::new(event_id, Some(signed.event_code), content_hash)
    })
}
