//! Random subscriptions against the stand-ins' truth: shuffled and repeated, their events end in the
//! truth or in a doubt.

use std::collections::{BTreeSet, HashMap};

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::cases::{Case, for_each_dialect};
use super::translating::{RECEIVED_AT, provider, stored};
use crate::domain::Timestamp;
use crate::domain::account::{Account, Mode};
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::billing::batch::BillingBatch;
use crate::domain::billing::entity::Occasion;
use crate::domain::billing::merged_facts::BillingDoubt;
use crate::domain::billing::snapshot::Snapshot;
use crate::domain::billing::state::{BillingKind, BillingState};
use crate::domain::entries::NewEntries;
use crate::domain::facts::Facts;
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::event_facts::SourcedFacts;
use crate::providers::{self, Meaning, StoredEvent};
use crate::testkit::provider::{Dialect, Life, RowKind, Webhook};

const REPEATED_SHARE: f64 = 0.3;
/// How many random orders of the events are compared with their own.
const ORDERS_TRIED: usize = 2;

#[test]
fn in_any_order_a_subscription_ends_in_the_truth_or_a_doubt() {
    for_each_dialect(Dialect::WITH_BILLING, |dialect| check_lives(dialect, 100));
}

#[test]
#[ignore = "takes a minute"]
fn in_any_order_each_of_2000_subscriptions_ends_in_the_truth_or_a_doubt() {
    for_each_dialect(Dialect::WITH_BILLING, |dialect| check_lives(dialect, 2000));
}

fn check_lives(dialect: Dialect, usual_count: u64) {
    let mut tally = Tally::default();
    for case in Case::all(usual_count) {
        check_life(dialect, case, &mut tally);
    }

    eprintln!("{dialect:?}: {tally:?}");
    assert!(tally.with_shared_seconds > tally.lives / 3, "{tally:?}");
    assert!(tally.in_doubt < tally.lives / 6, "{tally:?}");
    // The others date their events to a fraction of a second.
    let has_whole_seconds = matches!(dialect, Dialect::Stripe(_) | Dialect::Razorpay);
    assert_eq!(tally.in_doubt > 0, has_whole_seconds, "{tally:?}");
}

/// All but `events` count lives.
#[derive(Debug, Default)]
struct Tally {
    lives: usize,
    events: usize,
    with_shared_seconds: usize,
    in_doubt: usize,
    /// No webhook shows where the subscription stands in the end.
    untold: usize,
}

fn check_life(dialect: Dialect, case: Case, tally: &mut Tally) {
    let life = case.life(dialect);
    let rendered = dialect.render_life(&life);
    let context = format!("{case}: {:?}", life.steps);
    let ended_at = Timestamp::from_timestamp(life.steps.last().unwrap().at, 0).unwrap();
    let events = translate(dialect, &rendered.webhooks, ended_at);

    let ending = Ending::of(events.iter());
    let mut rng = case.rng();
    for _ in 0..ORDERS_TRIED {
        let reordered = Ending::of(shuffled_with_repeats(&events, &mut rng).into_iter());
        assert_eq!(reordered, ending, "the order matters in {context}");
    }

    let mut unexpected = ending.rows.clone();
    for truth in rendered.truth.rows() {
        let key = (truth.kind, truth.id.clone());
        let shown = unexpected.remove(&key).unwrap_or_default();
        if !ending.in_doubt.contains(&truth.id) {
            let differences = truth.differences_after_webhooks(&shown);
            assert!(differences.is_empty(), "{differences:#?} in {context}");
        }
    }
    assert!(unexpected.is_empty(), "{unexpected:#?} in {context}");

    // Only the subscription can be in doubt. If it is not, the snapshot that was sent last stands.
    let subscription = &rendered.truth.subscription;
    let last_sent = last_snapshot_of(&subscription.subscription_id, &events);
    if ending.in_doubt.is_empty() {
        let last_state = last_sent.map(|snapshot| &snapshot.state);
        assert_eq!(ending.standing.as_ref(), last_state, "{context}");
    } else {
        let only_subscription = BTreeSet::from([subscription.subscription_id.clone()]);
        assert_eq!(ending.in_doubt, only_subscription, "{context}");
        let last_second = last_sent.unwrap().position.at.timestamp();
        let is_true_tie = changes_in(&life, last_second) > 1;
        assert!(is_true_tie, "a needless doubt in {context}");
    }

    let has_shared_second = life.steps.iter().any(|step| changes_in(&life, step.at) > 1);
    tally.lives += 1;
    tally.events += rendered.webhooks.len();
    tally.with_shared_seconds += usize::from(has_shared_second);
    tally.in_doubt += ending.in_doubt.len();
    tally.untold += usize::from(subscription.needs_look_up);
}

fn changes_in(life: &Life, second: i64) -> usize {
    life.steps.iter().filter(|step| step.at == second).count()
}

/// The facts of the webhooks that have any, in their order.
fn translate(dialect: Dialect, webhooks: &[Webhook], received_at: Timestamp) -> Vec<Facts> {
    let mut events = Vec::new();
    for webhook in webhooks {
        let event = StoredEvent {
            received_at,
            ..stored(dialect, &webhook.body)
        };
        match providers::translate_event(provider(dialect), &event) {
            Ok(Meaning::Facts(facts) | Meaning::Unconfirmed(facts, _)) => {
                events.push(Facts::Payment(facts));
            }
            Ok(Meaning::Billing(billing)) => events.push(Facts::Billing { billing }),
            Ok(Meaning::NoPayment) => {}
            other => panic!("{other:?} from {}", String::from_utf8_lossy(&webhook.body)),
        }
    }
    events
}

fn shuffled_with_repeats<'a>(events: &'a [Facts], rng: &mut StdRng) -> Vec<&'a Facts> {
    let mut order = Vec::from_iter(events);
    order.extend(events.iter().filter(|_| rng.random_bool(REPEATED_SHARE)));
    order.shuffle(rng);
    order
}

fn last_snapshot_of<'a>(id: &str, events: &'a [Facts]) -> Option<&'a Snapshot> {
    let all_facts = events.iter().flat_map(Facts::of_billing);
    let own_facts = all_facts.filter(|facts| facts.id == id);
    own_facts
        .filter_map(|facts| facts.snapshot.as_ref())
        .next_back()
}

/// Where the events of one life have led.
#[derive(Debug, Default, PartialEq)]
struct Ending {
    rows: HashMap<(RowKind, String), Value>,
    /// The IDs of the entities whose snapshots tie.
    in_doubt: BTreeSet<String>,
    /// The subscription's snapshot that stands.
    standing: Option<BillingState>,
}

impl Ending {
    fn of<'a>(events: impl Iterator<Item = &'a Facts>) -> Self {
        let account = Account {
            provider: "stripe".into(),
            name: "default".into(),
            mode: Mode::Test,
        };
        let policy = AnnouncePolicy::nothing(Cause::Webhook);
        let mut billing = BillingBatch::default();
        let mut payments = PaymentBatch::new(HashMap::new(), RECEIVED_AT);
        let entries = &mut NewEntries::default();

        for (inbox_id, event) in (1..).zip(events) {
            let occasion = Occasion {
                inbox_id,
                event_id: "",
                at: RECEIVED_AT,
                policy,
            };
            for facts in event.to_merge_into_billing() {
                billing.apply(&account, facts, occasion, RECEIVED_AT, entries);
            }
            if let Some(event_facts) = event.of_payment().cloned() {
                let sourced = SourcedFacts {
                    inbox_id,
                    event_facts,
                };
                payments.apply(&account, sourced, policy).unwrap();
            }
        }

        let mut ending = Self::default();
        ending.read_billing(&billing);
        ending.read_payments(&payments, &billing);
        ending
    }

    fn read_billing(&mut self, billing: &BillingBatch) {
        for entity in billing.touched() {
            let id = &entity.key.name.id;
            let facts = &entity.after.record.facts;
            for doubt in facts.doubts() {
                assert!(matches!(doubt, BillingDoubt::TiedSnapshots(_)), "{doubt:?}");
                self.in_doubt.insert(id.clone());
            }

            let Some(state) = facts.state() else {
                continue;
            };
            let kind = match state.kind() {
                BillingKind::Subscription => RowKind::Subscription,
                BillingKind::Invoice => RowKind::Invoice,
            };
            if kind == RowKind::Subscription {
                self.standing = facts.standing_snapshot().cloned();
            }
            self.rows.insert((kind, id.clone()), state.fields());
        }
    }

    fn read_payments(&mut self, payments: &PaymentBatch, billing: &BillingBatch) {
        for (key, payment) in &payments.payments {
            if payment.is_alias() {
                continue;
            }
            let state = &payment.state;
            let links = payment.links_in(key, billing);
            let row = json!({
                "currency": state.currency,
                "captured": state.amounts.captured,
                "customer_id": links.customer_id,
                "invoice_id": links.invoice_id,
                "subscription_id": links.subscription_id,
                "reference": state.reference.clone().or(links.inherited_reference),
            });
            self.rows.insert((RowKind::Payment, key.id.clone()), row);
        }
    }
}
