//! The ledger as CSV that a spreadsheet opens correctly.

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use chrono::{Months, NaiveDate};

use super::output::{self, Output, escaped, is_hidden, printable_json};
use super::restore::lost_transfers;
use super::time_zone::{TimeZone, resolve_span_in};
use crate::config::ConfigError;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::money::Currency;
use crate::domain::words::count;
use crate::services::Context;
use crate::services::browse::ledger::{Exported, Period};
use crate::services::browse::{Scope, TimeArgument};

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

/// Write the transfers of a period as CSV, by the time at which the money moved
///
/// Without --mode it writes the live ones, or the test ones if the ledger has no others.
#[derive(clap::Args)]
#[command(
    after_help = "Example: hookledger ledger export --month 2026-01 --time-zone Europe/Berlin --output january.csv"
)]
pub struct Export {
    /// A whole month
    #[arg(long, value_name = "YYYY-MM", value_parser = month, required_unless_present = "from", conflicts_with_all = ["from", "to"])]
    month: Option<NaiveDate>,
    /// The first day
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = day, requires = "to")]
    from: Option<NaiveDate>,
    /// The last day, which is included
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = day, requires = "from")]
    to: Option<NaiveDate>,
    #[command(flatten)]
    time_zone: TimeZone,
    /// Write 12,50 and separate by semicolons, as spreadsheets in much of Europe expect
    #[arg(long)]
    decimal_comma: bool,
    /// Write to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    scope: Scope,
}

fn day(text: &str) -> Result<NaiveDate, &'static str> {
    text.parse()
        .ok()
        .filter(|_| text.find('-') == Some(4))
        .ok_or("write it like 2026-01-31")
}

fn month(text: &str) -> Result<NaiveDate, &'static str> {
    day(&format!("{text}-01")).map_err(|_| "write it like 2026-01")
}

impl Export {
    pub async fn run(mut self, context: &Context, out: Output) -> Result<()> {
        let whole_month = self
            .month
            .and_then(|first| Some((first, (first + Months::new(1)).pred_opt()?)));
        let days = whole_month
            .or(self.from.zip(self.to))
            .filter(|(first, last)| first <= last);
        let (first_day, last_day) =
            days.ok_or_else(|| ConfigError::new("--to is before --from."))?;
        let period = Period {
            first_day,
            last_day,
            time_zone: self.time_zone.name(context).await?,
        };
        // This only prints the span. The export itself goes by the period's days.
        let day_after = last_day.succ_opt().unwrap_or(last_day);
        let (mut from, mut until) = (
            TimeArgument::of_date(first_day),
            TimeArgument::of_date(day_after),
        );
        resolve_span_in(
            context,
            &period.time_zone,
            Some(&mut from),
            Some(&mut until),
        )
        .await?;

        let leaves_tests_out = self.scope.mode.is_none() && context.has_live_transfers().await?;
        if leaves_tests_out {
            self.scope.mode = Some(Mode::Live);
        }
        self.write_to_output(context, &period, out).await?;
        if leaves_tests_out {
            self.report_tests_left_out(context, &period).await?;
        }
        report_lost_transfers(context, from.at).await
    }

    async fn report_tests_left_out(&self, context: &Context, period: &Period) -> Result<()> {
        let tests = Scope {
            mode: Some(Mode::Test),
            ..self.scope.clone()
        };
        let mut left_out = 0;
        let count_it = |_| {
            left_out += 1;
            anyhow::Ok(())
        };
        context.export(period, &tests, count_it).await?;
        if left_out > 0 {
            eprintln!(
                "Left out {}. --mode test writes those.",
                count(left_out, "test transfer")
            );
        }
        Ok(())
    }

    async fn write_to_output(&self, context: &Context, period: &Period, out: Output) -> Result<()> {
        let Some(path) = &self.output else {
            return self.write(context, period, out, std::io::stdout()).await;
        };
        // Renamed only when whole, so that a failure leaves no file that looks like the month.
        let cannot_write = || format!("cannot write {}", path.display());
        let folder = std::path::absolute(path)?
            .parent()
            .map(PathBuf::from)
            .with_context(cannot_write)?;
        let draft = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
        self.write(context, period, out, draft.as_file()).await?;
        draft.persist(path).map(drop).with_context(cannot_write)
    }

    async fn write(
        &self,
        context: &Context,
        period: &Period,
        out: Output,
        sink: impl Write,
    ) -> Result<()> {
        let mut sink = BufWriter::new(sink);
        if out.json {
            let mut before = "";
            write!(sink, "[")?;
            let write = |row| {
                anyhow::Ok(write!(
                    sink,
                    "{}\n{}",
                    std::mem::replace(&mut before, ","),
                    printable_json(&serde_json::to_string(&row)?)
                )?)
            };
            context.export(period, &self.scope, write).await?;
            writeln!(sink, "\n]")?;
            return Ok(sink.flush()?);
        }

        // Without the byte order mark, Excel does not read the file as UTF-8.
        write!(sink, "\u{feff}")?;
        let delimiter = if self.decimal_comma { b';' } else { b',' };
        let mut csv = csv::WriterBuilder::new()
            .delimiter(delimiter)
            .terminator(csv::Terminator::CRLF)
            .from_writer(sink);
        csv.write_record(HEADINGS)?;
        context
            .export(period, &self.scope, |row| {
                anyhow::Ok(csv.write_record(self.cells(row, period))?)
            })
            .await?;
        Ok(csv.flush()?)
    }

    fn cells(
        &self,
        Exported {
            transfer,
            local_time,
            reference,
            event_id,
        }: Exported,
        period: &Period,
    ) -> [String; 17] {
        let amount = transfer
            .currency
            .parse()
            .map_or(String::new(), |currency: Currency| {
                currency.decimal(transfer.amount)
            });
        [
            transfer.id.to_string(),
            local_time.format("%Y-%m-%d").to_string(),
            local_time.format("%H:%M:%S").to_string(),
            period.time_zone.clone(),
            transfer.kind,
            transfer.debit_account,
            transfer.credit_account,
            if self.decimal_comma {
                amount.replace('.', ",")
            } else {
                amount
            },
            transfer.currency,
            transfer.amount.to_string(),
            transfer.provider,
            as_text(transfer.account),
            transfer.mode,
            as_text(transfer.payment_id),
            as_text(reference.unwrap_or_default()),
            as_text(event_id.unwrap_or_default()),
            transfer.created_at.format("%Y-%m-%d %H:%M:%S").to_string(),
        ]
    }
}

/// Books that took in an export before a restore have its lost transfers, which now come again under new IDs.
async fn report_lost_transfers(context: &Context, period_begins: Timestamp) -> Result<()> {
    for restore in context
        .restores()
        .await?
        .iter()
        .filter(|restore| restore.began_at >= period_begins)
    {
        eprintln!(
            "The database was restored at {}. {}",
            output::time(restore.began_at),
            lost_transfers(restore)
        );
    }
    Ok(())
}

/// Puts an apostrophe before outside text that a spreadsheet would run as a formula, or turn into
/// another number or a date.
fn as_text(text: String) -> String {
    const MONTHS: [&str; 12] = [
        "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
    ];
    // A spreadsheet keeps tabs and line ends within their cell. A lone return would overwrite a terminal's line.
    let text = escaped(&text.replace("\r\n", "\n").replace('\r', " "), |c| {
        is_hidden(c) && !matches!(c, '\t' | '\n')
    });
    // A spreadsheet that splits at the other separator must not find a formula after it either.
    let mut pieces = text.split([',', ';', '\t', '\r', '\n']).skip(1);
    let text = match pieces.any(|piece| {
        piece
            .trim_start_matches([' ', '"'])
            .starts_with(['=', '+', '-', '@'])
    }) {
        true => text.replace([',', ';', '\t', '\r', '\n'], " "),
        false => text,
    };
    let survives_as_number = text.len() <= 11
        && text
            .parse::<u64>()
            .is_ok_and(|number| number.to_string() == text);
    let letters = text
        .to_lowercase()
        .replace(|c: char| !c.is_alphabetic(), "");
    let is_month = MONTHS
        .iter()
        .any(|month| letters.starts_with(month) && letters.len() <= 9);
    let spells_a_value = is_month
        || matches!(
            letters.as_str(),
            "" | "e" | "t" | "am" | "pm" | "true" | "false"
        );
    let is_word = match text.strip_prefix('#') {
        Some(number) => number.starts_with(|c: char| c.is_ascii_digit()),
        None => text.starts_with(char::is_alphanumeric) && !spells_a_value,
    };
    if text.is_empty() || is_word || survives_as_number {
        text
    } else {
        format!("'{text}")
    }
}
