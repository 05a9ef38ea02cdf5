//! Writes transfers as they are read: as JSON, or as CSV that a spreadsheet opens correctly.

use std::io::Write;

use anyhow::Result;

use crate::cli::output::printable_json;
use crate::domain::money::Currency;
use crate::services::Context;
use crate::services::browse::Scope;
use crate::services::browse::ledger::{ExportedTransfer, Period, Transfer};
use crate::views::spreadsheet::{BYTE_ORDER_MARK, DecimalMark, as_text};

const HEADINGS: [&str; 17] = [
    "id",
    "date",
    "time",
    "time_zone",
    "kind",
    "debit_account",
    "credit_account",
    "amount",
    "currency",
    "amount_minor",
    "provider",
    "account",
    "mode",
    "payment_id",
    "reference",
    "event_id",
    "booked_at_utc",
];

/// Which transfers to write.
pub struct TransferSelection<'a> {
    pub context: &'a Context,
    pub period: &'a Period,
    pub scope: &'a Scope,
}

impl TransferSelection<'_> {
    async fn for_each(&self, write: impl FnMut(ExportedTransfer) -> Result<()>) -> Result<()> {
        self.context.export(self.period, self.scope, write).await
    }
}

/// One array, with a transfer on each line.
pub async fn write_json(selection: &TransferSelection<'_>, mut sink: impl Write) -> Result<()> {
    write!(sink, "[")?;

    let mut separator = "";
    let write_row = |row| {
        let json = printable_json(&serde_json::to_string(&row)?);
        write!(sink, "{separator}\n{json}")?;
        separator = ",";
        Ok(())
    };
    selection.for_each(write_row).await?;

    writeln!(sink, "\n]")?;
    sink.flush()?;
    Ok(())
}

pub async fn write_csv(
    selection: &TransferSelection<'_>,
    decimal_mark: DecimalMark,
    mut sink: impl Write,
) -> Result<()> {
    write!(sink, "{BYTE_ORDER_MARK}")?;
    let mut csv = csv::WriterBuilder::new()
        .delimiter(decimal_mark.delimiter())
        .terminator(csv::Terminator::CRLF)
        .from_writer(sink);
    csv.write_record(HEADINGS)?;

    let write_row = |row| {
        csv.write_record(cells(row, selection.period, decimal_mark))?;
        Ok(())
    };
    selection.for_each(write_row).await?;

    csv.flush()?;
    Ok(())
}

fn cells(
    row: ExportedTransfer,
    period: &Period,
    decimal_mark: DecimalMark,
) -> [String; HEADINGS.len()] {
    let transfer = row.transfer;
    let amount = decimal_amount(&transfer, decimal_mark);
    [
        transfer.id.to_string(),
        row.local_time.format("%Y-%m-%d").to_string(),
        row.local_time.format("%H:%M:%S").to_string(),
        period.time_zone.clone(),
        transfer.kind,
        transfer.debit_account,
        transfer.credit_account,
        amount,
        transfer.currency,
        transfer.amount.to_string(),
        transfer.provider,
        as_text(&transfer.account),
        transfer.mode,
        as_text(&transfer.payment_id),
        as_text(&row.reference.unwrap_or_default()),
        as_text(&row.event_id.unwrap_or_default()),
        transfer.created_at.format("%Y-%m-%d %H:%M:%S").to_string(),
    ]
}

/// In major units, like `12.50`. Empty if the currency is not known.
fn decimal_amount(transfer: &Transfer, decimal_mark: DecimalMark) -> String {
    let Ok(currency) = transfer.currency.parse::<Currency>() else {
        return String::new();
    };
    decimal_mark.write(currency, transfer.amount)
}
