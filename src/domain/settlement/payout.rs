//! A payout, and the merge of all that is told of one.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::line::{Line, LineKind, merged_ids};
use crate::domain::money::Currency;
use crate::domain::words::UnknownWord;
use crate::domain::{InboxId, Timestamp};

/// A later status in this order stands over an earlier one, since a paid payout can still fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[derive(Display, EnumString, IntoStaticStr, VariantArray, schemars::JsonSchema)]
#[strum(serialize_all = "snake_case", const_into_str)]
#[strum(parse_err_ty = UnknownWord, parse_err_fn = UnknownWord::of::<Self>)]
pub enum PayoutStatus {
    Pending,
    Paid,
    Canceled,
    Failed,
}

impl PayoutStatus {
    /// Whether the money is back at the provider, or never left.
    pub fn is_undone(self) -> bool {
        matches!(self, Self::Canceled | Self::Failed)
    }
}

/// How we learn which lines a payout pays out. A later one in this order stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Members {
    /// It has none: it is a manual or instant payout, or a withdrawal.
    None,
    /// The provider will list them, and has not yet worked them out.
    NotYet,
    /// Only a report names them, which the user may never import.
    InReport,
    /// They name their payout, and are read along with it.
    WithLines,
    /// The API lists them when it is asked about this payout.
    Listed,
}

/// Money that the provider sends to the bank, or takes from it. A payout posts nothing itself. Its
/// line does that.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Payout {
    pub payout_id: String,
    pub status: PayoutStatus,
    pub currency: Currency,
    /// What the bank gets, in ISO 4217 minor units. It is negative if the bank is debited.
    pub amount: i64,
    /// When it left the provider's balance.
    pub created_at: Timestamp,
    /// The day on which the bank is expected to book it.
    pub arrival_date: NaiveDate,
    /// What the statement may show of it beside its ID, such as a trace ID. Each names this payout
    /// alone, so a descriptor that all payouts share is none.
    pub bank_references: BTreeSet<String>,
    pub members: Members,
    /// False if it goes to something that has no bank statement, such as a stored balance.
    pub goes_to_bank: bool,
}

impl Payout {
    /// The line with which it leaves, for a provider that gives it none.
    pub fn leaving_line(&self) -> Line {
        let line_id = self.payout_id.clone();
        self.own_line(line_id, "payout", -self.amount, self.created_at)
    }

    /// The line with which it comes back, for a provider that gives it none.
    pub fn returning_line(&self, returned_at: Timestamp) -> Line {
        let line_id = Self::id_of_returning_line(&self.payout_id);
        self.own_line(line_id, "payout_returned", self.amount, returned_at)
    }

    pub fn id_of_returning_line(payout_id: &str) -> String {
        format!("{payout_id}:returned")
    }

    fn own_line(&self, line_id: String, name: &str, gross: i64, at: Timestamp) -> Line {
        Line {
            line_id,
            kind: LineKind::Payout,
            provider_type: name.to_owned(),
            effective_at: at,
            currency: self.currency,
            gross,
            fee: 0,
            fee_tax: 0,
            tax_withheld: 0,
            net: gross,
            original_amount: None,
            original_currency: None,
            payment_id: None,
            payout_id: None,
            about_payout: Some(self.payout_id.clone()),
            is_provisional: true,
        }
    }
}

/// All that is told of one payout. Its fields are columns of `payout_records`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PayoutRecord {
    #[serde(flatten)]
    pub payout: Payout,
    /// When its status was told.
    pub told_at: Timestamp,
    /// The events that tell of it, in order.
    pub inbox_ids: Vec<InboxId>,
}

impl PayoutRecord {
    pub fn new(payout: &Payout, told_at: Timestamp, inbox_id: InboxId) -> Self {
        Self {
            payout: payout.clone(),
            told_at,
            inbox_ids: vec![inbox_id],
        }
    }

    /// Any order of merging gives the same record. The furthest status stands, with the newest
    /// figures that were told with it.
    pub fn merged(self, other: Self) -> Self {
        let bank_references = &self.payout.bank_references | &other.payout.bank_references;
        let members = self.payout.members.max(other.payout.members);
        let created_at = self.payout.created_at.min(other.payout.created_at);
        let inbox_ids = merged_ids(&self.inbox_ids, &other.inbox_ids);

        let standing = std::cmp::max_by_key(self, other, Self::rank);
        Self {
            payout: Payout {
                bank_references,
                members,
                created_at,
                ..standing.payout
            },
            told_at: standing.told_at,
            inbox_ids,
        }
    }

    /// The figures themselves decide between two that were told at once.
    fn rank(&self) -> impl Ord + use<> {
        let payout = &self.payout;
        let figures = (payout.arrival_date, payout.currency, payout.amount);
        (payout.status, self.told_at, figures, payout.goes_to_bank)
    }
}
