//! Our side of a comparison.

use std::collections::HashMap;

use crate::db;
use crate::db::reconciliations::{self, PaymentSummary};
use crate::domain::Timestamp;
use crate::domain::payment::Payment;
use crate::domain::payment::doubt::DoubtKind;
use crate::services::reconcile::importer::Importer;

/// How much of each payment a snapshot holds.
#[derive(Clone, Copy)]
pub enum SnapshotDepth {
    /// Its state, its revision and its open mismatches.
    StateOnly,
    /// Also all its facts, so that more can be merged into them.
    WithFacts,
}

/// Some of our payments, as they stood at one moment.
pub struct Snapshot {
    /// The provider is asked after this, so its answers are dated by it.
    pub taken_at: Timestamp,
    states: HashMap<String, PaymentSummary>,
    with_facts: HashMap<String, Payment>,
}

impl Snapshot {
    pub async fn take(
        importer: Importer<'_>,
        ids: &[String],
        detail: SnapshotDepth,
    ) -> db::Result<Self> {
        let names: Vec<&str> = ids.iter().map(String::as_str).collect();
        let ids_with_facts = match detail {
            SnapshotDepth::StateOnly => &[],
            SnapshotDepth::WithFacts => ids,
        };

        let mut tx = importer.context.db.snapshot().await?;
        let states = reconciliations::payment_summaries(&mut tx, importer.account, &names).await?;
        let of_any_account = db::payments::read_with_all_items(&mut tx, ids_with_facts).await?;
        let taken_at = db::now(&mut tx).await?;
        tx.commit().await?;

        let with_facts = of_any_account
            .into_iter()
            .filter(|(key, _)| key.account == *importer.account)
            .map(|(key, payment)| (key.id, payment))
            .collect();
        Ok(Self {
            taken_at,
            states,
            with_facts,
        })
    }

    /// `None` if we have no such payment.
    pub fn ours(&self, id: &str) -> Option<&PaymentSummary> {
        self.states.get(id)
    }

    /// `None` if we have no such payment, or the snapshot was taken without facts.
    pub fn payment(&self, id: &str) -> Option<&Payment> {
        self.with_facts.get(id)
    }

    /// A copy of our payment, or an empty one.
    pub fn copy_of_payment(&self, id: &str) -> Payment {
        self.payment(id).cloned().unwrap_or_default()
    }

    /// Whether the payment has any open doubt. The provider's answer may hold what ends it, though
    /// the amounts agree.
    pub fn has_doubt(&self, id: &str) -> bool {
        self.open_doubts(id).next().is_some()
    }

    /// Whether the payment has a doubt of a kind that a complete look-up settles.
    pub fn has_doubt_for_lookup(&self, id: &str) -> bool {
        self.open_doubts(id).any(DoubtKind::is_settled_by_lookup)
    }

    fn open_doubts(&self, id: &str) -> impl Iterator<Item = DoubtKind> {
        let open_mismatches = self
            .ours(id)
            .into_iter()
            .flat_map(|ours| &ours.open_mismatches);
        open_mismatches.filter_map(|kind| kind.parse().ok())
    }
}
