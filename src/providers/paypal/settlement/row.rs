//! Reads a row of PayPal's transaction search as a line, and gives it an ID.

use std::collections::{BTreeSet, HashMap};

use super::codes::{kind_of, moves_no_money};
use crate::domain::failure::Failure;
use crate::domain::money::Money;
use crate::domain::settlement::line::{Line, LineKind};
use crate::providers::json::Object;
use crate::providers::lines::{fingerprint, move_gross_to_fee};
use crate::providers::paypal::catalog::{ROW_STATUSES, RowStatus};
use crate::providers::paypal::fields::signed_money;

/// The fields that are read. The payer, the notes and the merchant's references are not among them.
pub const ROW_FIELDS: &[&str] = &[
    "transaction_id",
    "paypal_reference_id",
    "bank_reference_id",
    "transaction_event_code",
    "transaction_status",
    "transaction_initiation_date",
    "transaction_updated_date",
    "transaction_amount",
    "fee_amount",
];

/// A longer ID is cut, so that a line's stays usable.
const LONGEST_ID_PREFIX: usize = 64;

/// What of a row never changes. Its status and its fee can, while it is pending.
pub fn content_of(row: &Object) -> String {
    let text = |name| row.get(name).text().unwrap_or_default();
    let began_at = row.get("transaction_initiation_date").time();
    let money = signed_money(row.get("transaction_amount")).ok();
    let fingerprint = fingerprint(&[
        &text("transaction_id"),
        &text("transaction_event_code"),
        &began_at.map_or(0, |at| at.timestamp()).to_string(),
        &money.map_or(0, Money::amount).to_string(),
        money.map_or("", |money| money.currency().code()),
    ]);
    format!("{fingerprint:016x}")
}

/// A `transaction_id` is not unique, so a line is known by its content, and by how many equal rows
/// came before it.
pub struct LineIds {
    counts: HashMap<String, u32>,
}

impl LineIds {
    /// `earlier` has the content of each row on the pages before that can equal one on this page.
    pub fn after(earlier: &[String]) -> Self {
        let mut counts = HashMap::new();
        for content in earlier {
            *counts.entry(content.clone()).or_default() += 1;
        }
        Self { counts }
    }

    pub fn next(&mut self, row: &Object) -> String {
        let content = content_of(row);
        let count = self.counts.entry(content.clone()).or_default();
        *count += 1;

        let id = row.get("transaction_id").link().unwrap_or_default();
        let prefix: String = id.chars().take(LONGEST_ID_PREFIX).collect();
        format!("{prefix}:{content}:{count}")
    }
}

/// `strays` has the references of disputes that are no payment's ID.
pub fn read(row: &Object, line_id: String, strays: &BTreeSet<String>) -> Result<Line, Failure> {
    let code = row.get("transaction_event_code").id()?;
    let status = ROW_STATUSES.status(row.get("transaction_status"))?;
    let gross = signed_money(row.get("transaction_amount"))?;
    let began_at = row.get("transaction_initiation_date").exact_time()?;

    let reference = row.get("paypal_reference_id").link();
    let payment_id = reference.filter(|id| !strays.contains(id));
    let (kind, payment_id) = match kind_of(&code, gross.amount()) {
        LineKind::Capture => (LineKind::Capture, Some(row.get("transaction_id").id()?)),
        // With no payment, it is in no ledger.
        LineKind::Refund | LineKind::Dispute if payment_id.is_none() => {
            (LineKind::Adjustment, None)
        }
        kind @ (LineKind::Refund | LineKind::Dispute) => (kind, payment_id),
        kind => (kind, None),
    };

    // A denied row stays a line, since it may have been read with its amount while it was pending.
    // A denied withdrawal comes back with a line of its own.
    let is_denied = status == RowStatus::Denied && kind != LineKind::Payout;
    if is_denied || moves_no_money(&code) {
        let nothing = Money::zero(gross.currency());
        return Ok(Line::new(
            line_id,
            LineKind::Adjustment,
            code,
            nothing,
            began_at,
        ));
    }

    // 465.00 with a `fee_amount` of -13.79 has a fee of 13.79, and a net of 451.21.
    let fee = -read_fee_amount(row, gross)?;
    let mut line = Line {
        fee,
        net: gross.amount() - fee,
        payment_id,
        // It can yet get its fee, or be denied. A hold is pending too, and stays as it is.
        is_provisional: status == RowStatus::Pending && kind.movement().is_some(),
        ..Line::new(line_id, kind, code, gross, began_at)
    };
    if kind == LineKind::Fee {
        move_gross_to_fee(&mut line);
    }
    Ok(line)
}

/// PayPal leaves the field out where it has charged nothing.
fn read_fee_amount(row: &Object, gross: Money) -> Result<i64, Failure> {
    let field = row.get("fee_amount");
    match field.optional(signed_money)? {
        Some(fee) if fee.currency() != gross.currency() => {
            Err(field.error("is not in the currency of transaction_amount"))
        }
        Some(fee) => Ok(fee.amount()),
        None => Ok(0),
    }
}

/// For the row of a dispute: what it refers to, which may be its payment.
pub fn disputed_reference(row: &Object) -> Option<String> {
    let code = row.get("transaction_event_code").text().ok()?;
    let gross = signed_money(row.get("transaction_amount")).ok()?;
    let is_dispute = kind_of(&code, gross.amount()) == LineKind::Dispute;
    row.get("paypal_reference_id").link().filter(|_| is_dispute)
}
