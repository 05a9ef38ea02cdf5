//! A service that is half configured, half restored or half broken. These scenes have a rig of their own.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytes::Bytes;
use futures_util::future::join_all;

use super::Results;
use super::config::Changes;
use super::faults::all_delivered;
use super::gate::{Gate, Point};
use super::progress;
use super::rig::{DATABASE, Rig, SECRET, administer, said, sign, until};
use crate::testkit::provider::StoryName;

const GOES_ON: &str = "reconciles and books again, with no restart";
const OLD_PAYMENTS: usize = 20;
/// Each is a dead letter with a line in the log. Together they are more than a pipe and the service keep.
const UNREADABLE_BODIES: usize = 3200;
const CLIENTS: usize = 32;

pub async fn run(rig: &Rig, results: &mut Results<'_>) {
    results.add(
        "Replicas with different configurations",
        "20 wait, and status says why; then 20 booked, 0 announced",
        different_configurations(rig).await,
    );
    results.add(
        "Nobody reads the log",
        "/healthz 200; lines dropped and counted; one effect",
        stalled_log_reader(rig).await,
    );
    results.add(
        "Restored to an earlier point",
        "the app holds it as refunded; 0 numbers used again",
        restored(rig).await,
    );
    results.add(
        "Database read-only",
        "503; /readyz 503; doctor says so; then one effect, with no restart",
        read_only(rig).await,
    );
    results.add(
        "Connections to Postgres go silent",
        GOES_ON,
        silent_connections(rig).await,
    );
}

/// In a rolling change, only the replica that takes webhooks has a new endpoint yet.
async fn different_configurations(rig: &Rig) -> Result<String> {
    rig.configure(Changes {
        has_moved_endpoint: true,
        ..Changes::default()
    })?;
    rig.restart("intake").await?;
    let mut older_worker = rig.start_worker()?;
    for _ in 0..OLD_PAYMENTS {
        rig.deliver_to("moved", &rig.capture().1.body).await?;
    }

    // The worker has passed them all when it books a later event.
    progress::books(rig).await?;
    let waiting = rig
        .count("inbox WHERE endpoint = 'moved' AND status = 'processing'")
        .await?;
    let (_, status) = rig.exit_of("status").await?;
    let says = if status.contains("a worker that has the endpoint moved") {
        "why"
    } else {
        "nothing"
    };

    rig.restart("all").await?;
    rig.drain("queue").await?;
    older_worker.kill().await?;
    let booked = rig
        .count("ledger_transfers WHERE account = 'moved'")
        .await?;
    let announced = rig.count("outbox WHERE account = 'moved'").await?;
    Ok(format!(
        "{waiting} wait, and status says {says}; then {booked} booked, {announced} announced"
    ))
}

async fn stalled_log_reader(rig: &Rig) -> Result<String> {
    // The rig keeps the pipe open, and never reads it.
    rig.restart_with_log("all", Stdio::piped()).await?;
    let post = async |number| {
        let body = Bytes::from(format!("unreadable {number}"));
        rig.post_to("shop", body.clone(), sign(SECRET, 0, &body))
            .await
    };
    for first in (0..UNREADABLE_BODIES).step_by(CLIENTS) {
        let answers = join_all((first..first + CLIENTS).map(post)).await;
        ensure!(!answers.contains(&None), "no answer to a webhook");
    }
    rig.drain("queue").await?;

    let health = said(rig.probe("/healthz").await);
    let dropped = rig.metric("hookledger_log_lines_dropped_total").await?;
    let lines = if dropped > 0.0 {
        "lines dropped and counted"
    } else {
        "no line dropped"
    };
    let (payment, event) = rig.capture();
    rig.deliver(&event).await?;
    Ok(format!(
        "/healthz {health}; {lines}; {}",
        rig.effects(&payment, &event).await?
    ))
}

/// The backup has a payment's capture in its queue. Its refund came later, and the app has heard of that.
async fn restored(rig: &Rig) -> Result<String> {
    let sale = rig.happens_at_api(StoryName::Refunded);

    let (refund, capture): (Vec<_>, Vec<_>) = sale
        .events
        .iter()
        .partition(|event| event.kind.contains("refund"));

    rig.restart("all").await?;
    all_delivered(rig).await?;
    rig.restart("intake").await?;
    for event in capture {
        rig.deliver_to("asking", &event.body).await?;
    }
    let last_kept = last_transfer(rig).await?;
    rig.kill().await?;
    end_sessions(rig).await?;
    administer(
        &rig.postgres,
        &format!("CREATE DATABASE backup TEMPLATE {DATABASE}"),
    )
    .await?;

    rig.restart("all").await?;
    for event in refund {
        rig.deliver_to("asking", &event.body).await?;
    }
    all_delivered(rig).await?;
    let last_seen = last_transfer(rig).await?;

    rig.kill().await?;
    administer(
        &rig.postgres,
        &format!("DROP DATABASE {DATABASE} WITH (FORCE)"),
    )
    .await?;
    administer(
        &rig.postgres,
        &format!("ALTER DATABASE backup RENAME TO {DATABASE}"),
    )
    .await?;
    rig.cli(&["restore", "--unverified", "shop", "--unverified", "moved"])
        .await?;
    rig.restart("all").await?;
    all_delivered(rig).await?;

    let status = rig.app.status_of(&sale.payment_id).unwrap_or_default();
    let used_again = rig
        .count(&format!(
            "ledger_transfers WHERE id > {last_kept} AND id <= {last_seen}"
        ))
        .await?;
    Ok(format!(
        "the app holds it as {status}; {used_again} numbers used again"
    ))
}

async fn last_transfer(rig: &Rig) -> Result<i64> {
    let last = sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM hookledger.ledger_transfers");
    Ok(last.fetch_one(&rig.db).await?)
}

async fn end_sessions(rig: &Rig) -> Result<()> {
    let end = format!(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{DATABASE}'"
    );
    administer(&rig.postgres, &end).await
}

async fn read_only(rig: &Rig) -> Result<String> {
    let set_read_only = async |value: &str| {
        let alter =
            format!("ALTER DATABASE {DATABASE} SET default_transaction_read_only = {value}");
        administer(&rig.postgres, &alter).await?;
        end_sessions(rig).await
    };
    let (payment, event) = rig.capture();

    set_read_only("on").await?;
    let (_, doctor) = rig.exit_of("doctor").await?;
    let doctor = if doctor.contains("FAILED  writes") {
        "says so"
    } else {
        "says nothing"
    };
    let answer = said(rig.post(&event).await);
    let readiness = said(best_readiness(rig).await);
    set_read_only("off").await?;

    until("readiness", async || {
        Ok(rig.probe("/readyz").await == Some(200))
    })
    .await?;
    rig.deliver(&event).await?;
    let effects = rig.effects(&payment, &event).await?;
    Ok(format!(
        "{answer}; /readyz {readiness}; doctor {doctor}; then {effects}, with no restart"
    ))
}

/// Of several checks, since the first may fail only because its connection was ended.
async fn best_readiness(rig: &Rig) -> Option<u16> {
    let mut answers = Vec::new();
    for _ in 0..4 {
        // Sooner than this, a check gets the answer of the one before it.
        tokio::time::sleep(Duration::from_millis(300)).await;
        answers.push(rig.probe("/readyz").await?);
    }
    answers.into_iter().min()
}

/// As in a failover without a reset, while a reconciliation saves its progress. The replica that
/// starts here runs until the verdict.
async fn silent_connections(rig: &Rig) -> Result<String> {
    let gate = Gate::shut(rig, Point::BeforeStatement("reconciled_payments"), "true").await?;
    rig.configure(Changes {
        has_moved_endpoint: true,
        does_chores: true,
        ..Changes::default()
    })?;
    rig.restart("all").await?;
    let reached = gate.reached().await;
    rig.proxy.silence();
    gate.open().await?;
    reached?;

    progress::reconciles(rig).await?;
    progress::books(rig).await?;
    Ok(GOES_ON.to_owned())
}
