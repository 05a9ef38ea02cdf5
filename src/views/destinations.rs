//! The table of destinations.

use super::{Button, Cell, Column, Row, links};
use crate::db::browse::deliveries::{Delivery, Destination, Filter};
use crate::services::recovery::Action;

impl Row for Destination {
    const IF_EMPTY: &str = "No destinations.";
    const IF_EMPTY_IN_CONSOLE: &str = "No destination is configured.";

    fn columns(&self) -> Vec<Column> {
        let its_deliveries = links::filtered::<Delivery>(&[("destination", &self.name)]);
        vec![
            Column::new("Destination", Cell::link(its_deliveries, &self.name)),
            Column::cli("State", self.state()),
            Column::console("State", state_with_badge(self)),
            Column::new("Pending", self.pending).right(),
            Column::new("Failed", self.failed).right(),
            Column::new("Oldest pending (UTC)", self.oldest_pending_at),
            Column::buttons(Cell::Buttons(buttons(self))),
        ]
    }
}

fn state_with_badge(destination: &Destination) -> Cell {
    if let Some(reason) = &destination.paused {
        return Cell::explained_status("paused", reason);
    }
    if destination.lacks_sender() {
        return Cell::explained_status("waiting", "no replica sends to it");
    }
    match destination.failures {
        0 if destination.retrying > 0 => {
            Cell::explained_status("retrying", format!("{} waiting", destination.retrying))
        }
        0 => Cell::status("ok"),
        failures => Cell::explained_status("failing", format!("{failures} in a row")),
    }
}

fn buttons(row: &Destination) -> Vec<Button> {
    let mut buttons = Vec::new();
    if row.failed > 0 {
        let filter = Filter {
            destination: Some(row.name.clone()),
            failed: true,
            ..Default::default()
        };
        let retry = Action::RetryDeliveries {
            filter,
            new_ids: false,
        };
        buttons.push(Button::new("Retry failed", retry));
    }
    let can_send = row.paused.is_none() && !row.lacks_sender();
    if can_send && row.pending > 0 {
        let destination = row.name.clone();
        buttons.push(Button::new("Send all now", Action::SendNow { destination }));
    }
    if row.lacks_sender() {
        let destination = row.name.clone();
        let forget = Action::ForgetDestination { destination };
        buttons.push(Button::new("Forget", forget));
    }

    let destination = row.name.clone();
    if row.paused.is_some() {
        buttons.push(Button::new("Resume", Action::Resume { destination }));
    } else {
        buttons.push(Button::new("Pause", Action::Pause { destination }));
    }
    buttons
}
