//! One turn of a destination's sender. No request is made while its transaction is open.

use std::time::Duration;

use crate::config::Destination;
use crate::db::deliveries::{self, Lease, Settled};
use crate::db::{self, destinations};
use crate::domain::Timestamp;
use crate::domain::delivery::{Attempt, DeliveryStatus};
use crate::domain::message::Outgoing;
use crate::domain::secret::Secret;
use crate::sender::standard_webhooks;
use crate::services::Context;
use crate::telemetry::metrics::{METRICS, label};
use crate::telemetry::traces;

/// Time to record an attempt that took its whole timeout.
const LEASE_MARGIN: Duration = Duration::from_secs(10);
const FEED_ROWS_A_TURN: i64 = 8;

pub struct Finished {
    lease: Lease,
    attempt: Attempt,
    /// There was nothing left to send.
    canceled: bool,
}

#[derive(Default)]
pub struct Turn {
    pub leased: Vec<(Lease, Option<Outgoing>)>,
    /// More messages wait to become deliveries.
    pub behind: bool,
}

/// Records the `finished` attempts, takes on new messages, and leases up to `free` deliveries.
pub async fn take_turn(
    context: &Context,
    destination: &Destination,
    finished: &[Finished],
    free: usize,
) -> db::Result<Turn> {
    let name = &destination.name;
    if finished.is_empty()
        && destinations::has_work(&mut *context.db.conn().await?, name).await? == Some(false)
    {
        return Ok(Turn::default());
    }

    let mut tx = context.db.begin().await?;
    let Some(mut locked) = destinations::lock(&mut tx, name).await? else {
        // It was added after the backup that has been restored.
        destinations::register(&mut tx, &[name]).await?;
        return tx.commit().await.map(|()| Turn::default());
    };
    let now = locked.now;
    let settled: Vec<Settled> = finished
        .iter()
        .map(|finished| finished.settle(destination, now))
        .collect();
    deliveries::record(&mut tx, &locked, &settled).await?;
    finished
        .iter()
        .filter(|finished| !finished.canceled)
        .for_each(|finished| locked.health.note(&finished.attempt, now));
    if locked.behind {
        let subscriptions = super::subscriptions_of(&mut tx, &context.config, name).await?;
        deliveries::follow_feed(&mut tx, &mut locked, &subscriptions, FEED_ROWS_A_TURN).await?;
    }

    let room = if locked.awaits_restore {
        0
    } else {
        locked.health.admits(free, now)
    };
    let leased = match room {
        0 => Vec::new(),
        room => {
            deliveries::claim(&mut tx, &locked, room, destination.timeout + LEASE_MARGIN).await?
        }
    };
    if locked.health.is_probing() && !leased.is_empty() {
        locked.health.probed(now);
    }
    locked.save(&mut tx).await?;
    tx.commit().await?;
    settled
        .iter()
        .for_each(|settled| report(destination, settled));
    Ok(Turn {
        leased,
        behind: locked.behind,
    })
}

pub async fn send(
    destination: &Destination,
    secrets: &[Secret],
    lease: Lease,
    message: Option<Outgoing>,
) -> Finished {
    let Some(message) = message else {
        let error = Some("its event was discarded or erased".to_owned());
        return Finished {
            lease,
            attempt: Attempt {
                sent_at: chrono::Utc::now(),
                error,
                ..Attempt::default()
            },
            canceled: true,
        };
    };
    let attempt = standard_webhooks::post(destination, secrets, &message.id, message.body()).await;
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
    Finished {
        lease,
        attempt,
        canceled: false,
    }
}

impl Finished {
    fn settle(&self, destination: &Destination, now: Timestamp) -> Settled<'_> {
        let Self {
            lease,
            attempt,
            canceled,
        } = self;
        let (status, due_at) = match attempt.error {
            None => (DeliveryStatus::Succeeded, None),
            Some(_) if *canceled => (DeliveryStatus::Canceled, None),
            Some(_) => {
                match attempt.retry_at(lease.failures + 1, &destination.retry, now, rand::random())
                {
                    Some(due_at) => (DeliveryStatus::Pending, Some(due_at)),
                    None => (DeliveryStatus::Failed, None),
                }
            }
        };
        Settled {
            lease: *lease,
            status,
            due_at,
            attempt,
        }
    }
}

fn report(
    destination: &Destination,
    Settled {
        lease,
        status,
        attempt,
        ..
    }: &Settled,
) {
    static RETRIES: crate::telemetry::Throttle = crate::telemetry::Throttle::new(5);
    let (destination, delivery_id, error) = (
        &destination.name,
        lease.delivery_id,
        attempt.error.as_deref(),
    );
    METRICS
        .delivery_attempts
        .get_or_create(&[label("destination", destination), label("result", status)])
        .inc();
    match status {
        DeliveryStatus::Failed => {
            tracing::error!(destination, delivery_id, error, "delivery given up")
        }
        DeliveryStatus::Pending if RETRIES.allows() => {
            tracing::warn!(
                destination,
                delivery_id,
                error,
                "delivery failed, and will be retried"
            )
        }
        _ => {}
    }
}
