//! Turns what `status` shows into `attention.*` messages, once for all replicas.
//!
//! Every replica checks, since some problems show only on some. The episodes are rows, which change
//! under one lock, and in the same transaction as their messages.

use std::collections::BTreeSet;

use super::problem::Attention;
use super::{ServiceStatus, stakes};
use crate::config::{Config, Keys};
use crate::db::{self, Tx};
use crate::domain::Timestamp;
use crate::domain::attention::{Cause, Episode, Sighting, relapse_window};
use crate::domain::message::{Message, Pattern};
use crate::domain::message_filter::is_about_attention;
use crate::services::Context;

const LOCK: &str = "attention";

/// Opens what is new, reminds of what has lasted, and resolves what has gone.
pub async fn check_attention(context: &Context, loaded_keys: &Keys) -> db::Result<()> {
    // The later release checks, and sees this one's loops as stalled.
    if db::schema::is_newer(&mut *context.db.conn().await?).await? {
        return Ok(());
    }
    let status = super::status_without_amounts(context, loaded_keys).await?;

    let mut tx = context.db.begin().await?;
    let lock = db::locks::try_lock(&mut tx, vec![LOCK]).await?;
    if lock.held.is_empty() {
        return tx.rollback().await;
    }

    let mut check = Check {
        config: &context.config,
        loaded_keys,
        listeners: listeners(&status),
        status: &status,
        now: db::now(&mut tx).await?,
        messages: Vec::new(),
    };
    let mut unseen = db::attention::open(&mut tx).await?;
    for sighting in sightings(&context.config, &status.attention) {
        let is_its_own = |episode: &Episode| episode.is_about(sighting.cause, &sighting.subject);
        let index = unseen.iter().position(is_its_own);
        let episode = index.map(|index| unseen.remove(index));
        check.note_seen(&mut tx, episode, sighting).await?;
    }
    for episode in unseen {
        check.note_unseen(&mut tx, episode).await?;
    }

    db::outbox::append(&mut tx, &check.messages).await?;
    db::attention::forget_old(&mut tx).await?;
    tx.commit().await
}

/// One replica's look at the episodes.
struct Check<'a> {
    config: &'a Config,
    loaded_keys: &'a Keys,
    status: &'a ServiceStatus,
    /// The destinations that ask for these messages.
    listeners: BTreeSet<String>,
    now: Timestamp,
    messages: Vec<Message>,
}

impl Check<'_> {
    async fn note_seen(
        &mut self,
        tx: &mut Tx,
        episode: Option<Episode>,
        sighting: Sighting,
    ) -> db::Result<()> {
        let mut episode = match episode {
            Some(episode) => episode,
            None => self.begin(tx, &sighting).await?,
        };
        episode.clear_since = None;

        // Messages that a restore holds back would be stale when they go out. Only the restore's
        // own is written, since people should hear of it even late.
        let opens_restore = episode.cause == Cause::Restore && episode.told_at.is_none();
        let may_tell = opens_restore || !self.is_restoring();
        if may_tell && episode.is_message_due(&sighting, &self.listeners, self.now) {
            let stake = stakes::of_cause(tx, self.config, self.status, sighting.cause).await?;
            let message = episode.tell(sighting, stake, &self.listeners, self.now);
            self.messages.push(message);
        }
        db::attention::save(tx, &episode).await
    }

    async fn begin(&self, tx: &mut Tx, sighting: &Sighting) -> db::Result<Episode> {
        let window = relapse_window(sighting.cause);
        let subject = sighting.subject.as_deref();
        let relapses = db::attention::resolved_within(tx, sighting.cause, subject, window).await?;
        Ok(Episode::begin(rand::random(), sighting, relapses, self.now))
    }

    async fn note_unseen(&mut self, tx: &mut Tx, mut episode: Episode) -> db::Result<()> {
        if self.is_restoring() || self.may_be_hidden(&episode) {
            return Ok(());
        }
        // Nobody has heard of it.
        if episode.told_at.is_none() {
            return db::attention::delete(tx, &episode).await;
        }

        self.messages.extend(episode.note_clear(self.now));
        db::attention::save(tx, &episode).await
    }

    fn is_restoring(&self) -> bool {
        let restore = self.status.restore.as_ref();
        restore.is_some_and(|restore| restore.finished_at.is_none())
    }

    /// Whether a problem can be there although this replica's status does not show it.
    fn may_be_hidden(&self, episode: &Episode) -> bool {
        let subject = episode.subject.as_deref().unwrap_or_default();
        let fleet = &self.status.fleet;
        match episode.cause {
            // Only a replica that takes an endpoint's webhooks has its keys.
            Cause::KeyEnding => {
                let is_configured = fleet
                    .possibly_running()
                    .any(|replica| replica.settings.endpoints.contains_key(subject));
                is_configured && !self.loaded_keys.endpoints.contains_key(subject)
            }
            Cause::UnservedWork => fleet.workers().next().is_none(),
            Cause::PendingDeliveries | Cause::FailedDeliveries => self.is_still_troubled(subject),
            _ => false,
        }
    }

    fn is_still_troubled(&self, name: &str) -> bool {
        let mut destinations = self.status.destinations.iter();
        let Some(destination) = destinations.find(|one| one.name == name) else {
            return false;
        };

        // Then `status` says only that.
        if destination.lacks_sender() {
            return destination.pending + destination.failed > 0;
        }
        // A backlog that has ended in failures is not mended. Its resolution would be the next
        // backlog of a destination that takes these messages, and so on for ever.
        self.listeners.contains(name) && destination.failed > 0
    }
}

/// A replica announces a destination only once that has its place in the feed. So each of these
/// gets a message that is written now.
fn listeners(status: &ServiceStatus) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for replica in status.fleet.possibly_running() {
        for (name, destination) in &replica.settings.destinations {
            let mut patterns = destination.events.iter();
            if patterns.any(|Pattern(text)| is_about_attention(text)) {
                names.insert(name.clone());
            }
        }
    }
    names
}

/// One sighting for each cause and subject, the worst first.
fn sightings(config: &Config, items: &[Attention]) -> Vec<Sighting> {
    let mut groups: Vec<Vec<&Attention>> = Vec::new();
    for item in items {
        let its_group = groups
            .iter_mut()
            .find(|group| group[0].cause == item.cause && group[0].subject == item.subject);
        match its_group {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups.iter().map(|group| sighting(config, group)).collect()
}

fn sighting(config: &Config, group: &[&Attention]) -> Sighting {
    let first = group[0];
    let problem = match group.len() - 1 {
        0 => first.headline.clone(),
        others => format!("{} (and {others} more like it)", first.headline),
    };
    Sighting {
        cause: first.cause,
        subject: first.subject.clone(),
        problem,
        urgency: first.urgency,
        count: group.iter().map(|item| item.count).sum(),
        advice: first.advice,
        command: format!("hookledger {}", first.command),
        url: config.console_link(first.page).map(String::from),
    }
}
