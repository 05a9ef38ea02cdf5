//! Where the engine meets its subjects.
//!
//! A **subject** has facts, a merge that ignores order, a state, and the transfers and messages
//! that follow from a change of state. Each of its **entities**, such as one payment, has a key.
//! All else is the engine's, and is written once: claiming, isolation of bad events, dead letters,
//! holds, look-ups, mismatches, `audit`, `rebuild` and `discard`.
//!
//! [`booking`], [`audit`], [`rederive`] and the functions below are all that the engine asks of a
//! subject. A new subject is a private folder here, and a field or an arm in each of those. They
//! are also the only place where one subject meets another: orders follow their payments, and
//! payments follow billing through [`links`].

// What the engine asks.
mod audit;
mod booking;
mod rederive;

// What the subjects share.
mod corrections;
mod differences;
mod findings;
mod outcomes;
mod rederivation;

// The subjects.
mod billing;
mod links;
mod orders;
mod payments;
mod settlement;

pub use audit::{check, ids_after, ids_meant_by};
pub use booking::{LockedEntities, alias_targets};
pub use findings::{CheckedCounts, CheckedEntities, Problem};
pub use orders::booking::LockedOrders;
pub use payments::lookups::{API_BEHIND, Lag};
pub use rederivation::{Announcing, Rederivation};
pub use rederive::StoredEntities;

use crate::db::{self, Session, Tx};
use crate::domain::account::Account;
use crate::domain::ledger::Movement;
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::api::Answers;

/// Finds out whether the answer about `target_id`, which gives these facts, is behind a signed
/// notice.
pub async fn find_lag(
    conn: &mut Session,
    account: &Account,
    target_id: &str,
    answers: &Answers,
    facts: &EventFacts,
) -> db::Result<Option<Lag>> {
    payments::lookups::find_lag(conn, account, target_id, answers, facts).await
}

/// The revision of the entity that these facts are about, or 0 if it is not stored.
pub async fn revision(tx: &mut Tx, account: &Account, facts: &EventFacts) -> db::Result<i64> {
    payments::lookups::revision(tx, account, facts).await
}

/// Names what an event with a weak signature claims, and the provider's answer does not bear out.
/// `reported` is the movement that the event was sent to report.
pub fn contradiction(
    claim: &EventFacts,
    reported: Option<Movement>,
    answer: Option<&EventFacts>,
) -> Option<&'static str> {
    payments::lookups::contradiction(claim, reported, answer)
}
