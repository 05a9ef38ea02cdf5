//! One sync of one span: the provider's lists, then the payouts that may have changed, then the
//! lines of each payout. It saves its place after every few pages.

use chrono::Utc;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::pages::{Page, PageBatch};
use super::reading::LEASE;
use super::summary::Counts;
use crate::db::settlement::accounts::Lease;
use crate::db::settlement::payouts;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::{Cursors, ListQuery};
use crate::providers::settlement::SettlementApi;
use crate::services::provider_api::allowance::ReadAllowance;
use crate::services::provider_api::{ApiClient, SettlementRoute};
use crate::services::reconcile::Importer;

// The operator sees these names, and a saved run is resumed by them.
const OPEN_PAYOUTS: &str = "open payouts";
const LINES_OF_PAYOUTS: &str = "lines of payouts";

/// How far a sync has got. It is stored as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub struct Progress {
    pub since: Timestamp,
    pub until: Timestamp,
    /// Where the data of the lists ends.
    pub complete_until: Timestamp,
    pub stage: String,
    /// In a stage that goes through payouts, the ID of the last that is done.
    last_payout: String,
    /// The list that is half read, and where it goes on.
    cursor: Option<(String, String)>,
    pub counts: Counts,
}

impl Progress {
    pub fn new(since: Timestamp, until: Timestamp, counts: Counts) -> Self {
        Self {
            since,
            until,
            complete_until: until,
            stage: String::new(),
            last_payout: String::new(),
            cursor: None,
            counts,
        }
    }
}

pub type OnProgress<'a> = &'a (dyn Fn(&Account, &Progress) + Sync);

pub struct StageReader<'a> {
    pub client: &'a ApiClient<'a>,
    pub api: &'static dyn SettlementApi,
    pub importer: Importer<'a>,
    pub lease: &'a Lease,
    pub start_at: Timestamp,
    pub on_progress: OnProgress<'a>,
    pub progress: Progress,
    pub allowance: ReadAllowance,
    pub batch: PageBatch,
}

impl StageReader<'_> {
    /// Begins at the stage that the progress names, or else at the first.
    pub async fn read_remaining_stages(&mut self) -> Result<(), Error> {
        let stages = [self.api.listings(), &[OPEN_PAYOUTS, LINES_OF_PAYOUTS]].concat();
        let saved = stages
            .iter()
            .position(|stage| *stage == self.progress.stage);

        for &stage in &stages[saved.unwrap_or(0)..] {
            if self.progress.stage != stage {
                self.progress.stage = stage.to_owned();
                self.progress.last_payout.clear();
                self.progress.cursor = None;
            }
            self.checkpoint().await?;

            match stage {
                OPEN_PAYOUTS => self.refresh_payouts().await?,
                LINES_OF_PAYOUTS => self.list_members().await?,
                listing => self.read_list(listing, List::Listing).await?,
            }
        }
        self.checkpoint().await
    }

    async fn refresh_payouts(&mut self) -> Result<(), Error> {
        let (db, account) = (&self.importer.context.db, self.importer.account);
        loop {
            let after = &self.progress.last_payout;
            let next = payouts::next_to_refresh(&mut *db.conn().await?, account, after).await?;
            let Some(id) = next else {
                return Ok(());
            };

            match self.fetch(SettlementRoute::Payout(&id)).await {
                // Its checks show what is wrong with a payout that the provider does not know.
                Ok(_) | Err(Error::Provider(Failure::Permanent(Reason::NotFound, _))) => {}
                Err(error) => return Err(error),
            }
            self.progress.last_payout = id;
            self.checkpoint().await?;
        }
    }

    async fn list_members(&mut self) -> Result<(), Error> {
        let (db, account) = (&self.importer.context.db, self.importer.account);
        loop {
            let (after, since) = (&self.progress.last_payout, self.progress.since);
            let next = payouts::next_to_list(&mut *db.conn().await?, account, after, since).await?;
            let Some(id) = next else {
                return Ok(());
            };

            match self.read_list(&id, List::Members).await {
                Ok(()) => {}
                // It has no lines to list, and asking again would change nothing.
                Err(error) if is_refusal(&error) && self.is_on_first_page() => {}
                Err(error) => return Err(error),
            }
            self.batch
                .book(self.importer, &mut self.progress.counts)
                .await?;
            payouts::note_listed(&mut *db.conn().await?, account, &id).await?;

            self.progress.last_payout = id;
            self.progress.cursor = None;
            self.checkpoint().await?;
        }
    }

    fn is_on_first_page(&self) -> bool {
        self.progress.cursor.is_none()
    }

    /// Reads a list to its end, from where the progress stands in it.
    async fn read_list(&mut self, name: &str, list: List) -> Result<(), Error> {
        let saved = self.progress.cursor.take().filter(|(of, _)| of == name);
        let Some((_, saved_cursor)) = saved else {
            return self.read_pages(name, list, None).await;
        };

        match self.read_pages(name, list, Some(saved_cursor)).await {
            // A cursor can expire before its run is resumed.
            Err(error) if is_refusal(&error) => {
                self.progress.cursor = None;
                self.read_pages(name, list, None).await
            }
            result => result,
        }
    }

    async fn read_pages(
        &mut self,
        name: &str,
        list: List,
        mut cursor: Option<String>,
    ) -> Result<(), Error> {
        let mut followed = Cursors::default();

        loop {
            let after = cursor.as_deref();
            let route = match list {
                List::Members => SettlementRoute::Members(name, after),
                List::Listing => SettlementRoute::List(ListQuery {
                    listing: name,
                    since: self.progress.since,
                    until: self.progress.until,
                    after,
                    journal_start: Some(self.start_at),
                }),
            };
            let Some(next) = self.fetch(route).await? else {
                return Ok(());
            };

            followed.follow(name, &next)?;
            self.progress.cursor = Some((name.to_owned(), next.clone()));
            cursor = Some(next);
            if self.batch.is_full() {
                self.checkpoint().await?;
            }
        }
    }

    /// Adds a page to the batch, and returns the cursor of the next.
    async fn fetch(&mut self, route: SettlementRoute<'_>) -> Result<Option<String>, Error> {
        let asked_at = Utc::now();
        let page = match self.client.read_settlement(self.api, route).await {
            Ok(page) => page,
            Err(cause @ Failure::Permanent(Reason::Permission, _)) => {
                let permissions = self.api.permissions();
                return Err(Error::Permission { cause, permissions });
            }
            Err(failure) => return Err(failure.into()),
        };

        if let Some(end_of_data) = page.complete_until {
            self.progress.complete_until = self.progress.complete_until.min(end_of_data);
        }
        if let Some(answers) = &page.answers {
            let Importer {
                endpoint, account, ..
            } = self.importer;
            self.batch
                .add(Page::read(endpoint, account, answers, asked_at)?);
        }
        Ok(page.next)
    }

    /// Books what has been read, saves the progress, and fails if the sync may not go on.
    async fn checkpoint(&mut self) -> Result<(), Error> {
        let account = self.importer.account;
        self.batch
            .book(self.importer, &mut self.progress.counts)
            .await?;

        let mut conn = self.importer.context.db.conn().await?;
        if !self
            .lease
            .renew(&mut conn, Some(&self.progress), LEASE)
            .await?
        {
            return Err(Error::TakenOver);
        }
        (self.on_progress)(account, &self.progress);

        if self.allowance.grant(&mut conn, account, 1).await? == 0 {
            return Err(Error::AllowanceUsed(self.allowance.limit()));
        }
        Ok(())
    }
}

/// Whether the provider has refused this very request, so that repeating it would not help.
fn is_refusal(error: &Error) -> bool {
    matches!(
        error,
        Error::Provider(Failure::Permanent(Reason::NotFound | Reason::Rejected, _))
    )
}

#[derive(Clone, Copy)]
enum List {
    /// One of the provider's own, by its name.
    Listing,
    /// The lines of a payout, by its ID.
    Members,
}
