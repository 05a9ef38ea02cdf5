//! Gives each kind of background work something new to do, and waits until it is done.

use anyhow::Result;
use chrono::Utc;

use super::system::{Chores, SystemUnderTest};
use super::wait::wait_until;

pub const NOTHING_STUCK: &str = "nothing stuck";

/// Names the work that is stuck, and what the service says of its health meanwhile.
pub async fn stuck_work(system: &SystemUnderTest, chores: Chores) -> Result<String> {
    let try_chores = async {
        match chores {
            Chores::EverySecond => tokio::join!(reconciles(system), prunes(system)),
            Chores::Off => (Ok(()), Ok(())),
        }
    };
    let (booking, delivering, looking_up, (reconciling, pruning)) = tokio::join!(
        books(system),
        delivers(system),
        looks_up(system),
        try_chores
    );

    let mut stuck = Vec::new();
    for (work, result) in [
        ("booking", booking),
        ("deliveries", delivering),
        ("look-ups", looking_up),
        ("reconciliation", reconciling),
        ("pruning", pruning),
    ] {
        if result.is_err() {
            stuck.push(work);
        }
    }
    if stuck.is_empty() {
        return Ok(NOTHING_STUCK.to_owned());
    }

    let stuck = stuck.join(", ");
    let health = system.service.health().await;
    let readiness = system.service.readiness().await;
    Ok(format!(
        "stuck: {stuck}; /healthz {health}; /readyz {readiness}"
    ))
}

/// Sends a new payment, and waits until it is in the ledger.
pub async fn books(system: &SystemUnderTest) -> Result<()> {
    let capture = system.provider.new_capture();
    system.webhooks.deliver(&capture.event).await?;
    wait_until_booked(system, &capture.payment_id).await
}

async fn delivers(system: &SystemUnderTest) -> Result<()> {
    let capture = system.provider.new_capture();
    system.webhooks.deliver(&capture.event).await?;
    wait_until("a delivery", async || {
        Ok(system.app.status_of(&capture.payment_id).is_some())
    })
    .await
}

async fn looks_up(system: &SystemUnderTest) -> Result<()> {
    let thin_event = system.provider.new_thin_event();
    system
        .webhooks
        .deliver_to("asking", &thin_event.body)
        .await?;
    wait_until_booked(system, &thin_event.payment_id).await
}

/// Waits until a reconciliation has covered the present moment.
pub async fn reconciles(system: &SystemUnderTest) -> Result<()> {
    let now = Utc::now();
    let covers_now = format!("coverage WHERE account = 'asking' AND complete_until > '{now}'");
    system
        .database
        .wait_for_row("a reconciliation", &covers_now)
        .await
}

async fn prunes(system: &SystemUnderTest) -> Result<()> {
    let database = &system.database;
    let add_old_row = "INSERT INTO hookledger.traffic VALUES ('2000-01-01Z', 0, 0, 0, 0)";
    database.execute(add_old_row).await?;

    wait_until("pruning", async || {
        let old_rows = database
            .count("traffic WHERE minute = '2000-01-01Z'")
            .await?;
        Ok(old_rows == 0)
    })
    .await
}

async fn wait_until_booked(system: &SystemUnderTest, payment_id: &str) -> Result<()> {
    let transfers = format!("ledger_transfers WHERE payment_id = '{payment_id}'");
    system.database.wait_for_row("a booking", &transfers).await
}
