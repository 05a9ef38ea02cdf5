//! The public samples of subscriptions and invoices. They form no histories, so each is read alone.

use hookledger::testkit::provider::Dialect;
use serde_json::{Value, json};

use super::{file_names, shared, text};
use crate::support::App;
use crate::support::stripe::{event, with};

const FOLDER: &str = "samples/billing";

/// Each gives lines that say what a sample has proved. Times are in UTC, and `-` is null.
const QUERIES: [&str; 5] = [
    "SELECT 'event ' || coalesce(last_error, outcome) FROM hookledger.inbox",
    "SELECT array_to_string(ARRAY['subscription', subscription_id, status, 'of', customer_id,
         'until', (current_period_end AT TIME ZONE 'UTC')::text,
         'trial', (trial_end AT TIME ZONE 'UTC')::text,
         'items', jsonb_array_length(items)::text], ' ', '-')
     FROM hookledger.subscriptions",
    "SELECT array_to_string(ARRAY['invoice', invoice_id, status, 'of', customer_id, subscription_id,
         'paid', amount_paid::text, 'of', total::text, currency], ' ', '-')
     FROM hookledger.invoices",
    "SELECT array_to_string(ARRAY['payment', payment_id, 'captured', captured::text,
         'of', customer_id, invoice_id, subscription_id], ' ', '-')
     FROM hookledger.payments",
    // These links show in no view until the other side has come.
    "SELECT array_to_string(ARRAY['link', facts ->> 'id', facts ->> 'customer_id',
         facts ->> 'subscription_id', facts -> 'paid_through' ->> 0], ' ', '-')
     FROM hookledger.inbox, jsonb_array_elements(evidence::jsonb -> 'billing') facts
     WHERE NOT facts ? 'snapshot' OR facts ? 'paid_through'",
];

/// `billing.txt` is model-labelled. A sample that it lacks fails the test.
#[tokio::test]
#[ignore = "needs HOOKLEDGER_SHARED"]
async fn every_billing_sample_gives_what_it_proves() {
    let mut read = Vec::new();
    for provider in file_names(FOLDER) {
        let folder = format!("{FOLDER}/{provider}");
        for name in file_names(&folder).filter(|name| name != "SOURCES.md") {
            let sample = shared(&format!("{folder}/{name}"));
            let body = as_event(&name, serde_json::from_str(&sample).unwrap());

            read.push(format!("{provider}/{name}"));
            for line in proven_by(dialect_of(&provider), &body).await {
                read.push(format!("  {line}"));
            }
        }
    }

    let expected: Vec<&str> = include_str!("billing.txt").lines().collect();
    assert_eq!(read, expected, "\n{}", read.join("\n"));
}

fn dialect_of(provider: &str) -> Dialect {
    let mut dialects = Dialect::ALL.into_iter();
    dialects
        .find(|dialect| dialect.name() == provider)
        .expect(provider)
}

/// Wraps a sample that is only an object, or a part of an event.
fn as_event(name: &str, sample: Value) -> Value {
    let (form, rest) = name.split_once('-').unwrap_or_default();
    match form {
        "entity" => json!({
            "event_id": "evt_1", "event_type": "subscription.updated",
            "occurred_at": sample["updated_at"], "data": sample,
        }),
        "data" => {
            let event_type = rest.trim_end_matches(".basil.json");
            with(event(event_type, Value::Null), json!({"data": sample}))
        }
        "api" => match text(&sample["object"]) {
            "subscription" => event("customer.subscription.updated", sample),
            "invoice" => event("invoice.updated", sample),
            "payment_intent" => event("payment_intent.succeeded", sample),
            _ => event("invoice_payment.paid", sample["data"][0].clone()),
        },
        _ => sample,
    }
}

async fn proven_by(dialect: Dialect, body: &Value) -> Vec<String> {
    let mode = if body["livemode"] == true {
        "mode = 'live'"
    } else {
        ""
    };
    // Without an API key, PayPal's test events count as they stand.
    let app = App::of(dialect, mode).await;
    assert_eq!(app.post_as(dialect, "1", body).await, 200);
    app.settle().await;

    let mut lines = Vec::new();
    for query in QUERIES {
        let rows = app.db.rows(query).await;
        lines.extend(
            rows.as_array()
                .unwrap()
                .iter()
                .map(|row| text(row).to_owned()),
        );
    }
    lines
}
