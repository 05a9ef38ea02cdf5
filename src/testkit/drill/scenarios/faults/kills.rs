//! `kill -9` at an exact write.

use anyhow::Result;

use crate::testkit::drill::system::{Answer, Capture, SystemUnderTest};
use crate::testkit::drill::write_pause::{PauseAt, WritePause};

/// Everywhere that booking an event leaves its payment's ID.
const WRITTEN_BY_BOOKING: [&str; 4] = ["inbox", "payments", "outbox", "ledger_transfers"];

#[derive(Clone, Copy, PartialEq)]
pub enum IntakeKill {
    BeforeCommit,
    /// The commit succeeds, and the service is dead before it can answer.
    AfterCommit,
}

/// Kills the service while it stores a webhook.
pub async fn during_intake(system: &SystemUnderTest, when: IntakeKill) -> Result<String> {
    let capture = system.provider.new_capture();
    let place = match when {
        IntakeKill::BeforeCommit => PauseAt::RowInsert("events"),
        IntakeKill::AfterCommit => PauseAt::Commit("events"),
    };
    let pause = WritePause::install(&system.database, place).await?;

    let kill_when_held = async {
        let reached = pause.reached().await;
        let killed = system.service.kill().await;
        reached?;
        killed
    };
    let (answer, killed) = tokio::join!(system.webhooks.post(&capture.event), kill_when_held);
    killed?;

    if when == IntakeKill::BeforeCommit {
        pause.abort_held_session().await?;
    }
    pause.remove().await?;
    let stored = system.database.times_stored(&capture.event.id).await?;

    system.service.restart().await?;
    // A provider that has had its 200 does not send again.
    if answer != Answer::OK {
        system.webhooks.deliver(&capture.event).await?;
    }
    let effects = system.effects_of(&capture).await?;
    Ok(format!("{answer}; {stored} stored; resent: {effects}"))
}

/// Kills the service in the middle of a worker's transaction.
pub async fn during_booking(system: &SystemUnderTest, place: PauseAt) -> Result<String> {
    let capture = system.provider.new_capture();
    system.database.wait_for_workers().await?;
    deliver_and_kill_at(system, &capture, place).await?;

    let mut written = 0;
    for table in WRITTEN_BY_BOOKING {
        written += system
            .database
            .rows_of_payment(table, &capture.payment_id)
            .await?;
    }

    system.service.restart().await?;
    let effects = system.effects_of(&capture).await?;
    Ok(format!("{written} rows written; then {effects}"))
}

/// Kills the service when the app has a message, and the service has not yet recorded that.
pub async fn after_delivery(system: &SystemUnderTest) -> Result<String> {
    let capture = system.provider.new_capture();
    deliver_and_kill_at(system, &capture, PauseAt::RowInsert("delivery_attempts")).await?;

    system.service.restart().await?;
    let arrivals = system.arrivals_of(&capture.payment_id).await?;
    Ok(format!("{arrivals} arrivals under one ID"))
}

/// Leaves the service dead, and the transaction that reached `place` rolled back.
async fn deliver_and_kill_at(
    system: &SystemUnderTest,
    capture: &Capture,
    place: PauseAt,
) -> Result<()> {
    let pause = WritePause::install(&system.database, place).await?;
    system.webhooks.deliver(&capture.event).await?;
    pause.reached().await?;

    system.service.kill().await?;
    pause.abort_held_session().await?;
    pause.remove().await
}
