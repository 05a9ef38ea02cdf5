//! Posts the webhooks of a batch, and loses, repeats or shuffles them if asked to.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::error::SendError;
use super::plan::Plan;
use super::report::{SendReport, SentPayment, StoryOutcome, StoryTruth};
use super::sender::Sender;
use crate::testkit::provider::batch::{Batch, LifeBatch, StoryBatch};
use crate::testkit::provider::life::Life;
use crate::testkit::provider::random::{SeededRng, seeded_rng};
use crate::testkit::provider::stand_ins::common::Webhook;
use crate::testkit::provider::story::{Story, StoryName};

/// A run of more stories than this lists none, so that memory does not grow with the count.
const MOST_STORIES_LISTED: u32 = 1000;

/// A payment or a subscription that is ready to be sent.
struct ReadyStory {
    webhooks: Vec<Webhook>,
    truth: StoryTruth,
    /// Draws the webhooks to lose, and their order.
    rng: SeededRng,
}

pub async fn play_batch(
    sender: &Sender,
    batch: &Batch,
    plan: &Plan,
) -> Result<SendReport, SendError> {
    let mut report = match batch {
        Batch::Payments(batch) => {
            let stories = batch.stories().map(|story| ready_payment(batch, story));
            play_all(sender, plan, stories).await?
        }
        Batch::Subscriptions(batch) => {
            let lives = batch.lives().map(|life| ready_life(batch, &life));
            play_all(sender, plan, lives).await?
        }
    };
    report.seed = batch.seed();
    Ok(report)
}

fn ready_payment(batch: &StoryBatch, story: Story) -> ReadyStory {
    let rendered = batch.render_for_endpoint(&story);
    let rng = story.incidental_rng();
    let payment = SentPayment {
        payment_id: rendered.payment_id,
        sub_account: rendered.sub_account,
        truth: story.truth(),
        reference: story.reference,
    };
    ReadyStory {
        webhooks: rendered.webhooks,
        truth: StoryTruth::Payment(payment),
        rng,
    }
}

fn ready_life(batch: &LifeBatch, life: &Life) -> ReadyStory {
    let rendered = batch.dialect.render_life(life);
    ReadyStory {
        webhooks: rendered.webhooks,
        truth: StoryTruth::Subscription(rendered.truth),
        rng: seeded_rng(life.seed, u64::MAX),
    }
}

async fn play_all(
    sender: &Sender,
    plan: &Plan,
    stories: impl Iterator<Item = ReadyStory>,
) -> Result<SendReport, SendError> {
    let mut outcomes = stream::iter(stories.enumerate())
        .map(|(index, story)| play_story(sender, plan, index, story))
        .buffer_unordered(plan.concurrency.max(1).into());

    let mut report = SendReport::default();
    let mut truths_by_index = BTreeMap::new();
    while let Some(finished) = outcomes.next().await {
        let outcome = finished?;
        report.count(&outcome);
        if plan.count <= MOST_STORIES_LISTED {
            truths_by_index.insert(outcome.index, outcome.truth);
        }
    }

    for truth in truths_by_index.into_values() {
        match truth {
            StoryTruth::Payment(payment) => report.payments.push(payment),
            StoryTruth::Subscription(life) => report.subscriptions.push(life),
        }
    }
    Ok(report)
}

async fn play_story(
    sender: &Sender,
    plan: &Plan,
    index: usize,
    mut story: ReadyStory,
) -> Result<StoryOutcome, SendError> {
    let rendered_count = story.webhooks.len();
    let kept = lose_some(story.webhooks, plan, &mut story.rng);
    let dropped = rendered_count - kept.len();
    let webhooks = repeat_and_shuffle(kept, plan, &mut story.rng);

    let mut answers = Vec::new();
    for (position, webhook) in webhooks.iter().enumerate() {
        if position > 0
            && let Some(delay) = plan.delay
        {
            tokio::time::sleep(delay).await;
        }
        sender.deliver(webhook, plan, &mut answers).await?;
    }

    Ok(StoryOutcome {
        index,
        truth: story.truth,
        events: webhooks.len() as u64,
        dropped: dropped as u64,
        answers,
    })
}

fn lose_some(mut webhooks: Vec<Webhook>, plan: &Plan, rng: &mut SeededRng) -> Vec<Webhook> {
    if plan.story == StoryName::LostWebhook.into() {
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
