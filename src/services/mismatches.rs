//! The mismatches that booking opens and closes, whatever their subject.

use serde_json::{Value, json};

use crate::db::mismatches::{Mismatch, UNKNOWN_STATUS};
use crate::db::{self, Tx};
use crate::domain::account::{Account, EntityKey};
use crate::domain::failure::Reason;
use crate::domain::money::Money;
use crate::domain::outcome::Outcome;
use crate::domain::payment::doubt::DoubtKind;
use crate::domain::payment::question::Unbooked;

/// The difference between the mismatches that some entities had, and the ones that they have now.
/// Only that is written, so one that an operator has closed stays closed until its figures change.
#[derive(Default)]
pub struct MismatchChanges {
    opened: Vec<Mismatch>,
    closed: Vec<(EntityKey, &'static str)>,
}

impl MismatchChanges {
    /// Adds the difference for one entity, which has at most one mismatch of each kind.
    pub fn compare(&mut self, before: &[Mismatch], after: Vec<Mismatch>) {
        for old in before {
            let is_gone = after.iter().all(|new| new.kind != old.kind);
            if is_gone {
                self.closed.push((old.entity.clone(), old.kind));
            }
        }
        for new in after {
            let is_unchanged = before.iter().any(|old| has_same_figures(old, &new));
            if !is_unchanged {
                self.opened.push(new);
            }
        }
    }

    /// For a mismatch that follows from no facts.
    pub fn close(&mut self, entity: &EntityKey, kind: &'static str) {
        self.closed.push((entity.clone(), kind));
    }

    pub async fn write(&self, tx: &mut Tx) -> db::Result<()> {
        db::mismatches::close(tx, &self.closed).await?;
        db::mismatches::open(tx, &self.opened).await
    }
}

fn has_same_figures(one: &Mismatch, other: &Mismatch) -> bool {
    one.kind == other.kind && one.ours == other.ours && one.theirs == other.theirs
}

/// The mismatch of money that belongs to no entity.
pub fn of_unbooked(account: &Account, unbooked: &Unbooked) -> Mismatch {
    Mismatch {
        entity: account.entity(&unbooked.id),
        kind: DoubtKind::UnbookedMoney.into_str(),
        ours: Value::Null,
        theirs: json!({
            "amount": unbooked.money.map(Money::amount),
            "currency": unbooked.money.map(Money::currency),
            "cause": storable(&unbooked.cause),
        }),
    }
}

/// A status that we do not know may have moved money, so its dead letter also shows as a mismatch.
pub fn of_unknown_status(key: &EntityKey, outcome: &Outcome) -> Option<Mismatch> {
    if outcome.reason != Some(Reason::UnknownStatus) {
        return None;
    }
    let error = outcome.last_error.as_ref()?;
    let cause = format!("dead letter {}: {error}", outcome.inbox_id);

    Some(Mismatch {
        entity: key.clone(),
        kind: UNKNOWN_STATUS,
        ours: json!({}),
        theirs: json!({ "cause": storable(&cause) }),
    })
}

/// A cause can quote the provider, and Postgres takes no NUL.
pub fn storable(cause: &str) -> Value {
    cause.replace('\0', "\\0").into()
}
