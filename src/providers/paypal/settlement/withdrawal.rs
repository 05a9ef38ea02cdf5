//! A withdrawal as a payout. Its row is the line with which it leaves.

use std::collections::BTreeSet;

use super::codes::{WITHDRAWAL_RETURNED, kind_of};
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::{Members, Payout, PayoutStatus};
use crate::providers::json::Object;
use crate::providers::paypal::catalog::{ROW_STATUSES, RowStatus};
use crate::providers::paypal::fields::signed_money;

/// Whether the row is a withdrawal, and not the return of one.
pub fn is_withdrawal(row: &Object) -> bool {
    let code = row.get("transaction_event_code").text().unwrap_or_default();
    code != WITHDRAWAL_RETURNED && kind_of(&code, 0) == LineKind::Payout
}

/// The withdrawal that this row returns.
pub fn returned_by(row: &Object) -> Option<String> {
    let is_return = row.get("transaction_event_code").is(WITHDRAWAL_RETURNED);
    row.get("paypal_reference_id").link().filter(|_| is_return)
}

/// Adds the line of a withdrawal or of its return, and the payout. `returned` has the rows of the
/// withdrawals that this page returns. It adds nothing if it fails.
pub fn add(
    facts: &mut SettlementFacts,
    row: &Object,
    line: Line,
    returned: &[Object],
) -> Result<(), Failure> {
    if !is_withdrawal(row) {
        return add_return(facts, row, line, returned);
    }

    let payout = read_payout(row)?;
    facts.lines.push(Line {
        line_id: payout.payout_id.clone(),
        about_payout: Some(payout.payout_id.clone()),
        ..line
    });
    if payout.status.is_undone() {
        let updated_at = row.get("transaction_updated_date").time();
        let returned_at = updated_at.unwrap_or(payout.created_at);
        facts.lines.push(payout.returning_line(returned_at));
    }
    facts.payouts.push(payout);
    Ok(())
}

fn add_return(
    facts: &mut SettlementFacts,
    row: &Object,
    line: Line,
    returned: &[Object],
) -> Result<(), Failure> {
    let payout_id = row.get("paypal_reference_id").id()?;

    // The withdrawal's own row may still say that it succeeded.
    let is_the_one = |withdrawal: &&Object| withdrawal.get("transaction_id").is(&payout_id);
    let withdrawn = match returned.iter().find(is_the_one) {
        Some(withdrawal) => read_payout(withdrawal)?,
        None => Payout {
            payout_id: payout_id.clone(),
            amount: line.gross,
            ..read_payout(row)?
        },
    };
    facts.payouts.push(Payout {
        status: PayoutStatus::Failed,
        ..withdrawn
    });
    facts.lines.push(Line {
        line_id: Payout::id_of_returning_line(&payout_id),
        about_payout: Some(payout_id),
        ..line
    });
    Ok(())
}

fn read_payout(row: &Object) -> Result<Payout, Failure> {
    let withdrawn = -signed_money(row.get("transaction_amount"))?;
    let created_at = row.get("transaction_initiation_date").exact_time()?;
    Ok(Payout {
        payout_id: row.get("transaction_id").id()?,
        status: match ROW_STATUSES.status(row.get("transaction_status"))? {
            RowStatus::Pending => PayoutStatus::Pending,
            RowStatus::Succeeded => PayoutStatus::Paid,
            RowStatus::Denied | RowStatus::Undone => PayoutStatus::Failed,
        },
        currency: withdrawn.currency(),
        amount: withdrawn.amount(),
        created_at,
        // PayPal gives no day of arrival, and an instant withdrawal arrives at once.
        arrival_date: created_at.date_naive(),
        bank_references: BTreeSet::from_iter(row.get("bank_reference_id").link()),
        members: Members::None,
        goes_to_bank: true,
    })
}
