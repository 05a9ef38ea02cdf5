use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;

use super::CheckFailed;
use super::correction::Reasoned;
use super::environment::Environment;
use super::output::{Tabular, maybe, not_found, table};
use super::time_zone::TimeZone;
use crate::domain::words::count;
use crate::services::browse::TimeArgument;
use crate::services::derive::audit::{self, Checked, Finding};
use crate::services::recovery::Action;

/// More findings than this are only counted.
const LISTED: usize = 1000;

/// Derive every payment again from the stored bytes, and compare it and the ledger with the result
///
/// It changes nothing, and can run beside the service. The status is 1 on any difference.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger audit")]
pub struct Audit {
    /// Only this payment
    #[arg(long, value_name = "ID")]
    payment: Option<String>,
}

/// Book the differences that `audit` finds, as new transfers, and tell your app
///
/// It also applies the dead letters that can now be read. Where events mean something else than when they were
/// booked, your app hears of the sales that this books or takes back only with --announce-sales.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger rebuild --dry-run")]
pub struct Rebuild {
    /// Only this payment
    #[arg(long, value_name = "ID")]
    payment: Option<String>,
    /// Also tell your app of old sales that are booked or taken back
    #[arg(long, conflicts_with = "apply_settings")]
    announce_sales: bool,
    /// Correct a wrong `capture` or `reference_from`: read this endpoint's events under today's
    #[arg(
        long,
        value_name = "ENDPOINT",
        requires = "since",
        conflicts_with = "payment"
    )]
    apply_settings: Option<String>,
    /// With --apply-settings: the events that were received from this time on
    #[arg(long, value_name = "TIME", requires = "apply_settings")]
    since: Option<TimeArgument>,
    /// With --apply-settings: and before this time
    #[arg(long, value_name = "TIME", requires = "apply_settings")]
    until: Option<TimeArgument>,
    #[command(flatten)]
    time_zone: TimeZone,
    #[command(flatten)]
    consent: Reasoned,
}

#[derive(Default, Serialize)]
struct Report {
    #[serde(flatten)]
    checked: Checked,
    differences: u64,
    findings: Vec<Finding>,
}

fn show_progress(spinner: &ProgressBar, checked: Checked) {
    spinner.set_message(format!(
        "{} payments and {} events checked",
        checked.payments, checked.events
    ));
    spinner.tick();
}

impl Audit {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let (mut audit, mut report) = (
            audit::Audit::new(&context, self.payment.clone()),
            Report::default(),
        );
        let spinner = ProgressBar::new_spinner();
        while let Some(findings) = audit.next_page().await? {
            report.differences += findings.len() as u64;
            report
                .findings
                .extend(findings.into_iter().take(LISTED - report.findings.len()));
            show_progress(&spinner, audit.checked);
        }
        spinner.finish_and_clear();
        report.checked = audit.checked;
        if let Some(id) = self
            .payment
            .filter(|_| report.checked.payments + report.checked.events + report.differences == 0)
        {
            return Err(not_found("payment", id));
        }
        env.out.show(&report, describe)?;
        if report.differences == 0 {
            Ok(())
        } else {
            Err(CheckFailed.into())
        }
    }
}

impl Rebuild {
    pub async fn run(mut self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        self.time_zone
            .resolve_span(&context, self.since.as_mut(), self.until.as_mut())
            .await?;
        let action = match self.apply_settings.zip(self.since) {
            Some((endpoint, since)) => Action::ApplySettings {
                endpoint,
                since,
                until: self.until,
            },
            None => Action::Rebuild {
                payment_id: self.payment,
                announce_sales: self.announce_sales,
            },
        };
        self.consent.perform(&context, env.out, action).await
    }
}

impl Tabular for Finding {
    const HEADINGS: &[&str] = &["PAYMENT", "ACCOUNT", ">EVENT", "PROBLEM"];
    const NONE: &str = "";

    fn cells(&self) -> Vec<String> {
        vec![
            maybe(&self.payment_id),
            maybe(&self.account),
            maybe(&self.inbox_id),
            self.problem.clone(),
        ]
    }
}

fn describe(report: &Report) -> String {
    let checked = format!(
        "Checked {} and {}",
        count(report.checked.payments, "payment"),
        count(report.checked.events, "event")
    );
    if report.differences == 0 {
        return format!("{checked}: the ledger is what the stored bytes give.");
    }
    let next = if report.findings.iter().any(|f| f.mendable) {
        " `hookledger rebuild --dry-run` shows the corrections."
    } else {
        ""
    };
    format!(
        "{}\n\n{checked}: {}.{next}",
        table(&report.findings),
        count(report.differences, "difference")
    )
}
