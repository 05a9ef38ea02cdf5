//! Which events each step of a life sends at PayPal, and what it leaves in the read API.

use serde_json::{Value, json};

use super::sale::Sale;
use super::subscription::{subscription, unapproved};
use crate::testkit::provider::life::{Attempt, Change, Life, LifeState, SubscriptionStatus};
use crate::testkit::provider::stand_ins::common::{Outbox, utc};
use crate::testkit::provider::stand_ins::paypal::LINK_ORIGIN;
use crate::testkit::provider::stand_ins::paypal::resources::ID_DIGITS;

pub struct Timeline<'a> {
    life: &'a Life,
    pub outbox: Outbox,
    /// What the last event about the subscription showed, if that was true.
    pub last_shown: Option<LifeState>,
}

pub fn play(life: &Life) -> Timeline<'_> {
    let mut timeline = Timeline {
        life,
        outbox: Outbox::default(),
        last_shown: None,
    };
    let states = life.states();
    timeline.send("CREATED", life.began_at(), &unapproved(life, &states[0]));
    timeline.last_shown = Some(states[0]);

    let mut status_before = SubscriptionStatus::Incomplete;
    for (position, state) in states.iter().enumerate() {
        let resource = subscription(&life.first_steps(position + 1));
        timeline
            .outbox
            .add_object("subscriptions", state.at, &resource);
        timeline.announce(status_before, state, resource);
        timeline.sell(state);
        status_before = state.subscription.status;
    }
    timeline
}

impl Timeline<'_> {
    fn announce(&mut self, before: SubscriptionStatus, state: &LifeState, mut resource: Value) {
        let names: &[&str] = match state.change {
            Change::Start | Change::StartTrial => &["ACTIVATED"],
            Change::Recover if before == SubscriptionStatus::Unpaid => &["ACTIVATED"],
            Change::FailRenewal | Change::FailRetry => &["PAYMENT.FAILED"],
            Change::GiveUp => &["PAYMENT.FAILED", "SUSPENDED"],
            Change::Switch(_) => &["UPDATED"],
            Change::Pause => &["SUSPENDED"],
            Change::Resume => &["RE-ACTIVATED"],
            Change::Cancel => &["CANCELLED"],
            _ => return,
        };

        self.last_shown = Some(*state);
        if state.change == Change::StartTrial {
            // The event leaves before the free cycle is counted, and none follows when it is.
            let info = &mut resource["billing_info"];
            info["next_billing_time"] = utc(state.at).into();
            info["cycle_executions"][0]["cycles_completed"] = 0.into();
            info["cycle_executions"][0]["cycles_remaining"] = 1.into();
            self.last_shown = None;
        }
        for name in names {
            self.send(name, state.at, &resource);
        }
    }

    fn sell(&mut self, state: &LifeState) {
        let (Some(Attempt::Paid), Some(invoice)) = (state.attempt, state.invoice) else {
            return;
        };
        let at = state.at;
        let sale = Sale {
            life: self.life,
            invoice,
            paid_at: at,
        };

        let outbox = &mut self.outbox;
        outbox.add_object("sales", at, &sale.as_sale());
        outbox.add_object("captures", at, &sale.as_capture());
        outbox.add_object("subscription transactions", at, &sale.as_transaction());
        outbox.add_record("transactions", &sale.id(), at, &sale.as_search_row());

        let mut event = self.event("PAYMENT.SALE.COMPLETED", at, &sale.as_sale());
        event["resource_type"] = "sale".into();
        event["summary"] = "Payment completed".into();
        self.post(at, &event);
    }

    /// Sends `BILLING.SUBSCRIPTION.` and `name`.
    fn send(&mut self, name: &str, at: i64, resource: &Value) {
        let mut event = self.event(&format!("BILLING.SUBSCRIPTION.{name}"), at, resource);
        event["resource_type"] = "subscription".into();
        event["resource_version"] = "2.0".into();
        event["summary"] = format!("Subscription {}", name.to_lowercase().replace('.', " ")).into();
        self.post(at, &event);
    }

    fn event(&self, event_type: &str, at: i64, resource: &Value) -> Value {
        let id = self.next_event_id();
        let href = format!("{LINK_ORIGIN}/v1/notifications/webhooks-events/{id}");
        json!({
            "id": id,
            "event_version": "1.0",
            "create_time": self.outbox.precise_time(at),
            "event_type": event_type,
            "resource": resource,
            "links": [
                { "href": href, "rel": "self", "method": "GET" },
                { "href": format!("{href}/resend"), "rel": "resend", "method": "POST" },
            ],
        })
    }

    fn post(&mut self, at: i64, event: &Value) {
        self.outbox.add_object("events", at, event);
        self.outbox.add_webhook(self.next_event_id(), event);
    }

    fn next_event_id(&self) -> String {
        let half = |name| self.life.id(name, self.outbox.position())[..ID_DIGITS].to_uppercase();
        format!("WH-{}-{}", half("event"), half("event's tail"))
    }
}
