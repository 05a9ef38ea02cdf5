//! Paddle's subscriptions. A transaction is both an invoice and its payment.

mod entities;
mod events;
mod transaction;
mod truth;

use crate::testkit::provider::life::{BillingAbilities, Life, Waiting};
use crate::testkit::provider::stand_ins::common::RenderedLife;
use crate::testkit::provider::stand_ins::interface::Billing;

pub struct PaddleBilling;

impl Billing for PaddleBilling {
    fn abilities(&self) -> BillingAbilities {
        BillingAbilities {
            waiting: Waiting::Never,
            gives_up: false,
            ..BillingAbilities::USUAL
        }
    }

    fn merchant_fields(&self) -> &'static [&'static str] {
        &["custom_data.*"]
    }

    fn render(&self, life: &Life) -> RenderedLife {
        events::play(life).finish(truth::of(life))
    }
}
