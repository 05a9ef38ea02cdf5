//! Random histories of one order, against a plain model. Small ranges make the amounts meet often.

use std::collections::{BTreeMap, HashSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use super::state::OrderPayment;
use super::terms::{Accounts, Terms};
use super::{Order, key};
use crate::domain::account::{Account, Mode};
use crate::domain::announce::{AnnouncePolicy, Cause, Trigger};
use crate::domain::message::Message;
use crate::domain::payment::state::Amounts;
use crate::domain::{InboxId, Timestamp};

/// Each payment keeps its account and its currency. The last two never count.
const PAYMENTS: [(&str, &str, &str); 5] = [
    ("stripe", "default", "USD"),
    ("stripe", "default", "USD"),
    ("paypal", "default", "USD"),
    ("toss", "default", "KRW"),
    ("stripe", "default/acct_1", "USD"),
];

#[derive(Clone, Debug)]
enum Step {
    /// A registration's number decides whether it stands, and not when it is applied.
    Register { inbox_id: InboxId },
    /// A capture, a refund, a dispute or the reversal of one leaves a payment with these amounts.
    /// With nothing captured, it may as well have moved to another order.
    Change { payment: usize, amounts: Amounts },
}

fn amount_registered_by(inbox_id: InboxId) -> i64 {
    [1000, 400, 1000, 600][inbox_id as usize]
}

fn step() -> impl Strategy<Value = Step> {
    let amount = || select(&[0, 0, 400, 600, 1000][..]);
    let change = (0..PAYMENTS.len(), amount(), amount(), amount()).prop_map(
        |(payment, captured, refunded, disputed)| Step::Change {
            payment,
            amounts: Amounts {
                captured,
                refunded: refunded.min(captured),
                disputed: disputed.min(captured),
            },
        },
    );
    let register = (0..4_i64).prop_map(|inbox_id| Step::Register { inbox_id });
    prop_oneof![1 => register, 4 => change]
}

/// Steps, in the batches in which they are booked.
fn history() -> impl Strategy<Value = Vec<Vec<Step>>> {
    vec(vec(step(), 1..4), 1..12)
}

/// What the app and the operator have seen of a history.
#[derive(Default)]
struct Played {
    order: Option<Order>,
    payments: BTreeMap<usize, Amounts>,
    /// Each with whether it was withdrawn later.
    messages: Vec<(Message, bool)>,
}

impl Played {
    fn book(&mut self, batch: &[Step]) {
        let before = self.order.clone();
        for step in batch {
            match *step {
                Step::Register { inbox_id } => self.register(inbox_id),
                Step::Change { payment, amounts } => _ = self.payments.insert(payment, amounts),
            }
        }

        let payments = self.captured_payments();
        let Some(order) = &mut self.order else { return };
        let now = Timestamp::UNIX_EPOCH;
        let trigger = Trigger::of_event(0, now, AnnouncePolicy::everything(Cause::Webhook));
        let key = key(Mode::Live, "order-1");
        let settlement = order.settle(&key, before.as_ref(), &payments, trigger, now);

        if settlement.withdraws_paid {
            for (message, is_withdrawn) in &mut self.messages {
                *is_withdrawn |= message.kind == "order.paid";
            }
        }
        self.messages
            .extend(settlement.message.map(|message| (message, false)));
    }

    fn register(&mut self, inbox_id: InboxId) {
        let terms = Terms {
            currency: "USD".parse().unwrap(),
            amount: amount_registered_by(inbox_id),
            accounts: Accounts::Implied(BTreeMap::new()),
        };
        self.order
            .get_or_insert_with(|| Order::new(terms.clone(), inbox_id))
            .register(&terms, inbox_id);
    }

    fn captured_payments(&self) -> Vec<OrderPayment> {
        let mut payments = Vec::new();
        for (&number, &amounts) in &self.payments {
            let (provider, name, currency) = PAYMENTS[number];
            payments.push(OrderPayment {
                account: Account {
                    provider: provider.into(),
                    name: name.into(),
                    mode: Mode::Live,
                },
                is_at_connected_account: name.contains('/'),
                currency: currency.parse().unwrap(),
                amounts,
                is_history: false,
            });
        }
        payments.retain(|payment| payment.amounts.captured > 0);
        payments
    }
}

/// The status, and whether money in another currency is held.
fn model(expected: i64, payments: &BTreeMap<usize, Amounts>) -> (&'static str, bool) {
    let left_of = |amounts: &Amounts| amounts.captured - amounts.refunded - amounts.disputed;
    let (mut ever, mut counted, mut held) = (0, 0, 0);
    for amounts in payments.range(..3).map(|(_, amounts)| amounts) {
        ever += amounts.captured;
        if left_of(amounts) > 0 {
            counted += amounts.captured;
            held += left_of(amounts);
        }
    }

    let status = match (ever, counted) {
        (0, _) => "open",
        (_, 0) => "refunded",
        _ if held > expected => "overpaid",
        _ if counted >= expected => "paid",
        _ => "underpaid",
    };
    let holds_won = payments.get(&3).is_some_and(|won| left_of(won) > 0);
    (status, holds_won)
}

fn data_of(message: &Message) -> Value {
    serde_json::from_str(message.data.as_ref().unwrap()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn after_each_batch_the_order_and_its_mismatches_are_the_models(history in history()) {
        let mut played = Played::default();
        let mut newest_registration = None;
        for batch in &history {
            played.book(batch);
            for step in batch {
                if let Step::Register { inbox_id } = step {
                    newest_registration = newest_registration.max(Some(*inbox_id));
                }
            }
            let Some(newest) = newest_registration else { continue };

            let order = played.order.as_ref().unwrap();
            let (status, holds_won) = model(amount_registered_by(newest), &played.payments);
            prop_assert_eq!(order.state.status.into_str(), status);

            let discrepancies = order.record.discrepancies.iter();
            let kinds = discrepancies.map(|discrepancy| discrepancy.kind.into_str());
            let kinds: Vec<_> = kinds.map(|kind| kind.replace("paid_twice", "overpaid")).collect();
            let of_amount = ["underpaid", "overpaid"].contains(&status).then_some(status);
            let of_currency = holds_won.then_some("wrong_currency");
            prop_assert_eq!(kinds, Vec::from_iter(of_amount.into_iter().chain(of_currency)));
        }
    }

    #[test]
    fn an_app_that_was_down_gets_order_paid_once_if_the_order_is_paid_and_else_never(
        history in history(),
    ) {
        let mut played = Played::default();
        for batch in &history {
            played.book(batch);
            let waiting = played.messages.iter().filter(|(message, is_withdrawn)| {
                message.kind == "order.paid" && !is_withdrawn
            });
            let is_paid = played.order.as_ref().is_some_and(|order| order.state.status.is_paid());
            prop_assert_eq!(waiting.count(), usize::from(is_paid));
        }
    }

    #[test]
    fn an_app_that_hears_everything_knows_how_the_order_stands(history in history()) {
        let mut played = Played::default();
        for batch in &history {
            played.book(batch);
        }

        let (mut ids, mut revision, mut is_shipping) = (HashSet::new(), 0, false);
        for (message, _) in &played.messages {
            let data = data_of(message);
            prop_assert!(ids.insert(&message.id));
            prop_assert!(data["revision"].as_i64().unwrap() > revision);
            revision = data["revision"].as_i64().unwrap();

            match message.kind.as_str() {
                "order.paid" => prop_assert!(!std::mem::replace(&mut is_shipping, true)),
                "order.unpaid" => prop_assert!(std::mem::replace(&mut is_shipping, false)),
                "order.refunded" => {
                    prop_assert_eq!(&data["status"], "refunded");
                    is_shipping = false;
                }
                _ => {}
            }
            prop_assert_eq!(is_shipping, data["status"] == "paid" || data["status"] == "overpaid");
        }

        let last_heard = played.messages.last().map(|(message, _)| data_of(message));
        let status_heard = last_heard.map_or("open".into(), |data| data["status"].clone());
        let status = played.order.map_or("open", |order| order.state.status.into_str());
        prop_assert_eq!(status_heard, status);
    }

    #[test]
    fn a_batch_that_comes_again_changes_nothing(history in history()) {
        let mut played = Played::default();
        for batch in &history {
            played.book(batch);
            let revision = played.order.as_ref().map(|order| order.revision);
            let messages = played.messages.len();

            played.book(batch);
            prop_assert_eq!(played.order.as_ref().map(|order| order.revision), revision);
            prop_assert_eq!(played.messages.len(), messages);
        }
    }
}
