//! Gives an empty database a month that ties out to the bank, and a later deposit that does not.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;

use anyhow::{Context as _, Result};
use chrono::{DateTime, Datelike, Days, Months, NaiveDate, NaiveTime, Utc};

use crate::cli::correction::operator;
use crate::cli::send;
use crate::providers::endpoint::Endpoint;
use crate::services::bank::upload::{self, BankFile};
use crate::services::recovery::{self, Action};
use crate::services::run::Run;
use crate::services::settlement::sync::{self, SyncRequest};
use crate::services::{Context, bank, settlement};
use crate::testkit::provider::settlement::{Fault, Schedule};
use crate::testkit::provider::{self, Plan, SendError, SentPeriod, StoryName};

const PAYMENTS: u32 = 100;
/// The short deposit is the latest one, and so no older than this. The month ends before it.
const DAYS_AFTER_THE_MONTH: Days = Days::new(10);

/// What was played.
pub struct SampleMonth {
    pub first_day: NaiveDate,
    pub payment_ids: HashSet<String>,
    /// The payout whose deposit is short.
    pub short_payout_id: String,
    period: SentPeriod,
}

/// `None` unless the test endpoint reads its settlement from the test provider. The statements'
/// files go into `folder`.
pub async fn play(context: &Context, folder: &Path) -> Result<Option<SampleMonth>> {
    let endpoint = send::test_endpoint(&context.config, None)?;
    let target = send::target(&context.config, None)?;
    if target.api.is_none() || sync::routes_of(context, endpoint).is_err() {
        return Ok(None);
    }

    let mut plan = plan_at(Utc::now());
    plan.period.write_statements = Some(folder.to_owned());
    let sent = match provider::send(target, plan).await {
        Ok(sent) => sent,
        Err(SendError::Unplayable(_)) => return Ok(None),
        Err(error) => return Err(error.into()),
    };
    let period = sent.period.context("no period was played")?;

    let payments = sent.payments.into_iter();
    Ok(Some(SampleMonth {
        first_day: period.since,
        payment_ids: payments.map(|payment| payment.payment_id).collect(),
        short_payout_id: period.faults[0].payout_ids[0].clone(),
        period,
    }))
}

impl SampleMonth {
    /// Syncs its lines and imports its statements, as a user would.
    pub async fn follow_to_the_bank(&self, context: &Context) -> Result<()> {
        let endpoint = send::test_endpoint(&context.config, None)?;
        sync_since(context, endpoint, self.period.since).await?;
        for statement in &self.period.statements {
            let bank_account = format!("sample-{}", statement.currency.to_lowercase());
            import(context, &statement.file, bank_account).await?;
        }
        Ok(bank::match_queued(context).await?)
    }
}

/// From the first of a month until now. On 5 March that is January, and on 15 March February.
fn plan_at(now: DateTime<Utc>) -> Plan {
    let today = now.date_naive();
    let in_the_month = today - DAYS_AFTER_THE_MONTH - Months::new(1);
    let first_day = in_the_month.with_day(1).expect("each month has one");

    let mut plan = Plan::new(StoryName::Mixed, PAYMENTS);
    plan.ends_at = Some(now.timestamp());
    plan.period.days = Some((today - first_day).num_days() as u16);
    // So few payments a day would give payouts with one line, or none.
    plan.period.payouts = Some(Schedule::Weekly);
    plan.period.faults = vec![Fault::ShortDeposit];
    plan.period.is_own_account = true;
    plan
}

async fn sync_since(context: &Context, endpoint: &Endpoint, day: NaiveDate) -> Result<()> {
    let request = SyncRequest {
        since: Some(day.and_time(NaiveTime::MIN).and_utc()),
        trust_key: false,
        on_progress: &|_, _| {},
    };
    Box::pin(sync::sync(context, endpoint, &endpoint.account, &request)).await?;
    Ok(settlement::settle(context, || {}).await?)
}

async fn import(context: &Context, path: &Path, bank_account: String) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let file = BankFile {
        content: File::open(path)?,
        name: name.into_owned(),
        bank_account,
        accept_unbalanced: false,
    };
    let import = upload::store(context, file).await?;

    let operator = operator(Some("a sample of `hookledger dev`".to_owned()));
    let action = Action::ImportStatement { import };
    recovery::perform(context, &operator, &action, &Run::without_preview()).await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testkit::provider::Dialect;
    use crate::testkit::provider::settlement::{Period, day_of, midnight};

    #[test]
    fn on_any_day_the_short_deposit_comes_after_the_month() {
        let new_year = NaiveDate::from_ymd_opt(2027, 1, 1).unwrap();
        for (today, seed) in new_year.iter_days().zip(0..366) {
            let now = midnight(today) + seed % 24 * 3600;
            let plan = plan_at(DateTime::from_timestamp(now, 0).unwrap());
            let first_day = today - Days::new(plan.period.days.unwrap().into());
            let period = Period {
                schedule: plan.period.payouts,
                faults: plan.period.faults,
                ..Period::new(seed as u64, midnight(first_day), now, plan.count)
            };

            let books = Dialect::ALL[0].settle(&period).unwrap();
            let short_on = day_of(books.planted(Fault::ShortDeposit).dated_at);
            assert_eq!(first_day.day(), 1);
            assert!(short_on >= first_day + Months::new(1), "{today}");
        }
    }
}
