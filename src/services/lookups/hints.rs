//! Unsigned notices. Strangers can send them, so they get a bounded share of the database and of
//! the provider's API.

use std::time::Duration;

use crate::db::lookups::Job;
use crate::db::{self, Db};
use crate::domain::account::{Account, EntityKey};
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::Hint;
use crate::providers::endpoint::Endpoint;
use crate::telemetry::metrics::{METRICS, label};
use crate::telemetry::{Throttle, activity};

/// Stands among an endpoint's keys for its hints.
pub const HINTS_KEY_ID: &str = "(hints)";
const MOST_HINTS_A_SECOND: u32 = 20;
const MOST_HINTS_WAITING: i64 = 100;
/// The sender is waiting for its answer.
const STORING_DEADLINE: Duration = Duration::from_millis(2500);
/// After this many answers that do not bear a hint out, the API is believed.
const MOST_ATTEMPTS_FOR_LAG: i32 = 3;

/// All of an account's lost hints share one mismatch, under this key.
pub fn lost_hints(account: &Account) -> EntityKey {
    account.entity("unsigned-notices")
}

/// Has a target looked up on the word of an unsigned notice. Returns false if there are too many
/// hints, or the database is away.
pub async fn hint(db: &Db, endpoint: &Endpoint, hint: &Hint) -> bool {
    static THROTTLE: Throttle = Throttle::new(MOST_HINTS_A_SECOND);
    if !THROTTLE.allows() {
        return false;
    }

    let storing = async {
        let mut conn = db.conn().await?;
        db::lookups::hint(&mut conn, endpoint, hint, MOST_HINTS_WAITING).await
    };
    db::within(STORING_DEADLINE, storing).await.unwrap_or(false)
}

/// Whether the job's hint told of money that the answer lacks, and that is worth asking for again.
pub fn may_be_ahead_of(job: &Job, answer: Option<&EventFacts>) -> bool {
    // A stranger's word delays no answer that a signed event waits for.
    if job.needed || job.attempts >= MOST_ATTEMPTS_FOR_LAG {
        return false;
    }
    match (job.hinted_movement, answer) {
        (Some(movement), Some(answer)) => !answer.shows_money(movement),
        _ => false,
    }
}

/// A hint that has led to a payment counts as its endpoint's traffic.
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

    activity::update(|activity| {
        activity.accepted += 1;
        let key = (endpoint.clone(), HINTS_KEY_ID.to_owned());
        activity.key_uses.insert(key, job.claimed_at);
    });
}
