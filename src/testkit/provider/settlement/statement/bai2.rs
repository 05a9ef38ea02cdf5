//! BAI2. An entry has no date of its own, so each day is a group.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::{BANK_CODE, Statement};
use crate::testkit::provider::settlement::bank::BankEntry;

const ACH_CREDIT: u16 = 165;
const ACH_DEBIT: u16 = 451;
const RECEIVER: &str = "TESTSHOP";

/// The records of one day.
struct Group {
    records: Vec<String>,
    /// The sum of all amounts as they are written, whichever way they go.
    control_total: i64,
    closing: i64,
}

pub fn write(statement: &Statement) -> String {
    let mut days: BTreeSet<_> = statement.entries.iter().map(BankEntry::booked_on).collect();
    days.extend([statement.first_day, statement.last_day]);

    let created = statement.last_day.format("%y%m%d");
    let mut records = vec![format!("01,{BANK_CODE},{RECEIVER},{created},2359,1,,,2/")];
    let mut control_total = 0;
    let mut balance = statement.opening;
    for &day in &days {
        let group = group(statement, day, balance);
        records.extend(group.records);
        control_total += group.control_total;
        balance = group.closing;
    }
    records.push(format!(
        "99,{control_total},{},{}/",
        days.len(),
        records.len() + 1
    ));
    records.join("\n") + "\n"
}

fn group(statement: &Statement, day: NaiveDate, opening: i64) -> Group {
    let Statement { iban, currency, .. } = statement;
    let of_day = || {
        statement
            .entries
            .iter()
            .filter(|entry| entry.booked_on() == day)
    };
    let closing = opening + of_day().map(|entry| entry.amount).sum::<i64>();
    let moved: i64 = of_day().map(|entry| entry.amount.abs()).sum();
    let control_total = opening + closing + moved;

    let as_of = day.format("%y%m%d");
    let mut records = vec![
        format!("02,{RECEIVER},{BANK_CODE},1,{as_of},2359,{currency},2/"),
        format!("03,{iban},{currency},010,{opening},,,015,{closing},,/"),
    ];
    records.extend(of_day().map(detail));
    // Each trailer counts its own records: the account's from `03`, and the group's from `02`.
    records.push(format!("49,{control_total},{}/", records.len()));
    records.push(format!("98,{control_total},1,{}/", records.len() + 1));
    Group {
        records,
        control_total,
        closing,
    }
}

/// The text runs to the end of the record, so no slash ends it.
fn detail(entry: &BankEntry) -> String {
    let code = if entry.amount < 0 {
        ACH_DEBIT
    } else {
        ACH_CREDIT
    };
    let size = entry.amount.abs();
    let bank_id = entry.bank_id();
    let reference = entry.reference.as_deref().unwrap_or_default();
    format!(
        "16,{code},{size},Z,{bank_id},{reference},{} {}",
        entry.counterparty, entry.purpose
    )
}
