//! The latest rows that belong to one entity. All but the mismatches are oldest first.

use crate::db::browse::deliveries::{self, Delivery};
use crate::db::browse::events::{self, Event};
use crate::db::browse::ledger::{self, Transfer};
use crate::db::browse::mismatches::{self, Mismatch};
use crate::db::browse::payments::Payment;
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};

/// How many rows of each kind are shown.
pub const LATEST: Page = Page::first(200);

/// One payment, order, subscription or invoice, as other rows name it.
pub struct Entity {
    pub scope: Scope,
    pub id: String,
}

impl Entity {
    pub fn of_payment(payment: &Payment) -> Self {
        Self {
            scope: payment.scope(),
            id: payment.payment_id.clone(),
        }
    }

    pub async fn events(&self, conn: &mut Session) -> db::Result<Vec<Event>> {
        let filter = events::Filter {
            scope: self.scope.clone(),
            payment: Some(self.id.clone()),
            ..Default::default()
        };
        let mut events = events::list(conn, &filter, LATEST).await?;
        events.reverse();
        Ok(events)
    }

    pub async fn mismatches(&self, conn: &mut Session) -> db::Result<Vec<Mismatch>> {
        let filter = mismatches::Filter {
            scope: self.scope.clone(),
            payment: Some(self.id.clone()),
            all: true,
            kind: None,
        };
        mismatches::list(conn, &filter, LATEST).await
    }

    pub async fn deliveries(&self, conn: &mut Session) -> db::Result<Vec<Delivery>> {
        let filter = deliveries::Filter {
            scope: self.scope.clone(),
            payment: Some(self.id.clone()),
            ..Default::default()
        };
        let mut deliveries = deliveries::list(conn, &filter, LATEST).await?;
        deliveries.reverse();
        Ok(deliveries)
    }

    pub async fn transfers(&self, conn: &mut Session) -> db::Result<Vec<Transfer>> {
        let filter = ledger::Filter {
            scope: self.scope.clone(),
            payment: Some(self.id.clone()),
            kind: None,
        };
        let mut transfers = ledger::list(conn, &filter, LATEST).await?;
        transfers.reverse();
        Ok(transfers)
    }
}
