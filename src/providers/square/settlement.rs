//! Square's payouts and their entries. Square shows an entry only once a payout has paid it out,
//! and tells no balance.

mod entry;
mod entry_types;
mod payout;
mod reading;

use chrono::TimeDelta;

use super::Square;
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;
use crate::providers::json::Object;
use crate::providers::lines::{listed, own_lines};
use crate::providers::settlement::{Settlement, SettlementApi};
use crate::providers::{Meaning, StoredEvent, Translated};
use entry::EarlierPayouts;
use payout::SquarePayout;
use reading::{EARLIER_PAYOUTS, ENTRIES, PAYOUTS};

impl Settlement for Square {
    fn translate(&self, page: &Object, facts: &mut SettlementFacts) -> Result<(), Failure> {
        for payout in listed(page.get(PAYOUTS), "id")? {
            match payout.object.and_then(|object| SquarePayout::read(&object)) {
                Ok(read) => read.add_to(facts),
                Err(failure) => facts.add_unreadable(&payout.id, &failure),
            }
        }

        let mut earlier = EarlierPayouts::read(page.get(EARLIER_PAYOUTS))?;
        for entry in listed(page.get(ENTRIES), "id")? {
            let added = (entry.object).and_then(|object| entry::add(facts, &object, &mut earlier));
            if let Err(failure) = added {
                facts.add_unreadable(&entry.id, &failure);
            }
        }
        Ok(())
    }

    /// Payouts are daily, unless the seller has chosen to transfer by hand.
    fn settles_within(&self) -> TimeDelta {
        TimeDelta::days(14)
    }

    fn api(&self) -> Option<&'static dyn SettlementApi> {
        Some(&reading::SquareSettlement)
    }
}

/// What a `payout.*` event says.
pub fn translate_event(event: &Object, stored: &StoredEvent) -> Translated {
    let object = event.at("/data/object/payout", |payout| payout.object())?;
    let read = SquarePayout::read(&object)?;
    let sent_at = event.get("created_at").time().unwrap_or(stored.received_at);

    // Its fee is left to a sync, which reads no payout from before the start.
    let lines = own_lines(&read.payout, read.updated_at);
    let mut facts = SettlementFacts::of_payout(read.payout, sent_at);
    facts.lines = lines;
    Ok(Meaning::Settlement(facts))
}
