//! A look-up that has failed is tried again, or given up where an operator will see it.

use serde_json::json;

use super::{LOOKUP_FAILED, billing, hints, next_attempt};
use crate::db::lookups::Job;
use crate::db::mismatches::Mismatch;
use crate::db::{self, Tx};
use crate::domain::account::EntityKey;
use crate::domain::failure::{FAILED_IN_LOOKUP, Failure, Reason};
use crate::providers;
use crate::services::Context;

pub async fn record(context: &Context, job: &Job, failure: &Failure) -> db::Result<()> {
    if may_succeed_later(context, job, failure)
        && let Some(due_at) = next_attempt(context, job)
    {
        let error = failure.to_string();
        tracing::warn!(
            subject = job.target.id,
            attempts = job.attempts,
            error,
            "look-up failed, and will be retried"
        );
        let mut conn = context.db.conn().await?;
        return job.retry(&mut conn, due_at, &error).await;
    }

    let mut tx = context.db.begin().await?;
    let is_still_ours = job.finish(&mut tx).await?;
    if !is_still_ours {
        return tx.rollback().await;
    }
    if job.needed {
        give_up(&mut tx, job, failure).await?;
    } else {
        give_up_hint(&mut tx, job, failure).await?;
    }
    tx.commit().await
}

fn may_succeed_later(context: &Context, job: &Job, failure: &Failure) -> bool {
    let is_named_by_event = !job.waiting.is_empty() || job.target.billing_kind().is_some();
    match failure {
        Failure::Transient(_) => true,
        // A signed event has named the object, and some APIs learn of it only later.
        Failure::Permanent(Reason::NotFound, _) if is_named_by_event => {
            let endpoint = context.config.endpoint_with_api(&job.account);
            let api = endpoint.and_then(|endpoint| endpoint.provider.api());
            api.is_some_and(|api| api.may_lack_new_objects())
        }
        Failure::Permanent(..) => false,
    }
}

/// The cause goes to the events that waited or, if the look-up was for a doubt, beside that doubt.
async fn give_up(tx: &mut Tx, job: &Job, failure: &Failure) -> db::Result<()> {
    let reason = failure.reason();
    if reason == Reason::NotFound && job.waiting.is_empty() && is_deleted(tx, job).await? {
        return Ok(());
    }
    let error = format!("{FAILED_IN_LOOKUP} failed: {failure}");
    tracing::error!(subject = job.target.id, %reason, error, "look-up given up");

    if job.waiting.is_empty() {
        return open_mismatch(tx, job.account.entity(&job.target.id), reason, &error).await;
    }
    job.file_waiting(tx, entity_targeted(job)).await?;
    job.fail_waiting(tx, &job.waiting, reason, &error).await
}

/// Whether the job is about an invoice of which we know that it may be gone.
async fn is_deleted(tx: &mut Tx, job: &Job) -> db::Result<bool> {
    if job.target.billing_kind().is_none() {
        return Ok(false);
    }
    let ours = billing::read_one(tx, &job.account, &job.target).await?;
    Ok(billing::may_be_deleted(&ours))
}

/// The job's target, if that is an entity itself and not one of its objects.
fn entity_targeted(job: &Job) -> Option<&str> {
    let api = providers::api_of(&job.account.provider)?;
    api.is_payment(&job.target).then_some(&job.target.id)
}

/// A hint about nothing leaves nothing. Any other may have been about money, and its mismatch stays
/// until a reconciliation has looked for that.
async fn give_up_hint(tx: &mut Tx, job: &Job, failure: &Failure) -> db::Result<()> {
    let reason = failure.reason();
    if matches!(reason, Reason::NotFound | Reason::Format | Reason::Rejected) {
        tracing::info!(%reason, "a hint led nowhere");
        return Ok(());
    }

    let error =
        format!("the look-up for an unsigned notice failed: {failure}. Mend that, and reconcile");
    tracing::error!(%reason, error, "look-up given up");
    open_mismatch(tx, hints::lost_hints(&job.account), reason, &error).await
}

async fn open_mismatch(tx: &mut Tx, key: EntityKey, reason: Reason, error: &str) -> db::Result<()> {
    let mismatch = Mismatch {
        entity: key,
        kind: LOOKUP_FAILED,
        ours: json!({}),
        theirs: json!({ "reason": reason, "error": error }),
    };
    db::mismatches::open(tx, &[mismatch]).await
}
