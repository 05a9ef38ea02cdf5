//! Sends messages again on request. Each is read from the feed anew, so that one which the server
//! has withdrawn or erased since is not sent.

use anyhow::{Result, bail};

use super::app::{App, AttemptResult, Sending};
use super::feed::{self, Feed, FeedError, FeedMessage, MessageId};
use super::folder::FeedFolder;
use super::report::{self, note};
use crate::cli::CheckFailed;
use crate::cli::output::Output;

pub struct Resender<'a> {
    pub feed: &'a Feed,
    pub app: &'a App,
    pub folder: &'a FeedFolder,
    pub out: Output,
    pub new_ids: bool,
}

impl Resender<'_> {
    pub async fn resend_one(&self, id: &MessageId) -> Result<()> {
        if !self.resend(id).await? {
            return Err(CheckFailed.into());
        }
        Ok(())
    }

    pub async fn resend_failed(&self) -> Result<()> {
        let failed = self.folder.failed()?;
        if failed.is_empty() {
            note(&format!(
                "No message of {} has failed.",
                self.feed.identity()
            ));
        }

        let mut are_all_accepted = true;
        for posted in &failed {
            are_all_accepted &= self.resend(&posted.id).await?;
        }
        if !are_all_accepted {
            return Err(CheckFailed.into());
        }
        Ok(())
    }

    /// Makes one attempt, and returns whether the app has accepted it.
    async fn resend(&self, id: &MessageId) -> Result<bool> {
        let Some(message) = self.find(id).await? else {
            note(&format!(
                "{} is not in the feed of {}. It has another type or mode, or was withdrawn, \
                 erased or pruned.",
                id.as_str(),
                self.feed.identity()
            ));
            self.folder.remove_failed(id)?;
            return Ok(false);
        };

        let has_new_id = self.new_ids;
        let attempt = self
            .app
            .post(&message, Sending::Replay { has_new_id })
            .await;
        let is_accepted = match &attempt.result {
            AttemptResult::Accepted(_) => true,
            AttemptResult::Failed(_) => false,
            AttemptResult::AppIsDown(cause) => bail!("your app cannot be reached: {cause}"),
        };

        if is_accepted {
            self.folder.remove_failed(id)?;
        }
        report::print(self.out, &message, &attempt)?;
        Ok(is_accepted)
    }

    async fn find(&self, id: &MessageId) -> Result<Option<FeedMessage>> {
        let mut cursor = self.folder.cursor_before(id)?.unwrap_or_else(|| {
            note("That message is not among the latest, so the whole feed is searched.");
            feed::OLDEST.to_owned()
        });
        loop {
            let page = match self.feed.page_after(&cursor).await {
                // Retention may have stopped short of this message.
                Err(FeedError::Pruned) => self.feed.page_after(feed::OLDEST).await?,
                result => result?,
            };
            let found = page.messages.into_iter().find(|message| message.id == *id);
            if found.is_some() || !page.more {
                return Ok(found);
            }
            cursor = page.cursor;
        }
    }
}
