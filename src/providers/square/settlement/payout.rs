//! A Square payout, and the lines that follow from it alone.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::{Members, Payout, PayoutStatus};
use crate::providers::catalog::Catalog;
use crate::providers::catalog::Handling::Book;
use crate::providers::json::{Field, Object};
use crate::providers::lines::{money_of, own_lines, signed_money};

/// The fields that are read. The ID of the card or bank account is not among them.
pub const PAYOUT_FIELDS: &[&str] = &[
    "id",
    "status",
    "type",
    "amount_money",
    "payout_fee",
    "created_at",
    "updated_at",
    "arrival_date",
    "end_to_end_id",
    "destination.type",
];

const STATUSES: Catalog<PayoutStatus> = Catalog(&[
    (&["SENT"], Book(PayoutStatus::Pending)),
    (&["PAID"], Book(PayoutStatus::Paid)),
    (&["FAILED"], Book(PayoutStatus::Failed)),
]);

/// A simple payout has no entries, and is itself an entry of a later batch.
const TYPES: Catalog<Members> = Catalog(&[
    (&["BATCH"], Book(Members::Listed)),
    (&["SIMPLE"], Book(Members::None)),
]);

/// Whether a destination has a bank statement. A debit card's account has one.
const DESTINATIONS: Catalog<bool> = Catalog(&[
    (&["BANK_ACCOUNT", "CARD"], Book(true)),
    (&["SQUARE_BALANCE", "SQUARE_STORED_BALANCE"], Book(false)),
]);

/// Whether a `payout_fee` of this type is a tax.
const FEE_TYPES: Catalog<bool> = Catalog(&[
    (&["TRANSFER_FEE"], Book(false)),
    (&["TAX_ON_TRANSFER_FEE"], Book(true)),
]);

pub struct SquarePayout {
    pub payout: Payout,
    /// For one that has failed, this is when it did.
    pub updated_at: Timestamp,
    /// What the transfer has cost, beside its amount.
    pub fee_line: Option<Line>,
}

impl SquarePayout {
    pub fn read(object: &Object) -> Result<Self, Failure> {
        let money = read_money(object.get("amount_money"))?;
        let created_at = object.get("created_at").exact_time()?;
        let arrival_date = object.get("arrival_date").optional(read_date)?;
        let destination = object.get("destination").optional(Field::object)?;
        let goes_to_bank = match destination {
            Some(destination) => DESTINATIONS.status(destination.get("type"))?,
            None => true,
        };

        let payout = Payout {
            payout_id: object.get("id").id()?,
            status: STATUSES.status(object.get("status"))?,
            currency: money.currency(),
            amount: money.amount(),
            created_at,
            arrival_date: arrival_date.unwrap_or(created_at.date_naive()),
            bank_references: BTreeSet::from_iter(object.get("end_to_end_id").link()),
            members: TYPES.status(object.get("type"))?,
            goes_to_bank,
        };
        Ok(Self {
            updated_at: object.get("updated_at").time().unwrap_or(created_at),
            fee_line: read_fee_line(object.get("payout_fee"), &payout)?,
            payout,
        })
    }

    pub fn add_to(self, facts: &mut SettlementFacts) {
        facts.lines.extend(own_lines(&self.payout, self.updated_at));
        facts.lines.extend(self.fee_line);
        facts.payouts.push(self.payout);
    }
}

/// An entry can tell of a payout's fee too. It gets this same ID, so that the fee counts once.
pub fn id_of_fee_line(payout_id: &str) -> String {
    format!("{payout_id}:fee")
}

fn read_fee_line(list: Field, payout: &Payout) -> Result<Option<Line>, Failure> {
    let fees = list.any_objects()?;
    if fees.is_empty() {
        return Ok(None);
    }

    let mut line = Line::new(
        id_of_fee_line(&payout.payout_id),
        LineKind::Fee,
        "TRANSFER_FEE".to_owned(),
        Money::zero(payout.currency),
        payout.created_at,
    );
    for fee in &fees {
        let amount = read_amount_in(fee.get("amount_money"), payout.currency)?;
        let is_tax = FEE_TYPES.status(fee.get("type"))?;
        let sum = if is_tax {
            &mut line.fee_tax
        } else {
            &mut line.fee
        };
        let new_sum = money_of(*sum + amount, payout.currency);
        *sum = new_sum.map_err(|problem| list.error(problem))?.amount();
    }
    line.net = -line.fee - line.fee_tax;
    line.is_provisional = true;

    // A batch pays its own fee. That of a simple payout comes out of a later batch.
    if payout.members == Members::Listed {
        line.payout_id = Some(payout.payout_id.clone());
    }
    Ok(Some(line))
}

fn read_date(field: Field) -> Result<NaiveDate, Failure> {
    let text = field.text()?;
    let date = text
        .parse()
        .ok()
        .filter(|_| text.len() == "2026-12-31".len());
    date.ok_or_else(|| field.error("is not a date"))
}

/// Money with its sign. Square's schema has `currency`, and its examples have `currency_code`.
pub fn read_money(field: Field) -> Result<Money, Failure> {
    let money = field.object()?;
    let name = if money.has("currency_code") {
        "currency_code"
    } else {
        "currency"
    };
    signed_money(money.get("amount"), money.get(name).currency()?)
}

/// The amount of money that must be in this currency.
pub fn read_amount_in(field: Field, currency: Currency) -> Result<i64, Failure> {
    let money = read_money(field)?;
    if money.currency() != currency {
        return Err(field.error(format_args!("is not in {currency}")));
    }
    Ok(money.amount())
}
