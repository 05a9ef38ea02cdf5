//! A service that is half configured, half restored or half broken.
//!
//! These scenarios have a system of their own, since a restore loses events on purpose.

use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use futures_util::future::join_all;

use crate::testkit::drill::checks::Checklist;
use crate::testkit::drill::liveness;
use crate::testkit::drill::system::{
    Answer, Chores, ConfigChanges, DATABASE_NAME, Database, SystemUnderTest,
};
use crate::testkit::drill::write_pause::{PauseAt, WritePause};
use crate::testkit::provider::StoryName;

const WORK_GOES_ON: &str = "reconciles and books again, with no restart";

const MOVED_PAYMENTS: usize = 20;
/// Each becomes a dead letter with a line in the log. Together those lines are more than a pipe
/// and the service can buffer.
const UNREADABLE_BODIES: usize = 3200;
const CLIENTS: usize = 32;

const READINESS_PROBES: usize = 4;
/// Sooner than this, a probe gets the answer of the one before it.
const BETWEEN_PROBES: Duration = Duration::from_millis(300);

pub async fn run(system: &SystemUnderTest, checks: &mut Checklist<'_>) {
    let observed = different_configurations(system).await;
    let expected = "20 wait, and status says why; then 20 booked, 0 announced";
    checks.add("Replicas with different configurations", expected, observed);

    let observed = unread_log(system).await;
    let expected = "/healthz 200; lines dropped and counted; one effect";
    checks.add("Nobody reads the log", expected, observed);

    let observed = restored_from_backup(system).await;
    let expected = "the app holds it as refunded; 0 numbers used again";
    checks.add("Restored to an earlier point", expected, observed);

    let observed = read_only_database(system).await;
    let expected = "503; /readyz 503; doctor says so; then one effect, with no restart";
    checks.add("Database read-only", expected, observed);

    let observed = silent_connections(system).await;
    checks.add("Connections to Postgres go silent", WORK_GOES_ON, observed);
}

/// In a rolling change, only the replica that takes webhooks has a new endpoint yet.
async fn different_configurations(system: &SystemUnderTest) -> Result<String> {
    let SystemUnderTest {
        service, database, ..
    } = system;

    service.configure(ConfigChanges {
        has_moved_endpoint: true,
        ..ConfigChanges::default()
    })?;
    service.restart_without_workers().await?;
    let mut outdated_worker = service.start_extra_worker()?;
    for _ in 0..MOVED_PAYMENTS {
        let capture = system.provider.new_capture();
        system
            .webhooks
            .deliver_to("moved", &capture.event.body)
            .await?;
    }

    // The worker has passed them all when it books a later event.
    liveness::books(system).await?;
    let waiting = database
        .count("inbox WHERE endpoint = 'moved' AND status = 'processing'")
        .await?;
    let status = service.output_of("status").await?;
    let says = if status.contains("a worker that has the endpoint moved") {
        "why"
    } else {
        "nothing"
    };

    service.restart().await?;
    database.wait_for_workers().await?;
    outdated_worker.kill().await?;

    let booked = database
        .count("ledger_transfers WHERE account = 'moved'")
        .await?;
    let announced = database.count("outbox WHERE account = 'moved'").await?;
    Ok(format!(
        "{waiting} wait, and status says {says}; then {booked} booked, {announced} announced"
    ))
}

async fn unread_log(system: &SystemUnderTest) -> Result<String> {
    system.service.restart_with_unread_log().await?;
    flood_the_log(system).await?;

    let health = system.service.health().await;
    let dropped = system
        .service
        .metric("hookledger_log_lines_dropped_total")
        .await?;
    let lines = if dropped > 0.0 {
        "lines dropped and counted"
    } else {
        "no line dropped"
    };

    let capture = system.provider.new_capture();
    system.webhooks.deliver(&capture.event).await?;
    let effects = system.effects_of(&capture).await?;
    Ok(format!("/healthz {health}; {lines}; {effects}"))
}

async fn flood_the_log(system: &SystemUnderTest) -> Result<()> {
    let post_unreadable = async |number| {
        let body = Bytes::from(format!("unreadable {number}"));
        system.webhooks.post_to("shop", &body).await
    };
    for first in (0..UNREADABLE_BODIES).step_by(CLIENTS) {
        let posts = (first..first + CLIENTS).map(post_unreadable);
        let answers = join_all(posts).await;
        ensure!(
            !answers.contains(&Answer::Missing),
            "no answer to a webhook"
        );
    }
    system.database.wait_for_workers().await
}

/// The backup has a payment's capture in its queue. The refund came after the backup, and the app
/// has heard of it.
async fn restored_from_backup(system: &SystemUnderTest) -> Result<String> {
    let SystemUnderTest {
        service,
        database,
        webhooks,
        ..
    } = system;
    let sale = system.provider.new_payment_in_api(StoryName::Refunded);
    let (refund_events, capture_events): (Vec<_>, Vec<_>) = sale
        .events
        .iter()
        .partition(|event| event.event_type.contains("refund"));

    // Before the backup: the capture is stored, and not booked.
    service.restart().await?;
    database.wait_for_deliveries().await?;
    service.restart_without_workers().await?;
    for event in capture_events {
        webhooks.deliver_to("asking", &event.body).await?;
    }
    let last_in_backup = last_transfer_id(database).await?;
    service.kill().await?;
    take_backup(database).await?;

    // After the backup: the capture and the refund are booked and announced.
    service.restart().await?;
    for event in refund_events {
        webhooks.deliver_to("asking", &event.body).await?;
    }
    database.wait_for_deliveries().await?;
    let last_before_restore = last_transfer_id(database).await?;

    service.kill().await?;
    replace_with_backup(database).await?;
    service
        .run_command(&["restore", "--unverified", "shop", "--unverified", "moved"])
        .await?;
    service.restart().await?;
    database.wait_for_deliveries().await?;

    let status = system.app.status_of(&sale.payment_id).unwrap_or_default();
    let with_lost_ids =
        format!("ledger_transfers WHERE id > {last_in_backup} AND id <= {last_before_restore}");
    let used_again = database.count(&with_lost_ids).await?;
    Ok(format!(
        "the app holds it as {status}; {used_again} numbers used again"
    ))
}

async fn last_transfer_id(database: &Database) -> Result<i64> {
    let id = sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM hookledger.ledger_transfers")
        .fetch_one(&database.pool)
        .await?;
    Ok(id)
}

async fn take_backup(database: &Database) -> Result<()> {
    // Postgres copies only a database that nobody is connected to.
    database.end_sessions().await?;
    let copy = format!("CREATE DATABASE backup TEMPLATE {DATABASE_NAME}");
    database.administer(&copy).await
}

async fn replace_with_backup(database: &Database) -> Result<()> {
    let drop_current = format!("DROP DATABASE {DATABASE_NAME} WITH (FORCE)");
    database.administer(&drop_current).await?;

    let rename_backup = format!("ALTER DATABASE backup RENAME TO {DATABASE_NAME}");
    database.administer(&rename_backup).await
}

async fn read_only_database(system: &SystemUnderTest) -> Result<String> {
    let capture = system.provider.new_capture();

    set_read_only(&system.database, "on").await?;
    let diagnosis = system.service.output_of("doctor").await?;
    let doctor = if diagnosis.contains("FAILED  writes") {
        "says so"
    } else {
        "says nothing"
    };
    let answer = system.webhooks.post(&capture.event).await;
    let readiness = best_readiness(system).await;
    set_read_only(&system.database, "off").await?;

    system.service.wait_until_ready("readiness").await?;
    system.webhooks.deliver(&capture.event).await?;
    let effects = system.effects_of(&capture).await?;
    Ok(format!(
        "{answer}; /readyz {readiness}; doctor {doctor}; then {effects}, with no restart"
    ))
}

async fn set_read_only(database: &Database, on_or_off: &str) -> Result<()> {
    let alter =
        format!("ALTER DATABASE {DATABASE_NAME} SET default_transaction_read_only = {on_or_off}");
    database.administer(&alter).await?;
    // Only new sessions get the setting.
    database.end_sessions().await
}

/// The lowest status of several probes, since the first may fail only because its connection was
/// ended.
async fn best_readiness(system: &SystemUnderTest) -> Answer {
    let mut lowest = u16::MAX;
    for _ in 0..READINESS_PROBES {
        tokio::time::sleep(BETWEEN_PROBES).await;
        let Answer::Status(status) = system.service.readiness().await else {
            return Answer::Missing;
        };
        lowest = lowest.min(status);
    }
    Answer::Status(lowest)
}

/// Connections go silent, as in a failover without a reset, while a reconciliation saves its
/// progress. The replica that starts here runs on through the final checks.
async fn silent_connections(system: &SystemUnderTest) -> Result<String> {
    let saving_progress = PauseAt::InsertStatement("reconciled_payments");
    let pause = WritePause::install(&system.database, saving_progress).await?;
    system.service.configure(ConfigChanges {
        has_moved_endpoint: true,
        chores: Chores::EverySecond,
        ..ConfigChanges::default()
    })?;
    system.service.restart().await?;

    // The pause is removed even if it was never reached, so that it cannot hold the final checks.
    let reached = pause.reached().await;
    system.database.proxy.silence();
    pause.remove().await?;
    reached?;

    liveness::reconciles(system).await?;
    liveness::books(system).await?;
    Ok(WORK_GOES_ON.to_owned())
}
