//! The tables of what an action does: the money that it moves, what the app is told, and the
//! events that it leaves open.

use super::finance::journal::what_it_is_for;
use super::{Button, Cell, Column, Row, links};
use crate::services::correction::erasure::Kept;
use crate::services::correction::{NewMessage, NewTransfer};
use crate::services::notice::{NamedEvent, Offer};

impl Row for NewTransfer {
    const IF_EMPTY: &str = "No money moves.";

    fn columns(&self) -> Vec<Column> {
        let of_settlement = self.kind.trim_end_matches("_reversal").parse().ok();
        // A transfer of settlement can be a line's or a payout's.
        let id = || Cell::code(&self.payment_id);
        vec![
            Column::new("Transfer", Cell::term(&self.kind)),
            Column::new("For", of_settlement.map(what_it_is_for)).if_any(),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
            Column::new("Payment", of_settlement.is_none().then(id)).if_any(),
            Column::new("About", of_settlement.is_some().then(id)).if_any(),
            Column::new("Account", &self.account),
        ]
    }
}

impl Row for NewMessage {
    const IF_EMPTY: &str = "Your app is told nothing.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Message", &self.kind),
            Column::new("About", links::about_message(&self.kind, &self.payment_id)),
            Column::new("Goes to", receivers(self)),
        ]
    }
}

fn receivers(message: &NewMessage) -> String {
    if message.destinations.is_empty() {
        return "only the feed".to_owned();
    }
    message.destinations.join(", ")
}

impl Row for NamedEvent {
    const IF_EMPTY: &str = "No events.";

    fn columns(&self) -> Vec<Column> {
        let page = links::event_page(self.id);
        vec![
            Column::cli("ID", self.id).right(),
            Column::new("Event", Cell::link(page, Cell::code(&self.event_id))),
            Column::new("Type", &self.event_type),
            Column::new("About", self.payment_id.as_deref().map(links::search)).if_any(),
        ]
    }
}

impl Row for Kept {
    const IF_EMPTY: &str = "Nothing stays.";

    fn columns(&self) -> Vec<Column> {
        let link = |id: &i64| Cell::link(links::event_page(*id), id.to_string());
        let events = Cell::Joined(self.events.iter().map(link).collect());
        let has_events = !self.events.is_empty();
        vec![
            Column::new("What stays", self.kind.title()),
            Column::new("Count", self.count.map(|count| count.to_string())).right(),
            Column::new("Events", has_events.then_some(events)).if_any(),
            Column::new("Why", &self.why),
        ]
    }
}

pub fn offer_button(offer: &Offer) -> Button {
    let label = match offer {
        Offer::DiscardEvents { .. } => "Discard these too",
        Offer::Resume { .. } => "Resume",
    };
    Button::new(label, offer.clone().into())
}
