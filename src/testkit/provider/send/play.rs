//! Posts the webhooks of a batch, and loses, repeats or shuffles them if asked to.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::error::SendError;
use super::plan::Plan;
use super::report::{SendReport, SentPayment, StoryOutcome, StoryTruth};
use super::sender::Sender;
use crate::testkit::provider::batch::{LifeBatch, PeriodBatch, StoryBatch};
use crate::testkit::provider::life::Life;
use crate::testkit::provider::random::{SeededRng, seeded_rng};
use crate::testkit::provider::settlement::Books;
use crate::testkit::provider::stand_ins::common::{RenderedStory, Webhook};
use crate::testkit::provider::story::{Story, StoryName};

/// A run of more stories than this lists none, so that memory does not grow with the count.
const MOST_STORIES_LISTED: u32 = 1000;
/// So many webhooks about payouts are sent in order, as one story's are.
const PAYOUT_WEBHOOKS_IN_A_ROW: usize = 8;

/// A payment, a subscription or some payouts that are ready to be sent.
struct ReadyStory {
    webhooks: Vec<Webhook>,
    truth: StoryTruth,
    /// Draws the webhooks to lose, and their order.
    rng: SeededRng,
}

pub async fn play_payments(
    sender: &Sender,
    batch: &StoryBatch,
    plan: &Plan,
) -> Result<SendReport, SendError> {
    let stories = batch.stories();
    let ready = stories.map(|story| ready_payment(batch.render_for_endpoint(&story), story));
    play_all(sender, plan, batch.seed, ready).await
}

pub async fn play_subscriptions(
    sender: &Sender,
    batch: &LifeBatch,
    plan: &Plan,
) -> Result<SendReport, SendError> {
    let ready = batch.lives().map(|life| ready_life(batch, &life));
    play_all(sender, plan, batch.seed, ready).await
}

/// Sends the payments' webhooks, and then those about payouts.
pub async fn play_period(
    sender: &Sender,
    batch: &PeriodBatch,
    books: &Books,
    plan: &Plan,
) -> Result<SendReport, SendError> {
    let stories = books.stories();
    let payments = stories.map(|story| ready_payment(batch.dialect.render(&story), story));

    let about_payouts = batch.dialect.payout_webhooks_after(books, i64::MIN);
    let groups = about_payouts.chunks(PAYOUT_WEBHOOKS_IN_A_ROW).zip(0..);
    let payouts = groups.map(|(webhooks, number)| ReadyStory {
        webhooks: webhooks.to_vec(),
        truth: StoryTruth::Payouts,
        rng: seeded_rng(batch.seed, number),
    });
    play_all(sender, plan, batch.seed, payments.chain(payouts)).await
}

fn ready_payment(rendered: RenderedStory, story: Story) -> ReadyStory {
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
    seed: u64,
    stories: impl Iterator<Item = ReadyStory>,
) -> Result<SendReport, SendError> {
    let mut outcomes = stream::iter(stories.enumerate())
        .map(|(index, story)| play_story(sender, plan, index, story))
        .buffer_unordered(plan.concurrency.max(1).into());

    let mut report = SendReport {
        seed,
        ..SendReport::default()
    };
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
            StoryTruth::Payouts => {}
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
