//! The limit on open connections. At the limit, the one that has been idle longest makes room.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::connection_state::{ConnectionState, Phase};

/// A client that has had its answer for less than this may be sending its next request just now.
pub const MIN_IDLE_BEFORE_EVICTION: Duration = Duration::from_millis(50);

/// Keeps count of one port's open connections.
pub struct ConnectionLimit {
    max_connections: usize,
    /// Closes every connection.
    stop: CancellationToken,
    open: Mutex<OpenConnections>,
}

#[derive(Default)]
struct OpenConnections {
    by_id: HashMap<u64, OpenConnection>,
    last_id: u64,
}

struct OpenConnection {
    state: Arc<ConnectionState>,
    close: CancellationToken,
}

/// A connection's right to be open. Dropping it makes room for another.
pub struct ConnectionPermit {
    limit: Arc<ConnectionLimit>,
    id: u64,
    pub state: Arc<ConnectionState>,
    /// Tells the connection to end once any request in progress has been answered.
    pub close: CancellationToken,
}

impl ConnectionLimit {
    pub fn new(max_connections: usize, stop: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            max_connections,
            stop,
            open: Mutex::default(),
        })
    }

    /// Returns `None` if the limit is reached and every connection is in use.
    pub fn admit(self: &Arc<Self>) -> Option<ConnectionPermit> {
        let mut open = self.lock();
        if open.by_id.len() >= self.max_connections {
            let evicted = open.remove_longest_idle()?;
            evicted.close.cancel();
        }

        open.last_id += 1;
        let permit = ConnectionPermit {
            limit: self.clone(),
            id: open.last_id,
            state: Arc::new(ConnectionState::new()),
            close: self.stop.child_token(),
        };
        let connection = OpenConnection {
            state: permit.state.clone(),
            close: permit.close.clone(),
        };
        open.by_id.insert(permit.id, connection);
        Some(permit)
    }

    fn lock(&self) -> MutexGuard<'_, OpenConnections> {
        self.open.lock().expect("nothing panics under this lock")
    }
}

impl OpenConnections {
    fn remove_longest_idle(&mut self) -> Option<OpenConnection> {
        let idle =
            self.by_id
                .iter()
                .filter_map(|(id, connection)| match connection.state.phase() {
                    Phase::Idle { since } => Some((since, *id)),
                    _ => None,
                });
        let (idle_since, id) = idle.min()?;

        if idle_since.elapsed() < MIN_IDLE_BEFORE_EVICTION {
            return None;
        }
        self.by_id.remove(&id)
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        self.limit.lock().by_id.remove(&self.id);
    }
}
