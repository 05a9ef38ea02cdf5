//! Takes a run through its stages: the provider's lists, and then what those may not have shown of
//! ours.

use std::time::Duration;

use super::billing::{BillingComparer, BillingStage};
use super::error::Error;
use super::lost_events::EventRecovery;
use super::payments::compare::{Comparer, Recompare};
use super::payments::preflight;
use super::payments::stages::PaymentStage;
use super::progress::RunCounts;
use super::request::Sweep;
use super::run::{self, ActiveRun, FinishedPage};
use crate::providers::api::Cursors;

/// Does a run to its end, from where it stands. After a failure its progress is kept, and the
/// schedule waits for `pause` before it resumes.
pub async fn reconcile(mut run: ActiveRun<'_>, pause: Duration) -> Result<RunCounts, Error> {
    let db = &run.context.db;
    let row = run.row;
    let result = run::while_leased(db, row, Box::pin(check_and_compare(&mut run))).await;
    run.end(result, pause).await
}

async fn check_and_compare(run: &mut ActiveRun<'_>) -> Result<(), Error> {
    run.check_allowance().await?;
    run.importer().catch_up_with_queue().await?;
    preflight::check_member_accounts(run).await?;
    preflight::check_key(run).await?;

    StageReader::new(run).read_remaining_stages().await
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// One of the provider's lists.
    Listing(&'static str),
    Payments(PaymentStage),
    Billing(BillingStage),
}

impl Stage {
    /// A run's stages, in order. Money comes first.
    fn all_of(run: &ActiveRun) -> Vec<Self> {
        let provider = run.client.api.provider;
        let billing = run.client.billing();
        let sweep = run.request.sweep;

        let mut listings = provider.listings().to_vec();
        for listing in billing.map_or(&[][..], |billing| billing.billing_listings()) {
            if !listing.is_daily || sweep != Sweep::None {
                listings.push(listing.name);
            }
        }

        let mut stages: Vec<Self> = listings.into_iter().map(Self::Listing).collect();
        stages.extend(PaymentStage::IN_ORDER.map(Self::Payments));
        if billing.is_some() {
            stages.extend(BillingStage::IN_ORDER.map(Self::Billing));
        }
        stages
    }

    /// The operator sees this name, and a saved run is resumed by it.
    fn name(self) -> &'static str {
        match self {
            Self::Listing(listing) => listing,
            Self::Payments(stage) => stage.name(),
            Self::Billing(stage) => stage.name(),
        }
    }
}

struct StageReader<'r, 'a> {
    run: &'r mut ActiveRun<'a>,
    payments: Comparer<'a>,
    billing: BillingComparer<'a>,
    event_recovery: EventRecovery<'a>,
}

impl<'r, 'a> StageReader<'r, 'a> {
    fn new(run: &'r mut ActiveRun<'a>) -> Self {
        Self {
            payments: Comparer::new(run),
            billing: BillingComparer::new(run),
            event_recovery: EventRecovery::new(run.importer(), run.row.until),
            run,
        }
    }

    /// Begins at the stage that the run has saved, or else at the first.
    async fn read_remaining_stages(&mut self) -> Result<(), Error> {
        let stages = Stage::all_of(self.run);
        let saved = stages
            .iter()
            .position(|stage| stage.name() == self.run.progress.stage);
        // The saved stage can be gone, if `billing` was turned off. Its cursor fits no other.
        if saved.is_none() {
            self.run.progress.cursor = None;
        }

        for (index, &stage) in stages.iter().enumerate().skip(saved.unwrap_or(0)) {
            // The lists were the last chance to show that the key works.
            if stage == Stage::Payments(PaymentStage::FromWebhooks) {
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
            Stage::Payments(stage) => stage.read_page(self.run, &mut self.payments).await,
            Stage::Billing(stage) => stage.read_page(self.run, &self.billing).await,
        }
    }

    async fn read_listed(&mut self, listing: &str) -> Result<FinishedPage, Error> {
        let page = self.run.fetch_page(listing).await?;
        let counts = &mut self.run.progress.counts;

        counts.events_recovered += self.event_recovery.recover(page.events).await?;
        let mut compared = self
            .payments
            .compare_payments(page.payments, Recompare::Never, counts)
            .await?;
        self.payments
            .compare_parts(page.partial_answers, &compared, counts)
            .await?;
        compared.extend(self.billing.compare_listed(page.billing, counts).await?);

        Ok(FinishedPage {
            compared,
            next_cursor: page.next,
        })
    }
}
