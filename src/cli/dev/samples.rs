//! Gives an empty database something to show.

use std::time::Duration;

use anyhow::{Context as _, Result};
use serde_json::json;

use super::folder::DevFolder;
use super::month::{self, SampleMonth};
use crate::cli::send;
use crate::domain::account::Mode;
use crate::domain::outcome::EventStatus;
use crate::services::browse::{Page, events};
use crate::services::{Context, orders};
use crate::testkit::provider::{self, LifeName, Plan, SendError, SendReport, StoryName};

const STORIES: [StoryName; 5] = [
    StoryName::DisputeLost,
    StoryName::PartialRefunds,
    StoryName::PartialCapture,
    StoryName::DeclinedThenPaid,
    StoryName::Paid,
];

const LIVES: [LifeName; 3] = [
    LifeName::CancelNow,
    LifeName::PastDue,
    LifeName::TrialThenPaid,
];

const ORDER_AMOUNT: i64 = 40_000;
const ORDERS: [SampleOrder; 3] = [
    SampleOrder {
        reference: "sample-paid",
        payments: 1,
        each_pays: ORDER_AMOUNT,
    },
    SampleOrder {
        reference: "sample-underpaid",
        payments: 1,
        each_pays: 400,
    },
    SampleOrder {
        reference: "sample-paid-twice",
        payments: 2,
        each_pays: ORDER_AMOUNT,
    },
];

const BOOKED_WITHIN: Duration = Duration::from_secs(30);
const POLL_EVERY: Duration = Duration::from_millis(20);

/// An order of [`ORDER_AMOUNT`], and the equal payments that it gets.
struct SampleOrder {
    reference: &'static str,
    payments: u32,
    each_pays: i64,
}

/// How many samples of each kind were made.
#[derive(Default)]
pub struct Samples {
    pub payments: u32,
    pub orders: u32,
    pub subscriptions: u32,
    /// Its payments are not among `payments`.
    pub month: Option<SampleMonth>,
}

/// Makes none if the database has events, or if `send` has no endpoint to send to.
pub async fn book_if_empty(context: &Context, folder: &DevFolder) -> Result<Samples> {
    if has_events(context, None).await? {
        return Ok(Samples::default());
    }
    if send::target(&context.config, None).is_err() {
        return Ok(Samples::default());
    }

    // First, so that the other samples are the newest in each list.
    let playing = month::play(context, &folder.statements_dir()).await;
    let month = playing.context("the sample month was not played")?;
    let follow_the_month = async {
        let Some(month) = &month else {
            return Ok(());
        };
        let following = month.follow_to_the_bank(context).await;
        following.context("the sample month was not booked")
    };
    let (samples, ()) = tokio::try_join!(play_stories(context), follow_the_month)?;

    let booking = tokio::time::timeout(BOOKED_WITHIN, wait_until_booked(context));
    booking
        .await
        .context("the test payments were not booked")??;
    Ok(Samples { month, ..samples })
}

async fn play_stories(context: &Context) -> Result<Samples> {
    let mut samples = Samples::default();
    for life in LIVES {
        if let Some(sent) = play(context, Plan::new(life, 1)).await? {
            samples.payments += sent.subscriptions[0].payments.len() as u32;
            samples.subscriptions += 1;
        }
    }
    for story in STORIES {
        if play(context, Plan::new(story, 1)).await?.is_some() {
            samples.payments += 1;
        }
    }
    for order in &ORDERS {
        if pay_and_register(context, order).await? {
            samples.payments += order.payments;
            samples.orders += 1;
        }
    }
    Ok(samples)
}

/// Returns false, and registers nothing, if the order cannot be paid in that way at this endpoint.
async fn pay_and_register(context: &Context, order: &SampleOrder) -> Result<bool> {
    let mut plan = Plan::new(StoryName::Paid, order.payments);
    plan.terms.reference = Some(order.reference.to_owned());
    plan.terms.amount = Some(order.each_pays);
    let Some(sent) = play(context, plan).await? else {
        return Ok(false);
    };

    // The currency is the provider's usual one.
    let currency = sent.payments[0].truth.currency;
    let terms = json!({ "amount": ORDER_AMOUNT, "currency": currency, "mode": Mode::Test });
    orders::register(context, order.reference, terms.to_string().as_bytes()).await?;
    Ok(true)
}

/// `None` if the plan cannot be played to this endpoint. Not every provider has disputes,
/// subscriptions, or a field for the order.
async fn play(context: &Context, plan: Plan) -> Result<Option<SendReport>> {
    let target = send::target(&context.config, None)?;
    match provider::send(target, plan).await {
        Ok(report) => Ok(Some(report)),
        Err(SendError::ImpossibleStory(_) | SendError::Unplayable(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

async fn wait_until_booked(context: &Context) -> Result<()> {
    while has_events(context, Some(EventStatus::Processing)).await? {
        tokio::time::sleep(POLL_EVERY).await;
    }
    Ok(())
}

/// With no status, any event counts.
async fn has_events(context: &Context, status: Option<EventStatus>) -> Result<bool> {
    let filter = events::Filter {
        status,
        ..Default::default()
    };
    let first_page = context.events(&filter, Page::first(1)).await?;
    Ok(!first_page.is_empty())
}
