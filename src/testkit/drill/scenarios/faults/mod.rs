//! One fault at a time: which faults the drill causes, in what order, and what it expects of each.

mod backlog;
mod kills;
mod outages;

use anyhow::Result;

use crate::testkit::drill::checks::Checklist;
use crate::testkit::drill::system::{Outage, SystemUnderTest};
use crate::testkit::drill::write_pause::{PauseAt, release_held_writes};
use backlog::Poison;
use kills::IntakeKill;

const RECOVERS: &str = "503; then one effect, with no restart";

/// The gaps between the writes of a worker's transaction, in order.
const WORKER_KILLS: [(&str, PauseAt); 5] = [
    ("before the marker", PauseAt::RowInsert("outcomes")),
    (
        "between marker and payment",
        PauseAt::RowInsert("payment_records"),
    ),
    ("between payment and outbox", PauseAt::RowInsert("messages")),
    (
        "between outbox and ledger",
        PauseAt::RowInsert("ledger_transfers"),
    ),
    (
        "between ledger and commit",
        PauseAt::Commit("ledger_transfers"),
    ),
];

pub async fn run(system: &SystemUnderTest, checks: &mut Checklist<'_>) {
    let mut checks = RepairingChecklist { system, checks };
    check_kills(system, &mut checks).await;
    check_database_outages(system, &mut checks).await;
    check_backlogs(system, &mut checks).await;
    check_other_parts(system, &mut checks).await;
}

/// Repairs the system after a scenario that failed halfway, so that the next finds it working.
struct RepairingChecklist<'a, 'callback> {
    system: &'a SystemUnderTest,
    checks: &'a mut Checklist<'callback>,
}

impl RepairingChecklist<'_, '_> {
    async fn add(&mut self, scenario: &str, expected: &str, observed: Result<String>) {
        if observed.is_err() {
            self.system.database.proxy.restore();
            _ = release_held_writes(&self.system.database).await;
            _ = self.system.service.restart().await;
        }
        self.checks.add(scenario, expected, observed);
    }
}

async fn check_kills(system: &SystemUnderTest, checks: &mut RepairingChecklist<'_, '_>) {
    let scenario = "Killed before the inbox commit";
    let expected = "no answer; 0 stored; resent: one effect";
    let observed = kills::during_intake(system, IntakeKill::BeforeCommit).await;
    checks.add(scenario, expected, observed).await;

    let scenario = "Killed after it, before the answer";
    let expected = "no answer; 1 stored; resent: one effect";
    let observed = kills::during_intake(system, IntakeKill::AfterCommit).await;
    checks.add(scenario, expected, observed).await;

    for (when, place) in WORKER_KILLS {
        let scenario = format!("Worker killed {when}");
        let expected = "0 rows written; then one effect";
        let observed = kills::during_booking(system, place).await;
        checks.add(&scenario, expected, observed).await;
    }
}

async fn check_database_outages(system: &SystemUnderTest, checks: &mut RepairingChecklist<'_, '_>) {
    let observed = outages::database_down(system, Outage::Cut).await;
    checks
        .add("Connection to Postgres cut", RECOVERS, observed)
        .await;

    let observed = outages::database_down(system, Outage::Stall).await;
    checks.add("Connection stalled", RECOVERS, observed).await;

    let scenario = "Connection cut during the inbox COMMIT";
    let observed = outages::cut_during_commit(system, "events").await;
    checks.add(scenario, RECOVERS, observed).await;

    let scenario = "Connection cut during a worker's COMMIT";
    let expected = "200; then one effect, with no restart";
    let observed = outages::cut_during_commit(system, "ledger_transfers").await;
    checks.add(scenario, expected, observed).await;

    let observed = outages::database_down(system, Outage::Crash).await;
    checks.add("Postgres crashed", RECOVERS, observed).await;
}

async fn check_backlogs(system: &SystemUnderTest, checks: &mut RepairingChecklist<'_, '_>) {
    let scenario = "Workers stopped, then started";
    let expected = "20 queued; then 20 booked once";
    let observed = backlog::workers_stopped(system).await;
    checks.add(scenario, expected, observed).await;

    let scenario = "Poison: a trigger refuses it";
    let expected = "1 dead letter: retries_exhausted; 9 others booked; replayed: one effect";
    let observed = backlog::poisoned(system, Poison::RefusedByTrigger).await;
    checks.add(scenario, expected, observed).await;

    let scenario = "Poison: it kills each worker";
    let expected = "1 dead letter: crashed; 9 others booked; replayed: one effect";
    let observed = backlog::poisoned(system, Poison::KillsWorker).await;
    checks.add(scenario, expected, observed).await;
}

/// Faults between the service and the provider's API or the app.
async fn check_other_parts(system: &SystemUnderTest, checks: &mut RepairingChecklist<'_, '_>) {
    let expected = "3 requests; 1 dead letter; replayed: booked";
    let observed = outages::read_api_down(system).await;
    checks.add("Read API down", expected, observed).await;

    let expected = "4 attempts; retried: 1 arrival";
    let observed = outages::destination_down(system).await;
    checks.add("Destination down", expected, observed).await;

    let scenario = "Killed after a delivery, before its record";
    let expected = "2 arrivals under one ID";
    let observed = kills::after_delivery(system).await;
    checks.add(scenario, expected, observed).await;
}
