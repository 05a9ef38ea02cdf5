//! Compares an account with its provider, records what differs, and mends it through the inbox.

mod compare;
mod mend;
mod pass;
mod recover;
pub mod report;
pub mod schedule;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Context;
use super::provider_api::ApiClient;
use crate::config::ConfigError;
use crate::db::{self, reconciliations};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::failure::Failure;
use crate::providers::endpoint::Endpoint;
use pass::Pass;

const LEASE: Duration = Duration::from_secs(90);
/// A request is sent again after those waits of `worker.retry` that are no longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Database(#[from] db::Error),
    #[error(transparent)]
    Provider(#[from] Failure),
    #[error(
        "the provider knows none of the {0} payments of ours that were tried. The API key is probably another account's; if it is right, run `reconcile` with --trust-key"
    )]
    ForeignKey(usize),
    #[error(
        "the provider lists nothing in that time and confirms no payment of ours, so nothing shows that the API key is this account's"
    )]
    NothingSeen,
    #[error(
        "{0} reads in 30 days is this account's limit. Run it again later to resume, or raise api.monthly_reads"
    )]
    AllowanceUsed(i64),
    #[error(
        "{0} holds payments of the account above it, which would be booked twice. Run `hookledger rebuild` first"
    )]
    AwaitsRebuild(Account),
    #[error("another run of the same reconciliation has taken over")]
    TakenOver,
}

pub struct Request<'a> {
    pub since: Timestamp,
    /// Now, unless it is given and earlier.
    pub until: Option<Timestamp>,
    /// An interrupted run is resumed by a request with the same label.
    pub label: String,
    /// Book what is found, and tell the app nothing.
    pub quiet: bool,
    /// Go on even if nothing shows that the API key is this account's.
    pub trust_key: bool,
    /// Ask about each payment that is still open, and not only those that a daily turn would reach.
    pub asks_about_all_open: bool,
    /// From a run with the same label that is still going.
    pub takes_over: bool,
    pub on_progress: &'a (dyn Fn(&Account, &Progress) + Sync),
}

/// Saved after each page.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The list that is being read.
    pub stage: String,
    cursor: Option<String>,
    /// The provider has confirmed a payment of ours, or listed something.
    key_works: bool,
    /// Where a list has shown less than the run's span.
    complete_from: Option<Timestamp>,
    complete_until: Option<Timestamp>,
    pub counts: Counts,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub compared: u64,
    pub missing: u64,
    /// With another amount or status than the provider's.
    pub wrong: u64,
    pub unknown_to_provider: u64,
    pub mended: u64,
    pub events_recovered: u64,
}

#[derive(Serialize)]
pub struct Report {
    pub account: String,
    pub resumed: bool,
    #[serde(flatten)]
    pub counts: Counts,
    pub open_mismatches: i64,
    pub complete_from: Option<Timestamp>,
    pub complete_until: Option<Timestamp>,
}

/// The endpoint's own account, then each of its sub-accounts that is known here.
pub async fn accounts(context: &Context, endpoint: &Endpoint) -> db::Result<Vec<Account>> {
    let subs =
        reconciliations::sub_accounts(&mut *context.db.conn().await?, &endpoint.account).await?;
    let subs = subs
        .iter()
        .map(|sub| endpoint.account.with_sub_account(Some(sub)));
    Ok(std::iter::once(endpoint.account.clone())
        .chain(subs)
        .collect())
}

/// The accounts that the endpoint's key can read.
pub async fn readable_accounts(
    context: &Context,
    endpoint: &Endpoint,
) -> Result<Vec<Account>, Error> {
    Ok(
        match client(context, endpoint, &endpoint.account)?
            .key_holder()
            .await?
        {
            Some(holder) => vec![endpoint.account.with_sub_account(Some(&holder))],
            None => accounts(context, endpoint).await?,
        },
    )
}

/// Reconciles one account over the span of the request.
pub async fn reconcile(
    context: &Context,
    endpoint: &Endpoint,
    account: &Account,
    request: &Request<'_>,
) -> Result<Report, Error> {
    let client = client(context, endpoint, account)?;
    let now = db::now(&mut *context.db.conn().await?).await?;
    let until = request.until.map_or(now, |until| until.min(now));
    let label = format!(
        "since {}{}",
        request.label,
        if request.quiet { ", no-emit" } else { "" }
    );
    let (mut since, mut counts, mut resumed) = (request.since, Counts::default(), false);
    loop {
        let begun = reconciliations::begin(
            &mut *context.db.conn().await?,
            account,
            &label,
            (since, until),
            LEASE,
            request.takes_over,
        )
        .await?;
        let (run, saved) = begun.ok_or(Error::TakenOver)?;
        let progress = saved.unwrap_or(Progress {
            counts,
            key_works: resumed,
            ..Progress::default()
        });
        let ends_at = run.until;
        counts = Pass::new(context, &client, run, progress, request)
            .run(Duration::ZERO)
            .await?;
        if ends_at >= until {
            break;
        }
        // That was an interrupted run, so the time since it began is still to do.
        (since, resumed) = (ends_at, true);
    }

    Ok(Report {
        resumed,
        ..Report::of(context, account, counts).await?
    })
}

impl Report {
    async fn of(context: &Context, account: &Account, counts: Counts) -> db::Result<Self> {
        let mut conn = context.db.conn().await?;
        let (complete_from, complete_until) =
            reconciliations::coverage(&mut conn, account).await?.unzip();
        let open_mismatches = reconciliations::open_mismatches(&mut conn, account).await?;
        Ok(Self {
            account: account.to_string(),
            resumed: false,
            counts,
            open_mismatches,
            complete_from,
            complete_until,
        })
    }
}

pub(super) fn client<'a>(
    context: &'a Context,
    endpoint: &'a Endpoint,
    account: &Account,
) -> Result<ApiClient<'a>, ConfigError> {
    let mut client = ApiClient::new(context, endpoint, account.clone())?;
    client.patience = context
        .config
        .worker
        .retry
        .0
        .iter()
        .copied()
        .filter(|wait| *wait <= LONGEST_WAIT)
        .collect();
    Ok(client)
}
