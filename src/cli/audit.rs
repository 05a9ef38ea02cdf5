//! `audit` and `rebuild`: compare the ledger with the stored bytes, and correct it.

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use serde::Serialize;

use super::CheckFailed;
use super::correction::ConsentWithReason;
use super::environment::Environment;
use super::output::{not_found, or_empty, table};
use super::time_zone::TimeZone;
use crate::domain::account::Subject;
use crate::domain::words::count;
use crate::services::Context;
use crate::services::browse::TimeArgument;
use crate::services::derive::audit::{self, AuditFinding, CheckedCounts};
use crate::services::recovery::Action;
use crate::views::{Column, Row};

/// More findings than this are only counted.
const MAX_LISTED_FINDINGS: usize = 1000;

// The flags that narrow either command to one thing.
#[derive(clap::Args)]
#[group(id = "only", multiple = false)]
struct Only {
    /// Only this payment
    #[arg(long, value_name = "ID")]
    payment: Option<String>,
    /// Only this subscription
    #[arg(long, value_name = "ID")]
    subscription: Option<String>,
    /// Only this invoice
    #[arg(long, value_name = "ID")]
    invoice: Option<String>,
    /// Only this order
    #[arg(long, value_name = "REFERENCE")]
    order: Option<String>,
}

impl Only {
    /// What the operator has called the ID, if that is not its subject's own word.
    fn billing_noun(&self) -> Option<&'static str> {
        if self.subscription.is_some() {
            return Some("subscription");
        }
        self.invoice.is_some().then_some("invoice")
    }
}

/// Derive everything again from the stored bytes, and compare all that is booked
///
/// It changes nothing, and can run beside the service. The status is 1 on any difference.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger audit")]
pub struct Audit {
    #[command(flatten)]
    only: Only,
}

/// Book the differences that `audit` finds, as new transfers, and tell your app
///
/// It also applies the dead letters that can now be read. Where events mean something else than
/// when they were booked, your app hears of the sales that this books or takes back only with
/// --announce-sales.
#[derive(clap::Args)]
#[command(after_help = "Example: hookledger rebuild --dry-run")]
pub struct Rebuild {
    #[command(flatten)]
    only: Only,
    /// Also tell your app of old sales that are booked or taken back
    #[arg(long, conflicts_with = "apply_settings")]
    announce_sales: bool,
    /// Correct a wrong `capture` or `reference_from`: read this endpoint's events under today's
    #[arg(
        long,
        value_name = "ENDPOINT",
        requires = "since",
        conflicts_with = "only"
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
    consent: ConsentWithReason,
}

#[derive(Default, Serialize)]
struct AuditReport {
    #[serde(flatten)]
    checked: CheckedCounts,
    /// The number of all findings, listed or not.
    differences: u64,
    findings: Vec<AuditFinding>,
}

impl AuditReport {
    fn add(&mut self, findings: Vec<AuditFinding>) {
        self.differences += findings.len() as u64;

        let room = MAX_LISTED_FINDINGS - self.findings.len();
        self.findings.extend(findings.into_iter().take(room));
    }

    fn is_empty(&self) -> bool {
        let checked = &self.checked;
        let entities = checked.payments + checked.subscriptions + checked.invoices;
        entities == 0 && checked.events == 0 && self.differences == 0
    }
}

impl Audit {
    pub async fn run(self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        let billing_noun = self.only.billing_noun();
        let Only {
            payment,
            subscription,
            invoice,
            order,
        } = self.only;
        // To the engine, all three are IDs in a provider's account.
        let only = audit::only_entity(payment.or(subscription).or(invoice), order)?;
        let report = run_audit(&context, only.clone()).await?;
        if let Some((subject, id)) = only
            && report.is_empty()
        {
            return Err(not_found(billing_noun.unwrap_or(subject.noun()), id));
        }

        env.out.show(&report, describe)?;
        if report.differences > 0 {
            bail!(CheckFailed);
        }
        Ok(())
    }
}

async fn run_audit(context: &Context, only: Option<(Subject, String)>) -> Result<AuditReport> {
    let mut audit = audit::Audit::new(context, only);
    let mut report = AuditReport::default();

    let spinner = ProgressBar::new_spinner();
    while let Some(findings) = audit.next_page().await? {
        report.add(findings);
        spinner.set_message(checked_in_words(&audit.checked));
        spinner.tick();
    }
    spinner.finish_and_clear();

    report.checked = audit.checked;
    Ok(report)
}

impl Rebuild {
    pub async fn run(mut self, env: &Environment) -> Result<()> {
        let context = env.connect().await?;
        self.time_zone
            .resolve_span(&context, self.since.as_mut(), self.until.as_mut())
            .await?;

        let action = match (self.apply_settings, self.since) {
            (Some(endpoint), Some(since)) => Action::ApplySettings {
                endpoint,
                since,
                until: self.until,
            },
            _ => Action::Rebuild {
                payment_id: self.only.payment,
                subscription_id: self.only.subscription,
                invoice_id: self.only.invoice,
                order: self.only.order,
                announce_sales: self.announce_sales,
            },
        };
        self.consent.perform(&context, env.out, action).await
    }
}

impl Row for AuditFinding {
    const IF_EMPTY: &str = "";

    fn columns(&self) -> Vec<Column> {
        vec![
            Column::new("About", &self.payment_id),
            Column::new("Account", &self.account),
            Column::new("Event", or_empty(&self.inbox_id)).right(),
            Column::new("Problem", &self.problem),
        ]
    }
}

fn describe(report: &AuditReport) -> String {
    let checked = checked_in_words(&report.checked);
    if report.differences == 0 {
        return format!("{checked}: the ledger is what the stored bytes give.");
    }

    let findings = table(&report.findings);
    let differences = count(report.differences, "difference");
    let mut text = format!("{findings}\n\n{checked}: {differences}.");
    if report.findings.iter().any(|finding| finding.mendable) {
        text += " `hookledger rebuild --dry-run` shows the corrections.";
    }
    text
}

/// Like `Checked 3 payments, 1 subscription and 9 events`.
fn checked_in_words(checked: &CheckedCounts) -> String {
    let mut entities = vec![count(checked.payments, "payment")];
    for (number, noun) in [
        (checked.orders, "order"),
        (checked.subscriptions, "subscription"),
        (checked.invoices, "invoice"),
        (checked.lines, "line"),
        (checked.payouts, "payout"),
    ] {
        if number > 0 {
            entities.push(count(number, noun));
        }
    }
    let events = count(checked.events, "event");
    format!("Checked {} and {events}", entities.join(", "))
}
