//! Takes what a reconciliation has found through the inbox, so that it is booked like any event.

use std::time::{Duration, Instant};

use crate::db;
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::outcome::Source;
use crate::providers::api::Answers;
use crate::providers::arrival::Arrival;
use crate::providers::endpoint::Endpoint;
use crate::services::booking::Booker;
use crate::services::fleet::Fleet;
use crate::services::{Context, intake};

const LONGEST_WAIT_FOR_WORKERS: Duration = Duration::from_secs(30);
const QUEUE_POLL: Duration = Duration::from_millis(50);

/// Stores and books what the provider says of one account.
#[derive(Clone, Copy)]
pub struct Importer<'a> {
    pub context: &'a Context,
    pub endpoint: &'a Endpoint,
    /// The endpoint's account, or a sub-account of it.
    pub account: &'a Account,
    /// Tell the app nothing of what is booked.
    pub quiet: bool,
}

impl Importer<'_> {
    /// The provider's answers as an event. The same answers on the same `occasion` are a duplicate.
    pub fn arrival_of(&self, answers: &Answers, asked_at: Timestamp, occasion: i64) -> Arrival {
        Arrival::lookup(self.endpoint, self.account, answers, asked_at, occasion)
    }

    /// Books here and now, so that the caller can see what has changed.
    pub async fn store_and_book(&self, arrivals: Vec<Arrival>) -> db::Result<()> {
        if arrivals.is_empty() {
            return Ok(());
        }

        let db = &self.context.db;
        let marked: Vec<Arrival> = arrivals
            .into_iter()
            .map(|arrival| arrival.quiet(self.quiet))
            .collect();
        let to_store = intake::renamed_if_discarded(&mut *db.conn().await?, marked).await?;
        intake::store(db, &Vec::from_iter(&to_store)).await?;

        let event_ids: Vec<&str> = to_store
            .iter()
            .flat_map(Arrival::events)
            .map(|event| event.envelope.event_id.as_str())
            .collect();
        let inbox_ids =
            db::events::inbox_ids(&mut *db.conn().await?, self.account, &event_ids).await?;
        let mut booker = Booker::new(self.context.clone());
        Box::pin(booker.book_these(&inbox_ids)).await
    }

    /// Brings our side up to date before a comparison, so that queued events are not taken for
    /// lost.
    pub async fn catch_up_with_queue(&self) -> db::Result<()> {
        // An interrupted run may have left these behind.
        let imported = [Source::Lookup, Source::Recovered];
        let mut booker = Booker::new(self.context.clone());
        booker
            .book_queued(&[&self.endpoint.name], &imported)
            .await?;

        self.wait_for_queued_webhooks().await
    }

    /// Webhooks are the workers' to book. If a worker runs, it gets a while for those of the
    /// account that are queued now.
    async fn wait_for_queued_webhooks(&self) -> db::Result<()> {
        let Context { config, db } = self.context;
        let fleet = Fleet::read(&mut *db.conn().await?).await?;
        let mut endpoints = config.endpoint_names();
        endpoints.retain(|name| {
            config.endpoints[*name].serves(self.account) && fleet.has_worker_for_endpoint(name)
        });
        let newest = db::queue::newest(&mut *db.conn().await?).await?;
        if endpoints.is_empty() {
            return Ok(());
        }

        let webhooks = db::queue::QueueFilter {
            endpoints: &endpoints,
            sources: &[Source::Webhook],
            newest,
        };
        let began_at = Instant::now();
        while began_at.elapsed() < LONGEST_WAIT_FOR_WORKERS {
            let queued = db::queue::oldest_of(&mut *db.conn().await?, &webhooks, 1).await?;
            if queued.is_empty() {
                break;
            }
            tokio::time::sleep(QUEUE_POLL).await;
        }
        Ok(())
    }
}
