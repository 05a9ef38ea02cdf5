//! Finds the sign of an ordinary debit, as the one under which the balances add up.

use std::collections::BTreeMap;

use super::money::Notation;
use super::running_balance::RunningBalance;
use super::spelling::{Account, Spelling};
use super::table::Table;
use crate::providers::bank::collector::check_statement_count;
use crate::providers::bank::error::Error;
use crate::providers::bank::layout::DebitSign;
use crate::providers::bank::text::Source;

/// `None` if they add up under both signs, or under neither.
pub fn shown_by_balances(
    source: &mut Source,
    table: &Table,
    spelling: &Spelling,
) -> Result<Option<DebitSign>, Error> {
    let as_positive = adds_up(source, table, spelling, DebitSign::Positive)?;
    let as_negative = adds_up(source, table, spelling, DebitSign::Negative)?;
    Ok(match (as_positive, as_negative) {
        (true, false) => Some(DebitSign::Positive),
        (false, true) => Some(DebitSign::Negative),
        _ => None,
    })
}

fn adds_up(
    source: &mut Source,
    table: &Table,
    spelling: &Spelling,
    sign: DebitSign,
) -> Result<bool, Error> {
    let supposed = Spelling {
        date_orders: spelling.date_orders.clone(),
        notation: Notation {
            mark: spelling.notation.mark,
            debit_sign: Some(sign),
        },
        ..*spelling
    };

    // Each part is checked alone, since files that were joined can overlap.
    let mut balances = BTreeMap::<(u64, Account), RunningBalance>::new();
    table.for_each_row(source, |row| {
        if let Some(values) = supposed.read(row)? {
            let key = (row.part, values.account.clone());
            balances.entry(key).or_default().observe(&values);
        }
        check_statement_count(balances.len(), row.line())
    })?;
    Ok(balances.values().all(RunningBalance::holds))
}
