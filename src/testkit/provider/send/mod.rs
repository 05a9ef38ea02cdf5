//! Plays stories to an endpoint, and loses, repeats or shuffles their webhooks if asked to.

mod checks;
mod error;
mod plan;
mod report;
mod sender;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Instant;

use futures_util::{StreamExt, stream};
use rand::RngExt;
use rand::seq::SliceRandom;

pub use error::SendError;
use error::Unplayable;
pub use plan::Plan;
use report::StoryOutcome;
pub use report::{SendReport, SentPayment};
use sender::Sender;
pub use sender::{ReadApiAccess, Target};

use super::batch::StoryBatch;
use super::random::SeededRng;
use super::stand_ins::common::Webhook;
use super::story::{Story, StoryName, fresh_seed};

/// A run of more payments than this lists none, so that memory does not grow with the count.
const MOST_PAYMENTS_LISTED: u32 = 1000;

/// Sends each payment's events in order, and several payments at a time.
pub async fn send(mut target: Target, plan: Plan) -> Result<SendReport, SendError> {
    let started = Instant::now();
    target.dialect = target.dialect.with_api_version(plan.version);
    let batch = playable_batch(&target, &plan)?;
    if let Some(file) = &plan.write_report {
        write_provider_report(&batch, file).await?;
    }

    let sender = Sender::new(target)?;
    sender.register(&batch).await?;
    let mut report = play_batch(&sender, &batch, &plan).await?;
    report.elapsed = started.elapsed();
    Ok(report)
}

/// The plan's stories, unless they cannot be played to this endpoint.
fn playable_batch(target: &Target, plan: &Plan) -> Result<StoryBatch, SendError> {
    if target.signer.is_none() && plan.expects_refusal() {
        return Err(Unplayable::NothingSigned.into());
    }

    let reference_from = target.reference_from.as_deref();
    let writable_path =
        reference_from.filter(|path| checks::is_merchants_field(target.dialect, path));
    let batch = StoryBatch {
        story: plan.story,
        seed: plan.seed.unwrap_or_else(fresh_seed),
        count: plan.count,
        dialect: target.dialect,
        ends_at: plan.ends_at,
        terms: plan.terms.clone(),
        reference_path: writable_path.map(str::to_owned),
    };

    checks::check_price(&batch)?;
    if batch.stories().next().is_none() {
        return Err(SendError::ImpossibleStory(batch.dialect.name()));
    }
    checks::check_reference(&batch, reference_from)?;
    Ok(batch)
}

async fn write_provider_report(batch: &StoryBatch, file: &Path) -> Result<(), SendError> {
    let Some(contents) = batch.dialect.report(batch.stories()) else {
        return Err(SendError::NoReport(batch.dialect.name()));
    };
    tokio::fs::write(file, contents)
        .await
        .map_err(SendError::Report)
}

async fn play_batch(
    sender: &Sender,
    batch: &StoryBatch,
    plan: &Plan,
) -> Result<SendReport, SendError> {
    let mut outcomes = stream::iter(batch.stories().enumerate())
        .map(|(index, story)| play_story(sender, batch, plan, index, story))
        .buffer_unordered(plan.concurrency.max(1).into());

    let mut report = SendReport {
        seed: batch.seed,
        ..SendReport::default()
    };
    let mut payments_by_index = BTreeMap::new();
    while let Some(finished) = outcomes.next().await {
        let outcome = finished?;
        report.count(&outcome);
        if plan.count <= MOST_PAYMENTS_LISTED {
            payments_by_index.insert(outcome.index, outcome.payment);
        }
    }
    report.payments = payments_by_index.into_values().collect();
    Ok(report)
}

async fn play_story(
    sender: &Sender,
    batch: &StoryBatch,
    plan: &Plan,
    index: usize,
    story: Story,
) -> Result<StoryOutcome, SendError> {
    let rendered = batch.render_for_endpoint(&story);
    let rendered_count = rendered.webhooks.len();

    let mut rng = story.incidental_rng();
    let kept = lose_some(rendered.webhooks, plan, &mut rng);
    let dropped = rendered_count - kept.len();
    let webhooks = repeat_and_shuffle(kept, plan, &mut rng);

    let mut answers = Vec::new();
    for (position, webhook) in webhooks.iter().enumerate() {
        if position > 0
            && let Some(delay) = plan.delay
        {
            tokio::time::sleep(delay).await;
        }
        sender.deliver(webhook, plan, &mut answers).await?;
    }

    let payment = SentPayment {
        payment_id: rendered.payment_id,
        sub_account: rendered.sub_account,
        truth: story.truth(),
        reference: story.reference,
    };
    Ok(StoryOutcome {
        index,
        payment,
        events: webhooks.len() as u64,
        dropped: dropped as u64,
        answers,
    })
}

fn lose_some(mut webhooks: Vec<Webhook>, plan: &Plan, rng: &mut SeededRng) -> Vec<Webhook> {
    if plan.story == StoryName::LostWebhook {
        return Vec::new();
    }
    webhooks.retain(|_| !rng.random_bool(plan.drop));
    webhooks
}

fn repeat_and_shuffle(webhooks: Vec<Webhook>, plan: &Plan, rng: &mut SeededRng) -> Vec<Webhook> {
    let mut repeated = Vec::new();
    for webhook in webhooks {
        repeated.extend(std::iter::repeat_n(webhook, plan.repeat.into()));
    }
    if plan.shuffle {
        repeated.shuffle(rng);
    }
    repeated
}
