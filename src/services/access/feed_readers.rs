//! Records who reads the providers' payloads in the feed, other than an app.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::db;
use crate::domain::access::{Identity, Right};
use crate::services::Context;
use crate::services::record::{Operator, note_reading};

/// A reader polls, and the record is never pruned.
const TIME_BETWEEN_ENTRIES: Duration = Duration::from_hours(1);

#[derive(Default)]
pub struct FeedReaders {
    recorded_at: Mutex<HashMap<String, Instant>>,
}

impl FeedReaders {
    pub async fn note(&self, context: &Context, reader: &Operator) -> db::Result<()> {
        let can_open_bodies = |identity: &&Identity| identity.may(Right::ReadBodies);
        let Some(Identity { name, .. }) = reader.identity.as_ref().filter(can_open_bodies) else {
            return Ok(());
        };
        let last_entry = self.recorded_at().get(name).copied();
        if last_entry.is_some_and(|at| at.elapsed() < TIME_BETWEEN_ENTRIES) {
            return Ok(());
        }

        note_reading(context, reader, &json!({ "action": "read_forwarded" })).await?;
        self.recorded_at().insert(name.clone(), Instant::now());
        Ok(())
    }

    fn recorded_at(&self) -> MutexGuard<'_, HashMap<String, Instant>> {
        let recorded_at = self.recorded_at.lock();
        recorded_at.expect("nothing panics under this lock")
    }
}
