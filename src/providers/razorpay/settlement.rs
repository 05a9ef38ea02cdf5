//! Razorpay's settlements, which are its payouts, and the rows that each has settled. Razorpay
//! tells no balance.

mod payout;
mod reading;
mod row;

use chrono::TimeDelta;

use super::Razorpay;
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;
use crate::providers::json::Object;
use crate::providers::lines::listed;
use crate::providers::settlement::{Settlement, SettlementApi};
use crate::providers::{Meaning, StoredEvent, Translated};
use reading::{DISPUTES, ROWS, SETTLEMENTS};

impl Settlement for Razorpay {
    fn translate(&self, page: &Object, facts: &mut SettlementFacts) -> Result<(), Failure> {
        for settlement in listed(page.get(SETTLEMENTS), "id")? {
            match settlement.object.and_then(|object| payout::read(&object)) {
                Ok((payout, lines)) => {
                    facts.payouts.push(payout);
                    facts.lines.extend(lines);
                }
                Err(failure) => facts.add_unreadable(&settlement.id, &failure),
            }
        }

        let disputes = page.get(DISPUTES).any_objects()?;
        for row in listed(page.get(ROWS), "entity_id")? {
            let line = row.object.and_then(|object| row::read(&object, &disputes));
            facts.add_line(&row.id, line);
        }
        Ok(())
    }

    /// An international payment takes seven working days, and bank holidays add to those.
    fn settles_within(&self) -> TimeDelta {
        TimeDelta::days(14)
    }

    fn api(&self) -> Option<&'static dyn SettlementApi> {
        Some(&reading::RazorpaySettlement)
    }
}

/// What a `settlement.processed` event says.
pub fn translate_event(event: &Object, stored: &StoredEvent) -> Translated {
    let settlement = event.at("/payload/settlement/entity", |entity| entity.object())?;
    let (payout, lines) = payout::read(&settlement)?;
    let sent_at = event.get("created_at").time().unwrap_or(stored.received_at);

    let mut facts = SettlementFacts::of_payout(payout, sent_at);
    facts.lines = lines;
    Ok(Meaning::Settlement(facts))
}
