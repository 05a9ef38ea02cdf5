use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::*;
use crate::domain::Timestamp;

fn message(kind: &str, data: &Value) -> Outgoing {
    Outgoing {
        kind: kind.to_owned(),
        data: data.to_string().into_bytes(),
        ..sample::sample(kind, 1, Timestamp::UNIX_EPOCH)
    }
}

fn worded(message: &Outgoing) -> Wording {
    let console = "https://console.example/".parse().unwrap();
    Wording::of(message, Some(&console))
}

fn facts(wording: &Wording) -> Vec<String> {
    let line = |fact: &Fact| format!("{}: {}", fact.name, fact.value);
    wording.facts.iter().map(line).collect()
}

#[test]
fn a_dispute_has_its_amounts_in_major_units_its_ids_advice_and_a_link() {
    let data = json!({
        "provider": "stripe", "account": "default", "mode": "test", "payment_id": "pi_1&2",
        "reference": "a\r\nb\u{202e}", "status": "partially_refunded", "currency": "KWD",
        "amount": 18600, "captured": 18600, "refunded": 0, "disputed": 600, "customer_id": null,
    });
    let wording = worded(&message("payment.disputed", &data));

    assert_eq!(
        wording.headline,
        "[Test mode] Payment disputed: KWD\u{a0}0.600"
    );
    assert_eq!(
        facts(&wording),
        [
            "Payment: pi_1&2",
            "Order: a  b ",
            "Status: partially refunded",
            "Price: KWD\u{a0}18.600",
            "Captured in all: KWD\u{a0}18.600",
            "Disputed in all: KWD\u{a0}0.600",
            "Account: stripe, default",
            "Time: 1970-01-01 00:00 UTC",
        ]
    );
    assert!(wording.advice.unwrap().contains("deadline"));
    assert_eq!(
        wording.link.unwrap().as_str(),
        "https://console.example/search?q=pi_1%262&provider=stripe&account=default&mode=test"
    );
}

#[test]
fn an_alert_opens_reminds_and_resolves() {
    let mut data = json!({
        "attention_id": "att_1", "problem": "10000 dead letters", "urgency": "now", "reminder": 0,
        "at_stake": [{ "currency": "EUR", "amount": 125_000 }, { "currency": "USD", "amount": 5 }],
        "advice": "Replay them.", "command": "hookledger dead-letters list",
        "url": "https://console.example/dead-letters",
    });
    let opened = worded(&message("attention.opened", &data));
    assert_eq!(opened.headline, "Needs attention: 10000 dead letters");
    assert_eq!(facts(&opened)[0], "At stake: €1,250.00 + $0.05");
    assert_eq!(opened.command.unwrap(), "hookledger dead-letters list");
    assert_eq!(opened.link.unwrap().path(), "/dead-letters");

    data["reminder"] = json!(1);
    let reminder = worded(&message("attention.opened", &data));
    assert_eq!(
        reminder.headline,
        "Still needs attention: 10000 dead letters"
    );

    let replay = worded(&message("attention.opened", &data).into_replay(None));
    assert!(replay.headline.starts_with("[Sent again] Still"));

    let resolved = worded(&message("attention.resolved", &data));
    assert_eq!(resolved.headline, "Resolved: 10000 dead letters");
    assert_eq!((resolved.advice, resolved.command), (None, None));
}

#[test]
fn a_forwarded_event_is_named_and_nothing_of_its_payload_is_shown() {
    let payload = json!({ "mode": "live", "account": "Jo Doe", "event_id": "jo@example.com" });
    let wording = worded(&Outgoing {
        event: Some("stripe:default:test:evt:1".to_owned()),
        ..message("stripe.customer.updated", &payload)
    });

    assert_eq!(
        wording.headline,
        "[Test mode] Event from stripe: customer.updated"
    );
    assert_eq!(
        facts(&wording)[..2],
        ["Event: evt:1", "Account: stripe, default"]
    );
}

#[test]
fn each_type_has_a_headline_of_its_own_and_a_sample_says_that_it_is_one() {
    let mut headlines = BTreeSet::new();
    for kind in sample::own_types() {
        let wording = worded(&sample::sample(kind, 1, Timestamp::UNIX_EPOCH));
        assert!(wording.headline.starts_with("[Sample] "), "{kind}");
        assert!(facts(&wording).concat().contains("sample_"), "{kind}");
        assert!(headlines.insert(wording.headline), "{kind}");

        let without_data = worded(&message(kind, &json!("not an object")));
        assert!(!without_data.headline.is_empty(), "{kind}");
    }
}
