//! Writes what a batch has changed of its payments.

use serde_json::json;

use crate::db::mismatches::Mismatch;
use crate::db::payments::PaymentLocks;
use crate::db::{self, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::money::Currency;
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::doubt::Doubt;
use crate::services::mismatches::{MismatchChanges, storable};

pub async fn save(tx: &mut Tx, locks: &PaymentLocks, batch: &mut PaymentBatch) -> db::Result<()> {
    db::outcomes::refile(tx, &batch.new_alias_targets()).await?;
    db::outcomes::end_waits(tx, &batch.end_waits()).await?;
    locks.save(tx, &batch.changed_payments()).await?;
    mismatch_changes(batch).write(tx).await
}

/// Each doubt stands as a mismatch.
fn mismatch_changes(batch: &PaymentBatch) -> MismatchChanges {
    let mut changes = MismatchChanges::default();
    for doubts in batch.doubt_changes() {
        let currency = batch.payments[doubts.payment].state.currency;
        let to_mismatch = |doubt| mismatch(doubts.payment, doubt, currency);

        let before: Vec<Mismatch> = doubts.before.iter().map(to_mismatch).collect();
        let after: Vec<Mismatch> = doubts.after.iter().map(to_mismatch).collect();
        changes.compare(&before, after);
    }
    changes
}

fn mismatch(payment: &PaymentKey, doubt: &Doubt, currency: Option<Currency>) -> Mismatch {
    let ours = json!({ doubt.figure: doubt.booked, "currency": currency });
    let mut theirs = json!({ doubt.figure: doubt.possible, "currency": currency });
    if let Some(cause) = &doubt.cause {
        theirs["cause"] = storable(cause);
    }

    Mismatch {
        entity: payment.clone(),
        kind: doubt.kind.into_str(),
        ours,
        theirs,
    }
}
