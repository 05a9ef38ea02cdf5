//! Keeps what discarded events have made up from an app that has not had it yet. The rules are in
//! [`crate::domain::payment::withdrawal`].

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::replay::replay_with_messages;
use crate::config::Config;
use crate::db::{self, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::state::PaymentState;
use crate::domain::payment::withdrawal::{self, Author, News, StoredMessage, Verdict};
use crate::domain::{InboxId, Timestamp};
use crate::services::outbox::withdraw_messages;
use crate::services::subjects::Rederivation;
use crate::services::translation::{RereadEvent, announcement};

/// The events whose word no longer counts, and their payments.
#[derive(Default)]
pub struct Discredited {
    events: HashSet<InboxId>,
    payments: BTreeSet<PaymentKey>,
}

/// What the outbox holds of the discredited payments.
#[derive(Default)]
struct StoredMessages {
    /// Oldest first.
    by_payment: BTreeMap<PaymentKey, Vec<StoredMessage>>,
    /// For each payment, the first discredited event that has written a message.
    first_false_author: HashMap<PaymentKey, InboxId>,
}

impl Discredited {
    pub fn new(events: &[RereadEvent], request: &Rederivation) -> Self {
        let ids: HashSet<InboxId> = request.discredited().collect();

        let mut discredited = Self::default();
        for event in events {
            if ids.contains(&event.id()) {
                discredited.events.insert(event.id());
                discredited.payments.extend(event.filed_under());
            }
        }
        discredited
    }

    pub fn payments(&self) -> Vec<&PaymentKey> {
        self.payments.iter().collect()
    }

    /// Withdraws or corrects each message that the `remaining` events do not bear out. Returns how
    /// many deliveries that cancels.
    pub async fn take_back_messages(
        &self,
        tx: &mut Tx,
        config: &Config,
        remaining: &[RereadEvent],
        now: Timestamp,
    ) -> db::Result<u64> {
        if self.payments.is_empty() {
            return Ok(0);
        }
        let stored = self.read_messages(tx, remaining).await?;
        let truth = replay_alone(config, remaining, &stored.first_false_author, now);
        let true_news = news_by_payment(&truth);

        let mut corrected = BTreeMap::new();
        let mut withdrawn = Vec::new();
        for (key, messages) in &stored.by_payment {
            let true_state = match truth.payments.get(key) {
                Some(payment) => payment.state.clone(),
                None => PaymentState::default(),
            };
            let true_news = true_news.get(key).map(Vec::as_slice).unwrap_or_default();
            let verdicts = withdrawal::judge(messages, true_news, &true_state);

            for (message, verdict) in messages.iter().zip(verdicts) {
                match verdict {
                    Verdict::Unchanged => {}
                    Verdict::Corrected => {
                        // A reversal names its currency, even if no fact is left that does.
                        let mut state = true_state.clone();
                        state.currency = state.currency.or(message.news.state.currency);
                        corrected.insert(message.id, state);
                    }
                    Verdict::Withdrawn => withdrawn.push(message.id),
                }
            }
        }

        db::outbox::correct(tx, &corrected).await?;
        withdraw_messages(tx, &withdrawn, "its event was discarded").await
    }

    async fn read_messages(
        &self,
        tx: &mut Tx,
        remaining: &[RereadEvent],
    ) -> db::Result<StoredMessages> {
        let still_counting: HashSet<InboxId> = remaining
            .iter()
            .filter(|event| event.facts.is_some() && !self.events.contains(&event.id()))
            .map(RereadEvent::id)
            .collect();
        let ids: Vec<&str> = self.payments.iter().map(|key| key.id.as_str()).collect();

        let mut stored = StoredMessages::default();
        for row in db::outbox::not_withdrawn(tx, &ids).await? {
            // The same ID in another account.
            if !self.payments.contains(&row.payment) {
                continue;
            }

            let author = if row.cause == Cause::Rebuild {
                Author::Correction
            } else if still_counting.contains(&row.inbox_id) {
                Author::RemainingEvent
            } else {
                Author::DiscardedEvent
            };
            if author == Author::DiscardedEvent {
                let first = stored.first_false_author.entry(row.payment.clone());
                first.or_insert(row.inbox_id);
            }

            let messages = stored.by_payment.entry(row.payment).or_default();
            messages.push(StoredMessage {
                id: row.id,
                news: row.news,
                author,
            });
        }
        Ok(stored)
    }
}

/// The payments and messages that these events would have given by themselves.
fn replay_alone(
    config: &Config,
    events: &[RereadEvent],
    first_false_author: &HashMap<PaymentKey, InboxId>,
    now: Timestamp,
) -> PaymentBatch {
    let policy_of = |event: &RereadEvent| {
        let false_author = event.names().find_map(|key| first_false_author.get(&key));
        // A provider's answer is silent about an old sale. But if it confirms a discarded webhook,
        // that sale was news.
        if false_author.is_some_and(|discarded| event.id() >= *discarded) {
            return AnnouncePolicy::everything(event.stored.source.cause());
        }
        announcement::policy(config, &event.stored, event.payment_facts())
    };
    replay_with_messages(events, now, policy_of).batch
}

fn news_by_payment(batch: &PaymentBatch) -> HashMap<PaymentKey, Vec<News>> {
    let mut by_payment: HashMap<PaymentKey, Vec<News>> = HashMap::new();
    for message in &batch.entries.messages {
        let (Some(payment_id), Some(data)) = (&message.entity_id, &message.data) else {
            continue;
        };
        let news = News {
            message_type: message.kind.clone(),
            state: serde_json::from_str(data).expect("a payment's message holds its state"),
        };
        let key = message.account.payment(payment_id);
        by_payment.entry(key).or_default().push(news);
    }
    by_payment
}
