//! What Stripe holds about one subscription, and the IDs of its objects.

use crate::testkit::provider::life::{
    Invoice, InvoiceStatus, Life, Subscription, SubscriptionStatus, Tier,
};
use crate::testkit::provider::stand_ins::stripe::customer::Customer;
use crate::testkit::provider::stand_ins::stripe::ids::{Ids, catalog_id, invoice_id};
use crate::testkit::provider::stand_ins::stripe::objects::in_units_of;
use crate::testkit::provider::stand_ins::stripe::version::ApiVersion;
use crate::testkit::provider::story::ReferencePlace;

/// One of a subscription's objects, as it stands at one time.
#[derive(Clone, Copy, PartialEq)]
pub enum Snapshot {
    Subscription {
        subscription: Subscription,
        /// The position of the latest invoice.
        latest_invoice: usize,
    },
    Invoice(Invoice),
    /// The preview of a renewal, which is no invoice yet.
    Upcoming(Invoice),
    /// What joins an invoice to its PaymentIntent.
    InvoicePayment(Invoice),
    CheckoutSession,
}

/// What does not change over a life.
pub struct LifeObjects {
    pub life: Life,
    /// The version in which the merchant gets its events.
    pub version: ApiVersion,
    pub subscription_id: String,
    pub customer: Customer,
    pub currency: String,
    /// As they stand in the end.
    pub invoices: Vec<Invoice>,
}

impl LifeObjects {
    pub fn new(life: &Life, version: ApiVersion) -> Self {
        Self {
            life: life.clone(),
            version,
            subscription_id: own_ids(life).object("sub"),
            customer: Customer::subscriber(life.customer_seed),
            currency: life.currency.to_lowercase(),
            invoices: life.invoices(),
        }
    }

    pub fn ids(&self) -> Ids {
        own_ids(&self.life)
    }

    pub fn session_id(&self) -> String {
        self.ids().object("cs_test")
    }

    pub fn invoice_id(&self, invoice: &Invoice) -> String {
        invoice_id(self.life.seed, invoice.serial(), invoice.period.start)
    }

    /// The ID of the invoice's PaymentIntent with `pi`, and of its invoice payment with `inpay`.
    pub fn payment_id(&self, invoice: &Invoice, prefix: &str) -> String {
        self.payment_ids(invoice).object(prefix)
    }

    /// `None` before the first attempt.
    pub fn latest_charge_id(&self, invoice: &Invoice) -> Option<String> {
        let mut ids = self.payment_ids(invoice);
        for _ in 0..invoice.attempts {
            ids.next_step();
        }
        (invoice.attempts > 0).then(|| ids.object("ch"))
    }

    /// The same as those of the payment's own story, whose PaymentIntent is made a second early.
    fn payment_ids(&self, invoice: &Invoice) -> Ids {
        Ids::of(self.life.seed, invoice.serial(), invoice.issued_at - 1)
    }

    pub fn price_id(&self, tier: Tier) -> String {
        catalog_id("price", &self.life.price_key(tier))
    }

    pub fn product_id(&self, tier: Tier) -> String {
        catalog_id("prod", tier.name())
    }

    pub fn units(&self, iso_minor_units: i64) -> i64 {
        in_units_of(self.life.currency, iso_minor_units)
    }

    /// Whether the customer got through Checkout, which takes a first payment or a trial.
    pub fn has_completed_checkout(&self) -> bool {
        let uses_checkout = matches!(
            self.life.reference_place,
            ReferencePlace::Usual | ReferencePlace::OwnField
        );
        uses_checkout && self.invoices[0].is_paid()
    }
}

fn own_ids(life: &Life) -> Ids {
    Ids::of(life.seed, 0, life.began_at())
}

pub fn status_word(status: SubscriptionStatus) -> &'static str {
    match status {
        SubscriptionStatus::Expired => "incomplete_expired",
        other => other.as_str(),
    }
}

/// The status of an invoice's Invoice Payment.
pub fn payment_status_word(invoice: &Invoice) -> &'static str {
    match invoice.status {
        InvoiceStatus::Paid => "paid",
        InvoiceStatus::Void => "canceled",
        _ => "open",
    }
}
