//! Which subscriptions and invoices a run asks about one by one, since no list has shown them.

use strum::VariantArray;

use super::compare::BillingComparer;
use crate::db::reconciliations::billing::{self, TargetPage};
use crate::db::reconciliations::mismatched;
use crate::domain::billing::state::BillingKind;
use crate::providers::api::LookupTarget;
use crate::services::reconcile::error::Error;
use crate::services::reconcile::request::Sweep;
use crate::services::reconcile::run::{ActiveRun, FinishedPage};

/// After this many look-ups, a run saves its progress and checks its allowance.
const LOOKUPS_A_PAGE: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum BillingStage {
    /// Those that recent payments name, and that we lack.
    NamedByPayments,
    /// Those that can have changed without a webhook.
    Unfinished(BillingKind),
    /// The subscriptions that recent invoices name, and that we lack.
    NamedByInvoices,
    /// Those that have open mismatches.
    Mismatched,
}

impl BillingStage {
    /// Invoices come first, since each can name a subscription.
    pub const IN_ORDER: [Self; 5] = [
        Self::NamedByPayments,
        Self::Unfinished(BillingKind::Invoice),
        Self::NamedByInvoices,
        Self::Unfinished(BillingKind::Subscription),
        Self::Mismatched,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::NamedByPayments => "what payments were for",
            Self::Unfinished(BillingKind::Invoice) => "unsettled invoices",
            Self::NamedByInvoices => "what invoices were for",
            Self::Unfinished(BillingKind::Subscription) => "subscriptions that have not ended",
            Self::Mismatched => "open mismatches of subscriptions and invoices",
        }
    }

    /// Compares and mends the page at which the run stands.
    pub async fn read_page(
        self,
        run: &mut ActiveRun<'_>,
        comparer: &BillingComparer<'_>,
    ) -> Result<FinishedPage, Error> {
        let account = &run.client.account;
        let since = run.row.since;
        let before = run.cursor_as_row_id().unwrap_or(i64::MAX);

        let mut conn = run.context.db.conn().await?;
        let mut page = match (self, run.request.sweep) {
            (Self::NamedByPayments, _) => {
                billing::named_by_payments(&mut conn, account, since, before).await?
            }
            (Self::NamedByInvoices, _) => {
                billing::named_by_invoices(&mut conn, account, since, before).await?
            }
            (Self::Unfinished(_), Sweep::None) => return Ok(FinishedPage::default()),
            (Self::Unfinished(kind), sweep) => {
                billing::unfinished(&mut conn, account, kind, turn_in(sweep), before).await?
            }
            (Self::Mismatched, _) => {
                drop(conn);
                return read_mismatched(run, comparer).await;
            }
        };
        drop(conn);

        // The list of payments shows every change to such an invoice.
        page.targets
            .retain(|target| !run.client.is_a_payment_too(target));
        if matches!(self, Self::NamedByPayments | Self::NamedByInvoices) {
            let ours = comparer.read_ours(&page.targets).await?;
            page.targets
                .retain(|target| ours.get(target).state().is_none());
        }
        compare_page(run, comparer, page, before).await
    }
}

fn turn_in(sweep: Sweep) -> Option<i64> {
    match sweep {
        Sweep::Daily(weekday) => Some(weekday.num_days_from_monday().into()),
        Sweep::Full | Sweep::None => None,
    }
}

/// A page with many targets is read again until all of them are compared. `before` is its cursor.
async fn compare_page(
    run: &mut ActiveRun<'_>,
    comparer: &BillingComparer<'_>,
    page: TargetPage,
    before: i64,
) -> Result<FinishedPage, Error> {
    let mut targets = page.targets;
    let compared_earlier = comparer.compared_among(&targets).await?;
    targets.retain(|target| !compared_earlier.contains(target));

    let has_more = targets.len() > LOOKUPS_A_PAGE;
    let next = if has_more { Some(before) } else { page.next };
    targets.truncate(LOOKUPS_A_PAGE);
    Ok(FinishedPage {
        compared: comparer
            .compare_ours(targets, &mut run.progress.counts)
            .await?,
        next_cursor: next.map(|id| id.to_string()),
    })
}

/// The cursor is the last ID that was read. A mismatch does not say what kind of entity it is about.
async fn read_mismatched(
    run: &mut ActiveRun<'_>,
    comparer: &BillingComparer<'_>,
) -> Result<FinishedPage, Error> {
    let client = run.client;
    let after = run.progress.cursor.as_deref().unwrap_or_default();
    let ids = mismatched(&mut *run.context.db.conn().await?, &client.account, after).await?;

    let mut targets = Vec::new();
    for &kind in BillingKind::VARIANTS {
        targets.extend(ids.iter().map(|id| LookupTarget::of_billing(kind, id)));
    }
    let ours = comparer.read_ours(&targets).await?;
    let compared_earlier = comparer.compared_among(&targets).await?;

    targets.retain(|target| {
        let entity = ours.get(target);
        // A recovered event can raise a doubt about an entity that was compared before it came.
        if !entity.record.facts.doubts().is_empty() {
            return true;
        }
        let kind_by_id = client.billing().and_then(|api| api.kind_of_id(&target.id));
        let is_of_this_kind = entity.state().is_some() || kind_by_id == target.billing_kind();
        is_of_this_kind && !client.is_a_payment_too(target) && !compared_earlier.contains(target)
    });
    Ok(FinishedPage {
        compared: comparer
            .compare_ours(targets, &mut run.progress.counts)
            .await?,
        next_cursor: ids.last().cloned(),
    })
}
