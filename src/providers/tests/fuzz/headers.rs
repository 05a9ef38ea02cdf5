//! Damaged signature headers against Stripe's verifier.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};

use super::mutation::damage;
use crate::domain::account::Mode;
use crate::domain::secret::Secret;
use crate::providers;
use crate::providers::endpoint::Endpoint;
use crate::providers::key::Key;
use crate::providers::signature::WebhookRequest;
use crate::providers::tests::cases::Case;
use crate::testkit::provider::stripe::sign;

const SECRET: &str = "whsec_1";
const SIGNED_AT: i64 = 1_767_225_600;
const BODY: &[u8] = b"{}";
const HEADERS_IN_A_CASE: usize = 10;

/// How far the damaged headers got.
#[derive(Debug, Default)]
struct Counts {
    refused_unread: u64,
    read_and_wrong: u64,
    verified: u64,
}

#[test]
fn a_damaged_header_verifies_only_with_its_time_and_signature_whole() {
    let stripe = providers::named("stripe").unwrap();
    let endpoint = Endpoint::new("shop", stripe, Mode::Test);
    let key = Key::new(None, Secret::new(SECRET), None);
    let honest = sign(SECRET, SIGNED_AT, BODY);

    let mut counts = Counts::default();
    for case in Case::all(300) {
        let mut rng = case.rng();
        for _ in 0..HEADERS_IN_A_CASE {
            let damaged = damage(&mut rng, honest.clone().into());
            let Some(headers) = as_headers(&damaged) else {
                continue;
            };
            let request = WebhookRequest {
                headers: &headers,
                body: &Bytes::from_static(BODY),
            };

            match stripe
                .verifier()
                .read_signature(endpoint.verifier_settings(), &request)
            {
                Err(_) => counts.refused_unread += 1,
                Ok(signature) if !(signature.matches)(&key) => counts.read_and_wrong += 1,
                Ok(signature) => {
                    assert_eq!(signature.signed_at, Some(SIGNED_AT), "{case}");
                    assert_eq!(signature.headers.values().next(), Some(&honest), "{case}");
                    counts.verified += 1;
                }
            }
        }
    }

    println!("{counts:?}");
    assert!(counts.refused_unread > 0, "{counts:?}");
    assert!(counts.read_and_wrong > 0, "{counts:?}");
    // Harmless damage, such as a second comma, is what reaches the assertions above.
    assert!(counts.verified > 0, "{counts:?}");
}

/// `None` for bytes that HTTP would not carry.
fn as_headers(signature: &[u8]) -> Option<HeaderMap> {
    let name = HeaderName::from_static("stripe-signature");
    let value = HeaderValue::from_bytes(signature).ok()?;
    Some(HeaderMap::from_iter([(name, value)]))
}
