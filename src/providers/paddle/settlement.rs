//! Paddle's lines and payouts. A line is a completed transaction or an approved adjustment, a payout
//! is told only by its events, and only a report says which payout has paid a line out.

mod entities;
mod payout;
mod reading;
mod report_file;
mod report_row;

use chrono::TimeDelta;

use super::Paddle;
use super::api::client::{ADJUSTMENTS, EVENTS, TRANSACTIONS};
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;
use crate::providers::json::Object;
use crate::providers::lines::listed;
use crate::providers::report_parts::StoredPart;
use crate::providers::settlement::{Settlement, SettlementApi, SettlementReportReader};
use crate::providers::{Meaning, Translated};
use report_row::ReportRow;

impl Settlement for Paddle {
    fn translate(&self, page: &Object, facts: &mut SettlementFacts) -> Result<(), Failure> {
        for transaction in listed(page.get(TRANSACTIONS), "id")? {
            let line = transaction
                .object
                .and_then(|it| entities::read_transaction(&it));
            facts.add_line(&transaction.id, line);
        }
        for adjustment in listed(page.get(ADJUSTMENTS), "id")? {
            let line = adjustment
                .object
                .and_then(|it| entities::read_adjustment(&it));
            facts.add_line(&adjustment.id, line);
        }
        for event in listed(page.get(EVENTS), "event_id")? {
            match event.object.and_then(|it| payout::read_event(&it)) {
                Ok((payout, line)) => {
                    facts.payouts.push(payout);
                    facts.lines.push(line);
                }
                Err(failure) => facts.add_unreadable(&event.id, &failure),
            }
        }
        if let Some(part) = StoredPart::read(page)? {
            add_report_part(facts, &part);
        }
        Ok(())
    }

    /// A transaction has its fee once it is completed, which is soon after it is paid.
    fn settles_within(&self) -> TimeDelta {
        TimeDelta::days(3)
    }

    fn api(&self) -> Option<&'static dyn SettlementApi> {
        Some(&reading::PaddleSettlement)
    }

    fn report_reader(&self) -> Option<SettlementReportReader> {
        Some(report_file::read)
    }
}

fn add_report_part(facts: &mut SettlementFacts, part: &StoredPart) {
    for stored in &part.rows {
        match ReportRow::read(&stored.cells, &part.options) {
            Ok(row) => facts.lines.push(row.into_line(stored.occurrence)),
            Err(problem) => stored.add_as_unreadable(facts, problem),
        }
    }
}

/// What a `payout.*` event says.
pub fn translate_event(event: &Object) -> Translated {
    let (payout, line) = payout::read_event(event)?;
    let sent_at = event.get("occurred_at").exact_time()?;
    let mut facts = SettlementFacts::of_payout(payout, sent_at);
    facts.lines.push(line);
    Ok(Meaning::Settlement(facts))
}
