//! The latest rows that belong to one entity. All but the mismatches are oldest first.

use schemars::JsonSchema;
use serde::Serialize;

use super::list::cursor_after;
use super::{List, More, links};
use crate::db::browse::deliveries::{self, Delivery};
use crate::db::browse::events::{self, Event};
use crate::db::browse::ledger::{self, Transfer};
use crate::db::browse::mismatches::{self, Mismatch};
use crate::db::browse::payments::Payment;
use crate::db::browse::{Page, Scope};
use crate::db::{self, Session};

/// How many rows of each kind are shown.
pub const LATEST: Page = Page::first(200);

/// Where a list of the latest 200 rows may be cut off: the `cursor` at which the route of its name
/// goes on, when asked for this `payment`. Null for a list that is whole.
#[derive(Serialize, JsonSchema)]
pub struct OlderRows {
    pub events: Option<String>,
    pub transfers: Option<String>,
    pub deliveries: Option<String>,
}

impl OlderRows {
    pub fn before(events: &[Event], transfers: &[Transfer], deliveries: &[Delivery]) -> Self {
        let as_text = |cursor: i64| cursor.to_string();
        Self {
            events: cursor_after(events, LATEST).map(as_text),
            transfers: cursor_after(transfers, LATEST).map(as_text),
            deliveries: cursor_after(deliveries, LATEST).map(as_text),
        }
    }
}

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

    /// The way to its rows before these latest ones, if there may be any.
    pub fn older<L: List>(&self, latest: &[L]) -> Option<More> {
        let cursor = cursor_after(latest, LATEST)?;
        let mut filter = vec![("payment", self.id.as_str())];
        filter.extend(links::keys_of(&self.scope));
        let label = format!("Older {} of {}", L::NAME, self.id);
        Some(More::of_list::<L>(label, &filter, cursor))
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
            ..Default::default()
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
