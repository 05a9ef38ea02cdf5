//! Mutated events and headers against the parsers. `HOOKLEDGER_CASES` and `HOOKLEDGER_SEED` widen the search.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use super::{as_stored, envelopes, meanings, provider, setting};
use crate::domain::account::Mode;
use crate::domain::payment::doubt::doubts;
use crate::domain::payment::{Payment, same_currency};
use crate::domain::secret::Secret;
use crate::providers::Meaning;
use crate::providers::endpoint::{Endpoint, Key};
use crate::providers::json::is_usable_id;
use crate::providers::signature::WebhookRequest;
use crate::testkit::provider::stripe::{ApiVersion, sign};
use crate::testkit::provider::{Dialect, StoryName};

const ODD_VALUES: [&str; 22] = [
    "null",
    "true",
    "false",
    "0",
    "-0",
    "-1",
    "1",
    "1.5",
    "1e400",
    "999999999999999",
    "9223372036854775807",
    "-9223372036854775808",
    "\"\"",
    "\"\\u0000\"",
    "\"\\ud83d\"",
    "\"isk\"",
    "\"failed\"",
    "\"/\"",
    "\"+262142-12-31T23:59:60Z\"",
    "[]",
    "{}",
    "[[{\"id\":1}]]",
];
const READ_FIELDS: [&str; 18] = [
    "Amount",
    "Reference",
    "value",
    "total",
    "state",
    "Id",
    "amount",
    "captured",
    "refund",
    "status",
    "currency",
    "\"id",
    "created",
    "object",
    "charge",
    "intent",
    "balance",
    "account",
];

/// The events are printed a field a line, so most mutations keep the JSON whole and reach the translation.
fn mutate(dice: &mut StdRng, body: &[u8]) -> Vec<u8> {
    let mut lines: Vec<String> = String::from_utf8_lossy(body)
        .lines()
        .map(str::to_owned)
        .collect();
    let is_read = |line: &str| {
        line.ends_with(',')
            && line.contains(": ")
            && READ_FIELDS.iter().any(|field| line.contains(field))
    };
    let targets: Vec<usize> = (0..lines.len()).filter(|n| is_read(&lines[*n])).collect();
    for _ in 0..dice.random_range(1..4) {
        let Some(target) = targets.choose(dice) else {
            break;
        };
        let line = &mut lines[*target];
        *line = format!(
            "{}: {},",
            line.split(':').next().unwrap(),
            ODD_VALUES.choose(dice).unwrap()
        );
    }
    let body = lines.concat().into_bytes();
    if dice.random_bool(0.2) {
        damage(dice, body)
    } else {
        body
    }
}

fn damage(dice: &mut StdRng, mut bytes: Vec<u8>) -> Vec<u8> {
    let at = dice.random_range(0..bytes.len());
    match dice.random_range(0..3) {
        0 => bytes.truncate(at),
        1 => bytes[at] = dice.random(),
        _ => bytes.insert(at, *b"\"\\,={[-9".choose(dice).unwrap()),
    }
    bytes
}

#[test]
fn no_body_panics_or_gives_what_cannot_be_stored_and_booked() {
    let (seed, mut proofs) = (setting("HOOKLEDGER_SEED", 1), 0);
    for case in 0..setting("HOOKLEDGER_CASES", 900) {
        let dice = &mut StdRng::seed_from_u64(seed << 32 | case);
        let dialect = match dice.random_bool(0.3) {
            true => Dialect::Stripe(*ApiVersion::ALL.choose(dice).unwrap()),
            false => *Dialect::ALL.choose(dice).unwrap(),
        };
        let mut payment = Payment::default();
        for webhook in dialect
            .tell(&dialect.story(StoryName::Random, seed, case as u32).unwrap())
            .webhooks
        {
            let body = mutate(dice, &webhook.body);
            let envelope = envelopes(dialect, &body).remove(0);
            assert!(is_usable_id(&envelope.event_id), "case {case}");
            if let Ok(value) = serde_json::from_slice::<Value>(&body)
                && !envelope.event_id.starts_with("sha256:")
                && matches!(dialect, Dialect::Stripe(_))
            {
                let reprinted = envelopes(dialect, format!("{value:#}").as_bytes());
                assert_eq!(
                    reprinted[0].content_hash, envelope.content_hash,
                    "case {case}"
                );
            }
            for meaning in meanings(dialect, &body) {
                let Ok(Meaning::Facts(event_facts) | Meaning::Unconfirmed(event_facts, _)) =
                    meaning
                else {
                    continue;
                };
                assert!(event_facts.names().all(is_usable_id), "case {case}");
                if same_currency(payment.record.facts.currency, event_facts.currency).is_ok() {
                    payment.merge(&as_stored(event_facts), 0);
                    doubts(&payment.record.facts);
                    let amounts = payment.state.amounts;
                    assert!(
                        (0..=amounts.captured).contains(&amounts.refunded) && amounts.disputed >= 0,
                        "case {case}"
                    );
                    proofs += 1;
                }
            }
        }
    }
    assert!(proofs > 300, "the mutations should reach the merge");
}

#[test]
fn a_damaged_header_verifies_only_with_its_time_and_signature_whole() {
    let (dice, key) = (
        &mut StdRng::seed_from_u64(setting("HOOKLEDGER_SEED", 1)),
        Key::new(None, Secret::new("whsec_1"), None),
    );
    let endpoint = &Endpoint::new("shop", provider(Dialect::ALL[0]), Mode::Test);
    let (body, honest) = ("{}".into(), sign("whsec_1", 1_767_225_600, b"{}"));
    for _ in 0..setting("HOOKLEDGER_CASES", 300) * 10 {
        let Ok(value) = http::HeaderValue::from_bytes(&damage(dice, honest.clone().into())) else {
            continue;
        };
        let headers = http::HeaderMap::from_iter([(
            http::HeaderName::from_static("stripe-signature"),
            value,
        )]);
        if let Some(signed) = endpoint
            .provider
            .verifier()
            .read_signature(
                endpoint.verifier_settings(),
                &WebhookRequest {
                    headers: &headers,
                    body: &body,
                },
            )
            .ok()
            .filter(|signed| (signed.matches)(&key))
        {
            assert_eq!(
                (signed.signed_at, signed.headers.values().next().unwrap()),
                (Some(1_767_225_600), &honest)
            );
        }
    }
}
