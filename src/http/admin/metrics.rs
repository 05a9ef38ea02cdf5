//! `/metrics`: this process's counters, and gauges that are read from the database at each scrape.

use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::Admin;
use crate::config::Config;
use crate::db;
use crate::domain::account::Account;
use crate::services::browse::deliveries::Destination;
use crate::services::browse::operations::Coverage;
use crate::services::status::{self, Status};
use crate::telemetry::metrics::{METRICS, label};

const DEADLINE: Duration = Duration::from_secs(4);

pub async fn scrape(State(Admin { context, keys }): State<Admin>) -> impl IntoResponse {
    let mut registry = METRICS.registry();
    let status = db::within(DEADLINE, status::status(&context, &keys)).await;
    registry.register(
        "database_up",
        "1 if this scrape could read the database",
        ConstGauge::new(i64::from(status.is_ok())),
    );
    if let Ok(status) = status {
        add_gauges(&mut registry, &status, &context.config);
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .expect("a string takes any text");
    (
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    )
}

fn add_gauges(registry: &mut Registry, status: &Status, config: &Config) {
    let (counts, age) = (&status.counts, |since| status.age(since).as_secs() as i64);
    for (name, help, value) in [
        (
            "queue_depth",
            "Events that are ready for a worker",
            counts.queued,
        ),
        (
            "queue_oldest_age_seconds",
            "How long the first of them has waited",
            age(counts.oldest_queued_at),
        ),
        (
            "retrying_events",
            "Events that wait for their next attempt",
            counts.retrying,
        ),
        (
            "waiting_events",
            "Events that wait for a capture or a look-up",
            counts.waiting,
        ),
        ("held_events", "Events that are held", counts.held),
        ("dead_letters", "Open dead letters", counts.dead_letters),
        (
            "dead_letters_oldest_age_seconds",
            "The age of the oldest",
            age(counts.oldest_dead_letter_at),
        ),
        (
            "open_conflicts",
            "Conflicts that need an operator",
            counts.conflicts,
        ),
        ("mismatches", "Open mismatches", counts.mismatches),
        (
            "stands_back",
            "1 if a later release has migrated the database",
            status.stands_back.into(),
        ),
        (
            "replica_disagreements",
            "Differences between the replicas' configurations",
            status.disagreements.len() as i64,
        ),
        (
            "unserved_work",
            "Events and look-ups that no running worker is configured for",
            status.unserved.iter().map(|work| work.count).sum(),
        ),
        (
            "restore_unsettled",
            "1 while a restore is unfinished, or could not ask a provider",
            status.restore.is_some().into(),
        ),
        (
            "reconciliations_overdue",
            "Accounts whose schedule has missed a turn",
            status.overdue.len() as i64,
        ),
        ("lookups", "Look-ups that are not done yet", counts.lookups),
        (
            "oldest_transaction_age_seconds",
            "Of whatever keeps Postgres from clearing the queue",
            age(counts.oldest_transaction_at),
        ),
        (
            "reconciliations_stopped",
            "Accounts whose schedule has failed",
            status
                .coverage
                .iter()
                .filter(|c| c.last_error.is_some())
                .count() as i64,
        ),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }

    let mut each = |name, help, by, values: Vec<(&String, i64)>| {
        let family = Family::<_, Gauge>::default();
        values
            .into_iter()
            .for_each(|(key, value)| _ = family.get_or_create(&[label(by, key)]).set(value));
        registry.register(name, help, family);
    };
    let destinations = |value: &dyn Fn(&Destination) -> i64| {
        status
            .destinations
            .iter()
            .filter(|d| config.destinations.contains_key(&d.name))
            .map(|d| (&d.name, value(d)))
            .collect()
    };
    each(
        "deliveries_pending",
        "Counted up to 100,000",
        "destination",
        destinations(&|d| d.pending),
    );
    each(
        "deliveries_failed",
        "Deliveries that have used up their retries",
        "destination",
        destinations(&|d| d.failed),
    );
    each(
        "delivery_lag_seconds",
        "The age of the oldest message that waits for it",
        "destination",
        destinations(&|d| age(d.oldest_pending_at)),
    );
    each(
        "destination_paused",
        "1 while it is paused",
        "destination",
        destinations(&|d| d.paused.is_some().into()),
    );

    let coverage_age = |account: &Account| {
        let is_its_own = |known: &&Coverage| {
            format!("{}:{}:{}", known.provider, known.account, known.mode) == account.to_string()
        };
        age(status
            .coverage
            .iter()
            .find(is_its_own)
            .and_then(|coverage| coverage.complete_until))
    };
    let coverage_ages = config
        .endpoints
        .iter()
        .map(|(name, endpoint)| (name, coverage_age(&endpoint.account)));
    each(
        "coverage_age_seconds",
        "Since the end of its account's coverage, or 0 if it has none",
        "endpoint",
        coverage_ages.collect(),
    );

    let last_event = |name: &String| {
        status
            .keys
            .iter()
            .filter(|key| key.endpoint == *name)
            .filter_map(|key| key.last_used_at)
            .max()
    };
    let last_events = config
        .endpoints
        .keys()
        .map(|name| (name, last_event(name).map_or(0, |at| at.timestamp())));
    each(
        "last_event_timestamp_seconds",
        "The last verified request or hint that found a payment, or 0",
        "endpoint",
        last_events.collect(),
    );
    let ends = config
        .endpoints
        .keys()
        .map(|name| (name, status.keys_end(name).map_or(0, |at| at.timestamp())));
    each(
        "keys_end_timestamp_seconds",
        "When its last key ends, or 0 if one has no end",
        "endpoint",
        ends.collect(),
    );
}
