//! The metrics, activity and traces of a webhook that has been committed.

use crate::domain::Timestamp;
use crate::providers::endpoint::Endpoint;
use crate::providers::verification::VerifiedBody;
use crate::services::intake::Receipt;
use crate::telemetry::metrics::{METRICS, label};
use crate::telemetry::{activity, traces};

pub fn committed(
    endpoint: &Endpoint,
    verified: &VerifiedBody,
    receipt: Receipt,
    began_at: Timestamp,
) {
    let (counters, result) = match receipt {
        Receipt::New => (&METRICS.accepted, "new"),
        Receipt::Duplicate => (&METRICS.duplicates, "duplicate"),
        Receipt::Conflict => (&METRICS.conflicts, "conflict"),
        // This one is reported as a rejection.
        Receipt::Forged => return,
    };
    counters
        .get_or_create(&[label("endpoint", &endpoint.name)])
        .inc();

    activity::update(|activity| {
        activity.accepted += 1;
        let key = (endpoint.name.clone(), verified.key_id().to_owned());
        activity.key_uses.insert(key, began_at);
    });

    for event in verified.events() {
        traces::record(|| {
            let account = endpoint
                .account
                .with_sub_account(event.sub_account.as_deref());
            traces::Span {
                name: "receive",
                event: format!("{account}:{}", event.event_id),
                is_root: receipt == Receipt::New,
                began_at,
                attributes: vec![
                    label("hookledger.endpoint", &endpoint.name),
                    label("hookledger.result", result),
                ],
                error: None,
            }
        });
    }
}
