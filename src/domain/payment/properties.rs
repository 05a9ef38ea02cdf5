//! The laws of the merge, on random facts. Small ranges make the facts collide often.

use chrono::TimeDelta;
use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use strum::VariantArray;

use super::Payment;
use super::doubt::{Doubt, doubts};
use super::event_facts::{Adjustment, EventFacts, Fact, Price, Release};
use super::item::{Item, Items, Origin};
use super::merged_facts::MergedFacts;
use super::question::{OpenWhile, Question};
use super::reference::Reference;
use super::state::{Amounts, PaymentState};
use crate::domain::Timestamp;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;

fn dollars() -> Currency {
    "USD".parse().unwrap()
}

fn amount() -> impl Strategy<Value = i64> {
    select(&[100, 300, 400, 1000][..])
}

fn time() -> impl Strategy<Value = Timestamp> {
    (1..5_i64).prop_map(|seconds| Timestamp::UNIX_EPOCH + TimeDelta::seconds(seconds))
}

fn movement() -> impl Strategy<Value = Movement> {
    select(Movement::VARIANTS)
}

fn name() -> impl Strategy<Value = String> {
    select(&["a", "b"][..]).prop_map(str::to_owned)
}

prop_compose! {
    fn item()(
        amount in amount(),
        stage in 0..3_i64,
        void in any::<bool>(),
        entries in option::weighted(0.2, btree_map(name(), -300..300_i64, 0..3)),
        converted in prop::bool::weighted(0.1),
        gives_back in prop::bool::weighted(0.2),
        origin in select(&[Origin::Event, Origin::Report][..]),
        retried_at in option::weighted(0.2, 0..4_i64),
        failed_at in option::weighted(0.2, 0..4_i64),
    ) -> Item {
        let told = Item::new(amount, stage, void);
        Item { entries, converted, gives_back, origin, retried_at, failed_at, ..told }
    }
}

prop_compose! {
    fn question()(
        movement in movement(),
        id in name(),
        change in amount(),
        answered_at_stage in option::of(0..3_i64),
        condition in select(&[OpenWhile::Always, OpenWhile::ItsItemHasFailed][..]),
    ) -> Question {
        let question = Question::new(movement, id, change, "a cause").open_while(condition);
        Question { answered_at_stage, ..question }
    }
}

fn fact_about_the_order() -> impl Strategy<Value = Fact> {
    let price = (any::<bool>(), amount()).prop_map(|(firm, amount)| Price {
        firm,
        amount,
        currency: dollars(),
    });
    let adjustment = (0..2_i64, amount()).prop_map(|(stage, amount)| Adjustment { stage, amount });
    let reference = (0..2_u8, name()).prop_map(|(rank, text)| Reference::new(rank, text));
    let order = (name(), any::<bool>()).prop_map(|(value, is_confirmed)| Fact::Fixed {
        what: "order".into(),
        value,
        is_confirmed,
    });
    let status = select(vec![
        Fact::Authorized,
        Fact::AttemptFailed,
        Fact::Canceled,
        Fact::Lapsed,
        Fact::NoNewMoney,
    ]);

    prop_oneof![
        price.prop_map(Fact::Price),
        adjustment.prop_map(Fact::Adjusted),
        reference.prop_map(Fact::Reference),
        order,
        status,
    ]
}

fn fact_about_a_total() -> impl Strategy<Value = Fact> {
    (amount(), time()).prop_flat_map(|(amount, at)| {
        select(vec![
            Fact::CapturedTotal { amount, at },
            Fact::CapturedAtMost { amount, at },
            Fact::CapturePresumed { amount, at },
            Fact::RefundedTotal {
                amount,
                received_at: at,
            },
            Fact::RefundsListed(at),
            Fact::OrderSettled(at),
            Fact::Release(Release::Uncaptured(amount)),
            Fact::Release(Release::Implied(amount)),
            Fact::Release(Release::Confirmed(amount)),
            Fact::Release(Release::Absent),
        ])
    })
}

prop_compose! {
    fn fact_about_an_item()(
        movement in movement(), id in name(), at in time(), mut item in item(),
    ) -> Fact {
        // Only a dispute has balance entries, or gives back another item's money.
        if movement != Movement::Dispute {
            item.entries = None;
            item.gives_back = false;
        }
        Fact::Item { movement, id, at, item }
    }
}

prop_compose! {
    fn unordered_fact()(
        movement in movement(), stands in any::<bool>(), received_at in time(),
    ) -> Fact {
        Fact::Unordered { movement, stands, received_at }
    }
}

fn events() -> impl Strategy<Value = Vec<EventFacts>> {
    let fact = prop_oneof![
        3 => fact_about_the_order(),
        4 => fact_about_a_total(),
        6 => fact_about_an_item(),
        1 => unordered_fact(),
        1 => question().prop_map(Fact::Question),
    ];
    let event = (time(), vec(fact, 1..4)).prop_map(|(at, facts)| EventFacts {
        billing: vec![],
        payment: "pi_1".into(),
        aliases: Vec::new(),
        currency: Some(dollars()),
        at,
        facts,
    });
    vec(event, 1..8)
}

/// Some events, and the same events in another order.
fn events_in_two_orders() -> impl Strategy<Value = (Vec<EventFacts>, Vec<EventFacts>)> {
    events().prop_flat_map(|events| (Just(events.clone()), Just(events).prop_shuffle()))
}

/// All of a payment that must not depend on how its events arrived.
#[derive(Debug, PartialEq)]
struct Merged {
    facts: MergedFacts,
    items: Items,
    state: PaymentState,
    doubts: Vec<Doubt>,
}

/// Merges batch after batch. Between two of them, the payment is stored and read back.
fn merged(batches: &[&[EventFacts]]) -> Merged {
    let mut payment = Payment::default();
    for batch in batches {
        for event in *batch {
            payment.merge(event, 0);
        }
        payment.record = through_json(&payment.record);
        payment.items = through_json(&payment.items);
    }
    Merged {
        doubts: doubts(&payment.record.facts),
        facts: payment.record.facts,
        items: payment.items,
        state: payment.state,
    }
}

fn through_json<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

fn joined(one: &Item, other: &Item) -> Item {
    let mut joined = one.clone();
    joined.merge(other);
    joined
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_merge_of_items_is_commutative(a in item(), b in item()) {
        prop_assert_eq!(joined(&a, &b), joined(&b, &a));
    }

    #[test]
    fn the_merge_of_items_is_associative(a in item(), b in item(), c in item()) {
        prop_assert_eq!(joined(&joined(&a, &b), &c), joined(&a, &joined(&b, &c)));
    }

    #[test]
    fn the_merge_of_items_is_idempotent(a in item(), b in item()) {
        let both = joined(&a, &b);
        prop_assert_eq!(&joined(&both, &a), &both);
        prop_assert_eq!(&joined(&both, &both), &both);
    }

    #[test]
    fn the_order_of_events_does_not_matter((events, shuffled) in events_in_two_orders()) {
        prop_assert_eq!(merged(&[&events]), merged(&[&shuffled]));
    }

    #[test]
    fn the_batches_of_events_do_not_matter(events in events(), size in 1..4_usize) {
        let batches: Vec<_> = events.chunks(size).collect();
        prop_assert_eq!(merged(&[&events]), merged(&batches));
    }

    #[test]
    fn events_that_come_again_post_nothing((events, again) in events_in_two_orders()) {
        prop_assert_eq!(merged(&[&events]), merged(&[&events, &again]));

        let mut payment = Payment::default();
        for event in &events {
            payment.merge(event, 0);
        }
        for event in &again {
            prop_assert_eq!(payment.merge(event, 0), []);
        }
    }

    #[test]
    fn after_each_event_the_postings_sum_to_the_state(events in events()) {
        let mut payment = Payment::default();
        let mut ledger = Amounts::default();
        for event in &events {
            for posting in payment.merge(event, 0) {
                ledger[posting.movement] += posting.change;
            }
            prop_assert_eq!(ledger, payment.state.amounts);
            prop_assert!((0..=ledger.captured).contains(&ledger.refunded));
            prop_assert!(ledger.disputed >= 0);
        }
    }
}
