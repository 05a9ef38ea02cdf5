//! The journal for a spreadsheet: a row for each side of an entry, with a signed amount.

use super::files::Files;
use super::options::{ExportOptions, Format};
use crate::db::months::entries::Selection;
use crate::domain::accounting::entry::Entry;
use crate::services::months::entries;
use crate::services::{Context, Error};
use crate::views::spreadsheet::{BYTE_ORDER_MARK, DecimalMark, as_text};

const HEADINGS: [&str; 17] = [
    "entry",
    "date",
    "late",
    "ledger_account",
    "chart_account",
    "amount",
    "currency",
    "amount_minor",
    "provider",
    "account",
    "mode",
    "payout_id",
    "payment_id",
    "kind",
    "effective_at_utc",
    "effect_key",
    "description",
];

pub async fn write(
    context: &Context,
    selection: &Selection<'_>,
    options: &ExportOptions,
    files: &mut Files,
) -> Result<(), Error> {
    let mark = DecimalMark::comma_if(options.decimal_comma);
    files.write(BYTE_ORDER_MARK)?;
    files.write_row(mark, &HEADINGS)?;

    let mut number = 0;
    let write = |entry: &Entry| {
        if !options.takes(entry.heading.currency) || entry.lines().is_empty() {
            return Ok(());
        }
        number += 1;
        write_entry(files, selection, mark, number, entry)
    };
    entries::for_each(context, selection, write).await?;
    Ok(())
}

fn write_entry(
    files: &mut Files,
    selection: &Selection<'_>,
    mark: DecimalMark,
    number: u64,
    entry: &Entry,
) -> Result<(), Error> {
    let heading = &entry.heading;
    let transfer = heading.transfer.as_ref();
    let payment_id = transfer.and_then(|it| it.payment_id.as_deref());
    let effective_at = transfer.map(|it| it.effective_at.format("%Y-%m-%d %H:%M:%S").to_string());
    let chart = &selection.period.settings.chart;

    for (account, amount) in entry.lines() {
        let cells: [&str; HEADINGS.len()] = [
            &number.to_string(),
            &heading.date.to_string(),
            if heading.is_late { "yes" } else { "no" },
            account,
            &as_text(Format::Csv.account_name(chart, account)?),
            &mark.write(heading.currency, amount),
            heading.currency.code(),
            &amount.to_string(),
            &heading.provider,
            &as_text(&heading.account),
            selection.mode().into_str(),
            &as_text(heading.payout_id.as_deref().unwrap_or_default()),
            &as_text(payment_id.unwrap_or_default()),
            transfer.map_or("", |it| &it.kind),
            effective_at.as_deref().unwrap_or_default(),
            &as_text(transfer.map_or("", |it| &it.effect_key)),
            &as_text(&heading.description()),
        ];
        files.write_row(mark, &cells)?;
    }
    Ok(())
}
