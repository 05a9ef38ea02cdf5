//! The facts that one payment's stored report rows prove.

use super::attempts::number_attempts;
use super::row::{CellFormat, ReportRow, RowContent};
use crate::domain::Timestamp;
use crate::domain::failure::Failure;
use crate::domain::ledger::Movement;
use crate::domain::money::Money;
use crate::domain::payment::item::Origin;
use crate::domain::payment::question::{Question, UNKNOWN_AMOUNT};
use crate::providers::Translated;
use crate::providers::adyen::change::{Attempt, FIRST_ATTEMPT, PaymentChange, ReportedChange};
use crate::providers::facts_builder::{FactsBuilder, build_facts};
use crate::providers::json::Object;
use crate::providers::report::StoredRows;

/// The `Merchant Reference` of a report yields to that of a signed webhook.
const REPORT_REFERENCE_RANK: u8 = 0;

/// How a payment's rows stand in the inbox.
#[derive(Clone, Copy, PartialEq)]
enum StoredAs {
    Cells,
    /// The first release stored its reading of each row.
    FirstReleaseRows,
}

pub fn translate(answers: &Object, began_at: Timestamp) -> Translated {
    let stored_as = if answers.has("report") {
        StoredAs::FirstReleaseRows
    } else {
        StoredAs::Cells
    };
    let mut rows = match stored_as {
        StoredAs::Cells => read_rows(answers)?,
        StoredAs::FirstReleaseRows => read_first_release_rows(answers)?,
    };
    number_attempts(&mut rows);

    let payment = answers.get("payment").id()?;
    let last_changed_at = rows.last().map_or(began_at, |row| row.at);
    build_facts(payment, last_changed_at, |facts| {
        for row in &rows {
            add_row(facts, row, stored_as)?;
        }
        Ok(())
    })
}

/// The distinct rows in order of time, whatever their order in the file was.
fn read_rows(answers: &Object) -> Result<Vec<ReportRow>, Failure> {
    let stored = StoredRows::read(answers)?;
    let format = CellFormat {
        options: &stored.options,
        is_untouched: stored.is_untouched,
    };

    let mut rows = Vec::new();
    for cells in &stored.rows {
        if let Some(row) = ReportRow::read(cells, format).map_err(Failure::format)? {
            rows.push(row);
        }
    }
    rows.sort();
    rows.dedup();
    Ok(rows)
}

/// The first release stored the rows in order of time.
fn read_first_release_rows(answers: &Object) -> Result<Vec<ReportRow>, Failure> {
    let stored = answers.get("report").objects()?;
    stored.iter().map(ReportRow::of_first_release).collect()
}

fn add_row(facts: &mut FactsBuilder, row: &ReportRow, stored_as: StoredAs) -> Result<(), Failure> {
    let id = &row.reference;
    match &row.content {
        RowContent::Change(change, money) => add_change(facts, row, *change, *money, stored_as),
        RowContent::DisputeWithoutAmount {
            change,
            record_type,
        } => {
            let cause = format!(
                "the report has a {record_type} row for {id} with no amount, and no webhook has \
                 booked it"
            );
            let item_id = change.item_id(id);
            let question = Question::new(Movement::Dispute, item_id, UNKNOWN_AMOUNT, cause)
                .answered_at_stage(FIRST_ATTEMPT);
            facts.question(question, None)
        }
        RowContent::Unbookable {
            record_type,
            reason,
        } => {
            let name = format!("{record_type}:{id}");
            let cause = format!("the report's {record_type} row for {id} is not booked: {reason}");
            let question = Question::new(Movement::Capture, name, UNKNOWN_AMOUNT, cause);
            facts.question(question, None)
        }
    }
}

fn add_change(
    facts: &mut FactsBuilder,
    row: &ReportRow,
    change: PaymentChange,
    money: Money,
    stored_as: StoredAs,
) -> Result<(), Failure> {
    if change.is_authorisation_result() || change == PaymentChange::Captured {
        facts.reference(REPORT_REFERENCE_RANK, row.merchant_reference.clone());
    }

    // The price is not firm, so that a signed amount stands against a file that anyone may have
    // edited. The first release's rows keep the firm price that they were booked with.
    if change == PaymentChange::Authorised && stored_as == StoredAs::Cells {
        facts.provisional_price(money);
        return facts.authorized(money);
    }

    let reported = ReportedChange {
        change,
        reference: &row.reference,
        money,
        at: Some(row.at),
        origin: Origin::Report,
        attempt: Attempt {
            stage: row.stage,
            ..Attempt::default()
        },
    };
    reported.add_facts(facts)
}
