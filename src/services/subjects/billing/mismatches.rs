//! Each doubt about a subscription or invoice stands as a mismatch.

use serde_json::{Value, json};

use crate::db::mismatches::{Mismatch, SUBSCRIPTION_OVERDUE};
use crate::domain::account::EntityKey;
use crate::domain::billing::batch::TouchedEntity;
use crate::domain::billing::merged_facts::{BillingDoubt, MergedBilling};
use crate::domain::billing::state::BillingState;
use crate::services::mismatches::{MismatchChanges, storable};

/// Adds the difference between the entity as it was stored, and as it is now.
pub fn compare(changes: &mut MismatchChanges, touched: &TouchedEntity) {
    let name = &touched.key.name;
    let before = mismatches_of(name, &touched.before.record.facts);
    changes.compare(&before, mismatches_of(name, &touched.after.record.facts));

    if touched.before.is_overdue && !touched.is_still_overdue() {
        changes.close(name, SUBSCRIPTION_OVERDUE);
    }
}

fn mismatches_of(name: &EntityKey, facts: &MergedBilling) -> Vec<Mismatch> {
    let to_mismatch = |doubt: BillingDoubt| {
        let (ours, theirs) = sides(facts.standing_snapshot(), doubt);
        Mismatch {
            entity: name.clone(),
            kind: doubt.into_str(),
            ours,
            theirs,
        }
    };
    facts.doubts().into_iter().map(to_mismatch).collect()
}

/// Each side has the status, and the fields in which it differs from the other.
fn sides(standing: Option<&BillingState>, doubt: BillingDoubt) -> (Value, Value) {
    let mut ours = json!({ "status": standing.map(BillingState::status) });
    let (other, cause) = match doubt {
        BillingDoubt::TiedSnapshots(rival) => (
            rival,
            "nothing in the provider's events tells which is newer",
        ),
        BillingDoubt::ContraryAnswer(answered) => (
            answered,
            "the provider's API differs from its newest event, and is not surely newer",
        ),
        BillingDoubt::UnreadableSnapshot(cause) => {
            return (ours, json!({ "cause": storable(cause) }));
        }
    };

    let our_fields = standing.map(BillingState::fields).unwrap_or_default();
    let their_fields = other.fields();
    let mut theirs = json!({ "status": other.status() });
    for (field, value) in their_fields.as_object().expect("it is a struct") {
        // An amount cannot be read without its currency.
        if our_fields[field] != *value || field == "currency" {
            ours[field] = our_fields[field].clone();
            theirs[field] = value.clone();
        }
    }
    theirs["cause"] = cause.into();
    (ours, theirs)
}
