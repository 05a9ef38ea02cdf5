//! `ledger export`: the transfers of a period, as CSV or JSON.

mod formats;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use chrono::{Months, NaiveDate};
use tempfile::NamedTempFile;

use super::correction::operator;
use super::output::{self, Output};
use super::restore::advice_on_lost_transfers;
use super::time_zone::{TimeZone, resolve_span_in};
use crate::config::ConfigError;
use crate::domain::Timestamp;
use crate::domain::account::Mode;
use crate::domain::words::count;
use crate::services::Context;
use crate::services::browse::ledger::Period;
use crate::services::browse::{Scope, TimeArgument};
use crate::services::record::note_reading;
use crate::views::spreadsheet::DecimalMark;
use formats::TransferSelection;

/// Write the transfers of a period as CSV, by the time at which the money moved
///
/// Without --mode it writes the live ones, or the test ones if the ledger has no others.
#[derive(clap::Args)]
#[command(
    after_help = "Example: hookledger ledger export --month 2026-01 --time-zone Europe/Berlin \
                  --output january.csv"
)]
pub struct Export {
    /// A whole month
    #[arg(
        long,
        value_name = "YYYY-MM",
        value_parser = parse_month,
        required_unless_present = "from",
        conflicts_with_all = ["from", "to"]
    )]
    month: Option<NaiveDate>,
    /// The first day
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = parse_day, requires = "to")]
    from: Option<NaiveDate>,
    /// The last day, which is included
    #[arg(long, value_name = "YYYY-MM-DD", value_parser = parse_day, requires = "from")]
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

fn parse_day(text: &str) -> Result<NaiveDate, &'static str> {
    // chrono would take 26-01-31 for a day of the year 26.
    let has_whole_year = text.find('-') == Some(4);
    match text.parse() {
        Ok(day) if has_whole_year => Ok(day),
        _ => Err("write it like 2026-01-31"),
    }
}

/// The month's first day.
fn parse_month(text: &str) -> Result<NaiveDate, &'static str> {
    parse_day(&format!("{text}-01")).map_err(|_| "write it like 2026-01")
}

impl Export {
    pub async fn run(self, context: &Context, out: Output) -> Result<()> {
        let period = self.period(context).await?;
        let period_begins = print_span(context, &period).await?;

        let mut scope = self.scope.clone();
        let leaves_tests_out = scope.mode.is_none() && context.has_live_transfers().await?;
        if leaves_tests_out {
            scope.mode = Some(Mode::Live);
        }

        note_reading(context, &operator(None), &entry_in_record(&period, &scope)).await?;

        let selection = TransferSelection {
            context,
            period: &period,
            scope: &scope,
        };
        match &self.output {
            Some(path) => self.write_file(&selection, out, path).await?,
            None => self.write(&selection, out, io::stdout()).await?,
        }

        if leaves_tests_out {
            report_tests_left_out(&selection).await?;
        }
        report_lost_transfers(context, period_begins).await
    }

    async fn period(&self, context: &Context) -> Result<Period> {
        let first_day = self.month.or(self.from);
        let last_day = match self.month {
            Some(first_of_month) => (first_of_month + Months::new(1)).pred_opt(),
            None => self.to,
        };

        if let Some(first_day) = first_day
            && let Some(last_day) = last_day
            && first_day <= last_day
        {
            let time_zone = self.time_zone.name(context).await?;
            return Ok(Period {
                first_day,
                last_day,
                time_zone,
            });
        }
        Err(ConfigError::new("--to is before --from.").into())
    }

    /// The file gets its name only when it is whole, so that a failure leaves nothing that looks
    /// like the month.
    async fn write_file(
        &self,
        selection: &TransferSelection<'_>,
        out: Output,
        path: &Path,
    ) -> Result<()> {
        let cannot_write = || format!("cannot write {}", path.display());
        let absolute_path = std::path::absolute(path)?;
        let Some(folder) = absolute_path.parent() else {
            bail!(cannot_write());
        };

        let draft = NamedTempFile::new_in(folder).with_context(cannot_write)?;
        self.write(selection, out, draft.as_file()).await?;
        draft.persist(path).with_context(cannot_write)?;
        Ok(())
    }

    async fn write(
        &self,
        selection: &TransferSelection<'_>,
        out: Output,
        sink: impl Write,
    ) -> Result<()> {
        let sink = BufWriter::new(sink);
        if out.json {
            return formats::write_json(selection, sink).await;
        }

        let decimal_mark = DecimalMark::comma_if(self.decimal_comma);
        formats::write_csv(selection, decimal_mark, sink).await
    }
}

fn entry_in_record(period: &Period, scope: &Scope) -> serde_json::Value {
    serde_json::json!({
        "action": "export_ledger",
        "from": period.first_day,
        "to": period.last_day,
        "provider": scope.provider,
        "account": scope.account,
        "mode": scope.mode,
    })
}

/// Prints the period as a span of time, and returns its start. The export itself goes by the days.
async fn print_span(context: &Context, period: &Period) -> Result<Timestamp> {
    let day_after = period.last_day.succ_opt().unwrap_or(period.last_day);
    let mut start = TimeArgument::of_date(period.first_day);
    let mut end = TimeArgument::of_date(day_after);

    let zone = &period.time_zone;
    resolve_span_in(context, zone, Some(&mut start), Some(&mut end)).await?;
    Ok(start.at)
}

async fn report_tests_left_out(written: &TransferSelection<'_>) -> Result<()> {
    let tests = Scope {
        mode: Some(Mode::Test),
        ..written.scope.clone()
    };
    let mut left_out = 0;
    let count_one = |_| {
        left_out += 1;
        anyhow::Ok(())
    };
    let context = written.context;
    context.export(written.period, &tests, count_one).await?;

    if left_out > 0 {
        let transfers = count(left_out, "test transfer");
        eprintln!("Left out {transfers}. --mode test writes those.");
    }
    Ok(())
}

/// Books that took in an export before a restore have its lost transfers, which now come again
/// under new IDs.
async fn report_lost_transfers(context: &Context, period_begins: Timestamp) -> Result<()> {
    for restore in context.restores().await? {
        if restore.began_at >= period_begins {
            let restored_at = output::time(restore.began_at);
            let consequence = advice_on_lost_transfers(&restore);
            eprintln!("The database was restored at {restored_at}. {consequence}");
        }
    }
    Ok(())
}
