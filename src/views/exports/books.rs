//! Manual journals for Xero, and journal entries for QuickBooks Online. Neither layout has a column
//! for the currency, so an export has only one.

use super::files::Files;
use super::options::{ExportOptions, Format};
use crate::db::months::entries::Selection;
use crate::domain::account::Mode;
use crate::domain::accounting::entry::Entry;
use crate::domain::money::Currency;
use crate::domain::words::count;
use crate::services::months::entries::{self, CurrencyCounts};
use crate::services::{Context, Error};
use crate::views::escaping::printable;
use crate::views::spreadsheet::{DecimalMark, as_text};

struct Layout {
    headings: [&'static str; 6],
    /// With the row of headings.
    most_rows: usize,
    /// Unless `date_order` is set. No importer can take its day for its month.
    usual_date: &'static str,
}

const XERO: Layout = Layout {
    headings: [
        "*Narration",
        "*Date",
        "Description",
        "*AccountCode",
        "*TaxRate",
        "*Amount",
    ],
    most_rows: 300,
    usual_date: "%d %b %Y",
};

const QUICKBOOKS: Layout = Layout {
    headings: [
        "Journal No.",
        "Journal Date",
        "Account Name",
        "Description",
        "Debits",
        "Credits",
    ],
    most_rows: 1000,
    usual_date: "%Y-%m-%d",
};

pub async fn write(
    context: &Context,
    selection: &Selection<'_>,
    options: &ExportOptions,
    files: &mut Files,
) -> Result<(), Error> {
    let book_currency = selection.period.settings.currency;
    let mut writer = Writer {
        files,
        selection,
        format: options.format,
        currency: options.currency.or(book_currency),
        entries: 0,
        rows_in_file: 0,
    };
    writer.write_headings()?;
    let mut left_out = entries::for_each(context, selection, |entry| writer.add(entry)).await?;

    let Some(currency) = writer.currency else {
        return Ok(());
    };
    left_out.remove(&currency);
    if left_out.is_empty() {
        return Ok(());
    }
    if options.currency.is_none() {
        return Err(refusal(currency, book_currency.is_some(), &left_out));
    }
    let note = format!("Left out: {}.", in_words(&left_out));
    files.notes.push(note);
    Ok(())
}

fn refusal(currency: Currency, has_book_currency: bool, others: &CurrencyCounts) -> Error {
    let code = currency.code();
    let cause = match has_book_currency {
        true => format!("this money has no rate to {code}"),
        false => format!("accounting.currency is not set, and beside {code} the month has"),
    };
    Error::Refused(format!(
        "{cause}: {}. Export each currency on its own, beginning with --currency {code}",
        in_words(others)
    ))
}

/// Like `3 transfers in USD (such as pi_1, pi_2)`.
fn in_words(counts: &CurrencyCounts) -> String {
    let mut phrases = Vec::new();
    for (currency, counted) in counts {
        let transfers = count(counted.transfers, "transfer");
        let examples: Vec<_> = counted.examples.iter().map(|id| printable(id)).collect();
        let (code, examples) = (currency.code(), examples.join(", "));
        phrases.push(format!("{transfers} in {code} (such as {examples})"));
    }
    phrases.join("; ")
}

struct Writer<'a> {
    files: &'a mut Files,
    selection: &'a Selection<'a>,
    format: Format,
    /// Where none is named, it is that of the first entry.
    currency: Option<Currency>,
    entries: u64,
    rows_in_file: usize,
}

impl Writer<'_> {
    fn layout(&self) -> &'static Layout {
        match self.format {
            Format::Xero => &XERO,
            _ => &QUICKBOOKS,
        }
    }

    fn write_headings(&mut self) -> Result<(), Error> {
        self.rows_in_file = 0;
        self.write_row(self.layout().headings)
    }

    fn write_row(&mut self, cells: [&str; 6]) -> Result<(), Error> {
        self.rows_in_file += 1;
        self.files.write_row(DecimalMark::Point, &cells)
    }

    fn add(&mut self, entry: &Entry) -> Result<(), Error> {
        let heading = &entry.heading;
        let currency = *self.currency.get_or_insert(heading.currency);
        let lines = entry.lines();
        if heading.currency != currency || lines.is_empty() {
            return Ok(());
        }

        // Half an entry would not balance.
        if self.rows_in_file + lines.len() > self.layout().most_rows {
            self.files.begin_next();
            self.write_headings()?;
        }

        let settings = &self.selection.period.settings;
        let number = self.next_number(currency);
        let date = match settings.date_order {
            Some(order) => order.write(heading.date),
            None => heading.date.format(self.layout().usual_date).to_string(),
        };
        let description = printable(&heading.description());

        for (ours, amount) in lines {
            let account = self.format.account_name(&settings.chart, ours)?;
            if self.format == Format::Xero {
                // Xero joins the rows of one narration and date, so the number keeps entries apart.
                let narration = as_text(&format!("{number} {description}"));
                let (tax_rate, amount) = (&settings.xero_tax_rate, currency.decimal(amount));
                self.write_row([&narration, &date, ours, account, tax_rate, &amount])?;
            } else {
                let size = currency.decimal(amount.abs());
                let (debit, credit) = if amount > 0 {
                    (&*size, "")
                } else {
                    ("", &*size)
                };
                let description = as_text(&description);
                self.write_row([&number, &date, account, &description, debit, credit])?;
            }
        }
        Ok(())
    }

    /// Like `HL2601-USD-7`, or `TEST2601-USD-7`. QuickBooks takes 21 characters.
    fn next_number(&mut self, currency: Currency) -> String {
        self.entries += 1;
        let prefix = match self.selection.mode() {
            Mode::Live => "HL",
            Mode::Test => "TEST",
        };
        let month = self.selection.period.month.first_day().format("%y%m");
        format!("{prefix}{month}-{}-{}", currency.code(), self.entries)
    }
}
