//! Gives an empty database something to show.

use std::time::Duration;

use anyhow::{Context as _, Result};

use crate::cli::send;
use crate::domain::outcome::EventStatus;
use crate::services::Context;
use crate::services::browse::{Page, events};
use crate::testkit::provider::{self, Plan, SendError, StoryName};

const STORIES: [StoryName; 5] = [
    StoryName::DisputeLost,
    StoryName::PartialRefunds,
    StoryName::PartialCapture,
    StoryName::DeclinedThenPaid,
    StoryName::Paid,
];

const BOOKED_WITHIN: Duration = Duration::from_secs(30);
const POLL_EVERY: Duration = Duration::from_millis(20);

/// Returns how many payments it booked: none if the database has events, or if `send` has no
/// endpoint to send to.
pub async fn book_if_empty(context: &Context) -> Result<usize> {
    if has_events(context, None).await? {
        return Ok(0);
    }
    if send::target(&context.config, None).is_err() {
        return Ok(0);
    }

    let mut sent = 0;
    for story in STORIES {
        let target = send::target(&context.config, None)?;
        match provider::send(target, Plan::new(story, 1)).await {
            Ok(_) => sent += 1,
            // Not every provider has disputes, or partial captures.
            Err(SendError::ImpossibleStory(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }

    let booking = tokio::time::timeout(BOOKED_WITHIN, wait_until_booked(context));
    booking
        .await
        .context("the test payments were not booked")??;
    Ok(sent)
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
