//! The replicas that run on this database, and what their configurations let them do.

mod disagreements;

use std::collections::BTreeSet;

use crate::config::{Config, EndpointSummary};
use crate::db::replicas::Replica;
use crate::db::{self, Session};
use crate::domain::account::{Account, Mode};

/// All replicas, as their last heartbeats describe them.
#[derive(Default)]
pub struct Fleet {
    recently_seen: Vec<Replica>,
}

impl Fleet {
    pub async fn read(conn: &mut Session) -> db::Result<Self> {
        let recently_seen = db::replicas::recently_seen(conn).await?;
        Ok(Self { recently_seen })
    }

    pub fn running(&self) -> impl Iterator<Item = &Replica> {
        self.recently_seen
            .iter()
            .filter(|replica| replica.is_running)
    }

    /// The running replicas that do more than take webhooks.
    pub fn workers(&self) -> impl Iterator<Item = &Replica> {
        self.running()
            .filter(|replica| replica.role.books_and_delivers())
    }

    /// The running replicas, and those that may only be restarting or cut off. One that has been
    /// silent since another started is taken to be replaced by that.
    pub fn possibly_running(&self) -> impl Iterator<Item = &Replica> {
        let last_start = self
            .recently_seen
            .iter()
            .map(|replica| replica.configured_at)
            .max();
        self.recently_seen.iter().filter(move |replica| {
            let is_replaced = last_start.is_some_and(|start| replica.seen_at < start);
            replica.is_running || !is_replaced
        })
    }

    /// The endpoints of each replica that is possibly running. One endpoint can come several times.
    pub fn endpoints(&self) -> impl Iterator<Item = &EndpointSummary> {
        self.possibly_running()
            .flat_map(|replica| replica.settings.endpoints.values())
    }

    /// The accounts of all endpoints, in this configuration and on any replica.
    pub fn accounts(&self, config: &Config) -> BTreeSet<Account> {
        let own = config.endpoints.values().map(|own| own.account.clone());
        let others = self.endpoints().map(EndpointSummary::account);
        own.chain(others).collect()
    }

    /// Whether any endpoint is live, as far as this configuration, the replicas and the database
    /// show.
    pub async fn is_any_endpoint_live(
        &self,
        conn: &mut Session,
        config: &Config,
    ) -> db::Result<bool> {
        let accounts = self.accounts(config);
        if accounts.is_empty() {
            return db::accounts::any_is_live(conn).await;
        }
        if accounts.iter().any(|account| account.mode == Mode::Live) {
            return Ok(true);
        }
        // The replicas that have the live endpoints may be down. Live money still shows them.
        db::browse::ledger::has_live_transfers(conn).await
    }

    /// Whether any replica has an API key for this account or sub-account.
    pub fn has_api_key(&self, account: &Account) -> bool {
        let key_owner = account.without_sub_account();
        self.endpoints()
            .any(|endpoint| endpoint.api && endpoint.account() == key_owner)
    }

    /// Whether any replica may read the subscriptions and invoices of this account or sub-account.
    pub fn has_billing_api(&self, account: &Account) -> bool {
        let key_owner = account.without_sub_account();
        self.endpoints()
            .any(|endpoint| endpoint.billing && endpoint.account() == key_owner)
    }

    /// Whether a running worker books this endpoint's events.
    pub fn has_worker_for_endpoint(&self, endpoint: &str) -> bool {
        self.workers()
            .any(|worker| worker.settings.endpoints.contains_key(endpoint))
    }

    /// Whether a running worker does this account's look-ups.
    pub fn has_worker_for_lookups(&self, account: &Account) -> bool {
        self.workers()
            .flat_map(|worker| worker.settings.endpoints.values())
            .any(|endpoint| endpoint.api && endpoint.account() == *account)
    }

    /// Whether a running worker sends this destination's messages.
    pub fn has_worker_for_destination(&self, destination: &str) -> bool {
        self.workers()
            .any(|worker| worker.settings.destinations.contains_key(destination))
    }

    /// Whether a running replica of any role has this destination in its configuration.
    pub fn has_destination(&self, name: &str) -> bool {
        self.running()
            .any(|replica| replica.settings.destinations.contains_key(name))
    }

    /// Where the configurations of the running replicas differ, in words.
    pub fn disagreements(&self) -> Vec<String> {
        disagreements::among(self.running())
    }
}
