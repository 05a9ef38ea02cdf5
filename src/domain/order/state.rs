//! From an order's terms and payments to its amounts and its status. Amounts are in minor units.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::terms::Terms;
use crate::domain::account::Account;
use crate::domain::money::Currency;
use crate::domain::payment::state::Amounts;
use crate::domain::words::UnknownWord;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum OrderStatus {
    #[default]
    Open,
    Underpaid,
    Paid,
    Overpaid,
    Refunded,
}

impl OrderStatus {
    pub fn is_paid(self) -> bool {
        matches!(self, Self::Paid | Self::Overpaid)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct OrderState {
    pub status: OrderStatus,
    /// The sums over its payments in its currency, also those that no longer count.
    #[serde(flatten)]
    pub amounts: Amounts,
}

/// A payment that carries an order's reference in its mode.
#[derive(Clone, Debug)]
pub struct OrderPayment {
    pub account: Account,
    /// That account is a seller's, which is connected to the app's own.
    pub is_at_connected_account: bool,
    pub currency: Currency,
    pub amounts: Amounts,
    /// Its sale was booked without a message.
    pub is_history: bool,
}

/// Whether a payment counts for the order whose reference it carries, or else why not.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Counts,
    OtherAccount,
    NothingCaptured,
    OtherCurrency,
    /// All of it was refunded, or lost to disputes.
    GoneBack,
}

impl OrderPayment {
    pub fn is_at_account_of(&self, terms: &Terms) -> bool {
        terms
            .accounts
            .include(&self.account, self.is_at_connected_account)
    }

    pub fn standing(&self, terms: &Terms) -> Standing {
        if !self.is_at_account_of(terms) {
            Standing::OtherAccount
        } else if self.amounts.captured == 0 {
            Standing::NothingCaptured
        } else if self.currency != terms.currency {
            Standing::OtherCurrency
        } else if self.amounts.held() == 0 {
            Standing::GoneBack
        } else {
            Standing::Counts
        }
    }

    pub fn counts_for(&self, terms: &Terms) -> bool {
        self.standing(terms) == Standing::Counts
    }
}

/// What the payments that count add up to.
pub(super) struct Counted {
    pub captured: i64,
    pub held: i64,
}

impl Counted {
    pub fn among(terms: &Terms, own_payments: &[&OrderPayment]) -> Self {
        let counting = || own_payments.iter().filter(|one| one.counts_for(terms));
        Self {
            captured: sum(counting().map(|payment| payment.amounts.captured)),
            held: sum(counting().map(|payment| payment.amounts.held())),
        }
    }
}

pub(super) fn sum(amounts: impl Iterator<Item = i64>) -> i64 {
    amounts.fold(0, i64::saturating_add)
}

/// The state of an order with these terms, and these payments of its own.
pub(super) fn of(terms: &Terms, own_payments: &[&OrderPayment]) -> OrderState {
    let in_currency = || {
        own_payments
            .iter()
            .filter(|payment| payment.currency == terms.currency)
    };
    let amounts = Amounts {
        captured: sum(in_currency().map(|payment| payment.amounts.captured)),
        refunded: sum(in_currency().map(|payment| payment.amounts.refunded)),
        disputed: sum(in_currency().map(|payment| payment.amounts.disputed)),
    };

    let counted = Counted::among(terms, own_payments);
    let status = status(terms.amount, amounts.captured, &counted);
    OrderState { status, amounts }
}

/// The first rule that fits decides.
///
/// An order of 1000 is paid with 600 and 400. A refund of 100 leaves it paid, since both payments
/// still count. A refund of the whole 400 leaves it underpaid, since only the 600 do.
fn status(expected: i64, ever_captured: i64, counted: &Counted) -> OrderStatus {
    if ever_captured == 0 {
        OrderStatus::Open
    } else if counted.captured == 0 {
        OrderStatus::Refunded
    } else if counted.captured < expected {
        OrderStatus::Underpaid
    } else if counted.held > expected {
        OrderStatus::Overpaid
    } else {
        OrderStatus::Paid
    }
}
