//! How settlement stands, and what of it needs attention.

use std::time::Duration;

use chrono::{NaiveDate, NaiveTime};
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::overdue::{self, Overdue};
use super::problem::{Attention, add};
use super::remedies::{self, Remedy};
use crate::config::Config;
use crate::db::browse::settlement_status::{self, OpenGaps, SettlementCoverage, StatementsEnd};
use crate::db::{self, Session};
use crate::domain::attention::Stake;
use crate::domain::bank::days::DaySpan;
use crate::domain::five_checks::Check;
use crate::domain::{Timestamp, words};
use crate::services::fleet::Fleet;

/// Many import their statements once a month.
const LONGEST_WAIT_FOR_STATEMENT: Duration = Duration::from_secs(38 * 86_400);

#[derive(Serialize, JsonSchema)]
pub struct SettlementStatus {
    /// Up to 200 accounts, those whose sync has stopped first.
    pub coverage: Vec<SettlementCoverage>,
    /// The accounts whose scheduled sync is behind.
    pub overdue: Vec<Overdue>,
    /// The part of `mismatches` that is about settlement.
    pub mismatches: Vec<OpenGaps>,
    /// For each currency that has bank statements.
    pub statements: Vec<StatementsEnd>,
}

impl SettlementStatus {
    pub async fn read(
        conn: &mut Session,
        config: &Config,
        fleet: &Fleet,
        now: Timestamp,
    ) -> db::Result<Self> {
        let coverage = settlement_status::worst_coverage(conn).await?;
        Ok(Self {
            overdue: overdue::find_syncs(config, fleet, &coverage, now),
            mismatches: settlement_status::open_gaps(conn).await?,
            statements: settlement_status::statement_ends(conn).await?,
            coverage,
        })
    }

    pub fn open_mismatches(&self) -> i64 {
        self.mismatches.iter().map(|gaps| gaps.count).sum()
    }

    /// How long the first payout of which no statement can tell has waited for one.
    pub fn longest_wait_for_statement(&self, now: Timestamp) -> Duration {
        let waits = self.statements.iter().map(|end| wait_at(end, now));
        waits.max().unwrap_or_default()
    }

    pub(super) fn problems(&self, now: Timestamp) -> Vec<Attention> {
        let mut found = Vec::new();
        for &check in Check::VARIANTS {
            if let Some(problem) = failures_in_words(check, &self.mismatches) {
                add(&mut found, problem, remedy_for(check))
                    .counting(failures(check, &self.mismatches));
            }
        }

        for of in &self.coverage {
            if let Some(error) = &of.last_error {
                let account = of.account_name();
                let problem = format!("Reading the settlement of {account} has stopped");
                add(&mut found, problem, remedies::SETTLEMENT_SYNC)
                    .about_account(&account)
                    .quoting(error);
            }
        }
        for overdue in &self.overdue {
            let problem = format!(
                "Reading the settlement of {} is behind: it is complete only until {}",
                overdue.account,
                overdue.complete_until.format("%F %RZ")
            );
            add(&mut found, problem, remedies::SETTLEMENT_SYNC).about_account(&overdue.account);
        }

        for end in &self.statements {
            if let Some(since) = end.waiting_since
                && wait_at(end, now) > LONGEST_WAIT_FOR_STATEMENT
            {
                add(&mut found, wait_in_words(end, since), remedies::STATEMENTS)
                    .about(&format!("{}:{}", end.currency, end.mode))
                    .counting(end.waiting_payouts);
            }
        }
        found
    }
}

fn wait_in_words(end: &StatementsEnd, first_arrival: NaiveDate) -> String {
    let needed = DaySpan::of_deposit(first_arrival);
    let what_lacks = match needed.last > end.last_day {
        true => format!("end on {}", end.last_day),
        false => format!("have a gap between {} and {}", needed.first, needed.last),
    };
    let payouts = words::count(end.waiting_payouts as u64, "payout");
    let StatementsEnd { mode, currency, .. } = end;
    format!("The {mode} bank statements in {currency} {what_lacks}, with {payouts} still to check")
}

fn wait_at(end: &StatementsEnd, now: Timestamp) -> Duration {
    let Some(first_arrival) = end.waiting_since else {
        return Duration::ZERO;
    };
    let since = first_arrival.and_time(NaiveTime::MIN).and_utc();
    (now - since).to_std().unwrap_or_default()
}

fn remedy_for(check: Check) -> Remedy {
    match check {
        Check::Lines => remedies::UNEXPLAINED_LINES,
        Check::Payments => remedies::SETTLED_AMOUNTS,
        Check::Payouts => remedies::PAYOUTS,
        Check::Balance => remedies::PROVIDER_BALANCE,
        Check::Deposits => remedies::DEPOSITS,
    }
}

/// Like `2 payouts not deposited as expected, with $94.13 at stake`. `None` if the check holds.
pub fn failures_in_words(check: Check, open: &[OpenGaps]) -> Option<String> {
    let number = failures(check, open);
    if number == 0 {
        return None;
    }

    let (noun, what_is_wrong) = match check {
        Check::Lines => ("line", "not understood"),
        Check::Payments => ("payment", "settled for another amount"),
        Check::Payouts => ("payout", "not adding up"),
        Check::Balance => ("balance", "different from the provider's"),
        Check::Deposits => ("payout", "not deposited as expected"),
    };
    let failures = format!("{} {what_is_wrong}", words::count(number as u64, noun));

    match stake_of_check(check, open).in_words() {
        Some(amounts) => Some(format!("{failures}, with {amounts} at stake")),
        None => Some(failures),
    }
}

fn failures(check: Check, open: &[OpenGaps]) -> i64 {
    gaps_of(check, open).map(|gaps| gaps.count).sum()
}

pub(super) fn stake_of_check(check: Check, open: &[OpenGaps]) -> Stake {
    let mut stake = Stake::default();
    for gaps in gaps_of(check, open) {
        let currency = gaps.currency.as_ref().and_then(|code| code.parse().ok());
        if let (Ok(mode), Some(currency)) = (gaps.mode.parse(), currency) {
            stake.add(mode, currency, gaps.at_stake);
        }
    }
    stake
}

fn gaps_of(check: Check, open: &[OpenGaps]) -> impl Iterator<Item = &OpenGaps> {
    let kinds = check.kinds();
    open.iter().filter(move |gaps| kinds.contains(&&*gaps.kind))
}
