//! Numbers the attempts at a capture or refund. One that has failed can be tried again under the
//! same reference, and each new try is the next stage.
//!
//! The rows `SentForSettle`, `CaptureFailed` and `SentForSettle` get the stages 0, 0 and 1.

use std::collections::BTreeMap;

use super::row::{ReportRow, RowContent};
use crate::domain::ledger::Movement;
use crate::providers::adyen::change::{FIRST_ATTEMPT, PaymentChange};

/// Sets the stage of one payment's rows, which must be in order of time. Rows that have the same
/// time are left in the order of their stages.
pub fn number_attempts(rows: &mut [ReportRow]) {
    let mut rows_by_item: BTreeMap<(Movement, String), Vec<&mut ReportRow>> = BTreeMap::new();
    for row in rows.iter_mut() {
        if let Some(movement) = attempted_movement(row) {
            let item = (movement, row.reference.clone());
            rows_by_item.entry(item).or_default().push(row);
        }
    }
    for item_rows in rows_by_item.values_mut() {
        number_attempts_at_item(item_rows);
    }

    rows.sort_by_key(|row| (row.at, row.stage));
}

/// The movement of a row that is a capture or refund, or the failure of one.
fn attempted_movement(row: &ReportRow) -> Option<Movement> {
    let RowContent::Change(change, _) = row.content else {
        return None;
    };
    match change {
        PaymentChange::Captured | PaymentChange::CaptureFailed => Some(Movement::Capture),
        PaymentChange::Refunded | PaymentChange::RefundFailed => Some(Movement::Refund),
        _ => None,
    }
}

/// What the rows so far say of the latest attempt.
#[derive(Clone, Copy, PartialEq)]
enum LatestAttempt {
    NotMade,
    Stands,
    Failed,
}

fn number_attempts_at_item(rows: &mut [&mut ReportRow]) {
    let mut stage = FIRST_ATTEMPT;
    let mut latest = LatestAttempt::NotMade;

    for simultaneous in rows.chunk_by_mut(|one, other| one.at == other.at) {
        // An attempt sorts before its failure. But one that stands has to fail before the next.
        if latest == LatestAttempt::Stands {
            simultaneous.reverse();
        }

        for row in simultaneous {
            if is_failure(row) {
                latest = LatestAttempt::Failed;
            } else {
                if latest == LatestAttempt::Failed {
                    stage += 1;
                }
                latest = LatestAttempt::Stands;
            }
            row.stage = stage;
        }
    }
}

fn is_failure(row: &ReportRow) -> bool {
    matches!(row.content, RowContent::Change(change, _) if change.is_failure())
}
