//! Reads an account's settlement from the provider's API, up to now.

use chrono::TimeDelta;

use super::error::Error;
use super::pages::PageBatch;
use super::reading;
use super::stages::StageReader;
pub use super::stages::{OnProgress, Progress};
use super::summary::Counts;
use crate::config::ConfigError;
use crate::db::settlement::accounts::{self, SettledAccount};
use crate::db::settlement::records;
use crate::db::{self, reconciliations};
use crate::domain::Timestamp;
use crate::domain::account::Account;
use crate::domain::time_span::TimeSpan;
use crate::providers::api::LookupTarget;
use crate::providers::endpoint::Endpoint;
use crate::providers::settlement::{Settlement, SettlementApi};
use crate::services::Context;
use crate::services::provider_api::ApiClient;
use crate::services::provider_api::allowance::ReadAllowance;
use crate::services::reconcile::{self, Importer, provider_knows_any};

/// Each sync reads again the end of the last, since a provider's lists can lag.
pub(super) const OVERLAP: TimeDelta = TimeDelta::hours(1);
/// A first sync can read some weeks before its start, and must still find those if it is resumed
/// much later.
const TIME_TO_FINISH: TimeDelta = TimeDelta::days(60);

pub struct SyncRequest<'a> {
    /// Without it, the sync goes on from where the lines are complete.
    pub since: Option<Timestamp>,
    /// Go on even if the provider knows none of our payments.
    pub trust_key: bool,
    pub on_progress: OnProgress<'a>,
}

/// The endpoint's routes for settlement, or why it has none.
pub fn routes_of(
    context: &Context,
    endpoint: &Endpoint,
) -> Result<(&'static dyn Settlement, &'static dyn SettlementApi), ConfigError> {
    let (name, provider) = (&endpoint.name, endpoint.provider.name());
    let refusal = |cause: String| Err(ConfigError::new(cause));

    let Some(settlement) = endpoint.provider.settlement() else {
        return refusal(format!("{provider} tells no fees or payouts."));
    };
    let Some(api) = settlement.api() else {
        return refusal(format!(
            "{provider} has no API for settlement. Give its report to `settlement import`."
        ));
    };
    if !context.config.reads_settlement(name) {
        return refusal(format!(
            "settlement is not turned on. Add settlement = true to [endpoints.{name}.api], with a \
             key that has {}.",
            api.permissions()
        ));
    }
    Ok((settlement, api))
}

/// The endpoint's account, and each of its sub-accounts that has payments or has been synced.
pub async fn accounts_of(context: &Context, endpoint: &Endpoint) -> Result<Vec<Account>, Error> {
    let client = ApiClient::with_retries(context, endpoint, &endpoint.account)?;
    match client.key_holder().await? {
        Some(sub_account) => Ok(vec![endpoint.account.with_sub_account(Some(&sub_account))]),
        None => Ok(known_accounts(context, endpoint).await?),
    }
}

pub(super) async fn known_accounts(
    context: &Context,
    endpoint: &Endpoint,
) -> db::Result<Vec<Account>> {
    let mut known = reconcile::accounts(context, endpoint).await?;
    let mut conn = context.db.conn().await?;

    let synced = accounts::all(&mut conn).await?;
    known.extend(
        synced
            .into_iter()
            .filter(|account| endpoint.serves(account)),
    );
    known.sort();
    known.dedup();

    // Those have turned out to be their parent, whose lines would be read twice.
    let members = db::member_accounts::awaiting_rebuild(&mut conn).await?;
    known.retain(|account| !members.contains(account));
    Ok(known)
}

/// Books the account's lines, payouts and balance. An interrupted sync is finished first, unless
/// this one begins earlier.
pub async fn sync(
    context: &Context,
    endpoint: &Endpoint,
    account: &Account,
    request: &SyncRequest<'_>,
) -> Result<Counts, Error> {
    let (settlement, api) = routes_of(context, endpoint)?;
    let client = ApiClient::with_retries(context, endpoint, account)?;
    let stored = accounts::read(&mut *context.db.conn().await?, account).await?;
    let Some(since) = earliest_to_read(request.since, stored.as_ref()) else {
        let cause = format!("{account} has never been synced. Say with --since where to begin.");
        return Err(ConfigError::new(cause).into());
    };

    // A start can never move forward, so it moves back only for a sync that can succeed.
    let old_start = stored.as_ref().map(|stored| stored.start.at);
    let moves_the_start = old_start.is_none_or(|start| since < start);
    let key_check = check_key(context, &client, request).await;
    if moves_the_start {
        require_within_reach(api, since)?;
        if key_check.is_err() {
            return key_check.map(|()| Counts::default());
        }
    }

    let start_at = old_start.map_or(since, |start| start.min(since));
    let lease = reading::begin(context, account, settlement, since).await?;
    let importer = Importer {
        context,
        endpoint,
        account,
        quiet: false,
    };
    let read_span = async |progress: Progress| {
        let mut reader = StageReader {
            client: &client,
            api,
            importer,
            lease: &lease,
            start_at,
            on_progress: request.on_progress,
            progress,
            allowance: ReadAllowance::new(client.api.provider, client.api.monthly_reads),
            batch: PageBatch::default(),
        };
        Box::pin(reader.read_remaining_stages()).await?;

        let span = TimeSpan {
            from: reader.progress.since,
            until: reader.progress.complete_until,
        };
        reading::complete(&context.db, &lease, settlement, span).await?;
        Ok::<_, Error>(reader.progress)
    };

    let read_all = async {
        key_check?;
        importer.catch_up_with_queue().await?;

        let mut since = back_to_provisional_lines(context, api, account, start_at, since).await?;
        let mut counts = Counts::default();
        if let Some(interrupted) = interrupted_since(stored.as_ref(), since) {
            let finished = read_span(interrupted).await?;
            since = (finished.complete_until - OVERLAP).max(finished.since);
            counts = finished.counts;
        }
        let now = db::now(&mut *context.db.conn().await?).await?;
        Ok(read_span(Progress::new(since, now, counts)).await?.counts)
    };
    reading::under_lease(&context.db, &lease, Box::pin(read_all)).await
}

fn require_within_reach(api: &dyn SettlementApi, since: Timestamp) -> Result<(), ConfigError> {
    let earliest = api.oldest_kept().map(|oldest| oldest + TIME_TO_FINISH);
    match earliest {
        Some(earliest) if since < earliest => Err(ConfigError::new(format!(
            "the provider does not keep its lines for so long. Give a --since after {}.",
            earliest.date_naive()
        ))),
        _ => Ok(()),
    }
}

/// The lines must be complete from the start on, so a sync never leaves a gap before `asked`.
fn earliest_to_read(
    asked: Option<Timestamp>,
    stored: Option<&SettledAccount>,
) -> Option<Timestamp> {
    let Some(stored) = stored else {
        return asked;
    };
    let unread_from = match stored.complete_until {
        Some(complete_until) => (complete_until - OVERLAP).max(stored.start.at),
        None => stored.start.at,
    };
    Some(asked.map_or(unread_from, |asked| asked.min(unread_from)))
}

/// Moves `since` back to the oldest line that is provisional, and can still change.
async fn back_to_provisional_lines(
    context: &Context,
    api: &dyn SettlementApi,
    account: &Account,
    start_at: Timestamp,
    since: Timestamp,
) -> db::Result<Timestamp> {
    let Some(longest) = api.longest_provisional() else {
        return Ok(since);
    };
    let earliest = (since - longest).max(start_at);
    let first =
        records::first_provisional(&mut *context.db.conn().await?, account, earliest).await?;
    Ok(first.map_or(since, |first| first.min(since)))
}

/// The saved progress, if that run has covered all from `since` on.
fn interrupted_since(stored: Option<&SettledAccount>, since: Timestamp) -> Option<Progress> {
    let progress: Progress = serde_json::from_value(stored?.progress.clone()?).ok()?;
    (progress.since.timestamp() <= since.timestamp()).then_some(progress)
}

/// Tries the API key on a few of our payments. A key of another account would bring that account's
/// money into our journal.
async fn check_key(
    context: &Context,
    client: &ApiClient<'_>,
    request: &SyncRequest<'_>,
) -> Result<(), Error> {
    if request.trust_key {
        return Ok(());
    }
    let ids = reconciliations::samples(&mut *context.db.conn().await?, &client.account).await?;
    let samples: Vec<_> = ids.iter().map(|id| LookupTarget::payment(id)).collect();

    if samples.is_empty() || provider_knows_any(client, &samples).await? {
        return Ok(());
    }
    Err(Error::KeyOfAnotherAccount(samples.len()))
}
