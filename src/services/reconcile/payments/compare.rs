//! Compares and mends one page of payments, and remembers what the run has done already.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::comparison::{Comparison, Extent, PaymentFinding};
use super::difference::DifferenceKind;
use super::provider_view::ProviderView;
use super::snapshot::Snapshot;
use super::{ask, mend};
use crate::db;
use crate::db::reconciliations::RunRow;
use crate::domain::failure::Failure;
use crate::providers::api::{ListedPayment, PartialAnswers};
use crate::services::lookups;
use crate::services::provider_api::ApiClient;
use crate::services::reconcile::error::Error;
use crate::services::reconcile::importer::Importer;
use crate::services::reconcile::progress::RunCounts;
use crate::services::reconcile::run::ActiveRun;

const LOOKUPS_AT_ONCE: usize = 4;
/// A payment that still changes after this many comparisons keeps its mismatch until the next run.
const MOST_REPEATS: u32 = 3;

/// Whether a payment that this run has compared already is compared once more.
#[derive(Clone, Copy)]
pub enum Recompare {
    Never,
    /// If it has a doubt that a look-up settles.
    IfInDoubt,
    Always,
}

/// Compares the pages of one run.
pub struct Comparer<'a> {
    client: &'a ApiClient<'a>,
    importer: Importer<'a>,
    run: RunRow,
    /// By payment, how often it has changed while it was being compared.
    times_changed: HashMap<String, u32>,
}

impl<'a> Comparer<'a> {
    pub fn new(run: &ActiveRun<'a>) -> Self {
        Self {
            client: run.client,
            importer: run.importer(),
            run: run.row,
            times_changed: HashMap::new(),
        }
    }

    /// Compares each payment with the provider's whole story of it. Returns the IDs of those that
    /// it did not skip.
    pub async fn compare_payments(
        &mut self,
        mut page: Vec<ListedPayment>,
        recompare: Recompare,
        counts: &mut RunCounts,
    ) -> Result<Vec<String>, Error> {
        page.sort_by(|a, b| a.payment.cmp(&b.payment));
        page.dedup_by(|a, b| a.payment == b.payment);
        let ids: Vec<String> = page.iter().map(|listed| listed.payment.clone()).collect();

        let compared_earlier = self.compared_among(&ids).await?;
        let before = Snapshot::take(self.importer, &ids, ask::detail_needed(self.client)).await?;
        page.retain(|listed| {
            let is_new = !compared_earlier.contains(&listed.payment);
            match recompare {
                Recompare::Never => is_new,
                Recompare::IfInDoubt => is_new || before.has_doubt_for_lookup(&listed.payment),
                Recompare::Always => true,
            }
        });
        let compared = page.iter().map(|listed| listed.payment.clone()).collect();

        let answered = self.ask_provider(&before, page, &compared_earlier).await?;
        let findings = self.without_stale(&before, answered).await?;
        let comparison = Comparison { before, findings };
        let changed_meanwhile = mend::mend(self.importer, &comparison, counts).await?;
        self.compare_again_later(changed_meanwhile).await?;
        Ok(compared)
    }

    /// Books what the parts add to our payments. `just_compared` are the payments of the same
    /// page, which no checkpoint has saved yet.
    pub async fn compare_parts(
        &self,
        parts: Vec<PartialAnswers>,
        just_compared: &[String],
        counts: &mut RunCounts,
    ) -> db::Result<()> {
        if parts.is_empty() {
            return Ok(());
        }

        let ids: Vec<String> = parts.iter().map(|part| part.payment.clone()).collect();
        let compared_earlier = self.compared_among(&ids).await?;
        let mut comparison = Comparison::of_parts(self.importer, parts).await?;

        let Comparison { before, findings } = &mut comparison;
        findings.retain(|finding| !lacks_its_payment(before, finding));
        for finding in findings {
            let payment = &finding.payment;
            finding.is_repeat =
                compared_earlier.contains(payment) || just_compared.contains(payment);
        }

        mend::mend(self.importer, &comparison, counts).await?;
        Ok(())
    }

    async fn compared_among(&self, ids: &[String]) -> db::Result<HashSet<String>> {
        let mut conn = self.importer.context.db.conn().await?;
        self.run.compared_among(&mut conn, ids).await
    }

    async fn ask_provider(
        &self,
        before: &Snapshot,
        page: Vec<ListedPayment>,
        compared_earlier: &HashSet<String>,
    ) -> Result<Vec<PaymentFinding>, Failure> {
        let mut requests = Vec::new();
        for listed in page {
            requests.push(async move {
                Ok(PaymentFinding {
                    payment: listed.payment.clone(),
                    extent: Extent::Whole,
                    is_repeat: compared_earlier.contains(&listed.payment),
                    theirs: ask::provider_view(self.client, before, listed).await?,
                })
            });
        }
        stream::iter(requests)
            .buffered(LOOKUPS_AT_ONCE)
            .try_collect()
            .await
    }

    /// Leaves out the answers that are behind a signed notice.
    async fn without_stale(
        &self,
        before: &Snapshot,
        findings: Vec<PaymentFinding>,
    ) -> db::Result<Vec<PaymentFinding>> {
        let mut conn = self.importer.context.db.conn().await?;
        let mut current = Vec::new();
        for finding in findings {
            if !self.is_stale(&mut conn, before, &finding).await? {
                current.push(finding);
            }
        }
        Ok(current)
    }

    /// The check also opens or closes the payment's `api_behind` mismatch.
    async fn is_stale(
        &self,
        conn: &mut db::Session,
        before: &Snapshot,
        finding: &PaymentFinding,
    ) -> db::Result<bool> {
        let ProviderView::Known(known) = &finding.theirs else {
            return Ok(false);
        };

        // An answer that agrees with a healthy payment changes nothing, and needs no check.
        let ours = before.ours(&finding.payment);
        let is_healthy = ours.is_some_and(|ours| ours.open_mismatches.is_empty());
        if is_healthy && DifferenceKind::between(ours, &finding.theirs).is_none() {
            return Ok(false);
        }

        let endpoint = self.importer.endpoint;
        let account = self.importer.account;
        lookups::hold_back(conn, endpoint, account, &known.answers[0], before.taken_at).await
    }

    /// Has the run's last stage ask again about payments that may be newer than the answer from
    /// which they differ.
    async fn compare_again_later(&mut self, payments: Vec<String>) -> db::Result<()> {
        let mut to_repeat = Vec::new();
        for payment in payments {
            let times = self.times_changed.entry(payment.clone()).or_default();
            *times += 1;
            if *times <= MOST_REPEATS {
                to_repeat.push(payment);
            }
        }
        if to_repeat.is_empty() {
            return Ok(());
        }

        let mut conn = self.importer.context.db.conn().await?;
        self.run.note_changed(&mut conn, &to_repeat).await
    }
}

/// Whether a part is about a payment that we do not have, and shows no capture of it. A list
/// without a time filter also shows the disputes of payments from before ours began.
fn lacks_its_payment(before: &Snapshot, finding: &PaymentFinding) -> bool {
    let ProviderView::Known(known) = &finding.theirs else {
        return false;
    };
    before.ours(&finding.payment).is_none() && known.state.amounts.captured == 0
}
