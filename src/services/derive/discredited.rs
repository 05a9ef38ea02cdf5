//! Keeps what discarded events have made up from an app that has not had it yet.

use std::collections::{BTreeMap, HashSet};

use chrono::TimeDelta;

use super::Reread;
use crate::db::outbox::Standing;
use crate::db::payments::Payments;
use crate::db::{self, Tx};
use crate::domain::account::PaymentKey;
use crate::domain::book::Book;
use crate::domain::state::State;
use crate::domain::withdrawal::{self, Fate, Origin, Written};
use crate::domain::{InboxId, Timestamp};

/// A message is dated by the start of its batch, which can take in an event that came a moment later.
const BATCH_START_LEAD: TimeDelta = TimeDelta::seconds(1);

/// The events whose word no longer counts.
#[derive(Default)]
pub struct Discredited {
    events: HashSet<InboxId>,
    /// Their payments, each with the time at which the first of them came.
    first_came_at: BTreeMap<PaymentKey, Timestamp>,
}

impl Discredited {
    pub fn of<'a>(events: impl Iterator<Item = &'a Reread>) -> Self {
        let mut discredited = Self::default();
        for reread in events {
            discredited.events.insert(reread.id());
            let Some(payment) = reread.filed_under() else { continue };
            let first = discredited.first_came_at.entry(payment).or_insert(reread.event.received_at);
            *first = reread.event.received_at.min(*first);
        }
        discredited
    }

    pub fn payments(&self) -> Vec<&PaymentKey> {
        self.first_came_at.keys().collect()
    }

    /// Withdraws or corrects each message that the `derived` payments do not bear out. Returns how many deliveries
    /// that cancels.
    pub async fn take_back_messages(
        &self,
        tx: &mut Tx,
        stored: &Payments,
        derived: &Book,
    ) -> db::Result<u64> {
        if self.first_came_at.is_empty() {
            return Ok(0);
        }
        let ids: Vec<&str> = self.first_came_at.keys().map(|payment| payment.id.as_str()).collect();
        let standing = db::outbox::standing(tx, &ids).await?;

        let nothing = State::default();
        let mut withdrawn = Vec::new();
        let mut corrected = BTreeMap::new();
        for (payment, first_came_at) in &self.first_came_at {
            let of_payment = standing.iter().filter(|message| message.payment == *payment);
            let messages: Vec<Written> =
                of_payment.map(|message| self.written(message, *first_came_at)).collect();
            let before = stored.get(payment).map_or(&nothing, |payment| &payment.state);
            let after = derived.payments.get(payment).map_or(&nothing, |payment| &payment.state);

            for (message, fate) in messages.iter().zip(withdrawal::fates(&messages, before, after)) {
                match fate {
                    Fate::Stands => {}
                    Fate::Corrected => _ = corrected.insert(message.id, after),
                    Fate::Withdrawn => withdrawn.push(message.id),
                }
            }
        }

        db::outbox::correct(tx, &corrected).await?;
        db::outbox::withdraw(tx, &withdrawn).await?;
        cancel_deliveries(tx, &withdrawn).await
    }

    fn written(&self, message: &Standing, first_came_at: Timestamp) -> Written {
        let origin = if self.events.contains(&message.inbox_id) {
            Origin::DiscardedEvent
        } else if message.created_at + BATCH_START_LEAD < first_came_at {
            Origin::Earlier
        } else {
            Origin::LaterEvent
        };
        Written {
            id: message.id,
            message_type: message.message_type.clone(),
            state: message.state.clone(),
            origin,
        }
    }
}

/// One that is on its way just now may arrive, and the correction follows it. If it fails, it is not sent again.
async fn cancel_deliveries(tx: &mut Tx, message_ids: &[i64]) -> db::Result<u64> {
    let mut canceled = 0;
    for (name, ids) in db::deliveries::open_of_messages(tx, message_ids).await? {
        let Some(destination) = db::destinations::lock(tx, &name).await? else { continue };
        canceled += db::deliveries::cancel(tx, &destination, &ids, "its event was discarded").await?;
        destination.save(tx).await?;
    }
    Ok(canceled)
}
