//! PayPal's lines, withdrawals and balances, from its transaction search. A withdrawal names no
//! payments, so it is a payout with no members.

mod balance;
mod codes;
mod reading;
mod row;
mod withdrawal;

use std::collections::BTreeSet;

use chrono::TimeDelta;

use super::PayPal;
use crate::domain::failure::Failure;
use crate::domain::settlement::facts::SettlementFacts;
use crate::domain::settlement::line::LineKind;
use crate::providers::json::Object;
use crate::providers::settlement::{Settlement, SettlementApi};
use reading::{BALANCES, EQUAL_EARLIER_ROWS, RETURNED_WITHDRAWALS, ROWS, STRAY_REFERENCES};
use row::LineIds;

impl Settlement for PayPal {
    fn translate(&self, page: &Object, facts: &mut SettlementFacts) -> Result<(), Failure> {
        if let Some(answer) = page.get(BALANCES).any_objects()?.pop() {
            facts.balance = Some(balance::read(&answer)?);
        }

        let mut line_ids = LineIds::after(&texts(page, EQUAL_EARLIER_ROWS)?);
        let strays = BTreeSet::from_iter(texts(page, STRAY_REFERENCES)?);
        let returned = page.get(RETURNED_WITHDRAWALS).any_objects()?;

        for row in page.get(ROWS).any_objects()? {
            let line_id = line_ids.next(&row);
            let added = row::read(&row, line_id.clone(), &strays).and_then(|line| {
                if line.kind == LineKind::Payout {
                    return withdrawal::add(facts, &row, line, &returned);
                }
                facts.lines.push(line);
                Ok(())
            });
            if let Err(failure) = added {
                facts.add_unreadable(&line_id, &failure);
            }
        }
        Ok(())
    }

    /// A row is there once the search has caught up. A reversal's date can differ from its row's.
    fn settles_within(&self) -> TimeDelta {
        TimeDelta::days(1)
    }

    fn tells_balance(&self) -> bool {
        true
    }

    fn api(&self) -> Option<&'static dyn SettlementApi> {
        Some(&reading::PayPalSettlement)
    }
}

/// A list of texts, which is empty if it is absent.
fn texts(page: &Object, name: &str) -> Result<Vec<String>, Failure> {
    let list = page.get(name);
    let texts = list.optional(|list| {
        serde_json::from_str(list.raw()?.get()).map_err(|_| list.error("is not a list of texts"))
    });
    Ok(texts?.unwrap_or_default())
}
