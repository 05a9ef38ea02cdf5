//! What this process counts. A label's values come from the configuration or from a fixed list.

use std::sync::LazyLock;

use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use strum::{Display, VariantArray};

use super::{logs, loop_health};
use crate::config::Config;
use crate::domain::delivery::DeliveryStatus;
use crate::domain::failure::Reason;
use crate::domain::outcome::EventStatus;
use crate::domain::refused::RefusalCause;

pub static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::new);

/// Stands for the endpoint of a request that named no known one.
pub const NO_ENDPOINT: &str = "-";

const ANSWER_BUCKETS: [f64; 11] = [
    0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0,
];
const QUEUE_WAIT_BUCKETS: [f64; 10] = [0.01, 0.025, 0.05, 0.1, 0.5, 1.0, 5.0, 30.0, 300.0, 3600.0];

type Labels<const N: usize> = [(&'static str, String); N];
type Histograms<const N: usize> = Family<Labels<N>, Histogram, fn() -> Histogram>;

/// [`Metrics::registry`] says what each one means.
pub struct Metrics {
    pub answer_seconds: Histograms<1>,
    pub accepted: Family<Labels<1>, Counter>,
    pub duplicates: Family<Labels<1>, Counter>,
    pub conflicts: Family<Labels<1>, Counter>,
    pub signature_refusals: Family<Labels<2>, Counter>,
    pub rejections: Family<Labels<2>, Counter>,
    pub clock_skew_seconds: Family<Labels<1>, Gauge>,
    pub order_registrations: Family<Labels<1>, Counter>,
    pub queue_wait_seconds: Histogram,
    pub processed: Family<Labels<1>, Counter>,
    pub retries: Counter,
    pub dead_lettered: Family<Labels<1>, Counter>,
    pub delivery_attempts: Family<Labels<2>, Counter>,
    pub api_reads: Family<Labels<1>, Counter>,
    pub auth_failures: Family<Labels<1>, Counter>,
    pub reload_failed: Gauge,
}

/// A label of a metric, or an attribute of a span.
pub fn label(name: &'static str, value: impl ToString) -> (&'static str, String) {
    (name, value.to_string())
}

impl RefusalCause {
    /// The series that counts this endpoint's refusals for this cause.
    pub fn counter(self, endpoint: &str) -> Counter {
        // The causes that concern the signature come first in the enum, and end with this one.
        let concerns_signature = self <= Self::Ahead;
        let family = if concerns_signature {
            &METRICS.signature_refusals
        } else {
            &METRICS.rejections
        };

        let labels = [label("endpoint", endpoint), label("cause", self)];
        family.get_or_create(&labels).clone()
    }
}

/// How a request to register an order was answered.
#[derive(Clone, Copy, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum RegistrationResult {
    Accepted,
    Invalid,
    /// Money has come under other terms.
    Refused,
    Unavailable,
}

impl RegistrationResult {
    pub fn counter(self) -> Counter {
        let labels = [label("result", self)];
        METRICS.order_registrations.get_or_create(&labels).clone()
    }
}

/// Where someone tries to get in to the admin port.
#[derive(Clone, Copy, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Entrance {
    Api,
    Console,
    SignOn,
    Metrics,
}

impl Entrance {
    pub fn failures(self) -> Counter {
        let labels = [label("via", self)];
        METRICS.auth_failures.get_or_create(&labels).clone()
    }
}

impl Metrics {
    fn new() -> Self {
        Self {
            answer_seconds: Family::new_with_constructor(|| Histogram::new(ANSWER_BUCKETS)),
            accepted: Family::default(),
            duplicates: Family::default(),
            conflicts: Family::default(),
            signature_refusals: Family::default(),
            rejections: Family::default(),
            clock_skew_seconds: Family::default(),
            order_registrations: Family::default(),
            queue_wait_seconds: Histogram::new(QUEUE_WAIT_BUCKETS),
            processed: Family::default(),
            retries: Counter::default(),
            dead_lettered: Family::default(),
            delivery_attempts: Family::default(),
            api_reads: Family::default(),
            auth_failures: Family::default(),
            reload_failed: Gauge::default(),
        }
    }

    /// Makes every series exist at zero, so that its first rise shows in `increase()`.
    pub fn declare(&self, config: &Config) {
        for endpoint in config.endpoints.keys() {
            self.declare_endpoint(endpoint);
        }
        for cause in [
            RefusalCause::UnknownEndpoint,
            RefusalCause::TooSlow,
            RefusalCause::Unavailable,
        ] {
            cause.counter(NO_ENDPOINT);
        }

        for result in RegistrationResult::VARIANTS {
            result.counter();
        }
        for entrance in Entrance::VARIANTS {
            entrance.failures();
        }
        for status in EventStatus::VARIANTS {
            _ = self.processed.get_or_create(&[label("result", status)]);
        }
        for reason in Reason::VARIANTS {
            _ = self.dead_lettered.get_or_create(&[label("reason", reason)]);
        }

        for destination in config.destinations.keys() {
            for status in DeliveryStatus::VARIANTS {
                let labels = [label("destination", destination), label("result", status)];
                _ = self.delivery_attempts.get_or_create(&labels);
            }
        }
    }

    fn declare_endpoint(&self, endpoint: &str) {
        let labels = [label("endpoint", endpoint)];
        _ = self.accepted.get_or_create(&labels);
        _ = self.duplicates.get_or_create(&labels);
        _ = self.conflicts.get_or_create(&labels);
        _ = self.answer_seconds.get_or_create(&labels);
        _ = self.clock_skew_seconds.get_or_create(&labels);
        _ = self.api_reads.get_or_create(&labels);

        for cause in RefusalCause::VARIANTS {
            if *cause != RefusalCause::UnknownEndpoint {
                cause.counter(endpoint);
            }
        }
    }

    /// Every metric under its name and help text, for one scrape.
    pub fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("hookledger");
        registry.register(
            "answer_seconds",
            "Time from a webhook's headers to its answer",
            self.answer_seconds.clone(),
        );
        registry.register(
            "accepted",
            "Requests that brought a new event",
            self.accepted.clone(),
        );
        registry.register(
            "duplicates",
            "Requests whose events were all known",
            self.duplicates.clone(),
        );
        registry.register(
            "conflicts",
            "Requests with a known event ID and other content",
            self.conflicts.clone(),
        );
        registry.register(
            "signature_refusals",
            "Requests answered 401",
            self.signature_refusals.clone(),
        );
        registry.register(
            "rejections",
            "Requests answered 403, 404, 408, 413, 415, 422 or 503",
            self.rejections.clone(),
        );
        registry.register(
            "clock_skew_seconds",
            "Our clock less the signing time of the last authentic request",
            self.clock_skew_seconds.clone(),
        );
        registry.register(
            "order_registrations",
            "Requests to register an order, by how they were answered",
            self.order_registrations.clone(),
        );
        registry.register(
            "queue_wait_seconds",
            "Time from an event's receipt to its first result",
            self.queue_wait_seconds.clone(),
        );
        registry.register(
            "processed",
            "Events that a worker has had, by the status that it gave them",
            self.processed.clone(),
        );
        registry.register(
            "retries",
            "Failed attempts that will be repeated",
            self.retries.clone(),
        );
        registry.register(
            "dead_lettered",
            "Events that a worker made dead letters",
            self.dead_lettered.clone(),
        );
        registry.register(
            "delivery_attempts",
            "Attempts, by the status that they left the delivery in",
            self.delivery_attempts.clone(),
        );
        registry.register(
            "api_reads",
            "Requests to a provider's API, for look-ups and reconciliation",
            self.api_reads.clone(),
        );
        registry.register(
            "auth_failures",
            "Wrong tokens and refused log-ins",
            self.auth_failures.clone(),
        );
        registry.register(
            "reload_failed",
            "1 if the last SIGHUP was refused, so the old configuration is in use",
            self.reload_failed.clone(),
        );
        registry.register(
            "log_lines_dropped",
            "Lines that were not written, since their reader had stalled",
            ConstCounter::new(logs::lines_dropped()),
        );
        register_loops(&mut registry);
        registry
    }
}

fn register_loops(registry: &mut Registry) {
    let last_success = Family::<Labels<1>, Gauge>::default();
    let stalled = Family::<Labels<1>, Gauge>::default();
    let restarts = Family::<Labels<1>, Counter>::default();

    for loop_health in loop_health::all() {
        let labels = [label("loop", &loop_health.name)];
        let succeeded_at = loop_health.succeeded_at().map_or(0, |at| at.timestamp());
        let is_stalled = loop_health.stall().is_some();

        last_success.get_or_create(&labels).set(succeeded_at);
        stalled.get_or_create(&labels).set(is_stalled.into());
        restarts
            .get_or_create(&labels)
            .inc_by(loop_health.restarts());
    }

    registry.register(
        "loop_last_success_timestamp_seconds",
        "When a round of it last ended well, or 0",
        last_success,
    );
    registry.register("loop_stalled", "1 while it gets nothing done", stalled);
    registry.register(
        "loop_restarts",
        "How often it was started again after a panic or a hang",
        restarts,
    );
}
