//! Each of an order's discrepancies stands as a mismatch.

use serde_json::json;

use crate::db::mismatches::Mismatch;
use crate::domain::order::discrepancy::Discrepancy;
use crate::domain::order::{Order, OrderKey};
use crate::services::mismatches::MismatchChanges;

/// Adds the difference between the order as it was stored, if it was, and as it is now.
pub fn compare(
    changes: &mut MismatchChanges,
    key: &OrderKey,
    before: Option<&Order>,
    after: &Order,
) {
    let mismatches_of = |order: &Order| {
        let discrepancies = order.record.discrepancies.iter();
        Vec::from_iter(discrepancies.map(|discrepancy| mismatch(key, discrepancy)))
    };
    let before = before.map(mismatches_of).unwrap_or_default();
    changes.compare(&before, mismatches_of(after));
}

/// A side has one currency, so money in a further one shows only in the cause.
fn mismatch(key: &OrderKey, discrepancy: &Discrepancy) -> Mismatch {
    let (paid_in, paid) = discrepancy.paid.first_key_value().unzip();
    let ours = json!({ "paid": paid, "currency": paid_in });

    let mut theirs = json!({
        "expected": discrepancy.expected,
        "currency": discrepancy.expected_in,
        "cause": discrepancy.remedy(),
    });
    if let Some((name, difference)) = discrepancy.difference() {
        theirs[name] = difference.into();
    }

    Mismatch {
        entity: key.clone(),
        kind: discrepancy.kind.into_str(),
        ours,
        theirs,
    }
}
