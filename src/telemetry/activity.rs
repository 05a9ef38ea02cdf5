//! Counts of what this process has done, kept until they are written to the database. Their size
//! depends on the configuration, never on the traffic.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{LazyLock, Mutex};

use super::Throttle;
use crate::domain::Timestamp;
use crate::domain::refused::RefusalCause;

static UNWRITTEN: LazyLock<Mutex<Activity>> = LazyLock::new(Mutex::default);

#[derive(Default, PartialEq)]
pub struct Activity {
    pub accepted: i64,
    pub failed: i64,
    /// The longest that an event waited for its first result.
    pub longest_ms: i64,
    /// By endpoint and cause.
    pub refusals: BTreeMap<(String, RefusalCause), Refusals>,
    /// When each key last verified a request, by endpoint and key ID.
    pub key_uses: BTreeMap<(String, String), Timestamp>,
}

/// The requests that one endpoint refused for one cause.
#[derive(Default, PartialEq)]
pub struct Refusals {
    pub count: i64,
    pub last_at: Timestamp,
    /// Why the last one was refused.
    pub detail: String,
}

/// Changes the activity that is not written yet.
pub fn update<T>(change: impl FnOnce(&mut Activity) -> T) -> T {
    let mut unwritten = UNWRITTEN.lock().expect("nothing panics under this lock");
    change(&mut unwritten)
}

/// Counts and logs a refused request. `detail` must be our own words, never the request's.
pub fn record_refusal(endpoint: &str, cause: RefusalCause, detail: String) {
    static REFUSAL_LOG: Throttle = Throttle::new(20);

    cause.counter(endpoint).inc();
    if REFUSAL_LOG.allows() {
        let cause = cause.into_str();
        tracing::warn!(endpoint, cause, detail, "request refused");
    }

    update(|activity| {
        let key = (endpoint.to_owned(), cause);
        let refusals = activity.refusals.entry(key).or_default();
        refusals.count += 1;
        refusals.last_at = chrono::Utc::now();
        refusals.detail = detail;
    });
}

impl Activity {
    /// Puts back what could not be written.
    pub fn put_back(self) {
        update(|unwritten| unwritten.add_older(self));
    }

    /// Adds up the counts. Where both have a time or a detail, ours is the later one, and stays.
    fn add_older(&mut self, older: Self) {
        self.accepted += older.accepted;
        self.failed += older.failed;
        self.longest_ms = self.longest_ms.max(older.longest_ms);

        for (key, used_at) in older.key_uses {
            self.key_uses.entry(key).or_insert(used_at);
        }
        for (key, refusals) in older.refusals {
            match self.refusals.entry(key) {
                Entry::Occupied(mut newer) => newer.get_mut().count += refusals.count,
                Entry::Vacant(vacant) => _ = vacant.insert(refusals),
            }
        }
    }
}
