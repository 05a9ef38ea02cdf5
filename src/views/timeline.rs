//! The story of one thing: its events in order, each with the money that it moved.

use super::event_words::{facts_in_words, result_in_words};
use super::table::{Column, Row};
use crate::db::browse::events::Event;
use crate::db::browse::ledger::Transfer;
use crate::domain::account::APP;

pub struct TimelineEntry<'a> {
    pub event: &'a Event,
    /// The transfers that this event booked.
    pub transfers: Vec<&'a Transfer>,
    /// The timeline is of several payments, so each entry says which it is about.
    pub names_its_payment: bool,
}

pub fn of<'a>(events: &'a [Event], transfers: &'a [Transfer]) -> Vec<TimelineEntry<'a>> {
    let mut entries = Vec::new();
    for event in events {
        let booked = transfers
            .iter()
            .filter(|transfer| transfer.inbox_id == event.id);
        entries.push(TimelineEntry {
            event,
            transfers: booked.collect(),
            names_its_payment: false,
        });
    }
    entries
}

pub fn of_several_payments<'a>(
    events: &'a [Event],
    transfers: &'a [Transfer],
) -> Vec<TimelineEntry<'a>> {
    let mut entries = of(events, transfers);
    for entry in &mut entries {
        entry.names_its_payment = true;
    }
    entries
}

impl TimelineEntry<'_> {
    /// The ID of the payment that it names. A registration names none.
    pub fn payment_id(&self) -> Option<&str> {
        if !self.names_its_payment || self.event.provider == APP {
            return None;
        }
        self.event.payment_id.as_deref()
    }
}

impl Row for TimelineEntry<'_> {
    const IF_EMPTY: &'static str = "No events.";

    fn columns(&self) -> Vec<Column> {
        let event = self.event;
        let payment_or_key = if self.names_its_payment {
            Column::new("Payment", self.payment_id())
        } else {
            Column::new("Key", &event.key_id)
        };
        vec![
            Column::number("Event", event.id),
            Column::new("Received (UTC)", event.received_at),
            Column::new("Type", &event.event_type),
            payment_or_key,
            Column::new("Proves", facts_in_words(event)),
            Column::new("Result", result_in_words(event)),
        ]
    }
}
