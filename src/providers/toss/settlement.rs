//! Toss's settlements, each of which is one line. Toss has no payouts and tells no balance, so a
//! payout is the sum of what one shop is paid on one day.

mod reading;
mod row;

use chrono::TimeDelta;

use super::Toss;
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;
use crate::providers::json::Object;
use crate::providers::lines::listed;
use crate::providers::settlement::{Settlement, SettlementApi};
use reading::{ROWS, TOTALS};
use row::DayTotal;

impl Settlement for Toss {
    fn translate(&self, page: &Object, facts: &mut SettlementFacts) -> Result<(), Failure> {
        for row in listed(page.get(ROWS), "transactionKey")? {
            facts.add_line(&row.id, row.object.and_then(|object| row::read(&object)));
        }

        for stored in page.get(TOTALS).list()? {
            let total = DayTotal::read(stored)?;
            let payout = total.payout();
            if let Ok(payout) = &payout {
                facts.lines.push(payout.leaving_line());
            }
            facts.add_payout(&total.day.payout_id(), payout);
        }
        Ok(())
    }

    /// A line is read once it is paid out. A shop can be paid monthly, and a mobile carrier pays up
    /// to three months after the sale.
    fn settles_within(&self) -> TimeDelta {
        TimeDelta::days(100)
    }

    fn api(&self) -> Option<&'static dyn SettlementApi> {
        Some(&reading::TossSettlement)
    }
}
