//! The ways in which an order's money is not what the app expects. Each needs a person.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::state::{Counted, OrderPayment, OrderStatus};
use super::terms::Terms;
use crate::domain::money::Currency;

/// The `kind` of its mismatch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum DiscrepancyKind {
    Underpaid,
    Overpaid,
    PaidTwice,
    WrongCurrency,
    OtherAccount,
}

/// It is stored with its order, so its keys are part of the storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discrepancy {
    pub kind: DiscrepancyKind,
    pub expected: i64,
    pub expected_in: Currency,
    /// The money that it is about. Only money that does not count can be in several currencies.
    pub paid: BTreeMap<Currency, i64>,
    /// What has gone back of that.
    #[serde(default, skip_serializing_if = "is_zero")]
    gone_back: i64,
}

fn is_zero(amount: &i64) -> bool {
    *amount == 0
}

/// The discrepancies of an order with these terms and this status. `other_payments` carry its
/// reference too, but were made at accounts that are not its own.
pub(super) fn among(
    terms: &Terms,
    status: OrderStatus,
    own_payments: &[&OrderPayment],
    other_payments: &[&OrderPayment],
) -> Vec<Discrepancy> {
    let mut found = Vec::from_iter(wrong_amount(terms, status, own_payments));
    let in_other_currency = own_payments
        .iter()
        .filter(|one| one.currency != terms.currency);
    found.extend(uncounted(
        DiscrepancyKind::WrongCurrency,
        terms,
        in_other_currency,
    ));

    // An app that names no accounts has not chosen to leave any out. So such a payment is at an
    // account that came after the order, or has a new name. Once the order is paid, though, it
    // waits for no money, and the payment is taken for another shop's.
    if terms.accounts.named().is_none() && !status.is_paid() {
        let at_new_account = other_payments
            .iter()
            .filter(|one| !one.is_at_connected_account);
        found.extend(uncounted(
            DiscrepancyKind::OtherAccount,
            terms,
            at_new_account,
        ));
    }
    found
}

/// What is wrong with the money that counts.
fn wrong_amount(
    terms: &Terms,
    status: OrderStatus,
    own_payments: &[&OrderPayment],
) -> Option<Discrepancy> {
    let counted = Counted::among(terms, own_payments);
    let (kind, paid) = match status {
        OrderStatus::Underpaid => (DiscrepancyKind::Underpaid, counted.captured),
        OrderStatus::Overpaid if is_paid_twice(terms, own_payments) => {
            (DiscrepancyKind::PaidTwice, counted.held)
        }
        OrderStatus::Overpaid => (DiscrepancyKind::Overpaid, counted.held),
        OrderStatus::Open | OrderStatus::Paid | OrderStatus::Refunded => return None,
    };
    Some(Discrepancy {
        gone_back: paid - counted.held,
        ..Discrepancy::new(kind, terms, BTreeMap::from([(terms.currency, paid)]))
    })
}

/// Whether more than one payment would pay the order alone.
fn is_paid_twice(terms: &Terms, own_payments: &[&OrderPayment]) -> bool {
    let whole_payments = own_payments
        .iter()
        .filter(|payment| payment.counts_for(terms) && payment.amounts.captured >= terms.amount);
    whole_payments.count() > 1
}

/// The discrepancy of payments that do not count, if they still hold any money.
fn uncounted<'a>(
    kind: DiscrepancyKind,
    terms: &Terms,
    payments: impl Iterator<Item = &'a &'a OrderPayment>,
) -> Option<Discrepancy> {
    let mut by_currency: BTreeMap<Currency, i64> = BTreeMap::new();
    for payment in payments.filter(|payment| payment.amounts.held() > 0) {
        let held = by_currency.entry(payment.currency).or_default();
        *held = held.saturating_add(payment.amounts.held());
    }

    if by_currency.is_empty() {
        return None;
    }
    Some(Discrepancy::new(kind, terms, by_currency))
}

impl Discrepancy {
    fn new(kind: DiscrepancyKind, terms: &Terms, paid: BTreeMap<Currency, i64>) -> Self {
        Self {
            kind,
            expected: terms.amount,
            expected_in: terms.currency,
            paid,
            gone_back: 0,
        }
    }

    /// What is missing or too much, under that name. Money that does not count has no such figure.
    pub fn difference(&self) -> Option<(&'static str, i64)> {
        let paid = self.paid.get(&self.expected_in)?;
        match self.kind {
            DiscrepancyKind::Underpaid => Some(("missing", self.expected - paid)),
            DiscrepancyKind::Overpaid | DiscrepancyKind::PaidTwice => {
                Some(("excess", paid - self.expected))
            }
            DiscrepancyKind::WrongCurrency | DiscrepancyKind::OtherAccount => None,
        }
    }

    /// What a person has to do about it.
    pub fn remedy(&self) -> String {
        let (_, difference) = self.difference().unwrap_or_default();
        let difference = self.expected_in.pretty(difference);
        let held: Vec<String> = self
            .paid
            .iter()
            .map(|(currency, paid)| currency.pretty(paid - self.gone_back))
            .collect();
        let held = held.join(" and ");

        match self.kind {
            DiscrepancyKind::Underpaid => {
                format!("Do not ship. Ask for the missing {difference}, or refund the {held}")
            }
            DiscrepancyKind::Overpaid => format!("Refund the {difference} that were too much"),
            DiscrepancyKind::PaidTwice => {
                format!("It was paid more than once. Ship it once, and refund {difference}")
            }
            DiscrepancyKind::WrongCurrency => {
                let currency = self.expected_in;
                format!("Only {currency} pays this order. Refund the {held}")
            }
            DiscrepancyKind::OtherAccount => format!(
                "The {held} were paid at an account that is newer than the order. If they are for \
                 it, register it again and name that account"
            ),
        }
    }
}
