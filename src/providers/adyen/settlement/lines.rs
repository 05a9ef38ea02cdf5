//! The lines and the payout that a row gives.

use std::collections::BTreeSet;

use super::journal_types::RowKind;
use super::row::{Batch, SettlementRow};
use crate::domain::money::Money;
use crate::domain::settlement::line::{Line, LineKind};
use crate::domain::settlement::payout::{Members, Payout, PayoutStatus};
use crate::providers::json::is_usable_id;
use crate::providers::lines::move_gross_to_fee;

/// Rows have no ID, so a line is known by its batch, its content and its `occurrence` among equal
/// rows.
pub fn of(row: &SettlementRow, occurrence: u32) -> Vec<Line> {
    let line_id = format!(
        "{}:{:016x}:{occurrence}",
        row.batch.number,
        row.fingerprint()
    );
    match row.kind {
        RowKind::Plain(kind) => vec![plain_line(row, line_id, kind)],
        RowKind::External(kind) => external_lines(row, &line_id, kind),
        RowKind::Payout => vec![Line {
            about_payout: Some(row.batch.payout_id()),
            payout_id: None,
            ..plain_line(row, row.batch.payout_id(), LineKind::Payout)
        }],
        RowKind::ReturnedPayout => match returned_batch(row) {
            Some(batch) => {
                let line_id = Payout::id_of_returning_line(&batch.payout_id());
                vec![Line {
                    about_payout: Some(batch.payout_id()),
                    ..plain_line(row, line_id, LineKind::Payout)
                }]
            }
            None => vec![plain_line(row, line_id, LineKind::Unknown)],
        },
    }
}

/// A chargeback with a gross debit of 349.99, a commission of 7.50 and a net debit of 357.49 has a
/// gross of -349.99, a fee of 7.50 and a net of -357.49.
fn plain_line(row: &SettlementRow, line_id: String, kind: LineKind) -> Line {
    let unconverted = row.gross.filter(|it| it.currency() == row.net.currency());
    let gross = unconverted.unwrap_or(row.gross_as_settled);
    let mut line = Line {
        fee: row.fee,
        net: row.net.amount(),
        ..line_without_fee(row, line_id, kind, gross)
    };

    if let Some(original) = row.gross {
        line.set_original(original);
    }
    if kind == LineKind::Fee {
        move_gross_to_fee(&mut line);
    }
    line
}

/// The payment has settled, but not into the batch. So its money goes on to `transfers`, and what the
/// batch loses is Adyen's fee.
fn external_lines(row: &SettlementRow, line_id: &str, kind: LineKind) -> Vec<Line> {
    let gross = row.gross.unwrap_or(row.gross_as_settled);
    let line =
        |suffix, kind, gross| line_without_fee(row, format!("{line_id}{suffix}"), kind, gross);
    let mut lines = vec![
        line("", kind, gross),
        line(":out", LineKind::Transfer, -gross),
    ];

    if row.net.amount() < 0 {
        let mut cost = line(":fee", LineKind::Fee, row.net);
        move_gross_to_fee(&mut cost);
        lines.push(cost);
    } else if row.net.amount() > 0 {
        lines.push(line(":net", LineKind::Unknown, row.net));
    }
    lines
}

fn line_without_fee(row: &SettlementRow, line_id: String, kind: LineKind, gross: Money) -> Line {
    // On any other row, the reference can be that of a transfer.
    let is_of_payment = row.gross.is_some() || kind == LineKind::Fee;
    Line {
        payment_id: row.psp_reference.clone().filter(|_| is_of_payment),
        payout_id: Some(row.batch.payout_id()),
        ..Line::new(line_id, kind, row.journal_type.clone(), gross, row.at)
    }
}

/// The payout that the row makes, or that it says has come back.
pub fn payout_of(row: &SettlementRow) -> Option<Payout> {
    let moved = row.gross_as_settled.amount();
    let (batch, status, amount) = match row.kind {
        RowKind::Payout => (row.batch.clone(), PayoutStatus::Paid, -moved),
        RowKind::ReturnedPayout => (returned_batch(row)?, PayoutStatus::Failed, moved),
        RowKind::Plain(_) | RowKind::External(_) => return None,
    };

    // The bank's text repeats the first word of `TX4313726XT batch 4`.
    let is_reference = |word: &&str| word.starts_with("TX") && word.ends_with("XT");
    let reference = words(&row.modification_reference).find(is_reference);
    let reference = reference.filter(|word| is_usable_id(word));
    Some(Payout {
        payout_id: batch.payout_id(),
        status,
        currency: batch.currency,
        amount,
        created_at: row.at,
        arrival_date: row.at.date_naive(),
        bank_references: BTreeSet::from_iter(reference.map(str::to_owned)),
        // The batch of a payout that comes back may never be imported.
        members: match status {
            PayoutStatus::Failed => Members::InReport,
            _ => Members::WithLines,
        },
        goes_to_bank: true,
    })
}

/// The earlier batch that the row's text names, like `TX4313726XT batch 4`.
fn returned_batch(row: &SettlementRow) -> Option<Batch> {
    let mut words = words(&row.modification_reference);
    words.find(|word| word.eq_ignore_ascii_case("batch"))?;
    let number = words.next()?.parse().ok()?;
    (number < row.batch.number).then(|| Batch {
        number,
        ..row.batch.clone()
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty())
}
