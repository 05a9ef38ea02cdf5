//! Numbered random cases. The seed is fixed, so every run tests the same ones. `HOOKLEDGER_SEED`
//! gives others, and `HOOKLEDGER_CASES` more of them.

use std::fmt;
use std::thread;

use rand::SeedableRng;
use rand::rngs::StdRng;

use crate::testkit::provider::{Dialect, Life, LifeName, Story, StoryName};

const DEFAULT_SEED: u64 = 1;

/// All that is needed to repeat one random case.
#[derive(Clone, Copy)]
pub struct Case {
    seed: u64,
    number: u32,
}

impl Case {
    /// As many cases as `HOOKLEDGER_CASES` says, or else `usual_count`.
    pub fn all(usual_count: u64) -> impl Iterator<Item = Self> {
        let seed = from_environment("HOOKLEDGER_SEED").unwrap_or(DEFAULT_SEED);
        let count = from_environment("HOOKLEDGER_CASES").unwrap_or(usual_count);
        (0..count as u32).map(move |number| Self { seed, number })
    }

    pub fn rng(self) -> StdRng {
        StdRng::seed_from_u64(self.seed << 32 | u64::from(self.number))
    }

    /// The life of one random payment at this provider.
    pub fn story(self, dialect: Dialect) -> Story {
        dialect
            .story(StoryName::Random, self.seed, self.number)
            .unwrap()
    }

    /// The life of one random subscription at this provider.
    pub fn life(self, dialect: Dialect) -> Life {
        dialect
            .life(LifeName::RandomSubscription, self.seed, self.number)
            .unwrap()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "seed {}, case {}", self.seed, self.number)
    }
}

fn from_environment(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap())
}

/// Runs a test for each stand-in, in a thread that is named after it. So a failure says whose it
/// is, and hides no other's.
pub fn for_each_dialect(dialects: impl IntoIterator<Item = Dialect>, test: fn(Dialect)) {
    thread::scope(|scope| {
        for dialect in dialects {
            let named = thread::Builder::new().name(format!("{dialect:?}"));
            named.spawn_scoped(scope, move || test(dialect)).unwrap();
        }
    });
}
