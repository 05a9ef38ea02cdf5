//! What becomes of a payment's messages when some of its events are discarded.
//!
//! An app that has had the messages gets the correction next. An app that has not had them yet must
//! never get what the discarded events made up, and must miss no true news.

use std::collections::{HashMap, HashSet};

use strum::VariantArray;

use super::message::{type_of_reversal, type_of_rise};
use super::state::PaymentState;
use crate::domain::ledger::Movement;

/// What a message says of its payment.
#[derive(PartialEq, Eq, Hash)]
pub struct News {
    pub message_type: String,
    pub state: PaymentState,
}

/// A message in the outbox, as it would be handed out now.
pub struct StoredMessage {
    pub id: i64,
    pub news: News,
    pub author: Author,
}

/// What wrote a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// An event that still counts. A discarded one may have added to the state in its message.
    RemainingEvent,
    DiscardedEvent,
    /// An earlier discard or rebuild.
    Correction,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Unchanged,
    /// The message goes out, with the payment's corrected state.
    Corrected,
    Withdrawn,
}

/// Judges each of a payment's messages, which are oldest first. `true_news` is what the remaining
/// events would have announced by themselves, and `true_state` the state in which they end.
pub fn judge(
    messages: &[StoredMessage],
    true_news: &[News],
    true_state: &PaymentState,
) -> Vec<Verdict> {
    let exactly_true: HashSet<&News> = true_news.iter().collect();
    let true_types: HashSet<&str> = true_news
        .iter()
        .map(|news| news.message_type.as_str())
        .collect();
    let mut unwritten = UnwrittenNews::new(true_news, messages);

    let mut verdicts = Vec::new();
    let mut all_true_so_far = true;
    for StoredMessage { news, author, .. } in messages {
        let message_type = news.message_type.as_str();
        let goes_out = match author {
            // The discarded event may have come before a true one, which then had nothing to add.
            Author::DiscardedEvent => unwritten.take_one(message_type),
            Author::RemainingEvent | Author::Correction => {
                true_types.contains(message_type) || can_carry(message_type, true_state)
            }
        };

        // Once one message is corrected, all later ones must carry the true state too. An app would
        // otherwise take their older states for the newest.
        all_true_so_far &= goes_out && exactly_true.contains(news);

        let verdict = if !goes_out {
            Verdict::Withdrawn
        } else if all_true_so_far || news.state == *true_state {
            Verdict::Unchanged
        } else {
            Verdict::Corrected
        };
        verdicts.push(verdict);
    }
    verdicts
}

/// How many true messages of each type no remaining event has written.
struct UnwrittenNews<'a>(HashMap<&'a str, usize>);

impl<'a> UnwrittenNews<'a> {
    fn new(true_news: &'a [News], messages: &[StoredMessage]) -> Self {
        let mut counts = HashMap::new();
        for news in true_news {
            *counts.entry(news.message_type.as_str()).or_default() += 1;
        }

        let mut unwritten = Self(counts);
        for message in messages {
            if message.author == Author::RemainingEvent {
                unwritten.take_one(&message.news.message_type);
            }
        }
        unwritten
    }

    /// Returns false if none of this type is left.
    fn take_one(&mut self, message_type: &str) -> bool {
        match self.0.get_mut(message_type) {
            Some(count) if *count > 0 => {
                *count -= 1;
                true
            }
            _ => false,
        }
    }
}

/// Whether a message of this type makes sense with this state.
fn can_carry(message_type: &str, state: &PaymentState) -> bool {
    for &movement in Movement::VARIANTS {
        if message_type == type_of_rise(movement) {
            return state.amounts[movement] > 0;
        }
        // The app may have heard of the money that the message takes back.
        if message_type == type_of_reversal(movement) {
            return true;
        }
    }
    *state != PaymentState::default()
}
