//! Checks that keep a run from importing payments that do not belong in the account.

use crate::db::{self, reconciliations};
use crate::domain::failure::{Failure, Reason};
use crate::providers::api::LookupTarget;
use crate::services::provider_api::ApiClient;
use crate::services::reconcile::error::Error;
use crate::services::reconcile::run::ActiveRun;

/// Until a `rebuild` has joined a member account's two names, each would import the other's
/// payments.
pub async fn check_member_accounts(run: &ActiveRun<'_>) -> Result<(), Error> {
    let account = &run.client.account;
    let mut conn = run.context.db.conn().await?;
    for member in db::member_accounts::awaiting_rebuild(&mut conn).await? {
        if member == *account || member.without_sub_account() == *account {
            return Err(Error::AwaitsRebuild(member));
        }
    }
    Ok(())
}

/// Tries the API key on a few of our payments. A key of another account would bring that account's
/// payments into our ledger.
pub async fn check_key(run: &mut ActiveRun<'_>) -> Result<(), Error> {
    let account = &run.client.account;
    let mut conn = run.context.db.conn().await?;
    let payments = reconciliations::samples(&mut conn, account).await?;
    let mut samples: Vec<_> = payments
        .iter()
        .map(|id| LookupTarget::payment(id))
        .collect();
    // An account can have nothing but trials so far.
    if samples.is_empty() && run.client.billing().is_some() {
        samples = reconciliations::billing::samples(&mut conn, account).await?;
    }
    drop(conn);

    if provider_knows_any(run.client, &samples).await? || run.request.trust_key {
        run.progress.key_works = true;
        return Ok(());
    }
    // With no payment to try, the provider's lists will have to show that the key works.
    if samples.is_empty() {
        return Ok(());
    }
    Err(Error::KeyOfAnotherAccount(samples.len()))
}

pub async fn provider_knows_any(
    client: &ApiClient<'_>,
    samples: &[LookupTarget],
) -> Result<bool, Failure> {
    for sample in samples {
        match client.look_up(sample).await {
            Ok(_) => return Ok(true),
            Err(Failure::Permanent(Reason::NotFound | Reason::Format | Reason::Rejected, _)) => {}
            Err(failure) => return Err(failure),
        }
    }
    Ok(false)
}
