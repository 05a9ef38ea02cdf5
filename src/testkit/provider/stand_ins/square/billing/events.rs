//! Which events each step of a life sends at Square.

use serde_json::{Value, json};

use super::objects;
use crate::testkit::provider::life::{Attempt, Invoice, InvoiceStatus, Life, Try};
use crate::testkit::provider::stand_ins::common::{Outbox, as_uuid};
use crate::testkit::provider::stand_ins::square::SELLER;

pub fn play(life: &Life) -> Outbox {
    let mut timeline = Timeline {
        life,
        now: life.began_at(),
        subscription: None,
        outbox: Outbox::default(),
    };
    for count in 1..=life.steps.len() {
        timeline.play_last_step(&life.first_steps(count));
    }
    timeline.outbox
}

struct Timeline<'a> {
    life: &'a Life,
    now: i64,
    /// As the events so far have shown it.
    subscription: Option<Value>,
    outbox: Outbox,
}

impl Timeline<'_> {
    fn play_last_step(&mut self, so_far: &Life) {
        let state = so_far.final_state();
        let subscription = objects::subscription(so_far);
        if state.is_invoice_new
            && let Some(invoice) = state.invoice
        {
            self.now = invoice.period.start;
            self.show_subscription(&subscription);
            self.send_invoice("invoice.created", invoice.untried(InvoiceStatus::Draft));
            self.send_invoice("invoice.published", invoice.untried(InvoiceStatus::Open));
        }

        self.now = state.at;
        if state.attempt.is_some()
            && let Some(tried) = so_far.tries().last()
        {
            self.charge(tried);
        }
        self.show_subscription(&subscription);
    }

    fn charge(&mut self, tried: &Try) {
        let order = objects::order(self.life, tried);
        self.outbox.add_object("orders", self.now, &order);

        if tried.outcome == Attempt::Paid {
            self.send_payment("payment.created", tried, "APPROVED");
            self.send_payment("payment.updated", tried, "COMPLETED");
            self.send_invoice("invoice.payment_made", tried.invoice);
        } else {
            self.send_payment("payment.created", tried, "FAILED");
            self.send_invoice("invoice.scheduled_charge_failed", tried.invoice);
        }
    }

    /// Tells of the subscription, if it has changed.
    fn show_subscription(&mut self, subscription: &Value) {
        let event_type = match self.subscription.replace(subscription.clone()) {
            None => "subscription.created",
            Some(before) if before == *subscription => return,
            Some(_) => "subscription.updated",
        };
        let created_at = self.life.began_at();
        self.outbox
            .add_object("subscriptions", created_at, subscription);
        self.send(event_type, "subscription", subscription);
    }

    fn send_invoice(&mut self, event_type: &str, invoice: Invoice) {
        let object = objects::invoice(self.life, &invoice, self.now);
        self.outbox
            .add_object("invoices", invoice.period.start, &object);
        self.send(event_type, "invoice", &object);
    }

    fn send_payment(&mut self, event_type: &str, tried: &Try, status: &str) {
        let object = objects::payment(self.life, tried, status);
        self.outbox.add_object("payments", self.now, &object);
        self.send(event_type, "payment", &object);
    }

    fn send(&mut self, event_type: &str, object_type: &str, object: &Value) {
        let event_id = as_uuid(&self.life.id("event", self.outbox.position()));
        let event = json!({
            "merchant_id": SELLER,
            "type": event_type,
            "event_id": event_id,
            "created_at": self.outbox.precise_time(self.now),
            "data": {
                "type": object_type,
                "id": object["id"],
                "object": { object_type: object },
            },
        });
        self.outbox.add_webhook(event_id, &event);
    }
}
