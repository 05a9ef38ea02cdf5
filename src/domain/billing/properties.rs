//! What must hold for any snapshots of a subscription, in any order.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::entity::{BillingEntity, Occasion};
use super::facts::{BillingFacts, RankedReference};
use super::merged_facts::MergedBilling;
use super::snapshot::{Position, Snapshot, Stage};
use super::state::{BillingKind, BillingState, SubscriptionState, SubscriptionStatus};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::message::Message;

const ID: &str = "sub_1";

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_timestamp(1_800_000_000 + seconds, 0).unwrap()
}

fn state_of(status: SubscriptionStatus, period: i64, customer: Option<&str>) -> BillingState {
    BillingState::Subscription(SubscriptionState {
        customer_id: customer.map(str::to_owned),
        reference: None,
        status,
        provider_status: status.to_string(),
        items: Vec::new(),
        current_period_end: Some(time(period * 1000)),
        trial_end: None,
        cancel_at: None,
    })
}

fn live_state() -> impl Strategy<Value = BillingState> {
    use SubscriptionStatus::{Active, PastDue, Paused};

    let customer = option::of(select(&["cus_1", "cus_2"][..]));
    (select(&[Active, PastDue, Paused][..]), 1..3_i64, customer)
        .prop_map(|(status, period, customer)| state_of(status, period, customer))
}

fn event_at(seconds: i64, state: BillingState, previous: Option<BillingState>) -> Snapshot {
    Snapshot {
        state,
        position: Position {
            stage: Stage::Live,
            version: [0, 0],
            at: time(seconds),
            step: 0,
        },
        is_answer: false,
        previous,
    }
}

/// Few times, so that many tie, and answers that are near them.
fn any_facts() -> impl Strategy<Value = BillingFacts> {
    let seconds = select(&[0, 0, 0, 1, 5, 6][..]);
    let snapshot = (seconds, live_state(), option::of(live_state()), 0..5).prop_map(
        |(seconds, state, previous, kind)| Snapshot {
            is_answer: kind == 0,
            ..event_at(seconds, state, previous)
        },
    );
    let reference = (0..2_u8, select(&["a", "b"][..])).prop_map(|(rank, text)| RankedReference {
        rank,
        text: text.to_owned(),
    });
    let parts = (
        option::weighted(0.9, snapshot),
        option::weighted(0.2, reference),
    );
    parts.prop_map(|(snapshot, reference)| BillingFacts {
        snapshot,
        reference,
        ..BillingFacts::about(BillingKind::Subscription, ID.to_owned())
    })
}

/// Some facts, and the same ones shuffled with each of them twice.
fn facts_in_two_orders() -> impl Strategy<Value = (Vec<BillingFacts>, Vec<BillingFacts>)> {
    vec(any_facts(), 1..8).prop_flat_map(|facts| {
        let twice = [facts.clone(), facts.clone()].concat();
        (Just(facts), Just(twice).prop_shuffle())
    })
}

fn merged<'a>(facts: impl IntoIterator<Item = &'a BillingFacts>) -> MergedBilling {
    let mut merged = MergedBilling::default();
    facts.into_iter().for_each(|facts| merged.merge(facts));
    merged
}

fn announced(all_facts: &[BillingFacts]) -> (BillingEntity, Vec<Message>) {
    let as_news = |facts| (facts, AnnouncePolicy::everything(Cause::Webhook));
    announced_under(all_facts.iter().map(as_news))
}

fn announced_under<'a>(
    events: impl IntoIterator<Item = (&'a BillingFacts, AnnouncePolicy)>,
) -> (BillingEntity, Vec<Message>) {
    let account = Account {
        provider: "stripe".into(),
        name: "default".into(),
        mode: Mode::Live,
    };
    let mut entity = BillingEntity::default();
    let mut messages = Vec::new();
    for (inbox_id, (facts, policy)) in (1..).zip(events) {
        let occasion = Occasion {
            inbox_id,
            event_id: &format!("evt_{inbox_id}"),
            at: time(0),
            policy,
        };
        let applied = entity.apply(&account.entity(ID), facts, occasion, time(0));
        messages.extend(applied.message);
    }
    (entity, messages)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_order_and_repetition_gives_the_same_facts((facts, shuffled) in facts_in_two_orders()) {
        let in_order = merged(&facts);
        prop_assert_eq!(&merged(&shuffled), &in_order);

        let stored = serde_json::to_string(&in_order).unwrap();
        prop_assert_eq!(serde_json::from_str::<MergedBilling>(&stored).unwrap(), in_order);
    }

    #[test]
    fn each_message_is_a_change_and_the_last_has_the_state((_, facts) in facts_in_two_orders()) {
        let (entity, messages) = announced(&facts);
        let mut last: Option<(Value, i64)> = None;
        for message in &messages {
            let mut data: Value = serde_json::from_str(message.data.as_ref().unwrap()).unwrap();
            let revision = data["revision"].take().as_i64().unwrap();
            if let Some((last_data, last_revision)) = &last {
                prop_assert_ne!(last_data, &data);
                prop_assert!(revision > *last_revision);
            }
            last = Some((data, revision));
        }

        prop_assert_eq!(last.is_some(), entity.state().is_some());
        if let (Some((data, _)), Some(state)) = (last, entity.state()) {
            for (field, value) in state.fields().as_object().unwrap() {
                prop_assert_eq!(&data[field], value);
            }
        }
        let starts = messages.iter().filter(|message| message.kind == "subscription.started");
        prop_assert!(starts.count() <= 1);
    }

    #[test]
    fn changes_within_one_second_end_in_the_last_or_in_a_doubt(states in vec(live_state(), 2..7)) {
        let changes: Vec<BillingFacts> = states
            .windows(2)
            .map(|pair| event_at(0, pair[1].clone(), Some(pair[0].clone())))
            .map(|snapshot| BillingFacts::of_snapshot(ID.to_owned(), snapshot))
            .collect();
        let facts = merged(&changes);

        let mut distinct = states.clone();
        distinct.sort();
        distinct.dedup();
        if distinct.len() == states.len() {
            prop_assert_eq!(facts.doubts(), []);
        }
        prop_assert!(facts.standing_snapshot() == states.last() || !facts.doubts().is_empty());
    }

    #[test]
    fn facts_that_may_not_relink_change_no_link(stored in vec(any_facts(), 1..4), more in vec(any_facts(), 1..4)) {
        let before = merged(&stored);
        let harmless = more.iter().filter(|facts| !before.may_relink(facts));
        let after = merged(stored.iter().chain(harmless));
        prop_assert_eq!(after.customer_id(), before.customer_id());
        prop_assert_eq!(after.reference(), before.reference());
    }
}

#[test]
fn a_flood_of_tied_snapshots_keeps_the_row_small_and_is_a_doubt() {
    let chain: Vec<BillingFacts> = (1..200)
        .map(|period| {
            let state = |period| state_of(SubscriptionStatus::Active, period, None);
            let snapshot = event_at(0, state(period), Some(state(period - 1)));
            BillingFacts::of_snapshot(ID.to_owned(), snapshot)
        })
        .collect();

    let facts = merged(&chain);
    assert_eq!(merged(chain.iter().rev()), facts);
    assert_eq!(facts.newest.tied_states().count(), 32);
    assert_eq!(facts.doubts().len(), 1);
}

fn status_at(seconds: i64, status: SubscriptionStatus) -> BillingFacts {
    let snapshot = event_at(seconds, state_of(status, 1, None), None);
    BillingFacts::of_snapshot(ID.to_owned(), snapshot)
}

fn types(messages: &[Message]) -> Vec<&str> {
    messages
        .iter()
        .map(|message| message.kind.as_str())
        .collect()
}

#[test]
fn a_change_that_was_found_in_silence_is_announced_once_by_its_webhook() {
    use SubscriptionStatus::{Active, Canceled, Incomplete, Paused};

    let news = AnnouncePolicy::everything(Cause::Webhook);
    let silence = AnnouncePolicy::nothing(Cause::Lookup);
    let cases = [
        (Active, Canceled, "subscription.ended"),
        (Incomplete, Active, "subscription.started"),
        (Paused, Active, "subscription.resumed"),
    ];
    for (told, found, expected) in cases {
        let (told, found) = (status_at(0, told), status_at(1, found));
        let events = [
            (&told, news),
            (&found, silence),
            (&found, news),
            (&found, news),
        ];
        let (_, messages) = announced_under(events);
        assert_eq!(types(&messages)[1..], [expected]);
    }
}

#[test]
fn history_is_announced_only_where_it_adds_to_what_the_app_has_heard() {
    let news = AnnouncePolicy::everything(Cause::Webhook);
    let history = AnnouncePolicy {
        history_ends: time(100),
        ..AnnouncePolicy::everything(Cause::Lookup)
    };
    let active = status_at(0, SubscriptionStatus::Active);
    let checkout = BillingFacts {
        reference: Some(RankedReference {
            rank: 0,
            text: "user-1".into(),
        }),
        ..BillingFacts::about(BillingKind::Subscription, ID.to_owned())
    };

    let (_, messages) = announced_under([(&active, history), (&checkout, history)]);
    assert!(messages.is_empty());

    let (_, messages) = announced_under([(&active, news), (&checkout, history)]);
    assert_eq!(
        types(&messages),
        ["subscription.started", "subscription.updated"]
    );
}
