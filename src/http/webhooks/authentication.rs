//! Checks a request's signature, and finds out for the operator why one does not fit.

use std::time::Duration;

use chrono::Utc;

use super::rejection::Rejection;
use crate::config::LoadedConfig;
use crate::domain::Timestamp;
use crate::providers::endpoint::Endpoint;
use crate::providers::verification::{Refusal, VerifiedBody, WebhookRequest, verify};
use crate::telemetry::Throttle;
use crate::telemetry::metrics::{METRICS, label};

/// A sender with a wider tolerance may repeat its first attempt's signing time, which says nothing
/// of its clock.
const MAX_TOLERANCE_FOR_SKEW: Duration = Duration::from_hours(1);

pub enum Authentication {
    Verified(VerifiedBody),
    /// There is no signature to judge. The refusal holds, unless the provider sends such requests.
    UnsignedRequest(Refusal),
    Failed(Rejection),
}

pub fn authenticate(
    loaded: &LoadedConfig,
    endpoint: &Endpoint,
    webhook: &WebhookRequest,
) -> Authentication {
    let now = Utc::now();
    let credentials = &loaded.keys.endpoints[&endpoint.name];

    let result = verify(endpoint, credentials, webhook, now);
    report_clock_skew(endpoint, &result, now);
    let refusal = match result {
        Ok(verified) => return Authentication::Verified(verified),
        Err(refusal) => refusal,
    };

    let is_unsigned = match refusal {
        Refusal::NoHeader(_) => true,
        Refusal::BasicAuth => false,
        // To an endpoint without keys, a signature says nothing.
        _ => credentials.keys.is_empty(),
    };
    if is_unsigned {
        return Authentication::UnsignedRequest(refusal);
    }

    if refusal.is_no_match()
        && let Some(other) = other_endpoint_that_verifies(loaded, endpoint, webhook, now)
    {
        return Authentication::Failed(Rejection::SignedForEndpoint(other.name.clone()));
    }
    Authentication::Failed(Rejection::Unverified(refusal))
}

/// Finds the endpoint that a request may have been meant for.
fn other_endpoint_that_verifies<'a>(
    loaded: &'a LoadedConfig,
    endpoint: &Endpoint,
    webhook: &WebhookRequest,
    now: Timestamp,
) -> Option<&'a Endpoint> {
    // Trying every endpoint's keys multiplies the work that a forger can cause, so it is rationed.
    static SEARCHES: Throttle = Throttle::new(20);
    if !SEARCHES.allows() {
        return None;
    }

    for other in loaded.config.endpoints.values() {
        let credentials = &loaded.keys.endpoints[&other.name];
        if other.name != endpoint.name && verify(other, credentials, webhook, now).is_ok() {
            return Some(other);
        }
    }
    None
}

fn report_clock_skew(endpoint: &Endpoint, result: &Result<VerifiedBody, Refusal>, now: Timestamp) {
    let Some(tolerance) = endpoint.tolerance else {
        return;
    };
    if tolerance.as_secs() > MAX_TOLERANCE_FOR_SKEW.as_secs() {
        return;
    }

    if let Some(seconds) = seconds_since_signing(result, now) {
        let labels = [label("endpoint", &endpoint.name)];
        METRICS
            .clock_skew_seconds
            .get_or_create(&labels)
            .set(seconds);
    }
}

/// Known only if the signature fits and covers a time. Negative if the sender's clock is ahead.
fn seconds_since_signing(result: &Result<VerifiedBody, Refusal>, now: Timestamp) -> Option<i64> {
    match result {
        Ok(verified) => Some(now.timestamp() - verified.signed_at()?),
        Err(Refusal::Stale(seconds)) => i64::try_from(*seconds).ok(),
        Err(Refusal::Ahead(seconds)) => i64::try_from(*seconds).ok().map(|seconds| -seconds),
        Err(_) => None,
    }
}
