//! Collects what a provider's objects prove about one payment.

use chrono::SubsecRound;

use super::json::{Field, Object};
use super::{Meaning, StoredEvent, Translated, Untranslatable};
use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::domain::ledger::Movement;
use crate::domain::money::Currency;
use crate::domain::payment::event_facts::{EventFacts, Fact, Price};
use crate::domain::payment::item::Item;
use crate::domain::payment::question::Question;
use crate::domain::payment::reference::{Reference, Seen};
use crate::domain::payment::same_currency;

pub type Gathered = Result<(), Failure>;

/// An amount in minor units.
pub type Money = (i64, Currency);

pub struct Gather(EventFacts);

/// A failure names the payment, so that its dead letter can be found from there.
pub fn gather(
    payment: String,
    at: Timestamp,
    read: impl FnOnce(&mut Gather) -> Gathered,
) -> Translated {
    let mut facts = Gather(EventFacts {
        payment,
        aliases: vec![],
        currency: None,
        at: at.trunc_subsecs(0),
        facts: vec![],
    });
    match read(&mut facts) {
        Ok(()) => Ok(Meaning::Facts(facts.0)),
        Err(failure) => Err(Untranslatable {
            failure,
            payment: Some(facts.0.payment),
        }),
    }
}

pub fn unknown_status(field: Field) -> Failure {
    let status = field.text().unwrap_or_default();
    Failure::Permanent(
        Reason::UnknownStatus,
        field
            .error(format_args!("is the unknown value {status:?}"))
            .to_string(),
    )
}

/// The stage of an item that a look-up told of, so that a later look-up supersedes an earlier one.
pub fn looked_up(began_at: Timestamp) -> i64 {
    began_at.timestamp_micros()
}

impl Gather {
    pub fn add(&mut self, fact: Fact) {
        self.0.facts.push(fact);
    }

    pub fn alias(&mut self, name: String) {
        self.0
            .aliases
            .extend((name != self.0.payment).then_some(name));
    }

    /// What the customer is asked to pay. It is `firm` once it can no longer change.
    pub fn price(&mut self, (amount, currency): Money, firm: bool) {
        self.add(Fact::Price(Price {
            firm,
            amount,
            currency,
        }));
    }

    /// Of two references, that of the higher rank stands.
    pub fn reference(&mut self, rank: u8, text: Option<String>) {
        self.0
            .facts
            .extend(text.map(|text| Fact::Reference(Reference::new(rank, text))));
    }

    /// A reference that cannot be edited, and so is the one that the capture has.
    pub fn final_reference(&mut self, rank: u8, text: String) {
        self.add(Fact::Reference(Reference {
            seen: Some(Seen::AtCapture),
            ..Reference::new(rank, text)
        }));
    }

    /// The endpoint's `reference_from`, which outranks the provider's own field.
    pub fn configured_reference(&mut self, object: &Object, path: Option<&str>) {
        self.reference(u8::MAX, path.and_then(|path| object.reference_at(path)));
    }

    pub fn authorized(&mut self, money: Money) -> Gathered {
        self.add(Fact::Authorized);
        self.in_currency(money.1)
    }

    /// The payment's one capture, which cannot be undone.
    pub fn captured(&mut self, money: Money, at: Option<Timestamp>) -> Gathered {
        self.add(Fact::CapturedTotal {
            amount: money.0,
            at: self.or_now(at),
        });
        self.in_currency(money.1)
    }

    pub fn item(
        &mut self,
        movement: Movement,
        id: String,
        at: Option<Timestamp>,
        currency: Currency,
        item: Item,
    ) -> Gathered {
        // An item without money does not fix the payment's currency.
        let has_money = item.amount > 0;
        self.add(Fact::Item {
            movement,
            id,
            at: self.or_now(at),
            item,
        });
        if has_money {
            self.in_currency(currency)
        } else {
            Ok(())
        }
    }

    /// Says whether a movement that can go either way stood. A look-up, which `began_at` some time, settles
    /// what came before it.
    pub fn unordered(
        &mut self,
        movement: Movement,
        stands: bool,
        began_at: Option<Timestamp>,
        stored: &StoredEvent,
    ) {
        let received_at = began_at.map_or(stored.received_at, |at| {
            at - chrono::Duration::microseconds(1)
        });
        self.add(Fact::Unordered {
            movement,
            stands,
            received_at: received_at.trunc_subsecs(6),
        });
        self.0
            .facts
            .extend(began_at.map(|at| Fact::OrderSettled(at.trunc_subsecs(6))));
    }

    /// `currency` is that of the question's change, where it has one.
    pub fn question(&mut self, question: Question, currency: Option<Currency>) -> Gathered {
        self.add(Fact::Question(question));
        currency.map_or(Ok(()), |currency| self.in_currency(currency))
    }

    pub fn in_currency(&mut self, currency: Currency) -> Gathered {
        self.0.currency = same_currency(self.0.currency, Some(currency))?;
        Ok(())
    }

    /// The event's time stands in for one that is missing.
    pub fn or_now(&self, at: Option<Timestamp>) -> Timestamp {
        at.map_or(self.0.at, |at| at.trunc_subsecs(0))
    }
}
