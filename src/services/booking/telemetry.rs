//! The logs, metrics and traces of what a worker has committed.

use chrono::Utc;

use crate::domain::Timestamp;
use crate::domain::outcome::{EventStatus, Outcome};
use crate::services::translation::TranslatedEvent;
use crate::telemetry::metrics::{METRICS, label};
use crate::telemetry::{activity, traces};

/// Both lists are in order of receipt. An event that stayed in the queue has no outcome.
pub fn report_batch(events: &[TranslatedEvent], outcomes: &[Outcome], began_at: Timestamp) {
    let now = Utc::now();
    let mut longest_wait_ms = 0;

    for outcome in outcomes {
        report_outcome(outcome);

        let Ok(index) = events.binary_search_by_key(&outcome.inbox_id, TranslatedEvent::id) else {
            continue;
        };
        let event = &events[index];
        record_span(event, outcome, began_at);

        let is_first_attempt = event.stored.outcome.attempts == 0;
        if is_first_attempt {
            let wait = now - event.stored.received_at;
            METRICS.queue_wait_seconds.observe(wait.as_seconds_f64());
            longest_wait_ms = longest_wait_ms.max(wait.num_milliseconds());
        }
    }
    activity::update(|activity| activity.longest_ms = activity.longest_ms.max(longest_wait_ms));
}

fn record_span(event: &TranslatedEvent, outcome: &Outcome, began_at: Timestamp) {
    traces::record(|| traces::Span {
        name: "book",
        event: format!("{}:{}", event.stored.account, event.stored.event_id),
        is_root: false,
        began_at,
        attributes: vec![
            label("hookledger.status", outcome.status),
            label("hookledger.inbox_id", outcome.inbox_id),
        ],
        error: outcome.last_error.as_deref(),
    });
}

pub fn report_outcome(outcome: &Outcome) {
    let inbox_id = outcome.inbox_id;
    let status = outcome.status;
    let attempts = outcome.attempts;
    let error = outcome.last_error.as_deref();

    let result_labels = [label("result", status)];
    METRICS.processed.get_or_create(&result_labels).inc();

    match status {
        EventStatus::Failed => {
            let reason = outcome.reason.map(|reason| reason.into_str());
            let reason_labels = [label("reason", reason.unwrap_or_default())];
            METRICS.dead_lettered.get_or_create(&reason_labels).inc();
            tracing::error!(inbox_id, attempts, reason, error, "event dead-lettered");
            activity::update(|activity| activity.failed += 1);
        }
        EventStatus::Retrying => {
            METRICS.retries.inc();
            tracing::warn!(
                inbox_id,
                attempts,
                error,
                "event failed, and will be retried"
            );
            activity::update(|activity| activity.failed += 1);
        }
        _ => tracing::debug!(inbox_id, %status, "event applied"),
    }
}
