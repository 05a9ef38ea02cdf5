//! This replica's heartbeat.
//!
//! It tells the other replicas, and `status`, what this one is configured for and which of its
//! loops are stalled. It also notices when the database has lost commits, as after a failover to a
//! standby that lagged.

use std::time::Duration;

use tokio::sync::Mutex;

use super::restore;
use crate::config::{Role, Summary};
use crate::db::replicas::Heartbeat;
use crate::db::{self, Db};
use crate::domain::Timestamp;
use crate::telemetry::loop_health;

/// The name of the loop that sends the heartbeat.
pub const HEARTBEAT: &str = "heartbeat";
const DEADLINE: Duration = Duration::from_secs(5);

/// Sends this replica's heartbeats, one at a time.
pub struct HeartbeatSender {
    /// A pool of one connection, by which the others see that this process lives.
    db: Db,
    replica_id: i64,
    name: String,
    role: Role,
    state: Mutex<HeartbeatState>,
}

#[derive(Default)]
struct HeartbeatState {
    /// The configuration that each heartbeat reports.
    settings: Summary,
    /// The number of the last heartbeat that was tried.
    last_sent: i64,
    /// The number of the last heartbeat that has committed.
    last_committed: i64,
    first_committed_at: Option<Timestamp>,
}

impl HeartbeatSender {
    pub fn new(db: Db, name: String, role: Role) -> Self {
        Self {
            db,
            replica_id: rand::random(),
            name,
            role,
            state: Mutex::default(),
        }
    }

    /// Sends a heartbeat with new settings. If that fails, the next has the old ones again.
    pub async fn send_with_settings(&self, settings: Summary) -> db::Result<()> {
        let mut state = self.state.lock().await;
        let old_settings = std::mem::replace(&mut state.settings, settings);

        let sent = self.send(&mut state).await;
        if sent.is_err() {
            state.settings = old_settings;
        }
        sent
    }

    /// Sends a heartbeat with the settings that were last announced.
    pub async fn beat(&self) -> db::Result<()> {
        let mut state = self.state.lock().await;
        self.send(&mut state).await
    }

    /// Tells the others that this replica has stopped.
    pub async fn note_stopped(&self) -> db::Result<()> {
        let _no_heartbeat_meanwhile = self.state.lock().await;
        let note_stopped = async {
            let mut conn = self.db.conn().await?;
            db::replicas::note_stopped(&mut conn, self.replica_id).await
        };
        db::within(DEADLINE, note_stopped).await
    }

    async fn send(&self, state: &mut HeartbeatState) -> db::Result<()> {
        state.last_sent += 1;
        let heartbeat = Heartbeat {
            id: self.replica_id,
            name: &self.name,
            role: self.role,
            number: state.last_sent,
            settings: &state.settings,
            stalled: &loop_health::stalled(),
        };

        let check_and_record = async {
            self.begin_restore_if_commits_lost(state).await?;
            db::replicas::record(&mut *self.db.conn().await?, &heartbeat).await
        };
        let committed_at = db::within(DEADLINE, check_and_record).await?;

        state.last_committed = state.last_sent;
        state.first_committed_at.get_or_insert(committed_at);
        Ok(())
    }

    /// If the database lacks a heartbeat that had committed, it has lost other commits too.
    async fn begin_restore_if_commits_lost(&self, state: &HeartbeatState) -> db::Result<()> {
        let Some(first_committed_at) = state.first_committed_at else {
            return Ok(());
        };

        let row =
            db::replicas::last_heartbeat(&mut *self.db.conn().await?, self.replica_id).await?;
        let intact_until = match row {
            Some(row) if row.heartbeats >= state.last_committed => return Ok(()),
            Some(row) => row.seen_at,
            // Even the first heartbeat is gone.
            None => first_committed_at,
        };
        restore::begin_after_loss(&self.db, intact_until).await
    }
}
