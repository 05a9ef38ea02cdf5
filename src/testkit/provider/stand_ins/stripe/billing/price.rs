//! Writes a tier's Price, and the older Plan that says the same.

use super::writer::BillingWriter;
use crate::testkit::provider::life::Tier;
use crate::testkit::provider::stand_ins::stripe::json::Json::{self, Null};
use crate::testkit::provider::stand_ins::stripe::json::object;

/// 2025-01-01.
const CATALOG_CREATED: i64 = 1_735_689_600;

impl<'a> BillingWriter<'a> {
    pub(super) fn price(self, tier: Tier) -> Json<'a> {
        let objects = self.objects;
        object! {
            "id": objects.price_id(tier),
            "object": "price",
            "active": true,
            "billing_scheme": "per_unit",
            "created": CATALOG_CREATED,
            "currency": &objects.currency,
            "custom_unit_amount": Null,
            "livemode": false,
            "lookup_key": Null,
            "metadata": object! {},
            "nickname": tier.name(),
            "product": objects.product_id(tier),
            "recurring": object! {
                "aggregate_usage": self.until_basil(Null),
                "interval": "day",
                "interval_count": objects.life.period_days,
                "meter": Null,
                "trial_period_days": Null,
                "usage_type": "licensed",
            },
            "tax_behavior": "unspecified",
            "tiers_mode": Null,
            "transform_quantity": Null,
            "type": "recurring",
            "unit_amount": self.unit_amount(tier),
            "unit_amount_decimal": self.unit_amount(tier).to_string(),
        }
    }

    pub(super) fn plan(self, tier: Tier) -> Json<'a> {
        let objects = self.objects;
        object! {
            "id": objects.price_id(tier),
            "object": "plan",
            "active": true,
            "aggregate_usage": self.until_basil(Null),
            "amount": self.unit_amount(tier),
            "amount_decimal": self.unit_amount(tier).to_string(),
            "billing_scheme": "per_unit",
            "created": CATALOG_CREATED,
            "currency": &objects.currency,
            "interval": "day",
            "interval_count": objects.life.period_days,
            "livemode": false,
            "metadata": object! {},
            "meter": Null,
            "nickname": tier.name(),
            "product": objects.product_id(tier),
            "tiers_mode": Null,
            "transform_usage": Null,
            "trial_period_days": Null,
            "usage_type": "licensed",
        }
    }

    pub(super) fn unit_amount(self, tier: Tier) -> i64 {
        self.objects.units(self.objects.life.unit_price(tier))
    }
}
