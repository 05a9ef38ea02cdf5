//! Compares and mends one page of subscriptions and invoices.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::finding::{Finding, Theirs, UNKNOWN_TO_PROVIDER, UNREADABLE_AT_PROVIDER};
use crate::db::lookups::ANSWER_DELAY;
use crate::db::reconciliations::RunRow;
use crate::db::{self, mismatches};
use crate::domain::Timestamp;
use crate::domain::billing::entity::BillingEntity;
use crate::domain::failure::Failure;
use crate::providers::api::{ListedBilling, LookupTarget};
use crate::providers::arrival::Arrival;
use crate::services::lookups::LOOKUP_FAILED;
use crate::services::lookups::billing::StoredBilling;
use crate::services::provider_api::ApiClient;
use crate::services::reconcile::error::Error;
use crate::services::reconcile::importer::Importer;
use crate::services::reconcile::progress::RunCounts;
use crate::services::reconcile::run::ActiveRun;

const LOOKUPS_AT_ONCE: usize = 4;
/// The kinds of mismatch that a readable answer ends. Booking it closes the others.
const ENDED_BY_AN_ANSWER: [&str; 3] = [UNKNOWN_TO_PROVIDER, UNREADABLE_AT_PROVIDER, LOOKUP_FAILED];

/// Compares the pages of one run. Each method returns the names of what it has compared.
pub struct BillingComparer<'a> {
    client: &'a ApiClient<'a>,
    importer: Importer<'a>,
    run: RunRow,
}

impl<'a> BillingComparer<'a> {
    pub fn new(run: &ActiveRun<'a>) -> Self {
        Self {
            client: run.client,
            importer: run.importer(),
            run: run.row,
        }
    }

    pub async fn compare_listed(
        &self,
        page: Vec<ListedBilling>,
        counts: &mut RunCounts,
    ) -> Result<Vec<String>, Error> {
        if page.is_empty() {
            return Ok(Vec::new());
        }

        let now = self.now().await?;
        let mut findings = Vec::new();
        for ListedBilling { kind, id, answers } in page {
            let target = LookupTarget::of_billing(kind, &id);
            findings.push(Finding::of(self.client, target, answers, now));
        }

        let ours = self.read_ours(&targets_of(&findings)).await?;
        findings.retain(|found| !found.is_history_before(self.run.since, ours.get(&found.target)));
        self.compare(findings, ours, counts).await
    }

    /// Asks about each of the targets.
    pub async fn compare_ours(
        &self,
        targets: Vec<LookupTarget>,
        counts: &mut RunCounts,
    ) -> Result<Vec<String>, Error> {
        if targets.is_empty() {
            return Ok(Vec::new());
        }

        let findings = self.look_up_all(targets.clone(), self.now().await?).await?;
        let ours = self.read_ours(&targets).await?;
        self.compare(findings, ours, counts).await
    }

    /// Those of the targets that this run has compared already.
    pub async fn compared_among(
        &self,
        targets: &[LookupTarget],
    ) -> db::Result<HashSet<LookupTarget>> {
        let names: Vec<String> = targets.iter().map(name_in_run).collect();
        let mut conn = self.importer.context.db.conn().await?;
        let compared = self.run.compared_among(&mut conn, &names).await?;

        let is_compared = |target: &&LookupTarget| compared.contains(&name_in_run(target));
        Ok(targets.iter().filter(is_compared).cloned().collect())
    }

    pub async fn read_ours(&self, targets: &[LookupTarget]) -> db::Result<StoredBilling> {
        let mut conn = self.importer.context.db.conn().await?;
        StoredBilling::read(&mut conn, self.importer.account, targets).await
    }

    async fn compare(
        &self,
        findings: Vec<Finding>,
        ours: StoredBilling,
        counts: &mut RunCounts,
    ) -> Result<Vec<String>, Error> {
        let targets = targets_of(&findings);
        let repeats = self.compared_among(&targets).await?;
        let (too_soon, conclusive): (Vec<_>, Vec<_>) = findings.into_iter().partition(|found| {
            let verdict = found.verdict(ours.get(&found.target));
            verdict.is_some_and(|verdict| verdict.is_too_soon)
        });
        self.mend(&conclusive, &ours, &repeats, counts).await?;

        // An answer cannot overrule an event of the last seconds. If the next one cannot either,
        // booking it opens a doubt, and leaves that to a look-up job.
        if !too_soon.is_empty() {
            tokio::time::sleep(ANSWER_DELAY).await;
            let again = targets_of(&too_soon);
            let findings = self.look_up_all(again.clone(), self.now().await?).await?;
            let ours = self.read_ours(&again).await?;
            self.mend(&findings, &ours, &repeats, counts).await?;
        }
        Ok(targets.iter().map(name_in_run).collect())
    }

    /// Books the answers that change something, and records what no answer can mend. `repeats` have
    /// been counted already.
    async fn mend(
        &self,
        findings: &[Finding],
        before: &StoredBilling,
        repeats: &HashSet<LookupTarget>,
        counts: &mut RunCounts,
    ) -> db::Result<()> {
        let now = self.now().await?;
        let mut to_book = Vec::new();
        let mut to_open = Vec::new();
        let mut to_close = Vec::new();
        let mut differing = Vec::new();
        for finding in findings {
            let ours = before.get(&finding.target);
            let name = self.importer.account.entity(&finding.target.id);
            let mismatch = finding.mismatch(name.clone(), ours);
            if !repeats.contains(&finding.target) {
                count(finding, ours, mismatch.is_some(), counts);
            }

            match mismatch {
                Some(mismatch) => to_open.push(mismatch),
                // The mismatches under its ID are left to the comparison of that payment.
                None if self.client.is_a_payment_too(&finding.target) => {}
                None => to_close.extend(ENDED_BY_AN_ANSWER.map(|kind| (name.clone(), kind))),
            }
            to_book.extend(self.arrival_of(finding, ours, now));
            if differs(finding, ours) {
                differing.push(finding);
            }
        }

        self.importer.store_and_book(to_book).await?;
        let mut conn = self.importer.context.db.conn().await?;
        mismatches::open(&mut conn, &to_open).await?;
        mismatches::close(&mut conn, &to_close).await?;
        drop(conn);

        let after = self
            .read_ours(&targets_of(differing.iter().copied()))
            .await?;
        differing.retain(|finding| !differs(finding, after.get(&finding.target)));
        counts.billing_mended += differing.len() as u64;
        Ok(())
    }

    /// The finding's answer as an event, unless it would tell us nothing.
    fn arrival_of(
        &self,
        finding: &Finding,
        ours: &BillingEntity,
        now: Timestamp,
    ) -> Option<Arrival> {
        let Theirs::Known { answers, .. } = &finding.theirs else {
            return None;
        };
        let verdict = finding.verdict(ours)?;
        if !verdict.is_worth_storing() {
            return None;
        }

        // The same answer about the same revision is a duplicate, so what cannot be booked is stored
        // once. But a doubt is settled by an answer's date, even if it says what an earlier one did.
        let occasion = match verdict.answered_at {
            Some(date) if verdict.bears_on_a_doubt => date.timestamp_micros(),
            _ => ours.revision,
        };
        Some(self.importer.arrival_of(answers, now, occasion))
    }

    async fn look_up_all(
        &self,
        targets: Vec<LookupTarget>,
        now: Timestamp,
    ) -> Result<Vec<Finding>, Failure> {
        let lookups: Vec<_> = targets
            .into_iter()
            .map(|target| Finding::look_up(self.client, target, now))
            .collect();
        stream::iter(lookups)
            .buffered(LOOKUPS_AT_ONCE)
            .try_collect()
            .await
    }

    async fn now(&self) -> db::Result<Timestamp> {
        db::now(&mut *self.importer.context.db.conn().await?).await
    }
}

fn targets_of<'f>(findings: impl IntoIterator<Item = &'f Finding>) -> Vec<LookupTarget> {
    findings
        .into_iter()
        .map(|found| found.target.clone())
        .collect()
}

/// A run keeps these names beside the IDs of its payments, and an invoice can have its payment's.
fn name_in_run(target: &LookupTarget) -> String {
    format!(
        "{} {}",
        target.kind.as_deref().unwrap_or_default(),
        target.id
    )
}

fn differs(finding: &Finding, ours: &BillingEntity) -> bool {
    finding.verdict(ours).is_some_and(|verdict| verdict.differs)
}

fn count(finding: &Finding, ours: &BillingEntity, has_mismatch: bool, counts: &mut RunCounts) {
    counts.billing_compared += 1;
    match &finding.theirs {
        Theirs::Known { .. } if !differs(finding, ours) => {}
        Theirs::Known { .. } if ours.state().is_none() => counts.billing_missing += 1,
        Theirs::Known { .. } | Theirs::Unreadable(_) => counts.billing_wrong += 1,
        Theirs::Unknown if has_mismatch => counts.billing_unknown_to_provider += 1,
        Theirs::Unknown => {}
    }
}
