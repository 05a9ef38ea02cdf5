//! Collects the facts that one payment's objects prove. The object decides, not the event's type,
//! so that two events about the same money give the same facts.
//!
//! Each kind of object has its rules in a file of its own.

mod charge;
mod checkout;
mod dispute;
mod intent;
mod refund;

pub use self::checkout::subscription_facts;
use super::amounts::read_currency;
use super::catalog::EventPurpose;
use super::objects::{ObjectKind, usable_link};
use crate::domain::Timestamp;
use crate::domain::billing::links::Link;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::{EventFacts, Fact};
use crate::domain::payment::item::Item;
use crate::domain::payment::reference::{Reference, SeenWhen};
use crate::domain::payment::same_currency;
use crate::providers::Untranslatable;
use crate::providers::json::Object;

/// The event or look-up that the objects came in.
#[derive(Clone, Copy)]
pub struct FactSource<'a> {
    pub purpose: EventPurpose,
    /// When the event was created or the look-up began, in whole seconds.
    pub at: Timestamp,
    pub received_at: Timestamp,
    /// The objects are of an API version that shows a released authorisation as a refund.
    pub reports_release_as_refund: bool,
    /// The event says that the object's money is what changed.
    pub money_just_moved: bool,
    /// The path to the merchant's own order reference.
    pub reference_from: Option<&'a str>,
}

/// Where an order reference was found. The highest rank stands, and the numbers are stored.
#[derive(Clone, Copy)]
enum ReferenceRank {
    ClientReferenceId = 0,
    CheckoutSession = 1,
    Charge = 2,
    PaymentIntent = 3,
}

/// The facts of one payment so far. Stripe's objects repeat and embed each other, so this drops
/// repeated facts and sorts the rest, which the shared `FactsBuilder` does not.
pub struct FactCollector<'a> {
    source: FactSource<'a>,
    collected: EventFacts,
    /// Stripe holds back one of the refunds that were read.
    has_held_refund: bool,
}

impl<'a> FactCollector<'a> {
    pub fn new(payment: String, source: FactSource<'a>) -> Self {
        Self {
            source,
            collected: EventFacts {
                payment,
                aliases: vec![],
                currency: None,
                at: source.at,
                facts: vec![],
                billing: vec![],
            },
            has_held_refund: false,
        }
    }

    pub fn add_object(&mut self, kind: ObjectKind, object: &Object) -> Result<(), Failure> {
        match kind {
            ObjectKind::PaymentIntent => self.add_intent(object)?,
            ObjectKind::Charge => self.add_charge(object)?,
            ObjectKind::Refund => {
                self.add_refund(object)?;
            }
            ObjectKind::Dispute => self.add_dispute(object)?,
            ObjectKind::CheckoutSession => self.add_checkout_session(object),
        }
        Ok(())
    }

    /// Adds a fact, unless it is there already.
    pub fn add(&mut self, fact: Fact) {
        if !self.collected.facts.contains(&fact) {
            self.collected.facts.push(fact);
        }
    }

    /// The facts, in the order in which the money moved. So each transfer gets its own date, and
    /// none is booked only to be reversed by the next fact.
    pub fn finish(mut self) -> EventFacts {
        self.collected.facts.sort_by_key(BookingOrder::of);

        // Stripe's times are whole seconds, so they cannot tell a capture from an edit just after.
        let reports_capture = self.source.purpose.movement() == Some(Movement::Capture);
        if reports_capture && self.collected.shows_money(Movement::Capture) {
            for reference in self.collected.references_mut() {
                reference.seen = Some(SeenWhen::AtCapture);
            }
        }
        self.collected
    }

    /// Names the payment in a failure, so that its dead letter can be found from there.
    pub fn fail(self, failure: Failure) -> Untranslatable {
        Untranslatable {
            failure,
            entity_id: Some(self.collected.payment),
        }
    }

    /// A PaymentIntent, a charge and a Checkout Session have the same two links. From API version
    /// 2025-03-31 on, only the last names its invoice.
    fn add_links(&mut self, object: &Object) {
        if let Some(id) = usable_link(object.get("customer")) {
            self.add(Fact::Link(Link::Customer(id)));
        }
        self.add_invoice_link(object);
    }

    /// For any object that has an `invoice`.
    pub fn add_invoice_link(&mut self, object: &Object) {
        if let Some(id) = usable_link(object.get("invoice")) {
            self.add(Fact::Link(Link::Invoice(id)));
        }
    }

    /// Repeated items are left to the merge, so that a long list does not cost its square here.
    fn add_item(&mut self, movement: Movement, id: String, at: Timestamp, item: Item) {
        self.collected.facts.push(Fact::Item {
            movement,
            id,
            at,
            item,
        });
    }

    /// Lets later events name the payment by this charge.
    fn add_alias(&mut self, charge_id: String) {
        let is_known = self.collected.names().any(|name| name == charge_id);
        if !is_known {
            self.collected.aliases.push(charge_id);
        }
    }

    fn add_configured_reference(&mut self, object: &Object, rank: ReferenceRank) {
        if let Some(path) = self.source.reference_from {
            self.add_reference(object, path, rank);
        }
    }

    fn add_reference(&mut self, object: &Object, path: &str, rank: ReferenceRank) {
        if let Some(text) = object.reference_at(path) {
            self.add(Fact::Reference(Reference::new(rank as u8, text)));
        }
    }

    /// Reads the currency of an object that holds or moves money, and makes it the payment's.
    /// Fails if the payment has another.
    fn adopt_currency(&mut self, object: &Object) -> Result<Currency, Failure> {
        let currency = read_currency(object)?;
        self.collected.currency = same_currency(self.collected.currency, Some(currency))?;
        Ok(currency)
    }

    /// The source's time stands in for an object that has none.
    fn created_at(&self, object: &Object) -> Timestamp {
        object.get("created").time().unwrap_or(self.source.at)
    }
}

/// A fact's place among those of one event, from first to last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum BookingOrder {
    NoAmountMoved,
    CapturedTotal,
    SingleCapture,
    RefundOrDispute { at: Timestamp },
    RefundedTotal,
}

impl BookingOrder {
    fn of(fact: &Fact) -> Self {
        match fact {
            Fact::CapturedTotal { .. } => Self::CapturedTotal,
            Fact::CapturedAtMost { .. } => Self::SingleCapture,
            Fact::Item { movement, .. } if *movement == Movement::Capture => Self::SingleCapture,
            Fact::Item { at, .. } => Self::RefundOrDispute { at: *at },
            Fact::RefundedTotal { .. } => Self::RefundedTotal,
            _ => Self::NoAmountMoved,
        }
    }
}
