//! Shuffled, repeated stories from many clients, with faults spread evenly among them.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use crate::testkit::drill::checks::Checklist;
use crate::testkit::drill::system::{Outage, SystemUnderTest};
use crate::testkit::drill::wait::wait_until;
use crate::testkit::provider::StoryName;
use crate::testkit::provider::stripe::{ApiVersion, Event};

const ALL_ACKNOWLEDGED: &str = "each acknowledged in the end";

const CLIENTS: usize = 32;
const STORIES_SHUFFLED_TOGETHER: usize = 20;
const CHANCE_OF_A_REPEAT: f64 = 0.1;
const OUTAGE_LASTS: Duration = Duration::from_millis(100);

/// In these versions every refund has events, so no look-up is needed that could hide a loss.
const API_VERSIONS: [ApiVersion; 2] = [ApiVersion::Acacia, ApiVersion::Basil];

/// A kill is listed twice, so that it is drawn twice as often as each kind of outage.
const FAULTS: [Fault; 5] = [
    Fault::KillService,
    Fault::KillService,
    Fault::Database(Outage::Cut),
    Fault::Database(Outage::Stall),
    Fault::Database(Outage::Crash),
];

#[derive(Clone, Copy)]
enum Fault {
    KillService,
    Database(Outage),
}

#[derive(Clone, Copy)]
pub struct LoadSize {
    /// The least number of webhooks. The last stories are sent whole, so there may be more.
    pub deliveries: u64,
    pub faults: u64,
}

pub async fn run(system: &SystemUnderTest, size: LoadSize, checks: &mut Checklist<'_>) {
    let scenario = format!("{} deliveries with {} faults", size.deliveries, size.faults);
    let observed = load_with_faults(system, size).await;
    checks.add(&scenario, ALL_ACKNOWLEDGED, observed);
}

async fn load_with_faults(system: &SystemUnderTest, size: LoadSize) -> Result<String> {
    let delivered = Cell::new(0);
    tokio::try_join!(
        send_webhooks(system, size, &delivered),
        cause_faults(system, size, &delivered)
    )?;
    Ok(ALL_ACKNOWLEDGED.to_owned())
}

async fn send_webhooks(
    system: &SystemUnderTest,
    size: LoadSize,
    delivered: &Cell<u64>,
) -> Result<()> {
    let mut rng = StdRng::seed_from_u64(system.seed);
    let mut events_made = 0;
    // Made as they are needed, since a large load's bodies would not fit in memory.
    let batches = std::iter::from_fn(|| {
        if events_made >= size.deliveries {
            return None;
        }
        let events = shuffled_stories(system, &mut rng);
        events_made += events.len() as u64;
        Some(events)
    });

    stream::iter(batches.flatten())
        .map(Ok)
        .try_for_each_concurrent(CLIENTS, |event| async move {
            system.webhooks.deliver(&event).await?;
            delivered.set(delivered.get() + 1);
            Ok(())
        })
        .await
}

/// The events of some new stories, a few of them twice, in a random order.
fn shuffled_stories(system: &SystemUnderTest, rng: &mut StdRng) -> Vec<Event> {
    let mut events = Vec::new();
    for version in API_VERSIONS
        .into_iter()
        .cycle()
        .take(STORIES_SHUFFLED_TOGETHER)
    {
        let payment = system.provider.new_payment(StoryName::Random, version);
        events.extend(payment.events);
    }

    let mut repeats = Vec::new();
    for event in &events {
        if rng.random_bool(CHANCE_OF_A_REPEAT) {
            repeats.push(event.clone());
        }
    }
    events.extend(repeats);

    events.shuffle(rng);
    events
}

async fn cause_faults(
    system: &SystemUnderTest,
    size: LoadSize,
    delivered: &Cell<u64>,
) -> Result<()> {
    // Inverted, so that the faults do not draw the same numbers as the stories.
    let mut rng = StdRng::seed_from_u64(!system.seed);

    for fault_number in 1..=size.faults {
        // With 2000 deliveries and 3 faults, these are due at 500, 1000 and 1500.
        let due_at = size.deliveries * fault_number / (size.faults + 1);
        wait_until_delivered(delivered, due_at).await?;

        cause_any_fault(system, &mut rng).await?;
    }
    Ok(())
}

/// Kills and restarts the service, or takes its database away for a moment.
pub async fn cause_any_fault(system: &SystemUnderTest, rng: &mut StdRng) -> Result<()> {
    match *FAULTS.choose(rng).expect("the list is not empty") {
        Fault::KillService => system.service.restart().await,
        Fault::Database(outage) => {
            system.database.begin_outage(outage)?;
            tokio::time::sleep(OUTAGE_LASTS).await;
            system.database.end_outage(outage)
        }
    }
}

/// The time limit starts again whenever the count rises.
async fn wait_until_delivered(delivered: &Cell<u64>, count: u64) -> Result<()> {
    while delivered.get() < count {
        let before = delivered.get();
        wait_until("the load to go on", async || Ok(delivered.get() > before)).await?;
    }
    Ok(())
}
