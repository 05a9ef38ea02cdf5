//! Counts subscriptions and invoices for the metrics, and adds up the balances of all accounts.
//! Unlike open work, there can be very many of those, so a count runs beside the scrape, and is
//! used again for a while.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use strum::VariantArray;

use crate::db::{self, Db};
use crate::domain::billing::state::{BillingKind, InvoiceStatus, SubscriptionStatus};
use crate::services::browse::billing_totals::{StatusCount, count_by_status};
use crate::services::browse::journal_sums::{self, ProviderTotal};

/// A count that took 0.4 s is used for 40 s, so counting takes 1% of one connection's time.
const REST_FOR_EACH_SECOND: u32 = 100;
const LONGEST_REST: Duration = Duration::from_mins(10);
/// How long a scrape waits for a new count, before it makes do with the last.
const PATIENCE: Duration = Duration::from_secs(1);
/// Ends a count whose connection has gone silent.
const DEADLINE: Duration = Duration::from_mins(1);

/// Paid and void invoices only pile up, so they are not counted.
const UNSETTLED: [InvoiceStatus; 3] = [
    InvoiceStatus::Draft,
    InvoiceStatus::Open,
    InvoiceStatus::Uncollectible,
];

#[derive(Clone)]
pub struct Counted {
    pub subscriptions: Vec<StatusCount>,
    pub unsettled_invoices: Vec<StatusCount>,
    pub journal_balances: Vec<ProviderTotal>,
}

#[derive(Clone)]
pub struct Census {
    db: Db,
    last: Arc<Mutex<LastCount>>,
}

struct LastCount {
    counts: Option<Counted>,
    /// `None` while a count is running.
    next_at: Option<Instant>,
}

impl Census {
    pub fn new(db: Db) -> Self {
        let last = LastCount {
            counts: None,
            next_at: Some(Instant::now()),
        };
        let last = Arc::new(Mutex::new(last));
        Self { db, last }
    }

    /// The latest counts. There are none until the first count ends, or if the last has failed.
    pub async fn latest(&self) -> Option<Counted> {
        let due = self.last().next_at.take_if(|at| *at <= Instant::now());
        if due.is_some() {
            let counting = tokio::spawn(self.clone().renew());
            _ = tokio::time::timeout(PATIENCE, counting).await;
        }
        self.last().counts.clone()
    }

    async fn renew(self) {
        let began = Instant::now();
        let counted = db::within(DEADLINE, self.count()).await;
        if let Err(error) = &counted {
            tracing::debug!(%error, "could not count subscriptions, invoices and balances");
        }

        let rest = LONGEST_REST.min(began.elapsed() * REST_FOR_EACH_SECOND);
        *self.last() = LastCount {
            counts: counted.ok(),
            next_at: Some(Instant::now() + rest),
        };
    }

    async fn count(&self) -> db::Result<Counted> {
        let all: Vec<&str> = SubscriptionStatus::VARIANTS
            .iter()
            .map(Into::into)
            .collect();
        let unsettled = UNSETTLED.map(|status| status.into_str());

        let conn = &mut self.db.conn().await?;
        Ok(Counted {
            subscriptions: count_by_status(conn, BillingKind::Subscription, &all).await?,
            unsettled_invoices: count_by_status(conn, BillingKind::Invoice, &unsettled).await?,
            journal_balances: journal_sums::totals_by_provider(conn).await?,
        })
    }

    fn last(&self) -> MutexGuard<'_, LastCount> {
        self.last.lock().expect("nothing panics under this lock")
    }
}
