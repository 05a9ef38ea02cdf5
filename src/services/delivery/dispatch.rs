//! The two halves of a destination's sender: [`record_and_lease`] works on the database, and
//! [`send`] makes a request. So no request is made while a transaction is open.

use std::time::Duration;

use crate::config::{Channel, Destination};
pub use crate::db::deliveries::Lease;
use crate::db::deliveries::{self, DecidedAttempt, LeasedDelivery};
use crate::db::destinations::LockedDestination;
use crate::db::{self, Tx, destinations};
use crate::domain::Timestamp;
use crate::domain::delivery::{DeliveryAttempt, DeliveryStatus};
use crate::domain::rate::Slots;
use crate::sender;
use crate::services::Context;
use crate::telemetry::metrics::{METRICS, label};
use crate::telemetry::{Throttle, traces};

/// Time to record an attempt that took its whole timeout.
const LEASE_MARGIN: Duration = Duration::from_secs(10);

/// An attempt that is over, and has yet to be recorded.
pub struct FinishedAttempt {
    lease: Lease,
    pub attempt: DeliveryAttempt,
    /// The size of its message's data.
    pub bytes: usize,
    /// No request was made, since there was nothing left to send.
    canceled: bool,
}

/// What has become of some leased deliveries.
#[derive(Default)]
pub struct Report {
    pub finished: Vec<FinishedAttempt>,
    /// No attempt was made at these.
    pub unsent: Vec<Lease>,
}

impl Report {
    pub fn is_empty(&self) -> bool {
        self.finished.is_empty() && self.unsent.is_empty()
    }

    /// Whether an attempt has failed in a way that the next would too.
    pub fn blames_destination(&self) -> bool {
        self.finished
            .iter()
            .any(|sent| !sent.canceled && sent.attempt.blames_destination())
    }
}

/// What the sender has to do next.
#[derive(Default)]
pub struct DueDeliveries {
    pub leased: Vec<DueDelivery>,
    /// The destination's rate allows no more for this long.
    pub limited_for: Option<Duration>,
    /// The sender has room left, while messages wait to be routed to it.
    pub awaits_routing: bool,
}

pub struct DueDelivery {
    pub delivery: LeasedDelivery,
    /// How long it has to wait, to keep to the destination's rate.
    pub wait: Duration,
}

/// In one transaction: records the report, and leases up to `room` deliveries.
pub async fn record_and_lease(
    context: &Context,
    destination: &Destination,
    report: &Report,
    room: usize,
) -> db::Result<DueDeliveries> {
    let name = &destination.name;
    if report.is_empty() && is_idle(context, name).await? {
        return Ok(DueDeliveries::default());
    }

    let mut tx = context.db.begin().await?;
    let Some(mut locked) = destinations::lock(&mut tx, name).await? else {
        // The destination was added after the backup that has been restored.
        destinations::register(&mut tx, &[name]).await?;
        tx.commit().await?;
        return Ok(DueDeliveries::default());
    };

    let decided = record_attempts(&mut tx, &mut locked, destination, &report.finished).await?;
    deliveries::give_back(&mut tx, &locked, &report.unsent).await?;
    let mut due = lease(&mut tx, &mut locked, destination, room).await?;
    due.awaits_routing = locked.is_behind_feed && due.leased.len() < room;
    locked.save(&mut tx).await?;
    tx.commit().await?;

    for attempt in &decided {
        count_and_log(name, attempt);
    }
    Ok(due)
}

/// A cheap check that spares a transaction. A destination without a row is not idle: it needs one.
async fn is_idle(context: &Context, name: &str) -> db::Result<bool> {
    let mut conn = context.db.conn().await?;
    let standings = destinations::standings(&mut conn, &[name.to_owned()]).await?;
    Ok(!standings.iter().any(|standing| standing.has_work))
}

/// Writes what has become of each delivery, and notes what that says of the destination's health.
async fn record_attempts<'f>(
    tx: &mut Tx,
    locked: &mut LockedDestination,
    destination: &Destination,
    finished: &'f [FinishedAttempt],
) -> db::Result<Vec<DecidedAttempt<'f>>> {
    let now = locked.now;
    let decided: Vec<DecidedAttempt> = finished
        .iter()
        .map(|sent| sent.decide(destination, now))
        .collect();
    deliveries::record(tx, locked, &decided).await?;

    for sent in finished {
        if !sent.canceled {
            locked.health.note(&sent.attempt, now);
        }
    }
    Ok(decided)
}

/// Leases as many due deliveries as there is room for, and as the destination's health and rate
/// allow.
async fn lease(
    tx: &mut Tx,
    locked: &mut LockedDestination,
    destination: &Destination,
    room: usize,
) -> db::Result<DueDeliveries> {
    if locked.awaits_restore {
        return Ok(DueDeliveries::default());
    }

    let mut slots = destination
        .rate
        .map(|rate| Slots::new(rate, locked.next_slot_at, locked.now));
    let free_slots = slots.as_ref().map_or(room, Slots::free);
    let lease_time = destination.timeout + LEASE_MARGIN;
    let claimed = match locked.health.admits(room.min(free_slots), locked.now) {
        0 => Vec::new(),
        limit => deliveries::claim(tx, locked, limit, lease_time).await?,
    };
    if locked.health.is_probing() && !claimed.is_empty() {
        locked.health.probed(locked.now);
    }

    let mut due = DueDeliveries::default();
    for delivery in claimed {
        let wait = slots.as_mut().map(Slots::take).unwrap_or_default();
        due.leased.push(DueDelivery { delivery, wait });
    }
    if let Some(slots) = slots {
        locked.next_slot_at = slots.next_free();
        due.limited_for = slots.free_again_in();
    }
    Ok(due)
}

/// Makes one attempt at a leased delivery.
pub async fn send(
    destination: &Destination,
    channel: &Channel,
    delivery: LeasedDelivery,
) -> FinishedAttempt {
    let LeasedDelivery { lease, message } = delivery;
    let Some(message) = message else {
        return FinishedAttempt::without_message(lease);
    };

    let attempt = sender::deliver(destination, channel, &message).await;
    traces::record(|| traces::Span {
        name: "deliver",
        event: message.event.unwrap_or_default(),
        is_root: false,
        began_at: attempt.sent_at,
        attributes: vec![
            label("hookledger.destination", &destination.name),
            label("hookledger.type", message.kind),
        ],
        error: attempt.error.as_deref(),
    });
    FinishedAttempt {
        lease,
        attempt,
        bytes: message.data.len(),
        canceled: false,
    }
}

impl FinishedAttempt {
    fn without_message(lease: Lease) -> Self {
        let attempt = DeliveryAttempt {
            sent_at: chrono::Utc::now(),
            error: Some("it was withdrawn, or its event was discarded or erased".to_owned()),
            ..DeliveryAttempt::default()
        };
        Self {
            lease,
            attempt,
            bytes: 0,
            canceled: true,
        }
    }

    /// Decides the delivery's new status, and when it is tried again.
    fn decide(&self, destination: &Destination, now: Timestamp) -> DecidedAttempt<'_> {
        let attempt = &self.attempt;
        let decided = |status, due_at| DecidedAttempt {
            lease: self.lease,
            status,
            due_at,
            attempt,
        };
        if attempt.error.is_none() {
            return decided(DeliveryStatus::Succeeded, None);
        }
        if self.canceled {
            return decided(DeliveryStatus::Canceled, None);
        }

        let failures = self.lease.failures + 1;
        let jitter = rand::random();
        match attempt.retry_at(failures, &destination.retry, now, jitter) {
            Some(due_at) => decided(DeliveryStatus::Pending, Some(due_at)),
            None => decided(DeliveryStatus::Failed, None),
        }
    }
}

fn count_and_log(destination: &str, decided: &DecidedAttempt) {
    static RETRY_LOG: Throttle = Throttle::new(5);

    let labels = [
        label("destination", destination),
        label("result", decided.status),
    ];
    METRICS.delivery_attempts.get_or_create(&labels).inc();

    let delivery_id = decided.lease.delivery_id;
    let error = decided.attempt.error.as_deref();
    match decided.status {
        DeliveryStatus::Failed => {
            tracing::error!(destination, delivery_id, error, "delivery given up");
        }
        DeliveryStatus::Pending if RETRY_LOG.allows() => {
            tracing::warn!(
                destination,
                delivery_id,
                error,
                "delivery failed, and will be retried"
            );
        }
        _ => {}
    }
}
