//! The gauges of settlement. Amounts are in major units, since a dashboard knows no currency's
//! decimal places.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use strum::VariantArray;

use crate::config::Config;
use crate::domain::five_checks::Check;
use crate::domain::money::Currency;
use crate::services::browse::journal_sums::ProviderTotal;
use crate::services::browse::settlement_status::{OpenGaps, SettlementCoverage};
use crate::services::status::ServiceStatus;
use crate::telemetry::metrics::label;

type Labels<const N: usize> = [(&'static str, String); N];
type Amounts<const N: usize> = Family<Labels<N>, Gauge<f64, AtomicU64>>;

pub fn add_status(registry: &mut Registry, status: &ServiceStatus, config: &Config) {
    let settlement = &status.settlement;
    let stopped = (settlement.coverage.iter()).filter(|of| of.last_error.is_some());

    let mut gauge = |name: &str, help: &str, value: i64| {
        registry.register(name, help, ConstGauge::new(value));
    };
    gauge(
        "settlement_syncs_stopped",
        "Accounts whose last settlement sync has failed",
        stopped.count() as i64,
    );
    gauge(
        "settlement_syncs_overdue",
        "Accounts whose scheduled settlement sync is behind",
        settlement.overdue.len() as i64,
    );
    gauge(
        "payouts_awaiting_statement",
        "Payouts that are due on days which the bank statements do not cover",
        (settlement.statements.iter())
            .map(|end| end.waiting_payouts)
            .sum(),
    );
    gauge(
        "statement_wait_seconds",
        "How long the first of them has waited",
        settlement
            .longest_wait_for_statement(status.counts.now)
            .as_secs() as i64,
    );

    add_coverage(registry, status, config);
    add_mismatches(registry, &settlement.mismatches);
    add_amounts_at_stake(registry, &settlement.mismatches);
}

fn add_coverage(registry: &mut Registry, status: &ServiceStatus, config: &Config) {
    let ages = Family::<Labels<1>, Gauge>::default();
    for (name, endpoint) in &config.endpoints {
        let account = endpoint.account.to_string();
        let is_its_own = |of: &&SettlementCoverage| of.account_name() == account;
        let coverage = status.settlement.coverage.iter().find(is_its_own);
        let age = status.age(coverage.and_then(|of| of.complete_until));
        ages.get_or_create(&[label("endpoint", name)])
            .set(age.as_secs() as i64);
    }

    let help = "Since the time up to which its account's lines are complete, or 0 if there is none";
    registry.register("settlement_coverage_age_seconds", help, ages);
}

/// Each kind has its series from the start.
fn add_mismatches(registry: &mut Registry, open: &[OpenGaps]) {
    let counts = Family::<Labels<2>, Gauge>::default();
    for &check in Check::VARIANTS {
        for kind in check.kinds() {
            let of_kind = open.iter().filter(|gaps| gaps.kind == kind);
            let labels = [label("check", check.into_str()), label("kind", kind)];
            counts
                .get_or_create(&labels)
                .set(of_kind.map(|gaps| gaps.count).sum());
        }
    }

    let help = "Open mismatches of money on its way to the bank";
    registry.register("settlement_mismatches", help, counts);
}

fn add_amounts_at_stake(registry: &mut Registry, open: &[OpenGaps]) {
    let amounts = Amounts::<4>::default();
    for gaps in open {
        let (Some(check), Some(currency)) = (Check::of_kind(&gaps.kind), &gaps.currency) else {
            continue;
        };
        let labels = [
            label("check", check.into_str()),
            label("kind", &gaps.kind),
            label("mode", &gaps.mode),
            label("currency", currency),
        ];
        amounts
            .get_or_create(&labels)
            .set(major_units(gaps.at_stake, currency));
    }

    let help = "The sum of those mismatches' differences, in major units";
    registry.register("settlement_amount_at_stake", help, amounts);
}

pub fn add_balances(registry: &mut Registry, totals: &[ProviderTotal]) {
    let balances = Amounts::<4>::default();
    for total in totals {
        let labels = [
            label("provider", &total.provider),
            label("mode", &total.mode),
            label("ledger_account", &total.ledger_account),
            label("currency", &total.currency),
        ];
        balances
            .get_or_create(&labels)
            .set(major_units(total.balance, &total.currency));
    }

    let help = "Debits less credits in major units, of the accounts whose settlement is read";
    registry.register("journal_balance", help, balances);
}

fn major_units(minor_units: i64, currency_code: &str) -> f64 {
    let decimals = currency_code.parse().map_or(0, Currency::decimals);
    minor_units as f64 / f64::from(10_u32.pow(decimals))
}
