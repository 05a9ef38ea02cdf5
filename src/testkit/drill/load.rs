//! Shuffled, repeated stories from many clients, with faults spread evenly among them.

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::faults::Outage;
use super::rig::{Rig, until};
use super::{Options, Results};
use crate::testkit::provider::StoryName;
use crate::testkit::provider::stripe::{ApiVersion, Event};

const CLIENTS: usize = 32;
const STORIES_SHUFFLED_TOGETHER: usize = 20;
const OUTAGE: Duration = Duration::from_millis(100);

pub async fn run(rig: &Rig, options: &Options, results: &mut Results<'_>) {
    let scenario = format!(
        "{} deliveries with {} faults",
        options.deliveries, options.faults
    );
    results.add(
        &scenario,
        "each acknowledged in the end",
        load(rig, options).await,
    );
}

/// In these versions every refund has events, so the truth needs no look-up that could hide a loss.
fn shuffled_stories(rig: &Rig, dice: &mut StdRng) -> Vec<Event> {
    let versions = [ApiVersion::Acacia, ApiVersion::Basil]
        .into_iter()
        .cycle()
        .take(STORIES_SHUFFLED_TOGETHER);
    let mut events: Vec<_> = versions
        .flat_map(|version| rig.happens(&rig.story(StoryName::Random), version).events)
        .collect();
    events.extend(events.clone().into_iter().filter(|_| dice.random_bool(0.1)));
    events.shuffle(dice);
    events
}

async fn load(rig: &Rig, options: &Options) -> Result<String> {
    let (wanted, delivered) = (u64::from(options.deliveries), Cell::new(0));
    let (mut dice, mut made) = (StdRng::seed_from_u64(rig.seed), 0);
    let stories = std::iter::from_fn(|| {
        (made < wanted)
            .then(|| shuffled_stories(rig, &mut dice))
            .inspect(|events| made += events.len() as u64)
    });
    let send = stream::iter(stories.flatten())
        .map(Ok)
        .try_for_each_concurrent(CLIENTS, |event| {
            let delivered = &delivered;
            async move {
                rig.deliver(&event)
                    .await
                    .map(|()| delivered.set(delivered.get() + 1))
            }
        });

    let disturb = async {
        let mut dice = StdRng::seed_from_u64(!rig.seed);
        for fault in 1..=u64::from(options.faults) {
            while delivered.get() < wanted * fault / (u64::from(options.faults) + 1) {
                let before = delivered.get();
                until("the load to go on", async || Ok(delivered.get() > before)).await?;
            }
            match [
                None,
                None,
                Some(Outage::Cut),
                Some(Outage::Stall),
                Some(Outage::Crash),
            ]
            .choose(&mut dice)
            .copied()
            .flatten()
            {
                None => rig.restart("all").await?,
                Some(outage) => {
                    outage.begin(rig)?;
                    tokio::time::sleep(OUTAGE).await;
                    outage.end(rig)?;
                }
            }
        }
        Ok(())
    };
    tokio::try_join!(send, disturb)?;
    Ok("each acknowledged in the end".to_owned())
}
