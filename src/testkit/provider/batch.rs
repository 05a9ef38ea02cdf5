//! The stories of one run of `send`, described so briefly that another process can make them too.

use serde::{Deserialize, Serialize};

use super::stand_ins::Dialect;
use super::story::{Story, StoryName};

/// Where `send` tells the read API, in another process, which batch it is about to play.
pub const REGISTER_PATH: &str = "/test-provider/series";

/// The first `count` stories of a name and seed.
#[derive(Serialize, Deserialize)]
pub struct StoryBatch {
    pub story: StoryName,
    pub seed: u64,
    pub count: u32,
    pub dialect: Dialect,
    /// The Unix time at which the stories end, if it is not the seed's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ends_at: Option<i64>,
}

impl StoryBatch {
    /// Empty if the story cannot happen at the provider.
    pub fn stories(&self) -> impl Iterator<Item = Story> {
        (0..self.count).filter_map(|index| self.story_at(index))
    }

    fn story_at(&self, index: u32) -> Option<Story> {
        let story = self.dialect.story(self.story, self.seed, index)?;
        match self.ends_at {
            Some(end) => Some(story.ending_at(end)),
            None => Some(story),
        }
    }
}
