//! What is left of a payment once all its events are discarded. It has no row any more, but its
//! transfers stay for ever, and links to it must lead there.

use super::related::Entity;
use super::{Cell, Field, Section};
use crate::db;
use crate::db::browse::events::Event;
use crate::db::browse::ledger::Transfer;
use crate::db::browse::{Scope, payments};
use crate::services::Context;

pub struct DiscardedPayment {
    payment_id: String,
    events: Vec<Event>,
    transfers: Vec<Transfer>,
}

impl DiscardedPayment {
    /// `None` unless the ledger has this ID, and no payment does.
    pub async fn read(context: &Context, id: &str, scope: &Scope) -> db::Result<Option<Self>> {
        let mut conn = context.db.conn().await?;
        let itself = Entity {
            scope: scope.clone(),
            id: id.to_owned(),
        };

        let transfers = itself.transfers(&mut conn).await?;
        let present = payments::with_id(&mut conn, id, scope).await?;
        if transfers.is_empty() || !present.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            events: itself.events(&mut conn).await?,
            payment_id: itself.id,
            transfers,
        }))
    }

    pub fn title(&self) -> String {
        format!("Payment {}", self.payment_id)
    }

    pub fn sections(&self) -> Vec<Section<'_>> {
        let summary = "No event proves this payment any more, so its money was reversed.";
        vec![
            Section::Summary(summary.to_owned()),
            Section::Fields(vec![Field::new("Status", Cell::status("discarded"))]),
            Section::Heading("Transfers"),
            Section::table(&self.transfers),
            Section::Heading("Events"),
            Section::table(&self.events),
        ]
    }
}
