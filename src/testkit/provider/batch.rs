//! The stories of one run of `send`, described so briefly that another process can make them too.

use serde::{Deserialize, Serialize};

use super::life::{Life, LifeName};
use super::settlement::{Books, Fault, Impossible, Period, Schedule, day_of, midnight};
use super::stand_ins::Dialect;
use super::stand_ins::common::RenderedStory;
use super::story::{DAY_SECONDS, ReferencePlace, Story, StoryName};
use super::terms::{Terms, fingerprint_of};

/// Where `send` tells the read API, in another process, which batch it is about to play.
pub const REGISTER_PATH: &str = "/test-provider/series";

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Batch {
    Payments(StoryBatch),
    Subscriptions(LifeBatch),
    Period(PeriodBatch),
}

/// The first `count` stories of a name and seed.
#[derive(Clone, Serialize, Deserialize)]
pub struct StoryBatch {
    pub story: StoryName,
    pub seed: u64,
    pub count: u32,
    pub dialect: Dialect,
    /// The Unix time at which the stories end, if it is not the seed's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<i64>,
    #[serde(default)]
    pub terms: Terms,
    /// The path in the payment's object at which a chosen reference goes. Without one, it goes in
    /// the provider's own field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference_path: Option<String>,
}

impl StoryBatch {
    /// Empty if the story cannot happen at the provider.
    pub fn stories(&self) -> impl Iterator<Item = Story> {
        (0..self.count).filter_map(|index| self.story_at(index))
    }

    /// Leaves out an old sale's own webhooks, which went to whatever served the account then.
    pub fn render_for_endpoint(&self, story: &Story) -> RenderedStory {
        let mut rendered = self.dialect.render(story);
        if self.story == StoryName::OldSaleRefunded {
            let sale = self.dialect.render(&story.first_steps(1));
            rendered.webhooks.drain(..sale.webhooks.len());
        }
        rendered
    }

    fn story_at(&self, index: u32) -> Option<Story> {
        let abilities = self.dialect.stand_in().abilities();
        let price = self.terms.price_at(abilities);
        let mut story = abilities.story(self.story, self.seed, index, price)?;
        if let Some(end) = self.ends_at {
            story = story.ending_at(end);
        }

        if let Some(reference) = &self.terms.reference {
            story.reference = reference.clone();
            story.reference_place = match &self.reference_path {
                Some(path) => ReferencePlace::At(path.clone()),
                None => ReferencePlace::OwnField,
            };
        }
        // Only now, since the seed also dates the story.
        story.seed ^= self.terms.fingerprint();
        Some(story)
    }
}

/// The first `count` lives of a name and seed. Its fields mean what those of a [`StoryBatch`] do.
#[derive(Clone, Serialize, Deserialize)]
pub struct LifeBatch {
    pub life: LifeName,
    pub seed: u64,
    pub count: u32,
    pub dialect: Dialect,
    pub ends_at: Option<i64>,
    pub terms: Terms,
    /// A made-up reference goes here too.
    pub reference_path: Option<String>,
}

impl LifeBatch {
    /// Empty if the life cannot happen at the provider.
    pub fn lives(&self) -> impl Iterator<Item = Life> {
        (0..self.count).map_while(|index| self.life_at(self.life, index))
    }

    /// The life of this name that the batch's seed and terms give.
    pub fn life_at(&self, name: LifeName, index: u32) -> Option<Life> {
        let price = self.terms.price_at(self.dialect.stand_in().abilities());
        let mut life = self.dialect.life_at_price(name, self.seed, index, price)?;
        if let Some(end) = self.ends_at {
            life = life.ending_at(end);
        }
        life.seed ^= self.terms.fingerprint();

        let chosen = self.terms.reference.clone();
        let reference = chosen.unwrap_or_else(|| life.reference.clone());
        Some(life.with_reference(&reference, self.reference_path.as_deref()))
    }
}

/// Some days of one account, with their payouts.
#[derive(Clone, Serialize, Deserialize)]
pub struct PeriodBatch {
    /// The whole days before the one on which it ends.
    pub days: u16,
    pub seed: u64,
    pub count: u32,
    pub dialect: Dialect,
    /// Unix time.
    pub ends_at: i64,
    pub schedule: Option<Schedule>,
    pub faults: Vec<Fault>,
    pub sub_account: Option<u8>,
}

impl PeriodBatch {
    pub fn books(&self) -> Result<Books, Impossible> {
        let start = midnight(day_of(self.ends_at)) - i64::from(self.days) * DAY_SECONDS;
        let period = Period {
            schedule: self.schedule,
            sub_account: self.sub_account,
            ..Period::new(self.period_seed(), start, self.ends_at, self.count)
        };
        self.dialect.settle(&period.with_faults(&self.faults))
    }

    /// It comes from all the fields, so that other flags give other payments and not conflicts.
    pub fn period_seed(&self) -> u64 {
        fingerprint_of(self)
    }
}
