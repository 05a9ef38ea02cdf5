//! Reads one of Toss's settlements as a line, and the sum of a day's as a payout. Amounts are
//! decimals in major units.

use std::collections::BTreeSet;

use chrono::{NaiveDate, NaiveTime};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::money::{Currency, Money};
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::{Members, Payout, PayoutStatus};
use crate::providers::json::{Field, Object, is_usable_id, is_usable_time};
use crate::providers::lines::money_of;
use crate::providers::toss::dates::read_time;

/// The fields that are read. The card, the account and the reason of a cancel are not among them.
pub const ROW_FIELDS: &[&str] = &[
    "mId",
    "paymentKey",
    "transactionKey",
    "currency",
    "amount",
    "fees",
    "fee",
    "supplyAmount",
    "suppliedAmount",
    "vat",
    "payOutAmount",
    "approvedAt",
    "paidOutDate",
    "cancel.transactionKey",
    "cancel.canceledAt",
];

pub fn read(row: &Object) -> Result<Line, Failure> {
    let day = PayDay::of(row)?;
    let key = row.get("transactionKey").id()?;
    let gross = row.get("amount").signed_decimal_money(day.currency)?;
    let cancel = row.get("cancel").optional(Field::object)?;

    let is_cancel = gross.amount() < 0;
    let names_itself = |cancel: &Object| cancel.get("transactionKey").is(&key);
    if gross.amount() > 0 && cancel.as_ref().is_some_and(names_itself) {
        return Err(row
            .get("amount")
            .error("is positive, but the row is a cancel"));
    }
    let (kind, name) = if is_cancel {
        (LineKind::Refund, "cancel")
    } else {
        (LineKind::Capture, "approval")
    };

    let canceled_at = cancel.and_then(|cancel| read_time(cancel.get("canceledAt")));
    let moved_at = (canceled_at.filter(|_| is_cancel)).or(read_time(row.get("approvedAt")));
    let Some(moved_at) = moved_at else {
        return Err(row.get("approvedAt").error("is not a time"));
    };

    let (fee, fee_tax) = read_fee_and_vat(row, day.currency)?;
    Ok(Line {
        fee,
        fee_tax,
        net: read_net(row, day.currency)?.amount(),
        payment_id: Some(row.get("paymentKey").id()?),
        payout_id: Some(day.payout_id()),
        ..Line::new(key, kind, name.to_owned(), gross, moved_at)
    })
}

pub fn read_net(row: &Object, currency: Currency) -> Result<Money, Failure> {
    row.get("payOutAmount").signed_decimal_money(currency)
}

/// A `fee` of 330 is a `supplyAmount` of 300 and a `vat` of 30. Which of those a row has, and whether
/// it has them once or for each of its `fees`, depends on the version of the API.
fn read_fee_and_vat(row: &Object, currency: Currency) -> Result<(i64, i64), Failure> {
    let parts = row.get("fees").any_objects()?;
    let total_of = |name: &str| -> Result<Option<i64>, Failure> {
        let read = |of: &Object| {
            of.get(name)
                .optional(|it| it.signed_decimal_money(currency))
        };
        if let Some(of_row) = read(row)? {
            return Ok(Some(of_row.amount()));
        }

        let mut total = None;
        for part in &parts {
            if let Some(of_part) = read(part)? {
                let sum = money_of(total.unwrap_or(0) + of_part.amount(), currency);
                total = Some(
                    sum.map_err(|problem| part.get(name).error(problem))?
                        .amount(),
                );
            }
        }
        Ok(total)
    };

    // The net is stated, so a fee that is left out shows as a mismatch.
    let vat = total_of("vat")?.unwrap_or(0);
    let fee = match total_of("supplyAmount")?.or(total_of("suppliedAmount")?) {
        Some(without_vat) => without_vat,
        None => total_of("fee")?.unwrap_or(0) - vat,
    };
    Ok((fee, vat))
}

/// A day on which one shop is paid in one currency.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PayDay {
    shop: String,
    pub date: NaiveDate,
    pub currency: Currency,
}

impl PayDay {
    pub fn of(row: &Object) -> Result<Self, Failure> {
        let date_field = row.get("paidOutDate");
        let text = date_field.text()?;
        let date = text
            .parse()
            .ok()
            .filter(|_| text.len() == "2026-12-31".len());
        Ok(Self {
            shop: row.get("mId").id()?,
            date: date.ok_or_else(|| date_field.error("is not a date"))?,
            currency: row.get("currency").currency()?,
        })
    }

    pub fn payout_id(&self) -> String {
        format!("{}-{}-{}", self.shop, self.date, self.currency)
    }
}

/// Toss gives a payout no time of day. This is 09:00 in Korea, which is on the same date in UTC.
pub fn time_of_payout(date: NaiveDate) -> Timestamp {
    date.and_time(NaiveTime::MIN).and_utc()
}

/// The sum of a day's rows. Those can fill many pages, so the last page stores it.
#[derive(Serialize, Deserialize)]
pub struct DayTotal {
    #[serde(flatten)]
    pub day: PayDay,
    /// In minor units. `None` if that of one row cannot be read.
    pub net: Option<i64>,
}

impl DayTotal {
    pub fn read(stored: &RawValue) -> Result<Self, Failure> {
        let can_be_stored = |total: &Self| {
            let paid_at = time_of_payout(total.day.date);
            is_usable_id(&total.day.shop) && is_usable_time(paid_at.timestamp())
        };
        let total = serde_json::from_str(stored.get()).ok();
        let total = total.filter(can_be_stored);
        total.ok_or_else(|| Failure::format("the stored total of a day is damaged"))
    }

    pub fn payout(&self) -> Result<Payout, Failure> {
        let total = self
            .net
            .and_then(|net| money_of(net, self.day.currency).ok());
        let Some(total) = total else {
            let cause = "the payOutAmount of one of its rows cannot be read";
            return Err(Failure::format(cause));
        };
        Ok(Payout {
            payout_id: self.day.payout_id(),
            status: PayoutStatus::Paid,
            currency: total.currency(),
            amount: total.amount(),
            created_at: time_of_payout(self.day.date),
            arrival_date: self.day.date,
            bank_references: BTreeSet::new(),
            members: Members::WithLines,
            goes_to_bank: total.amount() != 0,
        })
    }
}
