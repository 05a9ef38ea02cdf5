//! What becomes of a payment's messages when some of its evidence is discarded. Whoever has had them gets the
//! correction next. Whoever has not must never get what the discarded events made up, and must miss no true news.

use std::collections::{HashMap, HashSet};

use strum::VariantArray;

use super::milestones::money_type;
use super::state::State;
use crate::domain::ledger::Movement;

/// What a message says of its payment.
#[derive(PartialEq, Eq, Hash)]
pub struct News {
    pub message_type: String,
    pub state: State,
}

/// A message as it would be handed out now.
pub struct Written {
    pub id: i64,
    pub news: News,
    pub author: Author,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// An event that still counts. A discarded one may have added to the state in its message.
    StandingEvent,
    DiscardedEvent,
    /// An earlier discard or rebuild.
    Correction,
}

#[derive(Debug, PartialEq)]
pub enum Fate {
    Stands,
    /// It goes out with the payment's corrected state.
    Corrected,
    Withdrawn,
}

/// The fate of each of a payment's messages, which are oldest first. `true_news` is what the remaining events would
/// have announced by themselves, and `corrected` the state in which they end.
pub fn fates(messages: &[Written], true_news: &[News], corrected: &State) -> Vec<Fate> {
    let is_true: HashSet<&News> = true_news.iter().collect();
    let true_types: HashSet<&str> = true_news
        .iter()
        .map(|news| news.message_type.as_str())
        .collect();
    let mut untold = untold_by_type(messages, true_news);

    let mut fates = Vec::new();
    let mut all_true_so_far = true;
    for Written { news, author, .. } in messages {
        let message_type = news.message_type.as_str();
        let goes_out = match author {
            // It has got there before an event that proves the same, and that then had nothing to announce.
            Author::DiscardedEvent => take_one(&mut untold, message_type),
            _ => true_types.contains(message_type) || fits(message_type, corrected),
        };
        // After a corrected state, an older one would be taken for the newest.
        all_true_so_far &= goes_out && is_true.contains(news);

        fates.push(match goes_out {
            false => Fate::Withdrawn,
            true if all_true_so_far || news.state == *corrected => Fate::Stands,
            true => Fate::Corrected,
        });
    }
    fates
}

/// How many true messages of each type no standing event has written.
fn untold_by_type<'a>(messages: &[Written], true_news: &'a [News]) -> HashMap<&'a str, usize> {
    let mut untold = HashMap::new();
    for news in true_news {
        *untold.entry(news.message_type.as_str()).or_default() += 1;
    }
    for message in messages
        .iter()
        .filter(|message| message.author == Author::StandingEvent)
    {
        take_one(&mut untold, &message.news.message_type);
    }
    untold
}

fn take_one(counts: &mut HashMap<&str, usize>, message_type: &str) -> bool {
    let Some(count) = counts.get_mut(message_type).filter(|count| **count > 0) else {
        return false;
    };
    *count -= 1;
    true
}

/// Whether a message of this type can hold this state.
fn fits(message_type: &str, state: &State) -> bool {
    for &movement in Movement::VARIANTS {
        if message_type == money_type(movement, true) {
            return state.amounts[movement] > 0;
        }
        // The app may have heard of the money that it takes back.
        if message_type == money_type(movement, false) {
            return true;
        }
    }
    *state != State::default()
}
