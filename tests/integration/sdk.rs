//! The test provider's API and our client, each held against Stripe's SDK, so that they share no mistake.

use std::collections::BTreeSet;
use std::process::Command;

use hookledger::testkit::provider::StoryName;
use serde_json::json;

use crate::support::Finished;
use crate::support::provider::{API_KEY, Provider};

const SDK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/sdk");
const RESOURCES: [(&str, &str); 5] = [
    ("payment_intents", "PaymentIntent"),
    ("charges", "Charge"),
    ("refunds", "Refund"),
    ("disputes", "Dispute"),
    ("events", "Event"),
];
/// Real payloads still have these, though the SDK has dropped them.
const DEPRECATED: [&str; 4] = [
    "Charge.destination",
    "Charge.dispute",
    "Charge.order",
    "Dispute.balance_transaction",
];

/// The declared type of a field of one of the SDK's interfaces.
fn declared(resource: &str, interface: &str, field: &str) -> Option<String> {
    let types = std::fs::read_to_string(format!(
        "{SDK}/node_modules/stripe/cjs/resources/{resource}s.d.ts"
    ))
    .unwrap();
    let (_, rest) = types
        .split_once(&format!("export interface {interface} "))
        .unwrap();
    let mut members = rest
        .lines()
        .take_while(|line| *line != "}")
        .filter_map(|line| line.strip_prefix("    ")?.split_once(": "));
    members
        .find(|(name, _)| name.trim_end_matches('?') == field)
        .map(|(_, declared)| declared.to_owned())
}

#[tokio::test]
#[ignore = "needs node, and `npm ci --prefix tests/sdk`"]
async fn stripes_sdk_reads_the_test_provider_and_knows_each_field() {
    let mut provider = Provider::start().await;
    for _ in 0..12 {
        provider.happens(StoryName::FailedRefund);
        provider.happens(StoryName::DisputeWon);
    }
    let mut node = Command::new("node");
    node.args([
        &format!("{SDK}/read-api.js"),
        provider.url.rsplit(':').next().unwrap(),
        API_KEY,
    ]);
    let found = Finished::run(node).await.success().json();

    assert_eq!(
        found["errors"],
        json!([
            "StripeInvalidRequestError",
            "StripeAuthenticationError",
            "StripeInvalidRequestError"
        ])
    );
    let mut unknown = BTreeSet::new();
    for (resource, count) in [
        ("PaymentIntent", 24),
        ("Charge", 24),
        ("Refund", 12),
        ("Dispute", 12),
    ] {
        assert_eq!(found[resource].as_array().unwrap().len(), count);
        let fields = found[resource][0].as_object().unwrap().keys();
        unknown.extend(
            fields
                .filter(|field| declared(resource, resource, field).is_none())
                .map(|field| format!("{resource}.{field}")),
        );
    }
    assert_eq!(unknown, DEPRECATED.map(String::from).into());
    for field in found["Refund"][0]["failure_balance_transaction"]
        .as_object()
        .unwrap()
        .keys()
    {
        assert!(
            declared("BalanceTransaction", "BalanceTransaction", field).is_some(),
            "{field}"
        );
    }
}

#[tokio::test]
#[ignore = "needs `npm ci --prefix tests/sdk`"]
async fn each_request_of_ours_is_one_that_the_sdk_could_make() {
    let mut provider = Provider::start().await;
    let app = provider.app("").await;
    provider.many_happen(20);
    provider.api.limit_pages(2);
    app.cli(&["reconcile", "--endpoint", "shop", "--since", "2020-01-01"])
        .await
        .success();

    let mut seen = BTreeSet::new();
    for call in provider.api.take_calls() {
        let route = call.path.split('/').nth(2).unwrap();
        let (_, resource) = RESOURCES
            .into_iter()
            .find(|(known, _)| *known == route)
            .unwrap();
        seen.extend(
            call.query
                .into_iter()
                .map(|(name, value)| match name.as_str() {
                    "expand[]" => (resource, true, value.trim_start_matches("data.").to_owned()),
                    _ => (resource, false, name.split('[').next().unwrap().to_owned()),
                }),
        );
    }
    assert!(seen.len() > 20);
    for (resource, is_expansion, name) in seen {
        let known = match is_expansion {
            true => declared(resource, resource, &name)
                .is_some_and(|kind| kind.starts_with("string | ") && kind != "string | null;"),
            false => {
                ["limit", "starting_after"].contains(&&*name)
                    || declared(resource, &format!("{resource}ListParams"), &name).is_some()
            }
        };
        assert!(known, "{resource}: {name}");
    }
}
