//! Both sides of some payments, ready to be mended.

use std::collections::BTreeMap;

use super::provider_view::ProviderView;
use super::snapshot::{Snapshot, SnapshotDepth};
use crate::db;
use crate::providers::api::{Answers, PartialAnswers};
use crate::services::reconcile::importer::Importer;

/// How much of a payment's story the provider has told.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// Such as one refund, or a report's rows. A part can show what we lack, but not that we have
    /// too much.
    Part,
}

/// The provider's side of one payment.
pub struct PaymentFinding {
    pub payment: String,
    pub theirs: ProviderView,
    pub extent: Extent,
    /// This run has counted the payment already.
    pub is_repeat: bool,
}

pub struct Comparison {
    /// Our side, as it stood before any of the findings was booked.
    pub before: Snapshot,
    /// One for each payment.
    pub findings: Vec<PaymentFinding>,
}

impl Comparison {
    /// Judges parts by what they would add: the provider's side is our payment with them merged in.
    pub async fn of_parts(importer: Importer<'_>, parts: Vec<PartialAnswers>) -> db::Result<Self> {
        let mut by_payment: BTreeMap<String, Vec<Answers>> = BTreeMap::new();
        for PartialAnswers { payment, answers } in parts {
            by_payment.entry(payment).or_default().push(answers);
        }

        let ids: Vec<String> = by_payment.keys().cloned().collect();
        let before = Snapshot::take(importer, &ids, SnapshotDepth::WithFacts).await?;

        let mut findings = Vec::new();
        for (payment, answers) in by_payment {
            let ours = before.copy_of_payment(&payment);
            findings.push(PaymentFinding {
                payment,
                theirs: ProviderView::merged_into(ours, answers, importer.account, before.taken_at),
                extent: Extent::Part,
                is_repeat: false,
            });
        }
        Ok(Self { before, findings })
    }
}
