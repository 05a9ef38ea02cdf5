//! Looks up suspect payments, and tells a forgery from an API key that does not fit.

use std::collections::HashSet;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{billing, cannot_ask};
use crate::db::reconciliations;
use crate::domain::Timestamp;
use crate::domain::failure::{Failure, Reason};
use crate::domain::payment::event_facts::EventFacts;
use crate::providers::Meaning;
use crate::providers::api::{Answers, LookupTarget};
use crate::services::provider_api::ApiClient;
use crate::services::{Context, Error, translation};

const LOOKUPS_AT_ONCE: usize = 4;

/// A payment that the provider knows.
pub struct FoundPayment {
    pub answers: Answers,
    /// What the answers say.
    pub facts: EventFacts,
}

/// Gives one result for each payment, in order: `None` if the provider has no such payment.
pub async fn look_up_all(
    client: &ApiClient<'_>,
    payments: &[&str],
    asked_at: Timestamp,
) -> Result<Vec<Option<FoundPayment>>, Failure> {
    let lookups: Vec<_> = payments
        .iter()
        .map(|payment| look_up(client, payment, asked_at))
        .collect();
    stream::iter(lookups)
        .buffered(LOOKUPS_AT_ONCE)
        .try_collect()
        .await
}

async fn look_up(
    client: &ApiClient<'_>,
    payment: &str,
    asked_at: Timestamp,
) -> Result<Option<FoundPayment>, Failure> {
    let answers = match client.look_up(&LookupTarget::payment(payment)).await {
        Ok(answers) => answers,
        // A forged ID need not even be well formed.
        Err(Failure::Permanent(Reason::NotFound | Reason::Format | Reason::Rejected, _)) => {
            return Ok(None);
        }
        Err(failure) => return Err(failure),
    };

    match translation::of_answers(client.endpoint, &client.account, &answers, asked_at) {
        Ok(Meaning::Facts(facts)) => Ok(Some(FoundPayment { answers, facts })),
        Ok(_) => Ok(None),
        Err(untranslatable) => Err(untranslatable.failure),
    }
}

/// Fails if the API key seems to be another account's, with which every honest payment would look
/// forged. It seems so if it finds none of a few of our payments and subscriptions, although some of
/// those are above suspicion.
pub async fn check_key(
    context: &Context,
    client: &ApiClient<'_>,
    suspect_payments: &HashSet<&str>,
    asked_at: Timestamp,
) -> Result<(), Error> {
    let account = &client.account;
    let samples = reconciliations::samples(&mut *context.db.conn().await?, account).await?;
    for payment in &samples {
        let found = look_up(client, payment, asked_at)
            .await
            .map_err(|failure| cannot_ask(account, failure))?;
        if found.is_some() {
            return Ok(());
        }
    }

    let mut subscriptions = Vec::new();
    if client.billing().is_some() {
        let mut conn = context.db.conn().await?;
        subscriptions = reconciliations::billing::samples(&mut conn, account).await?;
    }
    for subscription in &subscriptions {
        let found = billing::look_up(client, subscription, asked_at)
            .await
            .map_err(|failure| cannot_ask(account, failure))?;
        if found.is_some() {
            return Ok(());
        }
    }

    let mut ids = samples.iter().chain(subscriptions.iter().map(|of| &of.id));
    let all_may_be_forged = ids.all(|id| suspect_payments.contains(id.as_str()));
    if all_may_be_forged {
        return Ok(());
    }
    Err(cannot_ask(
        account,
        "it knows none of our payments, so the API key is probably another account's",
    ))
}

/// For a client that the provider has refused. A forger can name a sub-account that does not exist,
/// and the provider then refuses a key that works for the endpoint's own account.
pub async fn is_invented_sub_account(context: &Context, refused: &ApiClient<'_>) -> bool {
    if refused.account.sub_account().is_none() {
        return false;
    }

    let endpoint = refused.endpoint;
    let Ok(own_client) = ApiClient::with_retries(context, endpoint, &endpoint.account) else {
        return false;
    };
    let first_listing = own_client.api.provider.listings()[0];
    let now = chrono::Utc::now();
    own_client.probe_listing(first_listing, now).await.is_ok()
}
