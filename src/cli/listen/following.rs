//! Follows the feed, and posts its messages one at a time.
//!
//! The cursor on disk passes a message only once the app has accepted it, or it is on disk as
//! failed. So a kill can repeat the message that was on its way, and can lose none.

use std::time::Duration;

use anyhow::Result;
use chrono::Utc;
use tokio::time::sleep;

use super::app::{App, Attempt, AttemptResult, Sending};
use super::feed::{self, Feed, FeedError, FeedMessage, Page};
use super::folder::{FeedFolder, Posted, Progress};
use super::report::{self, note};
use crate::cli::output::Output;

const POLL_PERIOD: Duration = Duration::from_millis(500);
const RETRY_WAIT: Duration = Duration::from_secs(1);
/// After this many, the message is set aside, so that those behind it can go.
const ATTEMPTS: u32 = 3;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Start {
    Now,
    Oldest,
}

pub struct Follower<'a> {
    feed: &'a Feed,
    app: &'a App,
    folder: &'a FeedFolder,
    out: Output,
    /// The address has proved to be a feed's. So another answer from it is an outage, such as a
    /// gateway's page while the server is deployed.
    has_read_feed: bool,
}

impl<'a> Follower<'a> {
    pub fn new(feed: &'a Feed, app: &'a App, folder: &'a FeedFolder, out: Output) -> Self {
        Self {
            feed,
            app,
            folder,
            out,
            has_read_feed: false,
        }
    }

    /// It ends only with an error that waiting cannot mend.
    pub async fn follow(mut self, start: Option<Start>) -> Result<()> {
        let mut progress = self.begin(start).await?;
        let mut page = self.page_after(&progress.cursor).await?;
        note("Ready. Stop it with Ctrl-C.");

        loop {
            for message in &page.messages {
                if !progress.has_posted(&message.id) {
                    self.deliver(message, &mut progress).await?;
                }
            }
            if page.cursor != progress.cursor {
                progress.cursor = page.cursor;
                self.folder.save_progress(&progress)?;
            }

            if !page.more {
                sleep(POLL_PERIOD).await;
            }
            page = self.page_after(&progress.cursor).await?;
        }
    }

    async fn begin(&mut self, start: Option<Start>) -> Result<Progress> {
        if start.is_none()
            && let Some(progress) = self.folder.progress()?
        {
            return Ok(progress);
        }

        let cursor = match start {
            Some(Start::Oldest) => feed::OLDEST.to_owned(),
            Some(Start::Now) | None => self.page_after(feed::END).await?.cursor,
        };
        let progress = Progress::at(cursor);
        self.folder.save_progress(&progress)?;
        Ok(progress)
    }

    /// Waits for as long as the server is away.
    async fn page_after(&mut self, cursor: &str) -> Result<Page> {
        let mut is_away = false;
        loop {
            let outage = match self.feed.page_after(cursor).await {
                Ok(page) => {
                    if is_away {
                        note("The server is back.");
                    }
                    self.has_read_feed = true;
                    return Ok(page);
                }
                Err(FeedError::Unavailable(cause)) => cause,
                Err(FeedError::NotAFeed(cause)) if self.has_read_feed => cause,
                Err(lasting) => return Err(lasting.into()),
            };

            if !is_away {
                note(&format!("Waiting for the server: {outage}."));
                is_away = true;
            }
            sleep(RETRY_WAIT).await;
        }
    }

    async fn deliver(&self, message: &FeedMessage, progress: &mut Progress) -> Result<()> {
        let attempt = self.post_with_retries(message).await;
        let posted = Posted {
            id: message.id.clone(),
            after: progress.cursor.clone(),
            at: Utc::now(),
        };
        match attempt.result {
            AttemptResult::Accepted(_) => self.folder.remove_failed(&message.id)?,
            _ => self.folder.add_failed(&posted)?,
        }

        progress.remember(posted);
        self.folder.save_progress(progress)?;
        report::print(self.out, message, &attempt)
    }

    /// Gives the last attempt. While the app is down it waits, and uses up no attempts.
    async fn post_with_retries(&self, message: &FeedMessage) -> Attempt {
        let mut failures = 0;
        let mut is_down = false;
        loop {
            let attempt = self.app.post(message, Sending::First).await;
            match &attempt.result {
                AttemptResult::Accepted(_) => return attempt,
                AttemptResult::Failed(_) => failures += 1,
                AttemptResult::AppIsDown(_) if is_down => {}
                AttemptResult::AppIsDown(cause) => {
                    note(&format!("Waiting for your app: {cause}."));
                    is_down = true;
                }
            }

            if failures == ATTEMPTS {
                return attempt;
            }
            sleep(RETRY_WAIT).await;
        }
    }
}
