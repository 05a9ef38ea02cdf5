//! Unsigned notices. Strangers can send them, so they get a bounded share of the database and of the provider's API.

use std::time::Duration;

use serde_json::json;

use super::LOOKUP_FAILED;
use crate::db::lookups::Job;
use crate::db::mismatches::Mismatch;
use crate::db::{self, Db, Tx};
use crate::domain::account::{Account, PaymentKey};
use crate::domain::failure::{Failure, Reason};
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::Hint;
use crate::providers::endpoint::Endpoint;
use crate::telemetry::metrics::{METRICS, label};
use crate::telemetry::{Throttle, activity};

/// Stands among an endpoint's keys for its hints.
pub const HINTS_KEY_ID: &str = "(hints)";
const HINTS_A_SECOND: u32 = 20;
const HINTS_WAITING: i64 = 100;
/// After so many answers that do not bear a hint out, the API is believed.
const MOST_ATTEMPTS_FOR_LAG: i32 = 3;

/// Stands for the payment in the one mismatch of all of an account's lost hints.
pub fn lost_hints(account: &Account) -> PaymentKey {
    account.payment("unsigned-notices")
}

/// Has a subject looked up on the word of an unsigned notice. False if there are too many, or the
/// database is away.
pub async fn hint(db: &Db, endpoint: &Endpoint, hint: &Hint) -> bool {
    static HINTS: Throttle = Throttle::new(HINTS_A_SECOND);
    let request =
        async { db::lookups::hint(&mut *db.conn().await?, endpoint, hint, HINTS_WAITING).await };
    HINTS.allows()
        && db::within(Duration::from_millis(2500), request)
            .await
            .unwrap_or(false)
}

/// Whether the answer lacks the money that the hint told of, and is worth asking for again.
pub fn may_be_behind(job: &Job, answer: &EventFacts) -> bool {
    let lacks_the_money = job
        .hinted_movement
        .is_some_and(|movement| !answer.shows_money(movement));
    lacks_the_money && job.attempts < MOST_ATTEMPTS_FOR_LAG
}

/// For a job that has found a payment: its hint counts as its endpoint's traffic.
pub fn note_traffic(job: &Job, is_new_answer: bool) {
    let Some(endpoint) = &job.hint_endpoint else {
        return;
    };
    let counters = if is_new_answer {
        &METRICS.accepted
    } else {
        &METRICS.duplicates
    };
    counters.get_or_create(&[label("endpoint", endpoint)]).inc();
    activity::note(|activity| {
        activity.accepted += 1;
        activity
            .key_uses
            .insert((endpoint.clone(), HINTS_KEY_ID.to_owned()), job.claimed_at);
    });
}

/// A hint about nothing leaves nothing. Any other may have been about money, and the mismatch stays until a
/// reconciliation has looked for that.
pub async fn give_up(tx: &mut Tx, job: &Job, failure: &Failure) -> db::Result<()> {
    let reason = failure.reason();
    if matches!(reason, Reason::NotFound | Reason::Format | Reason::Rejected) {
        tracing::info!(%reason, "a hint led nowhere");
        return Ok(());
    }
    let error =
        format!("the look-up for an unsigned notice failed: {failure}. Mend that, and reconcile");
    tracing::error!(%reason, error, "look-up given up");
    let mismatch = Mismatch {
        payment: lost_hints(&job.account),
        kind: LOOKUP_FAILED,
        ours: json!({}),
        theirs: json!({ "reason": reason, "error": error }),
    };
    db::mismatches::open(tx, &[mismatch]).await
}
