//! The tables of what an action does: the money that it moves, and what the app is told.

use super::{Cell, Column, Row, links};
use crate::services::correction::{NewMessage, NewTransfer};

impl Row for NewTransfer {
    const IF_EMPTY: &str = "No money moves.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Transfer", Cell::term(&self.kind)),
            Column::new("Amount", Cell::money(self.amount, &self.currency)).right(),
            Column::new("Payment", Cell::code(&self.payment_id)),
            Column::cli("Account", &self.account),
        ]
    }
}

impl Row for NewMessage {
    const IF_EMPTY: &str = "Your app is told nothing.";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("Message", &self.kind),
            Column::new("About", links::about_message(&self.kind, &self.payment_id)),
        ]
    }
}
