//! What must hold after all that has happened.

use std::collections::HashSet;

use anyhow::Result;
use futures_util::TryStreamExt;

use super::Results;
use super::faults::all_delivered;
use super::progress::{NOTHING_STUCK, stuck_work};
use super::rig::Rig;
use crate::testkit::provider::{Status, Truth};

/// For the rig whose database was restored. It has lost events, and its messages are pruned.
pub async fn after_mishaps(rig: &Rig, results: &mut Results<'_>) {
    results.add(
        "After those, no work or chore is stuck",
        NOTHING_STUCK,
        stuck_work(rig, true).await,
    );
    results.add(
        "After those, each payment equals the truth",
        "0 payments differ",
        wrong_payments(rig).await,
    );
}

pub async fn run(rig: &Rig, results: &mut Results<'_>) {
    results.add(
        "No work is stuck",
        NOTHING_STUCK,
        stuck_work(rig, false).await,
    );
    results.add(
        "Every acknowledged event is in the inbox",
        "0 lost",
        lost(rig).await,
    );
    results.add(
        "Each payment and its ledger equal the truth",
        "0 payments differ",
        wrong_payments(rig).await,
    );
    results.add(
        "Every message reached the app",
        "0 missing",
        undelivered(rig).await,
    );
    results.add(
        "Every event succeeded, or was traced and replayed",
        "0 left",
        rig.count("inbox WHERE status <> 'succeeded'")
            .await
            .map(|n| format!("{n} left")),
    );
    results.add(
        "audit",
        "0 differences",
        rig.cli(&["audit"])
            .await
            .map(|report| format!("{} differences", report["differences"])),
    );
}

async fn lost(rig: &Rig) -> Result<String> {
    rig.drain("queue").await?;
    let stored: HashSet<String> = sqlx::query_scalar("SELECT event_id FROM hookledger.inbox")
        .fetch(&rig.db)
        .try_collect()
        .await?;
    Ok(format!(
        "{} lost",
        rig.acknowledged
            .lock()
            .expect("not poisoned")
            .difference(&stored)
            .count()
    ))
}

async fn undelivered(rig: &Rig) -> Result<String> {
    all_delivered(rig).await?;
    let written =
        sqlx::query_scalar("SELECT message_id FROM hookledger.outbox WHERE type LIKE 'payment.%'");
    let written: Vec<String> = written.fetch_all(&rig.db).await?;
    let received = rig.app.received.lock().expect("not poisoned");
    Ok(format!(
        "{} missing",
        written
            .iter()
            .filter(|id| !received.contains_key(*id))
            .count()
    ))
}

#[derive(sqlx::FromRow)]
struct Booked {
    payment_id: String,
    status: String,
    currency: String,
    /// Captured, refunded and disputed: in the payment's row, and then as the ledger has them.
    amounts: Vec<i64>,
}

impl Booked {
    fn is(
        &self,
        Truth {
            status,
            currency,
            captured,
            refunded,
            disputed,
        }: Truth,
    ) -> bool {
        // Stripe's events do not say that a pending debit came after a decline.
        let status_fits = self.status == status.as_str()
            || (status == Status::Pending && self.status == "failed");
        status_fits
            && self.currency == currency
            && self.amounts == [captured, refunded, disputed].repeat(2)
    }
}

pub async fn wrong_payments(rig: &Rig) -> Result<String> {
    rig.drain("queue").await?;
    let booked = sqlx::query_as(
        "SELECT payment_id, status, currency, ARRAY[captured, refunded, disputed] || ARRAY(
             SELECT (SELECT coalesce(sum(sign * amount * ((debit_account = name)::int - (credit_account = name)::int)), 0)::bigint
                     FROM hookledger.ledger_transfers WHERE payment_id = p.payment_id)
             FROM (VALUES ('sales', -1), ('refunds', 1), ('disputes', 1)) accounts (name, sign)) AS amounts
         FROM hookledger.payments p",
    );
    let booked: Vec<Booked> = booked.fetch_all(&rig.db).await?;
    let truths = rig.truths.lock().expect("not poisoned");
    let right = booked
        .iter()
        .filter(|payment| {
            truths
                .get(&payment.payment_id)
                .is_some_and(|truth| payment.is(*truth))
        })
        .count();
    Ok(format!(
        "{} payments differ",
        truths.len().max(booked.len()) - right
    ))
}
