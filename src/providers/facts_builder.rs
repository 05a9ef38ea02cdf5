//! Builds the [`EventFacts`] of one payment while a provider's objects are read.

use chrono::{SubsecRound, TimeDelta};

use super::json::{Field, Object};
use super::translator::{Meaning, StoredEvent, Translated, Untranslatable};
use crate::domain::Timestamp;
use crate::domain::billing::facts::BillingFacts;
use crate::domain::billing::links::Link;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::money::{Currency, Money};
use crate::domain::payment::event_facts::{EventFacts, Fact, Price};
use crate::domain::payment::item::Item;
use crate::domain::payment::question::Question;
use crate::domain::payment::reference::{Reference, SeenWhen};
use crate::domain::payment::same_currency;

/// The rank of the endpoint's `reference_from`, which is above any of a provider's own fields.
const CONFIGURED_REFERENCE_RANK: u8 = u8::MAX;

/// Lets `read` add the facts of `payment`, as of the time `at`. A failure names the payment, so
/// that its dead letter can be found from there.
pub fn build_facts(
    payment: String,
    at: Timestamp,
    read: impl FnOnce(&mut FactsBuilder) -> Result<(), Failure>,
) -> Translated {
    let mut builder = FactsBuilder {
        built: EventFacts {
            payment,
            aliases: vec![],
            currency: None,
            at: at.trunc_subsecs(0),
            facts: vec![],
            billing: vec![],
        },
    };
    match read(&mut builder) {
        Ok(()) => Ok(Meaning::Facts(builder.built)),
        Err(failure) => Err(Untranslatable {
            failure,
            entity_id: Some(builder.built.payment),
        }),
    }
}

/// The failure for a status that no catalog lists. It also opens a mismatch.
pub fn unknown_status(field: Field) -> Failure {
    let status = field.text().unwrap_or_default();
    let error = field.error(format_args!("is the unknown value {status:?}"));
    Failure::Permanent(Reason::UnknownStatus, error.to_string())
}

/// The stage of an item that a look-up told of, so that a later look-up supersedes an earlier one.
pub fn lookup_stage(began_at: Timestamp) -> i64 {
    began_at.timestamp_micros()
}

/// The facts of one payment so far. A method that can fail does so on a second currency.
pub struct FactsBuilder {
    built: EventFacts,
}

impl FactsBuilder {
    pub fn add(&mut self, fact: Fact) {
        self.built.facts.push(fact);
    }

    /// Another ID by which events can name this payment.
    pub fn alias(&mut self, name: String) {
        if name != self.built.payment {
            self.built.aliases.push(name);
        }
    }

    /// What the customer is asked to pay, once it can no longer change.
    pub fn firm_price(&mut self, price: Money) {
        self.add(Fact::Price(Price {
            firm: true,
            amount: price.amount(),
            currency: price.currency(),
        }));
    }

    /// What the customer is asked to pay, while it can still change.
    pub fn provisional_price(&mut self, price: Money) {
        self.add(Fact::Price(Price {
            firm: false,
            amount: price.amount(),
            currency: price.currency(),
        }));
    }

    /// The merchant's order reference, if there is one. Of two, that of the higher rank stands.
    pub fn reference(&mut self, rank: u8, text: Option<String>) {
        if let Some(text) = text {
            self.add(Fact::Reference(Reference::new(rank, text)));
        }
    }

    /// A reference that cannot be edited, and so is the one that the capture has.
    pub fn final_reference(&mut self, rank: u8, text: String) {
        self.add(Fact::Reference(Reference {
            seen: Some(SeenWhen::AtCapture),
            ..Reference::new(rank, text)
        }));
    }

    /// The reference at the endpoint's `reference_from`, which outranks the provider's own field.
    pub fn configured_reference(&mut self, object: &Object, path: Option<&str>) {
        if let Some(path) = path {
            self.reference(CONFIGURED_REFERENCE_RANK, object.reference_at(path));
        }
    }

    /// The payment's customer, invoice or subscription, if the object names one.
    pub fn link(&mut self, kind: fn(String) -> Link, id: Option<String>) {
        if let Some(id) = id {
            self.add(Fact::Link(kind(id)));
        }
    }

    /// What the same event says of a subscription or an invoice.
    pub fn billing(&mut self, billing: BillingFacts) {
        self.built.billing.push(billing);
    }

    /// The money is held, and not captured yet.
    pub fn authorized(&mut self, money: Money) -> Result<(), Failure> {
        self.add(Fact::Authorized);
        self.in_currency(money.currency())
    }

    /// The payment's one capture, which cannot be undone.
    pub fn captured(&mut self, money: Money, at: Option<Timestamp>) -> Result<(), Failure> {
        self.add(Fact::CapturedTotal {
            amount: money.amount(),
            at: self.or_event_time(at),
        });
        self.in_currency(money.currency())
    }

    /// A capture, refund or dispute that has an ID of its own.
    pub fn item(
        &mut self,
        movement: Movement,
        id: String,
        at: Option<Timestamp>,
        currency: Currency,
        item: Item,
    ) -> Result<(), Failure> {
        let has_money = item.amount > 0;
        self.add(Fact::Item {
            movement,
            id,
            at: self.or_event_time(at),
            item,
        });

        // An item without money does not fix the payment's currency.
        if has_money {
            self.in_currency(currency)?;
        }
        Ok(())
    }

    /// Says whether a movement `stands`, where it can go either way and events have no order.
    /// `lookup_began_at` is given for a look-up, which settles all that came before it.
    pub fn unordered(
        &mut self,
        movement: Movement,
        stands: bool,
        lookup_began_at: Option<Timestamp>,
        stored: &StoredEvent,
    ) {
        // Just before the look-up, so that its own fact is among those that it settles.
        let received_at = match lookup_began_at {
            Some(began_at) => began_at - TimeDelta::microseconds(1),
            None => stored.received_at,
        };
        self.add(Fact::Unordered {
            movement,
            stands,
            received_at: received_at.trunc_subsecs(6),
        });

        if let Some(began_at) = lookup_began_at {
            self.add(Fact::OrderSettled(began_at.trunc_subsecs(6)));
        }
    }

    /// Money that may have moved. `currency` is that of the question's change, where it has one.
    pub fn question(
        &mut self,
        question: Question,
        currency: Option<Currency>,
    ) -> Result<(), Failure> {
        self.add(Fact::Question(question));
        if let Some(currency) = currency {
            self.in_currency(currency)?;
        }
        Ok(())
    }

    /// Fixes the payment's currency.
    pub fn in_currency(&mut self, currency: Currency) -> Result<(), Failure> {
        self.built.currency = same_currency(self.built.currency, Some(currency))?;
        Ok(())
    }

    /// `at` in whole seconds. The event's time stands in if it is missing.
    pub fn or_event_time(&self, at: Option<Timestamp>) -> Timestamp {
        match at {
            Some(at) => at.trunc_subsecs(0),
            None => self.built.at,
        }
    }
}
