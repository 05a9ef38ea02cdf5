//! What has happened since it was last written to the database. Its size depends on the configuration,
//! never on the traffic.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use super::Throttle;
use super::metrics::Refused;
use crate::domain::Timestamp;

static PENDING: LazyLock<Mutex<Activity>> = LazyLock::new(Mutex::default);

#[derive(Default, PartialEq)]
pub struct Activity {
    pub accepted: i64,
    pub failed: i64,
    /// The longest that an event waited for its first result.
    pub longest_ms: i64,
    /// By endpoint and cause.
    pub refusals: BTreeMap<(String, Refused), Refusals>,
    /// By endpoint and key ID.
    pub key_uses: BTreeMap<(String, String), Timestamp>,
}

#[derive(Default, PartialEq)]
pub struct Refusals {
    pub count: i64,
    pub last_at: Timestamp,
    pub detail: String,
}

pub fn note<T>(change: impl FnOnce(&mut Activity) -> T) -> T {
    change(&mut PENDING.lock().expect("nothing panics under this lock"))
}

/// `detail` must be our own words, never the request's.
pub fn refused(endpoint: &str, cause: Refused, detail: String) {
    static LOG: Throttle = Throttle::new(20);
    cause.counter(endpoint).inc();
    if LOG.allows() {
        tracing::warn!(
            endpoint,
            cause = cause.into_str(),
            detail,
            "request refused"
        );
    }
    note(|activity| {
        let known = activity
            .refusals
            .entry((endpoint.to_owned(), cause))
            .or_default();
        *known = Refusals {
            count: known.count + 1,
            last_at: chrono::Utc::now(),
            detail,
        };
    });
}

impl Activity {
    /// Puts back what could not be written.
    pub fn restore(self) {
        note(|pending| {
            (pending.accepted, pending.failed) = (
                pending.accepted + self.accepted,
                pending.failed + self.failed,
            );
            pending.longest_ms = pending.longest_ms.max(self.longest_ms);
            self.key_uses
                .into_iter()
                .for_each(|(key, at)| _ = pending.key_uses.entry(key).or_insert(at));
            for (key, older) in self.refusals {
                pending
                    .refusals
                    .entry(key)
                    .and_modify(|newer| newer.count += older.count)
                    .or_insert(older);
            }
        });
    }
}
