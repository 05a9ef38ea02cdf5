//! Adyen's Payment accounting report.

use super::changes::{Change, RecordType, changes, merchant_account, payment_reference};
use crate::testkit::provider::story::{PaymentState, Story};

const HEADINGS: [&str; 11] = [
    "Company Account",
    "Merchant Account",
    "Psp Reference",
    "Merchant Reference",
    "Booking Date",
    "TimeZone",
    "Record Type",
    "Payment Currency",
    "Authorised (PC)",
    "Captured (PC)",
    "Modification Psp Reference",
];

pub fn accounting_report(stories: impl Iterator<Item = Story>) -> String {
    let mut report = csv::Writer::from_writer(Vec::new());
    report.write_record(HEADINGS).expect("it is in memory");
    for story in stories {
        for state in story.states() {
            for change in changes(&story, &state) {
                if let Some(row) = row(&story, &state, &change) {
                    report.write_record(row).expect("it is in memory");
                }
            }
        }
    }

    let bytes = report.into_inner().expect("it is in memory");
    String::from_utf8(bytes).expect("every cell is text")
}

fn row(story: &Story, state: &PaymentState, change: &Change) -> Option<[String; HEADINGS.len()]> {
    use RecordType::*;
    let record_type = change.record_type?;

    // A row moves money between columns: a capture of 10.00 has -10.00 authorised, 10.00 captured.
    let authorised = match record_type {
        Authorised => change.amount,
        Cancelled | SentForSettle => -change.amount,
        _ => 0,
    };
    let captured = match record_type {
        SentForSettle | RefundFailed | ChargebackReversed => change.amount,
        CaptureFailed | SentForRefund | Chargeback => -change.amount,
        Authorised | Refused | Cancelled => 0,
    };

    let cells: [&str; HEADINGS.len()] = [
        "TestCompany",
        &merchant_account(story),
        &payment_reference(story),
        &story.reference,
        &change.time(state).format("%F %T").to_string(),
        "CET",
        &record_type.to_string(),
        story.currency,
        &amount_cell(story, authorised),
        &amount_cell(story, captured),
        change.modification.as_deref().unwrap_or_default(),
    ];
    Some(cells.map(str::to_owned))
}

fn amount_cell(story: &Story, amount: i64) -> String {
    if amount == 0 {
        return String::new();
    }
    story.decimal(amount)
}
