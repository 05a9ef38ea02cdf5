//! Reads that several use cases share, or that take more than one query. A list that is only
//! shown needs nothing here: `views` reads it.

use chrono::NaiveDate;

use super::Context;
use super::fleet::Fleet;
pub use crate::db::browse::{
    Page, Scope, TimeArgument, bank, bank_suggestions, billing_totals, conflicts, customers,
    dead_letters, deliveries, events, invoices, journal_sums, ledger, lines, mismatches,
    operations, orders, payments, payouts, settlement_status, subscriptions,
};
use crate::db::restores::Restore;
use crate::db::{self, Result};
use crate::domain::account::Mode;
use crate::domain::{InboxId, Timestamp};
use customers::Customer;
use dead_letters::{CauseCount, DeadLetter};
use deliveries::Destination;
use events::Event;
use invoices::Invoice;
use journal_sums::{JournalBalance, MonthlyFees};
use ledger::{Balance, ExportedTransfer, Period};
use operations::Traffic;
use orders::Order;
use payments::Payment;
use settlement_status::{OpenGaps, SettlementCoverage, StatementsEnd};
use subscriptions::Subscription;

/// Events, payments and orders.
impl Context {
    pub async fn events(&self, filter: &events::Filter, page: Page) -> Result<Vec<Event>> {
        let mut conn = self.db.conn().await?;
        events::list(&mut conn, filter, page).await
    }

    pub async fn event(&self, id: InboxId) -> Result<Option<Event>> {
        let mut conn = self.db.conn().await?;
        events::get(&mut conn, id).await
    }

    /// The events with this ID of the provider's, and the one with this number.
    pub async fn find_events(&self, id: &str, scope: &Scope) -> Result<Vec<Event>> {
        let mut conn = self.db.conn().await?;
        events::find(&mut conn, id, scope).await
    }

    /// The event's stored bytes, unless they are erased.
    pub async fn body(&self, id: InboxId) -> Result<Option<Vec<u8>>> {
        let mut conn = self.db.conn().await?;
        events::body(&mut conn, id).await
    }

    pub async fn dead_letters(
        &self,
        filter: &dead_letters::Filter,
        page: Page,
    ) -> Result<Vec<DeadLetter>> {
        let mut conn = self.db.conn().await?;
        dead_letters::list(&mut conn, filter, page).await
    }

    pub async fn dead_letter_causes(&self) -> Result<Vec<CauseCount>> {
        let mut conn = self.db.conn().await?;
        dead_letters::causes(&mut conn).await
    }

    /// The payment with this row number.
    pub async fn payment(&self, id: i64) -> Result<Option<Payment>> {
        let mut conn = self.db.conn().await?;
        payments::get(&mut conn, id).await
    }

    /// The payments with this ID of the provider's, or else the one with this row number.
    pub async fn find_payments(&self, id: &str, scope: &Scope) -> Result<Vec<Payment>> {
        let mut conn = self.db.conn().await?;
        payments::find(&mut conn, id, scope).await
    }

    /// The orders that a person may mean by this reference, in this mode or in both.
    pub async fn find_orders(&self, reference: &str, mode: Option<Mode>) -> Result<Vec<Order>> {
        let mut conn = self.db.conn().await?;
        orders::find(&mut conn, reference, mode).await
    }
}

/// Subscriptions, invoices and customers.
impl Context {
    /// The subscriptions with this ID of the provider's, or else the one with this row number.
    pub async fn find_subscriptions(&self, id: &str, scope: &Scope) -> Result<Vec<Subscription>> {
        let mut conn = self.db.conn().await?;
        subscriptions::find(&mut conn, id, scope).await
    }

    /// The invoices with this ID of the provider's, or else the one with this row number.
    pub async fn find_invoices(&self, id: &str, scope: &Scope) -> Result<Vec<Invoice>> {
        let mut conn = self.db.conn().await?;
        invoices::find(&mut conn, id, scope).await
    }

    /// One for each account of the scope that has a customer with this ID.
    pub async fn find_customers(&self, id: &str, scope: &Scope) -> Result<Vec<Customer>> {
        let mut conn = self.db.conn().await?;
        customers::find(&mut conn, id, scope).await
    }
}

/// Destinations, and how the service is doing.
impl Context {
    /// Each destination, with what the running replicas say of it.
    pub async fn destinations(&self) -> Result<Vec<Destination>> {
        let mut conn = self.db.conn().await?;
        let fleet = Fleet::read(&mut conn).await?;
        let mut destinations = deliveries::destinations(&mut conn).await?;

        let any_replica_runs = fleet.running().next().is_some();
        for destination in &mut destinations {
            let name = &destination.name;
            if any_replica_runs {
                destination.has_sender = Some(fleet.has_worker_for_destination(name));
            }

            // Unread messages count as pending, unless the destination has left every
            // configuration and so is owed nothing new.
            if fleet.has_destination(name) || self.config.destinations.contains_key(name) {
                let waits_since = [destination.oldest_pending_at, destination.unread_since];
                destination.oldest_pending_at = waits_since.into_iter().flatten().min();
            }
        }
        Ok(destinations)
    }

    /// The last 60 steps of this length, oldest first.
    pub async fn traffic(&self, minutes_a_step: i32) -> Result<Vec<Traffic>> {
        let mut conn = self.db.conn().await?;
        operations::traffic(&mut conn, minutes_a_step).await
    }

    /// Every restore, newest first.
    pub async fn restores(&self) -> Result<Vec<Restore>> {
        let mut conn = self.db.conn().await?;
        db::restores::all(&mut conn).await
    }
}

/// Where the money is, and what it has cost.
impl Context {
    pub async fn journal_balances(&self, scope: &Scope) -> Result<Vec<JournalBalance>> {
        let mut conn = self.db.conn().await?;
        journal_sums::balances(&mut conn, scope).await
    }

    pub async fn fees_by_month(&self, scope: &Scope) -> Result<Vec<MonthlyFees>> {
        let mut tx = self.db.snapshot().await?;
        let fees = journal_sums::fees_by_month(&mut tx, scope).await?;
        tx.commit().await?;
        Ok(fees)
    }

    /// Each account whose settlement is read.
    pub async fn settlement_coverage(&self) -> Result<Vec<SettlementCoverage>> {
        let mut conn = self.db.conn().await?;
        settlement_status::coverage(&mut conn, &Scope::default()).await
    }

    pub async fn statement_ends(&self) -> Result<Vec<StatementsEnd>> {
        let mut conn = self.db.conn().await?;
        settlement_status::statement_ends(&mut conn).await
    }

    pub async fn open_gaps(&self) -> Result<Vec<OpenGaps>> {
        let mut conn = self.db.conn().await?;
        settlement_status::open_gaps(&mut conn).await
    }
}

/// The ledger, and the calendar by which it is exported.
impl Context {
    pub async fn balances(&self, scope: &Scope) -> Result<Vec<Balance>> {
        let mut conn = self.db.conn().await?;
        ledger::balances(&mut conn, scope).await
    }

    pub async fn has_live_transfers(&self) -> Result<bool> {
        let mut conn = self.db.conn().await?;
        ledger::has_live_transfers(&mut conn).await
    }

    /// The zone's proper name, if there is such a zone.
    pub async fn time_zone(&self, name: &str) -> Result<Option<String>> {
        let mut conn = self.db.conn().await?;
        db::browse::time_zones::proper_name(&mut conn, name).await
    }

    /// When the day begins in this zone.
    pub async fn midnight(&self, day: NaiveDate, time_zone: &str) -> Result<Timestamp> {
        let mut tx = self.db.snapshot().await?;
        let midnight = db::browse::time_zones::midnight(&mut tx, day, time_zone).await?;
        tx.commit().await?;
        Ok(midnight)
    }

    /// Hands each of the period's transfers to `write`, in the order in which the money moved.
    pub async fn export<E: From<db::Error>>(
        &self,
        period: &Period,
        scope: &Scope,
        write: impl FnMut(ExportedTransfer) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut tx = self.db.begin_long().await?;
        ledger::export(&mut tx, period, scope, write).await?;
        tx.commit().await?;
        Ok(())
    }
}
