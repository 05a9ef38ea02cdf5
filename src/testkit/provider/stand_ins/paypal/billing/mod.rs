//! PayPal's subscriptions. There are no invoices: each period is a sale in the v1 form, and a
//! renewal sends nothing but that sale.

mod events;
mod sale;
mod subscription;
mod truth;

use crate::testkit::provider::life::{BillingAbilities, Life};
use crate::testkit::provider::stand_ins::common::RenderedLife;
use crate::testkit::provider::stand_ins::interface::Billing;

pub struct PayPalBilling;

impl Billing for PayPalBilling {
    fn abilities(&self) -> BillingAbilities {
        BillingAbilities {
            prorates: false,
            schedules_cancels: false,
            withdraws_cancels: false,
            ..BillingAbilities::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["custom_id", "custom_id.*"]
    }

    fn render(&self, life: &Life) -> RenderedLife {
        let played = events::play(life);
        let truth = truth::of(life, played.last_shown.as_ref());
        played.outbox.finish(truth)
    }
}
