//! What must hold after all the scenarios.

use std::collections::HashSet;

use anyhow::Result;
use futures_util::TryStreamExt;

use crate::testkit::drill::checks::Checklist;
use crate::testkit::drill::liveness::{NOTHING_STUCK, stuck_work};
use crate::testkit::drill::system::{Chores, SystemUnderTest};
use crate::testkit::drill::truth::{NO_PAYMENT_DIFFERS, differing_payments};

/// For the system that met the faults and the load.
pub async fn after_faults(system: &SystemUnderTest, checks: &mut Checklist<'_>) {
    let observed = stuck_work(system, Chores::Off).await;
    checks.add("No work is stuck", NOTHING_STUCK, observed);

    let observed = lost_events(system).await;
    checks.add(
        "Every acknowledged event is in the inbox",
        "0 lost",
        observed,
    );

    let observed = differing_payments(system).await;
    let scenario = "Each payment and its ledger equal the truth";
    checks.add(scenario, NO_PAYMENT_DIFFERS, observed);

    let observed = missing_messages(system).await;
    checks.add("Every message reached the app", "0 missing", observed);

    let observed = unfinished_events(system).await;
    let scenario = "Every event succeeded, or was traced and replayed";
    checks.add(scenario, "0 left", observed);

    let observed = audit(system).await;
    checks.add("audit", "0 differences", observed);
}

/// For the system whose database was restored. It has lost events and its messages are pruned, so
/// neither can be counted.
pub async fn after_operations(system: &SystemUnderTest, checks: &mut Checklist<'_>) {
    let observed = stuck_work(system, Chores::EverySecond).await;
    let scenario = "After those, no work or chore is stuck";
    checks.add(scenario, NOTHING_STUCK, observed);

    let observed = differing_payments(system).await;
    let scenario = "After those, each payment equals the truth";
    checks.add(scenario, NO_PAYMENT_DIFFERS, observed);
}

async fn lost_events(system: &SystemUnderTest) -> Result<String> {
    system.database.wait_for_workers().await?;
    let stored: HashSet<String> = sqlx::query_scalar("SELECT event_id FROM hookledger.inbox")
        .fetch(&system.database.pool)
        .try_collect()
        .await?;

    let lost = system.webhooks.acknowledged().difference(&stored).count();
    Ok(format!("{lost} lost"))
}

async fn missing_messages(system: &SystemUnderTest) -> Result<String> {
    system.database.wait_for_deliveries().await?;
    let message_ids: Vec<String> =
        sqlx::query_scalar("SELECT message_id FROM hookledger.outbox WHERE type LIKE 'payment.%'")
            .fetch_all(&system.database.pool)
            .await?;

    let missing = message_ids
        .iter()
        .filter(|id| system.app.times_received(id) == 0)
        .count();
    Ok(format!("{missing} missing"))
}

async fn unfinished_events(system: &SystemUnderTest) -> Result<String> {
    let unfinished: Vec<String> = sqlx::query_scalar(
        "SELECT concat_ws(' ', event_type, status, outcome, last_error)
         FROM hookledger.inbox
         WHERE status <> 'succeeded'
         ORDER BY id",
    )
    .fetch_all(&system.database.pool)
    .await?;

    Ok(match unfinished.first() {
        Some(oldest) => format!("{} left, the oldest: {oldest}", unfinished.len()),
        None => "0 left".to_owned(),
    })
}

pub async fn audit(system: &SystemUnderTest) -> Result<String> {
    let report = system.service.run_command(&["audit"]).await?;
    Ok(format!("{} differences", report["differences"]))
}
