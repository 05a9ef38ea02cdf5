//! What Stripe holds about one payment. Amounts are in Stripe's units.

use super::customer::Customer;
use super::ids::{Ids, invoice_id};
use super::version::ApiVersion;
use crate::testkit::provider::story::{Action, ReferencePlace, Settled, Story};

pub const DISPUTE_FEE: i64 = 1500;

/// Points at one of a payment's objects.
#[derive(Clone, Copy)]
pub enum ObjectRef {
    Intent,
    Charge(usize),
    Refund(usize),
    Dispute(usize),
    /// What a connected account sees of a sale that is transferred to it.
    TransferCharge,
    CheckoutSession,
}

/// An event to send, and the object that it shows.
#[derive(Clone, Copy)]
pub struct Change {
    pub event_type: &'static str,
    pub object: ObjectRef,
}

impl ObjectRef {
    pub fn event(self, event_type: &'static str) -> Change {
        Change {
            event_type,
            object: self,
        }
    }
}

/// All objects of one payment, at one point of its story.
pub struct PaymentObjects<'a> {
    pub story: &'a Story,
    /// The version of the merchant's requests, which decides whether a release makes a Refund.
    pub version: ApiVersion,
    pub ids: Ids,
    /// The time of the latest step.
    pub now: i64,
    /// The connected account that took the payment, if one did.
    pub account: Option<String>,
    pub currency: String,
    pub customer: Customer,
    pub intent: Intent,
    /// One for each attempt. Only the last can have succeeded, so refunds and disputes are its own.
    pub charges: Vec<Charge>,
    pub refunds: Vec<Refund>,
    pub disputes: Vec<Dispute>,
}

pub struct Intent {
    pub id: String,
    pub created: i64,
    pub status: &'static str,
    pub amount: i64,
    pub capturable: i64,
    pub received: i64,
    pub manual_capture: bool,
    pub multicapture: bool,
    pub canceled_at: Option<i64>,
}

pub struct Charge {
    pub id: String,
    pub created: i64,
    pub status: &'static str,
    pub payment_method: String,
    pub bank_debit: bool,
    pub captured: bool,
    pub amount_captured: i64,
    pub captured_at: i64,
    pub amount_refunded: i64,
    pub balance_transaction: Option<String>,
}

pub struct Refund {
    pub id: String,
    pub created: i64,
    pub amount: i64,
    /// `None` for a released hold, which moves no money.
    pub balance_transaction: Option<String>,
    /// What brought the money back, once the refund has failed.
    pub failure: Option<BalanceTransaction>,
    /// The balance does not cover the refund yet, so its balance transaction is still to come.
    pub is_held: bool,
}

pub struct Dispute {
    pub id: String,
    pub created: i64,
    pub status: &'static str,
    pub amount: i64,
    pub balance_transactions: Vec<BalanceTransaction>,
}

pub struct BalanceTransaction {
    pub id: String,
    pub created: i64,
    /// Negative if the money leaves the balance.
    pub amount: i64,
    /// What it comes to in the balance, if that was simulated.
    pub settled: Option<Settled>,
}

impl<'a> PaymentObjects<'a> {
    /// The payment a second before its first step, when there is only its PaymentIntent.
    pub fn new(story: &'a Story, version: ApiVersion) -> Self {
        let now = story.began_at() - 1;
        let ids = Ids::new(story, now);
        let account = story
            .sub_account
            .map(|number| ids.connected_account(number));
        let intent = Intent {
            id: ids.object("pi"),
            created: now,
            status: "requires_payment_method",
            amount: in_stripe_units(story, story.amount),
            capturable: 0,
            received: 0,
            manual_capture: story.has_action(|action| action == Action::Authorize),
            multicapture: story.has_action(|action| matches!(action, Action::CapturePart(_))),
            canceled_at: None,
        };
        Self {
            story,
            version,
            ids,
            now,
            account,
            currency: story.currency.to_lowercase(),
            customer: Customer::of(story),
            intent,
            charges: Vec::new(),
            refunds: Vec::new(),
            disputes: Vec::new(),
        }
    }

    /// Stripe's only field for an order ID is a Checkout Session's `client_reference_id`.
    pub fn uses_checkout(&self) -> bool {
        self.story.reference_place == ReferencePlace::OwnField
            || self.story.reference_path() == Some("client_reference_id")
    }

    /// The position of the step that ends the customer's visit to Checkout: the first attempt that
    /// is not declined, or else the last step.
    pub fn end_of_checkout(&self) -> usize {
        let steps = &self.story.steps;
        let first_success = steps.iter().position(|step| step.action != Action::Decline);
        first_success.unwrap_or(steps.len() - 1)
    }

    pub fn has_checkout_expired(&self) -> bool {
        let last_action = self.story.steps[self.end_of_checkout()].action;
        matches!(last_action, Action::Decline | Action::Void)
    }

    /// The invoice that the payment is for, if it is for one.
    pub fn invoice_id(&self) -> Option<String> {
        let story = self.story;
        let billed = story.billed?;
        Some(invoice_id(story.seed, story.serial, billed.invoiced_at))
    }

    pub fn last_charge(&self) -> ObjectRef {
        ObjectRef::Charge(self.charges.len() - 1)
    }

    /// The ID of the balance transaction by which a refund left the balance. The released rest of
    /// a partial capture is taken back from the balance too, but a void never reached it.
    pub fn balance_transaction_of(&self, refund: &Refund) -> Option<String> {
        match &refund.balance_transaction {
            Some(id) => Some(id.clone()),
            None if self.intent.received > 0 => Some(refund.id.replacen("re", "txn", 1)),
            None => None,
        }
    }
}

impl Refund {
    pub fn is_release(&self) -> bool {
        self.balance_transaction.is_none()
    }
}

/// Stripe departs from ISO 4217: 500 ISK is 50000 to it, and 500.00 MGA is 500.
pub fn in_stripe_units(story: &Story, iso_minor_units: i64) -> i64 {
    in_units_of(story.currency, iso_minor_units)
}

pub fn in_units_of(currency: &str, iso_minor_units: i64) -> i64 {
    match currency {
        "ISK" | "UGX" => iso_minor_units * 100,
        "MGA" => iso_minor_units / 100,
        _ => iso_minor_units,
    }
}
