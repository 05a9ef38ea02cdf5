//! Workers start on a backlog of events, with or without one that can never be booked.

use anyhow::Result;

use crate::testkit::drill::system::SystemUnderTest;
use crate::testkit::drill::write_pause::{PauseAt, WritePause};

const BACKLOG_EVENTS: usize = 20;
const EVENTS_BEHIND_POISON: usize = 9;
/// More than the crashes after which the service gives an event up.
const MOST_KILLS: usize = 10;

/// Why an event cannot be booked.
#[derive(Clone, Copy, PartialEq)]
pub enum Poison {
    RefusedByTrigger,
    KillsWorker,
}

pub async fn workers_stopped(system: &SystemUnderTest) -> Result<String> {
    stop_workers(system).await?;
    let payment_ids = deliver_captures(system, BACKLOG_EVENTS).await?;
    let queued = system.database.count("queue").await?;

    system.service.restart().await?;
    system.database.wait_for_workers().await?;
    let booked = count_transfers(system, &payment_ids).await?;
    Ok(format!("{queued} queued; then {booked} booked once"))
}

/// The first event of a backlog must become a dead letter, and must not hold up the others.
pub async fn poisoned(system: &SystemUnderTest, poison: Poison) -> Result<String> {
    let SystemUnderTest {
        service, database, ..
    } = system;

    stop_workers(system).await?;
    let capture = system.provider.new_capture();
    system.webhooks.deliver(&capture.event).await?;
    let other_payment_ids = deliver_captures(system, EVENTS_BEHIND_POISON).await?;

    let place = PauseAt::RowInsert("ledger_transfers");
    let is_poisoned = format!("NEW.payment_id = '{}'", capture.payment_id);
    let pause = WritePause::install_where(database, place, &is_poisoned).await?;
    if poison == Poison::RefusedByTrigger {
        pause.refuse_writes().await?;
    }

    service.restart().await?;
    match poison {
        Poison::RefusedByTrigger => wait_for_dead_letter(system).await?,
        Poison::KillsWorker => kill_until_dead_letter(system, &pause).await?,
    }
    database.wait_for_workers().await?;

    let dead_letters = service.run_command(&["dead-letters", "list"]).await?;
    let count = dead_letters.as_array().map_or(0, Vec::len);
    let reason = dead_letters[0]["reason"].as_str().unwrap_or_default();
    let booked = count_transfers(system, &other_payment_ids).await?;

    pause.remove().await?;
    service
        .run_command(&["dead-letters", "replay", &capture.event.id])
        .await?;
    let effects = system.effects_of(&capture).await?;
    Ok(format!(
        "{count} dead letter: {reason}; {booked} others booked; replayed: {effects}"
    ))
}

/// Kills the service each time a worker reaches the pause, until it gives the event up.
async fn kill_until_dead_letter(system: &SystemUnderTest, pause: &WritePause<'_>) -> Result<()> {
    for _ in 0..MOST_KILLS {
        tokio::select! {
            given_up = wait_for_dead_letter(system) => return given_up,
            reached = pause.reached() => reached?,
        }
        system.service.kill().await?;
        pause.abort_held_session().await?;
        system.service.restart().await?;
    }
    Ok(())
}

async fn wait_for_dead_letter(system: &SystemUnderTest) -> Result<()> {
    system
        .database
        .wait_for_row("the dead letter", "dead_letters")
        .await
}

async fn stop_workers(system: &SystemUnderTest) -> Result<()> {
    system.database.wait_for_workers().await?;
    system.service.restart_without_workers().await
}

/// Delivers new captures one after another, and gives their payments' IDs.
async fn deliver_captures(system: &SystemUnderTest, count: usize) -> Result<Vec<String>> {
    let mut payment_ids = Vec::new();
    for _ in 0..count {
        let capture = system.provider.new_capture();
        system.webhooks.deliver(&capture.event).await?;
        payment_ids.push(capture.payment_id);
    }
    Ok(payment_ids)
}

async fn count_transfers(system: &SystemUnderTest, payment_ids: &[String]) -> Result<i64> {
    let quoted: Vec<_> = payment_ids.iter().map(|id| format!("'{id}'")).collect();
    let transfers = format!(
        "ledger_transfers WHERE payment_id IN ({})",
        quoted.join(", ")
    );
    system.database.count(&transfers).await
}
