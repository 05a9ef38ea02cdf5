//! Plays stories to an endpoint: makes a batch of them, checks it, and has `play` post it.

mod checks;
mod error;
mod plan;
mod play;
mod report;
mod sender;
mod story;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::time::Instant;

pub use error::SendError;
use error::Unplayable;
pub use plan::Plan;
pub use report::{SendReport, SentPayment};
use sender::Sender;
pub use sender::{ReadApiAccess, Target};
use story::AnyStory;

use super::batch::{Batch, LifeBatch, StoryBatch};
use super::life::LifeName;
use super::story::{StoryName, fresh_seed};

/// Sends each story's events in order, and several stories at a time.
pub async fn send(mut target: Target, plan: Plan) -> Result<SendReport, SendError> {
    let started = Instant::now();
    if target.signer.is_none() && plan.expects_refusal() {
        return Err(Unplayable::NothingSigned.into());
    }

    target.dialect = target.dialect.with_api_version(plan.version);
    let batch = match plan.story {
        AnyStory::Payment(name) => Batch::Payments(playable_stories(&target, &plan, name)?),
        AnyStory::Subscription(name) => Batch::Subscriptions(playable_lives(&target, &plan, name)?),
    };
    if let Some(file) = &plan.write_report {
        write_provider_report(&batch, file).await?;
    }

    let sender = Sender::new(target)?;
    sender.register(&batch).await?;
    let mut report = play::play_batch(&sender, &batch, &plan).await?;
    report.elapsed = started.elapsed();
    Ok(report)
}

/// The plan's payments, unless they cannot be played to this endpoint.
fn playable_stories(
    target: &Target,
    plan: &Plan,
    name: StoryName,
) -> Result<StoryBatch, SendError> {
    let fields = target.dialect.stand_in().merchant_fields();
    let reference_from = target.reference_from.as_deref();
    let writable_path = reference_from.filter(|path| checks::is_among(fields, path));
    let batch = StoryBatch {
        story: name,
        seed: plan.seed.unwrap_or_else(fresh_seed),
        count: plan.count,
        dialect: target.dialect,
        ends_at: plan.ends_at,
        terms: plan.terms.clone(),
        reference_path: writable_path.map(str::to_owned),
    };

    checks::check_price(batch.dialect, &batch.terms, name.parts())?;
    if batch.stories().next().is_none() {
        return Err(SendError::ImpossibleStory(batch.dialect.name()));
    }
    checks::check_reference(&batch, reference_from)?;
    Ok(batch)
}

/// The plan's subscriptions, unless they cannot be played to this endpoint.
fn playable_lives(target: &Target, plan: &Plan, name: LifeName) -> Result<LifeBatch, SendError> {
    let impossible = || SendError::ImpossibleStory(target.dialect.name());
    let billing = target.dialect.stand_in().billing().ok_or_else(impossible)?;
    let fields = billing.merchant_fields();
    let reference_from = target.reference_from.as_deref();
    let writable_path = reference_from.filter(|path| checks::is_among(fields, path));
    let batch = LifeBatch {
        life: name,
        seed: plan.seed.unwrap_or_else(fresh_seed),
        count: plan.count,
        dialect: target.dialect,
        ends_at: plan.ends_at,
        terms: plan.terms.clone(),
        reference_path: writable_path.map(str::to_owned),
    };

    checks::check_price(batch.dialect, &batch.terms, 1)?;
    if batch.lives().next().is_none() {
        return Err(impossible());
    }
    checks::check_subscriptions_reference(&batch, fields, reference_from)?;
    Ok(batch)
}

async fn write_provider_report(batch: &Batch, file: &Path) -> Result<(), SendError> {
    let (dialect, contents) = match batch {
        Batch::Payments(batch) => (batch.dialect, batch.dialect.report(batch.stories())),
        // Every provider that keeps subscriptions has a read API in place of a report.
        Batch::Subscriptions(batch) => (batch.dialect, None),
    };
    let contents = contents.ok_or(SendError::NoReport(dialect.name()))?;
    tokio::fs::write(file, contents)
        .await
        .map_err(SendError::Report)
}
