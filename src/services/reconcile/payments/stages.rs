//! Which of our own payments a run compares, since the provider's lists may not have shown them.

use super::compare::{Comparer, Recompare};
use crate::db::reconciliations::{self, PaymentPage};
use crate::providers::api::ListedPayment;
use crate::services::lookups;
use crate::services::reconcile::error::Error;
use crate::services::reconcile::run::{ActiveRun, FinishedPage};

#[derive(Clone, Copy, PartialEq)]
pub enum PaymentStage {
    /// The payments that webhooks told of in the run's span.
    FromWebhooks,
    /// The payments that may have finished without a webhook.
    Unfinished,
    /// The payments that have open mismatches.
    Mismatched,
    /// The payments that webhooks or a discard have changed since this run compared them.
    Changed,
}

impl PaymentStage {
    pub const IN_ORDER: [Self; 4] = [
        Self::FromWebhooks,
        Self::Unfinished,
        Self::Mismatched,
        Self::Changed,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::FromWebhooks => "payments that only we know",
            Self::Unfinished => "unfinished payments",
            Self::Mismatched => "open mismatches",
            Self::Changed => "payments that changed meanwhile",
        }
    }

    /// Compares and mends the page at which the run stands.
    pub async fn read_page<'a>(
        self,
        run: &mut ActiveRun<'a>,
        comparer: &mut Comparer<'a>,
    ) -> Result<FinishedPage, Error> {
        let mut reader = PageReader { run, comparer };
        match self {
            Self::FromWebhooks => reader.read_from_webhooks().await,
            Self::Unfinished => reader.read_unfinished().await,
            Self::Mismatched => reader.read_mismatched().await,
            Self::Changed => reader.read_changed().await,
        }
    }
}

struct PageReader<'r, 'a> {
    run: &'r mut ActiveRun<'a>,
    comparer: &'r mut Comparer<'a>,
}

impl PageReader<'_, '_> {
    /// The cursor is the last event that was read.
    async fn read_from_webhooks(&mut self) -> Result<FinishedPage, Error> {
        let account = &self.run.client.account;
        let after = self.run.cursor_as_row_id().unwrap_or(0);
        let mut conn = self.run.context.db.conn().await?;
        let page = self
            .run
            .row
            .payments_from_webhooks(&mut conn, account, after)
            .await?;
        drop(conn);

        self.compare_page(page).await
    }

    /// Reads from the newest payment back. The cursor is the last row that was read.
    async fn read_unfinished(&mut self) -> Result<FinishedPage, Error> {
        let client = self.run.client;
        let revisit_for = client.api.provider.revisit_for();
        let all_open = self.run.request.asks_about_all_open;
        let page = if revisit_for.is_zero() && !all_open {
            PaymentPage::default()
        } else {
            let before = self.run.cursor_as_row_id().unwrap_or(i64::MAX);
            let mut conn = self.run.context.db.conn().await?;
            self.run
                .row
                .unfinished_payments(&mut conn, &client.account, revisit_for, all_open, before)
                .await?
        };

        self.compare_page(page).await
    }

    /// The cursor is the last payment ID that was read.
    async fn read_mismatched(&mut self) -> Result<FinishedPage, Error> {
        let account = &self.run.client.account;
        let after = self.run.progress.cursor.as_deref().unwrap_or_default();
        let mut conn = self.run.context.db.conn().await?;
        let mut ids = reconciliations::mismatched(&mut conn, account, after).await?;
        drop(conn);
        let next_cursor = ids.last().cloned();

        // The mismatch about lost hints names no payment, so there is nothing to ask about.
        let lost_hints = lookups::lost_hints(account);
        ids.retain(|id| *id != lost_hints.id);

        // A recovered event can raise a doubt about a payment that was compared before it came.
        let compared = self.compare_ours(ids, Recompare::IfInDoubt).await?;
        Ok(FinishedPage {
            compared,
            next_cursor,
        })
    }

    async fn read_changed(&mut self) -> Result<FinishedPage, Error> {
        let db = &self.run.context.db;
        let row = self.run.row;
        let changed = row.changed(&mut *db.conn().await?).await?;
        if changed.is_empty() {
            return Ok(FinishedPage::default());
        }

        let ids = changed
            .iter()
            .map(|payment| payment.payment_id.clone())
            .collect();
        let compared = self.compare_ours(ids, Recompare::Always).await?;
        row.note_compared_again(&mut *db.conn().await?, &changed)
            .await?;

        // A compared payment leaves this list, so any cursor will do to say "read on".
        Ok(FinishedPage {
            compared,
            next_cursor: Some(String::new()),
        })
    }

    async fn compare_page(&mut self, page: PaymentPage) -> Result<FinishedPage, Error> {
        Ok(FinishedPage {
            compared: self
                .compare_ours(page.payment_ids, Recompare::Never)
                .await?,
            next_cursor: page.next.map(|id| id.to_string()),
        })
    }

    async fn compare_ours(
        &mut self,
        ids: Vec<String>,
        recompare: Recompare,
    ) -> Result<Vec<String>, Error> {
        let ids = self.without_billing(ids).await?;
        let page = ids.into_iter().map(ListedPayment::name_only).collect();
        let counts = &mut self.run.progress.counts;
        self.comparer
            .compare_payments(page, recompare, counts)
            .await
    }

    /// Subscriptions and invoices have events and mismatches too, and are no payments to ask about.
    /// One that has had nothing but dead letters is known only by the form of its ID.
    async fn without_billing(&self, mut ids: Vec<String>) -> Result<Vec<String>, Error> {
        let client = self.run.client;
        let Some(billing) = client.api.provider.billing() else {
            return Ok(ids);
        };
        let mut conn = self.run.context.db.conn().await?;
        let stored =
            reconciliations::billing::only_of_billing(&mut conn, &client.account, &ids).await?;
        ids.retain(|id| !stored.contains(id) && billing.kind_of_id(id).is_none());
        Ok(ids)
    }
}
