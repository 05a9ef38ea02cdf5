//! Keeps what discarded events have made up from an app that has not had it yet.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{Reread, replay_announcing};
use crate::config::Config;
use crate::db::outbox::Standing;
use crate::db::{self, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::announce::{AnnouncePolicy, Cause};
use crate::domain::payment::batch::PaymentBatch;
use crate::domain::payment::state::State;
use crate::domain::payment::withdrawal::{self, Author, Fate, News, Written};
use crate::domain::{InboxId, Timestamp};
use crate::services::announcement;

/// The events whose word no longer counts.
#[derive(Default)]
pub struct Discredited {
    events: HashSet<InboxId>,
    payments: BTreeSet<PaymentKey>,
}

impl Discredited {
    pub fn of<'a>(events: impl Iterator<Item = &'a Reread>) -> Self {
        let mut discredited = Self::default();
        for reread in events {
            discredited.events.insert(reread.id());
            discredited.payments.extend(reread.filed_under());
        }
        discredited
    }

    pub fn payments(&self) -> Vec<&PaymentKey> {
        self.payments.iter().collect()
    }

    /// Withdraws or corrects each message that the `remaining` events do not bear out. Returns how many deliveries
    /// that cancels.
    pub async fn take_back_messages(
        &self,
        tx: &mut Tx,
        config: &Config,
        remaining: &[Reread],
        now: Timestamp,
    ) -> db::Result<u64> {
        if self.payments.is_empty() {
            return Ok(0);
        }
        let ids: Vec<&str> = self
            .payments
            .iter()
            .map(|payment| payment.id.as_str())
            .collect();
        let mut standing = db::outbox::standing(tx, &ids).await?;
        standing.retain(|message| self.payments.contains(&message.payment));

        let still_counts =
            |event: &&Reread| event.event_facts.is_some() && !self.events.contains(&event.id());
        let standing_events: HashSet<InboxId> = remaining
            .iter()
            .filter(still_counts)
            .map(Reread::id)
            .collect();
        let mut written: BTreeMap<PaymentKey, Vec<Written>> = BTreeMap::new();
        let mut first_false_author = HashMap::new();
        for Standing {
            id,
            payment,
            inbox_id,
            cause,
            news,
        } in standing
        {
            let author = match cause {
                Cause::Rebuild => Author::Correction,
                _ if standing_events.contains(&inbox_id) => Author::StandingEvent,
                _ => Author::DiscardedEvent,
            };
            if author == Author::DiscardedEvent {
                first_false_author
                    .entry(payment.clone())
                    .or_insert(inbox_id);
            }
            written
                .entry(payment)
                .or_default()
                .push(Written { id, news, author });
        }

        let truth = as_if_alone(config, remaining, &first_false_author, now);
        let true_news = news_by_payment(&truth);
        let mut withdrawn = Vec::new();
        let mut corrected = BTreeMap::new();
        for (payment, messages) in &written {
            let state = truth
                .payments
                .get(payment)
                .map(|payment| payment.state.clone())
                .unwrap_or_default();
            let true_news = true_news.get(payment).map_or(&[][..], Vec::as_slice);
            for (message, fate) in messages
                .iter()
                .zip(withdrawal::fates(messages, true_news, &state))
            {
                // A reversal names its currency, even if no fact is left that does.
                let currency = state.currency.or(message.news.state.currency);
                match fate {
                    Fate::Stands => {}
                    Fate::Corrected => {
                        _ = corrected.insert(
                            message.id,
                            State {
                                currency,
                                ..state.clone()
                            },
                        )
                    }
                    Fate::Withdrawn => withdrawn.push(message.id),
                }
            }
        }

        db::outbox::correct(tx, &corrected).await?;
        db::outbox::withdraw(tx, &withdrawn).await?;
        cancel_deliveries(tx, &withdrawn).await
    }
}

/// The payments and messages that these events give by themselves.
fn as_if_alone(
    config: &Config,
    events: &[Reread],
    first_false_author: &HashMap<PaymentKey, InboxId>,
    now: Timestamp,
) -> PaymentBatch {
    let announce = |reread: &Reread| {
        let false_author = reread
            .payments()
            .find_map(|payment| first_false_author.get(&payment));
        // A provider's answer is silent about an old sale. But if it confirms a discarded webhook, that was news.
        if false_author.is_some_and(|discarded| reread.id() >= *discarded) {
            return AnnouncePolicy::everything(reread.event.source.cause());
        }
        announcement::of(config, &reread.event, reread.event_facts.as_ref())
    };
    let (book, _refused) = replay_announcing(events, now, announce);
    book
}

fn news_by_payment(book: &PaymentBatch) -> HashMap<PaymentKey, Vec<News>> {
    let mut by_payment: HashMap<PaymentKey, Vec<News>> = HashMap::new();
    for message in &book.messages {
        let (Some(payment_id), Some(data)) = (&message.payment_id, &message.data) else {
            continue;
        };
        let state = serde_json::from_str(data).expect("a payment's message holds its state");
        let news = News {
            message_type: message.kind.clone(),
            state,
        };
        by_payment
            .entry(message.account.payment(payment_id))
            .or_default()
            .push(news);
    }
    by_payment
}

/// One that is on its way just now may arrive, and the correction follows it. If it fails, it is not sent again.
async fn cancel_deliveries(tx: &mut Tx, message_ids: &[i64]) -> db::Result<u64> {
    let mut canceled = 0;
    for (name, ids) in db::deliveries::open_of_messages(tx, message_ids).await? {
        let Some(destination) = db::destinations::lock(tx, &name).await? else {
            continue;
        };
        canceled +=
            db::deliveries::cancel(tx, &destination, &ids, "its event was discarded").await?;
        destination.save(tx).await?;
    }
    Ok(canceled)
}
