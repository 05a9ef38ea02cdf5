//! Gives each kind of work something new to do, and waits until it is done.

use anyhow::Result;
use chrono::Utc;

use super::rig::{Rig, said, until};

pub const NOTHING_STUCK: &str = "nothing stuck";

/// Names the work that is stuck, and what the service says of its health meanwhile.
pub async fn stuck_work(rig: &Rig, does_chores: bool) -> Result<String> {
    let chores = async {
        if does_chores {
            tokio::join!(reconciles(rig), prunes(rig))
        } else {
            (Ok(()), Ok(()))
        }
    };
    let (booking, delivering, looking_up, (reconciling, pruning)) =
        tokio::join!(books(rig), delivers(rig), looks_up(rig), chores);
    let results = [
        ("booking", booking),
        ("deliveries", delivering),
        ("look-ups", looking_up),
        ("reconciliation", reconciling),
        ("pruning", pruning),
    ];
    let stuck: Vec<&str> = results
        .iter()
        .filter(|(_, result)| result.is_err())
        .map(|(work, _)| *work)
        .collect();
    if stuck.is_empty() {
        return Ok(NOTHING_STUCK.to_owned());
    }

    let health = said(rig.probe("/healthz").await);
    let readiness = said(rig.probe("/readyz").await);
    Ok(format!(
        "stuck: {}; /healthz {health}; /readyz {readiness}",
        stuck.join(", ")
    ))
}

pub async fn books(rig: &Rig) -> Result<()> {
    let (payment, event) = rig.capture();
    rig.deliver(&event).await?;
    wait_until_booked(rig, &payment).await
}

async fn delivers(rig: &Rig) -> Result<()> {
    let (payment, event) = rig.capture();
    rig.deliver(&event).await?;
    until("a delivery", async || {
        Ok(rig.app.status_of(&payment).is_some())
    })
    .await
}

async fn looks_up(rig: &Rig) -> Result<()> {
    let (payment, _) = rig.send_thin_event().await?;
    wait_until_booked(rig, &payment).await
}

pub async fn reconciles(rig: &Rig) -> Result<()> {
    let until_now = format!(
        "coverage WHERE account = 'asking' AND complete_until > '{}'",
        Utc::now()
    );
    rig.wait_for_row("a reconciliation", &until_now).await
}

async fn prunes(rig: &Rig) -> Result<()> {
    rig.execute("INSERT INTO hookledger.traffic VALUES ('2000-01-01Z', 0, 0, 0, 0)".into())
        .await?;
    until("pruning", async || {
        Ok(rig.count("traffic WHERE minute = '2000-01-01Z'").await? == 0)
    })
    .await
}

async fn wait_until_booked(rig: &Rig, payment: &str) -> Result<()> {
    rig.wait_for_row(
        "a booking",
        &format!("ledger_transfers WHERE payment_id = '{payment}'"),
    )
    .await
}
