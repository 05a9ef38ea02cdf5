//! Square's subscriptions. Only an order joins a payment to its invoice, a declined renewal leaves
//! the subscription active, and periods are plain dates.

mod events;
mod objects;
mod truth;

use crate::testkit::provider::life::{BillingAbilities, Life, Pausing};
use crate::testkit::provider::stand_ins::common::RenderedLife;
use crate::testkit::provider::stand_ins::interface::Billing;

pub struct SquareBilling;

impl Billing for SquareBilling {
    fn abilities(&self) -> BillingAbilities {
        BillingAbilities {
            trials: false,
            switches_items: false,
            prorates: false,
            pausing: Pausing::AtPeriodEnd,
            cancels_at_once: false,
            ..BillingAbilities::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &[]
    }

    fn render(&self, life: &Life) -> RenderedLife {
        events::play(life).finish(truth::of(life))
    }
}
