//! What the checks of settlement find, as mismatches.

use serde_json::{Value, json};

use crate::db::mismatches::Mismatch;
use crate::domain::account::Account;
use crate::domain::settlement::checks::{Gap, GapKind};
use crate::domain::settlement::facts::Unreadable;

/// `id` is that of the line, payment or payout.
pub fn mismatch_of(account: &Account, id: &str, gap: &Gap) -> Mismatch {
    Mismatch {
        entity: account.entity(id),
        kind: gap.kind.into_str(),
        ours: json!({ "amount": gap.ours, "currency": gap.currency }),
        theirs: json!({
            "amount": gap.theirs,
            "currency": gap.currency,
            "difference": gap.theirs.saturating_sub(gap.ours),
            "cause": gap.cause,
        }),
    }
}

pub fn of_unreadable(account: &Account, unreadable: &Unreadable) -> Mismatch {
    Mismatch {
        entity: account.entity(&unreadable.id),
        kind: GapKind::UnreadableSettlement.into_str(),
        ours: Value::Null,
        theirs: json!({ "cause": unreadable.cause }),
    }
}
