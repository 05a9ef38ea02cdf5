//! Reading, for the command line and the admin port alike.

use serde::Serialize;

use super::fleet::Fleet;
use super::{Context, explain};
pub use crate::db::browse::{
    Page, Scope, TimeArgument, conflicts, dead_letters, deliveries, events, ledger, mismatches,
    operations, payments,
};
use crate::db::{self, Result};
use crate::domain::InboxId;

/// How many related rows a detail shows.
const RELATED: Page = Page::first(200);

#[derive(Serialize, schemars::JsonSchema)]
pub struct EventDetail {
    #[serde(flatten)]
    pub event: events::Event,
    /// The stored bytes as text, or null once they are erased.
    pub body: Option<String>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct PaymentDetail {
    #[serde(flatten)]
    pub payment: payments::Payment,
    pub events: Vec<events::Event>,
    pub transfers: Vec<ledger::Transfer>,
    pub deliveries: Vec<deliveries::Delivery>,
    pub mismatches: Vec<mismatches::Mismatch>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct ConflictDetail {
    #[serde(flatten)]
    pub conflict: conflicts::Conflict,
    pub differences: Vec<explain::Difference>,
    pub first: Option<String>,
    pub other: Option<String>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct DeadLetterDetail {
    #[serde(flatten)]
    pub dead_letter: dead_letters::DeadLetter,
    pub body: Option<String>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct DeliveryDetail {
    #[serde(flatten)]
    pub delivery: deliveries::Delivery,
    pub history: Vec<deliveries::DeliveryAttempt>,
    /// The body that is sent.
    pub message: Option<String>,
}

impl Context {
    pub async fn deliveries(
        &self,
        filter: &deliveries::Filter,
        page: Page,
    ) -> Result<Vec<deliveries::Delivery>> {
        deliveries::list(&mut *self.db.conn().await?, filter, page).await
    }

    pub async fn delivery(&self, id: i64) -> Result<Option<DeliveryDetail>> {
        let mut conn = self.db.conn().await?;
        let Some(delivery) = deliveries::get(&mut conn, id).await? else {
            return Ok(None);
        };
        let message = deliveries::message(&mut conn, delivery.outbox_id)
            .await?
            .map(|body| String::from_utf8_lossy(&body).into_owned());
        Ok(Some(DeliveryDetail {
            history: deliveries::attempts(&mut conn, id).await?,
            message,
            delivery,
        }))
    }

    pub async fn destinations(&self) -> Result<Vec<deliveries::Destination>> {
        let mut conn = self.db.conn().await?;
        let fleet = Fleet::read(&mut conn).await?;
        let mut destinations = deliveries::destinations(&mut conn).await?;

        let any_replica_runs = fleet.running().next().is_some();
        for destination in &mut destinations {
            let name = &destination.name;
            destination.has_sender = any_replica_runs.then(|| fleet.sends_to(name));
            // One that has left every configuration is owed nothing new.
            if fleet.has_destination(name) || self.config.destinations.contains_key(name) {
                let waits = destination
                    .oldest_pending_at
                    .into_iter()
                    .chain(destination.unread_since);
                destination.oldest_pending_at = waits.min();
            }
        }
        Ok(destinations)
    }

    /// Newest first.
    pub async fn restores(&self) -> Result<Vec<db::restores::Restore>> {
        db::restores::all(&mut *self.db.conn().await?).await
    }

    pub async fn events(&self, filter: &events::Filter, page: Page) -> Result<Vec<events::Event>> {
        events::list(&mut *self.db.conn().await?, filter, page).await
    }

    pub async fn find_events(&self, id: &str, scope: &Scope) -> Result<Vec<events::Event>> {
        events::find(&mut *self.db.conn().await?, id, scope).await
    }

    pub async fn event_detail(&self, id: InboxId) -> Result<Option<EventDetail>> {
        let Some(event) = events::get(&mut *self.db.conn().await?, id).await? else {
            return Ok(None);
        };
        Ok(Some(EventDetail {
            body: self.body_text(id).await?,
            event,
        }))
    }

    pub async fn body(&self, id: InboxId) -> Result<Option<Vec<u8>>> {
        events::body(&mut *self.db.conn().await?, id).await
    }

    async fn body_text(&self, id: InboxId) -> Result<Option<String>> {
        Ok(self
            .body(id)
            .await?
            .map(|body| String::from_utf8_lossy(&body).into_owned()))
    }

    pub async fn payments(
        &self,
        filter: &payments::Filter,
        page: Page,
    ) -> Result<Vec<payments::Payment>> {
        payments::list(&mut *self.db.conn().await?, filter, page).await
    }

    pub async fn find_payments(&self, id: &str, scope: &Scope) -> Result<Vec<payments::Payment>> {
        payments::find(&mut *self.db.conn().await?, id, scope).await
    }

    /// The payment with its latest events and transfers, oldest first.
    pub async fn payment_detail(&self, id: i64) -> Result<Option<PaymentDetail>> {
        let Some(payment) = self.payment(id).await? else {
            return Ok(None);
        };
        let scope = Scope::of(&payment.provider, &payment.account, &payment.mode);
        let id = Some(payment.payment_id.clone());
        let filter = events::Filter {
            scope: scope.clone(),
            payment: id.clone(),
            ..Default::default()
        };
        let mut events = self.events(&filter, RELATED).await?;
        let filter = mismatches::Filter {
            scope: scope.clone(),
            payment: id.clone(),
            all: true,
            kind: None,
        };
        let mismatches = self.mismatches(&filter, RELATED).await?;
        let mut deliveries = self
            .deliveries(
                &deliveries::Filter {
                    payment: id.clone(),
                    scope: scope.clone(),
                    ..Default::default()
                },
                RELATED,
            )
            .await?;
        deliveries.reverse();
        let mut transfers = self
            .transfers(
                &ledger::Filter {
                    scope,
                    payment: id,
                    kind: None,
                },
                RELATED,
            )
            .await?;
        events.reverse();
        transfers.reverse();
        Ok(Some(PaymentDetail {
            payment,
            events,
            transfers,
            deliveries,
            mismatches,
        }))
    }

    pub async fn transfers(
        &self,
        filter: &ledger::Filter,
        page: Page,
    ) -> Result<Vec<ledger::Transfer>> {
        ledger::list(&mut *self.db.conn().await?, filter, page).await
    }

    pub async fn transfer(&self, id: i64) -> Result<Option<ledger::Transfer>> {
        ledger::get(&mut *self.db.conn().await?, id).await
    }

    pub async fn balances(&self, scope: &Scope) -> Result<Vec<ledger::Balance>> {
        ledger::balances(&mut *self.db.conn().await?, scope).await
    }

    pub async fn has_live_transfers(&self) -> Result<bool> {
        ledger::has_live_transfers(&mut *self.db.conn().await?).await
    }

    pub async fn time_zone(&self, name: &str) -> Result<Option<String>> {
        ledger::time_zone(&mut *self.db.conn().await?, name).await
    }

    pub async fn midnight(
        &self,
        day: chrono::NaiveDate,
        time_zone: &str,
    ) -> Result<crate::domain::Timestamp> {
        let mut tx = self.db.snapshot().await?;
        let midnight = ledger::midnight(&mut tx, day, time_zone).await?;
        tx.commit().await?;
        Ok(midnight)
    }

    pub async fn export<E: From<db::Error>>(
        &self,
        period: &ledger::Period,
        scope: &Scope,
        each: impl FnMut(ledger::Exported) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut tx = self.db.begin_long().await?;
        ledger::export(&mut tx, period, scope, each).await?;
        Ok(tx.commit().await?)
    }

    pub async fn mismatches(
        &self,
        filter: &mismatches::Filter,
        page: Page,
    ) -> Result<Vec<mismatches::Mismatch>> {
        mismatches::list(&mut *self.db.conn().await?, filter, page).await
    }

    pub async fn mismatch(&self, id: i64) -> Result<Option<mismatches::Mismatch>> {
        mismatches::get(&mut *self.db.conn().await?, id).await
    }

    pub async fn event(&self, id: InboxId) -> Result<Option<events::Event>> {
        events::get(&mut *self.db.conn().await?, id).await
    }

    pub async fn payment(&self, id: i64) -> Result<Option<payments::Payment>> {
        payments::get(&mut *self.db.conn().await?, id).await
    }

    pub async fn conflicts(
        &self,
        filter: &conflicts::Filter,
        page: Page,
    ) -> Result<Vec<conflicts::Conflict>> {
        conflicts::list(&mut *self.db.conn().await?, filter, page).await
    }

    pub async fn conflict(&self, id: i64) -> Result<Option<ConflictDetail>> {
        let Some((conflict, other)) = conflicts::get(&mut *self.db.conn().await?, id).await? else {
            return Ok(None);
        };
        let mut bodies = [self.body(conflict.inbox_id).await?, other];
        if conflict.resolution.as_deref() == Some("took_other") {
            bodies.reverse();
        }
        let differences = explain::differences(bodies[0].as_deref(), bodies[1].as_deref());
        let [first, other] =
            bodies.map(|body| body.map(|body| String::from_utf8_lossy(&body).into_owned()));
        Ok(Some(ConflictDetail {
            conflict,
            differences,
            first,
            other,
        }))
    }

    pub async fn refusals(&self, page: Page) -> Result<Vec<operations::Refusal>> {
        operations::refusals(&mut *self.db.conn().await?, page).await
    }

    pub async fn actions(&self, page: Page) -> Result<Vec<operations::RecordedAction>> {
        operations::actions(&mut *self.db.conn().await?, page).await
    }

    pub async fn traffic(&self, minutes_a_step: i32) -> Result<Vec<operations::Traffic>> {
        operations::traffic(&mut *self.db.conn().await?, minutes_a_step).await
    }

    pub async fn dead_letter_causes(&self) -> Result<Vec<dead_letters::Cause>> {
        dead_letters::causes(&mut *self.db.conn().await?).await
    }

    pub async fn dead_letters(
        &self,
        filter: &dead_letters::Filter,
        page: Page,
    ) -> Result<Vec<dead_letters::DeadLetter>> {
        dead_letters::list(&mut *self.db.conn().await?, filter, page).await
    }

    pub async fn dead_letter(&self, id: InboxId) -> Result<Option<DeadLetterDetail>> {
        let Some(dead_letter) = dead_letters::get(&mut *self.db.conn().await?, id).await? else {
            return Ok(None);
        };
        Ok(Some(DeadLetterDetail {
            dead_letter,
            body: self.body_text(id).await?,
        }))
    }
}
