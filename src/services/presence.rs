//! This replica's heartbeat. It tells the others, and `status`, what the replica is configured for and which of its
//! loops are stalled. It also notices when the database has lost commits, as after a failover to a standby that lagged.

use std::time::Duration;

use tokio::sync::Mutex;

use super::restore;
use crate::config::{Role, Summary};
use crate::db::replicas::Heartbeat;
use crate::db::{self, Db};
use crate::domain::Timestamp;
use crate::telemetry::pulse;

/// The name of the loop that sends it.
pub const HEARTBEAT: &str = "heartbeat";
const DEADLINE: Duration = Duration::from_secs(5);

pub struct Presence {
    /// Of one connection, by which the others see that this process lives.
    db: Db,
    id: i64,
    name: String,
    role: Role,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    settings: Summary,
    sent: i64,
    /// The number of the last heartbeat that has committed.
    committed: i64,
    first_committed_at: Option<Timestamp>,
}

impl Presence {
    pub fn new(db: Db, name: String, role: Role) -> Self {
        Self {
            db,
            id: rand::random(),
            name,
            role,
            state: Mutex::default(),
        }
    }

    /// Sends a heartbeat with these settings. If that fails, the next has the old ones again.
    pub async fn announce(&self, settings: Summary) -> db::Result<()> {
        let mut state = self.state.lock().await;
        let old = std::mem::replace(&mut state.settings, settings);
        let sent = self.send(&mut state).await;
        if sent.is_err() {
            state.settings = old;
        }
        sent
    }

    pub async fn beat(&self) -> db::Result<()> {
        self.send(&mut *self.state.lock().await).await
    }

    pub async fn leave(&self) -> db::Result<()> {
        let _no_more_beats = self.state.lock().await;
        db::within(DEADLINE, async {
            db::replicas::note_stopped(&mut *self.db.conn().await?, self.id).await
        })
        .await
    }

    async fn send(&self, state: &mut State) -> db::Result<()> {
        state.sent += 1;
        let heartbeat = Heartbeat {
            id: self.id,
            name: &self.name,
            role: self.role,
            number: state.sent,
            settings: &state.settings,
            stalled: &pulse::stalled(),
        };
        let send = async {
            self.notice_lost_commits(state).await?;
            db::replicas::record(&mut *self.db.conn().await?, &heartbeat).await
        };
        let committed_at = db::within(DEADLINE, send).await?;

        state.committed = state.sent;
        state.first_committed_at.get_or_insert(committed_at);
        Ok(())
    }

    async fn notice_lost_commits(&self, state: &State) -> db::Result<()> {
        let Some(first_committed_at) = state.first_committed_at else {
            return Ok(());
        };
        let recorded = db::replicas::recorded(&mut *self.db.conn().await?, self.id).await?;
        let whole_until = match recorded {
            Some(recorded) if recorded.heartbeats >= state.committed => return Ok(()),
            Some(recorded) => recorded.seen_at,
            None => first_committed_at,
        };
        restore::begin_after_loss(&self.db, whole_until).await
    }
}
