//! Logs, metrics and traces of what a worker has committed.

use super::TranslatedEvent;
use crate::domain::Timestamp;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::telemetry::metrics::{METRICS, label};
use crate::telemetry::{activity, traces};

/// Both lists are in order of receipt.
pub fn batch(readings: &[TranslatedEvent], outcomes: &[Outcome], began_at: Timestamp) {
    let (now, mut longest_ms) = (chrono::Utc::now(), 0);
    for result in outcomes {
        outcome(result);
        let Ok(index) =
            readings.binary_search_by_key(&result.inbox_id, |r| r.event.outcome.inbox_id)
        else {
            continue;
        };
        let event = &readings[index].event;
        if event.outcome.attempts == 0 {
            METRICS
                .queue_wait_seconds
                .observe((now - event.received_at).as_seconds_f64());
            longest_ms = longest_ms.max((now - event.received_at).num_milliseconds());
        }
        traces::record(|| traces::Span {
            name: "book",
            event: format!("{}:{}", event.account, event.event_id),
            is_root: false,
            began_at,
            attributes: vec![
                label("hookledger.status", result.status),
                label("hookledger.inbox_id", result.inbox_id),
            ],
            error: result.last_error.as_deref(),
        });
    }
    activity::note(|activity| activity.longest_ms = activity.longest_ms.max(longest_ms));
}

pub fn outcome(
    Outcome {
        inbox_id,
        status,
        attempts,
        reason,
        last_error,
        ..
    }: &Outcome,
) {
    let (reason, error) = (reason.map(<&str>::from), last_error.as_deref());
    METRICS
        .processed
        .get_or_create(&[label("result", status)])
        .inc();
    match status {
        EventStatus::Failed => {
            METRICS
                .dead_lettered
                .get_or_create(&[label("reason", reason.unwrap_or_default())])
                .inc();
            tracing::error!(inbox_id, attempts, reason, error, "event dead-lettered");
        }
        EventStatus::Retrying => {
            METRICS.retries.inc();
            tracing::warn!(
                inbox_id,
                attempts,
                error,
                "event failed, and will be retried"
            );
        }
        _ => return tracing::debug!(inbox_id, %status, "event applied"),
    }
    activity::note(|activity| activity.failed += 1);
}
