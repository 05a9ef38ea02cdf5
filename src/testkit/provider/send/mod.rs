//! Plays stories to an endpoint: makes a batch of them, checks it, and has `play` post it.

mod checks;
mod error;
mod period;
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
pub use period::{SentFault, SentPeriod, TrueBalance};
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
    let mut report = match (plan.period.days, plan.story) {
        (Some(days), _) => send_period(target, &plan, days).await?,
        (None, AnyStory::Payment(name)) => send_payments(target, &plan, name).await?,
        (None, AnyStory::Subscription(name)) => send_subscriptions(target, &plan, name).await?,
    };
    report.elapsed = started.elapsed();
    Ok(report)
}

async fn send_payments(
    target: Target,
    plan: &Plan,
    name: StoryName,
) -> Result<SendReport, SendError> {
    let batch = playable_stories(&target, plan, name)?;
    if let Some(file) = &plan.write_report {
        write_provider_report(&batch, file).await?;
    }

    let sender = Sender::new(target)?;
    sender.register(&Batch::Payments(batch.clone())).await?;
    play::play_payments(&sender, &batch, plan).await
}

async fn send_subscriptions(
    target: Target,
    plan: &Plan,
    name: LifeName,
) -> Result<SendReport, SendError> {
    let batch = playable_lives(&target, plan, name)?;
    // Every provider that keeps subscriptions has a read API in place of a report.
    if plan.write_report.is_some() {
        return Err(SendError::NoReport(batch.dialect.name()));
    }

    let sender = Sender::new(target)?;
    sender
        .register(&Batch::Subscriptions(batch.clone()))
        .await?;
    play::play_subscriptions(&sender, &batch, plan).await
}

async fn send_period(target: Target, plan: &Plan, days: u16) -> Result<SendReport, SendError> {
    let batch = period::batch_of(target.dialect, plan, days)?;
    let books = batch.books().map_err(Unplayable::Period)?;
    let wants_reports = plan.period.write_settlement_reports.is_some();
    if wants_reports && batch.dialect.reports_of(&books).is_empty() {
        return Err(Unplayable::NoSettlementReport(batch.dialect.name()).into());
    }

    let sender = Sender::new(target)?;
    // First, so that a period which is refused overwrites no file of the one that stands.
    sender.register(&Batch::Period(batch.clone())).await?;
    let sent = period::write_files(&books, batch.dialect, plan).await?;
    let mut report = play::play_period(&sender, &batch, &books, plan).await?;
    report.period = Some(sent);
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

async fn write_provider_report(batch: &StoryBatch, file: &Path) -> Result<(), SendError> {
    let contents = batch.dialect.report(batch.stories());
    let contents = contents.ok_or(SendError::NoReport(batch.dialect.name()))?;
    tokio::fs::write(file, contents)
        .await
        .map_err(SendError::Report)
}
