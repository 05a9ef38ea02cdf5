//! The limit on open connections. At the limit, the one that has been idle longest makes room.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::watched::Requests;

/// A client that has had its answer for less than this may be sending its next request just now.
pub const SHORTEST_IDLE: Duration = Duration::from_millis(50);

pub struct Connections {
    limit: usize,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    by_number: HashMap<u64, (Arc<Requests>, CancellationToken)>,
    last_number: u64,
}

/// One connection's place, which is free again when this is dropped.
pub struct Place {
    connections: Arc<Connections>,
    number: u64,
    pub requests: Arc<Requests>,
    /// The connection is to end once any request in progress has been answered.
    pub close: CancellationToken,
}

impl Connections {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            open: Mutex::default(),
        })
    }

    /// `None` if every place is taken by a connection that is in use. `stop` closes them all.
    pub fn admit(self: &Arc<Self>, stop: &CancellationToken) -> Option<Place> {
        let mut open = self.open();
        if open.by_number.len() >= self.limit {
            let idle = open
                .by_number
                .iter()
                .filter_map(|(number, (requests, _))| Some((requests.idle_since()?, *number)));
            let (_, longest_idle) = idle
                .min()
                .filter(|(since, _)| since.elapsed() >= SHORTEST_IDLE)?;
            let (_, close) = open.by_number.remove(&longest_idle)?;
            close.cancel();
        }

        open.last_number += 1;
        let place = Place {
            connections: self.clone(),
            number: open.last_number,
            requests: Arc::default(),
            close: stop.child_token(),
        };
        open.by_number
            .insert(place.number, (place.requests.clone(), place.close.clone()));
        Some(place)
    }

    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().expect("nothing panics under this lock")
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.connections.open().by_number.remove(&self.number);
    }
}
