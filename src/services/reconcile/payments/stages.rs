//! Which payments a run compares: those in the provider's lists, then those of ours that the lists
//! may not have shown.

use super::compare::{Comparer, Recompare};
use crate::db::reconciliations::{self, PaymentPage};
use crate::providers::api::{Cursors, ListedPayment};
use crate::services::lookups;
use crate::services::reconcile::error::Error;
use crate::services::reconcile::lost_events::EventRecovery;
use crate::services::reconcile::run::ActiveRun;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// One of the provider's lists.
    Listing(&'static str),
    /// The payments that webhooks told of in the run's span.
    FromWebhooks,
    /// The payments that may have finished without a webhook.
    Unfinished,
    /// The payments that have open mismatches.
    Mismatched,
    /// The payments that webhooks or a discard have changed since this run compared them.
    Changed,
}

impl Stage {
    /// The stages that follow the provider's lists, in order.
    const OURS: [Self; 4] = [
        Self::FromWebhooks,
        Self::Unfinished,
        Self::Mismatched,
        Self::Changed,
    ];

    /// The operator sees this name, and a saved run is resumed by it.
    fn name(self) -> &'static str {
        match self {
            Self::Listing(listing) => listing,
            Self::FromWebhooks => "payments that only we know",
            Self::Unfinished => "unfinished payments",
            Self::Mismatched => "open mismatches",
            Self::Changed => "payments that changed meanwhile",
        }
    }
}

/// A page that has been compared and mended.
#[derive(Default)]
struct FinishedPage {
    /// The IDs of the payments that were compared.
    compared: Vec<String>,
    /// `None` after the stage's last page.
    next_cursor: Option<String>,
}

/// Takes a run through its stages, page by page.
pub struct StageReader<'r, 'a> {
    run: &'r mut ActiveRun<'a>,
    comparer: Comparer<'a>,
    event_recovery: EventRecovery<'a>,
}

impl<'r, 'a> StageReader<'r, 'a> {
    pub fn new(run: &'r mut ActiveRun<'a>) -> Self {
        Self {
            comparer: Comparer::new(run),
            event_recovery: EventRecovery::new(run.importer(), run.row.until),
            run,
        }
    }

    /// Begins at the stage that the run has saved, or else at the first.
    pub async fn read_remaining_stages(&mut self) -> Result<(), Error> {
        let listings = self.run.client.api.provider.listings();
        let mut stages: Vec<Stage> = listings.iter().copied().map(Stage::Listing).collect();
        stages.extend(Stage::OURS);
        let first = stages
            .iter()
            .position(|stage| stage.name() == self.run.progress.stage)
            .unwrap_or(0);

        for (index, &stage) in stages.iter().enumerate().skip(first) {
            // The lists were the last chance to show that the key works.
            if stage == Stage::FromWebhooks {
                self.run.require_working_key().await?;
            }
            let next_stage = stages.get(index + 1).copied();
            self.read_stage(stage, next_stage).await?;
        }
        Ok(())
    }

    async fn read_stage(&mut self, stage: Stage, next_stage: Option<Stage>) -> Result<(), Error> {
        self.run.progress.stage = stage.name().to_owned();
        let mut seen_cursors = Cursors::default();
        loop {
            let page = Box::pin(self.read_page(stage)).await?;
            let Some(cursor) = page.next_cursor else {
                let next_name = next_stage.map(Stage::name);
                return self.run.finish_stage(&page.compared, next_name).await;
            };

            // Only a provider's list can go in circles.
            if let Stage::Listing(listing) = stage {
                seen_cursors.follow(&format!("the list of {listing}"), &cursor)?;
            }
            self.run.finish_page(&page.compared, cursor).await?;
        }
    }

    async fn read_page(&mut self, stage: Stage) -> Result<FinishedPage, Error> {
        match stage {
            Stage::Listing(listing) => self.read_listed(listing).await,
            Stage::FromWebhooks => self.read_from_webhooks().await,
            Stage::Unfinished => self.read_unfinished().await,
            Stage::Mismatched => self.read_mismatched().await,
            Stage::Changed => self.read_changed().await,
        }
    }

    async fn read_listed(&mut self, listing: &str) -> Result<FinishedPage, Error> {
        let page = self.run.fetch_page(listing).await?;
        let counts = &mut self.run.progress.counts;

        counts.events_recovered += self.event_recovery.recover(page.events).await?;
        let compared = self
            .comparer
            .compare_payments(page.payments, Recompare::Never, counts)
            .await?;
        self.comparer
            .compare_parts(page.partial_answers, &compared, counts)
            .await?;

        Ok(FinishedPage {
            compared,
            next_cursor: page.next,
        })
    }

    /// The cursor is the last event that was read.
    async fn read_from_webhooks(&mut self) -> Result<FinishedPage, Error> {
        let account = &self.run.client.account;
        let after = self.cursor_as_row_id().unwrap_or(0);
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
            let before = self.cursor_as_row_id().unwrap_or(i64::MAX);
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
        let page = ids.into_iter().map(ListedPayment::name_only).collect();
        let counts = &mut self.run.progress.counts;
        self.comparer
            .compare_payments(page, recompare, counts)
            .await
    }

    fn cursor_as_row_id(&self) -> Option<i64> {
        self.run.progress.cursor.as_ref()?.parse().ok()
    }
}
