//! Checks Stripe's events against each API version and against the truth.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::ApiVersion::{self, *};
use super::{render, sign};
use crate::testkit::provider::{Action, Step, Story, StoryName};

fn events(story: &Story, version: ApiVersion) -> Vec<Value> {
    render(story, version)
        .events
        .iter()
        .map(|event| serde_json::from_slice(&event.body).unwrap())
        .collect()
}

/// The object in the last event of this type, or null.
fn shown(story: &Story, version: ApiVersion, kind: &str) -> Value {
    let event = events(story, version)
        .into_iter()
        .rfind(|event| event["type"] == kind);
    event.map_or(Value::Null, |event| event["data"]["object"].clone())
}

#[test]
fn the_signature_equals_openssls() {
    assert_eq!(
        sign("whsec_test", 1_700_000_000, b"{}"),
        "t=1700000000,v1=35495024f4ef3f94e5a93e22221544c4b75e9a42300cd965ab81cb85cd994e91"
    );
}

#[test]
fn a_release_shows_as_a_refund_only_before_basil() {
    let partial = StoryName::PartialCapture.story(1, 0);
    let voided = StoryName::Canceled.story(1, 0);
    for version in [V2019, V2020, V2024, Acacia] {
        assert_eq!(
            shown(&partial, version, "charge.refunded")["amount_refunded"],
            partial.amount / 10 * 3
        );
        let charge = shown(&voided, version, "charge.refunded");
        assert!(
            charge["amount_refunded"] == voided.amount && charge["captured"] == false,
            "{charge}"
        );
    }
    assert_eq!(
        shown(&partial, Basil, "charge.captured")["amount_refunded"],
        0
    );
    assert!(shown(&partial, Basil, "charge.refunded").is_null());
    assert!(shown(&voided, Basil, "charge.refunded").is_null());
}

#[test]
fn each_version_has_the_fields_and_events_of_its_time() {
    let refund = StoryName::FailedRefund.story(1, 0);
    let dispute = StoryName::DisputeWon.story(1, 0);
    for (version, expected) in [
        (V2019, [false, false, false, true, true, false, false]),
        (V2020, [true, true, true, true, true, false, false]),
        (V2024, [true, true, true, false, false, true, false]),
        (Acacia, [true, true, true, false, false, true, true]),
        (Basil, [true, true, true, false, false, true, true]),
    ] {
        let found = [
            (&refund, "charge.succeeded", "amount_captured"),
            (&refund, "charge.refund.updated", "payment_intent"),
            (&dispute, "charge.dispute.closed", "payment_intent"),
            (&refund, "charge.refunded", "refunds"),
            (&refund, "payment_intent.succeeded", "charges"),
            (&refund, "payment_intent.succeeded", "latest_charge"),
            (&refund, "refund.created", "id"),
        ]
        .map(|(story, kind, field)| shown(story, version, kind).get(field).is_some());
        assert_eq!(found, expected, "{version:?}");
    }
}

#[test]
fn a_declined_attempt_has_its_own_charge() {
    let story = StoryName::DeclinedThenPaid.story(1, 0);
    let failed = shown(&story, Basil, "charge.failed");
    let paid = shown(&story, Basil, "charge.succeeded");
    assert_ne!(failed["id"], paid["id"]);
    assert_eq!(failed["payment_intent"], paid["payment_intent"]);
    assert_eq!(paid["metadata"]["order_id"], story.reference);
}

#[test]
fn the_last_snapshots_of_any_story_add_up_to_its_truth() {
    for story in (0..300).map(|index| StoryName::Random.story(3, index)) {
        let mut last = HashMap::new();
        for event in events(&story, Basil) {
            assert_eq!(event.get("account").is_some(), story.sub_account.is_some());
            last.insert(
                event["data"]["object"]["id"].to_string(),
                event["data"]["object"].clone(),
            );
        }
        let mut captured = 0;
        let mut refunded = 0;
        let mut disputed = 0;
        let number = |value: &Value| value.as_i64().unwrap();
        for object in last.values() {
            match object["object"].as_str().unwrap() {
                "payment_intent" => captured += number(&object["amount_received"]),
                "refund" if object["status"] != "failed" => refunded += number(&object["amount"]),
                "dispute" => {
                    let movements = object["balance_transactions"].as_array().unwrap();
                    disputed -= movements
                        .iter()
                        .map(|entry| number(&entry["amount"]))
                        .sum::<i64>();
                }
                _ => {}
            }
        }
        let truth = story.truth();
        let scale = if story.currency == "ISK" { 100 } else { 1 };
        assert_eq!(
            [captured, refunded, disputed],
            [truth.captured, truth.refunded, truth.disputed].map(|n| n * scale),
            "{story:?}"
        );
    }
}

#[test]
fn a_refund_that_fails_after_a_release_is_the_real_one() {
    let mut story = StoryName::FailedRefund.story(1, 0);
    let actions = [
        Action::Authorize,
        Action::Capture(300),
        Action::Refund(70),
        Action::FailRefund(0),
    ];
    story.steps = actions
        .map(|action| Step {
            action,
            ..story.steps[0]
        })
        .into();
    for version in ApiVersion::ALL {
        assert_eq!(
            shown(&story, version, "charge.refund.updated")["amount"],
            70
        );
    }
}

#[test]
fn a_seed_repeats_its_events_and_shares_no_id() {
    let mut seen = HashSet::new();
    for (seed, name) in [
        (1, StoryName::Random),
        (2, StoryName::Random),
        (1, StoryName::Mixed),
    ] {
        for index in 0..40 {
            let version = ApiVersion::ALL[index as usize % 5];
            let rendered = render(&name.story(seed, index), version);
            assert_eq!(
                rendered.events,
                render(&name.story(seed, index), version).events
            );
            assert!(seen.insert(rendered.payment_id));
            assert!(
                rendered
                    .events
                    .into_iter()
                    .all(|event| seen.insert(event.id))
            );
        }
    }
}

#[test]
fn the_usual_mix_is_as_heavy_as_real_traffic() {
    let events: Vec<_> = (0..200)
        .flat_map(|index| render(&StoryName::Mixed.story(1, index), Basil).events)
        .collect();
    let mean = events.iter().map(|event| event.body.len()).sum::<usize>() / events.len();
    assert!(mean >= 3072, "{mean}");
    for event in events
        .iter()
        .filter(|event| event.event_type == "charge.succeeded")
    {
        assert!(
            (3000..5000).contains(&event.body.len()),
            "{}",
            event.body.len()
        );
    }
}
