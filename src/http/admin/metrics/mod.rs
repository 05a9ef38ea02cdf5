//! `/metrics`: this process's counters, and gauges that are read from the database at each scrape.

mod settlement;

use std::time::Duration;

use axum::Extension;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use strum::VariantArray;

use super::auth::Scraper;
use crate::config::Config;
use crate::db;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::attention::Cause;
use crate::services::status::{self, Census, Counted, ServiceStatus};
use crate::telemetry::metrics::{METRICS, label};

const DEADLINE: Duration = Duration::from_secs(4);
const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub async fn scrape(
    Scraper(admin): Scraper,
    Extension(census): Extension<Census>,
) -> impl IntoResponse {
    let mut registry = METRICS.registry();
    let status = db::within(
        DEADLINE,
        status::status_without_amounts(&admin.context, &admin.keys),
    );
    let (status, counted) = tokio::join!(status, census.latest());

    registry.register(
        "database_up",
        "1 if this scrape could read the database",
        ConstGauge::new(i64::from(status.is_ok())),
    );
    if let Ok(status) = &status {
        add_totals(&mut registry, status);
        add_attention(&mut registry, status);
        add_orders(&mut registry, status);
        add_destinations(&mut registry, status, &admin.context.config);
        add_endpoints(&mut registry, status, &admin.context.config);
        settlement::add_status(&mut registry, status, &admin.context.config);
    }
    if let Some(counts) = &counted {
        add_billing(&mut registry, counts);
        settlement::add_balances(&mut registry, &counts.journal_balances);
    }

    let mut text = String::new();
    encode(&mut text, &registry).expect("a string takes any text");
    ([(header::CONTENT_TYPE, CONTENT_TYPE)], text)
}

/// The gauges without labels.
fn add_totals(registry: &mut Registry, status: &ServiceStatus) {
    let counts = &status.counts;
    let unserved_work = status.unserved.iter().map(|work| work.count).sum();
    let stopped_accounts = status
        .coverage
        .iter()
        .filter(|coverage| coverage.last_error.is_some());

    let mut gauge = |name: &str, help: &str, value: i64| {
        registry.register(name, help, ConstGauge::new(value));
    };
    gauge(
        "queue_depth",
        "Events that are ready for a worker",
        counts.queued,
    );
    gauge(
        "tokens_expiring",
        "Tokens that are in use, and end soon or have just ended",
        status.expiring_tokens.len() as i64,
    );
    gauge(
        "queue_oldest_age_seconds",
        "How long the first of them has waited",
        age_in_seconds(status, counts.oldest_queued_at),
    );
    gauge(
        "retrying_events",
        "Events that wait for their next attempt",
        counts.retrying,
    );
    gauge(
        "waiting_events",
        "Events that wait for a capture or a look-up",
        counts.waiting,
    );
    gauge("held_events", "Events that are held", counts.held);
    gauge("dead_letters", "Open dead letters", counts.dead_letters);
    gauge(
        "dead_letters_oldest_age_seconds",
        "The age of the oldest",
        age_in_seconds(status, counts.oldest_dead_letter_at),
    );
    gauge(
        "open_conflicts",
        "Conflicts that need an operator",
        counts.conflicts,
    );
    gauge("mismatches", "Open mismatches", counts.mismatches);
    gauge(
        "stands_back",
        "1 if a later release has migrated the database",
        status.stands_back.into(),
    );
    gauge(
        "replica_disagreements",
        "Differences between the replicas' configurations",
        status.disagreements.len() as i64,
    );
    gauge(
        "unserved_work",
        "Events and look-ups that no running worker is configured for",
        unserved_work,
    );
    gauge(
        "restore_unsettled",
        "1 while a restore is unfinished, or could not ask a provider",
        status.restore.is_some().into(),
    );
    gauge(
        "reconciliations_overdue",
        "Accounts whose schedule has missed a turn",
        status.overdue.len() as i64,
    );
    gauge("lookups", "Look-ups that are not done yet", counts.lookups);
    gauge(
        "oldest_transaction_age_seconds",
        "Of whatever keeps Postgres from clearing the queue",
        age_in_seconds(status, counts.oldest_transaction_at),
    );
    gauge(
        "reconciliations_stopped",
        "Accounts whose schedule has failed",
        stopped_accounts.count() as i64,
    );
}

fn add_attention(registry: &mut Registry, status: &ServiceStatus) {
    let help = "Problems that `status` shows";
    let problems = LabeledGauges::register(registry, "attention", help, "cause");
    for &cause in Cause::VARIANTS {
        let shown = status.attention.iter().filter(|item| item.cause == cause);
        problems.set(cause.into_str(), shown.count() as i64);
    }
}

fn add_orders(registry: &mut Registry, status: &ServiceStatus) {
    let help = "Open mismatches of orders that are not paid as expected";
    let mismatches = LabeledGauges::register(registry, "order_mismatches", help, "kind");
    for (kind, open) in &status.order_mismatches {
        mismatches.set(kind, *open);
    }
}

fn add_billing(registry: &mut Registry, counts: &Counted) {
    let subscriptions = ("subscriptions", "Subscriptions", &counts.subscriptions);
    let invoices = (
        "unsettled_invoices",
        "Invoices that are neither paid nor void",
        &counts.unsettled_invoices,
    );

    for (name, help, by_status) in [subscriptions, invoices] {
        let family = Family::<[(&str, String); 2], Gauge>::default();
        for counted in by_status {
            let labels = [
                label("status", &counted.status),
                label("mode", &counted.mode),
            ];
            family.get_or_create(&labels).set(counted.count);
        }
        registry.register(name, help, family);
    }
}

/// The gauges of each destination that this replica is configured with.
fn add_destinations(registry: &mut Registry, status: &ServiceStatus, config: &Config) {
    let mut gauges = |name, help| LabeledGauges::register(registry, name, help, "destination");
    let pending = gauges("deliveries_pending", "Counted up to 100,000");
    let failed = gauges(
        "deliveries_failed",
        "Deliveries that have used up their retries",
    );
    let lag = gauges(
        "delivery_lag_seconds",
        "The age of the oldest message that waits for it",
    );
    let paused = gauges("destination_paused", "1 while it is paused");

    for destination in &status.destinations {
        let name = &destination.name;
        if !config.destinations.contains_key(name) {
            continue;
        }
        pending.set(name, destination.pending);
        failed.set(name, destination.failed);
        lag.set(name, age_in_seconds(status, destination.oldest_pending_at));
        paused.set(name, destination.paused.is_some().into());
    }
}

/// The gauges of each endpoint that this replica is configured with.
fn add_endpoints(registry: &mut Registry, status: &ServiceStatus, config: &Config) {
    let mut gauges = |name, help| LabeledGauges::register(registry, name, help, "endpoint");
    let coverage_age = gauges(
        "coverage_age_seconds",
        "Since the end of its account's coverage, or 0 if it has none",
    );
    let last_event = gauges(
        "last_event_timestamp_seconds",
        "The last verified request or hint that found a payment, or 0",
    );
    let keys_end = gauges(
        "keys_end_timestamp_seconds",
        "When its last key ends, or 0 if one has no end",
    );

    for (name, endpoint) in &config.endpoints {
        let covered_until = covered_until(status, &endpoint.account);
        coverage_age.set(name, age_in_seconds(status, covered_until));
        last_event.set(name, unix_seconds(last_key_use(status, name)));
        keys_end.set(name, unix_seconds(status.keys_end(name)));
    }
}

fn covered_until(status: &ServiceStatus, account: &Account) -> Option<Timestamp> {
    let wanted = account.to_string();
    let coverage = status
        .coverage
        .iter()
        .find(|row| format!("{}:{}:{}", row.provider, row.account, row.mode) == wanted)?;
    coverage.complete_until
}

fn last_key_use(status: &ServiceStatus, endpoint: &str) -> Option<Timestamp> {
    status
        .keys
        .iter()
        .filter(|key| key.endpoint == endpoint)
        .filter_map(|key| key.last_used_at)
        .max()
}

fn age_in_seconds(status: &ServiceStatus, since: Option<Timestamp>) -> i64 {
    status.age(since).as_secs() as i64
}

fn unix_seconds(time: Option<Timestamp>) -> i64 {
    time.map_or(0, |time| time.timestamp())
}

/// One metric, with a gauge for each value of its one label.
struct LabeledGauges {
    label_name: &'static str,
    family: Family<[(&'static str, String); 1], Gauge>,
}

impl LabeledGauges {
    fn register(registry: &mut Registry, name: &str, help: &str, label_name: &'static str) -> Self {
        let family = Family::default();
        // A clone shares its gauges, so the registry sees those that are set later.
        registry.register(name, help, family.clone());
        Self { label_name, family }
    }

    fn set(&self, label_value: &str, value: i64) {
        let labels = [label(self.label_name, label_value)];
        self.family.get_or_create(&labels).set(value);
    }
}
