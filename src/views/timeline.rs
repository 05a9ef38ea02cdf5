//! The story of one thing: its events in order, each with the money that it moved.

use super::event_words::{facts_in_words, result_in_words};
use super::table::{Column, Row};
use crate::db::browse::events::Event;
use crate::db::browse::ledger::Transfer;

pub struct TimelineEntry<'a> {
    pub event: &'a Event,
    /// The transfers that this event booked.
    pub transfers: Vec<&'a Transfer>,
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
        });
    }
    entries
}

impl Row for TimelineEntry<'_> {
    const IF_EMPTY: &'static str = "No events.";

    fn columns(&self) -> Vec<Column> {
        let event = self.event;
        vec![
            Column::number("Event", event.id),
            Column::new("Received (UTC)", event.received_at),
            Column::new("Type", &event.event_type),
            Column::new("Key", &event.key_id),
            Column::new("Proves", facts_in_words(event)),
            Column::new("Result", result_in_words(event)),
        ]
    }
}
