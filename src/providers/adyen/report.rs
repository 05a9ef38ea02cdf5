//! The Payment accounting report, which has a row for each change of a payment.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::to_raw_value;

use super::money::{Step, add};
use crate::domain::Timestamp;
use crate::domain::item::Origin;
use crate::domain::money::Currency;
use crate::providers::api::Part;
use crate::providers::gather::{gather, unknown_status};
use crate::providers::json::{Object, is_usable_id};
use crate::providers::sheet::{self, Sheet};
use crate::providers::{ReportContent, Translated};

const MERCHANT: &str = "Merchant Account";
const PAYMENT: &str = "Psp Reference";
const MODIFICATION: &str = "Modification Psp Reference";
const RECORD: &str = "Record Type";
const CURRENCY: &str = "Payment Currency";
const AUTHORISED: &str = "Authorised (PC)";
const CAPTURED: &str = "Captured (PC)";
const DATE: &str = "Booking Date";
const ZONE: &str = "TimeZone";
/// So many references do not all end in 0 by chance.
const TOO_MANY_ROUND: usize = 5;

const LOST_DIGITS: &str =
    "was turned into a number by a spreadsheet, and has lost digits. Use the file as Adyen gave it";

/// What is kept of a row, in one spelling however the file was saved.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    at: Timestamp,
    /// Within one second, a failure comes after what failed.
    #[serde(skip)]
    step: Step,
    record: &'static str,
    id: String,
    reference: Option<String>,
    currency: Currency,
    /// In ISO 4217 minor units.
    amount: i64,
}

/// Other types repeat these (`Settled`, `Refunded`), or are about fees and payouts.
const RECORDS: [(&str, Step); 13] = [
    ("Authorised", Step::Authorised),
    ("Refused", Step::Refused),
    ("Error", Step::Refused),
    ("Cancelled", Step::Cancelled),
    ("Expired", Step::Cancelled),
    ("SentForSettle", Step::Captured),
    ("CaptureFailed", Step::CaptureFailed),
    ("SentForRefund", Step::Refunded),
    ("RefundFailed", Step::RefundFailed),
    ("RefundedReversed", Step::RefundFailed),
    ("Chargeback", Step::ChargedBack),
    ("ChargebackReversed", Step::ChargebackReversed),
    ("SecondChargeback", Step::ChargedBackAgain),
];

pub fn read(file: &[u8]) -> Result<ReportContent, String> {
    let sheet = Sheet::open(
        file,
        &[PAYMENT, MERCHANT, MODIFICATION, RECORD, CURRENCY, AUTHORISED, CAPTURED, DATE, ZONE],
    )?;
    let dates = sheet.date_order(DATE)?;
    let mut payments: BTreeMap<(String, String), Vec<Row>> = BTreeMap::new();
    let mut skipped = Vec::new();
    for line in sheet.lines() {
        let line = line?;
        if !line.cell(PAYMENT).is_empty() {
            line.read(PAYMENT, |_| line.check_shape())?;
        }
        let kind = sheet::bare_name(line.cell(RECORD));
        let known = RECORDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&kind));
        let Some(&(record, step)) = known else { continue };
        let payment = line.read(PAYMENT, reference)?;
        let is_late = matches!(
            step,
            Step::ChargedBack | Step::ChargebackReversed | Step::ChargedBackAgain | Step::RefundFailed
        );
        if is_late && line.cell(CAPTURED).is_empty() {
            skipped.push(line.remark(CAPTURED, "is empty, so only the webhook can book this"));
            continue;
        }
        if line.cell(CURRENCY) == "CNH" {
            skipped.push(line.remark(CURRENCY, "is not in ISO 4217"));
            continue;
        }
        let currency: Currency = line.read(CURRENCY, str::parse)?;
        let moves_money = !matches!(step, Step::Authorised | Step::Refused | Step::Cancelled);
        let row = Row {
            at: line.read(DATE, |date| sheet::time(date, line.cell(ZONE), dates))?,
            step,
            record,
            id: line
                .read(MODIFICATION, |id| if id.is_empty() { Ok(payment.clone()) } else { reference(id) })?,
            reference: Some(line.cell("Merchant Reference").to_owned()).filter(|text| is_usable_id(text)),
            currency,
            amount: match moves_money {
                true => line.read(CAPTURED, |cell| sheet::amount(cell, currency))?,
                false if line.cell(AUTHORISED).is_empty() => 0,
                false => line.read(AUTHORISED, |cell| sheet::amount(cell, currency))?,
            }
            .abs(),
        };
        let merchant =
            line.read(MERCHANT, |name| is_usable_id(name).then(|| name.to_owned()).ok_or("is empty"))?;
        payments.entry((merchant, payment)).or_default().push(row);
    }
    // A spreadsheet keeps 15 digits of a number.
    let numeric =
        || payments.keys().map(|(_, id)| id).filter(|id| id.len() == 16 && id.parse::<u64>().is_ok());
    if numeric().count() >= TOO_MANY_ROUND && numeric().all(|id| id.ends_with('0')) {
        return Err(format!("each {PAYMENT} {LOST_DIGITS}"));
    }
    let part = |((merchant, payment), mut rows): ((String, String), Vec<Row>)| {
        rows.sort();
        rows.dedup();
        let answers = to_raw_value(&serde_json::json!({ "payment": payment, "report": rows }))
            .expect("plain fields serialise");
        (Some(merchant), Part { payment, answers })
    };
    Ok(ReportContent { parts: payments.into_iter().map(part).collect(), skipped })
}

fn reference(cell: &str) -> Result<String, &'static str> {
    match cell {
        "" => Err("is empty"),
        _ if cell.contains("E+") || cell.contains("e+") => Err(LOST_DIGITS),
        _ if !is_usable_id(cell) || !cell.chars().all(|c| c.is_ascii_alphanumeric()) => {
            Err("is not only letters and digits. Use the file as Adyen gave it")
        }
        _ => Ok(cell.to_owned()),
    }
}

pub fn translate(answers: &Object, began_at: Timestamp) -> Translated {
    let rows = answers.get("report").objects()?;
    let last_at = rows.last().and_then(|row| row.get("at").time());
    gather(answers.get("payment").id()?, last_at.unwrap_or(began_at), |facts| {
        let mut failures: BTreeMap<String, i64> = BTreeMap::new();
        for row in &rows {
            let known = RECORDS.iter().find(|(name, _)| row.get("record").is(name));
            let (_, step) = known.ok_or_else(|| unknown_status(row.get("record")))?;
            let (id, currency) = (row.get("id").id()?, row.get("currency").currency()?);
            if matches!(step, Step::Authorised | Step::Refused | Step::Captured) {
                facts.reference(0, row.reference_at("reference"));
            }
            let failed = failures.entry(id.clone()).or_default();
            add(
                facts,
                *step,
                &id,
                (row.get("amount").minor_units(currency)?, currency),
                row.get("at").time(),
                *failed,
                Origin::Report,
            )?;
            *failed += i64::from(*step == Step::CaptureFailed);
        }
        Ok(())
    })
}
