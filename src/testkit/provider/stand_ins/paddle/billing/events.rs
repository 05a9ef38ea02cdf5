//! Which events each step of a life sends at Paddle.

use serde_json::{Value, json};

use super::entities::{subscription, transaction_id};
use super::transaction::Transaction;
use crate::testkit::provider::life::{
    Attempt, Invoice, InvoiceStatus, Life, LifeState, SubscriptionStatus as Status,
};
use crate::testkit::provider::stand_ins::common::Outbox;
use crate::testkit::provider::stand_ins::paddle::events::dated_id;

pub fn play(life: &Life) -> Outbox {
    let mut timeline = Timeline {
        life,
        now: life.began_at(),
        outbox: Outbox::default(),
    };
    let states = life.states();
    timeline.check_out(&states[0]);
    for pair in states.windows(2) {
        timeline.play(&pair[0], &pair[1]);
    }
    timeline.outbox
}

struct Timeline<'a> {
    life: &'a Life,
    now: i64,
    outbox: Outbox,
}

impl Timeline<'_> {
    fn check_out(&mut self, state: &LifeState) {
        let invoice = state.invoice.expect("every life here begins with one");
        let untried = invoice.untried(InvoiceStatus::Open);
        self.send_transaction("transaction.created", state, untried, "ready");
        self.send_transaction("transaction.paid", state, invoice, "paid");

        let mut created = subscription(self.life, state, &self.precise_now());
        created["transaction_id"] = transaction_id(self.life, &invoice).into();
        self.send("subscription.created", &created);
        match state.subscription.status {
            Status::Trialing => self.send_subscription("subscription.trialing", state),
            _ => self.send_subscription("subscription.activated", state),
        }
        self.send_transaction("transaction.completed", state, invoice, "completed");
    }

    fn play(&mut self, before: &LifeState, state: &LifeState) {
        let invoice = state.invoice.expect("every life here begins with one");
        let mut shown = *before;
        if state.is_invoice_new {
            // The subscription enters its new period before anybody knows whether that will be paid.
            self.now = invoice.period.start;
            shown = *state;
            shown.subscription.status = Status::Active;
            self.announce_change(before, &shown);

            let untried = invoice.untried(InvoiceStatus::Open);
            self.send_transaction("transaction.created", state, untried, "billed");
            self.send_transaction("transaction.billed", state, untried, "billed");
        }

        self.now = state.at;
        if let Some(attempt) = state.attempt {
            self.announce_attempt(state, invoice, attempt);
        }
        self.announce_change(&shown, state);
    }

    fn announce_attempt(&mut self, state: &LifeState, invoice: Invoice, attempt: Attempt) {
        if attempt == Attempt::Paid {
            self.send_transaction("transaction.paid", state, invoice, "paid");
            self.send_transaction("transaction.completed", state, invoice, "completed");
            return;
        }

        self.send_transaction("transaction.payment_failed", state, invoice, "past_due");
        if invoice.attempts == 1 {
            self.send_transaction("transaction.past_due", state, invoice, "past_due");
        }
    }

    /// Every change sends `updated`, and a new status also an event of its own.
    fn announce_change(&mut self, before: &LifeState, state: &LifeState) {
        if before.subscription == state.subscription {
            return;
        }
        self.send_subscription("subscription.updated", state);

        let event_type = match (before.subscription.status, state.subscription.status) {
            (old, new) if old == new => return,
            (Status::Paused, Status::Active) => "subscription.resumed",
            (_, Status::PastDue) => "subscription.past_due",
            (_, Status::Paused) => "subscription.paused",
            (_, Status::Canceled) => "subscription.canceled",
            _ => "subscription.activated",
        };
        self.send_subscription(event_type, state);
    }

    fn send_subscription(&mut self, event_type: &str, state: &LifeState) {
        let entity = subscription(self.life, state, &self.precise_now());
        self.outbox.add_object("subscriptions", self.now, &entity);
        self.send(event_type, &entity);
    }

    fn send_transaction(
        &mut self,
        event_type: &str,
        state: &LifeState,
        invoice: Invoice,
        status: &'static str,
    ) {
        let transaction = Transaction {
            life: self.life,
            state,
            invoice,
            status,
        };
        let entity = transaction.write(&self.precise_now());
        self.outbox.add_object("transactions", self.now, &entity);
        self.send(event_type, &entity);
    }

    fn send(&mut self, event_type: &str, entity: &Value) {
        // The position comes first, so that the IDs of one second sort in the order of their events.
        let position = self.outbox.position();
        let own_part = format!("{position:03x}{}", &self.life.id("evt", position)[3..]);
        let event_id = dated_id("evt", self.now, &own_part);
        let mut event = json!({
            "event_id": event_id,
            "event_type": event_type,
            "occurred_at": self.precise_now(),
            "data": entity,
        });
        self.outbox
            .add_record("events", &event_id, self.now, &event);

        event["notification_id"] = dated_id("ntf", self.now, &own_part).into();
        self.outbox.add_webhook(event_id, &event);
    }

    /// Paddle writes microseconds. Only they tell these times apart.
    fn precise_now(&self) -> String {
        self.outbox.precise_time(self.now).replace('.', ".000")
    }
}
