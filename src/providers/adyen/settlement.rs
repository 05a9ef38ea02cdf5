//! The Settlement details report, which has a row for each movement in a batch, and for its payout.

mod columns;
mod file;
mod journal_types;
mod lines;
mod row;

use chrono::TimeDelta;

use super::Adyen;
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;
use crate::providers::json::Object;
use crate::providers::report_parts::StoredPart;
use crate::providers::settlement::{Settlement, SettlementReportReader};
use row::{CellFormat, SettlementRow};

impl Settlement for Adyen {
    fn translate(&self, page: &Object, facts: &mut SettlementFacts) -> Result<(), Failure> {
        let Some(part) = StoredPart::read(page)? else {
            return Err(Failure::format("it is no part of a report"));
        };
        let format = CellFormat {
            options: &part.options,
            has_commas: part.has_commas,
        };

        for stored in &part.rows {
            match SettlementRow::read(&stored.cells, format) {
                Ok(row) => {
                    facts.lines.extend(lines::of(&row, stored.occurrence));
                    facts.payouts.extend(lines::payout_of(&row));
                }
                Err(problem) => stored.add_as_unreadable(facts, problem),
            }
        }
        Ok(())
    }

    /// A payout's ID is `MERCHANT_ACCOUNT-BATCH-CURRENCY`.
    fn batch_number(&self, payout_id: &str) -> Option<i64> {
        payout_id.rsplit('-').nth(1)?.parse().ok()
    }

    /// A batch can close as seldom as once a month, and some methods settle a month after the sale.
    fn settles_within(&self) -> TimeDelta {
        TimeDelta::days(62)
    }

    fn report_reader(&self) -> Option<SettlementReportReader> {
        Some(file::read)
    }
}
