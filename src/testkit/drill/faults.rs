//! Kills at exact points, outages and poison events.

use std::sync::atomic::Ordering::SeqCst;

use anyhow::Result;

use super::Results;
use super::gate::{Gate, Point};
use super::rig::{Rig, said, until};
use crate::testkit::provider::api::Fault;

const HEALS: &str = "503; then one effect, with no restart";

#[derive(Clone, Copy)]
pub enum Outage {
    Cut,
    Stall,
    Crash,
}

impl Outage {
    pub fn begin(self, rig: &Rig) -> Result<()> {
        match self {
            Self::Cut => rig.proxy.cut(),
            Self::Stall => rig.proxy.stall(),
            Self::Crash => tokio::task::block_in_place(|| rig.postgres.crash())?,
        }
        Ok(())
    }

    pub fn end(self, rig: &Rig) -> Result<()> {
        rig.proxy.restore();
        if matches!(self, Self::Crash) {
            tokio::task::block_in_place(|| rig.postgres.start())
        } else {
            Ok(())
        }
    }
}

pub async fn run(rig: &Rig, results: &mut Results<'_>) {
    // After a scenario that failed halfway, the next must still find a working rig.
    let mut add = async |scenario: &str, expected: &str, observed: Result<String>| {
        if observed.is_err() {
            rig.proxy.restore();
            _ = rig.execute("DELETE FROM shut".into()).await;
            _ = rig.restart("all").await;
        }
        results.add(scenario, expected, observed);
    };
    add(
        "Killed before the inbox commit",
        "no answer; 0 stored; resent: one effect",
        killed_at_intake(rig, false).await,
    )
    .await;
    add(
        "Killed after it, before the answer",
        "no answer; 1 stored; resent: one effect",
        killed_at_intake(rig, true).await,
    )
    .await;
    for (write, point) in [
        ("before the marker", Point::Before("outcomes")),
        (
            "between marker and payment",
            Point::Before("payment_records"),
        ),
        ("between payment and outbox", Point::Before("messages")),
        (
            "between outbox and ledger",
            Point::Before("ledger_transfers"),
        ),
        (
            "between ledger and commit",
            Point::Commit("ledger_transfers"),
        ),
    ] {
        add(
            &format!("Worker killed {write}"),
            "0 rows written; then one effect",
            killed_in_worker(rig, point).await,
        )
        .await;
    }

    add(
        "Connection to Postgres cut",
        HEALS,
        outage(rig, Outage::Cut).await,
    )
    .await;
    add(
        "Connection stalled",
        HEALS,
        outage(rig, Outage::Stall).await,
    )
    .await;
    add(
        "Connection cut during the inbox COMMIT",
        HEALS,
        cut_in_commit(rig, "events").await,
    )
    .await;
    add(
        "Connection cut during a worker's COMMIT",
        "200; then one effect, with no restart",
        cut_in_commit(rig, "ledger_transfers").await,
    )
    .await;
    add("Postgres crashed", HEALS, outage(rig, Outage::Crash).await).await;
    add(
        "Workers stopped, then started",
        "20 queued; then 20 booked once",
        workers_stopped(rig).await,
    )
    .await;

    add(
        "Poison: a trigger refuses it",
        "1 dead letter: retries_exhausted; 9 others booked; replayed: one effect",
        poison(rig, false).await,
    )
    .await;
    add(
        "Poison: it kills each worker",
        "1 dead letter: crashed; 9 others booked; replayed: one effect",
        poison(rig, true).await,
    )
    .await;
    add(
        "Read API down",
        "3 requests; 1 dead letter; replayed: booked",
        read_api_down(rig).await,
    )
    .await;
    add(
        "Destination down",
        "4 attempts; retried: 1 arrival",
        destination_down(rig).await,
    )
    .await;
    add(
        "Killed after a delivery, before its record",
        "2 arrivals under one ID",
        killed_after_delivery(rig).await,
    )
    .await;
}

async fn killed_at_intake(rig: &Rig, commits: bool) -> Result<String> {
    let (payment, event) = rig.capture();
    let gate = Gate::shut(
        rig,
        if commits {
            Point::Commit("events")
        } else {
            Point::Before("events")
        },
        "true",
    )
    .await?;
    let (answer, killed) = tokio::join!(rig.post(&event), async {
        gate.reached().await.and(rig.kill().await)
    });
    killed?;
    if !commits {
        gate.turn_back().await?;
    }
    gate.open().await?;
    let stored = rig
        .count(&format!("inbox WHERE event_id = '{}'", event.id))
        .await?;
    rig.restart("all").await?;
    // A provider that has had its 200 does not send again.
    if answer != Some(200) {
        rig.deliver(&event).await?;
    }
    Ok(format!(
        "{}; {stored} stored; resent: {}",
        said(answer),
        rig.effects(&payment, &event).await?
    ))
}

async fn killed_in_worker(rig: &Rig, point: Point) -> Result<String> {
    let (payment, event) = rig.capture();
    rig.drain("queue").await?;
    let gate = Gate::shut(rig, point, "true").await?;
    rig.deliver(&event).await?;
    gate.reached().await?;
    rig.kill().await?;
    gate.turn_back().await?;
    gate.open().await?;
    let mut written = 0;
    for table in ["inbox", "payments", "outbox", "ledger_transfers"] {
        written += rig
            .count(&format!("{table} WHERE payment_id = '{payment}'"))
            .await?;
    }
    rig.restart("all").await?;
    Ok(format!(
        "{written} rows written; then {}",
        rig.effects(&payment, &event).await?
    ))
}

async fn outage(rig: &Rig, outage: Outage) -> Result<String> {
    let (payment, event) = rig.capture();
    outage.begin(rig)?;
    let answer = rig.post(&event).await;
    outage.end(rig)?;
    rig.deliver(&event).await?;
    Ok(format!(
        "{}; then {}, with no restart",
        said(answer),
        rig.effects(&payment, &event).await?
    ))
}

/// The commit succeeds, and the service never learns that it did.
async fn cut_in_commit(rig: &Rig, table: &'static str) -> Result<String> {
    let (payment, event) = rig.capture();
    let gate = Gate::shut(rig, Point::Commit(table), "true").await?;
    let (answer, reached) = tokio::join!(rig.post(&event), async {
        gate.reached().await.map(|()| rig.proxy.cut())
    });
    reached?;
    gate.open().await?;
    rig.proxy.restore();
    rig.deliver(&event).await?;
    Ok(format!(
        "{}; then {}, with no restart",
        said(answer),
        rig.effects(&payment, &event).await?
    ))
}

/// Posts `count` new captures while no worker runs, and gives their payments as an SQL condition.
async fn backlog(rig: &Rig, count: usize) -> Result<String> {
    let mut payments = Vec::new();
    for _ in 0..count {
        let (payment, event) = rig.capture();
        rig.deliver(&event).await?;
        payments.push(format!("'{payment}'"));
    }
    Ok(format!("payment_id IN ({})", payments.join(", ")))
}

async fn stop_workers(rig: &Rig) -> Result<()> {
    rig.drain("queue").await?;
    rig.restart("intake").await
}

async fn workers_stopped(rig: &Rig) -> Result<String> {
    stop_workers(rig).await?;
    let payments = backlog(rig, 20).await?;
    let queued = rig.count("queue").await?;
    rig.restart("all").await?;
    rig.drain("queue").await?;
    Ok(format!(
        "{queued} queued; then {} booked once",
        rig.count(&format!("ledger_transfers WHERE {payments}"))
            .await?
    ))
}

async fn poison(rig: &Rig, kills: bool) -> Result<String> {
    stop_workers(rig).await?;
    let (payment, event) = rig.capture();
    rig.deliver(&event).await?;
    let (others, is_poison) = (
        backlog(rig, 9).await?,
        format!("NEW.payment_id = '{payment}'"),
    );
    let gate = Gate::shut(rig, Point::Before("ledger_transfers"), &is_poison).await?;
    if !kills {
        rig.execute("CREATE OR REPLACE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'poison'; END $$".into()).await?;
    }
    rig.restart("all").await?;
    let is_dead = async || Ok(rig.count("dead_letters").await? > 0);
    for _ in 0..10 {
        tokio::select! {
            dead = until("the dead letter", is_dead) => { dead?; break; }
            reached = gate.reached(), if kills => reached?,
        }
        rig.kill().await?;
        gate.turn_back().await?;
        rig.restart("all").await?;
    }
    rig.drain("queue").await?;

    let letters = rig.cli(&["dead-letters", "list"]).await?;
    let (count, letter) = (letters.as_array().map_or(0, Vec::len), &letters[0]);
    let booked = rig
        .count(&format!("ledger_transfers WHERE {others}"))
        .await?;
    gate.open().await?;
    rig.cli(&["dead-letters", "replay", &event.id]).await?;
    let reason = letter["reason"].as_str().unwrap_or_default();
    Ok(format!(
        "{count} dead letter: {reason}; {booked} others booked; replayed: {}",
        rig.effects(&payment, &event).await?
    ))
}

async fn read_api_down(rig: &Rig) -> Result<String> {
    rig.api.fail([], Fault::Status(500));
    let (payment, event) = rig.send_thin_event().await?;
    rig.wait_for_row("the dead letter", "dead_letters").await?;
    let (requests, letters) = (rig.api.take_calls().len(), rig.count("dead_letters").await?);

    rig.api.fail([], Fault::None);
    rig.cli(&["dead-letters", "replay", &event]).await?;
    until("the look-up", async || {
        Ok(rig
            .count(&format!("ledger_transfers WHERE payment_id = '{payment}'"))
            .await?
            == 1)
    })
    .await?;
    Ok(format!(
        "{requests} requests; {letters} dead letter; replayed: booked"
    ))
}

/// Waits until every message so far has arrived.
pub async fn all_delivered(rig: &Rig) -> Result<()> {
    rig.drain("queue").await?;
    rig.drain("unpublished").await?;
    rig.drain("feed WHERE position > (SELECT position FROM hookledger.destinations)")
        .await?;
    rig.drain("deliveries WHERE status = 'pending'").await
}

async fn arrivals(rig: &Rig, payment: &str) -> Result<u32> {
    all_delivered(rig).await?;
    let id = sqlx::query_scalar("SELECT message_id FROM hookledger.outbox WHERE payment_id = $1")
        .bind(payment);
    let id: String = id.fetch_one(&rig.db).await?;
    Ok(rig
        .app
        .received
        .lock()
        .expect("not poisoned")
        .get(&id)
        .copied()
        .unwrap_or(0))
}

async fn destination_down(rig: &Rig) -> Result<String> {
    let (payment, event) = rig.capture();
    let delivery = format!(
        "deliveries WHERE outbox_id IN (SELECT id FROM hookledger.outbox WHERE payment_id = '{payment}')"
    );
    rig.app.down.store(true, SeqCst);
    rig.deliver(&event).await?;
    let given_up = until("the last retry", async || {
        Ok(rig
            .count(&format!("{delivery} AND status = 'failed'"))
            .await?
            == 1)
    })
    .await;
    rig.app.down.store(false, SeqCst);
    given_up?;
    let attempts = rig
        .count(&format!(
            "delivery_attempts WHERE delivery_id IN (SELECT id FROM hookledger.{delivery})"
        ))
        .await?;
    rig.cli(&["deliveries", "retry", "--failed", "--yes"])
        .await?;
    Ok(format!(
        "{attempts} attempts; retried: {} arrival",
        arrivals(rig, &payment).await?
    ))
}

async fn killed_after_delivery(rig: &Rig) -> Result<String> {
    let (payment, event) = rig.capture();
    let gate = Gate::shut(rig, Point::Before("delivery_attempts"), "true").await?;
    rig.deliver(&event).await?;
    gate.reached().await?;
    rig.kill().await?;
    gate.turn_back().await?;
    gate.open().await?;
    rig.restart("all").await?;
    Ok(format!(
        "{} arrivals under one ID",
        arrivals(rig, &payment).await?
    ))
}
