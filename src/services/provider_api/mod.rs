//! Asks a provider's API: only at the configured host, in turn with all replicas, and within
//! limits.

pub mod allowance;
mod fetcher;
mod pacing;
mod refusal;
mod request;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::OnceCell;

use super::Context;
use crate::config::{Api, ConfigError};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::billing::state::BillingKind;
use crate::domain::failure::{Failure, Reason};
use crate::domain::secret::Secret;
use crate::providers::api::{
    Answers, ApiFuture, ApiSession, BillingApi, Fetch, ListPage, ListQuery, LookupTarget,
    ReferenceQuery, Request,
};
use crate::providers::endpoint::Endpoint;
use crate::providers::settlement::{SettlementApi, SettlementPage};
use crate::sender::HttpAnswer;
use crate::telemetry::metrics::{METRICS, label};
use crate::{db, sender};
use fetcher::{BYTE_BUDGET, BudgetedFetcher, Transport};
use pacing::DATABASE_DEADLINE;

/// A client with retries uses only those waits of `worker.retry` that are no longer than this.
const LONGEST_RETRY_WAIT: Duration = Duration::from_secs(60);

/// Which page of settlement to read.
pub enum SettlementRoute<'a> {
    List(ListQuery<'a>),
    /// The payout with this ID.
    Payout(&'a str),
    /// The lines of the payout with this ID, after this cursor.
    Members(&'a str, Option<&'a str>),
}

/// Reads one account through an endpoint's API key.
pub struct ApiClient<'a> {
    context: &'a Context,
    pub endpoint: &'a Endpoint,
    pub api: &'a Api,
    /// The endpoint's account, or a sub-account of it.
    pub account: Account,
    key: Secret,
    stores: OnceCell<Vec<String>>,
    /// The wait before each repeat of a request that has failed for a passing cause.
    retry_waits: Vec<Duration>,
    /// The next request has waited for its turn already.
    has_turn: AtomicBool,
}

impl<'a> ApiClient<'a> {
    /// A client that sends each request once.
    pub fn new(
        context: &'a Context,
        endpoint: &'a Endpoint,
        account: Account,
    ) -> Result<Self, ConfigError> {
        let (api, key) = context.config.api(endpoint)?;
        Ok(Self {
            context,
            endpoint,
            api,
            account,
            key,
            stores: OnceCell::new(),
            retry_waits: Vec::new(),
            has_turn: AtomicBool::new(false),
        })
    }

    /// A client for long work, which one failed request should not end.
    pub fn with_retries(
        context: &'a Context,
        endpoint: &'a Endpoint,
        account: &Account,
    ) -> Result<Self, ConfigError> {
        let mut client = Self::new(context, endpoint, account.clone())?;
        client.retry_waits = context.config.worker.retry.0.to_vec();
        client
            .retry_waits
            .retain(|wait| *wait <= LONGEST_RETRY_WAIT);
        Ok(client)
    }

    /// Waits for the turn of the next request, unless that is more than `longest_wait` away.
    /// Returns whether it did. Later requests wait as long as it takes, so that work which has
    /// begun is not thrown away.
    pub async fn get_in_line(&self, longest_wait: Duration) -> Result<bool, Failure> {
        let has_turn = self.wait_for_turn(Some(longest_wait)).await?;
        self.has_turn.store(has_turn, Ordering::Relaxed);
        Ok(has_turn)
    }

    /// What to look up for an ID that we do not know.
    pub async fn targets_of(&self, id: &str) -> Result<Vec<LookupTarget>, Failure> {
        let fetcher = BudgetedFetcher::new(self);
        let session = self.session(&fetcher).await?;
        self.api.provider.targets_of(&session, id).await
    }

    /// What to look up for an order's reference.
    pub async fn search(&self, reference: &str) -> Result<Vec<LookupTarget>, Failure> {
        let query = ReferenceQuery {
            reference,
            reference_from: self.endpoint.settings.reference_from.as_deref(),
        };
        let fetcher = BudgetedFetcher::new(self);
        let session = self.session(&fetcher).await?;
        self.api.provider.search(&session, &query).await
    }

    /// The routes of subscriptions and invoices, if the endpoint has `billing = true`.
    pub fn billing(&self) -> Option<&'static dyn BillingApi> {
        let is_enabled = self.endpoint.settings.has_billing_api;
        self.api.provider.billing().filter(|_| is_enabled)
    }

    /// Whether the target is an invoice that has its payment's ID, and its payment's answer.
    pub fn is_a_payment_too(&self, target: &LookupTarget) -> bool {
        let is_invoice = target.billing_kind() == Some(BillingKind::Invoice);
        is_invoice && self.billing().is_some_and(BillingApi::invoice_is_payment)
    }

    fn require_billing(&self) -> Result<&'static dyn BillingApi, Failure> {
        self.billing().ok_or_else(|| {
            let cause = "no endpoint of the account has `billing = true` in its `api`";
            Failure::Permanent(Reason::Permission, cause.into())
        })
    }

    /// The target's subscription or invoice, or else everything about its payment.
    pub async fn look_up(&self, target: &LookupTarget) -> Result<Answers, Failure> {
        let fetcher = BudgetedFetcher::new(self);
        let session = self.session(&fetcher).await?;
        let Some(kind) = target.billing_kind() else {
            return self.api.provider.look_up(&session, target).await;
        };
        let billing = self.require_billing()?;
        billing.look_up_billing(&session, kind, &target.id).await
    }

    /// Like [`Self::look_up`], for a payment that we hold as unfinished.
    pub async fn look_up_unfinished(&self, target: &LookupTarget) -> Result<Answers, Failure> {
        let fetcher = BudgetedFetcher::new(self);
        let session = self.session(&fetcher).await?;
        self.api.provider.look_up_unfinished(&session, target).await
    }

    /// One page of one of the provider's lists.
    pub async fn list(&self, query: &ListQuery<'_>) -> Result<ListPage, Failure> {
        let fetcher = BudgetedFetcher::new(self);
        let session = self.session(&fetcher).await?;
        if self.api.provider.listings().contains(&query.listing) {
            return self.api.provider.list(&session, query).await;
        }
        self.require_billing()?.list_billing(&session, query).await
    }

    /// One page of the provider's settlement.
    pub async fn read_settlement(
        &self,
        api: &dyn SettlementApi,
        route: SettlementRoute<'_>,
    ) -> Result<SettlementPage, Failure> {
        let fetcher = BudgetedFetcher::new(self);
        let session = self.session(&fetcher).await?;
        match route {
            SettlementRoute::List(query) => api.list(&session, &query).await,
            SettlementRoute::Payout(id) => api.payout(&session, id).await,
            SettlementRoute::Members(id, after) => api.members(&session, id, after).await,
        }
    }

    /// Checks that the key may read a list, by asking it for an empty span at `now`.
    pub async fn probe_listing(&self, listing: &str, now: Timestamp) -> Result<(), Failure> {
        let query = ListQuery {
            listing,
            since: now,
            until: now,
            after: None,
            journal_start: None,
        };
        self.list(&query).await?;
        Ok(())
    }

    /// The sub-account, if the key reads that one and nothing else.
    pub async fn key_holder(&self) -> Result<Option<String>, Failure> {
        let fetcher = BudgetedFetcher::new(self);
        let session = self.session(&fetcher).await?;
        self.api.provider.key_holder(&session).await
    }

    async fn session<'s>(&'s self, fetcher: &'s dyn Fetch) -> Result<ApiSession<'s>, Failure> {
        Ok(ApiSession {
            fetch: fetcher,
            key: &self.key,
            token: &self.api.token,
            sub_account: self.account.sub_account(),
            mode: self.account.mode,
            stores: self.stores().await?,
            reads_billing: self.billing().is_some(),
        })
    }

    /// The stores that the account's webhooks have named. They are read once.
    async fn stores(&self) -> Result<&[String], Failure> {
        if !self.api.provider.has_stores() {
            return Ok(&[]);
        }

        let read_stores = || {
            db::within(DATABASE_DEADLINE, async {
                let mut conn = self.context.db.conn().await?;
                db::stores::of_account(&mut conn, &self.account).await
            })
        };
        match self.stores.get_or_try_init(read_stores).await {
            Ok(stores) => Ok(stores),
            Err(error) => Err(Failure::Transient(error.to_string())),
        }
    }

    async fn send_with_retries(&self, request: &Request) -> Result<HttpAnswer, Failure> {
        for wait in &self.retry_waits {
            let result = self.send_once(request).await;
            let Err(Failure::Transient(error)) = result else {
                return result;
            };
            tracing::warn!(error, "the provider's API failed, and will be asked again");
            tokio::time::sleep(*wait).await;
        }
        self.send_once(request).await
    }

    /// Sub-accounts share the rate limit of the endpoint's account.
    async fn wait_for_turn(&self, longest_wait: Option<Duration>) -> Result<bool, Failure> {
        let account = &self.endpoint.account;
        pacing::wait_for_turn(&self.context.db, account, self.api, longest_wait).await
    }

    /// Returns only a whole 2xx answer.
    async fn send_once(&self, request: &Request) -> Result<HttpAnswer, Failure> {
        let http_request = request::build(self.api, request)?;
        let had_turn = self.has_turn.swap(false, Ordering::Relaxed);
        if !had_turn {
            self.wait_for_turn(None).await?;
        }
        let labels = [label("endpoint", &self.endpoint.name)];
        METRICS.api_reads.get_or_create(&labels).inc();

        let route = request::describe(request);
        let transient = |cause: String| Failure::Transient(format!("{route}: {cause}"));
        let answer = sender::send(http_request, BYTE_BUDGET)
            .await
            .map_err(transient)?;
        if answer.status.is_success() {
            answer.complete.clone().map_err(transient)?;
            return Ok(answer);
        }

        if let Some(pause) = answer.retry_after {
            pacing::pause_all_replicas(&self.context.db, &self.endpoint.account, pause).await;
        }
        Err(refusal::to_failure(self.api, &route, &answer))
    }
}

impl Transport for ApiClient<'_> {
    fn send<'a>(&'a self, request: &'a Request) -> ApiFuture<'a, HttpAnswer> {
        self.send_with_retries(request).boxed()
    }
}
