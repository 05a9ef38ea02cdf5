//! Razorpay's subscriptions. Each attempt is a payment of its own. No event tells of a new or an
//! expired subscription, of an unpaid invoice, or of a scheduled cancellation.

mod entities;
mod events;
mod truth;

use crate::testkit::provider::life::{BillingAbilities, Life};
use crate::testkit::provider::stand_ins::common::RenderedLife;
use crate::testkit::provider::stand_ins::interface::Billing;

pub struct RazorpayBilling;

impl Billing for RazorpayBilling {
    fn abilities(&self) -> BillingAbilities {
        BillingAbilities {
            expires: true,
            withdraws_cancels: false,
            ..BillingAbilities::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["notes.*"]
    }

    fn render(&self, life: &Life) -> RenderedLife {
        events::play(life).finish(truth::of(life))
    }
}
