//! What `--story` takes: the name of a payment's story, or of a subscription's life.

use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::testkit::provider::life::LifeName;
use crate::testkit::provider::story::StoryName;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AnyStory {
    Payment(StoryName),
    Subscription(LifeName),
}

static ALL: LazyLock<Vec<AnyStory>> = LazyLock::new(|| {
    let payments = StoryName::value_variants().iter().map(|&name| name.into());
    let lives = LifeName::value_variants().iter().map(|&name| name.into());
    payments.chain(lives).collect()
});

impl ValueEnum for AnyStory {
    fn value_variants<'a>() -> &'a [Self] {
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Payment(name) => name.to_possible_value(),
            Self::Subscription(name) => name.to_possible_value(),
        }
    }
}

impl From<StoryName> for AnyStory {
    fn from(name: StoryName) -> Self {
        Self::Payment(name)
    }
}

impl From<LifeName> for AnyStory {
    fn from(name: LifeName) -> Self {
        Self::Subscription(name)
    }
}
