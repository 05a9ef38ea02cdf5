//! The ways in which an order's money is not what the app expects. Each needs a person.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantArray};

use super::state::{self, Counted, OrderPayment, OrderStatus};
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
}

/// It is stored with its order, so its keys are part of the storage format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Discrepancy {
    pub kind: DiscrepancyKind,
    pub expected: i64,
    pub expected_in: Currency,
    /// The money that it is about. Only a wrong currency can have more than one entry.
    pub paid: BTreeMap<Currency, i64>,
}

/// The discrepancies of an order with these terms, and these payments of its own.
pub(super) fn among(terms: &Terms, own_payments: &[&OrderPayment]) -> Vec<Discrepancy> {
    let discrepancy = |kind, paid| Discrepancy {
        kind,
        expected: terms.amount,
        expected_in: terms.currency,
        paid,
    };

    let mut found = Vec::new();
    if let Some((kind, paid)) = wrong_amount(terms, own_payments) {
        found.push(discrepancy(kind, BTreeMap::from([(terms.currency, paid)])));
    }
    let foreign_money = held_in_other_currencies(terms, own_payments);
    if !foreign_money.is_empty() {
        found.push(discrepancy(DiscrepancyKind::WrongCurrency, foreign_money));
    }
    found
}

/// What is wrong with the money in the order's own currency, and how much of it there is.
fn wrong_amount(terms: &Terms, own_payments: &[&OrderPayment]) -> Option<(DiscrepancyKind, i64)> {
    let counted = Counted::among(terms, own_payments);
    match state::of(terms, own_payments).status {
        OrderStatus::Underpaid => Some((DiscrepancyKind::Underpaid, counted.captured)),
        OrderStatus::Overpaid if is_paid_twice(terms, own_payments) => {
            Some((DiscrepancyKind::PaidTwice, counted.held))
        }
        OrderStatus::Overpaid => Some((DiscrepancyKind::Overpaid, counted.held)),
        OrderStatus::Open | OrderStatus::Paid | OrderStatus::Refunded => None,
    }
}

/// Whether more than one payment would pay the order alone.
fn is_paid_twice(terms: &Terms, own_payments: &[&OrderPayment]) -> bool {
    let whole_payments = own_payments
        .iter()
        .filter(|payment| payment.counts_for(terms) && payment.amounts.captured >= terms.amount);
    whole_payments.count() > 1
}

fn held_in_other_currencies(
    terms: &Terms,
    own_payments: &[&OrderPayment],
) -> BTreeMap<Currency, i64> {
    let mut by_currency: BTreeMap<Currency, i64> = BTreeMap::new();
    for payment in own_payments {
        if payment.currency != terms.currency && payment.held() > 0 {
            let held = by_currency.entry(payment.currency).or_default();
            *held = held.saturating_add(payment.held());
        }
    }
    by_currency
}

impl Discrepancy {
    /// What is missing or too much, under that name. Money in another currency has no such figure.
    pub fn difference(&self) -> Option<(&'static str, i64)> {
        let paid = self.paid.get(&self.expected_in)?;
        let name = if *paid < self.expected {
            "missing"
        } else {
            "excess"
        };
        Some((name, (paid - self.expected).abs()))
    }

    /// What a person has to do about it.
    pub fn remedy(&self) -> String {
        let (_, difference) = self.difference().unwrap_or_default();
        let difference = self.expected_in.pretty(difference);
        let paid: Vec<String> = self
            .paid
            .iter()
            .map(|(currency, amount)| currency.pretty(*amount))
            .collect();
        let paid = paid.join(" and ");

        match self.kind {
            DiscrepancyKind::Underpaid => {
                format!("Do not ship. Ask for the missing {difference}, or refund the {paid}")
            }
            DiscrepancyKind::Overpaid => format!("Refund the {difference} that were too much"),
            DiscrepancyKind::PaidTwice => {
                format!("It was paid more than once. Ship it once, and refund {difference}")
            }
            DiscrepancyKind::WrongCurrency => format!(
                "Only {} pays this order. Refund the {paid}",
                self.expected_in
            ),
        }
    }
}
