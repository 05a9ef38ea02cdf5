//! An entry of an export: some transfers of one currency, summed by account.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::domain::Timestamp;
use crate::domain::money::Currency;
use crate::domain::words::UnknownWord;

/// What one entry stands for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum Grouping {
    Day,
    Payout,
    Transfer,
}

/// What all transfers of an entry have in common.
#[derive(PartialEq)]
pub struct Heading {
    /// The day to which it is posted. That of a late transfer is the month's first.
    pub date: NaiveDate,
    /// Its money moved in a month that was closed by the time we learned of it.
    pub is_late: bool,
    pub provider: String,
    pub account: String,
    pub currency: Currency,
    pub payout_id: Option<String>,
    /// Only an entry of a single transfer has it.
    pub transfer: Option<SingleTransfer>,
}

#[derive(PartialEq)]
pub struct SingleTransfer {
    pub effect_key: String,
    pub kind: String,
    pub payment_id: Option<String>,
    pub effective_at: Timestamp,
}

/// It always balances, since each transfer adds to one account what it takes from another.
pub struct Entry {
    pub heading: Heading,
    /// Debits less credits, by our name of the account.
    sums: BTreeMap<String, i64>,
}

impl Entry {
    pub fn new(heading: Heading) -> Self {
        let sums = BTreeMap::new();
        Self { heading, sums }
    }

    pub fn add(&mut self, debit: String, credit: String, amount: i64) {
        *self.sums.entry(debit).or_default() += amount;
        *self.sums.entry(credit).or_default() -= amount;
    }

    /// Each account that changes, with its debits less its credits. Debits come first.
    pub fn lines(&self) -> Vec<(&str, i64)> {
        let changed = self.sums.iter().filter(|(_, amount)| **amount != 0);
        let mut lines: Vec<_> = changed
            .map(|(account, amount)| (account.as_str(), *amount))
            .collect();
        lines.sort_by_key(|(_, amount)| *amount < 0);
        lines
    }
}

impl Heading {
    /// Like `stripe default: payout po_1`. It holds outside text.
    pub fn description(&self) -> String {
        let what = match (&self.transfer, &self.payout_id) {
            (Some(transfer), payout_id) => {
                let kind = transfer.kind.replace('_', " ");
                match transfer.payment_id.as_ref().or(payout_id.as_ref()) {
                    Some(id) => format!("{kind} {id}"),
                    None => kind,
                }
            }
            (None, Some(payout_id)) => format!("payout {payout_id}"),
            (None, None) => "summary".to_owned(),
        };
        let lateness = if self.is_late {
            " (late for a closed month)"
        } else {
            ""
        };
        format!("{} {}: {what}{lateness}", self.provider, self.account)
    }
}
