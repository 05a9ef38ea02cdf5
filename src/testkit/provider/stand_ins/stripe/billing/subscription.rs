//! Writes a Subscription.

use super::objects::status_word;
use super::writer::{BillingWriter, empty_list, whole_list};
use crate::testkit::provider::life::{Invoice, Subscription};
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::object;

impl<'a> BillingWriter<'a> {
    pub(super) fn subscription(self, subscription: &Subscription, latest: &Invoice) -> Json<'a> {
        let objects = self.objects;
        let life = &objects.life;
        let period = subscription.period;
        let trial = subscription.trial;
        let items_url = format!(
            "/v1/subscription_items?subscription={}",
            objects.subscription_id
        );
        // Half of the merchants schedule a cancellation by its date alone.
        let sets_flag = life.seed.is_multiple_of(2);
        let cancel_reason = subscription
            .cancel_requested_at
            .map(|_| "cancellation_requested");

        object! {
            "id": &objects.subscription_id,
            "object": "subscription",
            "application": Null,
            "application_fee_percent": Null,
            "automatic_tax": object! { "disabled_reason": Null, "enabled": false, "liability": Null },
            "billing_cycle_anchor": trial.map_or(life.began_at(), |trial| trial.end),
            "billing_cycle_anchor_config": Null,
            "billing_thresholds": Null,
            "cancel_at": subscription.cancel_at,
            "cancel_at_period_end": sets_flag && subscription.cancel_at.is_some(),
            "canceled_at": subscription.cancel_requested_at,
            "cancellation_details": object! {
                "comment": Null,
                "feedback": Null,
                "reason": cancel_reason,
            },
            "collection_method": "charge_automatically",
            "created": life.began_at(),
            "currency": &objects.currency,
            "current_period_end": self.until_basil(period.map(|period| period.end)),
            "current_period_start": self.until_basil(period.map(|period| period.start)),
            "customer": &objects.customer.id,
            "days_until_due": Null,
            "default_payment_method": Null,
            "default_source": Null,
            "default_tax_rates": empty_list(),
            "description": self.description(),
            "discount": self.until_basil(Null),
            "discounts": empty_list(),
            "ended_at": subscription.ended_at,
            "invoice_settings": object! {
                "account_tax_ids": Null,
                "issuer": object! { "type": "self" },
            },
            "items": whole_list(vec![self.item(subscription)], items_url),
            "latest_invoice": objects.invoice_id(latest),
            "livemode": false,
            "metadata": self.metadata(),
            "next_pending_invoice_item_invoice": Null,
            "on_behalf_of": Null,
            "pause_collection": subscription.is_collection_held.then(|| object! {
                "behavior": "void",
                "resumes_at": Null,
            }),
            "payment_settings": object! {
                "payment_method_options": Null,
                "payment_method_types": Null,
                "save_default_payment_method": "off",
            },
            "pending_invoice_item_interval": Null,
            "pending_setup_intent": Null,
            "pending_update": Null,
            "plan": self.plan(subscription.item.tier),
            "quantity": subscription.item.quantity,
            "schedule": Null,
            "start_date": life.began_at(),
            "status": status_word(subscription.status),
            "test_clock": Null,
            "transfer_data": Null,
            "trial_end": trial.map(|trial| trial.end),
            "trial_settings": object! {
                "end_behavior": object! { "missing_payment_method": "pause" },
            },
            "trial_start": trial.map(|trial| trial.start),
        }
    }

    fn item(self, subscription: &Subscription) -> Json<'a> {
        let objects = self.objects;
        let period = subscription.period;
        object! {
            "id": objects.ids().object("si"),
            "object": "subscription_item",
            "billing_thresholds": Null,
            "created": objects.life.began_at(),
            "current_period_end": self.since_basil(period.map(|period| period.end)),
            "current_period_start": self.since_basil(period.map(|period| period.start)),
            "discounts": empty_list(),
            "metadata": object! {},
            "plan": self.plan(subscription.item.tier),
            "price": self.price(subscription.item.tier),
            "quantity": subscription.item.quantity,
            "subscription": &objects.subscription_id,
            "tax_rates": empty_list(),
        }
    }

    fn description(self) -> Option<&'a String> {
        let life = &self.objects.life;
        (life.reference_path() == Some("description")).then_some(&life.reference)
    }
}
