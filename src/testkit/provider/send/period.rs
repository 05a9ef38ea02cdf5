//! The part of `send` that only a period has: its files, and its truth.

use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use serde::Serialize;

use super::error::{SendError, Unplayable};
use super::plan::Plan;
use crate::testkit::provider::batch::PeriodBatch;
use crate::testkit::provider::settlement::{Books, Fault, StatementFormat, day_of};
use crate::testkit::provider::stand_ins::{Dialect, stripe};
use crate::testkit::provider::story::{date_of, fresh_seed};

/// A period is simulated whole, in this process and again in that of the read API.
const MOST_PAYMENTS: u32 = 100_000;

/// A period, and what truly happened in it.
#[derive(Debug, Serialize)]
pub struct SentPeriod {
    /// The day from which to read the lines, in UTC.
    pub since: NaiveDate,
    pub sub_account: Option<String>,
    pub payments: usize,
    pub payouts: usize,
    pub balances: Vec<TrueBalance>,
    pub faults: Vec<SentFault>,
    pub statements: Vec<WrittenStatement>,
    pub reports: Vec<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct TrueBalance {
    pub ledger_account: &'static str,
    pub currency: &'static str,
    /// Debits less credits.
    pub balance: i64,
}

#[derive(Debug, Serialize)]
pub struct SentFault {
    pub fault: Fault,
    pub currency: &'static str,
    pub amount: i64,
    pub payout_ids: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct WrittenStatement {
    pub currency: &'static str,
    pub file: PathBuf,
}

pub fn batch_of(dialect: Dialect, plan: &Plan, days: u16) -> Result<PeriodBatch, Unplayable> {
    if plan.count > MOST_PAYMENTS {
        return Err(Unplayable::PeriodTooLarge(MOST_PAYMENTS));
    }
    let seed = plan.seed.unwrap_or_else(fresh_seed);
    // A period gives its account a past. At Stripe each seed has connected accounts of its own, so
    // that need not be the past of an account which the service has read already.
    let is_connected = matches!(dialect, Dialect::Stripe(_)) && !plan.period.is_own_account;
    Ok(PeriodBatch {
        days,
        seed,
        count: plan.count,
        dialect,
        ends_at: plan.ends_at.unwrap_or(date_of(seed)),
        schedule: plan.period.payouts,
        faults: plan.period.faults.clone(),
        sub_account: is_connected.then_some(0),
    })
}

/// Writes the files that the plan asks for, and says what the period holds.
pub async fn write_files(
    books: &Books,
    dialect: Dialect,
    plan: &Plan,
) -> Result<SentPeriod, SendError> {
    let mut sent = truth_of(books);
    if let Some(folder) = &plan.period.write_statements {
        let format = plan
            .period
            .statement_format
            .unwrap_or(StatementFormat::Camt053);
        for statement in books.statements() {
            let currency = statement.currency;
            let name = format!("statement-{currency}.{}", format.extension());
            let file = write(folder, &name, statement.write(format)).await?;
            sent.statements.push(WrittenStatement { currency, file });
        }
    }
    if let Some(folder) = &plan.period.write_settlement_reports {
        for report in dialect.reports_of(books) {
            sent.reports
                .push(write(folder, &report.file_name, report.text).await?);
        }
    }
    Ok(sent)
}

fn truth_of(books: &Books) -> SentPeriod {
    let balances = books.truth().balances.into_iter();
    let balances = balances.map(|((ledger_account, currency), balance)| TrueBalance {
        ledger_account,
        currency,
        balance,
    });
    let faults = books.all_planted().iter().map(|planted| SentFault {
        fault: planted.fault,
        currency: planted.currency,
        amount: planted.amount,
        payout_ids: planted.payout_ids.clone(),
    });
    SentPeriod {
        since: day_of(books.period().start),
        sub_account: stripe::account_of(books),
        payments: books.stories().count(),
        payouts: books.payouts().len(),
        balances: balances.collect(),
        faults: faults.collect(),
        statements: Vec::new(),
        reports: Vec::new(),
    }
}

/// Creates the folder if it is missing.
async fn write(folder: &Path, name: &str, text: String) -> Result<PathBuf, SendError> {
    let file = folder.join(name);
    let failed = |cause| SendError::File(file.clone(), cause);
    tokio::fs::create_dir_all(folder).await.map_err(failed)?;
    tokio::fs::write(&file, text).await.map_err(failed)?;
    Ok(file)
}
