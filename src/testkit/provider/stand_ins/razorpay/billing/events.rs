//! Which events each step of a life sends at Razorpay, and what it leaves in the read API.

use serde_json::{Map, Value, json};

use super::entities;
use crate::testkit::provider::life::{
    Attempt, Change, Life, LifeState, SubscriptionStatus as Status, Try,
};
use crate::testkit::provider::stand_ins::common::Outbox;
use crate::testkit::provider::stand_ins::razorpay::ACCOUNT_ID;

pub fn play(life: &Life) -> Outbox {
    let mut timeline = Timeline {
        life,
        now: life.began_at(),
        outbox: Outbox::default(),
    };
    let mut tries = life.tries().into_iter();
    let mut status_before = Status::Incomplete;
    for state in life.states() {
        if status_before == Status::Trialing && state.is_invoice_new {
            timeline.end_trial(&state);
        }

        timeline.now = state.at;
        let tried = state.attempt.and_then(|_| tries.next());
        let payment = tried.and_then(|tried| timeline.charge(&tried));
        timeline.announce(&state, payment.as_ref());
        status_before = state.subscription.status;
    }
    timeline.outbox
}

struct Timeline<'a> {
    life: &'a Life,
    now: i64,
    outbox: Outbox,
}

impl Timeline<'_> {
    /// The subscription is active from the start of its first period, before that is charged.
    fn end_trial(&mut self, state: &LifeState) {
        let mut uncharged = *state;
        uncharged.subscription.status = Status::Active;
        uncharged.periods_paid = 0;
        uncharged.invoice = None;

        self.now = state.subscription.trial.map_or(state.at, |trial| trial.end);
        let subscription = entities::subscription(self.life, &uncharged);
        self.send("subscription.activated", &[&subscription]);
    }

    /// Returns the payment, if it is captured.
    fn charge(&mut self, tried: &Try) -> Option<Value> {
        let order = entities::order(self.life, &tried.invoice);
        let invoice = entities::invoice(self.life, tried);
        let issued_at = tried.invoice.issued_at;
        self.outbox.add_object("orders", issued_at, &order);
        self.outbox.add_object("invoices", issued_at, &invoice);

        if tried.outcome == Attempt::Declined {
            self.send_payment(tried, "failed");
            return None;
        }
        self.send_payment(tried, "authorized");
        let payment = self.send_payment(tried, "captured");
        self.send("order.paid", &[&payment, &order]);
        self.send("invoice.paid", &[&payment, &order, &invoice]);
        Some(payment)
    }

    fn send_payment(&mut self, tried: &Try, status: &str) -> Value {
        let payment = entities::payment(self.life, tried, status);
        self.outbox.add_object("payments", tried.at, &payment);
        self.send(&format!("payment.{status}"), &[&payment]);
        payment
    }

    fn announce(&mut self, state: &LifeState, payment: Option<&Value>) {
        let subscription = entities::subscription(self.life, state);
        let created_at = self.life.began_at();
        self.outbox
            .add_object("subscriptions", created_at, &subscription);

        let names: &[&str] = match state.change {
            Change::StartTrial => &["authenticated"],
            Change::Start | Change::Recover => &["activated", "charged"],
            Change::Renew => &["charged"],
            Change::FailRenewal | Change::FailRetry => &["pending"],
            Change::GiveUp => &["halted"],
            Change::Switch(_) | Change::Upgrade(_) => &["updated"],
            Change::Pause => &["paused"],
            Change::Resume => &["resumed"],
            Change::Cancel | Change::End => &["cancelled"],
            _ => &[],
        };
        for &name in names {
            let mut shown = vec![&subscription];
            shown.extend(payment.filter(|_| name != "updated"));
            self.send(&format!("subscription.{name}"), &shown);
        }
    }

    fn send(&mut self, event_type: &str, entities: &[&Value]) {
        let mut payload = Map::new();
        for entity in entities {
            let name = entity["entity"].as_str().expect("each says what it is");
            payload.insert(name.to_owned(), json!({ "entity": entity }));
        }
        let event = json!({
            "entity": "event",
            "account_id": ACCOUNT_ID,
            "event": event_type,
            "contains": payload.keys().collect::<Vec<_>>(),
            "payload": payload,
            "created_at": self.now,
        });
        let id = self.life.id("event", self.outbox.position());
        self.outbox.add_webhook(id, &event);
    }
}
